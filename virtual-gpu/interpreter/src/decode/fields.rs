//! An instruction's bits, and the fields that all families have in the same place.

use super::table::{Form, Format, Opcode};
use crate::instruction::{
    Dpp, LocalOperands, Operand, Operands, PackedOperands, PackedSource, ScalarOperands, Source,
    VectorOperands,
};
use crate::lanes::mask_where;
use crate::target::{Family, LOCAL_APERTURE, PRIVATE_APERTURE, Target};
use crate::wave::{M0, NULL, VCC};

/// Operand numbers.
pub const DPP: u32 = 250;
pub const LITERAL: u32 = 255;
pub const FIRST_VECTOR: u32 = 256;

/// The inline constants from operand 240 on, with their half-precision bits. The last is 1 / 2π.
const FLOATS: [(f64, u16); 9] = [
    (0.5, 0x3800),
    (-0.5, 0xb800),
    (1.0, 0x3c00),
    (-1.0, 0xbc00),
    (2.0, 0x4000),
    (-2.0, 0xc000),
    (4.0, 0x4400),
    (-4.0, 0xc400),
    (f64::from_bits(0x3fc4_5f30_6dc9_c882), 0x3118),
];

/// An instruction's length in words, and its operands if they are legal.
pub type Decoded = (usize, Option<Operands>);

/// Three words of code. The later ones may belong to the next instruction.
#[derive(Clone, Copy)]
pub struct Fields {
    bits: u128,
    pub target: &'static Target,
}

impl Fields {
    pub fn new(target: &'static Target, code: &[u32]) -> Self {
        Self { bits: code.iter().take(3).rfold(0, |bits, word| bits << 32 | u128::from(*word)), target }
    }

    pub fn field(self, low: u32, width: u32) -> u32 {
        (self.bits >> low & ((1 << width) - 1)) as u32
    }

    pub fn signed_field(self, low: u32, width: u32) -> i64 {
        ((self.bits << (128 - low - width)) as i128 >> (128 - width)) as i64
    }

    pub fn flag(self, bit: u32) -> bool {
        self.bits >> bit & 1 != 0
    }

    pub fn word(self, index: u32) -> u32 {
        self.field(32 * index, 32)
    }

    /// The vector register whose number starts at bit `low`.
    pub fn register(self, low: u32) -> u16 {
        self.field(low, 8) as u16
    }

    /// The first of the scalar registers that hold a resource descriptor.
    pub fn descriptor(self, low: u32) -> u8 {
        4 * self.field(low, 5) as u8
    }

    /// The wave's index of the scalar register whose number starts at bit `low`.
    pub fn scalar_register(self, low: u32) -> u8 {
        self.scalar_index(self.field(low, 7))
    }

    fn scalar_index(self, number: u32) -> u8 {
        match (self.target.family, number) {
            (Family::Gfx9, 124) | (Family::Gfx11 | Family::Gfx12, 125) => M0,
            (_, 124 | 125) => NULL,
            _ => number as u8,
        }
    }

    /// What an operand's number means. `literal` is `None` where the encoding has none.
    pub fn operand(self, number: u32, literal: Option<u32>) -> Operand {
        let aperture =
            |base: u64| Operand::Integer((base + u64::from(u32::MAX) * u64::from(!number & 1)) as i64);
        match number {
            0..=127 => match self.scalar_index(number) {
                NULL => Operand::Integer(0),
                index => Operand::Scalar(index),
            },
            128..=192 => Operand::Integer(i64::from(number) - 128),
            193..=208 => Operand::Integer(192 - i64::from(number)),
            // An aperture's base, then its limit.
            235 | 236 => aperture(LOCAL_APERTURE),
            237 | 238 => aperture(PRIVATE_APERTURE),
            240..=248 => {
                let (value, half) = FLOATS[number as usize - 240];
                Operand::Float(value, half)
            }
            251 => Operand::VccIsZero,
            252 => Operand::ExecIsZero,
            253 => Operand::Scc,
            LITERAL => literal.map_or(Operand::Reserved, Operand::Literal),
            FIRST_VECTOR.. => Operand::Vector((number - FIRST_VECTOR) as u16),
            _ => Operand::Reserved,
        }
    }

    /// The opcode of an instruction that does not begin with two set bits: a scalar or a short vector one.
    pub fn short_opcode(self) -> (Format, u32) {
        match self.field(23, 9) {
            0x000..=0x0f7 => (Format::Vop2, self.field(25, 6)),
            0x0f8..=0x0fb => (Format::Vopc, self.field(17, 8)),
            0x0fc..=0x0ff => (Format::Vop1, self.field(9, 8)),
            0x100..=0x15f => (Format::Sop2, self.field(23, 7)),
            0x160..=0x17c => (Format::Sopk, self.field(23, 5)),
            0x17d => (Format::Sop1, self.field(8, 8)),
            0x17e => (Format::Sopc, self.field(16, 7)),
            0x17f => (Format::Sopp, self.field(16, 7)),
            _ => (Format::Reserved, 0),
        }
    }

    /// The opcode of a VOP3 instruction, whose numbers for VOP1 start at `first_vop1`.
    pub fn vop3_opcode(self, first_vop1: u32) -> (Format, u32) {
        match self.field(16, 10) {
            number @ ..256 => (Format::Vopc, number),
            number if number < first_vop1 => (Format::Vop2, number - 256),
            number if number < first_vop1 + 128 => (Format::Vop1, number - first_vop1),
            number => (Format::Vop3, number),
        }
    }

    /// The opcode of a FLAT instruction, whose segment starts at bit `low`.
    pub fn flat_opcode(self, low: u32) -> (Format, u32) {
        (self.segment(low), self.field(18, 7))
    }

    /// The kind of address that the two bits from `low` choose.
    pub fn segment(self, low: u32) -> Format {
        [Format::Flat, Format::Scratch, Format::Global, Format::Reserved][self.field(low, 2) as usize]
    }

    /// SOP1, SOP2, SOPC, SOPK and SOPP.
    pub fn scalar(self, opcode: Opcode) -> Decoded {
        let (literal, numbers) = (self.word(1), [self.field(0, 8), self.field(8, 8)]);
        let mut operands = ScalarOperands {
            destination: self.scalar_register(16),
            sources: numbers.map(|number| self.operand(number, Some(literal))),
            immediate: self.field(0, 16) as u16,
        };
        let source_fields = match opcode.format {
            Format::Sop2 | Format::Sopc => 2,
            Format::Sop1 => usize::from(opcode.form != Form::NoSource),
            _ => 0,
        };
        if opcode.format == Format::Sopk {
            let unsigned = opcode.name.ends_with("_u32");
            let immediate =
                Operand::Integer(if unsigned { operands.immediate.into() } else { self.signed_field(0, 16) });
            operands.sources = match opcode.form {
                Form::Immediate => [immediate; 2],
                Form::Literal => [Operand::Literal(literal); 2],
                _ => [self.operand(self.field(16, 7), None), immediate],
            };
        }
        let has_literal = opcode.form.has_literal() || numbers[..source_fields].contains(&LITERAL);
        let operands = match opcode.operation.starts_with("v_") {
            true => Operands::Uniform(uniform(operands, opcode.form, literal)),
            false => Operands::Scalar(operands),
        };
        (1 + usize::from(has_literal), Some(operands))
    }

    /// VOP1, VOP2 and VOPC, without the second word that some have.
    pub fn short_vector(self, opcode: Opcode) -> VectorOperands {
        let first = self.operand(self.field(0, 9), Some(self.word(1)));
        VectorOperands {
            sources: [first, Operand::Vector(self.register(9)), Operand::Scalar(VCC)].map(Source::from),
            destination: self.register(17),
            scalar_destination: if opcode.form == Form::ToScalar { self.scalar_register(17) } else { VCC },
            ..VectorOperands::default()
        }
    }

    /// The numbers of the sources of VOP3 and VOP3P.
    pub fn long_sources(self) -> [u32; 3] {
        [32, 41, 50].map(|low| self.field(low, 9))
    }

    /// VOP3, where the sources have these operands.
    pub fn long_vector(self, opcode: Opcode, sources: [Operand; 3]) -> VectorOperands {
        let mut operands = VectorOperands {
            sources: sources.map(Source::from),
            destination: self.register(0),
            scalar_destination: self.scalar_register(if opcode.form == Form::Carry { 8 } else { 0 }),
            clamp: self.flag(15),
            factor: self.factor(59),
            ..VectorOperands::default()
        };
        for (source, index) in operands.sources.iter_mut().zip(0..) {
            source.negate = self.flag(61 + index);
            // A carry's register takes the place of these bits.
            if opcode.form != Form::Carry {
                source.absolute = self.flag(8 + index);
                source.high_half = self.flag(11 + index).then_some(source.operand);
            }
        }
        operands.selectors = if opcode.form == Form::Carry { 0 } else { self.field(11, 4) as u8 };
        operands.high_destination = (operands.selectors & 8 != 0).then_some(operands.destination);
        operands
    }

    /// The output modifier that starts at bit `low`.
    pub fn factor(self, low: u32) -> Option<f32> {
        [None, Some(2.0), Some(4.0), Some(0.5)][self.field(low, 2) as usize]
    }

    /// VOP3P, where the sources have these operands.
    pub fn packed(self, sources: [Operand; 3]) -> PackedOperands {
        let source = |index: usize| PackedSource {
            operand: sources[index],
            selects_high: [11 + index as u32, [59, 60, 14][index]].map(|bit| self.flag(bit)),
            negate: [61, 8].map(|low| self.flag(low + index as u32)),
        };
        PackedOperands {
            sources: [0, 1, 2].map(source),
            destination: self.register(0),
            clamp: self.flag(15),
            dpp: None,
        }
    }

    /// The DPP word that starts at bit `low`. `more` gives the sources for the controls of one family alone.
    pub fn dpp(self, low: u32, more: impl Fn(u32, usize) -> Option<usize>) -> Option<Box<Dpp>> {
        let control = self.field(low + 8, 9);
        let source = |lane: usize| {
            let (row, column, count) = (lane & !15, lane % 16, control as usize % 16);
            match control {
                0x000..=0x0ff => Some(lane & !3 | control as usize >> (lane % 4 * 2) & 3),
                0x101..=0x10f => (column + count < 16).then(|| lane + count),
                0x111..=0x11f => (column >= count).then(|| lane - count),
                0x121..=0x12f => Some(row + (column + 16 - count) % 16),
                0x140 => Some(lane ^ 15),
                0x141 => Some(lane ^ 7),
                0x150..=0x15f => Some(row + count),
                _ => more(control, lane),
            }
        };
        // A bit for each group of four lanes in a row of sixteen, and a bit for each row.
        let (banks, rows) = (self.field(low + 24, 4), self.field(low + 28, 4));
        let dpp = Dpp {
            sources: std::array::from_fn(|lane| source(lane).map(|source| source as u8)),
            enabled: mask_where(|lane| rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1 != 0),
            reads_zero: self.flag(low + 19),
            reads_inactive: false,
        };
        // Only a reserved control gives no lane a source.
        dpp.sources.iter().any(Option::is_some).then(|| Box::new(dpp))
    }

    /// Takes the first source, and the signs of two, from the DPP word of a short instruction.
    pub fn read_dpp_sources(self, operands: &mut VectorOperands) {
        operands.sources[0].operand = Operand::Vector(self.register(32));
        for (source, low) in operands.sources.iter_mut().zip([52, 54]) {
            (source.negate, source.absolute) = (self.flag(low), self.flag(low + 1));
        }
    }

    /// DS, whose data registers start at the row `file`. Of the global data share there is only wave sync.
    pub fn local(self, opcode: Opcode, file: u16, is_global: bool, permute_width: usize) -> Decoded {
        let mut data = [40, 48].map(|low| file + self.register(low));
        if opcode.form == Form::CompareFirst {
            data.reverse();
        }
        let operands = LocalOperands {
            address: self.register(32),
            offset: self.field(0, 16),
            data,
            destination: file + self.register(56),
            permute_width,
            clears_other_half: self.target.has_sram_ecc(),
        };
        (2, (!is_global || opcode.operation.starts_with("gws_")).then_some(Operands::Local(operands)))
    }
}

/// The operands of a scalar instruction, as a vector operation takes them.
fn uniform(scalar: ScalarOperands, form: Form, literal: u32) -> VectorOperands {
    let ([first, second], destination) = (scalar.sources, scalar.destination);
    let mut operands = VectorOperands {
        sources: [first, second, Operand::Scalar(destination)].map(Source::from),
        scalar_destination: destination,
        ..VectorOperands::default()
    };
    match form {
        Form::Accumulate => {}
        Form::HighHalf => operands.sources[0].high_half = Some(first),
        _ => arrange_sources(&mut operands, form, literal),
    }
    operands
}

/// Puts the sources of a multiply-add in the order of its operation.
pub fn arrange_sources(operands: &mut VectorOperands, form: Form, literal: u32) {
    let sources = &mut operands.sources;
    match form {
        Form::Accumulate => {
            let high_half = operands.high_destination.map(Operand::Vector);
            sources[2] = Source { high_half, ..Operand::Vector(operands.destination).into() };
        }
        Form::LiteralFactor => (sources[1], sources[2]) = (Operand::Literal(literal).into(), sources[1]),
        Form::LiteralAddend => sources[2] = Operand::Literal(literal).into(),
        _ => {}
    }
}
