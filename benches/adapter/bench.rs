//! Times one adapter through the stock loader, beside the driver called directly.
//!
//! Usage: `bench [--small] [--by-hand] [PART OF A CASE'S NAME]`. Each line of output is a case, its unit, the
//! adapter's median and the driver's, separated by tabs. `scripts/bench` is the front door.

mod by_hand;
mod events;
mod launches;
mod low_power;
mod memory;
mod scale;
mod timing;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use timing::Bench;

fn main() -> ExitCode {
    let (options, names): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|word| word.starts_with("--"));
    let bench = Bench::new(options.iter().any(|option| option == "--small"), names.into_iter().next());
    if options.iter().any(|option| option == "--by-hand") {
        by_hand::steps(&bench);
        return ExitCode::SUCCESS;
    }
    let groups: [fn(&Bench); 13] = [
        launches::on_one_thread,
        launches::round_trips,
        launches::on_four_threads,
        launches::graph,
        events::polling,
        events::wait_lists,
        low_power::cases,
        memory::allocation,
        memory::fills,
        memory::copies,
        memory::images,
        launches::scaling,
        scale::cases,
    ];
    // Another adapter may lack a feature, and its other figures are still wanted.
    let failures =
        groups.iter().filter(|group| catch_unwind(AssertUnwindSafe(|| group(&bench))).is_err()).count();
    if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
