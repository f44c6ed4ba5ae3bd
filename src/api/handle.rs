//! Handles, and retain and release for every type of them.

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};
use std::{any, ptr};

use ur_sys::ur_command_t;

use super::argument::Out;
use crate::core::device::{Device, DeviceRef};
use crate::core::event::{Event, Signal};
use crate::core::object::{Object, Shared};
use crate::core::platform::Platform;
use crate::core::queue::Queue;
use crate::error::{Result, error};
use crate::rare::{rarely, usually};

/// Null, or an object that the caller keeps alive for the length of the call.
#[repr(transparent)]
pub struct Handle<T>(*const Object<T>);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Handle<T> {
    pub const NULL: Self = Self(ptr::null());

    /// Names an object without giving the application a reference to it.
    pub fn of(object: &Shared<T>) -> Self {
        Self(Arc::as_ptr(object))
    }

    /// Gives the application a reference.
    pub fn retained(object: Shared<T>) -> Self {
        let handle = Self::of(&object);
        if object.references.fetch_add(1, Ordering::Relaxed) == 0 {
            std::mem::forget(object);
        }
        handle
    }

    /// A handle found inside one of the caller's structs.
    ///
    /// # Safety
    /// It is null, or a live handle of this type.
    pub unsafe fn within<Raw>(pointer: *mut Raw) -> Self {
        Self(pointer.cast())
    }

    pub fn raw<Raw>(self) -> *mut Raw {
        self.0.cast_mut().cast()
    }

    pub fn optional<'call>(self) -> Option<&'call Object<T>> {
        // SAFETY: the caller keeps the object alive.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub fn get<'call>(self) -> Result<&'call Object<T>> {
        let name = || any::type_name::<T>().rsplit("::").next().unwrap_or_default().to_lowercase();
        self.optional()
            .ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_NULL_HANDLE, "the {} handle is null", name()))
    }

    #[inline]
    pub fn shared(self) -> Result<Shared<T>> {
        self.get()?;
        // SAFETY: every handle comes from an `Arc`, which the caller keeps alive.
        unsafe {
            Arc::increment_strong_count(self.0);
            Ok(Arc::from_raw(self.0))
        }
    }

    /// Drops one of the application's references, and returns the object if that was its last. libsycl releases
    /// devices more often than it retains them, so releasing at zero does nothing.
    #[inline]
    pub fn release(self) -> Result<Option<Shared<T>>> {
        let before = self
            .get()?
            .references
            .fetch_update(Ordering::AcqRel, Ordering::Acquire, |count| count.checked_sub(1));
        // SAFETY: the application's references held one count of the `Arc` between them.
        Ok((before == Ok(1)).then(|| unsafe { Arc::from_raw(self.0) }))
    }

    /// An object that the adapter itself keeps alive has at least that reference.
    pub fn reference_count(self) -> Result<u32> {
        Ok(self.get()?.references.load(Ordering::Relaxed).max(1))
    }
}

impl Handle<Device> {
    pub fn device(self) -> Result<DeviceRef> {
        Ok(&Platform::get()?.devices[self.get()?.ordinal()])
    }
}

impl<T> Out<Handle<T>> {
    /// Makes an object and hands it out, if there is somewhere to put it.
    pub fn create(self, make: impl FnOnce() -> Result<T>) -> Result {
        let out = self.required()?;
        out.set(Handle::retained(Object::shared(make()?)))
    }
}

pub fn retain<T>(handle: Handle<T>) -> Result {
    Handle::retained(handle.shared()?);
    Ok(())
}

pub fn release<T>(handle: Handle<T>) -> Result {
    handle.release().map(drop)
}

/// How many released events' memory a queue keeps.
const SPARE_EVENTS: usize = 256;

#[inline(always)]
pub fn new_event(queue: Shared<Queue>, command: ur_command_t, signal: Signal) -> Handle<Event> {
    let spare = queue.spare_events.lock().pop();
    let raw = Arc::into_raw(usually(spare).unwrap_or_else(Arc::new_uninit)).cast_mut();
    // SAFETY: spare memory has one owner, whose count now stands for the application's reference.
    let object = unsafe { &mut *raw }.write(Object::new(Event::new(queue, command, signal)));
    *object.references.get_mut() = 1;
    Handle(raw.cast())
}

#[inline]
pub fn release_event(handle: Handle<Event>) -> Result {
    let references = handle.get()?.references.load(Ordering::Acquire);
    // SAFETY: every handle comes from an `Arc`, and this one is not dropped.
    let event = ManuallyDrop::new(unsafe { Arc::from_raw(handle.0) });
    // A register may know the event by a `Weak`, which it keeps for as long as the event has an owner.
    if rarely((references, Arc::strong_count(&event), Arc::weak_count(&event)) != (1, 1, 0)) {
        return release(handle);
    }
    fence(Ordering::Acquire);
    // SAFETY: the caller had the only reference, so no other thread can make one. `MaybeUninit` has the layout of
    // the value that is moved out.
    let (event, memory) = unsafe { (ptr::read::<Event>(&***event), Arc::from_raw(handle.0.cast())) };
    if let Some(queue) = usually(event.into_queue()) {
        let mut spare = queue.spare_events.lock();
        if !rarely(spare.len() >= SPARE_EVENTS) {
            spare.push(memory);
        }
    }
    Ok(())
}
