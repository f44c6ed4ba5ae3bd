//! `urhip run --trace`, and the script that draws a trace.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use urhip_conformance::{compile, eventually, paths};

use crate::summary::summary;
use crate::support::{Checked, Sandbox, assert_contains, wave};

fn draw(sandbox: &Sandbox, options: &[&str]) -> String {
    let script = paths::root().join("scripts/draw_timeline.py");
    Command::new("python3").arg(script).arg(sandbox.path("trace.json")).args(options).succeeds()
}

#[test]
fn the_demos_trace_shows_its_queues_kernels_dependencies_and_waits() {
    let sandbox = Sandbox::new();
    let output = sandbox.urhip(&["run", "--virtual", "--trace", "trace.json", "--"]).arg(wave()).succeeds();
    assert_contains(&output, "PASS");
    let events: Vec<Value> = serde_json::from_slice(&fs::read(sandbox.path("trace.json")).unwrap()).unwrap();
    let all = |phase: &str| Vec::from_iter(events.iter().filter(|event| event["ph"] == phase));
    let slices = |name: &str| Vec::from_iter(all("X").into_iter().filter(|slice| slice["name"] == name));
    let number = |event: &Value, field: &str| event[field].as_f64().unwrap();

    let names = all("M").into_iter().filter(|event| event["name"] == "thread_name");
    let tracks: BTreeMap<_, _> =
        names.map(|event| (event["tid"].as_u64(), event["args"]["name"].as_str().unwrap())).collect();
    let track = |event: &Value| tracks[&event["tid"].as_u64()];
    assert_eq!(tracks.values().filter(|name| name.starts_with("queue")).count(), 2, "{tracks:?}");

    // Device times are kept to the microsecond.
    let steps = slices("wave::Step");
    assert_eq!(steps.len(), 180);
    for pair in steps.windows(2) {
        assert!(number(pair[0], "dur") > 0.0 && track(pair[0]) == track(pair[1]));
        assert!(number(pair[0], "ts") + number(pair[0], "dur") <= number(pair[1], "ts") + 1.0, "{pair:?}");
    }

    let tails: BTreeMap<_, _> = all("s").into_iter().map(|tail| (tail["id"].as_u64(), tail)).collect();
    let arrows = all("f").into_iter().map(|head| (tails[&head["id"].as_u64()], head));
    let across = Vec::from_iter(arrows.filter(|(tail, head)| track(tail) != track(head)));
    assert!(across.len() >= 60, "{} arrows between the queues", across.len());
    for (tail, head) in across {
        assert!(
            number(tail, "ts") <= number(head, "ts") + 1.0,
            "an arrow points back in time: {tail} {head}"
        );
    }

    for wait in ["wait (sleeping)", "wait (spinning)"] {
        assert!(slices(wait).iter().any(|slice| track(slice).starts_with("host thread")), "no {wait}");
    }
    // Only a bar that is wide enough gets its name, and one alone fills the picture.
    let is_earlier =
        |event: &&Value| event["cat"] == "command" && number(event, "ts") < number(steps[40], "ts");
    let skipped = events.iter().filter(is_earlier).count().to_string();
    assert_contains(&draw(&sandbox, &["--skip", &skipped, "--commands", "1"]), ">wave::Step<");
}

#[test]
fn names_stay_text_in_the_picture() {
    let sandbox = Sandbox::new();
    let trace = json!([
        {"ph": "M", "name": "thread_name", "tid": 1, "args": {"name": "</text>"}},
        {"ph": "X", "cat": "command", "name": "add<int&>", "tid": 1, "ts": 5.0, "dur": 20.0},
    ]);
    sandbox.write("trace.json", &trace.to_string());
    let picture = draw(&sandbox, &[]);
    assert_contains(&picture, ">&lt;/text&gt;<");
    assert_contains(&picture, ">add&lt;int&amp;&gt;<");
}

/// Starts a scenario of `conformance/sycl/timeline.cpp`.
fn traced(sandbox: &Sandbox, options: &[&str], scenario: &str) -> Command {
    let mut run = sandbox.urhip(&["run", "--virtual", "--gpus", "2"]);
    run.args(options).arg("--").arg(compile::sycl_program("timeline")).arg(scenario);
    run.env("ONEAPI_DEVICE_SELECTOR", "hip:*");
    run
}

/// Returns once the program has said that it is ready. One that hangs goes on when its input is closed.
fn start(run: &mut Command) -> Child {
    let mut child = run.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, "ready\n");
    child
}

/// The commands of a file, which must be strict JSON.
fn commands(sandbox: &Sandbox, file: &str) -> Vec<Value> {
    let events: Vec<Value> = serde_json::from_slice(&fs::read(sandbox.path(file)).unwrap()).unwrap();
    events.into_iter().filter(|event| event["cat"] == "command").collect()
}

/// How many commands a file has while it is being written.
fn finished_so_far(sandbox: &Sandbox, file: &str) -> usize {
    fs::read_to_string(sandbox.path(file)).unwrap().matches(r#""cat":"command""#).count()
}

fn files(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path(folder)).unwrap();
    let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn copies_and_fills_have_sizes_and_directions_and_kernels_have_ranges_and_both_names() {
    let sandbox = Sandbox::new();
    traced(&sandbox, &["--trace", "trace.json"], "transfers").succeeds();
    let commands = commands(&sandbox, "trace.json");
    let transfers = commands.iter().map(|command| &command["args"]);
    let transfers = transfers.filter_map(|args| Some((args["direction"].as_str()?, args["bytes"].as_u64()?)));
    assert_eq!(
        Vec::from_iter(transfers),
        [
            ("host to device", 4000),
            ("host to device", 2000),
            ("device to device", 400),
            ("device to peer", 200),
            ("device to shared", 80),
            ("pattern to device", 1200),
            ("device to host", 40)
        ]
    );
    let tile = &commands.iter().find(|command| command["name"] == "solver::Tile").unwrap()["args"];
    assert_eq!((&tile["global"], &tile["local"]), (&json!([32, 6, 1]), &json!([16, 2, 1])));

    let summary = summary(&sandbox, &["trace.json"]);
    let mut kernels = summary["kernels"].as_array().unwrap().iter();
    let lambda = kernels.find(|kernel| kernel["name"] == "transfers::lambda(id<1>)").unwrap();
    assert_eq!(
        lambda["full_names"],
        json!(["transfers(sycl::_V1::queue&, int*)::{lambda(sycl::_V1::id<1>)#1}"])
    );
    assert_eq!(summary["files"][0]["exited"], true);
}

#[test]
fn batched_launches_are_counted_for_their_kernels_and_timed_when_batching_is_off() {
    let sandbox = Sandbox::new();
    for (setting, is_batched) in [("always", true), ("0", false)] {
        traced(&sandbox, &["--trace", "trace.json"], "repeats").env("URHIP_BATCH", setting).succeeds();
        let summary = summary(&sandbox, &["trace.json"]);
        assert_eq!(summary["kernels"].as_array().unwrap().len(), 2, "{summary}");
        for kernel in summary["kernels"].as_array().unwrap() {
            let [timed, batched] = ["count", "batched"].map(|member| kernel[member].as_u64().unwrap());
            assert!(timed + batched == 1000 && timed > 0 && (batched > 0) == is_batched, "{summary}");
        }
        let page = sandbox.urhip(&["trace", "trace.json"]).succeeds();
        for words in ["batches of solver::Add + solver::Scale", "URHIP_BATCH=0"] {
            assert_eq!(page.contains(words), is_batched, "{page}");
        }
    }
}

#[test]
fn a_fault_or_an_abort_leaves_a_valid_trace_of_what_had_finished() {
    let sandbox = Sandbox::new();
    for (scenario, unfinished) in [("fault", json!({"solver::Stray": 1})), ("abort", json!({}))] {
        let status = traced(&sandbox, &["--trace", "trace.json"], scenario).ends().status;
        assert!(status.code() == Some(134) || status.signal() == Some(libc::SIGABRT), "{status}");
        assert_eq!(commands(&sandbox, "trace.json").len(), 10, "{scenario}");
        let file = &summary(&sandbox, &["trace.json"])["files"][0];
        assert_eq!((&file["exited"], &file["unfinished_launches"]), (&json!(false), &unfinished));
        assert_eq!(file["commands_left_out"], unfinished.as_object().unwrap().len());
        let page = sandbox.urhip(&["trace", "trace.json"]).succeeds();
        assert_contains(&page, "trace.json: its program did not come to its exit");
        assert_eq!(page.contains("1  solver::Stray"), scenario == "fault", "{page}");
    }
}

#[test]
fn a_signal_ends_the_program_as_ever_and_leaves_a_valid_trace() {
    let sandbox = Sandbox::new();
    for (scenario, signal, least) in [("hang", libc::SIGINT, 10), ("forever", libc::SIGKILL, 212)] {
        let mut run = traced(&sandbox, &["--trace", "trace.json"], scenario);
        // SAFETY: `signal` may be called between a fork and an exec. A shell's background job inherits SIG_IGN.
        unsafe {
            run.pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                Ok(())
            })
        };
        let mut child = start(&mut run);
        let _input = child.stdin.take();
        let is_written =
            scenario == "forever" || eventually(|| finished_so_far(&sandbox, "trace.json") == least);
        // SAFETY: the child has not been waited for, so the number is still its own.
        unsafe { libc::kill(child.id() as i32, signal) };
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert!(is_written && commands(&sandbox, "trace.json").len() >= least, "{scenario}");
    }
}

#[test]
fn each_rank_has_its_own_files_however_late_it_starts() {
    let sandbox = Sandbox::new();
    sandbox.make_folder("out");
    for (variable, rank) in [("PMI_RANK", "0"), ("OMPI_COMM_WORLD_RANK", "1"), ("SLURM_PROCID", "2")] {
        let options = ["--trace", "out/app.json", "--stats", "out/stats.json"];
        traced(&sandbox, &options, "once").env(variable, rank).succeeds();
    }
    let expected = ["app", "app.rank1", "app.rank2", "stats", "stats.rank1", "stats.rank2"];
    assert_eq!(files(&sandbox, "out"), expected.map(|name| format!("{name}.json")));
    for rank in ["", ".rank1", ".rank2"] {
        assert_eq!(commands(&sandbox, &format!("out/app{rank}.json")).len(), 10);
        let stats = fs::read(sandbox.path(&format!("out/stats{rank}.json"))).unwrap();
        assert!(serde_json::from_slice::<Value>(&stats).unwrap()["dispatches"].as_u64().unwrap() >= 10);
    }
}

#[test]
fn a_name_is_kept_if_it_has_the_rank_in_it_or_the_process_runs_alone() {
    let sandbox = Sandbox::new();
    for (folder, variables, expected) in [
        ("a", &[("PMI_RANK", "3"), ("PMI_SIZE", "16")][..], ["app-03.json", "stats-13.rank3.json"]),
        ("b", &[("PMI_RANK", "0"), ("PMI_SIZE", "2")], ["app-03.json", "stats-13.json"]),
        ("c", &[("SLURM_PROCID", "0")], ["app-03.json", "stats-13.json"]),
    ] {
        let mut run = sandbox.urhip(&[
            "run",
            "--virtual",
            "--trace",
            "app-03.json",
            "--stats",
            "stats-13.json",
            "true",
        ]);
        run.current_dir(sandbox.make_folder(folder)).envs(variables.iter().copied()).succeeds();
        assert_eq!(files(&sandbox, folder), expected);
    }
}

#[test]
fn processes_with_no_rank_leave_alone_the_timeline_that_another_is_writing() {
    let sandbox = Sandbox::new();
    sandbox.make_folder("out");
    let options = ["--trace", "out/app.json"];
    let mut early = start(&mut traced(&sandbox, &options, "hang"));
    traced(&sandbox, &options, "once").succeeds();
    // As under one `urhip run` around `mpirun`.
    traced(&sandbox, &[], "once").env("URHIP_TRACE", "out/app.json").succeeds();
    assert!(eventually(|| finished_so_far(&sandbox, "out/app.json") == 10));
    assert!(early.wait().unwrap().success());
    let counts =
        files(&sandbox, "out").into_iter().map(|name| commands(&sandbox, &format!("out/{name}")).len());
    assert_eq!(Vec::from_iter(counts), [10; 3]);
}

#[test]
fn a_pipe_or_a_device_takes_a_trace_and_gets_no_file_beside_it() {
    let sandbox = Sandbox::new();
    sandbox.make_folder("out");
    symlink("/dev/null", sandbox.path("out/null")).unwrap();
    let options = ["--trace", "out/null", "--stats", "out/null"];
    let mut early = start(&mut traced(&sandbox, &options, "hang"));
    assert_eq!(traced(&sandbox, &options, "once").env("PMI_RANK", "1").ends().stderr, "");
    assert!(early.wait().unwrap().success());

    sandbox.command("mkfifo").arg("out/pipe").succeeds();
    let reader = sandbox.urhip(&["trace", "out/pipe"]).stdout(Stdio::piped()).spawn().unwrap();
    traced(&sandbox, &["--trace", "out/pipe"], "once").env("PMI_RANK", "1").succeeds();
    assert_contains(&String::from_utf8(reader.wait_with_output().unwrap().stdout).unwrap(), "solver::Add");
    assert_eq!(files(&sandbox, "out"), ["null", "pipe"]);

    // The program outlives a reader that leaves.
    let mut reader =
        sandbox.command("head").args(["-c", "1", "out/pipe"]).stdout(Stdio::null()).spawn().unwrap();
    let ended = traced(&sandbox, &["--trace", "out/pipe"], "repeats").ends();
    assert!(reader.wait().unwrap().success() && ended.status.success(), "{ended:?}");
    assert_contains(&ended.stderr, "the trace ends here");
}
