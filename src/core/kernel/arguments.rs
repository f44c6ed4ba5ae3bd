//! A kernel's arguments, as they stand between launches.

use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use crate::core::device::DeviceRef;
use crate::core::memory::{Mem, Storage, Use, Uses};
use crate::error::{Result, ensure, error};
use crate::hip::{LaunchValues, Values};
use crate::rare::rarely;

/// The most bytes of arguments that a kernel takes, and the most arguments.
const MAX_ARGUMENT_BYTES: usize = 32 << 10;
const MAX_ARGUMENTS: usize = 4 << 10;
const OFFSET_BYTES: usize = size_of::<[u32; 3]>();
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
    /// One for each binding, and then the global offset, which only a kernel's offset variant reads.
    values: Values,
    bindings: Vec<Binding>,
    /// How many bindings are not plain values.
    unresolved: usize,
    used_bytes: usize,
    /// The parameters are the kernel's own. If not, they grow to fit what is set.
    known: bool,
}

impl Arguments {
    pub fn new(sizes: Option<&[u32]>) -> Result<Self> {
        let mut arguments = Self {
            values: Values::default(),
            bindings: Vec::new(),
            unresolved: 0,
            used_bytes: 0,
            known: sizes.is_some(),
        };
        arguments.values.reset(0, OFFSET_BYTES);
        sizes.unwrap_or_default().iter().try_for_each(|size| arguments.append(*size as usize))?;
        Ok(arguments)
    }

    pub fn count(&self) -> usize {
        self.bindings.len()
    }

    fn check_room(&self, size: usize) -> Result {
        ensure!(
            size <= MAX_ARGUMENT_BYTES - self.used_bytes && self.count() < MAX_ARGUMENTS,
            UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
            "a kernel takes at most {MAX_ARGUMENTS} arguments, and {MAX_ARGUMENT_BYTES} bytes of them"
        );
        Ok(())
    }

    fn append(&mut self, size: usize) -> Result {
        self.check_room(size)?;
        self.values.reset(self.count(), size);
        self.values.reset(self.count() + 1, OFFSET_BYTES);
        self.used_bytes += size;
        self.bindings.push(Binding::Unset);
        self.unresolved += 1;
        Ok(())
    }

    #[cold]
    fn grow(&mut self, index: usize, size: usize) -> Result {
        let held = if index < self.count() { self.values.size(index) } else { 0 };
        if size > held {
            self.check_room(size - held)?;
            (self.count()..=index).try_for_each(|_| self.append(0))?;
            self.values.reset(index, size);
            self.used_bytes += size - held;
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
        self.unresolved += usize::from(!matches!(binding, Binding::Value));
        self.unresolved -= usize::from(!matches!(self.bindings[index], Binding::Value));
        self.bindings[index] = binding;
        Ok(())
    }

    /// Copies the arguments for one launch. It calls no driver, so it can run under the kernel's lock.
    #[inline(always)]
    pub fn copy_to(&self, copy: &mut LaunchArguments, local_memory: &mut LocalMemory) -> Result {
        copy.values.copy_from(&self.values);
        if rarely(self.unresolved > 0) { self.resolve(copy, local_memory) } else { Ok(()) }
    }

    #[inline(never)]
    fn resolve(&self, copy: &mut LaunchArguments, local_memory: &mut LocalMemory) -> Result {
        for (index, binding) in self.bindings.iter().enumerate() {
            match binding {
                Binding::Value => {}
                Binding::Unset => {
                    return Err(error!(UR_RESULT_ERROR_INVALID_KERNEL_ARGS, "argument {index} is not set"));
                }
                Binding::Local(size) => copy.set_word(index, local_memory.add(*size)),
                Binding::Memory { storage, offset, writes } => {
                    let gone =
                        || error!(UR_RESULT_ERROR_INVALID_MEM_OBJECT, "argument {index} has been released");
                    let memory = copy.memory.get_or_insert_default();
                    memory.uses.push(Use { storage: storage.upgrade().ok_or_else(gone)?, writes: *writes });
                    memory.places.push((index, *offset));
                }
            }
        }
        Ok(())
    }
}

/// A launch's dynamic local memory, as its arguments are laid out in it.
pub struct LocalMemory {
    /// Where it starts, which is not always aligned.
    pub start: usize,
    pub bytes: usize,
}

impl LocalMemory {
    /// Adds an array, and returns its offset. No element is more aligned than the array's size.
    fn add(&mut self, size: usize) -> usize {
        let alignment = 1 << (size | MAX_LOCAL_ALIGNMENT).trailing_zeros();
        let address = self.start.saturating_add(self.bytes).checked_next_multiple_of(alignment);
        let offset = address.unwrap_or(usize::MAX) - self.start;
        self.bytes = offset.saturating_add(size);
        offset
    }
}

/// One launch's own copy of a kernel's arguments.
#[derive(Default)]
pub struct LaunchArguments {
    pub values: LaunchValues,
    pub memory: Option<MemoryArguments>,
}

#[derive(Default)]
pub struct MemoryArguments {
    pub uses: Uses,
    /// For each use, its argument's index and its offset in the memory object.
    places: SmallVec<[(usize, usize); 8]>,
}

impl LaunchArguments {
    fn set_word(&mut self, index: usize, word: usize) {
        set_word(&mut self.values, index, word);
    }

    /// Fills in the memory objects' addresses on a device, which allocates them there if this is their first use.
    #[inline(never)]
    pub fn place_memory(&mut self, device: DeviceRef) -> Result {
        for (used, (index, offset)) in
            self.memory.iter().flat_map(|memory| memory.uses.iter().zip(&memory.places))
        {
            set_word(&mut self.values, *index, used.storage.kernel_argument(device)? + offset);
        }
        Ok(())
    }

    #[cold]
    pub fn set_global_offset(&mut self, offset: [usize; 3]) -> Result {
        let fits = offset.iter().all(|part| u32::try_from(*part).is_ok());
        ensure!(fits, UR_RESULT_ERROR_INVALID_VALUE, "a global offset of {offset:?} is more than 32 bits");
        self.values
            .set(self.values.count() - 1, offset.map(|part| (part as u32).to_le_bytes()).as_flattened());
        Ok(())
    }
}

fn set_word(values: &mut LaunchValues, index: usize, word: usize) {
    values.set(index, &word.to_le_bytes()[..values.size(index).min(8)]);
}
