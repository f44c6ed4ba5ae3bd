//! Bindless images, which the application names by the driver's own arrays and handles.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::RwLock;

use super::relay::{Remote, relay};
use super::{Heap, ImageType, Rectangle, Sampler, usm};
use crate::core::Points;
use crate::core::context::Context;
use crate::core::device::DeviceRef;
use crate::core::event::Signal;
use crate::core::queue::{Queue, Request};
use crate::core::work::Operation;
use crate::error::{Result, ensure, error};
use crate::hip::{Array, Copy, MemoryKind, Pixels, Side, Texture};

/// A texture, and the image that it keeps alive unless it reads USM.
type Sampled = (Texture, Option<Arc<ImageMemory>>);

pub struct ImageMemory {
    device: DeviceRef,
    pub kind: ImageType,
    array: Array,
}

/// A copy names image memory and linear memory by the same kind of pointer, and only this table tells them apart.
static MEMORIES: RwLock<BTreeMap<usize, Arc<ImageMemory>>> = RwLock::new(BTreeMap::new());
static TEXTURES: RwLock<BTreeMap<usize, Sampled>> = RwLock::new(BTreeMap::new());

fn unknown(what: &str, handle: usize) -> crate::error::Error {
    error!(UR_RESULT_ERROR_INVALID_VALUE, "{handle:#x} is no live {what}")
}

pub fn allocate(device: DeviceRef, kind: ImageType) -> Result<usize> {
    let array = Heap::making_room(|| Array::new(device.gpu, kind.shape))?;
    let handle = array.native();
    MEMORIES.write().insert(handle, Arc::new(ImageMemory { device, kind, array }));
    Ok(handle)
}

pub fn find(handle: usize) -> Result<Arc<ImageMemory>> {
    MEMORIES.read().get(&handle).cloned().ok_or_else(|| unknown("image memory", handle))
}

pub fn free(context: &Context, handle: usize) -> Result {
    let fences = context.fences()?;
    let memory = MEMORIES.write().remove(&handle).ok_or_else(|| unknown("image memory", handle))?;
    memory.device.retire_after(fences, memory);
    Ok(())
}

/// A handle for reading and writing pixels. It lives as long as the memory.
pub fn surface(handle: usize) -> Result<usize> {
    find(handle)?.array.surface()
}

/// A handle for sampling image memory, or linear memory with rows `pitch` apart.
pub fn create_texture(
    device: DeviceRef,
    handle: usize,
    kind: ImageType,
    pitch: usize,
    sampler: &Sampler,
) -> Result<usize> {
    let memory = find(handle).ok();
    let pixels = match &memory {
        Some(memory) => Pixels::Array(&memory.array),
        None => {
            let region = Rectangle::with_any_pitch([0; 3], kind.shape.extent(), [pitch, 0])?;
            let usable = usm::check(handle, region.end)? != MemoryKind::Pageable && kind.shape.size[2] == 0;
            ensure!(
                usable,
                UR_RESULT_ERROR_INVALID_VALUE,
                "an image in linear memory is USM, with one or two dimensions"
            );
            Pixels::Linear { address: handle, pitch: pitch.max(region.extent()[0]), shape: kind.shape }
        }
    };
    let texture = Texture::new(device.gpu, pixels, sampler.sampling(&kind))?;
    let handle = texture.native();
    TEXTURES.write().insert(handle, (texture, memory));
    Ok(handle)
}

pub fn destroy_texture(device: DeviceRef, handle: usize) -> Result {
    let texture = TEXTURES.write().remove(&handle).ok_or_else(|| unknown("sampled image", handle))?;
    device.retire(texture);
    Ok(())
}

/// One end of a copy. `origin` counts bytes, rows and slices, and `pitch` is for linear memory.
pub struct Place {
    pub pointer: usize,
    pub origin: [usize; 3],
    pub pitch: [usize; 2],
}

impl Place {
    /// Its side of a copy, and the GPU that holds it if one does.
    fn resolve(&self, extent: [usize; 3]) -> Result<(Side, Option<DeviceRef>)> {
        if let Some(memory) = MEMORIES.read().get(&self.pointer) {
            return Ok((memory.kind.side(self.pointer, self.origin, extent)?, Some(memory.device)));
        }
        let region = Rectangle::with_any_pitch(self.origin, extent, self.pitch)?;
        let kind = usm::check(self.pointer, region.end)?;
        Ok((
            region.side(self.pointer, kind),
            usm::find(self.pointer)?
                .device
                .filter(|_| matches!(kind, MemoryKind::Device | MemoryKind::Joined)),
        ))
    }
}

pub fn copy(
    queue: &Queue,
    request: Request,
    from: &Place,
    to: &Place,
    extent: [usize; 3],
) -> Result<Option<Signal>> {
    if extent.contains(&0) {
        return queue.mark(request);
    }
    let ((from, source), (to, target)) = (from.resolve(extent)?, to.resolve(extent)?);
    let has_array = [from, to].iter().any(|side| matches!(side, Side::Array { .. }));
    let is_remote = [source, target].into_iter().flatten().any(|device| !Arc::ptr_eq(device, queue.device));
    if !(has_array && is_remote) {
        return queue.enqueue(request, &Operation::Copy(Copy { from, to, extent }).into());
    }
    let options = request.options;
    let beginning = queue.mark(Request::signalled(request.after))?;
    let [from, to] = [(from, source), (to, target)]
        .map(|(side, device)| Remote { side, device: device.unwrap_or(queue.device) });
    let after = beginning.map(|signal| Points::from(&signal.end)).unwrap_or_default();
    let arrival = relay(&queue.context, &after, from, to, extent)?;
    queue.mark(Request { after: &mut Points::from(&arrival), options })
}
