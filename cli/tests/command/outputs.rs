//! The files that `urhip run` has a program write, and those that it must leave alone.

use std::fs;
use std::os::unix::fs::symlink;

use urhip_conformance::paths;

use crate::support::{Checked, Sandbox, set_mode};

const OPTIONS: [&[&str]; 3] = [&["--trace"], &["--stats"], &["--check", "--report"]];

fn read(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path(name)).unwrap()
}

#[test]
fn no_output_is_touched_unless_the_program_starts() {
    let sandbox = Sandbox::new();
    let old = sandbox.write("old.json", "old");
    let written = || fs::metadata(&old).unwrap().modified().unwrap();
    let before = written();
    set_mode(&sandbox.write("script", "#!/no/such/shell"), 0o755);
    sandbox.library("libgone.so", "", &[]);
    sandbox.write("app.c", "int main(void) { return 0; }");
    sandbox.command("cc").args(["app.c", "-o", "app", "-Wl,--no-as-needed", "-L.", "-lgone"]).succeeds();
    for option in OPTIONS {
        for program in ["no-such-program", "./script", "./app"] {
            // To `--check`, a program that lacks a library is one that has ended, with nothing to report.
            if program != "./app" || option.len() == 1 {
                for file in ["old.json", "new.json"] {
                    sandbox
                        .urhip(&["run", "--virtual"])
                        .args(option)
                        .args([file, program])
                        .fails_with(127, "");
                }
            }
        }
    }
    let bad_second = ["run", "--virtual", "--stats", "old.json", "--trace", "missing/new.json", "true"];
    sandbox.urhip(&bad_second).fails_with(125, "cannot write the --trace file");
    assert_eq!((read(&sandbox, "old.json"), written()), ("old".into(), before));
    assert!(!sandbox.path("new.json").exists());
}

#[test]
fn an_old_result_is_gone_once_the_program_has_started_and_a_new_one_stays() {
    let sandbox = Sandbox::new();
    for option in OPTIONS {
        sandbox.write("out", "old");
        let script = "cat ./out; echo new > ./out; cat ./out; exec cat ./out";
        let mut run = sandbox.urhip(&["run", "--virtual"]);
        assert_eq!(run.args(option).args(["out", "sh", "-c", script]).succeeds(), "new\nnew\n", "{option:?}");
    }
}

#[test]
fn an_output_is_never_the_program_an_argument_or_another_options_file() {
    let sandbox = Sandbox::new();
    let files = [("bin/app", "#!/bin/sh\ntouch ran"), ("input", "data"), ("known", "race:a")];
    files.iter().for_each(|(name, text)| set_mode(&sandbox.write(name, text), 0o755));
    symlink("input", sandbox.path("link")).unwrap();
    symlink("later", sandbox.path("dangling")).unwrap();
    symlink(".", sandbox.path("here")).unwrap();
    fs::hard_link(sandbox.path("input"), sandbox.path("twin")).unwrap();
    let path = format!("{}:/usr/bin:/bin", sandbox.path("bin").display());
    let run = |line: &str| {
        let mut run = sandbox.urhip(&["run", "--virtual"]);
        run.args(line.split(' ')).env("PATH", &path);
        run
    };
    for (line, role) in [
        ("--trace bin/app ./bin/app", "the program;"),
        ("--stats bin/app app", "the program;"),
        ("--trace bin/app env app", "the program's argument app"),
        ("--trace input app input", "the program's argument input"),
        ("--stats link app --deck=input", "the program's argument --deck=input"),
        ("--check --report twin app @link", "the program's argument @link"),
        ("--trace later app here/later", "the program's argument here/later"),
        ("--check --suppress known --report ./known app", "the --suppress file"),
        ("--stats later --trace dangling app", "the --stats file"),
        ("--check --report here/later --stats later app", "the --report file"),
    ] {
        run(line).fails_with(125, &format!("is also {role}"));
    }
    run("--trace input app input").env("PMI_RANK", "1").fails_with(125, "is also the program's argument");
    run("app input").env("URHIP_TRACE", "link").fails_with(125, "the URHIP_TRACE file link is also");
    let input = fs::File::open(sandbox.path("input")).unwrap();
    run("--trace input app").stdin(input).fails_with(125, "is also the program's standard input");
    assert!(!sandbox.path("ran").exists() && !sandbox.path("later").exists());
    assert_eq!(files.map(|(name, _)| read(&sandbox, name)), files.map(|(_, text)| text));
    run("--trace /dev/null --stats /dev/null app /dev/null").succeeds();
}

#[test]
fn a_setting_that_is_off_names_no_file() {
    let sandbox = Sandbox::new();
    let folder = sandbox.make_folder("work");
    let mut run = sandbox.urhip(&["run", "--virtual"]);
    run.arg(paths::installed("oneapi/bin/sycl-ls")).current_dir(&folder);
    let names = ["URHIP_TRACE", "URHIP_VIRTUAL_STATS", "URHIP_OBSERVER", "URHIP_COMGR", "UR_LOG_HIP"];
    let ended = run.envs(names.map(|name| (name, "off"))).env("URHIP_VIRTUAL_MEMORY_MB", "2G").ends();
    assert!(ended.stdout.contains("[hip:gpu]") && ended.stderr.is_empty(), "{ended:?}");
    assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
}
