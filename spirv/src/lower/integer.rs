//! The integer functions of `OpenCL.std`.

use spirv::OpenclStd100Op as Cl;

use super::builder::Builder;
use crate::error::{Result, malformed};
use crate::ir::types::Type;
use crate::ir::{Binary, Value};

impl Builder<'_, '_> {
    pub fn integer_function(&mut self, op: Cl, ty: &Type, arguments: Vec<Value>) -> Result<Value> {
        let full_name = format!("{op:?}");
        let (signed, name) =
            (full_name.starts_with("s_"), full_name.split_once('_').map_or(&*full_name, |(_, name)| name));
        let sign = if signed { "s" } else { "u" };
        let arguments = Vec::from_iter(arguments.iter().map(|argument| self.splat(argument, ty)));
        Ok(match (name, &arguments[..]) {
            ("abs", [value]) if signed => self.intrinsic("abs", value, &[&Value::bool(false)]),
            ("abs", [value]) => value.clone(),
            ("clz", [value]) => self.count_zeros("ctlz", value),
            ("ctz", [value]) => self.count_zeros("cttz", value),
            ("popcount", [value]) => self.intrinsic("ctpop", value, &[]),
            ("min" | "max" | "add_sat" | "sub_sat", [left, right]) => {
                self.intrinsic(&format!("{sign}{}", name.replace('_', ".")), left, &[right])
            }
            ("abs_diff", [left, right]) => {
                let [larger, smaller] =
                    ["max", "min"].map(|end| self.intrinsic(&format!("{sign}{end}"), left, &[right]));
                self.binary(Binary::Sub, &larger, &smaller)
            }
            // The bits that both have count in full, and those that one has count half.
            ("hadd" | "rhadd", [left, right]) => {
                let (start, step) =
                    if name == "hadd" { (Binary::And, Binary::Add) } else { (Binary::Or, Binary::Sub) };
                let (start, differing) =
                    (self.binary(start, left, right), self.binary(Binary::Xor, left, right));
                let half =
                    self.with_constant(if signed { Binary::AShr } else { Binary::LShr }, &differing, 1);
                self.binary(step, &start, &half)
            }
            ("clamp", [value, lowest, highest]) => {
                let raised = self.intrinsic(&format!("{sign}max"), value, &[lowest]);
                self.intrinsic(&format!("{sign}min"), &raised, &[highest])
            }
            ("rotate", [value, count]) => self.intrinsic("fshl", value, &[value, count]),
            ("upsample", [high, low]) => {
                let [high, low] = [high, low].map(|half| self.resize(half, ty, false));
                let high = self.with_constant(Binary::Shl, &high, (ty.bits() / 2).into());
                self.binary(Binary::Or, &high, &low)
            }
            ("mul_hi", [left, right]) => self.multiply_high(left, right, signed),
            ("mul24", [left, right]) => self.binary(Binary::Mul, left, right),
            ("mad_hi" | "mad24", [left, right, addend]) => {
                let product = if name == "mad24" {
                    self.binary(Binary::Mul, left, right)
                } else {
                    self.multiply_high(left, right, signed)
                };
                self.binary(Binary::Add, &product, addend)
            }
            ("mad_sat", [left, right, addend]) => {
                let product = self.multiply_wide(left, right, signed);
                let addend = self.resize(addend, &product.ty, signed);
                let sum = self.binary(Binary::Add, &product, &addend);
                self.saturate(&sum, signed, ty, signed)
            }
            _ => return Err(malformed!("{full_name} has the wrong number of operands")),
        })
    }

    /// `end` is `ctlz` or `cttz`. Zero gives the type's width.
    pub fn count_zeros(&mut self, end: &str, value: &Value) -> Value {
        self.intrinsic(end, value, &[&Value::bool(false)])
    }

    fn multiply_wide(&mut self, left: &Value, right: &Value, signed: bool) -> Value {
        let wide = left.ty.with_scalar(Type::Int(2 * left.ty.bits()));
        let [left, right] = [left, right].map(|factor| self.resize(factor, &wide, signed));
        self.binary(Binary::Mul, &left, &right)
    }

    pub fn multiply_high(&mut self, left: &Value, right: &Value, signed: bool) -> Value {
        let product = self.multiply_wide(left, right, signed);
        let shift = self.wide_constant(left.ty.bits().into(), false, &product.ty);
        let high = self.binary(Binary::LShr, &product, &shift);
        self.resize(&high, &left.ty, false)
    }
}
