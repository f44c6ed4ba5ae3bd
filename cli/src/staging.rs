//! A private folder that offers our libraries under the names and paths that loaders accept.
//!
//! The loader wants exact file names, and searches a folder for every adapter, not just ours. `LD_PRELOAD`
//! and `UR_ADAPTERS_SEARCH_PATH` cannot carry every path. The installation may be read-only. The folder
//! outlives a run, because `urhip run` becomes the program and cannot clean up after it.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use urhip_settings::{cache_folder, make_private_folder};

pub struct Staging {
    root: PathBuf,
}

impl Staging {
    /// Opens the first usable folder of: the user's cache, `TMPDIR` and `/tmp`.
    pub fn open() -> Result<Self> {
        // SAFETY: `geteuid` has no preconditions.
        let user = unsafe { libc::geteuid() };
        let cache = cache_folder(|name| std::env::var_os(name));
        let temporary = [std::env::temp_dir(), "/tmp".into()].map(|base| base.join(format!("urhip-{user}")));
        let root = (cache.into_iter().chain(temporary))
            .find(|root| fits_in_a_list(root) && is_usable(root))
            .context("found no folder of this user's own to write in; set XDG_CACHE_HOME to one")?;
        Ok(Self { root })
    }

    /// The folder itself, in which `urhip setup` installs too.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns a file called `name` that holds `text`, alone in its folder.
    pub fn write(&self, text: &str, name: &str) -> Result<PathBuf> {
        let current = |staged: &Path| fs::read_to_string(staged).is_ok_and(|found| found == text);
        self.stage(text, name, current, |draft| fs::write(draft, text))
    }

    /// Returns a link to `library` called `name`, alone in its folder.
    pub fn link(&self, library: &Path, name: &str) -> Result<PathBuf> {
        let current = |staged: &Path| fs::read_link(staged).is_ok_and(|target| target == library);
        self.stage(library, name, current, |draft| symlink(library, draft))
    }

    /// Returns a copy of `library` called `name`, alone in its folder.
    /// A link would not do: the dynamic linker loads one file only once, whatever its names.
    pub fn copy(&self, library: &Path, name: &str) -> Result<PathBuf> {
        let stamp = |file: &Path| fs::metadata(file).and_then(|file| Ok((file.len(), file.modified()?)));
        let original = stamp(library).with_context(|| format!("cannot read {}", library.display()))?;
        let current = |staged: &Path| stamp(staged).is_ok_and(|copy| copy == original);
        self.stage(library, name, current, |draft| {
            io::copy(&mut fs::File::open(library)?, &mut fs::File::create_new(draft)?)?;
            fs::File::open(draft)?.set_modified(original.1)
        })
    }

    /// Replaces by renaming, as the ranks of a job all do this at once.
    fn stage(
        &self,
        origin: impl Hash,
        name: &str,
        current: impl Fn(&Path) -> bool,
        make: impl Fn(&Path) -> io::Result<()>,
    ) -> Result<PathBuf> {
        let mut key = DefaultHasher::new();
        (origin, name).hash(&mut key);
        let folder = self.root.join(format!("{:016x}", key.finish()));
        let staged = folder.join(name);
        if !current(&staged) {
            fs::create_dir_all(&folder)
                .and_then(|()| tempfile::Builder::new().make_in(&folder, make))
                .and_then(|draft| Ok(draft.persist(&staged)?))
                .with_context(|| format!("cannot write {}", staged.display()))?;
        }
        Ok(staged)
    }
}

/// Whether the path is free of what the loaders' lists take for a separator or a substitution.
pub fn fits_in_a_list(path: &Path) -> bool {
    path.is_absolute() && !path.as_os_str().as_bytes().iter().any(|byte| b" ,:;$".contains(byte))
}

/// Programs will load code from the folder, so one that another user could write to is refused.
fn is_usable(folder: &Path) -> bool {
    make_private_folder(folder).is_ok() && tempfile::tempfile_in(folder).is_ok()
}
