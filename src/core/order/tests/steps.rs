//! Whole steps that repeat, across queues: what is pending, what becomes a graph, and that no program can tell.

use super::*;

const NOTHING: WantedPoints = WantedPoints::Nothing;

fn launch(queue: usize, after: &[usize], want: WantedPoints) -> Step {
    submit(queue, Command::Launch(0), after, want)
}

/// A step on these queues, most of whose events are released before its end.
fn repeated_step(queues: &'static [usize]) -> impl Strategy<Value = Vec<Step>> {
    let queue = prop::sample::select(queues);
    let after =
        prop_oneof![2 => Just(vec![]), 3 => Just(vec![0]), 1 => prop::collection::vec(0..4usize, 1..3)];
    let command = prop_oneof![20 => (0..2u64).prop_map(Command::Launch), 3 => Just(Command::Barrier)];
    let want = prop_oneof![1 => Just(NOTHING), 3 => Just(PLAIN)];
    let part = prop_oneof![
        20 => (queue.clone(), command, after, want).prop_map(|(queue, command, after, want)| submit(queue, command, &after, want)),
        12 => prop_oneof![4 => Just(1), 1 => 0..3usize].prop_map(Step::Release),
        1 => queue.prop_map(Step::AskEmpty),
    ];
    let finish = Vec::from_iter(queues.iter().copied().map(Step::Finish));
    let ending = prop_oneof![3 => Just(finish), 2 => Just(vec![Step::Wait(0)]), 1 => Just(vec![Step::Query(0)]), 1 => Just(vec![])];
    (prop::collection::vec(part, 2..24), ending).prop_map(|(parts, ending)| [parts, ending].concat())
}

/// A step that is learnt, then interrupted by anything at all, and then repeated again.
fn interrupted_steps() -> impl Strategy<Value = Vec<Step>> {
    const SETS: &[&[usize]] = &[&[0], &[0, 1], &[0, 1], &[0, 1, 6], &[2], &[0, 2]];
    let queues = prop::sample::select(SETS);
    let interruption = prop_oneof![
        step(3, 1),
        (0..12usize).prop_map(Step::Fail),
        Just(Step::Timeout(0)),
        Just(Step::Replace(1))
    ];
    (queues.prop_flat_map(repeated_step), any::<prop::sample::Index>(), interruption).prop_map(
        |(step, at, interruption)| {
            let mut interrupted = step.clone();
            interrupted.insert(at.index(step.len()), interruption);
            vec![Step::Repeat(step.clone(), 4), Step::Repeat(interrupted, 2), Step::Repeat(step, 2)]
        },
    )
}

proptest! {
    #![proptest_config(crate::seeded(1500))]
    #[test]
    fn a_batched_step_keeps_every_order_and_adds_none(driver in driver(), program in interrupted_steps()) {
        prop_assert_eq!(run_under(driver, &program, None).0, Ok(()));
    }
}

#[test]
fn another_thread_may_use_the_queues_and_events_of_a_batched_step() {
    let threads = (driver(), repeated_step(&[0, 1]), prop::collection::vec(step(2, 0), 10));
    for (seed, (driver, repeated, other)) in (0..60).zip(examples(threads)) {
        let idle = vec![Step::Fence(1), Step::Timeout(0), Step::Flush(1), Step::Query(1)];
        run_threads(
            driver,
            seed,
            vec![vec![Step::Repeat(repeated, 5)], vec![Step::Repeat(idle, 8), Step::Repeat(other, 1)]],
        );
    }
}

/// In one more round of a step that has been learnt: the graphs, those of them that record events, and their launches.
fn graphs(driver: Driver, step: Vec<Step>) -> [usize; 3] {
    let host = Host::<false>::new(driver, None);
    let counts = |rounds| {
        assert_eq!(host.run(&Step::Repeat(step.clone(), rounds)), Ok(()));
        let machine = host.machine.lock().unwrap();
        [machine.replays, machine.recording_replays, machine.replayed_launches]
    };
    let (before, after) = (counts(5), counts(1));
    assert_eq!(host.wind_up(), Ok(()));
    [0, 1, 2].map(|index| after[index] - before[index])
}

#[test]
fn an_event_that_is_kept_splits_a_chain_or_becomes_a_node() {
    let step = [NOTHING, PLAIN, NOTHING, NOTHING].map(|want| launch(0, &[], want));
    let counts =
        [LIKE_HIP_6, LIKE_CUDA].map(|driver| graphs(driver, [&step[..], &[Step::Finish(0)]].concat()));
    assert_eq!(counts, [[2, 0, 4], [1, 1, 4]]);
}

#[test]
fn two_queues_that_hand_work_over_make_one_chain() {
    let turns = (1..6).flat_map(|turn| [launch(turn % 2, &[0], PLAIN), Step::Release(1)]);
    let step = Vec::from_iter(
        [launch(0, &[], PLAIN)].into_iter().chain(turns).chain([Step::Finish(0), Step::Finish(1)]),
    );
    assert_eq!([LIKE_HIP_6, LIKE_CUDA].map(|driver| graphs(driver, step.clone())), [[1, 0, 5], [1, 1, 6]]);
}

#[test]
fn queues_that_fork_and_join_are_one_graph_only_where_it_may_have_branches() {
    let step = vec![
        launch(1, &[], NOTHING),
        launch(0, &[], NOTHING),
        Step::AskEmpty(1),
        submit(1, Command::Barrier, &[], PLAIN),
        launch(0, &[0], PLAIN),
        Step::Wait(0),
    ];
    assert_eq!([LIKE_HIP_6, LIKE_CUDA].map(|driver| graphs(driver, step.clone())), [[0, 0, 0], [1, 1, 3]]);
}

#[test]
fn tasks_of_an_out_of_order_queue_are_one_graph_though_they_never_join() {
    let tasks = (0..12).map(|task| launch(2, if task < 3 { &[] } else { &[1, 2] }, PLAIN));
    assert_eq!(graphs(LIKE_CUDA, tasks.chain([Step::Finish(2)]).collect()), [1, 1, 12]);
}

/// Returns with three launches pending on queue 0.
fn with_pending_launches<const THREADED: bool>() -> Host<THREADED> {
    let host = Host::new(LIKE_CUDA, None);
    let steps = [
        Step::Repeat(vec![Step::Launches(0, vec![0; 5]), Step::Finish(0)], 2),
        Step::Launches(0, vec![0; 3]),
    ];
    assert_eq!(steps.iter().try_for_each(|step| host.run(step)), Ok(()));
    assert_eq!(host.machine.lock().unwrap().submitted_work().len(), 10);
    host
}

#[test]
fn a_flush_that_races_the_timer_returns_only_once_the_driver_has_every_launch() {
    shuttle::Runner::new(RandomScheduler::new_from_seed(1, 2000), shuttle_config()).run(|| {
        let host = with_pending_launches::<true>();
        let batch = host.batch(0).unwrap();
        let timer = shuttle::thread::spawn(move || batch.send_overdue());
        assert_eq!(host.run(&Step::Flush(0)), Ok(()));
        timer.join().unwrap();
        assert_eq!(host.wind_up(), Ok(()));
    });
}

#[test]
fn what_the_driver_refuses_stays_pending_and_is_not_overtaken() {
    for (calls, sequel) in (0..3).flat_map(|calls| {
        [Step::Timeout(0), submit(0, Command::Work, &[], PLAIN)].map(|sequel| (calls, sequel))
    }) {
        let host = with_pending_launches::<false>();
        let sent_after = |steps: &[Step]| {
            assert_eq!(steps.iter().try_for_each(|step| host.run(step)), Ok(()));
            host.machine.lock().unwrap().submitted_work().len() - 10
        };
        assert_eq!(sent_after(&[Step::Fail(calls), Step::Timeout(0)]), calls);
        assert!(sent_after(&[sequel]) >= 3);
        assert_eq!(host.wind_up(), Ok(()));
    }
}
