//! MIMG. Images have one mipmap level, and gfx90a has only the plain form of sampling.

use super::{Components, Image, Sampler};
use crate::access::{Atomic, Context, INTEGER_ATOMICS, data_register};
use crate::decode::{Action, Encoding, Handler, Instruction, Outcome};
use crate::simd::lanes_of;
use crate::vector::Half;
use crate::wave::Wave;

#[derive(Clone, Copy)]
struct Operands {
    coordinates: u16,
    data: Components,
    image: u8,
    sampler: u8,
    unnormalized: bool,
    /// The coordinates have 16 bits, two to a register.
    short: bool,
}

impl Operands {
    fn image(self, wave: &Wave) -> Option<Image> {
        Image::from_descriptor(wave.descriptor(self.image))
    }

    fn coordinates(self, wave: &Wave, image: &Image, lane: usize) -> [u32; 3] {
        let mut position = [0; 3];
        for (index, &axis) in (0..).zip(image.axes()) {
            position[axis] = if self.short {
                wave.row(self.coordinates + index / 2)[lane] >> (index % 2 * 16) & 0xffff
            } else {
                wave.row(self.coordinates + index)[lane]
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
                    None => (super::Format::unswizzled(0, 0), [0; 4]),
                };
                self.data.write(wave, lane, format, value);
            }
            Ok(())
        })
    }

    fn load(self) -> Handler {
        self.reading(move |wave, context, image, lane| {
            let address = image.pixel_address(self.coordinates(wave, image, lane));
            address.map_or(Ok([0; 4]), |address| image.format.load(wave, context, lane, address))
        })
    }

    fn sample(self) -> Handler {
        self.reading(move |wave, context, image, lane| {
            let mut sampler = Sampler::from_descriptor(wave.descriptor(self.sampler));
            sampler.normalized &= !self.unnormalized;
            let widen =
                |bits| if self.short { Half::from_bits(bits as u16).0 as f32 } else { f32::from_bits(bits) };
            let coordinates = self.coordinates(wave, image, lane).map(widen);
            sampler.sample(image, coordinates, |address| image.format.load(wave, context, lane, address))
        })
    }

    fn sizes(self) -> Handler {
        self.reading(|_, _, image, _| {
            let mut sizes_and_levels = [0, 0, 0, 1];
            for (size, &axis) in sizes_and_levels.iter_mut().zip(image.axes()) {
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
                format.store(wave, context, lane, context.addresses[lane], self.data.read(wave, lane, format))
            })
        })
    }

    fn atomic(self, atomic: Atomic, returns: bool) -> Handler {
        let then = atomic.packed_handler(self.data.register, returns.then_some(self.data.register));
        Box::new(move |wave, context| {
            self.locate(wave, context);
            then(wave, context)
        })
    }
}

pub fn mimg(encoding: Encoding) -> Option<Instruction> {
    let mask = encoding.field(8, 4);
    let operands = Operands {
        coordinates: encoding.field(32, 8) as u16,
        data: Components { register: data_register(encoding, 40, 16), mask, packed: encoding.flag(63) },
        image: 4 * encoding.field(48, 5) as u8,
        sampler: 4 * encoding.field(53, 5) as u8,
        unnormalized: encoding.flag(12),
        short: encoding.flag(15),
    };
    let (name, handler) = match encoding.field(18, 7) {
        0 => ("load", Some(operands.load())),
        1 => ("load_mip", Some(operands.load())),
        2 => ("load_pck", None),
        3 => ("load_pck_sgn", None),
        4 => ("load_mip_pck", None),
        5 => ("load_mip_pck_sgn", None),
        8 => ("store", Some(operands.store())),
        9 => ("store_mip", Some(operands.store())),
        10 => ("store_pck", None),
        11 => ("store_mip_pck", None),
        14 => ("get_resinfo", Some(operands.sizes())),
        opcode @ 16..=28 => {
            let (name, operation) = INTEGER_ATOMICS[opcode as usize - 16];
            let operand_count = if name == "cmpswap" { 2 } else { 1 };
            let atomic = Atomic { operation, wide: mask.count_ones() > operand_count };
            let action = Action::Compute(operands.atomic(atomic, encoding.flag(13)));
            return Instruction::new(format!("image_atomic_{name}"), action);
        }
        32 => ("sample", Some(operands.sample())),
        _ => return None,
    };
    Instruction::new(format!("image_{name}"), handler.map(Action::Compute))
}
