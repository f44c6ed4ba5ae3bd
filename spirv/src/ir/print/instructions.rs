//! Instructions.

use std::fmt::{self, Display, Write};

use super::Printer;
use super::values::{list, suffix, symbol};
use crate::ir::{
    Access, Atomic, BlockId, Cast, Flags, Instruction, Opcode, Ordering, SyncScope, Value, library,
};

const FLAGS: [(Flags, &str); 9] = [
    (Flags::NO_UNSIGNED_WRAP, " nuw"),
    (Flags::NO_SIGNED_WRAP, " nsw"),
    (Flags::REASSOCIATE, " reassoc"),
    (Flags::NO_NAN, " nnan"),
    (Flags::NO_INFINITY, " ninf"),
    (Flags::NO_SIGNED_ZERO, " nsz"),
    (Flags::RECIPROCAL, " arcp"),
    (Flags::CONTRACT, " contract"),
    (Flags::APPROXIMATE, " afn"),
];

/// The words that an instruction begins with. The operations, casts and predicates are named as LLVM spells them.
pub fn keyword(opcode: &Opcode) -> String {
    let lower = |name: &dyn fmt::Debug| format!("{name:?}").to_lowercase();
    let word = match opcode {
        Opcode::Binary(operation) => return lower(operation),
        Opcode::Cast(Cast::AddrSpace) => "addrspacecast",
        Opcode::Cast(cast) => return lower(cast),
        Opcode::Compare(predicate) if predicate.is_float() => {
            return format!("fcmp {}", &lower(predicate)[1..]);
        }
        Opcode::Compare(predicate) => return format!("icmp {}", lower(predicate)),
        Opcode::ReadModifyWrite { operation, .. } => return format!("atomicrmw {}", lower(operation)),
        Opcode::Negate => "fneg",
        Opcode::Select => "select",
        Opcode::ExtractElement => "extractelement",
        Opcode::InsertElement => "insertelement",
        Opcode::ExtractValue(_) => "extractvalue",
        Opcode::InsertValue(_) => "insertvalue",
        Opcode::Alloca(..) => "alloca",
        Opcode::ElementPointer { in_bounds: true, .. } => "getelementptr inbounds",
        Opcode::ElementPointer { .. } => "getelementptr",
        Opcode::Load(_) => "load",
        Opcode::Store(_) => "store",
        Opcode::CompareExchange { .. } => "cmpxchg",
        Opcode::Fence(_) => "fence",
        Opcode::Copy { .. } | Opcode::Call(_) | Opcode::CallLibrary(_) => "call",
        Opcode::Phi(_) => "phi",
        Opcode::Branch(..) => "br",
        Opcode::Switch(..) => "switch",
        Opcode::Return => "ret",
        Opcode::Unreachable => "unreachable",
    };
    word.into()
}

/// An outline for messages, which any instruction has, however wrong it is.
impl Display for Instruction {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let name = match &self.opcode {
            Opcode::Call(name) | Opcode::CallLibrary(name) => name.to_string(),
            other => keyword(other),
        };
        write!(formatter, "`{} {name}({})`", self.ty, list(self.operands.iter().map(|operand| &operand.ty)))
    }
}

impl Display for BlockId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "%b{}", self.0)
    }
}

impl Display for Ordering {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Relaxed => "monotonic",
            Self::Acquire => "acquire",
            Self::Release => "release",
            Self::AcquireRelease => "acq_rel",
            Self::Sequential => "seq_cst",
        })
    }
}

impl Display for Atomic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let scope = match self.scope {
            SyncScope::WorkItem => "singlethread",
            SyncScope::Wave => "wavefront",
            SyncScope::WorkGroup => "workgroup",
            SyncScope::Device => "agent",
            SyncScope::System => return self.ordering.fmt(formatter),
        };
        write!(formatter, "syncscope(\"{scope}\") {}", self.ordering)
    }
}

/// What follows the keyword of a load or a store.
fn access(access: &Access, operands: String) -> String {
    let word = |is_set: bool, word: &'static str| if is_set { word } else { "" };
    format!(
        "{}{}{operands}{}, align {}{}{}",
        word(access.atomic.is_some(), "atomic "),
        word(access.volatile, "volatile "),
        access.atomic.map_or(String::new(), |atomic| format!(" {atomic}")),
        access.alignment,
        word(access.non_temporal, ", !nontemporal !{i32 1}"),
        word(access.invariant, ", !invariant.load !{}"),
    )
}

impl Printer {
    pub(super) fn use_instruction(&mut self, instruction: &Instruction) {
        self.use_type(&instruction.ty);
        instruction.operands.iter().for_each(|operand| self.use_value(operand));
        if let Opcode::Alloca(named, _) | Opcode::ElementPointer { pointee: named, .. } = &instruction.opcode
        {
            self.use_type(named);
        }
    }

    pub(super) fn instruction(&mut self, text: &mut String, instruction: &Instruction) {
        self.use_instruction(instruction);
        let Instruction { ty, result, opcode, flags, location, .. } = instruction;
        let mut line = keyword(opcode);
        line.extend(FLAGS.iter().filter(|(flag, _)| flags.contains(*flag)).map(|(_, word)| *word));
        let _ = write!(line, " {}", self.operands(instruction));
        line.truncate(line.trim_end().len());
        if flags.contains(Flags::OPENCL_ACCURACY) {
            line += ", !fpmath !{float 2.5}";
        }
        if let Opcode::Branch(_, Some(hint)) | Opcode::Switch(_, Some(hint)) = opcode {
            let _ = write!(line, ", !llvm.loop {}", self.metadata.loop_hint(*hint));
        }
        let place = self.metadata.attachment(location.as_ref());
        let _ = match (result.map(|register| register.0), opcode) {
            (None, _) => writeln!(text, "  {line}{place}"),
            (Some(number), Opcode::CompareExchange { .. }) => writeln!(
                text,
                "  %pair{number} = {line}{place}\n  %v{number} = extractvalue {{ {ty}, i1 }} %pair{number}, 0{place}"
            ),
            (Some(number), _) => writeln!(text, "  %v{number} = {line}{place}"),
        };
    }

    /// All that follows the keyword and the flags.
    fn operands(&mut self, instruction: &Instruction) -> String {
        let Instruction { ty, opcode, operands, .. } = instruction;
        let all = || list(operands);
        match opcode {
            Opcode::Binary(_) | Opcode::Compare(_) => format!("{}, {}", operands[0], operands[1].untyped()),
            Opcode::Return if operands.is_empty() => "void".into(),
            Opcode::Negate
            | Opcode::Select
            | Opcode::ExtractElement
            | Opcode::InsertElement
            | Opcode::Return
            | Opcode::Unreachable => all(),
            Opcode::Cast(_) => format!("{} to {ty}", all()),
            Opcode::ExtractValue(index) | Opcode::InsertValue(index) => format!("{}, {index}", all()),
            Opcode::Alloca(data, alignment) => format!("{data}, align {alignment}, addrspace(5)"),
            Opcode::ElementPointer { pointee, .. } => format!("{pointee}, {}", all()),
            Opcode::Load(how) => access(how, format!("{ty}, {}", all())),
            Opcode::Store(how) => access(how, list(operands.iter().rev())),
            Opcode::Copy { alignments, volatile } => self.copy(operands, *alignments, *volatile),
            Opcode::ReadModifyWrite { operation, atomic, on_device_memory } => {
                let promises = match (on_device_memory, operation.is_float()) {
                    (false, _) => "",
                    (true, false) => ", !amdgpu.no.fine.grained.memory !{}",
                    (true, true) => ", !amdgpu.no.fine.grained.memory !{}, !amdgpu.ignore.denormal.mode !{}",
                };
                format!("{} {atomic}, align {}{promises}", all(), ty.size())
            }
            Opcode::CompareExchange { atomic, on_failure } => {
                format!("{} {atomic} {on_failure}, align {}", all(), ty.size())
            }
            Opcode::Fence(atomic) => atomic.to_string(),
            Opcode::Call(name) => format!("{ty} {}({})", symbol(name), all()),
            Opcode::CallLibrary(name) => format!("{ty} @{}({})", self.declare(name, instruction), all()),
            Opcode::Phi(sources) => {
                let edge = |(value, from): (&Value, _)| format!("[ {}, {from} ]", value.untyped());
                format!("{ty} {}", list(operands.iter().zip(sources).map(edge)))
            }
            Opcode::Branch(targets, _) => list(
                operands
                    .iter()
                    .map(Value::to_string)
                    .chain(targets.iter().map(|target| format!("label {target}"))),
            ),
            Opcode::Switch(targets, _) => {
                let mut pairs =
                    operands.iter().zip(targets).map(|(value, target)| format!("{value}, label {target} "));
                format!("{}[ {}]", pairs.next().unwrap_or_default(), String::from_iter(pairs))
            }
        }
    }

    /// Returns the function's full name.
    fn declare(&mut self, name: &str, call: &Instruction) -> String {
        let (mut name, separator) =
            (name.to_owned(), if library::is_in_device_libraries(name) { '_' } else { '.' });
        for ty in library::overloaded_types(&name, call).unwrap_or_default() {
            name.push(separator);
            name += &suffix(ty);
        }
        self.declarations.entry(name.clone()).or_insert_with(|| {
            format!(
                "declare {} @{name}({})\n",
                call.ty,
                list(call.operands.iter().map(|argument| &argument.ty))
            )
        });
        name
    }

    fn copy(&mut self, operands: &[Value], alignments: [u64; 2], volatile: bool) -> String {
        let (to, from) = (&operands[0].ty, &operands[1].ty);
        let name = format!("llvm.memcpy.{}.{}.i64", suffix(to), suffix(from));
        self.declarations.insert(name.clone(), format!("declare void @{name}({to}, {from}, i64, i1)\n"));
        let aligned = |(pointer, alignment): (&Value, u64)| {
            format!("{} align {alignment} {}", pointer.ty, pointer.untyped())
        };
        format!(
            "void @{name}({}, {}, i1 {volatile})",
            list(operands.iter().zip(alignments).map(aligned)),
            operands[2]
        )
    }
}
