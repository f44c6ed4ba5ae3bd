//! Access by flat, global or private address.

use super::atomic::Atomic;
use super::local::loading_to_local;
use super::transfer::{Spill, Transfer};
use crate::fault::Outcome;
use crate::instruction::{FlatAddress, FlatOperands};
use crate::lanes::join;
use crate::ops::action::{Action, Execute, Handler, vectorised};
use crate::ops::context::Context;
use crate::target::PRIVATE_APERTURE;
use crate::wave::Wave;

struct Flat {
    address: FlatAddress,
    offset: i64,
    spill: Option<Spill>,
    then: Handler,
}

impl Execute for Flat {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, context: &mut Context<'_>) -> Outcome {
        let (offset, lanes) = (self.offset, wave.exec());
        match self.address {
            FlatAddress::Vector(register) => {
                let (low, high) = (wave.row(register), wave.row(register + 1));
                context
                    .addresses
                    .fill_lanes(lanes, |lane| join(low[lane], high[lane]).wrapping_add_signed(offset));
            }
            FlatAddress::Scalar(pair, register) => {
                let (base, row) = (wave.pair(pair).wrapping_add_signed(offset), wave.row(register));
                context.addresses.fill_lanes(lanes, |lane| base.wrapping_add(row[lane].into()));
            }
            FlatAddress::Private(scalar, vector) => {
                let base = scalar.map_or(0, |register| wave.scalar(register)).wrapping_add(offset as u32);
                if let (Some(spill), None) = (self.spill, vector)
                    && spill.try_at(base, wave, context)
                {
                    return Ok(());
                }
                let private = |offset: u32| PRIVATE_APERTURE | u64::from(base.wrapping_add(offset));
                match vector.map(|register| wave.row(register)) {
                    Some(row) => context.addresses.fill_lanes(lanes, |lane| private(row[lane])),
                    None => context.addresses.fill_lanes(lanes, |_| private(0)),
                }
            }
        }
        context.lanes = lanes;
        (self.then)(wave, context)
    }
}

/// The lanes take consecutive dwords from a scalar address.
fn by_lane(operands: FlatOperands, then: Handler) -> Option<Handler> {
    let FlatAddress::Scalar(pair, _) = operands.address else { return None };
    Some(Box::new(move |wave, context| {
        let base = wave.pair(pair).wrapping_add_signed(operands.offset);
        context.lanes = wave.exec();
        context.addresses.fill_lanes(wave.exec(), |lane| base.wrapping_add(4 * lane as u64));
        then(wave, context)
    }))
}

pub fn action(name: &str, operands: FlatOperands) -> Option<Action> {
    let FlatOperands { address, offset, data } = operands;
    loading_to_local(name, data, offset as u32, |data| {
        if name.contains("_addtid") {
            return by_lane(operands, Transfer::named(&name.replace("_addtid", ""))?.handler_for(data));
        }
        let spill = Transfer::named(name).and_then(|transfer| transfer.spill(data));
        let then = match Transfer::named(name) {
            Some(transfer) => transfer.handler_for(data),
            None => Atomic::named(name)?.handler_for(data),
        };
        Some(vectorised(Flat { address, offset, spill, then }))
    })
}
