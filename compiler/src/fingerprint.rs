//! Tells one build of a library from every other, for the cache's keys.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use object::LittleEndian;
use object::elf::{ELF_NOTE_GNU, FileHeader64, NT_GNU_BUILD_ID};
use object::read::elf::{FileHeader, ProgramHeader};

/// Linkers put the notes right after the headers.
const START_BYTES: u64 = 16 << 10;

/// A build ID is the same in every copy, so machines that each have their own can share a cache. Without one, the
/// file's path and time must do.
pub fn of(library: &Path) -> String {
    let file = fs::metadata(library).ok();
    let size = file.as_ref().map(MetadataExt::size);
    match build_id(library) {
        Some(id) => format!("{id:x?} {size:?}\n"),
        None => {
            let time = file.map(|file| (file.mtime(), file.mtime_nsec()));
            format!("{:?} {size:?} {time:?}\n", fs::canonicalize(library).ok())
        }
    }
}

fn build_id(library: &Path) -> Option<Vec<u8>> {
    let mut start = Vec::new();
    library.is_file().then(|| File::open(library))?.ok()?.take(START_BYTES).read_to_end(&mut start).ok()?;
    let segments = FileHeader64::parse(&*start).ok()?.program_headers(LittleEndian, &*start).ok()?;
    let notes = segments.iter().filter_map(|segment| segment.notes(LittleEndian, &*start).ok()?);
    let mut notes = notes.flat_map(|notes| notes.map_while(Result::ok));
    let id =
        notes.find(|note| note.name() == ELF_NOTE_GNU && note.n_type(LittleEndian) == NT_GNU_BUILD_ID)?;
    Some(id.desc().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_of_a_build_are_alike_and_other_builds_are_not() {
        let folder = tempfile::tempdir().unwrap();
        let with = |name: &str, bytes: &[u8]| {
            fs::write(folder.path().join(name), bytes).unwrap();
            of(&folder.path().join(name))
        };
        let shell = Path::new("/bin/sh");
        let (mut bytes, id) = (fs::read(shell).unwrap(), build_id(shell).unwrap());
        assert_eq!(with("copy", &bytes), of(shell));
        let place = memchr::memmem::find(&bytes, &id).unwrap();
        bytes[place] ^= 1;
        assert_ne!(with("copy", &bytes), of(shell));
        assert_ne!(with("one", b"no build ID"), with("other", b"no build ID"));
    }
}
