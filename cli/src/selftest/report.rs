//! The report, as JSON and as text to paste into an issue.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::parts::{BATCHED_SPEED, BATCHING, Outcome, SPEED};
use super::privacy::Privacy;
use super::speed::Times;
use super::worker::{Identity, Software};

/// The variables that change how HIP or the adapter uses a GPU, and whose values are numbers.
const SETTINGS: [&str; 11] = [
    "AMD_DIRECT_DISPATCH",
    "AMD_SERIALIZE_KERNEL",
    "GPU_MAX_HW_QUEUES",
    "HIP_FORCE_DEV_KERNARG",
    "HIP_HOST_COHERENT",
    "HSA_ENABLE_SDMA",
    "HSA_OVERRIDE_GFX_VERSION",
    "HSA_XNACK",
    "URHIP_CACHE_MB",
    "URHIP_DEVICE_ATOMICS",
    "URHIP_SUB_GROUP_SIZE",
];
/// For the geometric mean of the batched times over the unbatched. A smaller saving could be noise between two processes.
const PAYS_BELOW: f64 = 0.9;

#[derive(Serialize)]
pub struct Report {
    version: u32,
    pub ok: bool,
    urhip: &'static str,
    /// Why no GPU could be tested.
    pub error: Option<String>,
    pub software: Option<Software>,
    settings: BTreeMap<&'static str, String>,
    pub gpus: Vec<GpuReport>,
}

#[derive(Serialize)]
pub struct GpuReport {
    index: usize,
    #[serde(flatten)]
    identity: Identity,
    parts: Vec<PartReport>,
    speed: Vec<Speed>,
    /// None if it was not tried.
    batching_is_right: Option<bool>,
    batching_pays: Option<bool>,
}

#[derive(Serialize)]
pub struct PartReport {
    name: &'static str,
    cases: Vec<CaseReport>,
    #[serde(skip)]
    times: Vec<Times>,
}

#[derive(Serialize)]
struct CaseReport {
    name: String,
    outcome: Status,
    /// Why it failed or was skipped.
    detail: Option<String>,
    seconds: f64,
}

#[derive(Serialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Status {
    Passed,
    Failed,
    Skipped,
}

#[derive(Serialize)]
struct Speed {
    name: String,
    hip_us: f64,
    unbatched_us: f64,
    batched_us: Option<f64>,
}

impl Report {
    pub fn new() -> Self {
        let settings =
            SETTINGS.into_iter().filter_map(|name| Some((name, std::env::var(name).ok()?))).collect();
        let urhip = env!("CARGO_PKG_VERSION");
        Self { version: 1, ok: false, urhip, error: None, software: None, settings, gpus: Vec::new() }
    }

    pub fn conclude(&mut self) {
        self.ok = self.error.is_none() && self.count(Status::Failed) == 0;
    }

    fn count(&self, status: Status) -> usize {
        self.gpus.iter().flat_map(|gpu| &gpu.parts).map(|part| part.count(status)).sum()
    }
}

impl GpuReport {
    pub fn new(index: usize, identity: Identity, parts: Vec<PartReport>) -> Self {
        let part = |name| parts.iter().find(|part| part.name == name);
        let times = |name| part(name).map_or(&[][..], |part| &part.times);
        let speed = Vec::from_iter(times(SPEED).iter().enumerate().map(|(row, unbatched)| Speed {
            name: unbatched.name.clone(),
            hip_us: unbatched.hip_us,
            unbatched_us: unbatched.urhip_us,
            batched_us: times(BATCHED_SPEED).get(row).map(|batched| batched.urhip_us),
        }));
        let tried = part(BATCHING).filter(|part| part.count(Status::Skipped) < part.cases.len());
        let has_failed = |name| part(name).is_some_and(|part| part.count(Status::Failed) > 0);
        let batching_is_right = tried.map(|_| !has_failed(BATCHING) && !has_failed(BATCHED_SPEED));
        let ratios = speed.iter().filter_map(|row| Some(row.batched_us? / row.unbatched_us));
        let mean = ratios.reduce(|one, other| one * other).map(|all| all.powf(1.0 / speed.len() as f64));
        let batching_pays = mean.filter(|_| batching_is_right == Some(true)).map(|mean| mean < PAYS_BELOW);
        Self { index, identity, parts, speed, batching_is_right, batching_pays }
    }
}

impl PartReport {
    pub fn new(name: &'static str) -> Self {
        Self { name, cases: Vec::new(), times: Vec::new() }
    }

    pub fn add(&mut self, name: &str, outcome: Outcome, duration: Duration, privacy: &Privacy) {
        let (outcome, detail) = match outcome {
            Outcome::Passed => (Status::Passed, None),
            Outcome::Timed(times) => {
                self.times = times;
                (Status::Passed, None)
            }
            Outcome::Skipped(reason) => (Status::Skipped, Some(privacy.scrub(&reason))),
            Outcome::Failed(cause) => (Status::Failed, Some(privacy.scrub(&cause))),
        };
        let seconds = duration.as_millis() as f64 / 1e3;
        self.cases.push(CaseReport { name: name.into(), outcome, detail, seconds });
    }

    fn count(&self, status: Status) -> usize {
        self.cases.iter().filter(|case| case.outcome == status).count()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "urhip {} self-test", self.urhip)?;
        if let Some(error) = &self.error {
            return write!(
                out,
                "\nNo GPU was tested: {error}\n`urhip run -- urhip doctor` checks each link to the GPU."
            );
        }
        if let Some(Software { oneapi, hip, hip_file, linux, is_virtual }) = &self.software {
            writeln!(out, "oneAPI {oneapi} layout, HIP {hip} ({hip_file}), Linux {linux}")?;
            if *is_virtual {
                writeln!(out, "This is the virtual GPU, not AMD hardware. Its times are the interpreter's.")?;
            }
        }
        self.settings.iter().try_for_each(|(name, value)| writeln!(out, "{name}={value}"))?;
        self.gpus.iter().try_for_each(|gpu| write!(out, "\n{gpu}"))?;
        let [passed, failed, skipped] =
            [Status::Passed, Status::Failed, Status::Skipped].map(|status| self.count(status));
        write!(
            out,
            "\n{}: {passed} passed, {failed} failed, {skipped} skipped.",
            if self.ok { "OK" } else { "FAILED" }
        )
    }
}

impl fmt::Display for GpuReport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "GPU {}: {}, {}", self.index, self.identity.name, self.identity.architecture)?;
        self.parts.iter().try_for_each(|part| write!(out, "{part}"))?;
        if !self.speed.is_empty() {
            writeln!(out, "\n{:40}{:>10}{:>10}{:>10}", "microseconds for", "raw HIP", "urhip", "batched")?;
        }
        for Speed { name, hip_us, unbatched_us, batched_us } in &self.speed {
            let batched = batched_us.map_or(String::new(), |time| format!("{time:10.2}"));
            writeln!(out, "{name:40}{hip_us:10.2}{unbatched_us:10.2}{batched}")?;
        }
        let verdict = match (self.batching_is_right, self.batching_pays) {
            (None, _) => return Ok(()),
            (Some(false), _) => "FAILS under this HIP. Set URHIP_BATCH=0",
            (Some(true), None) => "is right under this HIP",
            (Some(true), Some(true)) => "is right under this HIP, and pays",
            (Some(true), Some(false)) => "is right under this HIP, but does not pay for these launches",
        };
        writeln!(out, "\nBatching {verdict}.")
    }
}

impl fmt::Display for PartReport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let verdict = match (self.count(Status::Failed), self.count(Status::Passed)) {
            (1.., _) => "FAILED",
            (_, 0) => "skipped",
            _ => "ok",
        };
        let seconds: f64 = self.cases.iter().map(|case| case.seconds).sum();
        let (passed, all) = (self.count(Status::Passed), self.cases.len());
        writeln!(out, "{verdict:7}  {:13}  {passed:2} of {all:2} passed in {seconds:4.1} s", self.name)?;
        let mut reasons = Vec::new();
        for CaseReport { name, outcome, detail, .. } in &self.cases {
            let Some(detail) = detail else { continue };
            if *outcome == Status::Failed {
                writeln!(out, "{:9}{name}", "")?;
                detail.lines().try_for_each(|line| writeln!(out, "{:11}{line}", ""))?;
            } else if !reasons.contains(&detail) {
                reasons.push(detail);
                writeln!(out, "{:9}skipped: {detail}", "")?;
            }
        }
        Ok(())
    }
}
