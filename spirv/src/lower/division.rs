//! Float quotients and square roots, each as accurate as the module and the options ask.
//!
//! The hardware's reciprocal and square root treat denormals as zero, and the reciprocal of a float above 2^126 is one.
//! icpx permits reciprocals by default, and turns `sqrt` into `native_sqrt`, so neither means that a user gave up
//! part of the range. Only fast math does.

use super::builder::Builder;
use crate::error::Result;
use crate::ir::types::{F32, Type};
use crate::ir::{Binary, Flags, Predicate, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Accuracy {
    CorrectlyRounded,
    /// Within OpenCL's bounds, over the whole range.
    Bounded,
    /// Whatever the hardware gives.
    Approximate,
}

/// OpenCL's bound for a quotient. A square root may have 3 ulps, and ours has 1.
const QUOTIENT_ULPS: f32 = 2.5;

impl Builder<'_, '_> {
    /// `is_exact` is the option for this kind of operation. With `is_loose`, the instruction itself asks for less than
    /// correct rounding.
    fn accuracy(&self, ty: &Type, is_exact: bool, is_loose: bool) -> Accuracy {
        let (flags, bound) = (self.fast_math(ty), self.decorations.max_error);
        match () {
            _ if is_exact || bound.is_some_and(|ulps| ulps < QUOTIENT_ULPS) => Accuracy::CorrectlyRounded,
            _ if flags.contains(Flags::APPROXIMATE) && bound.is_none() => Accuracy::Approximate,
            _ if *ty.scalar() == F32
                && (is_loose || bound.is_some() || flags.contains(Flags::RECIPROCAL)) =>
            {
                Accuracy::Bounded
            }
            _ => Accuracy::CorrectlyRounded,
        }
    }

    pub fn divide(&mut self, dividend: &Value, divisor: &Value) -> Value {
        self.quotient(dividend, divisor, false)
    }

    pub fn quotient(&mut self, dividend: &Value, divisor: &Value, is_loose: bool) -> Value {
        let flags = self.fast_math(&dividend.ty);
        let strict = flags - Flags::APPROXIMATE - Flags::RECIPROCAL - Flags::REASSOCIATE;
        let accuracy = self.accuracy(&dividend.ty, self.unit.options.exact_division, is_loose);
        let radicand = divisor.register().and_then(|root| self.radicands.get(&root)).cloned();
        let flags = match (accuracy, radicand) {
            (Accuracy::CorrectlyRounded, _) => strict - Flags::CONTRACT,
            // A reciprocal square root is far from both ends of the range.
            (Accuracy::Bounded, Some(radicand)) => {
                let factor = self.hardware_root("rsq", &radicand, 1);
                return self.binary_with(strict, Binary::FMul, dividend, &factor);
            }
            (Accuracy::Bounded, None) => strict | Flags::OPENCL_ACCURACY,
            (Accuracy::Approximate, _) => flags,
        };
        self.binary_with(flags, Binary::FDiv, dividend, divisor)
    }

    pub fn square_root(&mut self, value: &Value, is_loose: bool) -> Result<Value> {
        Ok(match self.accuracy(&value.ty, self.unit.options.exact_square_root, is_loose) {
            Accuracy::Approximate if value.ty.bits() <= 32 => self.intrinsic("sqrt", value, &[]),
            Accuracy::Bounded => {
                let root = self.hardware_root("sqrt", value, -1);
                self.radicands.extend(root.register().map(|root| (root, value.clone())));
                root
            }
            _ => self.ocml_with(Flags::empty(), "sqrt", &value.ty, std::slice::from_ref(value))?,
        })
    }

    /// The hardware's `sqrt` or `rsq`, which is good to 1 ulp. A denormal is scaled up by 2^32 first, and its result
    /// by 2^16 in `direction`.
    fn hardware_root(&mut self, name: &str, value: &Value, direction: i32) -> Value {
        let name = format!("llvm.amdgcn.{name}");
        self.map(value, |builder, number| {
            if builder.unit.options.flush_denormals {
                return builder.call_with(Flags::empty(), &F32, &name, &[number]);
            }
            let is_small =
                builder.compare(Predicate::FOlt, number, &Value::float(&F32, f32::MIN_POSITIVE.into()));
            let scale = |builder: &mut Self, number: &Value, exponent: i32| {
                let scaled = builder.binary(Binary::FMul, number, &Value::float(&F32, 2f64.powi(exponent)));
                builder.select(&is_small, &scaled, number)
            };
            let scaled = scale(builder, number, 32);
            let root = builder.call_with(Flags::empty(), &F32, &name, &[&scaled]);
            scale(builder, &root, 16 * direction)
        })
    }
}
