//! Holding the GPU back until the test says so, so that no result depends on timing.

use std::thread;
use std::time::{Duration, Instant};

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

    /// Runs a call that blocks on this gate's kernels, and opens the gate some time into it.
    pub fn open_during<T>(&self, call: impl FnOnce() -> T) -> T {
        self.open_after(HEAD_START, call)
    }

    pub fn open_after<T>(&self, delay: Duration, call: impl FnOnce() -> T) -> T {
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(delay);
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

/// The time that wrongly unordered work gets to overtake a gate.
const HEAD_START: Duration = Duration::from_millis(40);

/// Whether `condition` comes true, given all the time that a loaded machine could need.
#[must_use]
pub fn eventually(condition: impl FnMut() -> bool) -> bool {
    comes_true_within(Duration::from_secs(30), condition)
}

/// Whether `condition` still holds after everything that is free to run has had time to.
#[must_use]
pub fn stays(mut condition: impl FnMut() -> bool) -> bool {
    !comes_true_within(HEAD_START, || !condition())
}

fn comes_true_within(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > limit {
            return false;
        }
        thread::sleep(Duration::from_micros(500));
    }
    true
}
