//! The encodings of gfx9, as CDNA 2 and 3 have them.

use super::fields::{DPP, Decoded, FIRST_VECTOR, Fields, LITERAL, arrange_sources};
use super::table::{Form, Format, Opcode};
use crate::image;
use crate::instruction::{
    BitField, BufferOperands, Data, FlatAddress, FlatOperands, ImageOperands, MatrixOperands, Operand,
    Operands, ScalarMemoryOperands, Source, UnusedBits, VectorOperands,
};
use crate::lanes::MAX_LANES;
use crate::wave::ACCUMULATORS;

/// As the first source, it announces a second word that selects parts of registers.
const SDWA: u32 = 249;
/// In place of a scalar address: there is none.
const OFF: u32 = 0x7f;
/// From this VOP3 opcode on, and in the multiply-adds of VOP2, a 16-bit result leaves the other half alone.
const FIRST_TO_PRESERVE: u32 = 500;

pub fn opcode(fields: Fields) -> (Format, u32) {
    match fields.field(26, 6) {
        0x30 => (Format::Smem, fields.field(18, 8)),
        0x34 if fields.field(23, 3) == 7 => (Format::Vop3p, fields.field(16, 7)),
        0x34 => fields.vop3_opcode(320),
        0x36 => (Format::Ds, fields.field(17, 8)),
        0x37 => fields.flat_opcode(14),
        0x38 => (Format::Mubuf, fields.field(18, 7)),
        0x3a => (Format::Mtbuf, fields.field(15, 4)),
        0x3c => (Format::Mimg, fields.field(18, 7)),
        _ => fields.short_opcode(),
    }
}

pub fn operands(fields: Fields, opcode: Opcode) -> Decoded {
    match opcode.format {
        Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk | Format::Sopp => fields.scalar(opcode),
        Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 => vector(fields, opcode),
        Format::Vop3p => (2, packed(fields, opcode)),
        Format::Smem => (2, Some(scalar_memory(fields, opcode))),
        Format::Ds => fields.local(opcode, file(fields, 25), fields.flag(16), MAX_LANES),
        Format::Flat | Format::Global | Format::Scratch => (2, Some(flat(fields, opcode))),
        Format::Mubuf | Format::Mtbuf => (2, Some(buffer(fields, opcode))),
        _ => (2, Some(image(fields))),
    }
}

/// The first row of the registers that a bit chooses: vector or accumulation registers.
fn file(fields: Fields, bit: u32) -> u16 {
    if fields.flag(bit) { ACCUMULATORS } else { 0 }
}

fn in_file(operand: Operand, file: u16) -> Operand {
    if let Operand::Vector(register) = operand { Operand::Vector(file + register) } else { operand }
}

fn vector(fields: Fields, opcode: Opcode) -> Decoded {
    let is_long = fields.flag(31);
    let first = if opcode.form == Form::NoSource { 0 } else { fields.field(0, 9) };
    let words =
        1 + usize::from(is_long || matches!(first, LITERAL | SDWA | DPP) || opcode.form.has_literal());
    let mut operands = if is_long {
        fields.long_vector(opcode, fields.long_sources().map(|number| fields.operand(number, None)))
    } else {
        fields.short_vector(opcode)
    };
    if !is_long && first == SDWA {
        read_sdwa(fields, opcode, &mut operands);
    } else if !is_long && first == DPP {
        let Some(dpp) = fields.dpp(32, source_across_rows) else { return (words, None) };
        fields.read_dpp_sources(&mut operands);
        operands.dpp = Some(dpp);
    }
    arrange_sources(&mut operands, opcode.form, fields.word(1));
    if opcode.form == Form::BetweenAccumulators {
        operands.sources[0].operand = in_file(operands.sources[0].operand, ACCUMULATORS);
        operands.destination += ACCUMULATORS;
    }
    operands.preserves_other_half = match opcode.format {
        Format::Vop3 => opcode.number >= FIRST_TO_PRESERVE,
        _ => opcode.form != Form::Usual,
    };
    (words, Some(Operands::Vector(operands)))
}

/// The DPP controls that shift the whole wave or broadcast to the next rows.
fn source_across_rows(control: u32, lane: usize) -> Option<usize> {
    match control {
        0x130 => (lane + 1 < MAX_LANES).then(|| lane + 1),
        0x134 => Some((lane + 1) % MAX_LANES),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + MAX_LANES - 1) % MAX_LANES),
        0x142 => (lane & !15).checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        _ => None,
    }
}

fn read_sdwa(fields: Fields, opcode: Opcode, operands: &mut VectorOperands) {
    let selected = |low| match fields.field(low, 3) as u8 {
        byte @ 0..=3 => Some(BitField::byte(byte)),
        half @ 4..=5 => Some(BitField::half(half == 5)),
        _ => None,
    };
    for (source, (register, low)) in operands.sources.iter_mut().zip([(32, 48), (9, 56)]) {
        let number = fields.field(register, 8) + if fields.flag(low + 7) { 0 } else { FIRST_VECTOR };
        *source = Source {
            field: selected(low),
            sign_extend: fields.flag(low + 3),
            negate: fields.flag(low + 4),
            absolute: fields.flag(low + 5),
            ..fields.operand(number, None).into()
        };
    }
    if opcode.format != Format::Vopc {
        use UnusedBits::*;
        let unused = [Zero, SignExtend, Preserve, Zero][fields.field(43, 2) as usize];
        operands.destination_field = selected(40).map(|field| (field, unused));
        (operands.clamp, operands.factor) = (fields.flag(45), fields.factor(46));
    } else if fields.flag(47) {
        operands.scalar_destination = fields.scalar_register(40);
    }
}

fn packed(fields: Fields, opcode: Opcode) -> Option<Operands> {
    let sources = fields.long_sources().map(|number| fields.operand(number, None));
    let copy = |source: Operand, destination| {
        let sources = [source.into(); 3];
        Some(Operands::Vector(VectorOperands { sources, destination, ..VectorOperands::default() }))
    };
    match opcode.form {
        Form::FromAccumulator => copy(in_file(sources[0], ACCUMULATORS), fields.register(0)),
        Form::ToAccumulator => copy(sources[0], ACCUMULATORS + fields.register(0)),
        _ if opcode.name.contains("mfma") => matrix(fields, opcode, sources).map(Operands::Matrix),
        _ => Some(Operands::Packed(fields.packed(sources))),
    }
}

fn matrix(fields: Fields, opcode: Opcode, sources: [Operand; 3]) -> Option<MatrixOperands> {
    let [Operand::Vector(a), Operand::Vector(b), addend] = sources else { return None };
    let (is_double, is_sparse) = (opcode.name.ends_with("f64"), opcode.name.starts_with("v_smfmac"));
    let unless_double = |low, width| if is_double { 0 } else { fields.field(low, width) };
    Some(MatrixOperands {
        factors: [a + file(fields, 59), b + file(fields, 60)],
        addend: if is_sparse { addend } else { in_file(addend, file(fields, 15)) },
        destination: fields.register(0) + file(fields, 15),
        broadcast_bits: unless_double(8, 3),
        broadcast_block: unless_double(11, 4) as usize,
        lane_pattern: unless_double(61, 3),
        negate: [61, 62, 63]
            .map(|bit| is_double && fields.target.negates_double_matrices && fields.flag(bit)),
    })
}

fn scalar_memory(fields: Fields, opcode: Opcode) -> Operands {
    let (has_immediate, has_both) = (fields.flag(17), fields.flag(14));
    Operands::ScalarMemory(ScalarMemoryOperands {
        data: fields.scalar_register(6),
        base: 2 * fields.field(0, 6) as u8,
        is_buffer: opcode.form == Form::Buffer,
        offset: if has_immediate { fields.signed_field(32, 21) } else { 0 },
        offset_register: (has_both || !has_immediate)
            .then(|| fields.scalar_register(if has_both { 57 } else { 32 })),
        coherent: fields.flag(16),
    })
}

fn flat(fields: Fields, opcode: Opcode) -> Operands {
    let vector = fields.register(32);
    let scalar = (fields.field(48, 7) != OFF).then(|| fields.scalar_register(48));
    // With architected scratch, bit 13 enables the vector address, and loads to local memory have opcodes.
    let is_architected = fields.target.conventions.has_architected_scratch;
    let has_vector = if is_architected { fields.flag(13) } else { scalar.is_none() };
    let (address, offset) = match (opcode.format, scalar) {
        (Format::Flat, _) => (FlatAddress::Vector(vector), fields.field(0, 12).into()),
        (Format::Global, None) => (FlatAddress::Vector(vector), fields.signed_field(0, 13)),
        (Format::Global, Some(scalar)) => (FlatAddress::Scalar(scalar, vector), fields.signed_field(0, 13)),
        _ => (FlatAddress::Private(scalar, has_vector.then_some(vector)), fields.signed_field(0, 13)),
    };
    let data = Data {
        source: fields.register(40) + file(fields, 55),
        destination: fields.register(56) + file(fields, 55),
        coherent: fields.flag(16) || fields.target.has_scope_bits && fields.flag(25),
        returns: fields.flag(16),
        stays_in_gpu: false,
        to_local: if is_architected { opcode.form == Form::ToLocal } else { fields.flag(13) },
        clears_other_half: fields.target.has_sram_ecc(),
    };
    Operands::Flat(FlatOperands { address, offset, data })
}

fn buffer(fields: Fields, opcode: Opcode) -> Operands {
    let (has_offset, has_index, is_typed) =
        (fields.flag(12), fields.flag(13), opcode.format == Format::Mtbuf);
    let (address, register) = (fields.register(32), fields.register(40) + file(fields, 55));
    Operands::Buffer(BufferOperands {
        descriptor: fields.descriptor(48),
        index: has_index.then_some(address),
        offset: has_offset.then_some(address + u16::from(has_index)),
        scalar_offset: fields.operand(fields.field(56, 8), None),
        immediate: fields.field(0, 12),
        format: is_typed.then(|| image::Format::unswizzled(fields.field(19, 4), fields.field(23, 3))),
        data: Data {
            source: register,
            destination: register,
            coherent: fields.flag(14) || fields.target.has_scope_bits && !is_typed && fields.flag(15),
            returns: fields.flag(14),
            stays_in_gpu: false,
            to_local: !is_typed && fields.flag(16),
            clears_other_half: fields.target.has_sram_ecc(),
        },
    })
}

fn image(fields: Fields) -> Operands {
    Operands::Image(ImageOperands {
        addresses: std::array::from_fn(|index| fields.register(32) + index as u16),
        geometry: None,
        data: fields.register(40) + file(fields, 16),
        channels: fields.field(8, 4),
        image: fields.descriptor(48),
        sampler: fields.descriptor(53),
        unnormalized: fields.flag(12),
        short_addresses: fields.flag(15),
        short_data: fields.flag(63),
        returns: fields.flag(13),
    })
}
