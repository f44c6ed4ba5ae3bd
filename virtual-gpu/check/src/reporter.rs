//! Prints each distinct mistake once, and counts the rest.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Once;

use parking_lot::Mutex;

use crate::finding::{Check, Finding};
use crate::session::{Log, Record, Session};

pub struct Reporter {
    session: Session,
    log: Log,
    started: Once,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// Whether each mistake is suppressed.
    mistakes: HashMap<u64, bool>,
    occasions: HashSet<(u64, Occasion)>,
}

/// What a mistake is counted by: a launch, a pair of commands or an allocation.
pub type Occasion = [u64; 2];

impl Reporter {
    pub fn join(folder: &Path) -> io::Result<Self> {
        let (session, log) = Session::join(folder)?;
        Ok(Self { session, log, started: Once::new(), seen: Mutex::default() })
    }

    pub fn wants(&self, check: Check) -> bool {
        self.session.checks.contains(&check)
    }

    /// Notes that this process runs work.
    pub fn start(&self) {
        self.started.call_once(|| self.append(&Record::Started));
    }

    /// Findings of one check with an equal `identity` are one mistake.
    pub fn report(&self, identity: impl Hash, occasion: Occasion, finding: Finding) {
        let mistake = BuildHasherDefault::<DefaultHasher>::default().hash_one((finding.check, identity));
        let Seen { mistakes, occasions } = &mut *self.seen.lock();
        match mistakes.get(&mistake) {
            Some(false) if occasions.insert((mistake, occasion)) => self.append(&Record::FoundAgain(mistake)),
            Some(_) => {}
            None if self.session.suppressions.silence(&finding) => {
                mistakes.insert(mistake, true);
                self.append(&Record::Suppressed(mistake));
            }
            None => {
                mistakes.insert(mistake, false);
                occasions.insert((mistake, occasion));
                _ = io::stderr().write_all(finding.to_string().as_bytes());
                self.append(&Record::Found(mistake, Box::new(finding)));
            }
        }
    }

    fn append(&self, record: &Record) {
        if let Err(cause) = self.log.append(record) {
            _ = writeln!(io::stderr(), "urhip check: the summary will be incomplete: {cause}");
        }
    }
}
