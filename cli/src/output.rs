//! The files that `urhip run` has a program write. Each MPI rank has its own.
//!
//! Nothing here changes a file, since the program may yet fail to start. Once it has started, the preloaded library
//! empties them, so that an old result cannot pass for new.

use std::ffi::{CString, OsStr, OsString};
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::libraries::executable;

/// With a number after it, names a file to empty. See `preload/src/outputs.rs`.
const EMPTY_AT_START: &str = "URHIP_RUN_OUTPUT_";
/// Where launchers give a process's rank. An MPI's own comes first, since Slurm's may be that of `mpirun` itself.
const RANK_VARIABLES: [&str; 7] = [
    "OMPI_COMM_WORLD_RANK",
    "PMI_RANK",
    "PMIX_RANK",
    "MV2_COMM_WORLD_RANK",
    "PALS_RANKID",
    "FLUX_TASK_RANK",
    "SLURM_PROCID",
];
/// Where most of them give the number of ranks.
const SIZE_VARIABLES: [&str; 5] =
    ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "FLUX_JOB_SIZE", "SLURM_STEP_NUM_TASKS"];

/// What is the same for all of a file's names.
#[derive(PartialEq)]
enum Identity {
    Existing {
        device: u64,
        inode: u64,
    },
    /// Where it will be made.
    Missing(PathBuf),
}

impl Identity {
    /// A pipe or a device has none: to write to it destroys nothing.
    fn of(path: &Path) -> Option<Self> {
        match path.metadata() {
            Ok(found) => found.is_file().then(|| Self::Existing { device: found.dev(), inode: found.ino() }),
            Err(_) => place_of_new_file(path).ok().map(Self::Missing),
        }
    }
}

/// The files of one run, with what each is for.
pub struct Files {
    in_use: Vec<(Identity, String)>,
    to_empty: Vec<PathBuf>,
}

impl Files {
    /// Starts with the program, and every file that one of its arguments may name.
    pub fn of(program: &Command) -> Self {
        let mut files = Self { in_use: Vec::new(), to_empty: Vec::new() };
        files.protect(Path::new("/dev/stdin"), "the program's standard input");
        executable(program.get_program()).inspect(|path| files.protect(path, "the program"));
        for argument in program.get_args() {
            let role = format!("the program's argument {}", argument.display());
            // `--input=FILE` and `@FILE` name files too, and a launcher looks for its program on PATH.
            let value =
                argument.as_bytes().splitn(2, |byte| b"=@".contains(byte)).nth(1).map(OsStr::from_bytes);
            let paths = [Some(argument.into()), value.map(PathBuf::from), executable(argument)];
            paths.iter().flatten().for_each(|path| files.protect(path, &role));
        }
        files
    }

    /// Keeps every output from being this file.
    pub fn protect(&mut self, path: &Path, role: &str) {
        self.in_use.extend(Identity::of(path).map(|file| (file, role.into())));
    }

    /// Refuses an output that would overwrite another of the run's files.
    pub fn reserve(&mut self, option: &str, path: &Path) -> Result<()> {
        self.refuse_if_in_use(option, path)?;
        // The outputs may share the standard output, wherever that leads.
        if !is_descriptor(path) {
            self.protect(path, &format!("the {option} file"));
        }
        Ok(())
    }

    fn refuse_if_in_use(&self, option: &str, path: &Path) -> Result<()> {
        let file = Identity::of(path);
        if let Some((_, role)) = self.in_use.iter().find(|(other, _)| Some(other) == file.as_ref()) {
            bail!("the {option} file {} is also {role}; give {option} another name", path.display());
        }
        Ok(())
    }

    /// Chooses this process's own file. It is checked now, so that a bad path fails before a long run. The path is
    /// made absolute because the program may change its folder.
    pub fn output(&mut self, option: &str, path: &Path) -> Result<PathBuf> {
        let cannot_write = || format!("cannot write the {option} file {}", path.display());
        let path = urhip_settings::path(path.as_os_str()).with_context(cannot_write)?;
        // All ranks refuse, not only the one that would keep the name.
        self.refuse_if_in_use(option, &path)?;
        let own = own_file(&path).with_context(cannot_write)?;
        let chosen = path::absolute(own.as_ref().unwrap_or(&path)).with_context(cannot_write)?;
        self.reserve(option, &chosen)?;
        self.to_empty.extend(own.map(|_| chosen.clone()));
        Ok(chosen)
    }

    /// Has the outputs emptied when the program starts. `parent` is the process whose child it will be.
    pub fn empty_at_start(&self, program: &mut Command, parent: u32) {
        for (index, path) in self.to_empty.iter().enumerate() {
            let request = [format!("{parent}:").as_ref(), path.as_os_str()].join(OsStr::new(""));
            program.env(format!("{EMPTY_AT_START}{index}"), request);
        }
    }
}

/// Such a name may lead to a regular file, but its folder is no place for another.
fn is_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|name| path.starts_with(name))
}

/// The regular file that this process will write in place of `path`, unless that is a pipe or a device.
fn own_file(path: &Path) -> io::Result<Option<PathBuf>> {
    match path.metadata() {
        Ok(found) if found.is_dir() => return Err(ErrorKind::IsADirectory.into()),
        // It is not opened: to close a named pipe would tell its reader that all is over.
        Ok(found) if !found.is_file() || is_descriptor(path) => return Ok(None),
        _ => {}
    }
    let mut own = rank_and_size().map_or_else(|| path.into(), |(rank, size)| path_of_rank(path, rank, size));
    // The adapter locks a timeline while it writes it.
    if File::open(&own).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))) {
        own = with_label(&own, &std::process::id().to_string());
    }
    match check_access(&own, libc::W_OK) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            check_access(&place_of_new_file(&own)?.with_file_name("."), libc::W_OK | libc::X_OK)
        }
        outcome => outcome,
    }
    .map(|()| Some(own))
}

fn check_access(path: &Path, mode: i32) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the path is a C string.
    if unsafe { libc::access(path.as_ptr(), mode) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Where opening `path` would make a file, with every link followed.
fn place_of_new_file(path: &Path) -> io::Result<PathBuf> {
    /// As Linux follows.
    const MOST_LINKS: usize = 40;
    let mut path = path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path = path.with_file_name(target);
    }
    let name = path.file_name().filter(|_| !path.as_os_str().as_bytes().ends_with(b"/"));
    Ok(path.with_file_name(".").canonicalize()?.join(name.ok_or(ErrorKind::IsADirectory)?))
}

fn rank_and_size() -> Option<(u32, u32)> {
    let first = |names: &[&str]| names.iter().find_map(|name| std::env::var(name).ok()?.trim().parse().ok());
    let (rank, size) = (first(&RANK_VARIABLES)?, first(&SIZE_VARIABLES));
    // Slurm gives a batch script the rank 0, though it runs alone.
    let is_batch_script =
        size.is_none() && first(&RANK_VARIABLES[..RANK_VARIABLES.len() - 1]).is_none() && rank == 0;
    (!is_batch_script).then_some((rank, size.unwrap_or(u32::MAX)))
}

/// One rank keeps the name, and the others add their numbers to it. All of them agree on which, so none can take
/// another's file.
///
/// It is the last rank that the file's name or its folder's mentions, or else rank 0. So a name that is already each
/// rank's own, such as `stats-$PMI_RANK.json`, stays as it is.
fn path_of_rank(path: &Path, rank: u32, size: u32) -> PathBuf {
    let mentioned = path.iter().rev().take(2).find_map(|name| {
        let name = name.to_string_lossy();
        let numbers = name.rsplit(|letter: char| !letter.is_ascii_digit());
        numbers.filter_map(|number| number.parse().ok()).find(|number| *number < size)
    });
    if mentioned.unwrap_or(0) == rank { path.into() } else { with_label(path, &format!("rank{rank}")) }
}

/// `app.json` becomes `app.LABEL.json`.
fn with_label(path: &Path, label: &str) -> PathBuf {
    let mut extension = OsString::from(label);
    extension.extend(path.extension().into_iter().flat_map(|old| [".".as_ref(), old]));
    path.with_extension(extension)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(path: impl Fn(u32) -> String) -> [String; 3] {
        [0, 1, 2].map(|rank| path_of_rank(Path::new(&path(rank)), rank, 3).display().to_string())
    }

    #[test]
    fn one_rank_keeps_a_name_that_all_are_given() {
        assert_eq!(names(|_| "a.stats".into()), ["a.stats", "a.rank1.stats", "a.rank2.stats"]);
        assert_eq!(names(|_| "a-3".into()), ["a-3", "a-3.rank1", "a-3.rank2"]);
        assert_eq!(
            names(|_| "run1/a.json".into()),
            ["run1/a.rank0.json", "run1/a.json", "run1/a.rank2.json"]
        );
        assert_eq!(names(|_| "1-2.json".into()), ["1-2.rank0.json", "1-2.rank1.json", "1-2.json"]);
    }

    #[test]
    fn a_name_that_has_the_rank_in_it_is_kept() {
        for pattern in ["a-#.json", "run1/a00#.json", "rank#/a.json", "a-#-2026.json"] {
            let given = |rank: u32| pattern.replace('#', &rank.to_string());
            assert_eq!(names(given), [0, 1, 2].map(given));
        }
    }
}
