//! The checks of `urhip run --virtual --check`, and the counts of `--profile`.
//!
//! The command starts a [`Session`], which is a folder that holds its settings and collects what is found. In each
//! process of the program, the virtual GPU opens a [`Checker`] on that folder. It tells the checker of allocations,
//! of the adapter's commands, and of each kernel and copy that it runs. Each check is one file in `checks`.

// Each module uses only those above it. The comments keep rustfmt from sorting them.

// The program's source.
mod source;

mod stack;

mod code;

// What is found, and who is told.
mod finding;

mod suppressions;

mod session;

mod summary;

mod reporter;

// What runs, and in which order.
mod local;

mod commands;

mod ended;

mod task;

// What is known of each byte.
mod history;

mod page;

mod read_log;

mod written;

mod allocations;

// What watches launches, and what feeds it.
mod checks;

mod profile;

mod running;

mod launch;

mod checker;

#[cfg(test)]
mod oracle;

pub use allocations::MemoryKind;
pub use checker::Checker;
pub use checks::atomic::cure as atomic_cure;
pub use code::Code;
pub use commands::{Command, CommandKind, Submission};
pub use finding::{Check, Finding, printable};
pub use launch::CheckedLaunch;
pub use local::LocalAccessors;
pub use profile::Profile;
pub use session::{SESSION_VARIABLE, Session};
pub use source::{Place, SourceLine};
pub use stack::is_traced;
pub use summary::Summary;
pub use suppressions::Suppressions;
pub use task::Launch;
