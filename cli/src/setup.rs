//! `urhip setup`: installs conda-forge's HIP and device libraries in the user's cache.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::product::Product;
use crate::staging::Staging;

/// A conda prefix. `scripts/setup` makes the same ones in a checkout.
pub struct Component {
    pub folder: &'static str,
    /// The arguments that name its packages.
    packages: &'static [&'static str],
}

pub const HIP: Component = Component { folder: "rocm", packages: &["hip-runtime-amd=6.3.3"] };
pub const DEVICE_LIBRARIES: Component =
    Component { folder: "device-libs", packages: &["--no-deps", "rocm-device-libs=6.4.3"] };

const RATTLER: &str = "py-rattler==0.30.0";
/// A conda prefix cannot be moved into place when it is finished. So this file, which lists its packages, comes last.
const RECEIPT: &str = ".urhip-packages";

impl Component {
    /// Its prefix, if a set-up has finished there. That of an older urhip serves too.
    pub fn installed(&self, staging: &Staging) -> Option<PathBuf> {
        Some(staging.root().join(self.folder)).filter(|prefix| prefix.join(RECEIPT).is_file())
    }

    fn install(&self, staging: &Staging) -> Result<PathBuf> {
        let (prefix, packages) = (staging.root().join(self.folder), self.packages.join(" "));
        let receipt = prefix.join(RECEIPT);
        if fs::read_to_string(&receipt).is_ok_and(|installed| installed == packages) {
            return Ok(prefix);
        }
        eprintln!("==> Installing from conda-forge into {}: {packages}", prefix.display());
        unless_absent(fs::remove_file(&receipt))
            .and_then(|()| unless_absent(fs::remove_dir_all(&prefix)))
            .with_context(|| format!("cannot empty {}", prefix.display()))?;
        show(installer(&prefix, staging)?.args(self.packages)).with_context(|| {
            format!("cannot install {packages}; once that is cured, run `urhip setup` again")
        })?;
        fs::write(&receipt, packages).with_context(|| format!("cannot write {}", receipt.display()))?;
        Ok(prefix)
    }
}

pub fn run() -> Result<String> {
    let staging = Staging::open()?;
    let lock = File::create(staging.root().join("setup.lock"))?;
    // Some network file systems have no locks, which is no reason to stop.
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        eprintln!("==> Waiting for another `urhip setup`");
        lock.lock()?;
    }
    let (hip, libraries) = (HIP.install(&staging)?, DEVICE_LIBRARIES.install(&staging)?);
    Ok(format!(
        "HIP is in {}, and the device libraries are in {}.\n\
         `urhip run` and `urhip flags` use them unless you have a ROCm of your own that works.",
        hip.display(),
        libraries.display()
    ))
}

/// A command that installs the packages in its further arguments: micromamba, or else Python with py-rattler.
fn installer(prefix: &Path, staging: &Staging) -> Result<Command> {
    if answers(Command::new("micromamba").arg("--version")) {
        let mut micromamba = Command::new("micromamba");
        micromamba.args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"]);
        micromamba.arg(prefix);
        return Ok(micromamba);
    }
    let pythons = [Product::locate()?.prefix().join("bin/python3"), "python3".into()];
    let python =
        (pythons.iter().find(|python| answers(Command::new(python).args(["-m", "pip", "--version"]))))
            .context("`urhip setup` needs micromamba on PATH, or a python3 that has pip")?;
    let modules = staging.root().join("rattler");
    let mut pip = Command::new(python);
    pip.args(["-m", "pip", "install", "--upgrade", "--no-compile", RATTLER, "--target"]).arg(&modules);
    // Python imports from its current folder first.
    let script = |text: &str| {
        let mut script = Command::new(python);
        script.args(["-c", text]).current_dir(&modules);
        script
    };
    if !answers(&mut script("from rattler import solve")) {
        show(&mut pip).with_context(|| format!("cannot install {RATTLER}"))?;
    }
    let mut rattler = script(include_str!("../../scripts/conda_install.py"));
    rattler.arg(prefix);
    Ok(rattler)
}

fn answers(tool: &mut Command) -> bool {
    tool.output().is_ok_and(|output| output.status.success())
}

/// Runs a tool, whose progress the user sees on standard error.
fn show(tool: &mut Command) -> Result<()> {
    let status = tool.stdin(Stdio::null()).stdout(io::stderr()).status()?;
    ensure!(status.success(), "{} failed ({status})", tool.get_program().display());
    Ok(())
}

fn unless_absent(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
