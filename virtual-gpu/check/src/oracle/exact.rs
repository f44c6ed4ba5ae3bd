//! The oracle. It keeps every access, and for each wave the set of those that happen before it.
//!
//! Every atomic write releases and every atomic that gives a value acquires, by the rules of C++: an atomic read follows
//! the write that it reads from, and through read-modify-writes the writes before that.

use std::collections::{BTreeSet, HashMap};

use super::Mistakes;
use super::case::{Cell, Step};
use crate::finding::Check;
use crate::history::Kind;

/// A command's index, a work-group's number, and a wave's position in it.
pub type Wave = (usize, usize, usize);

/// The numbers of some accesses.
type Accesses = BTreeSet<usize>;

struct Access {
    number: usize,
    wave: Wave,
    kind: Kind,
}

#[derive(Default)]
struct Element {
    /// `None` until something writes it.
    value: Option<u8>,
    accesses: Vec<Access>,
    /// What a wave follows once it has read the value atomically.
    released: Accesses,
    /// The waves that have read it since their last barriers.
    readers: BTreeSet<Wave>,
}

#[derive(Default)]
pub struct Oracle {
    /// For each command: the indices of all that come before it.
    pub commands: Vec<BTreeSet<usize>>,
    /// By the cell, the work-group if it is local, and the index.
    elements: HashMap<(Cell, usize, usize), Element>,
    follows: HashMap<Wave, Accesses>,
    accesses: usize,
    pub mistakes: Mistakes,
}

impl Oracle {
    fn element(&mut self, cell: Cell, (_, group, _): Wave, index: usize) -> &mut Element {
        self.elements
            .entry((cell, if matches!(cell, Cell::Local(_)) { group } else { 0 }, index))
            .or_default()
    }

    pub fn value(&mut self, cell: Cell, wave: Wave, index: usize) -> Option<u8> {
        self.element(cell, wave, index).value
    }

    pub fn fill(&mut self, cell: usize, index: usize) {
        self.element(Cell::Global(cell), (0, 0, 0), index).value = Some(0);
    }

    /// Compares an access with every earlier one to its element, and keeps it.
    fn add(&mut self, (cell, index): (Cell, usize), wave: Wave, kind: Kind, changes_value: bool) {
        let mut accesses = std::mem::take(&mut self.element(cell, wave, index).accesses);
        let follows = self.follows.entry(wave).or_default();
        for earlier in &accesses {
            let conflicts =
                (earlier.kind.writes() || kind.writes()) && !(earlier.kind.is_atomic() && kind.is_atomic());
            let stores_the_same = (earlier.kind, kind) == (Kind::Write, Kind::Write) && !changes_value;
            if earlier.wave.0 != wave.0 && conflicts && !self.commands[wave.0].contains(&earlier.wave.0) {
                self.mistakes.insert((cell, Check::Order));
            } else if earlier.wave.0 == wave.0
                && conflicts
                && !stores_the_same
                && !follows.contains(&earlier.number)
            {
                self.mistakes.insert((cell, Check::Race));
            }
        }
        self.accesses += 1;
        follows.insert(self.accesses);
        accesses.push(Access { number: self.accesses, wave, kind });
        self.element(cell, wave, index).accesses = accesses;
    }

    pub fn step(&mut self, wave: Wave, Step { cell, kind, update, lanes }: &Step) {
        let (cell, kind) = (*cell, *kind);
        for (lane, &(index, value)) in lanes.iter().enumerate() {
            let element = self.element(cell, wave, index);
            let (is_unwritten, changes_value) = (element.value.is_none(), element.value != Some(value));
            let is_lost_update = changes_value && element.readers.contains(&wave);
            let mut same_element = lanes[..lane].iter().filter(|(other, _)| *other == index);
            if kind == Kind::Write && same_element.any(|(_, other)| *other != value || is_lost_update) {
                self.mistakes.insert((cell, Check::Race));
            }
            if is_unwritten && (!kind.writes() || update.is_some()) {
                self.mistakes.insert((cell, Check::Uninit));
            }
            self.add((cell, index), wave, kind, changes_value);
        }
        if kind == Kind::AtomicRead || *update == Some(true) {
            for &(index, _) in lanes {
                let released = self.element(cell, wave, index).released.clone();
                self.follows.entry(wave).or_default().extend(released);
            }
        }
        for &(index, value) in lanes {
            let released =
                if kind == Kind::AtomicWrite { self.follows[&wave].clone() } else { Accesses::new() };
            let element = self.element(cell, wave, index);
            match (kind, update) {
                (Kind::Read, _) => _ = element.readers.insert(wave),
                (Kind::AtomicRead, _) => {}
                // An update of what nothing has written leaves it so.
                (_, Some(_)) => {
                    element.value = element.value.and(Some(value));
                    element.released.extend(released);
                }
                (_, None) => (element.value, element.released) = (Some(value), released),
            }
        }
    }

    pub fn barrier(&mut self, command: usize, group: usize, waves: usize) {
        let waves = Vec::from_iter((0..waves).map(|wave| (command, group, wave)));
        let all =
            Accesses::from_iter(waves.iter().filter_map(|wave| self.follows.get(wave)).flatten().copied());
        self.follows.extend(waves.iter().map(|wave| (*wave, all.clone())));
        self.elements.values_mut().for_each(|element| element.readers.retain(|wave| !waves.contains(wave)));
    }

    /// A copy carries along that nothing has written an element, and that is no mistake.
    pub fn copy(&mut self, command: usize, to: usize, from: usize, index: usize) {
        let ([to, from], wave) = ([to, from].map(Cell::Global), (command, 0, 0));
        self.add((from, index), wave, Kind::Read, false);
        self.add((to, index), wave, Kind::Write, true);
        let value = self.value(from, wave, index);
        let element = self.element(to, wave, index);
        (element.value, element.released) = (value, Accesses::new());
    }
}
