//! Throws the C++ exceptions that oneMKL's interface specifies.
//!
//! The objects and their type information follow the Itanium C++ ABI. libstdc++ compares types by name, so a program's
//! `catch` takes ours for oneMKL's own.

use std::ffi::{CString, c_char};
use std::sync::OnceLock;
use std::{mem, ptr};

use crate::backend::Library;
use crate::function::{Function, address};
use crate::job::Unsolved;

pub enum Exception {
    /// With the parameter's position from 1, or 0.
    InvalidArgument(i64, String),
    Unimplemented(String),
    Uninitialized(String),
    /// With LAPACK's `info`.
    Computation(i64),
    Batch(Vec<Unsolved>),
    /// Any other.
    Failed(String),
}

impl Exception {
    pub fn invalid(position: i64, why: impl Into<String>) -> Self {
        Self::InvalidArgument(position, why.into())
    }
}

/// The members of the largest class, `lapack::batch_error`. Each other class has the first of them.
#[repr(C)]
struct Object {
    vtable: *const usize,

    message: Text,
    lapack: Lapack,
    /// Two of `std::vector`.
    ids: [usize; 3],
    exceptions: [usize; 3],
}

/// A `std::string`: its characters, their count, and its capacity or else the characters of a short one.
#[repr(C)]
struct Text(*mut c_char, [usize; 3]);

/// The second base class of LAPACK's exceptions.
#[repr(C)]
struct Lapack {
    info: i64,
    detail: i64,
    first_base: *const Object,
}

/// What is needed of libstdc++.
#[derive(Clone, Copy)]
pub struct Cxx {
    allocate: Function,
    initialise: Function,
    throw: Function,
    make_pointer: Function,
    drop_pointer: Function,
    std_exception: Function,
    /// The tables of the type information of a class with no base, with one, and with several.
    class_kinds: [Function; 3],
}

/// Each class's virtual table: 0, the type information, two destructors and `what`.
struct Classes {
    cxx: Cxx,
    exception: Vtable,
    unimplemented: Vtable,
    uninitialized: Vtable,
    invalid_argument: Vtable,
    lapack_invalid_argument: Vtable,
    lapack_computation_error: Vtable,
    lapack_batch_error: Vtable,
}

type Vtable = [usize; 5];

static CLASSES: OnceLock<Classes> = OnceLock::new();

impl Cxx {
    pub fn find(library: &dyn Library) -> Option<Self> {
        let find = |name| Function::find(name, |name| library.symbol(name));
        Some(Self {
            allocate: find("__cxa_allocate_exception")?,
            initialise: find("__cxa_init_primary_exception")?,
            throw: find("__cxa_throw")?,
            make_pointer: find("_ZNSt15__exception_ptr13exception_ptrC1EPv")?,
            drop_pointer: find("_ZNSt15__exception_ptr13exception_ptrD1Ev")?,
            std_exception: find("_ZTISt9exception")?,
            class_kinds: [
                find("_ZTVN10__cxxabiv117__class_type_infoE")?,
                find("_ZTVN10__cxxabiv120__si_class_type_infoE")?,
                find("_ZTVN10__cxxabiv121__vmi_class_type_infoE")?,
            ],
        })
    }

    /// The type information of the class at `path` in `oneapi::mkl`.
    fn class(&self, path: &[&str], bases: &[usize]) -> usize {
        const PUBLIC: usize = 2;
        let name = String::from_iter(path.iter().map(|part| format!("{}{part}", part.len())));
        let name = CString::new(format!("N6oneapi3mkl{name}E")).unwrap_or_default().into_raw();
        let mut words = vec![self.class_kinds[bases.len()].address() + 2 * size_of::<usize>(), address(name)];
        match *bases {
            [first, second] => {
                words.extend([2 << 32, first, PUBLIC, second, mem::offset_of!(Object, lapack) << 8 | PUBLIC])
            }
            _ => words.extend(bases),
        }
        address(words.leak().as_ptr())
    }

    fn classes(self) -> Classes {
        let (root, lapack) = (
            self.class(&["exception"], &[self.std_exception.address()]),
            self.class(&["lapack", "exception"], &[]),
        );
        let functions = [destroy as *const (), delete as *const (), what as *const ()].map(address);
        let vtable = |class| [0, class, functions[0], functions[1], functions[2]];
        let general = |name| self.class(&[name], &[root]);
        let of_lapack = |name| vtable(self.class(&["lapack", name], &[general(name), lapack]));
        Classes {
            cxx: self,
            exception: vtable(root),
            unimplemented: vtable(general("unimplemented")),
            uninitialized: vtable(general("uninitialized")),
            invalid_argument: vtable(general("invalid_argument")),
            lapack_invalid_argument: of_lapack("invalid_argument"),
            lapack_computation_error: of_lapack("computation_error"),
            lapack_batch_error: of_lapack("batch_error"),
        }
    }

    /// `function` is the name within `oneapi::mkl`, such as `lapack::getrf`.
    pub fn throw(self, function: &str, exception: Exception) -> ! {
        let (object, class) = CLASSES.get_or_init(|| self.classes()).make(function, exception);
        // SAFETY: the object was allocated as an exception, and is of this class.
        unsafe {
            self.throw.typed::<unsafe extern "C-unwind" fn(_, _, _) -> !>()(
                object,
                class,
                destroy as *const (),
            )
        }
    }
}

/// A `std::vector` of these words.
fn vector(words: impl ExactSizeIterator<Item = usize>) -> [usize; 3] {
    // SAFETY: there is room for the words, unless the allocation failed.
    unsafe {
        let start = libc::calloc(words.len(), size_of::<usize>()).cast::<usize>();
        let count = if start.is_null() {
            0
        } else {
            words.enumerate().map(|(at, word)| start.add(at).write(word)).count()
        };
        [start, start.wrapping_add(count), start.wrapping_add(count)].map(|pointer| address(pointer))
    }
}

impl Classes {
    /// An exception that has not been thrown, and its type information.
    fn make(&'static self, function: &str, exception: Exception) -> (*mut Object, usize) {
        let (vtable, text, info) = match &exception {
            Exception::InvalidArgument(position, why) => {
                let class = if function.starts_with("lapack") {
                    &self.lapack_invalid_argument
                } else {
                    &self.invalid_argument
                };
                (class, format!("invalid argument: {why}"), -position)
            }
            Exception::Unimplemented(why) => {
                (&self.unimplemented, format!("unimplemented functionality: {why}"), 0)
            }
            Exception::Uninitialized(why) => (&self.uninitialized, format!("uninitialized object: {why}"), 0),
            Exception::Computation(info) => {
                (&self.lapack_computation_error, format!("computation error: info = {info}"), *info)
            }
            Exception::Batch(all) => (
                &self.lapack_batch_error,
                format!("batch error: {} of the problems failed", all.len()),
                all.len() as i64,
            ),
            Exception::Failed(why) => (&self.exception, why.clone(), 0),
        };
        let unsolved = if let Exception::Batch(unsolved) = &exception { &unsolved[..] } else { &[] };
        let text = CString::new(format!("oneapi::mkl::{function}: {text}")).unwrap_or_default();
        // SAFETY: libstdc++ gives room for the object or ends the process, and an `exception_ptr` is one word.
        unsafe {
            let pointer_to = |problem: &Unsolved| {
                let ((object, class), mut pointer) =
                    (self.make(function, Exception::Computation(problem.info)), 0_usize);
                self.cxx.initialise.call([address(object), class, address(destroy as *const ())]);
                self.cxx.make_pointer.call([address(&raw mut pointer), address(object)]);
                pointer
            };
            let object =
                ptr::with_exposed_provenance_mut::<Object>(self.cxx.allocate.call([size_of::<Object>()]));
            object.write(Object {
                vtable: &raw const vtable[2],
                message: Text(libc::strdup(text.as_ptr()), [text.count_bytes(), text.count_bytes(), 0]),
                lapack: Lapack { info, detail: 0, first_base: object },
                ids: vector(unsolved.iter().map(|problem| problem.index as usize)),
                exceptions: vector(unsolved.iter().map(pointer_to)),
            });
            (object, vtable[1])
        }
    }
}

unsafe extern "C" fn what(object: &Object) -> *const c_char {
    object.message.0
}

unsafe extern "C" fn destroy(object: &mut Object) {
    // SAFETY: `make` allocated all this with `malloc`, and each word of `exceptions` is an `exception_ptr`.
    unsafe {
        for pointer in (object.exceptions[0]..object.exceptions[1]).step_by(size_of::<usize>()) {
            CLASSES.get().map(|classes| classes.cxx.drop_pointer.call([pointer]));
        }
        // A string that has been moved from points into itself.
        let message = Some(address(object.message.0)).filter(|start| *start != address(&object.message.1[1]));
        for memory in message.into_iter().chain([object.ids[0], object.exceptions[0]]) {
            libc::free(ptr::with_exposed_provenance_mut(memory));
        }
    }
}

/// Nothing may `delete` an exception object, since libstdc++ frees it.
extern "C" fn delete() {}
