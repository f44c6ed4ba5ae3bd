//! oneMKL's C++ interface: which imports are replaced, and what a call of each does.
//!
//! C++ exceptions pass through all of this, so it cannot be wrapped in `catch_unwind`. What is more than a few lines
//! of plumbing calls no C++, and has [`guarded`] around it.

mod check;
mod declaration;
mod dft;
mod exception;
mod signature;
mod stubs;
mod sycl;
mod weibull;

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::ptr::{self, NonNull};
use std::sync::OnceLock;

use once_cell::race::OnceBox;
use parking_lot::Mutex;

use self::declaration::{Base, Declaration, Type};
use self::exception::{Cxx, Exception};
use self::signature::{Form, Signature};
use self::stubs::{Frame, Reply};
pub use self::sycl::Shared;
use self::sycl::{Submission, Sycl};
use crate::backend::{Library, Process};
use crate::compute::{Engines, Same};
use crate::element::Element;
use crate::function::{Function, address};
use crate::job::{Task, Work};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Release {
    V2025,
    V2026,
}

impl Release {
    /// The release that one of oneMKL's SYCL libraries belongs to, if it is a known one. Wheels rename the libraries,
    /// as in `libmkl_sycl_blas-32b18de9.so.5`.
    pub fn of(soname: &str) -> Option<Self> {
        match soname.strip_prefix("libmkl_sycl_")?.split_once(".so.")?.1 {
            "5" => Some(Self::V2025),
            "6" => Some(Self::V2026),
            _ => None,
        }
    }

    /// Whether its own kernels of this BLAS routine are right on AMD's GPUs, as those of its vector math are.
    fn computes(self, routine: &str) -> bool {
        let starts_with = |starts: &[&str]| starts.iter().any(|start| routine.starts_with(start));
        match self {
            // It refuses these, except that its dot products of long or complex vectors are zero.
            Self::V2025 => !starts_with(&[
                "dot", "gemm", "gemv", "hemm", "her2k", "herk", "scal", "sdsdot", "symm", "syr2k", "syrk",
                "trmm", "trsm",
            ]),
            Self::V2026 => starts_with(&["imatcopy", "omatadd", "omatcopy", "rotg", "rotmg"]),
        }
    }
}

/// A quick test of an import's name, which passes all that have a replacement.
pub fn may_replace(import: &CStr) -> bool {
    let name = import.to_bytes();
    let within =
        name.strip_prefix(b"_ZN6oneapi3mkl").or(name.strip_prefix(b"_ZNK6oneapi3mkl")).unwrap_or_default();
    ["4blas", "6lapack", "3dft", "3rng8generateINS1_7weibull"]
        .iter()
        .any(|start| within.starts_with(start.as_bytes()))
}

/// One of oneMKL's SYCL libraries.
pub struct OneMkl {
    release: Release,
    library: Box<dyn Library + Send>,
    process: &'static dyn Process,
    sycl: Sycl,
    cxx: Cxx,
    /// libstdc++'s `__cxa_demangle`.
    demangle: Function,
}

struct Binding {
    onemkl: &'static OneMkl,
    mangled: CString,
    original: Function,
    /// Worked out at the first call, so that a program pays only for what it uses.
    meaning: OnceLock<Option<Meaning>>,
    engines: OnceLock<&'static Engines>,
}

struct Meaning {
    role: Role,
    /// Such as `blas::gemm`, for exceptions.
    function: String,
    /// Such as `oneMKL gemm`, for the timeline.
    label: CString,
}

enum Role {
    Routine(Signature),
    ScratchpadSize,
    /// oneMKL would be wrong, or throw and crash the next time. With the place of the queue, or of an engine of random
    /// numbers, whose first member is its queue.
    Unserved(usize),
    Dft(dft::Method),
    Weibull(Element),
}

/// By the index of the stub. Empty cells of this type are zeros, which take no room in the library's file.
static BINDINGS: [OnceBox<Binding>; stubs::COUNT] = [const { OnceBox::new() }; _];

impl OneMkl {
    /// None if the library lacks something that every known release has.
    pub fn new(
        release: Release,
        library: Box<dyn Library + Send>,
        process: &'static dyn Process,
    ) -> Option<Self> {
        let (sycl, cxx) = (Sycl::find(&*library)?, Cxx::find(&*library)?);
        let demangle = Function::find("__cxa_demangle", |name| library.symbol(name))?;
        Some(Self { release, process, sycl, cxx, demangle, library })
    }

    fn declaration(&self, mangled: &CStr) -> Option<Declaration> {
        // SAFETY: given no room of ours, the function returns a C string from `malloc`, or null.
        unsafe {
            let text = self.demangle.call([address(mangled.as_ptr()), 0, 0, 0]);
            let text = NonNull::new(ptr::with_exposed_provenance_mut(text))?;
            let declaration = Declaration::parse(&CStr::from_ptr(text.as_ptr()).to_string_lossy());
            libc::free(text.as_ptr().cast());
            declaration
        }
    }

    /// A function of the same type as this import, if the library defines it.
    pub fn replacement(&'static self, import: &CStr) -> Option<*const c_void> {
        static STUBS: Mutex<BTreeMap<(usize, CString), usize>> = Mutex::new(BTreeMap::new());
        let original = Function::find(import.to_str().ok()?, |name| self.library.symbol(name))?;
        let mut known = STUBS.lock();
        let unused = known.len();
        let index = *known.entry((original.address(), import.into())).or_insert(unused);
        let (meaning, engines) = Default::default();
        BINDINGS.get(index)?.get_or_init(|| {
            Box::new(Binding { onemkl: self, mangled: import.into(), original, meaning, engines })
        });
        Some(stubs::address(index))
    }
}

fn unserved() -> Exception {
    Exception::Unimplemented(
        "oneMKL cannot compute it on AMD's GPUs, and urhip does not serve it in this form".into(),
    )
}

fn guarded<T>(work: impl FnOnce() -> Result<T, Exception>) -> Result<T, Exception> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Exception::Failed("a fault in urhip".into())))
}

impl Meaning {
    /// None for a function that is left to oneMKL.
    fn of(onemkl: &OneMkl, mangled: &CStr) -> Option<Self> {
        let declaration = onemkl.declaration(mangled)?;
        let domain = declaration.path.first()?;
        let name = if domain == "rng" { "weibull" } else { declaration.function() };
        let role = match (domain.as_str(), &declaration.parameters[..]) {
            ("dft", _) => Role::Dft(dft::Method::of(onemkl, mangled, &declaration)?),
            ("rng", _) if declaration.returns_event() => {
                Role::Weibull(if declaration.name.contains("weibull<float") {
                    Element::Float
                } else {
                    Element::Double
                })
            }
            ("rng", _) => Role::Unserved(1),
            ("blas", _) if onemkl.release.computes(name) => return None,
            (_, [Type { base: Base::Queue, .. }, ..]) => {
                match (Signature::of(&declaration), name.strip_suffix("_scratchpad_size")) {
                    (Some(signature), _) => Role::Routine(signature),
                    (_, Some(routine)) if signature::routine_named(routine).is_some() => Role::ScratchpadSize,
                    _ => Role::Unserved(usize::from(declaration.returns_event())),
                }
            }
            _ => return None,
        };
        Some(Self {
            role,
            function: format!("{domain}::{name}"),
            label: CString::new(format!("oneMKL {name}")).ok()?,
        })
    }
}

/// # Safety
/// `frame` must be a call of the import that the stub with this index stands for.
unsafe fn dispatch(index: usize, frame: Frame) -> Reply {
    let Some(binding) = BINDINGS.get(index).and_then(OnceBox::get) else { return Reply::Return(0) };
    let meaning = binding.meaning.get().unwrap_or_else(|| {
        let meaning = guarded(|| Ok(Meaning::of(binding.onemkl, &binding.mangled))).unwrap_or_default();
        binding.meaning.get_or_init(|| meaning)
    });
    let Some(meaning) = meaning else { return Reply::Forward(binding.original.address()) };
    // SAFETY: the caller vouches for the frame.
    match unsafe { binding.call(meaning, frame) } {
        Ok(Some(result)) => Reply::Return(result),
        Ok(None) => Reply::Forward(binding.original.address()),
        Err(exception) => binding.onemkl.cxx.throw(&meaning.function, exception),
    }
}

impl Binding {
    /// Returns the call's result, or None if oneMKL is to have the call.
    unsafe fn call(&self, meaning: &'static Meaning, frame: Frame) -> Result<Option<usize>, Exception> {
        let onemkl = self.onemkl;
        // SAFETY: the role was worked out from the function's own declaration.
        unsafe {
            let our_queue = |place| {
                Some(&*ptr::with_exposed_provenance::<Shared>(frame.word(place)))
                    .filter(|queue| onemkl.sycl.is_ours(queue))
            };
            match &meaning.role {
                Role::Routine(signature) => {
                    let Some(queue) = our_queue(1) else { return Ok(None) };
                    let task = guarded(|| self.task(signature, &meaning.label, frame))?;
                    let submission = Submission {
                        result: frame.word(0),
                        queue,
                        dependencies: frame.word(signature.events),
                    };
                    match onemkl.sycl.submit(submission, task, signature.routine.can_fail()) {
                        Ok(()) => Ok(Some(submission.result)),
                        Err(unsolved) if signature.form == Form::Single => {
                            Err(Exception::Computation(unsolved.first().map_or(0, |only| only.info)))
                        }
                        Err(unsolved) => Err(Exception::Batch(unsolved)),
                    }
                }
                // No scratchpad is used, but programs take a size of 0, or its null pointer, for a failure.
                Role::ScratchpadSize => Ok(our_queue(0).map(|_| 1)),
                Role::Unserved(place) => our_queue(*place).map_or(Ok(None), |_| Err(unserved())),
                Role::Dft(method) => method.call(onemkl, &meaning.label, frame),
                Role::Weibull(element) => our_queue(2).map_or(Ok(None), |queue| {
                    weibull::generate(onemkl, self.original, (&meaning.label, *element), queue, frame)
                }),
            }
        }
    }

    unsafe fn task(
        &self,
        signature: &Signature,
        name: &'static CStr,
        frame: Frame,
    ) -> Result<Task, Exception> {
        let (process, mut is_reachable) = (self.onemkl.process, true);
        // SAFETY: the caller vouches for the frame.
        let mut calls = unsafe { signature.read(frame, process) }?;
        for call in &mut calls {
            is_reachable &= check::prepare(process, call, signature.is_row_major)?;
        }
        let own = *self.engines.get().unwrap_or_else(|| {
            let engines = Engines::get(process, signature.routine, signature.types);
            self.engines.get_or_init(|| engines)
        });
        let with_engines = |call: crate::routine::Call| {
            let engines = if call.routine == signature.routine {
                own
            } else {
                Engines::get(process, call.routine, call.types)
            };
            let lack = |declined| {
                Exception::Unimplemented(format!("{declined}; and this oneMKL cannot compute it on the CPU"))
            };
            engines.lack().map_or(Ok((Same(engines), call)), |declined| Err(lack(declined)))
        };
        Ok(Task {
            name,
            work: Work::Calls(calls.into_iter().map(with_engines).collect::<Result<_, _>>()?),
            is_reachable,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_releases_are_recognised() {
        let names = [
            "libmkl_sycl_blas-32b18de9.so.5",
            "libmkl_sycl_dft.so.6",
            "libmkl_sycl_blas.so.4",
            "libmkl_sycl_blas.so.50",
            "libmkl_core.so.5",
        ];
        assert_eq!(names.map(Release::of), [Some(Release::V2025), Some(Release::V2026), None, None, None]);
    }
}
