//! Variables outside functions.
//!
//! Each kernel is compiled by itself, with its own copy of the constants that it only reads. A variable that can change
//! must exist once, and so must a constant whose address is stored or compared. So one further module defines them
//! all, and a kernel finds those that it needs through a table.

use std::collections::{BTreeMap, HashSet};

use super::builder::Builder;
use super::constants::cast_constant;
use super::{Findings, Unit};
use crate::binary::Id;
use crate::error::{Result, malformed};
use crate::ir::types::{I8, Space, Type};
use crate::ir::{Cast, Global, Linkage, Operand, Symbol, Value};
use crate::module::{Definition, Module, Variable};
use crate::support;
use crate::target::{Options, Target};

/// The symbol of a kernel's table of 64-bit addresses: see [`crate::Translation::variables`].
pub const ADDRESS_TABLE: &str = "urhip.variables";

/// The module that defines a program's global variables.
#[derive(Clone, Debug)]
pub struct GlobalVariables {
    pub ir: String,
    /// The symbol of each variable that has a name for the host or the linker, by that name.
    pub symbols: BTreeMap<String, String>,
}

impl Module {
    /// A variable that cannot be translated is left out: the kernels that use it fail by themselves.
    pub fn translate_variables(&self, target: &Target) -> Result<GlobalVariables> {
        let is_defined =
            |id: &Id| self.resolve(*id) == *id && (self.is_shared(*id) || self.is_plain_constant(*id));
        let mut wanted = Vec::from_iter(self.variables.iter().copied().filter(is_defined));
        // Leaving one out fails those that hold its address.
        let mut failed = HashSet::new();
        let unit = loop {
            let (mut unit, known) = (Unit::for_variables(self, target)?, failed.len());
            unit.left_out = failed.clone();
            wanted.iter().for_each(|id| unit.reach(*id));
            while let Some(id) = unit.pending.pop_front() {
                failed.extend(unit.write_variable(id).is_err().then_some(id));
            }
            if failed.len() == known {
                break unit;
            }
            wanted.retain(|id| !failed.contains(id));
        };
        let names = |id: &Id| {
            let (names, symbol) = (
                self.decorations(*id).host_name.as_deref().into_iter().chain(self.linkage_name(*id)),
                self.symbol(*id),
            );
            names.map(move |name| (name.to_owned(), symbol.to_string()))
        };
        unit.output.verify()?;
        Ok(GlobalVariables { ir: unit.output.print(), symbols: wanted.iter().flat_map(names).collect() })
    }

    /// The names of the variables that the host reads or writes, as it does SYCL's device globals.
    pub fn device_globals(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().filter_map(|id| self.decorations(*id).host_name.as_deref())
    }

    pub(super) fn variable(&self, id: Id) -> Result<&Variable> {
        let Definition::Variable(found) = self.definition(id)? else {
            return Err(malformed!("%{id} is no variable"));
        };
        Ok(found)
    }

    fn is_in_global_memory(&self, id: Id) -> bool {
        self.variable(id).is_ok_and(|variable| variable.space != Space::Local)
            && self.decorations(id).built_in.is_none()
    }

    /// Whether a copy of a variable has the same contents for good: it cannot change, and holds no address.
    pub(super) fn is_plain_constant(&self, id: Id) -> bool {
        let (Ok(variable), decorations) = (self.variable(id), self.decorations(id)) else { return false };
        self.is_in_global_memory(id)
            && (decorations.constant || variable.space == Space::Constant)
            && variable.initializer.is_none_or(|value| self.is_literal(value))
            && decorations.host_name.is_none()
    }

    /// Whether all kernels must see one copy, whatever they do with it.
    fn is_shared(&self, id: Id) -> bool {
        self.is_in_global_memory(id) && !self.is_plain_constant(id)
    }

    pub(super) fn symbol(&self, id: Id) -> Symbol {
        match self.decorations(id).host_name.as_deref().or(self.linkage_name(id)) {
            Some(name) => format!("variable.{name}").into(),
            None => format!("data.{id}").into(),
        }
    }
}

impl<'m> Unit<'m> {
    fn for_variables(module: &'m Module, target: &'m Target) -> Result<Self> {
        Self::new(module, target, Options::default(), None, Findings::default())
    }

    /// Where a variable that this module defines really is.
    fn home(&self, id: Id) -> Result<Space> {
        Ok(match self.module.variable(id)?.space {
            Space::Local => Space::NativeLocal,
            Space::Constant if self.kernel.is_some() => Space::Constant,
            _ => Space::Global,
        })
    }

    /// The address of a variable that this module defines.
    pub(super) fn variable_address(&mut self, id: Id) -> Result<Value> {
        let (ty, id) = (self.ty(self.module.variable(id)?.pointer_type)?, self.module.resolve(id));
        if self.left_out.contains(&id) {
            return Err(malformed!("the variable %{id} cannot be translated"));
        }
        self.reach(id);
        if self.module.variable(id)?.initializer.is_some_and(|value| self.module.is_empty_array(value)) {
            self.empty_arrays.insert(self.module.symbol(id));
        }
        Ok(cast_constant(
            &Value::new(&self.home(id)?.pointer(), Operand::Global(self.module.symbol(id))),
            &ty,
        ))
    }

    /// Returns the variable's type and first value.
    fn initial_value(&mut self, id: Id) -> Result<Value> {
        let (module, variable) = (self.module, self.module.variable(id)?);
        let decorations = module.decorations(id);
        if decorations.esimd {
            return Err(support::esimd());
        }
        if let Some((name, spirv::LinkageType::Import)) = &decorations.linkage {
            return Err(Module::missing_function(name));
        }
        let ty = self.ty(variable.data_type)?;
        match variable.initializer {
            // AMD's local memory has no first value, and SYCL gives it none.
            _ if variable.space == Space::Local => Ok(Value::undefined(&ty)),
            Some(value) => self.constant(value, 0),
            None => Ok(Value::zero(&ty)),
        }
    }

    pub(super) fn write_variable(&mut self, id: Id) -> Result {
        let (module, value, space) = (self.module, self.initial_value(id)?, self.home(id)?);
        let linkage = if self.kernel.is_none() && space == Space::Global {
            Linkage::Exported
        } else {
            Linkage::Internal
        };
        let alignment = module.decorations(id).alignment.unwrap_or(1).max(value.ty.alignment());
        self.output.globals.push(Global { name: module.symbol(id), space, linkage, value, alignment });
        Ok(())
    }

    pub(super) fn write_address_table(&mut self) {
        if !self.table.is_empty() {
            let table = Value::zero(&Type::Array(Space::Global.pointer().into(), self.table.len() as u64));
            self.own_variable(ADDRESS_TABLE, Space::Constant, Linkage::Exported, table, 8);
        }
    }

    /// The flat address of a string of our own.
    pub(super) fn string(&mut self, text: &[u8]) -> Value {
        let next = self.strings.len();
        let number = *self.strings.entry(text.into()).or_insert(next);
        let bytes = Value::new(
            &Type::Array(I8.into(), text.len() as u64 + 1),
            Operand::Bytes([text, &[0]].concat().into()),
        );
        let address =
            self.own_variable(&format!("string.{number}"), Space::Constant, Linkage::Internal, bytes, 1);
        cast_constant(&address, &Space::Generic.pointer())
    }
}

impl Builder<'_, '_> {
    /// The address of any variable that is declared outside functions.
    pub fn variable(&mut self, id: Id) -> Result<Value> {
        let module = self.unit.module;
        let (variable, defined) = (module.variable(id)?, module.resolve(id));
        let ty = self.unit.ty(variable.pointer_type)?;
        if let Some(built_in) = module.decorations(id).built_in {
            let data = self.unit.ty(variable.data_type)?;
            return self.built_in_variable(built_in, &ty, &data);
        }
        if !module.is_shared(defined) && !self.unit.findings.shared_constants.contains(&defined) {
            return self.unit.variable_address(id);
        }
        // What would keep the variable out of its own module fails this kernel.
        Unit::for_variables(module, self.unit.target)?.initial_value(defined)?;
        let table = &mut self.unit.table;
        let index = table.iter().position(|found| *found == defined).unwrap_or_else(|| {
            table.push(defined);
            table.len() - 1
        });
        let (global, table) = (
            Space::Global.pointer(),
            Value::new(&Space::Constant.pointer(), Operand::Global(ADDRESS_TABLE.into())),
        );
        let entry = self.element_address(&global, &table, &Value::i64(index as u64));
        let address = self.load(&global, &entry);
        Ok(self.cast(Cast::AddrSpace, &address, &ty))
    }
}
