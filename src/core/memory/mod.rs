//! Memory: the caching heap, USM, and memory objects that follow their users from device to device.

mod heap;
mod mem;
mod pool;
mod rectangle;
mod storage;
pub mod usm;

pub use heap::{Heap, HeapOptions};
pub use mem::Mem;
pub use pool::Pool;
pub use rectangle::Rectangle;
pub use storage::Storage;
