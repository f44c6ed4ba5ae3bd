//! Messages on standard error.

use std::io::Write;

pub fn warn(message: &str) {
    _ = std::io::stderr().write_all(format!("urhip virtual GPU: {message}\n").as_bytes());
}
