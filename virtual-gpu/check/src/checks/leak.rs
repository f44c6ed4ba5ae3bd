//! `leak`: the allocations that the program never freed.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Shared;
use crate::allocations::Allocation;
use crate::finding::{Check, Finding};
use crate::stack::Stack;

/// How the names begin of oneMKL's libraries, which keep their work space until the process ends.
const ONEMKL: [&str; 2] = ["libmkl_", "libonemath"];

/// The program's live allocations, by their addresses.
#[derive(Default)]
pub struct Leaks(Mutex<BTreeMap<u64, Arc<Allocation>>>);

impl Leaks {
    pub fn allocated(&self, allocation: Arc<Allocation>) {
        self.0.lock().insert(allocation.range.start, allocation);
    }

    pub fn freed(&self, address: u64) {
        let _allocation = self.0.lock().remove(&address);
    }

    /// Called by an exit handler. Allocations that one line made are one mistake. Without lines, those that the same
    /// calls made are.
    pub fn report(&self, shared: &Shared, status: i32) {
        // After `main` has returned, the only frame of the program's is that of its entry point.
        let is_cut_short = status != 0 && Stack::capture().calls().count() > 1;
        let (mut origins, mut by_origin) = (FxHashMap::default(), BTreeMap::<_, Vec<_>>::new());
        for allocation in std::mem::take(&mut *self.0.lock()).into_values() {
            let stack = &allocation.stack;
            let origin = origins.entry(stack.digest()).or_insert_with(|| {
                (stack.is_in(&ONEMKL), stack.line().ok_or_else(|| Vec::from_iter(stack.calls())))
            });
            by_origin.entry(origin.clone()).or_default().push(allocation);
        }
        for ((is_onemkls, origin), allocations) in by_origin {
            let (count, bytes) = (allocations.len(), allocations.iter().map(|it| it.size()).sum::<u64>());
            let finding = Finding {
                check: Check::Leak,
                message: match count {
                    1 => format!("an allocation of {bytes} bytes was never freed"),
                    _ => format!("{count} allocations of {bytes} bytes in all were never freed"),
                },
                sides: Vec::new(),
                memory: Some(allocations[0].describe(None)),
                cure: "pass it to sycl::free once its last command has ended".into(),
            };
            let excuse = match () {
                () if is_onemkls => Some("oneMKL keeps them"),
                () => is_cut_short.then_some("the program was cut short"),
            };
            shared.reporter.report_leak(origin, finding, count as u64, excuse);
        }
    }
}
