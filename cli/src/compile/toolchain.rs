//! The compiler, the cache and the targets, as the adapter will have them in this environment.

use std::env;

use anyhow::{Context, Result, anyhow, ensure};
use urhip_compiler::{BuildOptions, Cache, Compiler, Executable, Settings};
use urhip_spirv::Target;

use crate::libraries::Loaded;
use crate::product::Product;
use crate::{doctor, gpus, rocm};

const EMPTY_KERNEL: &str =
    "target triple = \"amdgcn-amd-amdhsa\"\ndefine amdgpu_kernel void @empty() { ret void }";

pub struct Toolchain {
    pub settings: Settings,
    pub compiler: Compiler,
    pub cache: Option<Cache>,
    pub targets: Vec<Target>,
}

impl Toolchain {
    /// With no architectures named, for the GPUs that are present.
    pub fn find(mut architectures: Vec<String>) -> Result<Self> {
        let mut settings = Settings::default();
        for (name, value) in Settings::NAMES.into_iter().filter_map(|name| Some((name, env::var_os(name)?))) {
            if let Err(cause) = settings.set(name, &value) {
                eprintln!("urhip: ignoring {name}={value:?}: {cause}");
            }
        }
        let (hip, _) = urhip_rocm::find_hip(rocm::places(&Product::locate()?)).map_err(|missing| {
            anyhow!(
                "{missing}; set ROCM_PATH to the ROCm that the programs will run with, or run `urhip setup`"
            )
        })?;
        let present = Loaded::open(&hip.opened.path).and_then(|hip| gpus::list(&hip)).unwrap_or_default();
        if architectures.is_empty() {
            architectures = present.iter().map(|gpu| gpu.architecture().into()).collect();
        }
        ensure!(!architectures.is_empty(), "found no AMD GPU; name the architectures, as in `--arch gfx90a`");
        architectures.sort();
        architectures.dedup();

        let libraries = match &settings.comgr {
            Some(chosen) => vec![chosen.clone()],
            None => urhip_rocm::find_comgr(&hip.opened.path)?.with_llvm(),
        };
        let executable = Executable::command(vec![env::current_exe()?.into(), doctor::SERVE_COMGR.into()]);
        let compiler = Compiler::new(executable, &libraries, &settings);
        let target = |name: &String| {
            // From gfx10 on, names have four digits and waves 32 work-items.
            let mut target =
                settings.target(name, if name.len() > "gfx90a".len() { 32 } else { 64 }, hip.version.0);
            if let Some(gpu) = present.iter().find(|gpu| gpu.architecture() == name) {
                target.has_host_calls = gpu.has_pcie_atomics;
            }
            // What would fail every kernel is said once.
            let tried = compiler.compile(EMPTY_KERNEL.as_bytes(), &target, &BuildOptions::default(), None);
            tried
                .map(|_| target)
                .with_context(|| format!("cannot compile for {name} with {}", libraries[0].display()))
        };
        let targets = architectures.iter().map(target).collect::<Result<_>>()?;

        ensure!(
            settings.cache_folder.is_some() || settings.cache_bytes == 0,
            "there is no cache; set XDG_CACHE_HOME"
        );
        let open = |folder: std::path::PathBuf| {
            Cache::open(folder.clone(), settings.cache_bytes).with_context(|| {
                format!("cannot use the cache {}; set XDG_CACHE_HOME to another", folder.display())
            })
        };
        let cache = settings.kernel_folder().map(open).transpose()?;
        Ok(Self { settings, compiler, cache, targets })
    }
}
