//! How each oneAPI release lays out its tables of entry points.
//!
//! Every release passes the same version number, so the layouts are told apart by where the tables lie.

use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    V2025_2,
    V2025_3,
    V2026_0,
    V2026_1,
    V2026_2,
}

/// The release of the first loader that was recognised. Handles have one table pointer, so no other is served.
pub static SERVED: OnceLock<Release> = OnceLock::new();

pub struct Table {
    pub name: &'static str,
    /// In words, from the start of all tables.
    pub offset: usize,
    pub slots: Vec<&'static str>,
}

impl Release {
    pub const ALL: [Self; 5] = [Self::V2025_2, Self::V2025_3, Self::V2026_0, Self::V2026_1, Self::V2026_2];

    pub fn served() -> Self {
        SERVED.get().copied().unwrap_or(Self::V2025_3)
    }

    /// In the order that the loader asks for them.
    pub fn tables(self) -> impl Iterator<Item = Table> {
        let text = match self {
            Self::V2025_2 => include_str!("layouts/2025.2.txt"),
            Self::V2025_3 => include_str!("layouts/2025.3.txt"),
            Self::V2026_0 => include_str!("layouts/2026.0.txt"),
            Self::V2026_1 => include_str!("layouts/2026.1.txt"),
            Self::V2026_2 => include_str!("layouts/2026.2.txt"),
        };
        text.split("\n\n").skip(1).filter_map(|paragraph| {
            let mut words = paragraph.split_whitespace();
            Some(Table { name: words.next()?, offset: words.next()?.parse().ok()?, slots: words.collect() })
        })
    }
}
