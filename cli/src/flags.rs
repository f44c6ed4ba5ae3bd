//! `urhip flags`: the one home of icpx's flags for AMD.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::libraries::Loaded;
use crate::product::Product;
use crate::staging::Staging;
use crate::{device_libraries, gpus, oneapi, rocm};

pub const SPIRV: &str = "spirv";
pub const COMPILER_CURE: &str = "use icpx 2025.3, or compile to SPIR-V with plain `icpx -fsycl`";

const AMD_TRIPLE: &str = "amdgcn-amd-amdhsa";
const TARGET_FLAGS: [&str; 3] = ["-fsycl-targets=", "-Xsycl-target-backend=", "--offload-arch="];
const HEADER: &str = "urhip/icpx_amd.hpp";

#[derive(clap::Args)]
pub struct Options {
    /// Architectures such as gfx90a,gfx1100; `spirv` adds SPIR-V, for any other GPU [default: the GPUs present]
    #[arg(long, value_name = "LIST", value_parser = parse_list)]
    arch: Vec<List>,
    /// Leave the targets out, for a project that names them to icpx itself, as oneMath does
    #[arg(long)]
    no_targets: bool,
}

#[derive(Clone)]
pub struct List(pub Vec<String>);

/// CMake separates a list with semicolons.
pub fn parse_list(text: &str) -> Result<List> {
    let text = text.to_lowercase();
    let names = text.split(|letter: char| letter.is_whitespace() || ",;".contains(letter));
    let names = Vec::from_iter(names.filter(|name| !name.is_empty()).map(String::from));
    ensure!(!names.is_empty(), "the list is empty");
    for name in &names {
        let is_number = |number: &str| {
            (3..=4).contains(&number.len()) && number.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        ensure!(
            !name.contains(':'),
            "leave the features out of {name:?}: the code then runs with any of them"
        );
        let is_known = name == SPIRV || name.strip_prefix("gfx").is_some_and(is_number);
        ensure!(is_known, "{name:?} is neither an AMD architecture, such as gfx90a, nor `{SPIRV}`");
    }
    Ok(List(names))
}

pub fn run(options: &Options) -> Result<String> {
    let product = Product::locate()?;
    let mut names = Vec::from_iter(options.arch.iter().flat_map(|list| list.0.clone()));
    if names.is_empty() {
        names = present(&product).map_err(|cause| {
            anyhow::anyhow!(
                "found no AMD GPU ({cause:#}); name the architectures, as in `--arch gfx90a` for the virtual GPU"
            )
        })?;
    }
    let names = Vec::from_iter(names.iter().map(String::as_str));
    // The flags may be meant for another icpx than this shell's.
    if let Some(cause) = oneapi::icpx_without_amd().filter(|_| names != [SPIRV]) {
        eprintln!("urhip: {cause}; {COMPILER_CURE}");
    }
    let flags = for_targets(&names, &product)?;
    if !options.no_targets {
        return Ok(flags);
    }
    // icpx fails if it is given an architecture twice.
    let is_target = |flag: &&str| TARGET_FLAGS.iter().any(|start| flag.starts_with(start));
    Ok(Vec::from_iter(flags.split(' ').filter(|flag| !is_target(flag))).join(" "))
}

fn present(product: &Product) -> Result<Vec<String>> {
    let (hip, _) = urhip_rocm::find_hip(rocm::places(product))?;
    let gpus = gpus::list(&Loaded::open(hip.opened.path)?)?;
    Ok(gpus.iter().map(|gpu| gpu.architecture().into()).collect())
}

/// The flags for compiling and for linking alike. No word needs quoting, so `$(urhip flags)` works in any shell.
pub fn for_targets(names: &[&str], product: &Product) -> Result<String> {
    let mut architectures = Vec::from_iter(names.iter().copied().filter(|name| *name != SPIRV));
    architectures.sort();
    architectures.dedup();
    if architectures.is_empty() {
        return Ok("-fsycl".into());
    }
    let search = device_libraries::find(&architectures, product);
    let Some(libraries) = search.found else {
        bail!(
            "found no device libraries for {}; {}{}",
            architectures.join(", "),
            device_libraries::CURE,
            String::from_iter(search.passed_over.iter().map(|folder| format!("\n  {folder}")))
        );
    };
    let also_spirv = if names.contains(&SPIRV) { ",spir64" } else { "" };
    let mut flags = vec!["-fsycl".into(), format!("-fsycl-targets={AMD_TRIPLE}{also_spirv}")];
    for name in architectures {
        flags.extend([format!("-Xsycl-target-backend={AMD_TRIPLE}"), format!("--offload-arch={name}")]);
    }
    flags.extend([
        // HIP 6.1 cannot load icpx's default, version 6.
        "-mcode-object-version=5".into(),
        // By default icpx divides by a reciprocal, which is zero for large divisors, and flushes denormals. This is
        // for AMD's code alone, and a later -ffast-math undoes it.
        "-Xarch_amdgcn -fno-unsafe-math-optimizations".into(),
        format!("--rocm-device-lib-path={}", as_one_word(&libraries)?),
        format!("--include={}", as_one_word(&header(product)?)?),
    ]);
    Ok(flags.join(" "))
}

/// A command that was copied away from its `include/` still has the header's text.
fn header(product: &Product) -> Result<PathBuf> {
    let text = include_str!("../../include/urhip/icpx_amd.hpp");
    product.header(HEADER).map_or_else(|| Staging::open()?.write(text, "icpx_amd.hpp"), Ok)
}

/// The path, or a link to it if a shell, make or CMake would split or expand it.
fn as_one_word(path: &Path) -> Result<String> {
    let is_plain = |path: &Path| {
        path.as_os_str()
            .as_bytes()
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b"/._-+@".contains(byte))
    };
    if is_plain(path) {
        return Ok(path.display().to_string());
    }
    let name = path.file_name().filter(|name| is_plain(Path::new(name))).and_then(|name| name.to_str());
    let link = Staging::open()?.link(path, name.unwrap_or("link"))?;
    let word = link.to_str().filter(|word| shlex::split(word).is_some_and(|words| words == [*word]));
    word.map(String::from).with_context(|| {
        format!("a shell would split {}; set XDG_CACHE_HOME to a plainer path", link.display())
    })
}
