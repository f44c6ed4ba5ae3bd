//! Read-modify-write operations, given each lane's flat address.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::fault::{Access, FaultKind, Outcome};
use crate::instruction::Data;
use crate::lanes::{MAX_LANES, join, lanes_of};
use crate::memory::{Atomics, DroppedAtomic};
use crate::observer;
use crate::ops::action::Handler;
use crate::ops::context::{Context, Space};
use crate::real::{Half, Real, from_bfloat, to_bfloat};
use crate::wave::Wave;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Swap,
    /// Stores the first operand where memory equals the second.
    CompareSwap,
    FloatCompareSwap,
    Add,
    Subtract,
    ReverseSubtract,
    SaturatingSubtract,
    /// Subtracts only if the result is not negative.
    ConditionalSubtract,
    SignedMin,
    UnsignedMin,
    SignedMax,
    UnsignedMax,
    And,
    Or,
    Xor,
    Increment,
    Decrement,
    MaskOr,
    Wrap,
    FloatAdd,
    FloatMin,
    FloatMax,
    PackedHalfAdd,
    PackedBfloatAdd,
}

impl Operation {
    /// Its name in a report, and the least that memory must honour for it to take effect.
    fn name_and_kind(self) -> (&'static str, Atomics) {
        match self {
            Self::Swap => ("exchange", Atomics::Pcie),
            Self::CompareSwap => ("compare-and-swap", Atomics::Pcie),
            Self::Add => ("add", Atomics::Pcie),
            Self::Subtract | Self::ReverseSubtract | Self::SaturatingSubtract | Self::ConditionalSubtract => {
                ("subtraction", Atomics::Integer)
            }
            Self::SignedMin | Self::UnsignedMin => ("min", Atomics::Integer),
            Self::SignedMax | Self::UnsignedMax => ("max", Atomics::Integer),
            Self::And => ("and", Atomics::Integer),
            Self::Or | Self::MaskOr => ("or", Atomics::Integer),
            Self::Xor => ("xor", Atomics::Integer),
            Self::Increment => ("increment", Atomics::Integer),
            Self::Decrement | Self::Wrap => ("decrement", Atomics::Integer),
            Self::FloatCompareSwap => ("floating-point compare-and-swap", Atomics::All),
            Self::FloatAdd | Self::PackedHalfAdd | Self::PackedBfloatAdd => {
                ("floating-point add", Atomics::All)
            }
            Self::FloatMin => ("floating-point min", Atomics::All),
            Self::FloatMax => ("floating-point max", Atomics::All),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Atomic {
    operation: Operation,
    /// 64 bits instead of 32.
    pub wide: bool,
    /// Whether the GPU does it itself, so that no bus can drop it.
    stays_in_gpu: bool,
}

impl Atomic {
    /// For a name such as `atomic_min_i64`.
    pub fn named(name: &str) -> Option<Self> {
        let (stem, kind) = name.strip_prefix("atomic_")?.rsplit_once('_')?;
        let operation = match (stem, kind.trim_end_matches(char::is_numeric)) {
            ("swap", _) => Operation::Swap,
            ("cmpswap", "f") => Operation::FloatCompareSwap,
            ("cmpswap", _) => Operation::CompareSwap,
            ("add", "f") => Operation::FloatAdd,
            ("add", _) => Operation::Add,
            ("pk_add", "f") => Operation::PackedHalfAdd,
            ("pk_add", _) => Operation::PackedBfloatAdd,
            ("sub", _) => Operation::Subtract,
            ("rsub", _) => Operation::ReverseSubtract,
            ("csub", _) => Operation::SaturatingSubtract,
            ("cond_sub", _) => Operation::ConditionalSubtract,
            ("min", "f") => Operation::FloatMin,
            ("min", "i") => Operation::SignedMin,
            ("min", _) => Operation::UnsignedMin,
            ("max", "f") => Operation::FloatMax,
            ("max", "i") => Operation::SignedMax,
            ("max", _) => Operation::UnsignedMax,
            ("and", _) => Operation::And,
            ("or", _) => Operation::Or,
            ("xor", _) => Operation::Xor,
            ("inc", _) => Operation::Increment,
            ("dec", _) => Operation::Decrement,
            ("mskor", _) => Operation::MaskOr,
            ("wrap", _) => Operation::Wrap,
            _ => return None,
        };
        Some(Self { operation, wide: kind.ends_with("64"), stays_in_gpu: false })
    }

    pub fn dwords(self) -> u16 {
        1 + u16::from(self.wide)
    }

    /// What an observer is told. `returns` is whether the instruction gives the old value.
    pub fn as_observed(self, returns: bool) -> observer::Operation {
        match self.operation {
            Operation::Swap if !returns => observer::Operation::Overwrite,
            _ => observer::Operation::Update { returns },
        }
    }

    fn apply(self, old: u64, [data, second]: [u64; 2]) -> u64 {
        let signed = |value: u64| if self.wide { value as i64 } else { (value as i32).into() };
        let float =
            |bits: u64| if self.wide { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() };
        let bits = |value: f64| if self.wide { value.to_bits() } else { (value as f32).to_bits().into() };
        let either = |take_data: bool| if take_data { data } else { old };
        let new = match self.operation {
            Operation::Swap => data,
            Operation::CompareSwap => either(old == second),
            Operation::FloatCompareSwap => either(float(old) == float(second)),
            Operation::Add => old.wrapping_add(data),
            Operation::Subtract => old.wrapping_sub(data),
            Operation::ReverseSubtract => data.wrapping_sub(old),
            Operation::SaturatingSubtract => old.saturating_sub(data),
            Operation::ConditionalSubtract => old.checked_sub(data).unwrap_or(old),
            Operation::SignedMin => either(signed(data) < signed(old)),
            Operation::UnsignedMin => old.min(data),
            Operation::SignedMax => either(signed(data) > signed(old)),
            Operation::UnsignedMax => old.max(data),
            Operation::And => old & data,
            Operation::Or => old | data,
            Operation::Xor => old ^ data,
            Operation::Increment if old >= data => 0,
            Operation::Increment => old + 1,
            Operation::Decrement if old == 0 || old > data => data,
            Operation::Decrement => old - 1,
            Operation::MaskOr => old & !data | second,
            Operation::Wrap => old.checked_sub(data).unwrap_or(old.wrapping_add(second)),
            Operation::FloatAdd => bits(float(old) + float(data)),
            Operation::FloatMin => bits(float(old).smaller(float(data))),
            Operation::FloatMax => bits(float(old).larger(float(data))),
            Operation::PackedHalfAdd => {
                let half = |value: u64, shift: u32| Half::from_bits((value >> shift) as u16).0;
                let sum = |shift| u64::from(Half(half(old, shift) + half(data, shift)).to_bits()) << shift;
                sum(0) | sum(16)
            }
            Operation::PackedBfloatAdd => {
                let part = |value: u64, shift: u32| from_bfloat((value >> shift) as u16);
                let sum = |shift| u64::from(to_bfloat(part(old, shift) + part(data, shift))) << shift;
                sum(0) | sum(16)
            }
        };
        if self.wide { new } else { new & u64::from(u32::MAX) }
    }

    /// Applies the operation for each of `lanes` in turn, at one address and as one step.
    /// Leaves what each lane found in `found`.
    pub(super) fn update(
        self,
        wave: &mut Wave,
        context: &mut Context<'_>,
        (address, lanes): (u64, u64),
        operands: impl Fn(&Wave, usize) -> [u64; 2],
        found: &mut [u64; MAX_LANES],
    ) -> Outcome {
        let (size, first) = (4 * u32::from(self.dwords()), lanes.trailing_zeros() as usize);
        let mut fold = |wave: &Wave, old: u64| {
            lanes_of(lanes).fold(old, |value, lane| {
                found[lane] = value;
                self.apply(value, operands(wave, lane))
            })
        };
        if Space::of(address) == Space::Private {
            let mut bytes = [0; 8];
            context.read(wave, first, address, &mut bytes[..size as usize])?;
            let new = fold(wave, u64::from_le_bytes(bytes));
            return context.write(wave, first, address, &new.to_le_bytes()[..size as usize]);
        }
        let pointer = context.pointer(address, size, Access::Write, first)?;
        if !(pointer as usize).is_multiple_of(size as usize) {
            return Err(FaultKind::MisalignedAtomic { address, size }.in_lane(first));
        }
        let mut changed = |old: u64| Some(fold(wave, old)).filter(|new| *new != old);
        // SAFETY: `pointer` is aligned, and writable for `size` bytes.
        let has_changed = unsafe {
            if self.wide {
                AtomicU64::from_ptr(pointer.cast()).fetch_update(SeqCst, SeqCst, changed).is_ok()
            } else {
                let changed = |old: u32| changed(old.into()).map(|new| new as u32);
                AtomicU32::from_ptr(pointer.cast()).fetch_update(SeqCst, SeqCst, changed).is_ok()
            }
        };
        if Space::of(address) == Space::Global {
            let (operation, kind) = self.operation.name_and_kind();
            if !self.stays_in_gpu && context.global.atomics(address) < kind {
                let is_carried_by_pcie = kind == Atomics::Pcie;
                context.report_dropped(
                    wave,
                    first,
                    &DroppedAtomic { operation, address, is_carried_by_pcie },
                );
            }
            wave.polling.read(address);
            if has_changed {
                wave.polling.made_progress();
            }
        }
        Ok(())
    }

    /// The second stage, for operands in the registers `data` that returns to `destination`.
    pub fn handler(self, data: [u16; 2], destination: Option<u16>) -> Handler {
        let operands = move |wave: &Wave, lane: usize| {
            data.map(|register| {
                join(wave.row(register)[lane], if self.wide { wave.row(register + 1)[lane] } else { 0 })
            })
        };
        Box::new(move |wave, context| {
            if context.is_observed() {
                context.observe(
                    wave,
                    self.as_observed(destination.is_some()),
                    4 * u32::from(self.dwords()),
                    None,
                );
            }
            let mut found = [0; MAX_LANES];
            let mut remaining = context.lanes;
            while remaining != 0 {
                let first = remaining.trailing_zeros() as usize;
                let address = context.addresses[first];
                // Lanes often share an address, and then share one of the host's atomic operations.
                let shares = |lane: &usize| {
                    *lane == first
                        || context.addresses[*lane] == address && Space::of(address) != Space::Private
                };
                let run = lanes_of(remaining).take_while(shares).fold(0, |run, lane| run | 1 << lane);
                let outcome = self.update(wave, context, (address, run), operands, &mut found);
                context.tolerate(wave, outcome)?;
                remaining &= !run;
            }
            for (register, dword) in destination.iter().flat_map(|first| (*first..).zip(0..self.dwords())) {
                for lane in lanes_of(context.lanes) {
                    wave.row_mut(register)[lane] = (found[lane] >> (32 * dword)) as u32;
                }
            }
            Ok(())
        })
    }

    /// The second stage where the operands lie side by side.
    pub fn handler_for(self, data: Data) -> Handler {
        Self { stays_in_gpu: data.stays_in_gpu, ..self }
            .handler([data.source, data.source + self.dwords()], data.returns.then_some(data.destination))
    }
}
