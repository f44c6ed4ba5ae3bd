//! A progress bar on the standard error, if that is a terminal.

use std::io::{self, IsTerminal, Write};

const WIDTH: usize = 30;

pub struct Progress {
    done: usize,
    total: usize,
    is_shown: bool,
}

impl Progress {
    pub fn new(total: usize) -> Self {
        let mut progress = Self { done: 0, total, is_shown: total > 0 && io::stderr().is_terminal() };
        progress.advance(0);
        progress
    }

    pub fn advance(&mut self, kernels: usize) {
        self.done += kernels;
        if self.is_shown {
            let bar = "#".repeat(WIDTH * self.done / self.total);
            let _ = write!(io::stderr(), "\r[{bar:WIDTH$}] {} of {} kernels", self.done, self.total);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_shown {
            let _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}
