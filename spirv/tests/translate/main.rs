//! The translator by itself, on modules in SPIR-V's assembly language.

mod damage;
mod expected;
mod library;
mod modules;

use std::fs;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use urhip_spirv::{Error, Module, Source, Specialization, Target};

const HEADER: &str = "OpMemoryModel Physical64 OpenCL\nOpEntryPoint Kernel %kernel \"k\"\n";
const TYPES: &str = "%void = OpTypeVoid\n%int = OpTypeInt 32 0\n%two = OpConstant %int 2\n%signature = OpTypeFunction %void\n";

fn pipe(tool: &str, arguments: &[&str], input: &str) -> Vec<u8> {
    let mut command = Command::new(tool);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child =
        command.spawn().unwrap_or_else(|cause| panic!("{tool}: {cause}: run `scripts/setup tools`"));
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}\n{input}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn assemble(text: &str) -> Vec<u8> {
    pipe("spirv-as", &["--target-env", "spv1.4", "-o", "-", "-"], text)
}

fn link(binaries: &[&[u8]], specialization: &Specialization) -> Result<Module, Error> {
    Module::link(&Vec::from_iter(binaries.iter().map(|binary| Source { binary, specialization })))
}

fn read(binary: &[u8]) -> Result<Module, Error> {
    link(&[binary], &Specialization::new())
}

fn target(wave_size: u32) -> Target {
    Target::new(if wave_size == 64 { "gfx90a" } else { "gfx1100" }, wave_size)
}

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

/// The name and the binary of each module in `in/`.
static INPUTS: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| {
    let mut paths =
        Vec::from_iter(fs::read_dir(folder("tests/in")).unwrap().map(|entry| entry.unwrap().path()));
    paths.sort();
    let name = |path: &PathBuf| path.file_stem().unwrap().to_str().unwrap().to_owned();
    paths.iter().map(|path| (name(path), assemble(&fs::read_to_string(path).unwrap()))).collect()
});

fn input(name: &str) -> &'static [u8] {
    &INPUTS.iter().find(|(own, _)| own == name).unwrap().1
}
