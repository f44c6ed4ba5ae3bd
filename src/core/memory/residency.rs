//! Which devices hold a memory object's contents, and who may move them.
//!
//! An object moves whole, although two threads may use different parts of it on different devices. A migration copies
//! what all submitted commands have written. So it must not begin while a command that writes the object has been told
//! where the contents are, but has not been submitted yet. Such a command holds a [`WriteClaim`].

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::core::{Point, Points};
use crate::error::Result;

/// Whether a device's replica holds the contents.
#[derive(Clone)]
enum Validity {
    Stale,
    /// It does, after the point at which they arrive, if they were migrated.
    Valid(Option<Point>),
}

struct State {
    replicas: Vec<Validity>,
    /// A thread is sending the contents to a device. Until it has, no replica becomes valid or stale.
    is_migrating: bool,
    /// How many write claims there are. They are all for the one valid replica.
    writers: usize,
}

pub struct Tracker {
    state: Mutex<State>,
    changed: Condvar,
}

pub struct WriteClaim<'a>(&'a Tracker);

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    /// A read by native code. That may be inside a command which holds a claim, so it does not wait for claims.
    Export,
}

impl Drop for WriteClaim<'_> {
    fn drop(&mut self) {
        self.0.state.lock().writers -= 1;
        self.0.changed.notify_all();
    }
}

impl Tracker {
    /// For so many replicas, of which at most one has the contents so far.
    pub fn new(count: usize, valid: Option<usize>) -> Self {
        let validity = |index| if Some(index) == valid { Validity::Valid(None) } else { Validity::Stale };
        let state = State { replicas: (0..count).map(validity).collect(), is_migrating: false, writers: 0 };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    /// Makes a replica valid, and adds to `after` what a command on it must wait for.
    ///
    /// `migrate` fills the replica from the one that it is given, or with the first contents if none has any yet, and
    /// returns the end of that copy. It may block, and is called with no lock held.
    pub fn acquire(
        &self,
        index: usize,
        access: Access,
        after: &mut Points,
        migrate: impl FnOnce(Option<usize>, &Points) -> Result<Option<Point>>,
    ) -> Result<Option<WriteClaim<'_>>> {
        let is_valid = |validity: &Validity| matches!(validity, Validity::Valid(_));
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| match is_valid(&state.replicas[index]) {
            true => state.is_migrating && access == Access::Write,
            false => state.is_migrating || state.writers > 0 && access != Access::Export,
        });
        if !is_valid(&state.replicas[index]) {
            let (source, misses_writes) = (state.replicas.iter().position(is_valid), state.writers > 0);
            state.is_migrating = true;
            let mut state = scopeguard::guard(&mut state, |state| {
                state.is_migrating = false;
                self.changed.notify_all();
            });
            let arrival = MutexGuard::unlocked(&mut state, || migrate(source, after))?;
            arrival.iter().for_each(|arrival| after.add(arrival));
            if !misses_writes {
                state.replicas[index] = Validity::Valid(arrival);
            }
        }
        // A write also waits for copies that are still on their way from this replica to others.
        let writes = access == Access::Write;
        for (other, validity) in
            state.replicas.iter_mut().enumerate().filter(|(other, _)| writes || *other == index)
        {
            if let Validity::Valid(Some(arrival)) = validity {
                after.add(arrival);
            }
            if other != index {
                *validity = Validity::Stale;
            }
        }
        state.writers += usize::from(writes);
        Ok(writes.then(|| WriteClaim(self)))
    }
}
