//! Access to local memory by offset, and global wave sync, which shares its hardware.

use super::atomic::Atomic;
use super::permute;
use super::transfer::Transfer;
use crate::fault::Outcome;
use crate::instruction::{Data, LocalOperands};
use crate::lanes::{HALF_LANES, HalfRow, Row, active_halves, lanes_of};
use crate::observer::Operation;
use crate::ops::action::{Action, Execute, Handler, vectorised};
use crate::ops::context::Context;
use crate::ops::observation::Stored;
use crate::target::LOCAL_APERTURE;
use crate::wave::{M0, RESULT, State, Wave};

/// So many lanes are moved at once if they access one dword, or dwords side by side.
const CHUNK: usize = 8;

/// Whether, in each chunk, every address is `stride` bytes after the one before and is below `limit`.
#[inline(always)]
fn chunks_have_stride(addresses: &HalfRow, stride: u32, limit: u32) -> bool {
    let chunks = addresses.as_chunks::<CHUNK>().0;
    let limit = limit.saturating_sub((CHUNK as u32 - 1) * stride);
    let steps: [u32; CHUNK] = std::array::from_fn(|lane| lane as u32 * stride);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has these instructions, and a chunk is two vectors. The compiler does not find them itself.
    let has_stride = unsafe {
        use std::arch::x86_64::*;
        let vectors = std::mem::transmute::<[u32; CHUNK], [__m128i; 2]>;
        let mut strays = _mm_setzero_si128();
        for chunk in chunks {
            for (addresses, steps) in vectors(*chunk).into_iter().zip(vectors(steps)) {
                let first = _mm_set1_epi32(chunk[0] as i32);
                strays = _mm_or_si128(strays, _mm_xor_si128(_mm_sub_epi32(addresses, steps), first));
            }
        }
        _mm_movemask_epi8(_mm_cmpeq_epi32(strays, _mm_setzero_si128())) == 0xffff
    };
    #[cfg(not(target_arch = "x86_64"))]
    let has_stride = chunks.iter().all(|chunk| *chunk == steps.map(|step| chunk[0].wrapping_add(step)));
    has_stride && chunks.iter().all(|chunk| chunk[0] < limit)
}

/// One access or two, each at its own offset from the lane's address.
struct Accesses {
    /// Without a register, the lanes take consecutive dwords from the address in M0.
    address: Option<u16>,
    accesses: Vec<(u32, Handler)>,
}

impl Accesses {
    #[inline(always)]
    fn run(&self, wave: &mut Wave, context: &mut Context<'_>, lanes: u64) -> Outcome {
        // A copy, since the first access may overwrite the register.
        let mut base = Row::splat(0);
        match self.address {
            Some(register) => base = *wave.row(register),
            None => base.fill_lanes(lanes, |lane| (wave.scalar(M0) & 0xffff) + 4 * lane as u32),
        }
        for (offset, then) in &self.accesses {
            context.lanes = lanes;
            let address = |lane: usize| LOCAL_APERTURE | u64::from(base[lane].wrapping_add(*offset));
            context.addresses.fill_lanes(lanes, address);
            then(wave, context)?;
        }
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn run_out_of_line(&self, wave: &mut Wave, context: &mut Context<'_>, lanes: u64) -> Outcome {
        self.run(wave, context, lanes)
    }
}

impl Execute for Accesses {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, context: &mut Context<'_>) -> Outcome {
        self.run(wave, context, wave.exec())
    }
}

/// The fast path: a load or a store of `N` dwords. What it reads comes first, so that it shares a cache line.
#[repr(C)]
struct Dwords<const N: usize, const IS_LOAD: bool> {
    address: u16,
    /// Each dword's offset from the lane's address, and its register.
    dwords: [(u32, u16); N],
    /// The bytes from a lane's address to the end of its last dword.
    reach: u32,
    /// For the lanes whose dwords do not all lie inside local memory.
    slow_path: Accesses,
}

impl<const N: usize, const IS_LOAD: bool> Dwords<N, IS_LOAD> {
    #[inline(always)]
    fn observe(&self, wave: &mut Wave, context: &mut Context<'_>) {
        let dwords_each = N / self.slow_path.accesses.len();
        for &(offset, register) in self.dwords.iter().step_by(dwords_each) {
            let base = wave.row(self.address);
            context.lanes = wave.exec();
            context.addresses.fill_lanes(context.lanes, |lane| {
                LOCAL_APERTURE | u64::from(base[lane].wrapping_add(offset))
            });
            let (operation, stored) = match IS_LOAD {
                true => (Operation::Load, None),
                false => (Operation::Store, Some(Stored { register, first_byte: 0 })),
            };
            context.observe(wave, operation, 4 * dwords_each as u32, stored);
        }
    }

    /// Moves a `T` between each of `registers` from `lane` on, and its place in memory.
    ///
    /// # Safety
    /// Both sides must have room for it.
    #[inline(always)]
    unsafe fn transfer<T>(registers: [*mut u32; N], lane: usize, places: [*mut u8; N], address: u32) {
        for (register, place) in registers.into_iter().zip(places) {
            let register = register.wrapping_add(lane).cast::<T>();
            let place = place.wrapping_add(address as usize).cast::<T>();
            let (from, to) = if IS_LOAD { (place, register) } else { (register, place) };
            // SAFETY: the caller vouches for both.
            unsafe { to.write_unaligned(from.read_unaligned()) };
        }
    }
}

impl<const N: usize, const IS_LOAD: bool> Execute for Dwords<N, IS_LOAD> {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, context: &mut Context<'_>) -> Outcome {
        if context.is_observed() {
            self.observe(wave, context);
        }
        // An address below this is valid.
        let limit = (size_of_val(&context.local[..]) as u32 + 1).saturating_sub(self.reach);
        let (exec, memory) = (wave.exec(), context.local.as_mut_ptr().cast::<u8>());
        let rows = wave.rows.as_mut_ptr_range();
        let row = |register: u16| {
            let row = rows.start.wrapping_add(register.into());
            assert!(row < rows.end);
            row.cast::<u32>()
        };
        let (addresses, mut registers, mut places) =
            (row(self.address), [std::ptr::null_mut(); N], [memory; N]);
        for (index, (offset, register)) in self.dwords.into_iter().enumerate() {
            (registers[index], places[index]) = (row(register), memory.wrapping_add(offset as usize));
        }
        let mut outside = 0;
        for (half, active) in active_halves(exec) {
            let chunks = (0..HALF_LANES / CHUNK).map(|chunk| half * HALF_LANES + chunk * CHUNK);
            // SAFETY: a row has a dword for each lane, and each address is checked against the limit before its use.
            unsafe {
                let half_row = addresses.cast::<HalfRow>().add(half);
                let stride = (*half_row)[1].wrapping_sub((*half_row)[0]);
                if active == u32::MAX && stride == 4 && chunks_have_stride(&*half_row, 4, limit) {
                    for first in chunks {
                        Self::transfer::<[u32; CHUNK]>(registers, first, places, *addresses.add(first));
                    }
                } else if IS_LOAD
                    && active == u32::MAX
                    && stride == 0
                    && chunks_have_stride(&*half_row, 0, limit)
                {
                    for first in chunks {
                        let address = *addresses.add(first) as usize;
                        for (register, place) in registers.into_iter().zip(places) {
                            let value = place.add(address).cast::<u32>().read_unaligned();
                            register.add(first).cast::<[u32; CHUNK]>().write([value; CHUNK]);
                        }
                    }
                } else {
                    for lane in lanes_of(u64::from(active) << (half * HALF_LANES)) {
                        match *addresses.add(lane) {
                            address if address < limit => {
                                Self::transfer::<u32>(registers, lane, places, address)
                            }
                            _ => outside |= 1 << lane,
                        }
                    }
                }
            }
        }
        if outside == 0 { Ok(()) } else { self.slow_path.run_out_of_line(wave, context, outside) }
    }
}

fn fast_path<const N: usize>(
    address: u16,
    dwords: [(u32, u16); N],
    is_load: bool,
    slow_path: Accesses,
) -> Handler {
    let reach = dwords.iter().fold(0, |reach, (offset, _)| reach.max(offset + 4));
    if is_load {
        vectorised(Dwords::<N, true> { address, dwords, reach, slow_path })
    } else {
        vectorised(Dwords::<N, false> { address, dwords, reach, slow_path })
    }
}

/// `places` has the offset and the first register of each access.
fn transfers(transfer: Transfer, address: Option<u16>, places: &[(u32, u16)]) -> Handler {
    let accesses = places.iter().map(|&(offset, register)| (offset, transfer.handler(register, false)));
    let (slow_path, is_load) = (Accesses { address, accesses: accesses.collect() }, transfer.is_load());
    let dwords = places.iter().flat_map(|&(offset, register)| {
        (0..transfer.bytes() / 4).map(move |dword| (offset + 4 * dword, register + dword as u16))
    });
    match (address, &Vec::from_iter(dwords)[..]) {
        (Some(address), &[a]) => fast_path(address, [a], is_load, slow_path),
        (Some(address), &[a, b]) => fast_path(address, [a, b], is_load, slow_path),
        (Some(address), &[a, b, c]) => fast_path(address, [a, b, c], is_load, slow_path),
        (Some(address), &[a, b, c, d]) => fast_path(address, [a, b, c, d], is_load, slow_path),
        _ => vectorised(slow_path),
    }
}

/// The instruction that `access` makes from `data`. If that asks for a load to local memory, it loads a temporary
/// row, which then goes to consecutive dwords from M0 plus `offset`.
pub fn loading_to_local(
    name: &str,
    data: Data,
    offset: u32,
    access: impl FnOnce(Data) -> Option<Handler>,
) -> Option<Action> {
    if !data.to_local {
        return access(data).map(Action::Compute);
    }
    Transfer::named(name).filter(|transfer| transfer.is_load() && transfer.bytes() <= 4)?;
    let store = transfers(Transfer::named("store_b32")?, None, &[(offset, RESULT)]);
    Some(Action::Sequence(vec![access(Data { destination: RESULT, ..data })?, store]))
}

fn global_wave_sync(name: &str, operands: LocalOperands) -> Option<Action> {
    let count = move |wave: &Wave| wave.row(operands.address)[wave.first_active_lane()];
    match name {
        "gws_init" => Some(Action::Compute(Box::new(move |wave, context| {
            context.wave_sync.initialise(count(wave));
            Ok(())
        }))),
        "gws_barrier" => Some(Action::Control(Box::new(move |wave, context| {
            wave.state = State::AtGlobalBarrier(context.wave_sync.arrive(count(wave)));
            Ok(())
        }))),
        _ => None,
    }
}

/// For a load, a store or an atomic, whose name may have these words before its type:
///
/// - `2addr`: two accesses, whose 8-bit offsets count elements, or with `stride64`, groups of 64 elements;
/// - `addtid`: there is no address register;
/// - `rtn`: an atomic gives the old value.
fn access(name: &str, operands: LocalOperands) -> Option<Handler> {
    const MODIFIERS: [&str; 4] = ["_2addr", "_stride64", "_addtid", "_rtn"];
    let [is_pair, is_strided, is_by_lane, returns] = MODIFIERS.map(|word| name.contains(word));
    let name = MODIFIERS.iter().fold(name.to_owned(), |name, word| name.replace(word, ""));
    let LocalOperands { offset, data, destination, .. } = operands;
    let address = (!is_by_lane).then_some(operands.address);
    // For each access: its offset, the register that it takes, and the register that it gives.
    let places = |bytes: u32| {
        let stride = if is_strided { 64 * bytes } else { bytes };
        let second = ((offset >> 8) * stride, data[1], destination + bytes as u16 / 4);
        if is_pair {
            vec![((offset & 0xff) * stride, data[0], destination), second]
        } else {
            vec![(offset, data[0], destination)]
        }
    };
    if let Some(transfer) = Transfer::named(&name) {
        let place = |(offset, taken, given)| (offset, if transfer.is_load() { given } else { taken });
        return Some(transfers(
            transfer.clearing_other_half(operands.clears_other_half),
            address,
            &Vec::from_iter(places(transfer.bytes()).into_iter().map(place)),
        ));
    }
    let atomic = Atomic::named(&name)?;
    let handler =
        |(offset, taken, given)| (offset, atomic.handler([taken, data[1]], returns.then_some(given)));
    let accesses = places(4 * u32::from(atomic.dwords())).into_iter().map(handler).collect();
    Some(vectorised(Accesses { address, accesses }))
}

pub fn action(name: &str, operands: LocalOperands) -> Option<Action> {
    (access(name, operands).map(Action::Compute))
        .or_else(|| permute::action(name, operands))
        .or_else(|| global_wave_sync(name, operands))
}
