//! Data to send through the GPU, and comparisons that name the first difference.

use std::fmt::Debug;

pub fn random_bytes(random: &mut fastrand::Rng, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    random.fill(&mut bytes);
    bytes
}

/// Bytes in which a shifted or missing piece shows.
pub fn noise(size: usize) -> Vec<u8> {
    random_bytes(&mut fastrand::Rng::with_seed(size as u64), size)
}

#[track_caller]
pub fn assert_bytes(actual: &[u8], expected: &[u8], case: impl Debug) {
    assert_same("byte", actual, expected, case);
}

#[track_caller]
pub fn assert_words(actual: &[u32], expected: &[u32], case: impl Debug) {
    assert_same("word", actual, expected, case);
}

#[track_caller]
fn assert_same<T: PartialEq + Debug>(unit: &str, actual: &[T], expected: &[T], case: impl Debug) {
    assert_eq!(actual.len(), expected.len(), "{case:?}");
    if actual != expected {
        let at = actual.iter().zip(expected).take_while(|(left, right)| left == right).count();
        panic!("{unit} {at} of {} is {:?}, not {:?}: {case:?}", actual.len(), actual[at], expected[at]);
    }
}
