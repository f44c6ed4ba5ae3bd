//! Runs a few instructions in one wave, and looks at its lanes.

use urhip_interpreter::Target;

use crate::kernel::{DEFAULT_FLOAT_MODES, Data, Kernel};

/// A target, and the size of its waves.
#[derive(Clone, Copy)]
pub struct Wave(&'static str, pub u32);

pub const CDNA2: Wave = Wave("gfx90a", 64);
pub const CDNA3: Wave = Wave("gfx942", 64);
pub const RDNA3_32: Wave = Wave("gfx1100", 32);
pub const RDNA3_64: Wave = Wave("gfx1100", 64);
pub const RDNA3_5: Wave = Wave("gfx1151", 32);
pub const RDNA4_32: Wave = Wave("gfx1201", 32);
pub const RDNA4_64: Wave = Wave("gfx1201", 64);

/// Puts `operands` in `v2` and on.
pub fn load(operands: &[u32]) -> String {
    String::from_iter(
        operands.iter().zip(2..).map(|(value, index)| format!("v_mov_b32 v{index}, {value:#x}; ")),
    )
}

impl Wave {
    /// What the wave leaves in `v1`. Instructions are separated by semicolons, and `v0` holds the lane's number.
    pub fn lanes_with(self, float_modes: u32, source: &str) -> Vec<u32> {
        let (target, size) = (Target::named(self.0).unwrap(), self.1);
        let store = "s_mov_b64 exec, -1; v_lshlrev_b32 v0, 2, v0; global_store_dword v0, v1, s[4:5]";
        let (source, data) = (format!("v_mov_b32 v1, 0; {source}; {store}").replace(';', "\n"), Data::new());
        Kernel::assemble_for(target, size, &source).float_modes(float_modes).run(&data).unwrap();
        assert!(
            (size..64).all(|lane| data.word(lane as usize) == 0),
            "a lane that does not exist has stored"
        );
        (0..size).map(|lane| data.word(lane as usize)).collect()
    }

    #[track_caller]
    pub fn assert_lanes(self, source: &str, expected: impl Fn(u32) -> u32) {
        let expected = Vec::from_iter((0..self.1).map(expected));
        assert_eq!(self.lanes_with(DEFAULT_FLOAT_MODES, source), expected, "{source}");
    }

    /// Each case has instructions, what to [`load`] before them, and what every lane then gets.
    #[track_caller]
    pub fn assert_results(self, cases: &[(&str, &[u32], u32)]) {
        for (source, operands, expected) in cases {
            self.assert_lanes(&(load(operands) + source), |_| *expected);
        }
    }
}
