//! LLVM's assembler and disassembler for gfx90a.

use std::io::Write;
use std::process::{Command, Stdio};

/// What `command` prints, given `input`.
pub fn filter(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.unwrap_or_else(|error| panic!("{command:?}: {error}; run scripts/setup tools"));
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    assert!(output.status.success(), "{command:?}:\n{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

pub fn object(source: &str) -> Vec<u8> {
    let options = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-filetype=obj"];
    filter(Command::new("llvm-mc-19").args(options), source.as_bytes())
}

pub fn assemble(source: &str) -> Vec<u32> {
    let code =
        filter(Command::new("llvm-objcopy-19").args(["-Obinary", "-j.text", "-", "-"]), &object(source));
    code.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
}

/// One line of a disassembly.
#[derive(Debug)]
pub struct Line {
    pub address: usize,
    pub text: String,
    pub words: Vec<u32>,
}

impl Line {
    /// Without a suffix for the encoding.
    pub fn mnemonic(&self) -> &str {
        let word = self.text.split(' ').next().unwrap();
        ["_e32", "_e64", "_sdwa", "_dpp"].iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word)
    }
}

pub fn disassemble(object: &[u8]) -> Vec<Line> {
    let listing = filter(Command::new("llvm-objdump-19").args(["-dz", "--mcpu=gfx90a", "-"]), object);
    let line = |line: &str| {
        let (text, comment) = line.strip_prefix('\t')?.rsplit_once("// ")?;
        let (address, words) = comment.split_once(": ")?;
        Some(Line {
            address: usize::from_str_radix(address, 16).unwrap(),
            text: text.trim().to_owned(),
            words: words.split(' ').map_while(|word| u32::from_str_radix(word, 16).ok()).collect(),
        })
    };
    String::from_utf8_lossy(&listing).lines().filter_map(line).collect()
}
