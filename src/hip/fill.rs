//! Fills with any pattern, at any alignment: by memset where it can, else by our own kernel.

use smallvec::SmallVec;

use super::builtin::PATTERN_LIMIT;
use super::{Address, Gpu, Launch, MemoryKind, Span, Stream, Values};
use crate::error::Result;

#[derive(Clone)]
pub struct Fill {
    address: Address,
    kind: MemoryKind,
    pitch: usize,
    width: usize,
    rows: usize,
    /// The shortest run of bytes that repeats to the caller's pattern. It runs on from one row to the next.
    pattern: SmallVec<[u8; 32]>,
}

impl Fill {
    /// `pattern` is not empty.
    pub fn new(
        span: Span,
        kind: MemoryKind,
        pitch: usize,
        [width, rows]: [usize; 2],
        pattern: &[u8],
    ) -> Result<Self> {
        span.check_holds([width, rows, 1], [pitch, 0])?;
        let length = pattern.len();
        let repeats = |period: &usize| {
            length.is_multiple_of(*period) && pattern[*period..] == pattern[..length - period]
        };
        let period = (1..=length / 2).find(repeats).unwrap_or(length);
        let (width, rows) = if pitch == width { (width * rows, 1) } else { (width, rows) };
        Ok(Self {
            address: span.address(),
            kind,
            pitch,
            width,
            rows,
            pattern: SmallVec::from_slice(&pattern[..period]),
        })
    }

    pub fn bytes(&self) -> usize {
        self.width * self.rows
    }

    pub fn kind(&self) -> MemoryKind {
        self.kind
    }

    /// Whether the driver's memset would refuse this memory, or fill it on the calling thread once the stream is idle.
    fn memset_blocks(&self, gpu: &Gpu) -> bool {
        gpu.facts().memset_needs_device_memory && self.kind != MemoryKind::Device
    }

    /// The address, element and count of the one memset that does this fill, if there is one. HIP aborts the process
    /// on a memset that is not aligned to its element.
    pub(super) fn as_memset(&self, gpu: &Gpu) -> Option<(Address, &[u8], usize)> {
        let element = self.pattern.len();
        let suits = self.rows == 1
            && matches!(element, 1 | 2 | 4)
            && (self.address | self.width).is_multiple_of(element);
        (suits && !self.memset_blocks(gpu)).then_some((self.address, &self.pattern, self.width / element))
    }

    /// What tells one memset from another.
    pub fn words(&self, gpu: &Gpu) -> Option<[u64; 3]> {
        let (address, element, count) = self.as_memset(gpu)?;
        let value = element.iter().fold(1, |value, byte| value << 8 | u64::from(*byte));
        Some([address as u64, count as u64, value])
    }

    /// The same fill by our own kernel, where that is quicker.
    pub fn as_launch(&self, gpu: &'static Gpu) -> Option<(Launch, Values)> {
        let builtins = gpu.quick_builtins().filter(|_| {
            gpu.driver.gpu_count == 1
                || self.kind != MemoryKind::Device
                || gpu.driver.classify(self.address).1 == gpu.ordinal
        })?;
        (self.bytes() > 0 && self.pattern.len() <= PATTERN_LIMIT)
            .then(|| builtins.filling(self.address, self.pitch, [self.width, self.rows], &self.pattern))
    }

    /// Whether the driver would wait for the stream. Compiles the kernel if this fill needs it.
    pub fn blocks(&self, gpu: &'static Gpu) -> Result<bool> {
        Ok(self.as_memset(gpu).is_none() && gpu.builtins()?.is_none() && self.memset_blocks(gpu))
    }
}

impl Stream {
    pub fn fill(&self, fill: &Fill) -> Result {
        let &Fill { address, pitch, width, rows, ref pattern, .. } = fill;
        let period = pattern.len();
        if let Some((address, element, count)) = fill.as_memset(self.gpu) {
            return self.memset(address, element, count);
        }
        let builtins = self.gpu.builtins()?;
        if let Some(builtins) = builtins.filter(|_| period <= PATTERN_LIMIT) {
            return builtins.fill(self, address, pitch, [width, rows], pattern);
        }
        (0..rows).try_for_each(|row| {
            let start = address + row * pitch;
            let mut pattern = pattern.clone();
            pattern.rotate_left(row * width % period);
            pattern.truncate(width);
            // Write the pattern once, then double what is there until the row is full.
            match builtins {
                Some(builtins) => pattern.chunks(PATTERN_LIMIT).enumerate().try_for_each(|(index, piece)| {
                    builtins.fill(self, start + index * PATTERN_LIMIT, 0, [piece.len(), 1], piece)
                }),
                None => {
                    pattern.iter().enumerate().try_for_each(|(at, byte)| self.memset(start + at, &[*byte], 1))
                }
            }?;
            let mut done = pattern.len();
            while done < width {
                let size = done.min(width - done);
                match builtins {
                    Some(builtins) => builtins.copy(self, [start + done, 0], [start, 0], [size, 1]),
                    // SAFETY: both runs lie within the row.
                    None => unsafe { self.copy_bytes(start + done, start, size) },
                }?;
                done += size;
            }
            Ok(())
        })
    }

    /// `element` is 1, 2 or 4 bytes, and `address` is aligned to it.
    fn memset(&self, address: Address, element: &[u8], count: usize) -> Result {
        let driver = self.gpu.driver;
        // SAFETY: the address holds `count` elements.
        unsafe {
            match *element {
                [a, b, c, d] => driver.set_32(address, u32::from_ne_bytes([a, b, c, d]), count, self.raw),
                [a, b] => driver.set_16(address, u16::from_ne_bytes([a, b]), count, self.raw),
                _ => driver.set_8(address, element[0], count, self.raw),
            }
        }
    }
}
