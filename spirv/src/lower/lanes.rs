//! The lanes of a wave, and what passes between them. A sub-group is a wave, or one of its equal parts.

use super::builder::Builder;
use crate::ir::types::{I32, I64, Type};
use crate::ir::{Binary, Cast, Predicate, Value};

fn words_of(scalar: &Type) -> Type {
    if scalar.bits() <= 32 { I32 } else { I32.vector(scalar.bits().div_ceil(32)) }
}

impl Builder<'_, '_> {
    pub fn wave_lane(&mut self) -> Value {
        let (all, size) = (Value::i32(u32::MAX), self.unit.target.wave_size);
        let mut lane = self.call(&I32, "llvm.amdgcn.mbcnt.lo", &[&all, &Value::i32(0)]);
        if size == 64 {
            lane = self.call(&I32, "llvm.amdgcn.mbcnt.hi", &[&all, &lane]);
        }
        self.with_constant(Binary::URem, &lane, size.into())
    }

    pub fn sub_group_lane(&mut self) -> Value {
        let lane = self.wave_lane();
        self.with_constant(Binary::URem, &lane, self.unit.sub_group_size.into())
    }

    /// Rounds down to a multiple of the sub-groups' size.
    fn start_of_sub_group(&mut self, index: &Value) -> Value {
        self.with_constant(Binary::And, index, u64::from(self.unit.sub_group_size).wrapping_neg())
    }

    /// The last sub-group of a work-group may be short.
    pub fn sub_group_size(&mut self) -> Value {
        let (index, items) = (self.local_index(), self.group_items());
        let first = self.start_of_sub_group(&index);
        let left = self.binary(Binary::Sub, &items, &first);
        self.intrinsic("umin", &left, &[&Value::i32(self.unit.sub_group_size)])
    }

    /// The bits of the wave's active lanes for which the condition holds.
    pub fn wave_ballot(&mut self, condition: &Value) -> Value {
        let lanes = self.call(&Type::Int(self.unit.target.wave_size), "llvm.amdgcn.ballot", &[condition]);
        self.resize(&lanes, &I64, false)
    }

    /// The same within this sub-group.
    pub fn ballot(&mut self, condition: &Value) -> Value {
        let (lanes, own) = (self.wave_ballot(condition), self.wave_lane());
        let first = self.start_of_sub_group(&own);
        let first = self.resize(&first, &I64, false);
        let shifted = self.binary(Binary::LShr, &lanes, &first);
        self.with_constant(Binary::And, &shifted, u64::MAX >> (64 - self.unit.sub_group_size))
    }

    pub fn vote(&mut self, condition: &Value, is_all: bool) -> Value {
        let counted = self.with_constant(Binary::Xor, condition, is_all.into());
        let lanes = self.ballot(&counted);
        self.compare(if is_all { Predicate::Eq } else { Predicate::Ne }, &lanes, &Value::i64(0))
    }

    /// The value that `lane` of this sub-group has, counting round.
    pub fn shuffle(&mut self, value: &Value, lane: &Value) -> Value {
        let (own, lane) = (self.wave_lane(), self.resize(lane, &I32, false));
        let first = self.start_of_sub_group(&own);
        let within = self.with_constant(Binary::URem, &lane, self.unit.sub_group_size.into());
        let source = self.binary(Binary::Or, &first, &within);
        self.wave_shuffle(value, &source)
    }

    /// The same, where the whole sub-group names one lane.
    pub fn shuffle_from_one(&mut self, value: &Value, lane: &Value) -> Value {
        if self.unit.sub_group_size != self.unit.target.wave_size {
            return self.shuffle(value, lane);
        }
        self.read_lane(value, lane)
    }

    /// The value that one lane of the wave has, in scalar registers.
    pub fn read_lane(&mut self, value: &Value, lane: &Value) -> Value {
        self.map(value, |builder, component| {
            builder.each_word(component, |builder, _, word| {
                builder.call(&I32, "llvm.amdgcn.readlane", &[word, lane])
            })
        })
    }

    /// The value that `lane` of the wave has.
    pub fn wave_shuffle(&mut self, value: &Value, lane: &Value) -> Value {
        let address = self.with_constant(Binary::Shl, lane, 2);
        self.map(value, |builder, component| {
            builder.each_word(component, |builder, _, word| {
                builder.call(&I32, "llvm.amdgcn.ds.bpermute", &[&address, word])
            })
        })
    }

    /// A scalar's bits, 32 at a time, which is how the hardware moves them between lanes.
    pub fn words(&mut self, scalar: &Value) -> Vec<Value> {
        let (bits, words) = (self.reinterpret(scalar, &scalar.ty.as_integers()), words_of(&scalar.ty));
        let wide = self.resize(&bits, &Type::Int(32 * words.width()), false);
        let words = self.cast(Cast::Bitcast, &wide, &words);
        self.components(&words)
    }

    /// Applies `compute` to each of [`Self::words`], with its number.
    pub fn each_word(
        &mut self,
        scalar: &Value,
        mut compute: impl FnMut(&mut Self, usize, &Value) -> Value,
    ) -> Value {
        let words = self.words(scalar);
        let found = Vec::from_iter(words.iter().enumerate().map(|(index, word)| compute(self, index, word)));
        let found = self.assemble(&words_of(&scalar.ty), found);
        let wide = self.cast(Cast::Bitcast, &found, &Type::Int(32 * found.ty.width()));
        let bits = self.resize(&wide, &scalar.ty.as_integers(), false);
        self.reinterpret(&bits, &scalar.ty)
    }

    /// Applies `compute` to the bits of each component.
    pub fn each_integer(&mut self, value: &Value, compute: impl FnMut(&mut Self, &Value) -> Value) -> Value {
        let bits = self.reinterpret(value, &value.ty.as_integers());
        let result = self.map(&bits, compute);
        self.reinterpret(&result, &value.ty)
    }
}
