//! The packet processor of one queue.

use std::sync::Arc;

use urhip_check::{CheckedLaunch, Command};
use urhip_interpreter::{Dispatch, DroppedAtomic, FaultKind, Observer};

use super::packet::{Action, Launch, Packet};
use super::queue::Queue;
use crate::agent::{Agent, COMPUTE_UNITS, GpuSet};
use crate::clock::timestamp;
use crate::loader::Kernel;
use crate::signal::{Condition, SignalWait};
use crate::system::System;
use crate::{check, fault};

/// The most dispatches that a seed shuffles at once.
const REORDER_WINDOW: usize = 16;

/// Executes the queue's packets until it is destroyed.
pub fn serve(system: &System, queue: &Queue) {
    let processor = Processor { system, queue };
    let mut index = 0;
    while let Ok(next) = processor.advance(index) {
        index = next;
    }
}

struct Destroyed;

struct Processor<'a> {
    system: &'a System,
    queue: &'a Queue,
}

impl Processor<'_> {
    /// Executes the packet at `first` and any that may overtake it. Returns the index after them.
    fn advance(&self, first: u64) -> Result<u64, Destroyed> {
        let mut batch = vec![(first, self.await_packet(first)?)];
        self.system.schedule.hold(self.queue.engine, first);
        if let Some(mut choices) = self.system.schedule.rng_for(("order", self.queue.engine, first))
            && matches!(batch[0].1.action, Action::Dispatch(_))
        {
            let unordered = |packet: &Packet| !packet.ordered && matches!(packet.action, Action::Dispatch(_));
            let followers =
                (first + 1..).map_while(|index| Some((index, self.read(index).filter(unordered)?)));
            batch.extend(followers.take(REORDER_WINDOW - 1));
            choices.shuffle(&mut batch);
        }
        let end = first + batch.len() as u64;
        batch.iter().try_for_each(|(index, packet)| self.execute(*index, packet))?;
        // Not sooner, because kernels read their packet.
        self.queue.retire(first, end);
        Ok(end)
    }

    fn read(&self, index: u64) -> Option<Packet> {
        self.queue.slot(index).read().unwrap_or_else(|header| {
            fault::stop(
                self.system,
                &format!("unknown packet with header {header:#x} on GPU {}", self.queue.gpu),
            )
        })
    }

    fn await_packet(&self, index: u64) -> Result<Packet, Destroyed> {
        loop {
            // Each ring stores another packet's index, so none can go unnoticed.
            let last_ring = self.queue.doorbell.load();
            match self.read(index) {
                _ if self.queue.alive.load() == 0 => return Err(Destroyed),
                Some(packet) => return Ok(packet),
                None => self.await_any(&[(self.queue.doorbell, Condition::other_than(last_ring))])?,
            }
        }
    }

    fn await_any(&self, goals: &[SignalWait]) -> Result<(), Destroyed> {
        let goals = [&[(self.queue.alive, Condition::ZERO)], goals].concat();
        match self.system.signals.wait(&goals, None, false) {
            Some((0, _)) => Err(Destroyed),
            _ => Ok(()),
        }
    }

    fn execute(&self, index: u64, packet: &Packet) -> Result<(), Destroyed> {
        let stats = &self.system.gpus[self.queue.gpu].stats;
        let start = timestamp();
        let command = check::take_command(self.queue.address(), index);
        let counter = match &packet.action {
            Action::Dispatch(launch) => self.dispatch(index, launch, command).map(|()| &stats.dispatches),
            Action::AwaitAny(goals) => self.await_any(goals).map(|()| &stats.barriers),
            Action::AwaitAll(goals) => {
                goals.chunks(1).try_for_each(|goal| self.await_any(goal)).map(|()| &stats.barriers)
            }
        }?;
        counter.count();
        if let Some(signal) = packet.completion {
            let _busy = self.system.schedule.busy();
            self.system.signals.complete(signal, start);
        }
        Ok(())
    }

    fn dispatch(&self, index: u64, launch: &Launch, command: Option<Arc<Command>>) -> Result<(), Destroyed> {
        let Self { system, queue } = *self;
        let _busy = system.schedule.busy();
        let Some(kernel) = system.loader.kernel(launch.kernel_object) else {
            let place = system.memory.space.explain(launch.kernel_object, 1, GpuSet::ALL);
            let report = format!("dispatch of a kernel that is not loaded, on GPU {}", queue.gpu);
            fault::stop(system, &format!("{report}\n  address:   {place}"))
        };
        let dispatch = Dispatch {
            program: &kernel.code.program,
            memory: &KernelMemory { system, queue, kernel: &kernel },
            wave_sync: &system.gpus[queue.gpu].wave_sync,
            instructions: &system.gpus[queue.gpu].stats.instructions.0,
            kernel_object: launch.kernel_object,
            packet: std::ptr::from_ref(queue.slot(index)) as u64,
            queue: queue.address(),
            kernarg: launch.kernarg,
            dispatch_id: index,
            grid_size: launch.grid_size,
            group_size: launch.group_size,
            group_segment_size: launch.group_segment_size,
            private_segment_size: launch.private_segment_size,
            compute_units: COMPUTE_UNITS,
            seed: system.schedule.rng_for(("waves", queue.engine, index)).map_or(0, |mut it| it.u64(1..)),
            observer: None,
        };
        let checked = checked_launch(system, queue.gpu, command, &kernel, &dispatch);
        let observer = checked.as_ref().map(|checked| checked as &dyn Observer);
        urhip_interpreter::run(&Dispatch { observer, ..dispatch }).map_err(|fault| match fault.kind {
            FaultKind::Cancelled => Destroyed,
            _ if checked.as_ref().is_some_and(|checked| checked.report_stop(&fault)) => {
                fault::stop(system, "the kernel cannot go on, so the program ends here")
            }
            _ => fault::in_kernel(system, queue.gpu, &kernel, launch.group_size, &fault),
        })
    }
}

/// What a running kernel sees of the machine.
struct KernelMemory<'a> {
    system: &'a System,
    queue: &'a Queue,
    kernel: &'a Kernel,
}

// SAFETY: a region's bytes stay accessible for as long as it lives, and it is the window's owner.
unsafe impl urhip_interpreter::Memory for KernelMemory<'_> {
    fn region(&self, address: u64) -> Option<urhip_interpreter::Region> {
        let gpu = GpuSet::of([Agent::Gpu(self.queue.gpu)]);
        let region = self.system.memory.space.reach(address, gpu)?;
        Some(urhip_interpreter::Region {
            start: region.start,
            end: region.end(),
            host: region.host_address(region.start),
            writable: region.writable(gpu),
            atomics: self.system.atomics(self.queue.gpu, &region),
            owner: Some(region),
        })
    }

    fn interrupt(&self, _event: u32) {
        self.system.signals.interrupt();
    }

    fn dropped_atomic(&self, atomic: &DroppedAtomic) {
        fault::warn_of_atomic(self.system, self.queue.gpu, self.kernel, atomic);
    }

    fn cancelled(&self) -> bool {
        self.queue.alive.load() == 0
    }
}

fn checked_launch(
    system: &System,
    gpu: usize,
    command: Option<Arc<Command>>,
    kernel: &Kernel,
    dispatch: &Dispatch<'_>,
) -> Option<CheckedLaunch> {
    let checker = check::checker()?;
    let launch = urhip_check::Launch {
        symbol: Arc::clone(&kernel.name),
        code: Arc::clone(&kernel.code),
        grid_size: dispatch.grid_size,
        group_size: dispatch.group_size.map(u32::from),
        wave_size: dispatch.wave_size()?,
        local_bytes: dispatch.group_segment_size,
        processor: system.settings.target.name,
        cache_line_bytes: system.settings.target.card.cache_line_bytes,
        registers: dispatch.registers()?,
    };
    Some(checker.launch(gpu, command, launch))
}
