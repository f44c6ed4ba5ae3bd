//! Runs the body of a test in a process of its own, since settings are read once and a fault ends the process.

use std::path::PathBuf;
use std::process::{Command, Output};

use urhip_interpreter::Target;

const IN_CHILD: &str = "URHIP_TEST_CHILD";
/// A hang fails the test after this many seconds.
const TIME_LIMIT: u32 = 180;

pub fn library() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("liburhip_virtual_gpu.so")
}

/// The architecture under test.
pub fn architecture() -> String {
    std::env::var("URHIP_VIRTUAL_ARCH").ok().filter(|name| !name.is_empty()).unwrap_or("gfx90a".to_owned())
}

/// Its row.
pub fn target() -> &'static Target {
    Target::named(&architecture()).expect("a virtual GPU")
}

/// The command that runs the current test again.
pub fn this_test() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    command
}

/// Runs `body` under the `URHIP_VIRTUAL_` variables in `settings`. The child reaches a test's first call only.
pub fn output_of(settings: &[(&str, &str)], body: impl FnOnce()) -> Output {
    if std::env::var_os(IN_CHILD).is_some() {
        // SAFETY: `alarm` has no preconditions.
        unsafe { libc::alarm(TIME_LIMIT) };
        body();
        std::process::exit(0);
    }
    let mut command = this_test();
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("URHIP_VIRTUAL_")) {
        command.env_remove(name);
    }
    command.env("URHIP_VIRTUAL_ARCH", architecture());
    command.envs(settings.iter().map(|(name, value)| (format!("URHIP_VIRTUAL_{name}"), value)));
    command.env(IN_CHILD, "1").env("LD_PRELOAD", library()).output().unwrap()
}

/// Requires `body` to succeed silently, and returns its standard output.
pub fn passes_with(settings: &[(&str, &str)], body: impl FnOnce()) -> String {
    let Output { status, stdout, stderr } = output_of(settings, body);
    assert!(status.success() && stderr.is_empty(), "{status}\n{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

pub fn passes(body: impl FnOnce()) -> String {
    passes_with(&[], body)
}

/// Requires `body` to be stopped with a report that holds all of `phrases`.
pub fn faults(settings: &[(&str, &str)], phrases: &[&str], body: impl FnOnce()) -> Output {
    let output = output_of(settings, body);
    let report = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(134), "{}\n{report}", output.status);
    for phrase in phrases {
        assert!(report.contains(phrase), "no {phrase:?} in:\n{report}");
    }
    output
}
