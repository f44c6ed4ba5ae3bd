//! Finds HIP as the adapter does, and says why it cannot be used.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};

use super::report::{Failure, Outcome};
use crate::libraries::{CXX_RUNTIME, Loaded, find_loaded, rocm_path};

const NAMES: [&str; 3] = ["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"];
const OLDEST: (c_int, c_int) = (6, 1);
const INSTALL: &str = "install ROCm 6.1 or later, and set ROCM_PATH to its folder if that is not /opt/rocm";

pub struct Hip {
    library: Loaded,
    major: c_int,
}

/// Takes the first HIP that loads and is new enough; failing that, explains the first that exists.
pub fn check() -> Outcome<Hip> {
    let roots = roots();
    let folders = roots.iter().flat_map(|root| [root.join("lib"), root.join("lib64"), root.clone()]);
    let in_folders = folders.flat_map(|folder| NAMES.map(|name| folder.join(name)));
    let mut first_failure = None;
    for candidate in in_folders.filter(|file| file.exists()).chain(NAMES.map(PathBuf::from)) {
        match Loaded::open(&candidate).map(Hip::accept) {
            Ok(Ok(found)) => return Ok(found),
            Ok(Err(failure)) => first_failure = first_failure.or(Some(failure)),
            Err(error) => first_failure = first_failure.or_else(|| explain(&candidate, &error.to_string())),
        }
    }
    Err(first_failure.unwrap_or_else(|| {
        let roots = Vec::from_iter(roots.iter().map(|root| root.display().to_string())).join(", ");
        Failure::new(format!("no libamdhip64.so under {roots} or on the library path"), INSTALL)
    }))
}

fn roots() -> Vec<PathBuf> {
    let mut versioned: Vec<PathBuf> = (std::fs::read_dir("/opt").into_iter().flatten().flatten())
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("rocm-"))
        .map(|entry| entry.path())
        .collect();
    versioned.sort_by_key(|root| {
        let numbers = root.to_string_lossy().split(['-', '.']).filter_map(|part| part.parse().ok()).collect();
        std::cmp::Reverse::<Vec<u32>>(numbers)
    });
    let roots = rocm_path().into_iter().chain(["/opt/rocm".into()]).chain(versioned);
    roots.collect()
}

/// Reads the dynamic linker's message. None if it only says that HIP is not there.
fn explain(hip: &Path, message: &str) -> Option<Failure> {
    let cause = format!("{} does not load: {message}", hip.display());
    if let Some((missing, _)) = message.split_once(": cannot open shared object file") {
        let package = if missing.contains("comgr") { "ROCm's comgr package" } else { missing };
        let cure =
            format!("install {package} for this ROCm, or add the folder of {missing} to LD_LIBRARY_PATH");
        return (Path::new(missing) != hip).then(|| Failure::new(cause, cure));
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
        return Some(Failure::new(cause, cure));
    }
    Some(Failure::new(cause, "reinstall ROCm, in a build for this Linux distribution"))
}

impl Hip {
    fn accept(library: Loaded) -> Outcome<Self> {
        let path = library.path();
        let mut version = 0;
        // SAFETY: this is the function's signature in every HIP.
        unsafe {
            let get = library.function::<unsafe extern "C" fn(*mut c_int) -> c_int>("hipRuntimeGetVersion");
            get.map_err(|error| Failure::new(error, INSTALL))?(&raw mut version);
        }
        let (major, minor) = (version / 10_000_000, version / 100_000 % 100);
        let found = format!("HIP {major}.{minor} at {}", path.display());
        if (major, minor) < OLDEST {
            return Err(Failure::new(format!("{found} is too old"), INSTALL));
        }
        Ok((Self { library, major }, found))
    }

    pub fn folder(&self) -> PathBuf {
        self.library.path().with_file_name("")
    }

    /// The error is HIP's own name for what went wrong.
    pub fn device_count(&self) -> Result<usize> {
        let mut count = 0;
        // SAFETY: these are the functions' signatures in every HIP, and an error's name is a static string.
        unsafe {
            let error =
                self.library.function::<unsafe extern "C" fn(*mut c_int) -> c_int>("hipGetDeviceCount")?(
                    &raw mut count,
                );
            if error != 0 {
                let name = self
                    .library
                    .function::<unsafe extern "C" fn(c_int) -> *const c_char>("hipGetErrorName")?;
                anyhow::bail!("{}", CStr::from_ptr(name(error)).to_string_lossy());
            }
        }
        ensure!(count > 0, "a count of 0");
        Ok(count as usize)
    }

    pub fn runtime_compiler(&self) -> Outcome<RuntimeCompiler> {
        let name = format!("libhiprtc.so.{}", self.major);
        let library =
            Loaded::open(self.folder().join(&name)).or_else(|_| Loaded::open(&name)).map_err(|error| {
                Failure::new(
                    error,
                    "install this ROCm's hiprtc, which builds the test kernel and the adapter's fast fills",
                )
            })?;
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
    /// `program` must be live, and `getter` one of hiprtc's that has a `Size` twin.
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
