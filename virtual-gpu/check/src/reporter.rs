//! Prints each distinct mistake once, and counts the rest.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Once;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::finding::{Check, Finding, Unchecked};
use crate::session::{Log, Record, Session};

pub struct Reporter {
    pub session: Session,
    log: Log,
    started: Once,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// The mistake that each cause stands for.
    causes: FxHashMap<u64, u64>,
    /// Whether each mistake is suppressed.
    mistakes: FxHashMap<u64, bool>,
    occasions: FxHashSet<(u64, Occasion)>,
    notes: FxHashSet<u64>,
}

/// What a mistake is counted by: a launch or a pair of commands.
pub type Occasion = [u64; 2];

/// The same in every process.
fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl Reporter {
    pub fn join(folder: &Path) -> io::Result<Self> {
        let (session, log) = Session::join(folder)?;
        Ok(Self { session, log, started: Once::new(), seen: Mutex::default() })
    }

    pub fn wants(&self, check: Check) -> bool {
        self.session.checks.contains(&check)
    }

    /// Whether a check needs to know what each command has touched.
    pub fn wants_commands(&self) -> bool {
        self.wants(Check::Order) || self.wants(Check::Host)
    }

    /// Notes that this process runs work.
    pub fn start(&self) {
        self.started.call_once(|| self.append(&Record::Started));
    }

    /// `describe` gives a finding with its identity. Those of one check with equal identities are one mistake.
    ///
    /// Names and lines are slow to look up, so it is called once for each `cause`: what is at hand of the mistake.
    pub fn report<Identity: Hash>(
        &self,
        cause: impl Hash,
        occasion: Occasion,
        describe: impl FnOnce() -> (Identity, Finding),
    ) {
        let cause = digest(cause);
        let known = self.seen.lock().causes.get(&cause).copied();
        let (mistake, finding) = known.map(|mistake| (mistake, None)).unwrap_or_else(|| {
            let (identity, finding) = describe();
            (digest((finding.check, identity)), Some(finding))
        });
        let Seen { causes, mistakes, occasions, .. } = &mut *self.seen.lock();
        causes.insert(cause, mistake);
        match (mistakes.get(&mistake), finding) {
            (Some(false), _) if occasions.insert((mistake, occasion)) => {
                self.append(&Record::FoundAgain(mistake))
            }
            (None, Some(finding)) => {
                occasions.insert((mistake, occasion));
                mistakes.insert(mistake, self.announce(mistake, finding, 1));
            }
            _ => {}
        }
    }

    /// Reports so many allocations of one `origin`. With an `excuse`, only the summary has them.
    pub fn report_leak(&self, origin: impl Hash, finding: Finding, count: u64, excuse: Option<&str>) {
        match excuse.filter(|_| !self.session.suppressions.silence(&finding)) {
            Some(excuse) => self.append(&Record::Excused(Box::new(finding), count, excuse.into())),
            None => _ = self.announce(digest((Check::Leak, origin)), finding, count),
        }
    }

    /// Returns whether the mistake is suppressed.
    fn announce(&self, mistake: u64, finding: Finding, count: u64) -> bool {
        let is_suppressed = self.session.suppressions.silence(&finding);
        if is_suppressed {
            self.append(&Record::Suppressed(mistake));
        } else {
            // The tests make thousands of mistakes.
            if !cfg!(test) {
                _ = io::stderr().write_all(finding.to_string().as_bytes());
            }
            self.append(&Record::Found(mistake, Box::new(finding), count));
        }
        is_suppressed
    }

    /// Has the summary say what was not checked, once for each `cause`.
    pub fn note(&self, cause: impl Hash, describe: impl FnOnce() -> Unchecked) {
        if self.seen.lock().notes.insert(digest(cause)) {
            self.append(&Record::Unchecked(describe()));
        }
    }

    fn append(&self, record: &Record) {
        if let Err(cause) = self.log.append(record) {
            _ = writeln!(io::stderr(), "urhip check: the summary will be incomplete: {cause}");
        }
    }
}
