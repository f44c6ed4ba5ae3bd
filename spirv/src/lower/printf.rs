//! Printing. `ockl` sends the format and each argument to HIP on the host, which formats them.

use spirv::Op;

use super::builder::Builder;
use crate::binary::{Id, Instruction};
use crate::error::{Result, unsupported};
use crate::llvm::Value;
use crate::module::types::{BOOL, F64, I32, I64, Type};
use crate::module::{Constant, ConstantValue, Definition};

#[derive(Clone, Copy)]
pub enum Stream {
    Output,
    Error,
}

impl Builder<'_, '_> {
    pub fn printf(&mut self, mut operands: Instruction) -> Result<Value> {
        let (format_id, arguments) = (operands.id()?, self.operands(operands)?);
        let mut format = self.value(format_id)?;
        // HIP does not know OpenCL's conversions of vectors.
        if arguments.iter().any(|argument| argument.ty.is_vector()) {
            let text = self
                .constant_string(format_id)
                .ok_or_else(|| unsupported!("a vector in a computed format"))?;
            format = self.unit.string(&expand_vectors(&text));
        }
        let arguments = Vec::from_iter(arguments.iter().flat_map(|argument| self.components(argument)));
        self.print(Stream::Output, &format, &arguments);
        Ok(Value::zero(&I32))
    }

    /// The format tells a string from a pointer, and a signed number from an unsigned one. It is read as the kernel
    /// runs, since it may be a function's parameter.
    pub fn print(&mut self, stream: Stream, format: &Value, arguments: &[Value]) {
        let begin = match stream {
            Stream::Output => "__ockl_fprintf_stdout_begin",
            Stream::Error => "__ockl_fprintf_stderr_begin",
        };
        let (format, is_last) = (self.flat(format), |count| Value::i32((count == arguments.len()).into()));
        let message = self.call(&I64, begin, &[]);
        let mut message = self.call(&I64, "urhip.print_string", &[&message, &format, &is_last(0)]);
        for (index, argument) in arguments.iter().enumerate() {
            let conversion = |builder: &mut Self, letters: &[u8]| {
                let found = builder.call(&I32, "urhip.conversion", &[&format, &Value::i32(index as u32)]);
                letters.iter().fold(Value::zero(&BOOL), |any, letter| {
                    let is_this = builder.compare("icmp eq", &found, &Value::i32((*letter).into()));
                    builder.binary("or", &any, &is_this)
                })
            };
            let mut is_string = Value::zero(&BOOL);
            let bits = match argument.ty {
                Type::Pointer(..) => {
                    is_string = conversion(self, b"s");
                    self.cast("ptrtoint", argument, &I64)
                }
                Type::Int(2..32) => {
                    let is_signed = conversion(self, b"di");
                    let [signed, unsigned] = [true, false].map(|signed| self.resize(argument, &I64, signed));
                    self.select(&is_signed, &signed, &unsigned)
                }
                Type::Int(_) => self.resize(argument, &I64, false),
                _ => {
                    let wide = self.cast("fpext", argument, &F64);
                    self.cast("bitcast", &wide, &I64)
                }
            };
            message =
                self.call(&I64, "urhip.print_argument", &[&message, &bits, &is_string, &is_last(index + 1)]);
        }
    }

    /// The text of the constant variable that a pointer was made from.
    fn constant_string(&mut self, pointer: Id) -> Option<Vec<u8>> {
        let module = self.unit.module;
        let variable = self.origins.get(&pointer).copied().unwrap_or(pointer);
        let initializer = match module.definition(variable).ok()? {
            Definition::Constant(Constant { value: ConstantValue::Operation(span), .. }) => {
                module.variable(module.operation(span).ok()?.1.id().ok()?)
            }
            _ => module.variable(variable),
        };
        let Definition::Constant(Constant { type_id, value: ConstantValue::Composite(members), .. }) =
            module.definition(initializer.ok()?.initializer?).ok()?
        else {
            return None;
        };
        let bytes = module.bytes(module.type_of(*type_id).ok()?, members)?;
        Some(bytes.split(|byte| *byte == 0).next()?.to_vec())
    }

    /// Notes which id a cast of a pointer, or the address of its first element, was made from.
    pub fn note_origin(&mut self, op: Op, result: Id, mut operands: Instruction) {
        let is_cast = matches!(op, Op::Bitcast | Op::PtrCastToGeneric | Op::InBoundsPtrAccessChain);
        if is_cast
            && let Ok([source, indices @ ..]) = operands.ids().as_deref()
            && indices.iter().all(|index| self.unit.module.scalar(*index) == Some(0))
        {
            self.origins.insert(result, self.origins.get(source).copied().unwrap_or(*source));
        }
    }
}

/// Rewrites each conversion such as `%.2v3hlf` as one for each component: `%.2f,%.2f,%.2f`.
fn expand_vectors(format: &[u8]) -> Vec<u8> {
    let (mut expanded, mut rest) = (Vec::new(), format);
    while let Some(start) = rest.iter().position(|byte| *byte == b'%') {
        let length = rest[start + 1..].iter().position(|byte| b"%diouxXfFeEgGaAcsp".contains(byte));
        let Some(length) = length else { break };
        let conversion = String::from_utf8_lossy(&rest[start..start + length + 2]).into_owned();
        expanded.extend(&rest[..start]);
        rest = &rest[start + length + 2..];
        let Some((flags, tail)) = conversion.split_once('v') else {
            expanded.extend(conversion.bytes());
            continue;
        };
        let (count, letters) = tail.split_at(tail.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(0));
        let is_float = letters.ends_with(|letter| "fFeEgGaA".contains(letter));
        // `hl` means 32 bits, and every float is sent as a double.
        let letters = if is_float || letters.starts_with("hl") {
            letters.trim_start_matches(['h', 'l'])
        } else {
            letters
        };
        expanded
            .extend(vec![format!("{flags}{letters}"); count.parse().unwrap_or(1).min(16)].join(",").bytes());
    }
    [&expanded, rest].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vector_conversion_becomes_one_for_each_component() {
        let expanded = expand_vectors(b"100%% %d (%.2v3hlf) %v2hhx %v2ld %v2hli %");
        assert_eq!(String::from_utf8_lossy(&expanded), "100%% %d (%.2f,%.2f,%.2f) %hhx,%hhx %ld,%ld %i,%i %");
    }
}
