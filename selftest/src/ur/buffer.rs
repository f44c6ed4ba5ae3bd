//! Buffers, and the commands on them.

use std::cell::Cell;
use std::ptr::null_mut;

use ur_sys::*;

use super::{Address, Command, Gpu, Queue, Result};
use crate::command;

handle!(Buffer, ur_mem_handle_t, urMemRetain, urMemRelease);

/// Where a box of bytes lies in linear memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    pub origin: [usize; 3],
    pub row: usize,
    pub slice: usize,
}

impl Layout {
    /// The offset of one of the box's rows.
    pub fn offset(&self, y: usize, z: usize) -> usize {
        self.origin[0] + (self.origin[1] + y) * self.row + (self.origin[2] + z) * self.slice
    }
}

pub(super) fn point([x, y, z]: [usize; 3]) -> ur_rect_offset_t {
    ur_rect_offset_t { x: x as u64, y: y as u64, z: z as u64 }
}

pub(super) fn region([width, height, depth]: [usize; 3]) -> ur_rect_region_t {
    ur_rect_region_t { width: width as u64, height: height as u64, depth: depth as u64 }
}

impl Gpu {
    /// A buffer that starts with a copy of these bytes.
    #[track_caller]
    pub fn buffer(&self, flags: ur_mem_flags_t, bytes: &[u8]) -> Buffer {
        let host = Address(bytes.as_ptr() as usize);
        self.try_buffer(flags | UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER, bytes.len(), host).unwrap()
    }

    pub fn try_buffer(&self, flags: ur_mem_flags_t, size: usize, host: Address) -> Result<Buffer> {
        let stype = UR_STRUCTURE_TYPE_BUFFER_PROPERTIES;
        let properties = ur_buffer_properties_t { stype, pNext: null_mut(), pHost: host.pointer() };
        make!(urMemBufferCreate(self.context.0, flags, size, &properties)).map(Buffer)
    }
}

impl Buffer {
    pub fn size(&self) -> usize {
        info!(urMemGetInfo(self.0, UR_MEM_INFO_SIZE))
    }

    pub fn try_partition(&self, origin: usize, size: usize) -> Result<Self> {
        let part =
            ur_buffer_region_t { stype: UR_STRUCTURE_TYPE_BUFFER_REGION, origin, size, ..Default::default() };
        make!(urMemBufferPartition(self.0, UR_MEM_FLAG_READ_WRITE, UR_BUFFER_CREATE_TYPE_REGION, &part))
            .map(Self)
    }
}

/// A read and a write of a rectangle take the same arguments.
macro_rules! move_rect {
    ($function:ident, $queue:ident, $buffer:ident, $host:ident, $extent:ident) => {{
        let ((buffer, inner), (host, outer)) = ($buffer, $host);
        command!($function(
            $queue.0,
            buffer.0,
            false,
            point(inner.origin),
            point(outer.origin),
            region($extent),
            inner.row,
            inner.slice,
            outer.row,
            outer.slice,
            host.pointer(),
        ))
    }};
}

impl Queue {
    /// Reads a whole buffer with a blocking command.
    pub fn contents(&self, buffer: &Buffer) -> Vec<u8> {
        let mut bytes = vec![0_u8; buffer.size()];
        let (to, size) = (bytes.as_mut_ptr().cast(), bytes.len());
        command!(urEnqueueMemBufferRead(self.0, buffer.0, true, 0, size, to)).submit();
        bytes
    }

    pub fn read<'a>(&'a self, to: Address, (from, offset): (&'a Buffer, usize), size: usize) -> Command<'a> {
        command!(urEnqueueMemBufferRead(self.0, from.0, false, offset, size, to.pointer()))
    }

    pub fn write<'a>(&'a self, (to, offset): (&'a Buffer, usize), from: Address, size: usize) -> Command<'a> {
        command!(urEnqueueMemBufferWrite(self.0, to.0, false, offset, size, from.pointer()))
    }

    pub fn copy_buffer<'a>(
        &'a self,
        to: (&'a Buffer, usize),
        from: (&'a Buffer, usize),
        size: usize,
    ) -> Command<'a> {
        command!(urEnqueueMemBufferCopy(self.0, from.0.0, to.0.0, from.1, to.1, size))
    }

    pub fn fill_buffer<'a>(&'a self, to: (&'a Buffer, usize), pattern: &'a [u8], size: usize) -> Command<'a> {
        command!(urEnqueueMemBufferFill(self.0, to.0.0, pattern.as_ptr().cast(), pattern.len(), to.1, size))
    }

    pub fn read_rect<'a>(
        &'a self,
        to: (Address, Layout),
        from: (&'a Buffer, Layout),
        extent: [usize; 3],
    ) -> Command<'a> {
        move_rect!(urEnqueueMemBufferReadRect, self, from, to, extent)
    }

    pub fn write_rect<'a>(
        &'a self,
        to: (&'a Buffer, Layout),
        from: (Address, Layout),
        extent: [usize; 3],
    ) -> Command<'a> {
        move_rect!(urEnqueueMemBufferWriteRect, self, to, from, extent)
    }

    pub fn copy_rect<'a>(
        &'a self,
        to: (&'a Buffer, Layout),
        from: (&'a Buffer, Layout),
        extent: [usize; 3],
    ) -> Command<'a> {
        let ((target, to), (source, from)) = (to, from);
        command!(urEnqueueMemBufferCopyRect(
            self.0,
            source.0,
            target.0,
            point(from.origin),
            point(to.origin),
            region(extent),
            from.row,
            from.slice,
            to.row,
            to.slice,
        ))
    }

    /// Maps a range of bytes, and leaves its address in `mapped` when it is submitted.
    pub fn map<'a>(
        &'a self,
        (buffer, offset): (&'a Buffer, usize),
        size: usize,
        flags: ur_map_flags_t,
        blocking: bool,
        mapped: &'a Cell<Address>,
    ) -> Command<'a> {
        Command::new(move |count, waits, event| {
            let mapped = mapped.as_ptr().cast();
            ur!(urEnqueueMemBufferMap(
                self.0, buffer.0, blocking, flags, offset, size, count, waits, event, mapped
            ))
        })
    }

    pub fn unmap<'a>(&'a self, buffer: &'a Buffer, mapped: Address) -> Command<'a> {
        command!(urEnqueueMemUnmap(self.0, buffer.0, mapped.pointer()))
    }
}
