//! Every copy is one description, lowered here to the driver's calls or to our own kernel.

use super::types::{Copy3d, Copy3dSide};
use super::{Address, ArrayRef, ArrayShape, Facts, Gpu, Launch, MemoryKind, Span, Stream, Values};
use crate::error::{Result, ensure};

/// Both drivers refuse a rectangle whose pitch is this or more.
const PITCH_LIMIT: usize = i32::MAX as usize;

#[derive(Clone, std::marker::Copy)]
pub enum Side {
    /// The copy starts at the span's start. `pitch` is the distance between rows, then between slices.
    Linear { span: Span, pitch: [usize; 2], kind: MemoryKind },
    /// `origin` counts bytes, rows and slices.
    Array { array: ArrayRef, origin: [usize; 3] },
}

/// A copy whose extent lies within both of its sides.
#[derive(Clone, std::marker::Copy)]
pub struct Copy {
    from: Side,
    to: Side,
    /// Bytes in a row, rows and slices.
    extent: [usize; 3],
}

fn has_layers_for_rows(facts: &Facts, shape: ArrayShape) -> bool {
    facts.layers_are_rows && shape.is_row_of_layers()
}

impl Side {
    pub fn flat(span: Span, kind: MemoryKind) -> Self {
        Self::Linear { span, pitch: [0; 2], kind }
    }

    fn check_holds(&self, extent: [usize; 3]) -> Result {
        let (array, origin) = match *self {
            Self::Linear { span, pitch, .. } => return span.check_holds(extent, pitch),
            Self::Array { array, origin } => (array, origin),
        };
        let (whole, pixel) = (array.shape.extent(), array.shape.pixel_bytes);
        let inside =
            (0..3).all(|axis| origin[axis].checked_add(extent[axis]).is_some_and(|end| end <= whole[axis]));
        ensure!(
            inside && origin[0].is_multiple_of(pixel) && extent[0].is_multiple_of(pixel),
            UR_RESULT_ERROR_INVALID_SIZE,
            "{extent:?} bytes, rows and slices at {origin:?} are not whole pixels within an image of {whole:?}"
        );
        Ok(())
    }

    fn kind(&self) -> MemoryKind {
        match self {
            Self::Linear { kind, .. } => *kind,
            Self::Array { .. } => MemoryKind::Device,
        }
    }

    /// The ordinal of the GPU whose memory it is. An array is only ever copied by its own GPU.
    fn owner(&self, gpu: &Gpu) -> Option<i32> {
        match *self {
            Self::Linear { span, kind: MemoryKind::Device | MemoryKind::MultiMapped, .. } => {
                Some(gpu.driver.classify(span.address()).1)
            }
            Self::Linear { .. } => None,
            Self::Array { .. } => Some(gpu.ordinal),
        }
    }

    /// The address, if the extent is one run of bytes on this side.
    fn contiguous(&self, [width, rows, slices]: [usize; 3]) -> Option<Address> {
        let Self::Linear { span, pitch, .. } = *self else { return None };
        ((rows == 1 || pitch[0] == width) && (slices == 1 || pitch[1] == width * rows))
            .then_some(span.address())
    }

    /// The axis (1 for rows, 2 for slices) that the driver's descriptor cannot express. It takes pitches in
    /// multiples of `unit`.
    fn awkward_axis(&self, facts: &Facts, unit: usize, [width, rows, slices]: [usize; 3]) -> Option<usize> {
        let pitch = match *self {
            Self::Linear { pitch, .. } => pitch,
            Self::Array { array, .. } => {
                return (slices > 1 && has_layers_for_rows(facts, array.shape)).then_some(2);
            }
        };
        let row_pitch = pitch[0].max(width);
        let crosses_mappings = facts.rectangle_needs_one_mapping && self.kind() == MemoryKind::MultiMapped;
        let awkward_rows = crosses_mappings || row_pitch >= PITCH_LIMIT || row_pitch % unit != 0;
        if slices > 1 && (pitch[1] % row_pitch != 0 || awkward_rows) {
            Some(2)
        } else {
            (rows > 1 && awkward_rows).then_some(1)
        }
    }

    /// Whether every row starts at a multiple of `unit`.
    fn is_aligned(&self, unit: usize, [_, rows, slices]: [usize; 3]) -> bool {
        let Self::Linear { span, pitch, .. } = *self else { return true };
        span.address() % unit == 0
            && (rows == 1 || pitch[0] % unit == 0)
            && (slices == 1 || pitch[1] % unit == 0)
    }

    fn stepped(mut self, axis: usize, steps: usize) -> Self {
        match &mut self {
            Self::Linear { span, pitch, .. } => {
                *span = span.skip(pitch[axis - 1] * steps).expect("a side holds its copy")
            }
            Self::Array { origin, .. } => origin[axis] += steps,
        }
        self
    }

    fn describe(&self, facts: &Facts, [width, rows, slices]: [usize; 3]) -> Copy3dSide<()> {
        let blank = Copy3dSide::default();
        match *self {
            Self::Array { array: ArrayRef { raw: array, shape }, origin: origin @ [x, _, layer] } => {
                let origin = if has_layers_for_rows(facts, shape) { [x, layer, 0] } else { origin };
                Copy3dSide { memory_type: facts.memory_types[0], array, origin, ..blank }
            }
            Self::Linear { span, pitch: [row_pitch, slice_pitch], kind } => {
                let address = span.address();
                let pitch = if rows > 1 || slices > 1 { row_pitch.max(width) } else { width };
                let height = if slices > 1 { slice_pitch / pitch } else { rows };
                match kind {
                    MemoryKind::Pageable => {
                        Copy3dSide { memory_type: 1, host: address, pitch, height, ..blank }
                    }

                    _ => Copy3dSide {
                        memory_type: facts.memory_types[1],
                        device: address,
                        pitch,
                        height,
                        ..blank
                    },
                }
            }
        }
    }
}

impl Copy {
    pub fn new(to: Side, from: Side, extent: [usize; 3]) -> Result<Self> {
        to.check_holds(extent)?;
        from.check_holds(extent)?;
        Ok(Self { from, to, extent })
    }

    pub fn bytes(&self) -> usize {
        self.extent.iter().product()
    }

    /// Of its source, and of its destination.
    pub fn kinds(&self) -> [MemoryKind; 2] {
        [self.from.kind(), self.to.kind()]
    }

    /// Whether it goes from one GPU's memory to another's, when it is submitted to `gpu`.
    pub fn is_between_gpus(&self, gpu: &Gpu) -> bool {
        self.from.owner(gpu).zip(self.to.owner(gpu)).is_some_and(|(from, to)| from != to)
    }

    fn touches_pageable_memory(&self) -> bool {
        self.from.kind() == MemoryKind::Pageable || self.to.kind() == MemoryKind::Pageable
    }

    /// Both drivers do a copy within the host's memory on the calling thread, once the stream is idle.
    fn is_within_host(&self, facts: &Facts) -> bool {
        let on_host = |side: &Side| match side.kind() {
            MemoryKind::Managed => facts.managed_memory_is_on_host,
            kind => kind == MemoryKind::Pinned,
        };
        on_host(&self.from) && on_host(&self.to)
    }

    /// Whether the driver copies through the host, on the calling thread, because two GPUs cannot reach each other.
    pub(super) fn is_staged(&self, gpu: &Gpu) -> bool {
        let is_elsewhere = |side: &Side| side.owner(gpu).is_some_and(|owner| owner != gpu.ordinal);
        gpu.facts().stages_peer_copies
            && !gpu.reaches_every_peer()
            && [self.from, self.to].iter().any(is_elsewhere)
    }

    /// The driver takes only pitches that are multiples of this.
    fn pitch_unit(&self, facts: &Facts) -> usize {
        match (self.from, self.to) {
            (Side::Array { array, .. }, _) | (_, Side::Array { array, .. }) if facts.pitch_counts_pixels => {
                array.shape.pixel_bytes
            }
            _ => 1,
        }
    }

    /// Whether the driver would wait for the stream before it returns from this copy.
    pub fn blocks(&self, gpu: &'static Gpu) -> Result<bool> {
        if !self.touches_pageable_memory() {
            return Ok(self.is_within_host(gpu.facts()) && gpu.builtins()?.is_none() || self.is_staged(gpu));
        }
        let limit = gpu.vendor().backend().inline_upload_bytes(gpu.driver);
        let small = limit > 0 && self.extent[0] <= limit && self.extent[1..] == [1, 1];
        let to_device = matches!(self.to, Side::Linear { kind: MemoryKind::Device, .. });
        Ok(!small || !to_device || self.flat().is_none_or(|[from, _]| gpu.driver.may_write_later(from.0)))
    }

    /// The source and the destination, if each is one run of bytes.
    pub(super) fn flat(&self) -> Option<[(Span, MemoryKind); 2]> {
        let run = |side: Side| match side {
            Side::Linear { span, kind, .. } => {
                side.contiguous(self.extent).and(span.part(0, self.bytes()).ok()).map(|span| (span, kind))
            }
            Side::Array { .. } => None,
        };
        Some([run(self.from)?, run(self.to)?])
    }

    /// Whether all the device memory that it touches is this GPU's.
    pub(super) fn is_local(&self, gpu: &Gpu) -> bool {
        let is_ours = |side: &Side| side.owner(gpu).is_none_or(|owner| owner == gpu.ordinal);
        gpu.driver.gpu_count == 1 || [self.from, self.to].iter().all(is_ours)
    }

    /// What tells one run of bytes from another.
    pub fn words(&self) -> Option<[u64; 3]> {
        let [(from, _), (to, _)] = self.flat()?;
        Some([from.address(), to.address(), to.len()].map(|word| word as u64))
    }

    /// The same copy by our own kernel, where that is quicker.
    pub fn as_launch(&self, gpu: &'static Gpu) -> Option<(Launch, Values)> {
        let (builtins, [(from, _), (to, _)]) = (gpu.quick_builtins()?, self.flat()?);
        (to.len() > 0 && !self.touches_pageable_memory() && self.is_local(gpu))
            .then(|| builtins.copying([to.address(), 0], [from.address(), 0], [to.len(), 1]))
    }

    /// The same copy as one run of bytes, if it is one that the driver does without the host.
    pub(super) fn as_transfer(&self, facts: &Facts) -> Option<Self> {
        let size = self.bytes();
        self.to.contiguous(self.extent).and(self.from.contiguous(self.extent))?;
        let plain = size > 0 && !self.touches_pageable_memory() && !self.is_within_host(facts);
        plain.then_some(Self { extent: [size, 1, 1], ..*self })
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

    pub(super) fn describe(&self, facts: &Facts) -> Copy3d<()> {
        let [from, to] = [self.from, self.to].map(|side| side.describe(facts, self.extent));
        Copy3d { from, to, extent: self.extent }
    }
}

impl Stream {
    pub fn copy(&self, copy: &Copy) -> Result {
        let facts = self.gpu.facts();
        let size = copy.bytes();
        if size == 0 {
            return Ok(());
        }
        let flat = copy.to.contiguous(copy.extent).zip(copy.from.contiguous(copy.extent));
        if copy.is_within_host(facts)
            && let Some(builtins) = self.gpu.builtins()?
        {
            if let Some((to, from)) = flat {
                return builtins.copy(self, [to, 0], [from, 0], [size, 1]);
            }
            return copy.layers(2).try_for_each(|slice| {
                let [to, from] = [slice.to, slice.from].map(|side| side.describe(facts, slice.extent));
                builtins.copy(
                    self,
                    [to.device, to.pitch],
                    [from.device, from.pitch],
                    [copy.extent[0], copy.extent[1]],
                )
            });
        }
        if let Some((to, from)) = flat {
            // SAFETY: a copy's sides hold its extent.
            return unsafe { self.copy_bytes(to, from, size) };
        }
        // HIP's image kernels round an address down to their word without an error.
        let (sides, unit) = ([copy.from, copy.to], copy.pitch_unit(facts));
        let word = unit.min(4);
        ensure!(
            sides.iter().all(|side| side.is_aligned(word, copy.extent)),
            UR_RESULT_ERROR_INVALID_VALUE,
            "each row of these pixels must start at a multiple of {word} bytes"
        );
        if let Some(axis) = sides.iter().filter_map(|side| side.awkward_axis(facts, unit, copy.extent)).max()
        {
            return copy.layers(axis).try_for_each(|layer| self.copy(&layer));
        }
        // SAFETY: a copy's sides hold its extent.
        unsafe { self.gpu.vendor().backend().copy_3d(self.gpu.driver, self.raw, copy.describe(facts)) }
    }

    /// Copies from the host's bytes, whose rows and slices are `pitch` apart, and waits until that is done.
    pub fn upload_now(&self, to: Side, bytes: &[u8], pitch: [usize; 2], extent: [usize; 3]) -> Result {
        // SAFETY: the bytes are only read, and are borrowed until the stream is idle.
        let span = unsafe { Span::new(bytes.as_ptr().expose_provenance(), bytes.len()) };
        let from = Side::Linear { span, pitch, kind: self.gpu.driver.classify(span.address()).0 };
        let outcome = self.copy(&Copy::new(to, from, extent)?);
        outcome.and(self.synchronize())
    }

    /// # Safety
    /// Both addresses hold `size` bytes.
    pub(super) unsafe fn copy_bytes(&self, to: Address, from: Address, size: usize) -> Result {
        // SAFETY: the caller vouches for the addresses.
        unsafe { self.gpu.vendor().backend().copy_bytes(self.gpu.driver, self.raw, to, from, size) }
    }
}
