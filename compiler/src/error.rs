//! Why a compile failed.

use std::time::Duration;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the compiler could not start: {0}; try again when that is mended")]
    Start(String),
    #[error("the compiler was cut short; try again with more free memory, or more room in TMPDIR\n{log}")]
    CutShort { log: String },
    #[error("the compiler was stopped after {} s; raise URHIP_COMPILE_SECONDS to give it longer\n{log}", limit.as_secs())]
    TimedOut { limit: Duration, log: String },
    #[error("the compiler crashed with signal {signal}\n{log}")]
    Crashed { signal: i32, log: String },
    #[error("the compiler failed\n{log}")]
    Failed { log: String },
}

impl Error {
    /// Whether the cause is the machine's state and not the kernel, so that another try may succeed.
    pub fn is_temporary(&self) -> bool {
        matches!(self, Self::Start(_) | Self::CutShort { .. })
    }
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::Start(cause.to_string())
    }
}
