//! The copy engines.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use parking_lot::Mutex;
use urhip_check::Command;

use super::worker::{Job, Worker};
use crate::agent::{COPY_ENGINES, GpuSet};
use crate::clock::timestamp;
use crate::memory::BadCopy;
use crate::schedule::Engine;
use crate::settings::MAX_GPUS;
use crate::signal::{Condition, Signal};
use crate::status::Result;
use crate::system::System;
use crate::{check, fault};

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

pub struct CopyEngine {
    worker: Worker,
    /// While a transfer holds up the engine, those that came after it.
    line: Mutex<Option<VecDeque<Transfer>>>,
}

impl CopyEngine {
    pub fn of_gpu(gpu: usize) -> &'static [Self; COPY_ENGINES] {
        const fn idle() -> CopyEngine {
            CopyEngine { worker: Worker::new(), line: Mutex::new(None) }
        }
        static ENGINES: [[CopyEngine; COPY_ENGINES]; MAX_GPUS] =
            [const { [const { idle() }; COPY_ENGINES] }; MAX_GPUS];
        &ENGINES[gpu]
    }

    pub fn is_blocked(&self) -> bool {
        self.line.lock().is_some()
    }

    /// Gives `transfer` back if it is first in line.
    fn enqueue(&self, transfer: Transfer) -> Option<Transfer> {
        let mut line = self.line.lock();
        let Some(others) = &mut *line else {
            *line = Some(VecDeque::new());
            return Some(transfer);
        };
        others.push_back(transfer);
        None
    }

    fn dequeue(&self) -> Option<Transfer> {
        let mut line = self.line.lock();
        let next = line.as_mut()?.pop_front();
        line.take_if(|_| next.is_none());
        next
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
    /// What it is a part of, for the checks.
    pub command: Option<Arc<Command>>,
}

impl Transfer {
    /// Runs the transfer once all its dependencies are zero.
    pub fn submit(self, system: &'static System) -> Result {
        let _busy = system.schedule.busy();
        let engine = &CopyEngine::of_gpu(self.gpu)[self.engine];
        let jobs = engine.worker.jobs(system, Engine::Copy { gpu: self.gpu, number: self.engine })?;
        // Hardware waits for a copy's dependencies in the engine's ring, where nothing can pass.
        let line = Some(engine).filter(|_| system.settings.seed.is_some() && self.rectangle.is_some());
        let first = match line {
            Some(engine) => engine.enqueue(self),
            None => Some(self),
        };
        Self::advance(first, line, system, jobs);
        Ok(())
    }

    /// Passes `next`, and those in `line` after it, to the engine's thread as each becomes ready.
    fn advance(
        mut next: Option<Self>,
        line: Option<&'static CopyEngine>,
        system: &'static System,
        jobs: Sender<Job>,
    ) {
        while let Some(mut transfer) = next {
            transfer.dependencies.retain(|signal| signal.load() != 0);
            if let Some(signal) = transfer.dependencies.pop() {
                let resume = move |_| Self::advance(Some(transfer), line, system, jobs);
                system.signals.when((signal, Condition::ZERO), resume);
                return;
            }
            _ = jobs.send(Box::new(move || transfer.run(system)));
            next = line.and_then(CopyEngine::dequeue);
        }
    }

    fn run(self, system: &System) {
        let start = timestamp();
        if let Some(rectangle) = &self.rectangle {
            let (space, size) = (&system.memory.space, rectangle.size[0]);
            let copied = rectangle.rows().try_for_each(|(to, from)| space.copy(self.access, to, from, size));
            if let Some(checker) = check::checker().filter(|_| copied.is_ok()) {
                checker.copy(self.command.clone(), rectangle.rows(), size);
            }
            if let Err(BadCopy { address, access }) = copied
                && !check::checker()
                    .is_some_and(|it| it.report_bad_copy(self.gpu, self.command, address, access))
            {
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
