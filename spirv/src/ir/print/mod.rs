//! The printer: writes a verified module as text that LLVM 17 and later read.

mod instructions;
mod metadata;
mod values;

use std::collections::BTreeMap;
use std::fmt::Write;

use self::metadata::Metadata;
use self::values::{enclose, list, quoted, symbol};
use super::types::{Space, Type};
use super::{
    Function, FunctionKind, Global, GroupSize, Linkage, Module, Operand, Parameter, Passing, Value, library,
};

/// LLVM 24's, which takes no other. Earlier ones put their own in its place, and the compiler makes later ones do so.
const DATA_LAYOUT: &str = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-\
    p8:128:128:128:48-p9:192:256:256:32-p10:32:32-p11:32:32-p12:32:32-p13:32:32-p14:32:32-p15:32:32-i64:64-v16:16-\
    v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9";

#[derive(Default)]
struct Printer {
    /// The body of each structure that has been named, by its number.
    structs: BTreeMap<usize, String>,
    /// Of the library functions that have been called, by their full names.
    declarations: BTreeMap<String, String>,
    metadata: Metadata,
}

impl Module {
    pub fn print(&self) -> String {
        let (mut printer, without_recursion) = (Printer::default(), self.functions_without_recursion());
        let mut body = String::from_iter(self.globals.iter().map(|global| printer.global(global)));
        for function in &self.functions {
            body += &printer.function(self, function, without_recursion.contains(&*function.name));
        }

        let mut text =
            format!("target datalayout = \"{DATA_LAYOUT}\"\ntarget triple = \"amdgcn-amd-amdhsa\"\n\n");
        text.extend(printer.structs.iter().map(|(number, body)| format!("%struct.{number} = type {body}\n")));
        text.extend([&body, "\n"]);
        text.extend(printer.declarations.into_values());
        let _ = writeln!(text, "\nattributes #0 = {{ {} }}", self.attributes());
        text + &printer.metadata.finish()
    }

    /// Those of every function. `mustprogress` is C++'s rule that loops end, from which LLVM learns that their counters
    /// do not wrap.
    fn attributes(&self) -> String {
        let denormals = if self.flushes_denormals { "preserve-sign" } else { "ieee" };
        let mut text = format!(
            "convergent mustprogress nounwind \"target-cpu\"={} \"target-features\"=\"+wavefrontsize{}\" \
             \"denormal-fp-math-f32\"=\"{denormals},{denormals}\"",
            quoted(&self.processor),
            self.wave_size
        );
        if self.allows_float_atomics {
            text += " \"amdgpu-unsafe-fp-atomics\"=\"true\"";
        }
        // At -O0 LLVM does not work out what a kernel leaves unused, and asks HIP for all of it.
        text += " \"amdgpu-no-dispatch-ptr\" \"amdgpu-no-heap-ptr\"";
        text += " \"amdgpu-no-default-queue\" \"amdgpu-no-completion-action\"";
        if !self.calls_library(library::calls_host) {
            text += " \"amdgpu-no-hostcall-ptr\"";
        }
        text
    }
}

impl Printer {
    /// Sees to it that the structures in a type are defined.
    fn use_type(&mut self, ty: &Type) {
        match ty {
            Type::Array(element, _) => self.use_type(element),
            Type::Struct(layout) if !self.structs.contains_key(&layout.number) => {
                self.structs.insert(layout.number, enclose(layout.packed, list(&layout.members)));
                layout.members.iter().for_each(|member| self.use_type(member));
            }
            _ => {}
        }
    }

    fn use_value(&mut self, value: &Value) {
        self.use_type(&value.ty);
        match &value.operand {
            Operand::Composite(members) => members.iter().for_each(|member| self.use_value(member)),
            Operand::Expression(expression) => self.use_instruction(expression),
            _ => {}
        }
    }

    fn global(&mut self, Global { name, space, linkage, value, alignment }: &Global) -> String {
        self.use_value(value);
        let (name, is_local) = (symbol(name), *space == Space::NativeLocal);
        let (visibility, definition) = match linkage {
            Linkage::Internal if is_local => ("internal", format!("global {value}")),
            Linkage::Internal => ("internal", format!("constant {value}")),
            Linkage::LibrarySetting => ("hidden", format!("constant {value}")),
            Linkage::Exported => ("protected", format!("externally_initialized global {value}")),
            Linkage::Dynamic => ("external", format!("global {}", value.ty)),
        };
        format!("{name} = {visibility} addrspace({}) {definition}, align {alignment}\n", space.number())
    }

    fn parameter(&mut self, Parameter { value, passing }: &Parameter) -> String {
        self.use_value(value);
        let attributes = match passing {
            Passing::Plain => String::new(),
            Passing::NoAlias => " noalias".into(),
            Passing::ByReference(data, alignment) => {
                self.use_type(data);
                format!(" byref({data}) align {alignment}")
            }
        };
        format!("{}{attributes} {}", value.ty, value.untyped())
    }

    /// LLVM gives a kernel a dynamic stack if it calls any function that does not say `norecurse`.
    fn function(&mut self, module: &Module, function: &Function, never_recurses: bool) -> String {
        let Function { name, kind, result, parameters, .. } = function;
        self.use_type(result);
        let parameters = list(parameters.iter().map(|parameter| self.parameter(parameter)));
        let (linkage, attributes) = match kind {
            FunctionKind::Kernel(size) => ("protected amdgpu_kernel", self.group_size(*size)),
            FunctionKind::Plain => ("internal", String::new()),
            FunctionKind::AlwaysInline => ("internal", " alwaysinline".into()),
            FunctionKind::NeverInline => ("internal", " noinline".into()),
        };
        let recursion = if never_recurses { " norecurse" } else { "" };
        let lines = self.metadata.begin_function(module.has_lines.then_some(&function.source_name));
        let mut text = format!(
            "\ndefine {linkage} {result} {}({parameters}) #0{recursion}{attributes}{lines} {{\n",
            symbol(name)
        );
        for block in function.reverse_post_order() {
            let _ = writeln!(text, "b{}:", block.0);
            function.blocks[block.0].iter().for_each(|instruction| self.instruction(&mut text, instruction));
        }
        text + "}\n"
    }

    fn group_size(&mut self, size: GroupSize) -> String {
        let common = " \"uniform-work-group-size\"=\"true\" \"amdgpu-flat-work-group-size\"";
        match size {
            GroupSize::AtMost(most) => format!("{common}=\"1,{most}\""),
            GroupSize::Exactly(size) => {
                let total = size.iter().product::<u32>();
                let required = self.metadata.node(format!("!{{{}}}", list(size.map(Value::i32))));
                format!("{common}=\"{total},{total}\" !reqd_work_group_size {required}")
            }
        }
    }
}
