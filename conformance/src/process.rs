//! Fresh processes under `urhip run --virtual`.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use crate::{HARDWARE_QUEUES, paths, spy};

/// Marks a process that already runs under `urhip run`, and names the real ROCm folder.
const INSIDE: &str = "URHIP_TEST_INSIDE";
/// Carries the case of an isolated test into its process.
const CASE: &str = "URHIP_TEST_CASE";
/// A program that needs longer is taken to hang.
const TIME_LIMIT: Duration = Duration::from_secs(300);
/// What a child takes over from this process's environment, by the start of the name.
const INHERITED: [&str; 10] = [
    "URHIP_BATCH",
    "URHIP_VIRTUAL_ARCH",
    "PATH",
    "HOME",
    "TMPDIR",
    "RUST_",
    "URHIP_TEST_",
    "URHIP_TRACE",
    "UR_LOG_",
    "AMD_LOG_",
];

/// Whether the tests use the GPU that their environment shows, in place of the virtual one.
pub fn on_own_gpu() -> bool {
    paths::setting("URHIP_TEST_OWN_GPU").is_some()
}

/// Replaces this process by itself on two virtual GPUs, so that its tests share one HIP.
pub fn restart_on_virtual_gpu() {
    // The harness looks up the driver's functions, which would turn batching off.
    if env::var_os("URHIP_BATCH").is_none() && env::var_os(INSIDE).is_none() {
        // SAFETY: this runs before `main`, on the only thread.
        unsafe { env::set_var("URHIP_BATCH", "1") };
    }
    if on_own_gpu() {
        // CUDA would load a kernel at its first use, and wait there for a gate that the caller has yet to open.
        for (name, value) in
            [("CUDA_MODULE_LOADING", "EAGER"), ("CUDA_DEVICE_MAX_CONNECTIONS", "32"), HARDWARE_QUEUES]
        {
            // SAFETY: this runs before `main`, on the only thread.
            unsafe { env::set_var(name, value) };
        }
    }
    if on_own_gpu() || env::var_os(INSIDE).is_some() {
        return;
    }
    // The allocation cache is on, as it is on hardware.
    let run = Run::new().gpus(2).env(HARDWARE_QUEUES.0, HARDWARE_QUEUES.1).env("URHIP_CACHE_MB", "64");
    let test = env::current_exe().expect("the test's own path");
    let error = run.command(&test, None).args(env::args_os().skip(1)).exec();
    panic!("cannot start urhip: {error}");
}

/// The options of one `urhip run --virtual`.
#[derive(Clone, Default)]
pub struct Run {
    options: Vec<String>,
    environment: Vec<(OsString, OsString)>,
    without_gpu: bool,
    time_limit: Option<Duration>,
}

impl Run {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn gpus(self, count: usize) -> Self {
        self.option("--gpus", count)
    }

    /// Overrides [`compile::architecture`](crate::compile::architecture).
    pub fn architecture(self, name: &str) -> Self {
        self.option("--arch", name)
    }

    /// Delays and interleaves the GPU's queues as the seed chooses.
    pub fn seed(self, seed: u64) -> Self {
        self.option("--seed", seed)
    }

    /// Leaves `--virtual` out, and hides any real GPU.
    pub fn without_gpu(self) -> Self {
        Self { without_gpu: true, ..self }.env("ROCR_VISIBLE_DEVICES", "-1")
    }

    /// Runs these of the checks.
    pub fn check(mut self, checks: &str) -> Self {
        self.options.push(format!("--check={checks}"));
        self
    }

    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Puts [`spy`]'s library in front of HIP.
    pub fn spied(self) -> Self {
        self.env("ROCM_PATH", spy::rocm(&[]))
    }

    /// Sets a variable for the program; an empty value unsets it.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name.into(), value.as_ref().into()));
        self
    }

    fn option(mut self, name: &str, value: impl Display) -> Self {
        self.options.extend([name.to_owned(), value.to_string()]);
        self
    }

    /// Runs a program to its end.
    pub fn program(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Outcome {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let [stats, stdout, stderr] = ["stats", "stdout", "stderr"].map(|name| folder.path().join(name));
        let create = |path| fs::File::create(path).expect("a temporary file");
        let mut command = self.command(program.as_ref(), Some(&stats));
        command.args(arguments).stdin(Stdio::null()).stdout(create(&stdout)).stderr(create(&stderr));
        let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let deadline = Instant::now() + self.time_limit.unwrap_or(TIME_LIMIT);
        let status = loop {
            match child.try_wait().expect("the child's status") {
                Some(status) => break status,
                None if Instant::now() > deadline => child.kill().expect("the end of a hanging child"),
                None => thread::sleep(Duration::from_millis(10)),
            }
        };
        let text = |path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
        Outcome { status, stdout: text(&stdout), stderr: text(&stderr), stats: text(&stats) }
    }

    /// Runs `body` in a process of its own, and fails if it does.
    pub fn isolated(&self, body: impl FnOnce()) -> Outcome {
        self.isolated_case("only", |_| body())
    }

    /// As [`Run::isolated`], for a test that starts several processes with the same `body`.
    ///
    /// The new process runs the calling test from its start, and ends in the first call that it
    /// meets. So the body learns its case from its argument, never from what it captured.
    pub fn isolated_case(&self, case: impl Display, body: impl FnOnce(&str)) -> Outcome {
        self.isolated_to_any_end(case, body).succeeded()
    }

    /// As [`Run::isolated_case`], for a process that is meant to fail.
    pub fn isolated_to_any_end(&self, case: impl Display, body: impl FnOnce(&str)) -> Outcome {
        if let Ok(case) = env::var(CASE) {
            body(&case);
            std::process::exit(0);
        }
        // An empty case would unset the variable, and each new process would start another.
        assert_ne!(case.to_string(), "");
        let thread = thread::current();
        let name = thread.name().expect("the test's name");
        let test = env::current_exe().expect("the test's own path");
        let outcome =
            self.clone().env(CASE, case.to_string()).program(test, &["--exact", name, "--nocapture"]);
        assert!(outcome.stdout.contains("running 1 test"), "{name} did not start:\n{}", outcome.stderr);
        outcome
    }

    fn command(&self, program: &Path, stats: Option<&Path>) -> Command {
        if on_own_gpu() {
            let mut command = Command::new(program);
            command.envs(self.environment.iter().cloned());
            return command;
        }
        let mut command = Command::new(paths::product("urhip"));
        command.arg("run");
        if !self.without_gpu {
            command.arg("--virtual").args(&self.options);
            command.args(stats.iter().flat_map(|file| [OsStr::new("--stats"), file.as_os_str()]));
        }
        let inherited =
            |name: &OsStr| INHERITED.iter().any(|start| name.to_string_lossy().starts_with(start));
        command.arg("--").arg(program).env_clear().envs(env::vars_os().filter(|(name, _)| inherited(name)));
        command
            .env(INSIDE, paths::rocm())
            .env("ROCM_PATH", paths::rocm())
            .env("ONEAPI_DEVICE_SELECTOR", "hip:*");
        for (name, value) in &self.environment {
            if value.is_empty() {
                command.env_remove(name)
            } else {
                command.env(name, value)
            };
        }
        command
    }
}

/// How a program ended.
#[derive(Debug)]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    stats: String,
}

impl Outcome {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.status.success(), "{}\n{}\n{}", self.status, self.stdout, self.stderr);
        self
    }

    /// The standard error, without the line in which `urhip run` says that it has found no GPU.
    pub fn stderr_but_for_no_gpu(&self) -> String {
        self.stderr
            .split_inclusive('\n')
            .filter(|line| !line.starts_with("urhip: found no AMD GPU"))
            .collect()
    }

    /// One of the counts that `--stats` wrote.
    pub fn count(&self, name: &str) -> u64 {
        let stats: serde_json::Value = serde_json::from_str(&self.stats).expect("--stats writes JSON");
        stats[name].as_u64().unwrap_or_else(|| panic!("no count `{name}` in {stats}"))
    }

    /// All the packets that the GPU executed.
    pub fn packets(&self) -> u64 {
        self.count("dispatches") + self.count("barriers")
    }
}
