//! Calls a BLAS or LAPACK routine of oneMKL's for the CPU, by its Fortran interface with 64-bit integers.

use super::Mirror;
use crate::backend::{Failure, Result};
use crate::element::Value;
use crate::function::{Arguments, Function, address};
use crate::routine::{Call, Family, Parameter, Size, Workspace};

/// Solves one problem, and returns LAPACK's `info`.
///
/// # Safety
/// `function` must be the call's routine, and the arrays must be in the host's memory.
pub unsafe fn call(function: Function, call: &Call) -> Result<i64> {
    let (mut arguments, mut arrays) = (Arguments::default(), call.arrays.iter());
    for parameter in call.routine.parameters {
        match parameter {
            Parameter::Flag(flag) => arguments.push(address(&call.flags[*flag as usize])),
            Parameter::Size(size) => arguments.push(address(&call.sizes[*size as usize])),
            Parameter::Scalar(scalar) => arguments.push(call.factors[*scalar as usize].address()),
            Parameter::Array(array) => {
                let Some(placement) = arrays.next() else { continue };
                arguments.push(placement.address);
                arguments.extend(array.kind.has_step().then(|| address(&placement.step)));
            }
        }
    }
    // Fortran passes the length of each flag after all else.
    let flag_lengths = [1; 4];
    let Family::Lapack { workspaces, .. } = call.routine.family else {
        arguments.extend(flag_lengths);
        // SAFETY: the caller vouches for the function and the arrays.
        unsafe { function.call_with(&arguments) };
        return Ok(0);
    };
    let element = call.types.output;
    let is_taken =
        |kind: &&Workspace| element.is_complex() || matches!(kind, Workspace::Elements | Workspace::Integers);
    let workspaces = Vec::from_iter(workspaces.iter().filter(is_taken));
    let run = |rooms: &[(Mirror, i64)]| {
        let (mut arguments, mut info) = (arguments.clone(), 0_i64);
        for (kind, (room, count)) in workspaces.iter().zip(rooms) {
            arguments.push(room.start());
            arguments.extend((**kind != Workspace::SvdReals).then(|| address(count)));
        }
        arguments.push(address(&raw mut info));
        arguments.extend(flag_lengths);
        // SAFETY: the caller vouches for the function and the arrays, and each workspace has its count of elements.
        unsafe { function.call_with(&arguments) };
        match info {
            0.. => Ok(info),
            _ => Err(Failure::of_library(format!(
                "oneMKL's {} refused argument {}",
                call.routine.name(element),
                -info
            ))),
        }
    };
    // With counts of -1, the routine only writes the count that it wants to the start of each workspace.
    let room = |count: i64| Ok((Mirror::room(count.max(1) as usize, size_of::<Value>())?, count));
    let mut rooms = workspaces.iter().map(|_| room(-1)).collect::<Result<Vec<_>>>()?;
    if !rooms.is_empty() {
        run(&rooms)?;
    }
    for (kind, answer) in workspaces.iter().zip(&mut rooms) {
        let bytes = answer.0.bytes();
        *answer = room(match kind {
            Workspace::Integers => bytes.first_chunk().copied().map_or(1, i64::from_ne_bytes),
            Workspace::SvdReals => 5 * call.size(Size::M).min(call.size(Size::N)),
            // A float may have rounded the count down.
            _ => (element.real().read(bytes)[0] * (1.0 + f64::from(f32::EPSILON))) as i64 + 1,
        })?;
    }
    run(&rooms)
}
