//! Follows pointers through a module: what each may point into, and whose addresses get out of sight.
//!
//! Casts, offsets, phis, selects, calls and returns pass a pointer on. The analysis ignores the order of instructions,
//! and joins all calls of a function.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::types::Type;
use super::{
    Cast, Function, FunctionKind, Instruction, Module, Opcode, Operand, Passing, Register, Symbol, Value,
};

/// A pointer can be at so many known places in arguments. Any further place is unknown, which ends loops.
const MAX_PLACES: usize = 16;

/// The eight bytes of a kernel's arguments that hold a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PointerArgument {
    /// Which argument.
    pub index: usize,
    /// Where in it, if it is a structure.
    pub offset: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Origin {
    /// The memory that an argument points to.
    Pointee(PointerArgument),
    /// The kernel's copy of a structure that is an argument, at an offset if that is known.
    Argument {
        index: usize,
        offset: Option<i64>,
    },
    Global(Symbol),
    Unknown,
}

type Node = (Symbol, Register);

#[derive(Clone, Copy)]
enum Step {
    Same,
    /// So many bytes on, if that is known.
    Offset(Option<i64>),
    Load,
}

#[derive(Default)]
pub struct Origins {
    found: HashMap<Node, BTreeSet<Origin>>,
    edges: HashMap<Node, Vec<(Step, Node)>>,
    pending: Vec<(Node, Origin)>,
    /// Those that are written to, or whose addresses are stored, compared or turned into numbers.
    escaped: HashSet<Origin>,
    /// The size of each argument that is a structure.
    argument_sizes: HashMap<usize, u64>,
}

impl Origins {
    /// `only_reads` tells the functions that do nothing with their pointers but read through them.
    pub fn new(module: &Module, only_reads: impl Fn(&str) -> bool) -> Self {
        let functions =
            HashMap::<_, _>::from_iter(module.functions.iter().map(|function| (&function.name, function)));
        let returned = HashMap::<_, _>::from_iter(module.functions.iter().map(|function| {
            let returns = function.instructions().filter(|instruction| instruction.opcode == Opcode::Return);
            (&function.name, Vec::from_iter(returns.flat_map(|instruction| &instruction.operands)))
        }));
        let (mut origins, mut lost) = (Self::default(), Vec::new());
        for function in module.functions.iter().filter(|function| !only_reads(&function.name)) {
            let (name, argument_copies) = (&function.name, origins.add_arguments(function));
            for instruction in function.instructions() {
                let Instruction { opcode, operands, result, .. } = instruction;
                let result = result
                    .filter(|result| !argument_copies.contains(result))
                    .map(|result| (name.clone(), result));
                match opcode {
                    Opcode::Call(callee) if !only_reads(callee) => {
                        for (argument, parameter) in operands.iter().zip(&functions[callee].parameters) {
                            let parameter =
                                parameter.value.register().map(|register| (callee.clone(), register));
                            origins.connect(name, argument, Step::Same, &parameter);
                        }
                        returned[callee]
                            .iter()
                            .for_each(|value| origins.connect(callee, value, Step::Same, &result));
                    }
                    // The copy that makes an argument private.
                    Opcode::Copy { .. }
                        if operands[0].register().is_some_and(|to| argument_copies.contains(&to)) => {}
                    _ => lost
                        .extend(origins.follow(name, instruction, &result).iter().map(|value| (name, value))),
                }
            }
        }
        origins.propagate();
        for (function, value) in lost {
            let found = origins.of(function, value).into_iter().map(|origin| match origin {
                Origin::Argument { index, .. } => Origin::Argument { index, offset: None },
                other => other,
            });
            origins.escaped.extend(found);
        }
        origins
    }

    /// Gives a kernel's parameters their origins. Returns the stack slots that it copies structures to.
    fn add_arguments(&mut self, function: &Function) -> HashSet<Register> {
        let mut copies = HashSet::new();
        if !matches!(function.kind, FunctionKind::Kernel(_)) {
            return copies;
        }
        for (index, parameter) in function.parameters.iter().enumerate() {
            let (value, origin) = match &parameter.passing {
                Passing::ByReference(data, _) => {
                    let copy = function.instructions().find(|instruction| {
                        matches!(instruction.opcode, Opcode::Copy { .. })
                            && instruction.operands[1] == parameter.value
                    });
                    let slot = copy.map_or(&parameter.value, |copy| &copy.operands[0]);
                    copies.extend(slot.register());
                    self.argument_sizes.insert(index, data.size());
                    (slot, Origin::Argument { index, offset: Some(0) })
                }
                _ if matches!(parameter.value.ty, Type::Pointer(..)) => {
                    (&parameter.value, Origin::Pointee(PointerArgument { index, offset: 0 }))
                }
                _ => (&parameter.value, Origin::Unknown),
            };
            self.pending.extend(value.register().map(|register| ((function.name.clone(), register), origin)));
        }
        copies
    }

    /// Connects an instruction's operands to its result, and returns those that it does something else with.
    fn follow<'a>(
        &mut self,
        function: &Symbol,
        instruction: &'a Instruction,
        result: &Option<Node>,
    ) -> &'a [Value] {
        let Instruction { ty, opcode, operands, .. } = instruction;
        let (step, passed, lost): (_, &[Value], &[Value]) = match opcode {
            Opcode::Cast(Cast::AddrSpace | Cast::IntToPtr) | Opcode::Phi(_) => (Step::Same, operands, &[]),
            Opcode::Select => (Step::Same, &operands[1..], &[]),
            Opcode::ElementPointer { pointee, .. } => {
                (Step::Offset(offset(pointee, &operands[1..])), &operands[..1], &[])
            }
            Opcode::Load(_) if ty.size() == 8 => (Step::Load, operands, &[]),
            Opcode::Load(_) | Opcode::Return | Opcode::Call(_) => (Step::Same, &[], &[]),
            Opcode::Copy { .. } => (Step::Same, &[], &operands[..1]),
            _ => (Step::Same, &[], operands),
        };
        passed.iter().for_each(|operand| self.connect(function, operand, step, result));
        if passed.is_empty() {
            self.pending.extend(result.clone().map(|result| (result, Origin::Unknown)));
        }
        lost
    }

    fn connect(&mut self, function: &Symbol, from: &Value, step: Step, to: &Option<Node>) {
        let Some(to) = to else { return };
        match from.register() {
            Some(register) => {
                self.edges.entry((function.clone(), register)).or_default().push((step, to.clone()))
            }
            None => {
                // A null pointer points nowhere, until something is added to it.
                let origin = of_constant(from).or(matches!(step, Step::Offset(_)).then_some(Origin::Unknown));
                let origin = origin.map(|origin| (to.clone(), self.after(step, origin)));
                self.pending.extend(origin);
            }
        }
    }

    fn after(&self, step: Step, origin: Origin) -> Origin {
        match (step, origin) {
            (Step::Offset(bytes), Origin::Argument { index, offset }) => Origin::Argument {
                index,
                offset: offset.zip(bytes).and_then(|(start, bytes)| start.checked_add(bytes)),
            },
            (Step::Load, Origin::Argument { index, offset: Some(offset @ 0..) })
                if offset as u64 + 8 <= self.argument_sizes[&index] =>
            {
                Origin::Pointee(PointerArgument { index, offset: offset as usize })
            }
            (Step::Load, _) => Origin::Unknown,
            (_, origin) => origin,
        }
    }

    fn propagate(&mut self) {
        while let Some((node, mut origin)) = self.pending.pop() {
            let known = self.found.entry(node.clone()).or_default();
            if let Origin::Argument { offset, .. } = &mut origin
                && known.len() >= MAX_PLACES
            {
                *offset = None;
            }
            if known.insert(origin.clone()) {
                for (step, next) in self.edges.get(&node).into_iter().flatten() {
                    let next = (next.clone(), self.after(*step, origin.clone()));
                    self.pending.push(next);
                }
            }
        }
    }

    fn of(&self, function: &Symbol, value: &Value) -> Vec<Origin> {
        let Some(register) = value.register() else { return Vec::from_iter(of_constant(value)) };
        self.found.get(&(function.clone(), register)).into_iter().flatten().cloned().collect()
    }

    /// The arguments whose memory a pointer of `function` can point into. None if it can point anywhere else.
    pub fn arguments_behind(&self, function: &Symbol, pointer: &Value) -> Option<Vec<PointerArgument>> {
        let is_intact = |index| !self.escaped.contains(&Origin::Argument { index, offset: None });
        let argument = |origin| match origin {
            Origin::Pointee(argument) if is_intact(argument.index) => Some(argument),
            _ => None,
        };
        self.of(function, pointer)
            .into_iter()
            .map(argument)
            .collect::<Option<Vec<_>>>()
            .filter(|all| !all.is_empty())
    }

    /// Whether the module does more with a variable's address than read through it.
    pub fn escapes(&self, variable: &Symbol) -> bool {
        self.escaped.contains(&Origin::Global(variable.clone()))
    }
}

fn of_constant(value: &Value) -> Option<Origin> {
    match &value.operand {
        Operand::Global(name) => Some(Origin::Global(name.clone())),
        Operand::Expression(expression) => of_constant(&expression.operands[0]).or(Some(Origin::Unknown)),
        Operand::Zero | Operand::Undefined | Operand::Poison => None,
        _ => Some(Origin::Unknown),
    }
}

/// How many bytes constant indices lead into `pointee`.
fn offset(pointee: &Type, indices: &[Value]) -> Option<i64> {
    let (mut total, mut outer) = (0i64, None::<&Type>);
    for index in indices {
        let number = index.signed_literal()?;
        let inner = outer.map_or(Some(pointee), |outer| outer.member(number as u64).ok())?;
        let bytes = match outer {
            Some(Type::Struct(layout)) => layout.offset(number as usize).try_into().ok()?,
            _ => number.checked_mul(inner.size().try_into().ok()?)?,
        };
        (total, outer) = (total.checked_add(bytes)?, Some(inner));
    }
    Some(total)
}
