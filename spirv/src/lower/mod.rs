//! Makes one LLVM module, for one kernel or for the global variables.
//!
//! `kernel` writes the entry point. Each function that is called is then lowered in its turn: `control_flow` orders
//! its blocks, and `function` hands each instruction to the file for its family.

mod arithmetic;
mod atomics;
mod builder;
mod built_ins;
mod composite;
mod constants;
mod control_flow;
mod convert;
mod debug_lines;
mod device_library;
mod function;
mod geometry;
mod groups;
mod images;
mod integer;
mod kernel;
mod math;
mod memory;
mod opencl;
mod printf;
mod variables;

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::fmt::Write;

pub use variables::{ADDRESS_TABLE, GlobalVariables};

use crate::binary::Id;
use crate::error::{Error, Result, unsupported};
use crate::llvm::{list, quoted};
use crate::module::types::{Struct, Type};
use crate::module::{Kernel, Module};
use crate::runtime::Runtime;
use crate::target::{Options, Target};

/// With [`Options::global_offset`], the kernel's name gains this, and its last parameter is the offset: three
/// 32-bit numbers by value. icpx's own AMD kernels follow the same rule.
pub const OFFSET_SUFFIX: &str = "_with_offset";

/// AMD's, without the address spaces that are newer than LLVM 17.
const DATA_LAYOUT: &str = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-\
    v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1";
/// Constants can be nested so that their text is exponentially longer than the binary. They may have this many
/// parts, and a few more for each word of the module.
const CONSTANT_PARTS: usize = 1 << 20;

/// One kernel, as LLVM IR.
#[derive(Clone, Debug)]
pub struct Translation {
    pub ir: String,
    pub sub_group_size: u32,
    /// The symbols of [`GlobalVariables`] whose addresses must be written to [`ADDRESS_TABLE`], in this order,
    /// before the kernel runs.
    pub variables: Vec<String>,
}

impl Module {
    pub fn translate(&self, name: &str, target: &Target, options: Options) -> Result<Translation> {
        let kernel = self.kernels().get(name).ok_or_else(|| Error::NoSuchKernel(name.into()))?;
        Unit::new(self, target, options, Some(kernel))
            .and_then(|unit| unit.translate(name, kernel))
            .map_err(|cause| Error::InKernel { kernel: name.into(), cause: Box::new(cause) })
    }
}

/// The LLVM module that is being written.
struct Unit<'m> {
    module: &'m Module,
    target: &'m Target,
    options: Options,
    /// None for the module that defines the global variables.
    kernel: Option<&'m Kernel>,
    sub_group_size: u32,
    structs: BTreeMap<usize, String>,
    runtime: Runtime,
    /// The functions and variables that have been referred to, and those of them that are yet to be written.
    reached: HashSet<Id>,
    pending: VecDeque<Id>,
    /// The variables in the address table.
    table: Vec<Id>,
    /// Global variables and strings.
    data: String,
    strings: HashMap<Vec<u8>, usize>,
    code: String,
    /// Each node's number, by its text.
    metadata: HashMap<String, usize>,
    debug_unit: Option<String>,
    constant_parts_left: usize,
}

impl<'m> Unit<'m> {
    fn new(
        module: &'m Module,
        target: &'m Target,
        mut options: Options,
        kernel: Option<&'m Kernel>,
    ) -> Result<Self> {
        let sub_group_size = kernel.and_then(|kernel| kernel.sub_group_size).unwrap_or(target.wave_size);
        if kernel.is_some_and(|kernel| module.decorations(kernel.function).esimd) {
            return Err(Error::esimd());
        }
        if !target.sub_group_sizes().contains(&sub_group_size) {
            return Err(unsupported!(
                "a sub-group size of {sub_group_size} in waves of {}",
                target.wave_size
            ));
        }
        options.flush_denormals |= kernel.is_some_and(|kernel| kernel.flushes_denormals);
        Ok(Self {
            module,
            target,
            options,
            kernel,
            sub_group_size,
            structs: BTreeMap::new(),
            runtime: Runtime::new(target.wave_size, sub_group_size),
            reached: HashSet::new(),
            pending: VecDeque::new(),
            table: Vec::new(),
            data: String::new(),
            strings: HashMap::new(),
            code: String::new(),
            metadata: HashMap::new(),
            debug_unit: None,
            constant_parts_left: CONSTANT_PARTS + 4 * module.word_count(),
        })
    }

    fn translate(mut self, name: &str, kernel: &Kernel) -> Result<Translation> {
        self.write_entry_point(name, kernel)?;
        self.write_pending()?;
        let variables = self.write_address_table();
        self.write_library_settings();
        Ok(Translation { sub_group_size: self.sub_group_size, variables, ir: self.finish() })
    }

    /// Sees to it that a function or a variable is written.
    fn reach(&mut self, id: Id) {
        if self.reached.insert(id) {
            self.pending.push_back(id);
        }
    }

    fn write_pending(&mut self) -> Result {
        while let Some(id) = self.pending.pop_front() {
            if self.module.function(id).is_ok() { self.write_function(id) } else { self.write_variable(id) }?;
        }
        Ok(())
    }

    /// Looks a type up, and sees to it that the structures in it are written.
    fn ty(&mut self, id: Id) -> Result<Type> {
        let found = self.module.type_of(id)?;
        self.reach_type(found);
        Ok(found.clone())
    }

    fn reach_type(&mut self, ty: &Type) {
        match ty {
            Type::Array(element, _) => self.reach_type(element),
            Type::Struct(layout) if !self.structs.contains_key(&layout.number) => {
                self.structs.insert(layout.number, Struct::enclose(layout.packed, list(&layout.members)));
                layout.members.iter().for_each(|member| self.reach_type(member));
            }
            _ => {}
        }
    }

    /// The name of a metadata node.
    fn node(&mut self, text: String) -> String {
        let next = self.metadata.len();
        format!("!{}", self.metadata.entry(text).or_insert(next))
    }

    /// The device libraries choose their code by these constants. Defining them here makes every comgr agree.
    fn write_library_settings(&mut self) {
        if !self.runtime.calls_device_libraries() {
            return;
        }
        let Options { unsafe_math, finite_math, flush_denormals, .. } = self.options;
        for (name, value) in [
            ("wavefrontsize64", self.target.wave_size == 64),
            ("unsafe_math_opt", unsafe_math),
            ("finite_only_opt", finite_math),
            ("daz_opt", flush_denormals),
            ("correctly_rounded_sqrt32", !unsafe_math),
        ] {
            let _ =
                writeln!(self.data, "@__oclc_{name} = hidden addrspace(4) constant i8 {}", u8::from(value));
        }
    }

    fn finish(mut self) -> String {
        let mut flags = vec![self.node("!{i32 1, !\"amdhsa_code_object_version\", i32 500}".into())];
        if self.debug_unit.is_some() {
            flags.push(self.node("!{i32 2, !\"Debug Info Version\", i32 3}".into()));
            flags.push(self.node("!{i32 7, !\"Dwarf Version\", i32 5}".into()));
        }
        let mut ir =
            format!("target datalayout = \"{DATA_LAYOUT}\"\ntarget triple = \"amdgcn-amd-amdhsa\"\n\n");
        ir.extend(self.structs.iter().map(|(number, body)| format!("%struct.{number} = type {body}\n")));
        ir.extend([&self.data, &self.code, "\n"]);
        ir.extend(self.runtime.text());

        let denormals = if self.options.flush_denormals { "preserve-sign" } else { "ieee" };
        let _ = writeln!(
            ir,
            "\nattributes #0 = {{ convergent nounwind \"target-cpu\"={} \"target-features\"=\"+wavefrontsize{}\" \
             \"denormal-fp-math-f32\"=\"{denormals},{denormals}\" }}\n!llvm.module.flags = !{{{}}}",
            quoted(&self.target.processor),
            self.target.wave_size,
            list(flags)
        );
        ir.extend(self.debug_unit.map(|unit| format!("!llvm.dbg.cu = !{{{unit}}}\n")));
        let nodes = BTreeMap::from_iter(self.metadata.iter().map(|(text, number)| (number, text)));
        ir.extend(nodes.iter().map(|(number, text)| format!("!{number} = {text}\n")));
        ir
    }
}
