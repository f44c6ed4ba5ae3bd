//! Reads a code object: a shared ELF library.

use std::ops::Range;

use object::elf;
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{LittleEndian, Object, ObjectSymbol, ObjectSymbolTable, RelocationFlags, RelocationTarget};

use crate::status::{Result, Status, require};

/// Bounds the memory that a malformed header can claim.
const MAX_LOADED_SIZE: u64 = 1 << 32;
const KERNEL_DESCRIPTOR_SIZE: u64 = 64;

const MACHINE_MASK: u32 = 0xff;

const R_AMDGPU_NONE: u32 = 0;
const R_AMDGPU_ABS32_LO: u32 = 1;
const R_AMDGPU_ABS32_HI: u32 = 2;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_ABS32: u32 = 6;
const R_AMDGPU_RELATIVE64: u32 = 13;

const MALFORMED: Status = Status::INVALID_CODE_OBJECT;

/// Every offset in here, with its length, lies within `size`.
pub struct CodeObject<'a> {
    /// Once loaded, in bytes.
    pub size: u64,
    /// The rest is zeros.
    pub segments: Vec<Segment<'a>>,
    pub code: Segment<'a>,
    pub definitions: Vec<Definition<'a>>,
    pub relocations: Vec<Relocation<'a>>,
}

#[derive(Clone, Copy, Default)]
pub struct Segment<'a> {
    pub offset: u64,
    pub bytes: &'a [u8],
}

pub struct Definition<'a> {
    pub name: &'a str,
    pub offset: u64,
    pub size: u64,
    pub meaning: Meaning,
}

#[derive(Clone, Copy)]
pub enum Meaning {
    Variable { constant: bool },
    Kernel(Descriptor),
}

/// What HSA tells of a kernel descriptor.
#[derive(Clone, Copy)]
pub struct Descriptor {
    pub group_segment_size: u32,
    pub private_segment_size: u32,
    pub kernarg_size: u32,
    pub dynamic_stack: bool,
}

pub struct Relocation<'a> {
    pub offset: u64,
    pub target: Referent<'a>,
    addend: i64,
    /// The bytes of the target's address that are written.
    part: Range<usize>,
}

pub enum Referent<'a> {
    /// An offset in this object.
    Own(u64),
    Absolute(u64),
    External(&'a str),
}

impl Relocation<'_> {
    /// What to write, given the address of the target.
    pub fn bytes(&self, target: u64) -> Vec<u8> {
        target.wrapping_add_signed(self.addend).to_le_bytes()[self.part.clone()].to_vec()
    }
}

type Elf<'a> = ElfFile64<'a, LittleEndian>;

impl<'a> CodeObject<'a> {
    /// It must be for one of `machines`.
    pub fn parse(bytes: &'a [u8], machines: &[u32]) -> Result<Self> {
        let file = Elf::parse(bytes).map_err(|_| MALFORMED)?;
        let header = file.elf_header();
        require(header.e_machine(LittleEndian) == elf::EM_AMDGPU, MALFORMED)?;
        require(header.e_type(LittleEndian) == elf::ET_DYN, MALFORMED)?;
        require(
            machines.contains(&(header.e_flags(LittleEndian).0 & MACHINE_MASK)),
            Status::INCOMPATIBLE_ARGUMENTS,
        )?;

        let mut object = Self {
            size: 0,
            segments: Vec::new(),
            code: Segment::default(),
            definitions: Vec::new(),
            relocations: Vec::new(),
        };
        let writable = object.read_segments(&file)?;
        object.read_definitions(&file, &writable)?;
        object.read_relocations(&file)?;
        Ok(object)
    }

    /// Returns the offsets that are writable.
    fn read_segments(&mut self, file: &Elf<'a>) -> Result<Vec<Range<u64>>> {
        let mut writable = Vec::new();
        for header in file.elf_program_headers().iter().filter(|it| it.p_type(LittleEndian) == elf::PT_LOAD) {
            let (offset, size) = (header.p_vaddr(LittleEndian), header.p_memsz(LittleEndian));
            let bytes = header.data(LittleEndian, file.data()).map_err(|()| MALFORMED)?;
            // ELF lists loadable segments in ascending order.
            require(offset >= self.size && bytes.len() as u64 <= size, MALFORMED)?;
            self.size = offset.checked_add(size).filter(|&end| end <= MAX_LOADED_SIZE).ok_or(MALFORMED)?;
            self.segments.push(Segment { offset, bytes });
            if header.p_flags(LittleEndian).contains(elf::PF_X) {
                require(self.code.bytes.is_empty(), MALFORMED)?;
                self.code = Segment { offset, bytes };
            }
            if header.p_flags(LittleEndian).contains(elf::PF_W) {
                writable.push(offset..self.size);
            }
        }
        require(self.size > 0, MALFORMED)?;
        Ok(writable)
    }

    fn read_definitions(&mut self, file: &Elf<'a>, writable: &[Range<u64>]) -> Result {
        for symbol in file.dynamic_symbols() {
            if symbol.elf_symbol().st_type() != elf::STT_OBJECT || symbol.section_index().is_none() {
                continue;
            }
            let (name, offset, size) =
                (symbol.name().map_err(|_| MALFORMED)?, symbol.address(), symbol.size());
            self.require_inside(offset, size)?;
            let meaning = if name.ends_with(".kd") {
                Meaning::Kernel(self.descriptor(offset).ok_or(MALFORMED)?)
            } else {
                Meaning::Variable { constant: !writable.iter().any(|range| range.contains(&offset)) }
            };
            self.definitions.push(Definition { name, offset, size, meaning });
        }
        Ok(())
    }

    fn descriptor(&self, offset: u64) -> Option<Descriptor> {
        const USES_DYNAMIC_STACK: u32 = 1 << 11;
        let segment = self.segments.iter().rfind(|segment| segment.offset <= offset)?;
        let start = offset - segment.offset;
        let (words, _) =
            segment.bytes.get(start as usize..(start + KERNEL_DESCRIPTOR_SIZE) as usize)?.as_chunks();
        let word = |index: usize| u32::from_le_bytes(words[index]);
        Some(Descriptor {
            group_segment_size: word(0),
            private_segment_size: word(1),
            kernarg_size: word(2),
            dynamic_stack: word(14) & USES_DYNAMIC_STACK != 0,
        })
    }

    fn read_relocations(&mut self, file: &Elf<'a>) -> Result {
        for (offset, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let RelocationFlags::Elf { r_type } = relocation.flags() else { return Err(MALFORMED) };
            let part = match r_type.0 {
                R_AMDGPU_NONE => continue,
                R_AMDGPU_ABS32_LO | R_AMDGPU_ABS32 => 0..4,
                R_AMDGPU_ABS32_HI => 4..8,
                R_AMDGPU_ABS64 | R_AMDGPU_RELATIVE64 => 0..8,
                _ => return Err(MALFORMED),
            };
            self.require_inside(offset, part.len() as u64)?;
            let target = match relocation.target() {
                _ if r_type.0 == R_AMDGPU_RELATIVE64 => Referent::Own(0),
                RelocationTarget::Symbol(index) => {
                    let symbols = file.dynamic_symbol_table().ok_or(MALFORMED)?;
                    let symbol = symbols.symbol_by_index(index).map_err(|_| MALFORMED)?;
                    if symbol.is_undefined() {
                        Referent::External(symbol.name().map_err(|_| MALFORMED)?)
                    } else if symbol.section_index().is_some() {
                        Referent::Own(symbol.address())
                    } else {
                        Referent::Absolute(symbol.address())
                    }
                }
                _ => Referent::Absolute(0),
            };
            self.relocations.push(Relocation { offset, target, addend: relocation.addend(), part });
        }
        Ok(())
    }

    fn require_inside(&self, offset: u64, size: u64) -> Result {
        require(offset.saturating_add(size) <= self.size, MALFORMED)
    }
}
