//! `urhip setup`, with a stand-in for micromamba. A real one runs with the packages' tests.

use std::fs;
use std::process::Command;

use urhip_conformance::paths;

use crate::support::{Checked, Sandbox, assert_contains};

/// The stand-in notes its packages, makes the prefix, and then exits with `STATUS`.
fn setup(sandbox: &Sandbox) -> Command {
    let script = "#!/bin/sh\n[ $1 = --version ] && exit\nshift 6\nmkdir \"$1\" || exit\nshift\n\
                  echo \"$*\" >> \"$HOME/asked\"\necho progress\nexit ${STATUS:-0}\n";
    // A file that this process had open for writing could be "busy" in a child that another test forked.
    let mut install = Command::new("install");
    install.arg("-D").arg(sandbox.write("script", script)).arg(sandbox.path("tools/micromamba")).succeeds();
    let mut setup = sandbox.urhip(&["setup"]);
    setup.env("PATH", format!("{}:/usr/bin:/bin", sandbox.path("tools").display()));
    setup
}

#[test]
fn it_shows_progress_and_installs_once_what_scripts_setup_does() {
    let sandbox = Sandbox::new();
    let mut setup = setup(&sandbox);
    assert_contains(&setup.ends().stderr, "progress");
    assert_contains(&setup.succeeds(), ".cache/urhip/rocm");
    let asked = fs::read_to_string(sandbox.path("asked")).unwrap();
    assert_eq!(asked.lines().count(), 2);
    let script = fs::read_to_string(paths::root().join("scripts/setup")).unwrap();
    asked.lines().for_each(|packages| assert_contains(&script, &format!(" {packages}\n")));
}

#[test]
fn a_failed_installation_is_named_and_is_made_again() {
    let sandbox = Sandbox::new();
    setup(&sandbox).env("STATUS", "3").fails_with(1, "cannot install hip-runtime-amd");
    setup(&sandbox).succeeds();
    assert_eq!(fs::read_to_string(sandbox.path("asked")).unwrap().matches("hip-runtime-amd").count(), 2);
}

#[test]
fn with_no_installer_it_names_those_that_serve() {
    let sandbox = Sandbox::new();
    let mut setup = sandbox.urhip(&["setup"]);
    setup
        .env("PATH", sandbox.path("nothing"))
        .fails_with(1, "needs micromamba on PATH, or a python3 that has pip");
}
