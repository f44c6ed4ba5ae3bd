//! Runs one routine of each of ROCm's math libraries, by the code that serves a program's calls of oneMKL.
//!
//! oneMKL need not be installed, so the jobs are made here and run as native commands. An `Err` skips the case.

use std::cell::RefCell;
use std::f64::consts::TAU;
use std::ffi::{CStr, c_void};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::Mutex;

use ur_sys::*;
use urhip_math::rocm::{Library, Name};
use urhip_math::{Allocation, Job, Process, Rows, Stream, samples};
use urhip_rocm::Places;
use urhip_selftest::native::{Call, Driver};
use urhip_selftest::{Gpu, IN_ORDER, Kind, Memory};

const ORDER: usize = 48;

/// A matrix of small whole numbers, by columns, with so much added to its diagonal.
fn matrix(seed: usize, diagonal: f64) -> Vec<f64> {
    let element = |at: usize| {
        (at * at * seed % 7) as f64 - 3.0 + if at.is_multiple_of(ORDER + 1) { diagonal } else { 0.0 }
    };
    (0..ORDER * ORDER).map(element).collect()
}

fn multiply(a: &[f64], b: &[f64]) -> Vec<f64> {
    let element = |at: usize| (0..ORDER).map(|k| a[k * ORDER + at % ORDER] * b[at - at % ORDER + k]).sum();
    (0..b.len()).map(element).collect()
}

pub fn product(gpu: &Gpu) -> Result<(), String> {
    let (a, b) = (matrix(1, 0.0), matrix(2, 1.0));
    let arrays = [&a[..], &b, &vec![0.0; a.len()]];
    check(gpu, &[Name::Blas], arrays, &multiply(&a, &b), |process, places| {
        samples::product(process, ORDER, places)
    })
}

pub fn solution(gpu: &Gpu) -> Result<(), String> {
    let (a, x) = (matrix(3, 200.0), Vec::from_iter((0..ORDER).map(|row| row as f64)));
    let arrays = [&a[..], &[0.0; ORDER], &multiply(&a, &x)];
    check(gpu, &[Name::Blas, Name::Solver], arrays, &x, |process, places| {
        samples::solution(process, ORDER, places)
    })
}

/// A wave of five periods has one line in its spectrum.
pub fn transform(gpu: &Gpu) -> Result<(), String> {
    let phases = (0..ORDER).map(|index| 5.0 * TAU * index as f64 / ORDER as f64);
    let (wave, mut spectrum) =
        (Vec::from_iter(phases.flat_map(|phase| [phase.cos(), phase.sin()])), [0.0; 2 * ORDER]);
    spectrum[2 * 5] = ORDER as f64;
    let arrays = [&wave[..], &[0.0; 2 * ORDER]];
    check(gpu, &[Name::Fft], arrays, &spectrum, |process, places| samples::transform(process, ORDER, places))
}

/// Runs a job on these arrays, between copies of the queue's own. Its result is in the last.
fn check<const N: usize>(
    gpu: &Gpu,
    libraries: &[Name],
    arrays: [&[f64]; N],
    expected: &[f64],
    job: impl Fn(&'static dyn Process, [usize; N]) -> Job,
) -> Result<(), String> {
    static PROCESS: std::sync::OnceLock<ThisProcess> = std::sync::OnceLock::new();
    let process = PROCESS.get_or_init(ThisProcess::new);
    libraries.iter().try_for_each(|name| Library::get(*name, process.hip()).map(drop))?;
    let bytes = arrays.map(|array| Vec::from_iter(array.iter().flat_map(|number| number.to_ne_bytes())));
    let pairs = bytes
        .each_ref()
        .map(|bytes| (gpu.upload(Kind::Pinned, bytes), gpu.allocate(Kind::Device, bytes.len())));
    let (queue, hip) = (gpu.queue(IN_ORDER), Driver::open(gpu));
    for ((host, device), bytes) in pairs.iter().zip(&bytes) {
        queue.copy(device.at(0), host.at(0), bytes.len()).submit();
    }
    let (job, retired) =
        (job(process, pairs.each_ref().map(|(_, device)| device.at(0).0)), RefCell::default());
    let outcome = RefCell::new(Ok(()));
    let run =
        |native| *outcome.borrow_mut() = job.run(&HipStream { gpu, hip: &hip, native, retired: &retired });
    queue.native(run).submit();
    if let Some(reason) = process.host_path.lock().unwrap().take() {
        return Err(reason);
    }
    outcome.into_inner().unwrap_or_else(|failure| panic!("{}", failure.message));
    let (host, device): &(Memory, Memory) = &pairs[N - 1];
    queue.copy(host.at(0), device.at(0), bytes[N - 1].len()).event().wait();
    for (index, (found, expected)) in gpu.download(host).as_chunks().0.iter().zip(expected).enumerate() {
        let found = f64::from_ne_bytes(*found);
        assert!((found - expected).abs() < 1e-9, "number {index} is {found}, not {expected}");
    }
    Ok(())
}

struct ThisProcess {
    hip: (PathBuf, i32),
    /// Why the last job did not run on the GPU.
    host_path: Mutex<Option<String>>,
}

impl ThisProcess {
    fn new() -> Self {
        let (hip, _) =
            urhip_rocm::find_hip(Places::of_this_process()).unwrap_or_else(|missing| panic!("{missing}"));
        Self { hip: (hip.opened.path.clone(), hip.version.0), host_path: Mutex::default() }
    }
}

impl Process for ThisProcess {
    fn memory(&self, _: Range<usize>) -> Result<urhip_math::Memory, String> {
        Ok(urhip_math::Memory::Device)
    }

    fn hip(&self) -> (&Path, i32) {
        (&self.hip.0, self.hip.1)
    }

    fn cpu_function(&self, _: &CStr) -> Option<NonNull<c_void>> {
        None
    }

    fn note_host_path(&self, reason: &str) {
        *self.host_path.lock().unwrap() = Some(reason.into());
    }
}

/// The stream of a native command.
struct HipStream<'a> {
    gpu: &'a Gpu,
    hip: &'a Driver,
    native: usize,
    /// Kept until the queue has finished.
    retired: &'a RefCell<Vec<Box<dyn Send>>>,
}

/// It lives as long as the process.
struct Scratch(usize);

impl Allocation for Scratch {
    fn address(&self) -> usize {
        self.0
    }
}

impl Stream for HipStream<'_> {
    fn native(&self) -> usize {
        self.native
    }

    fn gpu(&self) -> usize {
        Call::in_hip("hipGetDevice").make(&[])
    }

    fn processor(&self) -> urhip_math::Result<String> {
        Ok(self.gpu.text(UR_DEVICE_INFO_VERSION))
    }

    fn may_reuse_workspaces(&self) -> bool {
        true
    }

    unsafe fn copy(&self, to: Rows, from: Rows) -> urhip_math::Result {
        for row in 0..to.count {
            let [target, source] = [to, from].map(|rows| rows.address + row * rows.pitch);
            const BY_THE_POINTERS: usize = 4;
            self.hip.named("hipMemcpyAsync").with(&[target, source, to.width, BY_THE_POINTERS, self.native]);
        }
        Ok(())
    }

    unsafe fn fill(&self, rows: Rows, pattern: &[u8]) -> urhip_math::Result {
        let row = pattern.repeat(rows.width / pattern.len());
        // SAFETY: the caller vouches for the rows, and the source lives until the copies are done.
        unsafe { self.copy(rows, Rows { address: row.as_ptr() as usize, pitch: 0, ..rows }) }?;
        self.wait()
    }

    fn wait(&self) -> urhip_math::Result {
        self.hip.finish.with(&[self.native]);
        Ok(())
    }

    fn allocate(&self, bytes: usize) -> urhip_math::Result<Box<dyn Allocation>> {
        Ok(Box::new(Scratch(self.hip.allocate.make(&[bytes]))))
    }

    fn retire(&self, resource: Box<dyn Send>) {
        self.retired.borrow_mut().push(resource);
    }

    fn reclaiming(&self, attempt: &mut dyn FnMut() -> urhip_math::Result) -> urhip_math::Result {
        attempt()
    }
}
