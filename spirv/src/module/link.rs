//! The second pass: ties each import to the export of its name.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use spirv::LinkageType;

use super::{Definition, Module};
use crate::error::{Error, Result};
use crate::support;

/// Parts of the names of functions that a device's compiler supplies, and no module.
const BUILT_IN_NAMES: [&str; 6] = ["__spirv_", "__devicelib_", "__builtin_", "llvm.", "intel_", "__esimd"];

pub fn resolve_imports(module: &mut Module) -> Result {
    let linked =
        module.decorations.iter().filter_map(|(id, decorations)| Some((*id, decorations.linkage.as_ref()?)));
    let mut linked = Vec::from_iter(linked.filter(|(id, _)| module.definitions.contains_key(id)));
    linked.sort_by_key(|(id, _)| *id);

    let mut exports = HashMap::new();
    for (id, (name, kind)) in linked.iter().filter(|(_, (_, kind))| *kind != LinkageType::Import) {
        match exports.entry(name) {
            Entry::Vacant(entry) => drop(entry.insert((*id, *kind))),
            // Every image that uses a kernel template or a device global has its own copy of it.
            Entry::Occupied(_) if module.kernels.contains_key(name) || module.variables.contains(id) => {}
            Entry::Occupied(mut entry) if *kind == LinkageType::Export => {
                if entry.insert((*id, *kind)).1 == LinkageType::Export {
                    return Err(Error::Redefined(name.clone()));
                }
            }
            Entry::Occupied(_) => {}
        }
    }
    module.resolved = linked.iter().filter_map(|(id, (name, _))| Some((*id, exports.get(name)?.0))).collect();
    Ok(())
}

impl Module {
    /// Fails if a kernel reaches a function of the program's own that no binary defines.
    pub fn check_imports(&self) -> Result {
        let mut pending = Vec::from_iter(self.kernels.values().map(|kernel| kernel.function));
        let mut seen: HashSet<_> = pending.iter().copied().collect();
        while let Some(id) = pending.pop() {
            let Definition::Function(function) = self.definition(id)? else { continue };
            let name = self.linkage_name(id).unwrap_or_default();
            if !function.has_body && !is_built_in(name) {
                return Err(Error::Undefined(name.into()));
            }
            pending.extend(function.callees.iter().map(|id| self.resolve(*id)).filter(|id| seen.insert(*id)));
        }
        Ok(())
    }

    /// Why a function without a body cannot be called.
    pub(crate) fn missing_function(name: &str) -> Error {
        if name.contains("genx") || name.contains("__esimd") {
            support::esimd()
        } else if is_built_in(name) {
            Error::Unsupported(format!("the built-in function {name:?}"))
        } else {
            Error::Undefined(name.into())
        }
    }
}

fn is_built_in(name: &str) -> bool {
    BUILT_IN_NAMES.iter().any(|part| name.contains(part))
}
