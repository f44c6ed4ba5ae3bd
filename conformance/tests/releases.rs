//! One adapter binary under the stock runtime of every table layout, as `scripts/setup releases` installs them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use urhip_conformance::release::{prefix, under};
use urhip_conformance::{Run, compile, paths};

const DECLINED: &str = "2025.1.1";
const NEWEST: &str = "2026.2.1";

macro_rules! releases {
    ($($module:ident: $release:literal,)*) => {$(
        mod $module {
            #[test]
            fn a_client_runs_with_ours_as_the_only_adapter() {
                super::client_runs_alone($release);
            }

            #[test]
            fn a_client_runs_beside_intels_adapters() {
                super::client_runs_beside_intels($release);
            }

            #[test]
            fn a_client_of_spirv_runs() {
                super::spirv_client_runs($release);
            }

            #[test]
            fn a_failed_compile_is_an_exception_that_names_its_cause() {
                super::failed_compile_is_an_exception($release);
            }

            #[test]
            fn without_a_gpu_the_other_devices_stay() {
                super::only_other_devices_are_listed($release, urhip_conformance::Run::new().without_gpu());
            }

            #[test]
            fn every_slot_is_where_the_loader_calls_it() {
                super::slots_match_the_loader($release);
            }
        }
    )*};
}

releases! {
    v2025_2: "2025.2.2",
    v2025_3: "2025.3.3",
    v2026_0: "2026.0.0",
    v2026_1: "2026.1.2",
    v2026_2: "2026.2.1",
}

#[test]
fn an_unknown_loader_is_declined_and_keeps_its_other_devices() {
    only_other_devices_are_listed(DECLINED, Run::new());
}

#[test]
fn an_unknown_loader_survives_having_only_our_adapter() {
    let output = alone(under(DECLINED, Run::new())).program(client(DECLINED), &["--list"]).succeeded().stdout;
    assert_eq!((lines(&output, "device "), adapters(&output).len()), (vec![], 1), "{output}");
}

#[test]
fn dpctl_lists_the_gpus_and_copies_memory_on_one() {
    let script = source("dpctl_client.py");
    let python = prefix(NEWEST).join("bin/python");
    let run = Run::new().gpus(2).env("ONEAPI_DEVICE_SELECTOR", "");
    let output = run.program(python, &[script.to_str().unwrap()]).succeeded().stdout;
    assert_eq!(output, "device hip:gpu:0\ndevice hip:gpu:1\nreceived there and back again\n");
}

/// The cases of `additions.cpp`.
mod added_in_2026 {
    use super::*;

    /// Gives what the case printed.
    fn passes(case: &str) -> String {
        let (source, prefix) = (source("additions.cpp"), prefix(NEWEST));
        let program = compile::cached("additions", (fs::read(&source).unwrap(), &prefix), |program| {
            let mut compiler = Command::new("g++");
            compiler.args(["-std=c++20", "-pthread", "-I"]).arg(prefix.join("include")).arg(&source);
            compile::succeed(compiler.arg(prefix.join("lib/libur_loader.so.0")).arg("-o").arg(program));
        });
        alone(under(NEWEST, Run::new())).program(program, &[case]).succeeded().stdout
    }

    #[test]
    fn a_host_task_runs_after_its_wait_list_and_before_later_commands() {
        passes("host_task");
    }

    #[test]
    fn recording_a_reusable_event_again_moves_its_point_but_not_earlier_waits() {
        passes("reusable_event");
    }

    #[test]
    fn captured_commands_run_at_each_replay_and_not_before() {
        passes("graph_capture");
    }

    #[test]
    fn a_queue_that_waits_for_a_captured_event_joins_the_capture() {
        let drawing = passes("graph_of_two_queues");
        assert!(
            ["0 -> 1", "1 -> 2", "2 -> 3", "3 -> 4"].iter().all(|edge| drawing.contains(edge)),
            "{drawing}"
        );
    }

    #[test]
    fn another_process_reads_and_writes_memory_through_its_handle() {
        passes("ipc_memory");
    }

    #[test]
    fn a_copy_into_registered_host_memory_does_not_block() {
        passes("host_registration");
    }

    #[test]
    fn a_device_wait_covers_work_that_is_held_back() {
        passes("device_wait");
    }
}

fn client_runs_alone(release: &str) {
    let output = run_client(release, alone(under(release, Run::new())), &[]);
    assert_eq!((lines(&output, "device "), adapters(&output).len()), (vec!["hip gfx90a"], 1), "{output}");
}

fn client_runs_beside_intels(release: &str) {
    let output = run_client(release, under(release, Run::new()), &[]);
    let intels = adapters(&output).into_iter().filter(|adapter| adapter.starts_with(prefix(release)));
    assert!(intels.count() > 0 && !lines(&output, "device other").is_empty(), "{output}");
}

fn spirv_client_runs(release: &str) {
    run_client(release, under(release, Run::new()), &["--targets=spirv"]);
}

fn failed_compile_is_an_exception(release: &str) {
    let run = under(release, Run::new()).env("URHIP_COMGR", "/dev/null");
    let outcome = run.program(client_for(release, &["--targets=spirv"]), &[]);
    // The first thing to be compiled is a kernel, or the global variables of its image.
    for words in ["UR_RESULT_ERROR_ADAPTER_SPECIFIC", "cannot compile the ", "/dev/null: file too short"] {
        assert!(!outcome.status.success() && outcome.stderr.contains(words), "{outcome:?}");
    }
}

fn only_other_devices_are_listed(release: &str, run: Run) {
    let outcome = under(release, run).program(client(release), &["--list"]).succeeded();
    let output = &outcome.stdout;
    assert!(adapters(output).iter().any(|adapter| adapter.ends_with("libur_adapter_hip.so.0")), "{output}");
    assert!(lines(output, "device hip").is_empty() && !lines(output, "device other").is_empty(), "{output}");
    assert_eq!(outcome.stderr_but_for_no_gpu(), "");
}

/// Runs the client, checks its result and that the release's own libsycl gave it, and returns what it printed.
fn run_client(release: &str, run: Run, targets: &[&str]) -> String {
    let outcome = run.program(client_for(release, targets), &[]).succeeded();
    // Each group of 64 is tripled, mirrored and raised by 1000.
    let expected = String::from_iter((0..256).map(|index| format!(" {}", 3 * (index ^ 63) + 1000)));
    assert_eq!(lines(&outcome.stdout, "result"), [expected]);
    assert_eq!(
        lines(&outcome.stdout, &format!("library {}/lib/libsycl.so", prefix(release).display())).len(),
        1
    );
    assert_eq!(lines(&outcome.stdout, "globals "), ["0 wrong"]);
    assert_eq!(lines(&outcome.stdout, "bundle "), ["of 1"]);
    assert_eq!(lines(&outcome.stdout, "barriers "), ["77777", "77777", "77", "77"]);
    assert_eq!(outcome.stderr, "");
    assert!(outcome.count("dispatches") >= 2);
    outcome.stdout
}

/// A loader with one adapter calls it directly; with more, it goes through the handles.
fn alone(run: Run) -> Run {
    run.env("UR_ADAPTERS_FORCE_LOAD", paths::product("libur_adapter_hip.so"))
}

fn client(release: &str) -> PathBuf {
    client_for(release, &[])
}

fn client_for(release: &str, targets: &[&str]) -> PathBuf {
    let mut flags = [targets, &["-O1", "-w"]].concat();
    flags.extend((release == DECLINED).then_some("-DNO_KERNELS"));
    urhip_conformance::release::compile(release, &source("client.cpp"), &flags)
}

/// One table of a layout.
#[derive(Debug, PartialEq)]
struct Table {
    name: String,
    word_offset: usize,
    /// None for a reserved slot.
    functions: Vec<Option<String>>,
}

/// Measures the loader's layout with an adapter of numbered slots, and compares it with the adapter's data.
fn slots_match_the_loader(release: &str) {
    let layout = layout(release);
    let loader = prefix(release).join("lib/libur_loader.so.0");
    let exports = compile::succeed(Command::new("nm").args(["-D", "--defined-only", "-j"]).arg(&loader));
    let exports: BTreeSet<_> = exports.lines().filter_map(|symbol| symbol.split('@').next()).collect();
    let the_loaders_own = ["urLoader", "urPrint", "urDeviceGetSelected"];
    let functions = exports.iter().filter(|name| {
        name.starts_with("ur")
            && !name.ends_with("ProcAddrTable")
            && !the_loaders_own.iter().any(|start| name.starts_with(start))
    });

    let folder = tempfile::tempdir().unwrap();
    let (probe, caller) = (folder.path().join("probe.so"), folder.path().join("caller"));
    let tables = String::from_iter(
        layout.iter().map(|table| format!("TABLE({},{})", table.name, table.functions.len())),
    );
    let mut cc = Command::new("cc");
    compile::succeed(
        cc.args(["-shared", "-fPIC", &format!("-DTABLES={tables}"), "-o"])
            .arg(&probe)
            .arg(source("slot_probe.c")),
    );
    compile::succeed(Command::new("cc").arg(source("slot_caller.c")).args(["-ldl", "-o"]).arg(&caller));
    let mut call = Command::new(caller);
    let output =
        compile::succeed(call.arg(&loader).args(functions).env_clear().env("UR_ADAPTERS_FORCE_LOAD", probe));

    let fields =
        |start| Vec::from_iter(lines(&output, start).into_iter().map(|line| Vec::from_iter(line.split(' '))));
    let number = |text: &str| text.parse::<usize>().unwrap();
    let (calls, tables) = (fields("call "), fields("table "));
    let mut reached: BTreeMap<_, _> =
        calls.iter().map(|call| (number(call[1]), call[0].to_owned())).collect();
    assert_eq!(reached.len(), calls.len(), "some functions reach no slot:\n{output}");
    let start = tables.iter().map(|table| number(table[1])).min().unwrap();
    let measured = tables.iter().map(|table| Table {
        name: table[0].to_owned(),
        word_offset: number(table[1]) - start,
        functions: (number(table[2])..number(table[3])).map(|slot| reached.remove(&slot)).collect(),
    });
    assert_eq!(Vec::from_iter(measured), layout);
    assert!(reached.is_empty(), "the layout lacks {reached:?}");
}

/// The adapter's data for this release, in the order in which the loader asks for the tables.
fn layout(release: &str) -> Vec<Table> {
    let (name, _patch) = release.rsplit_once('.').unwrap();
    let text = fs::read_to_string(paths::root().join(format!("src/api/layouts/{name}.txt"))).unwrap();
    let table = |paragraph: &str| {
        let mut words = paragraph.split_whitespace().map(str::to_owned);
        let (name, word_offset) = (words.next().unwrap(), words.next().unwrap().parse().unwrap());
        Table {
            name,
            word_offset,
            functions: words.map(|word| (word != "(reserved)").then_some(word)).collect(),
        }
    };
    text.split("\n\n").skip(1).map(table).collect()
}

fn source(name: &str) -> PathBuf {
    paths::root().join("conformance/releases").join(name)
}

/// What follows `start` on the lines that have it.
fn lines<'a>(output: &'a str, start: &str) -> Vec<&'a str> {
    output.lines().filter_map(|line| line.strip_prefix(start)).collect()
}

fn adapters(output: &str) -> Vec<&Path> {
    lines(output, "library ")
        .into_iter()
        .filter(|path| path.contains("/libur_adapter_"))
        .map(Path::new)
        .collect()
}
