//! From instructions to the closures that execute them. Each operation is written once, for every target.

mod action;
mod context;
mod memory;
mod observation;
mod operand;
mod regions;
mod scalar;
mod untorn;
mod vector;

use std::sync::atomic::{Ordering, fence};

pub use self::action::{Action, Handler, prefetch};
pub use self::context::Context;
pub use self::memory::PRIVATE_BUFFER;
pub use self::regions::GlobalMemory;
use crate::instruction::{Instruction, Operands};
use crate::target::Target;

/// What `instruction` does, or `None` if it is not interpreted. The instruction after it is at the address `next`.
pub fn action(target: &Target, instruction: &Instruction, next: u64) -> Option<Action> {
    let name = instruction.operation;
    match instruction.operands.as_ref()? {
        // Hints and waits mean nothing where each instruction ends before the next starts.
        _ if name == "nop" => Some(Action::Nothing),
        // There are no caches to invalidate or write back, but the host must keep the order that the kernel asks for.
        _ if name == "fence" => Some(Action::compute(|_| fence(Ordering::SeqCst))),
        Operands::Scalar(operands) => scalar::action(target, name, *operands, next),
        Operands::Vector(operands) => vector::action(target, name, operands),
        Operands::Uniform(operands) => vector::uniform(target, name, operands),
        Operands::Dual(parts) => vector::dual(target, parts),
        Operands::Packed(operands) => vector::packed(target, name, operands),
        Operands::Matrix(operands) => vector::matrix(target, name, *operands),
        Operands::ScalarMemory(operands) => memory::scalar(name, *operands),
        Operands::Local(operands) => memory::local(name, *operands),
        Operands::Flat(operands) => memory::flat(name, *operands),
        Operands::Buffer(operands) => memory::buffer(name, *operands),
        Operands::Image(operands) => memory::image(name, *operands),
    }
}
