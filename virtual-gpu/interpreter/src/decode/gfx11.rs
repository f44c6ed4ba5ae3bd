//! The encodings of gfx11, which is RDNA 3 and 3.5.

use super::fields::{DPP, Decoded, Fields, LITERAL, arrange_sources};
use super::table::{Form, Format, Opcode, Table};
use crate::image::Geometry;
use crate::instruction::{
    BitField, BufferOperands, Data, Dpp, FlatAddress, FlatOperands, ImageOperands, Instruction, Operand,
    Operands, ScalarMemoryOperands, Source, VectorOperands,
};
use crate::lanes::HALF_LANES;
use crate::wave::{NULL, VCC};

/// As the first source, these announce a word that permutes groups of eight lanes. The second reads inactive lanes.
const DPP8: u32 = 233;
const DPP8_INACTIVE: u32 = 234;
/// In the short encodings, this bit of a register's number selects the high half of a 16-bit operand.
const HIGH_HALF: u16 = 128;

pub fn opcode(fields: Fields) -> (Format, u32) {
    match fields.field(26, 6) {
        0x32 => (Format::Vopd, fields.field(22, 4)),
        0x33 => match fields.field(24, 2) {
            0 => (Format::Vop3p, fields.field(16, 7)),
            1 => (Format::Vinterp, fields.field(16, 7)),
            2 => (Format::Ldsdir, fields.field(20, 2)),
            _ => (Format::Reserved, 0),
        },
        0x35 => fields.vop3_opcode(384),
        0x36 => (Format::Ds, fields.field(18, 8)),
        0x37 => fields.flat_opcode(16),
        0x38 => (Format::Mubuf, fields.field(18, 8)),
        0x3a => (Format::Mtbuf, fields.field(15, 4)),
        0x3c => (Format::Mimg, fields.field(18, 8)),
        0x3d => (Format::Smem, fields.field(18, 8)),
        0x3e => (Format::Exp, 0),
        _ => fields.short_opcode(),
    }
}

pub fn operands(fields: Fields, opcode: Opcode) -> Decoded {
    match opcode.format {
        Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk | Format::Sopp => fields.scalar(opcode),
        _ if opcode.form == Form::NoSource => {
            (1 + usize::from(fields.flag(31)), Some(Operands::Vector(VectorOperands::default())))
        }
        Format::Vop1 | Format::Vop2 | Format::Vopc if !fields.flag(31) => short_vector(fields, opcode),
        Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 | Format::Vop3p => {
            long_vector(fields, opcode)
        }
        Format::Smem => (2, Some(scalar_memory(fields, opcode))),
        Format::Ds => fields.local(opcode, 0, fields.flag(17), HALF_LANES),
        Format::Flat | Format::Global | Format::Scratch => (2, Some(flat(fields, opcode))),
        Format::Mubuf => (2, buffer(fields)),
        Format::Mimg => (2 + usize::from(fields.flag(0)), image(fields)),
        Format::Ldsdir => (1, None),
        _ => (2, None),
    }
}

fn is_dpp(first_source: u32) -> bool {
    matches!(first_source, DPP | DPP8 | DPP8_INACTIVE)
}

/// The DPP word that starts at bit `low`, of the kind that the first source announces.
fn dpp(fields: Fields, first_source: u32, low: u32) -> Option<Box<Dpp>> {
    if first_source == DPP {
        let exclusive_or =
            |control: u32, lane: usize| (control >> 4 == 0x16).then_some(lane ^ (control as usize % 16));
        let mut dpp = fields.dpp(low, exclusive_or)?;
        dpp.reads_inactive = fields.flag(low + 18);
        return Some(dpp);
    }
    let source = |lane: usize| Some(lane as u8 & !7 | fields.field(low + 8 + 3 * (lane as u32 % 8), 3) as u8);
    let reads_inactive = first_source == DPP8_INACTIVE;
    Some(Box::new(Dpp {
        sources: std::array::from_fn(source),
        enabled: u64::MAX,
        reads_zero: true,
        reads_inactive,
    }))
}

fn finish_vector(mut operands: VectorOperands, opcode: Opcode, literal: u32) -> VectorOperands {
    arrange_sources(&mut operands, opcode.form, literal);
    operands.preserves_other_half = opcode.form != Form::Uniform;
    if opcode.form == Form::SelectedByte {
        // The two bits are in reverse order.
        operands.sources[0].field = Some(BitField::byte(operands.selectors.reverse_bits() >> 6));
    }
    // Unlike gfx9's, these write EXEC alone.
    if opcode.name.starts_with("v_cmpx") {
        operands.scalar_destination = NULL;
    }
    operands
}

fn short_vector(fields: Fields, opcode: Opcode) -> Decoded {
    let (mut operands, first) = (fields.short_vector(opcode), fields.field(0, 9));
    let words = 1 + usize::from(first == LITERAL || is_dpp(first) || opcode.form.has_literal());
    if is_dpp(first) {
        let Some(dpp) = dpp(fields, first, 32) else { return (words, None) };
        operands.dpp = Some(dpp);
        match first {
            DPP => fields.read_dpp_sources(&mut operands),
            _ => operands.sources[0].operand = Operand::Vector(fields.register(32)),
        }
    }
    for source in &mut operands.sources {
        if let Operand::Vector(register) = source.operand {
            source.high_half = register.checked_sub(HIGH_HALF).map(Operand::Vector);
        }
    }
    operands.high_destination = operands.destination.checked_sub(HIGH_HALF);
    (words, Some(Operands::Vector(finish_vector(operands, opcode, fields.word(1)))))
}

/// VOP3 and VOP3P.
fn long_vector(fields: Fields, opcode: Opcode) -> Decoded {
    let (numbers, literal) = (fields.long_sources(), fields.word(2));
    let words = 2 + usize::from(numbers.contains(&LITERAL) || is_dpp(numbers[0]));
    let (mut sources, mut lanes) = (numbers.map(|number| fields.operand(number, Some(literal))), None);
    if is_dpp(numbers[0]) {
        let Some(dpp) = dpp(fields, numbers[0], 64) else { return (words, None) };
        (sources[0], lanes) = (Operand::Vector(fields.register(64)), Some(dpp));
    }
    let operands = if opcode.format == Format::Vop3p {
        let mut operands = fields.packed(sources);
        operands.dpp = lanes;
        Operands::Packed(operands)
    } else {
        let operands = VectorOperands { dpp: lanes, ..fields.long_vector(opcode, sources) };
        let kind = if opcode.form == Form::Uniform { Operands::Uniform } else { Operands::Vector };
        kind(finish_vector(operands, opcode, literal))
    };
    (words, Some(operands))
}

/// Completes a VOPD instruction, whose first operation is `first`.
pub fn dual(fields: Fields, first: Opcode, table: &Table, instruction: &mut Instruction) {
    instruction.words = 2;
    let Some(second) = table.get(Format::Vopd, fields.field(17, 5)) else {
        instruction.name += &format!(" :: (no VOPD opcode of {})", fields.target.name);
        return;
    };
    instruction.name += &format!(" :: {}", second.name);
    // One destination is even and the other odd, so the second's lowest bit is left out.
    let destinations = [fields.register(56), (fields.field(49, 7) as u16) << 1 | !fields.register(56) & 1];
    let parts =
        [(first, 0, destinations[0]), (second, 32, destinations[1])].map(|(opcode, low, destination)| {
            let (number, literal) = (fields.field(low, 9), fields.word(2));
            if number == LITERAL || opcode.form.has_literal() {
                instruction.words = 3;
            }
            let sources = [
                fields.operand(number, Some(literal)),
                Operand::Vector(fields.register(low + 9)),
                Operand::Scalar(VCC),
            ];
            let operands =
                VectorOperands { sources: sources.map(Source::from), destination, ..Default::default() };
            (opcode.operation, finish_vector(operands, opcode, literal))
        });
    instruction.operands = Some(Operands::Dual(Box::new(parts)));
}

/// The scalar register whose number starts at bit `low`, unless the field says that there is none.
pub fn optional_scalar(fields: Fields, low: u32) -> Option<u8> {
    Some(fields.scalar_register(low)).filter(|register| *register != NULL)
}

fn scalar_memory(fields: Fields, opcode: Opcode) -> Operands {
    Operands::ScalarMemory(ScalarMemoryOperands {
        data: fields.scalar_register(6),
        base: 2 * fields.field(0, 6) as u8,
        is_buffer: opcode.form == Form::Buffer,
        offset: fields.signed_field(32, 21),
        offset_register: optional_scalar(fields, 57),
        coherent: fields.flag(14),
    })
}

fn data(fields: Fields, destination: u16) -> Data {
    let coherent = fields.flag(14);
    Data {
        source: fields.register(40),
        destination,
        coherent,
        returns: coherent,
        stays_in_gpu: false,
        to_local: false,
        clears_other_half: fields.target.has_sram_ecc(),
    }
}

fn flat(fields: Fields, opcode: Opcode) -> Operands {
    let (vector, offset) = (fields.register(32), fields.signed_field(0, 13));
    let (address, offset) = match (opcode.format, optional_scalar(fields, 48)) {
        (Format::Flat, _) => (FlatAddress::Vector(vector), fields.field(0, 12).into()),
        (Format::Global, None) => (FlatAddress::Vector(vector), offset),
        (Format::Global, Some(scalar)) => (FlatAddress::Scalar(scalar, vector), offset),
        (_, scalar) => (FlatAddress::Private(scalar, fields.flag(55).then_some(vector)), offset),
    };
    Operands::Flat(FlatOperands { address, offset, data: data(fields, fields.register(56)) })
}

fn buffer(fields: Fields) -> Option<Operands> {
    let (reports_failure, has_offset, has_index) = (fields.flag(53), fields.flag(54), fields.flag(55));
    let address = fields.register(32);
    (!reports_failure).then(|| {
        Operands::Buffer(BufferOperands {
            descriptor: fields.descriptor(48),
            index: has_index.then_some(address),
            offset: has_offset.then_some(address + u16::from(has_index)),
            scalar_offset: fields.operand(fields.field(56, 8), None),
            immediate: fields.field(0, 12),
            format: None,
            data: data(fields, fields.register(40)),
        })
    })
}

pub fn geometry(dimensions: u32) -> Option<Geometry> {
    // A cube's faces are its layers, and the last two kinds have several samples in each pixel.
    use Geometry::*;
    [D1, D2, D3, D2Array, D1Array, D2Array].get(dimensions as usize).copied()
}

fn image(fields: Fields) -> Option<Operands> {
    // With bit 0, a third word names four more registers. Any further ones follow the last.
    let address = |index: usize| match index as u16 {
        index @ 1.. if fields.flag(0) => {
            fields.register(56 + 8 * u32::from(index.min(4))) + index.saturating_sub(4)
        }
        index => fields.register(32) + index,
    };
    let geometry = geometry(fields.field(2, 3))?;
    let reports_failure = fields.flag(53) || fields.flag(54);
    (!reports_failure).then(|| {
        Operands::Image(ImageOperands {
            addresses: std::array::from_fn(address),
            geometry: Some(geometry),
            data: fields.register(40),
            channels: fields.field(8, 4),
            image: fields.descriptor(48),
            sampler: fields.descriptor(58),
            unnormalized: fields.flag(7),
            short_addresses: fields.flag(16),
            short_data: fields.flag(17),
            returns: fields.flag(14),
        })
    })
}
