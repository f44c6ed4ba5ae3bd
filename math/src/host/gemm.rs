//! Products of matrices and of vectors on the host, in double precision whatever the types.
//!
//! It uses no function of oneMKL's. That has none for most mixed types, and llama.cpp's wheels bundle a oneMKL
//! without its code for the CPU.

use std::{ptr, slice};

use matrixmultiply::CGemmOption::Standard;

use super::Mirror;
use crate::backend::Result;
use crate::element::{Element, Number, Value};
use crate::routine::{Call, Factor, Flag, Placement, Routine, Scalar, Size};
use crate::routines::{DOT, DOTC, GEMM};

/// One of the call's matrices.
struct Matrix {
    placement: Placement,
    element: Element,
    shape: [usize; 2],
    trans: u8,
}

impl Matrix {
    /// Visits the bytes of each element, in the column-major order of the matrix after `trans`.
    ///
    /// # Safety
    /// The matrix must be in the host's memory, and nothing else may use it meanwhile.
    unsafe fn for_each(&self, mut visit: impl FnMut(usize, &mut [u8])) {
        let (Placement { address, step, .. }, [rows, columns]) = (self.placement, self.shape);
        let stored_columns = if self.trans == b'N' { columns } else { rows };
        for column in 0..columns {
            for row in 0..rows {
                let [down, across] = if self.trans == b'N' { [row, column] } else { [column, row] };
                // A negative step is the increment of a vector, which then starts at its end.
                let across = if step < 0 { stored_columns - 1 - across } else { across };
                let offset = (across * step.unsigned_abs() as usize + down) * self.element.bytes();
                let start = ptr::with_exposed_provenance_mut(address + offset);
                // SAFETY: the caller vouches for the matrix.
                visit(column * rows + row, unsafe { slice::from_raw_parts_mut(start, self.element.bytes()) });
            }
        }
    }

    /// A dense copy in the `wide` type.
    ///
    /// # Safety
    /// As [`Self::for_each`].
    unsafe fn widen(&self, wide: Element) -> Result<Mirror> {
        let mut dense = Mirror::room(self.shape[0] * self.shape[1], wide.bytes())?;
        let (sign, room) = (if self.trans == b'C' { -1.0 } else { 1.0 }, dense.bytes());
        let store = |index, bytes: &mut [u8]| {
            let [real, imaginary] = self.element.read(bytes);
            wide.write([real, sign * imaginary], &mut room[index * wide.bytes()..]);
        };
        // SAFETY: the caller vouches for the matrix.
        unsafe { self.for_each(store) };
        Ok(dense)
    }
}

pub fn is_product(routine: &Routine) -> bool {
    [&GEMM, &DOT, &DOTC].contains(&routine)
}

/// With x and y as matrices of one row, their dot product is y times x's transpose.
fn dot_as_gemm(dot: &Call) -> Call {
    let mut gemm = Call { routine: &GEMM, sizes: [1, 1, dot.size(Size::N), 0], ..*dot };
    gemm.flags[Flag::Trans as usize] = b'N';
    gemm.flags[Flag::TransB as usize] = if *dot.routine == DOTC { b'C' } else { b'T' };
    gemm.factors[Scalar::Alpha as usize] = Factor::Value(Value::new(dot.types.scalar, [1.0, 0.0]));
    gemm.arrays.swap(0, 1);
    gemm
}

/// # Safety
/// The call must be one product whose scalars are values, and whose arrays are in the host's memory.
pub unsafe fn multiply(call: &Call) -> Result {
    let call = if *call.routine == GEMM { *call } else { dot_as_gemm(call) };
    let [m, n, k] = [Size::M, Size::N, Size::K].map(|size| call.size(size) as usize);
    // With an alpha of zero, not even a NaN in the factors may matter.
    let k = if call.is_zero(Scalar::Alpha) { 0 } else { k };
    let [alpha, beta]: [Number; 2] = call.factors.map(|factor| match factor {
        Factor::Value(value) => call.types.scalar.read(&value.0),
        Factor::At(_) => [f64::NAN; 2],
    });
    let (input, output) = (call.types.input, call.types.output);
    let matrix =
        |index: usize, element, shape, trans| Matrix { placement: call.arrays[index], element, shape, trans };
    let result = matrix(2, output, [m, n], b'N');
    let wide = if output.is_complex() { Element::ComplexDouble } else { Element::Double };
    // SAFETY: the caller vouches for the matrices, and the dense ones have the sizes that are given.
    unsafe {
        let a = matrix(0, input, [m, k], call.flag(Flag::Trans)).widen(wide)?;
        let b = matrix(1, input, [k, n], call.flag(Flag::TransB)).widen(wide)?;
        let mut c = result.widen(wide)?;
        let [pa, pb, pc] = [&a, &b, &c].map(|dense| ptr::with_exposed_provenance_mut::<f64>(dense.start()));
        let (lda, ldb) = (m as isize, k as isize);
        if wide.is_complex() {
            let (pa, pb, pc) = (pa.cast(), pb.cast(), pc.cast());
            matrixmultiply::zgemm(
                Standard, Standard, m, k, n, alpha, pa, 1, lda, pb, 1, ldb, beta, pc, 1, lda,
            );
        } else {
            matrixmultiply::dgemm(m, k, n, alpha[0], pa, 1, lda, pb, 1, ldb, beta[0], pc, 1, lda);
        }
        let sums = c.bytes();
        result.for_each(|index, bytes| output.write(wide.read(&sums[index * wide.bytes()..]), bytes));
    }
    Ok(())
}
