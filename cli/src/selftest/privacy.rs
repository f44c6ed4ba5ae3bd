//! Takes out of a message whatever could tell who ran the test, and where.

use std::cmp::Reverse;
use std::ffi::CStr;
use std::path::{Path, PathBuf};

/// Where a path ends, unless its folder is known.
const AROUND_PATHS: &str = " \t\n\"'`()[]{}<>,;:=";

pub struct Privacy {
    /// Folders that may have spaces and the like in their names, the longest first.
    folders: Vec<String>,
    names: Vec<String>,
}

impl Privacy {
    pub fn new(prefix: Option<&Path>) -> Self {
        let variables =
            std::env::vars_os().flat_map(|(_, value)| Vec::from_iter(std::env::split_paths(&value)));
        let own = [std::env::current_dir().ok(), std::env::current_exe().ok(), prefix.map(PathBuf::from)];
        let paths = variables.chain(own.into_iter().flatten()).filter(|path| path.is_absolute());
        let folders =
            paths.flat_map(|path| Vec::from_iter(path.ancestors().map(|path| path.display().to_string())));
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        let host = [host.trim(), host.trim().split('.').next().unwrap_or_default()].map(String::from);
        let user =
            ["USER", "LOGNAME"].into_iter().filter_map(|name| std::env::var(name).ok()).chain(user_name());
        Self::of(folders.collect(), host.into_iter().chain(user).collect())
    }

    fn of(mut folders: Vec<String>, mut names: Vec<String>) -> Self {
        folders.retain(|folder| folder.contains(|letter| AROUND_PATHS.contains(letter)));
        folders.sort_by_key(|folder| Reverse(folder.len()));
        names.retain(|name| !name.is_empty());
        Self { folders, names }
    }

    /// A path keeps the name of its file, if that is a library's or a source's. Devices keep their paths.
    pub fn scrub(&self, text: &str) -> String {
        let text = self.folders.iter().fold(text.to_owned(), |text, folder| text.replace(folder, "/folder"));
        let is_around = |letter| AROUND_PATHS.contains(letter);
        let shorten = |piece: &str| {
            let word = piece.trim_end_matches(is_around);
            let is_path = word.len() > 1 && word.starts_with(['/', '~'])
                || word.starts_with("./")
                || word.starts_with("../");
            let file = word.rsplit('/').next().unwrap_or_default();
            match () {
                () if !is_path || word.starts_with("/dev/") && !word.starts_with("/dev/shm") => {
                    piece.to_owned()
                }
                () if [".so", ".rs", ".cpp", ".hpp"].iter().any(|ending| file.contains(ending)) => {
                    format!("<path>/{file}{}", &piece[word.len()..])
                }
                () => format!("<path>{}", &piece[word.len()..]),
            }
        };
        let text = text.split_inclusive(is_around).map(shorten).collect();
        self.names.iter().fold(text, |text, name| without_word(&text, name))
    }
}

fn without_word(text: &str, word: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once(word) {
        kept.push_str(before);
        let is_whole = !kept.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric);
        kept.push_str(if is_whole { "<name>" } else { word });
        rest = after;
    }
    kept + rest
}

fn user_name() -> Option<String> {
    // SAFETY: the record and its name stay valid until the next such call, and no other thread makes one.
    unsafe {
        Some(CStr::from_ptr(libc::getpwuid(libc::geteuid()).as_ref()?.pw_name).to_string_lossy().into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_paths_go_and_the_rest_stays() {
        let privacy = Privacy::of(vec!["/home/Ann Lee".into()], vec!["lab7.example".into(), "ann".into()]);
        for (text, expected) in [
            ("cannot open /home/Ann Lee/rocm/lib/libfoo.so.1: gone", "cannot open <path>/libfoo.so.1: gone"),
            ("in \"/data/thesis\" and ~/notes, (../up)", "in \"<path>\" and <path>, (<path>)"),
            ("ann@lab7.example cannot run", "<name>@<name> cannot run"),
            ("3 / x at cases/kernels.rs:7, /dev/kfd", "3 / x at cases/kernels.rs:7, /dev/kfd"),
        ] {
            assert_eq!(privacy.scrub(text), expected);
        }
    }
}
