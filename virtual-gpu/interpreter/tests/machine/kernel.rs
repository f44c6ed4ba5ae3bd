//! A kernel with one array of words to work on.

use std::sync::atomic::{AtomicI64, AtomicU32, AtomicU64, Ordering::SeqCst};

use urhip_interpreter::{Atomics, Dispatch, Fault, GFX90A, Memory, Program, Region, Target, WaveSync};

use crate::llvm;

/// Device addresses.
pub const DATA: u64 = 0x1000_0000;
pub const CODE: u64 = DESCRIPTOR + 256;
const DESCRIPTOR: u64 = 0x2000_0000;

pub const DATA_WORDS: usize = 1024;
pub const COMPUTE_UNITS: u32 = 8;
pub const LOCAL_BYTES: u32 = 1024;
pub const PRIVATE_BYTES: u32 = 64;

/// The descriptor's float modes: round to nearest, and keep denormals.
pub const DEFAULT_FLOAT_MODES: u32 = 0xf0;

const GUARD: u32 = 0x5afe_5afe;

/// The array, in host memory between two guards of its own size.
#[repr(align(16))]
pub struct Data([[AtomicU32; DATA_WORDS]; 3]);

impl Data {
    pub fn new() -> Self {
        Self([GUARD, 0, GUARD].map(|value| std::array::from_fn(|_| value.into())))
    }

    pub fn words(&self) -> &[AtomicU32; DATA_WORDS] {
        &self.0[1]
    }

    pub fn word(&self, index: usize) -> u32 {
        self.words()[index].load(SeqCst)
    }

    pub fn guards_are_intact(&self) -> bool {
        self.0[0].iter().chain(&self.0[2]).all(|word| word.load(SeqCst) == GUARD)
    }
}

/// It starts with the descriptor of private memory in `s[0:3]`, the array's address in `s[4:5]`, the work-group's
/// id in `s6` and the work-item's in `v0`.
pub struct Kernel {
    pub descriptor: [u32; 16],
    pub groups: u32,
    pub items: u16,
    /// The dispatch is cancelled when it has asked so many times whether it should be.
    pub polls_before_cancel: i64,
    pub instructions: AtomicU64,
    program: Program,
}

impl Kernel {
    pub fn new(target: &'static Target, wave_size: u32, code: &[u32]) -> Self {
        let mut descriptor = [0; 16];
        descriptor[4] = (CODE - DESCRIPTOR) as u32;
        (descriptor[13], descriptor[14]) = (6 << 1 | 1 << 7, 0b1001 | u32::from(wave_size == 32) << 10);
        let program =
            Program::new(target, CODE, &Vec::from_iter(code.iter().flat_map(|word| word.to_le_bytes())));
        Self {
            descriptor,
            groups: 1,
            items: wave_size as u16,
            polls_before_cancel: 1 << 24,
            instructions: 0.into(),
            program,
        }
        .float_modes(DEFAULT_FLOAT_MODES)
    }

    pub fn assemble(source: &str) -> Self {
        Self::assemble_for(&GFX90A, 64, source)
    }

    pub fn assemble_for(target: &'static Target, wave_size: u32, source: &str) -> Self {
        Self::new(target, wave_size, &llvm::assemble(target, wave_size, &format!("{source}\ns_endpgm")))
    }

    pub fn float_modes(mut self, modes: u32) -> Self {
        const DX10_CLAMP_AND_IEEE: u32 = 1 << 21 | 1 << 23;
        self.descriptor[12] = modes << 12 | DX10_CLAMP_AND_IEEE;
        self
    }

    pub fn shape(self, groups: u32, items: u16) -> Self {
        Self { groups, items, ..self }
    }

    pub fn run(&self, data: &Data) -> Result<(), Fault> {
        urhip_interpreter::run(&Dispatch {
            program: &self.program,
            memory: &World {
                data,
                descriptor: &self.descriptor,
                polls_before_cancel: self.polls_before_cancel.into(),
            },
            wave_sync: &WaveSync::default(),
            instructions: &self.instructions,
            kernel_object: DESCRIPTOR,
            packet: 0,
            queue: 0,
            kernarg: DATA,
            dispatch_id: 0,
            grid_size: [self.groups * u32::from(self.items), 1, 1],
            group_size: [self.items, 1, 1],
            group_segment_size: LOCAL_BYTES,
            private_segment_size: PRIVATE_BYTES,
            compute_units: COMPUTE_UNITS,
            seed: 0,
            observer: None,
        })
    }
}

struct World<'a> {
    data: &'a Data,
    descriptor: &'a [u32; 16],
    polls_before_cancel: AtomicI64,
}

// SAFETY: both regions are borrowed for longer than the dispatch, and the writable one consists of atomics.
unsafe impl Memory for World<'_> {
    fn region(&self, address: u64) -> Option<Region> {
        let regions = [
            (DATA, 4 * DATA_WORDS as u64, self.data.words().as_ptr() as u64, true),
            (DESCRIPTOR, 64, self.descriptor.as_ptr() as u64, false),
        ];
        let (start, size, host, writable) =
            regions.into_iter().find(|(start, size, ..)| (*start..start + size).contains(&address))?;
        Some(Region { start, end: start + size, host, writable, atomics: Atomics::All, owner: None })
    }

    fn cancelled(&self) -> bool {
        self.polls_before_cancel.fetch_sub(1, SeqCst) <= 0
    }
}
