//! Recognises the events with which libsycl sets up a device global, to hide its use of them after their release.
//!
//! For each global, libsycl retains the event of the copy that gives it its first value, unless that is complete, and
//! then writes its address into the program. It keeps both events in a list. Before each later launch it removes those
//! that are complete with `remove_if`, and releases what that leaves at the end of the list. If a complete event comes
//! before an incomplete one, it thus releases one that it keeps. So all these events report completion together.

use std::cell::Cell;

use super::handle;
use super::prelude::*;
use crate::core::object::WeakObject;
use crate::loaded::has_libsycl;

thread_local! {
    /// libsycl retains a copy's event for hardly any other reason.
    static RETAINED_COPY: Cell<Option<WeakObject>> = const { Cell::new(None) };
}

pub fn retain_event(event: Handle<Event>) -> Result {
    if event.get()?.command == UR_COMMAND_USM_MEMCPY {
        let copy = WeakObject::new(&event.shared()?);
        // A thread that is ending sets up no more globals.
        let _ = RETAINED_COPY.try_with(|retained| retained.set(Some(copy)));
    }
    handle::retain(event)
}

/// To be called with the event of a write that could be that of a global's address.
pub fn note_address_write(write: &Event) {
    let copy = RETAINED_COPY.try_with(Cell::take).ok().flatten().and_then(|copy| copy.upgrade::<Event>());
    if has_libsycl() {
        copy.inspect(|copy| copy.join_set_up());
        write.join_set_up();
    }
}
