//! Command buffers.

use fastrand::Rng;

use crate::prelude::*;

#[test]
fn random_graphs_of_kernels_copies_and_fills_give_the_sequential_answer_at_each_replay() {
    const CELLS: usize = 6;
    enum Step {
        Kernel(u32),
        Copy(usize),
        Fill(u32),
    }
    let gpu = Gpu::open();
    let queue = gpu.queue(OUT_OF_ORDER);
    for seed in 0..6 {
        let (mut random, in_order) = (Rng::with_seed(seed), seed % 3 == 0);
        let (cells, graph) =
            (gpu.upload(Kind::Device, &[0; CELLS * 4]), gpu.try_graph(in_order, false).unwrap());
        // The last command that touched each cell.
        let mut last: [Option<Node>; CELLS] = [None; CELLS];
        let mut steps = Vec::new();
        for _ in 0..30 {
            let to = random.usize(..CELLS);
            let from = (to + random.usize(1..CELLS)) % CELLS;
            let after: Vec<_> = [last[to], last[from]].into_iter().flatten().filter(|_| !in_order).collect();
            let (step, node) = match (random.usize(..6), random.u32(..)) {
                (0, word) => (Step::Fill(word), graph.fill(cells.cell(to), &word.to_ne_bytes(), 4, &after)),
                (1 | 2, _) => (Step::Copy(from), graph.copy(cells.cell(to), cells.cell(from), 4, &after)),
                (_, term) => {
                    (Step::Kernel(term), graph.run(&gpu.multiply_add(cells.cell(to), 3, term), &after))
                }
            };
            [last[to], last[from]] = [Some(node.unwrap()); 2];
            steps.push((to, step));
        }
        graph.try_finalize().unwrap();
        assert_eq!(gpu.download_words(&cells), [0; CELLS], "recording ran something");
        // Replays of one graph never overlap, also on an out-of-order queue.
        (0..3).for_each(|_| queue.replay(&graph).submit());
        queue.finish();
        let mut model = [0_u32; CELLS];
        for (to, step) in steps.iter().cycle().take(3 * steps.len()) {
            model[*to] = match *step {
                Step::Kernel(term) => model[*to].wrapping_mul(3).wrapping_add(term),
                Step::Copy(from) => model[from],
                Step::Fill(word) => word,
            };
        }
        assert_eq!(gpu.download_words(&cells), model, "seed {seed}");
    }
}

#[test]
fn a_graph_writes_fills_copies_and_reads_buffers() {
    let gpu = Gpu::open();
    let (queue, graph) = (gpu.queue(IN_ORDER), gpu.try_graph(true, false).unwrap());
    let [first, second] = [(); 2].map(|()| gpu.buffer(UR_MEM_FLAG_READ_WRITE, &[0; 64]));
    let (input, output, pattern) = (gpu.cells(16), gpu.allocate(Kind::Pageable, 64), [5_u32, 6]);
    append!(graph, urCommandBufferAppendMemBufferWriteExp(first.0, 0, 64, input.at(0).pointer()), &[])
        .unwrap();
    append!(graph, urCommandBufferAppendMemBufferFillExp(first.0, pattern.as_ptr().cast(), 8, 8, 16), &[])
        .unwrap();
    graph.run(&gpu.kernel("multiply_add", &[&first, &2_u32, &1_u32]), &[]).unwrap();
    append!(graph, urCommandBufferAppendMemBufferCopyExp(first.0, second.0, 0, 4, 60), &[]).unwrap();
    append!(graph, urCommandBufferAppendMemBufferReadExp(second.0, 0, 64, output.at(0).pointer()), &[])
        .unwrap();
    graph.try_finalize().unwrap();
    for value in [10, 20] {
        input.set(0, value);
        queue.replay(&graph).event().wait();
        assert_eq!(gpu.download_words(&output)[..8], [0, 2 * value + 1, 0, 5, 6, 5, 6, 0]);
    }
}

#[test]
fn a_replay_keeps_its_place_in_the_queue_and_outlives_its_handles() {
    let gpu = Gpu::open();
    let (queue, cells, gate) = (gpu.queue(IN_ORDER), gpu.cells(1), gpu.gate());
    let graph = gpu.try_graph(false, false).unwrap();
    graph.run(&gpu.multiply_add(cells.cell(0), 10, 2), &[]).unwrap();
    graph.try_finalize().unwrap();
    queue.run(&gate.write(cells.cell(0), 1)).submit();
    queue.replay(&graph).submit();
    queue.run(&gpu.multiply_add(cells.cell(0), 10, 3)).submit();
    gate.open_during(|| drop(graph));
    queue.finish();
    assert_eq!(cells.get(0), 123);
}

#[test]
fn an_update_changes_later_replays_and_not_one_in_flight() {
    let gpu = Gpu::open();
    let (queue, cells, gate) = (gpu.queue(IN_ORDER), gpu.cells(1), gpu.gate());
    let graph = gpu.try_graph(false, true).unwrap();
    let node = graph.run_updatable(&gpu.multiply_add(cells.cell(0), 10, 1), &[]).unwrap();
    graph.try_finalize().unwrap();
    queue.run(&gate.hold()).submit();
    queue.replay(&graph).submit();
    let term = 2_u32;
    let value = ur_exp_command_buffer_update_value_arg_desc_t {
        stype: UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_UPDATE_VALUE_ARG_DESC,
        argIndex: 2,
        argSize: 4,
        pNewValueArg: (&raw const term).cast(),
        ..Default::default()
    };
    let update = ur_exp_command_buffer_update_kernel_launch_desc_t {
        stype: UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_UPDATE_KERNEL_LAUNCH_DESC,
        hCommand: node.command,
        numNewValueArgs: 1,
        pNewValueArgList: &value,
        newWorkDim: 1,
        ..Default::default()
    };
    gate.open_during(|| ur!(urCommandBufferUpdateKernelLaunchExp(graph.0, 1, &update)).unwrap());
    queue.replay(&graph).event().wait();
    assert_eq!(cells.get(0), 12);
}

#[test]
fn a_graph_used_out_of_turn_is_refused() {
    let gpu = Gpu::open();
    let (queue, graph, nothing) =
        (gpu.queue(IN_ORDER), gpu.try_graph(false, false).unwrap(), gpu.kernel("idle", &[]));
    let unknown = Node { point: 77, command: null_mut() };
    assert_refused(graph.run(&nothing, &[unknown]), UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_SYNC_POINT_EXP);
    assert!(queue.replay(&graph).try_submit().is_err(), "a graph ran before it was finalised");
    graph.try_finalize().unwrap();
    assert_refused(graph.try_finalize(), UR_RESULT_ERROR_INVALID_OPERATION);
    assert_refused(graph.run(&nothing, &[]), UR_RESULT_ERROR_INVALID_OPERATION);
    queue.replay(&graph).event().wait();
}

#[test]
fn a_native_node_runs_between_the_commands_around_it() {
    let gpu = Gpu::open();
    assert!(gpu.supports(UR_DEVICE_INFO_COMMAND_BUFFER_SUBGRAPH_SUPPORT_EXP));
    let (driver, queue, graph) =
        (native::Driver::open(&gpu), gpu.queue(IN_ORDER), gpu.try_graph(true, false).unwrap());
    let (cells, stream, function) =
        (gpu.cells(1), driver.stream(), driver.function(driver.module(&gpu), "multiply_add"));
    let mut child = 0_usize;
    driver.begin_capture.with(&[stream, 1]);
    driver.run(stream, function, [cells.cell(0).0, 10, 2]);
    driver.end_capture.with(&[stream, &raw mut child as usize]);
    let add_child =
        driver.named(if driver.is_nvidia { "cuGraphAddChildGraphNode" } else { "hipGraphAddChildGraphNode" });
    let add: &dyn Fn() = &|| {
        add_child.make(&[make!(urCommandBufferGetNativeHandleExp(graph.0)).unwrap(), 0, 0, child]);
    };
    unsafe extern "C" fn call(add: *mut std::ffi::c_void) {
        // SAFETY: the pointer is to the closure above.
        unsafe { (*add.cast::<&dyn Fn()>())() }
    }
    graph.run(&gpu.multiply_add(cells.cell(0), 10, 1), &[]).unwrap();
    let data = (&raw const add).cast_mut().cast();
    ur!(urCommandBufferAppendNativeCommandExp(graph.0, Some(call), data, null_mut(), 0, null(), null_mut()))
        .unwrap();
    graph.run(&gpu.multiply_add(cells.cell(0), 10, 3), &[]).unwrap();
    graph.try_finalize().unwrap();
    queue.replay(&graph).event().wait();
    assert_eq!(cells.get(0), 123);
}

#[test]
fn a_chain_of_fifty_thousand_nodes_runs_on_a_small_stack() {
    const NODES: u32 = 50_000;
    let gpu = Gpu::open();
    let (queue, cells, graph) = (gpu.queue(OUT_OF_ORDER), gpu.cells(1), gpu.try_graph(true, false).unwrap());
    let increment = gpu.multiply_add(cells.cell(0), 1, 1);
    (0..NODES).for_each(|_| _ = graph.run(&increment, &[]).unwrap());
    std::thread::scope(|scope| {
        let replay = move || {
            graph.try_finalize().unwrap();
            queue.replay(&graph).event().wait();
        };
        std::thread::Builder::new().stack_size(1 << 20).spawn_scoped(scope, replay).unwrap();
    });
    assert_eq!(cells.get(0), NODES);
}
