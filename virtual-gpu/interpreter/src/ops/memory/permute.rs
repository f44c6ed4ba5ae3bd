//! The exchanges between lanes that use local memory's hardware, but none of its contents.

use crate::fault::Outcome;
use crate::instruction::LocalOperands;
use crate::lanes::{MAX_LANES, Row, lanes_of};
use crate::ops::action::{Action, Execute, vectorised};
use crate::ops::context::Context;
use crate::wave::Wave;

/// The lane that `lane` names with `address`.
#[inline(always)]
fn named_lane(operands: LocalOperands, wave_size: usize, lane: usize, address: u32) -> usize {
    let within = operands.permute_width.min(wave_size) - 1;
    (lane & !within | (address.wrapping_add(operands.offset) / 4) as usize & within) % MAX_LANES
}

/// Each active lane reads another's value, or zero if that lane is not active.
#[inline(always)]
fn pull(wave: &mut Wave, source: u16, destination: u16, from: impl Fn(usize) -> usize) {
    let exec = wave.exec();
    let (mut offered, mut received) = (Row::splat(0), Row::splat(0));
    offered.merge(wave.row(source), exec);
    received.fill_lanes(exec, |lane| offered[from(lane) % MAX_LANES]);
    wave.row_mut(destination).merge(&received, exec);
}

struct BackwardPermute(LocalOperands);

impl Execute for BackwardPermute {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, _: &mut Context<'_>) -> Outcome {
        let (operands, addresses, size) = (self.0, *wave.row(self.0.address), wave.size());
        pull(wave, operands.data[0], operands.destination, |lane| {
            named_lane(operands, size, lane, addresses[lane])
        });
        Ok(())
    }
}

fn push(wave: &mut Wave, operands: LocalOperands) {
    let (mut received, exec) = (Row::splat(0), wave.exec());
    for lane in lanes_of(exec) {
        received[named_lane(operands, wave.size(), lane, wave.row(operands.address)[lane])] =
            wave.row(operands.data[0])[lane];
    }
    wave.row_mut(operands.destination).merge(&received, exec);
}

/// The lane that `lane` reads under a swizzle's pattern. It is in the same half of the wave.
fn swizzled(pattern: usize, lane: usize) -> usize {
    let (mask, count) = (pattern & 31, pattern >> 5 & 31);
    let in_half = match pattern {
        0..0x8000 => (lane & mask | count) ^ pattern >> 10,
        0x8000..0xc000 => lane & !3 | pattern >> (lane % 4 * 2) & 3,
        // A rotation of the bits outside the mask.
        0xc000..0xe000 => {
            lane & mask | (lane + if pattern & 1 << 10 == 0 { count } else { 32 - count }) & !mask
        }
        // The bit reversal of a fast Fourier transform.
        _ => lane & mask | usize::from((lane as u8).reverse_bits() >> 3) >> mask.count_ones(),
    };
    lane & 32 | in_half & 31
}

pub fn action(name: &str, operands: LocalOperands) -> Option<Action> {
    Some(match name {
        "bpermute_b32" => Action::Compute(vectorised(BackwardPermute(operands))),
        "permute_b32" => Action::compute(move |wave| push(wave, operands)),
        "swizzle_b32" => {
            let sources: [u8; MAX_LANES] =
                std::array::from_fn(|lane| swizzled(operands.offset as usize, lane) as u8);
            Action::compute(move |wave| {
                pull(wave, operands.address, operands.destination, |lane| sources[lane].into())
            })
        }
        _ => return None,
    })
}
