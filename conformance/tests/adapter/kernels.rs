//! Programs, kernels, arguments and launches.

use crate::prelude::*;

fn words(values: impl IntoIterator<Item = u32>) -> Vec<u8> {
    values.into_iter().flat_map(u32::to_ne_bytes).collect()
}

#[test]
fn a_kernel_reaches_every_kind_of_usm_with_any_work_group_size() {
    let gpu = Gpu::open();
    let queue = gpu.queue(IN_ORDER);
    let doubles =
        |scale: f64| (0..1000).flat_map(|i| (scale * f64::from(i)).to_ne_bytes()).collect::<Vec<_>>();
    for (kind, local) in
        Kind::USM.into_iter().flat_map(|kind| [(kind, &[][..]), (kind, &[1]), (kind, &[250])])
    {
        let (y, x) = (gpu.upload(kind, &doubles(1.0)), gpu.upload(kind, &doubles(4.0)));
        let daxpy = gpu.kernel("daxpy", &[&y.at(0), &x.at(0), &0.5]);
        queue.launch(&daxpy, Range::new(&[1000], local)).event().wait();
        assert_bytes(&gpu.download(&y), &doubles(3.0), (kind, local));
    }
}

#[test]
fn each_work_item_gets_its_global_id_with_and_without_an_offset() {
    let gpu = Gpu::open();
    let (queue, ids) = (gpu.queue(IN_ORDER), gpu.cells(6 * 4 * 3));
    let kernel = gpu.kernel("global_ids", &[&ids.at(0)]);
    for offset in [&[][..], &[5, 17, 100], &[0, 0, 0], &[0, 0, 1]] {
        for local in [&[][..], &[3, 2, 1]] {
            queue.launch(&kernel, Range { offset, ..Range::new(&[6, 4, 3], local) }).event().wait();
            let from = |axis| offset.get(axis).map_or(0, |&start| start as u32);
            let id = |at: u32| (at / 24 + from(2)) << 16 | (at / 6 % 4 + from(1)) << 8 | (at % 6 + from(0));
            assert_eq!(
                gpu.download_words(&ids),
                (0..72).map(id).collect::<Vec<_>>(),
                "{offset:?}, {local:?}"
            );
        }
    }
}

#[test]
fn local_arguments_do_not_overlap_also_after_one_is_resized() {
    let gpu = Gpu::open();
    let queue = gpu.queue(IN_ORDER);
    let kernel = gpu.kernel("reverse_groups", &[]);
    // Odd sizes leave the second array unaligned unless the adapter pads the first.
    for group in [5, 129, 64] {
        let value = |at: usize| at as u32 * 0x0101_0107;
        let data = gpu.upload(Kind::Device, &words((0..group * 3).map(|at| value(at % 200))));
        data.at(0).set(&kernel, 0).unwrap();
        Local(group * 8).set(&kernel, 2).unwrap();
        Local(group).set(&kernel, 1).unwrap();
        queue.launch(&kernel, Range::new(&[group * 3], &[group])).event().wait();
        let expected = (0..group * 3).map(|at| value((at / group * group + group - 1 - at % group) % 200));
        assert_eq!(gpu.download_words(&data), expected.collect::<Vec<_>>(), "groups of {group}");
    }
}

#[test]
fn a_launch_keeps_the_arguments_it_was_submitted_with() {
    let gpu = Gpu::open();
    let (queue, cells, gate) = (gpu.queue(IN_ORDER), gpu.cells(1), gpu.gate());
    let kernel = gpu.multiply_add(cells.cell(0), 10, 0);
    queue.run(&gate.hold()).submit();
    for digit in 1..=4_u32 {
        digit.set(&kernel, 2).unwrap();
        queue.run(&kernel).submit();
    }
    gate.open();
    queue.finish();
    assert_eq!(cells.get(0), 1234);
}

#[test]
fn an_argument_that_is_set_again_with_a_larger_size_is_whole() {
    let gpu = Gpu::open();
    let (queue, cells) = (gpu.queue(IN_ORDER), gpu.cells(1));
    let kernel = gpu.kernel("sum_words", &[&cells.cell(0)]);
    let too_small = 7_u32.set(&kernel, 1);
    assert!(
        matches!(too_small, Ok(()) | Err(Error(UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE))),
        "{too_small:?}"
    );
    std::array::from_fn::<u32, 16, _>(|bit| 1 << bit).set(&kernel, 1).unwrap();
    queue.run(&kernel).event().wait();
    assert_eq!(cells.get(0), 0xffff);
}

#[test]
fn an_oversized_argument_or_a_wrong_index_is_refused_and_changes_nothing() {
    let gpu = Gpu::open();
    let (queue, cells) = (gpu.queue(IN_ORDER), gpu.cells(1));
    let kernel = gpu.kernel("sum_words", &[&cells.cell(0), &[2_u32; 16]]);
    assert_refused([0xff_u8; 8 << 10].set(&kernel, 1), UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE);
    for index in [2, u32::MAX] {
        assert_refused(1_u32.set(&kernel, index), UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX);
    }
    queue.run(&kernel).event().wait();
    assert_eq!(cells.get(0), 32);
}

#[test]
fn a_launch_with_an_argument_unset_is_refused() {
    let gpu = Gpu::open();
    let (queue, cells) = (gpu.queue(IN_ORDER), gpu.cells(1));
    let kernel = gpu.kernel("multiply_add", &[&cells.cell(0)]);
    assert_refused(queue.run(&kernel).try_submit(), UR_RESULT_ERROR_INVALID_KERNEL_ARGS);
}

#[test]
fn an_impossible_range_is_refused_and_the_queue_goes_on() {
    let gpu = Gpu::open();
    let (queue, cells) = (gpu.queue(IN_ORDER), gpu.cells(1));
    let increment = gpu.multiply_add(cells.cell(0), 1, 1);
    let launch =
        |global: &[usize], local: &[usize]| queue.launch(&increment, Range::new(global, local)).try_submit();
    assert_refused(launch(&[1; 4], &[1; 4]), UR_RESULT_ERROR_INVALID_WORK_DIMENSION);
    for (global, local) in [(&[10][..], &[3][..]), (&[8], &[0]), (&[2048], &[2048]), (&[64, 64], &[64, 64])] {
        assert_refused(launch(global, local), UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE);
    }
    // A count of groups that would wrap round to 1.
    for global in [&[(1 << 32) + 1, 1][..], &[1, (1 << 32) + 1]] {
        assert!(launch(global, &[1, 1]).is_err(), "{global:?}");
    }
    launch(&[1], &[1]).unwrap();
    queue.finish();
    assert_eq!(cells.get(0), 1);
}

#[test]
fn more_local_memory_than_the_device_has_is_refused() {
    let gpu = Gpu::open();
    let (queue, cells) = (gpu.queue(IN_ORDER), gpu.cells(1));
    for size in [1 << 20, 1 << 32, usize::MAX] {
        let launched = gpu
            .program()
            .try_kernel("reverse_groups", &[&cells.cell(0), &Local(size), &Local(8)])
            .and_then(|kernel| queue.run(&kernel).try_submit());
        assert!(launched.is_err(), "{size} bytes");
    }
}

#[test]
fn an_unknown_kernel_or_a_damaged_image_is_refused() {
    let gpu = Gpu::open();
    assert_refused(gpu.program().try_kernel("absent", &[]), UR_RESULT_ERROR_INVALID_KERNEL_NAME);
    assert!(last_error().contains("absent"), "{}", last_error());
    for image in [&noise(4096), &gpu.image()[..100], &gpu.image()[..gpu.image().len() / 4]] {
        let error = gpu.try_program(image).unwrap_err();
        assert!(
            matches!(error.0, UR_RESULT_ERROR_INVALID_BINARY | UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE),
            "{error:?}"
        );
    }
}

#[test]
fn a_cooperative_launch_runs_as_many_groups_as_the_query_allows() {
    let gpu = Gpu::open();
    let queue = gpu.queue(IN_ORDER);
    let kernel = gpu.kernel("daxpy", &[]);
    let groups =
        make!(urKernelSuggestMaxCooperativeGroupCount(kernel.0, gpu.device, 1, &256, 0)).unwrap() as usize;
    assert!(groups >= gpu.info::<u32>(UR_DEVICE_INFO_MAX_COMPUTE_UNITS) as usize);
    let doubles = |value: f64| value.to_ne_bytes().repeat(groups * 256);
    let y = gpu.upload(Kind::Device, &doubles(1.0));
    let kernel = gpu.kernel("daxpy", &[&y.at(0), &y.at(0), &2.0]);
    let properties = &[ur_kernel_launch_property_t {
        id: UR_KERNEL_LAUNCH_PROPERTY_ID_COOPERATIVE,
        value: ur_kernel_launch_property_value_t { cooperative: 1 },
    }];
    let launch = |groups: usize| {
        queue.launch(&kernel, Range { properties, ..Range::new(&[groups * 256], &[256]) }).try_submit()
    };
    assert!(launch(groups * 64).is_err(), "groups that cannot all be resident were launched");
    launch(groups).unwrap();
    queue.finish();
    assert_bytes(&gpu.download(&y), &doubles(3.0), groups);
}

#[test]
fn a_small_number_may_be_given_in_a_wider_type() {
    let gpu = Gpu::open();
    let (queue, cells) = (gpu.queue(IN_ORDER), gpu.cells(1));
    let kernel = gpu.kernel("multiply_add", &[&cells.cell(0), &[1_u64], &[7_u64]]);
    assert_refused([1_u64 << 32].set(&kernel, 2), UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE);
    queue.run(&kernel).event().wait();
    assert_eq!(cells.get(0), 7);
}
