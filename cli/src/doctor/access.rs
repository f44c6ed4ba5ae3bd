//! Whether this process may reach the GPUs: their device files, and the variables that hide them.

use std::fs::OpenOptions;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::hip::Hip;
use super::report::{Failure, Outcome};
use crate::gpus;
use crate::libraries::find_loaded;
use crate::product::VIRTUAL_GPU;

const VISIBILITY: [&str; 4] =
    ["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"];

pub fn is_virtual() -> bool {
    find_loaded(VIRTUAL_GPU).is_some()
}

/// Why this process can reach no AMD GPU, and the cure, where its device files show that.
pub fn why_no_amd_gpu() -> Option<String> {
    check_device_files(Path::new("/dev")).err().map(|failure| format!("{}; {}", failure.cause, failure.cure))
}

/// WSL's one file for every GPU, where it stands in for AMD's driver.
fn wsl_file(folder: &Path) -> Option<PathBuf> {
    Some(folder.join("dxg")).filter(|file| file.exists() && !folder.join("kfd").exists() && !is_virtual())
}

pub fn check_device_files(folder: &Path) -> Outcome<()> {
    if is_virtual() {
        return Ok(((), "none needed: this is the virtual GPU, not AMD hardware".into()));
    }
    let open = |file: &Path| OpenOptions::new().read(true).write(true).open(file);
    if let Some(file) = wsl_file(folder) {
        open(&file).map_err(|error| explain(&file, &error))?;
        return Ok(((), format!("{} opens: this is WSL", file.display())));
    }
    let driver = folder.join("kfd");
    open(&driver).map_err(|error| explain(&driver, &error))?;

    // A job is often given only some of a machine's GPUs, so one render node is enough.
    let dri = folder.join("dri");
    let nodes = std::fs::read_dir(&dri).into_iter().flatten().flatten();
    let mut failure = explain(&dri.join("renderD*"), &ErrorKind::NotFound.into());
    for node in nodes.filter(|node| node.file_name().to_string_lossy().starts_with("renderD")) {
        match open(&node.path()) {
            Ok(_) => return Ok(((), format!("{} and {} open", driver.display(), node.path().display()))),
            Err(error) => failure = explain(&node.path(), &error),
        }
    }
    Err(failure)
}

fn explain(file: &Path, error: &io::Error) -> Failure {
    if error.kind() == ErrorKind::NotFound {
        let cure = "load the amdgpu driver, or start the container with --device /dev/kfd --device /dev/dri; \
                    with no AMD GPU, use `urhip run --virtual`";
        return Failure::new(format!("{} does not exist", file.display()), cure);
    }
    let cure = "join the group that owns it (`sudo usermod -aG render,video $USER`) and log in again; \
                in a batch job, ask for a GPU";
    Failure::new(format!("cannot open {}: {error}", file.display()), cure)
}

pub fn check_visibility(hip: &Hip, device_files: &Path) -> Outcome<()> {
    let set = |name: &&str| std::env::var_os(name).map(|value| format!("{name}={value:?}"));
    let settings = Vec::from_iter(VISIBILITY.iter().filter_map(set)).join(", ");
    let with = if settings.is_empty() { String::new() } else { format!(" with {settings}") };
    match gpus::count(&hip.library) {
        Ok(count) => Ok(((), format!("HIP shows {count} GPU{}{with}", if count == 1 { "" } else { "s" }))),
        Err(error) if settings.is_empty() && wsl_file(device_files).is_some() => Err(Failure::new(
            format!("HIP shows no GPU ({error})"),
            "install AMD's Windows driver and its ROCm for WSL, whose HSA runtime can use /dev/dxg",
        )),
        Err(error) if settings.is_empty() => Err(Failure::new(
            format!("HIP shows no GPU ({error})"),
            "check with rocminfo that this ROCm supports the GPU and the kernel driver",
        )),
        Err(error) => Err(Failure::new(
            format!("HIP shows no GPU ({error}){with}"),
            "unset the variable, or list GPUs that exist, counting from 0",
        )),
    }
}
