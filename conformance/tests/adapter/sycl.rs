//! Whole SYCL programs from `conformance/sycl`, compiled by icpx and run on stock libsycl.

use std::sync::LazyLock;

use crate::prelude::*;

/// Makes a test of each scenario of a program, which runs only once for them all.
macro_rules! scenarios {
    ($program:ident: $($name:ident),+ $(,)?) => {
        mod $program {
            use super::*;

            static OUTCOME: LazyLock<Outcome> =
                LazyLock::new(|| Run::new().program(compile::sycl_program(stringify!($program)), &[]));

            $(#[test]
            fn $name() {
                let passed = OUTCOME.stdout.lines().any(|line| line == concat!("passed ", stringify!($name)));
                assert!(passed, "{}\n{}\n{}", OUTCOME.status, OUTCOME.stdout, OUTCOME.stderr);
            })+

            #[test]
            fn the_program_ends_well_and_the_adapter_prints_nothing() {
                assert!(OUTCOME.status.success() && OUTCOME.stderr.is_empty(), "{:?}", *OUTCOME);
            }
        }
    };
}

scenarios!(
    core: values_of_every_width_reach_a_kernel,
    buffers_order_kernels_and_host_access,
    local_accessors_do_not_overlap,
    a_global_offset_shifts_the_ids,
    specialization_constants_take_each_value,
    a_fill_takes_a_value_of_any_type,
    a_2d_fill_counts_elements,
    a_host_task_runs_between_its_kernels,
    required_sizes_are_reported_and_enforced,
    local_accessors_are_aligned_behind_static_local_memory,
    a_grid_is_as_tall_as_the_device_says_and_a_taller_one_is_refused,
);

scenarios!(
    links: every_command_links_kernels_of_its_own_queue_and_of_another,
    every_command_links_kernels_in_a_graph,
);

scenarios!(
    extensions: device_globals_are_written_and_read,
    scratch_memory_lies_apart_from_local_accessors,
    globals_of_image_scope_are_reached_in_split_images,
    a_recorded_graph_replays,
    a_graph_takes_new_arguments_from_another,
    memory_is_allocated_and_freed_in_queue_order,
    a_pool_has_the_limits_that_it_was_given,
    a_buffer_of_no_elements_reaches_a_kernel,
    a_range_that_is_too_large_is_refused_without_a_work_group_size,
    bindless_images_are_copied_whole_and_in_part,
    a_kernel_reads_a_bindless_image_with_and_without_a_sampler,
    normalised_images_are_read_and_written_as_floats,
    addressing_that_differs_by_axis_is_honoured_or_refused,
);

#[test]
fn random_graphs_give_the_sequential_answer_under_many_seeds() {
    let program = compile::sycl_program("random_graphs");
    for seed in 1..=10 {
        let outcome = Run::new().seed(seed).program(&program, &[&seed.to_string(), "20"]);
        assert_eq!(outcome.stdout, "0 of 20 graphs wrong\n", "seed {seed}: {outcome:?}");
    }
}

/// Runs the program that leaves its queue, buffer and memory to the static destructors.
fn assert_ends_cleanly(ending: &str) {
    for cache in ["0", "64"] {
        let run = Run::new().env("URHIP_CACHE_MB", cache);
        let outcome = run.program(compile::sycl_program("endings"), &[ending]).succeeded();
        assert_eq!((&*outcome.stdout, &*outcome.stderr), ("ending\n", ""));
    }
}

#[test]
fn static_objects_are_destroyed_cleanly_after_main_returns() {
    assert_ends_cleanly("return");
}

#[test]
fn exit_from_another_thread_is_clean() {
    assert_ends_cleanly("exit-in-thread");
}

#[test]
fn a_forked_child_exits_cleanly_and_the_parent_goes_on() {
    assert_ends_cleanly("fork");
}

mod on_virtual_gpu {
    use super::*;

    #[test]
    fn seeds_catch_a_program_that_lacks_one_dependency() {
        let program = compile::sycl_program("random_graphs");
        let caught = (1..=5).any(|seed| {
            let outcome =
                Run::new().seed(seed).program(&program, &[&seed.to_string(), "20", "lose-a-dependency"]);
            assert!(outcome.stdout.ends_with(" of 20 graphs wrong\n"), "{outcome:?}");
            !outcome.stdout.starts_with("0 ")
        });
        assert!(caught);
    }
}
