//! Which release of oneAPI the process uses.
//!
//! No part of oneAPI tells. The loader gives its release away by where its tables lie, and libsycl by its name. A
//! process may use the loader without libsycl, and one name of libsycl covers several releases.

use std::sync::OnceLock;

use super::list;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    V2025_2,
    V2025_3,
    V2026_0,
    V2026_1,
    V2026_2,
}

/// The release of the first loader that was recognised. Handles have one table pointer, so no other is served.
static SERVED: OnceLock<Release> = OnceLock::new();

impl Release {
    pub const ALL: [Self; 5] = [Self::V2025_2, Self::V2025_3, Self::V2026_0, Self::V2026_1, Self::V2026_2];

    pub fn served() -> Self {
        SERVED.get().copied().unwrap_or(Self::V2025_3)
    }

    /// Whether a loader of this release is served. `prepare` runs if it is the first.
    pub fn serve(self, prepare: impl FnOnce(Self)) -> bool {
        let first = || {
            prepare(self);
            self
        };
        *SERVED.get_or_init(first) == self
    }
}

/// The ABIs of libsycl that we know, by the number in its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Libsycl {
    /// oneAPI 2025.
    V8,
    /// oneAPI 2026.
    V9,
}

impl Libsycl {
    /// None if this is not the name of a libsycl that we know.
    pub fn from_name(name: &str) -> Option<Self> {
        let version = name.strip_prefix("libsycl")?.trim_start_matches("-preview").strip_prefix(".so.")?;
        match version.split('.').next()? {
            "8" => Some(Self::V8),
            "9" => Some(Self::V9),
            _ => None,
        }
    }
}

/// Whether the caller is probably libsycl, some of whose calls depart from UR's spec.
pub fn has_libsycl() -> bool {
    list::objects().iter().any(|object| Libsycl::from_name(object.name()).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_known_releases_of_libsycl_are_recognised() {
        let known = ["libsycl.so.8", "libsycl-preview.so.9.0.0"];
        assert_eq!(known.map(Libsycl::from_name), [Some(Libsycl::V8), Some(Libsycl::V9)]);
        let others = ["libsycl.so.7", "libsycl.so.80", "libsycl.so.10", "libsycl-jit.so.8"];
        assert_eq!(others.map(Libsycl::from_name), [None; 4]);
    }
}
