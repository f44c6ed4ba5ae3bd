//! A process that uses the GPU. It tells its supervisor what it finds in marked lines of its standard error, which
//! keeps them in order with whatever the libraries print.

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use ur_sys::{UR_DEVICE_INFO_NAME, UR_DEVICE_INFO_VERSION};
use urhip_selftest::native::Call;
use urhip_selftest::{Gpu, cases, devices};

use super::parts::{Outcome, PARTS};
use super::{Options, forward};
use crate::doctor::{self, Layout};
use crate::libraries::{Loaded, find_loaded};
use crate::oneapi::{LOADER, loader_folder};
use crate::product::Product;

pub const MARK: &str = "urhip-selftest: ";

#[derive(Serialize, Deserialize)]
pub enum Message {
    Machine(Machine),
    /// Of the next case. After a failure the process ends.
    Ended(Outcome),
}

#[derive(Serialize, Deserialize)]
pub struct Machine {
    pub software: Software,
    pub gpus: Vec<Identity>,
}

#[derive(Serialize, Deserialize)]
pub struct Software {
    pub oneapi: String,
    pub hip: String,
    /// AMD's packages have ROCm's release in this name, which HIP's version does not tell.
    pub hip_file: String,
    pub linux: String,
    pub is_virtual: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub architecture: String,
}

fn send(message: &Message) {
    let line = format!("\n{MARK}{}\n", serde_json::to_string(message).expect("a message is plain data"));
    let _ = std::io::stderr().write_all(line.as_bytes());
}

/// Unwinding would release what the GPU may still be using, and could wait for it for ever.
fn fail(cause: String) -> ! {
    send(&Message::Ended(Outcome::Failed(cause)));
    // SAFETY: the call has no preconditions.
    unsafe { libc::_exit(1) }
}

pub fn run(options: &Options, names: &[String]) {
    std::panic::set_hook(Box::new(|panic| {
        let payload = panic.payload();
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        let place = panic.location().map(|place| format!(" ({}:{})", place.file(), place.line()));
        fail(format!("{}{}", text.unwrap_or("a panic"), place.unwrap_or_default()))
    }));
    let layout = open_loader(options).unwrap_or_else(|error| fail(format!("{error:#}")));
    if names.is_empty() {
        let machine = describe(layout).unwrap_or_else(|error| fail(format!("{error:#}")));
        return send(&Message::Machine(machine));
    }
    cases::repeat_for(Duration::from_secs(options.seconds.into()));
    let gpu = Gpu::open_unwatched().sibling(options.gpu.unwrap_or(0));
    for name in names {
        let mut cases = PARTS.iter().flat_map(|parts| *parts).flat_map(|part| part.cases);
        let case = cases.find(|case| case.name == name).unwrap_or_else(|| fail(format!("no case {name}")));
        send(&Message::Ended((case.run)(&gpu)));
    }
}

fn open_loader(options: &Options) -> Result<Layout> {
    let folder = loader_folder(options.prefix.as_deref(), &Product::locate()?)
        .context("oneAPI's runtime is missing: `pip install intel-sycl-rt`, or name it with --prefix")?;
    let library = Loaded::open(folder.join(LOADER))?;
    let layout = Layout::of(&library).context("oneAPI's loader is older than 2025.2")?;
    forward::connect(&library, layout);
    Ok(layout)
}

fn describe(layout: Layout) -> Result<Machine> {
    if let Some(cause) = doctor::why_no_amd_gpu() {
        bail!("{cause}");
    }
    ensure!(urhip_selftest::has_gpu(), "the adapter shows no GPU");
    let first = Gpu::open_unwatched();
    let identify = |index| {
        let gpu = first.sibling(index);
        Identity { name: gpu.text(UR_DEVICE_INFO_NAME), architecture: gpu.text(UR_DEVICE_INFO_VERSION) }
    };
    let hip = Call::in_hip("hipRuntimeGetVersion").make(&[]);
    let hip_file = find_loaded("libamdhip64").and_then(|path| path.canonicalize().ok()).unwrap_or_default();
    // What follows the numbers may be a name that the user chose.
    let linux = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let linux = linux.chars().take_while(|letter| letter.is_ascii_digit() || *letter == '.').collect();
    let software = Software {
        oneapi: layout.name().into(),
        hip: format!("{}.{}.{}", hip / 10_000_000, hip / 100_000 % 100, hip % 100_000),
        hip_file: hip_file.file_name().unwrap_or_default().to_string_lossy().into(),
        linux,
        is_virtual: doctor::is_virtual(),
    };
    Ok(Machine { software, gpus: (0..devices().len()).map(identify).collect() })
}
