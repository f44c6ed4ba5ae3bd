//! A damaged module is refused with a message, or else the verifier approves its IR, and then LLVM does too.
//!
//! `URHIP_TEST_DAMAGE=N` makes the run N times as long, and gives LLVM all that the verifier approves.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::env;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use urhip_spirv::{AtomicMemory, Options};

use crate::*;

const CASES: u32 = 30_000;
/// Starting LLVM takes far longer than a translation.
const SAMPLES_FOR_LLVM: usize = 100;

#[test]
fn a_damaged_module_ends_in_a_clean_error_or_in_ir_that_llvm_accepts() {
    let factor = env::var("URHIP_TEST_DAMAGE").ok().map(|factor| factor.parse::<u32>().unwrap());
    let cases = CASES * factor.unwrap_or(1);
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    // Small numbers are other ids, opcodes and operands, and so get furthest.
    let number = prop_oneof![4 => 0..48u16, 3 => 0..405u16, 1 => any::<u16>()];
    let damage = (any::<Index>(), prop::collection::vec((any::<Index>(), number, 0..8u8), 1..4));
    let options =
        Options { debug_lines: true, atomic_memory: AtomicMemory::ArgumentsOnDevice, ..Options::default() };
    let (approved, by_verifier) = (RefCell::new(BTreeSet::new()), RefCell::new(0));

    let outcome = TestRunner::new(config).run(&damage, |(input, damage)| {
        let mut binary = input.get(&INPUTS).1.clone();
        for (word, value, half) in damage {
            let at = 4 * word.index(binary.len() / 4) + if half == 0 { 2 } else { 0 };
            binary[at..at + 2].copy_from_slice(&value.to_le_bytes());
        }
        let Ok(module) = read(&binary) else { return Ok(()) };
        let _ = module.check_imports();
        approved.borrow_mut().extend(module.translate_variables(&target(64)).map(|variables| variables.ir));
        for name in module.kernels().keys() {
            match module.translate(name, &target(32), options) {
                Ok(kernel) => drop(approved.borrow_mut().insert(kernel.ir)),
                Err(cause) => {
                    prop_assert!(matches!(cause, Error::InKernel { .. }), "{cause}");
                    *by_verifier.borrow_mut() +=
                        usize::from(cause.to_string().contains("the types do not fit"));
                }
            }
        }
        Ok(())
    });
    outcome.unwrap();

    let (approved, by_verifier) = (approved.into_inner(), by_verifier.into_inner());
    println!(
        "{} distinct modules are approved, and the verifier refuses {by_verifier} for their types",
        approved.len()
    );
    assert!(
        approved.len() > SAMPLES_FOR_LLVM && by_verifier > SAMPLES_FOR_LLVM,
        "the damage does not get far enough"
    );
    for ir in approved.iter().step_by(if factor.is_some() { 1 } else { approved.len() / SAMPLES_FOR_LLVM }) {
        pipe("llvm-as-19", &["--disable-output"], ir);
    }
}
