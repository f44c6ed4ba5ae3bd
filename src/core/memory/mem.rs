//! Memory objects, and the commands on buffers.

use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::smallvec;
use ur_sys::*;

use super::storage::{Contents, Layout};
use super::{Rectangle, Storage, Use, Work, usm};
use crate::core::Fences;
use crate::core::allocator::Block;
use crate::core::completion::Completion;
use crate::core::context::Context;
use crate::core::device::DeviceRef;
use crate::core::object::Shared;
use crate::core::operation::Operation;
use crate::core::submit::{Request, Submitter};
use crate::error::{Result, ensure, error};
use crate::hip::{Address, Allocation, Copy, Fill, Gpu, MemoryKind, Side, Span};

const ACCESS: ur_mem_flags_t = UR_MEM_FLAG_READ_WRITE | UR_MEM_FLAG_READ_ONLY | UR_MEM_FLAG_WRITE_ONLY;

/// A buffer, a part of one, or an image.
pub struct Mem {
    pub storage: Arc<Storage>,
    pub offset: usize,
    pub size: usize,
    /// The access flags bind kernels only.
    pub flags: ur_mem_flags_t,
    /// The application's own memory, in which the buffer is mapped.
    host: Option<Span>,
    is_part: bool,
    mappings: Mutex<Vec<Mapping>>,
}

struct Mapping {
    span: Span,
    region: Rectangle,
    writes_back: bool,
    staging: Option<Block>,
}

/// One end of a copy, with the memory object that it lies in.
pub struct CopySide {
    pub side: Side,
    pub storage: Option<Arc<Storage>>,
}

impl CopySide {
    /// A region of memory that the application names by a pointer.
    pub fn pointer(memory: Span, region: &Rectangle) -> Result<Self> {
        let kind = usm::check(memory.address(), region.end.max(1))?;
        Ok(Self { side: region.side(memory, kind)?, storage: None })
    }

    pub fn copy_from(self, from: Self, extent: [usize; 3]) -> Result<Work> {
        let operation = Operation::Copy(Copy::new(self.side, from.side, extent)?);
        let uses = [(from.storage, false), (self.storage, true)].into_iter();
        Ok(Work {
            local_accessors: None,
            operation,
            uses: uses.filter_map(|(storage, writes)| Some(Use { storage: storage?, writes })).collect(),
        })
    }
}

impl Mem {
    pub fn whole(storage: Storage, flags: ur_mem_flags_t) -> Self {
        let (size, storage) = (storage.layout.extent().iter().product(), Arc::new(storage));
        Self { storage, offset: 0, size, flags, host: None, is_part: false, mappings: Mutex::default() }
    }

    pub fn buffer(
        context: Shared<Context>,
        flags: ur_mem_flags_t,
        size: usize,
        contents: Option<Contents>,
    ) -> Result<Self> {
        let kind =
            if flags & UR_MEM_FLAG_ALLOC_HOST_POINTER != 0 { MemoryKind::Pinned } else { MemoryKind::Device };
        let largest = context
            .devices()
            .try_fold(0, |largest, device| device.total_memory().map(|bytes| bytes.max(largest)))?;
        ensure!(
            (1..=largest).contains(&size),
            UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
            "a buffer has from 1 to {largest} bytes, not {size}"
        );
        let host = if let Some(Contents::Lent(span)) = contents { Some(span) } else { None };
        let mut buffer = Self::whole(Storage::new(context, Layout::Linear { size, kind }, contents)?, flags);
        buffer.host = host;
        Ok(buffer)
    }

    /// Wraps the driver's memory from the start of `memory` to the end of its allocation. If the buffer is to free
    /// that, `adopt` takes it over.
    pub fn imported(
        context: Shared<Context>,
        memory: Span,
        adopt: Option<impl FnOnce(&'static Gpu, MemoryKind, Span) -> Allocation>,
    ) -> Result<Self> {
        let address = memory.address();
        let found = usm::find(address)?;
        let unknown = || error!(UR_RESULT_ERROR_INVALID_MEM_OBJECT, "{address:#x} is not memory of a GPU's");
        let device = found.device.ok_or_else(unknown)?;
        ensure!(
            adopt.is_none() || found.range.is_none(),
            UR_RESULT_ERROR_INVALID_MEM_OBJECT,
            "a buffer cannot own USM memory"
        );
        let end = found.range.map_or_else(|| device.gpu.allocation_around(address), Ok)?.end;
        let span = memory.part(0, end.saturating_sub(address))?;
        let adopt = || adopt.map(|adopt| adopt(device.gpu, found.kind, span));
        Ok(Self::whole(Storage::imported(context, device, span, found.kind, adopt)?, UR_MEM_FLAG_READ_WRITE))
    }

    pub fn part(&self, flags: ur_mem_flags_t, offset: usize, size: usize) -> Result<Self> {
        self.kind()?;
        ensure!(!self.is_part, UR_RESULT_ERROR_INVALID_MEM_OBJECT, "a sub-buffer cannot be divided again");
        let (ours, theirs) = (self.flags & ACCESS, flags & ACCESS);
        let narrows = ours == 0 || ours & UR_MEM_FLAG_READ_WRITE != 0 || theirs & !ours == 0;
        ensure!(
            narrows && flags == theirs,
            UR_RESULT_ERROR_INVALID_VALUE,
            "a sub-buffer's flags can only narrow its parent's access"
        );
        let fits = size > 0 && offset.checked_add(size).is_some_and(|end| end <= self.size);
        ensure!(
            fits,
            UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
            "{size} bytes from {offset} are no part of a buffer of {}",
            self.size
        );
        Ok(Self {
            storage: self.storage.clone(),
            offset,
            size,
            flags: if theirs == 0 { ours } else { theirs },
            host: self.host.map(|host| host.skip(offset)).transpose()?,
            is_part: true,
            mappings: Mutex::default(),
        })
    }

    fn kind(&self) -> Result<MemoryKind> {
        match self.storage.layout {
            Layout::Linear { kind, .. } => Ok(kind),
            Layout::Image(_) => {
                Err(error!(UR_RESULT_ERROR_INVALID_MEM_OBJECT, "the memory object is an image, not a buffer"))
            }
        }
    }

    /// The buffer's bytes on a device, if it holds the region.
    fn base(&self, device: DeviceRef, region: &Rectangle) -> Result<Span> {
        self.kind()?;
        let (start, end, size) = (region.start, region.end, self.size);
        ensure!(
            end <= size,
            UR_RESULT_ERROR_INVALID_SIZE,
            "bytes {start} to {end} pass the end of a buffer of {size}"
        );
        self.storage.span(device)?.part(self.offset, size)
    }

    pub fn end(&self, device: DeviceRef, region: &Rectangle) -> Result<CopySide> {
        Ok(CopySide {
            side: region.side(self.base(device, region)?, self.kind()?)?,
            storage: Some(self.storage.clone()),
        })
    }

    pub fn read(&self, device: DeviceRef, region: &Rectangle, to: Span, host: &Rectangle) -> Result<Work> {
        let from = self.end(device, region)?;
        CopySide::pointer(to, host)?.copy_from(from, region.extent())
    }

    pub fn write(&self, device: DeviceRef, region: &Rectangle, from: Span, host: &Rectangle) -> Result<Work> {
        self.end(device, region)?.copy_from(CopySide::pointer(from, host)?, region.extent())
    }

    pub fn copy_from(
        &self,
        device: DeviceRef,
        region: &Rectangle,
        source: &Self,
        from: &Rectangle,
    ) -> Result<Work> {
        let work = self.end(device, region)?.copy_from(source.end(device, from)?, region.extent())?;
        let overlap = Arc::ptr_eq(&self.storage, &source.storage)
            && region.shifted(self.offset).overlaps(&from.shifted(source.offset));
        ensure!(!overlap, UR_RESULT_ERROR_OVERLAPPING_REGIONS, "a copy's source and destination overlap");
        Ok(work)
    }

    pub fn fill(&self, device: DeviceRef, offset: usize, size: usize, pattern: &[u8]) -> Result<Work> {
        let period = pattern.len();
        ensure!(
            period.is_power_of_two() && size > 0 && (size | offset).is_multiple_of(period),
            UR_RESULT_ERROR_INVALID_SIZE,
            "a buffer is filled with whole, aligned patterns whose size is a power of two, not with {size} bytes from {offset} in patterns of {period}"
        );
        let span = self.base(device, &Rectangle::flat(offset, size)?)?.skip(offset)?;
        let uses = smallvec![Use { storage: self.storage.clone(), writes: true }];
        Ok(Work {
            local_accessors: None,
            operation: Operation::Fill(Fill::new(span, self.kind()?, size, [size, 1], pattern)?),
            uses,
        })
    }

    /// Shows a region to the host: in the application's own memory, in place if the buffer is pinned, or else in
    /// pinned memory borrowed until the unmap.
    pub fn map(
        &self,
        queue: &Submitter,
        request: Request,
        flags: ur_map_flags_t,
        region: Rectangle,
    ) -> Result<(Address, Option<Completion>)> {
        let (device, size) = (queue.device, region.extent()[0]);
        ensure!(size > 0, UR_RESULT_ERROR_INVALID_SIZE, "cannot map zero bytes");
        let base = self.base(device, &region)?;
        let in_place = self.host.is_none() && self.kind()? != MemoryKind::Device;
        let (span, staging) = match self.host.or(in_place.then_some(base)) {
            Some(base) => (base.skip(region.start)?, None),
            None => {
                let block =
                    queue.context.member(device)?.heap.allocate(device, MemoryKind::Pinned, size, None)?;
                (block.span(), Some(block))
            }
        };
        let work = if in_place || flags & UR_MAP_FLAG_WRITE_INVALIDATE_REGION != 0 {
            Ok(Operation::Nothing.into())
        } else {
            self.read(device, &region, span, &Rectangle::flat(0, size)?)
        };
        match work.and_then(|work| work.submit_to(queue, request)) {
            Ok(completion) => {
                let writes_back = !in_place && flags != UR_MAP_FLAG_READ;
                self.mappings.lock().push(Mapping { span, region, writes_back, staging });
                Ok((span.address(), completion))
            }
            Err(cause) => {
                self.give_back(staging);
                Err(cause)
            }
        }
    }

    pub fn unmap(&self, queue: &Submitter, request: Request, address: Address) -> Result<Option<Completion>> {
        let mapping = self.mappings.lock().extract_if(.., |mapping| mapping.span.address() == address).next();
        let mapping = mapping.ok_or_else(|| {
            error!(UR_RESULT_ERROR_INVALID_MEM_OBJECT, "the buffer is not mapped at {address:#x}")
        })?;
        let work = match mapping.writes_back {
            true => Rectangle::flat(0, mapping.region.extent()[0])
                .and_then(|host| self.write(queue.device, &mapping.region, mapping.span, &host)),
            false => Ok(Operation::Nothing.into()),
        };
        let outcome = work.and_then(|work| work.submit_to(queue, request));
        match outcome {
            Ok(_) => self.give_back(mapping.staging),
            Err(_) => self.mappings.lock().push(mapping),
        }
        outcome
    }

    /// Returns a mapping's borrowed memory, for use after the work that is queued on it.
    fn give_back(&self, staging: Option<Block>) {
        let Some(block) = staging else { return };
        let mut fences = Fences::default();
        match self.storage.context.devices().try_for_each(|device| device.streams.add_fence(&mut fences)) {
            Ok(()) => block.free_without_waiting(fences),
            Err(_) => std::mem::forget(block),
        }
    }
}

impl Drop for Mem {
    fn drop(&mut self) {
        for mapping in std::mem::take(self.mappings.get_mut()) {
            self.give_back(mapping.staging);
        }
    }
}
