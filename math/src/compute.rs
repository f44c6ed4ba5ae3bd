//! The choice between ROCm's libraries and the host.

use std::collections::HashMap;
use std::ptr;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

use crate::backend::{Process, Result, Stream};
use crate::element::Value;
use crate::function::Function;
use crate::host::{self, Dfti};
use crate::rocm::{self, Declined};
use crate::routine::{Call, Factor, Routine, Types};
use crate::transform::Transform;

const OUT_OF_REACH: Declined = Declined::Arguments("an array is not USM");

/// What can compute one routine in one set of types.
pub struct Engines {
    routine: &'static Routine,
    process: &'static dyn Process,
    fortran: Option<Function>,
    rocm: std::result::Result<rocm::Functions, Declined>,
}

impl Engines {
    /// The first call for each opens libraries, so no lock may be held that a library's constructor could want.
    pub fn get(process: &'static dyn Process, routine: &'static Routine, types: Types) -> &'static Self {
        type Found = HashMap<(&'static Routine, Types), &'static Engines>;
        static FOUND: LazyLock<Mutex<Found>> = LazyLock::new(Mutex::default);
        if let Some(known) = FOUND.lock().get(&(routine, types)) {
            return known;
        }
        let name = types.prefix().map(|prefix| format!("{prefix}{}_64", routine.name(types.output)));
        let fortran = name.and_then(|name| Function::find(&name, |name| process.cpu_function(name)));
        let engines =
            Self { routine, process, fortran, rocm: rocm::Functions::find(process, routine, types) };
        FOUND.lock().entry((routine, types)).or_insert_with(|| Box::leak(Box::new(engines)))
    }

    /// Why ROCm cannot compute the routine, if the host cannot either.
    pub fn lack(&self) -> Option<&Declined> {
        self.rocm.as_ref().err().filter(|_| self.fortran.is_none() && !host::is_product(self.routine))
    }

    /// Returns LAPACK's `info` for each problem, or nothing if the routine cannot fail.
    ///
    /// # Safety
    /// The call must have been checked, and its arrays must be the program's to use.
    pub unsafe fn run(&self, stream: &dyn Stream, call: &Call, is_reachable: bool) -> Result<Vec<i64>> {
        // SAFETY: the caller vouches for the call, and so for its parts.
        unsafe {
            let on_gpu = match &self.rocm {
                Ok(_) if !is_reachable => Err(OUT_OF_REACH),
                Ok(functions) if !functions.take_whole(call) => return self.run_each(stream, call, true),
                Ok(functions) if functions.need_values() => {
                    functions.run(stream, &with_values(stream, call)?)?
                }
                Ok(functions) => functions.run(stream, call)?,
                Err(declined) => Err(*declined),
            };
            match on_gpu {
                Ok(infos) => Ok(infos),
                Err(_) if call.is_indirect => self.run_each(stream, call, is_reachable),
                Err(declined) => {
                    let name = call.routine.name(call.types.output);
                    self.process.note_host_path(&format!("{name} is computed on the host: {declined}"));
                    host::run(stream, &with_values(stream, call)?, self.fortran)
                }
            }
        }
    }

    /// Runs the problems of a batch one by one.
    unsafe fn run_each(&self, stream: &dyn Stream, call: &Call, is_reachable: bool) -> Result<Vec<i64>> {
        let mut problems =
            Vec::from_iter((0..call.batch).map(|index| Call { is_indirect: false, ..call.problem(index) }));
        if call.is_indirect {
            let mut pointers = vec![0; problems.len()];
            for (index, (_, list)) in
                call.placed_arrays().enumerate().filter(|(_, (_, list))| list.address != 0)
            {
                // SAFETY: the list has a pointer for each problem.
                unsafe { stream.read(list.address, &mut pointers) }?;
                problems
                    .iter_mut()
                    .zip(&pointers)
                    .for_each(|(one, pointer)| one.arrays[index].address = *pointer);
            }
        }
        // SAFETY: the caller vouches for each problem.
        let infos = problems.iter().map(|one| unsafe { self.run(stream, one, is_reachable) });
        Ok(infos.collect::<Result<Vec<_>>>()?.concat())
    }
}

/// The call with the scalars that it points to read.
unsafe fn with_values(stream: &dyn Stream, call: &Call) -> Result<Call> {
    let mut call = *call;
    for factor in &mut call.factors {
        if let Factor::At(address) = *factor {
            let mut value = Value::default();
            // SAFETY: the program gave this as the address of a scalar.
            unsafe { stream.read(address, &mut value.0[..call.types.scalar.bytes()]) }?;
            *factor = Factor::Value(value);
        }
    }
    Ok(call)
}

/// What can compute Fourier transforms.
pub struct FftEngines {
    process: &'static dyn Process,
    dfti: Option<Dfti>,
    rocm: std::result::Result<&'static rocm::Fft, Declined>,
}

impl FftEngines {
    /// As [`Engines::get`].
    pub fn get(process: &'static dyn Process) -> &'static Self {
        static FOUND: std::sync::OnceLock<FftEngines> = std::sync::OnceLock::new();
        FOUND.get().unwrap_or_else(|| {
            let engines = Self { process, dfti: Dfti::find(process), rocm: rocm::Fft::get(process) };
            FOUND.get_or_init(|| engines)
        })
    }

    /// # Safety
    /// The input and the output at `arrays` must have the transform's layouts.
    pub unsafe fn run(
        &self,
        stream: &dyn Stream,
        transform: &Arc<Transform>,
        arrays: [usize; 2],
        is_reachable: bool,
    ) -> Result {
        // SAFETY: the caller vouches for the arrays.
        unsafe {
            let on_gpu = match self.rocm {
                Ok(_) if !is_reachable => Err(OUT_OF_REACH),
                Ok(fft) => fft.run(stream, transform, arrays)?,
                Err(declined) => Err(declined),
            };
            on_gpu.or_else(|declined| {
                self.process
                    .note_host_path(&format!("a Fourier transform is computed on the host: {declined}"));
                host::transform(stream, self.dfti.as_ref(), transform, arrays)
            })
        }
    }
}

/// Compares and hashes by address, as suits what exists once.
pub struct Same<T: 'static>(pub &'static T);

impl<T> Clone for Same<T> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl<T> PartialEq for Same<T> {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl<T> Eq for Same<T> {}

impl<T> std::hash::Hash for Same<T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        ptr::hash(self.0, state);
    }
}
