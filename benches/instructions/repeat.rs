//! The same 200 launches and a wait, again and again. `count.py` runs this under Callgrind.
//!
//! It has Callgrind count only its last rounds, and prints how many launches those made.

use std::process::{self, Command};

use urhip_conformance::*;

const LAUNCHES: u32 = 200;
/// The rounds before the count begins, and those that are counted.
const ROUNDS: [u32; 2] = [12, 20];

fn tell_callgrind(option: &str) {
    compile::succeed(Command::new("callgrind_control").args([option, &process::id().to_string()]));
}

fn main() {
    let gpu = Gpu::open_unwatched();
    let (queue, cell) = (gpu.queue(IN_ORDER), gpu.upload(Kind::Device, &[0; 4]));
    let increment = gpu.multiply_add(cell.cell(0), 1, 1);
    for (option, rounds) in ["--instr=on", "--zero"].into_iter().zip(ROUNDS) {
        tell_callgrind(option);
        for _ in 0..rounds {
            (0..LAUNCHES).for_each(|_| queue.run(&increment).submit());
            queue.finish();
        }
    }
    tell_callgrind("--instr=off");
    assert_eq!(gpu.download_words(&cell), [(ROUNDS[0] + ROUNDS[1]) * LAUNCHES], "an ordering was lost");
    println!("{}", ROUNDS[1] * LAUNCHES);
}
