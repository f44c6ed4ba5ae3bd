//! A kernel's arguments, as they stand between launches.

use std::sync::{Arc, Weak};

use crate::core::device::DeviceRef;
use crate::core::memory::{Mem, Storage};
use crate::core::work::{Use, Uses};
use crate::error::{Result, ensure, error};
use crate::hip::Values;

/// The most bytes of arguments that a kernel takes, and the most arguments.
const MAX_ARGUMENT_BYTES: usize = 32 << 10;
const MAX_ARGUMENTS: usize = 4 << 10;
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
enum Binding {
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
    /// One for each binding, and then the global offset, which only a kernel's twin reads.
    pub values: Values,
    bindings: Vec<Binding>,
    /// How many bindings are not plain values.
    unsettled: usize,
    /// The parameters are the kernel's own. If not, they grow to fit what is set.
    known: bool,
}

impl Arguments {
    pub fn new(sizes: Option<&[u32]>) -> Result<Self> {
        let mut arguments =
            Self { values: Values::default(), bindings: Vec::new(), unsettled: 0, known: sizes.is_some() };
        arguments.values.insert(0, size_of::<[u32; 3]>());
        sizes.unwrap_or_default().iter().try_for_each(|size| arguments.append(*size as usize))?;
        Ok(arguments)
    }

    pub fn count(&self) -> usize {
        self.bindings.len()
    }

    fn check_room(&self, size: usize) -> Result {
        let used: usize = (0..self.count()).map(|index| self.values.size(index)).sum();
        ensure!(
            size <= MAX_ARGUMENT_BYTES - used && self.count() < MAX_ARGUMENTS,
            UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
            "a kernel takes at most {MAX_ARGUMENTS} arguments, and {MAX_ARGUMENT_BYTES} bytes of them"
        );
        Ok(())
    }

    fn append(&mut self, size: usize) -> Result {
        self.check_room(size)?;
        self.values.insert(self.count(), size);
        self.bindings.push(Binding::Unset);
        self.unsettled += 1;
        Ok(())
    }

    #[cold]
    fn grow(&mut self, index: usize, size: usize) -> Result {
        let held = if index < self.count() { self.values.size(index) } else { 0 };
        if size > held {
            self.check_room(size - held)?;
            (self.count()..=index).try_for_each(|_| self.append(0))?;
            self.values.remove(index);
            self.values.insert(index, size);
        }
        Ok(())
    }

    #[inline]
    pub fn set(&mut self, index: usize, argument: Argument) -> Result {
        let count = if self.known { self.count() } else { MAX_ARGUMENTS };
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
        ensure!(size > 0, UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE, "argument {index} is given no bytes");
        if !self.known {
            self.grow(index, size)?;
        }
        let room = self.values.size(index);
        // A small number that is given in a wider type loses nothing.
        let (value, surplus) = value.split_at(value.len().min(room));
        let narrows =
            size <= size_of::<u64>() && !surplus.is_empty() && surplus.iter().all(|byte| *byte == 0);
        ensure!(
            size <= room || narrows,
            UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
            "argument {index} is given {size} bytes, and the kernel takes {room}"
        );
        self.values.set(index, value);
        self.unsettled += usize::from(!matches!(binding, Binding::Value));
        self.unsettled -= usize::from(!matches!(self.bindings[index], Binding::Value));
        self.bindings[index] = binding;
        Ok(())
    }

    /// Whether the values are right for any launch without an offset, as they stand.
    pub fn are_settled(&self) -> bool {
        self.unsettled == 0
    }

    /// Fills in the values for one launch, and adds the memory objects that it uses. Returns the local memory that
    /// it needs, with `local_bytes` before the arguments'.
    pub fn resolve(
        &mut self,
        device: DeviceRef,
        offset: [usize; 3],
        mut local_bytes: usize,
        uses: &mut Uses,
    ) -> Result<usize> {
        for (index, binding) in self.bindings.iter().enumerate() {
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
                    let storage = storage.upgrade().ok_or_else(gone)?;
                    let address = storage.kernel_argument(device)? + offset;
                    uses.push(Use { storage, writes: *writes });
                    address
                }
            };
            self.values.set(index, &word.to_le_bytes()[..self.values.size(index).min(8)]);
        }
        let fits = offset.iter().all(|part| u32::try_from(*part).is_ok());
        ensure!(fits, UR_RESULT_ERROR_INVALID_VALUE, "a global offset of {offset:?} is more than 32 bits");
        self.values.set(self.count(), offset.map(|part| (part as u32).to_le_bytes()).as_flattened());
        Ok(local_bytes)
    }
}
