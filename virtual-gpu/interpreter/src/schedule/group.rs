//! Runs the waves of one work-group in turn.

use std::cell::RefCell;
use std::collections::VecDeque;

use super::launch::{Launch, Placement, scramble};
use crate::fault::{Fault, FaultKind, LaneFault};
use crate::lanes::join;
use crate::observer::{Arrival, GroupObserver, Instruction, Stretch};
use crate::ops::{Context, prefetch};
use crate::program::Block;
use crate::wave::{Barrier, State, Wave};

/// How many instructions a wave executes before the next has a turn.
const TURN: usize = 20_000;
/// A wave waits if it repeats so many reads with this few instructions between them.
const WAITING_REPEATS: u32 = 16;
const WAITING_LOOP_LENGTH: usize = 200;
/// A work-group that works and also polls yields after so many turns, in case it waits all the same.
const LONGEST_RUN: u32 = 256;
/// As many as the largest work-group needs.
const MAX_SPARE_WAVES: usize = 32;

thread_local! {
    static SPARE_WAVES: RefCell<VecDeque<Box<Wave>>> = RefCell::default();
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Finished,
    /// It has work left, and should go on.
    Busy,
    /// It has work left, but others should have a turn.
    Yielding,
    /// It does nothing until something outside it changes.
    Waiting,
}

pub struct Group {
    number: u64,
    placement: Placement,
    local: Vec<u64>,
    /// Waves start one by one, so a kernel without barriers keeps reusing one register file.
    started: u32,
    waves: VecDeque<Box<Wave>>,
    polling_turns: u32,
    observer: Option<Box<dyn GroupObserver>>,
}

impl Group {
    /// `spare` is the observer of a work-group that has ended.
    pub fn new(launch: &Launch<'_>, number: u64, spare: Option<Box<dyn GroupObserver>>) -> Self {
        let mut observer = spare.or_else(|| Some(launch.dispatch.observer?.for_work_groups()));
        observer.iter_mut().for_each(|observer| observer.start(number));
        Self {
            number,
            placement: launch.place(number),
            local: vec![join(launch.garbage, launch.garbage); launch.local_bytes / 8],
            started: 0,
            waves: VecDeque::new(),
            polling_turns: 0,
            observer,
        }
    }

    /// Gives each wave at least one turn.
    pub fn run(&mut self, launch: &Launch<'_>, context: &mut Context<'_>) -> Result<Progress, Fault> {
        context.compute_unit = (self.number % u64::from(launch.dispatch.compute_units.max(1))) as u32;
        std::mem::swap(&mut self.local, &mut context.local);
        context.observer = self.observer.take();
        context.counts_instructions = context.observer.as_ref().is_some_and(|it| it.counts_instructions());
        context.group = self.number;
        let progress = self.run_rounds(launch, context);
        std::mem::swap(&mut self.local, &mut context.local);
        if progress != Ok(Progress::Finished) {
            self.observer = context.observer.take();
        }
        progress
    }

    fn run_rounds(&mut self, launch: &Launch<'_>, context: &mut Context<'_>) -> Result<Progress, Fault> {
        let mut executed = 0;
        let (mut worked, mut polled) = (false, false);
        loop {
            let unstarted = (self.placement.waves - self.started) as usize;
            for _ in 0..self.waves.len() + unstarted {
                let mut wave = self.next_wave(launch);
                let count = match context.is_observed() {
                    false => self.take_turn::<false>(&mut wave, launch, context)?,
                    true => self.take_turn::<true>(&mut wave, launch, context)?,
                };
                executed += count;
                polled |= std::mem::take(&mut wave.polling.polled);
                worked |= count > 0 && !is_waiting(&wave, count);
                wave.polling.repeats %= WAITING_REPEATS;
                if wave.state == State::Ended {
                    SPARE_WAVES.with_borrow_mut(|spare| {
                        spare.push_front(wave);
                        spare.truncate(MAX_SPARE_WAVES);
                    });
                } else {
                    self.waves.push_back(wave);
                }
            }
            if self.waves.is_empty() {
                return Ok(Progress::Finished);
            }
            if self.waves.iter().any(|wave| arrival(self.number, wave).is_none()) {
                break;
            }
            if let Some(observer) = &mut context.observer {
                observer.barrier(&Vec::from_iter(
                    self.waves.iter().filter_map(|wave| arrival(self.number, wave)),
                ));
            }
            for wave in &mut self.waves {
                match wave.state {
                    State::AtBarrier => (wave.state, wave.barrier) = (State::Running, Barrier::Unsignalled),
                    _ => wave.barrier = Barrier::Complete,
                }
            }
            if executed >= TURN {
                break;
            }
        }
        self.polling_turns += u32::from(polled);
        Ok(match worked {
            false => Progress::Waiting,
            true if polled && self.polling_turns.is_multiple_of(LONGEST_RUN) => Progress::Yielding,
            true => Progress::Busy,
        })
    }

    fn next_wave(&mut self, launch: &Launch<'_>) -> Box<Wave> {
        let total = self.placement.waves;
        if self.started == total
            && let Some(wave) = self.waves.pop_front()
        {
            return wave;
        }
        // The seed decides which wave leads and whether the others follow upwards or downwards.
        let order = scramble(launch.dispatch.seed.wrapping_mul(2 * self.number + 1)) as u32;
        let step = if order >> 31 == 0 { self.started } else { total - self.started };
        let mut wave = SPARE_WAVES.with_borrow_mut(VecDeque::pop_front).unwrap_or_else(Wave::new);
        launch.start(&mut wave, &self.placement, (order % total + step) % total);
        self.started += 1;
        wave
    }

    /// Returns how many instructions the wave executed.
    fn take_turn<const IS_OBSERVED: bool>(
        &self,
        wave: &mut Wave,
        launch: &Launch<'_>,
        context: &mut Context<'_>,
    ) -> Result<usize, Fault> {
        if let State::AtGlobalBarrier(ticket) = wave.state
            && launch.dispatch.wave_sync.has_released(ticket)
        {
            wave.state = State::Running;
            context.observer.iter_mut().for_each(|observer| observer.grid_barrier(wave.index));
        }
        let mut executed = 0;
        let mut came_from = wave.pc;
        while wave.state == State::Running {
            let Some(block) = launch.dispatch.program.block(wave.pc) else {
                return Err(self.locate(*FaultKind::BadJump { target: wave.pc }.in_wave(), wave, came_from));
            };
            if executed >= TURN || wave.polling.repeats >= WAITING_REPEATS {
                break;
            }
            wave.pc = block.end;
            context.instructions += block.length;
            let mut stretch = (0, if IS_OBSERVED { wave.exec() } else { 0 });
            for (index, handler) in block.handlers.iter().enumerate() {
                // The operands of a long kernel's instructions do not stay in the host's cache.
                if let Some(later) = block.handlers.get(index + 3) {
                    prefetch(std::ptr::from_ref(&**later).cast(), 128);
                }
                if IS_OBSERVED {
                    context.pc = block.addresses[index];
                }
                let outcome = handler(wave, context);
                if IS_OBSERVED && std::mem::take(&mut context.has_accessed) {
                    context.observer.iter_mut().for_each(|observer| observer.access_ended());
                }
                if IS_OBSERVED && context.counts_instructions {
                    let is_last = index + 1 == block.handlers.len();
                    if is_last || wave.exec() != stretch.1 {
                        show_stretch(context, block, stretch, index);
                        stretch = (index + 1, wave.exec());
                    }
                }
                if let Err(fault) = outcome {
                    return Err(self.locate(*fault, wave, block.addresses[index]));
                }
            }
            came_from = block.addresses.last().copied().unwrap_or(came_from);
            executed += block.handlers.len();
        }
        if IS_OBSERVED && executed > 0 {
            let at = context.instruction(wave);
            context
                .observer
                .iter_mut()
                .for_each(|observer| observer.turn_ended(at, wave.first_active_lane()));
        }
        Ok(executed)
    }

    #[cold]
    fn locate(&self, fault: LaneFault, wave: &Wave, pc: u64) -> Fault {
        let lane = fault.lane.unwrap_or(wave.first_active_lane());
        let item = self.placement.item(wave.index * wave.size() as u32 + lane as u32);
        Fault { kind: fault.kind, pc, group: self.placement.id, item }
    }
}

/// Shows that these `lanes` have executed a block's handlers from the `first` to the `last`.
fn show_stretch(context: &mut Context<'_>, block: &Block, (first, lanes): (usize, u64), last: usize) {
    let before = first.checked_sub(1).map_or([0; 2], |previous| block.counts[previous]);
    let [instructions, vector_instructions] = [0, 1].map(|kind| block.counts[last][kind] - before[kind]);
    let stretch = Stretch { pc: block.addresses[first], instructions, vector_instructions, lanes };
    context.observer.iter_mut().for_each(|observer| observer.executed(&stretch));
}

/// Where the wave has signalled the barrier, if it has.
fn arrival(group: u64, wave: &Wave) -> Option<Arrival> {
    let Barrier::Signalled { pc, lanes } = wave.barrier else { return None };
    Some(Arrival { at: Instruction { pc, call: wave.call, group, wave: wave.index }, lanes })
}

fn is_waiting(wave: &Wave, executed: usize) -> bool {
    wave.polling.repeats >= WAITING_REPEATS && executed <= wave.polling.repeats as usize * WAITING_LOOP_LENGTH
}
