//! A generated program: commands in some order, most of them kernels.

use fastrand::Rng;
use serde_json::Value;

use crate::history::Kind;

pub const GLOBAL_CELLS: usize = 4;
/// A cell is an array of so many elements, which starts this far into its memory and so spans two blocks.
pub const ELEMENTS: usize = 8;
pub const FIRST_BYTE: u64 = 56;

/// The memory that a mistake is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cell {
    Global(usize),
    /// That of the command with this index.
    Local(usize),
}

/// One instruction of one wave.
#[derive(Debug)]
pub struct Step {
    pub cell: Cell,
    pub kind: Kind,
    /// For an atomic write: whether it is a read-modify-write, and then whether it gives the old value.
    pub update: Option<bool>,
    /// For each lane, the element that it touches and what it would write.
    pub lanes: Vec<(usize, u8)>,
}

#[derive(Debug)]
pub enum Work {
    /// By work-group, by the stretch between two barriers, and by wave.
    Kernel(Vec<Vec<Vec<Vec<Step>>>>),
    /// Of some elements, between global cells.
    Copy { to: usize, from: usize, elements: std::ops::Range<usize> },
}

#[derive(Debug)]
pub struct Command {
    pub work: Work,
    pub queue: u64,
    /// The indices of earlier commands.
    pub after: Vec<usize>,
    pub waits_for_queue: bool,
    pub blocks_queue: bool,
    /// The command that the host waits for before it submits this one.
    pub awaited: Option<usize>,
}

pub struct Case {
    pub seed: u64,
    /// Of an element, in bytes.
    pub size: u64,
    pub has_atomic_reads: bool,
    /// Which global cells have been written before the first command.
    pub filled: [bool; GLOBAL_CELLS],
    pub commands: Vec<Command>,
}

/// What one case is like.
struct Style {
    random: Rng,
    /// The most steps of a wave between two barriers.
    steps: usize,
    /// One step in so many writes.
    reads_per_write: usize,
    /// 0 for no atomics, 1 for those that return nothing, and 2 for all.
    atomics: u8,
}

impl Style {
    fn step(&mut self, command: usize) -> Step {
        let random = &mut self.random;
        let cell = if random.u8(..4) == 0 {
            Cell::Local(command)
        } else {
            Cell::Global(random.usize(..GLOBAL_CELLS))
        };
        // Atomics mostly keep to one cell, and to few of its elements, so that they do synchronise.
        let is_atomic = self.atomics > 0 && random.u8(..20) < if cell == Cell::Global(0) { 19 } else { 1 };
        let (kind, update) = match (is_atomic, random.u8(..4)) {
            (false, _) if random.usize(..self.reads_per_write) == 0 => (Kind::Write, None),
            (false, _) => (Kind::Read, None),
            (true, 0) => (Kind::AtomicWrite, None),
            (true, 1) if self.atomics > 1 => (Kind::AtomicRead, None),
            (true, choice) => (Kind::AtomicWrite, Some(choice == 2 && self.atomics > 1)),
        };
        let (first, stride) = (random.usize(..if is_atomic { 2 } else { ELEMENTS }), random.usize(..3));
        let (value, values_differ) = (random.u8(..2), random.u8(..8) == 0);
        let lane =
            |lane: usize| ((first + lane * stride) % ELEMENTS, value + u8::from(values_differ) * lane as u8);
        Step { cell, kind, update, lanes: (0..random.usize(1..=4)).map(lane).collect() }
    }

    fn kernel(&mut self, command: usize, largest: usize) -> Work {
        let [groups, stretches, waves] = [0; 3].map(|_| self.random.usize(1..=largest));
        let mut wave = || Vec::from_iter((0..self.random.usize(..=self.steps)).map(|_| self.step(command)));
        let mut stretch = || Vec::from_iter((0..waves).map(|_| wave()));
        Work::Kernel((0..groups).map(|_| (0..stretches).map(|_| stretch()).collect()).collect())
    }
}

impl Case {
    pub fn generate(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        // Many small commands, one long kernel, or a few of middling size.
        let (count, largest, steps, reads_per_write) = match random.u8(..8) {
            0 => (random.usize(35..80), 1, 6, 100),
            1 => (1, 4, 12, 150),
            2..5 => (1, 4, 3, random.usize(4..40)),
            _ => (random.usize(2..7), 2, 3, random.usize(3..20)),
        };
        let mut style = Style { random: random.fork(), steps, reads_per_write, atomics: random.u8(..3) };
        let command = |index: usize| {
            let work = match random.u8(..if count > 9 { 60 } else { 8 }) {
                0 if count > 1 => {
                    let (to, first) = (random.usize(..GLOBAL_CELLS), random.usize(..ELEMENTS));
                    Work::Copy {
                        to,
                        from: (to + 1) % GLOBAL_CELLS,
                        elements: first..random.usize(first..ELEMENTS) + 1,
                    }
                }
                _ => style.kernel(index, largest),
            };
            // A writer among many readers follows all of them, or all but one.
            let after = match count > 9 && work.writes() {
                true => (0..index).filter(|_| random.usize(..index) > 0).collect(),
                false => (0..random.usize(..3).min(index)).map(|_| random.usize(..index)).collect(),
            };
            let queue = random.u64(1..4);
            Command {
                after,
                queue,
                waits_for_queue: count <= 9 && (queue == 1 || random.u8(..8) == 0),
                blocks_queue: random.u8(..8) == 0 || work.writes() && random.bool(),
                awaited: (index > 0 && random.usize(..3 * count) < 2).then(|| random.usize(..index)),
                work,
            }
        };
        let commands = (0..count).map(command).collect();
        let (size, filled) = (random.choice([4, 8]).unwrap(), [0; GLOBAL_CELLS].map(|_| random.u8(..4) > 0));
        Self { seed, size, has_atomic_reads: style.atomics > 1, filled, commands }
    }

    pub fn kernel_name(&self, command: usize) -> String {
        format!("case {} command {command}", self.seed)
    }

    /// The reverse of [`Self::kernel_name`].
    pub fn command_named(&self, name: &Value) -> Option<usize> {
        let (seed, command) = name.as_str()?.strip_prefix("case ")?.split_once(" command ")?;
        command.parse().ok().filter(|_| seed.parse() == Ok(self.seed))
    }
}

impl Work {
    fn writes(&self) -> bool {
        let Self::Kernel(groups) = self else { return true };
        let mut steps = groups.iter().flatten().flatten().flatten();
        steps.any(|step| step.kind == Kind::Write && matches!(step.cell, Cell::Global(_)))
    }
}
