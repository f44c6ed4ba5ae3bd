//! The copy engines.

use std::sync::mpsc::Sender;

use super::{Engine, Job};
use crate::agent::GpuSet;
use crate::fault;
use crate::memory::BadCopy;
use crate::signal::{Condition, Signal};
use crate::status::Result;
use crate::system::{System, timestamp};

/// Rows of bytes in slices. Each side is an address, a row pitch and a slice pitch.
pub struct Rectangle {
    pub to: [u64; 3],
    pub from: [u64; 3],
    /// Bytes, rows and slices.
    pub size: [u64; 3],
}

impl Rectangle {
    pub fn linear(to: u64, from: u64, size: u64) -> Self {
        Self { to: [to, 0, 0], from: [from, 0, 0], size: [size, 1, 1] }
    }

    /// The destination and the source of each row.
    pub fn rows(&self) -> impl Iterator<Item = (u64, u64)> {
        let places = (0..self.size[2]).flat_map(|slice| (0..self.size[1]).map(move |row| (row, slice)));
        places.map(|(row, slice)| {
            let address = |[start, row_pitch, slice_pitch]: [u64; 3]| {
                start.wrapping_add(row.wrapping_mul(row_pitch)).wrapping_add(slice.wrapping_mul(slice_pitch))
            };
            (address(self.to), address(self.from))
        })
    }
}

/// Work for a copy engine.
pub struct Transfer {
    pub gpu: usize,
    pub engine: usize,
    /// The GPUs whose access it has.
    pub access: GpuSet,
    /// None for a prefetch, which moves nothing here.
    pub rectangle: Option<Rectangle>,
    pub dependencies: Vec<&'static Signal>,
    pub completion: Option<&'static Signal>,
}

impl Transfer {
    /// Runs the transfer once all its dependencies are zero. Until then, others may pass it.
    pub fn submit(self, system: &'static System) -> Result {
        let _busy = system.schedule.busy();
        let engine = Engine::Copy { gpu: self.gpu, number: self.engine };
        let jobs = system.gpus[self.gpu].copy_engines[self.engine].jobs(system, engine)?;
        self.advance(system, jobs);
        Ok(())
    }

    fn advance(mut self, system: &'static System, jobs: Sender<Job>) {
        self.dependencies.retain(|signal| signal.load() != 0);
        match self.dependencies.pop() {
            Some(signal) => {
                _ = system.signals.when((signal, Condition::ZERO), move |_| self.advance(system, jobs))
            }
            None => _ = jobs.send(Box::new(move || self.run(system))),
        }
    }

    fn run(self, system: &System) {
        let start = timestamp();
        if let Some(rectangle) = &self.rectangle {
            let (space, size) = (&system.memory.space, rectangle.size[0]);
            let copied = rectangle.rows().try_for_each(|(to, from)| space.copy(self.access, to, from, size));
            if let Err(BadCopy { address, access }) = copied {
                let (gpu, place) = (self.gpu, space.explain(address, 1, self.access));
                fault::stop(
                    system,
                    &format!(
                        "invalid {access} at {address:#x} by a copy engine of GPU {gpu}\n  address:   {place}"
                    ),
                );
            }
            system.gpus[self.gpu].stats.copies.count();
        }
        if let Some(signal) = self.completion {
            system.signals.complete(signal, start);
        }
    }
}
