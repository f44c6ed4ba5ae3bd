//! The `urhip` command.

mod architectures;
mod check;
mod compile;
mod device_libraries;
mod doctor;
mod flags;
mod gpus;
mod install;
mod libraries;
mod oneapi;
mod output;
mod product;
mod rocm;
mod run;
mod selftest;
mod setup;
mod staging;
mod table;
mod trace;

use std::process::ExitCode;

use clap::Parser;

/// Runs stock oneAPI's SYCL programs on AMD GPUs, or on a virtual one.
#[derive(Parser)]
#[command(name = "urhip", version)]
enum Command {
    /// Run a program with the adapter visible to its loader
    Run(run::Options),
    /// Compile the kernels of programs and libraries into the cache, and list their registers and occupancy
    Compile(compile::Options),
    /// List the GPUs that the virtual GPU can be
    Architectures,
    /// Sum up timelines: time by kernel, bandwidth by direction, idle GPUs and the longest waits
    Trace(trace::Options),
    /// Check the whole chain from oneAPI to each AMD GPU, and name the cure for what fails
    Doctor(doctor::Options),
    /// Test each AMD GPU for about two minutes, and print a report to paste into an issue
    Selftest(selftest::Options),
    /// Fetch a HIP for the virtual GPU, and ROCm's device libraries, into your cache
    Setup,
    /// Print the icpx flags that compile ahead of time for AMD GPUs
    Flags(flags::Options),
    /// Put the adapter where a oneAPI installation's loader looks
    Install(install::Options),
    /// Undo `urhip install`
    Uninstall(install::Options),
    #[command(name = doctor::SERVE_COMGR, hide = true)]
    ServeComgr {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<std::ffi::OsString>,
    },
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(options) => Ok(run::run(&options)),
        Command::Compile(options) => compile::run(&options),
        Command::Architectures => Ok(announce(architectures::list())),
        Command::Trace(options) => trace::run(&options),
        Command::Doctor(options) => doctor::run(&options),
        Command::Selftest(options) => selftest::run(&options),
        Command::Setup => setup::run().map(announce),
        Command::Flags(options) => flags::run(&options).map(announce),
        Command::Install(options) => install::install(&options).map(announce),
        Command::Uninstall(options) => install::uninstall(&options).map(announce),
        Command::ServeComgr { arguments } => urhip_compiler::serve(&arguments),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("urhip: {error:#}");
        ExitCode::FAILURE
    })
}

fn announce(what_was_done: String) -> ExitCode {
    println!("{what_was_done}");
    ExitCode::SUCCESS
}
