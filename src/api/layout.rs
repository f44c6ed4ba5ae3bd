//! How each oneAPI release lays out its tables of entry points.
//!
//! Every release passes the same version number, so the layouts are told apart by where the tables lie.

pub use crate::loaded::Release;

pub struct Table {
    pub name: &'static str,
    /// In words, from the start of all tables.
    pub offset: usize,
    pub slots: Vec<&'static str>,
}

impl Release {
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
