//! The geometric functions of `OpenCL.std`.

use spirv::OpenclStd100Op as Cl;

use super::builder::Builder;
use super::function::exactly;
use crate::error::{Result, malformed};
use crate::ir::types::Type;
use crate::ir::{Binary, Predicate, Value};

impl Builder<'_, '_> {
    pub fn geometric_function(&mut self, op: Cl, ty: &Type, arguments: Vec<Value>) -> Result<Value> {
        let is_fast = op >= Cl::fast_distance;
        match op {
            Cl::cross => {
                let [left, right] = exactly(arguments)?;
                self.cross(ty, &left, &right)
            }
            Cl::distance | Cl::fast_distance => {
                let [from, to] = exactly(arguments)?;
                let difference = self.float(Binary::FSub, &from, &to);
                self.length(&difference, is_fast)
            }
            Cl::length | Cl::fast_length => self.length(&exactly::<1>(arguments)?[0], is_fast),
            _ => self.normalize(&exactly::<1>(arguments)?[0], is_fast),
        }
    }

    fn cross(&mut self, ty: &Type, left: &Value, right: &Value) -> Result<Value> {
        self.each_component(ty, |builder, index| {
            if index >= 3 {
                return Ok(Value::zero(ty.scalar()));
            }
            let [forward, backward] = [[1, 2], [2, 1]].map(|[first, second]| {
                let factors = [
                    builder.component(left, (index + first) % 3),
                    builder.component(right, (index + second) % 3),
                ];
                builder.float(Binary::FMul, &factors[0], &factors[1])
            });
            Ok(builder.float(Binary::FSub, &forward, &backward))
        })
    }

    /// Unless it `is_fast`, no square on the way overflows or underflows.
    fn length(&mut self, vector: &Value, is_fast: bool) -> Result<Value> {
        let scalar = vector.ty.scalar();
        if is_fast {
            let square = self.dot(vector, vector);
            return self.square_root(&square, true);
        }
        let name = match vector.ty.width() {
            1 => return Ok(self.intrinsic("fabs", vector, &[])),
            2 => "hypot",
            3 => "len3",
            4 => "len4",
            width => return Err(malformed!("a geometric function is given {width} components")),
        };
        let components = self.components(vector);
        self.ocml(name, scalar, &components)
    }

    fn normalize(&mut self, vector: &Value, is_fast: bool) -> Result<Value> {
        let (ty, scalar) = (&vector.ty, vector.ty.scalar());
        let magnitudes = self.intrinsic("fabs", vector, &[]);
        let largest =
            self.fold(&magnitudes, |builder, left, right| builder.intrinsic("maxnum", left, &[right]));
        let mut scaled = vector.clone();
        if !is_fast {
            // Dividing by the largest component keeps the squares in range, and an infinite one becomes 1.
            let divisor = self.splat(&largest, ty);
            let (shares, is_largest) = (
                self.binary(Binary::FDiv, vector, &divisor),
                self.compare(Predicate::FOeq, &magnitudes, &divisor),
            );
            let units = self.intrinsic("copysign", &Value::float(ty, 1.0), &[vector]);
            scaled = self.select(&is_largest, &units, &shares);
        }
        let square = self.dot(&scaled, &scaled);
        let factor = self.ocml("rsqrt", scalar, &[square])?;
        let factor = self.splat(&factor, ty);
        let (unit, is_zero) = (
            self.float(Binary::FMul, &scaled, &factor),
            self.compare(Predicate::FOeq, &largest, &Value::zero(scalar)),
        );
        Ok(self.select(&is_zero, vector, &unit))
    }
}
