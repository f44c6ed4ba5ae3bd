//! Kernel launches, in each release's form.

use super::prefetch;
use super::prelude::*;
use crate::core::enqueue::Launch;
use crate::core::kernel::{Argument, Arguments, Kernel, LaunchOptions};
use crate::core::memory::{Mem, Sampler};
use crate::core::object::Shared;
use crate::core::range::NdRange;
use crate::hip::Prefetch;
use crate::rare::{out_of_line, rarely};

#[inline(always)]
pub fn nd_range(dimensions: u32, offset: In<usize>, global: In<usize>, local: In<usize>) -> Result<NdRange> {
    global.get()?;
    ensure!(
        (1..=3).contains(&dimensions),
        UR_RESULT_ERROR_INVALID_WORK_DIMENSION,
        "a range has 1 to 3 dimensions, not {dimensions}"
    );
    let padded =
        |sizes: In<usize>, rest: usize| match *sizes.optional().and_then(|_| sizes.list(dimensions).ok())? {
            [x] => Some([x, rest, rest]),
            [x, y] => Some([x, y, rest]),
            ref all => all.first_chunk().copied(),
        };
    Ok(NdRange {
        offset: padded(offset, 0).unwrap_or_default(),
        global: padded(global, 1).unwrap_or_default(),
        local: padded(local, 1),
    })
}

const NULL_POINTER: [u8; 8] = [0; 8];

/// libsycl passes a buffer of no elements as null.
pub fn memory_argument(mem: Handle<Mem>, access: ur_mem_flags_t) -> Result<Argument> {
    let access = check_flags(access, UR_MEM_FLAGS_MASK)?;
    Ok(mem.optional().map_or(Argument::Value(&NULL_POINTER), |mem| Argument::Memory {
        mem,
        writes: access != UR_MEM_FLAG_READ_ONLY,
    }))
}

fn no_clusters() -> crate::error::Error {
    error!(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "the adapter does not launch clusters of work-groups")
}

/// The options of 2025's releases: a list.
fn listed_options(properties: &[ur_kernel_launch_property_t]) -> Result<LaunchOptions> {
    let mut options = LaunchOptions::default();
    for property in properties {
        // SAFETY: the id tells which of the value's fields is set.
        unsafe {
            match property.id {
                UR_KERNEL_LAUNCH_PROPERTY_ID_IGNORE => {}
                UR_KERNEL_LAUNCH_PROPERTY_ID_COOPERATIVE => {
                    options.cooperative = property.value.cooperative != 0
                }
                UR_KERNEL_LAUNCH_PROPERTY_ID_WORK_GROUP_MEMORY => {
                    options.scratch_bytes = property.value.workgroup_mem_size
                }
                UR_KERNEL_LAUNCH_PROPERTY_ID_CLUSTER_DIMENSION => return Err(no_clusters()),
                id => {
                    return Err(error!(
                        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                        "the device has no launch property {id}"
                    ));
                }
            }
        }
    }
    Ok(options)
}

/// The options of 2026's releases: a chain.
fn chained_options(chain: In<ur_kernel_launch_ext_properties_t>) -> Result<LaunchOptions> {
    // SAFETY: the struct has a chain, and those are the types' structs.
    let (cluster, scratch) = unsafe {
        (
            chain.extension::<ur_base_desc_t>(UR_STRUCTURE_TYPE_KERNEL_LAUNCH_CLUSTER_PROPERTY),
            chain.extension::<ur_kernel_launch_workgroup_property_t>(
                UR_STRUCTURE_TYPE_KERNEL_LAUNCH_WORKGROUP_PROPERTY,
            ),
        )
    };
    cluster.map_or(Ok(()), |_| Err(no_clusters()))?;
    Ok(LaunchOptions {
        cooperative: chain
            .optional()
            .is_some_and(|first| first.flags & UR_KERNEL_LAUNCH_FLAG_COOPERATIVE != 0),
        scratch_bytes: scratch.map_or(0, |scratch| scratch.workgroup_mem_size),
    })
}

/// Sets the arguments that come with a launch.
#[inline]
pub fn set_arguments(arguments: &mut Arguments, given: &[ur_exp_kernel_arg_properties_t]) -> Result {
    for argument in given {
        let value = &argument.value;
        // SAFETY: the type tells which of the value's fields is set.
        let typed = unsafe {
            match argument.type_ {
                UR_EXP_KERNEL_ARG_TYPE_VALUE => {
                    Argument::Value(In::within(value.value).bytes(argument.size)?)
                }
                UR_EXP_KERNEL_ARG_TYPE_POINTER => {
                    Argument::Value(In::within(&raw const value.pointer).bytes(8)?)
                }
                UR_EXP_KERNEL_ARG_TYPE_MEM_OBJ => {
                    memory_argument(Handle::within(value.memObjTuple.hMem), value.memObjTuple.flags)?
                }
                UR_EXP_KERNEL_ARG_TYPE_SAMPLER => {
                    Argument::Value(&Handle::<Sampler>::within(value.sampler).get()?.argument)
                }
                UR_EXP_KERNEL_ARG_TYPE_LOCAL => Argument::Local(argument.size),
                other => {
                    return Err(error!(
                        UR_RESULT_ERROR_INVALID_ENUMERATION,
                        "there is no argument type {other}"
                    ));
                }
            }
        };
        arguments.set(argument.index as usize, typed)?;
    }
    Ok(())
}

#[inline(always)]
fn enqueue(
    args: EnqueueArgs,
    kernel: Handle<Kernel>,
    dimensions: u32,
    [offset, global, local]: [In<usize>; 3],
    options: LaunchOptions,
    given: &[ur_exp_kernel_arg_properties_t],
) -> Result {
    let (kernel, range) = (&*kernel.borrow()?, nd_range(dimensions, offset, global, local)?);
    // Both arms run the same code. In the first, the compiler knows what is absent, and leaves out half of it.
    if !rarely(range.has_offset() || options.cooperative || prefetch::has_been_used()) {
        let (range, options) =
            (NdRange { offset: [0; 3], ..range }, LaunchOptions { cooperative: false, ..options });
        return run(args, kernel, range, options, None, given);
    }
    out_of_line(move || {
        let prefetch = prefetch::take_for(args.queue.device, options.cooperative)?;
        run(args, kernel, range, options, prefetch.as_deref(), given)
    })
}

#[inline(always)]
fn run(
    args: EnqueueArgs,
    kernel: &Shared<Kernel>,
    range: NdRange,
    options: LaunchOptions,
    prefetch: Option<&Prefetch>,
    given: &[ur_exp_kernel_arg_properties_t],
) -> Result {
    let set_arguments =
        (!given.is_empty()).then_some(|arguments: &mut Arguments| set_arguments(arguments, given));
    args.run(UR_COMMAND_KERNEL_LAUNCH, Launch { kernel, range, options, prefetch, set_arguments })
}

#[inline(always)]
pub fn launch(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    property_count: u32,
    properties: In<ur_kernel_launch_property_t>,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    let args = EnqueueArgs::new(queue, count, list, event)?;
    let options = if rarely(property_count > 0) {
        listed_options(properties.list(property_count)?)?
    } else {
        LaunchOptions::default()
    };
    enqueue(args, kernel, dimensions, [offset, global, local], options, &[])
}

pub fn launch_2025_2<const COOPERATIVE: bool>(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    let cooperative = ur_kernel_launch_property_t {
        id: UR_KERNEL_LAUNCH_PROPERTY_ID_COOPERATIVE,
        value: ur_kernel_launch_property_value_t { cooperative: 1 },
    };
    // SAFETY: it outlives the call.
    let properties = unsafe { In::within(&raw const cooperative) };
    launch(
        queue,
        kernel,
        dimensions,
        offset,
        global,
        local,
        COOPERATIVE.into(),
        properties,
        count,
        list,
        event,
    )
}

pub fn launch_2026(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    properties: In<ur_kernel_launch_ext_properties_t>,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    launch_with_arguments(
        queue,
        kernel,
        dimensions,
        offset,
        global,
        local,
        0,
        In::NULL,
        properties,
        count,
        list,
        event,
    )
}

pub fn launch_with_arguments(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    argument_count: u32,
    arguments: In<ur_exp_kernel_arg_properties_t>,
    properties: In<ur_kernel_launch_ext_properties_t>,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    let args = EnqueueArgs::new(queue, count, list, event)?;
    let has_options = properties.optional().is_some_and(|first| first.flags != 0 || !first.pNext.is_null());
    let options = if rarely(has_options) { chained_options(properties)? } else { LaunchOptions::default() };
    enqueue(args, kernel, dimensions, [offset, global, local], options, arguments.list(argument_count)?)
}
