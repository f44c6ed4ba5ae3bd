//! A module's declarations. Function bodies stay as words until a kernel needs them.

mod declarations;
mod decorations;
mod link;
mod matrix;
mod parse;
pub mod sampler;

use std::collections::{BTreeMap, HashMap};

pub use decorations::{Decorations, alignment};
pub use matrix::{MatrixType, MatrixUse};

use crate::binary::{self, Id, Instruction, Span};
use crate::error::{Result, malformed};
use crate::ir::types::{Space, Type};

/// How deeply types and constants may be nested.
pub const MAX_DEPTH: usize = 256;

/// The values of specialisation constants, little-endian, by their `SpecId`.
pub type Specialization = BTreeMap<u32, Vec<u8>>;

/// One SPIR-V binary.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub binary: &'a [u8],
    pub specialization: &'a Specialization,
}

/// One or more binaries, read and linked.
#[derive(Default)]
pub struct Module {
    words: Vec<u32>,
    kernels: BTreeMap<String, Kernel>,
    /// The size in bytes of each specialisation constant.
    specialization_sizes: BTreeMap<u32, usize>,
    decorations: HashMap<Id, Decorations>,
    /// Those of `OpName`, which are all that a function has once icpx has linked it in.
    names: HashMap<Id, String>,
    /// What cannot be translated is kept as its error, for the kernels that use it.
    definitions: HashMap<Id, Result<Definition>>,
    /// For an import, or a second copy of an inline function, the definition that stands for it.
    resolved: HashMap<Id, Id>,
    /// The types that are cooperative matrices.
    pub(crate) matrices: HashMap<Id, MatrixType>,
    /// In the order of their declarations.
    pub(crate) variables: Vec<Id>,
    /// It has a type for samplers that are objects of their own.
    pub(crate) has_samplers: bool,
}

/// An entry point, with what it requires of a launch.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub(crate) function: Id,
    pub group_size: Option<[u32; 3]>,
    pub max_group_size: Option<[u32; 3]>,
    /// The size that it is most likely to be launched with.
    pub group_size_hint: Option<[u32; 3]>,
    pub sub_group_size: Option<u32>,
    pub(crate) flushes_denormals: bool,
}

pub(crate) enum Definition {
    Type(Type),
    Constant(Constant),
    Variable(Variable),
    Function(Function),
    /// A file's name.
    String(String),
    InstructionSet(InstructionSet),
    /// A function or a block in the source, with the id that leads to its file.
    DebugScope(Id),
    /// A call that was inlined, with the operands of its `DebugInlinedAt`.
    InlinedCall(Vec<Id>),
}

pub(crate) struct Constant {
    pub type_id: Id,
    pub value: ConstantValue,
    /// It is made of numbers alone, with no address or operation in it.
    pub is_literal: bool,
}

pub(crate) enum ConstantValue {
    /// A scalar's bits.
    Scalar(u64),
    Null,
    Undefined,
    Composite(Vec<Id>),
    /// An `OpSpecConstantOp`.
    Operation(Span),
}

pub(crate) struct Variable {
    pub pointer_type: Id,
    pub data_type: Id,
    pub space: Space,
    pub initializer: Option<Id>,
}

pub(crate) struct Function {
    /// From `OpFunction` to `OpFunctionEnd`.
    pub span: Span,
    pub has_body: bool,
    pub callees: Vec<Id>,
}

pub(crate) enum InstructionSet {
    OpenCl,
    /// `NonSemantic.Shader.DebugInfo`, which has source lines of its own.
    DebugLines,
    /// It has no effect on what a kernel does.
    Ignored,
}

impl Module {
    /// Reads the binaries and resolves the imports among them. One that none defines is no error yet: see
    /// [`Module::check_imports`].
    pub fn link(sources: &[Source]) -> Result<Self> {
        let mut parser = parse::Parser::default();
        let (mut words, mut previous) = (Vec::new(), None);
        for source in sources {
            let span = binary::append(&mut words, source.binary, previous.as_ref())?;
            parser.read(span.instructions(&words), source.specialization)?;
            previous = Some(span);
        }
        let mut module = Self { words, ..parser.module };
        link::resolve_imports(&mut module)?;
        Ok(module)
    }

    pub fn kernels(&self) -> &BTreeMap<String, Kernel> {
        &self.kernels
    }

    /// The size in bytes of a specialisation constant, if the module has it.
    pub fn specialization_size(&self, id: u32) -> Option<usize> {
        self.specialization_sizes.get(&id).copied()
    }

    pub(crate) fn word_count(&self) -> usize {
        self.words.len()
    }

    pub(crate) fn instructions(&self, span: &Span) -> Result<Vec<Instruction<'_>>> {
        span.instructions(&self.words).collect()
    }

    pub(crate) fn decorations(&self, id: Id) -> &Decorations {
        self.decorations.get(&id).unwrap_or(Decorations::NONE)
    }

    /// The id that defines what `id` names.
    pub(crate) fn resolve(&self, id: Id) -> Id {
        self.resolved.get(&id).copied().unwrap_or(id)
    }

    pub(crate) fn linkage_name(&self, id: Id) -> Option<&str> {
        self.decorations(id).linkage.as_ref().map(|(name, _)| name.as_str())
    }

    pub(crate) fn has_name(&self, name: &str) -> bool {
        self.names.values().any(|own| own == name)
    }

    pub(crate) fn function_name(&self, id: Id) -> &str {
        self.linkage_name(id).or(self.names.get(&id).map(String::as_str)).unwrap_or("function")
    }

    pub(crate) fn definition(&self, id: Id) -> Result<&Definition> {
        let definition = self.definitions.get(&id).ok_or_else(|| malformed!("%{id} is not defined"))?;
        definition.as_ref().map_err(Clone::clone)
    }

    pub(crate) fn type_of(&self, id: Id) -> Result<&Type> {
        let Definition::Type(found) = self.definition(id)? else {
            return Err(malformed!("%{id} is no type"));
        };
        Ok(found)
    }

    pub(crate) fn function(&self, id: Id) -> Result<&Function> {
        let Definition::Function(found) = self.definition(id)? else {
            return Err(malformed!("%{id} is no function"));
        };
        Ok(found)
    }

    /// The bits of a scalar constant.
    pub(crate) fn scalar(&self, id: Id) -> Option<u64> {
        match self.definitions.get(&id)? {
            Ok(Definition::Constant(Constant { value: ConstantValue::Scalar(bits), .. })) => Some(*bits),
            Ok(Definition::Constant(Constant { value: ConstantValue::Null, .. })) => Some(0),
            _ => None,
        }
    }

    pub(crate) fn constant_type_id(&self, id: Id) -> Option<Id> {
        let Ok(Definition::Constant(constant)) = self.definitions.get(&id)? else { return None };
        Some(constant.type_id)
    }

    pub(crate) fn constant_type(&self, id: Id) -> Option<&Type> {
        self.type_of(self.constant_type_id(id)?).ok()
    }

    pub(crate) fn is_literal(&self, id: Id) -> bool {
        matches!(self.definitions.get(&id), Some(Ok(Definition::Constant(Constant { is_literal: true, .. }))))
    }
}
