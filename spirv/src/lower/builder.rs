//! Writes the instructions of one LLVM function.

use std::collections::HashMap;
use std::fmt::{Display, Write};
use std::mem;

use super::Unit;
use super::debug_lines::Lines;
use crate::binary::Id;
use crate::error::Result;
use crate::llvm::{Value, list};
use crate::module::Decorations;
use crate::module::types::{BOOL, FLAT, I64, Space, Type};

pub struct Builder<'u, 'm> {
    pub unit: &'u mut Unit<'m>,
    /// What each id of the function has become.
    pub values: HashMap<Id, Value>,
    /// The first block, for stack slots and for what every other block may use.
    pub prologue: String,
    pub text: String,
    /// Those of the instruction that is being lowered.
    pub decorations: &'m Decorations,
    pub lines: Lines,
    /// The stack slot behind each flat pointer that is one, by the pointer's name.
    pub slots: HashMap<String, Value>,
    /// For a pointer that is a cast of another, the id that it began as.
    pub origins: HashMap<Id, Id>,
    /// How many constants are being expanded, one within the other.
    pub depth: usize,
    is_in_prologue: bool,
    registers: usize,
}

impl<'u, 'm> Builder<'u, 'm> {
    pub fn new(unit: &'u mut Unit<'m>, name: &str) -> Self {
        let lines = Lines::new(unit, name);
        let (values, slots, origins, prologue, text, depth, is_in_prologue, registers) = Default::default();
        let decorations = Decorations::NONE;
        Self {
            unit,
            values,
            prologue,
            text,
            decorations,
            lines,
            slots,
            origins,
            depth,
            is_in_prologue,
            registers,
        }
    }

    pub fn register(&mut self, ty: &Type) -> Value {
        self.registers += 1;
        Value::new(ty, format_args!("%v{}", self.registers))
    }

    /// Writes an instruction that has no result.
    pub fn effect(&mut self, instruction: impl Display) -> Value {
        let _ = writeln!(self.text, "  {instruction}{}", self.lines.suffix);
        Value::none()
    }

    pub fn emit(&mut self, ty: &Type, instruction: impl Display) -> Value {
        if matches!(ty, Type::Void) {
            return self.effect(instruction);
        }
        let result = self.register(ty);
        self.effect(format_args!("{} = {instruction}", result.text));
        result
    }

    /// Lets `write` add to the first block.
    pub fn in_prologue<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        if mem::replace(&mut self.is_in_prologue, true) {
            return write(self);
        }
        let decorations = mem::replace(&mut self.decorations, Decorations::NONE);
        mem::swap(&mut self.text, &mut self.prologue);
        let result = write(self);
        mem::swap(&mut self.text, &mut self.prologue);
        (self.decorations, self.is_in_prologue) = (decorations, false);
        result
    }

    /// A stack slot, as one of AMD's private pointers.
    pub fn slot(&mut self, ty: &Type, alignment: Option<u64>) -> Value {
        let alignment = alignment.unwrap_or(1).max(ty.alignment());
        let instruction = format_args!("alloca {ty}, align {alignment}, addrspace(5)");
        self.in_prologue(|builder| builder.emit(&Space::NativePrivate.pointer(), instruction))
    }

    pub fn binary(&mut self, operation: &str, left: &Value, right: &Value) -> Value {
        self.emit(&left.ty, format_args!("{operation} {left}, {}", right.text))
    }

    /// An integer operation with a constant.
    pub fn with_constant(&mut self, operation: &str, left: &Value, right: u64) -> Value {
        self.binary(operation, left, &Value::bits(&left.ty, right))
    }

    /// A float operation, with the freedom that the instruction and the options give it.
    pub fn float(&mut self, operation: &str, left: &Value, right: &Value) -> Value {
        self.binary(&format!("{operation}{}", self.fast_math(&left.ty)), left, right)
    }

    /// `comparison` is such as `icmp slt`.
    pub fn compare(&mut self, comparison: &str, left: &Value, right: &Value) -> Value {
        self.emit(&left.ty.with_scalar(BOOL), format_args!("{comparison} {left}, {}", right.text))
    }

    pub fn select(&mut self, condition: &Value, if_true: &Value, if_false: &Value) -> Value {
        self.emit(&if_true.ty, format_args!("select {condition}, {if_true}, {if_false}"))
    }

    pub fn cast(&mut self, operation: &str, value: &Value, to: &Type) -> Value {
        if value.ty.to_string() == to.to_string() {
            return Value::new(to, &value.text);
        }
        self.emit(to, format_args!("{operation} {value} to {to}"))
    }

    /// Widens or narrows an integer.
    pub fn resize(&mut self, value: &Value, to: &Type, signed: bool) -> Value {
        let widen = if signed { "sext" } else { "zext" };
        self.cast(if to.bits() < value.ty.bits() { "trunc" } else { widen }, value, to)
    }

    pub fn flat(&mut self, pointer: &Value) -> Value {
        self.cast("addrspacecast", pointer, &FLAT)
    }

    /// The address of `pointer[index]`, in an array of `element`.
    pub fn element_address(&mut self, element: &Type, pointer: &Value, index: &Value) -> Value {
        let index = self.resize(index, &I64, false);
        self.emit(&pointer.ty, format_args!("getelementptr {element}, {pointer}, {index}"))
    }

    pub fn load(&mut self, ty: &Type, pointer: &Value) -> Value {
        self.emit(ty, format_args!("load {ty}, {pointer}, align {}", ty.scalar().alignment()))
    }

    pub fn store(&mut self, value: &Value, pointer: &Value) -> Value {
        self.effect(format_args!("store {value}, {pointer}, align {}", value.ty.scalar().alignment()))
    }

    /// Calls an intrinsic, a function of the device libraries, or one of [`crate::runtime`].
    pub fn call(&mut self, ty: &Type, name: &str, arguments: &[&Value]) -> Value {
        self.unit.runtime.require(name, || {
            format!("declare {ty} @{name}({})\n", list(arguments.iter().map(|argument| &argument.ty)))
        });
        let flags =
            if ty.is_float() && !name.starts_with("urhip.") { self.fast_math(ty) } else { String::new() };
        self.emit(ty, format_args!("call{flags} {ty} @{name}({})", list(arguments)))
    }

    /// Calls an intrinsic that is overloaded on one type, which its first argument and its result have.
    pub fn intrinsic(&mut self, name: &str, first: &Value, rest: &[&Value]) -> Value {
        self.call(&first.ty, &format!("llvm.{name}.{}", first.ty.suffix()), &[&[first], rest].concat())
    }

    /// A vector's component. A scalar stands for all of them.
    pub fn component(&mut self, value: &Value, index: u32) -> Value {
        if !value.ty.is_vector() {
            return value.clone();
        }
        self.emit(value.ty.scalar(), format_args!("extractelement {value}, i32 {index}"))
    }

    /// Builds a vector or an aggregate from its members. A scalar is its one member.
    pub fn assemble(&mut self, ty: &Type, members: impl IntoIterator<Item = Value>) -> Value {
        (0..).zip(members).fold(Value::poison(ty), |whole, (index, member)| match ty {
            Type::Vector(..) => self.emit(ty, format_args!("insertelement {whole}, {member}, i32 {index}")),
            _ if ty.is_aggregate() => self.emit(ty, format_args!("insertvalue {whole}, {member}, {index}")),
            _ => member,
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

    /// LLVM's fast-math flags for the instruction that is being lowered, each after a space.
    pub fn fast_math(&self, ty: &Type) -> String {
        use spirv::FPFastMathMode as Mode;
        let (mode, options) = (Mode::from_bits_retain(self.decorations.fast_math), self.unit.options);
        let has = |flag: Mode| mode.intersects(flag | Mode::FAST);
        let (reassociate, reciprocal) = (has(Mode::ALLOW_REASSOC), has(Mode::ALLOW_RECIP));
        let flags = [
            (" reassoc", reassociate || options.unsafe_math),
            (" nnan", has(Mode::NOT_NAN) || options.finite_math),
            (" ninf", has(Mode::NOT_INF) || options.finite_math),
            (" nsz", has(Mode::NSZ) || options.unsafe_math),
            (" arcp", reciprocal || options.unsafe_math),
            (" contract", has(Mode::ALLOW_CONTRACT) || options.contract || options.unsafe_math),
            // SPIR-V has no such flag, but only fast math sets the other two. The hardware's single-precision
            // approximations are good to 1 ulp. Its double-precision ones mishandle zero and infinity.
            (" afn", options.unsafe_math || reassociate && reciprocal && ty.bits() <= 32),
        ];
        flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| *flag).collect()
    }
}
