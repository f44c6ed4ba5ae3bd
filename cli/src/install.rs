//! `urhip install` and `urhip uninstall`.
//!
//! Each changes what the loader sees in one rename. There is no separate record that could fall out of step:
//! the installed file carries its own receipt, after the end of the ELF image.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::oneapi::loader_folder;
use crate::product::{HIP_ADAPTER, Product};

const RECEIPT: &[u8] = b"\nPut here by `urhip install`.\n";
// Neither name starts with "lib", so ldconfig leaves them alone.
const DRAFT: &str = ".urhip-draft";
const DISPLACED: &str = ".urhip-displaced-adapter";

#[derive(clap::Args)]
pub struct Options {
    /// The oneAPI installation [default: the one that this shell uses]
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
    /// Act even on an adapter that `urhip install` did not put there
    #[arg(long)]
    force: bool,
}

pub fn install(options: &Options) -> Result<String> {
    let product = Product::locate()?;
    let source = product.adapter()?;
    let adapter = fs::read(&source).with_context(|| format!("cannot read {}", source.display()))?;
    let site = Site::open(options, &product)?;
    let place = site.adapter.display();

    let displace = match site.occupant()? {
        Occupant::Nobody | Occupant::Installed => false,
        Occupant::Other(other) if other == adapter => return Ok(format!("{place} is this adapter already")),
        Occupant::Other(_) if options.force => true,
        Occupant::Other(_) => bail!(
            "{place} is an adapter that `urhip install` did not put there; \
             --force sets it aside until `urhip uninstall`"
        ),
    };
    site.put(&adapter, displace).with_context(|| format!("cannot write {place}"))?;
    let note = if displace { "; `urhip uninstall` brings back the one that was there" } else { "" };
    Ok(format!("Installed {place}{note}"))
}

pub fn uninstall(options: &Options) -> Result<String> {
    let site = Site::open(options, &Product::locate()?)?;
    let place = site.adapter.display();
    let cannot_remove = || format!("cannot remove {place}");
    let occupant = site.occupant()?;
    if matches!(occupant, Occupant::Other(_)) && !options.force {
        bail!("{place} is an adapter that `urhip install` did not put there; --force removes it");
    }
    remove_if_present(&site.draft).with_context(cannot_remove)?;
    if matches!(occupant, Occupant::Nobody) {
        return Ok(format!("Nothing is installed at {place}"));
    }
    if matches!(occupant, Occupant::Installed) && site.displaced.symlink_metadata().is_ok() {
        fs::rename(&site.displaced, &site.adapter).with_context(cannot_remove)?;
        return Ok(format!("Put the earlier adapter back at {place}"));
    }
    fs::remove_file(&site.adapter).with_context(cannot_remove)?;
    Ok(format!("Removed {place}"))
}

enum Occupant {
    Nobody,
    Installed,
    /// Its bytes; none for a link that leads nowhere.
    Other(Vec<u8>),
}

/// A loader's folder, held against other installs, with this process's signals held back.
struct Site {
    adapter: PathBuf,
    draft: PathBuf,
    displaced: PathBuf,
    _lock: File,
}

impl Site {
    fn open(options: &Options, product: &Product) -> Result<Self> {
        let folder = loader_folder(options.prefix.as_deref(), product)
            .context("name oneAPI's folder with --prefix")?;
        let lock = File::open(&folder).with_context(|| format!("cannot open {}", folder.display()))?;
        // SAFETY: the descriptor is open and the set is initialised before use.
        unsafe {
            // Some cluster file systems have no locks; the install goes ahead there.
            libc::flock(lock.as_raw_fd(), libc::LOCK_EX);
            let mut all = std::mem::zeroed();
            libc::sigfillset(&mut all);
            libc::sigprocmask(libc::SIG_BLOCK, &all, std::ptr::null_mut());
        }
        let [adapter, draft, displaced] = [HIP_ADAPTER, DRAFT, DISPLACED].map(|name| folder.join(name));
        Ok(Self { adapter, draft, displaced, _lock: lock })
    }

    fn occupant(&self) -> Result<Occupant> {
        let is_link = self.adapter.is_symlink();
        match fs::read(&self.adapter) {
            Ok(bytes) if bytes.ends_with(RECEIPT) && !is_link => Ok(Occupant::Installed),
            Ok(bytes) => Ok(Occupant::Other(bytes)),
            Err(_) if is_link => Ok(Occupant::Other(Vec::new())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Occupant::Nobody),
            Err(error) => Err(error).with_context(|| format!("cannot read {}", self.adapter.display())),
        }
    }

    fn put(&self, adapter: &[u8], displace: bool) -> io::Result<()> {
        remove_if_present(&self.draft)?;
        let mut file = File::create_new(&self.draft)?;
        let draft = tempfile::TempPath::try_from_path(&self.draft)?;
        file.write_all(&[adapter, RECEIPT].concat())?;
        file.set_permissions(Permissions::from_mode(0o755))?;
        file.sync_all()?;
        if displace {
            remove_if_present(&self.displaced)?;
            // A second name, so that the first is never missing. A symbolic link stays a symbolic link.
            fs::hard_link(&self.adapter, &self.displaced)?;
        }
        Ok(draft.persist(&self.adapter)?)
    }
}

fn remove_if_present(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
        .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
