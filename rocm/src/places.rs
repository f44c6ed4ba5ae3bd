//! The folders in which users have ROCm.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// With these the user names a ROCm.
pub const ROOT_VARIABLES: [&str; 2] = ["ROCM_PATH", "ROCM_HOME"];
/// With this `urhip run` names urhip's own HIP, which comes after every other.
pub const FALLBACK_VARIABLE: &str = "URHIP_FALLBACK_ROCM";

/// Where pip puts ROCm in an environment.
const PIP_PACKAGE: &str = "lib*/python3*/*-packages/_rocm_sdk_core";

/// ROCm's folders in the order of the search. Distributions' packages are on the system's library path.
#[derive(Debug, PartialEq)]
pub struct Places {
    pub before_library_path: Vec<PathBuf>,
    pub after_library_path: Vec<PathBuf>,
}

impl Places {
    pub fn of_this_process() -> Self {
        // The adapter is in its environment's `lib/`, and the command in its `bin/`.
        let own_prefix = crate::own_file().and_then(|file| Some(file.parent()?.parent()?.to_owned()));
        Self::new(Path::new("/"), own_prefix, |name| env::var_os(name))
    }

    fn new(system: &Path, own_prefix: Option<PathBuf>, variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let folder = |name: &str| variable(name).and_then(as_folder);
        let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].map(folder).into_iter().flatten();
        let environments = Vec::from_iter(active.chain(own_prefix));
        let outside_environments =
            [folder("HOME").map(|home| home.join(".local")), Some(system.join("usr/local"))];

        let mut before = Vec::from_iter(ROOT_VARIABLES.map(folder).into_iter().flatten());
        before.extend(environments.iter().flat_map(|prefix| expand(prefix, PIP_PACKAGE)));
        before.push(system.join("opt/rocm"));
        before.extend(["opt/rocm/core*", "opt/rocm-*"].iter().flat_map(|pattern| expand(system, pattern)));
        before.extend(outside_environments.iter().flatten().flat_map(|prefix| expand(prefix, PIP_PACKAGE)));
        let after = environments.into_iter().chain(folder(FALLBACK_VARIABLE)).collect();
        Self { before_library_path: before, after_library_path: after }
    }
}

/// The folder that a variable names.
pub fn folder_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).and_then(as_folder)
}

fn as_folder(value: OsString) -> Option<PathBuf> {
    urhip_settings::path(&value).filter(|_| urhip_settings::file(&value) != Ok(None))
}

/// The paths under `root` that exist and match a pattern with at most one `*` in each name. Newer versions come first.
pub fn expand(root: &Path, pattern: &str) -> Vec<PathBuf> {
    pattern.split('/').fold(vec![root.into()], |folders, name| {
        folders.iter().flat_map(|folder| entries_named(folder, name)).collect()
    })
}

fn entries_named(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let Some((start, end)) = pattern.split_once('*') else {
        return Vec::from_iter(Some(folder.join(pattern)).filter(|path| path.exists()));
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut found = Vec::from_iter(entries.filter_map(|entry| {
        let name = entry.file_name();
        let numbers = name.to_str()?.strip_prefix(start)?.strip_suffix(end)?.split(['-', '.']);
        Some((Vec::from_iter(numbers.filter_map(|number| number.parse::<u32>().ok())), entry.path()))
    }));
    found.sort();
    found.into_iter().rev().map(|(_, path)| path).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_choice_comes_first_then_pip_then_opt_by_version_and_ours_last() {
        let system = tempfile::tempdir().unwrap();
        let at = |path: &str| system.path().join(path);
        let before = [
            "named",
            "also named",
            "venv/lib/python3.12/site-packages/_rocm_sdk_core",
            "own/lib64/python3.9/site-packages/_rocm_sdk_core",
            "opt/rocm",
            "opt/rocm/core-10.0",
            "opt/rocm/core-7.9",
            "opt/rocm-10.0.0",
            "opt/rocm-6.10.0",
            "opt/rocm-6.9.1",
            "home/.local/lib/python3.13/site-packages/_rocm_sdk_core",
            "usr/local/lib/python3.11/dist-packages/_rocm_sdk_core",
        ];
        before.iter().chain(&["opt/intel"]).for_each(|path| fs::create_dir_all(at(path)).unwrap());
        let places = Places::new(system.path(), Some(at("own")), |name| match name {
            "ROCM_PATH" => Some(at("named \r").into()),
            "ROCM_HOME" => Some(at("also named").into()),
            "VIRTUAL_ENV" => Some(at("venv").into()),
            "HOME" => Some(at("home").into()),
            FALLBACK_VARIABLE => Some(at("ours").into()),
            _ => Some("".into()),
        });
        assert_eq!(places.before_library_path, before.map(at));
        assert_eq!(places.after_library_path, ["venv", "own", "ours"].map(at));
    }
}
