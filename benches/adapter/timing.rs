//! How a case is measured and reported.

use std::time::Instant;

use urhip_conformance::Gpu;
use urhip_conformance::native::Driver;

/// One measurement of one side of a case.
pub type Trial<'a> = &'a dyn Fn() -> f64;

pub struct Bench {
    pub gpu: Gpu,
    pub driver: Driver,
    /// The driver's own stream, and its own copy of the kernels.
    pub stream: usize,
    pub module: usize,
    /// The virtual GPU gets less work.
    pub small: bool,
    only: Option<String>,
}

impl Bench {
    pub fn new(small: bool, only: Option<String>) -> Self {
        let gpu = Gpu::open_unwatched();
        let driver = Driver::open(&gpu);
        let (stream, module) = (driver.stream(), driver.module(&gpu));
        Self { gpu, driver, stream, module, small, only }
    }

    pub fn function(&self, name: &str) -> usize {
        self.driver.function(self.module, name)
    }

    /// Waits for the driver's stream.
    pub fn finish(&self) {
        self.driver.finish.with(&[self.stream]);
    }

    pub fn wants(&self, case: &str) -> bool {
        self.only.as_ref().is_none_or(|part| case.contains(part))
    }

    /// Reports the median of each side.
    pub fn case(&self, name: &str, unit: &str, adapter: Trial, driver: Option<Trial>) {
        self.case_with_runs(31, name, unit, adapter, driver);
    }

    pub fn case_with_runs(&self, runs: usize, name: &str, unit: &str, adapter: Trial, driver: Option<Trial>) {
        if !self.wants(name) {
            return;
        }
        let runs = if self.small { runs.min(3) } else { runs };
        let warm_up = runs.min(3) - 1;
        // The sides alternate, so that any drift meets both.
        let (ours, floor): (Vec<_>, Vec<_>) =
            (0..warm_up + runs).map(|_| (adapter(), driver.map(|trial| trial()))).unzip();
        self.report(
            name,
            unit,
            ours[warm_up..].to_vec(),
            floor[warm_up..].iter().flatten().copied().collect(),
        );
    }

    pub fn report(&self, name: &str, unit: &str, ours: Vec<f64>, driver: Vec<f64>) {
        let median = |mut values: Vec<f64>| {
            values.sort_by(f64::total_cmp);
            values.get(values.len() / 2).map_or_else(String::new, |value| format!("{value:.4}"))
        };
        println!("{name}\t{unit}\t{}\t{}", median(ours), median(driver));
    }
}

/// The microseconds that `work` takes for each of its `count` steps.
pub fn microseconds(count: usize, work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e6 / count as f64
}

/// The gigabytes a second at which `work` moves these bytes.
pub fn bandwidth(bytes: usize, work: impl FnOnce()) -> f64 {
    1e-3 / microseconds(bytes, work)
}
