//! A call on its way through libsycl.
//!
//! libsycl carries a job's number as the source of a copy. It hands that to the adapter at once, or from another
//! thread when a host task has ended, and the job is then forgotten. But a SYCL graph hands it over whenever the graph
//! is finalized, and nothing tells us when the graph is gone. So a recorded job is kept for good, once for each
//! distinct call.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ffi::CStr;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::backend::{Failure, Result, Stream};
use crate::compute::{Engines, FftEngines, Same};
use crate::host::Power;
use crate::routine::Call;
use crate::transform::Transform;

#[derive(Clone, PartialEq, Eq, Hash)]
#[allow(clippy::large_enum_variant, reason = "a job is one allocation")]
pub(crate) enum Work {
    /// One call, or one for each group of a batch.
    Calls(SmallVec<[(Same<Engines>, Call); 1]>),
    /// With the addresses of the input and the output.
    Transform(Same<FftEngines>, Arc<Transform>, [usize; 2]),
    Power(Power),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Task {
    pub name: &'static CStr,
    pub work: Work,
    /// The GPU can reach all the arrays.
    pub is_reachable: bool,
}

/// A problem of a batch that LAPACK could not solve.
#[derive(Clone, Copy)]
pub(crate) struct Unsolved {
    pub index: i64,
    pub info: i64,
}

pub struct Job {
    task: Task,
    /// Where the caller learns of failures, if it waits for them.
    unsolved: Option<Mutex<Vec<Unsolved>>>,
}

#[derive(Default)]
struct Jobs {
    last_number: usize,
    /// Those that libsycl has yet to hand over, by rising number. There is seldom more than one.
    offered: VecDeque<(usize, Arc<Job>)>,
    /// Those that a graph has.
    kept: BTreeMap<usize, Arc<Job>>,
    recorded: HashMap<Task, usize>,
}

impl Jobs {
    fn take_offered(&mut self, number: usize) -> Option<Arc<Job>> {
        let taken = if self.offered.front()?.0 == number {
            self.offered.pop_front()
        } else {
            self.offered.remove(self.offered.binary_search_by_key(&number, |(its, _)| *its).ok()?)
        };
        taken.map(|(_, job)| job)
    }
}

static JOBS: LazyLock<Mutex<Jobs>> = LazyLock::new(Mutex::default);

/// The destination of a copy that is a job.
#[inline]
pub fn marker() -> usize {
    static MARKER: u8 = 0;
    (&raw const MARKER).addr()
}

impl Job {
    /// A job whose failures are errors of [`Job::run`].
    pub(crate) fn new(task: Task) -> Self {
        Self { task, unsolved: None }
    }

    /// Makes a job known under a new number.
    pub(crate) fn offer(task: Task, is_awaited: bool) -> (usize, Arc<Self>) {
        let job = Arc::new(Self { task, unsolved: is_awaited.then(Mutex::default) });
        let mut jobs = JOBS.lock();
        jobs.last_number += 1;
        let number = jobs.last_number;
        jobs.offered.push_back((number, job.clone()));
        (number, job)
    }

    /// The number of a job that a graph will hold.
    pub(crate) fn offer_for_good(task: Task) -> usize {
        if let Some(number) = JOBS.lock().recorded.get(&task) {
            return *number;
        }
        let (number, _) = Self::offer(task, false);
        Self::keep_for_good(number);
        number
    }

    pub(crate) fn keep_for_good(number: usize) {
        let jobs = &mut *JOBS.lock();
        if let Some(job) = jobs.take_offered(number) {
            jobs.kept.insert(number, Arc::new(Self::new(job.task.clone())));
            jobs.recorded.insert(job.task.clone(), number);
        }
    }

    /// The job that a copy to [`marker`] from `number` stands for.
    pub fn take(number: usize) -> Option<Arc<Self>> {
        let mut jobs = JOBS.lock();
        jobs.take_offered(number).or_else(|| jobs.kept.get(&number).cloned())
    }

    /// Such as `oneMKL gemm`.
    pub fn name(&self) -> &'static CStr {
        self.task.name
    }

    pub(crate) fn unsolved(&self) -> Vec<Unsolved> {
        self.unsolved.as_ref().map(|unsolved| unsolved.lock().clone()).unwrap_or_default()
    }

    /// Queues the job's work. It waits for the stream if it computes on the host, or must know whether it failed.
    pub fn run(&self, stream: &dyn Stream) -> Result {
        let Task { name, work, is_reachable } = &self.task;
        let calls = match work {
            Work::Calls(calls) => calls,
            // SAFETY: a task is made only from the program's own call, whose arrays it keeps until the job is done.
            Work::Transform(engines, transform, arrays) => unsafe {
                return engines.0.run(stream, transform, *arrays, *is_reachable);
            },
            // SAFETY: as above.
            Work::Power(power) => return unsafe { power.run(stream) },
        };
        let (mut unsolved, mut first) = (Vec::new(), 0);
        for (Same(engines), call) in calls {
            if !call.is_empty() {
                // SAFETY: as above, and the call has been checked.
                let infos = unsafe { engines.run(stream, call, *is_reachable) }?;
                unsolved.extend(
                    (first..)
                        .zip(infos)
                        .filter(|(_, info)| *info != 0)
                        .map(|(index, info)| Unsolved { index, info }),
                );
            }
            first += call.batch;
        }
        match (&self.unsolved, unsolved.first()) {
            (_, None) => Ok(()),
            (Some(report), _) => {
                *report.lock() = unsolved;
                Ok(())
            }
            (None, Some(Unsolved { index, info })) => Err(Failure::of_library(format!(
                "{} failed on matrix {index} with info {info}",
                name.to_string_lossy()
            ))),
        }
    }
}
