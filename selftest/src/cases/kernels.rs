//! SPIR-V kernels that use each part of the GPU, compiled by this ROCm's comgr.

use fastrand::Rng;

use super::support::*;

/// What a kernel that takes an output and an input makes of these words, in work-groups of this size.
fn results(gpu: &Gpu, name: &str, words: &[u32], group: usize, more: &[&dyn Argument]) -> Vec<u32> {
    let [output, input] = [(); 2].map(|()| gpu.upload(Kind::Device, &vec![0; 4 * words.len()]));
    gpu.write_words(&input, words);
    let kernel = gpu.spirv_kernel(name, &[&[&output.at(0) as &dyn Argument, &input.at(0)], more].concat());
    gpu.queue(IN_ORDER).launch(&kernel, Range::new(&[words.len()], &[group])).event().wait();
    gpu.download_words(&output)
}

pub fn each_work_item_of_a_3d_range_with_an_offset_has_its_own_id(gpu: &Gpu) {
    let (global, offset) = ([12, 6, 4], [100, 20, 3]);
    let ids = gpu.cells(global.iter().product());
    let kernel = gpu.spirv_kernel("ids", &[&ids.at(0)]);
    gpu.queue(IN_ORDER)
        .launch(&kernel, Range { offset: &offset, ..Range::new(&global, &[4, 3, 2]) })
        .event()
        .wait();
    let expected =
        (3..7).flat_map(|z| (20..26).flat_map(move |y| (100..112).map(move |x| z << 16 | y << 8 | x)));
    assert_words(&gpu.download_words(&ids), &Vec::from_iter(expected), "the ids");
}

pub fn a_barrier_orders_a_work_groups_local_memory(gpu: &Gpu) {
    let random = &mut Rng::with_seed(10);
    for (round, group) in rounds().flat_map(|round| [(round, 64), (round, 1024)]) {
        let words = fresh_words(random);
        let expected = Vec::from_iter(words.chunks(group).flat_map(|group| group.iter().rev().copied()));
        assert_words(&results(gpu, "mirror", &words, group, &[&Local(4 * group)]), &expected, (group, round));
    }
}

pub fn work_groups_reduce_and_sub_groups_scan(gpu: &Gpu) {
    const SUB_GROUP: usize = 16;
    let words = fresh_words(&mut Rng::with_seed(11));
    let sum = |words: &[u32]| words.iter().copied().fold(0, u32::wrapping_add);
    for group in [32, 256] {
        let expected = Vec::from_iter(
            (0..WORDS)
                .map(|id| sum(&words[id - id % group..][..group]) ^ sum(&words[id - id % SUB_GROUP..=id])),
        );
        assert_words(&results(gpu, "collect", &words, group, &[]), &expected, group);
    }
}

/// The array is too large for registers, so the driver must give the kernel scratch memory.
pub fn each_work_item_has_its_own_private_array(gpu: &Gpu) {
    const LENGTH: u32 = 500;
    let words = &fresh_words(&mut Rng::with_seed(12))[..256];
    let expected = Vec::from_iter(words.iter().map(|word| word.wrapping_mul(word % LENGTH)));
    assert_words(&results(gpu, "look_up", words, 64, &[]), &expected, "the elements");
}

/// Each function is within OpenCL's bound, and the doubles are exact.
pub fn floats_and_doubles_are_as_precise_as_promised(gpu: &Gpu) {
    type Function = (&'static str, u32, fn(f64) -> f64);
    const FUNCTIONS: [Function; 6] = [
        ("3 / x", 3, |x| 3.0 / x),
        ("sqrt", 3, f64::sqrt),
        ("exp", 3, f64::exp),
        ("log", 3, f64::ln),
        ("sin", 4, f64::sin),
        ("sqrt(3 / x) in doubles", 0, |x| (3.0 / x).sqrt()),
    ];
    let random = &mut Rng::with_seed(13);
    let numbers = Vec::from_iter((0..256).map(|_| 0.01 + 50.0 * random.f32()));
    for (choice, (name, ulps, function)) in (0_u32..).zip(FUNCTIONS) {
        let found =
            results(gpu, "evaluate", &Vec::from_iter(numbers.iter().map(|x| x.to_bits())), 64, &[&choice]);
        for (x, bits) in numbers.iter().zip(found) {
            let (found, expected) = (f32::from_bits(bits), function(f64::from(*x)) as f32);
            assert!(bits.abs_diff(expected.to_bits()) <= ulps, "{name} of {x} is {found}, not {expected}");
        }
    }
}
