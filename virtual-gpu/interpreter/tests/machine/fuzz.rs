//! Random code and descriptors: a dispatch ends or faults, and touches nothing of the host's.

use std::collections::HashSet;
use std::mem::discriminant;

use fastrand::Rng;
use urhip_interpreter::{GFX90A, LOCAL_APERTURE, PRIVATE_APERTURE, TARGETS, Target, describe};

use crate::kernel::{DATA, DATA_WORDS, Data, Kernel, LOCAL_BYTES, PRIVATE_BYTES};
use crate::llvm;

/// `URHIP_TEST_FUZZ_ROUNDS` asks for a longer run.
fn rounds() -> u64 {
    std::env::var("URHIP_TEST_FUZZ_ROUNDS").map_or(30_000, |rounds| rounds.parse().expect("a number"))
}

/// Fills the first registers with addresses that straddle the end of each kind of memory.
fn prologue(target: &Target) -> Vec<u32> {
    let ends = [
        DATA + 4 * DATA_WORDS as u64,
        LOCAL_APERTURE + u64::from(LOCAL_BYTES),
        PRIVATE_APERTURE + u64::from(PRIVATE_BYTES),
        DATA + 512,
    ];
    let mut source = "v_lshlrev_b32 v1, 2, v0\nv_and_b32 v0, 28, v1\n".to_owned();
    for (index, end) in ends.into_iter().enumerate() {
        let (low, high, register) = (end as u32 - 32, end >> 32, 2 << index);
        source += &format!(
            "v_mov_b32 v{register}, {low}\nv_add3_u32 v{register}, v{register}, v{}, 0\n",
            index / 3
        );
        source += &format!("v_mov_b32 v{}, {high}\n", register + 1);
    }
    source += &format!("s_mov_b32 s8, {DATA}\ns_mov_b32 s9, 0\ns_mov_b32 s10, -1\ns_mov_b32 s11, 0x77fac\n");
    llvm::assemble(target, 64, &(source + "s_mov_b64 s[12:13], 0\ns_mov_b64 s[14:15], 0\nv_mov_b32 v1, 0"))
}

/// The words of an instruction that the interpreter supports. Half have few bits set, and so use the first registers.
fn instruction(target: &'static Target, random: &mut Rng) -> Vec<u32> {
    // Chosen first, since vector arithmetic has far more encodings than the rest.
    let format = random.u32(..) & 0xfc00_0000 | if random.bool() { 0xc000_0000 } else { 0 };
    for _ in 0..100 {
        let mut sparse =
            || if random.bool() { random.u32(..) } else { random.u32(..) & random.u32(..) & random.u32(..) };
        let words = [format | sparse() & 0x03ff_ffff, sparse(), sparse()];
        let description = describe(target, &words);
        if description.supported {
            return words[..description.words].to_vec();
        }
    }
    Vec::new()
}

/// Runs a kernel from each seed, and requires many to end and the others to fault in many ways.
fn survive(ways: usize, kernel: impl Fn(&mut Rng) -> Kernel) {
    let (data, mut ended, mut faults) = (Data::new(), 0, HashSet::new());
    for seed in 0..rounds() {
        let mut random = Rng::with_seed(seed);
        let mut kernel = kernel(&mut random).shape(1, random.u16(1..130));
        kernel.polls_before_cancel = 0;
        match kernel.run(&data) {
            Ok(()) => ended += 1,
            Err(fault) => _ = faults.insert(discriminant(&fault.kind)),
        }
        assert!(data.guards_are_intact(), "seed {seed}");
    }
    assert!(ended > rounds() / 20 && faults.len() >= ways, "{ended} ended; {faults:?}");
}

#[test]
fn any_words_decode() {
    let mut random = Rng::with_seed(1);
    for _ in 0..10 * rounds() {
        let words = [random.u32(..), random.u32(..), random.u32(..)];
        let description = describe(TARGETS[random.usize(..TARGETS.len())], &words[..random.usize(..=3)]);
        assert!((1..=3).contains(&description.words) && !description.name.is_empty(), "{words:x?}");
    }
}

fn run_random_instructions(target: &'static Target) {
    let (prologue, end) = (prologue(target), llvm::assemble(target, 64, "s_endpgm"));
    // Three kinds of bad address, a misaligned atomic, a bad jump and a trap. Only chance brings an unknown instruction.
    survive(6, |random| {
        let mut code = prologue.clone();
        (0..random.usize(1..8)).for_each(|_| code.extend(instruction(target, random)));
        code.extend(&end);
        Kernel::new(target, if random.bool() { target.wave_size } else { 64 }, &code)
            .float_modes(random.u32(..256))
    });
}

#[test]
fn random_instructions_end_or_fault() {
    TARGETS.iter().copied().for_each(run_random_instructions);
}

#[test]
fn a_damaged_descriptor_runs_or_faults() {
    let code = llvm::assemble(
        &GFX90A,
        64,
        "buffer_store_dword v0, off, s[0:3], 0\nglobal_store_byte v0, v0, s[4:5]\ns_endpgm",
    );
    survive(3, |random| {
        let mut kernel = Kernel::new(&GFX90A, 64, &code);
        for _ in 0..random.usize(1..4) {
            kernel.descriptor[random.usize(..16)] ^= random.u32(..) >> random.u32(..32);
        }
        kernel
    });
}
