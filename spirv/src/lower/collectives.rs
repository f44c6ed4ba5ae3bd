//! The algorithms of reductions, scans and broadcasts.

use spirv::GroupOperation;

use super::builder::Builder;
use super::kernel::MAX_GROUP_SIZE;
use crate::ir::types::{BOOL, I64, Space, Type};
use crate::ir::{Binary, Flags, Linkage, Operand, Predicate, SyncScope, Value};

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
}

impl Builder<'_, '_> {
    fn combine(&mut self, combiner: Combiner, left: &Value, right: &Value) -> Value {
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

    /// An inclusive scan within each run of `width` lanes, of which the first are active.
    fn scan(&mut self, combiner: Combiner, value: &Value, width: u32) -> Value {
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

    /// Turns an inclusive scan into an exclusive one. `place` is the lane's within its run.
    fn shift_scan(&mut self, combiner: Combiner, inclusive: &Value, place: &Value) -> Value {
        let lane = self.wave_lane();
        let source = self.with_constant(Binary::Sub, &lane, 1);
        let (previous, is_first) = (self.wave_shuffle(inclusive, &source), self.equals(place, 0));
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
        let inclusive = self.scan(combiner, value, self.unit.sub_group_size);
        match mode {
            GroupOperation::InclusiveScan => inclusive,
            GroupOperation::ExclusiveScan => {
                let lane = self.sub_group_lane();
                self.shift_scan(combiner, &inclusive, &lane)
            }
            _ => {
                let size = self.sub_group_size();
                let last = self.with_constant(Binary::Sub, &size, 1);
                self.shuffle(&inclusive, &last)
            }
        }
    }

    /// Local memory with room for one value of this type from each wave of the largest work-group.
    fn wave_totals(&mut self, ty: &Type) -> Value {
        let (size, waves) = (ty.size(), MAX_GROUP_SIZE / self.unit.target.wave_size);
        let bytes = Value::undefined(&Type::Array(Type::Int(8).into(), size.saturating_mul(waves.into())));
        self.unit.own_variable(
            &format!("urhip.wave_totals.{size}"),
            Space::NativeLocal,
            Linkage::Internal,
            bytes,
            ty.alignment(),
        )
    }

    fn work_group_barrier(&mut self) {
        self.barrier(SyncScope::WorkGroup, SyncScope::WorkGroup);
    }

    /// Each wave scans by itself and leaves its total in local memory. Then each combines the totals that concern it.
    fn over_work_group(&mut self, combiner: Combiner, mode: GroupOperation, value: &Value) -> Value {
        let (ty, wave_size, one) = (&value.ty, u64::from(self.unit.target.wave_size), Value::i32(1));
        let (index, items, totals) = (self.local_index(), self.group_items(), self.wave_totals(ty));
        let inclusive = self.scan(combiner, value, wave_size as u32);
        let wave = self.with_constant(Binary::UDiv, &index, wave_size);
        let last_item = self.with_constant(Binary::Sub, &items, 1);
        let last_of_wave = self.with_constant(Binary::Or, &index, wave_size - 1);
        let writer = self.intrinsic("umin", &last_of_wave, &[&last_item]);
        let is_writer = self.compare(Predicate::Eq, &index, &writer);
        self.if_then(&is_writer, |builder| {
            let address = builder.element_address(ty, &totals, &wave);
            builder.store(&inclusive, &address)
        });
        self.work_group_barrier();

        let is_scan = matches!(mode, GroupOperation::InclusiveScan | GroupOperation::ExclusiveScan);
        let count = if is_scan {
            wave.clone()
        } else {
            let last_wave = self.with_constant(Binary::UDiv, &last_item, wave_size);
            self.with_constant(Binary::Add, &last_wave, 1)
        };
        let first = self.load(ty, &totals);
        let total = self.count_up([&one, &count, &one], &first, |builder, other, total| {
            let address = builder.element_address(ty, &totals, other);
            let found = builder.load(ty, &address);
            builder.combine(combiner, total, &found)
        });
        self.work_group_barrier();
        if !is_scan {
            return total;
        }

        let mut within_wave = inclusive;
        if mode == GroupOperation::ExclusiveScan {
            let lane = self.wave_lane();
            within_wave = self.shift_scan(combiner, &within_wave, &lane);
        }
        let (with_earlier, is_first_wave) =
            (self.combine(combiner, &total, &within_wave), self.equals(&wave, 0));
        self.select(&is_first_wave, &within_wave, &with_earlier)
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

    /// Gives every work-item of the work-group the value of the one for which `is_source` holds.
    pub fn broadcast(&mut self, value: &Value, is_source: &Value) -> Value {
        self.each_integer(value, |builder, bits| {
            let cell = builder.wave_totals(&bits.ty);
            builder.if_then(is_source, |builder| builder.store(bits, &cell));
            builder.work_group_barrier();
            let found = builder.load(&bits.ty, &cell);
            builder.work_group_barrier();
            found
        })
    }
}
