//! Branches, barriers, messages, traps, and the registers that describe the wave.

use crate::clock::clock;
use crate::fault::FaultKind;
use crate::instruction::{Operand, ScalarOperands};
use crate::ops::action::Action;
use crate::ops::operand::{Kind, Scalar};
use crate::target::{HardwareRegister, LOCAL_APERTURE, PRIVATE_APERTURE, Target};
use crate::wave::{Barrier, M0, Mode, State, VCC, Wave};

const MESSAGE_INTERRUPT: u16 = 1;
const MESSAGE_FREE_REGISTERS: u16 = 3;
const MESSAGE_GET_DOORBELL: u16 = 128;
const MESSAGE_GET_REALTIME: u16 = 131;
/// The trap of `__builtin_debugtrap`, which continues when no debugger is attached.
const DEBUG_TRAP: u16 = 3;
/// The number of the work-group's own barrier. The others are for trap handlers.
const GROUP_BARRIER: i16 = -1;

/// Some bits of a hardware register.
#[derive(Clone, Copy)]
struct HardwareField {
    register: Option<HardwareRegister>,
    low: u16,
    mask: u32,
}

impl HardwareField {
    fn new(target: &Target, immediate: u16) -> Self {
        let (low, last) = (immediate >> 6 & 31, immediate >> 11);
        let known = target.hardware_registers.iter().find(|(number, _)| *number == immediate & 63);
        Self { register: known.map(|(_, register)| *register), low, mask: u32::MAX >> (31 - last) << low }
    }

    fn of_mode(low: u16, width: u16) -> Self {
        Self { register: Some(HardwareRegister::Mode), low, mask: ((1 << width) - 1) << low }
    }

    fn read(self, wave: &mut Wave, compute_unit: u32) -> u32 {
        let (slot, simd) = (wave.index / 4, wave.index % 4);
        let Some(register) = self.register else { return 0 };
        let whole = match register {
            HardwareRegister::Mode => wave.mode.0,
            HardwareRegister::Status => {
                u32::from(wave.scc) | u32::from(wave.exec() == 0) << 9 | u32::from(wave.mask(VCC) == 0) << 10
            }
            // The wave slot, SIMD, compute unit and shader engine.
            HardwareRegister::Id => slot | simd << 4 | (compute_unit % 16) << 8 | (compute_unit / 16) << 13,
            // The wave slot, SIMD, and work-group processor, which is a pair of compute units.
            HardwareRegister::Id1 => slot | simd << 8 | (compute_unit / 2) << 10,
            HardwareRegister::MemoryBases => (PRIVATE_APERTURE >> 48 | LOCAL_APERTURE >> 48 << 16) as u32,
            HardwareRegister::Cycles { low, width } => {
                wave.polling.read(0);
                (clock() >> low) as u32 & u32::MAX >> (32 - width)
            }
        };
        (whole & self.mask) >> self.low
    }

    /// A kernel cannot change the other registers in any way that it could observe here.
    fn write(self, value: Scalar) -> Action {
        Action::compute(move |wave| {
            if self.register == Some(HardwareRegister::Mode) {
                wave.mode.0 = wave.mode.0 & !self.mask | value.read(wave) << self.low & self.mask;
            }
        })
    }
}

fn branch(target: u64, taken: impl Fn(&Wave) -> bool + Send + Sync + 'static) -> Action {
    Action::control(move |wave| {
        if taken(wave) {
            wave.pc = target;
        }
    })
}

/// Jumps to `target`, and leaves the return address in `link`.
fn call(target: Scalar, link: Option<u8>) -> Action {
    Action::control(move |wave| {
        let target = target.read_pair(wave);
        if let Some(link) = link {
            wave.set_pair(link, wave.pc);
        }
        wave.call = link.map(|_| wave.pc - 4);
        wave.pc = target;
    })
}

/// For an instruction of one word, which ends at `next`.
fn signal_barrier(wave: &mut Wave, next: u64) {
    wave.barrier = Barrier::Signalled { pc: next.wrapping_sub(4), lanes: wave.exec() };
}

fn await_barrier(wave: &mut Wave) {
    match wave.barrier {
        Barrier::Complete => wave.barrier = Barrier::Unsignalled,
        _ => wave.state = State::AtBarrier,
    }
}

fn send_message(message: u16) -> Option<Action> {
    match message {
        MESSAGE_FREE_REGISTERS => Some(Action::Nothing),
        MESSAGE_INTERRUPT => Some(Action::Compute(Box::new(|wave, context| {
            context.global.memory.interrupt(wave.scalar(M0));
            Ok(())
        }))),
        _ => None,
    }
}

/// A message that gets an answer.
fn ask(message: u16, write: impl Fn(&mut Wave, u64) + Send + Sync + 'static) -> Option<Action> {
    match message {
        // Only the code after a trap asks for this, to tell the driver which queue has stopped.
        MESSAGE_GET_DOORBELL => Some(Action::compute(move |wave| write(wave, 0))),
        MESSAGE_GET_REALTIME => Some(Action::compute(move |wave| {
            wave.polling.read(0);
            write(wave, clock());
        })),
        _ => None,
    }
}

fn trap(code: u16) -> Action {
    Action::Control(Box::new(move |_, _| Err(FaultKind::Trap { code }.in_wave())))
}

/// Replaces these bits of M0.
fn set_m0_bits(wave: &mut Wave, mask: u32, value: u32) {
    wave.set_scalar(M0, wave.scalar(M0) & !mask | value & mask);
}

pub fn action(gpu: &Target, name: &str, operands: ScalarOperands, next: u64) -> Option<Action> {
    let ScalarOperands { destination, sources, immediate } = operands;
    let target = next.wrapping_add_signed(4 * i64::from(immediate as i16));
    let source = |kind| Scalar::new(sources[0], kind);
    let (low_byte, field) = (immediate & 0xff, HardwareField::new(gpu, immediate));
    Some(match name {
        "s_endpgm" => Action::control(|wave| wave.state = State::Ended),
        "s_barrier" => Action::control(move |wave| {
            signal_barrier(wave, next);
            await_barrier(wave);
        }),
        "s_barrier_signal" if sources[0] == Operand::Integer(GROUP_BARRIER.into()) => {
            Action::compute(move |wave| signal_barrier(wave, next))
        }
        "s_barrier_wait" if immediate as i16 == GROUP_BARRIER => Action::control(await_barrier),
        "s_branch" => branch(target, |_| true),
        "s_cbranch_scc0" => branch(target, |wave| !wave.scc),
        "s_cbranch_scc1" => branch(target, |wave| wave.scc),
        "s_cbranch_vccz" => branch(target, |wave| wave.mask(VCC) == 0),
        "s_cbranch_vccnz" => branch(target, |wave| wave.mask(VCC) != 0),
        "s_cbranch_execz" => branch(target, |wave| wave.exec() == 0),
        "s_cbranch_execnz" => branch(target, |wave| wave.exec() != 0),
        "s_getpc_b64" => Action::compute(move |wave| wave.set_pair(destination, next)),
        "s_setpc_b64" => call(source(Kind::Unsigned64)?, None),
        "s_swappc_b64" => call(source(Kind::Unsigned64)?, Some(destination)),
        "s_call_b64" => call(Scalar::Constant(target), Some(destination)),
        "s_sleep" => Action::compute(|wave| wave.polling.read(0)),
        "s_trap" if low_byte == DEBUG_TRAP => Action::Nothing,
        "s_trap" => trap(low_byte),
        // No debugger will ever resume a halted wave.
        "s_sethalt" if immediate & 1 != 0 => trap(immediate),
        "s_sethalt" => Action::Nothing,
        "s_sendmsg" => send_message(low_byte)?,
        "s_sendmsg_rtn_b32" => ask(low_byte, move |wave, value| wave.set_scalar(destination, value as u32))?,
        "s_sendmsg_rtn_b64" => ask(low_byte, move |wave, value| wave.set_pair(destination, value))?,
        "s_getreg_b32" => Action::Compute(Box::new(move |wave, context| {
            let value = field.read(wave, context.compute_unit);
            wave.set_scalar(destination, value);
            Ok(())
        })),
        "s_setreg_b32" => field.write(source(Kind::Unsigned32)?),
        "s_round_mode" => HardwareField::of_mode(0, 4).write(Scalar::Constant(immediate.into())),
        "s_denorm_mode" => HardwareField::of_mode(4, 4).write(Scalar::Constant(immediate.into())),
        // M0 holds the index of vector registers in its low byte, and from bit 12 the operands that use it.
        "s_set_gpr_idx_on" => {
            let index = source(Kind::Unsigned32)?;
            Action::compute(move |wave| {
                set_m0_bits(wave, 0xf0ff, index.read(wave) & 0xff | u32::from(immediate >> 8) << 12);
                wave.mode.0 |= Mode::INDEXED_REGISTERS;
            })
        }
        "s_set_gpr_idx_idx" => {
            let index = source(Kind::Unsigned32)?;
            Action::compute(move |wave| set_m0_bits(wave, 0xff, index.read(wave)))
        }
        "s_set_gpr_idx_mode" => {
            Action::compute(move |wave| set_m0_bits(wave, 0xf000, u32::from(immediate) << 12))
        }
        "s_set_gpr_idx_off" => Action::compute(|wave| wave.mode.0 &= !Mode::INDEXED_REGISTERS),
        _ => return None,
    })
}
