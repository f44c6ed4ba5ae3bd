//! Images. A handle is the address of the descriptors that HIP made for a surface or a texture.

use spirv::{Dim, ImageChannelDataType as Channel, ImageChannelOrder as Order, ImageOperands, Op};

use super::builder::Builder;
use crate::binary::Instruction;
use crate::error::{Result, unsupported};
use crate::ir::types::{F16, F32, I8, I32, Type};
use crate::ir::{Cast, Opcode, Operand, Value};

/// In a texture, the sampler's descriptor follows the image's twelve words.
const SAMPLER_OFFSET: u64 = 48;

/// SPIR-V's channel types and orders, as HSA numbers them in a descriptor.
#[rustfmt::skip]
const CHANNEL_TYPES: [Channel; 16] = [
    Channel::SnormInt8, Channel::SnormInt16, Channel::UnormInt8, Channel::UnormInt16, Channel::UnormInt24,
    Channel::UnormShort555, Channel::UnormShort565, Channel::UnormInt101010, Channel::SignedInt8, Channel::SignedInt16,
    Channel::SignedInt32, Channel::UnsignedInt8, Channel::UnsignedInt16, Channel::UnsignedInt32, Channel::HalfFloat,
    Channel::Float,
];
#[rustfmt::skip]
const CHANNEL_ORDERS: [Order; 20] = [
    Order::A, Order::R, Order::Rx, Order::RG, Order::RGx, Order::RA, Order::RGB, Order::RGBx, Order::RGBA, Order::BGRA,
    Order::ARGB, Order::ABGR, Order::sRGB, Order::sRGBx, Order::sRGBA, Order::sBGRA, Order::Intensity, Order::Luminance,
    Order::Depth, Order::DepthStencil,
];

#[derive(Clone, Copy)]
pub struct Shape {
    /// As `ockl` has it.
    name: &'static str,
    /// Without the layer.
    pub axes: usize,
    pub is_array: bool,
}

impl Shape {
    fn of(image: &Value) -> Result<Self> {
        let (name, axes, is_array) = match image.ty {
            Type::Image { dimensions: Dim::Dim1D, arrayed } => {
                (if arrayed { "1Da" } else { "1D" }, 1, arrayed)
            }
            Type::Image { dimensions: Dim::Dim2D, arrayed } => {
                (if arrayed { "2Da" } else { "2D" }, 2, arrayed)
            }
            Type::Image { dimensions: Dim::Dim3D, arrayed: false } => ("3D", 3, false),
            _ => return Err(unsupported!("a cube map or a buffer image")),
        };
        Ok(Self { name, axes, is_array })
    }

    /// How many components `ockl` takes a position in.
    fn position_width(self) -> u32 {
        (self.axes as u32 + u32::from(self.is_array)).next_power_of_two()
    }
}

impl Builder<'_, '_> {
    pub fn image(&mut self, op: Op, ty: &Type, mut operands: Instruction) -> Result<Value> {
        let image = &self.operand(&mut operands)?;
        Ok(match op {
            Op::ConvertHandleToImageINTEL | Op::ConvertHandleToSampledImageINTEL => {
                self.reinterpret(image, ty)
            }
            Op::Image => self.without_sampler(image),
            Op::SampledImage => {
                let sampler = self.operand(&mut operands)?;
                self.with_sampler(image, &sampler)
            }
            Op::ImageQueryFormat => self.channel_type(image),
            Op::ImageQueryOrder => self.channel_order(image),
            // The images have one level, so the operands that choose a level change nothing.
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let sizes = self.image_sizes(image, Shape::of(image)?);
                let sizes = Vec::from_iter(sizes.iter().map(|size| self.resize(size, ty.scalar(), false)));
                self.assemble(ty, sizes)
            }
            _ => {
                let (position, shape) = (self.operand(&mut operands)?, Shape::of(image)?);
                let texel = if op == Op::ImageSampleExplicitLod {
                    self.sample(image, shape, &position, ty)
                } else {
                    self.read_texel(image, shape, &position, ty)
                };
                self.each_component(ty, |builder, index| {
                    let channel = builder.component(&texel, index);
                    if ty.is_float() {
                        return Ok(channel);
                    }
                    let bits = builder.cast(Cast::Bitcast, &channel, &I32);
                    Ok(builder.resize(&bits, ty.scalar(), false))
                })?
            }
        })
    }

    /// Reads a texel for a result of type `ty`. A float position goes through the texture's own sampler.
    pub fn read_texel(&mut self, image: &Value, shape: Shape, position: &Value, ty: &Type) -> Value {
        let ((texel, precision), position) =
            (texel_type(ty), self.with_width(position, shape.position_width()));
        if !position.ty.is_float() {
            let position = self.resize(&position, &position.ty.with_scalar(I32), true);
            return self.call(
                &texel,
                &format!("__ockl_image_load{precision}_{}", shape.name),
                &[image, &position],
            );
        }
        let sampler = self.element_address(&I8, image, &Value::i64(SAMPLER_OFFSET));
        self.call(
            &texel,
            &format!("__ockl_image_sample{precision}_{}", shape.name),
            &[image, &sampler, &position],
        )
    }

    pub fn image_write(&mut self, mut operands: Instruction) -> Result {
        let [image, position, mut color] = self.take(&mut operands)?;
        let is_signed = ImageOperands::from_bits_retain(operands.mask()).contains(ImageOperands::SIGN_EXTEND);
        let ((_, precision), shape) = (texel_type(&color.ty), Shape::of(&image)?);
        if !color.ty.is_float() {
            let wide = self.resize(&color, &color.ty.with_scalar(I32), is_signed);
            color = self.cast(Cast::Bitcast, &wide, &color.ty.with_scalar(F32));
        }
        let (position, color) =
            (self.with_width(&position, shape.position_width()), self.with_width(&color, 4));
        self.call(
            &Type::Void,
            &format!("__ockl_image_store{precision}_{}", shape.name),
            &[&image, &position, &color],
        );
        Ok(())
    }

    /// That of each axis, and then the number of layers if it has them.
    pub fn image_sizes(&mut self, image: &Value, shape: Shape) -> Vec<Value> {
        let names = ["width", "height", "depth"][..shape.axes]
            .iter()
            .copied()
            .chain(shape.is_array.then_some("array_size"));
        names.map(|size| self.call(&I32, &format!("__ockl_image_{size}_{}", shape.name), &[image])).collect()
    }

    fn channel_type(&mut self, image: &Value) -> Value {
        self.look_up_format("channel_data_type", image, &CHANNEL_TYPES.map(|found| found as u32))
    }

    pub fn channel_order(&mut self, image: &Value) -> Value {
        self.look_up_format("channel_order", image, &CHANNEL_ORDERS.map(|found| found as u32))
    }

    /// The format is in the same place for every shape.
    fn look_up_format(&mut self, part: &str, image: &Value, table: &[u32]) -> Value {
        let number = self.call(&I32, &format!("__ockl_image_{part}_2D"), &[image]);
        let entries = table.iter().map(|entry| Value::i32(*entry)).collect();
        let table = Value::new(&I32.vector(table.len() as u32), Operand::Composite(entries));
        self.emit(&I32, Opcode::ExtractElement, &[&table, &number])
    }
}

/// What `ockl` passes a texel as, and the letter of its functions for that. Integers travel as the bits of floats.
pub fn texel_type(ty: &Type) -> (Type, &'static str) {
    if *ty.scalar() == F16 { (F16.vector(4), "h") } else { (F32.vector(4), "") }
}
