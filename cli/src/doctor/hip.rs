//! Finds HIP as the adapter does, and says why it cannot be used.

use std::collections::HashSet;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use urhip_rocm::{Places, ROOT_VARIABLES, Rejection, folder_in, hip_under};

use super::advice::passed_over;
use super::report::{Failure, Outcome};
use crate::libraries::{CXX_RUNTIME, Loaded, find_loaded};

const INSTALL: &str = "install ROCm 6.1 or later, and set ROCM_PATH to its folder if it is in an unusual place; \
                       with no AMD GPU, run `urhip setup` and then `urhip run --virtual -- urhip doctor`";

pub struct Hip {
    pub library: Loaded,
    /// Major and minor.
    pub version: (i32, i32),
}

/// Takes the HIP that the adapter would; failing that, explains the first that exists.
pub fn check() -> Outcome<Hip> {
    let (urhip_rocm::Hip { opened, version }, rejections) = urhip_rocm::find_hip(Places::of_this_process())
        .map_err(|missing| {
        match missing.rejections.first() {
            Some(Rejection::DoesNotLoad { path, message }) => explain(path, message),
            Some(unfit) => Failure::new(unfit, INSTALL),
            None => Failure::new(missing, INSTALL),
        }
    })?;
    let library = Loaded::open(&opened.path).map_err(|error| Failure::new(error, INSTALL))?;
    let found = format!("HIP {}.{} at {}", version.0, version.1, opened.path.display());
    let detail = [
        found,
        passed_over(&named_in_vain()),
        passed_over(&rejections),
        not_tried(&opened.path, &rejections),
    ];
    Ok((Hip { library, version }, detail.concat()))
}

fn named_in_vain() -> Vec<String> {
    let empty = |name| folder_in(name).filter(|root| hip_under(root).is_none()).map(|root| (name, root));
    let empty = ROOT_VARIABLES.into_iter().filter_map(empty);
    empty.map(|(name, root)| format!("{name} names {}, which has no HIP", root.display())).collect()
}

/// The other installations, which the user may have meant.
fn not_tried(taken: &Path, rejections: &[Rejection]) -> String {
    let real = |file: &Path| file.canonicalize().ok();
    let mut seen = HashSet::<_>::from_iter(rejections.iter().map(Rejection::path).chain([taken]).map(real));
    let Places { before_library_path, after_library_path } = Places::of_this_process();
    let others = before_library_path.iter().chain(&after_library_path).filter_map(|root| hip_under(root));
    let others = others.filter(|hip| seen.insert(real(hip)));
    passed_over(&Vec::from_iter(others.map(|hip| format!("{} comes later in the search", hip.display()))))
}

/// Reads the dynamic linker's message.
fn explain(hip: &Path, message: &str) -> Failure {
    let cause = format!("{} does not load: {message}", hip.display());
    if let Some((missing, _)) = message.split_once(": cannot open shared object file") {
        let package = if missing.contains("comgr") { "ROCm's comgr package" } else { missing };
        let cure =
            format!("install {package} for this ROCm, or add the folder of {missing} to LD_LIBRARY_PATH");
        return Failure::new(cause, cure);
    }
    if message.contains("CXXABI_") || message.contains("GLIBCXX_") {
        let beside = hip.with_file_name(CXX_RUNTIME);
        let cure = if beside.is_absolute()
            && beside.exists()
            && find_loaded(CXX_RUNTIME).as_ref() != Some(&beside)
        {
            format!(
                "libstdc++ is too old for this HIP; use `urhip run`, or set LD_PRELOAD={}",
                beside.display()
            )
        } else {
            "libstdc++ is too old for this HIP; put a newer one first on LD_LIBRARY_PATH".into()
        };
        return Failure::new(cause, cure);
    }
    Failure::new(cause, "reinstall ROCm, in a build for this Linux distribution")
}

impl Hip {
    pub fn runtime_compiler(&self) -> Outcome<RuntimeCompiler> {
        let cure = "install this ROCm's hiprtc, which builds the test kernel and the adapter's fast fills";
        let opened = urhip_rocm::find_hiprtc(&self.library.path(), self.version.0).map_err(|missing| {
            missing
                .rejections
                .first()
                .map_or_else(|| Failure::new(&missing, cure), |first| Failure::new(first, cure))
        })?;
        let library = Loaded::open(opened.path).map_err(|error| Failure::new(error, cure))?;
        let found = library.path().display().to_string();
        Ok((RuntimeCompiler(library), found))
    }
}

/// hiprtc, which gives the doctor a kernel for whatever GPU it meets.
pub struct RuntimeCompiler(Loaded);

impl RuntimeCompiler {
    pub fn compile(&self, source: &CStr, architecture: &str) -> Result<Vec<u8>> {
        type Text = *const c_char;
        type Program = *mut c_void;
        type Create =
            unsafe extern "C" fn(*mut Program, Text, Text, c_int, *const Text, *const Text) -> c_int;
        type Compile = unsafe extern "C" fn(Program, c_int, *const Text) -> c_int;

        let target = CString::new(format!("--offload-arch={architecture}"))?;
        let options = [target.as_ptr(), c"-O2".as_ptr()];
        let mut program = null_mut();
        // SAFETY: the signatures are hiprtc.h's, and the strings outlive the calls.
        unsafe {
            let create = self.0.function::<Create>("hiprtcCreateProgram")?;
            let error = create(&raw mut program, source.as_ptr(), c"doctor.hip".as_ptr(), 0, null(), null());
            ensure!(error == 0, "hiprtcCreateProgram gave error {error}");
            let error = self.0.function::<Compile>("hiprtcCompileProgram")?(program, 2, options.as_ptr());
            if error != 0 {
                let log = self.read(program, "hiprtcGetProgramLog")?;
                let log = String::from_utf8_lossy(&log);
                anyhow::bail!(
                    "hiprtc gave error {error} for {architecture}: {}",
                    log.trim_matches(['\0', '\n'])
                );
            }
            self.read(program, "hiprtcGetCode")
        }
    }

    /// # Safety
    /// `program` must be live, and `getter` one of hiprtc's that has a `Size` counterpart.
    unsafe fn read(&self, program: *mut c_void, getter: &str) -> Result<Vec<u8>> {
        type Get<T> = unsafe extern "C" fn(*mut c_void, *mut T) -> c_int;
        let mut size = 0;
        // SAFETY: the buffer has the size that hiprtc asked for; the caller vouches for the rest.
        unsafe {
            self.0.function::<Get<usize>>(&format!("{getter}Size"))?(program, &raw mut size);
            let mut bytes = vec![0; size];
            self.0.function::<Get<u8>>(getter)?(program, bytes.as_mut_ptr());
            Ok(bytes)
        }
    }
}
