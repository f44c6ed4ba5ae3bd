//! `barrier`: a work-group barrier that only some of the group's work-items reach.

use rustc_hash::FxHashSet;
use urhip_interpreter::pieces::low_bits;
use urhip_interpreter::{Arrival, GroupObserver, Instruction};

use super::Watched;
use crate::finding::{Check, Finding};

const CURE: &str = "move the barrier out of the condition, and let no work-item return before it";

pub struct Barrier {
    watched: Watched,
    /// How many work-items the work-group has.
    items: u32,
    /// The addresses of barriers.
    reported: FxHashSet<u64>,
}

impl Barrier {
    pub fn new(watched: &Watched) -> Option<Self> {
        let is_wanted = watched.wants(Check::Barrier) && watched.task.is_kernel;
        is_wanted.then(|| Self { watched: watched.clone(), items: 0, reported: FxHashSet::default() })
    }
}

impl GroupObserver for Barrier {
    fn start(&mut self, number: u64) {
        self.items = self.watched.launch.group(number).1.iter().product();
    }

    /// The waves may have met at one barrier, or at several.
    fn barrier(&mut self, arrivals: &[Arrival]) {
        let (Watched { shared, task, launch, .. }, items) = (&self.watched, self.items);
        // A wave with no active lane may run through code that none of its work-items is in.
        let arrivals = || arrivals.iter().filter(|arrival| arrival.lanes != 0);
        let Some(first) = arrivals().min_by_key(|arrival| arrival.at.wave) else { return };
        let together = || arrivals().filter(|arrival| arrival.at.pc == first.at.pc);
        let present: u32 = together().map(|arrival| arrival.lanes.count_ones()).sum();
        if present >= items || !self.reported.insert(first.at.pc) {
            return;
        }

        let side = |action, at, lanes: u64| {
            task.side(action, Some(self.watched.site(at, lanes.trailing_zeros() as usize)))
        };
        let absent = (0..items.div_ceil(launch.wave_size)).find_map(|wave| {
            let lanes = low_bits((items - wave * launch.wave_size).min(launch.wave_size).into());
            let absent = lanes & !together().find(|it| it.at.wave == wave).map_or(0, |it| it.lanes);
            (absent != 0).then_some((wave, absent))
        });
        let other =
            absent.and_then(|(wave, _)| arrivals().find(|it| it.at.wave == wave && it.at.pc != first.at.pc));
        let offsets = [first, other.unwrap_or(first)].map(|it| self.watched.site(it.at, 0).offset);
        shared.report_in((Check::Barrier, task), offsets, (), || {
            let mut sides = vec![side("barrier reached", first.at, first.lanes)];
            sides.extend(absent.map(|(wave, lanes)| match other {
                Some(other) => side("another barrier reached", other.at, other.lanes),
                None => side("barrier missed", Instruction { wave, ..first.at }, lanes),
            }));
            let message = format!("only {present} of a work-group's {items} work-items reach a barrier");
            Finding { check: Check::Barrier, message, sides, memory: None, cure: CURE.into() }
        });
    }
}
