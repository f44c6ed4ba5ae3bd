//! The ROCm that the commands use: the user's if it works, and otherwise urhip's own.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use urhip_rocm::{FALLBACK_VARIABLE, Places, ROOT_VARIABLES, file_version, folder_in, hip_under, locate_hip};

use crate::libraries::{CXX_RUNTIME, Loaded};
use crate::product::Product;
use crate::setup::{self, Component};
use crate::staging::Staging;

/// The prefixes that a checkout's `scripts/setup` and `urhip setup` have made of a component.
pub fn own_prefixes(component: &Component, product: &Product) -> Vec<PathBuf> {
    let cached = Staging::open().ok().and_then(|staging| component.installed(&staging));
    product.checkout_dependency(component.folder).into_iter().chain(cached).collect()
}

/// urhip's own HIP, unless the environment already names a last resort.
fn own_hip(product: &Product) -> Option<PathBuf> {
    if folder_in(FALLBACK_VARIABLE).is_some() {
        return None;
    }
    own_prefixes(&setup::HIP, product).into_iter().next()
}

/// The search that the adapter makes under `urhip run`.
pub fn places(product: &Product) -> Places {
    let mut places = Places::of_this_process();
    places.after_library_path.extend(own_hip(product));
    places
}

/// Gives the program urhip's own HIP if the user has none that works.
/// Returns the libstdc++ to preload, if the HIP that the adapter will take needs its own.
pub fn supply_hip(program: &mut Command, product: &Product, virtual_gpu: bool) -> Result<Option<PathBuf>> {
    let mut is_named = false;
    for name in ROOT_VARIABLES.into_iter().chain([FALLBACK_VARIABLE]) {
        if let Some(root) = folder_in(name) {
            // The program may change its folder.
            program.env(name, std::path::absolute(root)?);
            is_named = true;
        }
    }
    // A HIP that needs more of the HSA runtime than the virtual GPU has must fail here, as it would in the program.
    if virtual_gpu {
        Loaded::open(product.virtual_gpu()?)?;
    }
    let hip = match (locate_hip(Places::of_this_process()), own_hip(product)) {
        (Ok((hip, _)), _) => Some(hip.path),
        (Err(missing), Some(own)) => {
            // Where the user has tried a ROCm, ours stays behind it, so that the doctor can tell what is wrong.
            let is_only_choice = !is_named && missing.rejections.is_empty();
            program.env(if is_only_choice { ROOT_VARIABLES[0] } else { FALLBACK_VARIABLE }, &own);
            hip_under(&own)
        }
        // The program still starts: it may bring a HIP of its own, or be the doctor.
        (Err(missing), None) if virtual_gpu => {
            missing.rejections.iter().for_each(|rejection| eprintln!("urhip: {rejection}"));
            eprintln!("urhip: the virtual GPU needs HIP, and none was found that works; run `urhip setup`");
            None
        }
        (Err(_), None) => None,
    };
    Ok(hip.as_deref().and_then(newer_cxx_runtime))
}

/// conda-forge's HIP needs the libstdc++ beside it, and fails to load once a program has an older one.
fn newer_cxx_runtime(hip: &Path) -> Option<PathBuf> {
    let bundled = hip.with_file_name(CXX_RUNTIME).canonicalize().ok()?;
    // By now this process may have HIP's own.
    let usual = Loaded::open_apart(c"libstdc++.so.6")?.path();
    (file_version(&bundled)? > file_version(&usual)?).then_some(bundled)
}
