//! What was written against urhip 0.1.0 still works. These tests are never changed to suit the product.

use std::fs;
use std::process::Command;

use serde_json::Value;
use urhip_conformance::{compile, paths};

use crate::support::{ADAPTER, Checked, Sandbox, assert_contains};

const TABLES: &str = "Adapter BindlessImagesExp CommandBufferExp Context Device DeviceExp Enqueue EnqueueExp Event \
    EventExp Global GraphExp IPCExp Kernel KernelExp Mem MemoryExportExp PhysicalMem Platform Program ProgramExp \
    Queue QueueExp Sampler TensorMapExp USM USMExp UsmP2PExp VirtualMem";

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn the_adapter_exports_every_function_that_it_did() {
    let mut nm = Command::new("nm");
    let exports = nm.args(["-D", "--defined-only"]).arg(paths::product("libur_adapter_hip.so")).succeeds();
    let getters = TABLES.split_whitespace().map(|table| format!("urGet{table}ProcAddrTable"));
    for name in
        getters.chain(["urhipDeviceGetMaxPrefetchRegions", "urhipSetNextLaunchPrefetch"].map(String::from))
    {
        assert_contains(&exports, &format!(" T {name}\n"));
    }
}

#[test]
fn an_old_program_runs_under_an_old_command_line_and_writes_the_same_json() {
    let (sandbox, oneapi) = (Sandbox::new(), paths::installed("oneapi"));
    fs::write(sandbox.path("kernels"), compile::kernel_image(false)).unwrap();
    let mut cc = sandbox.command("cc");
    cc.arg(paths::root().join("conformance/compatibility/program.c")).args(["-o", "program", "-ldl"]);
    cc.arg("-I").arg(paths::root().join("include")).arg("-idirafter").arg(oneapi.join("include"));
    cc.arg(oneapi.join("lib/libur_loader.so.0"))
        .args(["-Xlinker", "-rpath", "-Xlinker"])
        .arg(oneapi.join("lib"));
    cc.succeeds();

    let line = "run --virtual --gpus 2 --seed 7 --stats stats.json --trace trace.json -- ./program kernels";
    let mut run = sandbox.urhip(&Vec::from_iter(line.split(' ')));
    run.env("ONEAPI_DEVICE_SELECTOR", "hip:*")
        .env("URHIP_CACHE_MB", "32")
        .env("URHIP_VIRTUAL_MEMORY_MB", "256");
    let ended = run.env("UR_LOG_HIP", "level:error;flush:error;output:file,urhip.log").ends();
    assert_eq!((ended.status.code(), &*ended.stdout, &*ended.stderr), (Some(0), "42\n", ""));

    let read = |name| fs::read_to_string(sandbox.path(name)).unwrap();
    assert_contains(&read("urhip.log"), "<HIP>[ERROR]: ");
    let stats = json(&read("stats.json"));
    for count in ["dispatches", "barriers", "copies", "queues", "allocations"] {
        assert!(stats[count].is_u64() && stats["gpus"][1][count].is_u64(), "{count}: {stats}");
    }
    let trace = json(&read("trace.json"));
    let find = |key: &str, value: &str| {
        trace
            .as_array()
            .unwrap()
            .iter()
            .find(|event| event[key] == value)
            .unwrap_or_else(|| panic!("no {value}: {trace}"))
    };
    let commands =
        trace.as_array().unwrap().iter().filter(|event| event["ph"] == "X" && event["cat"] == "command");
    let mut names = Vec::from_iter(commands.map(|command| {
        assert!(["ts", "dur", "pid", "tid"].iter().all(|member| command[member].is_number()), "{command}");
        command["name"].as_str().unwrap()
    }));
    names.sort();
    assert_eq!(names, ["__sycl_kernel_multiply_add", "buffer read", "buffer write"]);
    assert!(find("cat", "dependency")["id"].is_u64() && find("cat", "submission")["ph"] == "i");
    assert_eq!(find("name", "process_name")["args"]["commands_left_out"], 0);
}

#[test]
fn the_doctors_json_has_the_members_that_it_had() {
    let (sandbox, oneapi) = (Sandbox::new(), paths::installed("oneapi"));
    let urhip = sandbox.path("urhip/bin/urhip");
    let mut doctor = sandbox.urhip(&["run", "--virtual", "--"]);
    doctor.arg(urhip).args(["doctor", "--json", "--timeout", "120", "--prefix"]).arg(oneapi);
    let report = json(&doctor.succeeds());
    assert!(report["ok"] == true && report["compile_command"].is_string(), "{report}");
    assert!(
        report["gpus"][0]["name"].is_string() && report["gpus"][0]["architecture"] == "gfx90a",
        "{report}"
    );
    let hip = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == "HIP").unwrap();
    assert!(hip["ok"] == true && hip["detail"].is_string() && hip.get("cure") == Some(&Value::Null), "{hip}");
}

#[test]
fn what_an_old_install_left_is_upgraded_and_undone() {
    let sandbox = Sandbox::new();
    sandbox.write("oneapi/lib/libur_loader.so.0", "");
    let adapter = sandbox.write(&format!("oneapi/lib/{ADAPTER}"), "0.1.0\nPut here by `urhip install`.\n");
    sandbox.write("oneapi/lib/.urhip-displaced-adapter", "somebody else's");
    sandbox.urhip(&["install", "--prefix", "oneapi"]).succeeds();
    assert!(fs::read(&adapter).unwrap().starts_with(b"\x7fELF"));
    sandbox.urhip(&["uninstall", "--force", "--prefix", "oneapi"]).succeeds();
    assert_eq!(fs::read_to_string(adapter).unwrap(), "somebody else's");
}
