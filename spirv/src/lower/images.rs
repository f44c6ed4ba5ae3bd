//! Bindless images. A handle is the address of the descriptors that HIP made for a surface or a texture.

use spirv::{Dim, ImageOperands, Op};

use super::builder::Builder;
use crate::binary::Instruction;
use crate::error::{Result, unsupported};
use crate::llvm::Value;
use crate::module::types::{F16, F32, I8, I32, Type};

/// In a texture, the sampler's descriptor follows the image's twelve words.
const SAMPLER_OFFSET: u64 = 48;

impl Builder<'_, '_> {
    pub fn image(&mut self, op: Op, ty: &Type, mut operands: Instruction) -> Result<Option<Value>> {
        Ok(Some(match op {
            Op::ConvertHandleToImageINTEL | Op::ConvertHandleToSampledImageINTEL | Op::Image => {
                let handle = self.operand(&mut operands)?;
                self.reinterpret(&handle, ty)
            }
            // The images have one level, so the operands that choose a level change nothing.
            Op::ImageRead | Op::ImageFetch | Op::ImageSampleExplicitLod => {
                let [image, position] = self.take(&mut operands)?;
                let (texel, precision) = texel_type(ty);
                let (shape, position) = self.position(&image, &position)?;
                let loaded = if position.ty.is_float() {
                    let sampler = self.element_address(&I8, &image, &Value::i64(SAMPLER_OFFSET));
                    self.call(
                        &texel,
                        &format!("__ockl_image_sample{precision}_{shape}"),
                        &[&image, &sampler, &position],
                    )
                } else {
                    self.call(&texel, &format!("__ockl_image_load{precision}_{shape}"), &[&image, &position])
                };
                self.each_component(ty, |builder, index| {
                    let channel = builder.component(&loaded, index);
                    if ty.is_float() {
                        return Ok(channel);
                    }
                    let bits = builder.cast("bitcast", &channel, &I32);
                    Ok(builder.resize(&bits, ty.scalar(), false))
                })?
            }
            _ => return Ok(None),
        }))
    }

    pub fn image_write(&mut self, mut operands: Instruction) -> Result {
        let [image, position, mut color] = self.take(&mut operands)?;
        let is_signed = ImageOperands::from_bits_retain(operands.mask()).contains(ImageOperands::SIGN_EXTEND);
        let ((texel, precision), (shape, position)) =
            (texel_type(&color.ty), self.position(&image, &position)?);
        if !color.ty.is_float() {
            let wide = self.resize(&color, &color.ty.with_scalar(I32), is_signed);
            color = self.cast("bitcast", &wide, &color.ty.with_scalar(F32));
        }
        let color = self.widen(&color, texel.width());
        self.call(
            &Type::Void,
            &format!("__ockl_image_store{precision}_{shape}"),
            &[&image, &position, &color],
        );
        Ok(())
    }

    /// The image's shape as `ockl` names it, and the position in as many components as it takes.
    fn position(&mut self, image: &Value, position: &Value) -> Result<(&'static str, Value)> {
        let (shape, width) = match image.ty {
            Type::Image { dimensions: Dim::Dim1D, arrayed: false } => ("1D", 1),
            Type::Image { dimensions: Dim::Dim1D, arrayed: true } => ("1Da", 2),
            Type::Image { dimensions: Dim::Dim2D, arrayed: false } => ("2D", 2),
            Type::Image { dimensions: Dim::Dim2D, arrayed: true } => ("2Da", 4),
            Type::Image { dimensions: Dim::Dim3D, arrayed: false } => ("3D", 4),
            _ => return Err(unsupported!("a cube map or a buffer image")),
        };
        Ok((shape, self.widen(position, width)))
    }

    /// Cuts a scalar or a vector to `width` components, or fills it up with zeros.
    fn widen(&mut self, value: &Value, width: u32) -> Value {
        let (scalar, mut components) = (value.ty.scalar().clone(), self.components(value));
        components.resize(width as usize, Value::zero(&scalar));
        self.assemble(&if width == 1 { scalar } else { scalar.vector(width) }, components)
    }
}

/// What `ockl` passes a texel as, and the letter of its functions for that. Integers travel as the bits of floats.
fn texel_type(ty: &Type) -> (Type, &'static str) {
    if matches!(ty.scalar(), Type::Float(16)) { (F16.vector(4), "h") } else { (F32.vector(4), "") }
}
