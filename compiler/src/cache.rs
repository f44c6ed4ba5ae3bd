//! Compiled kernels on disk, shared by all of a user's processes.
//!
//! An entry appears by a rename, and begins with a hash of its key and its code. So whatever goes wrong, a reader gets
//! the right code or none. The entries are spread over 16 folders, each with its share of the bound, so that making
//! room looks at few of them. Locks serve only to save work: nothing relies on them.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};
use urhip_settings::{is_private, make_private_folder};

const FOLDERS: u64 = 16;
const HASH_BYTES: usize = 32;

#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
    bytes_per_folder: u64,
}

/// Tells other processes that an entry is being compiled. It is one byte of a file that stays empty, and is unlocked
/// when it is dropped or its process ends.
pub(crate) struct EntryLock {
    file: File,
    place: i64,
}

impl EntryLock {
    /// Waits until this process has it, or a signal comes. Some network file systems have no locks, and give an error.
    pub fn lock(&self) -> io::Result<()> {
        let (l_type, l_whence) = (libc::F_WRLCK as i16, libc::SEEK_SET as i16);
        let byte = libc::flock { l_type, l_whence, l_start: self.place, l_len: 1, l_pid: 0 };
        // SAFETY: the call reads the struct.
        match unsafe { libc::fcntl(self.file.as_raw_fd(), libc::F_SETLKW, &byte) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

pub fn key(parts: &[&[u8]]) -> String {
    let hash = parts
        .iter()
        .fold(Sha256::new(), |hash, part| hash.chain_update(part.len().to_le_bytes()).chain_update(part));
    format!("{:x}", hash.finalize())
}

fn seal(key: &str, code: &[u8]) -> [u8; HASH_BYTES] {
    Sha256::new().chain_update(key).chain_update(code).finalize().into()
}

impl Cache {
    /// Opens or makes the folder. Fails if another user could write to it.
    pub fn open(root: PathBuf, max_bytes: u64) -> io::Result<Self> {
        make_private_folder(&root)?;
        Ok(Self { root, bytes_per_folder: max_bytes / FOLDERS })
    }

    pub(crate) fn place_and_bound(&self) -> (&Path, u64) {
        (&self.root, self.bytes_per_folder * FOLDERS)
    }

    /// Whether the entry has been written, and not dropped since.
    pub fn holds(&self, key: &str) -> bool {
        self.folder(key).join(key).is_file()
    }

    pub(crate) fn entry_lock(&self, key: &str) -> io::Result<EntryLock> {
        let mut options = File::options();
        options.write(true).create(true).mode(0o600).custom_flags(libc::O_NONBLOCK);
        // Old versions of NFS have offsets of 31 bits.
        let place = i64::from_str_radix(&key[..7], 16).map_err(io::Error::other)?;
        Ok(EntryLock { file: options.open(self.root.join("locks"))?, place })
    }

    fn folder(&self, key: &str) -> PathBuf {
        self.root.join(&key[..1])
    }

    pub(crate) fn read(&self, key: &str) -> Option<Vec<u8>> {
        let mut file = File::options()
            .read(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(self.folder(key).join(key))
            .ok()?;
        file.metadata()
            .ok()
            .filter(|entry| entry.is_file() && is_private(entry) && entry.len() <= self.bytes_per_folder)?;
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        let (hash, code) = entry.split_first_chunk()?;
        // The entries that were used longest ago go first.
        let _ = file.set_modified(SystemTime::now());
        (*hash == seal(key, code)).then(|| code.into())
    }

    /// A failure costs the next run a compile, and nothing else.
    pub(crate) fn write(&self, key: &str, code: &[u8]) {
        let folder = self.folder(key);
        let _ = self.make_room(&folder, (HASH_BYTES + code.len()) as u64).and_then(|()| {
            let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
            draft.write_all(&[&seal(key, code), code].concat())?;
            Ok(draft.persist(folder.join(key))?)
        });
    }

    /// The draft of a process that was killed counts as an entry, and goes in its turn.
    fn make_room(&self, folder: &Path, bytes: u64) -> io::Result<()> {
        let on_disk = |bytes: u64| bytes.next_multiple_of(4096);
        let mut room = self.bytes_per_folder.checked_sub(on_disk(bytes)).ok_or(ErrorKind::FileTooLarge)?;
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let describe = |entry: fs::DirEntry| {
            let file = entry.metadata().ok()?;
            Some((file.modified().ok()?, on_disk(file.len()), entry.path()))
        };
        let mut entries = Vec::from_iter(fs::read_dir(folder)?.flatten().filter_map(describe));
        entries.sort();
        for (_, size, path) in entries.into_iter().rev() {
            match room.checked_sub(size) {
                Some(left) => room = left,
                None => drop(fs::remove_file(path)),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::thread;
    use std::time::Duration;

    use super::*;

    fn cache(max_bytes: u64) -> (tempfile::TempDir, Cache) {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::open(folder.path().join("urhip/kernels"), max_bytes).unwrap();
        (folder, cache)
    }

    fn bytes_in(cache: &Cache) -> u64 {
        let entries = fs::read_dir(&cache.root)
            .unwrap()
            .flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap());
        entries.map(|entry| entry.unwrap().metadata().unwrap().len()).sum()
    }

    #[test]
    fn a_key_tells_where_its_parts_end() {
        assert_ne!(key(&[b"ab", b"c"]), key(&[b"a", b"bc"]));
    }

    #[test]
    fn an_entry_that_is_cut_short_changed_or_misplaced_is_a_miss_and_is_written_again() {
        let (_folder, cache) = cache(1 << 20);
        cache.write("a1", b"some code");
        let path = cache.folder("a1").join("a1");
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            for damaged in [&whole[..at], &changed] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(cache.read("a1"), None);
            }
        }
        cache.write("a1", b"some code");
        assert_eq!(cache.read("a1").unwrap(), b"some code");
        fs::rename(&path, path.with_file_name("a2")).unwrap();
        assert_eq!(cache.read("a2"), None);
    }

    #[test]
    fn the_bound_holds_and_drafts_that_were_left_behind_count() {
        let (_folder, cache) = cache(1 << 20);
        cache.write("a", b"first");
        fs::write(cache.folder("a").join(".tmpLeft"), vec![0; 1 << 20]).unwrap();
        (0..500u32).for_each(|number| cache.write(&key(&[&number.to_le_bytes()]), &[7; 8000]));
        assert!((1 << 19..=1 << 20).contains(&bytes_in(&cache)), "{}", bytes_in(&cache));
        cache.write("b", &[7; 1 << 20]);
        assert_eq!(cache.read("b"), None);
    }

    #[test]
    fn the_entry_that_was_used_longest_ago_goes_first() {
        let (_folder, cache) = cache(FOLDERS * 2 * 4096);
        for (name, age) in [("a1", 200), ("a2", 100)] {
            cache.write(name, b"code");
            let entry = File::open(cache.folder(name).join(name)).unwrap();
            entry.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        cache.read("a1").unwrap();
        cache.write("a3", b"code");
        assert_eq!(["a1", "a2", "a3"].map(|name| cache.read(name).is_some()), [true, false, true]);
    }

    #[test]
    fn readers_beside_writers_get_the_right_code_or_none() {
        let (_folder, cache) = cache(FOLDERS * 3 * 4096);
        let share = |first: u8| {
            let read = |number: u8| {
                let name = format!("a{number}");
                cache.write(&name, &[number; 3000]);
                cache.read(&name).inspect(|code| assert_eq!(*code, [number; 3000]))
            };
            (first..first + 200).filter_map(|turn| read(turn % 5)).count()
        };
        let hits: usize = thread::scope(|scope| {
            [0, 1, 2, 3]
                .map(|first| scope.spawn(move || share(first)))
                .map(|hits| hits.join().unwrap())
                .iter()
                .sum()
        });
        assert!(hits > 0);
    }

    #[test]
    fn a_folder_that_takes_no_files_only_misses() {
        let (_folder, cache) = cache(1 << 20);
        fs::write(cache.folder("a1"), "a file, where a folder belongs").unwrap();
        cache.write("a1", b"code");
        assert_eq!(cache.read("a1"), None);
    }

    #[test]
    fn what_others_could_have_written_is_not_used() {
        let (_folder, cache) = cache(1 << 20);
        cache.write("a1", b"code");
        let path = cache.folder("a1").join("a1");
        assert_eq!(
            [&cache.root, &path].map(|path| fs::metadata(path).unwrap().mode() & 0o777),
            [0o700, 0o600]
        );
        fs::set_permissions(path, Permissions::from_mode(0o666)).unwrap();
        assert_eq!(cache.read("a1"), None);
        fs::set_permissions(&cache.root, Permissions::from_mode(0o777)).unwrap();
        assert_eq!(
            Cache::open(cache.root, 1 << 20).err().map(|cause| cause.kind()),
            Some(ErrorKind::PermissionDenied)
        );
    }
}
