//! SMEM: memory access for the whole wave, to and from scalar registers.

use super::buffer::base_address;
use super::{Atomic, Context, fence};
use crate::WAVE_SIZE;
use crate::decode::{Action, Encoding, Instruction, Outcome};
use crate::fault::FaultKind;
use crate::wave::Wave;

#[derive(Clone, Copy)]
struct Address {
    base: u8,
    /// Whether `base` is a buffer descriptor instead of an address.
    is_buffer: bool,
    immediate: i64,
    register: Option<u8>,
}

impl Address {
    fn new(encoding: Encoding, is_buffer: bool) -> Self {
        let (has_immediate, has_both) = (encoding.flag(17), encoding.flag(14));
        Self {
            base: 2 * encoding.field(0, 6) as u8,
            is_buffer,
            immediate: if has_immediate { encoding.signed_field(32, 21) } else { 0 },
            register: (has_both || !has_immediate)
                .then(|| encoding.field(if has_both { 57 } else { 32 }, 7) as u8),
        }
    }

    /// The address, and how many of `dwords` from there are in range.
    #[inline(always)]
    fn resolve(self, wave: &Wave, dwords: usize) -> (u64, usize) {
        let offset = self.immediate + self.register.map_or(0, |register| i64::from(wave.scalar(register)));
        let (base, inside) = if self.is_buffer {
            let descriptor = wave.descriptor(self.base);
            let bytes = i64::from(descriptor[2]) * i64::from(descriptor[1] >> 16 & 0x3fff).max(1);
            (base_address(descriptor), ((bytes - offset) / 4).clamp(0, dwords as i64) as usize)
        } else {
            (wave.pair(self.base), dwords)
        };
        (base.wrapping_add_signed(offset) & !3, inside)
    }
}

fn compute(
    handler: impl Fn(&mut Wave, &mut Context<'_>) -> Outcome + Send + Sync + 'static,
) -> Option<Action> {
    Some(Action::Compute(Box::new(handler)))
}

fn load<const DWORDS: usize>(address: Address, data: u8, coherent: bool) -> Option<Action> {
    compute(move |wave, context| {
        let (address, inside) = address.resolve(wave, DWORDS);
        if coherent {
            wave.polling.read(address);
        }
        let registers = &mut wave.scalars[data.into()..][..DWORDS];
        if inside == DWORDS {
            return context.global.read_dwords(address, registers).map_err(FaultKind::in_wave);
        }
        registers.fill(0);
        match inside {
            0 => Ok(()),
            _ => context.global.read_dwords(address, &mut registers[..inside]).map_err(FaultKind::in_wave),
        }
    })
}

fn store(address: Address, data: u8, dwords: usize) -> Option<Action> {
    compute(move |wave, context| {
        let (address, inside) = address.resolve(wave, dwords);
        let bytes = wave.descriptor::<4>(data).map(u32::to_le_bytes);
        match inside {
            0 => Ok(()),
            _ => context.write(wave, 0, address, bytes[..inside].as_flattened()),
        }
    })
}

fn atomic(address: Address, data: u8, atomic: Atomic, returns: bool) -> Option<Action> {
    let dwords = atomic.dwords() as u8;
    let operand = move |wave: &Wave, register| {
        if atomic.wide { wave.pair(register) } else { wave.scalar(register).into() }
    };
    compute(move |wave, context| {
        let (address, inside) = address.resolve(wave, dwords.into());
        let mut found = [0; WAVE_SIZE];
        if inside == dwords.into() {
            let operands = |wave: &Wave, _| [operand(wave, data), operand(wave, data + dwords)];
            atomic.update(wave, context, (address, 1), operands, &mut found)?;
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
        wave.set_pair(data, crate::clock());
    }))
}

pub fn smem(encoding: Encoding) -> Option<Instruction> {
    const SIZES: [&str; 5] = ["", "x2", "x4", "x8", "x16"];
    let (opcode, data, coherent) = (encoding.field(18, 8), encoding.field(6, 7) as u8, encoding.flag(16));
    let prefix = |is_buffer| if is_buffer { "s_buffer" } else { "s" };
    let (is_buffer, size) = (opcode & 8 != 0, opcode as usize % 8);
    let (name, action) = match opcode {
        0..=4 | 8..=12 => {
            let load = [load::<1>, load::<2>, load::<4>, load::<8>, load::<16>][size];
            let name = format!("{}_load_dword{}", prefix(is_buffer), SIZES[size]);
            (name, load(Address::new(encoding, is_buffer), data, coherent))
        }
        16..=18 | 24..=26 => {
            let name = format!("{}_store_dword{}", prefix(is_buffer), SIZES[size]);
            (name, store(Address::new(encoding, is_buffer), data, 1 << size))
        }
        5..=7 => (format!("s_scratch_load_dword{}", SIZES[size - 5]), None),
        21..=23 => (format!("s_scratch_store_dword{}", SIZES[size - 5]), None),
        32 => ("s_dcache_inv".into(), Some(fence())),
        33 => ("s_dcache_wb".into(), Some(fence())),
        34 => ("s_dcache_inv_vol".into(), Some(fence())),
        35 => ("s_dcache_wb_vol".into(), Some(fence())),
        36 => ("s_memtime".into(), read_clock(data)),
        37 => ("s_memrealtime".into(), read_clock(data)),
        38 => ("s_atc_probe".into(), Some(Action::Nothing)),
        39 => ("s_atc_probe_buffer".into(), Some(Action::Nothing)),
        40 => ("s_dcache_discard".into(), Some(Action::Nothing)),
        41 => ("s_dcache_discard_x2".into(), Some(Action::Nothing)),
        64..=76 | 96..=108 | 128..=140 | 160..=172 => {
            let is_buffer = opcode < 128;
            let (name, operation) = Atomic::from_opcode(opcode % 64 + 64)?;
            let action = atomic(Address::new(encoding, is_buffer), data, operation, coherent);
            (format!("{}_{name}", prefix(is_buffer)), action)
        }
        _ => return None,
    };
    Instruction::new(name, action)
}
