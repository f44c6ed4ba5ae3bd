//! From machine code to closures.

use crate::access::{self, Context};
use crate::fault::FaultKind;
use crate::operand::LITERAL;
use crate::wave::Wave;
use crate::{image, scalar, vector};

/// A fault, and the lane that caused it.
pub struct LaneFault {
    pub kind: FaultKind,
    /// `None` blames the whole wave.
    pub lane: Option<usize>,
}

pub type Outcome<T = ()> = Result<T, Box<LaneFault>>;

impl FaultKind {
    #[cold]
    pub(crate) fn in_lane(self, lane: usize) -> Box<LaneFault> {
        Box::new(LaneFault { kind: self, lane: Some(lane) })
    }

    #[cold]
    pub(crate) fn in_wave(self) -> Box<LaneFault> {
        Box::new(LaneFault { kind: self, lane: None })
    }
}

/// Executes one instruction, with its operands already decoded.
pub type Handler = Box<dyn Fn(&mut Wave, &mut Context<'_>) -> Outcome + Send + Sync>;

/// An instruction to pass to [`vectorised`](crate::simd::vectorised).
pub trait Execute: Send + Sync + 'static {
    fn execute(&self, wave: &mut Wave, context: &mut Context<'_>) -> Outcome;
}

pub enum Action {
    /// Hints and waits, which mean nothing where every instruction finishes before the next starts.
    Nothing,
    Compute(Handler),
    /// May change the wave's `pc` or `state`, and so ends a block.
    Control(Handler),
}

impl Action {
    pub fn compute(handler: impl Fn(&mut Wave) + Send + Sync + 'static) -> Self {
        Self::Compute(Box::new(move |wave, _| {
            handler(wave);
            Ok(())
        }))
    }

    pub fn control(handler: impl Fn(&mut Wave) + Send + Sync + 'static) -> Self {
        Self::Control(Box::new(move |wave, _| {
            handler(wave);
            Ok(())
        }))
    }
}

/// An opcode of gfx90a.
pub struct Instruction {
    pub name: String,
    /// `None` if the interpreter lacks the instruction, or its operands are not legal.
    pub action: Option<Action>,
}

impl Instruction {
    pub fn new(name: impl Into<String>, action: impl Into<Option<Action>>) -> Option<Self> {
        Some(Self { name: name.into(), action: action.into() })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Ds,
    Flat,
    Mubuf,
    Mtbuf,
    Mimg,
    Reserved,
}

/// An instruction's first two words. The second may belong to the next instruction.
#[derive(Clone, Copy)]
pub struct Encoding {
    bits: u64,
    pub address: u64,
}

impl Encoding {
    /// Reads the start of `code`, taking missing words as zero.
    pub fn new(code: &[u32], address: u64) -> Self {
        let word = |index| code.get(index).copied().unwrap_or(0);
        Self { bits: crate::simd::join(word(0), word(1)), address }
    }

    pub fn field(self, low: u32, width: u32) -> u32 {
        (self.bits >> low & ((1 << width) - 1)) as u32
    }

    pub fn signed_field(self, low: u32, width: u32) -> i64 {
        (self.bits << (64 - low - width)) as i64 >> (64 - width)
    }

    pub fn flag(self, bit: u32) -> bool {
        self.bits >> bit & 1 != 0
    }

    pub fn literal(self) -> u32 {
        self.field(32, 32)
    }

    pub fn format(self) -> Format {
        match self.field(23, 9) {
            0x000..=0x0f7 => Format::Vop2,
            0x0f8..=0x0fb => Format::Vopc,
            0x0fc..=0x0ff => Format::Vop1,
            0x100..=0x15f => Format::Sop2,
            0x160..=0x17c => Format::Sopk,
            0x17d => Format::Sop1,
            0x17e => Format::Sopc,
            0x17f => Format::Sopp,
            0x180..=0x187 => Format::Smem,
            0x1a0..=0x1a6 => Format::Vop3,
            0x1a7 => Format::Vop3p,
            0x1b0..=0x1b7 => Format::Ds,
            0x1b8..=0x1bf => Format::Flat,
            0x1c0..=0x1c7 => Format::Mubuf,
            0x1d0..=0x1d7 => Format::Mtbuf,
            0x1e0..=0x1e7 => Format::Mimg,
            _ => Format::Reserved,
        }
    }

    /// The instruction's length in words.
    pub fn words(self) -> usize {
        let literal_at = |low| self.field(low, 8) == LITERAL;
        let extended = matches!(self.field(0, 9), LITERAL | vector::SDWA | vector::DPP);
        let long = match self.format() {
            Format::Sop1 => literal_at(0),
            Format::Sop2 => literal_at(0) || literal_at(8),
            Format::Sopc => literal_at(0) || literal_at(8),
            Format::Sopk => self.field(23, 5) == scalar::SETREG_IMMEDIATE,
            Format::Sopp | Format::Reserved => false,
            Format::Vop1 | Format::Vopc => extended,
            Format::Vop2 => extended || vector::ALWAYS_LITERAL.contains(&self.field(25, 6)),
            _ => true,
        };
        1 + usize::from(long)
    }

    /// The address of the next instruction.
    pub fn next(self) -> u64 {
        self.address.wrapping_add(4 * self.words() as u64)
    }

    pub fn decode(self) -> Instruction {
        let format = self.format();
        let known = match format {
            Format::Sop1 => scalar::sop1(self),
            Format::Sop2 => scalar::sop2(self),
            Format::Sopc => scalar::sopc(self),
            Format::Sopk => scalar::sopk(self),
            Format::Sopp => scalar::sopp(self),
            Format::Smem => access::smem(self),
            Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 => vector::vop(self),
            Format::Vop3p => vector::vop3p(self),
            Format::Ds => access::ds(self),
            Format::Flat => access::flat(self),
            Format::Mubuf => access::mubuf(self),
            Format::Mtbuf => access::mtbuf(self),
            Format::Mimg => image::mimg(self),
            Format::Reserved => None,
        };
        known.unwrap_or_else(|| {
            let family = format!("{format:?}").to_uppercase();
            Instruction { name: format!("(no {family} opcode of gfx90a)"), action: None }
        })
    }
}

/// What [`describe`] finds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    /// LLVM's mnemonic, without a suffix for the encoding. It is in brackets if gfx90a has no such opcode.
    pub name: String,
    /// The instruction's length in 32-bit words.
    pub words: usize,
    /// Whether the interpreter can execute it.
    pub supported: bool,
}

/// Describes the instruction at the start of `code`.
pub fn describe(code: &[u32]) -> Description {
    let encoding = Encoding::new(code, 0);
    let Instruction { name, action } = encoding.decode();
    Description { name, words: encoding.words(), supported: action.is_some() }
}
