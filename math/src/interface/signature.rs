//! Matches a C++ function with a routine's description, and reads the arguments of its calls.

use std::ptr;

use smallvec::SmallVec;

use super::declaration::{Base, Declaration, Type};
use super::exception::Exception;
use super::stubs::{Frame, Places};
use crate::backend::{Memory, Process};
use crate::element::{Element, Value};
use crate::routine::{Access, Call, Factor, Kind, Parameter, Routine, Types};
use crate::routines::ROUTINES;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Single,
    /// A stride follows each array, and the size of the batch comes last.
    Strided,
    /// Each argument is a list with a value for each group, or with a pointer for each problem. The count of groups
    /// and the list of their sizes come last.
    Grouped,
}

struct Argument {
    of_type: Type,
    /// Of its words.
    places: [usize; 3],
}

pub struct Signature {
    pub routine: &'static Routine,
    pub types: Types,
    pub form: Form,
    pub is_row_major: bool,
    /// Those between the queue and the dependencies.
    arguments: Vec<Argument>,
    /// The place of the dependencies.
    pub events: usize,
}

/// The routine that a function's name stands for, if it is served, and whether the function is a batch of it.
pub fn routine_named(function: &str) -> Option<(&'static Routine, bool)> {
    let name = function.trim_end_matches("_batch");
    ROUTINES
        .into_iter()
        .find(|routine| routine.names.contains(&name))
        .map(|routine| (routine, name != function))
}

/// Whether each word of an argument is passed as floats.
fn words_of(of_type: Type) -> &'static [bool] {
    use Element::*;
    match of_type.base {
        _ if of_type.pointers > 0 => &[false],
        Base::Number(Float | Double | ComplexFloat) => &[true],
        Base::Number(ComplexDouble) => &[true, true],
        Base::NumberOrPointer(Float | Double | ComplexFloat) => &[true, false],
        Base::NumberOrPointer(ComplexDouble) => &[true, true, false],
        // The host's half and bfloat16 hold an integer.
        Base::NumberOrPointer(_) => &[false, false],
        _ => &[false],
    }
}

/// The types of the numbers, if `given` are the routine's parameters in this form.
fn match_types(routine: &Routine, form: Form, given: &[Type]) -> Option<Types> {
    let (mut given, lists) = (given.iter(), usize::from(form == Form::Grouped));
    let mut take = |pointers| given.next().filter(|found| found.pointers == pointers).map(|found| found.base);
    let is_integer = |base| base == Base::Long || lists == 1 && base == Base::Number(Element::Int32);
    let (mut input, mut output, mut scalar) = (None, None, None);
    for parameter in routine.parameters {
        let fits = match parameter {
            Parameter::Flag(_) => take(lists)? == Base::Flag,
            Parameter::Size(_) => is_integer(take(lists)?),
            Parameter::Scalar(_) => {
                let (Base::Number(element) | Base::NumberOrPointer(element)) = take(lists)? else {
                    return None;
                };
                *scalar.get_or_insert(element) == element
            }
            Parameter::Array(array) => {
                let known = if array.access == Access::Read { &mut input } else { &mut output };
                let fits = match (array.kind, take(lists + 1)?) {
                    (Kind::Pivots, base) => base == Base::Long,
                    (Kind::Reals, _) => true,
                    (_, Base::Number(element)) => *known.get_or_insert(element) == element,
                    _ => false,
                };
                fits && (!array.kind.has_step() || is_integer(take(lists)?))
                    && (form != Form::Strided || take(0)? == Base::Long)
            }
        };
        fits.then_some(())?;
    }
    let has_batch =
        (form == Form::Single || take(0)? == Base::Long) && (form != Form::Grouped || is_integer(take(1)?));
    // The modes only permit less precision, and ROCm's libraries keep their own workspaces.
    let has_end = match given.as_slice() {
        [] | [Type { base: Base::ComputeMode, .. }] => routine.is_blas(),
        [Type { pointers: 1, .. }, Type { base: Base::Long, pointers: 0 }] => !routine.is_blas(),
        _ => false,
    };
    let output = output.filter(|_| has_batch && has_end)?;
    Some(Types { input: input.unwrap_or(output), output, scalar: scalar.unwrap_or(output) })
}

impl Signature {
    pub fn of(declaration: &Declaration) -> Option<Self> {
        let (routine, is_batch) = routine_named(declaration.function())?;
        let [Type { base: Base::Queue, .. }, given @ .., Type { base: Base::Events, .. }] =
            &declaration.parameters[..]
        else {
            return None;
        };
        let forms: &[Form] = if is_batch { &[Form::Strided, Form::Grouped] } else { &[Form::Single] };
        let (form, types) =
            forms.iter().find_map(|form| Some((*form, match_types(routine, *form, given)?)))?;
        let mut places = Places::new();
        let _result_and_queue = [(); 2].map(|()| places.next(&[false]));
        let place = |of_type: &Type| Argument { of_type: *of_type, places: places.next(words_of(*of_type)) };
        let arguments = given.iter().map(place).collect();
        let is_row_major = declaration.path.iter().any(|part| part == "row_major");
        Some(Self { routine, types, form, is_row_major, arguments, events: places.next(&[false])[0] })
    }

    /// One call, or one for each group. They are as the program gave them, and have yet to be checked.
    ///
    /// # Safety
    /// `frame` must be a call of the function that this was made from.
    pub unsafe fn read(&self, frame: Frame, process: &dyn Process) -> Result<SmallVec<[Call; 1]>, Exception> {
        let reader = |group| Reader { frame, process, arguments: self.arguments.iter(), group };
        // SAFETY: the caller vouches for the arguments, and a grouped call's lists have an entry for each group.
        unsafe {
            if self.form != Form::Grouped {
                return Ok([self.read_call(&mut reader(None), 0)?].into());
            }
            let count = self.arguments.iter().find(|argument| argument.of_type.pointers == 0);
            let count = count.map_or(0, |count| frame.word(count.places[0]) as i64);
            let groups =
                usize::try_from(count).map_err(|_| Exception::invalid(0, "group_count is negative"))?;
            let mut first = 0_i64;
            let read_group = |group| {
                let call = self.read_call(&mut reader(Some(group)), first)?;
                first = first.wrapping_add(call.batch);
                Ok(call)
            };
            (0..groups).map(read_group).collect()
        }
    }

    /// `first` counts the problems of earlier groups.
    unsafe fn read_call(&self, reader: &mut Reader, first: i64) -> Result<Call, Exception> {
        let mut call =
            Call { is_indirect: self.form == Form::Grouped, ..Call::new(self.routine, self.types) };
        let mut placements = call.arrays.iter_mut();
        // SAFETY: the arguments have been matched with these parameters.
        unsafe {
            for parameter in self.routine.parameters {
                match parameter {
                    Parameter::Flag(flag) => {
                        let number = reader.integer()? as u8;
                        let value = flag.values().iter().find(|value| value.1 == number);
                        call.flags[*flag as usize] = value.map_or(0, |value| value.0);
                    }
                    Parameter::Size(size) => call.sizes[*size as usize] = reader.integer()?,
                    Parameter::Scalar(scalar) => {
                        call.factors[*scalar as usize] = reader.factor(self.types.scalar)?
                    }
                    Parameter::Array(array) => {
                        let Some(placement) = placements.next() else { continue };
                        placement.address =
                            reader.word().wrapping_add((first as usize).wrapping_mul(size_of::<usize>()));
                        placement.step = if array.kind.has_step() { reader.integer()? } else { 0 };
                        placement.stride = if self.form == Form::Strided { reader.integer()? } else { 0 };
                    }
                }
            }
            if self.form == Form::Grouped {
                let _group_count = reader.word();
            }
            if self.form != Form::Single {
                call.batch = reader.integer()?;
            }
        }
        Ok(call)
    }
}

/// Takes a call's arguments in turn. Its methods need the next argument to be of their kind.
struct Reader<'a> {
    frame: Frame,
    process: &'a dyn Process,
    arguments: std::slice::Iter<'a, Argument>,
    /// The entry to read from each list.
    group: Option<usize>,
}

impl Reader<'_> {
    unsafe fn word(&mut self) -> usize {
        // SAFETY: the call has this argument.
        self.arguments.next().map_or(0, |argument| unsafe { self.frame.word(argument.places[0]) })
    }

    /// The value at `address`, which the host must be able to read.
    unsafe fn load(&self, address: usize, bytes: usize) -> Result<Value, Exception> {
        if address < 4096
            || !matches!(self.process.memory(address..address + bytes), Ok(Memory::Host | Memory::Both))
        {
            return Err(Exception::invalid(
                0,
                "the lists of a grouped batch must be memory that the host can read",
            ));
        }
        let mut value = Value::default();
        // SAFETY: the program gave this as the address of such a value.
        unsafe {
            ptr::copy_nonoverlapping(ptr::with_exposed_provenance(address), value.0.as_mut_ptr(), bytes)
        };
        Ok(value)
    }

    #[inline]
    unsafe fn integer(&mut self) -> Result<i64, Exception> {
        let base = self.arguments.as_slice().first().map(|argument| argument.of_type.base);
        // SAFETY: the call has this argument, which in a grouped call is a list.
        unsafe {
            let word = self.word();
            let Some(group) = self.group else { return Ok(word as i64) };
            let bytes = match base {
                Some(Base::Flag) => 1,
                Some(Base::Number(element)) => element.bytes(),
                _ => size_of::<i64>(),
            };
            let unused_bits = 128 - 8 * bytes;
            let bits = i128::from_le_bytes(self.load(word.wrapping_add(group * bytes), bytes)?.0);
            Ok((bits << unused_bits >> unused_bits) as i64)
        }
    }

    unsafe fn factor(&mut self, element: Element) -> Result<Factor, Exception> {
        let bytes = element.bytes();
        // SAFETY: the call has this argument, and a pointer in it is the address of a scalar.
        unsafe {
            if let Some(group) = self.group {
                let list = self.word();
                return self.load(list.wrapping_add(group * bytes), bytes).map(Factor::Value);
            }
            let Some(Argument { of_type, places }) = self.arguments.next() else { return Ok(Factor::At(0)) };
            let value_words = bytes.div_ceil(size_of::<usize>());
            let may_point = matches!(of_type.base, Base::NumberOrPointer(_));
            match if may_point { self.frame.word(places[value_words]) } else { 0 } {
                0 => {
                    let word = |index: usize| {
                        if index < value_words { self.frame.word(places[index]) as u128 } else { 0 }
                    };
                    // The rest of a word is padding.
                    let bits = (word(0) | word(1) << 64) & (u128::MAX >> (128 - 8 * bytes));
                    Ok(Factor::Value(Value(bits.to_le_bytes())))
                }
                // As oneMKL does, this reads plain memory at once, and USM when the call runs.
                address if self.process.memory(address..address + bytes) == Ok(Memory::Host) => {
                    self.load(address, bytes).map(Factor::Value)
                }
                address => Ok(Factor::At(address)),
            }
        }
    }
}
