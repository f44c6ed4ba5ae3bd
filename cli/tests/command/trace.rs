//! `urhip run --trace`, and the script that draws a trace.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use urhip_conformance::paths;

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
