//! A kernel's arguments, as they stand between launches.

use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use crate::core::device::DeviceRef;
use crate::core::memory::{Mem, Storage, Use, Uses};
use crate::core::observation::LocalAccessors;
use crate::error::{Result, ensure, error};
use crate::hip::{ValueSlice, ValueSpace, Values};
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
    /// The parameters are the kernel's own. If not, they grow to fit what is set.
    known: bool,
}

impl Arguments {
    pub fn new(sizes: Option<&[u32]>) -> Result<Self> {
        let mut arguments = Self {
            values: Values::zeroed(&[OFFSET_BYTES]),
            bindings: Vec::new(),
            unresolved: 0,
            known: sizes.is_some(),
        };
        arguments.lay_out(sizes.unwrap_or_default().iter().map(|size| *size as usize).collect())?;
        Ok(arguments)
    }

    /// Takes on the parameters of a kernel that was compiled late. What has been set keeps its room.
    pub fn learn(&mut self, sizes: &[u32]) -> Result {
        if !self.known {
            sizes.iter().enumerate().try_for_each(|(index, size)| self.grow(index, *size as usize))?;
            self.known = true;
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.bindings.len()
    }

    /// Gives the parameters these sizes. None becomes smaller, and those that are new are not set.
    fn lay_out(&mut self, mut sizes: Vec<usize>) -> Result {
        ensure!(
            sizes.len() <= MAX_ARGUMENTS
                && sizes.iter().fold(0, |sum, size| size.saturating_add(sum)) <= MAX_ARGUMENT_BYTES,
            UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
            "a kernel takes at most {MAX_ARGUMENTS} arguments, and {MAX_ARGUMENT_BYTES} bytes of them"
        );
        let (before, after) = (self.count(), sizes.len());
        sizes.push(OFFSET_BYTES);
        self.values = self.values.grown(before, &sizes);
        self.bindings.resize(after, Binding::Unset);
        self.unresolved += after - before;
        Ok(())
    }

    #[cold]
    fn grow(&mut self, index: usize, size: usize) -> Result {
        if index < self.count() && size <= self.values.size(index) {
            return Ok(());
        }
        let mut sizes = Vec::from_iter((0..self.count()).map(|index| self.values.size(index)));
        sizes.resize(sizes.len().max(index + 1), 0);
        sizes[index] = size;
        self.lay_out(sizes)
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
    pub fn copy_to<'a>(
        &self,
        space: &'a mut ValueSpace,
        memory: &mut Option<MemoryArguments>,
        local: LocalMemory,
    ) -> Result<LaunchArguments<'a>> {
        let values = space.copy_of(&self.values);
        let local_bytes =
            if rarely(self.unresolved > 0) { self.resolve(values, memory, local)? } else { local.bytes };
        Ok(LaunchArguments { values, local_bytes })
    }

    /// Fills in the local arguments, lists the memory objects, and returns the size of all local memory.
    #[inline(never)]
    fn resolve(
        &self,
        values: &mut ValueSlice,
        memory: &mut Option<MemoryArguments>,
        mut local: LocalMemory,
    ) -> Result<usize> {
        let unresolved = local;
        for (index, binding) in self.bindings.iter().enumerate() {
            match binding {
                Binding::Value => {}
                Binding::Unset => {
                    return Err(error!(UR_RESULT_ERROR_INVALID_KERNEL_ARGS, "argument {index} is not set"));
                }
                Binding::Local(size) => set_word(values, index, local.add(*size)),
                Binding::Memory { storage, offset, writes } => {
                    let gone =
                        || error!(UR_RESULT_ERROR_INVALID_MEM_OBJECT, "argument {index} has been released");
                    let memory = memory.get_or_insert_default();
                    memory.uses.push(Use { storage: storage.upgrade().ok_or_else(gone)?, writes: *writes });
                    memory.places.push((index, *offset));
                }
            }
        }
        if LocalAccessors::are_observed() && (unresolved.bytes + 1..=u32::MAX as usize).contains(&local.bytes)
        {
            let accessors = self.spread_out(values, unresolved, local.limit.saturating_sub(local.bytes));
            local.bytes = unresolved.bytes + accessors.bytes as usize;
            memory.get_or_insert_default().local_accessors = Some(Arc::new(accessors));
        }
        Ok(local.bytes)
    }

    /// Lays the local arguments out again with a gap before each, so that an overrun of one does not land in the next.
    /// A gap is as long as the array before it, if the `spare` bytes allow.
    #[cold]
    fn spread_out(&self, values: &mut ValueSlice, mut local: LocalMemory, spare: usize) -> LocalAccessors {
        let arrays = self.bindings.iter().enumerate().filter_map(|(index, binding)| match binding {
            Binding::Local(size) => Some((index, *size)),
            _ => None,
        });
        // Such a gap changes no array's alignment, nor its banks.
        let longest_gap = spare / arrays.clone().count() / MAX_LOCAL_ALIGNMENT * MAX_LOCAL_ALIGNMENT;
        let (first, mut previous, mut ranges) = (local.bytes, 1usize, Vec::new());
        for (index, size) in arrays {
            local.bytes += previous.next_multiple_of(MAX_LOCAL_ALIGNMENT).min(longest_gap);
            let offset = local.add(size);
            set_word(values, index, offset);
            ranges.push([offset, local.bytes].map(|offset| (offset - first) as u32));
            previous = size;
        }
        LocalAccessors { bytes: (local.bytes - first) as u32, ranges }
    }
}

/// A launch's dynamic local memory, as its arguments are laid out in it.
#[derive(Clone, Copy)]
pub struct LocalMemory {
    /// Where it starts, which is not always aligned.
    pub start: usize,
    pub bytes: usize,
    /// The most bytes that gaps between the arguments may bring it to.
    pub limit: usize,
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
pub struct LaunchArguments<'a> {
    pub values: &'a mut ValueSlice,
    pub local_bytes: usize,
}

#[derive(Default)]
pub struct MemoryArguments {
    pub uses: Uses,
    /// Only with an observer.
    pub local_accessors: Option<Arc<LocalAccessors>>,
    /// For each use, its argument's index and its offset in the memory object.
    places: SmallVec<[(usize, usize); 8]>,
}

impl MemoryArguments {
    /// Whether an argument is in the device's own memory. None if it is no memory object.
    pub fn is_device_memory(&self, index: usize) -> Option<bool> {
        let found = self.uses.iter().zip(&self.places).find(|(_, (own, _))| *own == index);
        found.map(|(used, _)| used.storage.is_device_memory())
    }

    /// Fills in the objects' addresses on a device.
    pub fn place(&self, values: &mut ValueSlice, device: DeviceRef) -> Result {
        for (used, (index, offset)) in self.uses.iter().zip(&self.places) {
            set_word(values, *index, used.storage.kernel_argument(device)? + offset);
        }
        Ok(())
    }
}

#[cold]
pub fn set_global_offset(values: &mut ValueSlice, offset: [usize; 3]) -> Result {
    let fits = offset.iter().all(|part| u32::try_from(*part).is_ok());
    ensure!(fits, UR_RESULT_ERROR_INVALID_VALUE, "a global offset of {offset:?} is more than 32 bits");
    values.set(values.count() - 1, offset.map(|part| (part as u32).to_le_bytes()).as_flattened());
    Ok(())
}

fn set_word(values: &mut ValueSlice, index: usize, word: usize) {
    values.set(index, &word.to_le_bytes()[..values.size(index).min(8)]);
}
