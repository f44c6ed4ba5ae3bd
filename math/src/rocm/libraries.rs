//! Finding rocBLAS, rocSOLVER and rocFFT. The adapter and the doctor share this.

use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::{env, fmt, fs};

use urhip_rocm::Opened;

use crate::function::Function;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Name {
    Blas,
    Solver,
    Fft,
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(["rocBLAS", "rocSOLVER", "rocFFT"][*self as usize])
    }
}

pub struct Library(Opened);

impl Library {
    /// The library that belongs to the HIP at `hip`, which is loaded, or why there is none. It is looked for once.
    pub fn get(name: Name, (hip, major): (&Path, i32)) -> Result<&'static Self, &'static str> {
        static FOUND: [OnceLock<Result<Library, String>>; 3] = [const { OnceLock::new() }; 3];
        let found = &FOUND[name as usize];
        // Opening waits for the dynamic linker, so no other thread may wait for us meanwhile.
        let outcome = found.get().unwrap_or_else(|| {
            let outcome = Self::open(name, hip, major);
            found.get_or_init(|| outcome)
        });
        outcome.as_ref().map_err(String::as_str)
    }

    fn open(name: Name, hip: &Path, major: i32) -> Result<Self, String> {
        let files: &[&str] = match name {
            Name::Blas if major == 6 => &["librocblas.so.4"],
            Name::Blas => &["librocblas.so.5"],
            Name::Solver => &["librocsolver.so.1", "librocsolver.so.0"],
            Name::Fft => &["librocfft.so.0"],
        };
        let opened =
            urhip_rocm::find_beside(hip, files).map_err(|missing| match missing.rejections.first() {
                Some(rejection) => rejection.to_string(),
                None => format!("{name} is not installed"),
            })?;
        let (library, hip) =
            (Self(opened), urhip_rocm::open(hip).map(Self).map_err(|cause| cause.to_string())?);
        // Our streams would mean nothing to another copy of HIP.
        let [its, ours] =
            [&library, &hip].map(|library| library.function("hipStreamCreate").map(Function::address));
        if its == ours { Ok(library) } else { Err(format!("{} links another HIP", library.path().display())) }
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    pub(crate) fn function(&self, name: &str) -> Option<Function> {
        // SAFETY: any symbol has an address.
        Function::find(name, |name| NonNull::new(*unsafe { self.0.library.get::<*mut c_void>(name) }.ok()?))
    }

    /// Whether this rocBLAS was built for the processor. It ends the process if it finds out that it was not.
    /// rocSOLVER is built for the same processors.
    pub fn has_kernels_for(&self, processor: &str) -> bool {
        fn mentions(folder: &Path, processor: &str, depth: usize) -> bool {
            fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| {
                entry.file_name().to_string_lossy().split(['_', '.', '-']).any(|word| word == processor)
                    || depth > 0 && entry.path().is_dir() && mentions(&entry.path(), processor, depth - 1)
            })
        }
        // AMD puts the kernels in `rocblas/library`, and Debian in `rocblas/VERSION/library`.
        let files = [Some(self.path().to_owned()), self.path().canonicalize().ok()];
        let folders = match env::var_os("ROCBLAS_TENSILE_LIBPATH") {
            Some(chosen) => vec![PathBuf::from(chosen)],
            None => files.iter().flatten().map(|file| file.with_file_name("rocblas")).collect(),
        };
        folders.iter().any(|folder| mentions(folder, processor, 2))
    }
}
