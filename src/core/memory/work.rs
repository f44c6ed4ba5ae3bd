//! An operation together with the memory objects that it uses, which must be on its device first.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Storage;
use super::residency::WriteClaim;
use crate::core::completion::Completion;
use crate::core::observation::LocalAccessors;
use crate::core::operation::Operation;
use crate::core::submit::{Request, Submitter};
use crate::core::{Point, Points};
use crate::error::Result;

#[derive(Clone)]
pub struct Use {
    pub storage: Arc<Storage>,
    pub writes: bool,
}

impl PartialEq for Use {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage) && self.writes == other.writes
    }
}

pub type Uses = SmallVec<[Use; 8]>;

#[derive(Clone)]
pub struct Work {
    pub operation: Operation,
    pub uses: Uses,
    /// Of a launch, and only with an observer.
    pub local_accessors: Option<Arc<LocalAccessors>>,
}

impl From<Operation> for Work {
    fn from(operation: Operation) -> Self {
        Self { operation, uses: SmallVec::new(), local_accessors: None }
    }
}

impl Work {
    pub fn submit_to(&self, queue: &Submitter, request: Request) -> Result<Option<Completion>> {
        let residency = Residency::acquire(queue, &self.uses, request.after)?;
        self.local_accessors.iter().for_each(|accessors| accessors.note());
        queue.submit_operation(Residency::apply(&residency, request), &self.operation)
    }
}

/// Keeps a command's memory objects on its device. It is held until the command has been submitted.
pub struct Residency<'a> {
    /// The command's own dependencies, and the migrations that it must wait for.
    after: Points,
    _claims: SmallVec<[WriteClaim<'a>; 4]>,
}

impl<'a> Residency<'a> {
    /// Brings the objects to the queue's device. There is nothing to hold if none of them ever moves.
    pub fn acquire(queue: &Submitter, uses: &'a [Use], listed: &[Point]) -> Result<Option<Self>> {
        let mut moving: SmallVec<[_; 8]> = uses.iter().filter(|used| used.storage.can_move()).collect();
        if moving.is_empty() {
            return Ok(None);
        }
        // All threads claim objects in the same order, so none waits for another in a circle.
        moving.sort_unstable_by_key(|used| (Arc::as_ptr(&used.storage), !used.writes));
        moving.dedup_by_key(|used| Arc::as_ptr(&used.storage));
        let (mut after, mut claims) = (Points::default(), SmallVec::new());
        listed.iter().for_each(|point| after.add(point));
        for used in moving {
            claims.extend(used.storage.bring_to(queue, used.writes, &mut after)?);
        }
        Ok(Some(Self { after, _claims: claims }))
    }

    /// The request, with the migrations added to what it waits for.
    #[inline(always)]
    pub fn apply<'b>(this: &'b Option<Self>, request: Request<'b>) -> Request<'b> {
        Request { after: this.as_ref().map_or(request.after, |residency| &residency.after), ..request }
    }
}
