//! Printing. `ockl` sends the format and each argument to HIP on the host, which formats them.

use spirv::Op;

use super::builder::Builder;
use crate::binary::{Id, Instruction};
use crate::error::{Result, unsupported};
use crate::ir::types::{BOOL, F64, FLAT, I8, I32, I64, Type};
use crate::ir::{Binary, Cast, Predicate, Value};
use crate::module::{Constant, ConstantValue, Definition};

/// The letters that end a conversion, in either case.
const CONVERSIONS: &[u8] = b"acdefginopsux";
const HELPERS: &str = "urhip.print.";

/// Whether a function is one of this file's, which keep none of the pointers that they are given.
pub fn is_helper(name: &str) -> bool {
    name.starts_with(HELPERS)
}

#[derive(Clone, Copy)]
pub enum Stream {
    Output,
    Error,
}

impl Builder<'_, '_> {
    pub fn printf(&mut self, mut operands: Instruction) -> Result<Value> {
        if !self.unit.target.has_host_calls {
            self.unit.has_dropped_printf = true;
            return Ok(Value::i32(u32::MAX));
        }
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
        let mut message = self.append_string(&message, &format, &is_last(0));
        for (index, argument) in arguments.iter().enumerate() {
            let is_last = is_last(index + 1);
            let conversion_is = |builder: &mut Self, letters: &[u8]| {
                let found = builder.conversion(&format, &Value::i32(index as u32));
                builder.is_any_of(&found, letters)
            };
            let bits = match argument.ty {
                Type::Pointer(..) => {
                    let (is_string, pointer) = (conversion_is(self, b"s"), self.flat(argument));
                    message = self.append_pointer(&message, &pointer, &is_string, &is_last);
                    continue;
                }
                Type::Int(2..32) => {
                    let is_signed = conversion_is(self, b"di");
                    let [signed, unsigned] = [true, false].map(|signed| self.resize(argument, &I64, signed));
                    self.select(&is_signed, &signed, &unsigned)
                }
                Type::Int(_) => self.resize(argument, &I64, false),
                _ => {
                    let wide = self.cast(Cast::FpExt, argument, &F64);
                    self.cast(Cast::Bitcast, &wide, &I64)
                }
            };
            message = self.append_number(&message, &bits, &is_last);
        }
    }

    fn is_any_of(&mut self, letter: &Value, letters: &[u8]) -> Value {
        letters.iter().fold(Value::bool(false), |any, wanted| {
            let is_this = self.equals(letter, (*wanted).into());
            self.binary(Binary::Or, &any, &is_this)
        })
    }

    fn append_number(&mut self, message: &Value, bits: &Value, is_last: &Value) -> Value {
        self.call_helper(
            (&I64, &format!("{HELPERS}number")),
            [message, bits, is_last],
            |helper, [message, bits, is_last]| {
                let (count, unused) = (Value::i32(1), Value::i64(0));
                helper.call(
                    &I64,
                    "__ockl_printf_append_args",
                    &[&[message, &count, bits][..], &[&unused; 6], &[is_last]].concat(),
                )
            },
        )
    }

    /// `ockl` takes a string's length with the zero, and sends a null pointer as an empty string.
    fn append_string(&mut self, message: &Value, text: &Value, is_last: &Value) -> Value {
        self.call_helper(
            (&I64, &format!("{HELPERS}string")),
            [message, text, is_last],
            |helper, [message, text, is_last]| {
                let measure = |helper: &mut Builder| {
                    let [length] = helper.repeat([Value::i64(0)], |helper, [index]| {
                        let address = helper.element_address(&I8, text, index);
                        let letter = helper.load(&I8, &address);
                        (
                            [helper.with_constant(Binary::Add, index, 1)],
                            helper.compare(Predicate::Ne, &letter, &Value::zero(&I8)),
                        )
                    });
                    length
                };
                let is_null = helper.compare(Predicate::Eq, text, &Value::zero(&FLAT));
                let length = helper.if_else(&is_null, |_| Value::i64(0), measure);
                helper.call(&I64, "__ockl_printf_append_string_n", &[message, text, &length, is_last])
            },
        )
    }

    /// Adds an address, or the string at that address.
    fn append_pointer(
        &mut self,
        message: &Value,
        pointer: &Value,
        is_string: &Value,
        is_last: &Value,
    ) -> Value {
        let arguments = [message, pointer, is_string, is_last];
        self.call_helper(
            (&I64, &format!("{HELPERS}pointer")),
            arguments,
            |helper, [message, pointer, is_string, is_last]| {
                let address = helper.cast(Cast::PtrToInt, pointer, &I64);
                helper.if_else(
                    is_string,
                    |helper| helper.append_string(message, pointer, is_last),
                    |helper| helper.append_number(message, &address, is_last),
                )
            },
        )
    }

    /// The letter of the conversion that takes an argument, or 0 if the format has none. A `*` takes one too.
    fn conversion(&mut self, format: &Value, argument: &Value) -> Value {
        self.call_helper(
            (&I8, &format!("{HELPERS}conversion")),
            [format, argument],
            |helper, [format, argument]| {
                let start = [Value::zero(&I8), format.clone(), Value::zero(&BOOL), Value::i32(0)];
                let [letter, ..] = helper.repeat(start, |helper, [_, address, is_within, taken]| {
                    let letter = helper.load(&I8, address);
                    let lower = helper.with_constant(Binary::Or, &letter, 0x20);
                    let is_conversion = helper.is_any_of(&lower, CONVERSIONS);
                    let [is_percent, is_star, is_end] =
                        [b'%', b'*', 0].map(|wanted| helper.equals(&letter, wanted.into()));
                    let would_take = helper.binary(Binary::Or, &is_conversion, &is_star);
                    let takes = helper.binary(Binary::And, is_within, &would_take);
                    let is_its_turn = helper.compare(Predicate::Eq, taken, argument);
                    let is_found = helper.binary(Binary::And, &takes, &is_its_turn);
                    let [stops, closes] = [(&is_found, &is_end), (&is_conversion, &is_percent)]
                        .map(|(left, right)| helper.binary(Binary::Or, left, right));
                    let [goes_on, stays] = [stops, closes].map(|condition| helper.equals(&condition, 0));
                    let (next, count) = (
                        helper.element_address(&I8, address, &Value::i64(1)),
                        helper.resize(&takes, &I32, false),
                    );
                    (
                        [
                            letter,
                            next,
                            helper.select(is_within, &stays, &is_percent),
                            helper.binary(Binary::Add, taken, &count),
                        ],
                        goes_on,
                    )
                });
                letter
            },
        )
    }

    /// The text of the constant variable that a pointer was made from.
    fn constant_string(&mut self, pointer: Id) -> Option<Vec<u8>> {
        let module = self.unit.module;
        let variable = self.cast_sources.get(&pointer).copied().unwrap_or(pointer);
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
    pub fn note_cast(&mut self, op: Op, result: Id, mut operands: Instruction) {
        let is_cast = matches!(op, Op::Bitcast | Op::PtrCastToGeneric | Op::InBoundsPtrAccessChain);
        if is_cast
            && let Ok([source, indices @ ..]) = operands.ids().as_deref()
            && indices.iter().all(|index| self.unit.module.scalar(*index) == Some(0))
        {
            self.cast_sources.insert(result, self.cast_sources.get(source).copied().unwrap_or(*source));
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
