//! Operations that access memory.
//!
//! A vector access has two stages. The first, which depends on the kind of instruction, leaves a flat address
//! for each lane in the context. The second moves the data, and is the same for all kinds.

mod atomic;
mod buffer;
mod flat;
mod image;
mod local;
mod permute;
mod scalar;
mod transfer;

pub use buffer::{PRIVATE_BUFFER, action as buffer};
pub use flat::action as flat;
pub use image::action as image;
pub use local::action as local;
pub use scalar::action as scalar;
