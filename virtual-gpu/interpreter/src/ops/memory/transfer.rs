//! Loads and stores, given each lane's flat address.

use std::sync::atomic::{Ordering, fence};

use crate::fault::{Access, Outcome};
use crate::instruction::Data;
use crate::lanes::{HALF_LANES, HalfRow, active_halves, half_from_fn, join, lane_bits, lanes_of, merge_half};
use crate::observer::Operation;
use crate::ops::action::{Execute, Handler, prefetch, vectorised};
use crate::ops::context::{Context, Space};
use crate::ops::observation::Stored;
use crate::ops::untorn;
use crate::target::PRIVATE_APERTURE;
use crate::wave::Wave;

/// Which part of a register a byte or short comes from or goes to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Whole,
    Low,
    High,
}

impl Part {
    #[inline(always)]
    fn bits(self) -> u32 {
        match self {
            Self::Whole => u32::MAX,
            Self::Low => 0xffff,
            Self::High => 0xffff_0000,
        }
    }
}

/// A load or a store.
#[derive(Clone, Copy)]
pub struct Transfer {
    access: Access,
    bytes: u32,
    signed: bool,
    part: Part,
    clears_other_half: bool,
}

impl Transfer {
    /// For a name such as `load_i8`, `load_d16_hi_u8` or `store_b128`.
    pub fn named(name: &str) -> Option<Self> {
        let (stem, kind) = name.rsplit_once('_')?;
        let (access, part) = match stem {
            "load" => (Access::Read, Part::Whole),
            "load_d16" => (Access::Read, Part::Low),
            "load_d16_hi" => (Access::Read, Part::High),
            "store" => (Access::Write, Part::Whole),
            "store_d16_hi" => (Access::Write, Part::High),
            _ => return None,
        };
        let bits: u32 = kind.strip_prefix(['b', 'i', 'u'])?.parse().ok()?;
        Some(Self { access, bytes: bits / 8, signed: kind.starts_with('i'), part, clears_other_half: false })
    }

    pub fn clearing_other_half(self, clears_other_half: bool) -> Self {
        Self { clears_other_half, ..self }
    }

    pub fn of_one_dword(self) -> Self {
        Self { bytes: 4, ..self }
    }

    /// The bits of its register that a load leaves alone.
    #[inline(always)]
    pub fn kept_bits(self) -> u32 {
        if self.clears_other_half { 0 } else { !self.part.bits() }
    }

    pub fn is_load(self) -> bool {
        self.access == Access::Read
    }

    pub fn bytes(self) -> u32 {
        self.bytes
    }

    /// The fast path for this transfer, if it moves whole dwords.
    pub fn spill(self, data: Data) -> Option<Spill> {
        let register = if self.is_load() { data.destination } else { data.source };
        (self.bytes >= 4).then_some(Spill {
            is_load: self.is_load(),
            register,
            dwords: self.bytes as u16 / 4,
        })
    }

    pub fn handler_for(self, data: Data) -> Handler {
        let register = if self.is_load() { data.destination } else { data.source };
        self.clearing_other_half(data.clears_other_half).handler(register, data.coherent)
    }

    /// The second stage for data in `register`. A `coherent` load is an atomic or volatile one.
    pub fn handler(self, register: u16, coherent: bool) -> Handler {
        fn sized<E: Element>(transfer: Transfer, register: u16, coherent: bool) -> Handler {
            let typed = Typed::<E> { transfer, register, coherent, element: std::marker::PhantomData };
            if transfer.is_load() { vectorised(Load(typed)) } else { vectorised(Store(typed)) }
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

/// A transfer between registers and the same place in every lane's private memory, such as the compiler's spills.
#[derive(Clone, Copy)]
pub struct Spill {
    is_load: bool,
    register: u16,
    dwords: u16,
}

impl Spill {
    /// Does nothing, and returns `false`, if `offset` is misaligned or out of bounds.
    #[inline(always)]
    pub fn try_at(self, offset: u32, wave: &mut Wave, context: &mut Context<'_>) -> bool {
        if !offset.is_multiple_of(4)
            || !context.reach_private(wave, u64::from(offset) + 4 * u64::from(self.dwords))
        {
            return false;
        }
        if context.counts_instructions {
            context.observe_spill(wave, self.dwords);
        }
        let exec = wave.exec();
        for dword in 0..self.dwords {
            let register = &mut wave.rows[usize::from(self.register + dword)];
            let private = &mut wave.private[offset as usize / 4 + usize::from(dword)];
            let (to, from) = if self.is_load { (register, private) } else { (private, register) };
            to.merge(from, exec);
        }
        true
    }
}

/// What one lane transfers.
trait Element: Copy + Send + Sync + 'static {
    const BYTES: u32 = size_of::<Self>() as u32;
    const DWORDS: usize = size_of::<Self>().div_ceil(4);
    fn gather(rows: &[HalfRow], lane: usize) -> Self;
    fn scatter(self, rows: &mut [HalfRow; 4], lane: usize);

    /// # Safety
    ///
    /// `target` must be writable for an element.
    #[inline(always)]
    unsafe fn store(&self, target: *mut u8) {
        // SAFETY: the caller vouches for `target`.
        unsafe { untorn::copy(Access::Write, (&raw const *self).cast(), target, size_of::<Self>()) }
    }
}

macro_rules! single_row_elements {
    ($($type:ty),*) => {$(
        impl Element for $type {
            #[inline(always)]
            fn gather(rows: &[HalfRow], lane: usize) -> Self {
                rows[0][lane] as Self
            }

            #[inline(always)]
            fn scatter(self, rows: &mut [HalfRow; 4], lane: usize) {
                rows[0][lane] = self.into();
            }
        }
    )*};
}

single_row_elements!(u8, u16, u32);

impl Element for u64 {
    #[inline(always)]
    fn gather(rows: &[HalfRow], lane: usize) -> Self {
        join(rows[0][lane], rows[1][lane])
    }

    #[inline(always)]
    fn scatter(self, rows: &mut [HalfRow; 4], lane: usize) {
        (rows[0][lane], rows[1][lane]) = (self as u32, (self >> 32) as u32);
    }
}

impl<const N: usize> Element for [u32; N] {
    #[inline(always)]
    fn gather(rows: &[HalfRow], lane: usize) -> Self {
        let mut dwords = [0; N];
        for index in 0..N {
            dwords[index] = rows[index][lane];
        }
        dwords
    }

    #[inline(always)]
    fn scatter(self, rows: &mut [HalfRow; 4], lane: usize) {
        for index in 0..N {
            rows[index][lane] = self[index];
        }
    }
}

/// How the addresses of half of a wave lie, once all are known to be valid.
enum Pattern {
    /// All lanes, one element after the other from this host pointer.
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

/// Classifies the addresses of a half that has active lanes.
#[inline(always)]
fn classify(
    wave: &mut Wave,
    context: &mut Context<'_>,
    (half, active): (usize, u32),
    bytes: u32,
    access: Access,
) -> Pattern {
    let addresses = context.addresses.half_mut(half);
    let first = addresses[active.trailing_zeros() as usize % HALF_LANES];
    if active != u32::MAX {
        // Idle lanes repeat an active one, so that the loops below need no mask.
        for (address, bit) in addresses.iter_mut().zip(lane_bits()) {
            *address = if active & bit != 0 { *address } else { first };
        }
    }
    if Space::of(first) == Space::Private {
        return classify_private(wave, context, half, bytes);
    }
    let Some(window) = context.window(first, access) else { return Pattern::Irregular };
    let (addresses, stride) = (context.addresses.half(half), u64::from(bytes));
    if active == u32::MAX && addresses[HALF_LANES - 1].wrapping_sub(first) == (HALF_LANES as u64 - 1) * stride
    {
        let mut strays = 0;
        for (lane, address) in addresses.iter().enumerate() {
            strays |= address.wrapping_sub(lane as u64 * stride) ^ first;
        }
        if let (0, Some(pointer)) = (strays, window.pointer(first, bytes * HALF_LANES as u32)) {
            // The next waves will want what follows, and the host's prefetcher does not see that far.
            let length = bytes as usize * HALF_LANES;
            prefetch(pointer.wrapping_add(4 * length), length);
            return Pattern::Contiguous(pointer);
        }
    }
    // An offset outside the window, or the room left after it, has its top bit set.
    let (last, mut outside) = (window.length.wrapping_sub(stride), 0);
    for address in addresses {
        let offset = address.wrapping_sub(window.start);
        outside |= offset | last.wrapping_sub(offset);
    }
    if (outside | last) >> 63 == 0 {
        Pattern::Scattered(window.host.wrapping_sub(window.start))
    } else {
        Pattern::Irregular
    }
}

#[inline(always)]
fn classify_private(wave: &mut Wave, context: &Context<'_>, half: usize, bytes: u32) -> Pattern {
    let addresses = context.addresses.half(half);
    let differences = addresses.iter().fold(0, |differences, address| differences | address ^ addresses[0]);
    let offset = |address: &u64| address.wrapping_sub(PRIVATE_APERTURE);
    let farthest = match differences {
        0 => offset(&addresses[0]),
        _ => addresses.iter().fold(0, |farthest, address| offset(address).max(farthest)),
    };
    let aligned = (addresses[0] | differences) & u64::from(bytes.min(4) - 1) == 0;
    if !aligned || !context.reach_private(wave, farthest.saturating_add(bytes.into())) {
        Pattern::Irregular
    } else if differences == 0 {
        Pattern::PrivateRows(farthest as usize)
    } else {
        Pattern::PrivateScattered
    }
}

/// A transfer, with the type of what each lane moves.
struct Typed<E> {
    transfer: Transfer,
    register: u16,
    coherent: bool,
    element: std::marker::PhantomData<E>,
}

struct Load<E>(Typed<E>);
struct Store<E>(Typed<E>);

impl<E: Element> Execute for Load<E> {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, context: &mut Context<'_>) -> Outcome {
        let Typed { transfer, register, coherent, .. } = self.0;
        if context.is_observed() {
            context.observe(
                wave,
                if coherent { Operation::CoherentLoad } else { Operation::Load },
                E::BYTES,
                None,
            );
        }
        for (half, active) in active_halves(context.lanes) {
            let mut pattern = classify(wave, context, (half, active), E::BYTES, Access::Read);
            if coherent && matches!(pattern, Pattern::Contiguous(_) | Pattern::Scattered(_)) {
                fence(Ordering::SeqCst);
                wave.polling.read(context.addresses.half(half)[0]);
                pattern = Pattern::Irregular;
            }
            let (data, addresses) = (&mut context.data, context.addresses.half(half));
            match pattern {
                Pattern::Contiguous(pointer) => {
                    // SAFETY: `classify` found an element for every lane there.
                    let elements = unsafe { pointer.cast::<[E; HALF_LANES]>().read_unaligned() };
                    for (lane, element) in elements.iter().enumerate() {
                        element.scatter(data, lane);
                    }
                }
                Pattern::Scattered(shift) => {
                    // The upper half's cache misses then overlap this half's.
                    if half == 0 && context.lanes >> HALF_LANES != 0 {
                        for address in context.addresses.half(1).iter().step_by(8) {
                            prefetch(address.wrapping_add(shift) as *const u8, 64);
                        }
                    }
                    // In the rows of a tile, 64 lanes further on is what the next waves will want.
                    let ahead = addresses[16].wrapping_sub(addresses[0]).wrapping_mul(4).wrapping_add(shift);
                    for address in addresses.iter().step_by(16) {
                        prefetch(address.wrapping_add(ahead) as *const u8, 64);
                    }
                    for (lane, address) in addresses.iter().enumerate() {
                        // SAFETY: `classify` found an element at every lane's address.
                        unsafe { (address.wrapping_add(shift) as *const E).read_unaligned() }
                            .scatter(data, lane);
                    }
                }
                Pattern::PrivateRows(offset) => {
                    for (dwords, row) in data[..E::DWORDS].iter_mut().zip(&wave.private[offset / 4..]) {
                        *dwords = half_from_fn(|lane| row.half(half)[lane] >> (offset % 4 * 8));
                    }
                }
                Pattern::PrivateScattered => {
                    for (lane, address) in addresses.iter().enumerate() {
                        let offset = *address as u32 as usize;
                        for (index, dwords) in data[..E::DWORDS].iter_mut().enumerate() {
                            dwords[lane] =
                                wave.private[offset / 4 + index].half(half)[lane] >> (offset % 4 * 8);
                        }
                    }
                }
                Pattern::Irregular => load_lane_by_lane(wave, context, (half, active), E::BYTES as usize)?,
            }
            if E::BYTES < 4 {
                extend(&mut context.data[0], wave.row(register).half(half), transfer);
            }
            for index in 0..E::DWORDS {
                merge_half(
                    wave.row_mut(register + index as u16).half_mut(half),
                    &context.data[index],
                    active,
                );
            }
        }
        Ok(())
    }
}

/// Widens the bytes or shorts in `loaded` to what the register should hold.
#[inline(always)]
fn extend(loaded: &mut HalfRow, old: &HalfRow, transfer: Transfer) {
    let spare = 32 - 8 * transfer.bytes;
    let unsigned = if transfer.signed { u32::MAX } else { u32::MAX >> spare };
    let (shift, kept) = (if transfer.part == Part::High { 16 } else { 0 }, transfer.kept_bits());
    for lane in 0..HALF_LANES {
        let value = ((loaded[lane] << spare) as i32 >> spare) as u32 & unsigned;
        loaded[lane] = value << shift & transfer.part.bits() | old[lane] & kept;
    }
}

#[inline(never)]
fn load_lane_by_lane(
    wave: &mut Wave,
    context: &mut Context<'_>,
    (half, active): (usize, u32),
    size: usize,
) -> Outcome {
    for lane in lanes_of(u64::from(active) << (HALF_LANES * half)) {
        let address = context.addresses[lane];
        let mut bytes = [0; 16];
        if let Err(fault) = context.read(wave, lane, address, &mut bytes[..size]) {
            // The compiler loads four components for an aligned vector of three.
            let may_be_widened = size >= 4 && size.is_power_of_two() && address.is_multiple_of(size as u64);
            if !may_be_widened || context.read(wave, lane, address, &mut bytes[..size / 4 * 3]).is_err() {
                context.tolerate(wave, Err(fault))?;
            }
        }
        for (dwords, dword) in context.data.iter_mut().zip(bytes.as_chunks().0) {
            dwords[lane % HALF_LANES] = u32::from_le_bytes(*dword);
        }
    }
    Ok(())
}

impl<E: Element> Execute for Store<E> {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, context: &mut Context<'_>) -> Outcome {
        let Typed { transfer, register, .. } = self.0;
        if context.is_observed() {
            let first_byte = if E::BYTES < 4 && transfer.part == Part::High { 2 } else { 0 };
            context.observe(wave, Operation::Store, E::BYTES, Some(Stored { register, first_byte }));
        }
        for (half, active) in active_halves(context.lanes) {
            let pattern = classify(wave, context, (half, active), E::BYTES, Access::Write);
            let (data, addresses) = (&mut context.data, context.addresses.half(half));
            let shift = if E::BYTES < 4 && transfer.part == Part::High { 16 } else { 0 };
            for (index, dwords) in data[..E::DWORDS].iter_mut().enumerate() {
                let row = wave.row(register + index as u16).half(half);
                *dwords = half_from_fn(|lane| row[lane] >> shift);
            }
            if Space::of(addresses[0]) == Space::Global {
                wave.polling.made_progress();
            }
            match pattern {
                // A copy of the block need not keep such wide elements whole.
                Pattern::Contiguous(pointer) if E::BYTES == 16 => {
                    for lane in 0..HALF_LANES {
                        // SAFETY: `classify` found a writable element for every lane there.
                        unsafe { E::gather(data, lane).store(pointer.add(16 * lane)) };
                    }
                }
                Pattern::Contiguous(pointer) => {
                    let mut elements = [E::gather(data, 0); HALF_LANES];
                    for (lane, element) in elements.iter_mut().enumerate() {
                        *element = E::gather(data, lane);
                    }
                    // SAFETY: `classify` found a writable element for every lane there.
                    unsafe { pointer.cast::<[E; HALF_LANES]>().write_unaligned(elements) };
                }
                Pattern::Scattered(shift) => {
                    for lane in lanes_of(active.into()).map(|lane| lane % HALF_LANES) {
                        let pointer = addresses[lane].wrapping_add(shift) as *mut u8;
                        // SAFETY: `classify` found a writable element at every lane's address.
                        unsafe { E::gather(data, lane).store(pointer) };
                    }
                }
                Pattern::PrivateRows(offset) => {
                    for (dwords, row) in data[..E::DWORDS].iter().zip(&mut wave.private[offset / 4..]) {
                        let old = row.half_mut(half);
                        let new = half_from_fn(|lane| insert::<E>(old[lane], dwords[lane], offset));
                        merge_half(old, &new, active);
                    }
                }
                Pattern::PrivateScattered => {
                    for lane in lanes_of(active.into()) {
                        let offset = addresses[lane] as u32 as usize;
                        for (index, dwords) in data[..E::DWORDS].iter().enumerate() {
                            let dword = &mut wave.private[offset / 4 + index].half_mut(half)[lane];
                            *dword = insert::<E>(*dword, dwords[lane], offset);
                        }
                    }
                }
                Pattern::Irregular => store_lane_by_lane(wave, context, (half, active), E::BYTES as usize)?,
            }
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
fn store_lane_by_lane(
    wave: &mut Wave,
    context: &mut Context<'_>,
    (half, active): (usize, u32),
    size: usize,
) -> Outcome {
    for lane in lanes_of(u64::from(active) << (HALF_LANES * half)) {
        let dwords = context.data.each_ref().map(|dwords| dwords[lane % HALF_LANES].to_le_bytes());
        let outcome = context.write(wave, lane, context.addresses[lane], &dwords.as_flattened()[..size]);
        context.tolerate(wave, outcome)?;
    }
    Ok(())
}
