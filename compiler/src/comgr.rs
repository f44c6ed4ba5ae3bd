//! AMD's code object manager, versions 2 and 3. Only the compiler's worker comes here.

use std::cell::RefCell;
use std::error::Error;
use std::ffi::{CStr, CString, OsStr, c_char};
use std::ptr;

use libloading::Library;
use urhip_spirv::Target;

use crate::options::BuildOptions;

type Result<T> = std::result::Result<T, Box<dyn Error>>;
/// Data, a set of data, or an action's settings.
type Handle = u64;

// The kinds of data.
const SOURCE: u32 = 1;
const LOG: u32 = 5;
const BITCODE: u32 = 6;
const RELOCATABLE: u32 = 7;
const EXECUTABLE: u32 = 8;
/// This language has the same number in both versions.
const OPENCL_2_0: u32 = 2;
/// comgr 2 adds the device libraries only for a language. For OpenCL it would add that one's own too, which is
/// five times as large as those that we call.
const HIP_IN_VERSION_2: u32 = 4;

/// The numbers of the actions. Version 3 dropped the first, and renumbered the rest.
struct Actions {
    /// None where LLVM is too old to need [`Comgr::with_own_layout`].
    compile_source: Option<u32>,
    add_device_libraries: Option<u32>,
    link_bitcode: u32,
    generate_code: u32,
    generate_assembly: u32,
    link_executable: u32,
}

const VERSION_2: Actions = Actions {
    compile_source: None,
    add_device_libraries: Some(3),
    link_bitcode: 4,
    generate_code: 6,
    generate_assembly: 7,
    link_executable: 9,
};
const VERSION_3: Actions = Actions {
    compile_source: Some(2),
    add_device_libraries: None,
    link_bitcode: 3,
    generate_code: 4,
    generate_assembly: 5,
    link_executable: 7,
};

/// Code is generated in two runs, so that small private arrays become vectors only in the second. LLVM up to 19 does
/// that before it unrolls loops, and then cannot pack their arithmetic.
///
/// Private arrays are never moved to local memory: the code that indexes them there reads the dispatch packet.
///
/// Loops are not vectorised. A GPU gains at most a factor of two in some arithmetic, and a loop with a variable stride
/// pays a long division for its count.
pub const OPTIMIZE_ONLY: [&str; 4] =
    ["-emit-llvm", "-fno-vectorize", "-mllvm", "-disable-promote-alloca-to-vector"];
pub const GENERATE_ONLY: [&str; 4] =
    ["-Xclang", "-disable-llvm-passes", "-mllvm", "-disable-promote-alloca-to-lds"];

/// All that comgr is told, besides the IR.
pub struct Job {
    pub isa: String,
    pub options: Vec<String>,
    pub wants_assembly: bool,
}

impl Job {
    pub fn new(target: &Target, options: &BuildOptions) -> Self {
        let wave = if target.wave_size == 64 { "-mwavefrontsize64" } else { "-mno-wavefrontsize64" };
        // Every HIP that the adapter takes loads version 5.
        let options =
            vec![format!("-O{}", options.optimization), wave.into(), "-mcode-object-version=5".into()];
        Self { isa: format!("amdgcn-amd-amdhsa--{}", target.processor), options, wants_assembly: false }
    }

    pub fn arguments(&self) -> Vec<&str> {
        [&self.isa].into_iter().chain(&self.options).map(String::as_str).collect()
    }
}

/// Calls a function of comgr's with arguments of the given types, and turns its status into an error.
macro_rules! call {
    ($comgr:expr, $name:ident($($argument:expr => $type:ty),*)) => {{
        let name = concat!("amd_comgr_", stringify!($name));
        // SAFETY: these are the types in amd_comgr.h, the handles are comgr's own, and the pointers are to live data.
        match unsafe { $comgr.library.get::<unsafe extern "C" fn($($type),*) -> u32>(name)?($($argument),*) } {
            0 => Result::Ok(()),
            status => Err(format!("{name} gave the status {status}").into()),
        }
    }};
}

pub struct Comgr {
    library: Library,
    actions: Actions,
    unreleased: RefCell<Vec<Resource>>,
}

enum Resource {
    Data(Handle),
    Set(Handle),
    Settings(Handle),
}

impl Comgr {
    pub fn open(path: &OsStr) -> Result<Self> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: this is the library that HIP loads, and the call writes two sizes.
        let library = unsafe {
            let library = Library::new(path)
                .map_err(|cause| cause.source().map_or(cause.to_string(), ToString::to_string))?;
            library.get::<unsafe extern "C" fn(&mut usize, &mut usize)>("amd_comgr_get_version")?(
                &mut major, &mut minor,
            );
            library
        };
        let actions = match major {
            2 => VERSION_2,
            3 => VERSION_3,
            _ => {
                return Err(format!(
                    "{} is comgr {major}.{minor}, and versions 2 and 3 are known",
                    path.display()
                )
                .into());
            }
        };
        Ok(Self { library, actions, unreleased: RefCell::default() })
    }

    /// Releases all that compiles have made so far.
    pub fn release_all(&self) -> Result<()> {
        self.unreleased.take().into_iter().try_for_each(|resource| match resource {
            Resource::Data(data) => call!(self, release_data(data => Handle)),
            Resource::Set(set) => call!(self, destroy_data_set(set => Handle)),
            Resource::Settings(info) => call!(self, destroy_action_info(info => Handle)),
        })
    }

    /// Makes a code object or assembly of LLVM IR, or a code object of an object file.
    pub fn compile(&self, job: &Job, source: &[u8]) -> Result<Vec<u8>> {
        let object = if source.starts_with(b"\x7fELF") {
            self.set_of(RELOCATABLE, c"kernel.o", source)?
        } else {
            self.generate_code(job, source)?
        };
        if job.wants_assembly {
            return self.read(object, SOURCE);
        }
        // Without the option, a function that nothing defines is found missing only when HIP loads the code.
        let settings = self.settings(&job.isa, &["-Wl,--no-undefined".into()])?;
        self.read(self.act(self.actions.link_executable, settings, object)?, EXECUTABLE)
    }

    /// comgr takes LLVM's text wherever it takes bitcode.
    fn generate_code(&self, job: &Job, ir: &[u8]) -> Result<Handle> {
        let with = |more: &[&str]| {
            self.settings(
                &job.isa,
                &[job.options.clone(), more.iter().map(ToString::to_string).collect()].concat(),
            )
        };
        let (mut set, optimization) = (self.with_own_layout(job, ir)?, with(&OPTIMIZE_ONLY)?);
        // Reading the device libraries takes longer than compiling a small kernel.
        let needs_libraries = ir.windows(5).any(|name| name == b"@__oc");
        match self.actions.add_device_libraries {
            _ if !needs_libraries => {}
            Some(action) => {
                let settings = self.settings(&job.isa, &["code_object_v5".into()])?;
                call!(self, action_info_set_language(settings => Handle, HIP_IN_VERSION_2 => u32))?;
                set = self.act(action, settings, set)?
            }
            None => call!(self, action_info_set_device_lib_linking(optimization => Handle, true => bool))?,
        }
        set = self.act(self.actions.link_bitcode, self.settings(&job.isa, &[])?, set)?;
        // comgr takes the bitcode that comes out for an object file.
        let optimized = self.read(self.act(self.actions.generate_code, optimization, set)?, RELOCATABLE)?;
        self.act(
            if job.wants_assembly { self.actions.generate_assembly } else { self.actions.generate_code },
            with(&GENERATE_ONLY)?,
            self.set_of(BITCODE, c"optimized.bc", &optimized)?,
        )
    }

    /// The IR, after an empty module that this LLVM has compiled.
    ///
    /// From version 24, LLVM refuses a module unless its data layout is the target's, letter for letter, and that text
    /// changes from one version to the next. The first module of a link gives the result its layout.
    fn with_own_layout(&self, job: &Job, ir: &[u8]) -> Result<Handle> {
        let Some(compile) = self.actions.compile_source else {
            return self.set_of(BITCODE, c"kernel.bc", ir);
        };
        let options = [&job.options[..], &["-nogpulib".into(), "-cl-no-stdinc".into()]].concat();
        let set =
            self.act(compile, self.settings(&job.isa, &options)?, self.set_of(SOURCE, c"empty.cl", b"\n")?)?;
        self.add(set, BITCODE, c"kernel.bc", ir)?;
        Ok(set)
    }

    fn empty_set(&self) -> Result<Handle> {
        let mut set = 0;
        call!(self, create_data_set(&mut set => &mut Handle))?;
        self.unreleased.borrow_mut().push(Resource::Set(set));
        Ok(set)
    }

    fn set_of(&self, kind: u32, name: &CStr, bytes: &[u8]) -> Result<Handle> {
        let set = self.empty_set()?;
        self.add(set, kind, name, bytes)?;
        Ok(set)
    }

    fn add(&self, set: Handle, kind: u32, name: &CStr, bytes: &[u8]) -> Result<()> {
        let mut data = 0;
        call!(self, create_data(kind => u32, &mut data => &mut Handle))?;
        self.unreleased.borrow_mut().push(Resource::Data(data));
        call!(self, set_data(data => Handle, bytes.len() => usize, bytes.as_ptr() => *const u8))?;
        call!(self, set_data_name(data => Handle, name.as_ptr() => *const c_char))?;
        call!(self, data_set_add(set => Handle, data => Handle))
    }

    fn settings(&self, isa: &str, options: &[String]) -> Result<Handle> {
        let (isa, mut info) = (CString::new(isa)?, 0);
        let options = options
            .iter()
            .map(|option| CString::new(option.as_str()))
            .collect::<std::result::Result<Vec<_>, _>>()?;
        let list = Vec::from_iter(options.iter().map(CString::as_c_str).map(CStr::as_ptr));
        call!(self, create_action_info(&mut info => &mut Handle))?;
        self.unreleased.borrow_mut().push(Resource::Settings(info));
        call!(self, action_info_set_isa_name(info => Handle, isa.as_ptr() => *const c_char))
            .map_err(|_| format!("this comgr does not know {isa:?}"))?;
        call!(self, action_info_set_language(info => Handle, OPENCL_2_0 => u32))?;
        call!(self, action_info_set_logging(info => Handle, true => bool))?;
        call!(self, action_info_set_option_list(info => Handle, list.as_ptr() => *const *const c_char, list.len() => usize))?;
        Ok(info)
    }

    /// Gives the action's results, or its log as the error.
    fn act(&self, action: u32, settings: Handle, input: Handle) -> Result<Handle> {
        let output = self.empty_set()?;
        let log = || String::from_utf8_lossy(&self.read(output, LOG).unwrap_or_default()).into_owned();
        call!(self, do_action(action => u32, settings => Handle, input => Handle, output => Handle))
            .map_err(|cause| format!("{}{cause}", log()))?;
        Ok(output)
    }

    fn read(&self, set: Handle, kind: u32) -> Result<Vec<u8>> {
        let (mut data, mut size) = (0, 0);
        call!(self, action_data_get_data(set => Handle, kind => u32, 0 => usize, &mut data => &mut Handle))?;
        self.unreleased.borrow_mut().push(Resource::Data(data));
        call!(self, get_data(data => Handle, &mut size => &mut usize, ptr::null_mut() => *mut u8))?;
        let mut bytes = vec![0; size];
        call!(self, get_data(data => Handle, &mut size => &mut usize, bytes.as_mut_ptr() => *mut u8))?;
        Ok(bytes)
    }
}
