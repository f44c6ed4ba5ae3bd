//! What each kernel of a code object takes of the GPU, by its metadata.

use object::LittleEndian;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, ProgramHeader};
use rmpv::Value;
use serde::Serialize;
use urhip_occupancy::Usage;

const AMDGPU_METADATA_NOTE: u32 = 32;
const METADATA_DEPTH: usize = 32;
/// Occupancy is given for work-groups of this size, if the kernel requires no other.
pub const USUAL_GROUP_SIZE: u32 = 256;

#[derive(Clone, Serialize)]
pub struct Resources {
    pub vector_registers: u32,
    pub scalar_registers: u32,
    pub spilled_vector_registers: u32,
    pub spilled_scalar_registers: u32,
    /// Of each work-item.
    pub scratch_bytes: u32,
    /// Of each work-group, without its local accessors.
    pub local_bytes: u32,
    pub occupancy: Option<Occupancy>,
}

#[derive(Clone, Serialize)]
pub struct Occupancy {
    pub waves: u32,
    pub max_waves: u32,
    pub limited_by: Option<String>,
    pub group_size: u32,
}

/// The kernels for this processor, by their symbols. `image` is a code object, or a bundle that holds some as they are.
pub fn of_kernels(image: &[u8], processor: &str) -> Vec<(String, Resources)> {
    let is_for_processor = |note: &Value| {
        let target = note["amdhsa.target"].as_str().and_then(|target| target.split(':').next());
        target.and_then(|target| target.rsplit('-').next()) == Some(processor)
    };
    let starts = memchr::memmem::find_iter(image, b"\x7fELF");
    let notes =
        starts.flat_map(|start| metadata_notes(&image[start..]).unwrap_or_default()).filter(is_for_processor);
    let kernels = notes.flat_map(|note| note["amdhsa.kernels"].as_array().cloned().unwrap_or_default());
    kernels
        .filter_map(|kernel| Some((kernel[".name"].as_str()?.into(), Resources::of(&kernel, processor))))
        .collect()
}

fn metadata_notes(elf: &[u8]) -> Option<Vec<Value>> {
    let mut found = Vec::new();
    for segment in FileHeader64::parse(elf).ok()?.program_headers(LittleEndian, elf).ok()? {
        for note in segment.notes(LittleEndian, elf).ok()?.into_iter().flatten() {
            let note = note.ok()?;
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian).0 == AMDGPU_METADATA_NOTE {
                found.push(rmpv::decode::read_value_with_max_depth(&mut note.desc(), METADATA_DEPTH).ok()?);
            }
        }
    }
    Some(found)
}

impl Resources {
    fn of(kernel: &Value, processor: &str) -> Self {
        let integer = |value: &Value| value.as_u64().and_then(|value| value.try_into().ok()).unwrap_or(0u32);
        let field = |name: &str| integer(&kernel[name]);
        let required = kernel[".reqd_workgroup_size"].as_array();
        let required = required.map(|axes| axes.iter().map(integer).fold(1, u32::saturating_mul));
        let usage = Usage {
            vector_registers: field(".vgpr_count"),
            scalar_registers: field(".sgpr_count"),
            local_bytes: field(".group_segment_fixed_size"),
            group_size: required.unwrap_or(field(".max_flat_workgroup_size").min(USUAL_GROUP_SIZE)),
            wave_size: field(".wavefront_size"),
        };
        Self {
            vector_registers: usage.vector_registers,
            scalar_registers: usage.scalar_registers,
            spilled_vector_registers: field(".vgpr_spill_count"),
            spilled_scalar_registers: field(".sgpr_spill_count"),
            scratch_bytes: field(".private_segment_fixed_size"),
            local_bytes: usage.local_bytes,
            occupancy: urhip_occupancy::occupancy(processor, usage).map(|found| Occupancy {
                waves: found.waves,
                max_waves: found.max_waves,
                limited_by: found.limit.map(|limit| limit.to_string()),
                group_size: usage.group_size,
            }),
        }
    }
}
