//! `urhip run --virtual --profile`, on the kernels of `conformance/sycl/check/slow.hpp` and on the guide's example.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use urhip_conformance::{compile, paths};

use crate::check::{lines_in, marked_in, native_program, spirv_program};
use crate::support::{Checked, Ended, Sandbox, assert_contains};

/// Of each launch.
const WORK_ITEMS: u64 = 4096;

struct ProfiledRun {
    ended: Ended,
    profile: Value,
}

impl ProfiledRun {
    fn new(options: &[&str], program: &Path, arguments: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        let mut run = sandbox.urhip(&["run", "--virtual", "--profile=profile.json"]);
        run.env("XDG_CACHE_HOME", paths::cache().join("check")).env("ONEAPI_DEVICE_SELECTOR", "hip:*");
        let ended = run.args(options).arg("--").arg(program).args(arguments).ends();
        let profile = fs::read(sandbox.path("profile.json")).unwrap();
        Self { profile: serde_json::from_slice(&profile).unwrap_or_else(|_| panic!("{ended:?}")), ended }
    }

    fn kernels(&self) -> &[Value] {
        self.profile["kernels"].as_array().unwrap()
    }

    #[track_caller]
    fn kernel(&self, name: &str) -> &Value {
        let found = self.kernels().iter().find(|kernel| kernel["name"] == format!("slow::{name}"));
        found.unwrap_or_else(|| panic!("no {name} in:\n{}", self.ended.stderr))
    }

    fn count(&self, name: &str, member: &str) -> u64 {
        self.kernel(name)[member].as_u64().unwrap()
    }

    #[track_caller]
    fn assert_counts_are_those_worked_out_by_hand(&self) {
        let (printed, wave) = (&self.ended.stderr, self.count("Gather<1>", "wave_size"));
        let waves = WORK_ITEMS / wave;
        // A cache line holds 32 elements, and a phase of local memory serves 32 lanes.
        let lines = WORK_ITEMS / 32;
        for (name, member, expected) in [
            ("Gather<1>", "launches", 3),
            ("Gather<1>", "global_accesses", 3 * 2 * waves),
            ("Gather<1>", "cache_lines", 3 * 2 * lines),
            ("Gather<1>", "active_lanes", self.count("Gather<1>", "vector_instructions") * wave),
            ("Gather<32>", "cache_lines", WORK_ITEMS + lines),
            ("Gather<32>", "fewest_cache_lines", 2 * lines),
            ("Gather<32>", "scratch_bytes", 0),
            ("Banks<1, 1>", "local_cycles", 2 * lines),
            ("Banks<1, 1>", "bank_conflicts", 0),
            // The 32 lanes of a phase meet in 4 banks.
            ("Banks<8, 1>", "bank_conflicts", 7 * lines),
            ("PrivateArray", "scratch_bytes", WORK_ITEMS * 1001 * 4),
        ] {
            assert_eq!(self.count(name, member), expected, "{member} of {name} in:\n{printed}");
        }
        assert!((0.125..0.2).contains(&self.kernel("Branch")["active_share"].as_f64().unwrap()), "{printed}");
    }

    #[track_caller]
    fn assert_each_slow_kernel_has_its_problem_and_no_other_has_any(&self) {
        for (name, kind, marks) in [
            ("Gather<1>", None, &[][..]),
            ("Gather<32>", Some("cache_lines"), &["gather", "load"]),
            ("Banks<1, 1>", None, &[]),
            ("Banks<8, 1>", Some("bank_conflicts"), &["banks"]),
            ("Banks<1, 48>", Some("occupancy"), &[]),
            ("Branch", Some("idle_lanes"), &["branch"]),
            ("PrivateArray", Some("scratch"), &["private"]),
        ] {
            let (problems, printed) = (self.kernel(name)["problems"].as_array().unwrap(), &self.ended.stderr);
            assert_eq!(problems.is_empty(), kind.is_none(), "{name} in:\n{printed}");
            assert!(problems.iter().all(|problem| problem["kind"] == json!(kind)), "{name} in:\n{printed}");
            let lines = Vec::from_iter(problems.iter().flat_map(lines_in));
            assert!(
                marks.iter().all(|it| lines.contains(&marked_in("slow.hpp", it))),
                "{name} in:\n{printed}"
            );
        }
    }
}

#[test]
fn counts_and_problems_are_right_in_native_code_and_under_the_checks() {
    for options in [&[][..], &["--check"]] {
        let run = ProfiledRun::new(options, &native_program(), &["slow"]);
        assert_eq!(
            (run.ended.status.code(), &run.profile["complete"]),
            (Some(3), &true.into()),
            "{:?}",
            run.ended
        );
        run.assert_counts_are_those_worked_out_by_hand();
        run.assert_each_slow_kernel_has_its_problem_and_no_other_has_any();
        assert_eq!(run.kernel("Banks<1, 1>")["occupancy"]["local_bytes"], 1024);
        assert!(run.kernels().is_sorted_by_key(|kernel| std::cmp::Reverse(kernel["cost"].as_u64())));
        assert_contains(&run.ended.stderr, &format!("{}\n    called from ", marked_in("slow.hpp", "load")));
    }
}

#[test]
fn counts_and_problems_are_right_in_spirv_with_waves_of_32() {
    let run = ProfiledRun::new(&["--arch", "gfx1100"], &spirv_program(), &["slow"]);
    assert_eq!(run.count("Gather<1>", "wave_size"), 32);
    run.assert_counts_are_those_worked_out_by_hand();
    run.assert_each_slow_kernel_has_its_problem_and_no_other_has_any();
}

#[test]
fn processes_are_added_up_and_one_that_faults_keeps_its_counts() {
    let program = native_program();
    let arguments = ["-c", "\"$0\" slow; \"$0\" slow; \"$0\" overrun", program.to_str().unwrap()];
    let run = ProfiledRun::new(&[], Path::new("sh"), &arguments);
    assert_eq!((run.ended.status.code(), run.count("Gather<1>", "launches")), (Some(134), 6));
    assert_contains(&run.ended.stderr, "planted::Consume<");
    assert_contains(&run.ended.stderr, "a process was cut short");
}

#[test]
fn bad_options_are_refused_and_a_run_without_kernels_says_so() {
    let sandbox = Sandbox::new();
    let run = |options: &[&str], status, message| {
        sandbox.urhip(&["run"]).args(options).args(["--", "sh", "-c", "exit 7"]).fails_with(status, message);
    };
    run(&["--profile"], 2, "--virtual");
    run(&["--virtual", "--profile=absent/profile.json"], 125, "absent/profile.json");
    run(&["--virtual", "--profile=a.json", "--stats", "a.json"], 125, "is also the --profile file");
    run(&["--virtual", "--profile"], 7, "urhip profile: no kernel ran");
}

#[test]
fn the_guide_shows_what_the_profile_says_of_the_example() {
    let folder = paths::root().join("examples/profile");
    let program = compile::sycl(&folder.join("transpose.cpp"), &["--targets=spirv", "-g"]);
    let sandbox = Sandbox::new();
    let mut run = sandbox.urhip(&["run", "--virtual", "--arch", "gfx90a", "--profile", "--"]);
    let ended = run.arg(program).current_dir(folder).env("ONEAPI_DEVICE_SELECTOR", "hip:*").ends();
    assert_eq!(ended.stdout, "PASS\n", "{ended:?}");
    let guide = fs::read_to_string(paths::root().join("docs/guide/profiling.md")).unwrap();
    // The table's counts of instructions change with the compiler.
    let (_, problems) = ended.stderr.split_once("\n\n").expect("problems after the table");
    problems.lines().for_each(|line| assert_contains(&guide, line));
}
