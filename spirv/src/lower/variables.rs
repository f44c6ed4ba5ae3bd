//! Variables outside functions.
//!
//! Each kernel is compiled by itself, with its own copy of the constants that it reads. A variable that can change
//! must exist once, so all such are defined by one further module, and a kernel finds them through a table.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use super::Unit;
use super::builder::Builder;
use super::constants::cast_constant;
use crate::binary::Id;
use crate::error::{Error, Result, malformed};
use crate::llvm::{Value, quoted};
use crate::module::types::{Space, Type};
use crate::module::{Definition, Module, Variable};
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
        let mut unit = Unit::new(self, target, Options::default(), None)?;
        let mut symbols = BTreeMap::new();
        for &id in &self.variables {
            if self.resolve(id) == id && self.is_shared(id) {
                unit.reach(id);
                let names =
                    self.decorations(id).host_name.as_deref().into_iter().chain(self.linkage_name(id));
                symbols.extend(names.map(|name| (name.to_owned(), self.symbol(id))));
            }
        }
        let mut failed = HashSet::new();
        while let Some(id) = unit.pending.pop_front() {
            failed.extend(unit.write_variable(id).is_err().then(|| self.symbol(id)));
        }
        symbols.retain(|_, symbol| !failed.contains(symbol));
        Ok(GlobalVariables { ir: unit.finish(), symbols })
    }

    /// Whether the host reads or writes any variable by name, as it does SYCL's device globals.
    pub fn has_device_globals(&self) -> bool {
        self.variables.iter().any(|id| self.decorations(*id).host_name.is_some())
    }

    pub(super) fn variable(&self, id: Id) -> Result<&Variable> {
        let Definition::Variable(found) = self.definition(id)? else {
            return Err(malformed!("%{id} is no variable"));
        };
        Ok(found)
    }

    /// Whether all kernels must see one copy: because it can change, or holds an address that may.
    fn is_shared(&self, id: Id) -> bool {
        let (Ok(variable), decorations) = (self.variable(id), self.decorations(id)) else { return false };
        let is_constant = decorations.constant || variable.space == Space::Constant;
        let is_plain = is_constant && variable.initializer.is_none_or(|value| self.is_literal(value));
        variable.space != Space::Local
            && decorations.built_in.is_none()
            && (!is_plain || decorations.host_name.is_some())
    }

    fn symbol(&self, id: Id) -> String {
        match self.decorations(id).host_name.as_deref().or(self.linkage_name(id)) {
            Some(name) => format!("variable.{name}"),
            None => format!("data.{id}"),
        }
    }

    /// Where the variable really is.
    fn home(&self, id: Id) -> Result<Space> {
        Ok(match self.variable(id)?.space {
            Space::Local => Space::NativeLocal,
            Space::Constant if !self.is_shared(id) => Space::Constant,
            _ => Space::Global,
        })
    }
}

impl Unit<'_> {
    /// The address of a variable that this module defines.
    pub(super) fn variable_address(&mut self, id: Id) -> Result<Value> {
        let (ty, id) = (self.ty(self.module.variable(id)?.pointer_type)?, self.module.resolve(id));
        self.reach(id);
        let address =
            Value::new(&self.module.home(id)?.pointer(), format_args!("@{}", quoted(self.module.symbol(id))));
        Ok(cast_constant(&address, &ty))
    }

    /// Returns the variable's type and first value.
    fn initial_value(&mut self, id: Id) -> Result<Value> {
        let (module, variable) = (self.module, self.module.variable(id)?);
        let decorations = module.decorations(id);
        if decorations.esimd {
            return Err(Error::esimd());
        }
        if let Some((name, spirv::LinkageType::Import)) = &decorations.linkage {
            return Err(Module::missing_function(name));
        }
        let ty = self.ty(variable.data_type)?;
        match variable.initializer {
            // AMD's local memory has no first value, and SYCL gives it none.
            _ if variable.space == Space::Local => Ok(Value::new(&ty, "undef")),
            Some(value) => self.constant(value, 0),
            None => Ok(Value::zero(&ty)),
        }
    }

    pub(super) fn write_variable(&mut self, id: Id) -> Result {
        let (module, value) = (self.module, self.initial_value(id)?);
        let (home, name) = (module.home(id)?, quoted(module.symbol(id)));
        let (visibility, kind) = match home {
            Space::NativeLocal => ("internal", "global"),
            _ if module.is_shared(id) => ("protected", "externally_initialized global"),
            _ => ("internal", "constant"),
        };
        let alignment = module.decorations(id).alignment.unwrap_or(1).max(value.ty.alignment());
        let space = home.number();
        let _ = writeln!(
            self.data,
            "@{name} = {visibility} addrspace({space}) {kind} {value}, align {alignment}"
        );
        Ok(())
    }

    pub(super) fn write_address_table(&mut self) -> Vec<String> {
        if !self.table.is_empty() {
            let table = Type::Array(Space::Global.pointer().into(), self.table.len() as u64);
            let definition =
                format!("protected addrspace(4) externally_initialized global {table} zeroinitializer");
            let _ = writeln!(self.data, "@{ADDRESS_TABLE} = {definition}, align 8");
        }
        self.table.iter().map(|id| self.module.symbol(*id)).collect()
    }

    /// The flat address of a string of our own.
    pub(super) fn string(&mut self, text: &[u8]) -> Value {
        let next = self.strings.len();
        let number = *self.strings.entry(text.into()).or_insert(next);
        if number == next {
            let (length, bytes) = (text.len() + 1, quoted([text, &[0]].concat()));
            let _ = writeln!(
                self.data,
                "@string.{number} = internal addrspace(4) constant [{length} x i8] c{bytes}"
            );
        }
        let address = Value::new(&Space::Constant.pointer(), format_args!("@string.{number}"));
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
        if !module.is_shared(defined) {
            return self.unit.variable_address(id);
        }
        // What would keep the variable out of its own module fails this kernel.
        Unit::new(module, self.unit.target, Options::default(), None)?.initial_value(defined)?;
        let table = &mut self.unit.table;
        let index = table.iter().position(|found| *found == defined).unwrap_or_else(|| {
            table.push(defined);
            table.len() - 1
        });
        let (global, table) =
            (Space::Global.pointer(), Value::new(&Space::Constant.pointer(), format!("@{ADDRESS_TABLE}")));
        let entry = self.element_address(&global, &table, &Value::i64(index as u64));
        let address = self.load(&global, &entry);
        Ok(self.cast("addrspacecast", &address, &ty))
    }
}
