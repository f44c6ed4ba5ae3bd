//! The one runtime of a process. It is made by the first `hsa_init` and never torn down.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use urhip_interpreter::{Atomics, WaveSync};

use crate::agent::{Agent, COPY_ENGINES, Pool};
use crate::check;
use crate::engine::{CopyEngine, Queues, Schedule, Worker};
use crate::fault::warn;
use crate::image::Images;
use crate::loader::Loader;
use crate::memory::{Memory, Region};
use crate::settings::{Settings, mistyped};
use crate::signal::Signals;
use crate::stats::{self, Stats};
use crate::status::{Result, Status};

static SYSTEM: OnceLock<Option<System>> = OnceLock::new();

/// Runs after every `atexit` handler and static destructor, so their work is counted too.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        if let Some(system) = System::of_this_process() {
            crate::fault::wait_if_stopping();
            system.write_stats();
        }
    }
    at_exit
};

#[derive(Default)]
pub struct Gpu {
    pub stats: Stats,
    pub wave_sync: WaveSync,
    pub copy_engines: [CopyEngine; COPY_ENGINES],
}

pub struct System {
    pub settings: Settings,
    pub gpus: Vec<Gpu>,
    pub memory: Memory,
    pub signals: Signals,
    pub queues: Queues,
    pub loader: Loader,
    pub images: Images,
    pub schedule: Schedule,
    /// Calls HIP's signal handlers, one at a time as ROCr does.
    pub handlers: Worker,
    process: u32,
    /// Calls of `hsa_init` that no `hsa_shut_down` has matched.
    users: AtomicUsize,
}

impl System {
    pub fn open() -> Result {
        let system = SYSTEM.get_or_init(|| {
            let warnings = std::env::vars_os().filter_map(|(name, _)| mistyped(&name.to_string_lossy()));
            warnings.for_each(|warning| warn(&warning));
            let settings = Settings::read(|name| std::env::var_os(name))
                .and_then(|settings| check::start().map(|()| settings));
            settings.inspect_err(|message| warn(message)).ok().map(Self::new)
        });
        system.as_ref().ok_or(Status::INVALID_ARGUMENT)?.users.fetch_add(1, SeqCst);
        Ok(())
    }

    pub fn close(&self) -> Result {
        let before = self.users.fetch_update(SeqCst, SeqCst, |users| users.checked_sub(1));
        before.map(drop).map_err(|_| Status::NOT_INITIALIZED)
    }

    pub fn is_open(&self) -> bool {
        self.users.load(SeqCst) > 0
    }

    pub fn get() -> Option<&'static Self> {
        SYSTEM.get()?.as_ref()
    }

    /// Nothing in a forked child, which has the parent's state but not its threads.
    pub fn of_this_process() -> Option<&'static Self> {
        Self::get().filter(|system| system.process == std::process::id())
    }

    fn new(settings: Settings) -> Self {
        Self {
            gpus: (0..settings.gpus).map(|_| Gpu::default()).collect(),
            memory: Memory::new(&settings),
            signals: Signals::default(),
            queues: Queues::default(),
            loader: Loader::new(settings.target),
            images: Images::default(),
            schedule: Schedule::new(settings.seed),
            handlers: Worker::default(),
            process: std::process::id(),
            users: AtomicUsize::new(0),
            settings,
        }
    }

    pub fn agents(&self) -> impl Iterator<Item = Agent> + use<> {
        std::iter::once(Agent::Cpu).chain((0..self.gpus.len()).map(Agent::Gpu))
    }

    pub fn agent(&self, handle: u64) -> Result<Agent> {
        self.agents().find(|agent| agent.handle() == handle).ok_or(Status::INVALID_AGENT)
    }

    /// The index of the GPU that `handle` names.
    pub fn gpu(&self, handle: u64) -> Result<usize> {
        match self.agent(handle)? {
            Agent::Gpu(index) => Ok(index),
            Agent::Cpu => Err(Status::INVALID_AGENT),
        }
    }

    pub fn pool(&self, handle: u64) -> Result<Pool> {
        let mut pools = self.agents().flat_map(Agent::pools);
        pools.find(|pool| pool.handle() == handle).ok_or(Status::INVALID_MEMORY_POOL)
    }

    /// The atomics that a card in the place of this GPU would honour on `region`.
    pub fn atomics(&self, gpu: usize, region: &Region) -> Atomics {
        if self.settings.target.has_fine_grained_atomics || !self.memory.is_fine_grained(region) {
            Atomics::All
        } else if region.pool.owner == Agent::Gpu(gpu) {
            Atomics::Integer
        } else if self.settings.pcie_atomics {
            Atomics::Pcie
        } else {
            Atomics::None
        }
    }

    pub fn count_allocation(&self, pool: Pool) {
        if let Agent::Gpu(index) = pool.owner {
            self.gpus[index].stats.allocations.count();
        }
    }

    pub fn write_stats(&self) {
        let Some(path) = &self.settings.stats else { return };
        let gpus: Vec<_> = self.gpus.iter().map(|gpu| &gpu.stats).collect();
        if let Err(error) = std::fs::write(path, stats::to_json(&gpus)) {
            warn(&format!("cannot write the statistics to {}: {error}", path.display()));
        }
    }
}

/// The system's timestamp, in nanoseconds, on the clock that HIP uses for the host's times.
pub fn timestamp() -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}
