//! The counts of one process, which it saves now and then and at its end.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use urhip_occupancy::Usage;

use super::counts::{Counts, KernelCounts, Occupancy, ProcessCounts};
use crate::checks::Watched;
use crate::session::{Session, Snapshot};
use crate::source::Place;
use crate::task::Launch;

/// A process that is killed loses the launches of about so long.
const SAVE_INTERVAL: Duration = Duration::from_secs(1);
/// The interval is at least so many times what saving takes.
const SAVE_SHARE: u32 = 20;

/// How many bytes of code further on an instruction may find its line.
const USUAL_REACH: u64 = 64;
const SPILL_REACH: u64 = 2048;

struct Kernel {
    /// The first.
    launch: Arc<Launch>,
    launches: u64,
    occupancy: Option<(Occupancy, u64)>,
    /// By the instruction's address.
    counts: FxHashMap<u64, Counts>,
}

#[derive(Default)]
struct State {
    /// By the code object's number and the symbol.
    kernels: FxHashMap<(u64, Arc<str>), Kernel>,
    unfinished: usize,
    next_save: Option<Instant>,
}

#[derive(Default)]
pub struct Profiler(Mutex<State>);

impl Profiler {
    /// The process is ending.
    pub fn finish(&self, session: &Session) {
        self.0.lock().save(session, true);
    }
}

impl State {
    fn kernel(&mut self, launch: &Arc<Launch>) -> &mut Kernel {
        self.kernels.entry((launch.code.number, Arc::clone(&launch.symbol))).or_insert_with(|| Kernel {
            launch: Arc::clone(launch),
            launches: 0,
            occupancy: None,
            counts: FxHashMap::default(),
        })
    }

    fn save(&mut self, session: &Session, is_at_end: bool) {
        let start = Instant::now();
        let Some(processor) = self.kernels.values().next().map(|it| it.launch.processor.into()) else {
            return;
        };
        let kernels = self.kernels.values().map(Kernel::by_place).collect();
        let counts = ProcessCounts { processor, is_whole: is_at_end && self.unfinished == 0, kernels };
        if let Err(cause) = session.save(Snapshot::PROFILE, 0, &counts) {
            _ = writeln!(std::io::stderr(), "urhip profile: the counts will be incomplete: {cause}");
        }
        self.next_save = Some(Instant::now() + SAVE_INTERVAL.max(start.elapsed() * SAVE_SHARE));
    }
}

impl Kernel {
    fn by_place(&self) -> KernelCounts {
        let (Launch { symbol, code, wave_size, cache_line_bytes, .. }, mut places) =
            (&*self.launch, BTreeMap::new());
        for (pc, counts) in &self.counts {
            let offset = pc.wrapping_sub(code.load_address);
            // The compiler's own instructions, such as its spills, have none of the program's lines. The next that has
            // one stands for them.
            let reach = if counts.scratch_bytes > 0 { SPILL_REACH } else { USUAL_REACH };
            let nearby =
                (offset..offset + reach).step_by(4).map(|offset| code.place(offset)).find(Place::is_own);
            let place = nearby.unwrap_or_else(|| code.place(offset));
            // Without lines, each instruction is a place of its own.
            let key = (place.source.is_none().then_some(offset), place);
            let (first, sum) = places.entry(key).or_insert((offset, Counts::default()));
            *first = offset.min(*first);
            *sum += *counts;
        }
        KernelCounts {
            symbol: symbol.to_string(),
            launches: self.launches,
            wave_size: *wave_size,
            cache_line_bytes: *cache_line_bytes,
            occupancy: self.occupancy.clone(),
            places: places
                .into_iter()
                .map(|((_, place), (offset, counts))| (place, offset as u32, counts))
                .collect(),
        }
    }
}

/// It lives as long as the launch.
pub struct ProfiledLaunch {
    profiler: &'static Profiler,
    watched: Watched,
    instructions: AtomicU64,
}

impl ProfiledLaunch {
    pub fn new(profiler: &'static Profiler, watched: &Watched) -> Arc<Self> {
        let mut state = profiler.0.lock();
        state.unfinished += 1;
        state.kernel(&watched.launch).launches += 1;
        // From now on the report can tell that this process has lost counts, if it is killed.
        if state.next_save.is_none() {
            state.save(&watched.shared.reporter.session, false);
        }
        Arc::new(Self { profiler, watched: watched.clone(), instructions: 0.into() })
    }

    pub fn cache_line_bytes(&self) -> u32 {
        self.watched.launch.cache_line_bytes
    }

    /// Takes counts by the addresses of their instructions.
    pub fn add(&self, counts: impl Iterator<Item = (u64, Counts)>) {
        let mut state = self.profiler.0.lock();
        let kernel = state.kernel(&self.watched.launch);
        for (pc, counts) in counts {
            self.instructions.fetch_add(counts.instructions, Relaxed);
            *kernel.counts.entry(pc).or_default() += counts;
        }
    }

    fn occupancy(&self) -> Option<Occupancy> {
        let Launch { processor, registers: [vector_registers, scalars], wave_size, .. } =
            *self.watched.launch;
        // The gaps that `--check` puts between local accessors are not the program's.
        let gaps: u32 = self.watched.task.local.gaps().map(|gap| gap.end - gap.start).sum();
        let (local_bytes, group_size) =
            (self.watched.launch.local_bytes - gaps, self.watched.launch.group_size.iter().product());
        // The descriptor counts scalar registers in eights, which hardware does not.
        let usage =
            Usage { vector_registers, scalar_registers: scalars - 7, local_bytes, group_size, wave_size };
        let found = urhip_occupancy::occupancy(processor, usage)?;
        let limit = found.limit.map(|limit| limit.to_string());
        Some(Occupancy {
            waves: found.waves,
            max_waves: found.max_waves,
            limit,
            vector_registers,
            local_bytes,
            group_size,
        })
    }
}

impl Drop for ProfiledLaunch {
    fn drop(&mut self) {
        let (instructions, mut state) = (self.instructions.load(Relaxed), self.profiler.0.lock());
        state.unfinished -= 1;
        let kernel = state.kernel(&self.watched.launch);
        if kernel.occupancy.as_ref().is_none_or(|(_, most)| *most < instructions) {
            kernel.occupancy = self.occupancy().map(|occupancy| (occupancy, instructions));
        }
        if state.next_save.is_none_or(|time| time <= Instant::now()) {
            state.save(&self.watched.shared.reporter.session, false);
        }
    }
}
