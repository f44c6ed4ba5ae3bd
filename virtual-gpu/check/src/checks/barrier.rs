//! `barrier`: a work-group barrier that only some of the group's work-items reach.

use rustc_hash::FxHashSet;
use urhip_interpreter::Arrival;

use super::Shared;
use crate::finding::{Check, Finding};
use crate::pieces::low_bits;
use crate::task::{Launch, Site, Task};

const CURE: &str = "move the barrier out of the condition, and let no work-item return before it";

#[derive(Default)]
pub struct Barrier {
    /// The addresses of barriers.
    reported: FxHashSet<u64>,
}

impl Barrier {
    /// Judges the waves of the work-group numbered `group` that have met at a barrier, or at several.
    pub fn judge(
        &mut self,
        shared: &Shared,
        (task, launch): (&Task, &Launch),
        group: u64,
        arrivals: &[Arrival],
    ) {
        // A wave with no active lane may run through code that none of its work-items is in.
        let arrivals = || arrivals.iter().filter(|arrival| arrival.lanes != 0);
        let Some(first) = arrivals().min_by_key(|arrival| arrival.at.wave) else { return };
        let together = || arrivals().filter(|arrival| arrival.at.pc == first.at.pc);
        let items: u32 = launch.group(group).1.iter().product();
        let present: u32 = together().map(|arrival| arrival.lanes.count_ones()).sum();
        if present >= items || !self.reported.insert(first.at.pc) {
            return;
        }

        let site = |wave: u32, lanes: u64, pc: u64| Site {
            wave: launch.first_wave(group).wrapping_add(wave),
            lane: lanes.trailing_zeros(),
            offset: (pc - launch.code.load_address) as u32,
        };
        let absent = (0..items.div_ceil(launch.wave_size)).find_map(|wave| {
            let lanes = low_bits((items - wave * launch.wave_size).min(launch.wave_size).into());
            let absent = lanes & !together().find(|it| it.at.wave == wave).map_or(0, |it| it.lanes);
            (absent != 0).then_some((wave, absent))
        });
        let mut sides =
            vec![task.side("barrier reached", Some(site(first.at.wave, first.lanes, first.at.pc)))];
        sides.extend(absent.map(|(wave, lanes)| {
            match arrivals().find(|it| it.at.wave == wave && it.at.pc != first.at.pc) {
                Some(other) => {
                    task.side("another barrier reached", Some(site(wave, other.lanes, other.at.pc)))
                }
                None => task.side("barrier missed", Some(site(wave, lanes, first.at.pc))),
            }
        }));
        let message = format!("only {present} of a work-group's {items} work-items reach a barrier");
        shared.report_in(
            task,
            (),
            Finding { check: Check::Barrier, message, sides, memory: None, cure: CURE.into() },
        );
    }
}
