//! Tells LLVM which flat pointers are into global memory, where it cannot see that itself.
//!
//! icpx often reads the pointers that a kernel captured as integers. LLVM then knows nothing of them: it takes flat
//! instructions, which are slower than global ones, and keeps every test of their address space.

use super::origins::Origins;
use super::types::{FLAT, Space};
use super::{Cast, Function, Instruction, Module, Opcode, Operand, Register, Value};

fn makes_flat_pointer(instruction: &Instruction) -> bool {
    instruction.opcode == Opcode::Cast(Cast::IntToPtr) && instruction.ty == FLAT
}

impl Module {
    /// An address that comes from the host is one in global memory. `only_reads` is as for [`Origins::new`].
    pub fn mark_global_pointers(&mut self, only_reads: impl Fn(&str) -> bool) {
        if !self.functions.iter().flat_map(Function::instructions).any(makes_flat_pointer) {
            return;
        }
        let (origins, global) = (Origins::new(self, only_reads), Space::Global.pointer());
        for function in &mut self.functions {
            let parameters = function.parameters.iter().filter_map(|parameter| parameter.value.register());
            let registers =
                function.instructions().filter_map(|instruction| instruction.result).chain(parameters);
            let mut last = registers.map(|register| register.0).max().unwrap_or(0);
            for block in &mut function.blocks {
                for mut instruction in std::mem::take(block) {
                    if makes_flat_pointer(&instruction)
                        && origins.arguments_behind(&function.name, &instruction.operands[0]).is_some()
                    {
                        last += 1;
                        block.push(Instruction {
                            ty: global.clone(),
                            result: Some(Register(last)),
                            ..instruction.clone()
                        });
                        instruction.opcode = Opcode::Cast(Cast::AddrSpace);
                        instruction.operands = vec![Value::new(&global, Operand::Register(Register(last)))];
                    }
                    block.push(instruction);
                }
            }
        }
    }
}
