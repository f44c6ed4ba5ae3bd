//! Holding the GPU back until the test says so, so that no result depends on timing.

use std::thread;
use std::time::{Duration, Instant};

use crate::progress::let_others_run;
use crate::{Address, Gpu, Kernel, Memory};

/// A flag in host memory on which kernels wait. Dropping the gate opens it.
pub struct Gate<'a> {
    gpu: &'a Gpu,
    cells: Memory,
}

const OPEN: usize = 0;
const REACHED: usize = 1;
const UNUSED: usize = 2;

impl Gpu {
    pub fn gate(&self) -> Gate<'_> {
        Gate { gpu: self, cells: self.cells(3) }
    }
}

impl Gate<'_> {
    /// A kernel that runs until the gate opens.
    pub fn hold(&self) -> Kernel {
        self.write(self.cells.cell(UNUSED), 0)
    }

    /// A kernel that writes `value` to `target` once the gate has opened.
    pub fn write(&self, target: Address, value: u32) -> Kernel {
        self.gpu.kernel("hold", &[&self.flags(), &target, &value])
    }

    /// The first argument of the kernel `hold`.
    pub fn flags(&self) -> Address {
        self.cells.cell(OPEN)
    }

    /// Whether one of the gate's kernels has started.
    pub fn is_reached(&self) -> bool {
        self.cells.get(REACHED) != 0
    }

    pub fn is_open(&self) -> bool {
        self.cells.get(OPEN) != 0
    }

    pub fn open(&self) {
        self.cells.set(OPEN, 1);
    }

    pub fn close(&self) {
        self.cells.set(OPEN, 0);
    }

    /// Runs a call that blocks on this gate's kernels, and opens the gate once the call has got as far as it can.
    /// Work that is wrongly unordered has overtaken the gate by then.
    pub fn open_during<T>(&self, call: impl FnOnce() -> T) -> T {
        self.open_when(|| _ = let_others_run(|| true), call)
    }

    pub fn open_after<T>(&self, delay: Duration, call: impl FnOnce() -> T) -> T {
        self.open_when(|| thread::sleep(delay), call)
    }

    fn open_when<T>(&self, wait: impl FnOnce() + Send, call: impl FnOnce() -> T) -> T {
        thread::scope(|scope| {
            scope.spawn(|| {
                wait();
                self.open();
            });
            call()
        })
    }
}

impl Drop for Gate<'_> {
    fn drop(&mut self) {
        self.open();
    }
}

/// Whether `condition` comes true, given all the time that a loaded machine could need.
#[must_use]
pub fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > Duration::from_secs(30) {
            return false;
        }
        thread::sleep(Duration::from_micros(500));
    }
    true
}

/// Whether `condition` still holds after everything that is free to run has run.
#[must_use]
pub fn stays(condition: impl FnMut() -> bool) -> bool {
    let_others_run(condition)
}
