//! Collects the blocks of one function. It checks nothing: the verifier does.

use std::collections::HashMap;
use std::mem;
use std::rc::Rc;

use super::types::{Space, Type};
use super::{BlockId, Flags, Instruction, Location, Opcode, Operand, Register, Value};

/// A function starts with its stack slots. Then comes the prologue, for what every other block may use, and then the
/// body. Each of the three can be added to at any time.
pub struct FunctionBuilder {
    /// The place that new instructions come from.
    pub location: Option<Rc<Location>>,
    slots: Vec<Instruction>,
    blocks: Vec<Vec<Instruction>>,
    current: BlockId,
    /// Where the part that is not being added to goes on: the prologue, or else the body.
    suspended: BlockId,
    is_in_prologue: bool,
    registers: u32,
    /// The block of each result's instruction, and its index there.
    definitions: HashMap<Register, (BlockId, usize)>,
}

/// A phi that may still gain edges.
pub struct Phi {
    pub value: Value,
    block: BlockId,
    index: usize,
}

const ENTRY: BlockId = BlockId(0);
const BODY: BlockId = BlockId(1);

impl FunctionBuilder {
    pub fn new() -> Self {
        Self {
            location: None,
            slots: Vec::new(),
            blocks: vec![Vec::new(); 2],
            current: BODY,
            suspended: ENTRY,
            is_in_prologue: false,
            registers: 0,
            definitions: HashMap::new(),
        }
    }

    /// A new register, such as a parameter needs.
    pub fn register(&mut self, ty: &Type) -> Value {
        self.registers += 1;
        Value::new(ty, Operand::Register(Register(self.registers)))
    }

    pub fn new_block(&mut self) -> BlockId {
        self.blocks.push(Vec::new());
        BlockId(self.blocks.len() - 1)
    }

    pub fn current_block(&self) -> BlockId {
        self.current
    }

    /// The end of the current block, if it is long enough.
    pub fn last_instructions<const N: usize>(&self) -> Option<&[Instruction; N]> {
        self.blocks[self.current.0].last_chunk()
    }

    /// What computes a value. None for a constant, a parameter or a stack slot.
    pub fn opcode_of(&self, value: &Value) -> Option<&Opcode> {
        let (block, index) = self.definitions.get(&value.register()?)?;
        Some(&self.blocks[block.0][*index].opcode)
    }

    /// Instructions go to the end of this block from now on.
    pub fn enter(&mut self, block: BlockId) {
        self.current = block;
    }

    pub fn is_in_prologue(&self) -> bool {
        self.is_in_prologue
    }

    /// Goes from the body to the prologue, or back.
    pub fn switch_parts(&mut self) {
        mem::swap(&mut self.current, &mut self.suspended);
        self.is_in_prologue ^= true;
    }

    pub fn emit(&mut self, ty: &Type, opcode: Opcode, flags: Flags, operands: &[&Value]) -> Value {
        let value = if *ty == Type::Void { Value::none() } else { self.register(ty) };
        let operands = operands.iter().copied().cloned().collect();
        let (result, location) = (value.register(), self.location.clone());
        let place = (self.current, self.blocks[self.current.0].len());
        self.definitions.extend(result.map(|register| (register, place)));
        self.blocks[self.current.0].push(Instruction {
            result,
            flags,
            location,
            ..Instruction::new(ty, opcode, operands)
        });
        value
    }

    /// A stack slot, as one of AMD's private pointers.
    pub fn slot(&mut self, data: &Type, alignment: u64) -> Value {
        let pointer = self.register(&Space::NativePrivate.pointer());
        let alloca = Instruction::new(&pointer.ty, Opcode::Alloca(data.clone(), alignment), Vec::new());
        self.slots.push(Instruction { result: pointer.register(), ..alloca });
        pointer
    }

    pub fn jump(&mut self, target: BlockId) {
        self.emit(&Type::Void, Opcode::Branch(vec![target], None), Flags::empty(), &[]);
    }

    pub fn branch(&mut self, condition: &Value, if_true: BlockId, if_false: BlockId) {
        self.emit(&Type::Void, Opcode::Branch(vec![if_true, if_false], None), Flags::empty(), &[condition]);
    }

    pub fn phi(&mut self, ty: &Type) -> Phi {
        let (block, index) = (self.current, self.blocks[self.current.0].len());
        Phi { value: self.emit(ty, Opcode::Phi(Vec::new()), Flags::empty(), &[]), block, index }
    }

    /// Gives a phi its value for one edge from a block.
    pub fn add_edge(&mut self, phi: &Phi, from: BlockId, value: Value) {
        let instruction = &mut self.blocks[phi.block.0][phi.index];
        if let Opcode::Phi(blocks) = &mut instruction.opcode {
            blocks.push(from);
            instruction.operands.push(value);
        }
    }

    /// Joins the three parts.
    pub fn finish(mut self) -> Vec<Vec<Instruction>> {
        self.switch_parts();
        self.location = None;
        self.jump(BODY);
        self.blocks[ENTRY.0].splice(..0, self.slots);
        self.blocks
    }
}
