//! The cases, each of which takes a GPU and panics if it fails.
//!
//! A case must hold on hardware. Name it in [`with_cases`](crate::with_cases), and both `urhip selftest` and the
//! adapter's tests run it.

pub mod atomics;
pub mod barriers;
pub mod batching;
pub mod copies;
pub mod fills;
pub mod images;
pub mod kernels;
pub mod low_power;
mod support;
pub mod visibility;

pub use support::{Verdict, repeat_for, repeat_time};

/// Gives the list of all cases to another macro, as `part: [case, ...],`.
#[macro_export]
macro_rules! with_cases {
    ($callback:ident) => {
        $callback! {
            barriers: [
                a_barrier_on_another_queues_copy_holds_back_a_read,
                barrier_lists_alone_give_the_sequential_answer,
                launch_lists_alone_give_the_sequential_answer,
                barrier_and_launch_lists_together_give_the_sequential_answer,
                empty_barriers_alone_give_the_sequential_answer,
                the_same_chains_without_their_ordering_give_a_wrong_answer,
                barriers_order_kernels_copies_and_fills_on_an_out_of_order_queue,
                a_barrier_on_another_queues_barrier_waits_for_that_queues_work,
                an_empty_barrier_covers_an_earlier_marker_without_an_event,
                an_empty_barrier_or_marker_waits_for_every_earlier_command,
                a_barrier_holds_back_every_later_command,
                a_barrier_with_a_list_keeps_the_order_of_an_earlier_barrier,
                a_launch_of_no_work_items_still_waits_for_its_list,
            ],
            low_power: [
                the_device_reports_low_power_events,
                waits_behind_a_low_power_barrier_sleep,
                waits_on_a_low_power_queue_sleep,
                a_wait_ends_with_its_work_whatever_was_forecast,
                one_threads_wait_blocks_no_query_or_submission_of_another,
            ],
            copies: [
                linear_and_2d_copies_between_every_pair_of_kinds_match_the_model,
                large_copies_between_every_pair_of_kinds_are_whole,
                a_copy_between_any_kinds_sees_the_queues_earlier_work,
                random_commands_on_buffers_and_sub_buffers_match_the_model,
                boxes_of_one_buffer_that_interleave_without_overlapping_are_copied,
            ],
            fills: [
                patterns_of_1_to_32_bytes_repeat_exactly_in_every_kind_of_usm,
                random_patterns_at_any_alignment_match_the_model,
                a_misaligned_fill_of_16_or_32_bits_works,
                a_pattern_may_be_larger_than_a_kernels_arguments,
                a_fill_keeps_its_own_copy_of_the_pattern,
                word_fills_are_right_from_one_to_over_a_million_and_a_kernel_sees_them,
                random_2d_fills_match_the_model,
            ],
            visibility: [
                the_host_and_a_kernel_see_each_others_writes_after_every_kind_of_wait,
                another_queues_kernel_sees_what_a_kernel_a_copy_or_a_fill_wrote,
                another_queues_copy_sees_what_a_kernel_a_copy_or_a_fill_wrote,
                a_running_kernel_and_the_host_pass_values_by_release_and_acquire,
                a_buffer_takes_its_writes_along_to_another_gpu_and_back,
            ],
            atomics: [
                every_operation_takes_effect_in_device_memory,
                every_operation_takes_effect_in_host_memory,
                every_operation_takes_effect_in_shared_memory,
                the_host_and_two_queues_add_to_one_cell_and_lose_nothing,
            ],
            kernels: [
                each_work_item_of_a_3d_range_with_an_offset_has_its_own_id,
                a_barrier_orders_a_work_groups_local_memory,
                work_groups_reduce_and_sub_groups_scan,
                each_work_item_has_its_own_private_array,
                floats_and_doubles_are_as_precise_as_promised,
            ],
            images: [
                regions_of_image_objects_of_every_format_match_the_model,
                regions_of_bindless_images_of_every_format_match_the_model,
                a_kernel_reads_and_writes_pixels_of_bytes_and_of_floats,
            ],
            batching: [
                a_step_with_a_fill_and_pageable_copies_is_right_every_time,
                each_kernel_of_a_graph_sees_the_writes_of_the_one_before,
                queues_that_hand_work_over_keep_their_order,
                many_replays_in_flight_run_once_each_and_in_order,
            ],
        }
    };
}
