//! Source lines, as LLVM's line tables.

use super::Unit;
use super::builder::Builder;
use crate::binary::Id;
use crate::llvm::quoted;
use crate::module::Definition;

/// Empty unless the options ask for lines.
#[derive(Default)]
pub struct Lines {
    /// The function's node.
    pub function: Option<String>,
    /// What ends each instruction.
    pub suffix: String,
}

impl Lines {
    pub fn new(unit: &mut Unit, name: &str) -> Self {
        if !unit.options.debug_lines {
            return Self::default();
        }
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
        Self { suffix: location(unit, &function, 0, 0), function: Some(function) }
    }

    /// What follows the function's attributes.
    pub fn attachment(&self) -> String {
        self.function.as_ref().map_or(String::new(), |function| format!(" !dbg {function}"))
    }
}

impl Builder<'_, '_> {
    /// The instructions that follow come from this place.
    pub fn set_line(&mut self, file: Id, line: u32, column: u32) {
        let (Some(function), Ok(Definition::String(path))) =
            (&self.lines.function, self.unit.module.definition(file))
        else {
            return;
        };
        let file = file_node(self.unit, path);
        let scope =
            self.unit.node(format!("!DILexicalBlockFile(scope: {function}, file: {file}, discriminator: 0)"));
        self.lines.suffix = location(self.unit, &scope, line, u16::try_from(column).unwrap_or(0));
    }
}

fn file_node(unit: &mut Unit, path: &str) -> String {
    unit.node(format!("!DIFile(filename: {}, directory: \"\")", quoted(path)))
}

fn location(unit: &mut Unit, scope: &str, line: u32, column: u16) -> String {
    format!(", !dbg {}", unit.node(format!("!DILocation(line: {line}, column: {column}, scope: {scope})")))
}
