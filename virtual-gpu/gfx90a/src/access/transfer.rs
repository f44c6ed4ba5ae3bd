//! Loads and stores, given each lane's flat address.

use std::sync::atomic::{Ordering, fence};

use super::{Context, Space};
use crate::WAVE_SIZE;
use crate::decode::{Execute, Handler, Outcome};
use crate::fault::Access;
use crate::memory::PRIVATE_APERTURE;
use crate::simd::{ALL_LANES, Row, join, lanes_of, prefetch, vectorised};
use crate::wave::Wave;

/// Which part of a register a byte or short comes from or goes to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Whole,
    Low,
    High,
}

/// A load or a store.
#[derive(Clone, Copy)]
pub struct Transfer {
    access: Access,
    bytes: u32,
    signed: bool,
    part: Part,
}

impl Transfer {
    pub const fn load(bytes: u32) -> Self {
        Self { access: Access::Read, bytes, signed: false, part: Part::Whole }
    }

    pub const fn store(bytes: u32) -> Self {
        Self { access: Access::Write, ..Self::load(bytes) }
    }

    pub const fn signed(self) -> Self {
        Self { signed: true, ..self }
    }

    pub const fn part(self, part: Part) -> Self {
        Self { part, ..self }
    }

    pub fn is_load(self) -> bool {
        self.access == Access::Read
    }

    pub fn bytes(self) -> u32 {
        self.bytes
    }

    /// The opcodes that FLAT, GLOBAL, SCRATCH and MUBUF share.
    pub fn from_opcode(opcode: u32) -> Option<(&'static str, Self)> {
        Some(match opcode {
            16 => ("load_ubyte", Self::load(1)),
            17 => ("load_sbyte", Self::load(1).signed()),
            18 => ("load_ushort", Self::load(2)),
            19 => ("load_sshort", Self::load(2).signed()),
            20 => ("load_dword", Self::load(4)),
            21 => ("load_dwordx2", Self::load(8)),
            22 => ("load_dwordx3", Self::load(12)),
            23 => ("load_dwordx4", Self::load(16)),
            24 => ("store_byte", Self::store(1)),
            25 => ("store_byte_d16_hi", Self::store(1).part(Part::High)),
            26 => ("store_short", Self::store(2)),
            27 => ("store_short_d16_hi", Self::store(2).part(Part::High)),
            28 => ("store_dword", Self::store(4)),
            29 => ("store_dwordx2", Self::store(8)),
            30 => ("store_dwordx3", Self::store(12)),
            31 => ("store_dwordx4", Self::store(16)),
            32 => ("load_ubyte_d16", Self::load(1).part(Part::Low)),
            33 => ("load_ubyte_d16_hi", Self::load(1).part(Part::High)),
            34 => ("load_sbyte_d16", Self::load(1).signed().part(Part::Low)),
            35 => ("load_sbyte_d16_hi", Self::load(1).signed().part(Part::High)),
            36 => ("load_short_d16", Self::load(2).part(Part::Low)),
            37 => ("load_short_d16_hi", Self::load(2).part(Part::High)),
            _ => return None,
        })
    }

    /// The second stage for data in `register`. A `coherent` load is an atomic or volatile one.
    pub fn handler(self, register: u16, coherent: bool) -> Handler {
        fn sized<E: Element>(transfer: Transfer, register: u16, coherent: bool) -> Handler {
            let mover = Mover::<E> { transfer, register, coherent, element: std::marker::PhantomData };
            if transfer.is_load() { vectorised(Load(mover)) } else { vectorised(Store(mover)) }
        }
        let build = match self.bytes {
            1 => sized::<u8>,
            2 => sized::<u16>,
            4 => sized::<u32>,
            8 => sized::<u64>,
            12 => sized::<[u32; 3]>,
            _ => sized::<[u32; 4]>,
        };
        build(self, register, coherent)
    }
}

/// What one lane transfers.
trait Element: Copy + Send + Sync + 'static {
    const BYTES: u32 = size_of::<Self>() as u32;
    const DWORDS: usize = size_of::<Self>().div_ceil(4);
    fn gather(rows: &[Row], lane: usize) -> Self;
    fn scatter(self, rows: &mut [Row; 4], lane: usize);
}

macro_rules! single_row_elements {
    ($($type:ty),*) => {$(
        impl Element for $type {
            #[inline(always)]
            fn gather(rows: &[Row], lane: usize) -> Self {
                rows[0][lane] as Self
            }

            #[inline(always)]
            fn scatter(self, rows: &mut [Row; 4], lane: usize) {
                rows[0][lane] = self.into();
            }
        }
    )*};
}

single_row_elements!(u8, u16, u32);

impl Element for u64 {
    #[inline(always)]
    fn gather(rows: &[Row], lane: usize) -> Self {
        join(rows[0][lane], rows[1][lane])
    }

    #[inline(always)]
    fn scatter(self, rows: &mut [Row; 4], lane: usize) {
        (rows[0][lane], rows[1][lane]) = (self as u32, (self >> 32) as u32);
    }
}

impl<const N: usize> Element for [u32; N] {
    #[inline(always)]
    fn gather(rows: &[Row], lane: usize) -> Self {
        let mut dwords = [0; N];
        for index in 0..N {
            dwords[index] = rows[index][lane];
        }
        dwords
    }

    #[inline(always)]
    fn scatter(self, rows: &mut [Row; 4], lane: usize) {
        for index in 0..N {
            rows[index][lane] = self[index];
        }
    }
}

/// How the active lanes' addresses lie, once all are known to be valid.
enum Pattern {
    /// All 64 lanes, one element after the other from this host pointer.
    Contiguous(*mut u8),
    /// Each lane's host pointer is its address plus this.
    Scattered(u64),
    /// The same place in each lane's private memory, from this byte offset.
    PrivateRows(usize),
    /// Private memory, where no dword of an element straddles two rows.
    PrivateScattered,
    /// Anything else, and whatever may fault.
    Irregular,
}

/// Classifies the addresses of an access that has active lanes.
#[inline(always)]
fn classify(wave: &mut Wave, context: &mut Context<'_>, bytes: u32, access: Access) -> Pattern {
    let first = context.addresses[context.lanes.trailing_zeros() as usize % WAVE_SIZE];
    let whole_wave = context.lanes == ALL_LANES;
    if !whole_wave {
        // Idle lanes repeat an active one, so that the loops below need no mask.
        let active = Row::from_mask(context.lanes);
        for lane in 0..WAVE_SIZE {
            context.addresses[lane] = if active[lane] != 0 { context.addresses[lane] } else { first };
        }
    }
    if Space::of(first) == Space::Private {
        return classify_private(wave, context, first, bytes);
    }
    let Some(window) = context.window(first, access) else { return Pattern::Irregular };
    let addresses = &context.addresses;
    let stride = u64::from(bytes);
    if whole_wave && addresses[1].wrapping_sub(first) == stride {
        let mut strays = 0;
        for lane in 0..WAVE_SIZE {
            strays |= addresses[lane].wrapping_sub(lane as u64 * stride) ^ first;
        }
        if let (0, Some(pointer)) = (strays, window.pointer(first, bytes * WAVE_SIZE as u32)) {
            // The next waves will want what follows, and the host's prefetcher does not see that far.
            let length = bytes as usize * WAVE_SIZE;
            prefetch(pointer.wrapping_add(2 * length), length);
            return Pattern::Contiguous(pointer);
        }
    }
    let mut farthest = 0;
    for lane in 0..WAVE_SIZE {
        farthest = addresses[lane].wrapping_sub(window.start).max(farthest);
    }
    match window.pointer(window.start.wrapping_add(farthest), bytes) {
        Some(_) => Pattern::Scattered(window.host.wrapping_sub(window.start)),
        None => Pattern::Irregular,
    }
}

#[inline(always)]
fn classify_private(wave: &mut Wave, context: &Context<'_>, first: u64, bytes: u32) -> Pattern {
    let (mut differences, mut farthest) = (0, 0);
    for lane in 0..WAVE_SIZE {
        differences |= context.addresses[lane] ^ first;
        farthest = context.addresses[lane].wrapping_sub(PRIVATE_APERTURE).max(farthest);
    }
    let aligned = (first | differences) & u64::from(bytes.min(4) - 1) == 0;
    if !aligned || !context.reach_private(wave, farthest.saturating_add(bytes.into())) {
        Pattern::Irregular
    } else if differences == 0 {
        Pattern::PrivateRows(farthest as usize)
    } else {
        Pattern::PrivateScattered
    }
}

struct Mover<E> {
    transfer: Transfer,
    register: u16,
    coherent: bool,
    element: std::marker::PhantomData<E>,
}

struct Load<E>(Mover<E>);
struct Store<E>(Mover<E>);

impl<E: Element> Execute for Load<E> {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, context: &mut Context<'_>) -> Outcome {
        let Mover { transfer, register, coherent, .. } = self.0;
        let lanes = context.lanes;
        if lanes == 0 {
            return Ok(());
        }
        let mut pattern = classify(wave, context, E::BYTES, Access::Read);
        if coherent && matches!(pattern, Pattern::Contiguous(_) | Pattern::Scattered(_)) {
            fence(Ordering::SeqCst);
            wave.polling.read(context.addresses[0]);
            pattern = Pattern::Irregular;
        }
        let Context { results, addresses, .. } = context;
        match pattern {
            Pattern::Contiguous(pointer) => {
                for lane in 0..WAVE_SIZE {
                    // SAFETY: `classify` found 64 elements there.
                    unsafe { pointer.cast::<E>().add(lane).read_unaligned() }.scatter(results, lane);
                }
            }
            Pattern::Scattered(shift) => {
                for lane in 0..WAVE_SIZE {
                    let pointer = addresses[lane].wrapping_add(shift) as *const E;
                    // SAFETY: `classify` found an element at every lane's address.
                    unsafe { pointer.read_unaligned() }.scatter(results, lane);
                }
            }
            Pattern::PrivateRows(offset) => {
                for (result, row) in results[..E::DWORDS].iter_mut().zip(&wave.private[offset / 4..]) {
                    result.fill_with(|lane| row[lane] >> (offset % 4 * 8));
                }
            }
            Pattern::PrivateScattered => {
                for lane in lanes_of(lanes) {
                    let offset = addresses[lane] as u32 as usize;
                    for (index, result) in results[..E::DWORDS].iter_mut().enumerate() {
                        result[lane] = wave.private[offset / 4 + index][lane] >> (offset % 4 * 8);
                    }
                }
            }
            Pattern::Irregular => load_lane_by_lane(wave, context, E::BYTES as usize)?,
        }
        if E::BYTES < 4 {
            extend(&mut context.results[0], wave.row(register), transfer);
        }
        for index in 0..E::DWORDS {
            wave.row_mut(register + index as u16).merge(&context.results[index], lanes);
        }
        Ok(())
    }
}

/// Widens the bytes or shorts in `loaded` to what the register should hold.
#[inline(always)]
fn extend(loaded: &mut Row, old: &Row, transfer: Transfer) {
    let spare = 32 - 8 * transfer.bytes;
    let unsigned = if transfer.signed { u32::MAX } else { u32::MAX >> spare };
    let (shift, kept) = match transfer.part {
        Part::Whole => (0, 0),
        Part::Low => (0, 0xffff_0000),
        Part::High => (16, 0xffff),
    };
    for lane in 0..WAVE_SIZE {
        let value = ((loaded[lane] << spare) as i32 >> spare) as u32 & unsigned;
        loaded[lane] = value << shift & !kept | old[lane] & kept;
    }
}

#[inline(never)]
fn load_lane_by_lane(wave: &mut Wave, context: &mut Context<'_>, size: usize) -> Outcome {
    for lane in lanes_of(context.lanes) {
        let address = context.addresses[lane];
        let mut bytes = [0; 16];
        if let Err(fault) = context.read(wave, lane, address, &mut bytes[..size]) {
            // The compiler loads four components for an aligned vector of three.
            let may_be_widened = size >= 4 && size.is_power_of_two() && address.is_multiple_of(size as u64);
            if !may_be_widened || context.read(wave, lane, address, &mut bytes[..size / 4 * 3]).is_err() {
                return Err(fault);
            }
        }
        for (result, dword) in context.results.iter_mut().zip(bytes.as_chunks().0) {
            result[lane] = u32::from_le_bytes(*dword);
        }
    }
    Ok(())
}

impl<E: Element> Execute for Store<E> {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, context: &mut Context<'_>) -> Outcome {
        let Mover { transfer, register, .. } = self.0;
        let lanes = context.lanes;
        if lanes == 0 {
            return Ok(());
        }
        let pattern = classify(wave, context, E::BYTES, Access::Write);
        let Context { results, addresses, .. } = context;
        let shift = if E::BYTES < 4 && transfer.part == Part::High { 16 } else { 0 };
        for (index, result) in results[..E::DWORDS].iter_mut().enumerate() {
            let row = wave.row(register + index as u16);
            result.fill_with(|lane| row[lane] >> shift);
        }
        if Space::of(addresses[0]) == Space::Global {
            wave.polling.worked();
        }
        match pattern {
            Pattern::Contiguous(pointer) => {
                for lane in 0..WAVE_SIZE {
                    // SAFETY: `classify` found 64 writable elements there.
                    unsafe { pointer.cast::<E>().add(lane).write_unaligned(E::gather(results, lane)) };
                }
            }
            Pattern::Scattered(shift) => {
                for lane in lanes_of(lanes) {
                    let pointer = addresses[lane].wrapping_add(shift) as *mut E;
                    // SAFETY: `classify` found a writable element at every lane's address.
                    unsafe { pointer.write_unaligned(E::gather(results, lane)) };
                }
            }
            Pattern::PrivateRows(offset) => {
                for (result, row) in results[..E::DWORDS].iter_mut().zip(&mut wave.private[offset / 4..]) {
                    if E::BYTES < 4 {
                        for lane in 0..WAVE_SIZE {
                            result[lane] = insert::<E>(row[lane], result[lane], offset);
                        }
                    }
                    row.merge(result, lanes);
                }
            }
            Pattern::PrivateScattered => {
                for lane in lanes_of(lanes) {
                    let offset = addresses[lane] as u32 as usize;
                    for (index, result) in results[..E::DWORDS].iter().enumerate() {
                        let dword = &mut wave.private[offset / 4 + index][lane];
                        *dword = insert::<E>(*dword, result[lane], offset);
                    }
                }
            }
            Pattern::Irregular => store_lane_by_lane(wave, context, E::BYTES as usize)?,
        }
        Ok(())
    }
}

/// Puts `value` into the dword `old`, at the byte that `offset` gives.
#[inline(always)]
fn insert<E: Element>(old: u32, value: u32, offset: usize) -> u32 {
    let shift = offset % 4 * 8;
    let mask = u32::MAX >> (32 - 8 * E::BYTES.min(4)) << shift;
    old & !mask | value << shift & mask
}

#[inline(never)]
fn store_lane_by_lane(wave: &mut Wave, context: &mut Context<'_>, size: usize) -> Outcome {
    for lane in lanes_of(context.lanes) {
        let dwords = context.results.each_ref().map(|row| row[lane].to_le_bytes());
        context.write(wave, lane, context.addresses[lane], &dwords.as_flattened()[..size])?;
    }
    Ok(())
}
