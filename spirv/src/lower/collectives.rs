//! Reductions and scans within a sub-group. `rows` has the quickest ways to do them, and `work_groups` builds on them.

use spirv::GroupOperation;

use super::builder::Builder;
use super::kernel::item_count;
use crate::ir::types::{BOOL, I32, I64, Type};
use crate::ir::{Binary, Flags, Operand, Predicate, Value};

/// The operation of a reduction or a scan.
#[derive(Clone, Copy)]
pub enum Combiner {
    Binary(Binary),
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    FloatMin,
    FloatMax,
    /// Of vectors of a real and an imaginary part.
    ComplexProduct,
}

impl Combiner {
    fn identity(self, ty: &Type) -> Value {
        let sign = 1 << (ty.bits().min(64) - 1);
        match self {
            Self::Binary(Binary::Mul) => Value::bits(ty, 1),
            Self::Binary(Binary::FMul) => Value::float(ty, 1.0),
            Self::Binary(Binary::And) | Self::UnsignedMin => Value::bits(ty, u64::MAX),
            Self::Binary(_) | Self::UnsignedMax => Value::zero(ty),
            Self::SignedMin => Value::bits(ty, sign - 1),
            Self::SignedMax => Value::bits(ty, sign),
            Self::FloatMin => Value::float(ty, f64::INFINITY),
            Self::FloatMax => Value::float(ty, f64::NEG_INFINITY),
            Self::ComplexProduct => Value::new(
                ty,
                Operand::Composite([1.0, 0.0].map(|part| Value::float(ty.scalar(), part)).into()),
            ),
        }
    }

    /// Whether LLVM makes one instruction of a step of [`Builder::scan_rows`], as it does for the neutral values that
    /// it knows.
    pub fn scans_cheaply(self, ty: &Type) -> bool {
        *ty == I32 && !matches!(self, Self::Binary(Binary::Mul))
    }

    /// What leaves every value as it is. The identity changes a negative zero, a NaN, or a complex infinity.
    fn neutral(self, ty: &Type) -> Option<Value> {
        match self {
            Self::Binary(Binary::FAdd) => Some(Value::float(ty, -0.0)),
            Self::FloatMin | Self::FloatMax => Some(Value::bits(ty, u64::MAX)),
            Self::ComplexProduct => None,
            _ => Some(self.identity(ty)),
        }
    }
}

pub fn is_scan(mode: GroupOperation) -> bool {
    matches!(mode, GroupOperation::InclusiveScan | GroupOperation::ExclusiveScan)
}

impl Builder<'_, '_> {
    pub fn combine(&mut self, combiner: Combiner, left: &Value, right: &Value) -> Value {
        let name = match combiner {
            Combiner::Binary(operation) => return self.binary(operation, left, right),
            Combiner::ComplexProduct => return self.complex_product(left, right),
            Combiner::SignedMin => "llvm.smin",
            Combiner::SignedMax => "llvm.smax",
            Combiner::UnsignedMin => "llvm.umin",
            Combiner::UnsignedMax => "llvm.umax",
            Combiner::FloatMin => "llvm.minnum",
            Combiner::FloatMax => "llvm.maxnum",
        };
        self.call_with(Flags::empty(), &left.ty, name, &[left, right])
    }

    fn complex_product(&mut self, left: &Value, right: &Value) -> Value {
        let [[a, b], [c, d]] = [left, right].map(|number| [0, 1].map(|part| self.component(number, part)));
        let [ac, bd, ad, bc] =
            [(&a, &c), (&b, &d), (&a, &d), (&b, &c)].map(|(x, y)| self.binary(Binary::FMul, x, y));
        let parts = [self.binary(Binary::FSub, &ac, &bd), self.binary(Binary::FAdd, &ad, &bc)];
        self.assemble(&left.ty, parts)
    }

    /// The neutral value, if the algorithms of `rows` can serve.
    pub fn neutral_for_rows(&self, combiner: Combiner, ty: &Type) -> Option<Value> {
        self.unit.target.row_link().and(combiner.neutral(ty))
    }

    pub fn is_known_to_fill(&self, width: u32) -> bool {
        self.known_size.is_some_and(|size| item_count(size).is_multiple_of(width))
    }

    /// Runs `if_whole` only where no group of `width` lanes is short.
    pub fn if_whole(
        &mut self,
        width: u32,
        if_whole: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if self.is_known_to_fill(width) {
            return if_whole(self);
        }
        let active = self.wave_ballot(&Value::bool(true));
        let are_all_active = self.equals(&active, u64::MAX >> (64 - self.unit.target.wave_size));
        self.if_else(&are_all_active, if_whole, otherwise)
    }

    /// An inclusive scan within each run of `width` lanes, of which the first are active.
    pub fn scan(&mut self, combiner: Combiner, value: &Value, width: u32) -> Value {
        if let Some(neutral) = self.neutral_for_rows(combiner, &value.ty) {
            return self.scan_rows(combiner, value, width, &neutral);
        }
        let lane = self.wave_lane();
        let place = self.with_constant(Binary::URem, &lane, width.into());
        (0..width.ilog2()).map(|step| 1 << step).fold(value.clone(), |total, distance| {
            let source = self.with_constant(Binary::Sub, &lane, distance.into());
            let earlier = self.wave_shuffle(&total, &source);
            let combined = self.combine(combiner, &earlier, &total);
            let has_earlier = self.compare(Predicate::Uge, &place, &Value::i32(distance));
            self.select(&has_earlier, &combined, &total)
        })
    }

    /// Turns an inclusive scan of `value`, in runs of `width` lanes, into an exclusive one.
    pub fn exclude(&mut self, combiner: Combiner, inclusive: &Value, value: &Value, width: u32) -> Value {
        if let Combiner::Binary(Binary::Add) = combiner {
            return self.binary(Binary::Sub, inclusive, value);
        }
        let lane = self.wave_lane();
        let (source, place) = (
            self.with_constant(Binary::Sub, &lane, 1),
            self.with_constant(Binary::URem, &lane, width.into()),
        );
        let (previous, is_first) = (self.wave_shuffle(inclusive, &source), self.equals(&place, 0));
        self.select(&is_first, &combiner.identity(&inclusive.ty), &previous)
    }

    /// A reduction or a scan that every work-item of the group takes part in.
    pub fn collective(
        &mut self,
        is_work_group: bool,
        combiner: Combiner,
        mode: GroupOperation,
        value: &Value,
    ) -> Value {
        if is_work_group {
            return self.over_work_group(combiner, mode, value);
        }
        let width = self.unit.sub_group_size;
        if is_scan(mode) {
            let inclusive = self.scan(combiner, value, width);
            return if mode == GroupOperation::InclusiveScan {
                inclusive
            } else {
                self.exclude(combiner, &inclusive, value, width)
            };
        }
        let by_scan = |builder: &mut Self| {
            let (inclusive, size) = (builder.scan(combiner, value, width), builder.sub_group_size());
            let last = builder.with_constant(Binary::Sub, &size, 1);
            builder.shuffle(&inclusive, &last)
        };
        if self.neutral_for_rows(combiner, &value.ty).is_none() {
            return by_scan(self);
        }
        self.if_whole(width, |builder| builder.reduce_rows_for_all(combiner, value, width), by_scan)
    }

    /// A reduction or a scan over whichever lanes are active in each cluster of `width`, one lane at a time.
    pub fn over_active_lanes(
        &mut self,
        combiner: Combiner,
        mode: GroupOperation,
        value: &Value,
        width: &Value,
    ) -> Value {
        let (active, lane) = (self.wave_ballot(&Value::bool(true)), self.wave_lane());
        let size = self.intrinsic("umin", width, &[&Value::i32(self.unit.sub_group_size)]);
        let place = self.binary(Binary::URem, &lane, &size);
        let first = self.binary(Binary::Sub, &lane, &place);
        let end = match mode {
            GroupOperation::InclusiveScan => self.with_constant(Binary::Add, &place, 1),
            GroupOperation::ExclusiveScan => place,
            _ => size.clone(),
        };
        self.count_up(
            [&Value::i32(0), &size, &Value::i32(1)],
            &combiner.identity(&value.ty),
            |builder, other, total| {
                let source = builder.binary(Binary::Add, &first, other);
                let found = builder.wave_shuffle(value, &source);
                let (combined, shift) =
                    (builder.combine(combiner, total, &found), builder.resize(&source, &I64, false));
                let shifted = builder.binary(Binary::LShr, &active, &shift);
                let (is_active, is_before_end) =
                    (builder.resize(&shifted, &BOOL, false), builder.compare(Predicate::Ult, other, &end));
                let counts = builder.binary(Binary::And, &is_active, &is_before_end);
                builder.select(&counts, &combined, total)
            },
        )
    }
}
