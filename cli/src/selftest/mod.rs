//! `urhip selftest`. The cases run in other processes, so that a crash or a hang costs only its own case.

mod forward;
mod math;
mod parts;
mod privacy;
mod report;
mod speed;
mod supervise;
mod worker;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use parts::{PARTS, Part};
use privacy::Privacy;
use report::{GpuReport, PartReport, Report};
use supervise::Supervisor;

#[derive(clap::Args)]
pub struct Options {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Test this GPU alone, counting from 0
    #[arg(long, value_name = "N")]
    gpu: Option<usize>,
    /// Run only the cases whose names, such as `atomics::every_operation_...`, start with one of these
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    only: Vec<String>,
    /// How long to repeat each case that a GPU could pass by luck
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    seconds: u16,
    /// Take a case to hang when it has run this much longer
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// The oneAPI installation [default: the one that this shell uses]
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
    /// Be one of the other processes: run these cases, or with none describe the machine
    #[arg(long, value_name = "CASE", num_args = 0.., hide = true)]
    worker: Option<Vec<String>>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    if let Some(cases) = &options.worker {
        worker::run(options, cases);
        return Ok(ExitCode::SUCCESS);
    }
    let plan = plan(&options.only)?;
    let (supervisor, privacy) = (Supervisor::new(options)?, Privacy::new(options.prefix.as_deref()));
    let mut report = Report::new();
    match supervisor.describe_machine() {
        Err(cause) => report.error = Some(privacy.scrub(&cause)),
        Ok(machine) => {
            let count = machine.gpus.len();
            ensure!(options.gpu.is_none_or(|gpu| gpu < count), "--gpu must be below {count}");
            for (index, gpu) in machine.gpus.into_iter().enumerate() {
                if options.gpu.is_none_or(|chosen| chosen == index) {
                    progress(&format!("Testing GPU {index}, {}\n", gpu.name));
                    let parts = test_gpu(&supervisor, index, &plan, &privacy);
                    report.gpus.push(GpuReport::new(index, gpu, parts));
                }
            }
            report.software = Some(machine.software);
        }
    }
    report.conclude();
    let text = if options.json { serde_json::to_string_pretty(&report)? } else { report.to_string() };
    writeln!(std::io::stdout(), "{text}")?;
    Ok(if report.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Each part that has cases to run, with their names.
type Plan = Vec<(&'static Part, Vec<&'static str>)>;

fn plan(only: &[String]) -> Result<Plan> {
    let all = || PARTS.iter().flat_map(|parts| *parts);
    for start in only {
        ensure!(
            all().flat_map(|part| part.cases).any(|case| case.name.starts_with(start)),
            "no case starts with {start:?}; the parts are {}",
            Vec::from_iter(all().map(|part| part.name)).join(", ")
        );
    }
    let is_chosen = |name: &&str| only.is_empty() || only.iter().any(|start| name.starts_with(start));
    let chosen =
        |part: &'static Part| (part, part.cases.iter().map(|case| case.name).filter(is_chosen).collect());
    Ok(all().map(chosen).filter(|(_, cases): &(_, Vec<_>)| !cases.is_empty()).collect())
}

fn test_gpu(supervisor: &Supervisor, gpu: usize, plan: &Plan, privacy: &Privacy) -> Vec<PartReport> {
    let test = |(number, (part, cases)): (usize, &(&Part, Vec<&'static str>))| {
        progress(&format!("[{number:2}/{}] {:14}", plan.len(), part.name));
        let mut report = PartReport::new(part.name);
        supervisor.run_part(gpu, part, cases, |name, outcome, duration| {
            progress(outcome.mark());
            report.add(name, outcome, duration, privacy);
        });
        progress("\n");
        report
    };
    (1..).zip(plan).map(test).collect()
}

/// The test goes on if nobody is listening.
fn progress(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}
