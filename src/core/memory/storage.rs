//! The memory behind a buffer or an image: a replica on each device that uses it, moved to where it is needed.

use std::sync::OnceLock;

use parking_lot::Mutex;

use super::residency::{Access, Tracker, WriteClaim};
use super::staged_copy::{DeviceSide, copy_through_host};
use super::{ImageType, Rectangle, pointer};
use crate::core::allocator::Block;
use crate::core::context::Context;
use crate::core::device::DeviceRef;
use crate::core::object::Shared;
use crate::core::observation::Submitting;
use crate::core::operation::Operation;
use crate::core::submit::{Request, Submitter};
use crate::core::{Fences, Point, Points};
use crate::error::{Result, error};
use crate::hip::{Allocation, Array, Copy, MemoryKind, Side, Span};

#[derive(Clone, std::marker::Copy)]
pub enum Layout {
    Linear { size: usize, kind: MemoryKind },
    Image(ImageType),
}

enum Replica {
    Block(Block),
    /// The application's memory, with its allocation if we are to free it.
    Imported(Span, Option<Allocation>),
    Array(Array),
}

/// The host's memory that a memory object starts from.
pub enum Contents<'a> {
    /// Bytes that are read before the object's creation returns, and where the contents lie in them.
    Copied(&'a [u8], Rectangle),
    /// Packed bytes, which the application has lent for the object's life. They are read at its first use.
    Lent(Span),
}

/// The first contents, until a device has them.
enum Initial {
    Packed(Vec<u8>),
    Lent(Span),
}

pub struct Storage {
    pub context: Shared<Context>,
    pub layout: Layout,
    /// By the device's place in the context, or one for all.
    replicas: Box<[OnceLock<Replica>]>,
    /// `None` where there is one replica, which always has the contents.
    residency: Option<Tracker>,
    initial: Mutex<Option<Initial>>,
}

impl Layout {
    /// Bytes in a row, rows and slices.
    pub fn extent(&self) -> [usize; 3] {
        match self {
            Self::Linear { size, .. } => [*size, 1, 1],
            Self::Image(kind) => kind.shape.extent(),
        }
    }
}

impl Storage {
    fn empty(context: Shared<Context>, layout: Layout) -> Self {
        let is_everywhere = matches!(layout, Layout::Linear { kind, .. } if kind != MemoryKind::Device);
        let count = if is_everywhere { 1 } else { context.devices().len() };
        let replicas = (0..count).map(|_| OnceLock::new()).collect();
        Self { context, layout, replicas, residency: None, initial: Mutex::default() }
    }

    pub fn new(context: Shared<Context>, layout: Layout, contents: Option<Contents>) -> Result<Self> {
        let mut storage = Self::empty(context, layout);
        let (count, device) = (storage.replicas.len(), storage.context.host_member().device);
        if count == 1 {
            storage.replica(device)?;
        }
        let initial = match contents {
            Some(Contents::Copied(bytes, rectangle)) if count == 1 => {
                storage.upload(device, bytes, rectangle)?;
                None
            }
            Some(Contents::Copied(bytes, rectangle)) => Some(Initial::Packed(rectangle.pack(bytes))),
            Some(Contents::Lent(span)) => Some(Initial::Lent(span)),
            None => None,
        };
        storage.residency = (count > 1 || initial.is_some()).then(|| Tracker::new(count, None));
        *storage.initial.get_mut() = initial;
        Ok(storage)
    }

    /// Wraps the application's linear memory, which is on `device`. `adopt` gives the allocation if we are to free it.
    pub fn imported(
        context: Shared<Context>,
        device: DeviceRef,
        span: Span,
        kind: MemoryKind,
        adopt: impl FnOnce() -> Option<Allocation>,
    ) -> Result<Self> {
        Self::of_replica(context, device, Layout::Linear { size: span.len(), kind }, || {
            Replica::Imported(span, adopt())
        })
    }

    pub fn of_array(
        context: Shared<Context>,
        device: DeviceRef,
        kind: ImageType,
        array: impl FnOnce() -> Array,
    ) -> Result<Self> {
        Self::of_replica(context, device, Layout::Image(kind), || Replica::Array(array()))
    }

    /// `replica` is called last, so that a refusal frees nothing of the application's.
    fn of_replica(
        context: Shared<Context>,
        device: DeviceRef,
        layout: Layout,
        replica: impl FnOnce() -> Replica,
    ) -> Result<Self> {
        context.expose()?;
        let is_on_device = !matches!(layout, Layout::Linear { kind, .. } if kind != MemoryKind::Device);
        let index = if is_on_device { context.index_of(device)? } else { 0 };
        let mut storage = Self::empty(context, layout);
        storage.replicas[index] = replica().into();
        storage.residency =
            (storage.replicas.len() > 1).then(|| Tracker::new(storage.replicas.len(), Some(index)));
        Ok(storage)
    }

    fn index_of(&self, device: DeviceRef) -> Result<usize> {
        let index = self.context.index_of(device)?;
        Ok(if self.replicas.len() == 1 { 0 } else { index })
    }

    fn replica(&self, device: DeviceRef) -> Result<&Replica> {
        let cell = &self.replicas[self.index_of(device)?];
        if let Some(replica) = cell.get() {
            return Ok(replica);
        }
        let replica = match self.layout {
            Layout::Linear { size, kind } => {
                Replica::Block(self.context.member(device)?.heap.allocate(device, kind, size, None)?)
            }
            Layout::Image(kind) => Replica::Array(device.reclaiming(|| Array::new(device.gpu, kind.shape))?),
        };
        if let Err(Replica::Block(needless)) = cell.set(replica) {
            needless.free_without_waiting(Fences::default());
        }
        Ok(cell.wait())
    }

    /// A buffer's bytes on a device.
    pub fn span(&self, device: DeviceRef) -> Result<Span> {
        match self.replica(device)? {
            Replica::Block(block) => Ok(block.span()),
            Replica::Imported(span, _) => Ok(*span),
            Replica::Array(_) => {
                Err(error!(UR_RESULT_ERROR_INVALID_MEM_OBJECT, "the memory object is an image, not a buffer"))
            }
        }
    }

    /// Whether each device works on a copy that we allocated in its own memory.
    pub fn is_device_memory(&self) -> bool {
        let is_imported = |replica: &OnceLock<Replica>| matches!(replica.get(), Some(Replica::Imported(..)));
        matches!(self.layout, Layout::Linear { kind: MemoryKind::Device, .. })
            && !self.replicas.iter().any(is_imported)
    }

    /// What a kernel takes for it: an address, or an image's surface.
    pub fn kernel_argument(&self, device: DeviceRef) -> Result<usize> {
        match self.replica(device)? {
            Replica::Array(array) => device.reclaiming(|| array.surface()),
            _ => Ok(self.span(device)?.address()),
        }
    }

    /// One side of a copy. `origin` counts bytes, rows and slices.
    pub fn side(&self, device: DeviceRef, origin: [usize; 3]) -> Result<Side> {
        Ok(match (self.replica(device)?, self.layout) {
            (Replica::Array(array), _) => Side::Array { array: array.reference(), origin },
            (_, Layout::Linear { kind, .. }) => Side::flat(self.span(device)?.skip(origin[0])?, kind),
            (_, Layout::Image(_)) => unreachable!("an image's replicas are arrays"),
        })
    }

    fn upload(&self, device: DeviceRef, bytes: &[u8], rectangle: Rectangle) -> Result {
        let to = self.side(device, [0; 3])?;
        device.run_now(|stream| {
            stream.upload_now(to, &bytes[rectangle.start..], rectangle.pitch(), self.layout.extent())
        })
    }

    /// Gives the first contents, if there are any, to the first device that needs them.
    fn upload_initial(&self, device: DeviceRef) -> Result {
        let Some(initial) = self.initial.lock().take() else { return Ok(()) };
        let extent = self.layout.extent();
        let upload = || match &initial {
            Initial::Packed(bytes) => self.upload(device, bytes, Rectangle::new([0; 3], extent, [0; 2])?),
            Initial::Lent(span) => {
                let copy = Copy::new(
                    self.side(device, [0; 3])?,
                    Side::flat(*span, pointer::find(span.address())?.kind),
                    extent,
                )?;
                device.run_now(|stream| stream.copy(&copy))
            }
        };
        upload().inspect_err(|_| *self.initial.lock() = Some(initial))
    }

    /// Whether a command may have to wait for the contents to come to its device.
    pub fn can_move(&self) -> bool {
        self.residency.is_some()
    }

    /// Makes the queue's device hold the contents, for a command that comes after `after`, and adds to `after`
    /// whatever that command must then wait for.
    pub(super) fn bring_to(
        &self,
        queue: &Submitter,
        writes: bool,
        after: &mut Points,
    ) -> Result<Option<WriteClaim<'_>>> {
        self.bring(queue.device, if writes { Access::Write } else { Access::Read }, after, |after, copy| {
            Ok(queue
                .submit_operation(Request::step(after), &Operation::Copy(copy))?
                .map(|completion| completion.end))
        })
    }

    /// Makes the device hold the contents now, and returns their address or array for native code to use.
    pub fn export(&self, device: DeviceRef) -> Result<usize> {
        device.streams.expose()?;
        let mut arrival = Points::default();
        self.bring(device, Access::Export, &mut arrival, |after, copy| {
            device.copy_on_spare_stream(after, &copy).map(Some)
        })?;
        arrival.wait(false)?;
        match self.replica(device)? {
            Replica::Array(array) => Ok(array.native()),
            _ => Ok(self.span(device)?.address()),
        }
    }

    fn bring(
        &self,
        device: DeviceRef,
        access: Access,
        after: &mut Points,
        send: impl FnOnce(&Points, Copy) -> Result<Option<Point>>,
    ) -> Result<Option<WriteClaim<'_>>> {
        let Some(residency) = &self.residency else { return Ok(None) };
        residency.acquire(self.index_of(device)?, access, after, |source, after| {
            let _own = Submitting::own_work();
            let Some(source) = source.and_then(|index| self.context.devices().nth(index)) else {
                return self.upload_initial(device).map(|()| None);
            };
            // Commands on other parts of the object need not be in the wait list, so all of the source's count.
            let mut earlier = after.clone();
            source.streams.add_ends(&mut earlier)?;
            let (to, from, extent) =
                (self.side(device, [0; 3])?, self.side(source, [0; 3])?, self.layout.extent());
            match self.layout {
                Layout::Linear { .. } => send(&earlier, Copy::new(to, from, extent)?),
                Layout::Image(_) => {
                    let (to, from) =
                        (DeviceSide { side: to, device }, DeviceSide { side: from, device: source });
                    copy_through_host(&self.context, &earlier, to, from, extent).map(Some)
                }
            }
        })
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let replicas = std::mem::take(&mut self.replicas);
        let Ok(fences) = self.context.fences() else {
            // With no way to learn when it is safe, the memory has to stay.
            return std::mem::forget(replicas);
        };
        for (replica, device) in replicas.into_iter().zip(self.context.devices()) {
            match replica.into_inner() {
                Some(Replica::Block(block)) => block.free(fences.clone()),
                Some(Replica::Imported(_, Some(allocation))) => {
                    device.allocator.release_now(fences.clone(), allocation)
                }
                Some(Replica::Array(array)) => device.retire_after(fences.clone(), array),
                Some(Replica::Imported(_, None)) | None => {}
            }
        }
    }
}
