//! The planner against a model of the spec: on random programs, with native calls left out, and under threads.

mod gpu;
mod program;
mod steps;

use std::sync::Arc;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use shuttle::scheduler::RandomScheduler;

use super::WantedPoints;
use crate::hip::EventKind;
use gpu::{Driver, LIKE_CUDA, LIKE_HIP_6, Mutation, SHORT_CHAINS, UNBATCHABLE};
use program::{Command, Host, QUEUES, Step, Verdict};

const PLAIN: WantedPoints = WantedPoints::End(EventKind::Plain);

/// Steps on the first `queues` queues. With few of them, streams have hardware to themselves and records are put off.
fn step(queues: usize, rare: u32) -> impl Strategy<Value = Step> {
    let command = prop_oneof![
        3 => Just(Command::Work), 3 => Just(Command::Launch(0)), 1 => Just(Command::UnlockedWork), 1 => Just(Command::Marker), 3 => Just(Command::Barrier)
    ];
    let want = prop_oneof![
        4 => Just(WantedPoints::Nothing), 8 => Just(PLAIN), 1 => Just(WantedPoints::End(EventKind::Sleeping)), 1 => Just(WantedPoints::StartAndEnd)
    ];
    let keys = prop::collection::vec(prop_oneof![30 => Just(0), 3 => Just(1), 1 => Just(UNBATCHABLE)], 2..7);
    let after = prop_oneof![Just(vec![]), prop::collection::vec(0..6usize, 1..4)];
    let batching = prop_oneof![
        8 => (0..queues, keys.clone()).prop_map(|(queue, keys)| Step::Launches(queue, keys)),
        6 => (0..queues, keys, prop_oneof![4 => Just(1), 1 => Just(2)])
            .prop_map(|(queue, keys, kept)| Step::LaunchesWithEvents(queue, keys, kept)),
        1 => (0..queues).prop_map(Step::Timeout),
        1 => (0..queues).prop_map(Step::AskEmpty),
        1 => (0..6usize).prop_map(Step::Fail),
        1 => (0..2usize).prop_map(Step::Reclaim),
    ];
    let others = prop_oneof![
        60 => (0..queues, command, after, want).prop_map(|(queue, command, after, want)| Step::Submit { queue, command, after, want }),
        12 => (0..4usize).prop_map(Step::Release),
        4 => (0..8usize).prop_map(Step::Query),
        3 => (0..8usize).prop_map(Step::Wait),
        3 => any::<usize>().prop_map(Step::Progress),
        2 => (0..queues).prop_map(Step::Finish),
        2 => (0..queues).prop_map(Step::Flush),
        3 => (0..2usize).prop_map(Step::Fence),
        3 => prop::bool::weighted(0.2).prop_map(|wait| Step::Reuse { wait }),
        rare => (0..queues).prop_map(Step::ForeignWork),
    ];
    prop_oneof![1 => batching, 3 => others]
}

fn program() -> impl Strategy<Value = Vec<Step>> {
    (1..=QUEUES.len(), 0..3u32).prop_flat_map(|(queues, rare)| {
        let step = prop_oneof![40 => step(queues, rare), 1 => (0..queues).prop_map(Step::Replace)];
        prop::collection::vec(step, 1..80)
    })
}

fn driver() -> impl Strategy<Value = Driver> {
    prop::sample::select(&[SHORT_CHAINS, LIKE_HIP_6, LIKE_CUDA][..])
}

fn examples<T>(strategy: impl Strategy<Value = T>) -> impl Iterator<Item = T> {
    let mut runner = TestRunner::new(crate::seeded(1));
    std::iter::repeat_with(move || strategy.new_tree(&mut runner).unwrap().current())
}

/// The verdict, and how many waits and records the program cost before its end was awaited.
fn run(program: &[Step], mutation: Option<Mutation>) -> (Verdict, usize, usize) {
    run_under(SHORT_CHAINS, program, mutation)
}

fn run_under(driver: Driver, program: &[Step], mutation: Option<Mutation>) -> (Verdict, usize, usize) {
    let host = Host::<false>::new(driver, mutation);
    let verdict = program.iter().try_for_each(|step| host.run(step));
    let (waits, records) = host.machine.lock().map(|machine| (machine.waits, machine.records)).unwrap();
    let verdict = verdict.and_then(|()| host.wind_up());
    *host.machine.lock().unwrap() = Default::default();
    (verdict, waits, records)
}

fn submit(queue: usize, command: Command, after: &[usize], want: WantedPoints) -> Step {
    Step::Submit { queue, command, after: after.into(), want }
}

proptest! {
    #![proptest_config(crate::seeded(4000))]
    #[test]
    fn every_promised_order_holds_and_no_event_waits_for_later_work(driver in driver(), program in program()) {
        prop_assert_eq!(run_under(driver, &program, None).0, Ok(()));
    }
}

#[test]
fn random_programs_notice_any_one_wait_record_or_replay_left_out() {
    let others = (0..20).flat_map(|index| [Mutation::Wait(index), Mutation::Record(index)]);
    for mutation in others.chain((0..5).map(Mutation::Replay)) {
        let caught = examples(program()).take(2000).any(|program| run(&program, Some(mutation)).0.is_err());
        assert!(caught, "{mutation:?} was left out, and no program noticed");
    }
}

/// Each program costs exactly so many waits and records, and needs every one of them.
#[test]
fn common_patterns_cost_only_the_waits_and_records_that_they_need() {
    use Command::*;
    let work = |queue| submit(queue, Work, &[], WantedPoints::Nothing);
    let cases = [
        (
            "dropped events",
            vec![
                submit(0, Work, &[], PLAIN),
                Step::Release(0),
                submit(0, Work, &[], PLAIN),
                Step::Release(0),
            ],
            0,
            0,
        ),
        ("a held event", vec![submit(0, Work, &[], PLAIN), work(0)], 0, 1),
        (
            "barriers in a row",
            vec![
                work(0),
                submit(0, Barrier, &[], PLAIN),
                submit(0, Marker, &[], PLAIN),
                submit(0, Barrier, &[], PLAIN),
                work(0),
            ],
            0,
            1,
        ),
        (
            "a chain out of order",
            vec![
                submit(2, Work, &[], PLAIN),
                submit(2, Work, &[0], PLAIN),
                submit(2, Work, &[0], WantedPoints::Nothing),
            ],
            0,
            2,
        ),
        (
            "two queues in turn",
            vec![
                submit(0, Work, &[], PLAIN),
                submit(1, Barrier, &[0], PLAIN),
                submit(1, Work, &[], PLAIN),
                submit(0, Barrier, &[0], PLAIN),
                work(0),
            ],
            2,
            2,
        ),
        (
            "an implied wait",
            vec![
                submit(0, Work, &[], PLAIN),
                submit(4, Work, &[0], PLAIN),
                submit(1, Work, &[0], WantedPoints::Nothing),
                submit(1, Work, &[1], WantedPoints::Nothing),
            ],
            2,
            2,
        ),
        (
            "a join and a fork",
            vec![work(2), work(2), work(2), submit(2, Barrier, &[], WantedPoints::Nothing), work(2), work(2)],
            3,
            3,
        ),
    ];
    for (name, program, waits, records) in cases {
        assert_eq!(run(&program, None), (Ok(()), waits, records), "{name}");
        for mutation in (0..waits).map(Mutation::Wait).chain((0..records).map(Mutation::Record)) {
            assert!(run(&program, Some(mutation)).0.is_err(), "{name} does without {mutation:?}");
        }
    }
}

#[test]
fn launches_that_each_keep_only_the_latest_event_are_batched_with_no_record() {
    for queue in [0, 2] {
        let [short, long] = [10, 40].map(|count| {
            let host = Host::<false>::new(SHORT_CHAINS, None);
            assert_eq!(host.run(&Step::LaunchesWithEvents(queue, vec![0; count], 1)), Ok(()));
            let counts = host.machine.lock().map(|machine| (machine.records, machine.replays)).unwrap();
            assert_eq!(host.wind_up(), Ok(()));
            counts
        });
        assert_eq!(long, (short.0, short.1 + 10));
    }
}

#[test]
fn threads_that_share_queues_and_events_keep_every_promise() {
    let threads = (1..=QUEUES.len(), 0..3u32).prop_flat_map(|(queues, rare)| {
        prop::collection::vec(prop::collection::vec(step(queues, rare), 8), 3)
    });
    for (seed, (driver, programs)) in (0..400).zip(examples((driver(), threads))) {
        run_threads(driver, seed, programs);
    }
}

/// Runs the programs side by side, in some interleavings.
fn run_threads(driver: Driver, seed: u64, programs: Vec<Vec<Step>>) {
    shuttle::Runner::new(RandomScheduler::new_from_seed(seed, 25), shuttle_config()).run(move || {
        let host = Arc::new(Host::<true>::new(driver, None));
        let spawn = |program: &Vec<Step>| {
            let (host, program) = (host.clone(), program.clone());
            shuttle::thread::spawn(move || program.iter().try_for_each(|step| host.run(step)))
        };
        let threads: Vec<_> = programs.iter().map(spawn).collect();
        let verdict = threads.into_iter().try_for_each(|thread| thread.join().unwrap());
        assert_eq!(verdict.and_then(|()| host.wind_up()), Ok(()), "{programs:#?}");
    });
}

fn shuttle_config() -> shuttle::Config {
    let mut config = shuttle::Config::new();
    config.failure_persistence = shuttle::FailurePersistence::None;
    config
}
