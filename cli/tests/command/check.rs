//! `urhip run --virtual --check`, on the programs of `conformance/sycl/check` and on the project's correct ones.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::Value;
use urhip_conformance::{compile, paths};

use crate::support::{Checked, Ended, Sandbox, assert_contains, wave};

/// What `programs.cpp` returns.
const OWN_STATUS: i32 = 3;

/// A planted mistake: its check, a word of each side's name, the marks of lines in its report, and its count.
type Mistake = (&'static str, &'static [&'static str], &'static [&'static str], u64);

const PLANTED: [Mistake; 25] = [
    ("order", &["Produce", "SameQueue"], &["produce", "consume", "allocation"], 3),
    ("order", &["OtherQueue", "fill"], &["consume", "fill"], 1),
    ("order", &["Produce", "NeverSeen"], &["produce", "consume"], 1),
    ("order", &["Downloaded", "copy"], &["consume", "download"], 1),
    ("order", &["Produce", "InGraph"], &["produce", "consume"], 2),
    ("order", &["fill", "Count"], &["reset"], 2),
    ("order", &["Reader", "Produce"], &["consume", "produce"], 1),
    ("race", &["Reverse"], &["local write", "local read"], 1),
    ("race", &["Histogram"], &["histogram update", "histogram read"], 1),
    ("race", &["::Sum"], &["sum"], 1),
    ("race", &["Bytes"], &["bytes"], 1),
    ("race", &["Message"], &["message write", "message read"], 1),
    ("race", &["LongWork"], &["first read", "last write"], 1),
    ("race", &["TreeSum"], &["volatile add", "volatile call"], 1),
    ("race", &["LastWins"], &["last wins"], 1),
    ("race", &["LostUpdate"], &["lost update"], 1),
    ("uninit", &["Unwritten"], &["consume", "allocation"], 1),
    ("uninit", &["Accumulate"], &["accumulate"], 1),
    ("uninit", &["Half"], &["unwritten"], 1),
    ("barrier", &["SomeWaves"], &["barrier"], 1),
    ("barrier", &["SomeLanes"], &["barrier"], 1),
    ("bounds", &["Neighbour"], &["past local"], 1),
    ("bounds", &["NextAccessor"], &["next accessor"], 2),
    ("bounds", &["Overrun"], &["consume"], 1),
    ("leak", &[], &["leak"], 2),
];

fn source(name: &str) -> PathBuf {
    paths::root().join("conformance/sycl/check").join(name)
}

pub fn native_program() -> PathBuf {
    compile::sycl(&source("programs.cpp"), &["-g"])
}

pub fn spirv_program() -> PathBuf {
    compile::sycl(&source("programs.cpp"), &["--targets=spirv", "-g"])
}

/// The line of a header that a comment marks.
pub fn marked_in(header: &str, mark: &str) -> String {
    let (text, comment) = (fs::read_to_string(source(header)).unwrap(), format!("// line: {mark}"));
    format!("{header}:{}", 1 + text.lines().position(|line| line.ends_with(&comment)).expect(mark))
}

fn marked_line(mark: &str) -> String {
    marked_in("planted.hpp", mark)
}

/// Every source line in a part of the JSON report, as `FILE:LINE` without the folder.
pub fn lines_in(value: &Value) -> Vec<String> {
    match value {
        Value::Object(members) if members.contains_key("file") => {
            vec![format!("{}:{}", value["file"].as_str().unwrap().rsplit('/').next().unwrap(), value["line"])]
        }
        Value::Object(members) => members.values().flat_map(lines_in).collect(),
        Value::Array(items) => items.iter().flat_map(lines_in).collect(),
        _ => Vec::new(),
    }
}

struct CheckedRun {
    ended: Ended,
    report: Value,
}

impl CheckedRun {
    fn new(sandbox: &Sandbox, options: &[&str], program: &Path, arguments: &[&str]) -> Self {
        let mut run = sandbox.urhip(&["run", "--virtual", "--report", "report.json"]);
        // The runs share their compiled SPIR-V kernels.
        run.env("XDG_CACHE_HOME", paths::cache().join("check")).env("ONEAPI_DEVICE_SELECTOR", "hip:*");
        let ended = run.args(options).arg("--").arg(program).args(arguments).ends();
        let report = fs::read(sandbox.path("report.json")).unwrap();
        Self { report: serde_json::from_slice(&report).unwrap_or_else(|_| panic!("{ended:?}")), ended }
    }

    fn findings(&self) -> &[Value] {
        self.report["findings"].as_array().unwrap()
    }

    fn checks_found(&self) -> Vec<&str> {
        self.findings().iter().map(|finding| finding["check"].as_str().unwrap()).collect()
    }

    #[track_caller]
    fn assert_clean(&self, status: i32) {
        assert_eq!(self.ended.status.code(), Some(status), "{}\n{}", self.ended.stdout, self.ended.stderr);
        assert_contains(&self.ended.stderr, "urhip check: no mistakes found");
    }

    #[track_caller]
    fn assert_found_exactly_what_was_planted(&self) {
        let printed = &self.ended.stderr;
        assert_eq!((self.ended.status.code(), &*self.ended.stdout), (Some(66), "ended\n"), "{printed}");
        for (check, names, marks, count) in PLANTED {
            let has_side = |finding: &Value, name: &str| {
                let is_named = |side: &Value| {
                    side["kernel"].as_str().map_or(side["command"] == name, |kernel| kernel.contains(name))
                };
                finding["sides"].as_array().unwrap().iter().any(is_named)
            };
            let is_it = |it: &&Value| it["check"] == check && names.iter().all(|name| has_side(it, name));
            let found = self.findings().iter().find(is_it);
            let found = found.unwrap_or_else(|| panic!("no {check} of {names:?} in:\n{printed}"));
            assert_eq!(found["count"], count, "{found:#}");
            for line in marks.iter().map(|mark| marked_line(mark)) {
                assert!(lines_in(found).contains(&line), "no {line} in {found:#}");
            }
        }
        assert_eq!(self.findings().len(), PLANTED.len(), "{printed}");
        assert_eq!(printed.matches("\n  cure:").count(), PLANTED.len(), "{printed}");
        assert_contains(printed, &format!("urhip check: {} mistakes found\n", PLANTED.len()));
    }
}

fn assert_only_the_wrong_programs_are_reported(program: &Path, options: &[&str]) {
    let (sandbox, options) = (Sandbox::new(), [&["--check"], options].concat());
    CheckedRun::new(&sandbox, &options, program, &["wrong"]).assert_found_exactly_what_was_planted();
    CheckedRun::new(&sandbox, &options, program, &["correct"]).assert_clean(OWN_STATUS);
}

#[test]
fn planted_mistakes_are_reported_in_native_code_and_their_corrections_are_not() {
    assert_only_the_wrong_programs_are_reported(&native_program(), &[]);
}

#[test]
fn a_seed_changes_no_finding() {
    for seed in ["1", "2"] {
        assert_only_the_wrong_programs_are_reported(&native_program(), &["--seed", seed]);
    }
}

#[test]
fn planted_mistakes_are_reported_in_spirv() {
    assert_only_the_wrong_programs_are_reported(&spirv_program(), &[]);
}

#[test]
fn a_random_graph_is_reported_exactly_when_an_edge_that_mattered_is_taken_out() {
    let (sandbox, mut verdicts) = (Sandbox::new(), String::new());
    for (seed, schedule) in [("1", &[][..]), ("2", &[]), ("3", &["--seed", "3"])] {
        let options = [&["--check"], schedule].concat();
        let run = CheckedRun::new(&sandbox, &options, &native_program(), &["graphs", seed, "100"]);
        assert!(run.checks_found().iter().all(|check| *check == "order"), "{}", run.ended.stderr);
        verdicts += run.ended.stdout.strip_suffix("ended\n").expect("the program's end");
    }
    let counts = ["whole clean", "cut clean", "wrong reported"].map(|it| verdicts.matches(it).count());
    assert!(counts.iter().sum::<usize>() == 300 && counts.iter().all(|count| *count >= 50), "{verdicts}");
}

#[test]
fn a_report_names_both_sides_the_memory_and_the_cure() {
    let run = CheckedRun::new(&Sandbox::new(), &["--check=order"], &native_program(), &["wrong"]);
    let [produce, consume] = ["produce", "consume"].map(marked_line);
    let phrases = [
        "urhip check: order: a kernel reads what another kernel writes, and nothing orders them\n",
        "  first:  write by kernel planted::Produce on queue 1, submitted at ",
        "work-item [",
        &produce,
        "  second: read by kernel planted::Consume<",
        "work-item [",
        &consume,
        "  memory: offset ",
        " of the device allocation of 2048 bytes at 0x",
        "  cure:   make the second depend on the first's event",
        "urhip check: 7 mistakes found\n  order, 3 times: kernel planted::Produce at ",
    ];
    let after = |rest: &'_ str, phrase: &str| rest.split_once(phrase).map(|(_, rest)| rest.to_owned());
    let rest = phrases.iter().try_fold(run.ended.stderr.clone(), |rest, phrase| after(&rest, phrase));
    assert!(rest.is_some(), "{}", run.ended.stderr);
}

#[test]
fn each_check_works_alone() {
    for check in ["order", "race", "uninit", "barrier", "bounds", "leak"] {
        let what = if check == "bounds" { "wrong" } else { "all-but-overrun" };
        let run =
            CheckedRun::new(&Sandbox::new(), &[&format!("--check={check}")], &native_program(), &[what]);
        let planted = Vec::from_iter(PLANTED.iter().map(|it| it.0).filter(|it| *it == check));
        assert_eq!(
            (run.checks_found(), run.ended.status.code()),
            (planted, Some(66)),
            "{}",
            run.ended.stderr
        );
    }
}

#[test]
fn an_atomic_that_the_bus_would_drop_is_reported_with_its_line_in_place_of_the_warning() {
    let (sandbox, program) = (Sandbox::new(), native_program());
    let run = |check, setting| {
        CheckedRun::new(
            &sandbox,
            &[check],
            Path::new("env"),
            &[setting, program.to_str().unwrap(), "shared-atomic"],
        )
    };
    run("--check", "URHIP_VIRTUAL_PCIE_ATOMICS=1").assert_clean(OWN_STATUS);
    let checked = run("--check", "URHIP_VIRTUAL_PCIE_ATOMICS=0");
    let printed = &checked.ended.stderr;
    assert_eq!(
        (checked.checks_found(), checked.ended.status.code()),
        (vec!["atomic"], Some(66)),
        "{printed}"
    );
    assert!(lines_in(&checked.report).contains(&marked_line("shared count")), "{printed}");
    assert!(printed.contains("of the shared allocation") && !printed.contains("warning"), "{printed}");
    assert_contains(
        &run("--check=race", "URHIP_VIRTUAL_PCIE_ATOMICS=0").ended.stderr,
        "warning: a card may drop",
    );
}

#[test]
fn the_host_is_reported_for_touching_memory_before_it_has_waited_and_for_nothing_else() {
    let sandbox = Sandbox::new();
    for options in [&["--check"][..], &["--check=host", "--seed", "1"]] {
        let run = CheckedRun::new(&sandbox, options, &native_program(), &["host-wrong"]);
        let printed = &run.ended.stderr;
        assert_eq!((run.checks_found(), run.ended.status.code()), (vec!["host"; 3], Some(66)), "{printed}");
        let expected = [("early read", 2), ("early read of a copy", 1), ("early write", 1)];
        for (finding, (mark, count)) in run.findings().iter().zip(expected) {
            assert!(lines_in(finding).contains(&marked_in("host.hpp", mark)), "{mark}: {printed}");
            assert_eq!(finding["count"], count, "{mark}: {printed}");
        }
        CheckedRun::new(&sandbox, options, &native_program(), &["host-correct"]).assert_clean(OWN_STATUS);
    }
}

#[test]
fn a_suppression_silences_its_own_mistake_and_no_other() {
    let sandbox = Sandbox::new();
    let run = |rules: &str| {
        sandbox.write("known.txt", rules);
        CheckedRun::new(&sandbox, &["--check", "--suppress", "known.txt"], &native_program(), &["wrong"])
    };
    let some = run("\u{feff}# Harmless.\r\nRace: *Reverse\r\norder:*Half\r\nleak:*/planted.hpp\r\n");
    assert_eq!((some.findings().len(), &some.report["suppressed"]), (PLANTED.len() - 2, &2.into()));
    assert!(!some.ended.stderr.contains("Reverse") && some.ended.stderr.contains("Half"));
    assert_eq!(some.ended.status.code(), Some(66));
    run("*:*").assert_clean(OWN_STATUS);
}

#[test]
fn bad_options_are_refused_before_the_start_and_an_old_report_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.write("known.txt", "race:a\n\nraces:b\n");
    sandbox.write("long.txt", &"#".repeat((1 << 20) + 1));
    sandbox.write("old.json", "{}");
    for (options, status, message) in [
        (
            &["--virtual", "--check=order,races"][..],
            2,
            "\"races\" is not a check; the checks are order, race",
        ),
        (&["--check"], 2, "--virtual"),
        (&["--virtual", "--report", "old.json"], 2, "--check"),
        (
            &["--virtual", "--check", "--report", "old.json", "--suppress", "known.txt"],
            125,
            "known.txt, line 3",
        ),
        (&["--virtual", "--check", "--suppress", "long.txt"], 125, "long.txt is over 1 MiB"),
        (&["--virtual", "--check", "--suppress", "absent.txt"], 125, "absent.txt"),
        (&["--virtual", "--check", "--report", "absent/report.json"], 125, "absent/report.json"),
    ] {
        sandbox.urhip(&["run"]).args(options).args(["--", "touch", "started"]).fails_with(status, message);
    }
    assert!(!sandbox.path("started").exists());
    assert_eq!(fs::read_to_string(sandbox.path("old.json")).unwrap(), "{}");
}

#[test]
fn the_findings_of_several_processes_are_summed_up() {
    let program = native_program();
    let arguments = ["-c", "\"$0\" overrun; \"$0\" overrun; exit 0", program.to_str().unwrap()];
    let run = CheckedRun::new(&Sandbox::new(), &["--check"], Path::new("sh"), &arguments);
    assert_eq!((run.checks_found(), run.ended.status.code()), (vec!["bounds"], Some(66)));
    assert!(run.report["processes"] == 2 && run.findings()[0]["count"] == 2, "{:#}", run.report);
}

#[test]
fn a_run_that_never_reaches_the_gpu_says_so_and_keeps_its_status() {
    let sandbox = Sandbox::new();
    let run = || sandbox.urhip(&["run", "--virtual", "--check", "--"]);
    run().args(["sh", "-c", "exit 7"]).fails_with(7, "no kernel or copy ran");
    run().arg("./absent").fails_with(127, "cannot run ./absent");
}

#[test]
fn a_signal_reaches_the_program_and_the_summary_still_follows() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.urhip(&["run", "--virtual", "--check", "--", "sh", "-c", "echo; exec sleep 60"]);
    let mut run = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(run.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    // SAFETY: the process is our child, and has not been reaped.
    unsafe { libc::kill(run.id() as i32, libc::SIGTERM) };
    let output = run.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(128 + libc::SIGTERM));
    assert_contains(&String::from_utf8_lossy(&output.stderr), "signal 15 ended the program");
}

#[test]
fn a_fault_has_a_short_name_and_a_line_without_any_check() {
    let ended = Sandbox::new().urhip(&["run", "--virtual", "--"]).arg(native_program()).arg("overrun").ends();
    assert_eq!(ended.status.code(), Some(134), "{ended:?}");
    assert_contains(&ended.stderr, "  kernel:    planted::Consume<");
    assert_contains(&ended.stderr, &format!("{}\n  address:", marked_line("consume")));
}

#[test]
fn under_a_debugger_a_fault_stops_with_a_stack_and_device_memory_can_be_read() {
    let (sandbox, commands) = (Sandbox::new(), ["run", "backtrace", "print *device_cell", "continue"]);
    let mut run = sandbox.urhip(&["run", "--virtual", "--", "gdb", "-nx", "-batch", "-return-child-result"]);
    // Reading the symbols of oneAPI and LLVM would take most of the time.
    run.args(["-iex", "set auto-solib-add off"])
        .args(commands.into_iter().flat_map(|command| ["-ex", command]));
    let ended = run.arg("--args").arg(native_program()).arg("debugged").ends();
    assert_eq!(ended.status.code(), Some(134), "{ended:?}");
    for part in ["received signal SIGTRAP", "\n#0 ", " = 271828"] {
        assert_contains(&ended.stdout, part);
    }
}

#[test]
fn an_interrupted_run_names_the_kernel_that_was_running_and_its_line() {
    let sandbox = Sandbox::new();
    let (folders, mut run) =
        (sandbox.make_folder("tmp"), sandbox.urhip(&["run", "--virtual", "--check", "--"]));
    run.arg(native_program()).arg("spin").env("TMPDIR", &folders);
    let run = run.stderr(Stdio::piped()).spawn().unwrap();
    let entries =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().filter_map(|it| Some(it.ok()?.path()));
    let deadline = Instant::now() + Duration::from_secs(120);
    while !entries(folders.clone())
        .flat_map(entries)
        .any(|file| file.extension().is_some_and(|it| it == "running"))
        && Instant::now() < deadline
    {
        std::thread::sleep(Duration::from_millis(10));
    }
    // SAFETY: the process is our child, and has not been reaped.
    unsafe { libc::kill(run.id() as i32, libc::SIGTERM) };
    let printed = String::from_utf8(run.wait_with_output().unwrap().stderr).unwrap();
    assert_contains(&printed, "a kernel was still running\n  run by kernel planted::");
    assert!(printed.contains("Spin") && printed.contains(&marked_line("spin")), "{printed}");
}

#[test]
fn leaks_are_summed_up_by_their_line_and_those_of_a_program_that_was_cut_short_do_not_fail_it() {
    let run = CheckedRun::new(&Sandbox::new(), &["--check"], &native_program(), &["leak-and-exit"]);
    assert_eq!((run.checks_found(), run.ended.status.code()), (vec![], Some(5)), "{}", run.ended.stderr);
    assert_contains(&run.ended.stderr, "since the program was cut short: 2 allocations of 2468 bytes in all");
    assert_eq!(lines_in(&run.report["excused"]), [marked_line("leak")]);
}

#[test]
fn the_summary_names_the_kernels_whose_order_rests_on_atomics() {
    let run = CheckedRun::new(&Sandbox::new(), &["--check=race"], &native_program(), &["correct"]);
    run.assert_clean(OWN_STATUS);
    assert_contains(&run.ended.stderr, "not everything could be checked\n  race, in kernel planted::");
    let kernels =
        Vec::from_iter(run.report["unchecked"].as_array().unwrap().iter().map(|it| it["kernel"].to_string()));
    assert!(kernels.iter().all(|name| name.contains("Locked") || name.contains("Message")), "{kernels:?}");
}

#[test]
fn the_demo_and_the_sycl_tests_are_clean() {
    let sandbox = Sandbox::new();
    let check = |program: PathBuf, arguments: &[&str]| {
        CheckedRun::new(&sandbox, &["--check"], &program, arguments).assert_clean(0);
    };
    check(wave(), &[]);
    ["core", "extensions", "links"].into_iter().for_each(|name| check(compile::sycl_program(name), &[]));
    check(compile::sycl_program("random_graphs"), &["1", "20"]);
    check(compile::sycl(&paths::root().join("conformance/sycl/interpreter/everything.cpp"), &["-O2"]), &[]);
}
