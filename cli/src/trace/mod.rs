//! `urhip trace`: sums up timelines, as a profiler's first page does.

mod busy;
mod read;
mod summary;
mod text;

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use self::summary::Totals;

#[derive(clap::Args)]
pub struct Options {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Timelines that `urhip run --trace` wrote, such as one for each MPI rank; - is the standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let mut totals = Totals::default();
    for path in &options.files {
        let name = path.display().to_string();
        open(path)
            .and_then(|file| totals.add_file(&name, file))
            .with_context(|| format!("cannot read {name}"))?;
    }
    let summary = totals.summary();
    let page =
        if options.json { serde_json::to_string_pretty(&summary)? + "\n" } else { text::page(&summary) };
    match io::stdout().write_all(page.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("cannot print the summary"),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn open(path: &Path) -> Result<Box<dyn Read>> {
    Ok(if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}
