//! MUBUF and MTBUF: access through a buffer descriptor, which is also how kernels reach private memory.

use super::transfer::Transfer;
use super::{Atomic, Context, data_register, fence};
use crate::WAVE_SIZE;
use crate::decode::{Action, Encoding, Execute, Handler, Instruction, Outcome};
use crate::image::{Components, Format};
use crate::memory::PRIVATE_APERTURE;
use crate::operand::{Kind, Scalar};
use crate::simd::{Row, join, lanes_of, vectorised};
use crate::wave::Wave;

const SWIZZLE: u32 = 1 << 31;
const ADD_LANE: u32 = 1 << 23;

/// The descriptor of private memory. Each wave has memory of its own, so the base is zero.
pub const PRIVATE_BUFFER: [u32; 4] = [0, SWIZZLE, u32::MAX, ADD_LANE];

/// The base address of a buffer descriptor.
pub fn base_address(descriptor: [u32; 4]) -> u64 {
    join(descriptor[0], descriptor[1] & 0xffff)
}

struct Buffer {
    descriptor: u8,
    index: Option<u16>,
    offset: Option<u16>,
    scalar_offset: Scalar,
    immediate: u32,
    /// The size of an element, for the range check.
    bytes: u32,
    /// The registers that the instruction writes, which get zero in lanes that are out of range.
    written: std::ops::Range<u16>,
    then: Handler,
}

impl Execute for Buffer {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, context: &mut Context<'_>) -> Outcome {
        let descriptor: [u32; 4] = wave.descriptor(self.descriptor);
        context.lanes = wave.exec();
        if descriptor[1] & SWIZZLE == 0 || descriptor[3] & ADD_LANE == 0 {
            return self.execute_linear(wave, context, descriptor);
        }
        // The base and the scalar offset count the bytes of all lanes together.
        let frame = descriptor[0].wrapping_add(self.scalar_offset.read(wave)) / WAVE_SIZE as u32;
        let start = frame.wrapping_add(self.immediate);
        match self.offset {
            Some(register) => {
                let row = wave.row(register);
                context
                    .addresses
                    .fill_with(|lane| PRIVATE_APERTURE | u64::from(start.wrapping_add(row[lane])));
            }
            None => context.addresses.fill(PRIVATE_APERTURE | u64::from(start)),
        }
        (self.then)(wave, context)
    }
}

impl Buffer {
    #[inline(never)]
    fn execute_linear(&self, wave: &mut Wave, context: &mut Context<'_>, descriptor: [u32; 4]) -> Outcome {
        let scalar_offset = u64::from(self.scalar_offset.read(wave));
        let (stride, records) = (u64::from(descriptor[1] >> 16 & 0x3fff), u64::from(descriptor[2]));
        let mut outside = 0;
        for lane in lanes_of(context.lanes) {
            let read = |register: Option<u16>| register.map_or(0, |register| wave.row(register)[lane]);
            let lane_index = if descriptor[3] & ADD_LANE != 0 { lane as u64 } else { 0 };
            let index = u64::from(read(self.index)) + lane_index;
            let offset = u64::from(read(self.offset).wrapping_add(self.immediate)) + scalar_offset;
            let inside = if stride != 0 && self.index.is_some() {
                index < records
            } else {
                offset + u64::from(self.bytes) <= records
            };
            outside |= u64::from(!inside) << lane;
            context.addresses[lane] = base_address(descriptor) + index * stride + offset;
        }
        context.lanes &= !outside;
        (self.then)(wave, context)?;
        for register in self.written.clone() {
            wave.row_mut(register).merge(&Row::splat(0), outside);
        }
        Ok(())
    }
}

/// The instruction that gives `then` the addresses of elements of `bytes`.
fn action(encoding: Encoding, bytes: u32, written: u16, then: Handler) -> Option<Action> {
    let (has_offset, has_index) = (encoding.flag(12), encoding.flag(13));
    let (address, data) = (encoding.field(32, 8) as u16, data(encoding));
    Some(Action::Compute(vectorised(Buffer {
        descriptor: descriptor_register(encoding),
        index: has_index.then_some(address),
        offset: has_offset.then_some(address + u16::from(has_index)),
        scalar_offset: Scalar::decode(encoding.field(56, 8), Kind::Unsigned32, None)?,
        immediate: encoding.field(0, 12),
        bytes,
        written: data..data + written,
        then,
    })))
}

fn data(encoding: Encoding) -> u16 {
    data_register(encoding, 40, 55)
}

fn descriptor_register(encoding: Encoding) -> u8 {
    4 * encoding.field(48, 5) as u8
}

/// The 16 opcodes that convert. They take the format from the descriptor unless `fixed` gives one.
fn formatted(encoding: Encoding, opcode: u32, fixed: Option<Format>) -> (String, Option<Action>) {
    let (count, is_store, packed) = (opcode as usize % 4 + 1, opcode & 4 != 0, opcode & 8 != 0);
    let components = Components { register: data(encoding), mask: (1 << count) - 1, packed };
    let descriptor = descriptor_register(encoding);
    let then: Handler = Box::new(move |wave, context| {
        let format = fixed.unwrap_or_else(|| Format::from_buffer_word(wave.descriptor::<4>(descriptor)[3]));
        for lane in lanes_of(context.lanes) {
            let address = context.addresses[lane];
            if is_store {
                format.store(wave, context, lane, address, components.read(wave, lane, format))?;
            } else {
                let pixel = format.load(wave, context, lane, address)?;
                components.write(wave, lane, format, pixel);
            }
        }
        Ok(())
    });
    let (direction, written) = if is_store { ("store", 0) } else { ("load", components.registers()) };
    let name = format!("buffer_{direction}_format_{}{}", if packed { "d16_" } else { "" }, &"xyzw"[..count]);
    (name, action(encoding, 1, written, then))
}

pub fn mubuf(encoding: Encoding) -> Option<Instruction> {
    let (coherent, to_local) = (encoding.flag(14), encoding.flag(16));
    let (name, action) = match encoding.field(18, 7) {
        opcode @ 0..=15 => formatted(encoding, opcode, None),
        38 => ("buffer_load_format_d16_hi_x".into(), None),
        39 => ("buffer_store_format_d16_hi_x".into(), None),
        40 => ("buffer_wbl2".into(), Some(fence())),
        41 => ("buffer_invl2".into(), Some(fence())),
        61 => ("buffer_store_lds_dword".into(), None),
        62 => ("buffer_wbinvl1".into(), Some(fence())),
        63 => ("buffer_wbinvl1_vol".into(), Some(fence())),
        opcode @ 16..=37 => {
            let (name, transfer) = Transfer::from_opcode(opcode)?;
            let written = if transfer.is_load() { transfer.bytes().div_ceil(4) as u16 } else { 0 };
            let then = transfer.handler(data(encoding), coherent);
            (format!("buffer_{name}"), action(encoding, transfer.bytes(), written, then))
        }
        opcode => {
            let (name, atomic) = Atomic::from_opcode(opcode)?;
            let written = if coherent { atomic.dwords() } else { 0 };
            let then = atomic.packed_handler(data(encoding), coherent.then_some(data(encoding)));
            (format!("buffer_{name}"), action(encoding, 4 * u32::from(atomic.dwords()), written, then))
        }
    };
    Instruction::new(name, action.filter(|_| !to_local))
}

pub fn mtbuf(encoding: Encoding) -> Option<Instruction> {
    let format = Format::unswizzled(encoding.field(19, 4), encoding.field(23, 3));
    let (name, action) = formatted(encoding, encoding.field(15, 4), Some(format));
    Instruction::new(format!("t{name}"), action)
}
