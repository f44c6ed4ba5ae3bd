//! The file of `--suppress`: a `CHECK:PATTERN` on each line.

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::finding::{Check, Finding};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Suppressions(Vec<Rule>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Rule {
    checks: Vec<Check>,
    pattern: String,
}

impl Suppressions {
    /// The error begins with the number of the bad line.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = decode(bytes).replace("\r\n", "\n");
        let rules = (1..).zip(text.trim_start_matches('\u{feff}').split(['\n', '\r'])).filter_map(
            |(number, line)| {
                let line = without_comment(line).trim();
                (!line.is_empty())
                    .then(|| Rule::parse(line).map_err(|cause| format!("line {number}: {cause}")))
            },
        );
        rules.collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn silence(&self, finding: &Finding) -> bool {
        let names = finding.names();
        self.0.iter().filter(|rule| rule.checks.contains(&finding.check)).any(|rule| {
            let pattern = WildMatch::new(&rule.pattern);
            names.iter().any(|name| pattern.matches(name))
        })
    }
}

impl Rule {
    fn parse(line: &str) -> Result<Self, String> {
        let shape = || format!("expected CHECK:PATTERN, such as race:library::*, but found {line:.80?}");
        let (checks, pattern) =
            line.split_once(':').filter(|(_, rest)| !rest.starts_with(':')).ok_or_else(shape)?;
        let checks = Check::parse_list(if checks.trim() == "*" { "all" } else { checks })?;
        match pattern.trim().trim_matches(['"', '\'', '“', '”']) {
            "" => Err("the pattern is empty; * matches every kernel".into()),
            pattern => Ok(Self { checks, pattern: pattern.into() }),
        }
    }
}

/// UTF-8, or UTF-16 if its byte order mark says so. Other bytes do no harm in a comment.
fn decode(bytes: &[u8]) -> String {
    let from_bytes = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8_lossy(bytes).into_owned(),
    };
    String::from_utf16_lossy(&Vec::from_iter(bytes.as_chunks().0.iter().copied().map(from_bytes)))
}

/// A `#` inside a word is no comment, since the names of lambdas have one.
fn without_comment(line: &str) -> &str {
    let starts_word = |at: &usize| line[..*at].chars().next_back().is_none_or(char::is_whitespace);
    &line[..line.match_indices('#').map(|(at, _)| at).find(starts_word).unwrap_or(line.len())]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::finding::Side;

    fn silences(file: &str, check: Check, kernel: &str) -> bool {
        let sides = vec![Side { kernel: Some(kernel.into()), ..Side::default() }];
        let finding = Finding { check, message: String::new(), sides, memory: None, cure: String::new() };
        Suppressions::parse(file.as_bytes()).unwrap().silence(&finding)
    }

    #[test]
    fn a_rule_silences_only_its_own_checks_and_kernels() {
        assert!(silences("race:library::*", Check::Race, "library::Sort<int>"));
        assert!(!silences("race:library::*", Check::Order, "library::Sort<int>"));
        assert!(!silences("race:library::*", Check::Race, "own::library::Sort"));
        assert!(silences("order,race:f::lambda#2 # known", Check::Order, "f::lambda#2"));
        assert!(silences("*:Sort", Check::Uninit, "Sort"));
    }

    #[test]
    fn a_file_is_read_as_people_save_it() {
        let clean = Suppressions::parse(b"race:a::*\nleak:*\n").unwrap();
        let text = "\u{feff}# why\r\n\r\n RACE : \"a::*\"\t\rleak:\u{a0}*";
        let wide = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
        for bytes in [text.as_bytes(), &wide, b"# caf\xe9\nrace:a::*\nleak:*"] {
            assert_eq!(Suppressions::parse(bytes).unwrap(), clean);
        }
    }

    #[test]
    fn a_bad_line_is_named() {
        for (line, cause) in [
            ("race Sort", "CHECK:PATTERN"),
            ("a::b", "CHECK:PATTERN"),
            ("rac:x", "not a check"),
            ("race:", "empty"),
        ] {
            let error = Suppressions::parse(format!("# first\r\n\r\n{line}").as_bytes()).unwrap_err();
            assert!(error.starts_with("line 3: ") && error.contains(cause), "{error}");
        }
    }
}
