//! The folder of `--output`.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

const MAX_NAME: usize = 100;

pub struct Output {
    folder: PathBuf,
    /// In lower case, since some file systems ignore case.
    taken: HashSet<String>,
}

impl Output {
    /// Makes a folder in it for each architecture.
    pub fn create<'a>(folder: &Path, architectures: impl Iterator<Item = &'a str>) -> Result<Self> {
        for place in architectures.map(|name| folder.join(name)) {
            fs::create_dir_all(&place)
                .with_context(|| format!("cannot make the folder {}", place.display()))?;
        }
        Ok(Self { folder: folder.into(), taken: HashSet::new() })
    }

    /// A path with no ending that no other kernel has. Only the letters and digits of the kernel's name go into it.
    pub fn place(&mut self, architecture: &str, kernel: &str) -> PathBuf {
        let words =
            kernel.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut name = Vec::from_iter(words).join("_");
        name.truncate(MAX_NAME);
        let name = format!("{architecture}/{}", if name.is_empty() { "kernel" } else { &name });
        let mut names = [name.clone()].into_iter().chain((2..).map(|number| format!("{name}-{number}")));
        self.folder.join(names.find(|name| self.taken.insert(name.to_lowercase())).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_kernel_gets_a_plain_name_of_its_own_inside_the_folder() {
        let mut output = Output::create(Path::new("out"), std::iter::empty()).unwrap();
        let long = "x".repeat(5000);
        for (kernel, name) in [
            ("wave::Step<float, 2>", "wave_Step_float_2"),
            ("Wave::step<float*, 2>", "Wave_step_float_2-2"),
            ("../../-rf $(a)\n", "rf_a"),
            ("..", "kernel"),
            ("é", "kernel-2"),
            (&long, &long[..MAX_NAME]),
        ] {
            assert_eq!(output.place("gfx90a", kernel), Path::new("out/gfx90a").join(name));
        }
    }
}
