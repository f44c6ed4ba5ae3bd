//! `urhip run --virtual --profile`: what each kernel executes, and what would make it slow on a card.

mod banks;
mod cache_lines;
mod counter;
mod counts;
mod problems;
mod profiler;
mod report;

pub use counter::Counter;
pub use profiler::{ProfiledLaunch, Profiler};
pub use report::Profile;
