//! The virtual GPU under AMD's real HIP, found through `ROCM_PATH` or in the checkout's `.deps/rocm`.

#[macro_use]
mod hip;
mod child;

mod faults;
mod images;
mod kernels;
mod loader;
mod memory;
mod ordering;
mod process;
