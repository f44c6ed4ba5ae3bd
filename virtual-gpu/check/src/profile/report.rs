//! The profile of a whole run, as a table and as the JSON of `--profile=FILE`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::{fmt, io};

use serde::Serialize;

use super::counts::{Counts, KernelCounts, Occupancy, ProcessCounts};
use super::problems::Problem;
use crate::finding::printable;
use crate::session::{Session, Snapshot};

/// The form of the JSON.
const VERSION: u32 = 1;
/// The most kernels that are printed.
const MAX_ROWS: usize = 20;

#[derive(Serialize)]
pub struct Profile {
    version: u32,
    architecture: Option<String>,
    /// No process has ended before it could save all its counts.
    complete: bool,
    /// The costliest first.
    kernels: Vec<Kernel>,
}

#[derive(Serialize)]
struct Kernel {
    name: String,
    symbol: String,
    launches: u64,
    cost: u64,
    wave_size: u32,
    active_share: f64,
    #[serde(flatten)]
    counts: Counts,
    occupancy: Option<Occupancy>,
    problems: Vec<Problem>,
}

impl KernelCounts {
    /// Adds the same kernel's launches in another process, on another GPU, or from another code object.
    fn merge(&mut self, other: Self) {
        self.launches += other.launches;
        self.occupancy =
            self.occupancy.take().into_iter().chain(other.occupancy).max_by_key(|(_, size)| *size);
        let mut places = BTreeMap::new();
        for (place, offset, counts) in self.places.drain(..).chain(other.places) {
            let key = (place.source.is_none().then_some(offset), place);
            places.entry(key).or_insert((offset, Counts::default())).1 += counts;
        }
        self.places.extend(places.into_iter().map(|((_, place), (offset, counts))| (place, offset, counts)));
    }
}

impl Profile {
    pub fn of(session: &Session) -> io::Result<Self> {
        let processes: Vec<ProcessCounts> = session.snapshots(Snapshot::PROFILE)?;
        let architecture = processes.first().map(|process| process.processor.clone());
        let (complete, mut by_symbol) = (processes.iter().all(|process| process.is_whole), BTreeMap::new());
        for kernel in processes.into_iter().flat_map(|process| process.kernels) {
            match by_symbol.entry(kernel.symbol.clone()) {
                Entry::Vacant(first) => _ = first.insert(kernel),
                Entry::Occupied(mut known) => known.get_mut().merge(kernel),
            }
        }
        let mut kernels = Vec::from_iter(by_symbol.into_values().map(|kernel| Kernel {
            name: urhip_names::short_name(&kernel.symbol),
            launches: kernel.launches,
            cost: kernel.cost(),
            wave_size: kernel.wave_size,
            active_share: kernel.active_share(&kernel.total()),
            counts: kernel.total(),
            problems: kernel.problems(),
            occupancy: kernel.occupancy.map(|(occupancy, _)| occupancy),
            symbol: kernel.symbol,
        }));
        kernels.sort_by_key(|kernel| std::cmp::Reverse(kernel.cost));
        Ok(Self { version: VERSION, architecture, complete, kernels })
    }
}

/// Three digits, with k, M or G where there would be more.
fn short(count: u64) -> String {
    let (mut value, mut unit) = (count as f64, "");
    for larger in [" k", " M", " G", " T"] {
        if value >= 999.5 {
            (value, unit) = (value / 1e3, larger);
        }
    }
    let decimals = if unit.is_empty() { 0 } else { usize::from(value < 99.95) + usize::from(value < 9.995) };
    format!("{value:.decimals$}{unit}")
}

impl Kernel {
    const HEADS: [&str; 7] = [
        "launches",
        "instructions",
        "active lanes",
        "lines/fewest",
        "bank conflicts",
        "scratch bytes",
        "occupancy",
    ];

    fn figures(&self) -> [String; 7] {
        let Counts { global_accesses, cache_lines, fewest_cache_lines, .. } = self.counts;
        let [lines, fewest] =
            [cache_lines, fewest_cache_lines].map(|count| count as f64 / global_accesses as f64);
        [
            self.launches.to_string(),
            short(self.counts.instructions),
            format!("{:.0} %", 100.0 * self.active_share),
            if global_accesses == 0 { "-".into() } else { format!("{lines:.1}/{fewest:.1}") },
            short(self.counts.bank_conflicts),
            short(self.counts.scratch_bytes),
            self.occupancy.as_ref().map_or("-".into(), |it| format!("{}/{}", it.waves, it.max_waves)),
        ]
    }

    /// Problems that follow each other with the same cure have it once.
    fn write_problems(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for alike in self.problems.chunk_by(|a, b| a.cure == b.cure) {
            for Problem { message, place, code_offset, .. } in alike {
                write!(f, "\n  {message}")?;
                match (&place.source, code_offset) {
                    (Some(line), _) => write!(f, "\n    at {}", printable(&line.to_string()))?,
                    (None, Some(offset)) => {
                        write!(f, "\n    at {offset:#x} in its code object (-g gives the line)")?
                    }
                    (None, None) => {}
                }
                for line in &place.callers {
                    write!(f, "\n    called from {}", printable(&line.to_string()))?;
                }
            }
            write!(f, "\n    cure: {}", alike[0].cure)?;
        }
        Ok(())
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(architecture) = &self.architecture else {
            return write!(f, "urhip profile: no kernel ran on the virtual GPU");
        };
        write!(
            f,
            "urhip profile: the kernels on a virtual {architecture}, costliest first. These are counts, not times."
        )?;
        let shown = &self.kernels[..self.kernels.len().min(MAX_ROWS)];
        let rows = shown.iter().map(|kernel| (kernel.figures(), printable(&kernel.name)));
        let rows =
            Vec::from_iter([(Kernel::HEADS.map(String::from), "kernel".into())].into_iter().chain(rows));
        for (figures, name) in &rows {
            writeln!(f)?;
            for (column, figure) in figures.iter().enumerate() {
                let width = rows.iter().map(|(figures, _)| figures[column].len()).max().unwrap_or_default();
                write!(f, "  {figure:>width$}")?;
            }
            write!(f, "  {name}")?;
        }
        if self.kernels.len() > MAX_ROWS {
            write!(f, "\n  and {} more, which --profile=FILE lists", self.kernels.len() - MAX_ROWS)?;
        }
        for kernel in shown.iter().filter(|kernel| !kernel.problems.is_empty()) {
            write!(f, "\n\n{}", printable(&kernel.name))?;
            kernel.write_problems(f)?;
        }
        if !self.complete {
            write!(
                f,
                "\n\nurhip profile: a process was cut short, so the counts of its last launches are missing"
            )?;
        }
        Ok(())
    }
}
