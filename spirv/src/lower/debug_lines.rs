//! Source lines, as LLVM's line tables.

use super::Unit;
use super::builder::Builder;
use crate::binary::{Id, Instruction};
use crate::error::Result;
use crate::llvm::quoted;
use crate::module::{Definition, Module};

// Instructions of `NonSemantic.Shader.DebugInfo`.
const DEBUG_SCOPE: u32 = 23;
const DEBUG_NO_SCOPE: u32 = 24;
const DEBUG_LINE: u32 = 103;

/// A line keeps so many of the inlined calls around it, the innermost.
const MAX_INLINED_CALLS: usize = 128;

#[derive(Clone, Copy)]
struct Place {
    /// Its name, or a scope in it.
    file: Id,
    line: u32,
    column: u32,
}

/// Empty unless the options ask for lines.
#[derive(Default)]
pub struct Lines {
    /// The function's node.
    pub function: Option<String>,
    /// What ends each instruction.
    pub suffix: String,
    place: Option<Place>,
    /// The location of the call that the instructions were inlined for.
    call: Option<String>,
}

impl Lines {
    pub fn new(unit: &mut Unit, name: &str) -> Self {
        if !unit.options.debug_lines {
            return Self::default();
        }
        let function = function_node(unit, name);
        Self {
            suffix: suffix(&location(unit, &function, (0, 0), None)),
            function: Some(function),
            ..Self::default()
        }
    }

    /// What follows the function's attributes.
    pub fn attachment(&self) -> String {
        self.function.as_ref().map_or(String::new(), |function| format!(" !dbg {function}"))
    }
}

impl Builder<'_, '_> {
    /// Follows an instruction of `NonSemantic.Shader.DebugInfo`.
    pub fn debug(&mut self, number: u32, mut operands: Instruction) -> Result {
        match number {
            DEBUG_LINE => {
                let [file, line, _, column] =
                    [operands.id()?, operands.id()?, operands.id()?, operands.id()?];
                let [line, column] = [line, column].map(|id| self.unit.module.scalar(id).unwrap_or(0) as u32);
                self.set_line(file, line, column);
            }
            DEBUG_SCOPE | DEBUG_NO_SCOPE if self.lines.function.is_some() => {
                let calls = inlined_calls(self.unit.module, operands.ids()?.get(1).copied());
                self.lines.call = None;
                for call in calls.into_iter().rev() {
                    self.lines.call = self.locate(call).or(self.lines.call.take());
                }
                self.update_suffix();
            }
            _ => {}
        }
        Ok(())
    }

    /// The instructions that follow come from this place.
    pub fn set_line(&mut self, file: Id, line: u32, column: u32) {
        self.lines.place = Some(Place { file, line, column });
        self.update_suffix();
    }

    fn update_suffix(&mut self) {
        if let Some(location) = self.lines.place.and_then(|place| self.locate(place)) {
            self.lines.suffix = suffix(&location);
        }
    }

    /// The node of a place within the current inlined call. Inlined functions keep no names of their own.
    fn locate(&mut self, Place { file, line, column }: Place) -> Option<String> {
        let (own, path) = (self.lines.function.as_ref()?, path_of(self.unit.module, file)?);
        let call = self.lines.call.as_deref();
        let function = if call.is_some() { function_node(self.unit, "inlined") } else { own.clone() };
        let file = file_node(self.unit, path);
        let scope =
            self.unit.node(format!("!DILexicalBlockFile(scope: {function}, file: {file}, discriminator: 0)"));
        Some(location(self.unit, &scope, (line, u16::try_from(column).unwrap_or(0)), call))
    }
}

/// The places of a call and of those around it, innermost first.
fn inlined_calls(module: &Module, mut next: Option<Id>) -> Vec<Place> {
    let calls = std::iter::from_fn(|| {
        let Ok(Definition::InlinedCall(operands)) = module.definition(next?) else { return None };
        // Only version 200 has a column between the line and the scope.
        let numbers = Vec::from_iter(operands.iter().map_while(|id| module.scalar(*id)));
        let (line, column) = (*numbers.first()? as u32, numbers.get(1).map_or(0, |column| *column as u32));
        next = operands.get(numbers.len() + 1).copied();
        Some(Place { file: *operands.get(numbers.len())?, line, column })
    });
    calls.take(MAX_INLINED_CALLS).collect()
}

/// A template leads to its function, and that to its file.
fn path_of(module: &Module, mut id: Id) -> Option<&str> {
    for _ in 0..3 {
        match module.definition(id).ok()? {
            Definition::String(path) => return Some(path),
            Definition::DebugScope(next) => id = *next,
            _ => break,
        }
    }
    None
}

fn function_node(unit: &mut Unit, name: &str) -> String {
    let file = file_node(unit, "SPIR-V");
    let compile_unit = unit.node(format!(
        "distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: {file}, emissionKind: LineTablesOnly)"
    ));
    let function = unit.node(format!(
        "distinct !DISubprogram(name: {}, file: {file}, type: !DISubroutineType(types: !{{}}), \
         spFlags: DISPFlagDefinition, unit: {compile_unit})",
        quoted(name)
    ));
    unit.debug_unit = Some(compile_unit);
    function
}

fn file_node(unit: &mut Unit, path: &str) -> String {
    unit.node(format!("!DIFile(filename: {}, directory: \"\")", quoted(path)))
}

fn location(unit: &mut Unit, scope: &str, (line, column): (u32, u16), call: Option<&str>) -> String {
    let call = call.map(|call| format!(", inlinedAt: {call}")).unwrap_or_default();
    unit.node(format!("!DILocation(line: {line}, column: {column}, scope: {scope}{call})"))
}

fn suffix(location: &str) -> String {
    format!(", !dbg {location}")
}
