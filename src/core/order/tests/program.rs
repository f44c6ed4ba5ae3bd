//! Runs programs on the planner, beside an account of what UR's spec promises them that knows nothing of streams.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};

use super::gpu::{Driver, Gpu, Launch, Machine, Mutation};
use crate::core::order::batch::SharedBatch;
use crate::core::order::hardware::ORDINARY;
use crate::core::order::native::Native;
use crate::core::order::{
    Batchable, Fences, Ordering, Point, Points, QueueStreams, Stream, StreamPool, WantedPoints,
};
use crate::hip::EventKind;

/// Each queue's GPU, and whether it is in order.
pub const QUEUES: [(usize, bool); 7] =
    [(0, true), (0, true), (0, false), (1, false), (1, true), (0, false), (0, true)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    Work,
    /// Work that may be batched, with its key.
    Launch(u64),
    /// Work that is issued with no lock held, as a pageable copy is.
    UnlockedWork,
    Marker,
    Barrier,
}

/// Events are chosen among those that the program has, counting back from the newest.
#[derive(Clone, Debug)]
pub enum Step {
    Submit {
        queue: usize,
        command: Command,
        after: Vec<usize>,
        want: WantedPoints,
    },
    /// Launches with these keys, without wait lists or events.
    Launches(usize, Vec<u64>),
    /// The same with events. Each is released once so many later ones have been returned.
    LaunchesWithEvents(usize, Vec<u64>, usize),
    /// The steps so many times. Each round releases the events of the one before.
    Repeat(Vec<Step>, usize),
    /// After so many more calls that submit something, the driver refuses one.
    Fail(usize),
    /// The GPU is short of memory, and its batches lose their graphs.
    Reclaim(usize),
    /// The program asks whether the queue is empty.
    AskEmpty(usize),
    /// The queue's pending launches have waited for too long.
    Timeout(usize),
    /// The application submits to the queue's native stream.
    ForeignWork(usize),
    Finish(usize),
    Flush(usize),
    /// The queue is released with its work in flight, and a new one takes its place.
    Replace(usize),
    Wait(usize),
    Query(usize),
    Release(usize),
    Progress(usize),
    /// Memory of a GPU's is freed.
    Fence(usize),
    /// The oldest freed memory is wanted again, with or without waiting for it.
    Reuse {
        wait: bool,
    },
}

type Work = BTreeSet<usize>;
/// A broken promise.
pub type Verdict = Result<(), String>;

#[derive(Clone)]
struct Event<const THREADED: bool> {
    point: Point<Gpu<THREADED>>,
    covers: Work,
    /// Work from this number on was submitted after the event was returned.
    later: usize,
}

struct Queue<const THREADED: bool> {
    streams: Arc<QueueStreams<Gpu<THREADED>>>,
    /// What all its commands so far cover, and what its last barrier does.
    everything: Work,
    before_barrier: Work,
    /// The work that it has accepted itself.
    own: Work,
}

struct Books<const THREADED: bool> {
    queues: Vec<Queue<THREADED>>,
    events: Vec<Event<THREADED>>,
    next_work: usize,
    /// Each with the work that it must cover.
    fences: Vec<(Fences<Gpu<THREADED>>, Work)>,
    /// All that has been submitted to each GPU.
    submitted: [Work; 2],
    /// An out-of-order queue or a native handle has been used, which can order more than the program asked for.
    has_extra_order: bool,
}

pub struct Host<const THREADED: bool> {
    pub machine: &'static Mutex<Machine>,
    pools: [&'static StreamPool<Gpu<THREADED>>; 2],
    /// Never held across a call into the planner.
    books: Mutex<Books<THREADED>>,
}

fn check(promised: &Work, kept: &Work, what: &str) -> Verdict {
    promised
        .difference(kept)
        .next()
        .map_or(Ok(()), |work| Err(format!("{what} does not wait for work {work}")))
}

/// Makes a call again if the driver refused it, as the adapter does once it has reclaimed memory.
fn retry<T>(call: impl Fn() -> crate::error::Result<T>) -> T {
    (0..4).find_map(|_| call().ok()).expect("the driver fails one call for each `Step::Fail`")
}

impl<const THREADED: bool> Host<THREADED> {
    pub fn new(driver: Driver, mutation: Option<Mutation>) -> Self {
        let machine = &*Box::leak(Box::new(Mutex::new(Machine::default())));
        machine.lock().unwrap().mutation = mutation;
        let pools =
            [0, 1].map(|ordinal| StreamPool::new(Gpu { machine, ordinal, driver }, Some(driver.policy)));
        let host = Self {
            machine,
            pools,
            books: Mutex::new(Books {
                queues: Vec::new(),
                events: Vec::new(),
                next_work: 0,
                fences: Vec::new(),
                submitted: Default::default(),
                has_extra_order: false,
            }),
        };
        host.books().queues = (0..QUEUES.len()).map(|queue| host.new_queue(queue)).collect();
        host
    }

    fn new_queue(&self, index: usize) -> Queue<THREADED> {
        let (gpu, in_order) = QUEUES[index];
        Queue {
            streams: Arc::new(QueueStreams::new(self.pools[gpu], ORDINARY, in_order)),
            everything: Work::new(),
            before_barrier: Work::new(),
            own: Work::new(),
        }
    }

    fn books(&self) -> MutexGuard<'_, Books<THREADED>> {
        self.books.lock().unwrap()
    }

    fn streams(&self, queue: usize) -> Arc<QueueStreams<Gpu<THREADED>>> {
        self.books().queues[queue].streams.clone()
    }

    /// The batch of an in-order queue that has been used.
    pub fn batch(&self, queue: usize) -> Option<SharedBatch<Stream<Gpu<THREADED>>>> {
        self.streams(queue).only_stream()?.state.lock().pending.batch().cloned()
    }

    fn event(&self, choice: usize) -> Option<Event<THREADED>> {
        let books = self.books();
        books.events.iter().rev().nth(choice.checked_rem(books.events.len())?).cloned()
    }

    fn new_work(&self) -> usize {
        let mut books = self.books();
        books.next_work += 1;
        books.next_work - 1
    }

    pub fn run(&self, step: &Step) -> Verdict {
        match *step {
            Step::Submit { queue, command, ref after, want } => {
                return self.submit(queue, command, after, want);
            }
            Step::Launches(queue, ref keys) => {
                let launch =
                    |key: &u64| self.submit(queue, Command::Launch(*key), &[], WantedPoints::Nothing);
                return keys.iter().try_for_each(launch);
            }
            Step::LaunchesWithEvents(queue, ref keys, kept) => {
                for (index, key) in keys.iter().enumerate() {
                    let after = if index == 0 { &[][..] } else { &[0] };
                    self.submit(queue, Command::Launch(*key), after, WantedPoints::End(EventKind::Plain))?;
                    if index >= kept {
                        self.run(&Step::Release(kept))?;
                    }
                }
            }
            Step::Repeat(ref steps, rounds) => {
                for _ in 0..rounds {
                    steps.iter().try_for_each(|step| self.run(step))?;
                    let mut books = self.books();
                    let older = books.events.len().saturating_sub(1);
                    let _released = Vec::from_iter(books.events.drain(..older));
                    drop(books);
                }
            }
            // With threads, another's command could meet the failure after its work has been submitted.
            Step::Fail(calls) => {
                self.machine.lock().unwrap().calls_before_failure = (!THREADED).then_some(calls)
            }
            Step::Reclaim(gpu) => {
                self.pools[gpu].take_graphs().iter().for_each(|(fences, _)| retry(|| fences.wait()));
            }
            Step::AskEmpty(queue) => {
                let (streams, promised) =
                    (self.streams(queue), self.books().queues[queue].everything.clone());
                if retry(|| streams.is_idle()) {
                    return check(&promised, &self.machine.lock().unwrap().finished_work(), "an empty queue");
                }
            }
            Step::Timeout(queue) => self.batch(queue).iter().for_each(SharedBatch::send_overdue),
            Step::ForeignWork(queue) => {
                let (streams, work) = (self.streams(queue), self.new_work());
                let (gpu, stream) = retry(|| streams.export()).native;
                self.books().has_extra_order = true;
                gpu.call().push(stream, None, Some(work));
                self.books().queues[queue].everything.insert(work);
                self.books().submitted[QUEUES[queue].0].insert(work);
            }
            Step::Finish(queue) => {
                let promised = self.books().queues[queue].everything.clone();
                retry(|| self.streams(queue).synchronize());
                return check(&promised, &self.machine.lock().unwrap().finished_work(), "a finish");
            }
            Step::Flush(queue) => {
                let accepted = self.books().queues[queue].own.clone();
                retry(|| self.streams(queue).flush());
                return check(&accepted, &self.machine.lock().unwrap().submitted_work(), "a flush");
            }
            Step::Replace(queue) => {
                let released = std::mem::replace(&mut self.books().queues[queue], self.new_queue(queue));
                released.streams.close(|_| false);
            }
            Step::Wait(choice) => {
                return self.event(choice).map_or(Ok(()), |event| self.observe(&event, true));
            }
            Step::Query(choice) => {
                return self.event(choice).map_or(Ok(()), |event| self.observe(&event, false));
            }
            Step::Release(choice) => {
                let mut books = self.books();
                let index = choice.checked_rem(books.events.len()).map(|back| books.events.len() - 1 - back);
                let _released = index.map(|index| books.events.remove(index));
                drop(books);
            }
            Step::Fence(gpu) => {
                let covers = self.books().submitted[gpu].clone();
                let fences = retry(|| {
                    let mut fences = Fences::default();
                    self.pools[gpu].add_fence(&mut fences).map(|()| fences)
                });
                self.books().fences.push((fences, covers));
            }
            Step::Reuse { wait } => {
                let Some((fences, covers)) = self.books().fences.first().cloned() else { return Ok(()) };
                if wait {
                    retry(|| fences.wait());
                }
                if wait || retry(|| fences.poll()) {
                    self.books().fences.rotate_left(1);
                    return check(&covers, &self.machine.lock().unwrap().finished_work(), "a fence");
                }
            }
            Step::Progress(choice) => self.machine.lock().unwrap().make_progress(choice),
        }
        Ok(())
    }

    fn submit(&self, queue: usize, command: Command, after: &[usize], want: WantedPoints) -> Verdict {
        let listed: Vec<_> = after.iter().filter_map(|choice| self.event(*choice)).collect();
        let is_work = matches!(command, Command::Work | Command::Launch(_) | Command::UnlockedWork);
        let ordering = Ordering {
            waits_for_earlier: !is_work && listed.is_empty(),
            blocks_later: command == Command::Barrier,
        };
        let mut covers = {
            let queue_now = &self.books().queues[queue];
            if QUEUES[queue].1 || ordering.waits_for_earlier {
                queue_now.everything.clone()
            } else {
                queue_now.before_barrier.clone()
            }
        };
        self.books().has_extra_order |= !QUEUES[queue].1;
        // These call the driver again after their work, and so could not simply be repeated.
        if command == Command::UnlockedWork || want == WantedPoints::StartAndEnd {
            self.machine.lock().unwrap().calls_before_failure = None;
        }
        let mut points = Points::default();
        for event in &listed {
            covers.extend(&event.covers);
            points.add(&event.point);
        }
        let (streams, work) = (self.streams(queue), is_work.then(|| self.new_work()));
        let verdict = RefCell::new(Ok(()));
        let issue = |&(gpu, stream): &<Gpu<THREADED> as Native>::Stream| {
            let mut machine = gpu.call();
            let node = machine.push(stream, None, work);
            *verdict.borrow_mut() = check(&covers, &machine.work_before(node), "work");
            Ok(())
        };
        let end = if command == Command::UnlockedWork {
            let (stream, _) =
                streams.submit(&points, ordering, None::<fn(&_) -> _>, WantedPoints::Nothing).unwrap();
            stream.run_unlocked(issue).unwrap().unwrap();
            (want != WantedPoints::Nothing).then(|| stream.end(EventKind::Plain).unwrap())
        } else if let (Command::Launch(key), Some(work)) = (command, work) {
            let launch =
                Launch { key, work, follows: covers.clone(), follows_no_more: !self.books().has_extra_order };
            retry(|| streams.submit(&points, ordering, Some(Batchable(&launch)), want)).1.end
        } else {
            retry(|| streams.submit(&points, ordering, is_work.then_some(issue), want)).1.end
        };
        covers.extend(work);
        let mut books = self.books();
        books.queues[queue].everything.extend(&covers);
        books.queues[queue].own.extend(work);
        if ordering.blocks_later {
            books.queues[queue].before_barrier.extend(&covers);
        }
        books.submitted[QUEUES[queue].0].extend(work);
        let later = books.next_work;
        books.events.extend(end.filter(|_| want != WantedPoints::Nothing).map(|point| Event {
            point,
            covers,
            later,
        }));
        verdict.into_inner()
    }

    /// An event that is done covers all that was promised, and no event is stuck behind later work.
    fn observe(&self, event: &Event<THREADED>, wait: bool) -> Verdict {
        if wait {
            retry(|| event.point.wait(false));
        }
        let (done, (_, native)) = (retry(|| event.point.is_done()), *retry(|| event.point.event()));
        let machine = self.machine.lock().unwrap();
        if let Some(work) = machine.work_holding_up(native).range(event.later..).next() {
            return Err(format!("an event waits for work {work}, which came later"));
        }
        if done { check(&event.covers, &machine.finished_work(), "an event") } else { Ok(()) }
    }

    /// Waits for the events that are still referenced, the oldest first, and then for every queue.
    pub fn wind_up(&self) -> Verdict {
        let held = self.books().events.len();
        let steps = (0..held).rev().map(Step::Wait).chain((0..QUEUES.len()).map(Step::Finish));
        steps.into_iter().try_for_each(|step| self.run(&step))?;
        self.machine.lock().unwrap().fault.take().map_or(Ok(()), Err)
    }
}
