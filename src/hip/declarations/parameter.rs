//! The sizes of a parameter, by which our functions are compared with the vendors'.

use crate::hip::handles::*;
use crate::hip::types::{HostFunction, IpcHandle};

/// A parameter's size, and that of what it points to if it is written as a pointer.
pub type Sizes = (usize, Option<usize>);

/// What a parameter of ours points to.
pub trait Parameter {
    const POINTEE: Option<usize> = None;
}

impl<T> Parameter for *const T {
    const POINTEE: Option<usize> = Some(size_of::<T>());
}

impl<T> Parameter for *mut T {
    const POINTEE: Option<usize> = Some(size_of::<T>());
}

macro_rules! plain_parameters {
    ($($type:ty),*) => { $(impl Parameter for $type {})* };
}

plain_parameters!(u8, u16, i32, u32, u64, usize, HostFunction, IpcHandle);
plain_parameters!(ArrayHandle, ContextHandle, EventHandle, ExecutableHandle, FunctionHandle, GraphHandle);
plain_parameters!(ModuleHandle, NodeHandle, PhysicalHandle, StreamHandle, SurfaceHandle, TextureHandle);
