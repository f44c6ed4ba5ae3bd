//! The place in the source that each instruction comes from.

use std::rc::Rc;

use super::builder::Builder;
use crate::binary::{Id, Instruction};
use crate::error::Result;
use crate::ir::Location;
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
    place: Option<Place>,
    /// The call that the instructions were inlined for.
    call: Option<Rc<Location>>,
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
            DEBUG_SCOPE | DEBUG_NO_SCOPE if self.unit.options.debug_lines => {
                let calls = inlined_calls(self.unit.module, operands.ids()?.get(1).copied());
                self.lines.call = None;
                for call in calls.into_iter().rev() {
                    self.lines.call = self.locate(call).or(self.lines.call.take());
                }
                self.update_location();
            }
            _ => {}
        }
        Ok(())
    }

    /// The instructions that follow come from this place.
    pub fn set_line(&mut self, file: Id, line: u32, column: u32) {
        self.lines.place = self.unit.options.debug_lines.then_some(Place { file, line, column });
        self.update_location();
    }

    fn update_location(&mut self) {
        self.code.location =
            self.lines.place.and_then(|place| self.locate(place)).or(self.code.location.take());
    }

    /// A place within the current inlined call.
    fn locate(&self, Place { file, line, column }: Place) -> Option<Rc<Location>> {
        let (file, column) = (path_of(self.unit.module, file)?.into(), column.try_into().unwrap_or(0));
        Some(Rc::new(Location { file, line, column, call: self.lines.call.clone() }))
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
