//! The parts of the self-test, and how a case can end.

use serde::{Deserialize, Serialize};
use urhip_selftest::Gpu;
use urhip_selftest::cases::{self, Verdict};

use super::{math, speed};

pub const BATCHING: &str = "batching";
pub const SPEED: &str = "speed";
pub const BATCHED_SPEED: &str = "speed_batched";

/// Cases that share a process.
pub struct Part {
    pub name: &'static str,
    pub cases: &'static [Case],
}

pub struct Case {
    /// With its part's: `part::case`.
    pub name: &'static str,
    pub run: fn(&Gpu) -> Outcome,
}

#[derive(Serialize, Deserialize)]
pub enum Outcome {
    Passed,
    Timed(Vec<speed::Times>),
    Skipped(String),
    Failed(String),
}

impl Outcome {
    /// What the line of progress shows.
    pub fn mark(&self) -> &'static str {
        match self {
            Self::Passed | Self::Timed(_) => ".",
            Self::Skipped(_) => "s",
            Self::Failed(_) => "F",
        }
    }
}

impl Part {
    /// What its process needs in its environment.
    pub fn settings(&self) -> &'static [(&'static str, &'static str)] {
        match self.name {
            BATCHING => &[("URHIP_BATCH", "always")],
            BATCHED_SPEED => &[("URHIP_BATCH", "1")],
            // These hold one queue back and expect others to go on, which streams that share a hardware queue cannot.
            "barriers" | "low_power" => &[("URHIP_BATCH", "0"), urhip_selftest::HARDWARE_QUEUES],
            _ => &[("URHIP_BATCH", "0")],
        }
    }
}

macro_rules! shared_parts {
    ($($part:ident: [$($case:ident,)*],)*) => {
        &[$(Part {
            name: stringify!($part),
            cases: &[$(Case {
                name: concat!(stringify!($part), "::", stringify!($case)),
                run: |gpu| match Verdict::from(cases::$part::$case(gpu)) {
                    Verdict::Passed => Outcome::Passed,
                    Verdict::Skipped(reason) => Outcome::Skipped(reason.into()),
                },
            },)*],
        },)*]
    };
}

/// Those that the adapter's tests run too, and the rest.
pub static PARTS: [&[Part]; 2] = [
    urhip_selftest::with_cases!(shared_parts),
    &[
        Part {
            name: "math",
            cases: &[
                Case { name: "math::rocblas_multiplies_matrices", run: |gpu| ran(math::product(gpu)) },
                Case { name: "math::rocsolver_solves_a_system", run: |gpu| ran(math::solution(gpu)) },
                Case { name: "math::rocfft_transforms_a_signal", run: |gpu| ran(math::transform(gpu)) },
            ],
        },
        Part {
            name: SPEED,
            cases: &[Case {
                name: "speed::launches_and_steps",
                run: |gpu| Outcome::Timed(speed::measure(gpu)),
            }],
        },
        Part {
            name: BATCHED_SPEED,
            cases: &[Case {
                name: "speed_batched::launches_and_steps",
                run: |gpu| Outcome::Timed(speed::measure(gpu)),
            }],
        },
    ],
];

fn ran(outcome: Result<(), String>) -> Outcome {
    outcome.map_or_else(Outcome::Skipped, |()| Outcome::Passed)
}
