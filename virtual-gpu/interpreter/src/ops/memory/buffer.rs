//! Access through a buffer descriptor, which is also how gfx90a's kernels reach private memory.

use super::atomic::Atomic;
use super::image::{load_pixel, store_pixel};
use super::local::loading_to_local;
use super::transfer::{Spill, Transfer};
use crate::fault::Outcome;
use crate::image::{Components, Format};
use crate::instruction::{BufferOperands, Data};
use crate::lanes::{PerLane, join, lanes_of};
use crate::ops::action::{Action, Execute, Handler, vectorised};
use crate::ops::context::Context;
use crate::ops::operand::{Kind, Scalar};
use crate::target::PRIVATE_APERTURE;
use crate::wave::Wave;

const SWIZZLE: u32 = 1 << 31;
const ADD_LANE: u32 = 1 << 23;

/// The descriptor of private memory. Each wave has memory of its own, so the base is zero.
pub const PRIVATE_BUFFER: [u32; 4] = [0, SWIZZLE, u32::MAX, ADD_LANE];

/// The base address of a buffer descriptor.
pub fn base_address(descriptor: [u32; 4]) -> u64 {
    join(descriptor[0], descriptor[1] & 0xffff)
}

/// The second stage, for bytes that are in range or out of it together.
struct Part {
    offset: u64,
    bytes: u32,
    /// The registers that it writes, which get zero in lanes that are out of range.
    written: std::ops::Range<u16>,
    /// The bits of those registers that it leaves alone.
    kept: u32,
    then: Handler,
}

/// What a spill reads comes first, so that it shares a cache line.
#[repr(C)]
struct Buffer {
    scalar_offset: Scalar,
    spill: Option<Spill>,
    operands: BufferOperands,
    whole: Part,
    /// The same access one dword at a time, since hardware checks the range of each.
    dwords: Vec<Part>,
}

impl Execute for Buffer {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, context: &mut Context<'_>) -> Outcome {
        let descriptor: [u32; 4] = wave.descriptor(self.operands.descriptor);
        if descriptor[1] & SWIZZLE == 0 || descriptor[3] & ADD_LANE == 0 {
            return self.execute_linear(wave, context, descriptor);
        }
        // The base and the scalar offset count the bytes of all lanes together.
        let frame = descriptor[0].wrapping_add(self.scalar_offset.read(wave)) >> wave.size().ilog2();
        let start = frame.wrapping_add(self.operands.immediate);
        if let (Some(spill), None) = (self.spill, self.operands.offset)
            && spill.try_at(start, wave, context)
        {
            return Ok(());
        }
        let private = |offset: u32| PRIVATE_APERTURE | u64::from(start.wrapping_add(offset));
        context.lanes = wave.exec();
        match self.operands.offset.map(|register| wave.row(register)) {
            Some(row) => context.addresses.fill_lanes(context.lanes, |lane| private(row[lane])),
            None => context.addresses.fill_lanes(context.lanes, |_| private(0)),
        }
        (self.whole.then)(wave, context)
    }
}

impl Buffer {
    #[inline(never)]
    fn execute_linear(&self, wave: &mut Wave, context: &mut Context<'_>, descriptor: [u32; 4]) -> Outcome {
        let BufferOperands { index: index_register, offset: offset_register, immediate, .. } = self.operands;
        let (scalar_offset, exec) = (u64::from(self.scalar_offset.read(wave)), wave.exec());
        let (stride, records) = (u64::from(descriptor[1] >> 16 & 0x3fff), u64::from(descriptor[2]));
        // For each lane: its address, and how many bytes from there are in range.
        let (mut addresses, mut room) = (PerLane::splat(0), PerLane::splat(0));
        for lane in lanes_of(exec) {
            let read = |register: Option<u16>| register.map_or(0, |register| wave.row(register)[lane]);
            let lane_index = if descriptor[3] & ADD_LANE != 0 { lane as u64 } else { 0 };
            let index = u64::from(read(index_register)) + lane_index;
            let offset = u64::from(read(offset_register).wrapping_add(immediate)) + scalar_offset;
            addresses[lane] = base_address(descriptor) + index * stride + offset;
            room[lane] = match stride != 0 && index_register.is_some() {
                true => u64::from(index < records) * u64::MAX,
                false => records.saturating_sub(offset),
            };
        }
        let straddles = lanes_of(exec).any(|lane| (4..self.whole.bytes.into()).contains(&room[lane]));
        let split = straddles && !self.dwords.is_empty();
        for part in if split { &self.dwords[..] } else { std::slice::from_ref(&self.whole) } {
            let is_outside = |lane: &usize| room[*lane] < part.offset + u64::from(part.bytes);
            let outside = lanes_of(exec).filter(is_outside).fold(0, |mask, lane| mask | 1 << lane);
            context.lanes = exec & !outside;
            context.addresses.fill_lanes(exec, |lane| addresses[lane] + part.offset);
            (part.then)(wave, context)?;
            for register in part.written.clone() {
                lanes_of(outside).for_each(|lane| wave.row_mut(register)[lane] &= part.kept);
            }
        }
        Ok(())
    }
}

/// For a name such as `load_d16_format_xyz`. The format comes from the descriptor unless the instruction has one.
fn formatted(name: &str, operands: BufferOperands) -> Option<Part> {
    let (direction, channels) = name.split_once("_format_")?;
    let (is_store, packed) = match direction {
        "load" | "store" | "load_d16" | "store_d16" => {
            (name.starts_with("store"), direction.ends_with("d16"))
        }
        _ => return None,
    };
    let components = Components { register: operands.data.source, mask: (1 << channels.len()) - 1, packed };
    let then: Handler = Box::new(move |wave, context| {
        let own_format = || Format::from_buffer_word(wave.descriptor::<4>(operands.descriptor)[3]);
        let format = operands.format.unwrap_or_else(own_format);
        for lane in lanes_of(context.lanes) {
            let address = context.addresses[lane];
            if is_store {
                store_pixel(wave, context, format, (lane, address), components.read(wave, lane, format))?;
            } else {
                let pixel = load_pixel(wave, context, format, (lane, address))?;
                components.write(wave, lane, format, pixel);
            }
        }
        Ok(())
    });
    let written =
        components.register..components.register + if is_store { 0 } else { components.registers() };
    Some(Part { offset: 0, bytes: 1, written, kept: 0, then })
}

/// A load or a store that starts at this dword of the instruction's data.
fn transfer_part(transfer: Transfer, data: Data, dword: u16) -> Part {
    let data = Data { source: data.source + dword, destination: data.destination + dword, ..data };
    let count = if transfer.is_load() { transfer.bytes().div_ceil(4) as u16 } else { 0 };
    let written = data.destination..data.destination + count;
    Part {
        offset: 4 * u64::from(dword),
        bytes: transfer.bytes(),
        kept: transfer.clearing_other_half(data.clears_other_half).kept_bits(),
        written,
        then: transfer.handler_for(data),
    }
}

pub fn action(name: &str, operands: BufferOperands) -> Option<Action> {
    let scalar_offset = Scalar::new(operands.scalar_offset, Kind::Unsigned32)?;
    loading_to_local(name, operands.data, operands.immediate, |data| {
        let mut dwords = Vec::new();
        let whole = if let Some(transfer) = Transfer::named(name) {
            let count = transfer.bytes() as u16 / 4;
            dwords.extend((0..count).map(|dword| transfer_part(transfer.of_one_dword(), data, dword)));
            transfer_part(transfer, data, 0)
        } else if let Some(atomic) = Atomic::named(name) {
            let written = data.destination..data.destination + if data.returns { atomic.dwords() } else { 0 };
            Part {
                offset: 0,
                bytes: 4 * u32::from(atomic.dwords()),
                written,
                kept: 0,
                then: atomic.handler_for(data),
            }
        } else {
            formatted(name, operands)?
        };
        let spill = Transfer::named(name).and_then(|transfer| transfer.spill(data));
        Some(vectorised(Buffer { operands, scalar_offset, spill, whole, dwords }))
    })
}
