//! The interpreter alone, on code from LLVM's assembler. `scripts/setup tools` installs that.

mod kernel;
mod llvm;
mod wave;

mod decoder;
mod faults;
mod fuzz;
mod gfx1100;
mod gfx1151;
mod gfx1201;
mod gfx942;
mod instructions;
mod layers;
mod progress;
mod tearing;
