//! Memory: USM, memory objects that follow their users from device to device, and the commands on both.

pub mod bindless;
mod image;
pub mod ipc;
mod mem;
mod pointer;
mod rectangle;
mod residency;
mod staged_copy;
mod storage;
pub mod usm;
pub mod virtual_memory;
mod work;

pub use image::Sampler;
pub use mem::Mem;
pub use rectangle::Rectangle;
pub use storage::{Contents, Storage};
pub use work::{Residency, Use, Uses, Work};

pub use crate::core::image_format::{ImageType, MAX_LAYERS, pixel_bytes};
