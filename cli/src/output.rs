//! The files that `urhip run` has a program write. Each MPI rank has its own.

use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};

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

/// Chooses this process's own file and empties it now, so that a bad path fails before a long run and an old result
/// cannot pass for new. The path is made absolute because the program may change its folder.
pub fn output_file(option: &str, path: &Path) -> Result<PathBuf> {
    claim(path)
        .and_then(path::absolute)
        .with_context(|| format!("cannot write the {option} file {}", path.display()))
}

fn claim(path: &Path) -> io::Result<PathBuf> {
    // Such a name may lead to a regular file, but its folder is no place for another.
    let is_descriptor =
        ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|name| path.starts_with(name));
    match path.metadata() {
        Ok(found) if found.is_dir() => return Err(ErrorKind::IsADirectory.into()),
        // It is not opened: to close a named pipe would tell its reader that all is over.
        Ok(found) if !found.is_file() || is_descriptor => return Ok(path.into()),
        _ => {}
    }
    let own = rank_and_size().map_or_else(|| path.into(), |(rank, size)| path_of_rank(path, rank, size));
    let file = File::options().create(true).write(true).truncate(false).open(&own)?;
    // The adapter locks a timeline while it writes it.
    if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        let beside = with_label(&own, &std::process::id().to_string());
        return File::create(&beside).map(|_| beside);
    }
    file.set_len(0).map(|()| own)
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
