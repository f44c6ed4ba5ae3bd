//! The `urhip` command.

mod libraries;
mod product;
mod run;
mod staging;

use std::process::ExitCode;

use clap::Parser;

/// Runs stock oneAPI's SYCL programs on AMD GPUs, or on a virtual one.
#[derive(Parser)]
#[command(name = "urhip", version)]
enum Command {
    /// Run a program with the adapter visible to its loader
    Run(run::Options),
}

fn main() -> ExitCode {
    match Command::parse() {
        Command::Run(options) => run::run(&options),
    }
}
