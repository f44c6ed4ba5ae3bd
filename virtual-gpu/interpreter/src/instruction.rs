//! A decoded instruction: what decoders make and operations take. Nothing here depends on an encoding.

use crate::image::{Format, Geometry};
use crate::lanes::MAX_LANES;

pub struct Instruction {
    /// LLVM's mnemonic, without a suffix for the encoding. It is in brackets if the target has no such opcode.
    pub name: String,
    /// The length in 32-bit words.
    pub words: usize,
    /// What it does, as `ops` names it.
    pub operation: &'static str,
    /// `None` if they are not legal, or ask for something that is not interpreted.
    pub operands: Option<Operands>,
}

pub enum Operands {
    Scalar(ScalarOperands),
    Vector(VectorOperands),
    /// A vector operation on scalar sources, done once for the wave. Its result goes to a scalar register or to SCC.
    Uniform(VectorOperands),
    /// Two vector operations that read their sources before either writes.
    Dual(Box<[(&'static str, VectorOperands); 2]>),
    Packed(PackedOperands),
    Matrix(MatrixOperands),
    ScalarMemory(ScalarMemoryOperands),
    Local(LocalOperands),
    Flat(FlatOperands),
    Buffer(BufferOperands),
    Image(ImageOperands),
}

/// Where a source comes from.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Operand {
    /// A row of the wave: a vector or an accumulation register.
    Vector(u16),
    /// An index into the wave's scalar registers.
    Scalar(u8),
    Integer(i64),
    /// An inline constant, which takes the precision of the operation. It comes with its half-precision bits.
    Float(f64, u16),
    Literal(u32),
    VccIsZero,
    ExecIsZero,
    Scc,
    #[default]
    Reserved,
}

#[derive(Clone, Copy)]
pub struct ScalarOperands {
    pub destination: u8,
    pub sources: [Operand; 2],
    /// A branch's distance in words, a message, a field of a hardware register, or the like.
    pub immediate: u16,
}

/// Some bits of a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct BitField {
    pub low: u8,
    pub width: u8,
}

impl BitField {
    pub fn half(high: bool) -> Self {
        Self { low: if high { 16 } else { 0 }, width: 16 }
    }

    pub fn byte(index: u8) -> Self {
        Self { low: 8 * index, width: 8 }
    }
}

/// What becomes of a register's other bits when an instruction writes a field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnusedBits {
    Zero,
    SignExtend,
    Preserve,
}

/// A source of a vector operation, with its modifiers.
#[derive(Clone, Copy, Default)]
pub struct Source {
    pub operand: Operand,
    /// If present, an operation that takes 16 bits here reads the high half of this instead.
    pub high_half: Option<Operand>,
    pub field: Option<BitField>,
    pub sign_extend: bool,
    pub absolute: bool,
    pub negate: bool,
}

impl From<Operand> for Source {
    fn from(operand: Operand) -> Self {
        Self { operand, ..Self::default() }
    }
}

/// A data-parallel primitive: the first source is taken from another lane.
#[derive(Clone, Copy)]
pub struct Dpp {
    /// The lane that each lane reads, if there is one.
    pub sources: [Option<u8>; MAX_LANES],
    /// The lanes that may be written.
    pub enabled: u64,
    /// Whether a lane with no source reads zero, instead of being left alone.
    pub reads_zero: bool,
    /// Whether an inactive lane can be a source.
    pub reads_inactive: bool,
}

#[derive(Clone, Default)]
pub struct VectorOperands {
    pub sources: [Source; 3],
    pub destination: u16,
    /// If present, a result of 16 bits goes to the high half of this register instead.
    pub high_destination: Option<u16>,
    /// Whether a result of 16 bits leaves the register's other half alone.
    pub preserves_other_half: bool,
    pub destination_field: Option<(BitField, UnusedBits)>,
    /// Takes a comparison's mask, a carry, or the value of one lane.
    pub scalar_destination: u8,
    /// The four `op_sel` bits, for the few operations that give them a meaning of their own.
    pub selectors: u8,
    pub clamp: bool,
    /// What a floating-point result is multiplied by, if not by 1.
    pub factor: Option<f32>,
    pub dpp: Option<Box<Dpp>>,
}

/// A source with two components. Each array is for the result's lower component, then its upper.
#[derive(Clone, Copy)]
pub struct PackedSource {
    pub operand: Operand,
    pub selects_high: [bool; 2],
    pub negate: [bool; 2],
}

#[derive(Clone)]
pub struct PackedOperands {
    pub sources: [PackedSource; 3],
    pub destination: u16,
    pub clamp: bool,
    pub dpp: Option<Box<Dpp>>,
}

/// Of the instructions that multiply matrices on CDNA.
#[derive(Clone, Copy)]
pub struct MatrixOperands {
    pub factors: [u16; 2],
    /// For a sparse product, the positions of A's elements.
    pub addend: Operand,
    pub destination: u16,
    /// In each group of two to the power of this many blocks, all use A from the block `broadcast_block`.
    pub broadcast_bits: u32,
    pub broadcast_block: usize,
    /// How B's lanes are permuted.
    pub lane_pattern: u32,
    /// Of A, B and the addend.
    pub negate: [bool; 3],
}

#[derive(Clone, Copy)]
pub struct ScalarMemoryOperands {
    pub data: u8,
    pub base: u8,
    /// Whether `base` is a buffer descriptor instead of an address.
    pub is_buffer: bool,
    pub offset: i64,
    pub offset_register: Option<u8>,
    /// A load is atomic or volatile, and an atomic returns the old value.
    pub coherent: bool,
}

#[derive(Clone, Copy)]
pub struct LocalOperands {
    pub address: u16,
    /// One offset of 16 bits, or two of 8.
    pub offset: u32,
    /// For a compare-and-swap: the new value, then the one to compare with.
    pub data: [u16; 2],
    pub destination: u16,
    /// A permutation stays within groups of so many lanes, or within the wave if that is smaller.
    pub permute_width: usize,
    /// Whether a load of half a register clears the other half.
    pub clears_other_half: bool,
}

/// The registers and cache policy of a vector access to memory.
#[derive(Clone, Copy)]
pub struct Data {
    /// What a store or an atomic takes.
    pub source: u16,
    /// What a load or an atomic gives.
    pub destination: u16,
    /// Whether a load is atomic or volatile.
    pub coherent: bool,
    /// Whether an atomic gives the old value.
    pub returns: bool,
    /// Whether the GPU does an atomic itself, whoever owns the memory.
    pub stays_in_gpu: bool,
    /// Whether a load goes to local memory instead of a register.
    pub to_local: bool,
    /// Whether a load of half a register clears the other half.
    pub clears_other_half: bool,
}

#[derive(Clone, Copy)]
pub enum FlatAddress {
    /// A 64-bit address in each lane.
    Vector(u16),
    /// A 64-bit scalar address and a 32-bit offset in each lane.
    Scalar(u8, u16),
    /// An offset in private memory, which is the sum of the registers that are present.
    Private(Option<u8>, Option<u16>),
}

#[derive(Clone, Copy)]
pub struct FlatOperands {
    pub address: FlatAddress,
    pub offset: i64,
    pub data: Data,
}

#[derive(Clone, Copy)]
pub struct BufferOperands {
    pub descriptor: u8,
    pub index: Option<u16>,
    pub offset: Option<u16>,
    pub scalar_offset: Operand,
    pub immediate: u32,
    /// Replaces the descriptor's format.
    pub format: Option<Format>,
    pub data: Data,
}

#[derive(Clone, Copy)]
pub struct ImageOperands {
    /// The registers of the coordinates, and of any derivatives before them.
    pub addresses: [u16; 9],
    /// Says which coordinates there are. Without it, the image's own geometry does.
    pub geometry: Option<Geometry>,
    pub data: u16,
    /// A bit for each channel that is present.
    pub channels: u32,
    pub image: u8,
    pub sampler: u8,
    pub unnormalized: bool,
    /// Whether coordinates have 16 bits, two to a register.
    pub short_addresses: bool,
    /// Whether channels have 16 bits, two to a register.
    pub short_data: bool,
    /// Whether an atomic gives the old value.
    pub returns: bool,
}
