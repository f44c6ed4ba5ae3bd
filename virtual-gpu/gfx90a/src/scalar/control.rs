//! SOPK and SOPP: instructions with a 16-bit immediate.

use std::cmp::Ordering;

use crate::decode::{Action, Encoding, Instruction};
use crate::fault::FaultKind;
use crate::memory::{LOCAL_APERTURE, PRIVATE_APERTURE};
use crate::wave::{M0, Mode, State, VCC, Wave};

/// The SOPK opcode that a literal follows.
pub const SETREG_IMMEDIATE: u32 = 20;

/// Hardware register numbers.
const MODE: u32 = 1;
const STATUS: u32 = 2;
const HARDWARE_ID: u32 = 4;
const MEMORY_BASES: u32 = 15;

const MESSAGE_INTERRUPT: u32 = 1;
/// The trap of `__builtin_debugtrap`, which continues when no debugger is attached.
const DEBUG_TRAP: u16 = 3;

fn branch_target(encoding: Encoding) -> u64 {
    encoding.next().wrapping_add_signed(4 * encoding.signed_field(0, 16))
}

fn branch(encoding: Encoding, taken: impl Fn(&Wave) -> bool + Send + Sync + 'static) -> Option<Action> {
    let target = branch_target(encoding);
    Some(Action::control(move |wave| {
        if taken(wave) {
            wave.pc = target;
        }
    }))
}

/// Some bits of a hardware register.
#[derive(Clone, Copy)]
struct HardwareField {
    register: u32,
    low: u32,
    mask: u32,
}

impl HardwareField {
    fn new(encoding: Encoding) -> Self {
        let low = encoding.field(6, 5);
        Self { register: encoding.field(0, 6), low, mask: u32::MAX >> (31 - encoding.field(11, 5)) << low }
    }

    fn read(self, wave: &Wave, compute_unit: u32) -> u32 {
        let whole = match self.register {
            MODE => wave.mode.0,
            STATUS => {
                u32::from(wave.scc) | u32::from(wave.exec() == 0) << 9 | u32::from(wave.pair(VCC) == 0) << 10
            }
            // The wave slot, SIMD, compute unit and shader engine.
            HARDWARE_ID => {
                (wave.index / 4)
                    | (wave.index % 4) << 4
                    | (compute_unit % 16) << 8
                    | (compute_unit / 16) << 13
            }
            MEMORY_BASES => (PRIVATE_APERTURE >> 48 | LOCAL_APERTURE >> 48 << 16) as u32,
            _ => 0,
        };
        (whole & self.mask) >> self.low
    }

    /// A kernel cannot change the other registers in any way that it could observe here.
    fn write(self, wave: &mut Wave, value: u32) {
        if self.register == MODE {
            wave.mode.0 = wave.mode.0 & !self.mask | value << self.low & self.mask;
        }
    }
}

fn compare_with_immediate(encoding: Encoding, index: usize) -> Option<Instruction> {
    type Test = fn(Ordering) -> bool;
    const TESTS: [(&str, Test); 6] = [
        ("eq", Ordering::is_eq),
        ("lg", Ordering::is_ne),
        ("gt", Ordering::is_gt),
        ("ge", Ordering::is_ge),
        ("lt", Ordering::is_lt),
        ("le", Ordering::is_le),
    ];
    let (relation, holds) = TESTS[index % TESTS.len()];
    let register = encoding.field(16, 7) as u8;
    if index < TESTS.len() {
        let immediate = encoding.signed_field(0, 16) as i32;
        let action =
            Action::compute(move |wave| wave.scc = holds((wave.scalar(register) as i32).cmp(&immediate)));
        Instruction::new(format!("s_cmpk_{relation}_i32"), action)
    } else {
        let immediate = encoding.field(0, 16);
        let action = Action::compute(move |wave| wave.scc = holds(wave.scalar(register).cmp(&immediate)));
        Instruction::new(format!("s_cmpk_{relation}_u32"), action)
    }
}

pub fn sopk(encoding: Encoding) -> Option<Instruction> {
    let register = encoding.field(16, 7) as u8;
    let immediate = encoding.signed_field(0, 16) as i32;
    let field = HardwareField::new(encoding);
    let (name, action) = match encoding.field(23, 5) {
        0 => ("s_movk_i32", Action::compute(move |wave| wave.set_scalar(register, immediate as u32))),
        1 => (
            "s_cmovk_i32",
            Action::compute(move |wave| {
                if wave.scc {
                    wave.set_scalar(register, immediate as u32);
                }
            }),
        ),
        opcode @ 2..=13 => return compare_with_immediate(encoding, opcode as usize - 2),
        14 => (
            "s_addk_i32",
            Action::compute(move |wave| {
                let (sum, overflow) = (wave.scalar(register) as i32).overflowing_add(immediate);
                wave.set_scalar(register, sum as u32);
                wave.scc = overflow;
            }),
        ),
        15 => (
            "s_mulk_i32",
            Action::compute(move |wave| {
                wave.set_scalar(register, wave.scalar(register).wrapping_mul(immediate as u32));
            }),
        ),
        16 => return Instruction::new("s_cbranch_i_fork", None),
        17 => (
            "s_getreg_b32",
            Action::Compute(Box::new(move |wave, context| {
                wave.set_scalar(register, field.read(wave, context.compute_unit));
                Ok(())
            })),
        ),
        18 => ("s_setreg_b32", Action::compute(move |wave| field.write(wave, wave.scalar(register)))),
        SETREG_IMMEDIATE => {
            ("s_setreg_imm32_b32", Action::compute(move |wave| field.write(wave, encoding.literal())))
        }
        21 => {
            let target = branch_target(encoding);
            let call = move |wave: &mut Wave| {
                wave.set_pair(register, wave.pc);
                wave.pc = target;
            };
            ("s_call_b64", Action::control(call))
        }
        _ => return None,
    };
    Instruction::new(name, action)
}

fn send_message(encoding: Encoding) -> Option<Action> {
    (encoding.field(0, 4) == MESSAGE_INTERRUPT).then(|| {
        Action::Compute(Box::new(|wave, context| {
            context.global.memory.interrupt(wave.scalar(M0));
            Ok(())
        }))
    })
}

fn trap(code: u16) -> Action {
    match code {
        DEBUG_TRAP => Action::Nothing,
        _ => Action::Control(Box::new(move |_, _| Err(FaultKind::Trap { code }.in_wave()))),
    }
}

pub fn sopp(encoding: Encoding) -> Option<Instruction> {
    let nothing = || Some(Action::Nothing);
    let enter = |state| Some(Action::control(move |wave| wave.state = state));
    let (name, action) = match encoding.field(16, 7) {
        0 => ("s_nop", nothing()),
        1 => ("s_endpgm", enter(State::Ended)),
        2 => ("s_branch", branch(encoding, |_| true)),
        3 => ("s_wakeup", nothing()),
        4 => ("s_cbranch_scc0", branch(encoding, |wave| !wave.scc)),
        5 => ("s_cbranch_scc1", branch(encoding, |wave| wave.scc)),
        6 => ("s_cbranch_vccz", branch(encoding, |wave| wave.pair(VCC) == 0)),
        7 => ("s_cbranch_vccnz", branch(encoding, |wave| wave.pair(VCC) != 0)),
        8 => ("s_cbranch_execz", branch(encoding, |wave| wave.exec() == 0)),
        9 => ("s_cbranch_execnz", branch(encoding, |wave| wave.exec() != 0)),
        10 => ("s_barrier", enter(State::AtBarrier)),
        11 => ("s_setkill", None),
        12 => ("s_waitcnt", nothing()),
        13 => ("s_sethalt", None),
        14 => ("s_sleep", Some(Action::compute(|wave| wave.polling.read(0)))),
        15 => ("s_setprio", nothing()),
        16 => ("s_sendmsg", send_message(encoding)),
        17 => ("s_sendmsghalt", None),
        18 => ("s_trap", Some(trap(encoding.field(0, 8) as u16))),
        19 => ("s_icache_inv", nothing()),
        20 => ("s_incperflevel", nothing()),
        21 => ("s_decperflevel", nothing()),
        22 => ("s_ttracedata", nothing()),
        // No debugger is attached, so these branches are never taken.
        23 => ("s_cbranch_cdbgsys", nothing()),
        24 => ("s_cbranch_cdbguser", nothing()),
        25 => ("s_cbranch_cdbgsys_or_user", nothing()),
        26 => ("s_cbranch_cdbgsys_and_user", nothing()),
        27 => ("s_endpgm_saved", enter(State::Ended)),
        28 => ("s_set_gpr_idx_off", Some(Action::compute(|wave| wave.mode.0 &= !Mode::INDEXED_REGISTERS))),
        29 => {
            let operands = encoding.field(0, 4) << 12;
            let set = move |wave: &mut Wave| wave.set_scalar(M0, wave.scalar(M0) & !0xf000 | operands);
            ("s_set_gpr_idx_mode", Some(Action::compute(set)))
        }
        30 => ("s_endpgm_ordered_ps_done", enter(State::Ended)),
        _ => return None,
    };
    Instruction::new(name, action)
}
