//! The C entry points: every function of `libhsa-runtime64.so.1`.
//!
//! The pointer types here can only come from a C caller, whose side of the HSA contract makes them valid.

/// Defines one function under each of its names. HSA has a name for each memory ordering, and here all are
/// sequentially consistent.
macro_rules! with_each_ordering {
    ($($name:ident)+: fn $parameters:tt -> $result:ty $body:block) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name $parameters -> $result $body
    )+};
    ($($name:ident)+: fn $parameters:tt $body:block) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name $parameters $body
    )+};
}

mod agent;
mod copy;
mod executable;
mod host_access;
mod image;
mod memory;
mod observer;
mod queue;
mod signal;
mod svm;
mod system;
mod unimplemented;
mod vmem;

use std::ffi::{CStr, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::agent::GpuSet;
use crate::status::{Result, Status, require};
use crate::system::System;

/// The panic boundary.
fn guard(body: impl FnOnce() -> Result) -> Status {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(Status::ERROR)).err().unwrap_or(Status::SUCCESS)
}

/// Runs the body of an entry point that needs `hsa_init` to have been called.
fn call(body: impl FnOnce(&'static System) -> Result) -> Status {
    guard(|| body(System::get().ok_or(Status::NOT_INITIALIZED)?))
}

fn given<T>(argument: Option<T>) -> Result<T> {
    argument.ok_or(Status::INVALID_ARGUMENT)
}

/// Where the caller wants a result.
#[repr(transparent)]
struct Out<T>(*mut T);

impl<T> Out<T> {
    fn put(&self, value: T) -> Result {
        require(!self.0.is_null(), Status::INVALID_ARGUMENT)?;
        // SAFETY: the caller gave room for a `T`.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }
}

/// Where the caller wants the answer to a query. It must be given exactly the attribute's type.
#[repr(transparent)]
struct Info(*mut c_void);

impl Info {
    fn put<T>(&self, value: T) -> Result {
        Out(self.0.cast()).put(value)
    }

    /// Without a terminator.
    fn put_bytes(&self, bytes: &[u8]) -> Result {
        bytes
            .iter()
            .enumerate()
            .try_for_each(|(index, &byte)| Self(self.0.wrapping_byte_add(index)).put(byte))
    }

    /// As a `char[N]`.
    fn put_text<const N: usize>(&self, text: &str) -> Result {
        self.put::<[u8; N]>(std::array::from_fn(|index| text.as_bytes().get(index).copied().unwrap_or(0)))
    }
}

/// An array whose length is another argument.
#[repr(transparent)]
struct List<T>(*mut T);

impl<T> List<T> {
    fn get(&self, count: usize) -> Result<&[T]> {
        if count == 0 {
            return Ok(&[]);
        }
        require(!self.0.is_null(), Status::INVALID_ARGUMENT)?;
        // SAFETY: the caller gave `count` elements.
        Ok(unsafe { std::slice::from_raw_parts(self.0, count) })
    }

    fn get_mut(&mut self, count: usize) -> Result<&mut [T]> {
        if self.get(count)?.is_empty() {
            return Ok(&mut []);
        }
        // SAFETY: the caller gave `count` elements for us to fill in.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.0, count) })
    }
}

impl List<u64> {
    /// The GPUs among `count` agents. An empty list means all of them.
    fn gpus(&self, system: &System, count: usize) -> Result<GpuSet> {
        let agents: Result<Vec<_>> = self.get(count)?.iter().map(|&handle| system.agent(handle)).collect();
        Ok(if count == 0 { GpuSet::ALL } else { GpuSet::of(agents?) })
    }
}

#[repr(transparent)]
struct Text(*const c_char);

impl Text {
    fn get(&self) -> Result<&str> {
        require(!self.0.is_null(), Status::INVALID_ARGUMENT)?;
        // SAFETY: the caller gave a C string.
        unsafe { CStr::from_ptr(self.0) }.to_str().map_err(|_| Status::INVALID_ARGUMENT)
    }
}

/// A callback that takes a handle and the caller's data.
type Visitor = Option<extern "C" fn(u64, usize) -> Status>;

/// Stops at the first status other than success, and returns it.
fn visit(handles: impl IntoIterator<Item = u64>, visitor: Visitor, data: usize) -> Result {
    let visitor = given(visitor)?;
    handles.into_iter().try_for_each(|handle| visitor(handle, data).into_result())
}
