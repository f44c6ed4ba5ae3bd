//! A launch's arguments, in a form that is quick to copy and that the drivers can read.

use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};
use std::{array, iter, ptr, slice};

use super::Address;
use crate::rare::{out_of_line, rarely};

const WORD: usize = size_of::<u64>();
const BLOCK: usize = 8;
/// A launch keeps so many blocks of values, and so many of their addresses, on the stack.
const STACK_BLOCKS: usize = 32;
const STACK_ADDRESS_BLOCKS: usize = 12;

type Block = [u64; BLOCK];

/// A value for each of a function's parameters.
///
/// The first word is their count. One word for each value follows, with its offset in the low half and its size in the
/// high half. Then come the values, each from a whole word, and zeros up to a whole block.
#[repr(transparent)]
#[derive(PartialEq)]
pub struct ValueSlice([Block]);

#[derive(Clone)]
pub struct Values(Vec<Block>);

/// Room for one launch's own copy of a kernel's values.
pub struct ValueSpace {
    stack: [MaybeUninit<Block>; STACK_BLOCKS],
    heap: Vec<Block>,
}

impl ValueSlice {
    #[inline(always)]
    fn of(blocks: &mut [Block]) -> &mut Self {
        // SAFETY: the type is transparent.
        unsafe { &mut *(ptr::from_mut(blocks) as *mut Self) }
    }

    #[inline(always)]
    pub fn words(&self) -> &[u64] {
        self.0.as_flattened()
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.words()[0] as usize
    }

    #[inline]
    pub fn size(&self, index: usize) -> usize {
        (self.words()[1..][..self.count()][index] >> 32) as usize
    }

    #[inline]
    fn bytes(&mut self, index: usize) -> &mut [u8] {
        let (size, start) = (self.size(index), self.words()[1 + index] as u32 as usize);
        // SAFETY: any bytes make words.
        let all = unsafe { slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), size_of_val(&self.0)) };
        &mut all[start..][..size]
    }

    /// The pointer that lies `offset` bytes into a value, if the value is that long.
    pub fn address(&self, index: usize, offset: usize) -> Option<Address> {
        let start = self.words()[1..][..self.count()].get(index).map(|place| *place as u32 as usize)?;
        // SAFETY: any words make bytes.
        let all: &[u8] = unsafe { slice::from_raw_parts(self.0.as_ptr().cast(), size_of_val(&self.0)) };
        Some(Address::from_le_bytes(*all[start..][..self.size(index)].get(offset..)?.first_chunk()?))
    }

    /// Writes a value that fits, with zeros after it.
    #[inline]
    pub fn set(&mut self, index: usize, value: &[u8]) {
        let (head, rest) = self.bytes(index).split_at_mut(value.len());
        head.copy_from_slice(value);
        if !rest.is_empty() {
            rest.fill(0);
        }
    }

    /// Calls `call` with the list of the values' addresses.
    #[inline(always)]
    pub(super) fn with_addresses<T>(&self, call: impl FnOnce(*const Address) -> T) -> T {
        let (base, blocks) =
            (self.0.as_ptr().expose_provenance(), self.0.split_at(self.count() / BLOCK + 1).0);
        let addresses = move |places: &Block| {
            array::from_fn::<Address, BLOCK, _>(|index| base + places[index] as u32 as usize)
        };
        // The first word is the count, and not a place.
        let first = |list: *const [Address; BLOCK]| list.cast::<Address>().wrapping_add(1);
        if rarely(blocks.len() > STACK_ADDRESS_BLOCKS) {
            return out_of_line(move || call(first(Vec::from_iter(blocks.iter().map(addresses)).as_ptr())));
        }
        let mut list = [MaybeUninit::uninit(); STACK_ADDRESS_BLOCKS];
        for (to, places) in iter::zip(&mut list, blocks) {
            to.write(addresses(places));
        }
        call(first(list.as_ptr().cast()))
    }
}

impl Values {
    /// Values of these sizes, all zero.
    pub fn zeroed(sizes: &[usize]) -> Self {
        let mut end = (1 + sizes.len()) * WORD;
        let bytes = end + sizes.iter().map(|size| size.next_multiple_of(WORD)).sum::<usize>();
        let mut blocks = vec![[0; BLOCK]; bytes.div_ceil(BLOCK * WORD)];
        let words = blocks.as_flattened_mut();
        words[0] = sizes.len() as u64;
        for (word, size) in words[1..].iter_mut().zip(sizes) {
            *word = end as u64 | (*size as u64) << 32;
            end += size.next_multiple_of(WORD);
        }
        Self(blocks)
    }

    /// The first `kept` values, in places of these sizes, none of which is smaller than before.
    pub fn grown(&mut self, kept: usize, sizes: &[usize]) -> Self {
        let mut grown = Self::zeroed(sizes);
        (0..kept).for_each(|index| grown.set(index, self.bytes(index)));
        grown
    }

    pub fn assign(&mut self, other: &ValueSlice) {
        other.0.clone_into(&mut self.0);
    }
}

impl From<&ValueSlice> for Values {
    fn from(values: &ValueSlice) -> Self {
        Self(values.0.to_vec())
    }
}

impl Deref for Values {
    type Target = ValueSlice;

    #[inline(always)]
    fn deref(&self) -> &ValueSlice {
        // SAFETY: the type is transparent.
        unsafe { &*(ptr::from_ref(&self.0[..]) as *const ValueSlice) }
    }
}

impl DerefMut for Values {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut ValueSlice {
        ValueSlice::of(&mut self.0)
    }
}

impl ValueSpace {
    #[inline(always)]
    pub fn new() -> Self {
        Self { stack: [const { MaybeUninit::uninit() }; STACK_BLOCKS], heap: Vec::new() }
    }

    #[inline(always)]
    pub fn copy_of(&mut self, values: &ValueSlice) -> &mut ValueSlice {
        let Some(room) = self.stack.get_mut(..values.0.len()) else {
            return copy_to_heap(&mut self.heap, values);
        };
        for (to, from) in iter::zip(&mut *room, &values.0) {
            to.write(*from);
            // This keeps the loop from becoming a call of `memcpy`, whose code is far away and cold.
            std::hint::black_box(());
        }
        // SAFETY: every block has been written.
        ValueSlice::of(unsafe { slice::from_raw_parts_mut(room.as_mut_ptr().cast(), room.len()) })
    }
}

#[cold]
#[inline(never)]
fn copy_to_heap<'a>(heap: &'a mut Vec<Block>, values: &ValueSlice) -> &'a mut ValueSlice {
    values.0.clone_into(heap);
    ValueSlice::of(heap)
}
