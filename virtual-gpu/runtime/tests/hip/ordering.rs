//! Streams, events, waits and seeded schedules.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use crate::child::{passes, passes_with};
use crate::hip::{COPY_DEFAULT, Gate, Module, NOT_READY, download, record, stream, upload, words};

#[test]
fn an_event_holds_back_another_stream_and_its_copy_engine_but_not_a_third_stream() {
    passes(|| {
        const SIZE: usize = 1 << 20;
        let (module, [producer, consumer, bystander]) = (Module::load(), [(); 3].map(|()| stream()));
        let (cells, pinned) = (upload(&vec![5_u32; SIZE / 4]), make!(hipHostMalloc(SIZE, 0)));
        let other = upload(&[0_u32]);
        let gate = Gate::close(&module, producer);
        module.launch("multiply_add", [1, 1], producer, &[cells, 2, 1]);
        hip!(hipStreamWaitEvent(consumer, record(producer), 0));
        hip!(hipMemcpyAsync(pinned, cells, SIZE, COPY_DEFAULT, consumer));
        let copied = record(consumer);
        module.launch("multiply_add", [1, 1], bystander, &[other, 1, 1]);
        hip!(hipStreamSynchronize(bystander));
        assert_eq!(status!(hipEventQuery(copied)), NOT_READY);
        gate.open();
        hip!(hipEventSynchronize(copied));
        assert_eq!([0, 1].map(|index| words(pinned, 2)[index].load(SeqCst)), [11, 5]);
    });
}

#[test]
fn a_host_function_runs_between_its_neighbours() {
    extern "C" fn add_one(cell: &AtomicU32) {
        std::thread::sleep(Duration::from_millis(20));
        cell.fetch_add(1, SeqCst);
    }
    passes(|| {
        let (module, stream, cell) = (Module::load(), stream(), make!(hipHostMalloc(4, 0)));
        module.launch("multiply_add", [1, 1], stream, &[cell, 0, 4]);
        hip!(hipLaunchHostFunc(stream, add_one as *const (), cell));
        module.launch("multiply_add", [1, 1], stream, &[cell, 10, 0]);
        hip!(hipStreamSynchronize(stream));
        assert_eq!(words(cell, 1)[0].load(SeqCst), 50);
    });
}

#[test]
fn a_stream_waits_for_a_value_that_the_host_stores() {
    const SIGNAL_MEMORY: u32 = 2;
    const EQUAL: u32 = 1;
    passes(|| {
        let (stream, flag) = (stream(), make!(hipExtMallocWithFlags(8, SIGNAL_MEMORY)));
        hip!(hipStreamWaitValue32(stream, flag, 7, EQUAL, u32::MAX));
        let passed = record(stream);
        std::thread::sleep(Duration::from_millis(20));
        assert_eq!(status!(hipEventQuery(passed)), NOT_READY);
        words(flag, 1)[0].store(7, SeqCst);
        hip!(hipEventSynchronize(passed));
    });
}

#[test]
fn elapsed_time_covers_the_work_between_two_events() {
    passes(|| {
        let (module, stream) = (Module::load(), stream());
        let began = std::time::Instant::now();
        let before = record(stream);
        hip!(hipEventSynchronize(before));
        let gate = Gate::close(&module, stream);
        let after = record(stream);
        std::thread::sleep(Duration::from_millis(30));
        gate.open();
        hip!(hipEventSynchronize(after));
        let mut milliseconds = 0_f32;
        hip!(hipEventElapsedTime(&raw mut milliseconds, before, after));
        assert!((30.0..began.elapsed().as_secs_f32() * 1e3).contains(&milliseconds), "{milliseconds} ms");
    });
}

/// The context switches of this process, plus its milliseconds of work.
fn activity() -> i64 {
    // SAFETY: zeros make an `rusage`, and it is valid for writing.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    usage.ru_nvcsw + usage.ru_nivcsw + usage.ru_utime.tv_usec / 1000 + usage.ru_utime.tv_sec * 1000
}

#[test]
fn idle_queues_neither_poll_nor_spin() {
    passes(|| {
        let (module, cell) = (Module::load(), upload(&[0_u32; 4096]));
        (0..4).for_each(|_| module.launch("multiply_add", [64, 64], stream(), &[cell, 0, 0]));
        hip!(hipDeviceSynchronize());
        std::thread::sleep(Duration::from_millis(100));
        let before = activity();
        std::thread::sleep(Duration::from_millis(300));
        let since = activity() - before;
        assert!(since < 30, "{since} wake-ups or milliseconds of work");
    });
}

/// Counts the rounds in which a second stream reads a cell before the first has written it.
fn stale_reads(ordered: bool) -> usize {
    let (module, [producer, consumer]) = (Module::load(), [stream(), stream()]);
    let (cell, seen) = (upload(&[0_u32]), upload(&[0_u32]));
    let is_stale = |&round: &usize| {
        module.launch("multiply_add", [1, 1], producer, &[cell, 0, round]);
        // Time enough for a queue that is not held back.
        std::thread::sleep(Duration::from_micros(500));
        if ordered {
            hip!(hipStreamWaitEvent(consumer, record(producer), 0));
        }
        module.launch("copy", [1, 1], consumer, &[seen, cell]);
        download::<u32>(seen, 1) != [round as u32]
    };
    (1..=40).filter(is_stale).count()
}

#[test]
fn some_seed_exposes_a_missing_dependency() {
    let exposes = |seed: u64| {
        let output =
            passes_with(&[("SEED", &seed.to_string())], || println!("stale: {}", stale_reads(false)));
        !output.contains("stale: 0")
    };
    assert!((1..=8).any(exposes));
}

#[test]
fn no_seed_breaks_a_dependency() {
    for seed in ["1", "2", "3"] {
        passes_with(&[("SEED", seed)], || assert_eq!(stale_reads(true), 0));
    }
}

#[test]
fn under_a_seed_copies_wait_behind_those_that_hold_up_the_engines() {
    const SIZE: usize = 1 << 20;
    let body = || {
        let (module, streams) = (Module::load(), [(); 3].map(|()| stream()));
        let (cells, pinned) =
            (upload(&vec![5_u32; SIZE / 4]), [(); 3].map(|()| make!(hipHostMalloc(SIZE, 0))));
        let gates = [0, 1].map(|index| Gate::close(&module, streams[index]));
        for (stream, pinned) in streams.into_iter().zip(pinned) {
            hip!(hipMemcpyAsync(pinned, cells, SIZE, COPY_DEFAULT, stream));
        }
        if std::env::var_os("URHIP_VIRTUAL_SEED").is_some() {
            std::thread::sleep(Duration::from_millis(300));
            assert_eq!(words(pinned[2], 1)[0].load(SeqCst), 0);
        } else {
            hip!(hipStreamSynchronize(streams[2]));
        }
        gates.into_iter().for_each(Gate::open);
        hip!(hipDeviceSynchronize());
        assert_eq!(pinned.map(|copy| words(copy, 1)[0].load(SeqCst)), [5; 3]);
    };
    passes(body);
    passes_with(&[("SEED", "1")], body);
}

#[test]
fn some_seed_reorders_launches_that_allow_any_order() {
    const ANY_ORDER: u32 = 1;
    let reorders = |seed: u64| {
        let output = passes_with(&[("SEED", &seed.to_string())], || {
            let (module, stream, cell) = (Module::load(), stream(), upload(&[0_u32]));
            let (append, gate) = (module.function("multiply_add"), Gate::close(&module, stream));
            for digit in 1..=6_usize {
                let (arguments, flags) = ([&cell, &10, &digit], if digit == 1 { 0 } else { ANY_ORDER });
                hip!(hipExtModuleLaunchKernel(
                    append,
                    1,
                    1,
                    1,
                    1,
                    1,
                    1,
                    0,
                    stream,
                    arguments.as_ptr(),
                    0,
                    0,
                    0,
                    flags
                ));
            }
            gate.open();
            let order = download::<u32>(cell, 1)[0].to_string();
            assert!(order.len() == 6 && "123456".chars().all(|digit| order.contains(digit)), "{order}");
            println!("order: {order}");
        });
        !output.contains("order: 123456")
    };
    assert!((1..=3).any(reorders));
}
