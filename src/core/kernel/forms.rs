//! The choice, at each launch, among the forms that a SPIR-V kernel can be compiled in. The first form suits any
//! launch, and another is compiled when a launch first qualifies for it.
//!
//! Most atomic instructions do not cross PCIe, so the first form has loops of compare-and-swap, which are right on any
//! memory. The translator tells which arguments those loops reach. A launch in which all of them point to the GPU's own
//! memory gets a form with the instructions.
//!
//! The first form also shares the registers among the largest work-group. If it spills, a launch in smaller ones gets a
//! form for their size.

use std::ffi::CString;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::arguments::MemoryArguments;
use crate::core::device::DeviceRef;
use crate::core::memory::usm;
use crate::core::program::{LaunchForm, LaunchNeeds, PointerArgument, Program};
use crate::error::{Result, ensure};
use crate::hip::{Function, FunctionAttribute, Launch, ValueSlice};
use crate::log::{self, Level};

/// So many work-items put one wave of 64 on each SIMD, and a work-item's share of the registers depends only on that
/// number of waves. So these few sizes serve every launch.
const GROUP_BOUNDS: [u32; 3] = [256, 512, 768];
/// With and without device atomics, for each bound and for none.
const FORMS: usize = 2 * (GROUP_BOUNDS.len() + 1);

pub struct Forms {
    name: CString,
    needs: LaunchNeeds,
    /// The largest work-group of the first form.
    max_threads: usize,
    /// Where one fails to compile, the first form serves.
    functions: [OnceLock<Option<Function>>; FORMS],
    /// The place of the one that the last launch used.
    latest: AtomicUsize,
}

impl Forms {
    /// None if no launch of the function of this name needs a look.
    pub fn of(program: &Program, device: DeviceRef, name: CString, max_threads: usize) -> Option<Box<Self>> {
        let needs = program.launch_needs(device, &name.to_string_lossy());
        let (functions, latest) = Default::default();
        (needs != LaunchNeeds::default())
            .then(|| Box::new(Self { name, needs, max_threads, functions, latest }))
    }

    /// None if the last launch used the first form.
    pub fn latest(&self) -> Option<Function> {
        *self.functions[self.latest.load(Relaxed)].get()?
    }

    /// Gives a launch of the first form the function that suits it best.
    #[inline(never)]
    pub fn choose(
        &self,
        program: &Program,
        device: DeviceRef,
        launch: &mut Launch,
        arguments: (&ValueSlice, Option<&MemoryArguments>),
    ) -> Result {
        let items = launch.block.iter().product::<u32>();
        let multiple = self.needs.whole_sub_groups.unwrap_or(1);
        ensure!(
            items.is_multiple_of(multiple),
            UR_RESULT_ERROR_ADAPTER_SPECIFIC,
            "joint_matrix needs whole sub-groups, and a work-group of {items} is no multiple of their size, {multiple}: \
             launch larger work-groups, or give the kernel a reqd_sub_group_size"
        );
        // It keeps the function that its number of groups was worked out for.
        if launch.cooperative {
            return Ok(());
        }
        let fits = |bound: &u32| self.needs.spills && items <= *bound && (*bound as usize) < self.max_threads;
        let (bound, on_device_memory) =
            (GROUP_BOUNDS.iter().position(fits), self.is_on_device(device, arguments));
        let place = 2 * bound.map_or(0, |bound| bound + 1) + usize::from(on_device_memory);
        self.latest.store(place, Relaxed);
        if place == 0 {
            return Ok(());
        }
        // No lock is held while the compiler runs.
        let function = self.functions[place].get().unwrap_or_else(|| {
            let form =
                LaunchForm { on_device_memory, max_group_items: bound.map(|bound| GROUP_BOUNDS[bound]) };
            let complain = |cause: &_| {
                log::write(Level::Warning, format_args!("{:?} keeps its slower form: {cause}", self.name))
            };
            let function = self.compile(program, device, launch.function, form).inspect_err(complain);
            self.functions[place].get_or_init(|| function.ok().flatten())
        });
        launch.function = function.unwrap_or(launch.function);
        Ok(())
    }

    /// Whether it has atomics that are loops, and all of them reach the device's own memory.
    fn is_on_device(
        &self,
        device: DeviceRef,
        (values, memory): (&ValueSlice, Option<&MemoryArguments>),
    ) -> bool {
        let is_on_device = |&PointerArgument { index, offset }: &PointerArgument| {
            memory.and_then(|memory| memory.is_device_memory(index)).unwrap_or_else(|| {
                values
                    .address(index, offset)
                    .is_some_and(|address| address == 0 || usm::is_own_memory(device, address))
            })
        };
        let arguments = &self.needs.atomic_arguments;
        !arguments.is_empty() && arguments.iter().all(is_on_device)
    }

    /// Launches are checked against the first form, so another must allow as much.
    fn compile(
        &self,
        program: &Program,
        device: DeviceRef,
        first: Function,
        form: LaunchForm,
    ) -> Result<Option<Function>> {
        let function = program.function_in_form(device, &self.name, form)?;
        let threads = form.max_group_items.unwrap_or(self.max_threads as u32);
        let local_bytes = |function: Function| function.attribute(FunctionAttribute::StaticSharedBytes);
        let allows = function.attribute(FunctionAttribute::MaxThreads)? >= threads
            && local_bytes(function)? == local_bytes(first)?;
        Ok(allows.then_some(function))
    }
}
