//! Calls the application back when its events complete, from a thread that exists only while one is awaited.
//!
//! A host function on the stream would stall the stream, could not call the adapter, and on NVIDIA would be skipped
//! after a fault. Polling has none of these faults.

use std::collections::{BTreeMap, HashMap};
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::Point;
use crate::error::{Result, error};
use crate::hip;

const SHORTEST_NAP: Duration = Duration::from_micros(50);
const LONGEST_NAP: Duration = Duration::from_millis(2);

pub type Callback = Box<dyn FnOnce() + Send>;

/// One device's pending callbacks.
#[derive(Default)]
pub struct Callbacks {
    state: Mutex<State>,
    arrived: Condvar,
}

#[derive(Default)]
struct State {
    arrivals: Vec<(Point, Callback)>,
    running: bool,
}

impl Callbacks {
    /// Calls back once the point is done, or the device is lost.
    pub fn add(&'static self, point: Point, callback: Callback) -> Result {
        let mut state = self.state.lock();
        if !state.running {
            let thread = thread::Builder::new().name("urhip callbacks".into());
            thread.spawn(|| self.run()).map_err(|cause| {
                error!(UR_RESULT_ERROR_OUT_OF_RESOURCES, "cannot start a thread: {cause}")
            })?;
            state.running = true;
        }
        state.arrivals.push((point, callback));
        self.arrived.notify_one();
        Ok(())
    }

    fn run(&self) {
        // By stream, and then in order, so that only the first of each stream is polled.
        let mut awaited: HashMap<_, BTreeMap<_, (Point, Callback)>> = HashMap::new();
        let (mut nap, mut arrival) = (SHORTEST_NAP, 0u64);
        while hip::is_live() {
            let mut state = self.state.lock();
            if state.arrivals.is_empty() {
                if awaited.is_empty() {
                    state.running = false;
                    return;
                }
                self.arrived.wait_for(&mut state, nap);
            }
            nap = if state.arrivals.is_empty() { (nap * 2).min(LONGEST_NAP) } else { SHORTEST_NAP };
            for (point, callback) in state.arrivals.drain(..) {
                arrival += 1;
                // An imported event is on no stream that we know, so it is a group of its own.
                let (group, sequence) =
                    point.position().map_or((Err(arrival), 0), |at| (Ok(at.stream), at.sequence));
                awaited.entry(group).or_default().insert((sequence, arrival), (point, callback));
            }
            drop(state);
            awaited.retain(|_, group| {
                while let Some(first) = group.first_entry().filter(|first| has_ended(&first.get().0)) {
                    first.remove().1();
                    nap = SHORTEST_NAP;
                }
                !group.is_empty()
            });
        }
    }
}

fn has_ended(point: &Point) -> bool {
    point.is_done().unwrap_or_else(|cause| cause.code() == ur_sys::UR_RESULT_ERROR_DEVICE_LOST)
}
