//! The program and the shared libraries that are loaded.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ops::Range;
use std::slice;

/// The releases whose image descriptors are known, each with its descriptors' version.
const KNOWN_LIBSYCL: [(&str, u16); 2] = [(".so.8", 2), (".so.9", 3)];
// The tags of a dynamic section.
const DT_NULL: usize = 0;
const DT_NEEDED: usize = 1;
const DT_STRTAB: usize = 5;

pub struct LoadedObject {
    /// Empty for the program.
    pub path: CString,
    /// The readable segments.
    pub segments: Vec<Range<usize>>,
    /// Those of them that can hold addresses: the ones that are relocated, or all if the object is never moved.
    pub data: Vec<Range<usize>>,
    /// The name under which it links libsycl.
    pub libsycl: Option<CString>,
}

/// Calls `visit` for each object until it returns true. Unlike `dladdr`, this does not wait for another thread's
/// constructors.
fn each(mut visit: &mut dyn FnMut(&libc::dl_phdr_info) -> bool) {
    unsafe extern "C" fn call(info: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: glibc passes a valid record, and the closure given below.
        unsafe { (*visit.cast::<&mut dyn FnMut(&libc::dl_phdr_info) -> bool>())(&*info).into() }
    }
    // SAFETY: the closure outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut visit).cast()) };
}

/// How many objects have ever been loaded.
pub fn load_count() -> u64 {
    let mut count = 0;
    each(&mut |info| {
        count = info.dlpi_adds;
        true
    });
    count
}

pub fn loaded() -> Vec<LoadedObject> {
    let mut objects = Vec::new();
    each(&mut |info| {
        // SAFETY: the object stays mapped while it is visited.
        objects.push(unsafe { LoadedObject::read(info) });
        false
    });
    objects
}

impl LoadedObject {
    unsafe fn read(info: &libc::dl_phdr_info) -> Self {
        // SAFETY: the record has the object's name and its program headers.
        let (path, headers) = unsafe {
            (CStr::from_ptr(info.dlpi_name), slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()))
        };
        let base = info.dlpi_addr as usize;
        let place = |header: &libc::Elf64_Phdr| {
            let start = base + header.p_vaddr as usize;
            start..start + header.p_filesz as usize
        };
        let readable = || {
            headers.iter().filter(|header| header.p_type == libc::PT_LOAD && header.p_flags & libc::PF_R != 0)
        };
        let data =
            readable().filter(|header| base == 0 || header.p_flags & libc::PF_W != 0).map(place).collect();
        let mut object =
            Self { path: path.into(), segments: readable().map(place).collect(), data, libsycl: None };
        if let Some(dynamic) = headers.iter().find(|header| header.p_type == libc::PT_DYNAMIC).map(place) {
            // SAFETY: the dynamic section is a list of tags and values.
            let entries =
                unsafe { slice::from_raw_parts(dynamic.start as *const [usize; 2], dynamic.len() / 16) };
            object.libsycl = object.needed_libsycl(base, entries);
        }
        object
    }

    fn needed_libsycl(&self, base: usize, entries: &[[usize; 2]]) -> Option<CString> {
        let values = |wanted| {
            let entries = entries.iter().take_while(|[tag, _]| *tag != DT_NULL);
            entries.filter(move |[tag, _]| *tag == wanted).map(|[_, value]| *value)
        };
        // glibc relocates the table's address, unless the section is read-only.
        let table = values(DT_STRTAB).next()?;
        let table = [table, table.wrapping_add(base)].into_iter().find(|address| self.holds(*address, 1))?;
        // SAFETY: each such value is the offset of a C string in the table.
        let mut names =
            values(DT_NEEDED).map(|offset| unsafe { CStr::from_ptr((table + offset) as *const c_char) });
        names.find(|name| descriptor_version(name).is_some()).map(CString::from)
    }

    pub fn holds(&self, address: usize, bytes: usize) -> bool {
        self.segments.iter().any(|segment| segment.contains(&address) && bytes <= segment.end - address)
    }

    /// Tells it from every other object that is loaded.
    pub fn start(&self) -> usize {
        self.segments.first().map_or(0, |segment| segment.start)
    }

    /// # Safety
    /// The object must still be loaded.
    pub unsafe fn has_string(&self, text: &CStr) -> bool {
        let text = text.to_bytes_with_nul();
        self.segments.iter().rev().any(|segment| {
            // SAFETY: the segment is mapped and readable.
            !unsafe { libc::memmem(segment.start as _, segment.len(), text.as_ptr().cast(), text.len()) }
                .is_null()
        })
    }
}

/// If the file is a libsycl that we know, the version of the image descriptors that it reads.
pub fn descriptor_version(path: &CStr) -> Option<u16> {
    let path = path.to_string_lossy();
    let release = path.rsplit('/').next()?.strip_prefix("libsycl")?.trim_start_matches("-preview");
    let is_release = |suffix: &str| {
        release.strip_prefix(suffix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    KNOWN_LIBSYCL.into_iter().find(|(suffix, _)| is_release(suffix)).map(|(_, version)| version)
}

/// Where the object that holds `address` starts.
pub fn owner_of(address: usize) -> Option<usize> {
    loaded().iter().find(|object| object.holds(address, 1)).map(LoadedObject::start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_known_releases_of_libsycl_are_recognised() {
        let names = [
            c"/a/libsycl.so.8",
            c"libsycl-preview.so.9.0.0",
            c"libsycl.so.7",
            c"libsycl.so.80",
            c"libsycl.so.10",
            c"libsycl-jit.so.8",
        ];
        assert_eq!(names.map(descriptor_version), [Some(2), Some(3), None, None, None, None]);
    }
}
