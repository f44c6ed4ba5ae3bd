//! Facts about agents.

use urhip_interpreter::{CLOCK_HZ, MAX_GROUP_SIZE, WAVES_PER_COMPUTE_UNIT};

use super::system::EXTENSION_IMAGES;
use super::unimplemented::unknown_attribute;
use super::{Info, Visitor, call, visit};
use crate::agent::{Agent, COMPUTE_UNITS, COPY_ENGINES};
use crate::engine::{MAX_QUEUE_SIZE, MIN_QUEUE_SIZE};
use crate::image::{ALIGNMENT, MAX_BUFFER_PIXELS, MAX_DEPTH, MAX_EXTENT};
use crate::status::{Result, Status, require};
use crate::system::System;

/// The handle of the one instruction set.
const ISA: u64 = 1;

const NAME: u32 = 0;
const VENDOR_NAME: u32 = 1;
const FEATURE: u32 = 2;
const PROFILE: u32 = 4;
const WAVEFRONT_SIZE: u32 = 6;
const WORKGROUP_MAX_DIM: u32 = 7;
const WORKGROUP_MAX_SIZE: u32 = 8;
const GRID_MAX_DIM: u32 = 9;
const GRID_MAX_SIZE: u32 = 10;
const QUEUE_MIN_SIZE: u32 = 13;
const QUEUE_MAX_SIZE: u32 = 14;
const NODE: u32 = 16;
const DEVICE: u32 = 17;
const CACHE_SIZE: u32 = 18;
const EXTENSIONS: u32 = 20;
const VERSION_MAJOR: u32 = 21;
const VERSION_MINOR: u32 = 22;
const IMAGE_1D_MAX_ELEMENTS: u32 = 0x3000;
const IMAGE_1DA_MAX_ELEMENTS: u32 = 0x3001;
const IMAGE_1DB_MAX_ELEMENTS: u32 = 0x3002;
const IMAGE_2D_MAX_ELEMENTS: u32 = 0x3003;
const IMAGE_2DADEPTH_MAX_ELEMENTS: u32 = 0x3006;
const IMAGE_3D_MAX_ELEMENTS: u32 = 0x3007;
const IMAGE_ARRAY_MAX_LAYERS: u32 = 0x3008;
const MAX_IMAGE_RD_HANDLES: u32 = 0x3009;
const MAX_IMAGE_RORW_HANDLES: u32 = 0x300A;
const MAX_SAMPLER_HANDLERS: u32 = 0x300B;
const IMAGE_LINEAR_ROW_PITCH_ALIGNMENT: u32 = 0x300C;
const CHIP_ID: u32 = 0xA000;
const CACHELINE_SIZE: u32 = 0xA001;
const COMPUTE_UNIT_COUNT: u32 = 0xA002;
const MAX_CLOCK_FREQUENCY: u32 = 0xA003;
const DRIVER_NODE_ID: u32 = 0xA004;
const BDFID: u32 = 0xA006;
const MEMORY_WIDTH: u32 = 0xA007;
const MEMORY_MAX_FREQUENCY: u32 = 0xA008;
const PRODUCT_NAME: u32 = 0xA009;
const MAX_WAVES_PER_CU: u32 = 0xA00A;
const NUM_SIMDS_PER_CU: u32 = 0xA00B;
const HDP_FLUSH: u32 = 0xA00E;
const DOMAIN: u32 = 0xA00F;
const COOPERATIVE_QUEUES: u32 = 0xA010;
const UUID: u32 = 0xA011;
const ASIC_REVISION: u32 = 0xA012;
const SVM_DIRECT_HOST_ACCESS: u32 = 0xA013;
const COOPERATIVE_COMPUTE_UNIT_COUNT: u32 = 0xA014;
const MEMORY_AVAIL: u32 = 0xA015;
const TIMESTAMP_FREQUENCY: u32 = 0xA016;
const NUM_SDMA_ENG: u32 = 0xA10A;
const NUM_XCC: u32 = 0xA111;
const NEAREST_CPU: u32 = 0xA113;
const MEMORY_PROPERTIES: u32 = 0xA114;
const SCRATCH_LIMIT_MAX: u32 = 0xA116;
const SCRATCH_LIMIT_CURRENT: u32 = 0xA117;

/// A bit of `MEMORY_PROPERTIES`.
const PROPERTY_IS_APU: u32 = 1;

const ISA_INFO_NAME_LENGTH: u32 = 0;
const ISA_INFO_NAME: u32 = 1;

#[unsafe(no_mangle)]
extern "C" fn hsa_iterate_agents(visitor: Visitor, data: usize) -> Status {
    call(|system| visit(system.agents().map(Agent::handle), visitor, data))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_get_info(agent: u64, attribute: u32, value: Info) -> Status {
    call(|system| {
        let agent = system.agent(agent)?;
        match (attribute, agent) {
            // Kernel dispatch, and the device type of a GPU, are both 1.
            (FEATURE | DEVICE, _) => value.put(u32::from(agent != Agent::Cpu)),
            // The base profile of a discrete GPU is 0.
            (PROFILE, _) => value.put(u32::from(agent == Agent::Cpu)),
            (NODE | DRIVER_NODE_ID, _) => value.put(agent.node()),
            (VENDOR_NAME, _) => value.put_text::<64>("urhip"),
            (VERSION_MAJOR | VERSION_MINOR, _) => value.put(1_u16),
            (NEAREST_CPU, _) => value.put(Agent::Cpu.handle()),
            (NAME | PRODUCT_NAME, Agent::Cpu) => value.put_text::<64>("host"),
            (_, Agent::Cpu) => Err(unknown_attribute("hsa_agent_get_info", attribute)),
            (_, Agent::Gpu(_)) => gpu_info(system, agent, attribute, &value),
        }
    })
}

fn gpu_info(system: &System, gpu: Agent, attribute: u32, value: &Info) -> Result {
    let (target, card) = (system.settings.target, &system.settings.target.card);
    match attribute {
        NAME => value.put_text::<64>(target.name),
        PRODUCT_NAME => value.put_text::<64>(&format!("urhip virtual GPU ({})", target.name)),
        UUID => value.put_text::<21>(&format!("GPU-{:016x}", 0x7572_6869_7000_0000 + u64::from(gpu.node()))),
        BDFID => value.put(gpu.node() << 8),
        CHIP_ID => value.put(card.chip_id),
        DOMAIN | ASIC_REVISION => value.put(0_u32),
        WAVEFRONT_SIZE => value.put(target.wave_size),
        WORKGROUP_MAX_DIM => value.put([MAX_GROUP_SIZE as u16; 3]),
        WORKGROUP_MAX_SIZE => value.put(MAX_GROUP_SIZE),
        GRID_MAX_DIM => value.put([u32::MAX; 3]),
        GRID_MAX_SIZE => value.put(u32::MAX),
        QUEUE_MIN_SIZE => value.put(MIN_QUEUE_SIZE),
        QUEUE_MAX_SIZE => value.put(MAX_QUEUE_SIZE),
        COMPUTE_UNIT_COUNT | COOPERATIVE_COMPUTE_UNIT_COUNT => value.put(COMPUTE_UNITS),
        MAX_WAVES_PER_CU => value.put(WAVES_PER_COMPUTE_UNIT),
        NUM_SIMDS_PER_CU => value.put(card.simds_per_compute_unit),
        NUM_XCC => value.put(card.dies),
        NUM_SDMA_ENG => value.put(COPY_ENGINES as u32),
        COOPERATIVE_QUEUES => value.put(true),
        SVM_DIRECT_HOST_ACCESS => value.put(false),
        HDP_FLUSH => value.put([0_usize; 2]),
        MEMORY_PROPERTIES => value.put(u64::from(card.is_integrated) << PROPERTY_IS_APU),
        // No private memory is kept between dispatches, so the threshold for keeping it cannot be raised.
        SCRATCH_LIMIT_MAX | SCRATCH_LIMIT_CURRENT => value.put(0_u64),
        MEMORY_AVAIL => value.put(system.memory.heap(gpu).available()),
        TIMESTAMP_FREQUENCY => value.put(CLOCK_HZ),
        MAX_CLOCK_FREQUENCY => value.put((CLOCK_HZ / 1_000_000) as u32),
        // Nothing is modelled behind these four, but programs divide by them.
        CACHE_SIZE => value.put([card.caches[0], card.caches[1], card.caches[2], 0]),
        CACHELINE_SIZE => value.put(card.cache_line_bytes),
        MEMORY_WIDTH => value.put(card.memory_bus_bits),
        MEMORY_MAX_FREQUENCY => value.put(card.memory_megahertz),
        EXTENSIONS => {
            let mut bits = [0_u8; 128];
            bits[0] = u8::from(system.settings.images) << EXTENSION_IMAGES;
            value.put(bits)
        }
        // The header says `size_t` for the limits, but ROCr writes 32 bits and HIP expects that.
        IMAGE_1D_MAX_ELEMENTS | IMAGE_1DA_MAX_ELEMENTS => value.put(MAX_EXTENT),
        IMAGE_1DB_MAX_ELEMENTS => value.put(MAX_BUFFER_PIXELS),
        IMAGE_2D_MAX_ELEMENTS..=IMAGE_2DADEPTH_MAX_ELEMENTS => value.put([MAX_EXTENT; 2]),
        IMAGE_3D_MAX_ELEMENTS => value.put([MAX_EXTENT, MAX_EXTENT, MAX_DEPTH]),
        IMAGE_ARRAY_MAX_LAYERS => value.put(MAX_DEPTH),
        MAX_IMAGE_RD_HANDLES => value.put(128_u32),
        MAX_IMAGE_RORW_HANDLES => value.put(64_u32),
        MAX_SAMPLER_HANDLERS => value.put(16_u32),
        IMAGE_LINEAR_ROW_PITCH_ALIGNMENT => value.put(ALIGNMENT as u32),
        _ => Err(unknown_attribute("hsa_agent_get_info", attribute)),
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_iterate_isas(agent: u64, visitor: Visitor, data: usize) -> Status {
    call(|system| visit((system.agent(agent)? != Agent::Cpu).then_some(ISA), visitor, data))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_isa_get_info_alt(isa: u64, attribute: u32, value: Info) -> Status {
    call(|system| {
        require(isa == ISA, Status::INVALID_ISA)?;
        let name =
            format!("amdgcn-amd-amdhsa--{}{}", system.settings.target.name, system.settings.target.features);
        match attribute {
            ISA_INFO_NAME_LENGTH => value.put(name.len() as u32),
            ISA_INFO_NAME => value.put_bytes(name.as_bytes()),
            _ => Err(unknown_attribute("hsa_isa_get_info_alt", attribute)),
        }
    })
}

/// There are no caches, so either type holds.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_coherency_set_type(agent: u64, coherency: u32) -> Status {
    call(|system| system.gpu(agent).and(require(coherency <= 1, Status::INVALID_ARGUMENT)))
}
