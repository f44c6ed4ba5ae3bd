//! A launch's shape: checks its sizes, and chooses a work-group size where none is given.

use crate::error::{Result, ensure};

/// Groups of this size keep every compute unit busy, and leave room for others beside them.
const PREFERRED_GROUP_SIZE: usize = 256;

/// What a device allows.
pub struct Limits {
    pub group_size: [usize; 3],
    pub groups: [usize; 3],
    pub global_size: usize,
    pub wave: usize,
}

/// What a kernel allows.
#[derive(Clone, Copy, Default)]
pub struct Demands {
    pub max_threads: usize,
    pub required: Option<[usize; 3]>,
    pub max_size: Option<[usize; 3]>,
}

/// A launch's index space, x first, with 1 in each unused dimension.
#[derive(Clone, Copy)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [usize; 3],
    pub global: [usize; 3],
    pub local: Option<[usize; 3]>,
}

impl NdRange {
    pub fn is_empty(&self) -> bool {
        self.global.contains(&0)
    }

    /// The number of groups and their size.
    #[inline]
    pub fn shape(&self, limits: &Limits, demands: &Demands) -> Result<([u32; 3], [u32; 3])> {
        let (global, local) = (self.global, self.local.unwrap_or_else(|| self.suggest(limits, demands)));
        if let Some(required) = demands.required {
            ensure!(
                local == required,
                UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
                "the kernel requires work-groups of {required:?}, not {local:?}"
            );
        }
        let largest = Self::largest(limits, demands);
        let fits = (0..3).all(|axis| (1..=largest[axis]).contains(&local[axis]));
        ensure!(
            fits,
            UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
            "a work-group of {local:?} is not within {largest:?}"
        );
        ensure!(
            local.iter().product::<usize>() <= demands.max_threads,
            UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
            "a work-group of {local:?} is more than the {} work-items that this kernel can have",
            demands.max_threads
        );
        let mut groups = [0; 3];
        for axis in 0..3 {
            let count = global[axis] / local[axis];
            ensure!(
                count * local[axis] == global[axis],
                UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
                "work-groups of {local:?} do not divide the range {global:?}"
            );
            ensure!(
                count <= limits.groups[axis] && global[axis] <= limits.global_size,
                UR_RESULT_ERROR_INVALID_VALUE,
                "the range {global:?} is too large: the device takes {:?} work-groups, and {} work-items a dimension",
                limits.groups,
                limits.global_size
            );
            groups[axis] = count as u32;
        }
        Ok((groups, local.map(|size| size as u32)))
    }

    fn largest(limits: &Limits, demands: &Demands) -> [usize; 3] {
        demands
            .max_size
            .map_or(limits.group_size, |max| [0, 1, 2].map(|axis| max[axis].min(limits.group_size[axis])))
    }

    /// A size that divides the range: whole waves along x if possible, then the rest from y and z.
    pub fn suggest(&self, limits: &Limits, demands: &Demands) -> [usize; 3] {
        if let Some(required) = demands.required {
            return required;
        }
        let largest = Self::largest(limits, demands);
        let mut local = [1; 3];
        // A dimension with more groups than the device counts takes its share of the group first.
        let mut room = demands.max_threads.max(1);
        for axis in (0..3).filter(|axis| self.global[*axis] > limits.groups[*axis]) {
            let least = self.global[axis].div_ceil(limits.groups[axis].max(1));
            local[axis] = (least..=room.min(largest[axis]))
                .find(|size| self.global[axis].is_multiple_of(*size))
                .unwrap_or(1);
            room /= local[axis];
        }
        let budget = demands.max_threads.clamp(1, PREFERRED_GROUP_SIZE);
        for axis in 0..3 {
            let others = local.iter().product::<usize>() / local[axis];
            let step = if axis == 0 { limits.wave } else { 1 };
            local[axis] = local[axis].max(largest_divisor(
                self.global[axis],
                (budget / others).min(largest[axis]),
                step,
            ));
        }
        local
    }
}

/// The largest divisor of `size` up to `bound`, a multiple of `step` if there is one.
fn largest_divisor(size: usize, bound: usize, step: usize) -> usize {
    if size <= bound {
        return size.max(1);
    }
    let divides = |candidate: &usize| size.is_multiple_of(*candidate);
    let in_steps = (1..=bound / step).rev().map(|count| count * step).find(divides);
    in_steps.or_else(|| (1..=bound).rev().find(divides)).unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LIMITS: Limits = Limits {
        group_size: [1024, 1024, 64],
        groups: [0x7fff_ffff, 65535, 65535],
        global_size: usize::MAX,
        wave: 32,
    };

    fn shape(global: [usize; 3], max_threads: usize) -> Result<([u32; 3], [u32; 3])> {
        let range = NdRange { dimensions: 3, offset: [0; 3], global, local: None };
        range.shape(&LIMITS, &Demands { max_threads, ..Demands::default() })
    }

    #[test]
    fn a_chosen_group_is_whole_waves_where_the_range_allows() {
        assert_eq!(shape([1 << 20, 1, 1], 1024).unwrap().1, [256, 1, 1]);
        assert_eq!(shape([96 * 125, 1, 1], 1024).unwrap().1, [160, 1, 1]);
        assert_eq!(shape([8, 1024, 1], 1024).unwrap().1, [8, 32, 1]);
    }

    #[test]
    fn a_tall_range_gets_groups_tall_enough_for_the_grid() {
        assert_eq!(shape([1024, 1 << 20, 1], 1024).unwrap(), ([128, 32768, 1], [8, 32, 1]));
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]
        #[test]
        fn a_chosen_group_always_fits_and_covers_the_range(global in [1..5000usize, 1..300usize, 1..300usize], max_threads in 1..=1024usize) {
            let (groups, local) = shape(global, max_threads).unwrap();
            prop_assert_eq!([0, 1, 2].map(|axis| (groups[axis] * local[axis]) as usize), global);
        }
    }
}
