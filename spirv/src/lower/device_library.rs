//! Functions that oneAPI's headers call by name, and expect of the device's compiler.

use spirv::{GroupOperation, Scope};

use super::builder::Builder;
use super::collectives::Combiner;
use super::printf::Stream;
use crate::error::{Result, malformed};
use crate::ir::Value;
use crate::ir::types::{F32, I16, Type};

const ASSERTION: &[u8] =
    b"%s:%d: %s: global id: [%lu,%lu,%lu], local id: [%lu,%lu,%lu] Assertion `%s` failed.\n";

impl Builder<'_, '_> {
    /// Gives `None` for a function that is not one of these. Ours takes the place of any that the module has.
    pub fn device_library(&mut self, name: &str, ty: &Type, arguments: &[Value]) -> Result<Option<Value>> {
        let wrong_operands = || malformed!("{name} has the wrong number of operands");
        if let Some(conversion) = name.strip_prefix("__devicelib_Convert")
            && let Some((direction @ ("FToBF16" | "BF16ToF"), width)) = conversion.split_once("INTEL")
            // Where icpx has linked its own in, it may have changed the parameters, and then that one serves.
            && arguments.len() == 1 + usize::from(!width.is_empty())
            && arguments.iter().all(|argument| argument.ty.space().is_some())
        {
            let source = arguments.first().ok_or_else(wrong_operands)?;
            let scalar = if direction == "FToBF16" { F32 } else { I16 };
            let width = width.trim_start_matches("Vec").parse().ok().filter(|width| (2..=16).contains(width));
            let value = self.load(&width.map_or(scalar.clone(), |width| scalar.vector(width)), source);
            let result = if value.ty.is_float() {
                self.float_to_bfloat16(&value)
            } else {
                self.bfloat16_to_float(&value)
            };
            return Ok(Some(match arguments.get(1) {
                Some(target) => self.store(&result, target),
                None => result,
            }));
        }
        if name == "__devicelib_assert_fail" {
            let (format, values) = match arguments {
                [condition, place_and_ids @ ..] if place_and_ids.len() == 9 => {
                    (ASSERTION, [place_and_ids, std::slice::from_ref(condition)].concat())
                }
                _ => (&b"An assertion failed.\n"[..], Vec::new()),
            };
            if self.unit.target.has_host_calls {
                let format = self.unit.string(format);
                self.print(Stream::Error, &format, &values);
            }
            return Ok(Some(self.call(&Type::Void, "llvm.trap", &[])));
        }
        if name.contains("__spirv_GroupCMulINTEL") && matches!(ty, Type::Void) {
            let [result, scope, mode, factor] = arguments else { return Err(wrong_operands()) };
            // A complex number is two floats.
            let size = self.unit.pointee(&factor.ty)?.size();
            let bits = [16, 32, 64]
                .into_iter()
                .find(|bits| u64::from(*bits) == 4 * size)
                .ok_or_else(wrong_operands)?;
            let factor = self.load(&Type::Float(bits).vector(2), factor);
            let mode = mode
                .literal()
                .and_then(|mode| GroupOperation::from_u32(mode as u32))
                .ok_or_else(wrong_operands)?;
            let is_work_group = scope.literal() == Some(Scope::Workgroup as u64);
            let product = self.collective(is_work_group, Combiner::ComplexProduct, mode, &factor);
            return Ok(Some(self.store(&product, result)));
        }
        self.replace_helper(name, ty, arguments)
    }
}
