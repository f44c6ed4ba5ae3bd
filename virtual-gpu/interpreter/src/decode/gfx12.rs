//! The encodings of gfx12, which is RDNA 4. Those of arithmetic are gfx11's, and those of memory are new.

use super::fields::Fields;
use super::gfx11::{self, optional_scalar};
use super::table::{Form, Format, Opcode};
use crate::instruction::{
    BufferOperands, Data, FlatAddress, FlatOperands, ImageOperands, Instruction, Operands,
    ScalarMemoryOperands,
};
use crate::lanes::MAX_LANES;

/// The scopes of an access: among which waves it is coherent. The one that is left out serves a work-group.
const COMPUTE_UNIT: u32 = 0;
const DEVICE: u32 = 2;
const SYSTEM: u32 = 3;

/// The opcodes of VBUFFER from this one on have a format of their own, as MTBUF's did.
const FIRST_TYPED: u32 = 128;

/// Whether an opcode for images is in VSAMPLE, and not in VIMAGE. The two keep the numbers of MIMG.
fn is_in_vsample(number: u32) -> bool {
    matches!(number, 24 | 27..=127 | 144)
}

pub fn opcode(fields: Fields) -> (Format, u32) {
    let number = fields.field(14, 8);
    match fields.field(26, 6) {
        0x31 if number < FIRST_TYPED => (Format::Mubuf, number),
        0x31 => (Format::Mtbuf, number - FIRST_TYPED),
        0x33 if fields.field(24, 2) == 1 => (Format::Vinterp, fields.field(16, 5)),
        0x34 if !is_in_vsample(number) => (Format::Mimg, number),
        0x39 if is_in_vsample(number) => (Format::Mimg, number),
        0x3b => (fields.segment(24), number),
        0x3d => (Format::Smem, fields.field(13, 6)),
        0x37 | 0x38 | 0x3a | 0x3c => (Format::Reserved, 0),
        _ => gfx11::opcode(fields),
    }
}

/// Gives `instruction` its length and its operands.
pub fn complete(fields: Fields, opcode: Opcode, instruction: &mut Instruction) {
    (instruction.words, instruction.operands) = match opcode.format {
        Format::Smem => (2, Some(scalar_memory(fields, opcode))),
        Format::Ds => fields.local(opcode, 0, false, MAX_LANES),
        Format::Flat | Format::Global | Format::Scratch => (3, Some(flat(fields, opcode))),
        Format::Mubuf => (3, buffer(fields)),
        Format::Mtbuf => (3, None),
        Format::Mimg => (3, image(fields, opcode)),
        _ => gfx11::operands(fields, opcode),
    };
    // A work-group runs on one thread of the host, and so needs no fence of its own.
    if opcode.format == Format::Global && opcode.operation == "fence" && scope(fields) < DEVICE {
        instruction.operation = "nop";
    }
}

fn scalar_memory(fields: Fields, opcode: Opcode) -> Operands {
    Operands::ScalarMemory(ScalarMemoryOperands {
        data: fields.scalar_register(6),
        base: 2 * fields.field(0, 6) as u8,
        is_buffer: opcode.form == Form::Buffer,
        offset: fields.signed_field(32, 24),
        offset_register: optional_scalar(fields, 57),
        coherent: fields.field(21, 2) != COMPUTE_UNIT,
    })
}

fn scope(fields: Fields) -> u32 {
    fields.field(50, 2)
}

/// The lowest bit of an atomic's temporal hint asks for the old value.
fn returns(fields: Fields) -> bool {
    fields.flag(52)
}

fn data(fields: Fields, source: u16) -> Data {
    Data {
        source,
        destination: fields.register(32),
        coherent: scope(fields) != COMPUTE_UNIT,
        returns: returns(fields),
        stays_in_gpu: scope(fields) != SYSTEM,
        to_local: false,
        clears_other_half: fields.target.has_sram_ecc(),
    }
}

fn flat(fields: Fields, opcode: Opcode) -> Operands {
    let vector = fields.register(64);
    let address = match (opcode.format, optional_scalar(fields, 0)) {
        (Format::Flat, _) | (Format::Global, None) => FlatAddress::Vector(vector),
        (Format::Global, Some(scalar)) => FlatAddress::Scalar(scalar, vector),
        (_, scalar) => FlatAddress::Private(scalar, fields.flag(49).then_some(vector)),
    };
    let data = data(fields, fields.register(55));
    Operands::Flat(FlatOperands { address, offset: fields.signed_field(72, 24), data })
}

/// The first of the scalar registers that hold a resource descriptor.
fn descriptor(fields: Fields, low: u32) -> u8 {
    fields.descriptor(low + 2)
}

fn buffer(fields: Fields) -> Option<Operands> {
    let (reports_failure, has_offset, has_index) = (fields.flag(22), fields.flag(62), fields.flag(63));
    let address = fields.register(64);
    (!reports_failure).then(|| {
        Operands::Buffer(BufferOperands {
            descriptor: descriptor(fields, 41),
            index: has_index.then_some(address),
            offset: has_offset.then_some(address + u16::from(has_index)),
            scalar_offset: fields.operand(fields.field(0, 7), None),
            immediate: fields.field(72, 24),
            format: None,
            data: data(fields, fields.register(32)),
        })
    })
}

fn image(fields: Fields, opcode: Opcode) -> Option<Operands> {
    let samples = is_in_vsample(opcode.number);
    // Where the numbers of the address registers lie. Any further registers follow the last.
    let named: &[u32] = if samples { &[64, 72, 80, 88] } else { &[64, 72, 80, 88, 56] };
    let address = |index: usize| {
        let field = index.min(named.len() - 1);
        fields.register(named[field]) + (index - field) as u16
    };
    let geometry = gfx11::geometry(fields.field(0, 3))?;
    let reports_failure = if samples { fields.flag(3) || fields.flag(40) } else { fields.flag(55) };
    (!reports_failure).then(|| {
        Operands::Image(ImageOperands {
            addresses: std::array::from_fn(address),
            geometry: Some(geometry),
            data: fields.register(32),
            channels: fields.field(22, 4),
            image: descriptor(fields, 41),
            sampler: descriptor(fields, 55),
            unnormalized: samples && fields.flag(13),
            short_addresses: fields.flag(6),
            short_data: fields.flag(5),
            returns: returns(fields),
        })
    })
}
