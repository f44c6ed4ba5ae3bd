//! Samplers that are objects of their own, as `sycl::image` has them.
//!
//! HIP ties a hardware sampler to one image when a texture is made, and a kernel may pair its images and samplers as
//! it likes. So such a sampler is a few bits, and the kernel applies OpenCL's formulas to unfiltered reads.

use spirv::{ImageChannelOrder as Order, SamplerAddressingMode as Addressing};

use super::builder::Builder;
use super::images::{Shape, texel_type};
use crate::ir::types::{BOOL, F32, I32, I64, Type};
use crate::ir::{Binary, Cast, Predicate, Value};
use crate::module::sampler;

/// A sampled image is the image's address, with the sampler in the highest byte, which no address uses.
const SAMPLER_SHIFT: u64 = 56;
/// Tells it from a texture, which has a hardware sampler.
const HAS_SAMPLER: u64 = 1 << 63;

/// The formats that have no alpha, and whose border is opaque.
const OPAQUE_ORDERS: [Order; 4] = [Order::R, Order::RG, Order::RGB, Order::Luminance];

/// A sampler's settings, as conditions.
struct Sampler {
    is_normalized: Value,
    has_border: Value,
    repeats: Value,
    mirrors: Value,
}

/// A texel's place along one axis.
#[derive(Clone)]
struct Tap {
    index: Value,
    is_outside: Value,
}

impl Builder<'_, '_> {
    pub fn with_sampler(&mut self, image: &Value, sampler: &Value) -> Value {
        let (address, bits) =
            (self.reinterpret(image, &I64), self.with_constant(Binary::Shl, sampler, SAMPLER_SHIFT));
        let bits = self.with_constant(Binary::Or, &bits, HAS_SAMPLER);
        let both = self.binary(Binary::Or, &address, &bits);
        self.reinterpret(&both, &image.ty)
    }

    pub fn without_sampler(&mut self, sampled: &Value) -> Value {
        if !self.unit.module.has_samplers {
            return sampled.clone();
        }
        let both = self.reinterpret(sampled, &I64);
        let address = self.with_constant(Binary::And, &both, (1 << SAMPLER_SHIFT) - 1);
        self.reinterpret(&address, &sampled.ty)
    }

    /// Gives a whole texel, for a result of type `ty`.
    pub fn sample(&mut self, sampled: &Value, shape: Shape, position: &Value, ty: &Type) -> Value {
        let in_hardware = |builder: &mut Self| builder.read_texel(sampled, shape, position, ty);
        if !self.unit.module.has_samplers {
            return in_hardware(self);
        }
        let both = self.reinterpret(sampled, &I64);
        let has_sampler = self.is_negative(&both);
        let in_software = |builder: &mut Self| {
            let (image, bits) =
                (builder.without_sampler(sampled), builder.with_constant(Binary::LShr, &both, SAMPLER_SHIFT));
            let bits = builder.resize(&bits, &I32, false);
            builder.filter(&image, shape, &bits, position, ty)
        };
        self.if_else(&has_sampler, in_software, in_hardware)
    }

    fn filter(&mut self, image: &Value, shape: Shape, bits: &Value, position: &Value, ty: &Type) -> Value {
        let mut has = |mask: u64, wanted: u64| {
            let field = self.with_constant(Binary::And, bits, mask);
            self.equals(&field, wanted)
        };
        let [has_border, repeats, mirrors] =
            [Addressing::Clamp, Addressing::Repeat, Addressing::RepeatMirrored]
                .map(|mode| has(sampler::ADDRESSING, sampler::bits(mode as u32, false, false)));
        let is_linear = has(sampler::LINEAR, sampler::LINEAR);
        let sampler = Sampler {
            is_normalized: has(sampler::NORMALIZED, sampler::NORMALIZED),
            has_border,
            repeats,
            mirrors,
        };

        let sizes = self.image_sizes(image, shape);
        let position = if position.ty.is_float() {
            position.clone()
        } else {
            self.cast(Cast::SiToFp, position, &position.ty.with_scalar(F32))
        };
        let coordinates = Vec::from_iter((0..shape.axes).map(|axis| {
            let given = self.component(&position, axis as u32);
            self.in_texels(&sampler, &given, &sizes[axis])
        }));
        let layer = shape.is_array.then(|| {
            let given = self.component(&position, shape.axes as u32);
            let nearest = self.intrinsic("rint", &given, &[]);
            let index = self.call(&I32, "llvm.fptosi.sat", &[&nearest]);
            Tap { index: self.clamp_index(&index, &sizes[shape.axes]), is_outside: Value::bool(false) }
        });
        let border = self.border(image, ty);
        let read = |builder: &mut Self, taps: Vec<Tap>| {
            builder.read_or_border(image, shape, taps.into_iter().chain(layer.clone()), &border, ty)
        };

        let nearest = |builder: &mut Self| {
            let taps = coordinates.iter().zip(&sizes).map(|(coordinate, size)| {
                let (index, _) = builder.split(coordinate);
                builder.tap(&sampler, &index, size)
            });
            let taps = taps.collect();
            read(builder, taps)
        };
        // Integers are never interpolated.
        if !ty.is_float() {
            return nearest(self);
        }
        let linear = |builder: &mut Self| builder.interpolate(&sampler, &coordinates, &sizes, read);
        self.if_else(&is_linear, linear, nearest)
    }

    /// A coordinate in texels. If the image repeats, that is within its first copy.
    fn in_texels(&mut self, sampler: &Sampler, given: &Value, size: &Value) -> Value {
        let whole = self.intrinsic("floor", given, &[]);
        let repeated = self.binary(Binary::FSub, given, &whole);
        let half = self.binary(Binary::FMul, given, &Value::float(&F32, 0.5));
        let pairs = self.intrinsic("rint", &half, &[]);
        let even = self.binary(Binary::FAdd, &pairs, &pairs);
        let distance = self.binary(Binary::FSub, given, &even);
        let mirrored = self.intrinsic("fabs", &distance, &[]);
        let folded = self.select(&sampler.repeats, &repeated, given);
        let (folded, size) =
            (self.select(&sampler.mirrors, &mirrored, &folded), self.cast(Cast::UiToFp, size, &F32));
        let scaled = self.binary(Binary::FMul, &folded, &size);
        self.select(&sampler.is_normalized, &scaled, given)
    }

    /// A coordinate's whole part, kept far from overflow, and its fraction.
    fn split(&mut self, coordinate: &Value) -> (Value, Value) {
        let whole = self.intrinsic("floor", coordinate, &[]);
        let index = self.call(&I32, "llvm.fptosi.sat", &[&whole]);
        (
            self.intrinsic("smin", &index, &[&Value::i32(1 << 30)]),
            self.binary(Binary::FSub, coordinate, &whole),
        )
    }

    fn clamp_index(&mut self, index: &Value, size: &Value) -> Value {
        let (raised, last) =
            (self.intrinsic("smax", index, &[&Value::i32(0)]), self.with_constant(Binary::Sub, size, 1));
        self.intrinsic("smin", &raised, &[&last])
    }

    /// In an image that repeats, `index` is at most one texel outside.
    fn tap(&mut self, sampler: &Sampler, index: &Value, size: &Value) -> Tap {
        let (is_before, is_outside) = (self.is_negative(index), self.compare(Predicate::Uge, index, size));
        let last = self.with_constant(Binary::Sub, size, 1);
        let (other_end, clamped) =
            (self.select(&is_before, &last, &Value::i32(0)), self.clamp_index(index, size));
        let wraps = self.binary(Binary::And, &sampler.repeats, &is_outside);
        Tap {
            index: self.select(&wraps, &other_end, &clamped),
            is_outside: self.binary(Binary::And, &sampler.has_border, &is_outside),
        }
    }

    fn border(&mut self, image: &Value, ty: &Type) -> Value {
        let (order, (texel, _)) = (self.channel_order(image), texel_type(ty));
        let is_opaque = OPAQUE_ORDERS.iter().fold(Value::zero(&BOOL), |any, opaque| {
            let is_this = self.equals(&order, *opaque as u64);
            self.binary(Binary::Or, &any, &is_this)
        });
        let one = if ty.is_float() { Value::float(texel.scalar(), 1.0) } else { Value::bits(&F32, 1) };
        let alpha = self.select(&is_opaque, &one, &Value::zero(texel.scalar()));
        self.insert(&Value::zero(&texel), 3, &alpha)
    }

    fn read_or_border(
        &mut self,
        image: &Value,
        shape: Shape,
        taps: impl Iterator<Item = Tap>,
        border: &Value,
        ty: &Type,
    ) -> Value {
        let (mut indices, mut is_outside) = (Vec::new(), Value::bool(false));
        for tap in taps {
            indices.push(tap.index);
            is_outside = self.binary(Binary::Or, &is_outside, &tap.is_outside);
        }
        let position = self.assemble(&I32.vector(indices.len() as u32), indices);
        let texel = self.read_texel(image, shape, &position, ty);
        self.select(&is_outside, border, &texel)
    }

    /// The weighted sum of the two, four or eight texels around a point.
    fn interpolate(
        &mut self,
        sampler: &Sampler,
        coordinates: &[Value],
        sizes: &[Value],
        read: impl Fn(&mut Self, Vec<Tap>) -> Value,
    ) -> Value {
        let one = Value::float(&F32, 1.0);
        let mut corners = vec![(Vec::new(), one.clone())];
        for (coordinate, size) in coordinates.iter().zip(sizes) {
            let from_centre = self.binary(Binary::FSub, coordinate, &Value::float(&F32, 0.5));
            let (lower, fraction) = self.split(&from_centre);
            let (upper, rest) =
                (self.with_constant(Binary::Add, &lower, 1), self.binary(Binary::FSub, &one, &fraction));
            let sides = [(lower, rest), (upper, fraction)]
                .map(|(index, share)| (self.tap(sampler, &index, size), share));
            let pairs = corners.iter().flat_map(|corner| sides.iter().map(move |side| (corner, side)));
            corners = Vec::from_iter(pairs.map(|((taps, weight), (tap, share))| {
                ([&taps[..], std::slice::from_ref(tap)].concat(), self.binary(Binary::FMul, weight, share))
            }));
        }
        let (wide, mut narrow) = (F32.vector(4), Type::Void);
        let sum = corners.into_iter().fold(Value::zero(&wide), |sum, (taps, weight)| {
            let texel = read(self, taps);
            narrow = texel.ty.clone();
            let (texel, weight) = (self.cast(Cast::FpExt, &texel, &wide), self.splat(&weight, &wide));
            self.intrinsic("fmuladd", &texel, &[&weight, &sum])
        });
        self.cast(Cast::FpTrunc, &sum, &narrow)
    }
}
