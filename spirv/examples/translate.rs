//! Prints the LLVM IR of each kernel of a SPIR-V file. Given a folder, translates every file in it, and counts the
//! kernels by their outcome.
//!
//!     cargo run --release -p urhip-spirv --example translate -- FILE|FOLDER [PROCESSOR WAVE_SIZE]

use std::collections::BTreeMap;
use std::error::Error as StdError;
use std::path::Path;
use std::{env, fs};

use urhip_spirv::{Error, Module, Options, Source, Target, Translation};

fn translate(binary: &[u8], target: &Target) -> Vec<Result<Translation, Error>> {
    match Module::link(&[Source { binary, specialization: &BTreeMap::new() }]) {
        Ok(module) => {
            module.kernels().keys().map(|name| module.translate(name, target, Options::default())).collect()
        }
        Err(cause) => vec![Err(cause)],
    }
}

fn main() -> Result<(), Box<dyn StdError>> {
    let arguments = Vec::from_iter(env::args().skip(1));
    let (path, target) = match &arguments[..] {
        [path] => (Path::new(path), Target::new("gfx90a", 64)),
        [path, processor, wave] => (Path::new(path), Target::new(processor, wave.parse()?)),
        _ => return Err("usage: translate FILE|FOLDER [PROCESSOR WAVE_SIZE]".into()),
    };
    if !path.is_dir() {
        for translation in translate(&fs::read(path)?, &target) {
            println!(
                "{}",
                translation.map_or_else(|cause| format!("; {cause}"), |translation| translation.ir)
            );
        }
        return Ok(());
    }
    let mut counts = BTreeMap::<String, usize>::new();
    for file in fs::read_dir(path)? {
        *counts.entry("modules".into()).or_default() += 1;
        for translation in translate(&fs::read(file?.path())?, &target) {
            let outcome = match translation {
                Ok(_) => "kernels translated".into(),
                Err(Error::InKernel { cause, .. }) => format!("kernels refused: {cause}"),
                Err(cause) => format!("modules refused: {cause}"),
            };
            *counts.entry(outcome).or_default() += 1;
        }
    }
    counts.iter().for_each(|(outcome, count)| println!("{count:7} {outcome}"));
    Ok(())
}
