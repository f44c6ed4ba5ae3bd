//! A dispatch, its kernel descriptor, and the state that a wave starts in.

use std::sync::atomic::AtomicU64;

use crate::fault::FaultKind;
use crate::lanes::join;
use crate::memory::Memory;
use crate::observer::Observer;
use crate::ops::{Context, GlobalMemory, PRIVATE_BUFFER};
use crate::program::Program;
use crate::target::{MAX_GROUP_SIZE, MAX_PRIVATE_BYTES, Target};
use crate::wave::{Barrier, EXEC, Mode, Polling, State, TTMP, Wave};
use crate::wave_sync::WaveSync;

/// Merged accesses of the compiler may run on to this boundary, and hardware allocates at least as coarsely.
const SEGMENT_GRANULE: u32 = 16;
/// Kernels with preloaded arguments start with this much code for firmware that cannot preload.
const PRELOAD_PROLOGUE: u64 = 256;

/// One kernel dispatch, as its AQL packet describes it.
#[derive(Clone, Copy)]
pub struct Dispatch<'a> {
    pub program: &'a Program,
    pub memory: &'a dyn Memory,
    pub wave_sync: &'a WaveSync,
    /// Grows by the number of instructions that waves execute.
    pub instructions: &'a AtomicU64,
    /// The address of the kernel descriptor. It and the next three are read through `memory`.
    pub kernel_object: u64,
    /// The address of the AQL packet.
    pub packet: u64,
    /// The address of the `amd_queue_t`.
    pub queue: u64,
    /// The address of the kernel's arguments.
    pub kernarg: u64,
    pub dispatch_id: u64,
    /// In work-items.
    pub grid_size: [u32; 3],
    pub group_size: [u16; 3],
    /// Local memory of a work-group, in bytes.
    pub group_segment_size: u32,
    /// Private memory of a work-item, in bytes.
    pub private_segment_size: u32,
    /// As advertised. Work-groups that fit on so many compute units may wait for each other.
    pub compute_units: u32,
    /// Varies what hardware leaves open: the order of waves and the contents of fresh memory.
    pub seed: u64,
    pub observer: Option<&'a dyn Observer>,
}

/// What fresh memory holds under a seed: a NaN in every floating-point type, and a large integer.
pub const POISON: u32 = 0x7ffa_7ffa;

/// The 64 bytes of a kernel descriptor, as laid out in LLVM's AMDGPU guide.
struct Descriptor([u32; 16]);

impl Descriptor {
    fn entry_offset(&self) -> u64 {
        join(self.0[4], self.0[5])
    }

    fn mode(&self, target: &Target) -> Mode {
        let resources = self.0[12];
        let is_fixed = !target.conventions.has_optional_float_modes;
        let copied = |bit: u32, flag| if is_fixed || resources >> bit & 1 != 0 { flag } else { 0 };
        Mode(resources >> 12 & 0xff | copied(21, Mode::DX10_CLAMP) | copied(23, Mode::IEEE))
    }

    fn resources2(&self, low: u32, width: u32) -> u32 {
        self.0[13] >> low & ((1 << width) - 1)
    }

    fn wants_user_register(&self, bit: usize) -> bool {
        self.0[14] >> bit & 1 != 0
    }

    fn wave_size(&self, target: &Target) -> u32 {
        let wants_waves_of_32 = self.0[14] >> 10 & 1 != 0;
        if wants_waves_of_32 { target.wave_size } else { 64 }
    }

    /// The first dword and the number of dwords of the arguments that start in registers.
    fn preloaded_arguments(&self) -> (u64, usize) {
        ((self.0[14] >> 23).into(), (self.0[14] >> 16 & 0x7f) as usize)
    }
}

/// A checked dispatch.
pub struct Launch<'a> {
    pub dispatch: Dispatch<'a>,
    descriptor: Descriptor,
    entry: u64,
    /// The scalar registers that are the same for all waves.
    user_registers: Vec<u32>,
    groups_by_axis: [u32; 3],
    pub groups: u64,
    pub wave_size: u32,
    pub waves_per_group: u32,
    pub local_bytes: usize,
    private_bytes: u32,
    /// What fresh local and private memory hold.
    pub garbage: u32,
}

/// A work-group's place in the grid.
#[derive(Clone, Copy)]
pub struct Placement {
    pub id: [u32; 3],
    /// Smaller at the far edges of a grid that is not a multiple of the work-group size.
    size: [u32; 3],
    items: u32,
    pub waves: u32,
}

impl Placement {
    /// The id of the work-item with this position in the work-group.
    pub fn item(&self, position: u32) -> [u32; 3] {
        let [width, height, _] = self.size;
        [position % width, position / width % height, position / width / height]
    }
}

/// The SplitMix64 finaliser.
pub fn scramble(mut value: u64) -> u64 {
    value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

fn at_most(limit: u32, value: u64, what: &str) -> Result<u32, FaultKind> {
    match u32::try_from(value) {
        Ok(value) if value <= limit => Ok(value),
        _ => Err(FaultKind::InvalidDispatch(format!("{value} {what}, but the most is {limit}"))),
    }
}

impl Dispatch<'_> {
    /// How many lanes the kernel's waves have, if its descriptor can be read.
    pub fn wave_size(&self) -> Option<u32> {
        let mut descriptor = Descriptor([0; 16]);
        GlobalMemory::new(self.memory).read_dwords(self.kernel_object, &mut descriptor.0).ok()?;
        Some(descriptor.wave_size(self.program.target))
    }

    /// How many vector and scalar registers the kernel's descriptor asks for. It counts them in blocks.
    pub fn registers(&self) -> Option<[u32; 2]> {
        let mut descriptor = Descriptor([0; 16]);
        GlobalMemory::new(self.memory).read_dwords(self.kernel_object, &mut descriptor.0).ok()?;
        let (target, resources) = (self.program.target, descriptor.0[12]);
        let block = 8 * target.wave_size / descriptor.wave_size(target);
        Some([((resources & 63) + 1) * block, ((resources >> 6 & 15) + 1) * 8])
    }
}

impl<'a> Launch<'a> {
    pub fn new(dispatch: &Dispatch<'a>) -> Result<Self, FaultKind> {
        let mut memory = GlobalMemory::new(dispatch.memory);
        let mut descriptor = Descriptor([0; 16]);
        memory.read_dwords(dispatch.kernel_object, &mut descriptor.0)?;

        let items = dispatch.group_size.map(u64::from).iter().product();
        let items = at_most(MAX_GROUP_SIZE, items, "work-items in a work-group")?;
        if items == 0 {
            return Err(FaultKind::InvalidDispatch("a work-group has no work-items".into()));
        }
        let target = dispatch.program.target;
        let local = at_most(target.local_bytes, dispatch.group_segment_size.into(), "bytes of local memory")?;
        // Hardware gives what the packet says, even if the descriptor asks for more.
        let private =
            at_most(MAX_PRIVATE_BYTES, dispatch.private_segment_size.into(), "bytes of private memory")?;
        let groups_by_axis: [u32; 3] =
            std::array::from_fn(|axis| dispatch.grid_size[axis].div_ceil(dispatch.group_size[axis].into()));
        let groups = groups_by_axis.map(u128::from).iter().product::<u128>();
        let groups =
            i64::try_from(groups).map_err(|_| FaultKind::InvalidDispatch(format!("{groups} work-groups")))?;

        let wave_size = descriptor.wave_size(target);
        let preloads = descriptor.preloaded_arguments().1 > 0;
        let entry = descriptor.entry_offset().wrapping_add(if preloads { PRELOAD_PROLOGUE } else { 0 });
        Ok(Self {
            dispatch: *dispatch,
            entry: dispatch.kernel_object.wrapping_add(entry),
            user_registers: user_registers(dispatch, &descriptor, private, &mut memory)?,
            descriptor,
            groups_by_axis,
            groups: groups as u64,
            wave_size,
            waves_per_group: items.div_ceil(wave_size),
            local_bytes: local.next_multiple_of(SEGMENT_GRANULE) as usize,
            private_bytes: private.next_multiple_of(SEGMENT_GRANULE),
            garbage: if dispatch.seed == 0 { scramble(u64::MAX) as u32 } else { POISON },
        })
    }

    pub fn context(&self) -> Context<'a> {
        Context::new(self.dispatch.memory, self.dispatch.wave_sync, self.private_bytes, self.garbage)
    }

    pub fn place(&self, number: u64) -> Placement {
        let [width, height, _] = self.groups_by_axis.map(u64::from);
        let id = [number % width, number / width % height, number / width / height].map(|id| id as u32);
        let size: [u32; 3] = std::array::from_fn(|axis| {
            let full = u32::from(self.dispatch.group_size[axis]);
            full.min(self.dispatch.grid_size[axis] - id[axis] * full)
        });
        let items = size.iter().product();
        Placement { id, size, items, waves: items.div_ceil(self.wave_size) }
    }

    /// Makes `wave` the work-group's wave number `index`, at the kernel's entry.
    pub fn start(&self, wave: &mut Wave, group: &Placement, index: u32) {
        wave.scalars[..self.user_registers.len()].copy_from_slice(&self.user_registers);
        let (target, [x, y, z]) = (self.dispatch.program.target, group.id);
        let is_wanted = |bit: u32| self.descriptor.resources2(bit, 1) != 0;
        let has_architected_ids = target.conventions.has_architected_ids;
        if has_architected_ids {
            wave.set_scalar(TTMP + 7, y & 0xffff | if is_wanted(9) { z << 16 } else { 0 });
            wave.set_scalar(TTMP + 8, index << 25);
            wave.set_scalar(TTMP + 9, x);
        }
        let information = u32::from(index == 0) << 31 | index << 6 | group.waves;
        let mut register = self.user_registers.len();
        let offered = [(7, x), (8, y), (9, z), (10, information)];
        for &(bit, value) in &offered[if has_architected_ids { 3 } else { 0 }..] {
            if is_wanted(bit) {
                wave.scalars[register] = value;
                register += 1;
            }
        }
        if is_wanted(0) && !target.conventions.has_architected_scratch {
            // The offset of the wave's private memory.
            wave.scalars[register] = 0;
        }

        let first = index * self.wave_size;
        let lanes = (group.items - first).min(self.wave_size);
        wave.is_wave32 = self.wave_size == 32;
        wave.set_pair(EXEC, u64::MAX >> (64 - lanes));
        self.write_item_ids(wave, group, first);
        wave.pc = self.entry;
        wave.mode = self.descriptor.mode(target);
        (wave.state, wave.barrier) = (State::Running, Barrier::Unsignalled);
        wave.index = index;
        (wave.polling, wave.call) = (Polling::default(), None);
        wave.private.clear();
    }

    /// The work-item's ids are packed into `v0`, ten bits for each axis that the kernel asks for.
    fn write_item_ids(&self, wave: &mut Wave, group: &Placement, first: u32) {
        let ([width, height, _], lanes) = (group.size, wave.exec());
        if group.items == width {
            wave.row_mut(0).fill_lanes(lanes, |lane| first + lane as u32);
            return;
        }
        let wanted = (1 << (10 * (self.descriptor.resources2(11, 2).min(2) + 1))) - 1;
        let [mut x, mut y, mut z] = group.item(first);
        wave.row_mut(0).fill_lanes(lanes, |_| {
            let packed = x | y << 10 | z << 20;
            x += 1;
            if x == width {
                (x, y, z) = if y + 1 == height { (0, 0, z + 1) } else { (0, y + 1, z) };
            }
            packed & wanted
        });
    }
}

fn user_registers(
    dispatch: &Dispatch<'_>,
    descriptor: &Descriptor,
    private_bytes: u32,
    memory: &mut GlobalMemory<'_>,
) -> Result<Vec<u32>, FaultKind> {
    let split = |value: u64| [value as u32, (value >> 32) as u32];
    let flat_scratch = 0;
    let offered: [&[u32]; 7] = [
        &PRIVATE_BUFFER,
        &split(dispatch.packet),
        &split(dispatch.queue),
        &split(dispatch.kernarg),
        &split(dispatch.dispatch_id),
        &split(flat_scratch),
        &[private_bytes],
    ];
    let wanted = offered.iter().enumerate().filter(|(bit, _)| descriptor.wants_user_register(*bit));
    let mut registers: Vec<u32> = wanted.flat_map(|(_, words)| words.iter().copied()).collect();

    let (first, count) = descriptor.preloaded_arguments();
    if count > 0 {
        let start = registers.len();
        registers.resize(start + count, 0);
        memory.read_dwords(dispatch.kernarg.wrapping_add(4 * first), &mut registers[start..])?;
    }
    registers.resize(descriptor.resources2(1, 5) as usize, 0);
    Ok(registers)
}
