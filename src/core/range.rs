//! A launch's shape: checks its sizes, and chooses a work-group size where none is given.

use crate::error::{Error, Result, error};
use crate::rare::{out_of_line, rarely};

/// Groups of this size keep every compute unit busy, and leave room for others beside them.
const PREFERRED_GROUP_SIZE: usize = 256;

/// What a device allows, or a kernel on it.
#[derive(Clone, Copy)]
pub struct Limits {
    /// In one work-group.
    pub max_threads: usize,
    pub required: Option<[usize; 3]>,
    /// The size to choose where it fits.
    pub hint: Option<[usize; 3]>,
    pub group_size: [usize; 3],
    pub groups: [usize; 3],
    pub global_size: usize,
    pub wave: usize,
}

/// A launch's index space, x first, with 1 in each unused dimension.
#[derive(Clone, Copy)]
pub struct NdRange {
    pub offset: [usize; 3],
    pub global: [usize; 3],
    pub local: Option<[usize; 3]>,
}

impl NdRange {
    #[inline(always)]
    pub fn has_offset(&self) -> bool {
        self.offset[0] | self.offset[1] | self.offset[2] != 0
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.global[0] == 0 || self.global[1] == 0 || self.global[2] == 0
    }

    /// The number of groups and their size.
    #[inline(always)]
    pub fn shape(&self, limits: &Limits) -> Result<([u32; 3], [u32; 3])> {
        let range = *self;
        let local = match self.local {
            Some(local) => local,
            None => out_of_line(move || range.suggest(limits)),
        };

        let mut groups = [1; 3];
        for axis in 0..3 {
            let (global, size) = (self.global[axis], local[axis]);
            if (global, size) == (1, 1) {
                continue;
            }
            let count = global
                .checked_div(size)
                .filter(|count| count * size == global && size <= limits.group_size[axis]);
            match count {
                Some(count) if count <= limits.groups[axis] && global <= limits.global_size => {
                    groups[axis] = count as u32
                }
                _ => return Err(out_of_line(move || range.refusal(local, limits))),
            }
        }
        if local[0] * local[1] * local[2] > limits.max_threads
            || rarely(limits.required.is_some())
                && !matches!(limits.required, Some([x, y, z]) if (x, y, z) == (local[0], local[1], local[2]))
        {
            return Err(out_of_line(move || range.refusal(local, limits)));
        }
        Ok((groups, [local[0] as u32, local[1] as u32, local[2] as u32]))
    }

    #[cold]
    fn refusal(&self, local: [usize; 3], limits: &Limits) -> Error {
        let (global, &Limits { max_threads, required, group_size: largest, .. }) = (self.global, limits);
        let fault = if let Some(required) = required.filter(|required| *required != local) {
            format!("is not the {required:?} that the kernel requires")
        } else if (0..3).any(|axis| !(1..=largest[axis]).contains(&local[axis])) {
            format!("is not within {largest:?}")
        } else if local.iter().product::<usize>() > max_threads {
            format!("is more than the {max_threads} work-items that the kernel can have")
        } else if (0..3).any(|axis| !global[axis].is_multiple_of(local[axis])) {
            format!("does not divide the range {global:?}")
        } else {
            let (groups, items) = (limits.groups, limits.global_size);
            let refusal = error!(
                UR_RESULT_ERROR_INVALID_VALUE,
                "the range {global:?} is too large: the device takes {groups:?} work-groups, and {items} work-items a dimension"
            );
            // To explain that code, libsycl divides by the work-group size, which is 0 if the program gave none.
            let crashes = self.local.is_none() && crate::loaded::has_libsycl();
            return if crashes {
                refusal.with_code(ur_sys::UR_RESULT_ERROR_ADAPTER_SPECIFIC)
            } else {
                refusal
            };
        };
        error!(UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE, "a work-group of {local:?} {fault}")
    }

    /// A size that divides the range: whole waves along x if possible, then the rest from y and z.
    pub fn suggest(&self, limits: &Limits) -> [usize; 3] {
        if let Some(required) = limits.required {
            return required;
        }
        let largest = limits.group_size;
        let fits = |hint: &[usize; 3]| {
            let divides = |axis: usize| {
                (1..=largest[axis]).contains(&hint[axis])
                    && self.global[axis].is_multiple_of(hint[axis])
                    && self.global[axis] / hint[axis] <= limits.groups[axis]
            };
            (0..3).all(divides) && hint.iter().product::<usize>() <= limits.max_threads
        };
        if let Some(hint) = limits.hint.filter(fits) {
            return hint;
        }
        let mut local = [1; 3];
        // A dimension with more groups than the device counts takes its share of the group first.
        let mut room = limits.max_threads.max(1);
        for axis in (0..3).filter(|axis| self.global[*axis] > limits.groups[*axis]) {
            let least = self.global[axis].div_ceil(limits.groups[axis].max(1));
            local[axis] = (least..=room.min(largest[axis]))
                .find(|size| self.global[axis].is_multiple_of(*size))
                .unwrap_or(1);
            room /= local[axis];
        }
        let budget = limits.max_threads.clamp(1, PREFERRED_GROUP_SIZE);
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
        max_threads: 1024,
        required: None,
        hint: None,
        group_size: [1024, 1024, 64],
        groups: [0x7fff_ffff, 65535, 65535],
        global_size: usize::MAX,
        wave: 32,
    };

    fn shape(global: [usize; 3], max_threads: usize) -> Result<([u32; 3], [u32; 3])> {
        let range = NdRange { offset: [0; 3], global, local: None };
        range.shape(&Limits { max_threads, ..LIMITS })
    }

    #[test]
    fn a_chosen_group_is_whole_waves_where_the_range_allows() {
        assert_eq!(shape([1 << 20, 1, 1], 1024).unwrap().1, [256, 1, 1]);
        assert_eq!(shape([96 * 125, 1, 1], 1024).unwrap().1, [160, 1, 1]);
        assert_eq!(shape([8, 1024, 1], 1024).unwrap().1, [8, 32, 1]);
    }

    #[test]
    fn a_hint_is_followed_only_where_it_fits() {
        let chosen = |global, hint| {
            NdRange { offset: [0; 3], global, local: None }.suggest(&Limits { hint: Some(hint), ..LIMITS })
        };
        assert_eq!(chosen([4096, 6, 1], [8, 3, 1]), [8, 3, 1]);
        for unfit in [[24, 1, 1], [2048, 1, 1], [1024, 2, 1], [0, 1, 1], [8, 1, 2]] {
            assert_eq!(chosen([4096, 6, 1], unfit), [256, 1, 1]);
        }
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
