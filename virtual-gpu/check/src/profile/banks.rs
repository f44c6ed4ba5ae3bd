//! The bank conflicts of an access to local memory.
//!
//! A wave sees 32 banks of one dword each, and consecutive dwords lie in consecutive banks. It is served in phases of
//! 128 bytes: 32 lanes of up to a dword, 16 lanes of two, or 8 of four. A phase takes as many cycles as the most
//! different dwords that it needs of one bank. Lanes that need the same dword share it.

use urhip_interpreter::lanes_of;

const BANKS: usize = 32;
/// The lanes of half a wave that read 16 bytes each in the same phase. Other phases have consecutive lanes.
const PHASES_OF_WIDE_READS: [u64; 4] = [0x00f0_000f, 0x000f_00f0, 0xf000_0f00, 0x0f00_f000];

/// How many cycles an access takes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cycles {
    /// One for each phase that has an active lane.
    pub needed: u32,
    pub conflicts: u32,
}

/// Each of `lanes` touches `size` bytes at its offset.
pub fn cycles(offsets: &[u32; 64], lanes: u64, size: u32, is_read: bool) -> Cycles {
    let dwords = size.div_ceil(4);
    let width = BANKS as u32 / dwords.next_power_of_two();
    let phase = |number: u32| match size == 16 && is_read {
        true => PHASES_OF_WIDE_READS[number as usize % 4] << (number / 4 * 32),
        false => ((1 << width) - 1) << (number * width),
    };
    let mut cycles = Cycles::default();
    for active in (0..64 / width).map(|number| phase(number) & lanes).filter(|active| *active != 0) {
        // For each bank: the different dwords that are needed of it.
        let (mut needed, mut counts) = ([[0; BANKS]; BANKS], [0; BANKS]);
        for dword in lanes_of(active).flat_map(|lane| (offsets[lane] / 4..).take(dwords as usize)) {
            let (needed, count) = (&mut needed[dword as usize % BANKS], &mut counts[dword as usize % BANKS]);
            if !needed[..*count].contains(&dword) {
                needed[*count] = dword;
                *count += 1;
            }
        }
        cycles.needed += 1;
        cycles.conflicts += counts.into_iter().max().unwrap_or(1) as u32 - 1;
    }
    cycles
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conflicts_are_those_worked_out_by_hand() {
        // The distance between lanes, their size, and the phases and conflicts of a wave of 64.
        for (stride, size, needed, conflicts) in [
            (4, 4, 2, 0),
            (0, 4, 2, 0),
            (1, 1, 2, 0),
            (8, 4, 2, 2),
            (128, 4, 2, 62),
            (132, 4, 2, 0),
            (8, 8, 4, 0),
            (16, 8, 4, 4),
            (16, 16, 8, 0),
            (128, 16, 8, 56),
        ] {
            for is_read in [false, true] {
                let found =
                    cycles(&std::array::from_fn(|lane| lane as u32 * stride), u64::MAX, size, is_read);
                assert_eq!(found, Cycles { needed, conflicts }, "{stride} apart, {size} each");
            }
        }
    }

    #[test]
    fn only_active_lanes_of_one_phase_conflict() {
        let offsets = std::array::from_fn(|lane| lane as u32 * 128);
        assert_eq!(cycles(&offsets, 1 | 1 << 32, 4, true), Cycles { needed: 2, conflicts: 0 });
        assert_eq!(cycles(&offsets, 1 | 1 << 20, 16, true), Cycles { needed: 1, conflicts: 1 });
        assert_eq!(cycles(&offsets, 1 | 1 << 20, 16, false), Cycles { needed: 2, conflicts: 0 });
    }
}
