//! A loaded code object, and what its debug information and its instructions tell of the source.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use urhip_interpreter::{Operation, Program};

use crate::source::{DebugInfo, Place, SourceLine};

/// A compare-and-swap loop has its swap within so many instructions of its first load.
const SWAP_DISTANCE: usize = 32;
/// Parts of the names of the instructions that a fence or a return has after its wait.
const AFTER_A_WAIT: [&str; 6] = ["_inv", "_wbinv", "_wbl2", "global_wb", "s_barrier", "s_setpc"];

/// Whether the source asked for an atomic. Machine code may not show it: an atomic store is an ordinary one there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Atomicity {
    Atomic,
    /// Ordinary or volatile.
    Plain,
    Unknown,
    /// Unknown too, but the wave waits for it at once, as it does for every volatile access.
    LikeVolatile,
}

pub struct Code {
    pub program: Program,
    pub load_address: u64,
    /// Another code object may be loaded at the same address later, but never has this number.
    pub(crate) number: u64,
    elf: Arc<[u8]>,
    debug_info: OnceLock<Option<DebugInfo>>,
    places: Mutex<FxHashMap<u64, Place>>,
    /// For each word of the file: 0, or one more than the [`Atomicity`] of the instruction there.
    atomicities: OnceLock<Box<[AtomicU8]>>,
}

impl Code {
    pub fn new(program: Program, load_address: u64, elf: Arc<[u8]>) -> Self {
        static LOADED: AtomicU64 = AtomicU64::new(0);
        let (debug_info, places, atomicities) = Default::default();
        Self {
            program,
            load_address,
            number: LOADED.fetch_add(1, Relaxed),
            elf,
            debug_info,
            places,
            atomicities,
        }
    }

    fn lines(&self, offset: u64) -> Vec<SourceLine> {
        let info = self.debug_info.get_or_init(|| DebugInfo::read(&self.elf));
        info.as_ref().map_or_else(Vec::new, |info| info.lines(offset))
    }

    /// Where the instruction at this offset is in the source.
    pub fn place(&self, offset: u64) -> Place {
        self.places.lock().entry(offset).or_insert_with(|| Place::among(self.lines(offset))).clone()
    }

    /// Of the load or store at this offset. Kernels of other languages than SYCL have atomic built-ins, which leave no
    /// header's line.
    #[inline(always)]
    pub(crate) fn atomicity(&self, offset: u32, operation: Operation, is_sycl: bool) -> Atomicity {
        self.known_atomicity(offset).unwrap_or_else(|| self.learn_atomicity(offset, operation, is_sycl))
    }

    /// The same, if it has been asked for before.
    #[inline(always)]
    pub(crate) fn known_atomicity(&self, offset: u32) -> Option<Atomicity> {
        use Atomicity::*;
        let known = self.atomicities.get()?.get(offset as usize / 4)?.load(Relaxed);
        [Atomic, Plain, Unknown, LikeVolatile].get(usize::from(known).wrapping_sub(1)).copied()
    }

    #[cold]
    fn learn_atomicity(&self, offset: u32, operation: Operation, is_sycl: bool) -> Atomicity {
        let lines = self.lines(offset.into());
        let line = lines.first().filter(|line| line.line != 0 && is_sycl);
        let atomicity = match (operation, line) {
            _ if lines.iter().any(SourceLine::is_atomic) => Atomicity::Atomic,
            (Operation::CoherentLoad, _) if !self.is_waited_for(offset) => Atomicity::Atomic,
            (Operation::CoherentLoad, Some(line)) if line.is_in_standard_header() => Atomicity::Atomic,
            (_, Some(_)) => Atomicity::Plain,
            (Operation::Load | Operation::CoherentLoad, _) if self.precedes_swap(offset) => Atomicity::Atomic,
            (Operation::CoherentLoad | Operation::Store, _) if self.is_waited_for(offset) => {
                Atomicity::LikeVolatile
            }
            _ => Atomicity::Unknown,
        };
        self.remember(offset, atomicity);
        atomicity
    }

    pub(crate) fn remember(&self, offset: u32, atomicity: Atomicity) {
        // A code object's instructions are loaded at most a few pages beyond their place in the file.
        let words = self.elf.len() / 4 + (16 << 10);
        let known = self.atomicities.get_or_init(|| (0..words).map(|_| AtomicU8::new(0)).collect());
        known.get(offset as usize / 4).inspect(|known| known.store(atomicity as u8 + 1, Relaxed));
    }

    /// Whether the load or store at this offset may be a flag's. The host may answer such a one while the kernel runs.
    pub(crate) fn may_signal_host(&self, offset: u32) -> bool {
        let is_store = self.names_from(offset).next().is_some_and(|name| name.contains("store"));
        // A release for the whole system writes the cache back, waits, and then stores.
        let mut before = (1..=8).filter_map(|words| self.names_from(offset.checked_sub(4 * words)?).next());
        match self.known_atomicity(offset) {
            None | Some(Atomicity::Plain) => false,
            Some(Atomicity::Atomic) => is_store || !self.precedes_swap(offset),
            _ if is_store => before.any(|name| name == "buffer_wbl2" || name == "global_wb"),
            Some(load) => load == Atomicity::LikeVolatile,
        }
    }

    fn names_from(&self, offset: u32) -> impl Iterator<Item = String> {
        self.program.names_from(self.load_address + u64::from(offset))
    }

    /// The compiler begins a compare-and-swap loop with a load of any kind.
    fn precedes_swap(&self, offset: u32) -> bool {
        let mut nearby = self.names_from(offset).take(SWAP_DISTANCE).take_while(|name| name != "s_endpgm");
        nearby.any(|name| ["cmpswap", "cmpst"].iter().any(|word| name.contains(word)))
    }

    /// Whether the next instruction is a wait, and no part of a fence.
    fn is_waited_for(&self, offset: u32) -> bool {
        let is_wait = |name: &String| name.starts_with("s_wait");
        let mut names = self.names_from(offset).skip(1);
        names.next().is_some_and(|name| is_wait(&name))
            && names
                .find(|name| !is_wait(name))
                .is_none_or(|name| !AFTER_A_WAIT.iter().any(|it| name.contains(it)))
    }
}
