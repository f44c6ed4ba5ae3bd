//! A USM pool: a heap that the application can name, measure and trim.

use std::sync::{Arc, Weak};

use super::{Heap, HeapOptions};
use crate::core::context::Context;
use crate::core::device::DeviceRef;
use crate::core::object::{Object, Shared};
use crate::error::Result;

pub struct Pool {
    /// Weak, because a context holds its default pools.
    pub context: Weak<Object<Context>>,
    pub heap: Arc<Heap>,
}

impl Pool {
    pub fn new(context: &Shared<Context>, options: HeapOptions) -> Self {
        Self { context: Arc::downgrade(context), heap: Heap::new(options) }
    }

    pub fn default_for(context: &Shared<Context>, device: DeviceRef) -> Result<Shared<Self>> {
        let member = context.member(device)?;
        let make = || Object::shared(Self { context: Arc::downgrade(context), heap: member.heap.clone() });
        Ok(member.default_pool.get_or_init(make).clone())
    }

    /// The pool that serves a stream-ordered allocation that names none.
    pub fn chosen_for(context: &Shared<Context>, device: DeviceRef) -> Result<Shared<Self>> {
        let chosen = context.member(device)?.chosen_pool.lock().clone();
        chosen.map_or_else(|| Self::default_for(context, device), Ok)
    }
}
