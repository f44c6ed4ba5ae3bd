//! Access to images, which have one mipmap level. So a level of detail, given or derived, changes nothing.

use super::atomic::Atomic;
use crate::fault::Outcome;
use crate::image::{Components, Format, Geometry, Image, Pixel, Sampler};
use crate::instruction::ImageOperands;
use crate::lanes::lanes_of;
use crate::observer::Operation;
use crate::ops::action::{Action, Handler};
use crate::ops::context::Context;
use crate::real::Half;
use crate::wave::Wave;

pub fn load_pixel(
    wave: &mut Wave,
    context: &mut Context<'_>,
    format: Format,
    (lane, address): (usize, u64),
) -> Outcome<Pixel> {
    let mut bytes = [0; 16];
    let size = format.pixel_bytes();
    if context.is_observed() {
        context.observe_one(wave, Operation::Load, Some(lane), (address, size));
    }
    let outcome = context.read(wave, lane, address, &mut bytes[..size as usize]);
    context.tolerate(wave, outcome)?;
    Ok(format.decode(u128::from_le_bytes(bytes)))
}

pub fn store_pixel(
    wave: &mut Wave,
    context: &mut Context<'_>,
    format: Format,
    (lane, address): (usize, u64),
    pixel: Pixel,
) -> Outcome {
    let size = format.pixel_bytes();
    if context.is_observed() {
        context.observe_one(wave, Operation::Store, Some(lane), (address, size));
    }
    let outcome = context.write(wave, lane, address, &format.encode(pixel).to_le_bytes()[..size as usize]);
    context.tolerate(wave, outcome)
}

/// Builds the handlers of one instruction.
#[derive(Clone, Copy)]
struct Builder {
    operands: ImageOperands,
    data: Components,
    /// If two sets of derivatives come before the coordinates: how many of them share a register.
    derivatives: Option<usize>,
}

impl Builder {
    fn image(self, wave: &Wave) -> Option<Image> {
        Image::from_descriptor(wave.descriptor(self.operands.image))
    }

    fn coordinates(self, wave: &Wave, image: &Image, lane: usize) -> [u32; 3] {
        let geometry = self.operands.geometry.unwrap_or(image.geometry);
        let is_layered = matches!(geometry, Geometry::D1Array | Geometry::D2Array);
        let filtered_axes = geometry.axes().len() - usize::from(is_layered);
        let skipped = self.derivatives.map_or(0, |per_register| 2 * filtered_axes.div_ceil(per_register));
        let word = |index: usize| wave.row(self.operands.addresses[skipped + index])[lane];
        let mut position = [0; 3];
        for (index, &axis) in
            geometry.axes().iter().enumerate().filter(|(_, axis)| image.geometry.axes().contains(axis))
        {
            position[axis] = match self.operands.short_addresses {
                true => word(index / 2) >> (index % 2 * 16) & 0xffff,
                false => word(index),
            };
        }
        position
    }

    /// The instruction that gives each lane what `pixel` finds.
    fn reading(
        self,
        pixel: impl Fn(&mut Wave, &mut Context<'_>, &Image, usize) -> Outcome<[u32; 4]> + Send + Sync + 'static,
    ) -> Handler {
        Box::new(move |wave, context| {
            let image = self.image(wave);
            for lane in lanes_of(wave.exec()) {
                let (format, value) = match &image {
                    Some(image) => (image.format, pixel(wave, context, image, lane)?),
                    None => (Format::unswizzled(0, 0), [0; 4]),
                };
                self.data.write(wave, lane, format, value);
            }
            Ok(())
        })
    }

    fn load(self) -> Handler {
        self.reading(move |wave, context, image, lane| {
            let address = image.pixel_address(self.coordinates(wave, image, lane));
            address.map_or(Ok([0; 4]), |address| load_pixel(wave, context, image.format, (lane, address)))
        })
    }

    /// Filters the pixels around each lane's coordinates, or gathers this channel of four of them.
    fn sample(self, gathered: Option<usize>) -> Handler {
        self.reading(move |wave, context, image, lane| {
            let mut sampler = Sampler::from_descriptor(wave.descriptor(self.operands.sampler));
            sampler.normalized &= !self.operands.unnormalized;
            let widen = |bits| match self.operands.short_addresses {
                true => Half::from_bits(bits as u16).0 as f32,
                false => f32::from_bits(bits),
            };
            let coordinates = self.coordinates(wave, image, lane).map(widen);
            let load = |address| load_pixel(wave, context, image.format, (lane, address));
            match gathered {
                Some(channel) => sampler.gather(image, coordinates, channel, load),
                None => sampler.sample(image, coordinates, load),
            }
        })
    }

    fn sizes(self) -> Handler {
        self.reading(|_, _, image, _| {
            let mut sizes_and_levels = [0, 0, 0, 1];
            for (size, &axis) in sizes_and_levels.iter_mut().zip(image.geometry.axes()) {
                *size = image.size[axis];
            }
            Ok(sizes_and_levels)
        })
    }

    /// Leaves in `context` the addresses of the lanes whose pixels exist.
    fn locate(self, wave: &Wave, context: &mut Context<'_>) -> Option<Image> {
        context.lanes = 0;
        let image = self.image(wave)?;
        for lane in lanes_of(wave.exec()) {
            if let Some(address) = image.pixel_address(self.coordinates(wave, &image, lane)) {
                context.addresses[lane] = address;
                context.lanes |= 1 << lane;
            }
        }
        Some(image)
    }

    fn store(self) -> Handler {
        Box::new(move |wave, context| {
            let Some(Image { format, .. }) = self.locate(wave, context) else { return Ok(()) };
            lanes_of(context.lanes).try_for_each(|lane| {
                store_pixel(
                    wave,
                    context,
                    format,
                    (lane, context.addresses[lane]),
                    self.data.read(wave, lane, format),
                )
            })
        })
    }

    fn atomic(self, atomic: Atomic) -> Handler {
        let ImageOperands { data, returns, .. } = self.operands;
        let then = atomic.handler([data, data + atomic.dwords()], returns.then_some(data));
        Box::new(move |wave, context| {
            self.locate(wave, context);
            then(wave, context)
        })
    }
}

pub fn action(name: &str, operands: ImageOperands) -> Option<Action> {
    let data = Components { register: operands.data, mask: operands.channels, packed: operands.short_data };
    let builder = Builder { operands, data, derivatives: None };
    Some(Action::Compute(match name {
        "image_load" => builder.load(),
        "image_store" => builder.store(),
        "image_get_resinfo" => builder.sizes(),
        "image_sample" => builder.sample(None),
        "image_sample_d" => Builder { derivatives: Some(1), ..builder }.sample(None),
        "image_sample_d_g16" => Builder { derivatives: Some(2), ..builder }.sample(None),
        // The mask names the channel to gather, and the result always has four values.
        "image_gather4_lz" => {
            let channel = operands.channels.trailing_zeros() as usize % 4;
            Builder { data: Components { mask: 0xf, ..data }, ..builder }.sample(Some(channel))
        }
        // The mask covers the operands, and so gives their size.
        _ => {
            let (mut atomic, operand_count) =
                (Atomic::named(name)?, if name.contains("cmpswap") { 2 } else { 1 });
            atomic.wide = operands.channels.count_ones() > operand_count;
            builder.atomic(atomic)
        }
    }))
}
