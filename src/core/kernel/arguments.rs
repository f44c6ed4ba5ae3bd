//! A kernel's arguments, as they stand between launches.

use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use crate::core::memory::{Mem, Storage};
use crate::error::{Result, ensure, error};
use crate::hip::Parameter;

/// The most bytes of arguments that a kernel takes, and the most arguments.
pub const MAX_ARGUMENT_BYTES: usize = 32 << 10;
const MAX_ARGUMENTS: usize = 8 << 10;
/// The alignment of the widest vector type.
const MAX_LOCAL_ALIGNMENT: usize = 128;

pub enum Argument<'a> {
    Value(&'a [u8]),
    /// So many bytes of local memory.
    Local(usize),
    Memory {
        mem: &'a Mem,
        writes: bool,
    },
}

/// What a parameter holds. All but a value is filled in at each launch.
#[derive(Clone)]
pub enum Binding {
    Unset,
    Value,
    Local(usize),
    /// Weak, because libsycl keeps its kernels for good, and a buffer must not live as long.
    Memory {
        storage: Weak<Storage>,
        offset: usize,
        writes: bool,
    },
}

#[derive(Clone)]
pub struct Arguments {
    pub bytes: Vec<u8>,
    pub parameters: Vec<Parameter>,
    pub bindings: Vec<Binding>,
    /// The parameters are the kernel's own. If not, they grow to fit what is set.
    known: bool,
}

impl Arguments {
    pub fn new(sizes: Option<&[u32]>) -> Result<Self> {
        let mut arguments =
            Self { bytes: Vec::new(), parameters: Vec::new(), bindings: Vec::new(), known: sizes.is_some() };
        for size in sizes.unwrap_or_default() {
            let parameter = arguments.make_room(*size as usize)?;
            arguments.parameters.push(parameter);
            arguments.bindings.push(Binding::Unset);
        }
        Ok(arguments)
    }

    fn make_room(&mut self, size: usize) -> Result<Parameter> {
        let offset = self.bytes.len();
        ensure!(
            size <= MAX_ARGUMENT_BYTES - offset,
            UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
            "a kernel takes at most {MAX_ARGUMENT_BYTES} bytes of arguments"
        );
        self.bytes.resize(offset + size, 0);
        Ok(Parameter { offset: offset as u32, size: size as u32 })
    }

    pub fn set(&mut self, index: usize, argument: Argument) -> Result {
        let count = if self.known { self.parameters.len() } else { MAX_ARGUMENTS };
        ensure!(
            index < count,
            UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX,
            "there is no argument {index}: the kernel takes {count}"
        );
        let (binding, value, size): (_, &[u8], _) = match argument {
            Argument::Value(value) => (Binding::Value, value, value.len()),
            Argument::Local(bytes) => (Binding::Local(bytes), &[], if self.known { 4 } else { 8 }),
            Argument::Memory { mem, writes } => (
                Binding::Memory { storage: Arc::downgrade(&mem.storage), offset: mem.offset, writes },
                &[],
                8,
            ),
        };
        let mut parameter = self.parameters.get(index).copied().unwrap_or_default();
        if !self.known && size > parameter.size as usize {
            parameter = self.make_room(size)?;
            let count = self.parameters.len().max(index + 1);
            self.parameters.resize(count, Parameter::default());
            self.bindings.resize(count, Binding::Unset);
            self.parameters[index] = parameter;
        }
        ensure!(
            (1..=parameter.size as usize).contains(&size),
            UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
            "argument {index} is given {size} bytes, and the kernel takes {}",
            parameter.size
        );
        write(&mut self.bytes, parameter, value);
        self.bindings[index] = binding;
        Ok(())
    }

    /// The arguments' bytes for one launch, and the local memory that they need beyond the first `local_bytes`.
    /// `locate` gives a memory object's address on the launch's device.
    #[inline]
    pub fn resolve(
        &self,
        bytes: &mut SmallVec<[u8; 1024]>,
        mut local_bytes: usize,
        mut locate: impl FnMut(Arc<Storage>, bool) -> Result<usize>,
    ) -> Result<usize> {
        bytes.extend_from_slice(&self.bytes);
        for (index, (binding, parameter)) in self.bindings.iter().zip(&self.parameters).enumerate() {
            let word = match binding {
                Binding::Value => continue,
                Binding::Unset => {
                    return Err(error!(UR_RESULT_ERROR_INVALID_KERNEL_ARGS, "argument {index} is not set"));
                }
                // The kernel takes an offset into its dynamic local memory. No element is more aligned than its size.
                Binding::Local(size) => {
                    let alignment = 1 << (size | MAX_LOCAL_ALIGNMENT).trailing_zeros();
                    let offset = local_bytes.checked_next_multiple_of(alignment).unwrap_or(usize::MAX);
                    local_bytes = offset.saturating_add(*size);
                    offset
                }
                Binding::Memory { storage, offset, writes } => {
                    let gone =
                        || error!(UR_RESULT_ERROR_INVALID_MEM_OBJECT, "argument {index} has been released");
                    locate(storage.upgrade().ok_or_else(gone)?, *writes)? + offset
                }
            };
            write(bytes, *parameter, &word.to_le_bytes()[..8.min(parameter.size as usize)]);
        }
        Ok(local_bytes)
    }
}

/// Puts a value in a parameter's place, with zeros after it.
fn write(bytes: &mut [u8], parameter: Parameter, value: &[u8]) {
    let (head, tail) =
        bytes[parameter.offset as usize..][..parameter.size as usize].split_at_mut(value.len());
    head.copy_from_slice(value);
    tail.fill(0);
}
