//! `urhip architectures`: the GPUs that the virtual GPU can be.

use clap::builder::PossibleValuesParser;
use urhip_interpreter::{TARGETS, Target};

/// Accepts the name of any of them.
pub fn parser() -> PossibleValuesParser {
    PossibleValuesParser::new(TARGETS.iter().map(|target| target.name))
}

/// A line for each, which begins with its name.
pub fn list() -> String {
    let line = |target: &&Target| {
        let images = if target.has_images { "images" } else { "no images" };
        format!("{:9}{:24}waves of {}, {images}", target.name, target.card.name, target.wave_size)
    };
    Vec::from_iter(TARGETS.iter().map(line)).join("\n")
}
