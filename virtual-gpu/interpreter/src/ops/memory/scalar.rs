//! Memory access for the whole wave, to and from scalar registers.

use super::atomic::Atomic;
use super::buffer::base_address;
use crate::clock::clock;
use crate::fault::Outcome;
use crate::instruction::ScalarMemoryOperands;
use crate::lanes::MAX_LANES;
use crate::observer::Operation;
use crate::ops::action::Action;
use crate::ops::context::Context;
use crate::wave::Wave;

/// The address, and how many of `count` elements of `size` bytes from there are in range.
#[inline(always)]
fn resolve_elements(operands: ScalarMemoryOperands, wave: &Wave, count: usize, size: u8) -> (u64, usize) {
    let offset =
        operands.offset + operands.offset_register.map_or(0, |register| i64::from(wave.scalar(register)));
    let (base, inside) = if operands.is_buffer {
        let descriptor = wave.descriptor(operands.base);
        let bytes = i64::from(descriptor[2]) * i64::from(descriptor[1] >> 16 & 0x3fff).max(1);
        (base_address(descriptor), ((bytes - offset) / i64::from(size)).clamp(0, count as i64) as usize)
    } else {
        (wave.pair(operands.base), count)
    };
    (base.wrapping_add_signed(offset) & !u64::from(size - 1), inside)
}

#[inline(always)]
fn resolve(operands: ScalarMemoryOperands, wave: &Wave, dwords: usize) -> (u64, usize) {
    resolve_elements(operands, wave, dwords, 4)
}

fn compute(
    handler: impl Fn(&mut Wave, &mut Context<'_>) -> Outcome + Send + Sync + 'static,
) -> Option<Action> {
    Some(Action::Compute(Box::new(handler)))
}

/// Tells the scheduler and the observer of a load of `size` bytes.
#[inline(always)]
fn announce_load(
    operands: ScalarMemoryOperands,
    wave: &mut Wave,
    context: &mut Context<'_>,
    (address, size): (u64, u32),
) {
    if operands.coherent {
        wave.polling.read(address);
    }
    if context.is_observed() && size > 0 {
        let operation = if operands.coherent { Operation::CoherentLoad } else { Operation::Load };
        context.observe_one(wave, operation, None, (address, size));
    }
}

fn load<const DWORDS: usize>(operands: ScalarMemoryOperands) -> Option<Action> {
    let data = operands.data;
    compute(move |wave, context| {
        let (address, inside) = resolve(operands, wave, DWORDS);
        announce_load(operands, wave, context, (address, 4 * inside as u32));
        let registers = &mut wave.scalars[data.into()..][..DWORDS];
        let outcome = if inside == DWORDS {
            context.global.read_dwords(address, registers)
        } else {
            registers.fill(0);
            if inside == 0 { Ok(()) } else { context.global.read_dwords(address, &mut registers[..inside]) }
        };
        outcome.or_else(|fault| {
            wave.scalars[data.into()..][..DWORDS].fill(0);
            context.tolerate(wave, Err(fault.in_wave()))
        })
    })
}

/// Loads `size` bytes, which `extend` makes a dword of.
fn load_narrow(operands: ScalarMemoryOperands, size: u8, extend: fn(u16) -> u32) -> Option<Action> {
    compute(move |wave, context| {
        let ((address, inside), mut bytes) = (resolve_elements(operands, wave, 1, size), [0; 2]);
        if inside > 0 {
            announce_load(operands, wave, context, (address, size.into()));
            let outcome = context.read(wave, wave.first_active_lane(), address, &mut bytes[..size.into()]);
            context.tolerate(wave, outcome)?;
        }
        wave.set_scalar(operands.data, extend(u16::from_le_bytes(bytes)));
        Ok(())
    })
}

fn store(operands: ScalarMemoryOperands, dwords: usize) -> Option<Action> {
    compute(move |wave, context| {
        let (address, inside) = resolve(operands, wave, dwords);
        let bytes = wave.descriptor::<4>(operands.data).map(u32::to_le_bytes);
        if inside == 0 {
            return Ok(());
        }
        if context.is_observed() {
            context.observe_one(wave, Operation::Store, None, (address, 4 * inside as u32));
        }
        let outcome = context.write(wave, 0, address, bytes[..inside].as_flattened());
        context.tolerate(wave, outcome)
    })
}

fn atomic(operands: ScalarMemoryOperands, atomic: Atomic) -> Option<Action> {
    let ScalarMemoryOperands { data, coherent: returns, .. } = operands;
    let dwords = atomic.dwords() as u8;
    let operand = move |wave: &Wave, register| {
        if atomic.wide { wave.pair(register) } else { wave.scalar(register).into() }
    };
    compute(move |wave, context| {
        let (address, inside) = resolve(operands, wave, dwords.into());
        let mut found = [0; MAX_LANES];
        if inside == dwords.into() {
            let values = |wave: &Wave, _| [operand(wave, data), operand(wave, data + dwords)];
            if context.is_observed() {
                context.observe_one(wave, atomic.as_observed(returns), None, (address, 4 * inside as u32));
            }
            let outcome = atomic.update(wave, context, (address, 1), values, &mut found);
            context.tolerate(wave, outcome)?;
        }
        match (returns, atomic.wide) {
            (true, true) => wave.set_pair(data, found[0]),
            (true, false) => wave.set_scalar(data, found[0] as u32),
            (false, _) => {}
        }
        Ok(())
    })
}

fn read_clock(data: u8) -> Option<Action> {
    Some(Action::compute(move |wave| {
        wave.polling.read(0);
        wave.set_pair(data, clock());
    }))
}

pub fn action(name: &str, operands: ScalarMemoryOperands) -> Option<Action> {
    match name {
        "load_u8" => load_narrow(operands, 1, u32::from),
        "load_i8" => load_narrow(operands, 1, |bits| bits as i8 as u32),
        "load_u16" => load_narrow(operands, 2, u32::from),
        "load_i16" => load_narrow(operands, 2, |bits| bits as i16 as u32),
        "load_b32" => load::<1>(operands),
        "load_b64" => load::<2>(operands),
        "load_b96" => load::<3>(operands),
        "load_b128" => load::<4>(operands),
        "load_b256" => load::<8>(operands),
        "load_b512" => load::<16>(operands),
        "store_b32" => store(operands, 1),
        "store_b64" => store(operands, 2),
        "store_b128" => store(operands, 4),
        "clock" => read_clock(operands.data),
        _ => atomic(operands, Atomic::named(name)?),
    }
}
