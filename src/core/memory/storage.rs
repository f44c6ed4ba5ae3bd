//! The memory behind a buffer or an image: a replica on each device that uses it, moved to where it is needed.

use std::sync::OnceLock;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::heap::{Block, Doomed};
use super::relay::{Remote, relay};
use super::{Heap, ImageType, Rectangle, usm};
use crate::core::context::Context;
use crate::core::device::DeviceRef;
use crate::core::object::Shared;
use crate::core::queue::{Queue, Request};
use crate::core::work::Operation;
use crate::core::{Point, Points};
use crate::error::Result;
use crate::hip::{Address, Allocation, Array, Copy, MemoryKind, Side};

#[derive(Clone, Copy)]
pub enum Layout {
    Linear { size: usize, kind: MemoryKind },
    Image(ImageType),
}

enum Replica {
    Block(Block),
    /// The application's memory, with its allocation if we are to free it.
    Imported(Address, Option<Allocation>),
    Array(Array),
}

/// Whether a device's replica holds the contents.
#[derive(Clone)]
enum Currency {
    Stale,
    /// It does, after the point at which they arrive, if they were sent for.
    Current(Option<Point>),
}

struct Whereabouts {
    devices: Vec<Currency>,
    /// The first contents, until a device has them.
    initial: Option<Initial>,
    /// A thread is sending the contents to a device. Until it has, nothing else here changes.
    moving: bool,
}

enum Initial {
    Packed(Vec<u8>),
    /// In the application's memory, which it has lent for the object's life.
    Lent(Address),
}

pub struct Storage {
    pub context: Shared<Context>,
    pub layout: Layout,
    /// By the device's place in the context, or one for all.
    replicas: Box<[OnceLock<Replica>]>,
    /// `None` where there is one replica, which always has the contents.
    whereabouts: Option<Mutex<Whereabouts>>,
    moved: Condvar,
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
    /// `contents` is the host's memory to start from, and where the bytes lie in it. It is read before this returns,
    /// or at first use if it is `lent` and packed.
    pub fn new(
        context: Shared<Context>,
        layout: Layout,
        contents: Option<(&[u8], Rectangle)>,
        lent: bool,
    ) -> Result<Self> {
        let on_host = matches!(layout, Layout::Linear { kind: MemoryKind::Pinned, .. });
        let count = if on_host { 1 } else { context.devices().len() };
        let mut storage = Self {
            context,
            layout,
            replicas: (0..count).map(|_| OnceLock::new()).collect(),
            whereabouts: None,
            moved: Condvar::new(),
        };
        if count == 1 {
            storage.replica(storage.context.host_member().device)?;
        }
        if count > 1 || lent {
            let keep = |(bytes, rectangle): (&[u8], Rectangle)| {
                if lent {
                    Initial::Lent(bytes.as_ptr() as Address)
                } else {
                    Initial::Packed(rectangle.pack(bytes))
                }
            };
            storage.whereabouts = Some(Mutex::new(Whereabouts {
                devices: vec![Currency::Stale; count],
                initial: contents.map(keep),
                moving: false,
            }));
        } else if let Some((bytes, rectangle)) = contents {
            storage.upload(storage.context.host_member().device, bytes.as_ptr() as Address, rectangle)?;
        }
        Ok(storage)
    }

    /// Wraps the application's linear memory, which is on `device`.
    pub fn imported(
        context: Shared<Context>,
        device: DeviceRef,
        range: std::ops::Range<Address>,
        kind: MemoryKind,
        owned: bool,
    ) -> Result<Self> {
        let layout = Layout::Linear { size: range.len(), kind };
        let replica =
            || Replica::Imported(range.start, owned.then(|| Allocation::adopt(device.gpu, kind, range)));
        Self::of_replica(context, device, layout, replica)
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
        let everywhere = matches!(layout, Layout::Linear { kind, .. } if kind != MemoryKind::Device);
        let (count, index) =
            if everywhere { (1, 0) } else { (context.devices().len(), context.index_of(device)?) };
        let mut replicas: Box<[_]> = (0..count).map(|_| OnceLock::new()).collect();
        let mut devices = vec![Currency::Stale; count];
        (replicas[index], devices[index]) = (replica().into(), Currency::Current(None));
        Ok(Self {
            context,
            layout,
            replicas,
            whereabouts: (count > 1)
                .then(|| Mutex::new(Whereabouts { devices, initial: None, moving: false })),
            moved: Condvar::new(),
        })
    }

    fn replica(&self, device: DeviceRef) -> Result<&Replica> {
        let index = self.context.index_of(device)?;
        let cell = &self.replicas[index % self.replicas.len()];
        if let Some(replica) = cell.get() {
            return Ok(replica);
        }
        let replica = match self.layout {
            Layout::Linear { size, kind } => {
                Replica::Block(self.context.member(device)?.heap.allocate(device, kind, size, None)?)
            }
            Layout::Image(kind) => Replica::Array(Heap::making_room(|| Array::new(device.gpu, kind.shape))?),
        };
        if let Err(Replica::Block(needless)) = cell.set(replica) {
            needless.free(Points::default());
        }
        Ok(cell.wait())
    }

    /// A buffer's address on a device, or an image's array.
    pub fn native(&self, device: DeviceRef) -> Result<usize> {
        Ok(match self.replica(device)? {
            Replica::Block(block) => block.address(),
            Replica::Imported(address, _) => *address,
            Replica::Array(array) => array.native(),
        })
    }

    /// What a kernel takes for it: an address, or an image's surface.
    pub fn kernel_argument(&self, device: DeviceRef) -> Result<usize> {
        match self.replica(device)? {
            Replica::Array(array) => array.surface(),
            _ => self.native(device),
        }
    }

    /// All of it, as one side of a copy.
    fn whole(&self, device: DeviceRef) -> Result<Side> {
        let native = self.native(device)?;
        Ok(match self.layout {
            Layout::Linear { kind, .. } => Side::flat(native, kind),
            Layout::Image(kind) => Side::Array { array: native, shape: kind.shape, origin: [0; 3] },
        })
    }

    fn upload(&self, device: DeviceRef, address: Address, rectangle: Rectangle) -> Result {
        let from = rectangle.side(address, usm::find(address)?.kind);
        let copy = Copy { to: self.whole(device)?, from, extent: self.layout.extent() };
        device.run_now(|stream| stream.copy(&copy))
    }

    /// Makes the queue's device hold the contents, for a command that comes after `after`, and adds to `after`
    /// whatever that command must then wait for.
    #[inline]
    pub fn bring_to(&self, queue: &Queue, writes: bool, after: &mut Points) -> Result {
        self.bring(queue.device, writes, after, |mut after, copy| {
            Ok(queue
                .enqueue(Request::signalled(&mut after), &Operation::Copy(copy).into())?
                .map(|signal| signal.end))
        })
    }

    /// Makes the device hold the contents now, for native code to use.
    pub fn export(&self, device: DeviceRef) -> Result<usize> {
        device.streams.expose()?;
        let mut arrival = Points::default();
        self.bring(device, false, &mut arrival, |after, copy| device.copy_aside(&after, &copy).map(Some))?;
        arrival.wait(false)?;
        self.native(device)
    }

    /// Runs `send`, which may block, with the lock released.
    fn moving<T>(&self, whereabouts: &mut MutexGuard<Whereabouts>, send: impl FnOnce() -> T) -> T {
        whereabouts.moving = true;
        let mut whereabouts = scopeguard::guard(whereabouts, |whereabouts| {
            whereabouts.moving = false;
            self.moved.notify_all();
        });
        MutexGuard::unlocked(&mut whereabouts, send)
    }

    fn bring(
        &self,
        device: DeviceRef,
        writes: bool,
        after: &mut Points,
        send: impl FnOnce(Points, Copy) -> Result<Option<Point>>,
    ) -> Result {
        let Some(whereabouts) = &self.whereabouts else { return Ok(()) };
        let (index, to) = (self.context.index_of(device)? % self.replicas.len(), self.whole(device)?);
        let is_current = |currency: &Currency| matches!(currency, Currency::Current(_));
        let mut whereabouts = whereabouts.lock();
        self.moved
            .wait_while(&mut whereabouts, |it| it.moving && (writes || !is_current(&it.devices[index])));
        if let Some(initial) = &whereabouts.initial {
            let address = match initial {
                Initial::Packed(bytes) => bytes.as_ptr() as Address,
                Initial::Lent(address) => *address,
            };
            let packed = Rectangle::new([0; 3], self.layout.extent(), [0; 2])?;
            self.moving(&mut whereabouts, || self.upload(device, address, packed))?;
            whereabouts.initial = None;
        }
        if !is_current(&whereabouts.devices[index]) {
            let source =
                self.context.devices().zip(&whereabouts.devices).find(|(_, currency)| is_current(currency));
            let arrival = match source.map(|(source, _)| source) {
                None => None,
                Some(source) => self.moving(&mut whereabouts, || {
                    // Commands on other parts of the object need not be in the wait list, so all of them count.
                    let mut earlier = after.clone();
                    source.streams.add_fences(&mut earlier)?;
                    let (from, extent) = (self.whole(source)?, self.layout.extent());
                    match self.layout {
                        Layout::Linear { .. } => send(earlier, Copy { to, from, extent }),
                        Layout::Image(_) => relay(
                            &self.context,
                            &earlier,
                            Remote { side: from, device: source },
                            Remote { side: to, device },
                            extent,
                        )
                        .map(Some),
                    }
                })?,
            };
            whereabouts.devices[index] = Currency::Current(arrival);
        }
        // A write also waits for copies that are still on their way from this replica to others.
        for (other, currency) in
            whereabouts.devices.iter_mut().enumerate().filter(|(other, _)| writes || *other == index)
        {
            if let Currency::Current(Some(arrival)) = currency {
                after.add(arrival);
            }
            if other != index {
                *currency = Currency::Stale;
            }
        }
        Ok(())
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
                    drop(Doomed { fences: fences.clone(), _allocation: allocation })
                }
                Some(Replica::Array(array)) => device.retire_after(fences.clone(), array),
                Some(Replica::Imported(_, None)) | None => {}
            }
        }
    }
}
