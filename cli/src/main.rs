//! The `urhip` command.

mod doctor;
mod install;
mod libraries;
mod oneapi;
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
    /// Check the whole chain from oneAPI to each AMD GPU, and name the cure for what fails
    Doctor(doctor::Options),
    /// Put the adapter where a oneAPI installation's loader looks
    Install(install::Options),
    /// Undo `urhip install`
    Uninstall(install::Options),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(options) => Ok(run::run(&options)),
        Command::Doctor(options) => doctor::run(&options),
        Command::Install(options) => install::install(&options).map(announce),
        Command::Uninstall(options) => install::uninstall(&options).map(announce),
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
