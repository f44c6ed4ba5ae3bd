//! Where the libraries that came with this command are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The file name under which oneAPI's loader looks for an AMD adapter.
pub const HIP_ADAPTER: &str = "libur_adapter_hip.so.0";
/// Under this name the same binary drives NVIDIA.
pub const CUDA_ADAPTER: &str = "libur_adapter_cuda.so.0";
pub const PRELOAD: &str = "liburhip_preload.so";
pub const VIRTUAL_GPU: &str = "liburhip_virtual_gpu.so";

/// This command's build folder (`target/release/`) or installation (`bin/` beside `lib/`).
pub struct Product {
    commands: PathBuf,
}

impl Product {
    pub fn locate() -> Result<Self> {
        let mut commands = std::env::current_exe().context("cannot find this command's own file")?;
        commands.pop();
        Ok(Self { commands })
    }

    pub fn prefix(&self) -> &Path {
        self.commands.parent().unwrap_or(&self.commands)
    }

    pub fn adapter(&self) -> Result<PathBuf> {
        self.library("the adapter", "libur_adapter_hip.so", &format!("lib/{HIP_ADAPTER}"))
    }

    /// Installed, it has a folder of its own: in `lib/`, ldconfig would link its soname and so hide real GPUs.
    pub fn virtual_gpu(&self) -> Result<PathBuf> {
        self.library("the virtual GPU", VIRTUAL_GPU, &format!("lib/urhip/{VIRTUAL_GPU}"))
    }

    /// The library that tells the adapter of SYCL libraries as they are opened and closed.
    pub fn preload(&self) -> Result<PathBuf> {
        self.library("the preloaded library", PRELOAD, &format!("lib/urhip/{PRELOAD}"))
    }

    /// What `scripts/setup` installed under this name, when this command runs from a checkout's `target/`.
    pub fn checkout_dependency(&self, name: &str) -> Option<PathBuf> {
        Some(self.checkout()?.join(".deps").join(name)).filter(|dependency| dependency.is_dir())
    }

    /// A file of `include/`, unless the command was moved away from those.
    pub fn header(&self, name: &str) -> Option<PathBuf> {
        let roots = [self.prefix()].into_iter().chain(self.checkout());
        roots.map(|root| root.join("include").join(name)).find(|header| header.is_file())
    }

    fn checkout(&self) -> Option<&Path> {
        self.prefix().parent().filter(|checkout| checkout.join("scripts/sycl-compile").exists())
    }

    fn library(&self, what: &str, built: &str, installed: &str) -> Result<PathBuf> {
        let places = [self.commands.join(built), self.prefix().join(installed)];
        places.iter().find(|place| place.is_file()).cloned().with_context(|| {
            format!(
                "{what} is at neither {} nor {}; build it with `cargo build --release --workspace`, \
                 or install urhip again",
                places[0].display(),
                places[1].display()
            )
        })
    }
}

/// Whether these are the bytes of some version of our adapter: no other names our settings.
pub fn is_our_adapter(library: &[u8]) -> bool {
    const SETTING: &[u8] = b"URHIP_";
    library.windows(SETTING.len()).any(|window| window == SETTING)
}
