//! Every copy is one description, lowered here to the driver's calls or to our own kernel.

use std::sync::atomic::Ordering;

use super::launch::HOST_FUNCTIONS_USED;
use super::symbols::Raw;
use super::types::{Copy3d, Copy3dSide};
use super::{Address, ArrayShape, Gpu, MemoryKind, Stream, Vendor};
use crate::error::{Result, ensure};

pub(super) const HIP_INFER_DIRECTION: i32 = 4;
/// Both drivers refuse a rectangle whose pitch is this or more.
const PITCH_LIMIT: usize = i32::MAX as usize;
/// CUDA copies this much from pageable memory into its command stream, without waiting.
const CUDA_INLINE_BYTES: usize = 64 << 10;

#[derive(Clone, std::marker::Copy)]
pub enum Side {
    /// `pitch` is the distance between rows, then between slices.
    Linear { address: Address, pitch: [usize; 2], kind: MemoryKind },
    /// `origin` counts bytes, rows and slices.
    Array { array: Raw, shape: ArrayShape, origin: [usize; 3] },
}

#[derive(Clone, std::marker::Copy)]
pub struct Copy {
    pub from: Side,
    pub to: Side,
    /// Bytes in a row, rows and slices.
    pub extent: [usize; 3],
}

/// HIP keeps the layers of a 1D array as its rows, and CUDA as its slices.
fn has_layers_for_rows(vendor: Vendor, shape: ArrayShape) -> bool {
    vendor == Vendor::Amd && shape.is_row_of_layers()
}

impl Side {
    pub fn flat(address: Address, kind: MemoryKind) -> Self {
        Self::Linear { address, pitch: [0; 2], kind }
    }

    fn kind(&self) -> MemoryKind {
        match self {
            Self::Linear { kind, .. } => *kind,
            Self::Array { .. } => MemoryKind::Device,
        }
    }

    /// The address, if the extent is one run of bytes on this side.
    fn contiguous(&self, [width, rows, slices]: [usize; 3]) -> Option<Address> {
        let Self::Linear { address, pitch, .. } = *self else { return None };
        ((rows == 1 || pitch[0] == width) && (slices == 1 || pitch[1] == width * rows)).then_some(address)
    }

    /// The axis (1 for rows, 2 for slices) that the driver's descriptor cannot express. It takes pitches in
    /// multiples of `unit`.
    fn awkward_axis(&self, vendor: Vendor, unit: usize, [width, rows, slices]: [usize; 3]) -> Option<usize> {
        let pitch = match *self {
            Self::Linear { pitch, .. } => pitch,
            Self::Array { shape, .. } => {
                return (slices > 1 && has_layers_for_rows(vendor, shape)).then_some(2);
            }
        };
        let row_pitch = pitch[0].max(width);
        let joined = vendor == Vendor::Amd && self.kind() == MemoryKind::Joined;
        let awkward_rows = joined || row_pitch >= PITCH_LIMIT || row_pitch % unit != 0;
        if slices > 1 && (pitch[1] % row_pitch != 0 || awkward_rows) {
            Some(2)
        } else {
            (rows > 1 && awkward_rows).then_some(1)
        }
    }

    /// Whether every row starts at a multiple of `unit`.
    fn is_aligned(&self, unit: usize, [_, rows, slices]: [usize; 3]) -> bool {
        let Self::Linear { address, pitch, .. } = *self else { return true };
        address % unit == 0 && (rows == 1 || pitch[0] % unit == 0) && (slices == 1 || pitch[1] % unit == 0)
    }

    fn stepped(mut self, axis: usize, steps: usize) -> Self {
        match &mut self {
            Self::Linear { address, pitch, .. } => *address += pitch[axis - 1] * steps,
            Self::Array { origin, .. } => origin[axis] += steps,
        }
        self
    }

    fn describe<Reserved: Default>(
        &self,
        vendor: Vendor,
        [width, rows, slices]: [usize; 3],
    ) -> Copy3dSide<Reserved> {
        let blank = Copy3dSide::default();
        match *self {
            Self::Array { array, shape, origin: origin @ [x, _, layer] } => {
                let origin = if has_layers_for_rows(vendor, shape) { [x, layer, 0] } else { origin };
                Copy3dSide { memory_type: vendor.pick(10, 3), array, origin, ..blank }
            }
            Self::Linear { address, pitch: [row_pitch, slice_pitch], kind } => {
                let pitch = if rows > 1 || slices > 1 { row_pitch.max(width) } else { width };
                let height = if slices > 1 { slice_pitch / pitch } else { rows };
                match kind {
                    MemoryKind::Pageable => {
                        Copy3dSide { memory_type: 1, host: address, pitch, height, ..blank }
                    }
                    // HIP blocks on a side called "host" or "unified" even if it is pinned, but not on "device".
                    _ => {
                        Copy3dSide { memory_type: vendor.pick(2, 4), device: address, pitch, height, ..blank }
                    }
                }
            }
        }
    }
}

impl Copy {
    fn touches_pageable_memory(&self) -> bool {
        self.from.kind() == MemoryKind::Pageable || self.to.kind() == MemoryKind::Pageable
    }

    /// Both drivers do a copy within the host's memory on the calling thread, once the stream is idle.
    fn is_within_host(&self, vendor: Vendor) -> bool {
        let on_host = |side: &Side| match side.kind() {
            MemoryKind::Managed => vendor == Vendor::Amd,
            kind => kind == MemoryKind::Pinned,
        };
        on_host(&self.from) && on_host(&self.to)
    }

    /// Between GPUs that cannot reach each other, HIP copies through the host, on the calling thread.
    pub(super) fn is_staged(&self, gpu: &Gpu) -> bool {
        let is_elsewhere = |side: &Side| match *side {
            Side::Linear { address, kind: MemoryKind::Device | MemoryKind::Joined, .. } => {
                gpu.driver.classify(address).1 != gpu.ordinal
            }
            _ => false,
        };
        gpu.vendor() == Vendor::Amd
            && !gpu.reaches_every_peer()
            && [self.from, self.to].iter().any(is_elsewhere)
    }

    /// HIP's image kernels count a pitch in whole pixels.
    fn pitch_unit(&self, vendor: Vendor) -> usize {
        match (self.from, self.to) {
            (Side::Array { shape, .. }, _) | (_, Side::Array { shape, .. }) => {
                vendor.pick(shape.pixel_bytes, 1)
            }
            _ => 1,
        }
    }

    /// Whether the driver would wait for the stream before it returns from this copy.
    pub fn stalls(&self, gpu: &'static Gpu) -> bool {
        if !self.touches_pageable_memory() {
            return self.is_within_host(gpu.vendor()) && gpu.builtins().is_none() || self.is_staged(gpu);
        }
        let small = self.extent[0] <= CUDA_INLINE_BYTES && self.extent[1..] == [1, 1];
        let to_device = matches!(self.to, Side::Linear { kind: MemoryKind::Device, .. });
        !(gpu.vendor() == Vendor::Nvidia
            && small
            && to_device
            && !HOST_FUNCTIONS_USED.load(Ordering::Relaxed))
    }

    /// The addresses and size, if this is one plain transfer that the driver does without the host.
    pub(super) fn as_transfer(&self, vendor: Vendor) -> Option<(Address, Address, usize)> {
        let size = self.extent.iter().product();
        let plain = size > 0 && !self.touches_pageable_memory() && !self.is_within_host(vendor);
        plain.then_some((self.to.contiguous(self.extent)?, self.from.contiguous(self.extent)?, size))
    }

    /// The same copy as one layer at a time along an axis.
    fn layers(&self, axis: usize) -> impl Iterator<Item = Self> {
        let mut extent = self.extent;
        let count = std::mem::replace(&mut extent[axis], 1);
        (0..count).map(move |step| Self {
            from: self.from.stepped(axis, step),
            to: self.to.stepped(axis, step),
            extent,
        })
    }

    pub(super) fn describe<Reserved: Default>(&self, vendor: Vendor) -> Copy3d<Reserved> {
        let [from, to] = [self.from, self.to].map(|side| side.describe(vendor, self.extent));
        Copy3d { from, to, extent: self.extent }
    }
}

impl Stream {
    pub fn copy(&self, copy: &Copy) -> Result {
        let (driver, vendor) = (self.gpu.driver, self.gpu.vendor());
        let size: usize = copy.extent.iter().product();
        if size == 0 {
            return Ok(());
        }
        let flat = copy.to.contiguous(copy.extent).zip(copy.from.contiguous(copy.extent));
        if copy.is_within_host(vendor)
            && let Some(builtins) = self.gpu.builtins()
        {
            if let Some((to, from)) = flat {
                return builtins.copy(self, [to, 0], [from, 0], [size, 1]);
            }
            return copy.layers(2).try_for_each(|slice| {
                let [to, from] = [slice.to, slice.from].map(|side| side.describe::<()>(vendor, slice.extent));
                builtins.copy(
                    self,
                    [to.device, to.pitch],
                    [from.device, from.pitch],
                    [copy.extent[0], copy.extent[1]],
                )
            });
        }
        if let Some((to, from)) = flat {
            return self.copy_bytes(to, from, size);
        }
        // HIP's image kernels round an address down to their word without an error.
        let (sides, unit) = ([copy.from, copy.to], copy.pitch_unit(vendor));
        let word = unit.min(4);
        ensure!(
            sides.iter().all(|side| side.is_aligned(word, copy.extent)),
            UR_RESULT_ERROR_INVALID_VALUE,
            "each row of these pixels must start at a multiple of {word} bytes"
        );
        if let Some(axis) = sides.iter().filter_map(|side| side.awkward_axis(vendor, unit, copy.extent)).max()
        {
            return copy.layers(axis).try_for_each(|layer| self.copy(&layer));
        }
        // SAFETY: the sides hold the extent. HIP writes to its descriptor, so that one is fresh and mutable.
        unsafe {
            match vendor {
                Vendor::Amd => driver.hip_copy_3d(&mut copy.describe(vendor), self.raw),
                Vendor::Nvidia => driver.cuda_copy_3d(&copy.describe(vendor), self.raw),
            }
        }
    }

    pub(super) fn copy_bytes(&self, to: Address, from: Address, size: usize) -> Result {
        // SAFETY: both addresses hold `size` bytes.
        unsafe {
            match self.gpu.vendor() {
                Vendor::Amd => self.gpu.driver.hip_copy(to, from, size, HIP_INFER_DIRECTION, self.raw),
                Vendor::Nvidia => self.gpu.driver.cuda_copy(to, from, size, self.raw),
            }
        }
    }
}
