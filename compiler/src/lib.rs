//! Turns the translator's LLVM IR into a code object: from the disk cache, or else with AMD's comgr.
//!
//! comgr ends its process on a fatal error of LLVM's, so it runs in a process of its own, which calls [`serve`].

mod cache;
mod comgr;
mod options;
mod process;
mod server;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

pub use cache::Cache;
pub use options::BuildOptions;
pub use process::Executable;
pub use server::serve;
use urhip_spirv::Target;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the compiler could not start: {0}; try again when that is mended")]
    Start(#[from] std::io::Error),
    #[error("the compiler was cut short; try again with more free memory, or more room in TMPDIR\n{log}")]
    CutShort { log: String },
    #[error("the compiler was stopped after {} s; raise URHIP_COMPILE_SECONDS to give it longer\n{log}", limit.as_secs())]
    TimedOut { limit: Duration, log: String },
    #[error("the compiler crashed with signal {signal}\n{log}")]
    Crashed { signal: i32, log: String },
    #[error("the compiler failed\n{log}")]
    Failed { log: String },
}

impl Error {
    /// Whether the cause is the machine's state and not the kernel, so that another try may succeed.
    pub fn is_temporary(&self) -> bool {
        matches!(self, Self::Start(_) | Self::CutShort { .. })
    }
}

pub struct Compiler {
    pub executable: Executable,
    /// comgr, and then any libraries of LLVM that it links.
    pub libraries: Vec<PathBuf>,
    pub time_limit: Duration,
}

pub struct Compiled {
    pub code_object: Vec<u8>,
    pub was_cached: bool,
}

impl Compiler {
    /// `input` is LLVM IR, or else an object file, which is only linked.
    pub fn compile(
        &self,
        input: &[u8],
        target: &Target,
        options: &BuildOptions,
        cache: Option<&Cache>,
    ) -> Result<Compiled, Error> {
        let job = comgr::Job::new(target, options);
        let options = [&job.arguments()[..], &comgr::OPTIMIZE_ONLY, &comgr::GENERATE_ONLY].concat().join(" ");
        let settings = [env!("CARGO_PKG_VERSION"), &self.fingerprint(), &options].join("\n");
        // The IR holds all that the module, its constants and the translator contribute.
        let key = cache::key(&[settings.as_bytes(), input]);
        if let Some(code_object) = cache.and_then(|cache| cache.read(&key)) {
            return Ok(Compiled { code_object, was_cached: true });
        }
        let code_object = process::run(self, &job, input)?;
        if let Some(cache) = cache {
            cache.write(&key, &code_object);
        }
        Ok(Compiled { code_object, was_cached: false })
    }

    /// Changes when ROCm is upgraded. The device libraries are within comgr.
    fn fingerprint(&self) -> String {
        let stamp = |path: &PathBuf| {
            let file = fs::metadata(path).ok().map(|file| (file.len(), file.mtime(), file.mtime_nsec()));
            format!("{:?} {file:?}\n", fs::canonicalize(path).ok())
        };
        self.libraries.iter().map(stamp).collect()
    }
}
