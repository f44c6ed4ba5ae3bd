//! Reads an object's program headers and dynamic section where they are mapped.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::{ptr, slice};

use libc::{Elf64_Phdr, Elf64_Rela, Elf64_Sym, dl_phdr_info};

// The tags of a dynamic section.
pub const DT_NULL: usize = 0;
const DT_NEEDED: usize = 1;
const DT_PLTRELSZ: usize = 2;
pub const DT_HASH: usize = 4;
pub const DT_STRTAB: usize = 5;
pub const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
pub const DT_STRSZ: usize = 10;
const DT_SONAME: usize = 14;
const DT_JMPREL: usize = 23;
const DT_RELACOUNT: usize = 0x6fff_fff9;
/// `R_X86_64_64`, `R_X86_64_GLOB_DAT` and `R_X86_64_JUMP_SLOT`, which store a symbol's address in a word.
const ADDRESS_RELOCATIONS: [u32; 3] = [1, 6, 7];
const SHN_UNDEF: u16 = 0;

/// A symbol that an object uses and does not define.
#[derive(Clone, Debug)]
pub struct Import {
    /// Without its version.
    pub name: CString,
    /// The words that the dynamic linker puts its address in: the GOT's, the PLT's and those of initialised data.
    pub(super) slots: Vec<usize>,
}

/// An object that cannot be unmapped, because [`find_map`] is visiting it. It may not be relocated yet.
pub struct Mapped<'visit>(&'visit dl_phdr_info);

/// The first answer of `visit`, which sees the objects in the order in which they were loaded.
pub fn find_map<T>(mut visit: impl FnMut(Mapped) -> Option<T>) -> Option<T> {
    type Step<'a> = &'a mut dyn FnMut(&dl_phdr_info) -> bool;
    unsafe extern "C" fn call(info: *mut dl_phdr_info, _: usize, step: *mut c_void) -> c_int {
        // SAFETY: glibc passes a valid record, and the closure given below.
        unsafe { (*step.cast::<Step>())(&*info).into() }
    }
    let mut outcome = Ok(None);
    let mut step: Step = &mut |info| {
        outcome = panic::catch_unwind(AssertUnwindSafe(|| visit(Mapped(info))));
        !matches!(outcome, Ok(None))
    };
    // SAFETY: the closure outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut step).cast()) };
    outcome.unwrap_or_else(|cause| panic::resume_unwind(cause))
}

impl Mapped<'_> {
    /// How many objects the process has ever loaded, and unloaded.
    pub fn counts(&self) -> (u64, u64) {
        (self.0.dlpi_adds, self.0.dlpi_subs)
    }

    /// Empty for the program.
    pub fn name(&self) -> &CStr {
        // SAFETY: the record has the object's name.
        unsafe { CStr::from_ptr(self.0.dlpi_name) }
    }

    /// What is added to the addresses in its file.
    pub fn bias(&self) -> usize {
        self.0.dlpi_addr as usize
    }

    /// Where the segments of this type are that have all of `flags`, as far as the file fills them.
    pub fn segments(&self, kind: u32, flags: u32) -> impl Iterator<Item = Range<usize>> {
        self.headers(kind).filter(move |header| header.p_flags & flags == flags).map(|header| {
            let start = self.bias().wrapping_add(header.p_vaddr as usize);
            start..start + header.p_filesz as usize
        })
    }

    /// What is made read-only once the object has been relocated.
    pub fn relro(&self) -> Range<usize> {
        self.headers(libc::PT_GNU_RELRO).next().map_or(0..0, |header| {
            let start = self.bias().wrapping_add(header.p_vaddr as usize);
            start..start + header.p_memsz as usize
        })
    }

    pub fn soname(&self) -> Option<&CStr> {
        self.string(self.value(DT_SONAME)?)
    }

    pub fn needed(&self) -> impl Iterator<Item = &CStr> {
        self.values(DT_NEEDED).filter_map(|offset| self.string(offset))
    }

    /// Every import has a relocation, so this needs no hash table to learn how many symbols there are.
    pub fn imports(&self, is_wanted: impl Fn(&CStr) -> bool) -> Vec<Import> {
        let (Some(symbols), Some(strings)) = (self.table(DT_SYMTAB), self.table(DT_STRTAB)) else {
            return Vec::new();
        };
        // The relative relocations come first, and a large library has a million.
        let data = self.relocations(DT_RELA, DT_RELASZ).iter().skip(self.value(DT_RELACOUNT).unwrap_or(0));
        let mut slots = Vec::new();
        for relocation in data.chain(self.relocations(DT_JMPREL, DT_PLTRELSZ)) {
            let (index, kind) = ((relocation.r_info >> 32) as usize, relocation.r_info as u32);
            if index == 0 || !ADDRESS_RELOCATIONS.contains(&kind) {
                continue;
            }
            // SAFETY: a relocation's symbol is in the table.
            let symbol = unsafe { &*symbols.cast::<Elf64_Sym>().add(index) };
            if symbol.st_shndx != SHN_UNDEF {
                continue;
            }
            // SAFETY: a symbol's name is a C string in the table of strings.
            let name = unsafe { CStr::from_ptr(strings.add(symbol.st_name as usize).cast()) };
            if is_wanted(name) {
                let slot = self.bias().wrapping_add(relocation.r_offset as usize);
                slots.push((name, (relocation.r_addend == 0).then_some(slot)));
            }
        }
        slots.sort_unstable();
        let import = |uses: &[(&CStr, Option<usize>)]| Import {
            name: uses[0].0.into(),
            slots: uses.iter().filter_map(|(_, slot)| *slot).collect(),
        };
        slots.chunk_by(|one, other| one.0 == other.0).map(import).collect()
    }

    fn headers(&self, kind: u32) -> impl Iterator<Item = &Elf64_Phdr> {
        // SAFETY: the record has the object's program headers.
        let headers = unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        headers.iter().filter(move |header| header.p_type == kind)
    }

    fn values(&self, wanted: usize) -> impl Iterator<Item = usize> {
        let entries = self.segments(libc::PT_DYNAMIC, 0).flat_map(|section| {
            let start = ptr::with_exposed_provenance::<[usize; 2]>(section.start);
            // SAFETY: the dynamic section is a list of tags and values.
            unsafe { slice::from_raw_parts(start, section.len() / size_of::<[usize; 2]>()) }
        });
        let entries = entries.take_while(|[tag, _]| *tag != DT_NULL);
        entries.filter(move |[tag, _]| *tag == wanted).map(|[_, value]| *value)
    }

    fn value(&self, tag: usize) -> Option<usize> {
        self.values(tag).next()
    }

    /// glibc adds the bias to a table's address, unless the dynamic section is read-only.
    fn table(&self, tag: usize) -> Option<*const u8> {
        let value = self.value(tag)?;
        let is_mapped =
            |address: &usize| self.segments(libc::PT_LOAD, libc::PF_R).any(|place| place.contains(address));
        [value, value.wrapping_add(self.bias())].into_iter().find(is_mapped).map(ptr::with_exposed_provenance)
    }

    fn string(&self, offset: usize) -> Option<&CStr> {
        // SAFETY: the callers pass the offset of a C string in the table.
        self.table(DT_STRTAB).map(|strings| unsafe { CStr::from_ptr(strings.add(offset).cast()) })
    }

    fn relocations(&self, table: usize, size: usize) -> &[Elf64_Rela] {
        self.table(table).zip(self.value(size)).map_or(&[], |(table, bytes)| {
            // SAFETY: the two tags give the place and the size of a list of relocations.
            unsafe { slice::from_raw_parts(table.cast(), bytes / size_of::<Elf64_Rela>()) }
        })
    }
}
