//! The differences between the vendors, and between their releases, that are data.

use std::ffi::CStr;

use ur_sys::ur_backend_t;

/// Numbered as the columns of the tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Amd,
    Nvidia,
}

pub struct Facts {
    pub backend: ur_backend_t,
    /// Programs and build scripts pick a platform by this name.
    pub platform: &'static str,
    pub company: &'static str,
    pub pci_vendor: u32,
    pub runtime: &'static str,
    /// What libsycl calls the vendor's device images.
    pub image_target: &'static CStr,

    /// The most work-items in one dimension of a launch.
    pub max_global_size: usize,
    /// The most nodes that one of the driver's graphs is given.
    pub max_graph_nodes: usize,
    /// The driver rounds every allocation up to a multiple of this.
    pub allocation_unit: usize,
    /// Dynamic local memory starts right after a kernel's static local memory, aligned or not.
    pub dynamic_local_memory_is_unaligned: bool,
    /// Shared allocations work even on a GPU that does not report managed memory.
    pub always_has_shared_memory: bool,
    /// Atomics on host and shared memory are the bus's, so they need a machine whose PCIe carries them.
    pub needs_pcie_atomics: bool,
    /// A sampler has an addressing mode for each dimension.
    pub addresses_each_dimension: bool,
    /// The compiler's device library can fetch from a sampled image.
    pub fetches_from_sampled_images: bool,
    /// A texture's handle serves as a surface's, and converts the pixels that are read and written through it.
    pub writes_through_textures: bool,
    /// A prefetch waits for its stream before it returns.
    pub prefetch_blocks: bool,

    /// The status of a module that found no memory to load into, where that is also the status of a bad one.
    pub(super) ambiguous_load_status: Option<i32>,
    /// The driver's wait for an event can sleep, and leaves the event to other threads meanwhile.
    pub(super) has_usable_event_wait: bool,
    /// Changing a graph's launch costs less than a launch, and leaves replays that are in flight as they were.
    pub patches_graphs: bool,
    /// A graph of fewer launches costs more than they do.
    pub shortest_batch: usize,
    /// A graph with branches, or one that records events, is replayed as quickly as a chain of launches.
    pub replays_branches_quickly: bool,
    /// Our own kernels do a small fill or copy for less than the driver, and cost nothing to build.
    pub(super) has_quick_builtins: bool,
    /// A thread that copies to pageable memory may wait for the stream, however long that takes.
    pub downloads_wait: bool,
    pub(super) has_coarse_grain_advice: bool,
    /// The numbers of the attributes for peer access and for peer atomics.
    pub(super) peer_attributes: [i32; 2],
    /// The numbers for an array, and for memory that the GPU can address, in a 3D copy.
    pub(super) memory_types: [u32; 2],
    /// The layers of a 1D array count as its rows, and not as its slices.
    pub(super) layers_are_rows: bool,
    /// A copy to or from an array takes only pitches of whole pixels.
    pub(super) pitch_counts_pixels: bool,
    /// A rectangle must lie within one mapping of virtual memory.
    pub(super) rectangle_needs_one_mapping: bool,
    /// Copies treat managed memory as the host's.
    pub(super) managed_memory_is_on_host: bool,
    /// A copy between GPUs that cannot reach each other goes through the host, on the calling thread.
    pub(super) stages_peer_copies: bool,
    /// Memset works without blocking only on plain device memory.
    pub(super) memset_needs_device_memory: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    Low,
    Normal,
    High,
}

/// A device's streams, counted for the choice of a hardware queue.
#[derive(Clone, Copy, Default)]
pub struct StreamCounts {
    /// Those that exist, by priority.
    pub alive: [usize; 3],
    /// All that have ever been created.
    pub created: usize,
}

/// How far one release's graphs can be relied on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GraphTrust {
    /// The tests of batching have passed on it.
    Tested,
    Untested,
    /// It cannot be told from a release with this defect.
    Doubtful(&'static str),
    Defective(&'static str),
}

/// What one release's graphs are like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GraphFacts {
    pub trust: GraphTrust,
    /// Changing a launch in place reports a lack of memory, and does not crash on it.
    pub updates_safely: bool,
    /// How many streams the driver makes for each graph that has no branches. It runs nothing on them, but they count
    /// when it gives later streams their hardware queues.
    pub streams_per_chain: usize,
}

impl GraphFacts {
    pub fn may_be_defective(&self) -> bool {
        matches!(self.trust, GraphTrust::Doubtful(_) | GraphTrust::Defective(_))
    }
}
