//! The attributes that HIP gives to pages of managed memory.

use std::ops::Range;

use parking_lot::Mutex;
use rangemap::RangeMap;

use super::mapping::{PAGE, is_mapped};
use crate::agent::Agent;
use crate::status::{Result, Status, require};

/// The attributes of a page.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Page {
    pub coarse_grained: bool,
    pub read_mostly: bool,
    pub preferred: Option<Agent>,
    pub prefetched: Option<Agent>,
    /// A bit for each node that accesses the page where it is.
    pub in_place: u32,
}

#[derive(Default)]
pub struct Attributes(Mutex<RangeMap<u64, Page>>);

/// The whole pages that hold `size` bytes at `start`.
pub fn pages(start: u64, size: u64) -> Result<Range<u64>> {
    require(size > 0 && is_mapped(start, size), Status::INVALID_ARGUMENT)?;
    Ok(start - start % PAGE..(start + size).next_multiple_of(PAGE))
}

/// Splits `pages` into runs with equal attributes.
fn runs(map: &RangeMap<u64, Page>, pages: &Range<u64>) -> Vec<(Range<u64>, Page)> {
    let clip = |run: &Range<u64>| run.start.max(pages.start)..run.end.min(pages.end);
    let known = map.overlapping(pages).map(|(run, page)| (clip(run), *page));
    known.chain(map.gaps(pages).map(|run| (run, Page::default()))).collect()
}

impl Attributes {
    pub fn update(&self, pages: &Range<u64>, change: impl Fn(&mut Page)) {
        let mut map = self.0.lock();
        for (run, mut page) in runs(&map, pages) {
            change(&mut page);
            map.insert(run, page);
        }
    }

    /// The value of `attribute`, if all of `pages` agree on it.
    pub fn common<T: PartialEq>(&self, pages: &Range<u64>, attribute: impl Fn(&Page) -> T) -> Option<T> {
        let mut values = runs(&self.0.lock(), pages).into_iter().map(|(_, page)| attribute(&page));
        let first = values.next()?;
        values.all(|value| value == first).then_some(first)
    }

    pub fn forget(&self, pages: Range<u64>) {
        self.0.lock().remove(pages);
    }
}
