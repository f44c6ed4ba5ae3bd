//! Calls the application back when its events complete, from a thread that exists only while one is awaited.
//!
//! A host function on the stream would stall the stream, could not call the adapter, and on NVIDIA would be skipped
//! after a fault. Polling has none of these faults.

use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use ur_sys::{UR_EVENT_STATUS_COMPLETE, UR_EVENT_STATUS_ERROR};

use super::event::Event;
use super::object::Shared;
use crate::error::{Result, error};
use crate::hip;

const SHORTEST_NAP: Duration = Duration::from_micros(50);
const LONGEST_NAP: Duration = Duration::from_millis(2);

pub type Callback = Box<dyn FnOnce(&Shared<Event>) + Send>;

struct Watch {
    arrivals: Vec<(Shared<Event>, Callback)>,
    running: bool,
}

static WATCH: Mutex<Watch> = Mutex::new(Watch { arrivals: Vec::new(), running: false });
static ARRIVED: Condvar = Condvar::new();

fn has_ended(event: &Event) -> bool {
    matches!(event.status(), Ok(UR_EVENT_STATUS_COMPLETE | UR_EVENT_STATUS_ERROR))
}

/// Calls back once the event has completed or failed: at once, if it already has.
pub fn when_ended(event: Shared<Event>, callback: Callback) -> Result {
    if has_ended(&event) {
        callback(&event);
        return Ok(());
    }
    let mut watch = WATCH.lock();
    if !watch.running {
        let thread = thread::Builder::new().name("urhip callbacks".into());
        thread
            .spawn(run)
            .map_err(|cause| error!(UR_RESULT_ERROR_OUT_OF_RESOURCES, "cannot start a thread: {cause}"))?;
        watch.running = true;
    }
    watch.arrivals.push((event, callback));
    ARRIVED.notify_one();
    Ok(())
}

fn run() {
    let mut awaited = Vec::new();
    let mut nap = SHORTEST_NAP;
    while hip::is_live() {
        let mut watch = WATCH.lock();
        if watch.arrivals.is_empty() {
            if awaited.is_empty() {
                watch.running = false;
                return;
            }
            ARRIVED.wait_for(&mut watch, nap);
        }
        nap = if watch.arrivals.is_empty() { (nap * 2).min(LONGEST_NAP) } else { SHORTEST_NAP };
        awaited.append(&mut watch.arrivals);
        drop(watch);
        for (event, callback) in awaited.extract_if(.., |(event, _)| has_ended(event)) {
            callback(&event);
            nap = SHORTEST_NAP;
        }
    }
}
