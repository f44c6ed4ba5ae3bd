//! Copies.

use super::host_access::guard_arguments;
use super::signal::{Handle, signals};
use super::{List, Out, call, given};
use crate::agent::{Agent, COPY_ENGINES, GpuSet};
use crate::check;
use crate::engine::{CopyEngine, Rectangle, Transfer};
use crate::status::{Result, Status, require};
use crate::system::System;

/// An `hsa_pitched_ptr_t`.
#[repr(C)]
struct Pitched {
    base: u64,
    row_pitch: u64,
    slice_pitch: u64,
}

/// An `hsa_dim3_t`.
pub type Dim3 = [u32; 3];

impl Pitched {
    fn at(&self, offset: &Dim3) -> [u64; 3] {
        let [x, y, z] = offset.map(u64::from);
        [self.base + x + y * self.row_pitch + z * self.slice_pitch, self.row_pitch, self.slice_pitch]
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_memory_copy(to: u64, from: u64, size: u64) -> Status {
    call(|system| {
        require(to != 0 && from != 0, Status::INVALID_ARGUMENT)?;
        // SAFETY: the caller gave two ranges of this size.
        unsafe { system.memory.space.copy_for_host(to, from, size) }
    })
}

/// The GPU that does a copy, which is the first among `agents`, and the access that it has.
fn copier(agents: [Agent; 2]) -> (usize, GpuSet) {
    match agents {
        [Agent::Gpu(gpu), _] | [_, Agent::Gpu(gpu)] => (gpu, GpuSet::of(agents)),
        [Agent::Cpu, Agent::Cpu] => (0, GpuSet::ALL),
    }
}

/// Unless told otherwise, each direction has its own engine.
fn submit(
    system: &'static System,
    agents: [Agent; 2],
    engine: Option<usize>,
    rectangle: Rectangle,
    dependencies: &[Handle],
    completion: Handle,
) -> Result {
    let (gpu, access) = copier(agents);
    let engine = engine.unwrap_or(usize::from(agents[0] != Agent::Cpu));
    require(engine < COPY_ENGINES, Status::INVALID_ARGUMENT)?;
    let dependencies = signals(dependencies)?;
    let command = check::current_command();
    command.iter().for_each(|command| guard_arguments(command, &[rectangle.to[0], rectangle.from[0]]));
    Transfer { gpu, engine, access, rectangle: Some(rectangle), dependencies, completion, command }
        .submit(system)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_async_copy(
    to: u64,
    to_agent: u64,
    from: u64,
    from_agent: u64,
    size: u64,
    count: u32,
    dependencies: List<Handle>,
    completion: Handle,
) -> Status {
    hsa_amd_memory_async_copy_on_engine(
        to,
        to_agent,
        from,
        from_agent,
        size,
        count,
        dependencies,
        completion,
        0,
    )
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_async_copy_on_engine(
    to: u64,
    to_agent: u64,
    from: u64,
    from_agent: u64,
    size: u64,
    count: u32,
    dependencies: List<Handle>,
    completion: Handle,
    engine_bit: u32,
) -> Status {
    call(|system| {
        require(to != 0 && from != 0, Status::INVALID_ARGUMENT)?;
        let agents = [system.agent(from_agent)?, system.agent(to_agent)?];
        let engine = engine_bit.checked_ilog2().map(|engine| engine as usize);
        let rectangle = Rectangle::linear(to, from, size);
        submit(system, agents, engine, rectangle, dependencies.get(count as usize)?, completion)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_async_copy_rect(
    to: Option<&Pitched>,
    to_offset: Option<&Dim3>,
    from: Option<&Pitched>,
    from_offset: Option<&Dim3>,
    size: Option<&Dim3>,
    agent: u64,
    direction: u32,
    count: u32,
    dependencies: List<Handle>,
    completion: Handle,
) -> Status {
    const HOST_TO_DEVICE: u32 = 1;
    const DEVICE_TO_HOST: u32 = 2;
    const DEVICE_TO_DEVICE: u32 = 3;
    call(|system| {
        let gpu = Agent::Gpu(system.gpu(agent)?);
        let agents = match direction {
            HOST_TO_DEVICE => [Agent::Cpu, gpu],
            DEVICE_TO_HOST => [gpu, Agent::Cpu],
            DEVICE_TO_DEVICE => [gpu, gpu],
            _ => return Err(Status::INVALID_ARGUMENT),
        };
        let (to, from) = (given(to)?, given(from)?);
        // The engines take only bases and pitches that are whole words.
        let numbers = [to, from].map(|side| side.base | side.row_pitch | side.slice_pitch);
        require(numbers.iter().all(|number| number.is_multiple_of(4)), Status::INVALID_ARGUMENT)?;
        let (to, from) = (to.at(given(to_offset)?), from.at(given(from_offset)?));
        let rectangle = Rectangle { to, from, size: given(size)?.map(u64::from) };
        submit(system, agents, None, rectangle, dependencies.get(count as usize)?, completion)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_copy_engine_status(to_agent: u64, from_agent: u64, engines: Out<u32>) -> Status {
    call(|system| {
        let (gpu, _) = copier([system.agent(from_agent)?, system.agent(to_agent)?]);
        let numbered = CopyEngine::of_gpu(gpu).iter().enumerate();
        let free = numbered.map(|(number, engine)| u32::from(!engine.is_blocked()) << number).sum();
        engines.put(free)?;
        require(free != 0, Status::OUT_OF_RESOURCES)
    })
}

/// The engines are alike, and an empty set means no preference.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_get_preferred_copy_engine(
    to_agent: u64,
    from_agent: u64,
    engines: Out<u32>,
) -> Status {
    call(|system| system.agent(to_agent).and(system.agent(from_agent)).and_then(|_| engines.put(0)))
}
