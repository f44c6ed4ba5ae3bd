//! Turns the translator's LLVM IR into a code object: from the disk cache, or else with AMD's comgr.
//!
//! comgr ends its process on a fatal error of LLVM's, so it runs in processes of their own, which call [`serve`].
//! Starting one costs more than a small kernel does, so each is kept for the next.

mod cache;
mod comgr;
mod compiler;
mod error;
mod fingerprint;
mod forms;
mod log;
mod message;
mod options;
mod pool;
mod process;
mod server;
mod settings;
mod worker;

pub use cache::Cache;
pub use compiler::{Compiled, Compiler, Source, Task};
pub use error::Error;
pub use forms::{Form, device_sanitizer, forms};
pub use options::BuildOptions;
pub use process::Executable;
pub use server::serve;
pub use settings::Settings;
