//! C's pointers, as types that are safe to use.
//!
//! Only a C caller can make one. UR's contract binds that caller to pass null, or a pointer to what the signature
//! says for the length of the call: that is the ground of every `unsafe` block here. An entry point is generic
//! over `'call`, so it cannot keep a pointer, or anything borrowed through one, once it has returned.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::{any, iter, slice};

use ur_sys::{ur_base_desc_t, ur_structure_type_t};

use crate::error::{Error, Result, ensure, error};
use crate::hip::{Address, Span};

/// No list that UR passes is longer than this. A longer count is refused before anything is read.
pub const MAX_LIST: usize = 1 << 24;

#[cold]
fn null<T>() -> Error {
    let name = any::type_name::<T>().rsplit("::").next().unwrap_or_default().trim_end_matches('>');
    error!(UR_RESULT_ERROR_INVALID_NULL_POINTER, "a pointer to {name} is null")
}

/// Refuses flags that the spec does not define. Its masks are of the bits that must be clear.
pub fn check_flags(flags: u32, undefined: u32) -> Result<u32> {
    ensure!(
        flags & undefined == 0,
        UR_RESULT_ERROR_INVALID_ENUMERATION,
        "the flags {:#x} are not defined",
        flags & undefined
    );
    Ok(flags)
}

/// A pointer that is read.
#[repr(transparent)]
pub struct In<'call, T>(*const T, PhantomData<&'call T>);

impl<T> Clone for In<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for In<'_, T> {}

impl<'call, T> In<'call, T> {
    pub const NULL: Self = Self(std::ptr::null(), PhantomData);

    /// A pointer found inside one of the caller's structs.
    ///
    /// # Safety
    /// The contract covers it as it would an argument.
    pub unsafe fn within<Raw>(pointer: *const Raw) -> Self {
        Self(pointer.cast(), PhantomData)
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    #[inline(always)]
    pub fn optional(self) -> Option<&'call T> {
        // SAFETY: see the module.
        unsafe { self.0.as_ref() }
    }

    pub fn get(self) -> Result<&'call T> {
        self.optional().ok_or_else(null::<T>)
    }

    /// The pointer may be null only if the list is empty.
    pub fn list(self, count: u32) -> Result<&'call [T]> {
        let count = count as usize;
        ensure!(
            count <= MAX_LIST,
            UR_RESULT_ERROR_INVALID_SIZE,
            "a list of {count} is longer than the limit of {MAX_LIST}"
        );
        if count == 0 {
            return Ok(&[]);
        }
        self.get()?;
        // SAFETY: see the module.
        Ok(unsafe { slice::from_raw_parts(self.0, count) })
    }

    /// The struct of the given type in the `pNext` chain that starts here.
    ///
    /// # Safety
    /// `T` begins as `ur_base_desc_t` does, and `Extension` is the struct that `stype` names.
    pub unsafe fn extension<Extension>(self, stype: ur_structure_type_t) -> Option<&'call Extension> {
        // A chain that loops ends here.
        const MAX_CHAIN: usize = 64;
        let present = |link: *const ur_base_desc_t| (!link.is_null()).then_some(link);
        // SAFETY: the caller vouches for the first link, and the contract for the rest.
        unsafe {
            let chain = iter::successors(present(self.0.cast()), |link| present((**link).pNext.cast()));
            chain.take(MAX_CHAIN).find(|link| (**link).stype == stype)?.cast::<Extension>().as_ref()
        }
    }
}

impl<'call> In<'call, c_char> {
    pub fn text(self) -> Result<&'call CStr> {
        self.get()?;
        // SAFETY: see the module.
        Ok(unsafe { CStr::from_ptr(self.0) })
    }
}

impl<'call> In<'call, u8> {
    /// The same bytes, where the application lends them for commands to read and write.
    pub fn as_pointer(self) -> Pointer {
        Pointer(self.0.expose_provenance())
    }

    pub fn bytes(self, size: usize) -> Result<&'call [u8]> {
        ensure!(!self.is_null(), UR_RESULT_ERROR_INVALID_NULL_POINTER, "a pointer to {size} bytes is null");
        ensure!(size <= isize::MAX as usize, UR_RESULT_ERROR_INVALID_SIZE, "a size of {size} overflows");
        // SAFETY: see the module.
        Ok(unsafe { slice::from_raw_parts(self.0, size) })
    }
}

/// A pointer that is written.
#[repr(transparent)]
pub struct Out<'call, T>(*mut T, PhantomData<&'call ()>);

impl<'call, T> Out<'call, T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// For checking before anything is made.
    pub fn required(self) -> Result<Self> {
        if self.is_null() { Err(null::<T>()) } else { Ok(self) }
    }

    pub fn set(self, value: T) -> Result {
        self.required()?.offer(value);
        Ok(())
    }

    /// Writes the value if the caller wants it.
    pub fn offer(self, value: T) {
        self.offer_list([value]);
    }

    /// Writes the values if the caller wants them. It must have said that it has room for as many.
    pub fn offer_list(self, values: impl IntoIterator<Item = T>) {
        for (index, value) in values.into_iter().enumerate().filter(|_| !self.is_null()) {
            // SAFETY: see the module.
            unsafe { self.0.add(index).write_unaligned(value) };
        }
    }

    pub fn reborrow(&self) -> Self {
        Self(self.0, PhantomData)
    }

    pub fn cast<U>(self) -> Out<'call, U> {
        Out(self.0.cast(), PhantomData)
    }

    /// The same pointer, where the caller has put something in it.
    pub fn incoming(&self) -> In<'call, T> {
        In(self.0, PhantomData)
    }

    /// One that is found inside the caller's memory.
    ///
    /// # Safety
    /// The contract covers it as it would an argument.
    pub unsafe fn within(pointer: *mut T) -> Self {
        Self(pointer, PhantomData)
    }
}

/// Memory that only the GPU or its driver touches.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Pointer(Address);

impl Pointer {
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn span(self, size: usize) -> Result<Span> {
        // SAFETY: see the module.
        self.address().map(|address| unsafe { Span::new(address, size) })
    }

    /// For a call whose other arguments describe a shape, and so how far the memory reaches.
    pub fn open_span(self) -> Result<Span> {
        self.span(usize::MAX)
    }

    pub fn address(self) -> Result<Address> {
        ensure!(self.0 != 0, UR_RESULT_ERROR_INVALID_NULL_POINTER, "a pointer to memory is null");
        Ok(self.0)
    }
}

/// What the application wants passed to its callback, on whichever thread.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct UserData(usize);

impl UserData {
    pub fn pointer(self) -> *mut c_void {
        self.0 as *mut c_void
    }
}
