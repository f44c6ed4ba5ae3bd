//! The memory that a wave can reach: global, local and private, all by flat address.

use super::regions::{GlobalMemory, Window};
use super::untorn;
use crate::fault::{Access, FaultKind, Outcome};
use crate::lanes::{HALF_LANES, HalfRow, PerLane, Row};
use crate::memory::Memory;
use crate::observer::GroupObserver;
use crate::pieces::Piece;
use crate::target::{LOCAL_APERTURE, PRIVATE_APERTURE};
use crate::wave::Wave;
use crate::wave_sync::WaveSync;

/// What a thread needs to execute a wave, besides the wave.
pub struct Context<'a> {
    /// The dwords that half of a wave loads or stores.
    pub data: [HalfRow; 4],
    /// The flat address of each lane in `lanes`.
    pub addresses: PerLane<u64>,
    pub lanes: u64,
    pub global: GlobalMemory<'a>,
    /// The current work-group's local memory.
    pub local: Vec<u64>,
    pub wave_sync: &'a WaveSync,
    pub compute_unit: u32,
    /// How many instructions this thread has executed.
    pub instructions: u64,
    /// The current work-group's. The next five fields are kept only while there is one.
    pub observer: Option<Box<dyn GroupObserver>>,
    pub counts_instructions: bool,
    /// The current work-group's number.
    pub group: u64,
    /// Room for those of the current access.
    pub pieces: Vec<Piece>,
    /// The address of the current instruction.
    pub pc: u64,
    /// Whether the observer has been shown an access of the current instruction.
    pub has_accessed: bool,
    private_bytes: u32,
    garbage: u32,
}

/// What a flat address refers to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Space {
    Global,
    Local,
    Private,
}

impl Space {
    #[inline(always)]
    pub fn of(address: u64) -> Self {
        match address & !u64::from(u32::MAX) {
            LOCAL_APERTURE => Self::Local,
            PRIVATE_APERTURE => Self::Private,
            _ => Self::Global,
        }
    }
}

impl<'a> Context<'a> {
    pub fn new(memory: &'a dyn Memory, wave_sync: &'a WaveSync, private_bytes: u32, garbage: u32) -> Self {
        Self {
            data: [[0; HALF_LANES]; 4],
            addresses: PerLane::splat(0),
            lanes: 0,
            global: GlobalMemory::new(memory),
            local: Vec::new(),
            wave_sync,
            compute_unit: 0,
            instructions: 0,
            observer: None,
            counts_instructions: false,
            group: 0,
            pieces: Vec::new(),
            pc: 0,
            has_accessed: false,
            private_bytes,
            garbage,
        }
    }

    /// The global or local memory around `address`.
    #[inline(always)]
    pub fn window(&mut self, address: u64, access: Access) -> Option<Window> {
        if Space::of(address) == Space::Local {
            let (length, host) = (8 * self.local.len() as u64, self.local.as_mut_ptr() as u64);
            Some(Window { start: LOCAL_APERTURE, length, host })
        } else {
            self.global.window(address, access)
        }
    }

    /// The host's pointer to `size` bytes of global or local memory.
    #[inline]
    pub fn pointer(&mut self, address: u64, size: u32, access: Access, lane: usize) -> Outcome<*mut u8> {
        let pointer = self.window(address, access).and_then(|window| window.pointer(address, size));
        pointer.ok_or_else(|| self.out_of_bounds(address, size, access).in_lane(lane))
    }

    /// For an access that no one region holds. Virtual memory mappings may lie end to end, and an access may span two.
    #[cold]
    fn byte_pointers(
        &mut self,
        address: u64,
        size: u32,
        access: Access,
        lane: usize,
    ) -> Outcome<Vec<*mut u8>> {
        let pointers =
            (0..size.into()).map(|offset| self.pointer(address.wrapping_add(offset), 1, access, lane).ok());
        pointers.collect::<Option<_>>().ok_or_else(|| self.out_of_bounds(address, size, access).in_lane(lane))
    }

    #[cold]
    fn out_of_bounds(&self, address: u64, size: u32, access: Access) -> FaultKind {
        let offset = address as u32;
        match Space::of(address) {
            Space::Global => FaultKind::BadAddress { address, size, access },
            Space::Local => {
                FaultKind::BadLocalAddress { offset, size, access, limit: 8 * self.local.len() as u32 }
            }
            Space::Private => {
                FaultKind::BadPrivateAddress { offset, size, access, limit: self.private_bytes }
            }
        }
    }

    /// Makes the wave's private memory reach `end` bytes, if it may.
    #[inline(always)]
    pub fn reach_private(&self, wave: &mut Wave, end: u64) -> bool {
        let allowed = end <= self.private_bytes.into();
        let rows = end.div_ceil(4) as usize;
        if allowed && wave.private.len() < rows {
            wave.private.resize(rows, Row::splat(self.garbage));
        }
        allowed
    }

    /// Reads for one lane, from any address.
    pub fn read(&mut self, wave: &mut Wave, lane: usize, address: u64, mut bytes: &mut [u8]) -> Outcome {
        let size = bytes.len() as u32;
        if Space::of(address) == Space::Private {
            for (byte, offset) in
                bytes.iter_mut().zip(self.private_range(wave, lane, address, size, Access::Read)?)
            {
                *byte = (wave.private[offset / 4][lane] >> (offset % 4 * 8)) as u8;
            }
            return Ok(());
        }
        if Space::of(address) == Space::Local {
            // Hardware gives zero for what lies past local memory, and libraries such as rocBLAS rely on that.
            let inside = (8 * self.local.len()).saturating_sub(address as u32 as usize).min(bytes.len());
            bytes[inside..].fill(0);
            bytes = &mut bytes[..inside];
            if bytes.is_empty() {
                return Ok(());
            }
        }
        let size = bytes.len() as u32;
        let Ok(source) = self.pointer(address, size, Access::Read, lane) else {
            for (pointer, byte) in
                self.byte_pointers(address, size, Access::Read, lane)?.into_iter().zip(bytes)
            {
                // SAFETY: each pointer is valid for one byte.
                *byte = unsafe { pointer.read() };
            }
            return Ok(());
        };
        // SAFETY: `source` is valid for `size` bytes.
        unsafe { untorn::copy(Access::Read, source, bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    /// Writes for one lane, to any address.
    pub fn write(&mut self, wave: &mut Wave, lane: usize, address: u64, bytes: &[u8]) -> Outcome {
        let size = bytes.len() as u32;
        if Space::of(address) == Space::Private {
            for (byte, offset) in
                bytes.iter().zip(self.private_range(wave, lane, address, size, Access::Write)?)
            {
                let (dword, shift) = (&mut wave.private[offset / 4][lane], offset % 4 * 8);
                *dword = *dword & !(0xff << shift) | u32::from(*byte) << shift;
            }
            return Ok(());
        }
        let Ok(target) = self.pointer(address, size, Access::Write, lane) else {
            for (pointer, byte) in
                self.byte_pointers(address, size, Access::Write, lane)?.into_iter().zip(bytes)
            {
                // SAFETY: each pointer is writable for one byte.
                unsafe { pointer.write(*byte) };
            }
            return Ok(());
        };
        // SAFETY: `target` is writable for `size` bytes.
        unsafe { untorn::copy(Access::Write, bytes.as_ptr(), target, bytes.len()) };
        Ok(())
    }

    fn private_range(
        &self,
        wave: &mut Wave,
        lane: usize,
        address: u64,
        size: u32,
        access: Access,
    ) -> Outcome<std::ops::Range<usize>> {
        let offset = address - PRIVATE_APERTURE;
        let end = offset + u64::from(size);
        if self.reach_private(wave, end) {
            Ok(offset as usize..end as usize)
        } else {
            Err(self.out_of_bounds(address, size, access).in_lane(lane))
        }
    }
}
