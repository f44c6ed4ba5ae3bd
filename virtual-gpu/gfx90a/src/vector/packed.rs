//! VOP3P: two components at once, mixed precision, and dot products.

use super::integer::dot_product;
use super::lane::move_row;
use super::operation::{Operation, op};
use super::pipeline::{Field, Pipeline, Rest, Sources, Step};
use super::real::Half;
use super::{VECTOR, VOP2, float, integer, matrix, sign_bit, start_word};
use crate::decode::{Action, Encoding, Instruction};
use crate::operand::Kind;
use crate::wave::ACCUMULATORS;

#[derive(Clone, Copy)]
struct Fields(Encoding);

impl Fields {
    fn number(self, source: usize) -> u32 {
        self.0.field(32 + 9 * source as u32, 9)
    }

    fn clamp(self) -> bool {
        self.0.flag(15)
    }

    fn destination(self) -> u16 {
        self.0.field(0, 8) as u16
    }

    /// Whether the result's lower or `upper` component takes the source's high part.
    fn selects_high(self, source: usize, upper: bool) -> bool {
        self.0.flag(if upper { [59, 60, 14][source] } else { 11 + source as u32 })
    }

    fn negates(self, source: usize, upper: bool) -> bool {
        self.0.flag(source as u32 + if upper { 8 } else { 61 })
    }

    /// Makes one part of the source `source` the operation's source `index`.
    fn select(
        self,
        sources: &mut Sources,
        index: usize,
        kind: Kind,
        source: usize,
        upper: bool,
    ) -> Option<()> {
        let (number, high) = (self.number(source), self.selects_high(source, upper && index == source));
        // Parts of 32 bits are registers of a pair. A constant serves as both.
        let is_register = !(128..VECTOR).contains(&number);
        let number = number + u32::from(high && is_register && !kind.is_narrow());
        start_word(sources, (index, 0), number, kind, None)?
            .extract((high && kind.is_narrow()).then(|| Field::half(true)), false)
            .sign(0, sign_bit(kind) * u32::from(self.negates(source, upper)));
        Some(())
    }

    fn finish(
        self,
        operation: Operation,
        sources: Sources,
        adjust: impl FnOnce(&mut Pipeline),
    ) -> Option<Action> {
        let mut pipeline = Pipeline::new(operation, sources, self.destination());
        pipeline.modify(self.clamp(), 0);
        adjust(&mut pipeline);
        Some(pipeline.action())
    }

    /// Runs the unpacked operation with this opcode on both components.
    fn twice(self, opcode: u32) -> Option<Action> {
        let (_, operation) = integer::operation(opcode, self.clamp()).or_else(|| float::operation(opcode))?;
        let [mut lower, mut upper] = <[Sources; 2]>::default();
        for (index, &kind) in operation.sources.iter().enumerate() {
            self.select(&mut lower, index, kind, index, false)?;
            self.select(&mut upper, index, kind, index, true)?;
        }
        self.finish(operation, lower, |pipeline| pipeline.upper = Some(Box::new(upper)))
    }

    /// Takes the lower component from the first source and the upper from the second.
    fn move_pair(self) -> Option<Action> {
        let [mut lower, mut upper] = <[Sources; 2]>::default();
        self.select(&mut lower, 0, Kind::Unsigned32, 0, false)?;
        self.select(&mut upper, 0, Kind::Unsigned32, 1, true)?;
        self.finish(op(|value: u32| value), lower, |pipeline| pipeline.upper = Some(Box::new(upper)))
    }

    /// Here the upper component's bits say which sources are halves, and which lose their sign.
    fn mixed(self, operation: Operation, field: Option<Field>) -> Option<Action> {
        let mut sources = Sources::default();
        for source in 0..3 {
            let is_half = self.selects_high(source, true);
            let kind = if is_half { Kind::Half } else { Kind::Single };
            let mut word = start_word(&mut sources, (source, 0), self.number(source), kind, None)?;
            if is_half {
                let field = self.selects_high(source, false).then(|| Field::half(true));
                word = word.extract(field, false).then(|from| Step::Widen { from });
            }
            let sign = |upper| u32::from(self.negates(source, upper)) << 31;
            word.sign(sign(true), sign(false));
        }
        self.finish(operation, sources, |pipeline| {
            pipeline.field = field.map(|field| (field, Rest::Preserve))
        })
    }

    fn dot(self, operation: Operation, element: Kind) -> Option<Action> {
        let mut sources = Sources::default();
        for source in 0..3 {
            let sign = |upper, bit: u32| u32::from(element.is_float() && self.negates(source, upper)) << bit;
            let (kind, signs) = match source {
                2 => (Kind::Single, sign(false, 31)),
                _ => (element, sign(false, 15) | sign(true, 31)),
            };
            let mut word = start_word(&mut sources, (source, 0), self.number(source), kind, None)?;
            if source < 2 && element.is_narrow() {
                let high = [false, true].map(|upper| self.selects_high(source, upper));
                word =
                    if high == [false, true] { word } else { word.then(|from| Step::Halves { from, high }) };
            }
            word.sign(0, signs);
        }
        self.finish(operation, sources, |_| {})
    }
}

pub fn vop3p(encoding: Encoding) -> Option<Instruction> {
    let fields = Fields(encoding);
    let clamp = fields.clamp();
    let fused_to_half = || op(|a: f32, b: f32, c: f32| Half(a.mul_add(b, c).into()));
    let (name, action) = match encoding.field(16, 7) {
        0 => ("v_pk_mad_i16", fields.twice(517)),
        1 => ("v_pk_mul_lo_u16", fields.twice(VOP2 + 41)),
        2 => ("v_pk_add_i16", fields.twice(670)),
        3 => ("v_pk_sub_i16", fields.twice(671)),
        4 => ("v_pk_lshlrev_b16", fields.twice(VOP2 + 42)),
        5 => ("v_pk_lshrrev_b16", fields.twice(VOP2 + 43)),
        6 => ("v_pk_ashrrev_i16", fields.twice(VOP2 + 44)),
        7 => ("v_pk_max_i16", fields.twice(VOP2 + 48)),
        8 => ("v_pk_min_i16", fields.twice(VOP2 + 50)),
        9 => ("v_pk_mad_u16", fields.twice(516)),
        10 => ("v_pk_add_u16", fields.twice(VOP2 + 38)),
        11 => ("v_pk_sub_u16", fields.twice(VOP2 + 39)),
        12 => ("v_pk_max_u16", fields.twice(VOP2 + 47)),
        13 => ("v_pk_min_u16", fields.twice(VOP2 + 49)),
        14 => ("v_pk_fma_f16", fields.twice(518)),
        15 => ("v_pk_add_f16", fields.twice(VOP2 + 31)),
        16 => ("v_pk_mul_f16", fields.twice(VOP2 + 34)),
        17 => ("v_pk_min_f16", fields.twice(VOP2 + 46)),
        18 => ("v_pk_max_f16", fields.twice(VOP2 + 45)),
        32 => ("v_fma_mix_f32", fields.mixed(float::operation(459)?.1, None)),
        33 => ("v_fma_mixlo_f16", fields.mixed(fused_to_half(), Some(Field::half(false)))),
        34 => ("v_fma_mixhi_f16", fields.mixed(fused_to_half(), Some(Field::half(true)))),
        35 => ("v_dot2_f32_f16", fields.dot(float::half_dot_product(), Kind::Half)),
        38 => ("v_dot2_i32_i16", fields.dot(dot_product::<16, true>(clamp), Kind::Signed16)),
        39 => ("v_dot2_u32_u16", fields.dot(dot_product::<16, false>(clamp), Kind::Unsigned16)),
        40 => ("v_dot4_i32_i8", fields.dot(dot_product::<8, true>(clamp), Kind::Unsigned32)),
        41 => ("v_dot4_u32_u8", fields.dot(dot_product::<8, false>(clamp), Kind::Unsigned32)),
        42 => ("v_dot8_i32_i4", fields.dot(dot_product::<4, true>(clamp), Kind::Unsigned32)),
        43 => ("v_dot8_u32_u4", fields.dot(dot_product::<4, false>(clamp), Kind::Unsigned32)),
        48 => ("v_pk_fma_f32", fields.twice(459)),
        49 => ("v_pk_mul_f32", fields.twice(VOP2 + 5)),
        50 => ("v_pk_add_f32", fields.twice(VOP2 + 1)),
        51 => ("v_pk_mov_b32", fields.move_pair()),
        88 => ("v_accvgpr_read_b32", move_row(fields.destination(), fields.number(0), ACCUMULATORS)),
        89 => ("v_accvgpr_write_b32", move_row(ACCUMULATORS + fields.destination(), fields.number(0), 0)),
        _ => return matrix::decode(encoding),
    };
    Instruction::new(name, action)
}
