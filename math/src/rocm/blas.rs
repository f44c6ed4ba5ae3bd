//! BLAS and LAPACK, by rocBLAS and rocSOLVER.

use std::ffi::CStr;
use std::ptr;

use super::libraries::{Library, Name};
use super::session::{Handle, Session};
use super::{Attempt, Declined};
use crate::backend::{Failure, FailureKind, Process, Result, Stream};
use crate::element::{Element, Value};
use crate::function::{Arguments, Function, address};
use crate::region::{Region, Rows};
use crate::routine::{Access, Call, Extra, Factor, Family, Kind, Parameter, Routine, Size, Types};
use crate::routines::{GEMM, POTRF};

// `rocblas_status`
const SUCCESS: u32 = 0;
const NOT_IMPLEMENTED: u32 = 2;
const MEMORY_ERROR: u32 = 5;
const PERF_DEGRADED: u32 = 7;
const EXCLUDED_FROM_BUILD: u32 = 14;
const ARCH_MISMATCH: u32 = 15;
// `rocblas_pointer_mode`
const SCALARS_ON_HOST: usize = 0;
const SCALARS_ON_DEVICE: usize = 1;

/// rocSOLVER's Cholesky kernel lacks a barrier between reading a diagonal element and storing its root. Up to this
/// order, only the wave that stores the root divides by it, even if a wave has 32 lanes.
const LARGEST_SAFE_CHOLESKY: i64 = 33;

const NO_SUCH_TYPES: Declined = Declined::Arguments("ROCm's libraries lack it for these types");

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Single,
    Strided,
    Indirect,
}

impl Form {
    fn of(call: &Call) -> Self {
        match call {
            Call { is_indirect: true, .. } => Self::Indirect,
            Call { batch: 1, .. } => Self::Single,
            _ => Self::Strided,
        }
    }
}

/// One routine in one set of types.
pub struct Functions {
    rocblas: &'static Library,
    create_handle: Function,
    destroy_handle: Function,
    set_stream: Function,
    set_pointer_mode: Function,
    status_to_string: Function,
    /// By [`Form`].
    forms: [Option<Function>; 3],
    /// Of a product of other types than BLAS's own, which `rocblas_gemm_ex` takes: the type that it sums in.
    accumulator: Option<Element>,
}

/// `rocblas_datatype`
fn datatype(element: Element) -> usize {
    use Element::*;
    match element {
        Half => 150,
        Float => 151,
        Double => 152,
        ComplexFloat => 154,
        ComplexDouble => 155,
        Int8 => 160,
        Int32 => 162,
        Bfloat16 => 168,
    }
}

/// Why the libraries cannot be given a call of a routine that they have.
fn obstacle(call: &Call) -> Option<&'static str> {
    let is_narrow = |count: i64| i32::try_from(count).is_ok();
    let fits = is_narrow(call.batch)
        && call.sizes.iter().all(|size| is_narrow(*size))
        && call.arrays.iter().all(|array| is_narrow(array.step));
    if !fits {
        Some("a size is too large for ROCm's libraries")
    } else if *call.routine == GEMM && call.arrays.iter().any(|array| array.step < 0) {
        Some("rocBLAS has no conjugate product with a negative increment")
    } else if *call.routine == POTRF && call.size(Size::N) > LARGEST_SAFE_CHOLESKY {
        Some("rocSOLVER's kernel has a data race at this order")
    } else {
        None
    }
}

impl Functions {
    pub fn find(
        process: &dyn Process,
        routine: &Routine,
        types: Types,
    ) -> std::result::Result<Self, Declined> {
        let open =
            |name| Library::get(name, process.hip()).map_err(|reason| Declined::NoLibrary(name, reason));
        let rocblas = open(Name::Blas)?;
        let (library, family) =
            if routine.is_blas() { (rocblas, "rocblas") } else { (open(Name::Solver)?, "rocsolver") };
        let accumulator = match (types.prefix(), types.input, types.output) {
            (Some(_), ..) => None,
            _ if *routine != GEMM => return Err(NO_SUCH_TYPES),
            (_, Element::Int8, Element::Int32) => Some(Element::Int32),
            (_, Element::Int8, _) => return Err(NO_SUCH_TYPES),
            _ => Some(Element::Float),
        };
        let (prefix, suffix) = types.prefix().map_or((String::new(), "_ex"), |prefix| (prefix, ""));
        let form = |form| {
            library.function(&format!("{family}_{prefix}{}{form}{suffix}", routine.name(types.output)))
        };
        // rocSOLVER takes no lists of pointers to pivots or to tau.
        let forms = [form(""), form("_strided_batched"), form("_batched").filter(|_| routine.is_blas())];
        let common = |name| forms[0].and(rocblas.function(&format!("rocblas_{name}"))).ok_or(NO_SUCH_TYPES);
        Ok(Self {
            rocblas,
            create_handle: common("create_handle")?,
            destroy_handle: common("destroy_handle")?,
            set_stream: common("set_stream")?,
            set_pointer_mode: common("set_pointer_mode")?,
            status_to_string: common("status_to_string")?,
            forms,
            accumulator,
        })
    }

    /// Whether there is one function for the whole batch.
    pub fn take_whole(&self, call: &Call) -> bool {
        let goes_forward = call.batch == 1 || call.arrays.iter().all(|array| array.stride >= 0);
        self.forms[Form::of(call) as usize].is_some() && goes_forward
    }

    /// Whether the scalars must be converted, and so cannot be left in memory.
    pub fn need_values(&self) -> bool {
        self.accumulator.is_some()
    }

    /// Makes a call of the library, again if it ran out of memory. Tells whether the library has what it takes.
    fn attempt(&self, stream: &dyn Stream, mut call: impl FnMut() -> usize) -> Result<bool> {
        let mut status = SUCCESS;
        stream.reclaiming(&mut || {
            status = call() as u32;
            let kind = match status {
                SUCCESS | PERF_DEGRADED | NOT_IMPLEMENTED | EXCLUDED_FROM_BUILD | ARCH_MISMATCH => {
                    return Ok(());
                }
                MEMORY_ERROR => FailureKind::OutOfDeviceMemory,
                _ => FailureKind::Library,
            };
            // SAFETY: the function gives a constant C string for any status.
            let name = unsafe {
                CStr::from_ptr(ptr::with_exposed_provenance(self.status_to_string.call([status as usize])))
            };
            Err(Failure { kind, message: format!("rocBLAS reports {}", name.to_string_lossy()) })
        })?;
        Ok(matches!(status, SUCCESS | PERF_DEGRADED))
    }

    #[cold]
    fn create_handle(&self, stream: &dyn Stream) -> Result<Option<Handle>> {
        let mut raw = 0_usize;
        // SAFETY: the first call writes a handle, and the second takes that and a live stream.
        unsafe {
            if !self.rocblas.has_kernels_for(&stream.processor()?)
                || !self.attempt(stream, || self.create_handle.call([address(&raw mut raw)]))?
            {
                return Ok(None);
            }
            let handle = Handle(raw, self.destroy_handle);
            Ok(self.attempt(stream, || self.set_stream.call([raw, stream.native()]))?.then_some(handle))
        }
    }

    /// Returns LAPACK's `info` for each problem, or nothing if the routine cannot fail.
    ///
    /// # Safety
    /// The call must have been checked, and its arrays must be memory that the GPU may use.
    pub unsafe fn run(&self, stream: &dyn Stream, call: &Call) -> Attempt<Vec<i64>> {
        if let Some(reason) = obstacle(call) {
            return Ok(Err(Declined::Arguments(reason)));
        }
        let mut call = *call;
        for factor in &mut call.factors {
            if let (Some(accumulator), Factor::Value(value)) = (self.accumulator, factor) {
                let number = call.types.scalar.read(&value.0);
                *value = Value::new(accumulator, number);
                if accumulator == Element::Int32 && accumulator.read(&value.0) != number {
                    return Ok(Err(Declined::Arguments("rocBLAS scales integer products only by integers")));
                }
            }
        }
        Session::with(stream, |session| {
            if session.blas.is_none() {
                session.blas = Some(self.create_handle(stream)?);
            }
            let Some(Some(Handle(handle, _))) = session.blas else { return Ok(Err(Declined::NoKernels)) };
            // SAFETY: the caller vouches for the call.
            unsafe {
                match call.routine.family {
                    Family::Blas { .. } => self.run_blas(stream, session, handle, &mut call),
                    Family::Lapack { rocsolver, .. } => {
                        self.run_lapack(stream, session, handle, &call, rocsolver)
                    }
                }
            }
        })
    }

    unsafe fn run_blas(
        &self,
        stream: &dyn Stream,
        session: &mut Session,
        handle: usize,
        call: &mut Call,
    ) -> Attempt<Vec<i64>> {
        // rocBLAS counts a dot product's result among the scalars.
        let has_pointer = call.factors.iter().any(|factor| matches!(factor, Factor::At(_)));
        let is_on_device = has_pointer || call.routine.has_array_of(Kind::List);
        // SAFETY: the scratch memory is ours, the handle is live, and the caller vouches for the call.
        unsafe {
            // rocBLAS takes both scalars from the same kind of memory.
            if has_pointer {
                let (places, bytes) =
                    (session.scratch(stream, [size_of::<Value>(); 2])?, call.types.scalar.bytes());
                for (factor, place) in call.factors.iter_mut().zip(places) {
                    if let Factor::Value(value) = *factor {
                        stream.fill(Rows::flat(place, bytes), &value.0[..bytes])?;
                        *factor = Factor::At(place);
                    }
                }
            }
            if is_on_device {
                self.set_pointer_mode.call([handle, SCALARS_ON_DEVICE]);
            }
            let outcome = self.call(stream, handle, call, &[]);
            if is_on_device {
                self.set_pointer_mode.call([handle, SCALARS_ON_HOST]);
            }
            Ok(outcome?.map(|()| Vec::new()))
        }
    }

    unsafe fn run_lapack(
        &self,
        stream: &dyn Stream,
        session: &mut Session,
        handle: usize,
        call: &Call,
        extras: &[Extra],
    ) -> Attempt<Vec<i64>> {
        const INT: usize = size_of::<i32>();
        let (batch, is_strided) = (call.batch as usize, Form::of(call) == Form::Strided);
        let pivots =
            call.placed_arrays().enumerate().find(|(_, (array, _))| array.kind == Kind::Pivots).and_then(
                |(index, (array, placement))| {
                    Some((index, array.access, Region::of(call, array, placement)?, placement))
                },
            );
        let pivot_bytes =
            pivots.as_ref().and_then(|(_, _, region, _)| region.span()).map_or(0, |span| span.len());
        let order = call.sizes.into_iter().max().unwrap_or(0) as usize;
        let off_diagonal_bytes =
            if extras.is_empty() { 0 } else { batch * order * call.types.output.bytes() };
        let [infos, narrow, off_diagonal] =
            session.scratch(stream, [batch * INT, pivot_bytes / 2, off_diagonal_bytes])?;

        let mut last = Vec::new();
        for extra in extras {
            match extra {
                Extra::OffDiagonal => {
                    last.extend([off_diagonal].into_iter().chain(is_strided.then_some(order)))
                }
                Extra::Constant(word) => last.push(*word),
            }
        }
        last.extend(call.routine.can_fail().then_some(infos));

        // oneMKL's pivots have 64 bits and rocSOLVER's 32, so the low halves are copied to and fro.
        let copy_pivots = |access| {
            let Some((_, _, region, placement)) = pivots.as_ref().filter(|(_, its, ..)| *its == access)
            else {
                return Ok(());
            };
            region.try_for_rows(|rows| {
                (0..rows.count).map(|row| rows.address + row * rows.pitch).try_for_each(|start| {
                    let wide =
                        Rows { address: start, width: INT, pitch: 2 * INT, count: rows.width / (2 * INT) };
                    let narrow =
                        Rows { address: narrow + (start - placement.address) / 2, pitch: INT, ..wide };
                    // SAFETY: the caller vouches for the pivots, and the scratch memory has half their span.
                    unsafe {
                        if access == Access::Read {
                            return stream.copy(narrow, wide);
                        }
                        stream
                            .fill(Rows::flat(start, rows.width), &[0])
                            .and_then(|()| stream.copy(wide, narrow))
                    }
                })
            })
        };
        let mut narrowed = *call;
        if let Some((index, ..)) = pivots {
            narrowed.arrays[index].address = narrow;
        }
        copy_pivots(Access::Read)?;
        // SAFETY: the caller vouches for the call, and the rest is scratch memory of the sizes that it needs.
        if let Err(declined) = unsafe { self.call(stream, handle, &narrowed, &last) }? {
            return Ok(Err(declined));
        }
        copy_pivots(Access::Write)?;
        let mut values = vec![0_i32; if call.routine.can_fail() { batch } else { 0 }];
        if !values.is_empty() {
            // SAFETY: rocSOLVER writes an integer for each problem.
            unsafe { stream.read(infos, &mut values) }?;
        }
        Ok(Ok(values.into_iter().map(i64::from).collect()))
    }

    /// `last` goes between the parameters and the size of the batch.
    unsafe fn call(&self, stream: &dyn Stream, handle: usize, call: &Call, last: &[usize]) -> Attempt<()> {
        let (form, mut arguments, mut arrays) = (Form::of(call), Arguments::default(), call.arrays.iter());
        let Some(function) = self.forms[form as usize] else { return Ok(Err(NO_SUCH_TYPES)) };
        arguments.push(handle);
        for parameter in call.routine.parameters {
            match parameter {
                Parameter::Flag(flag) => {
                    let value = flag.values().iter().find(|(letter, ..)| *letter == call.flag(*flag));
                    arguments.push(value.map_or(0, |(.., number)| usize::from(*number)));
                }
                Parameter::Size(size) => arguments.push(call.size(*size) as usize),
                Parameter::Scalar(scalar) => arguments.push(call.factors[*scalar as usize].address()),
                Parameter::Array(array) => {
                    let (Some(placement), is_input) = (arrays.next(), array.access == Access::Read) else {
                        continue;
                    };
                    let element =
                        self.accumulator.map(|_| if is_input { call.types.input } else { call.types.output });
                    // `rocblas_gemm_ex` takes C to read, and then the matrix to write.
                    for _ in 0..if element.is_some() && !is_input { 2 } else { 1 } {
                        arguments.push(placement.address);
                        arguments.extend(element.map(datatype));
                        arguments.extend(array.kind.has_step().then_some(placement.step as usize));
                        arguments.extend((form == Form::Strided).then_some(placement.stride as usize));
                    }
                }
            }
        }
        arguments.extend(last.iter().copied());
        arguments.extend((form != Form::Single).then_some(call.batch as usize));
        // The words after this are zero, which asks for the standard algorithm and no flags.
        arguments.extend(self.accumulator.map(datatype));
        // SAFETY: these are the function's arguments, for which the caller vouches.
        let is_done = self.attempt(stream, || unsafe { function.call_with(&arguments) })?;
        Ok(if is_done {
            Ok(())
        } else {
            Err(Declined::Arguments("ROCm's libraries lack this case on this GPU"))
        })
    }
}
