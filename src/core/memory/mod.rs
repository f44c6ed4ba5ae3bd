//! Memory: the caching heap, USM, and memory objects that follow their users from device to device.

pub mod bindless;
mod heap;
mod image;
pub mod ipc;
mod mem;
mod pool;
mod rectangle;
mod relay;
mod storage;
pub mod usm;
pub mod virtual_memory;

pub use heap::{Heap, HeapOptions};
pub use image::{ImageType, MAX_LAYERS, Sampler, pixel_bytes};
pub use mem::Mem;
pub use pool::Pool;
pub use rectangle::Rectangle;
pub use storage::Storage;
