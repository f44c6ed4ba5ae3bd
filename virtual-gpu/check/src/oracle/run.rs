//! Plays a case to the checks and to the oracle, with its waves and commands interleaved at random.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use serde_json::Value;
use tempfile::TempDir;
use urhip_interpreter::{
    GroupObserver, Instruction, LOCAL_APERTURE, MemoryAccess, Observer, Operation, Program, TARGETS,
};

use super::Mistakes;
use super::case::{Case, Cell, ELEMENTS, FIRST_BYTE, GLOBAL_CELLS, Step, Work};
use super::exact::Oracle;
use crate::code::{Atomicity, Code};
use crate::history::Kind;
use crate::{
    Check, CheckedLaunch, Checker, CommandKind, Launch, MemoryKind, Session, Submission, Summary,
    Suppressions,
};

const WAVE_SIZE: u32 = 64;
const LOCAL_BYTES: u32 = 128;
/// Each global cell of each case has an allocation of its own size, by which a finding names it.
const SMALLEST_ALLOCATION: u64 = 256;
const SPACING: u64 = 1 << 20;

pub struct Bench {
    checker: &'static Checker,
    session: Session,
    /// It has an instruction for each [`Kind`] of access to each cell, since an instruction is reported only once.
    code: Arc<Code>,
    _folder: TempDir,
}

/// A work-group that has started.
struct Group<'a> {
    command: usize,
    number: usize,
    observer: Box<dyn GroupObserver>,
    /// From the current one on.
    stretches: &'a [Vec<Vec<Step>>],
    /// For each wave, how many steps of the current stretch it has made.
    done: Vec<usize>,
}

struct Run<'a> {
    bench: &'a Bench,
    case: &'a Case,
    random: Rng,
    oracle: Oracle,
    /// What the checker calls each command.
    numbers: Vec<u64>,
    waiting: Vec<usize>,
    groups: Vec<Group<'a>>,
    launches: Vec<(usize, CheckedLaunch)>,
    ended: BTreeSet<usize>,
}

fn address_of(cell: Cell, element: usize, size: u64) -> u64 {
    let start = match cell {
        Cell::Global(index) => SPACING * (1 + index as u64),
        Cell::Local(_) => LOCAL_APERTURE,
    };
    start + FIRST_BYTE + element as u64 * size
}

fn instruction(cell: Cell, kind: Kind) -> u32 {
    let cell = if let Cell::Global(index) = cell { index } else { GLOBAL_CELLS };
    16 * (1 + cell as u32) + 4 * kind as u32
}

fn allocation_size(case: &Case, cell: usize) -> u64 {
    SMALLEST_ALLOCATION + case.seed * GLOBAL_CELLS as u64 + cell as u64
}

/// What the checks have reported of one case.
pub fn mistakes_of(case: &Case, summary: &Value) -> Mistakes {
    let own = |finding: &Value| {
        let cell = match finding["memory"]["address"] {
            Value::Null => Cell::Local(case.command_named(&finding["sides"][0]["kernel"])?),
            _ => Cell::Global(
                (0..GLOBAL_CELLS).find(|it| finding["memory"]["size"] == allocation_size(case, *it))?,
            ),
        };
        Some((cell, finding["check"].as_str()?.parse().unwrap()))
    };
    summary["findings"].as_array().unwrap().iter().filter_map(own).collect()
}

impl Bench {
    pub fn new() -> Self {
        let (folder, checks) = (tempfile::tempdir().unwrap(), vec![Check::Order, Check::Race, Check::Uninit]);
        let session = Session::create(folder.path(), checks, Suppressions::default(), false).unwrap();
        let checker = Box::leak(Box::new(Checker::open(folder.path(), |_, _, _| String::new()).unwrap()));
        let code = Code::new(Program::new(TARGETS[0], 0, &[]), 0, Arc::default());
        for kind in [Kind::Read, Kind::Write, Kind::AtomicRead, Kind::AtomicWrite] {
            let atomicity = if kind.is_atomic() { Atomicity::Atomic } else { Atomicity::Plain };
            let cells = (0..GLOBAL_CELLS).map(Cell::Global).chain([Cell::Local(0)]);
            cells.for_each(|cell| code.remember(instruction(cell, kind), atomicity));
        }
        Self { checker, session, code: Arc::new(code), _folder: folder }
    }

    pub fn summary(&self) -> Value {
        serde_json::to_value(Summary::of(&self.session, false).unwrap()).unwrap()
    }

    fn launch(&self, number: u64, name: String, groups: usize, waves: usize) -> CheckedLaunch {
        let launch = Launch {
            symbol: name.into(),
            code: Arc::clone(&self.code),
            grid_size: [(groups * waves) as u32 * WAVE_SIZE, 1, 1],
            group_size: [waves as u32 * WAVE_SIZE, 1, 1],
            wave_size: WAVE_SIZE,
            local_bytes: LOCAL_BYTES,
            processor: TARGETS[0].name,
            cache_line_bytes: 128,
            registers: [8, 8],
        };
        self.checker.launch(0, self.checker.command(number), launch)
    }

    /// Returns what the oracle finds.
    pub fn run(&self, case: &Case) -> Mistakes {
        let (oracle, numbers, waiting, groups, launches, ended) = Default::default();
        let random = Rng::with_seed(!case.seed);
        let mut run = Run { bench: self, case, random, oracle, numbers, waiting, groups, launches, ended };
        for (cell, is_filled) in case.filled.into_iter().enumerate() {
            let start = address_of(Cell::Global(cell), 0, 0) - FIRST_BYTE;
            self.checker.map(start..start + allocation_size(case, cell), MemoryKind::Device);
            if is_filled {
                self.checker.copy(None, [(start, 0)].into_iter(), SMALLEST_ALLOCATION);
                (0..ELEMENTS).for_each(|index| run.oracle.fill(cell, index));
            }
        }
        let mut seen_by_host = BTreeSet::new();
        for (index, command) in case.commands.iter().enumerate() {
            if let Some(awaited) = command.awaited {
                run.wait_for(awaited);
                seen_by_host.extend(run.oracle.commands[awaited].iter().copied().chain([awaited]));
            }
            run.submit(index, seen_by_host.clone());
            (0..run.random.usize(..8)).for_each(|_| run.advance());
        }
        (0..case.commands.len()).for_each(|index| run.wait_for(index));
        run.oracle.mistakes
    }

    /// So many commands in no order read one element. Then one writes it that follows all but the one `left_out`.
    pub fn read_then_write(&self, readers: usize, left_out: Option<usize>) {
        self.checker.map(SPACING..SPACING + SMALLEST_ALLOCATION, MemoryKind::Shared);
        let touch = |kind, after: &[u64]| {
            let number =
                self.checker.submit(Submission { kind: CommandKind::Kernel, after, ..Submission::default() });
            let launch = self.launch(number, "kernel".into(), 1, 1);
            let step = Step { cell: Cell::Global(0), kind, update: None, lanes: vec![(0, 1)] };
            show(&mut *launch.for_work_groups(), (0, 0), &step, 4, &[None]);
            number
        };
        let mut numbers = Vec::from_iter((0..readers).map(|_| touch(Kind::Read, &[])));
        left_out.into_iter().for_each(|index| _ = numbers.remove(index));
        touch(Kind::Write, &numbers);
    }
}

/// Shows a step as the interpreter would. `old` has each lane's value in memory.
fn show(
    observer: &mut dyn GroupObserver,
    (group, wave): (usize, usize),
    step: &Step,
    size: u64,
    old: &[Option<u8>],
) {
    let operation = match (step.kind, step.update) {
        (_, Some(returns)) => Operation::Update { returns },
        (Kind::Read, _) => Operation::Load,
        (Kind::AtomicRead, _) => Operation::CoherentLoad,
        (Kind::Write | Kind::AtomicWrite, _) => Operation::Store,
    };
    let at = Instruction {
        pc: instruction(step.cell, step.kind).into(),
        call: None,
        group: group as u64,
        wave: wave as u32,
    };
    let addresses =
        std::array::from_fn(|lane| step.lanes.get(lane).map_or(0, |it| address_of(step.cell, it.0, size)));
    let (lanes, mut room) = ((1 << step.lanes.len()) - 1, Vec::new());
    let bytes = |value: u8| u128::from(value).to_le_bytes();
    let mut values = |lane: usize| Some([bytes(old[lane].unwrap_or(u8::MAX)), bytes(step.lanes[lane].1)]);
    observer.access(
        &MemoryAccess::new(at, (operation, size as u32), (lanes, &addresses), &mut room),
        &mut values,
    );
    observer.access_ended();
}

impl Run<'_> {
    /// `before` has the commands that the host knows to have ended.
    fn submit(&mut self, index: usize, mut before: BTreeSet<usize>) {
        let command = &self.case.commands[index];
        for (earlier, other) in self.case.commands[..index].iter().enumerate() {
            let by_queue = other.queue == command.queue && (other.blocks_queue || command.waits_for_queue);
            if by_queue || command.after.contains(&earlier) {
                before.extend(self.oracle.commands[earlier].iter().copied().chain([earlier]));
            }
        }
        self.oracle.commands.push(before);
        self.waiting.push(index);
        self.numbers.push(self.bench.checker.submit(Submission {
            // A marker has no stack, whose line in this test would make all pairs of copies one mistake.
            kind: CommandKind::Marker,
            queue: command.queue,
            after: &Vec::from_iter(command.after.iter().map(|earlier| self.numbers[*earlier])),
            waits_for_queue: command.waits_for_queue,
            waits_for_all: false,
            blocks_queue: command.blocks_queue,
        }));
    }

    fn wait_for(&mut self, index: usize) {
        while !self.ended.contains(&index) {
            self.advance();
        }
        self.bench.checker.note_ended(self.numbers[index]);
    }

    /// Starts a command that may start, or gives a turn to a wave.
    fn advance(&mut self) {
        let choice = self.random.usize(..=self.groups.len());
        if choice < self.groups.len() {
            return self.take_turn(choice);
        }
        self.random.shuffle(&mut self.waiting);
        if let Some(place) =
            self.waiting.iter().position(|it| self.oracle.commands[*it].is_subset(&self.ended))
        {
            let index = self.waiting.swap_remove(place);
            self.start(index);
        }
    }

    fn start(&mut self, command: usize) {
        let (Case { size, commands, .. }, checker) = (self.case, self.bench.checker);
        match &commands[command].work {
            Work::Copy { to, from, elements } => {
                let [target, source] =
                    [to, from].map(|cell| address_of(Cell::Global(*cell), elements.start, *size));
                let bytes = elements.len() as u64 * size;
                checker.copy(checker.command(self.numbers[command]), [(target, source)].into_iter(), bytes);
                elements.clone().for_each(|index| self.oracle.copy(command, *to, *from, index));
                self.ended.insert(command);
            }
            Work::Kernel(groups) => {
                let (name, waves) = (self.case.kernel_name(command), groups[0][0].len());
                let launch = self.bench.launch(self.numbers[command], name, groups.len(), waves);
                for (number, stretches) in groups.iter().enumerate() {
                    let mut observer = launch.for_work_groups();
                    observer.start(number as u64);
                    self.groups.push(Group { command, number, observer, stretches, done: vec![0; waves] });
                }
                self.launches.push((command, launch));
            }
        }
    }

    fn take_turn(&mut self, place: usize) {
        let Group { command, number, observer, stretches, done } = &mut self.groups[place];
        let (command, number, stretch) = (*command, *number, &stretches[0]);
        let unfinished = Vec::from_iter((0..done.len()).filter(|wave| done[*wave] < stretch[*wave].len()));
        if let Some(wave) = self.random.choice(unfinished) {
            for step in stretch[wave][done[wave]..].iter().take(self.random.usize(1..8)) {
                let id = (command, number, wave);
                let old = Vec::from_iter(
                    step.lanes.iter().map(|(index, _)| self.oracle.value(step.cell, id, *index)),
                );
                show(&mut **observer, (number, wave), step, self.case.size, &old);
                self.oracle.step(id, step);
                done[wave] += 1;
            }
        } else if stretches.len() > 1 {
            observer.barrier(&[]);
            self.oracle.barrier(command, number, done.len());
            *stretches = &stretches[1..];
            done.fill(0);
        } else {
            self.groups.swap_remove(place);
            if self.groups.iter().all(|group| group.command != command) {
                self.launches.retain(|(own, _)| *own != command);
                self.ended.insert(command);
            }
        }
    }
}
