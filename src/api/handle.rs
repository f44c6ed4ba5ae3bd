//! Handles, and retain and release for every type of them.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};
use std::{any, ptr};

use super::argument::Out;
use crate::core::device::{Device, DeviceRef};
use crate::core::event::Event;
use crate::core::object::{Object, Shared};
use crate::core::platform::Platform;
use crate::error::{Result, error};
use crate::rare::{rarely, usually};

/// A handle that comes in: null, or an object that the caller keeps alive for the length of the call.
#[repr(transparent)]
pub struct Handle<'call, T>(*const Object<T>, PhantomData<&'call Object<T>>);

/// A handle that goes out. Nothing can be reached through it.
#[repr(transparent)]
pub struct RawHandle<T>(*const Object<T>);

/// A handle's `Arc`, which is not counted until it is cloned.
pub struct Borrowed<'call, T>(ManuallyDrop<Shared<T>>, PhantomData<&'call Object<T>>);

impl<T> Clone for Handle<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<'_, T> {}

impl<T> Clone for RawHandle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for RawHandle<T> {}

impl<T> Deref for Borrowed<'_, T> {
    type Target = Shared<T>;

    fn deref(&self) -> &Shared<T> {
        &self.0
    }
}

impl<T> RawHandle<T> {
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

    pub fn raw<Raw>(self) -> *mut Raw {
        self.0.cast_mut().cast()
    }
}

impl<'call, T> Handle<'call, T> {
    /// A handle found inside one of the caller's structs.
    ///
    /// # Safety
    /// It is null, or a live handle of this type.
    pub unsafe fn within<Raw>(pointer: *mut Raw) -> Self {
        Self(pointer.cast(), PhantomData)
    }

    pub fn raw<Raw>(self) -> *mut Raw {
        self.0.cast_mut().cast()
    }

    pub fn optional(self) -> Option<&'call Object<T>> {
        // SAFETY: the caller keeps the object alive.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub fn get(self) -> Result<&'call Object<T>> {
        let name = || any::type_name::<T>().rsplit("::").next().unwrap_or_default().to_lowercase();
        self.optional()
            .ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_NULL_HANDLE, "the {} handle is null", name()))
    }

    #[inline(always)]
    pub fn borrow(self) -> Result<Borrowed<'call, T>> {
        self.get()?;
        // SAFETY: every handle comes from an `Arc`, which the caller keeps alive, and this one is not dropped.
        Ok(Borrowed(ManuallyDrop::new(unsafe { Arc::from_raw(self.0) }), PhantomData))
    }

    #[inline]
    pub fn shared(self) -> Result<Shared<T>> {
        Ok(Arc::clone(&*self.borrow()?))
    }

    /// Drops one of the application's references, and returns the object if that was its last. libsycl releases
    /// devices more often than it retains them, so releasing at zero does nothing.
    ///
    /// # Safety
    /// Nothing that was borrowed through the handle is used afterwards.
    #[inline]
    pub unsafe fn release(self) -> Result<Option<Shared<T>>> {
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

impl Handle<'_, Device> {
    pub fn device(self) -> Result<DeviceRef> {
        Ok(&Platform::get()?.devices[self.get()?.ordinal()])
    }
}

impl<T> Out<'_, RawHandle<T>> {
    /// Makes an object and hands it out, if there is somewhere to put it.
    pub fn create(self, make: impl FnOnce() -> Result<T>) -> Result {
        let out = self.required()?;
        out.set(RawHandle::retained(Object::shared(make()?)))
    }
}

pub fn retain<T>(handle: Handle<T>) -> Result {
    RawHandle::retained(handle.shared()?);
    Ok(())
}

/// An entry point that has more to do calls this last.
pub fn release<T>(handle: Handle<T>) -> Result {
    // SAFETY: callers pass their handle on as the last thing that they do.
    unsafe { handle.release() }.map(drop)
}

/// How many released events' memory a thread keeps.
const SPARE_EVENTS: usize = 256;

thread_local! {
    /// The memory of released events, so that launches allocate none.
    static SPARE: RefCell<Vec<Arc<MaybeUninit<Object<Event>>>>> = const { RefCell::new(Vec::new()) };
}

#[inline(always)]
pub fn new_event(event: Event) -> RawHandle<Event> {
    let spare = SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten();
    let raw = Arc::into_raw(usually(spare).unwrap_or_else(Arc::new_uninit)).cast_mut();
    // SAFETY: spare memory has one owner, whose count now stands for the application's reference.
    let object = unsafe { &mut *raw }.write(Object::new(event));
    *object.references.get_mut() = 1;
    RawHandle(raw.cast())
}

#[inline]
pub fn release_event(handle: Handle<Event>) -> Result {
    let event = handle.borrow()?;
    // A registry may know the event by a `Weak`, which it keeps for as long as the event has an owner.
    if rarely(
        (event.references.load(Ordering::Acquire), Arc::strong_count(&event), Arc::weak_count(&event))
            != (1, 1, 0),
    ) {
        return release(handle);
    }
    fence(Ordering::Acquire);
    // SAFETY: the caller had the only reference, so no other thread can make one. `MaybeUninit` has the layout of
    // the value that is moved out.
    let (event, memory) = unsafe { (ptr::read::<Event>(&***event), Arc::from_raw(handle.0.cast())) };
    event.release();
    // A thread that is ending keeps nothing.
    let _ = SPARE.try_with(|spare| {
        let mut spare = spare.borrow_mut();
        if !rarely(spare.len() >= SPARE_EVENTS) {
            spare.push(memory);
        }
    });
    Ok(())
}
