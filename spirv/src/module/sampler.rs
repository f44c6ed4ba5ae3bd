//! A sampler's bits, as a launch passes them and as a constant has them.

pub const NORMALIZED: u64 = 1;
pub const LINEAR: u64 = 1 << 1;
/// SPIR-V and Unified Runtime number the modes alike.
pub const ADDRESSING: u64 = 7 << 2;

pub fn bits(addressing: u32, is_normalized: bool, is_linear: bool) -> u64 {
    u64::from(addressing) << ADDRESSING.trailing_zeros() & ADDRESSING
        | if is_normalized { NORMALIZED } else { 0 }
        | if is_linear { LINEAR } else { 0 }
}
