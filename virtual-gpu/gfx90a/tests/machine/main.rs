//! The interpreter alone, on code from LLVM's assembler. `scripts/setup tools` installs that.

mod kernel;
mod llvm;

mod decoder;
mod faults;
mod fuzz;
mod instructions;
mod progress;
