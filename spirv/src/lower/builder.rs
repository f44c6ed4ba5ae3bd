//! The vocabulary that every lowering is written in: instructions, branches and loops, and the components of vectors.

use std::collections::HashMap;
use std::mem;

use spirv::FPFastMathMode;

use super::Unit;
use super::debug_lines::Lines;
use crate::binary::Id;
use crate::error::Result;
use crate::ir::types::{BOOL, FLAT, I64, Type};
use crate::ir::{
    Access, Binary, Cast, Flags, Function, FunctionBuilder, FunctionKind, Opcode, Parameter, Passing,
    Predicate, Register, Symbol, Value,
};
use crate::module::{Decorations, MatrixType};

/// Lowers one function.
pub struct Builder<'u, 'm> {
    pub unit: &'u mut Unit<'m>,
    pub name: Symbol,
    pub code: FunctionBuilder,
    /// What each id of the function has become.
    pub values: HashMap<Id, Value>,
    /// The result of the instruction that is being lowered, and its decorations.
    pub result_id: Option<Id>,
    pub decorations: &'m Decorations,
    pub lines: Lines,
    /// In a kernel that takes a global offset, every function has it as its last parameter.
    pub global_offset: Option<Value>,
    /// The size of the work-group, where the code that is being written runs in only one.
    pub known_size: Option<[u32; 3]>,
    /// The stack slot behind each flat pointer that is one.
    pub slots: HashMap<Register, Value>,
    /// For a pointer that is a cast of another, the id that it began as.
    pub cast_sources: HashMap<Id, Id>,
    /// The number under each approximate square root.
    pub radicands: HashMap<Register, Value>,
    /// The type of each of the function's values that is a matrix.
    pub matrices: HashMap<Id, &'m MatrixType>,
    /// How many constants are being expanded, one within the other.
    pub depth: usize,
}

impl<'u, 'm> Builder<'u, 'm> {
    pub fn new(unit: &'u mut Unit<'m>, name: &str) -> Self {
        Self {
            known_size: unit.kernel.and_then(|kernel| kernel.group_size),
            unit,
            name: name.into(),
            code: FunctionBuilder::new(),
            values: HashMap::new(),
            result_id: None,
            decorations: Decorations::NONE,
            lines: Lines::default(),
            global_offset: None,
            slots: HashMap::new(),
            cast_sources: HashMap::new(),
            radicands: HashMap::new(),
            matrices: HashMap::new(),
            depth: 0,
        }
    }

    /// Adds the function to the module.
    pub fn finish(self, source_name: String, kind: FunctionKind, result: Type, parameters: Vec<Parameter>) {
        let Self { unit, name, code, .. } = self;
        unit.output.functions.push(Function {
            name,
            source_name,
            kind,
            result,
            parameters,
            blocks: code.finish(),
        });
    }

    /// Calls a function of our own. `write` gives its result from its parameters, and runs only for the first call.
    pub fn call_helper<const N: usize>(
        &mut self,
        (ty, name): (&Type, &str),
        arguments: [&Value; N],
        write: impl FnOnce(&mut Builder, [&Value; N]) -> Value,
    ) -> Value {
        if self.unit.helpers.insert(name.into()) {
            let mut helper = Builder::new(self.unit, name);
            let parameters = arguments.map(|argument| helper.code.register(&argument.ty));
            let result = write(&mut helper, parameters.each_ref());
            helper.effect(Opcode::Return, &[&result]);
            let parameters = parameters.map(|value| Parameter { value, passing: Passing::Plain });
            helper.finish(name.into(), FunctionKind::NeverInline, ty.clone(), parameters.into());
        }
        self.emit(ty, Opcode::Call(name.into()), &arguments)
    }

    pub fn emit(&mut self, ty: &Type, opcode: Opcode, operands: &[&Value]) -> Value {
        self.code.emit(ty, opcode, Flags::empty(), operands)
    }

    /// Writes an instruction that has no result.
    pub fn effect(&mut self, opcode: Opcode, operands: &[&Value]) -> Value {
        self.emit(&Type::Void, opcode, operands)
    }

    /// Lets `write` add to the start of the function.
    pub fn in_prologue<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        if self.code.is_in_prologue() {
            return write(self);
        }
        let (decorations, id) =
            (mem::replace(&mut self.decorations, Decorations::NONE), self.result_id.take());
        self.code.switch_parts();
        let result = write(self);
        self.code.switch_parts();
        (self.decorations, self.result_id) = (decorations, id);
        result
    }

    /// Runs one of two pieces of code, and gives its value.
    pub fn if_else(
        &mut self,
        condition: &Value,
        if_true: impl FnOnce(&mut Self) -> Value,
        if_false: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let [first, second, after] = [(); 3].map(|()| self.code.new_block());
        self.code.branch(condition, first, second);
        let close = |builder: &mut Self, value| {
            builder.code.jump(after);
            (builder.code.current_block(), value)
        };
        self.code.enter(first);
        let value = if_true(self);
        let (ty, first) = (value.ty.clone(), close(self, value));
        self.code.enter(second);
        let value = if_false(self);
        let second = close(self, value);
        self.code.enter(after);
        if ty == Type::Void {
            return Value::none();
        }
        let phi = self.code.phi(&ty);
        [first, second].into_iter().for_each(|(from, value)| self.code.add_edge(&phi, from, value));
        phi.value
    }

    pub fn if_then(&mut self, condition: &Value, write: impl FnOnce(&mut Self) -> Value) {
        let [inside, after] = [(); 2].map(|()| self.code.new_block());
        self.code.branch(condition, inside, after);
        self.code.enter(inside);
        write(self);
        self.code.jump(after);
        self.code.enter(after);
    }

    /// A loop that runs at least once. `turn` takes the loop's variables, and gives their next values and whether to
    /// go on. Their last values are returned.
    pub fn repeat<const N: usize>(
        &mut self,
        first: [Value; N],
        turn: impl FnOnce(&mut Self, [&Value; N]) -> ([Value; N], Value),
    ) -> [Value; N] {
        let (before, header, after) =
            (self.code.current_block(), self.code.new_block(), self.code.new_block());
        self.code.jump(header);
        self.code.enter(header);
        let phis = first.each_ref().map(|value| self.code.phi(&value.ty));
        let (next, goes_on) = turn(self, phis.each_ref().map(|phi| &phi.value));
        for ((phi, first), next) in phis.iter().zip(first).zip(&next) {
            self.code.add_edge(phi, before, first);
            self.code.add_edge(phi, self.code.current_block(), next.clone());
        }
        self.code.branch(&goes_on, header, after);
        self.code.enter(after);
        next
    }

    /// A loop over `start`, `start + step` and so on below `end`, which carries one value from turn to turn.
    pub fn count_up(
        &mut self,
        [start, end, step]: [&Value; 3],
        first: &Value,
        turn: impl FnOnce(&mut Self, &Value, &Value) -> Value,
    ) -> Value {
        let is_entered = self.compare(Predicate::Ult, start, end);
        let run = |builder: &mut Self| {
            let [_, last] = builder.repeat([start.clone(), first.clone()], |builder, [index, carried]| {
                let (carried, next) =
                    (turn(builder, index, carried), builder.binary(Binary::Add, index, step));
                let goes_on = builder.compare(Predicate::Ult, &next, end);
                ([next, carried], goes_on)
            });
            last
        };
        self.if_else(&is_entered, run, |_| first.clone())
    }

    /// A stack slot, as one of AMD's private pointers.
    pub fn slot(&mut self, ty: &Type, alignment: Option<u64>) -> Value {
        self.code.slot(ty, alignment.unwrap_or(1).max(ty.alignment()))
    }

    pub fn binary(&mut self, operation: Binary, left: &Value, right: &Value) -> Value {
        self.binary_with(Flags::empty(), operation, left, right)
    }

    pub fn binary_with(&mut self, flags: Flags, operation: Binary, left: &Value, right: &Value) -> Value {
        self.code.emit(&left.ty, Opcode::Binary(operation), flags, &[left, right])
    }

    /// An operation on unsigned numbers whose result is known to fit.
    pub fn without_wrap(&mut self, operation: Binary, left: &Value, right: &Value) -> Value {
        self.binary_with(Flags::NO_UNSIGNED_WRAP, operation, left, right)
    }

    /// An integer operation with a constant.
    pub fn with_constant(&mut self, operation: Binary, left: &Value, right: u64) -> Value {
        self.binary(operation, left, &Value::bits(&left.ty, right))
    }

    /// A float operation, with the freedom that the instruction and the options give it.
    pub fn float(&mut self, operation: Binary, left: &Value, right: &Value) -> Value {
        if operation == Binary::FDiv {
            return self.divide(left, right);
        }
        self.binary_with(self.fast_math(&left.ty), operation, left, right)
    }

    pub fn compare(&mut self, predicate: Predicate, left: &Value, right: &Value) -> Value {
        self.emit(&left.ty.with_scalar(BOOL), Opcode::Compare(predicate), &[left, right])
    }

    /// Whether an integer is this constant.
    pub fn equals(&mut self, value: &Value, constant: u64) -> Value {
        self.compare(Predicate::Eq, value, &Value::bits(&value.ty, constant))
    }

    pub fn select(&mut self, condition: &Value, if_true: &Value, if_false: &Value) -> Value {
        self.emit(&if_true.ty, Opcode::Select, &[condition, if_true, if_false])
    }

    pub fn cast(&mut self, cast: Cast, value: &Value, to: &Type) -> Value {
        if value.ty == *to { value.retyped(to) } else { self.emit(to, Opcode::Cast(cast), &[value]) }
    }

    /// Widens or narrows an integer.
    pub fn resize(&mut self, value: &Value, to: &Type, signed: bool) -> Value {
        let widen = if signed { Cast::SExt } else { Cast::ZExt };
        self.cast(if to.bits() < value.ty.bits() { Cast::Trunc } else { widen }, value, to)
    }

    pub fn flat(&mut self, pointer: &Value) -> Value {
        self.cast(Cast::AddrSpace, pointer, &FLAT)
    }

    /// The address of `pointer[index]`, in an array of `element`.
    pub fn element_address(&mut self, element: &Type, pointer: &Value, index: &Value) -> Value {
        let index = self.resize(index, &I64, false);
        self.emit(
            &pointer.ty,
            Opcode::ElementPointer { pointee: element.clone(), in_bounds: false },
            &[pointer, &index],
        )
    }

    pub fn load(&mut self, ty: &Type, pointer: &Value) -> Value {
        self.emit(ty, Opcode::Load(Access::aligned(ty.scalar().alignment())), &[pointer])
    }

    pub fn store(&mut self, value: &Value, pointer: &Value) -> Value {
        self.effect(Opcode::Store(Access::aligned(value.ty.scalar().alignment())), &[pointer, value])
    }

    /// Calls a function of [`crate::ir::library`], with the freedom that the instruction and the options give it.
    pub fn call(&mut self, ty: &Type, name: &str, arguments: &[&Value]) -> Value {
        let flags = if ty.is_float() { self.fast_math(ty) } else { Flags::empty() };
        self.call_with(flags, ty, name, arguments)
    }

    pub fn call_with(&mut self, flags: Flags, ty: &Type, name: &str, arguments: &[&Value]) -> Value {
        self.code.emit(ty, Opcode::CallLibrary(name.into()), flags, arguments)
    }

    /// Calls an intrinsic whose result has the type of its first argument.
    pub fn intrinsic(&mut self, name: &str, first: &Value, rest: &[&Value]) -> Value {
        self.call(&first.ty, &format!("llvm.{name}"), &[&[first], rest].concat())
    }

    /// A vector's component. A scalar stands for all of them.
    pub fn component(&mut self, value: &Value, index: u32) -> Value {
        if !value.ty.is_vector() {
            return value.clone();
        }
        self.emit(value.ty.scalar(), Opcode::ExtractElement, &[value, &Value::i32(index)])
    }

    pub fn components(&mut self, value: &Value) -> Vec<Value> {
        (0..value.ty.width()).map(|index| self.component(value, index)).collect()
    }

    /// A vector or an aggregate, with one member replaced.
    pub fn insert(&mut self, whole: &Value, index: u32, member: &Value) -> Value {
        if whole.ty.is_vector() {
            return self.emit(&whole.ty, Opcode::InsertElement, &[whole, member, &Value::i32(index)]);
        }
        self.emit(&whole.ty, Opcode::InsertValue(index), &[whole, member])
    }

    /// Builds a vector or an aggregate from its members. A scalar is its one member.
    pub fn assemble(&mut self, ty: &Type, members: impl IntoIterator<Item = Value>) -> Value {
        (0..).zip(members).fold(Value::poison(ty), |whole, (index, member)| {
            if ty.is_vector() || ty.is_aggregate() { self.insert(&whole, index, &member) } else { member }
        })
    }

    /// Builds a scalar or a vector by computing each component.
    pub fn each_component(
        &mut self,
        ty: &Type,
        mut compute: impl FnMut(&mut Self, u32) -> Result<Value>,
    ) -> Result<Value> {
        let components = (0..ty.width()).map(|index| compute(self, index)).collect::<Result<Vec<_>>>()?;
        Ok(self.assemble(ty, components))
    }

    /// Applies `compute` to each component of `value`, for a result of the same type.
    pub fn map(&mut self, value: &Value, mut compute: impl FnMut(&mut Self, &Value) -> Value) -> Value {
        let components = Vec::from_iter((0..value.ty.width()).map(|index| {
            let component = self.component(value, index);
            compute(self, &component)
        }));
        self.assemble(&value.ty, components)
    }

    /// Repeats a scalar to the width of `shape`.
    pub fn splat(&mut self, value: &Value, shape: &Type) -> Value {
        if value.ty.is_vector() {
            return value.clone();
        }
        self.assemble(&shape.with_scalar(value.ty.clone()), vec![value.clone(); shape.width() as usize])
    }

    /// Combines the components of a vector from the first to the last.
    pub fn fold(
        &mut self,
        value: &Value,
        mut combine: impl FnMut(&mut Self, &Value, &Value) -> Value,
    ) -> Value {
        let first = self.component(value, 0);
        (1..value.ty.width()).fold(first, |total, index| {
            let next = self.component(value, index);
            combine(self, &total, &next)
        })
    }

    /// The freedom that the instruction which is being lowered has with floats of this type.
    ///
    /// icpx allows reassociation and reciprocals by default. It adds the promise of finite numbers only for
    /// `-ffast-math`, so that is how a module asks for the hardware's approximations. Those of single precision are
    /// good to 1 ulp within most of the range. Those of double precision mishandle zero and infinity.
    pub fn fast_math(&self, ty: &Type) -> Flags {
        use FPFastMathMode as Mode;
        let (mode, options) = (Mode::from_bits_retain(self.decorations.fast_math), self.unit.options);
        let has = |flags: Mode| mode.contains(flags) || mode.contains(Mode::FAST);
        let is_fast = has(Mode::ALLOW_REASSOC | Mode::ALLOW_RECIP | Mode::NOT_NAN | Mode::NOT_INF);
        let flags = [
            (Flags::REASSOCIATE, has(Mode::ALLOW_REASSOC) || options.unsafe_math),
            (Flags::NO_NAN, has(Mode::NOT_NAN) || options.finite_math),
            (Flags::NO_INFINITY, has(Mode::NOT_INF) || options.finite_math),
            (Flags::NO_SIGNED_ZERO, has(Mode::NSZ) || options.unsafe_math),
            (Flags::RECIPROCAL, has(Mode::ALLOW_RECIP) || options.unsafe_math),
            (Flags::CONTRACT, has(Mode::ALLOW_CONTRACT) || options.contract || options.unsafe_math),
            (Flags::APPROXIMATE, options.unsafe_math || is_fast && ty.bits() <= 32),
        ];
        flags.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag).collect()
    }
}
