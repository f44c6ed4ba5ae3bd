//! The virtual GPU's results beside those of oneAPI's OpenCL CPU device, for the same SYCL source, and its
//! reports of a SYCL program's mistakes.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use urhip_conformance::{Run, compile, paths};

/// How the compiler treats floats.
#[derive(Clone, Copy, PartialEq)]
enum Model {
    /// Keeps denormals, infinities and NaNs, and leaves each operation as it is written.
    Precise,
    /// icpx's default, which flushes denormals and rearranges even the math library's arithmetic.
    Fast,
}

/// In place of the default, which is the virtual GPU's own code.
const SPIRV: &str = "--targets=spirv";

fn program(flags: &[&str], model: Model) -> PathBuf {
    let precise = ["-fp-model=precise", "-ffp-contract=off", "-DPRECISE"];
    let source = paths::root().join("conformance/sycl/interpreter/everything.cpp");
    compile::sycl(&source, &[flags, if model == Model::Precise { &precise } else { &[] }].concat())
}

/// One line of the program's output.
struct Case {
    format: Option<Format>,
    ulps: u64,
    values: Vec<String>,
}

fn results(run: Run, program: PathBuf) -> BTreeMap<String, Case> {
    let case = |line: &str| {
        let [name, kind, ulps, values] = Vec::from_iter(line.split('\t'))[..] else {
            panic!("not a case: {line}")
        };
        let values = values.split_whitespace().map(str::to_owned).collect();
        (name.to_owned(), Case { format: Format::named(kind), ulps: ulps.parse().expect("a bound"), values })
    };
    run.program(program, &[]).succeeded().stdout.lines().map(case).collect()
}

static ON_CPU: LazyLock<BTreeMap<String, Case>> = LazyLock::new(|| {
    let run = Run::new()
        .without_gpu()
        .env("ONEAPI_DEVICE_SELECTOR", "opencl:cpu")
        .env("OCL_ICD_FILENAMES", paths::installed("oneapi/lib/intel-ocl-cpu/libintelocl.so"));
    results(run, program(&[SPIRV, "-O2"], Model::Precise))
});

/// The bits of a floating-point type.
#[derive(Clone, Copy)]
struct Format {
    exponent: i32,
    fraction: i32,
}

impl Format {
    fn named(name: &str) -> Option<Self> {
        let (exponent, fraction) = match name {
            "f16" => (5, 10),
            "f32" => (8, 23),
            "f64" => (11, 52),
            _ => return None,
        };
        Some(Self { exponent, fraction })
    }

    /// A float's place among the floats of its type, or `None` for a NaN.
    fn rank(self, bits: &str) -> Option<i128> {
        let bits = i128::from_str_radix(bits, 16).expect("a float's bits");
        let magnitude = bits % (1 << (self.exponent + self.fraction));
        let infinity = ((1 << self.exponent) - 1) << self.fraction;
        (magnitude <= infinity).then_some(if magnitude == bits { magnitude } else { -magnitude })
    }

    fn is_normal(self, rank: i128) -> bool {
        rank.abs() >> self.fraction != 0
    }

    /// Takes a denormal for zero.
    fn value(self, rank: i128) -> f64 {
        let exponent = (rank.abs() >> self.fraction) as i32 - ((1 << (self.exponent - 1)) - 1);
        let significand = 1.0 + (rank.abs() % (1 << self.fraction)) as f64 / 2f64.powi(self.fraction);
        if self.is_normal(rank) { rank.signum() as f64 * significand * 2f64.powi(exponent) } else { 0.0 }
    }
}

impl Case {
    fn agree(&self, gpu: &str, cpu: &str, model: Model) -> bool {
        let Some(format) = self.format else { return gpu == cpu };
        let (Some(gpu), Some(cpu)) = (format.rank(gpu), format.rank(cpu)) else {
            return format.rank(gpu) == format.rank(cpu);
        };
        if gpu.abs_diff(cpu) <= self.ulps.into() {
            return true;
        }
        // SYCL gives the fast model no bounds. What is exact must stay so, and the rest must keep half its digits.
        let (gpu, cpu) = (format.value(gpu), format.value(cpu));
        let slack = if self.ulps == 0 { 0.0 } else { cpu.abs().max(1.0) / 2f64.powi(format.fraction / 2) };
        model == Model::Fast && (gpu - cpu).abs() <= slack
    }
}

fn assert_matches_cpu(flags: &[&str], model: Model, seed: u64) {
    let on_gpu = results(Run::new().seed(seed), program(flags, model));
    if model == Model::Precise {
        assert!(on_gpu.keys().eq(ON_CPU.keys()), "the devices ran different cases");
    }
    assert!(on_gpu.contains_key("stream"), "the last case is missing");
    let mut differences = Vec::new();
    for (name, case) in &on_gpu {
        let expected = &ON_CPU[name].values;
        assert_eq!(case.values.len(), expected.len(), "{name}");
        let pairs = case.values.iter().zip(expected).enumerate();
        let mut wrong = pairs.filter(|(_, (gpu, cpu))| !case.agree(gpu, cpu, model));
        if let Some((index, (gpu, cpu))) = wrong.next() {
            differences.push(format!("{name}: [{index}] is {gpu}, not {cpu}; {} more differ", wrong.count()));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn unoptimised_code_matches_the_cpu_device() {
    assert_matches_cpu(&["-O0"], Model::Precise, 1);
}

#[test]
fn code_at_o1_matches_the_cpu_device() {
    assert_matches_cpu(&["-O1"], Model::Precise, 2);
}

#[test]
fn code_at_o2_in_the_default_float_model_matches_the_cpu_device() {
    assert_matches_cpu(&["-O2"], Model::Fast, 3);
}

#[test]
fn code_at_o3_matches_the_cpu_device() {
    assert_matches_cpu(&["-O3"], Model::Precise, 4);
}

#[test]
fn unoptimised_spirv_matches_the_cpu_device() {
    assert_matches_cpu(&[SPIRV, "-O0"], Model::Precise, 5);
}

#[test]
fn spirv_at_o2_matches_the_cpu_device() {
    assert_matches_cpu(&[SPIRV, "-O2"], Model::Precise, 6);
}

#[track_caller]
fn assert_reported(mistake: &str, phrases: &[&str]) {
    for program in [program(&["-O2"], Model::Fast), program(&[SPIRV, "-O2"], Model::Precise)] {
        let outcome = Run::new().program(program, &[mistake]);
        assert_eq!(outcome.status.code(), Some(134), "{outcome:?}");
        for phrase in phrases {
            assert!(outcome.stderr.contains(phrase), "no {phrase:?} in:\n{}", outcome.stderr);
        }
    }
}

#[test]
fn an_overrun_names_the_kernel_the_work_item_and_the_allocation() {
    let phrases = [
        "invalid read of 4 bytes at 0x",
        "kernel:    mistakes::Increment<int>\n",
        "work-item: [199, 0, 0], which is [99, 0, 0] of work-group [1, 0, 0]",
        "0 bytes after the allocation of 796 bytes at 0x",
    ];
    assert_reported("overrun", &phrases);
}

#[test]
fn no_cache_hides_the_use_of_freed_memory() {
    assert_reported("freed", &["mistakes::Increment<int>", "into the freed allocation of 800 bytes"]);
}

#[test]
fn a_failed_assert_prints_its_text_and_names_the_kernel() {
    let phrases = ["item.get_global_id(0) != forbidden", "kernel:    mistakes::Require\n", "[123, 0, 0]"];
    assert_reported("assert", &phrases);
}
