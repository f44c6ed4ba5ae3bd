//! Calls of C and Fortran functions whose arguments are all integers and pointers.

use std::ffi::{CString, c_void};
use std::mem;
use std::ptr::NonNull;

/// As many as `rocblas_gemm_strided_batched_ex` takes, and one more.
const MOST_ARGUMENTS: usize = 30;

#[derive(Clone, Copy)]
pub struct Function(usize);

#[derive(Clone, Default)]
pub struct Arguments {
    words: [usize; MOST_ARGUMENTS],
    count: usize,
}

impl Arguments {
    pub fn push(&mut self, word: usize) {
        self.words[self.count] = word;
        self.count += 1;
    }

    pub fn extend(&mut self, words: impl IntoIterator<Item = usize>) {
        words.into_iter().for_each(|word| self.push(word));
    }
}

/// A pointer as an argument.
pub fn address<T: ?Sized>(pointer: *const T) -> usize {
    pointer.expose_provenance()
}

impl Function {
    pub fn find(name: &str, lookup: impl FnOnce(&std::ffi::CStr) -> Option<NonNull<c_void>>) -> Option<Self> {
        lookup(&CString::new(name).ok()?).map(|pointer| Self(pointer.as_ptr().expose_provenance()))
    }

    pub fn address(self) -> usize {
        self.0
    }

    /// # Safety
    /// `T` must be a pointer to a function of the right type.
    pub unsafe fn typed<T: Copy>(self) -> T {
        const { assert!(size_of::<T>() == size_of::<usize>()) };
        // SAFETY: the caller vouches for the type.
        unsafe { mem::transmute_copy(&std::ptr::with_exposed_provenance::<c_void>(self.0)) }
    }

    /// # Safety
    /// As [`Self::call_with`].
    pub unsafe fn call<const N: usize>(self, words: [usize; N]) -> usize {
        if N <= 6 {
            type InRegisters = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize) -> usize;
            let word = |index: usize| words.get(index).copied().unwrap_or(0);
            // SAFETY: the caller vouches for the arguments, and a function may ignore the other registers.
            return unsafe {
                self.typed::<InRegisters>()(word(0), word(1), word(2), word(3), word(4), word(5))
            };
        }
        let mut arguments = Arguments::default();
        arguments.extend(words);
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.call_with(&arguments) }
    }

    /// Returns the register that holds an integer result. A C++ exception passes through.
    ///
    /// # Safety
    /// The function must take these arguments, each as an integer or a pointer.
    pub unsafe fn call_with(self, arguments: &Arguments) -> usize {
        /// The System V ABI passes this on the stack, just as it would so many separate arguments.
        #[repr(C)]
        struct OnStack([usize; MOST_ARGUMENTS - 6]);
        type Widest = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize, OnStack) -> usize;
        let [a, b, c, d, e, f, rest @ ..] = arguments.words;
        // SAFETY: the caller removes the arguments, so a function may ignore the last ones.
        unsafe { self.typed::<Widest>()(a, b, c, d, e, f, OnStack(rest)) }
    }
}
