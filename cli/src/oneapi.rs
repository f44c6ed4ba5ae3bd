//! Finds a oneAPI installation's loader.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::libraries::variable;
use crate::product::Product;

pub const LOADER: &str = "libur_loader.so.0";

/// The folder that holds the loader, which is also where every release looks for adapters.
pub fn loader_folder(prefix: Option<&Path>, product: &Product) -> Result<PathBuf> {
    let Some(prefix) = prefix else {
        return usual_prefixes(product).iter().find_map(|prefix| loader_under(prefix)).with_context(|| {
            format!(
                "found no {LOADER} through LD_LIBRARY_PATH, PATH, the active environment or /opt/intel/oneapi"
            )
        });
    };
    loader_under(prefix)
        .with_context(|| format!("{} holds no oneAPI: it has no lib/{LOADER}", prefix.display()))
}

/// Takes a conda or Python environment, a compiler's folder, its `lib/`, or the root of Intel's installer.
fn loader_under(prefix: &Path) -> Option<PathBuf> {
    let folders = ["lib", ".", "compiler/latest/lib"].map(|folder| prefix.join(folder));
    folders.iter().find(|folder| folder.join(LOADER).is_file())?.canonicalize().ok()
}

/// What the user's programs would load comes first.
fn usual_prefixes(product: &Product) -> Vec<PathBuf> {
    let list = |name| variable(name).map_or(Vec::new(), |list| std::env::split_paths(&list).collect());
    let mut prefixes = list("LD_LIBRARY_PATH");
    let roots = ["CMPLR_ROOT", "ONEAPI_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX"];
    prefixes.extend(roots.into_iter().filter_map(variable).map(PathBuf::from));
    prefixes.push(product.prefix().into());
    let compilers = list("PATH").into_iter().filter_map(|folder| folder.join("icpx").canonicalize().ok());
    prefixes.extend(compilers.filter_map(|icpx| Some(icpx.parent()?.parent()?.into())));
    prefixes.extend(product.checkout_dependency("oneapi"));
    prefixes.push("/opt/intel/oneapi".into());
    prefixes
}
