//! Arithmetic in forms that keep LLVM's code generator for AMD from its own wrong shortcuts.

use super::builder::Builder;
use crate::ir::types::{BOOL, I32, Type};
use crate::ir::{Binary, Cast, Flags, Opcode, Operand, Value};

/// The one bit of an opaque zero that LLVM does not know.
const OPAQUE_BIT: u64 = 30;

/// Whether one part of an integer type's value can be constant while another is not.
fn has_words(ty: &Type) -> bool {
    ty.bits() > 32 || ty.is_vector() && ty.bits() > 1
}

impl Builder<'_, '_> {
    /// The size of local memory is far below 2^30, and unknown until the code has been generated.
    fn opaque_zero(&mut self) -> Value {
        let size = self.call(&I32, "llvm.amdgcn.groupstaticsize", &[]);
        self.with_constant(Binary::And, &size, 1 << OPAQUE_BIT)
    }

    /// All ones, in each component of an integer type. LLVM knows none of its bits.
    fn opaque_ones(&mut self, ty: &Type) -> Value {
        let size = self.call(&I32, "llvm.amdgcn.groupstaticsize", &[]);
        let negative = self.with_constant(Binary::Sub, &size, 1 << OPAQUE_BIT);
        let ones = self.with_constant(Binary::AShr, &negative, 31);
        let ones = self.resize(&ones, ty.scalar(), true);
        self.splat(&ones, ty)
    }

    /// The same number or vector, which LLVM can no longer take for a constant.
    fn opaque(&mut self, value: &Value) -> Value {
        let bits = self.cast(Cast::Bitcast, value, &value.ty.as_integers());
        let ones = self.opaque_ones(&bits.ty);
        let same = self.binary(Binary::And, &bits, &ones);
        self.cast(Cast::Bitcast, &same, &value.ty)
    }

    /// The dividend of an unsigned division, in a form that LLVM cannot mistake for a small number.
    ///
    /// Up to version 19, it divides in 24 or 32 bits if both operands begin with many equal bits, even if those are ones,
    /// as in `uint32_t(-x) % size`. So the second bit of each word is made to depend on a zero that LLVM cannot see.
    /// Where it knows that bit to be clear in both operands, all this folds away.
    pub fn hide_sign_bits(&mut self, dividend: &Value, divisor: &Value) -> Value {
        let ty = &dividend.ty;
        let becomes_a_product = divisor.literal().is_some_and(|by| ty.bits() == 32 || by.is_power_of_two());
        if ty.bits() < 32 || becomes_a_product {
            return dividend.clone();
        }
        let zero = self.opaque_zero();
        let mut zero = self.resize(&zero, ty.scalar(), false);
        if ty.bits() > 32 {
            let upper = self.with_constant(Binary::Shl, &zero, 32);
            zero = self.binary(Binary::Or, &zero, &upper);
        }
        // A divisor may turn out to be a constant power of two, which needs no division.
        if !ty.is_vector() {
            let (is_constant, ones) =
                (self.call(&BOOL, "llvm.is.constant", &[divisor]), self.intrinsic("ctpop", divisor, &[]));
            let is_power = self.equals(&ones, 1);
            let is_shift = self.binary(Binary::And, &is_constant, &is_power);
            zero = self.select(&is_shift, &Value::zero(ty), &zero);
        }
        let (zero, either) = (self.splat(&zero, ty), self.binary(Binary::Or, dividend, divisor));
        let change = self.binary(Binary::And, &either, &zero);
        self.binary(Binary::Xor, dividend, &change)
    }

    /// A difference of floats whose zero has the right sign.
    ///
    /// LLVM takes `0 - x` for `-x`, which gives -0 where +0 is due, and it may find that zero as late as it chooses
    /// instructions. So this is `x * -1 + minuend`, with a factor that it cannot see. That is exact, and one instruction.
    pub fn subtract(&mut self, minuend: &Value, subtrahend: &Value) -> Value {
        let (ty, flags) = (&minuend.ty, self.fast_math(&minuend.ty));
        let is_product = |value: &&Value| self.code.opcode_of(value) == Some(&Opcode::Binary(Binary::FMul));
        let is_fused = flags.contains(Flags::CONTRACT) && [minuend, subtrahend].iter().any(is_product);
        let is_safe = subtrahend.literal().is_some() || minuend.literal().is_some_and(|bits| bits != 0);
        if flags.contains(Flags::NO_SIGNED_ZERO) || is_fused || is_safe {
            return self.float(Binary::FSub, minuend, subtrahend);
        }
        let (float, zero) = (ty.scalar(), self.opaque_zero());
        let zero = self.with_constant(Binary::LShr, &zero, OPAQUE_BIT);
        let zero = self.resize(&zero, &float.as_integers(), false);
        let factor = self.cast(Cast::Bitcast, &Value::float(float, -1.0), &zero.ty);
        let factor = self.binary(Binary::Or, &factor, &zero);
        let factor = self.cast(Cast::Bitcast, &factor, float);
        let factor = self.splat(&factor, ty);
        self.intrinsic("fma", subtrahend, &[&factor, minuend])
    }

    /// A bitwise or.
    ///
    /// Up to version 22, LLVM can give `x` for `x | -1` if it finds the ones only after choosing instructions. That happens when
    /// just one word of a longer number or of a vector is constant, as in `~uint64_t(word) | x`. So there this selects
    /// bits from opaque ones, which is one instruction too.
    pub fn or(&mut self, left: &Value, right: &Value) -> Value {
        let ty = &left.ty;
        // Addresses and packed numbers are made of these, and LLVM needs to see which bits they leave clear.
        let is_padded = |value: &&Value| {
            let opcode = self.code.opcode_of(value);
            matches!(opcode, Some(Opcode::Cast(Cast::ZExt) | Opcode::Binary(Binary::Shl | Binary::LShr)))
        };
        let has_constant = left.register().is_none() || right.register().is_none();
        if !has_words(ty) || has_constant || [left, right].iter().all(is_padded) {
            return self.binary(Binary::Or, left, right);
        }
        let ones = self.opaque_ones(ty);
        self.select_bits(right, &ones, left)
    }

    /// The same integer, which LLVM cannot fold if it has several words.
    pub fn hide_wide_constant(&mut self, value: Value) -> Value {
        if value.register().is_some() || !has_words(&value.ty) {
            return value;
        }
        self.opaque(&value)
    }

    /// A part of a new vector, in a form that keeps a half-precision -0. LLVM takes that for +0 beside a variable.
    pub fn keep_negative_zeros(&mut self, part: Value) -> Value {
        let is_negative_zero = |value: &Value| value.literal() == Some(0x8000);
        let has_one = match &part.operand {
            Operand::Composite(components) => components.iter().any(is_negative_zero),
            _ => is_negative_zero(&part),
        };
        if !has_one || *part.ty.scalar() != Type::Float(16) {
            return part;
        }
        self.opaque(&part)
    }
}
