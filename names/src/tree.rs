//! Reads a demangled C++ name into its parts.

/// Brackets nest no deeper than this.
const MAX_DEPTH: usize = 64;

/// A type, a function or a constant: the parts between its `::`. There is at least one.
pub struct Name<'a>(pub Vec<Part<'a>>);

/// Such as `View<double*> const&`, `solve(int)` or `{lambda(int)#2}`.
#[derive(Default)]
pub struct Part<'a> {
    pub word: &'a str,
    pub template_arguments: Vec<Name<'a>>,
    pub parameters: Option<Vec<Name<'a>>>,
    /// Counts from 1 the lambdas of a scope that have the same parameters.
    pub lambda_number: Option<&'a str>,
    /// What follows the brackets, such as ` const&`.
    pub suffix: &'a str,
}

impl<'a> Name<'a> {
    pub fn first(&self) -> &Part<'a> {
        &self.0[0]
    }

    pub fn last(&self) -> &Part<'a> {
        &self.0[self.0.len() - 1]
    }

    /// Those of all its parts.
    pub fn template_arguments(&self) -> impl Iterator<Item = &Name<'a>> {
        self.0.iter().flat_map(|part| &part.template_arguments)
    }
}

/// `None` if the brackets do not pair up, as when a template's argument is a comparison.
pub fn parse(text: &str) -> Option<Name<'_>> {
    let mut parser = Parser { rest: text, depth: 0 };
    parser.name().filter(|_| parser.rest.is_empty())
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    /// The text up to the next bracket or separator.
    fn text(&mut self) -> &'a str {
        let is_end = |(index, letter): &(usize, char)| {
            "<>(){},".contains(*letter) || self.rest[*index..].starts_with("::")
        };
        self.take(self.rest.char_indices().find(is_end).map_or(self.rest.len(), |(index, _)| index))
    }

    fn name(&mut self) -> Option<Name<'a>> {
        let mut parts = Vec::new();
        loop {
            if !self.skip("(anonymous namespace)::") {
                parts.push(self.part()?);
                if !self.skip("::") {
                    return Some(Name(parts));
                }
            }
        }
    }

    fn part(&mut self) -> Option<Part<'a>> {
        let mut part = Part::default();
        if self.skip("{lambda(") {
            (part.word, part.parameters) = ("lambda", Some(self.list(")")?));
            part.lambda_number = Some(self.text().trim_start_matches('#'));
            self.skip("}").then_some(())?;
        } else if self.rest.starts_with('{') {
            part.word = self.take(self.rest.find('}')? + 1);
        } else {
            // A constant is printed after its type, as in `(char)95`.
            if self.skip("(") {
                self.list(")")?;
            }
            let word = self.operator().unwrap_or_else(|| self.text());
            part.word = word.split_once("[abi:").map_or(word, |(word, _)| word);
        }
        loop {
            if self.skip("<") {
                part.template_arguments = self.list(">")?;
            } else if self.skip("(") {
                part.parameters = Some(self.list(")")?);
            } else {
                match self.text() {
                    "" => return Some(part),
                    text => part.suffix = text.trim_end(),
                }
            }
        }
    }

    /// An operator whose name holds a bracket or a comma.
    fn operator(&mut self) -> Option<&'a str> {
        let symbols = self.rest.strip_prefix("operator")?;
        let known = ["()", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">", ","];
        let symbol = known.into_iter().find(|symbol| symbols.starts_with(symbol))?;
        Some(self.take("operator".len() + symbol.len()))
    }

    /// Names between commas, and then the closing bracket.
    fn list(&mut self, close: &str) -> Option<Vec<Name<'a>>> {
        self.depth += 1;
        (self.depth <= MAX_DEPTH).then_some(())?;
        let mut names = Vec::new();
        loop {
            // An empty parameter pack leaves a comma with nothing before or after it.
            self.rest = self.rest.trim_start_matches([',', ' ']);
            if self.skip(close) {
                self.depth -= 1;
                return Some(names);
            }
            names.push(self.name()?);
            (self.rest.starts_with(',') || self.rest.starts_with(close)).then_some(())?;
        }
    }
}
