//! What is known of one loaded object.

use std::ffi::{CStr, OsStr};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};

use super::elf::{self, Import, Mapped};

/// Names one load of an object: a library that is opened again has a new id, even at the same address.
///
/// Where the dynamic linker's counts cannot rule that out, a library that stayed loaded gets a new id too. So what is
/// done once for each id must do no harm if it is done twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(u64);

/// A description, which stays valid after the object has been unloaded.
#[derive(Debug)]
pub struct Object {
    pub id: ObjectId,
    /// As the dynamic linker found it, so it may be relative. Empty for the program.
    pub path: PathBuf,
    pub soname: Option<String>,
    /// The names of the libraries that it links.
    pub needed: Vec<String>,
    /// The readable segments.
    pub segments: Vec<Range<usize>>,
    /// Those of them that are writable, at least until the object has been relocated.
    pub(super) writable: Vec<Range<usize>>,
    pub(super) relro: Range<usize>,
    bias: usize,
}

impl Object {
    pub(super) fn read(mapped: &Mapped) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let text = |name: &CStr| name.to_string_lossy().into_owned();
        Self {
            id: ObjectId(NEXT_ID.fetch_add(1, Ordering::Relaxed)),
            path: path_of(mapped).into(),
            soname: mapped.soname().map(text),
            needed: mapped.needed().map(text).collect(),
            segments: mapped.segments(libc::PT_LOAD, libc::PF_R).collect(),
            writable: mapped.segments(libc::PT_LOAD, libc::PF_W).collect(),
            relro: mapped.relro(),
            bias: mapped.bias(),
        }
    }

    pub(super) fn describes(&self, mapped: &Mapped) -> bool {
        self.bias == mapped.bias() && self.path.as_os_str() == path_of(mapped)
    }

    pub fn is_program(&self) -> bool {
        self.path.as_os_str().is_empty()
    }

    /// oneMKL's licence forbids altering it.
    pub fn is_onemkl(&self) -> bool {
        self.name().starts_with("libmkl_")
    }

    /// The name that others link it by: its soname, or else its file's.
    pub fn name(&self) -> &str {
        self.soname.as_deref().or_else(|| self.path.file_name()?.to_str()).unwrap_or_default()
    }

    pub fn holds(&self, address: usize, bytes: usize) -> bool {
        self.segments.iter().any(|segment| segment.contains(&address) && bytes <= segment.end - address)
    }

    /// The segments that can hold addresses: those that are relocated, or all if the object is never moved.
    pub fn data(&self) -> &[Range<usize>] {
        if self.bias == 0 { &self.segments } else { &self.writable }
    }

    /// The imports whose names are wanted, in the order of their names. None if it has been unloaded.
    pub fn imports(&self, is_wanted: impl Fn(&CStr) -> bool) -> Vec<Import> {
        self.while_mapped(|mapped| mapped.imports(&is_wanted)).unwrap_or_default()
    }

    /// Whether the text is among its constants.
    pub fn has_string(&self, text: &CStr) -> bool {
        let text = text.to_bytes_with_nul();
        let has = |segment: Range<usize>| {
            let start = ptr::with_exposed_provenance(segment.start);
            // SAFETY: the segment is mapped and readable.
            !unsafe { libc::memmem(start, segment.len(), text.as_ptr().cast(), text.len()) }.is_null()
        };
        self.while_mapped(|mapped| mapped.segments(libc::PT_LOAD, libc::PF_R).any(has)) == Some(true)
    }

    fn while_mapped<T>(&self, read: impl Fn(&Mapped) -> T) -> Option<T> {
        elf::find_map(|mapped| self.describes(&mapped).then(|| read(&mapped)))
    }
}

fn path_of<'a>(mapped: &'a Mapped) -> &'a Path {
    Path::new(OsStr::from_bytes(mapped.name().to_bytes()))
}
