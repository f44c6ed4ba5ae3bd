//! `urhip trace`, on timelines whose figures are known.

use std::fs;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Checked, Sandbox, assert_contains};

/// What urhip 0.1.0 wrote for the `transfers` scenario of `conformance/sycl/timeline.cpp`.
const OLD: &str = include_str!("timelines/0.1.0.json");

pub fn summary(sandbox: &Sandbox, files: &[&str]) -> Value {
    serde_json::from_str(&sandbox.urhip(&["trace", "--json"]).args(files).succeeds()).unwrap()
}

fn track(number: u32, name: &str) -> Value {
    json!({"ph": "M", "name": "thread_name", "tid": number, "args": {"name": name}})
}

fn command(track: u32, name: &str, [start, time]: [u64; 2], arguments: Value) -> Value {
    json!({"ph": "X", "cat": "command", "name": name, "tid": track, "ts": start, "dur": time, "args": arguments})
}

fn known() -> String {
    let batch = json!({"kernels": [{"name": "Add", "launches": 20}, {"name": "Scale", "launches": 10}]});
    let upload = json!({"bytes": 3_000_000, "direction": "host to device"});
    let events = json!([
        track(1, "host thread 1"),
        track(2, "queue 1 (GPU 0)"),
        track(3, "queue 2 (GPU 0), stream 2"),
        track(4, "queue 3 (GPU 1)"),
        command(2, "Add", [1000, 100], json!({"kernel": 1})),
        command(2, "Add", [1200, 300], json!({"kernel": 1})),
        command(3, "copy", [1400, 200], upload),
        command(2, "batch of 30", [2000, 1000], batch),
        command(2, "host task", [3000, 500], json!({})),
        command(4, "copy", [5000, 600], json!({"kernel": 2})),
        {"ph": "X", "cat": "wait", "name": "wait (spinning)", "tid": 1, "ts": 1100, "dur": 40},
        {"ph": "X", "cat": "wait", "name": "wait (sleeping)", "tid": 1, "ts": 2500, "dur": 3100},
        {"ph": "M", "name": "process_name", "args": {"name": "urhip", "commands_left_out": 0, "exited": true}},
    ]);
    serde_json::to_string_pretty(&events).unwrap()
}

#[test]
fn the_page_has_time_by_kernel_bandwidth_idle_shares_and_waits() {
    let sandbox = Sandbox::new();
    sandbox.write("app.json", &known());
    assert_eq!(sandbox.urhip(&["trace", "app.json"]).succeeds(), include_str!("timelines/known.txt"));
}

#[test]
fn files_add_up_and_each_keeps_its_own_gpus() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", &known());
    sandbox.write("b.json", &format!("\u{feff}{}\r\n", known().replace('\n', "\r\n")));
    let summary = summary(&sandbox, &["a.json", "b.json"]);
    assert_eq!(
        summary["kernels"][1],
        json!({"name": "Add", "full_names": [], "count": 4, "time_us": 800.0, "mean_us": 200.0, "batched": 40})
    );
    assert_eq!(summary["kernels"][2]["mean_us"], Value::Null, "a kernel that was only batched has no time");
    assert_eq!(
        summary["batches"],
        json!([{"kernels": ["Add", "Scale"], "count": 2, "time_us": 2000.0, "launches": 60}])
    );
    assert_eq!(
        summary["transfers"],
        json!([{"direction": "host to device", "count": 2, "time_us": 400.0, "bytes": 6_000_000, "bytes_per_second": 15e9}])
    );
    assert_eq!(
        summary["gpus"][2],
        json!({"file": "b.json", "gpu": 0, "span_us": 2000.0, "busy_us": 1500.0, "idle_share": 0.25})
    );
    assert_eq!(
        summary["longest_waits"][1],
        json!({"file": "b.json", "thread": "host thread 1", "name": "wait (sleeping)", "start_us": 1500.0, "time_us": 3100.0})
    );
}

#[test]
fn only_a_virtual_gpus_times_are_said_to_mean_nothing() {
    let sandbox = Sandbox::new();
    for (file, gpu) in [("real.json", "AMD Instinct MI210"), ("virtual.json", "urhip virtual GPU (gfx90a)")] {
        let labels = json!({"ph": "M", "name": "process_labels", "args": {"labels": gpu}});
        sandbox.write(file, &known().replacen('[', &format!("[{labels},"), 1));
    }
    assert_eq!(sandbox.urhip(&["trace", "real.json"]).succeeds(), include_str!("timelines/known.txt"));
    let page = sandbox.urhip(&["trace", "real.json", "virtual.json"]).succeeds();
    assert!(page.starts_with("1 of these 2 programs ran on the virtual GPU. Its times"), "{page}");
}

#[test]
fn a_timeline_of_the_first_release_opens_whole() {
    let sandbox = Sandbox::new();
    sandbox.write("old.json", OLD);
    let summary = summary(&sandbox, &["old.json"]);
    let counts = |list: &str| {
        let rows = summary[list].as_array().unwrap().iter();
        let mut rows =
            Vec::from_iter(rows.map(|row| format!("{} {}", row["count"], row["name"].as_str().unwrap())));
        rows.sort();
        rows
    };
    assert_eq!(counts("kernels"), ["1 solver::Tile", "1 transfers::lambda(id<1>)"]);
    assert_eq!(counts("other_commands"), ["1 fill", "6 copy"]);
    assert_eq!(
        summary["files"],
        json!([{"file": "old.json", "exited": true, "commands_left_out": 0, "virtual_gpu": null, "unfinished_launches": {}}])
    );
    // The sums of the file's `dur`s, none of which overlap.
    assert_eq!(summary["gpus"][0]["busy_us"], 27938.758);
    assert_eq!(summary["host_waits"], json!({"count": 3, "time_us": 5677.032}));
}

#[test]
fn a_timeline_that_is_cut_short_gives_what_it_holds_and_says_so() {
    let sandbox = Sandbox::new();
    sandbox.write("cut.json", &OLD[..OLD.rfind(r#""cat":"command""#).unwrap() + 5]);
    let page = sandbox.urhip(&["trace", "cut.json"]).succeeds();
    assert_contains(&page, "cut.json: its program did not come to its exit, or the file is cut short");
    assert_contains(&page, "solver::Tile");
}

#[test]
fn what_is_not_a_timeline_is_refused_by_name() {
    let sandbox = Sandbox::new();
    sandbox.write("good.json", &known());
    let (other, twice) = (r#"[{"ph": "X", "name": "paint", "ts": 1, "dur": 2}]"#, known().repeat(2));
    let not_one = "it is not a timeline";
    for (content, message) in [
        (&b""[..], "it is empty"),
        (b"hello", not_one),
        (b"\x7fELF\0\0", not_one),
        (br#"{"dispatches": 3}"#, not_one),
        (b"[]", not_one),
        (b"[1, 2]", not_one),
        (b"[", not_one),
        (other.as_bytes(), not_one),
        (twice.as_bytes(), not_one),
        (b"\x1f\x8b\x08", "it is compressed"),
        (b"\xff\xfe[\0", "it has been saved as UTF-16"),
    ] {
        fs::write(sandbox.path("bad.json"), content).unwrap();
        sandbox
            .urhip(&["trace", "good.json", "bad.json"])
            .fails_with(1, &format!("cannot read bad.json: {message}"));
    }
    sandbox.urhip(&["trace", "missing.json"]).fails_with(1, "cannot read missing.json: No such file");
    sandbox.urhip(&["trace", "."]).fails_with(1, "cannot read .: Is a directory");
}

#[test]
fn names_stay_text_on_the_page() {
    let sandbox = Sandbox::new();
    sandbox.write("app.json", &known().replace("\"Add\"", r#""A\u001b[2J\nB""#));
    assert_contains(&sandbox.urhip(&["trace", "app.json"]).succeeds(), r"  A\u{1b}[2J\nB");
}

#[test]
fn a_timeline_larger_than_the_memory_that_it_may_use_is_read_from_a_pipe() {
    const LIMIT: u64 = 24 << 20;
    const KERNELS: u64 = 400_000;
    let sandbox = Sandbox::new();
    let mut trace = sandbox.urhip(&["trace", "--json", "-"]);
    // SAFETY: `setrlimit` may be called between a fork and an exec.
    unsafe {
        trace.pre_exec(|| {
            libc::setrlimit(libc::RLIMIT_DATA, &libc::rlimit { rlim_cur: LIMIT, rlim_max: LIMIT });
            Ok(())
        })
    };
    let mut child = trace.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut text = format!("[{}", track(2, "queue 1 (GPU 0)"));
    for start in (0..KERNELS).map(|index| 4 * index) {
        text += &format!(
            r#",{{"ph":"X","cat":"command","name":"Add","tid":2,"ts":{start},"dur":1,"args":{{"kernel":1}}}}"#
        );
    }
    assert!(text.len() as u64 > LIMIT);
    child.stdin.take().unwrap().write_all((text + "]").as_bytes()).unwrap();
    let summary: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(summary["kernels"][0]["count"], KERNELS);
    assert_eq!(summary["gpus"][0]["busy_us"], KERNELS as f64);
}
