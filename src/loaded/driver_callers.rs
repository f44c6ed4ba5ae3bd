//! Finds code of the program's own that could call the GPU's driver without SYCL.
//!
//! Such code links the driver, or looks functions up at run time. If the program and the libraries that it links do
//! neither, then all that is ever loaded later is loaded by oneAPI, the driver or the system. So one look is enough.

use super::list::objects;
use super::object::Object;

const DRIVERS: [&str; 2] = ["libamdhip64", "libcuda"];
const LOOKUPS: [&str; 4] = ["dlopen", "dlmopen", "dlsym", "dlvsym"];
/// Libraries that look functions up for their own needs alone, by their names up to the first `.` or `-`.
#[rustfmt::skip]
const TRUSTED: &[&str] = &[
    // The system's.
    "ld", "linux", "libc", "libdl", "libm", "libpthread", "librt", "libgcc_s", "libstdc++", "libgomp",
    // oneAPI's.
    "libsycl", "libur_loader", "libOpenCL", "libimf", "libintlc", "libirng", "libsvml", "libiomp5", "libtbb", "libtbbmalloc",
    // What `urhip run` preloads.
    "liburhip_preload", "libhsa",
];

fn stem(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name).split(['.', '-']).next().unwrap_or(name)
}

fn is_trusted(name: &str) -> bool {
    TRUSTED.contains(&stem(name)) || stem(name).starts_with("libmkl_")
}

/// Says which object could, and how.
pub fn possible_driver_caller() -> Option<String> {
    let all = objects();
    // The program, what was preloaded and what the program links directly come before the C library.
    let first = all.iter().position(|object| stem(object.name()) == "libc").unwrap_or(all.len());
    let mut found = Vec::from_iter(
        all[..first].iter().filter(|object| object.is_program() || !is_trusted(object.name())),
    );
    for index in 0.. {
        let object = *found.get(index)?;
        let name = if object.is_program() { "the program" } else { object.name() };
        if DRIVERS.contains(&stem(name)) {
            return Some(format!("the program has loaded {name}"));
        }
        if let Some(import) = object
            .imports(|import| LOOKUPS.iter().any(|lookup| lookup.as_bytes() == import.to_bytes()))
            .first()
        {
            return Some(format!("{name} calls {}", import.name.to_string_lossy()));
        }
        for needed in object.needed.iter().filter(|needed| !is_trusted(needed)) {
            let library = all
                .iter()
                .find(|library| is_named(library, needed))
                .filter(|_| !DRIVERS.contains(&stem(needed)));
            let Some(library) = library else { return Some(format!("{name} links {needed}")) };
            if found.iter().all(|known| known.id != library.id) {
                found.push(library);
            }
        }
    }
    None
}

fn is_named(object: &Object, name: &str) -> bool {
    object.name() == name || object.path.ends_with(name)
}
