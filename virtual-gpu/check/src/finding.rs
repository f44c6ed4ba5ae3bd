//! A mistake, as it is printed and as it is written in JSON.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::source::{Place, SourceLine};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Check {
    Order,
    Race,
    Uninit,
    Barrier,
    Bounds,
    Leak,
    Atomic,
    Host,
}

impl Check {
    pub const ALL: [Self; 8] = [
        Self::Order,
        Self::Race,
        Self::Uninit,
        Self::Barrier,
        Self::Bounds,
        Self::Leak,
        Self::Atomic,
        Self::Host,
    ];

    /// Reads names between commas or spaces, in any case. `all` stands for every check.
    pub fn parse_list(list: &str) -> Result<Vec<Self>, String> {
        let mut checks = Vec::new();
        for name in list.split(|c: char| c == ',' || c.is_whitespace()).filter(|name| !name.is_empty()) {
            match name.eq_ignore_ascii_case("all") {
                true => checks.extend(Self::ALL),
                false => checks.push(name.parse()?),
            }
        }
        checks.sort();
        checks.dedup();
        if checks.is_empty() { Err(format!("no check is named; {}", Self::choices())) } else { Ok(checks) }
    }

    fn choices() -> String {
        format!("the checks are {}", Self::ALL.map(|check| check.to_string()).join(", "))
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Check {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let check = Self::ALL.into_iter().find(|check| check.to_string().eq_ignore_ascii_case(name));
        check.ok_or_else(|| format!("{name:?} is not a check; {}", Self::choices()))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub check: Check,
    /// What happened.
    pub message: String,
    /// One, or two in a conflict. A leak has none.
    pub sides: Vec<Side>,
    pub memory: Option<Memory>,
    pub cure: String,
}

/// A kernel, a copy or the host, as it takes part in a mistake.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Side {
    /// Such as `read`, `write` or `barrier`.
    pub action: String,
    /// `kernel`, `copy`, `fill` or `host`.
    pub command: String,
    pub kernel: Option<String>,
    /// The kernel's mangled name.
    pub symbol: Option<String>,
    /// As in the timeline.
    pub queue: Option<u64>,
    /// In the whole range, x first.
    pub work_item: Option<[u64; 3]>,
    pub work_group: Option<[u32; 3]>,
    /// The instruction's address in its code object.
    pub code_offset: Option<u64>,
    #[serde(flatten)]
    pub place: Place,
    pub submitted_at: Option<SourceLine>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Memory {
    /// All of the rest in words.
    pub description: String,
    /// The allocation's, and none for local memory.
    pub address: Option<u64>,
    pub size: Option<u64>,
    pub offset: Option<u64>,
    pub allocated_at: Option<SourceLine>,
}

/// Something that a check could not see, and so a place where it may have missed a mistake.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Unchecked {
    pub check: Check,
    pub kernel: Option<String>,
    pub reason: String,
}

impl fmt::Display for Unchecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kernel = self.kernel.as_ref().map(|name| format!(", in kernel {}", printable(name)));
        write!(f, "{}{}: {}", self.check, kernel.unwrap_or_default(), self.reason)
    }
}

impl Finding {
    /// What a suppression's pattern is tried on.
    pub(crate) fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for side in &self.sides {
            names.push(side.kernel.clone().unwrap_or_else(|| side.command.clone()));
            names.extend(side.symbol.as_deref().map(urhip_names::full_name));
            names.extend(side.place.source.as_ref().map(|source| source.file.clone()));
        }
        if self.sides.is_empty() {
            let line = self.memory.as_ref().and_then(|memory| memory.allocated_at.as_ref());
            names.push(line.map_or_else(String::new, |line| line.file.clone()));
        }
        names
    }

    /// The finding in one line.
    pub(crate) fn headline(&self) -> String {
        let side = |side: &Side| match (&side.place.source, &side.submitted_at) {
            (Some(line), _) | (_, Some(line)) => format!("{} at {line}", side.actor()),
            _ => side.actor(),
        };
        printable(&match &self.memory {
            Some(memory) if self.sides.is_empty() => match &memory.allocated_at {
                Some(line) => format!("{}, made at {line}", self.message),
                None => self.message.clone(),
            },
            _ => Vec::from_iter(self.sides.iter().map(side)).join(", and "),
        })
    }
}

impl Side {
    pub(crate) const HOST: &str = "host";

    fn actor(&self) -> String {
        if self.command == Self::HOST {
            return "the host".into();
        }
        self.kernel.as_ref().map_or_else(|| format!("a {}", self.command), |name| format!("kernel {name}"))
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        let mut first = format!("{} by {}", self.action, self.actor());
        first.extend(self.queue.map(|queue| format!(" on queue {queue}")));
        first.extend(self.submitted_at.as_ref().map(|line| format!(", submitted at {line}")));
        let callers = self.place.callers.iter().map(|line| format!("called from {line}"));
        let (Some(item), Some(group), Some(offset)) = (self.work_item, self.work_group, self.code_offset)
        else {
            first.extend(self.place.source.as_ref().map(|line| format!(", at {line}")));
            return [first].into_iter().chain(callers).collect();
        };
        let place = match &self.place.source {
            Some(line) => line.to_string(),
            // The program has debug information, but icpx's built-in functions have none.
            None if self.submitted_at.is_some() => format!("{offset:#x} in its code object"),
            None => format!("{offset:#x} in its code object (-g gives the line)"),
        };
        [first, format!("work-item {item:?} of work-group {group:?}, at {place}")]
            .into_iter()
            .chain(callers)
            .collect()
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)?;
        self.allocated_at.iter().try_for_each(|line| write!(f, ", made at {line}"))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "urhip check: {}: {}", self.check, printable(&self.message))?;
        let mut field = |label: &str, text: &str| writeln!(f, "  {label:8}{}", printable(text));
        let labels: &[_] = if self.sides.len() == 1 { &["where:"] } else { &["first:", "second:"] };
        for (label, side) in labels.iter().zip(&self.sides) {
            [*label]
                .into_iter()
                .chain(std::iter::repeat(""))
                .zip(side.lines())
                .try_for_each(|(label, line)| field(label, &line))?;
        }
        self.memory.iter().try_for_each(|memory| field("memory:", &memory.to_string()))?;
        field("cure:", &self.cure)
    }
}

/// `text` with its control characters escaped, so that a name cannot add lines to a report or steer a terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_read_as_people_type_it() {
        for list in ["order,leak", " Leak, ORDER,\r\n", "order leak order"] {
            assert_eq!(Check::parse_list(list).unwrap(), [Check::Order, Check::Leak], "{list:?}");
        }
        assert_eq!(Check::parse_list("All").unwrap(), Check::ALL);
    }

    #[test]
    fn a_bad_list_is_refused_with_the_choices() {
        assert!(
            Check::parse_list("order,races").unwrap_err().starts_with("\"races\" is not a check; the checks")
        );
        assert!(Check::parse_list(" ,").unwrap_err().contains("order, race, uninit, barrier, bounds, leak"));
    }

    #[test]
    fn a_name_cannot_add_lines_to_a_report() {
        let sides = vec![Side { kernel: Some("a\nb\x1b[2J".into()), ..Side::default() }];
        let finding =
            Finding { check: Check::Race, message: "m".into(), sides, memory: None, cure: "c".into() };
        assert!(finding.to_string().contains("kernel a\\nb\\u{1b}[2J\n"));
    }
}
