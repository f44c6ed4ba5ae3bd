//! What to translate for, and how.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Such as `gfx90a`.
    pub processor: String,
    /// 32 or 64. It is also the size of a sub-group, unless the kernel requires a smaller one.
    pub wave_size: u32,
}

impl Target {
    /// The sub-group sizes that a kernel may require. Those below the wave's size are equal parts of a wave.
    pub fn sub_group_sizes(&self) -> Vec<u32> {
        [8, 16, 32, 64].into_iter().filter(|size| *size <= self.wave_size).collect()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Passes the module's source lines on.
    pub debug_lines: bool,
    /// Lets float arithmetic be rearranged and approximated.
    pub unsafe_math: bool,
    /// Assumes that no float is infinite or NaN.
    pub finite_math: bool,
    /// Lets a multiplication and an addition be fused.
    pub contract: bool,
    /// Treats single-precision denormals as zero.
    pub flush_denormals: bool,
    /// Makes the form of the kernel that takes a global offset: see [`crate::OFFSET_SUFFIX`].
    pub global_offset: bool,
}
