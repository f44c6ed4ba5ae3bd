//! Makes one module of IR, for one kernel or for the global variables.
//!
//! `kernel` writes the entry point. Each function that is called is then lowered in its turn: `blocks` orders its
//! blocks, and `function` hands each instruction to the file for its family.

mod arithmetic;
mod atomics;
mod barriers;
mod blocks;
mod builder;
mod built_ins;
mod collectives;
mod composite;
mod constants;
mod control_flow;
mod convert;
mod debug_lines;
mod device_library;
mod division;
mod function;
mod geometry;
mod groups;
mod icpx_defects;
mod images;
mod integer;
mod kernel;
mod lanes;
mod llvm_defects;
mod math;
mod matrices;
mod memory;
mod opencl;
mod printf;
mod rows;
mod samplers;
mod variables;
mod work_groups;

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

pub use variables::{ADDRESS_TABLE, GlobalVariables};

use crate::binary::Id;
use crate::error::{Error, Result, unsupported};
use crate::ir::origins::{Origins, PointerArgument};
use crate::ir::types::{I8, Space, Type};
use crate::ir::{self, BlockId, Global, Linkage, Operand, Symbol, Value, library};
use crate::module::{Kernel, MatrixType, Module};
use crate::support;
use crate::target::{AtomicMemory, Options, Target};

/// With [`Options::global_offset`], the kernel's name gains this, and its last parameter is the offset: three
/// 32-bit numbers by value. icpx's own AMD kernels follow the same rule.
pub const OFFSET_SUFFIX: &str = "_with_offset";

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
    /// A launch in which all of these point to the GPU's own memory may use the faster kernel that
    /// [`AtomicMemory::ArgumentsOnDevice`] gives. Empty if that would be the same kernel.
    pub atomic_arguments: Vec<PointerArgument>,
    /// The kernel prints, which the target cannot, so that has been left out.
    pub has_dropped_printf: bool,
    /// The kernel spreads matrices over its sub-groups, so none may be short.
    pub needs_whole_sub_groups: bool,
}

/// What a first lowering of a kernel has shown, for a second one to act on.
#[derive(Default)]
struct Findings {
    /// The constants whose addresses the kernel stores or compares. It must use the copy that all kernels see.
    shared_constants: HashSet<Id>,
    /// The atomics that reach only memory that the kernel's arguments point to.
    atomics_on_arguments: HashSet<Id>,
    atomic_arguments: BTreeSet<PointerArgument>,
    /// The operations of the work-group that run at most once, by their places in [`Unit::exchanges`].
    single_exchanges: HashSet<usize>,
    /// The factors whose elements the kernel visits or stores.
    visited_matrices: HashSet<MatrixType>,
}

impl Findings {
    /// Whether a second lowering differs, whatever is known of the atomics' memory.
    fn changes_code(&self) -> bool {
        !(self.shared_constants.is_empty()
            && self.single_exchanges.is_empty()
            && self.visited_matrices.is_empty())
    }
}

impl Module {
    pub fn translate(&self, name: &str, target: &Target, options: Options) -> Result<Translation> {
        let kernel = self.kernels().get(name).ok_or_else(|| Error::NoSuchKernel(name.into()))?;
        self.translate_kernel(name, kernel, target, options)
            .map_err(|cause| Error::InKernel { kernel: name.into(), cause: Box::new(cause) })
    }

    fn translate_kernel(
        &self,
        name: &str,
        kernel: &Kernel,
        target: &Target,
        options: Options,
    ) -> Result<Translation> {
        let lower =
            |findings| Unit::new(self, target, options, Some(kernel), findings)?.with_kernel(name, kernel);
        let mut unit = lower(Findings::default())?;
        let findings = unit.examine();
        let atomic_arguments = Vec::from_iter(findings.atomic_arguments.iter().copied());
        let has_faster_atomics =
            options.atomic_memory == AtomicMemory::ArgumentsOnDevice && !atomic_arguments.is_empty();
        if has_faster_atomics || findings.changes_code() {
            unit = lower(findings)?;
        }
        unit.output.mark_global_pointers(printf::is_helper);
        Ok(Translation {
            ir: unit.output.print(),
            sub_group_size: unit.sub_group_size,
            variables: unit.table.iter().map(|id| self.symbol(*id).to_string()).collect(),
            atomic_arguments,
            has_dropped_printf: unit.has_dropped_printf,
            needs_whole_sub_groups: unit.has_matrices,
        })
    }
}

/// The module of IR that is being made.
struct Unit<'m> {
    module: &'m Module,
    target: &'m Target,
    options: Options,
    /// None for the module that defines the global variables.
    kernel: Option<&'m Kernel>,
    /// The function that the entry point calls. Its callers copy the structures that it takes by value.
    kernel_body: Option<Id>,
    findings: Findings,
    sub_group_size: u32,
    output: ir::Module,
    /// The functions and variables that have been referred to, and those of them that are yet to be written.
    reached: HashSet<Id>,
    pending: VecDeque<Id>,
    /// The functions and variables of our own that have been written.
    helpers: HashSet<Symbol>,
    strings: HashMap<Vec<u8>, usize>,
    /// The variables in the address table.
    table: Vec<Id>,
    /// The variables that cannot be translated, in the module that defines the others.
    left_out: HashSet<Id>,
    /// The variables that stand for no bytes: see [`Module::is_empty_array`].
    empty_arrays: HashSet<Symbol>,
    /// Each atomic that has become a loop because it may reach the host's memory, with its function and its pointer.
    atomic_loops: Vec<(Id, Symbol, Value)>,
    has_dropped_printf: bool,
    /// Where each operation of the work-group passes values through local memory.
    exchanges: Vec<(Symbol, BlockId)>,
    has_matrices: bool,
    /// See [`Findings::visited_matrices`].
    visited_matrices: HashSet<MatrixType>,
    constant_parts_left: usize,
}

impl<'m> Unit<'m> {
    fn new(
        module: &'m Module,
        target: &'m Target,
        mut options: Options,
        kernel: Option<&'m Kernel>,
        findings: Findings,
    ) -> Result<Self> {
        let sub_group_size = kernel.and_then(|kernel| kernel.sub_group_size).unwrap_or(target.sub_group_size);
        if kernel.is_some_and(|kernel| module.decorations(kernel.function).esimd) {
            return Err(support::esimd());
        }
        if !target.sub_group_sizes().contains(&sub_group_size) {
            return Err(unsupported!(
                "a sub-group size of {sub_group_size} in waves of {}",
                target.wave_size
            ));
        }
        options.flush_denormals |= kernel.is_some_and(|kernel| kernel.flushes_denormals);
        let output = ir::Module {
            processor: target.processor.clone(),
            wave_size: target.wave_size,
            flushes_denormals: options.flush_denormals,
            allows_float_atomics: false,
            has_lines: options.debug_lines,
            globals: Vec::new(),
            functions: Vec::new(),
        };
        Ok(Self {
            module,
            target,
            options,
            kernel,
            kernel_body: None,
            findings,
            sub_group_size,
            output,
            reached: HashSet::new(),
            pending: VecDeque::new(),
            helpers: HashSet::new(),
            strings: HashMap::new(),
            table: Vec::new(),
            left_out: HashSet::new(),
            empty_arrays: HashSet::new(),
            atomic_loops: Vec::new(),
            has_dropped_printf: false,
            exchanges: Vec::new(),
            has_matrices: false,
            visited_matrices: HashSet::new(),
            constant_parts_left: CONSTANT_PARTS + 4 * module.word_count(),
        })
    }

    /// Lowers a kernel with all that it reaches, and verifies the result.
    fn with_kernel(mut self, name: &str, kernel: &Kernel) -> Result<Self> {
        self.write_entry_point(name, kernel)?;
        while let Some(id) = self.pending.pop_front() {
            if self.module.function(id).is_ok() { self.write_function(id) } else { self.write_variable(id) }?;
        }
        self.write_address_table();
        self.write_library_settings();
        self.output.verify()?;
        Ok(self)
    }

    fn examine(&self) -> Findings {
        let (mut findings, module) = (Findings::default(), self.module);
        findings.visited_matrices.clone_from(&self.visited_matrices);
        for (place, (function, block)) in self.exchanges.iter().enumerate().take(work_groups::MAX_OWN_CELLS) {
            findings
                .single_exchanges
                .extend(self.output.runs_at_most_once(function, *block).then_some(place));
        }
        let constants =
            Vec::from_iter(self.reached.iter().copied().filter(|id| module.is_plain_constant(*id)));
        if constants.is_empty() && self.atomic_loops.is_empty() {
            return findings;
        }
        let origins = Origins::new(&self.output, printf::is_helper);
        findings
            .shared_constants
            .extend(constants.into_iter().filter(|id| origins.escapes(&module.symbol(*id))));
        for (id, function, pointer) in &self.atomic_loops {
            if let Some(arguments) = origins.arguments_behind(function, pointer) {
                findings.atomics_on_arguments.insert(*id);
                findings.atomic_arguments.extend(arguments);
            }
        }
        findings
    }

    /// Sees to it that a function or a variable is written.
    fn reach(&mut self, id: Id) {
        if self.reached.insert(id) {
            self.pending.push_back(id);
        }
    }

    /// The type of a value. A matrix has another in memory.
    fn ty(&self, id: Id) -> Result<Type> {
        match self.module.matrices.get(&id) {
            Some(matrix) => Ok(self.fragment_type(matrix)),
            None => self.module.type_of(id).cloned(),
        }
    }

    /// The address of a variable of our own, which is defined when it is first asked for.
    fn own_variable(
        &mut self,
        name: &str,
        space: Space,
        linkage: Linkage,
        value: Value,
        alignment: u64,
    ) -> Value {
        let name = Symbol::from(name);
        if self.helpers.insert(name.clone()) {
            self.output.globals.push(Global { name: name.clone(), space, linkage, value, alignment });
        }
        Value::new(&space.pointer(), Operand::Global(name))
    }

    /// The device libraries choose their code by these constants. Defining them here makes every comgr agree.
    fn write_library_settings(&mut self) {
        if !self.output.calls_library(library::is_in_device_libraries) {
            return;
        }
        let Options { unsafe_math, finite_math, flush_denormals, exact_square_root, .. } = self.options;
        for (name, is_set) in [
            ("wavefrontsize64", self.target.wave_size == 64),
            ("unsafe_math_opt", unsafe_math),
            ("finite_only_opt", finite_math),
            ("daz_opt", flush_denormals),
            ("correctly_rounded_sqrt32", exact_square_root || !unsafe_math),
        ] {
            let value = Value::bits(&I8, is_set.into());
            self.own_variable(&format!("__oclc_{name}"), Space::Constant, Linkage::LibrarySetting, value, 1);
        }
    }
}
