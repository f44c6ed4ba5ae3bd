//! A bit for each byte of some memory, which says whether it has been written.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use urhip_interpreter::pieces::{BLOCK_BYTES, low_bits};

const BLOCKS_PER_PAGE: usize = 512;

/// Offsets count from a multiple of the block size. What lies outside the memory counts as written.
pub struct Written {
    size: u64,
    /// All blocks before this offset are written.
    first_gap: AtomicU64,
    /// Made on first write, so that memory which the program never touches costs nothing.
    pages: Box<[OnceLock<Box<[AtomicU64; BLOCKS_PER_PAGE]>>]>,
}

impl Written {
    pub fn new(size: u64) -> Self {
        let pages = size.div_ceil(BLOCK_BYTES * BLOCKS_PER_PAGE as u64);
        Self { size, first_gap: 0.into(), pages: (0..pages).map(|_| OnceLock::new()).collect() }
    }

    pub fn clear(&mut self) {
        self.first_gap = 0.into();
        let used = (self.size.div_ceil(BLOCK_BYTES) as usize).min(BLOCKS_PER_PAGE);
        for page in self.pages.iter_mut().filter_map(OnceLock::get_mut) {
            page[..used].fill_with(AtomicU64::default);
        }
    }

    #[inline(always)]
    pub fn is_complete(&self) -> bool {
        let known = self.first_gap.load(Relaxed);
        let mut rest = (known..self.size).step_by(BLOCK_BYTES as usize);
        let first_gap = rest.find(|offset| self.missing_in_block(*offset) != 0).unwrap_or(self.size);
        if first_gap != known {
            _ = self.first_gap.compare_exchange(known, first_gap, Relaxed, Relaxed);
        }
        first_gap == self.size
    }

    /// The bits of the block at `offset`, if its page has been made.
    #[inline(always)]
    pub fn word(&self, offset: u64) -> Option<&AtomicU64> {
        let block = (offset / BLOCK_BYTES) as usize;
        Some(&self.pages.get(block / BLOCKS_PER_PAGE)?.get()?[block % BLOCKS_PER_PAGE])
    }

    /// A bit for each byte of the block at `offset` that nothing has written.
    #[inline(always)]
    pub fn missing_in_block(&self, offset: u64) -> u64 {
        if offset >= self.size {
            return 0;
        }
        !self.word(offset).map_or(0, |word| word.load(Relaxed))
            & low_bits((self.size - offset).min(BLOCK_BYTES))
    }

    /// The same for `size` bytes at any offset, at most 64.
    pub fn missing(&self, offset: u64, size: u64) -> u64 {
        let block = offset - offset % BLOCK_BYTES;
        let [low, high] = [block, block + BLOCK_BYTES].map(|block| u128::from(self.missing_in_block(block)));
        ((high << 64 | low) >> (offset - block)) as u64 & low_bits(size)
    }

    /// Marks the bytes of `mask` in the block at `offset` as written, but those of `missing` as not.
    #[inline(always)]
    pub fn store(&self, offset: u64, mask: u64, missing: u64) {
        let block = (offset / BLOCK_BYTES) as usize;
        let Some(page) = self.pages.get(block / BLOCKS_PER_PAGE) else { return };
        let word = &page.get_or_init(|| Box::new([const { AtomicU64::new(0) }; _]))[block % BLOCKS_PER_PAGE];
        let wanted = mask & !missing;
        if wanted != mask {
            self.first_gap.fetch_min(offset, Relaxed);
        }
        if mask == u64::MAX {
            word.store(wanted, Relaxed);
        } else if word.load(Relaxed) & mask != wanted {
            _ = word.fetch_update(Relaxed, Relaxed, |bits| Some(bits & !mask | wanted));
        }
    }
}
