//! Times launches at the moment that they go to the driver, singly or as a batch.
//!
//! Its records are no points of the stream, which knows nothing of them. So they change nothing in what is batched.

use std::sync::{Arc, OnceLock};

use super::stream::Point;
use crate::error::Result;
use crate::hip::{Event, EventKind, Gpu, Launch, Stream, ValueSlice};

/// Goes with one launch. Whoever reads it must keep the launch's stream alive, since HIP's events read through that.
#[derive(Clone, Default)]
pub struct Stopwatch(Arc<OnceLock<Reading>>);

pub struct Reading {
    /// Shared by the launches of a batch.
    pub sent: Arc<Sent>,
    pub is_last: bool,
}

/// One call to the driver.
pub struct Sent {
    pub launches: usize,
    /// Timed points on both sides of it, unless the driver refused one.
    pub points: Option<(Point<&'static Gpu>, Point<&'static Gpu>)>,
}

impl Stopwatch {
    /// `None` while the launch is pending.
    pub fn reading(&self) -> Option<&Reading> {
        self.0.get()
    }

    #[cold]
    #[inline(never)]
    pub(super) fn launch(&self, stream: &Stream, launch: &Launch, values: &ValueSlice) -> Result {
        time(stream, [self].into_iter(), || stream.launch(launch, values).map(|()| true)).map(drop)
    }
}

/// Times a call that sends these stopwatches' launches, and tells whether it did.
pub(super) fn time<'a>(
    stream: &Stream,
    stopwatches: impl Iterator<Item = &'a Stopwatch> + Clone,
    send: impl FnOnce() -> Result<bool>,
) -> Result<bool> {
    let launches = stopwatches.clone().count();
    if launches == 0 {
        return send();
    }
    let create = || Event::create(stream.gpu, EventKind::Timed).ok();
    let record =
        |event: Option<Event>| event.filter(|event| stream.record(event).is_ok()).map(Point::imported);
    // Both are made first, so that the GPU does not wait for that between them.
    let (start, end) = (create(), create());
    let start = record(start);
    let was_sent = send()?;
    if was_sent {
        let sent = Arc::new(Sent { launches, points: start.zip(record(end)) });
        for (index, stopwatch) in stopwatches.enumerate() {
            stopwatch.0.get_or_init(|| Reading { sent: sent.clone(), is_last: index + 1 == launches });
        }
    }
    Ok(was_sent)
}
