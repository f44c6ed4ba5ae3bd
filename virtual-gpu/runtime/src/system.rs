//! The one runtime of a process. It is made by the first `hsa_init` and never torn down.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use urhip_interpreter::{Atomics, FineGrainedAtomics, WaveSync};

use crate::agent::{Agent, GpuSet, Pool};
use crate::check;
use crate::image::Images;
use crate::loader::Loader;
use crate::memory::{Memory, Region};
use crate::schedule::Schedule;
use crate::settings::{Settings, mistyped};
use crate::signal::Signals;
use crate::stats::{self, Stats};
use crate::status::{Result, Status};
use crate::warning::warn;

static SYSTEM: OnceLock<Option<System>> = OnceLock::new();

#[derive(Default)]
pub struct Gpu {
    pub stats: Stats,
    pub wave_sync: WaveSync,
}

pub struct System {
    pub settings: Settings,
    pub gpus: Vec<Gpu>,
    pub memory: Memory,
    pub signals: Signals,
    pub loader: Loader,
    pub images: Images,
    pub schedule: Schedule,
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
                .and_then(|settings| check::start(explain).map(|()| settings));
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
            loader: Loader::new(settings.target),
            images: Images::default(),
            schedule: Schedule::new(settings.seed),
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
        let (target, owner) = (self.settings.target, region.pool.owner);
        let is_own = owner == Agent::Gpu(gpu);
        let honours_all = match target.fine_grained_atomics {
            FineGrainedAtomics::LeftToOwner => false,
            // The interpreter asks only about the atomics whose scope is the system.
            FineGrainedAtomics::BelowSystemScope => is_own,
            FineGrainedAtomics::All => true,
        };
        if honours_all || !self.memory.is_fine_grained(region) {
            Atomics::All
        } else if is_own || owner == Agent::Cpu && target.card.is_integrated {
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

fn explain(gpu: usize, address: u64, size: u64) -> String {
    let gpus = GpuSet::of([Agent::Gpu(gpu)]);
    System::get().map_or_else(String::new, |system| system.memory.space.explain(address, size, gpus))
}
