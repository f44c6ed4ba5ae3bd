//! The checks of `urhip run --virtual --check`.
//!
//! The command starts a [`Session`], which is a folder that holds its settings and collects what is found. In each
//! process of the program, the virtual GPU opens a [`Checker`] on that folder. It tells the checker of allocations,
//! of the adapter's commands, and of each kernel and copy that it runs. Each check is one file in `checks`.

// Each module uses only those above it. The comments keep rustfmt from sorting them.

// The program's source.
mod source;

mod stack;

// What is found, and who is told.
mod finding;

mod suppressions;

mod session;

mod reporter;

// What runs, and in which order.
mod commands;

mod ended;

mod task;

// What is known of each byte.
mod pieces;

mod history;

mod written;

mod allocations;

// The checks, and what feeds them.
mod checks;

mod work_group;

mod checker;

pub use allocations::MemoryKind;
pub use checker::{CheckedLaunch, Checker};
pub use checks::atomic::cure as atomic_cure;
pub use commands::{Command, CommandKind, Submission};
pub use finding::{Check, Finding, printable};
pub use session::{SESSION_VARIABLE, Session, Summary};
pub use source::SourceLine;
pub use suppressions::Suppressions;
pub use task::{Code, Launch};
