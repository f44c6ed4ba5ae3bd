//! Numbered metadata: line tables, the hints of loops, and the module's flags.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::values::{list, quoted};
use crate::ir::{BlockId, Location, LoopHint, Unroll};

#[derive(Default)]
pub struct Metadata {
    /// Each node's number, by its text.
    nodes: HashMap<String, usize>,
    compile_unit: Option<String>,
    /// The node of the function that is being printed, if there are line tables.
    function: Option<String>,
    /// The nodes of that function's places, and of its loops by their headers.
    locations: HashMap<*const Location, String>,
    loops: HashMap<BlockId, String>,
}

impl Metadata {
    /// The name of the node with this text.
    pub fn node(&mut self, text: String) -> String {
        let next = self.nodes.len();
        format!("!{}", self.nodes.entry(text).or_insert(next))
    }

    /// Takes the function's name if it has lines, and gives what follows its attributes.
    pub fn begin_function(&mut self, name: Option<&String>) -> String {
        self.locations.clear();
        self.loops.clear();
        self.function = name.map(|name| self.subprogram(name));
        self.function.as_ref().map_or(String::new(), |function| format!(" !dbg {function}"))
    }

    /// What ends an instruction that comes from this place.
    pub fn attachment(&mut self, location: Option<&Rc<Location>>) -> String {
        let Some(function) = self.function.clone() else { return String::new() };
        let node = match location {
            Some(location) => self.location(&function, location),
            None => self.node(format!("!DILocation(line: 0, scope: {function})")),
        };
        format!(", !dbg {node}")
    }

    fn location(&mut self, function: &str, location: &Rc<Location>) -> String {
        if let Some(node) = self.locations.get(&Rc::as_ptr(location)) {
            return node.clone();
        }
        let Location { file, line, column, call } = &**location;
        // Inlined functions keep no names of their own.
        let (owner, call) = match call {
            Some(call) => {
                (self.subprogram("inlined"), format!(", inlinedAt: {}", self.location(function, call)))
            }
            None => (function.into(), String::new()),
        };
        let file = self.file(file);
        let scope = self.node(format!("!DILexicalBlockFile(scope: {owner}, file: {file}, discriminator: 0)"));
        let node = self.node(format!("!DILocation(line: {line}, column: {column}, scope: {scope}{call})"));
        self.locations.insert(Rc::as_ptr(location), node.clone());
        node
    }

    fn subprogram(&mut self, name: &str) -> String {
        let file = self.file("SPIR-V");
        let unit = self.node(format!(
            "distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: {file}, emissionKind: LineTablesOnly)"
        ));
        let function = self.node(format!(
            "distinct !DISubprogram(name: {}, file: {file}, type: !DISubroutineType(types: !{{}}), \
             spFlags: DISPFlagDefinition, unit: {unit})",
            quoted(name)
        ));
        self.compile_unit = Some(unit);
        function
    }

    fn file(&mut self, path: &str) -> String {
        self.node(format!("!DIFile(filename: {}, directory: \"\")", quoted(path)))
    }

    pub fn loop_hint(&mut self, LoopHint { header, unroll }: LoopHint) -> String {
        if let Some(node) = self.loops.get(&header) {
            return node.clone();
        }
        let hint = self.node(match unroll {
            Unroll::Never => "!{!\"llvm.loop.unroll.disable\"}".into(),
            Unroll::Always => "!{!\"llvm.loop.unroll.enable\"}".into(),
            Unroll::By(count) => format!("!{{!\"llvm.loop.unroll.count\", i32 {}}}", count as i32),
        });
        // A loop's node names itself.
        let node = self.node(format!("distinct !{{!{}, {hint}}}", self.nodes.len()));
        self.loops.insert(header, node.clone());
        node
    }

    pub fn finish(mut self) -> String {
        // LLVM 17 knows only this name, and without it lays the hidden arguments out for version 4. Later ones rename it.
        let mut flags = vec![self.node("!{i32 1, !\"amdgpu_code_object_version\", i32 500}".into())];
        if self.compile_unit.is_some() {
            flags.push(self.node("!{i32 2, !\"Debug Info Version\", i32 3}".into()));
            flags.push(self.node("!{i32 7, !\"Dwarf Version\", i32 5}".into()));
        }
        let mut text = format!("!llvm.module.flags = !{{{}}}\n", list(flags));
        text.extend(self.compile_unit.map(|unit| format!("!llvm.dbg.cu = !{{{unit}}}\n")));
        let nodes = BTreeMap::from_iter(self.nodes.iter().map(|(text, number)| (number, text)));
        text.extend(nodes.iter().map(|(number, body)| format!("!{number} = {body}\n")));
        text
    }
}
