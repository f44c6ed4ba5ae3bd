//! Vector ALU instructions.
//!
//! Opcodes are numbered as in VOP3: comparisons from 0, VOP2 from 256, VOP1 from 320, and the rest from 448.

mod compare;
mod dpp;
mod float;
mod integer;
mod lane;
mod math;
mod matrix;
mod operation;
mod packed;
mod pipeline;
mod real;
mod rounding;

pub use packed::vop3p;
pub use real::{Half, Real};

use self::dpp::Dpp;
use self::operation::{Form, Operation};
use self::pipeline::{Field, Pipeline, Rest, Sources, Step, Word};
use crate::decode::{Encoding, Format, Instruction};
use crate::operand::{Kind, LITERAL, Scalar};
use crate::wave::VCC;

/// Values of the first source that announce a second word with more fields.
pub const SDWA: u32 = 249;
pub const DPP: u32 = 250;
/// The VOP2 opcodes that a literal follows whatever their sources.
pub const ALWAYS_LITERAL: [u32; 4] = [23, 24, 36, 37];

const VOP2: u32 = 256;
const VOP1: u32 = 320;
/// The operand number of `v0`.
const VECTOR: u32 = 256;
/// From here on, and in the multiply-adds of VOP2, a 16-bit result leaves the register's other half alone.
const FIRST_TO_PRESERVE: u32 = 500;

/// A source field with its modifiers.
#[derive(Clone, Copy, Default)]
struct Source {
    number: u32,
    field: Option<Field>,
    sign_extend: bool,
    absolute: bool,
    negate: bool,
}

impl Source {
    fn plain(number: u32) -> Self {
        Self { number, ..Self::default() }
    }
}

/// What VOP1, VOP2, VOPC and VOP3 say, in one form.
#[derive(Default)]
struct Fields {
    opcode: u32,
    sources: [Source; 3],
    literal: Option<u32>,
    destination: u32,
    destination_field: Option<(Field, Rest)>,
    high_destination: bool,
    mask_destination: Option<u32>,
    clamp: bool,
    factor: u32,
}

impl Fields {
    fn short(encoding: Encoding) -> Self {
        let opcode = match encoding.format() {
            Format::Vop1 => VOP1 + encoding.field(9, 8),
            Format::Vop2 => VOP2 + encoding.field(25, 6),
            _ => encoding.field(17, 8),
        };
        let sources = [encoding.field(0, 9), VECTOR + encoding.field(9, 8), VCC.into()].map(Source::plain);
        let literal = Some(encoding.literal());
        let mut fields =
            Self { opcode, sources, literal, destination: encoding.field(17, 8), ..Self::default() };
        match encoding.field(0, 9) {
            SDWA => fields.read_sdwa(encoding),
            DPP => {
                fields.sources[0].number = VECTOR + encoding.field(32, 8);
                for (source, low) in fields.sources.iter_mut().zip([52, 54]) {
                    (source.negate, source.absolute) = (encoding.flag(low), encoding.flag(low + 1));
                }
            }
            _ => {}
        }
        fields
    }

    fn read_sdwa(&mut self, encoding: Encoding) {
        let selected = |low| match encoding.field(low, 3) as u8 {
            byte @ 0..=3 => Some(Field { low: 8 * byte, width: 8 }),
            half @ 4..=5 => Some(Field::half(half == 5)),
            _ => None,
        };
        for (source, (register, low)) in self.sources.iter_mut().zip([(32, 48), (9, 56)]) {
            *source = Source {
                number: encoding.field(register, 8) + if encoding.flag(low + 7) { 0 } else { VECTOR },
                field: selected(low),
                sign_extend: encoding.flag(low + 3),
                negate: encoding.flag(low + 4),
                absolute: encoding.flag(low + 5),
            };
        }
        self.literal = None;
        if self.opcode < VOP2 {
            self.mask_destination = encoding.flag(47).then(|| encoding.field(40, 7));
        } else {
            let rest =
                [Rest::Zero, Rest::SignExtend, Rest::Preserve, Rest::Zero][encoding.field(43, 2) as usize];
            self.destination_field = selected(40).map(|field| (field, rest));
            (self.clamp, self.factor) = (encoding.flag(45), encoding.field(46, 2));
        }
    }

    fn long(encoding: Encoding) -> Self {
        let sources = [0, 1, 2].map(|index| Source {
            number: encoding.field(32 + 9 * index, 9),
            negate: encoding.flag(61 + index),
            ..Source::default()
        });
        let (opcode, destination) = (encoding.field(16, 10), encoding.field(0, 8));
        Self {
            opcode,
            sources,
            destination,
            clamp: encoding.flag(15),
            factor: encoding.field(59, 2),
            ..Self::default()
        }
    }

    /// Reads the bits of VOP3 whose meaning depends on the operation.
    fn read_selectors(&mut self, encoding: Encoding, operation: &Operation) {
        if operation.result.is_some() && operation.flag.is_some() {
            self.mask_destination = Some(encoding.field(8, 7));
            return;
        }
        self.mask_destination = Some(encoding.field(0, 7));
        self.high_destination = encoding.flag(14);
        for ((source, kind), index) in self.sources.iter_mut().zip(operation.sources).zip(0..) {
            source.absolute = encoding.flag(8 + index);
            source.field = (kind.is_narrow() && encoding.flag(11 + index)).then(|| Field::half(true));
        }
    }

    fn source(&self, form: Form, index: usize) -> Source {
        match (form, index) {
            (Form::Accumulate, 2) => Source::plain(VECTOR + self.destination),
            (Form::LiteralFactor, 1) | (Form::LiteralAddend, 2) => Source::plain(LITERAL),
            (Form::LiteralFactor, 2) => self.sources[1],
            _ => self.sources.get(index).copied().unwrap_or(Source::plain(VCC.into())),
        }
    }

    fn pipeline(&self, operation: Operation, dpp: Option<Dpp>) -> Option<Pipeline> {
        let mut sources = Sources::default();
        for (index, &kind) in operation.sources.iter().enumerate() {
            let source = self.source(operation.form, index);
            let words = match kind {
                Kind::Lane => 0,
                Kind::Mask => {
                    sources.scalar(index, 0, Step::Expand(Scalar::decode(source.number, kind, None)?));
                    0
                }
                _ => 1 + usize::from(kind.is_wide()),
            };
            for position in 0..words {
                let mut word =
                    start_word(&mut sources, (index, position), source.number, kind, self.literal)?;
                if let (0, Some(dpp)) = (index, dpp) {
                    word = word.then(|from| Step::Move { from, dpp });
                }
                let sign = if position + 1 == words { sign_bit(kind) } else { 0 };
                word.extract(source.field, source.sign_extend)
                    .sign(sign * u32::from(source.absolute), sign * u32::from(source.negate));
            }
        }

        let mut pipeline = Pipeline::new(operation, sources, self.destination as u16);
        let preserves = operation.result.is_some_and(Kind::is_narrow)
            && (self.opcode >= FIRST_TO_PRESERVE || operation.form != Form::Plain);
        let half = preserves.then(|| (Field::half(self.high_destination), Rest::Preserve));
        pipeline.field = self.destination_field.or(half);
        pipeline.mask_destination =
            (self.mask_destination.map_or(VCC, |register| register as u8), compare::writes_exec(self.opcode));
        pipeline.dpp = dpp;
        pipeline.modify(self.clamp, self.factor);
        Some(pipeline)
    }
}

fn sign_bit(kind: Kind) -> u32 {
    if kind.is_narrow() { 1 << 15 } else { 1 << 31 }
}

/// Starts the low or high word of a source from the operand with this number.
fn start_word(
    sources: &mut Sources,
    (index, word): (usize, usize),
    number: u32,
    kind: Kind,
    literal: Option<u32>,
) -> Option<Word<'_>> {
    if let Some(register) = number.checked_sub(VECTOR) {
        return Some(sources.vector(index, word, register as u16 + word as u16));
    }
    let scalar = Scalar::decode(number, kind, literal)?;
    Some(sources.scalar(index, word, Step::Splat(if word == 0 { scalar } else { scalar.high() })))
}

/// Decodes VOP1, VOP2, VOPC and VOP3.
pub fn vop(encoding: Encoding) -> Option<Instruction> {
    let is_long = encoding.format() == Format::Vop3;
    let mut fields = if is_long { Fields::long(encoding) } else { Fields::short(encoding) };
    if encoding.format() == Format::Vop1 && fields.opcode >= VOP1 + 128 {
        return None;
    }
    if let Some(instruction) = lane::decode(&fields) {
        return Some(instruction);
    }
    let (name, operation) = if fields.opcode < VOP2 {
        compare::operation(fields.opcode)?
    } else {
        let (name, operation) =
            integer::operation(fields.opcode, fields.clamp).or_else(|| float::operation(fields.opcode))?;
        (name.to_owned(), operation)
    };
    if is_long {
        fields.read_selectors(encoding, &operation);
    }
    let pipeline = if !is_long && encoding.field(0, 9) == DPP {
        Dpp::decode(encoding).and_then(|dpp| fields.pipeline(operation, Some(dpp)))
    } else {
        fields.pipeline(operation, None)
    };
    Instruction::new(name, pipeline.map(Pipeline::action))
}
