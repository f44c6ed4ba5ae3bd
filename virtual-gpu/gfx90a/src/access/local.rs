//! DS: local memory, and the exchanges between lanes that use its hardware.

use super::atomic::Operation;
use super::transfer::{Part, Transfer};
use super::{Atomic, Context, data_register};
use crate::WAVE_SIZE;
use crate::decode::{Action, Encoding, Execute, Handler, Instruction, Outcome};
use crate::memory::LOCAL_APERTURE;
use crate::simd::{Row, lanes_of, vectorised};
use crate::wave::{M0, State, Wave};

/// One access or two, each at its own offset from the lane's address.
struct Local {
    /// Without a register, the lanes take consecutive dwords from the address in M0.
    address: Option<u16>,
    accesses: Vec<(u32, Handler)>,
}

impl Execute for Local {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, context: &mut Context<'_>) -> Outcome {
        // A copy, since the first access may overwrite the register.
        let base = match self.address {
            Some(register) => *wave.row(register),
            None => Row::from_fn(|lane| (wave.scalar(M0) & 0xffff) + 4 * lane as u32),
        };
        context.lanes = wave.exec();
        for (offset, then) in &self.accesses {
            context.addresses.fill_with(|lane| LOCAL_APERTURE | u64::from(base[lane].wrapping_add(*offset)));
            then(wave, context)?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Fields {
    offset: u32,
    address: u16,
    data: [u16; 2],
    destination: u16,
}

impl Fields {
    fn action(address: Option<u16>, accesses: Vec<(u32, Handler)>) -> Option<Action> {
        Some(Action::Compute(vectorised(Local { address, accesses })))
    }

    fn mover(self, transfer: Transfer, index: usize) -> Handler {
        let loaded = self.destination + (index as u32 * transfer.bytes() / 4) as u16;
        transfer.handler(if transfer.is_load() { loaded } else { self.data[index] }, false)
    }

    fn single(self, transfer: Transfer) -> Option<Action> {
        Self::action(Some(self.address), vec![(self.offset, self.mover(transfer, 0))])
    }

    fn by_lane(self, transfer: Transfer) -> Option<Action> {
        Self::action(None, vec![(self.offset, self.mover(transfer, 0))])
    }

    /// Two accesses, whose 8-bit offsets count in units of `stride` bytes.
    fn twice(self, stride: u32, access: impl Fn(usize) -> Handler) -> Option<Action> {
        let accesses = (0..2).map(|index| ((self.offset >> (8 * index) & 0xff) * stride, access(index)));
        Self::action(Some(self.address), accesses.collect())
    }

    fn pair(self, transfer: Transfer, elements: u32) -> Option<Action> {
        self.twice(transfer.bytes() * elements, |index| self.mover(transfer, index))
    }

    fn exchange_pair(self, wide: bool, elements: u32) -> Option<Action> {
        let swap = Atomic { operation: Operation::Swap, wide };
        self.twice(4 * u32::from(swap.dwords()) * elements, |index| {
            swap.handler([self.data[index]; 2], Some(self.destination + index as u16 * swap.dwords()))
        })
    }

    fn atomic(self, atomic: Atomic, returns: bool) -> Option<Action> {
        let mut data = self.data;
        // Unlike the other encodings, DS gives the value to compare with first.
        if matches!(atomic.operation, Operation::CompareSwap | Operation::FloatCompareSwap) {
            data.reverse();
        }
        let then = atomic.handler(data, returns.then_some(self.destination));
        Self::action(Some(self.address), vec![(self.offset, then)])
    }

    /// The lane that `lane` names in a permutation.
    #[inline(always)]
    fn named_lane(self, addresses: &Row, lane: usize) -> usize {
        (addresses[lane].wrapping_add(self.offset) / 4) as usize % WAVE_SIZE
    }

    fn push(self, wave: &mut Wave) {
        let (mut received, exec) = (Row::splat(0), wave.exec());
        for lane in lanes_of(exec) {
            received[self.named_lane(wave.row(self.address), lane)] = wave.row(self.data[0])[lane];
        }
        wave.row_mut(self.destination).merge(&received, exec);
    }

    fn swizzle(self, wave: &mut Wave) {
        let pattern = self.offset as usize;
        pull(wave, self.address, self.destination, |_, lane| {
            if pattern & 0x8000 != 0 {
                lane & !3 | pattern >> (lane % 4 * 2) & 3
            } else {
                lane & 32 | ((lane & pattern | pattern >> 5) ^ pattern >> 10) & 31
            }
        });
    }

    /// Global wave sync takes its value from the first active lane.
    fn first_value(self, wave: &Wave) -> u32 {
        wave.row(self.address)[wave.exec().trailing_zeros() as usize % WAVE_SIZE]
    }
}

/// Each active lane reads another's value, or zero if that lane is not active.
#[inline(always)]
fn pull(wave: &mut Wave, source: u16, destination: u16, from: impl Fn(&Wave, usize) -> usize) {
    let exec = wave.exec();
    let mut offered = Row::splat(0);
    offered.merge(wave.row(source), exec);
    let received = Row::from_fn(|lane| offered[from(wave, lane) % WAVE_SIZE]);
    wave.row_mut(destination).merge(&received, exec);
}

struct BackwardPermute(Fields);

impl Execute for BackwardPermute {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, _: &mut Context<'_>) -> Outcome {
        let fields = self.0;
        let addresses = *wave.row(fields.address);
        pull(wave, fields.data[0], fields.destination, |_, lane| fields.named_lane(&addresses, lane));
        Ok(())
    }
}

/// Opcodes below 128 have a bit for returning the old value and a bit for 64-bit data.
fn atomic(fields: Fields, opcode: u32) -> Option<Instruction> {
    let (returns, wide) = (opcode & 32 != 0, opcode & 64 != 0);
    let (stem, class, operation) = match opcode % 32 {
        _ if opcode >= 128 => return None,
        0 => ("add", 'u', Operation::Add),
        1 => ("sub", 'u', Operation::Subtract),
        2 => ("rsub", 'u', Operation::ReverseSubtract),
        3 => ("inc", 'u', Operation::Increment),
        4 => ("dec", 'u', Operation::Decrement),
        5 => ("min", 'i', Operation::SignedMin),
        6 => ("max", 'i', Operation::SignedMax),
        7 => ("min", 'u', Operation::UnsignedMin),
        8 => ("max", 'u', Operation::UnsignedMax),
        9 => ("and", 'b', Operation::And),
        10 => ("or", 'b', Operation::Or),
        11 => ("xor", 'b', Operation::Xor),
        12 => ("mskor", 'b', Operation::MaskOr),
        13 if returns => ("wrxchg", 'b', Operation::Swap),
        16 => ("cmpst", 'b', Operation::CompareSwap),
        17 => ("cmpst", 'f', Operation::FloatCompareSwap),
        18 => ("min", 'f', Operation::FloatMin),
        19 => ("max", 'f', Operation::FloatMax),
        20 if returns && !wide => ("wrap", 'b', Operation::Wrap),
        21 if !wide => ("add", 'f', Operation::FloatAdd),
        28 if wide => ("add", 'f', Operation::FloatAdd),
        _ => return None,
    };
    let name =
        format!("ds_{stem}{}_{class}{}", if returns { "_rtn" } else { "" }, if wide { 64 } else { 32 });
    Instruction::new(name, fields.atomic(Atomic { operation, wide }, returns))
}

fn global_wave_sync(fields: Fields, opcode: u32) -> Option<Instruction> {
    let initialise: Handler = Box::new(move |wave, context| {
        context.wave_sync.initialise(fields.first_value(wave));
        Ok(())
    });
    let barrier: Handler = Box::new(move |wave, context| {
        wave.state = State::AtGlobalBarrier(context.wave_sync.arrive(fields.first_value(wave)));
        Ok(())
    });
    match opcode {
        152 => Instruction::new("ds_gws_sema_release_all", None),
        153 => Instruction::new("ds_gws_init", Action::Compute(initialise)),
        154 => Instruction::new("ds_gws_sema_v", None),
        155 => Instruction::new("ds_gws_sema_br", None),
        156 => Instruction::new("ds_gws_sema_p", None),
        _ => Instruction::new("ds_gws_barrier", Action::Control(barrier)),
    }
}

pub fn ds(encoding: Encoding) -> Option<Instruction> {
    let register = |low| data_register(encoding, low, 25);
    let fields = Fields {
        offset: encoding.field(0, 16),
        address: encoding.field(32, 8) as u16,
        data: [register(40), register(48)],
        destination: register(56),
    };
    let (load, store) = (Transfer::load, Transfer::store);
    let (name, action) = match encoding.field(17, 8) {
        13 => ("ds_write_b32", fields.single(store(4))),
        14 => ("ds_write2_b32", fields.pair(store(4), 1)),
        15 => ("ds_write2st64_b32", fields.pair(store(4), 64)),
        20 => ("ds_nop", Some(Action::Nothing)),
        29 => ("ds_write_addtid_b32", fields.by_lane(store(4))),
        30 => ("ds_write_b8", fields.single(store(1))),
        31 => ("ds_write_b16", fields.single(store(2))),
        46 => ("ds_wrxchg2_rtn_b32", fields.exchange_pair(false, 1)),
        47 => ("ds_wrxchg2st64_rtn_b32", fields.exchange_pair(false, 64)),
        54 => ("ds_read_b32", fields.single(load(4))),
        55 => ("ds_read2_b32", fields.pair(load(4), 1)),
        56 => ("ds_read2st64_b32", fields.pair(load(4), 64)),
        57 => ("ds_read_i8", fields.single(load(1).signed())),
        58 => ("ds_read_u8", fields.single(load(1))),
        59 => ("ds_read_i16", fields.single(load(2).signed())),
        60 => ("ds_read_u16", fields.single(load(2))),
        // From 0xc000 up, the pattern selects the rotate and FFT modes, which no compiler emits unasked.
        61 => (
            "ds_swizzle_b32",
            (fields.offset < 0xc000).then(|| Action::compute(move |wave| fields.swizzle(wave))),
        ),
        62 => ("ds_permute_b32", Some(Action::compute(move |wave| fields.push(wave)))),
        63 => ("ds_bpermute_b32", Some(Action::Compute(vectorised(BackwardPermute(fields))))),
        77 => ("ds_write_b64", fields.single(store(8))),
        78 => ("ds_write2_b64", fields.pair(store(8), 1)),
        79 => ("ds_write2st64_b64", fields.pair(store(8), 64)),
        84 => ("ds_write_b8_d16_hi", fields.single(store(1).part(Part::High))),
        85 => ("ds_write_b16_d16_hi", fields.single(store(2).part(Part::High))),
        86 => ("ds_read_u8_d16", fields.single(load(1).part(Part::Low))),
        87 => ("ds_read_u8_d16_hi", fields.single(load(1).part(Part::High))),
        88 => ("ds_read_i8_d16", fields.single(load(1).signed().part(Part::Low))),
        89 => ("ds_read_i8_d16_hi", fields.single(load(1).signed().part(Part::High))),
        90 => ("ds_read_u16_d16", fields.single(load(2).part(Part::Low))),
        91 => ("ds_read_u16_d16_hi", fields.single(load(2).part(Part::High))),
        110 => ("ds_wrxchg2_rtn_b64", fields.exchange_pair(true, 1)),
        111 => ("ds_wrxchg2st64_rtn_b64", fields.exchange_pair(true, 64)),
        118 => ("ds_read_b64", fields.single(load(8))),
        119 => ("ds_read2_b64", fields.pair(load(8), 1)),
        120 => ("ds_read2st64_b64", fields.pair(load(8), 64)),
        126 => ("ds_condxchg32_rtn_b64", None),
        opcode @ 152..=157 => return global_wave_sync(fields, opcode),
        182 => ("ds_read_addtid_b32", fields.by_lane(load(4))),
        189 => ("ds_consume", None),
        190 => ("ds_append", None),
        222 => ("ds_write_b96", fields.single(store(12))),
        223 => ("ds_write_b128", fields.single(store(16))),
        254 => ("ds_read_b96", fields.single(load(12))),
        255 => ("ds_read_b128", fields.single(load(16))),
        opcode => return atomic(fields, opcode),
    };
    Instruction::new(name, action)
}
