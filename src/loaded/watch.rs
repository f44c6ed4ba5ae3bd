//! Notices each library that is opened, before its constructors run.
//!
//! A library's `_init` calls `__gmon_start__` if anything defines it. That is a hook for gprof, which the C library's
//! start files put into every object. It is looked up in the global scope, even under `RTLD_DEEPBIND`. So one definition
//! there sees every `dlopen`, whoever calls it, and changes nothing in how libraries are found.
//!
//! The adapter cannot join the global scope itself, where its exports would hide the loader's functions of the same
//! names. A library of no code, made in memory, stands there for it.

use std::ffi::{CStr, c_void};
use std::fs::{self, File};
use std::io::{self, Write};
use std::mem;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::OnceLock;

use libc::{Elf64_Ehdr, Elf64_Phdr, Elf64_Sym};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

use super::elf::{DT_HASH, DT_NULL, DT_STRSZ, DT_STRTAB, DT_SYMTAB};
use super::list;
use super::pinned::Pinned;

const HOOK: &CStr = c"__gmon_start__";
/// The function of the library that `urhip run` preloads, which takes a [`Watcher`].
const PRELOADED: &CStr = c"urhip_watch_libraries";

/// Takes an address in a library that is being initialised. The libraries that it links have been. The thread holds the
/// dynamic linker's lock.
pub type Watcher = extern "C" fn(*const c_void);

static WATCHER: OnceLock<Watcher> = OnceLock::new();

/// From now on, calls `watcher` once or more for each library that is opened. Only the first call has an effect.
///
/// It fails if the program has a `__gmon_start__` of its own, as one built with `-pg` does, or if there is no `/proc`.
/// Under `urhip run` it does not, and SYCL's libraries are then still seen.
pub fn watch(watcher: Watcher) -> io::Result<()> {
    if WATCHER.set(watcher).is_err() {
        return Ok(());
    }
    // glibc has a global scope only in the program's namespace.
    let program =
        list::objects().first().filter(|first| first.is_program()).and_then(|first| Pinned::new(first));
    let program = program.ok_or_else(|| io::Error::other("the adapter was opened with dlmopen"))?;
    let hooked = match program.symbol(HOOK) {
        Some(_) => Err(io::Error::other("the program was built with -pg")),
        None => define_hook(),
    };
    let Some(preloaded) = program.symbol(PRELOADED) else { return hooked };
    // SAFETY: this is the function's type, and the adapter is never unloaded.
    unsafe { mem::transmute::<*mut c_void, unsafe extern "C" fn(Watcher)>(preloaded.as_ptr())(watcher) };
    Ok(())
}

/// Passes its return address on.
#[unsafe(naked)]
extern "C" fn hook() {
    extern "C" fn called_from(address: *const c_void) {
        WATCHER.get().inspect(|watcher| watcher(address));
    }
    std::arch::naked_asm!("endbr64", "mov rdi, [rsp]", "jmp {}", sym called_from)
}

fn define_hook() -> io::Result<()> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"urhip".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    let library = HookLibrary::new();
    // SAFETY: the struct has no padding.
    file.write_all(unsafe {
        std::slice::from_raw_parts((&raw const library).cast(), size_of_val(&library))
    })?;
    // A debugger opens this path too, and would take `self` for itself.
    let path = fs::canonicalize("/proc/self/fd")?.join(file.as_raw_fd().to_string());
    // SAFETY: the library has no code.
    let library = unsafe { Library::open(Some(&path), RTLD_NOW | RTLD_GLOBAL) }.map_err(io::Error::other)?;
    // The dynamic linker knows a library by its path, so the descriptor must never name another.
    mem::forget((file, library));
    Ok(())
}

/// A whole shared library, which defines [`HOOK`] as the absolute address of [`hook`].
#[repr(C)]
struct HookLibrary {
    header: Elf64_Ehdr,
    segments: [Elf64_Phdr; 3],
    dynamic: [[usize; 2]; 5],
    symbols: [Elf64_Sym; 2],
    /// The numbers of buckets and of symbols, the one bucket, the ends of the chains, and padding.
    hash_table: [u32; 6],
    strings: [u8; 16],
}

impl HookLibrary {
    fn new() -> Self {
        const GLOBAL_FUNCTION: u8 = 0x12;
        const SHN_ABS: u16 = 0xfff1;
        let segment = |p_type, offset: usize, bytes: usize| Elf64_Phdr {
            p_type,
            p_flags: libc::PF_R | libc::PF_W,
            p_offset: offset as u64,
            p_vaddr: offset as u64,
            p_paddr: offset as u64,
            p_filesz: bytes as u64,
            p_memsz: bytes as u64,
            p_align: if p_type == libc::PT_LOAD { 4096 } else { 8 },
        };
        let null = Elf64_Sym { st_name: 0, st_info: 0, st_other: 0, st_shndx: 0, st_value: 0, st_size: 0 };
        let st_value = hook as extern "C" fn() as usize as u64;
        let mut strings = [0; 16];
        strings[1..].copy_from_slice(HOOK.to_bytes_with_nul());
        Self {
            header: Elf64_Ehdr {
                // 64 bits, little-endian, version 1.
                e_ident: *b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0",
                e_type: libc::ET_DYN,
                e_machine: libc::EM_X86_64,
                e_version: 1,
                e_entry: 0,
                e_phoff: mem::offset_of!(Self, segments) as u64,
                e_shoff: 0,
                e_flags: 0,
                e_ehsize: size_of::<Elf64_Ehdr>() as u16,
                e_phentsize: size_of::<Elf64_Phdr>() as u16,
                e_phnum: 3,
                e_shentsize: 0,
                e_shnum: 0,
                e_shstrndx: 0,
            },
            segments: [
                segment(libc::PT_LOAD, 0, size_of::<Self>()),
                segment(libc::PT_DYNAMIC, mem::offset_of!(Self, dynamic), size_of::<[[usize; 2]; 5]>()),
                // Without this, the dynamic linker would make the stacks executable.
                segment(libc::PT_GNU_STACK, 0, 0),
            ],
            dynamic: [
                [DT_HASH, mem::offset_of!(Self, hash_table)],
                [DT_SYMTAB, mem::offset_of!(Self, symbols)],
                [DT_STRTAB, mem::offset_of!(Self, strings)],
                [DT_STRSZ, strings.len()],
                [DT_NULL, 0],
            ],
            symbols: [
                null,
                Elf64_Sym { st_name: 1, st_info: GLOBAL_FUNCTION, st_shndx: SHN_ABS, st_value, ..null },
            ],
            hash_table: [1, 2, 1, 0, 0, 0],
            strings,
        }
    }
}
