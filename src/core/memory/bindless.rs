//! Bindless images, which the application names by the driver's own arrays and handles.

use std::sync::Arc;

use super::staged_copy::{DeviceSide, copy_through_host};
use super::{ImageType, Rectangle, Sampler, usm};
use crate::core::Points;
use crate::core::completion::Completion;
use crate::core::context::Context;
use crate::core::device::{DeviceRef, ImageMemory};
use crate::core::operation::Operation;
use crate::core::platform::Platform;
use crate::core::submit::{Request, Submitter};
use crate::error::{Result, ensure, error};
use crate::hip::{Array, Copy, MemoryKind, Pixels, Side, Span, Texture};

fn unknown(what: &str, handle: usize) -> crate::error::Error {
    error!(UR_RESULT_ERROR_INVALID_VALUE, "{handle:#x} is no live {what}")
}

pub fn allocate(device: DeviceRef, kind: ImageType) -> Result<usize> {
    let array = device.reclaiming(|| Array::new(device.gpu, kind.shape))?;
    let handle = array.native();
    device.live.images.insert(handle, Arc::new(ImageMemory { kind, array }));
    Ok(handle)
}

/// A copy names image memory and linear memory by the same kind of pointer, and only this tells them apart.
fn look_up(handle: usize) -> Option<(DeviceRef, Arc<ImageMemory>)> {
    Platform::find_on_devices(|device| Some(device.live.images.get(&handle)?.clone()))
}

pub fn find(handle: usize) -> Result<(DeviceRef, Arc<ImageMemory>)> {
    look_up(handle).ok_or_else(|| unknown("image memory", handle))
}

pub fn free(context: &Context, handle: usize) -> Result {
    let fences = context.fences()?;
    let (device, (_, memory)) = Platform::find_on_devices(|device| device.live.images.remove(&handle))
        .ok_or_else(|| unknown("image memory", handle))?;
    device.retire_after(fences, memory);
    Ok(())
}

/// A handle for reading and writing pixels. It lives as long as the memory.
pub fn surface(handle: usize) -> Result<usize> {
    let (device, memory) = find(handle)?;
    device.reclaiming(|| memory.array.surface())
}

/// A handle for sampling image memory, or linear memory with rows `pitch` apart.
pub fn create_texture(
    device: DeviceRef,
    span: Span,
    kind: ImageType,
    pitch: usize,
    sampler: &Sampler,
) -> Result<usize> {
    let memory = look_up(span.address()).map(|(_, memory)| memory);
    let pixels = match &memory {
        Some(memory) => Pixels::Array(&memory.array),
        None => {
            let region = Rectangle::with_any_pitch([0; 3], kind.shape.extent(), [pitch, 0])?;
            let usable =
                usm::check(span.address(), region.end)? != MemoryKind::Pageable && kind.shape.size[2] == 0;
            ensure!(
                usable,
                UR_RESULT_ERROR_INVALID_VALUE,
                "an image in linear memory is USM, with one or two dimensions"
            );
            Pixels::Linear { span, pitch: pitch.max(region.extent()[0]), shape: kind.shape }
        }
    };
    let sampling = sampler.sampling(device.gpu, &kind)?;
    let texture = device.reclaiming(|| Texture::new(device.gpu, pixels, sampling))?;
    let handle = texture.native();
    device.live.textures.insert(handle, (texture, memory));
    Ok(handle)
}

pub fn destroy_texture(device: DeviceRef, handle: usize) -> Result {
    // Two GPUs may give out the same handle, so the device that is named comes first.
    let own = device.live.textures.remove(&handle).map(|texture| (device, texture));
    let found = own.or_else(|| Platform::find_on_devices(|device| device.live.textures.remove(&handle)));
    let (device, texture) = found.ok_or_else(|| unknown("sampled image", handle))?;
    device.retire(texture);
    Ok(())
}

/// One end of a copy. `origin` counts bytes, rows and slices, and `pitch` is for linear memory.
pub struct Place {
    pub pointer: Span,
    pub origin: [usize; 3],
    pub pitch: [usize; 2],
}

impl Place {
    /// Its side of a copy, and the GPU that holds it if one does.
    fn resolve(&self, extent: [usize; 3]) -> Result<(Side, Option<DeviceRef>)> {
        let address = self.pointer.address();
        if let Some((device, memory)) = look_up(address) {
            return Ok((Side::Array { array: memory.array.reference(), origin: self.origin }, Some(device)));
        }
        let region = Rectangle::with_any_pitch(self.origin, extent, self.pitch)?;
        let kind = usm::check(address, region.end)?;
        let device = usm::find(address)?
            .device
            .filter(|_| matches!(kind, MemoryKind::Device | MemoryKind::MultiMapped));
        Ok((region.side(self.pointer, kind)?, device))
    }
}

pub fn copy(
    queue: &Submitter,
    request: Request,
    from: &Place,
    to: &Place,
    extent: [usize; 3],
) -> Result<Option<Completion>> {
    if extent.contains(&0) {
        return queue.mark(request);
    }
    let ((from, source), (to, target)) = (from.resolve(extent)?, to.resolve(extent)?);
    let direct = Copy::new(to, from, extent)?;
    let has_array = [from, to].iter().any(|side| matches!(side, Side::Array { .. }));
    let is_remote = [source, target].into_iter().flatten().any(|device| !Arc::ptr_eq(device, queue.device));
    if !(has_array && is_remote) {
        return queue.submit_operation(request, &Operation::Copy(direct));
    }
    let beginning = queue.mark(Request::step(request.after))?;
    let [from, to] = [(from, source), (to, target)]
        .map(|(side, device)| DeviceSide { side, device: device.unwrap_or(queue.device) });
    let after = beginning.map(|completion| Points::from(&completion.end)).unwrap_or_default();
    let arrival = copy_through_host(&queue.context, &after, to, from, extent)?;
    queue.mark(Request { after: &[arrival], ..request })
}
