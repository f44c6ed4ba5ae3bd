//! Logging by UR's conventions: silent unless `UR_LOG_HIP` or the logger callback asks.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

pub use crate::settings::Level;
use crate::settings::{self, Output};

pub type Callback = Arc<dyn Fn(Level, &str) + Send + Sync>;

static CALLBACK: Mutex<Option<Callback>> = Mutex::new(None);
static CALLBACK_LEVEL: AtomicU32 = AtomicU32::new(Level::Quiet as u32);

static OUTPUT: LazyLock<Mutex<Box<dyn Write + Send>>> = LazyLock::new(|| {
    Mutex::new(match &settings::get().log.output {
        Output::Stdout => Box::new(io::stdout()),
        Output::Stderr => Box::new(io::stderr()),
        Output::File(path) => match File::create(path) {
            Ok(file) => Box::new(file),
            Err(cause) => {
                settings::complain(&format!("cannot write the log {}: {cause}", path.display()));
                Box::new(io::stderr())
            }
        },
    })
});

pub fn set_callback(callback: Callback) {
    *CALLBACK.lock() = Some(callback);
}

pub fn set_callback_level(level: Level) {
    CALLBACK_LEVEL.store(level as u32, Ordering::Relaxed);
}

pub fn write(level: Level, message: impl fmt::Display) {
    let to_output = level >= settings::get().log.level;
    let to_callback = level as u32 >= CALLBACK_LEVEL.load(Ordering::Relaxed);
    if !to_output && !to_callback {
        return;
    }
    let message = urhip_names::with_short_names(&message.to_string());
    let line = format!("<HIP>[{}]: {message}\n", format!("{level:?}").to_uppercase());
    if to_output {
        // A log that cannot be written must not fail the call that it describes.
        let _ = OUTPUT.lock().write_all(line.as_bytes());
    }
    let callback = CALLBACK.lock().clone();
    if let Some(callback) = callback.filter(|_| to_callback) {
        callback(level, &line);
    }
}
