//! Signals, and the times that they carry.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::{Out, call, given};
use crate::engine::add_handler;
use crate::signal::{Condition, Signal};
use crate::status::{Result, Status};

const WAIT_STATE_ACTIVE: u32 = 1;

/// An `hsa_signal_t`: null, or the address of a signal, whose memory is never freed.
pub type Handle = Option<&'static Signal>;

fn signal(handle: Handle) -> Result<&'static Signal> {
    handle.ok_or(Status::INVALID_SIGNAL)
}

pub fn signals(handles: &[Handle]) -> Result<Vec<&'static Signal>> {
    handles.iter().copied().map(signal).collect()
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_create(value: i64, _count: u32, _consumers: usize, handle: Out<Handle>) -> Status {
    call(|system| handle.put(Some(system.signals.create(&system.memory, value)?)))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_create(
    value: i64,
    count: u32,
    consumers: usize,
    _attributes: u64,
    handle: Out<Handle>,
) -> Status {
    hsa_signal_create(value, count, consumers, handle)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_destroy(handle: Handle) -> Status {
    call(|system| system.signals.destroy(given(handle)?))
}

/// Replaces the value by what `change` makes of it, and returns the old one.
fn update(signal: &Signal, change: impl Fn(i64) -> i64) -> i64 {
    let mut old = 0;
    call(|system| {
        let _busy = system.schedule.busy();
        old = system.signals.update(signal, change);
        Ok(())
    });
    old
}

with_each_ordering! {
    hsa_signal_load_relaxed hsa_signal_load_acquire hsa_signal_load_scacquire:
    fn(signal: &Signal) -> i64 {
        signal.load()
    }
}

with_each_ordering! {
    hsa_signal_silent_store_relaxed hsa_signal_silent_store_screlease:
    fn(signal: &Signal, value: i64) {
        signal.store_silently(value);
    }
}

// This is also how a doorbell is rung.
with_each_ordering! {
    hsa_signal_store_relaxed hsa_signal_store_release hsa_signal_store_screlease:
    fn(signal: &Signal, value: i64) {
        update(signal, |_| value);
    }
}

with_each_ordering! {
    hsa_signal_add_relaxed hsa_signal_add_acquire hsa_signal_add_scacquire hsa_signal_add_release
    hsa_signal_add_screlease hsa_signal_add_acq_rel hsa_signal_add_scacq_screl:
    fn(signal: &Signal, value: i64) {
        update(signal, |old| old.wrapping_add(value));
    }
}

with_each_ordering! {
    hsa_signal_subtract_relaxed hsa_signal_subtract_acquire hsa_signal_subtract_scacquire
    hsa_signal_subtract_release hsa_signal_subtract_screlease hsa_signal_subtract_acq_rel
    hsa_signal_subtract_scacq_screl:
    fn(signal: &Signal, value: i64) {
        update(signal, |old| old.wrapping_sub(value));
    }
}

with_each_ordering! {
    hsa_signal_and_relaxed hsa_signal_and_acquire hsa_signal_and_scacquire hsa_signal_and_release
    hsa_signal_and_screlease hsa_signal_and_acq_rel hsa_signal_and_scacq_screl:
    fn(signal: &Signal, value: i64) {
        update(signal, |old| old & value);
    }
}

with_each_ordering! {
    hsa_signal_or_relaxed hsa_signal_or_acquire hsa_signal_or_scacquire hsa_signal_or_release
    hsa_signal_or_screlease hsa_signal_or_acq_rel hsa_signal_or_scacq_screl:
    fn(signal: &Signal, value: i64) {
        update(signal, |old| old | value);
    }
}

with_each_ordering! {
    hsa_signal_xor_relaxed hsa_signal_xor_acquire hsa_signal_xor_scacquire hsa_signal_xor_release
    hsa_signal_xor_screlease hsa_signal_xor_acq_rel hsa_signal_xor_scacq_screl:
    fn(signal: &Signal, value: i64) {
        update(signal, |old| old ^ value);
    }
}

with_each_ordering! {
    hsa_signal_exchange_relaxed hsa_signal_exchange_acquire hsa_signal_exchange_scacquire
    hsa_signal_exchange_release hsa_signal_exchange_screlease hsa_signal_exchange_acq_rel
    hsa_signal_exchange_scacq_screl:
    fn(signal: &Signal, value: i64) -> i64 {
        update(signal, |_| value)
    }
}

with_each_ordering! {
    hsa_signal_cas_relaxed hsa_signal_cas_acquire hsa_signal_cas_scacquire hsa_signal_cas_release
    hsa_signal_cas_screlease hsa_signal_cas_acq_rel hsa_signal_cas_scacq_screl:
    fn(signal: &Signal, expected: i64, value: i64) -> i64 {
        update(signal, |old| if old == expected { value } else { old })
    }
}

with_each_ordering! {
    hsa_signal_wait_relaxed hsa_signal_wait_acquire hsa_signal_wait_scacquire:
    fn(signal: &'static Signal, comparison: u32, value: i64, timeout_nanoseconds: u64, wait_state: u32) -> i64 {
        let mut met = None;
        call(|system| {
            let goal = (signal, Condition::new(comparison, value)?);
            let deadline = Instant::now().checked_add(Duration::from_nanos(timeout_nanoseconds));
            met = system.signals.wait(&[goal], deadline, wait_state == WAIT_STATE_ACTIVE);
            Ok(())
        });
        met.map_or_else(|| signal.load(), |(_, value)| value)
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_async_handler(
    handle: Handle,
    comparison: u32,
    value: i64,
    handler: Option<extern "C" fn(i64, usize) -> bool>,
    data: usize,
) -> Status {
    call(|system| {
        let handler = given(handler)?;
        add_handler(system, (signal(handle)?, Condition::new(comparison, value)?), move |value| {
            handler(value, data)
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_value_pointer(handle: Handle, pointer: Out<*mut i64>) -> Status {
    call(|_| pointer.put(signal(handle)?.expose()))
}

/// Times are always taken.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_profiling_async_copy_enable(_enable: bool) -> Status {
    call(|_| Ok(()))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_profiling_get_async_copy_time(handle: Handle, times: Out<[u64; 2]>) -> Status {
    call(|_| {
        signal(handle).and_then(|signal| times.put([signal.start.load(SeqCst), signal.end.load(SeqCst)]))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_profiling_get_dispatch_time(
    _agent: u64,
    handle: Handle,
    times: Out<[u64; 2]>,
) -> Status {
    hsa_amd_profiling_get_async_copy_time(handle, times)
}
