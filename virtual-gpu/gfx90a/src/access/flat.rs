//! FLAT, GLOBAL and SCRATCH.

use super::transfer::Transfer;
use super::{Atomic, Context, data_register};
use crate::decode::{Action, Encoding, Execute, Handler, Instruction, Outcome};
use crate::memory::PRIVATE_APERTURE;
use crate::simd::{join, vectorised};
use crate::wave::Wave;

/// In place of a scalar register: there is none.
const OFF: u8 = 0x7f;

#[derive(Clone, Copy)]
enum Base {
    /// A 64-bit address in each lane.
    Vector(u16),
    /// A 64-bit scalar address and a 32-bit offset in each lane.
    Scalar(u8, u16),
    PrivateVector(u16),
    PrivateScalar(u8),
}

struct Flat {
    base: Base,
    offset: i64,
    then: Handler,
}

impl Execute for Flat {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, context: &mut Context<'_>) -> Outcome {
        let offset = self.offset;
        let private = |base: u32| PRIVATE_APERTURE | u64::from(base.wrapping_add(offset as u32));
        match self.base {
            Base::Vector(register) => {
                let (low, high) = (wave.row(register), wave.row(register + 1));
                context.addresses.fill_with(|lane| join(low[lane], high[lane]).wrapping_add_signed(offset));
            }
            Base::Scalar(pair, register) => {
                let (base, row) = (wave.pair(pair).wrapping_add_signed(offset), wave.row(register));
                context.addresses.fill_with(|lane| base.wrapping_add(row[lane].into()));
            }
            Base::PrivateVector(register) => {
                let row = wave.row(register);
                context.addresses.fill_with(|lane| private(row[lane]));
            }
            Base::PrivateScalar(register) => context.addresses.fill(private(wave.scalar(register))),
        }
        context.lanes = wave.exec();
        (self.then)(wave, context)
    }
}

pub fn flat(encoding: Encoding) -> Option<Instruction> {
    let (vector, scalar) = (encoding.field(32, 8) as u16, encoding.field(48, 7) as u8);
    let signed_offset = encoding.signed_field(0, 13);
    let (segment, base, offset) = match (encoding.field(14, 2), scalar) {
        (0, _) => ("flat", Base::Vector(vector), encoding.field(0, 12).into()),
        (1, OFF) => ("scratch", Base::PrivateVector(vector), signed_offset),
        (1, _) => ("scratch", Base::PrivateScalar(scalar), signed_offset),
        (2, OFF) => ("global", Base::Vector(vector), signed_offset),
        (2, _) => ("global", Base::Scalar(scalar, vector), signed_offset),
        _ => return None,
    };
    let (data, destination) = (data_register(encoding, 40, 55), data_register(encoding, 56, 55));
    let (opcode, coherent, to_local) = (encoding.field(18, 7), encoding.flag(16), encoding.flag(13));
    let (name, then) = if let Some((name, transfer)) = Transfer::from_opcode(opcode) {
        (name.to_owned(), transfer.handler(if transfer.is_load() { destination } else { data }, coherent))
    } else {
        let exists = segment == "global" || segment == "flat" && !matches!(opcode, 77 | 78);
        let (name, atomic) = Atomic::from_opcode(opcode).filter(|_| exists)?;
        (name, atomic.packed_handler(data, coherent.then_some(destination)))
    };
    let action = (!to_local).then(|| Action::Compute(vectorised(Flat { base, offset, then })));
    Instruction::new(format!("{segment}_{name}"), action)
}
