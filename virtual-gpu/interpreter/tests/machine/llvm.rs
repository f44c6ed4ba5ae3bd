//! LLVM's assembler and disassembler.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};

use urhip_interpreter::Target;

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

fn object(target: &Target, wave_size: u32, source: &str) -> Vec<u8> {
    let (cpu, waves) = (format!("-mcpu={}", target.name), format!("-mattr=+wavefrontsize{wave_size}"));
    let options = ["-triple=amdgcn-amd-amdhsa", &cpu, &waves, "-filetype=obj"];
    filter(Command::new("llvm-mc-19").args(options), source.as_bytes())
}

pub fn assemble(target: &Target, wave_size: u32, source: &str) -> Vec<u32> {
    let object = object(target, wave_size, source);
    let code = filter(Command::new("llvm-objcopy-19").args(["-Obinary", "-j.text", "-", "-"]), &object);
    code.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
}

/// One line of a disassembly.
#[derive(Debug)]
pub struct Line {
    pub text: String,
    pub words: Vec<u32>,
}

impl Line {
    /// Without a suffix for the encoding.
    pub fn mnemonic(&self) -> String {
        let bare = |part: &str| {
            let word = part.split(' ').next().unwrap();
            ["_dpp", "_sdwa", "_e32", "_e64"]
                .iter()
                .fold(word, |word, suffix| word.trim_end_matches(suffix))
                .to_owned()
        };
        Vec::from_iter(self.text.split(" :: ").map(bare)).join(" :: ")
    }
}

/// The instructions of an assembly listing that shows encodings. A byte that the linker fills in reads as zero.
pub fn encoded_lines(listing: &[u8]) -> Vec<Line> {
    let line = |line: &str| {
        let (text, bytes) = line.strip_prefix('\t')?.split_once("; encoding: [")?;
        let byte =
            |byte: &str| byte.strip_prefix("0x").map_or(0, |hex| u8::from_str_radix(&hex[..2], 16).unwrap());
        let bytes = Vec::from_iter(bytes.split(',').map(byte));
        let words = bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
        Some(Line { text: text.trim().to_owned(), words })
    };
    String::from_utf8_lossy(listing).lines().filter_map(line).collect()
}

/// The instruction at the start of each of `encodings`, where the disassembler finds one.
pub fn disassemble_each(target: &Target, encodings: &BTreeSet<Vec<u32>>) -> Vec<Line> {
    // Whatever it makes of the later words, it is back in step after the padding.
    const WORDS: usize = 5;
    const NO_OPERATION: u32 = 0xbf80_0000;
    let padded =
        encodings.iter().flat_map(|words| words.iter().copied().chain([NO_OPERATION; WORDS]).take(WORDS));
    let object =
        object(target, target.wave_size, &String::from_iter(padded.map(|word| format!(".long {word}\n"))));
    let cpu = format!("--mcpu={}", target.name);
    let listing = filter(Command::new("llvm-objdump-19").args(["-dz", &cpu, "-"]), &object);
    let line = |line: &str| {
        let (text, comment) = line.strip_prefix('\t')?.rsplit_once("// ")?;
        let (address, words) = comment.split_once(": ")?;
        let is_first = usize::from_str_radix(address, 16).unwrap().is_multiple_of(4 * WORDS);
        (is_first && !text.starts_with(".long") && !text.contains("Invalid immediate")).then(|| Line {
            text: text.trim().to_owned(),
            words: words.split(' ').map_while(|word| u32::from_str_radix(word, 16).ok()).collect(),
        })
    };
    String::from_utf8_lossy(&listing).lines().filter_map(line).collect()
}
