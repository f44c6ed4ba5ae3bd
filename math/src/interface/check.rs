//! Checks a call's arguments, and brings it into the column-major form that every library takes.

use std::ops::Range;

use super::exception::Exception;
use crate::backend::{Memory, Process};
use crate::region::Region;
use crate::routine::{Access, Call, Factor, Family, Flag, Kind, Parameter, Placement, Size};
use crate::routines::{GEMM, SCAL};

/// An exception for the parameter with this name. LAPACK counts a leading dimension as a parameter.
#[cold]
fn refuse(call: &Call, name: &str, is_step: bool, why: &str) -> Exception {
    let width = |parameter: &Parameter| {
        1 + i64::from(matches!(parameter, Parameter::Array(array) if array.kind.has_step()))
    };
    let earlier: i64 =
        call.routine.parameters.iter().take_while(|found| found.name() != name).map(width).sum();
    let is_vector = call.routine.arrays().any(|array| array.name == name && array.kind == Kind::Vector);
    let prefix = [["", "ld"], ["", "inc"]][usize::from(is_vector)][usize::from(is_step)];
    Exception::invalid(earlier + 1 + i64::from(is_step), format!("{prefix}{name} {why}"))
}

/// Whether the GPU can reach the span of the array at `address`, or what is wrong with it.
pub fn reach(process: &dyn Process, span: Option<Range<usize>>, address: usize) -> Result<bool, String> {
    let span = span.ok_or("does not fit in memory")?;
    if address == 0 {
        return Err("is null".into());
    }
    process.memory(span).map(|memory| memory != Memory::Host).map_err(|why| format!("is too small: {why}"))
}

fn check_numbers(call: &mut Call, is_row_major: bool) -> Result<(), Exception> {
    for parameter in call.routine.parameters {
        let why = match parameter {
            Parameter::Flag(flag) if call.flag(*flag) == 0 => "has a value that the routine does not take",
            Parameter::Size(size) if call.size(*size) < 0 => "is negative",
            _ => continue,
        };
        return Err(refuse(call, &parameter.name(), false, why));
    }
    if call.batch < 0 {
        return Err(Exception::invalid(0, "the size of the batch is negative"));
    }
    for trans in [Flag::Trans, Flag::TransB] {
        if call.flag(trans) == b'C' && !call.types.input.is_complex() {
            call.flags[trans as usize] = b'T';
        }
    }
    if let Some((name, why)) = (call.routine.objection)(call) {
        return Err(refuse(call, name, false, why));
    }
    for (index, (array, Placement { step, stride, .. })) in call.placed_arrays().enumerate() {
        let shape = (array.shape)(call);
        let least = shape[usize::from(is_row_major && array.kind != Kind::Vector)].max(1);
        match array.kind {
            // A routine of vectors alone may read one number again and again.
            Kind::Vector if array.access == Access::Read && !call.routine.has_array_of(Kind::Matrix) => {}
            Kind::Vector if step == 0 => return Err(refuse(call, array.name, true, "is zero")),
            Kind::Matrix | Kind::Triangle if step < least && shape.contains(&0) => {
                call.arrays[index].step = least
            }
            Kind::Matrix | Kind::Triangle if step < least => {
                return Err(refuse(
                    call,
                    array.name,
                    true,
                    &format!("must be at least {least}, and is {step}"),
                ));
            }
            _ => {}
        }
        if call.batch > 1
            && stride == 0
            && array.access != Access::Read
            && !call.is_indirect
            && !shape.contains(&0)
        {
            return Err(refuse(call, array.name, false, "is written, so its stride cannot be zero"));
        }
    }
    Ok(())
}

/// Tells whether the GPU can reach all of the call's arrays.
pub fn prepare(process: &dyn Process, call: &mut Call, is_row_major: bool) -> Result<bool, Exception> {
    check_numbers(call, is_row_major)?;
    let given = *call;
    if let (Family::Blas { transpose }, true) = (&call.routine.family, is_row_major) {
        transpose(call);
    }
    if *call.routine == SCAL {
        normalise_scal(call);
    }
    let mut is_reachable = true;
    for (array, placement) in call.placed_arrays().filter(|_| !call.is_empty()) {
        let Some(mut region) = Region::of(call, array, placement) else { continue };
        if call.is_indirect {
            region = Region::new(placement.address, size_of::<usize>(), [(call.batch, 1)]);
        }
        is_reachable &= reach(process, region.span(), placement.address).map_err(|why| {
            let as_given = given.placed_arrays().find(|(_, its)| its.address == placement.address);
            refuse(&given, as_given.map_or(array, |(array, _)| array).name, false, &why)
        })?;
    }
    Ok(is_reachable)
}

fn normalise_scal(call: &mut Call) {
    // Either direction scales the same elements, but the libraries do nothing when it is backwards.
    let x = Placement { step: call.arrays[0].step.saturating_abs(), ..call.arrays[0] };
    call.arrays[0] = x;
    // They lack it in half precision too. But x, as a matrix of one row, is what a product with k = 0 scales.
    if call.types.prefix().is_none() {
        let (empty, zero) =
            (Placement { step: 1, ..Placement::default() }, Factor::Value(Default::default()));
        (call.routine, call.sizes) = (&GEMM, [1, call.size(Size::N), 0, 0]);
        (call.flags[Flag::Trans as usize], call.flags[Flag::TransB as usize]) = (b'N', b'N');
        (call.factors, call.arrays) = ([zero, call.factors[0]], [empty, empty, x, Placement::default()]);
    }
}
