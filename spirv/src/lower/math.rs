//! The float functions of `OpenCL.std`: LLVM's own where those are exact, and else AMD's `ocml`.

use std::f64::consts::{LOG2_10, PI};

use spirv::OpenclStd100Op as Cl;

use super::builder::Builder;
use super::function::exactly;
use crate::error::{Result, malformed, unsupported};
use crate::ir::types::{I32, Type};
use crate::ir::{Binary, Flags, Predicate, Value};

fn intrinsic(op: Cl) -> Option<&'static str> {
    Some(match op {
        Cl::fabs => "fabs",
        Cl::ceil => "ceil",
        Cl::floor => "floor",
        Cl::trunc => "trunc",
        Cl::rint => "rint",
        Cl::round => "round",
        Cl::copysign => "copysign",
        Cl::fma => "fma",
        Cl::mad => "fmuladd",
        Cl::fmin | Cl::fmin_common => "minnum",
        Cl::fmax | Cl::fmax_common => "maxnum",
        _ => return None,
    })
}

impl Builder<'_, '_> {
    pub fn math_function(&mut self, op: Cl, ty: &Type, arguments: Vec<Value>) -> Result<Value> {
        let name = format!("{op:?}");
        if let Cl::fract | Cl::frexp | Cl::lgamma_r | Cl::modf | Cl::remquo | Cl::sincos = op {
            return self.with_second_result(op, &name, ty, arguments);
        }
        // Some functions take a scalar beside vectors.
        let arguments = Vec::from_iter(arguments.iter().map(|argument| self.splat(argument, ty)));
        if let (Some(name), [first, rest @ ..]) = (intrinsic(op), &arguments[..]) {
            return Ok(self.intrinsic(name, first, &Vec::from_iter(rest)));
        }
        if let Some(name) = name.strip_prefix("native_") {
            return self.native(name, ty, &arguments);
        }
        match op {
            // The half-precision functions take their whole range, which the hardware's approximations do not.
            Cl::half_divide => {
                exactly(arguments).map(|[dividend, divisor]| self.quotient(&dividend, &divisor, true))
            }
            Cl::half_recip => {
                exactly(arguments).map(|[divisor]| self.quotient(&Value::float(ty, 1.0), &divisor, true))
            }
            Cl::sqrt | Cl::half_sqrt => self.square_root(&exactly::<1>(arguments)?[0], op == Cl::half_sqrt),
            Cl::rsqrt if ty.bits() == 32 && self.fast_math(ty).contains(Flags::APPROXIMATE) => {
                self.native(&name, ty, &arguments)
            }
            // These keep the sign of their argument, but `ocml` loses that of a negative zero.
            Cl::expm1 | Cl::log1p | Cl::tanh => {
                let result = self.ocml(&name, ty, &arguments)?;
                Ok(self.call_with(Flags::empty(), ty, "llvm.copysign", &[&result, &arguments[0]]))
            }
            _ if op >= Cl::fclamp => self.common_function(op, ty, arguments),
            _ => self.ocml(name.trim_start_matches("half_"), ty, &arguments),
        }
    }

    /// Calls a function of `ocml` for each component.
    pub fn ocml(&mut self, name: &str, ty: &Type, arguments: &[Value]) -> Result<Value> {
        self.ocml_with(if ty.is_float() { self.fast_math(ty) } else { Flags::empty() }, name, ty, arguments)
    }

    pub fn ocml_with(&mut self, flags: Flags, name: &str, ty: &Type, arguments: &[Value]) -> Result<Value> {
        let first = arguments.first().ok_or_else(|| malformed!("{name} has no operand"))?;
        let float = if ty.is_float() { ty } else { &first.ty }.scalar();
        if !matches!(float, Type::Float(_)) {
            return Err(unsupported!("{name} of a {float}"));
        }
        let name = format!("__ocml_{name}");
        self.each_component(ty, |builder, index| {
            let components =
                Vec::from_iter(arguments.iter().map(|argument| builder.component(argument, index)));
            Ok(builder.call_with(flags, ty.scalar(), &name, &Vec::from_iter(&components)))
        })
    }

    /// `ocml` stores the second result through a private pointer, and the module's may point anywhere.
    fn with_second_result(
        &mut self,
        op: Cl,
        name: &str,
        ty: &Type,
        mut arguments: Vec<Value>,
    ) -> Result<Value> {
        let pointer = arguments.pop().ok_or_else(|| malformed!("{name} has no operand"))?;
        let second = if matches!(op, Cl::frexp | Cl::lgamma_r | Cl::remquo) { &I32 } else { ty.scalar() };
        let slot = self.slot(second, None);
        self.each_component(ty, |builder, index| {
            let mut components =
                Vec::from_iter(arguments.iter().map(|argument| builder.component(argument, index)));
            components.push(slot.clone());
            let result = builder.ocml(name, ty.scalar(), &components)?;
            let value = builder.load(second, &slot);
            let address = builder.element_address(second, &pointer, &Value::i64(index.into()));
            builder.store(&value, &address);
            Ok(result)
        })
    }

    /// The hardware's approximations. It has none for doubles.
    fn native(&mut self, name: &str, ty: &Type, arguments: &[Value]) -> Result<Value> {
        let (is_approximate, one) = (ty.bits() <= 32, Value::float(ty, 1.0));
        let flags = if is_approximate { Flags::APPROXIMATE | Flags::RECIPROCAL } else { Flags::empty() };
        Ok(match (name, arguments) {
            ("divide", [dividend, divisor]) => self.binary_with(flags, Binary::FDiv, dividend, divisor),
            ("recip", [divisor]) => self.binary_with(flags, Binary::FDiv, &one, divisor),
            ("sqrt", [value]) => self.square_root(value, true)?,
            _ if !is_approximate => self.ocml(name, ty, arguments)?,
            ("rsqrt", [value]) => {
                self.map(value, |builder, component| builder.intrinsic("amdgcn.rsq", component, &[]))
            }
            ("tan", [angle]) => {
                let [sine, cosine] = ["sin", "cos"].map(|name| self.approximate(name, angle));
                self.binary_with(flags, Binary::FDiv, &sine, &cosine)
            }
            ("exp10", [power]) => {
                let scaled = self.binary(Binary::FMul, power, &Value::float(ty, LOG2_10));
                self.approximate("exp2", &scaled)
            }
            ("powr", [base, power]) => {
                let logarithm = self.approximate("log2", base);
                let scaled = self.binary(Binary::FMul, power, &logarithm);
                self.approximate("exp2", &scaled)
            }
            (_, [value]) => self.approximate(name, value),
            _ => return Err(malformed!("{name} has the wrong number of operands")),
        })
    }

    fn approximate(&mut self, name: &str, value: &Value) -> Value {
        self.call_with(Flags::APPROXIMATE, &value.ty, &format!("llvm.{name}"), &[value])
    }

    fn clamp(&mut self, value: &Value, lowest: &Value, highest: &Value) -> Value {
        let raised = self.intrinsic("maxnum", value, &[lowest]);
        self.intrinsic("minnum", &raised, &[highest])
    }

    fn common_function(&mut self, op: Cl, ty: &Type, arguments: Vec<Value>) -> Result<Value> {
        let [zero, one] = [0.0, 1.0].map(|number| Value::float(ty, number));
        Ok(match op {
            Cl::fclamp => {
                let [value, lowest, highest] = exactly(arguments)?;
                self.clamp(&value, &lowest, &highest)
            }
            Cl::degrees | Cl::radians => {
                let ([angle], factor) =
                    (exactly(arguments)?, if op == Cl::degrees { 180.0 / PI } else { PI / 180.0 });
                self.float(Binary::FMul, &angle, &Value::float(ty, factor))
            }
            Cl::mix => {
                let [start, end, share] = exactly(arguments)?;
                let distance = self.float(Binary::FSub, &end, &start);
                self.intrinsic("fmuladd", &distance, &[&share, &start])
            }
            Cl::step => {
                let [edge, value] = exactly(arguments)?;
                let is_before = self.compare(Predicate::FOlt, &value, &edge);
                self.select(&is_before, &zero, &one)
            }
            Cl::smoothstep => {
                let [start, end, value] = exactly(arguments)?;
                let [covered, distance] = [value, end].map(|point| self.float(Binary::FSub, &point, &start));
                let share = self.float(Binary::FDiv, &covered, &distance);
                let share = self.clamp(&share, &zero, &one);
                let slope =
                    self.intrinsic("fmuladd", &share, &[&Value::float(ty, -2.0), &Value::float(ty, 3.0)]);
                let square = self.float(Binary::FMul, &share, &share);
                self.float(Binary::FMul, &square, &slope)
            }
            // The sign of a zero is that zero, and that of a NaN is 0.
            _ => {
                let [value] = exactly(arguments)?;
                let is_not_zero = self.compare(Predicate::FOne, &value, &zero);
                let magnitude = self.select(&is_not_zero, &one, &zero);
                let (signed, is_nan) = (
                    self.intrinsic("copysign", &magnitude, &[&value]),
                    self.compare(Predicate::FUno, &value, &zero),
                );
                self.select(&is_nan, &zero, &signed)
            }
        })
    }
}
