//! What a timeline shows of batches. The command's tests cover the rest of it.

use serde_json::Value;

use crate::prelude::*;

const ROUNDS: u64 = 40;
const LAUNCHES: u64 = 6;

#[test]
fn a_traced_queue_batches_across_markers_and_events_and_shows_each_batch_as_one_slice() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let run = Run::new().env("URHIP_BATCH", "always").env("UR_LOG_HIP", "level:debug");
    let outcome = run.env("URHIP_TRACE", file.path()).isolated(|| {
        let gpu = Gpu::open();
        let (queue, other, cells) = (gpu.queue(IN_ORDER), gpu.queue(IN_ORDER), gpu.cells(2));
        let (add, idle) = (gpu.multiply_add(cells.cell(0), 1, 1), gpu.kernel("idle", &[]));
        for _ in 0..ROUNDS {
            for _ in 0..LAUNCHES / 2 {
                queue.run(&idle).submit();
                queue.barrier().submit();
                drop(queue.run(&add).event());
            }
            other.blocking_copy(cells.cell(1), cells.cell(0), 4).after(&queue.marker().event()).submit();
        }
        assert_eq!(u64::from(cells.get(1)), ROUNDS * LAUNCHES / 2);
    });
    let events: Vec<Value> = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    assert_eq!(events.last().unwrap()["args"]["commands_left_out"], 0);
    let commands = Vec::from_iter(events.iter().filter(|event| event["cat"] == "command"));
    let batches = Vec::from_iter(commands.iter().filter(|command| command["args"]["kernels"].is_array()));
    assert!(!batches.is_empty());
    assert_eq!(batches.len(), outcome.stderr.matches("launches as one graph").count());

    for batch in &batches {
        let kernels = batch["args"]["kernels"].as_array().unwrap().iter();
        let kernels =
            Vec::from_iter(kernels.map(|kernel| format!("{} {}", kernel["launches"], kernel["name"])));
        assert_eq!(kernels, [r#"3 "__sycl_kernel_idle""#, r#"3 "__sycl_kernel_multiply_add""#]);
        assert!(batch["name"] == "batch of 6" && batch["args"]["launches"] == 6, "{batch}");
    }
    let single = commands.iter().filter(|command| command["args"]["kernel"].is_u64()).count() as u64;
    assert_eq!(single + 6 * batches.len() as u64, ROUNDS * LAUNCHES, "each launch is shown once");

    let nanoseconds = |event: &Value, member: &str| (event[member].as_f64().unwrap() * 1e3).round() as u64;
    let on_queue = commands.iter().filter(|command| command["tid"] == batches[0]["tid"]);
    let on_queue = on_queue.filter(|command| nanoseconds(command, "dur") > 0);
    let times = on_queue.flat_map(|command| {
        [nanoseconds(command, "ts"), nanoseconds(command, "ts") + nanoseconds(command, "dur")]
    });
    assert!(times.is_sorted(), "nothing lies within a batch");
    assert_eq!(
        events.iter().filter(|event| event["ph"] == "f").count() as u64,
        ROUNDS,
        "each copy has its arrow"
    );
}
