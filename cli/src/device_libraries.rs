//! Finds ROCm's device libraries: the bitcode that icpx links into kernels for AMD.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use urhip_rocm::{Places, expand, folder_in};

use crate::libraries::variable;
use crate::product::Product;
use crate::{rocm, setup};

pub const CURE: &str =
    "run `urhip setup`, or name a folder of ROCm 6's device libraries in HIP_DEVICE_LIB_PATH";

/// What icpx 2025.3 asks for under our flags. ROCm's newer libraries lack some of these.
const NEEDED: [&str; 5] = [
    "ocml.bc",
    "ockl.bc",
    "oclc_daz_opt_off.bc",
    "oclc_correctly_rounded_sqrt_off.bc",
    "oclc_abi_version_500.bc",
];

/// Where AMD's packages, pip and conda put them under a ROCm's root.
const IN_ROCM: [&str; 4] = [
    "amdgcn/bitcode",
    "lib/amdgcn/bitcode",
    "lib/llvm/amdgcn/bitcode",
    "lib/llvm/lib/clang/*/lib/amdgcn/bitcode",
];

/// Where distributions put them under `/usr`.
const IN_SYSTEM: [&str; 5] = [
    "lib*/amdgcn/bitcode",
    "lib/x86_64-linux-gnu/amdgcn/bitcode",
    "lib/llvm-*/lib/clang/*/amdgcn/bitcode",
    "lib*/clang/*/amdgcn/bitcode",
    "lib64/rocm/llvm/lib/clang/*/amdgcn/bitcode",
];

pub struct Search {
    pub found: Option<PathBuf>,
    /// Each earlier folder, with what it lacks.
    pub passed_over: Vec<String>,
}

/// The first folder that serves for all of these architectures, in the order of the search for HIP.
pub fn find(architectures: &[&str], product: &Product) -> Search {
    let for_gpus =
        architectures.iter().map(|name| format!("oclc_isa_version_{}.bc", name.trim_start_matches("gfx")));
    let needed = Vec::from_iter(NEEDED.map(String::from).into_iter().chain(for_gpus));
    let (mut passed_over, mut seen) = (Vec::new(), HashSet::new());
    for folder in candidates(product) {
        let folder = folder.canonicalize().unwrap_or(folder);
        match needed.iter().find(|file| !folder.join(file).is_file()) {
            None => return Search { found: Some(folder), passed_over },
            Some(file) if seen.insert(folder.clone()) => {
                passed_over.push(format!("{} lacks {file}", folder.display()))
            }
            Some(_) => {}
        }
    }
    Search { found: None, passed_over }
}

fn candidates(product: &Product) -> Vec<PathBuf> {
    let under = |roots: &[PathBuf], patterns: &[&str]| {
        Vec::from_iter(
            roots.iter().flat_map(|root| patterns.iter().flat_map(|pattern| expand(root, pattern))),
        )
    };
    let places = Places::of_this_process();
    let library_path = variable("LD_LIBRARY_PATH").unwrap_or_default();
    let on_library_path = std::env::split_paths(&library_path).filter(|folder| folder.is_absolute());
    let on_library_path =
        Vec::from_iter(on_library_path.filter_map(|folder| folder.parent().map(Path::to_owned)));
    [
        Vec::from_iter(folder_in("HIP_DEVICE_LIB_PATH")),
        under(&places.before_library_path, &IN_ROCM),
        under(&on_library_path, &IN_ROCM),
        under(&["/usr".into()], &IN_SYSTEM),
        under(&places.after_library_path, &IN_ROCM),
        under(&rocm::own_prefixes(&setup::DEVICE_LIBRARIES, product), &IN_ROCM),
    ]
    .concat()
}
