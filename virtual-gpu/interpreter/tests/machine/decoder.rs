//! The decoders beside LLVM's disassembler.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use urhip_interpreter::{Description, Family, TARGETS, Target, describe};

use crate::llvm::{self, Line};

/// What the decoder makes of an instruction, once it has given it LLVM's name and length.
#[track_caller]
fn agreed(target: &'static Target, line: &Line) -> Description {
    let description = describe(target, &line.words);
    assert_eq!((&description.name, description.words), (&line.mnemonic(), line.words.len()), "{line:x?}");
    description
}

/// `scripts/test-architectures` goes through the others.
fn target_under_test() -> &'static Target {
    let name = std::env::var("URHIP_VIRTUAL_ARCH").ok().filter(|name| !name.is_empty());
    name.map_or(TARGETS[0], |name| Target::named(&name).expect("a virtual GPU"))
}

fn installed(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.deps").join(path)
}

/// One of ROCm's libraries, without its branches for other targets.
fn rocm_library(target: &Target, name: &str) -> Vec<u8> {
    let version = format!("oclc_isa_version_{}", &target.name["gfx".len()..]);
    let waves = format!("oclc_wavefrontsize64_{}", if target.wave_size == 64 { "on" } else { "off" });
    let files =
        [&version, &waves, name].map(|name| installed(&format!("device-libs/lib/amdgcn/bitcode/{name}.bc")));
    // The linker drops unused functions, except from a file that overrides.
    let overrides = files.iter().flat_map(|file| ["--override".as_ref(), file.as_os_str()]);
    let linked = llvm::filter(Command::new("llvm-link-19").arg(&files[0]).args(overrides), &[]);
    let library = llvm::filter(Command::new("opt-19").arg("-passes=sccp,simplifycfg"), &linked);
    if target.family != Family::Gfx12 {
        return library;
    }
    // It has no global wave sync, and the code generator stops at any use of that.
    let text = String::from_utf8(llvm::filter(&mut Command::new("llvm-dis-19"), &library)).unwrap();
    let kept = text.split_inclusive('\n').filter(|line| !line.contains("@llvm.amdgcn.ds.gws."));
    llvm::filter(&mut Command::new("llvm-as-19"), String::from_iter(kept).as_bytes())
}

/// Compiles every function of a library, called or not, with icpx's own code generator.
fn assert_all_supported(target: &'static Target, library: &str, bitcode: &[u8], at_least: usize) {
    let mut llc = Command::new(installed("oneapi/bin/compiler/llc"));
    llc.args(["-O1", &format!("-mcpu={}", target.name), "--show-mc-encoding"]);
    let mut lines = llvm::encoded_lines(&llvm::filter(&mut llc, bitcode));
    // The libraries have image functions for every target.
    lines.retain(|line| target.has_images || !line.text.starts_with("image_"));
    assert!(lines.len() >= at_least, "only {} instructions", lines.len());
    println!("{}, {library}: {} instructions", target.name, lines.len());
    let lacking = lines.iter().filter(|line| !agreed(target, line).supported);
    assert_eq!(BTreeSet::from_iter(lacking.map(Line::mnemonic)), BTreeSet::new());

    // The disassembler is older than the code generator, and cannot read operands that are halves of registers.
    let distinct = BTreeSet::from_iter(lines.into_iter().map(|line| line.words));
    let disassembled = llvm::disassemble_each(target, &distinct);
    assert!(disassembled.len() > distinct.len() * 3 / 4, "{} of {}", disassembled.len(), distinct.len());
    disassembled.iter().for_each(|line| _ = agreed(target, line));
}

#[test]
fn the_device_libraries_are_supported() {
    let target = target_under_test();
    assert_all_supported(target, "ocml", &rocm_library(target, "ocml"), 30_000);
    assert_all_supported(target, "ockl", &rocm_library(target, "ockl"), 10_000);
    let libspirv = "clc/remangled-l64-signed_char.libspirv-amdgcn-amd-amdhsa.bc";
    for (name, at_least) in [(libspirv, 100_000), ("devicelib-amdgcn-amd-amdhsa.bc", 100)] {
        assert_all_supported(
            target,
            name,
            &std::fs::read(installed("oneapi/lib").join(name)).unwrap(),
            at_least,
        );
    }
}

/// The bits that mark a format and how many they are, then the opcode's lowest bit and width.
type Format = (u32, u32, u32, u32);

const SHARED_FORMATS: [Format; 9] = [
    (0b10, 2, 23, 7),          // SOP2, and so SOPK
    (0b1_0111_1101, 9, 8, 8),  // SOP1
    (0b1_0111_1110, 9, 16, 7), // SOPC
    (0b1_0111_1111, 9, 16, 7), // SOPP
    (0b0, 1, 25, 6),           // VOP2
    (0b011_1111, 7, 9, 8),     // VOP1
    (0b011_1110, 7, 17, 8),    // VOPC
    (0b11_1010, 6, 15, 4),     // MTBUF
    (0b11, 2, 26, 4),          // Whatever is left
];

const GFX9_FORMATS: [Format; 6] = [
    (0b11_0000, 6, 18, 8),  // SMEM
    (0b11_0100, 6, 16, 10), // VOP3, and so VOP3P
    (0b11_0110, 6, 17, 8),  // DS
    (0b11_0111, 6, 14, 11), // FLAT, with its segment and two flags
    (0b11_1000, 6, 18, 7),  // MUBUF
    (0b11_1100, 6, 18, 7),  // MIMG
];

const GFX11_FORMATS: [Format; 8] = [
    (0b11_1101, 6, 18, 8),  // SMEM
    (0b11_0101, 6, 16, 10), // VOP3
    (0b11_0011, 6, 16, 10), // VOP3P, VINTERP and LDSDIR
    (0b11_0010, 6, 17, 9),  // VOPD, with both opcodes
    (0b11_0110, 6, 17, 9),  // DS, with the flag for the global data share
    (0b11_0111, 6, 16, 9),  // FLAT, with its segment
    (0b11_1000, 6, 18, 8),  // MUBUF
    (0b11_1100, 6, 18, 8),  // MIMG
];

const GFX12_FORMATS: [Format; 11] = [
    (0b11_1101, 6, 13, 6),   // SMEM
    (0b11_0101, 6, 16, 10),  // VOP3
    (0b11_0011, 6, 16, 10),  // VOP3P, VINTERP and VDSDIR
    (0b11_0010, 6, 17, 9),   // VOPD, with both opcodes
    (0b11_0110, 6, 18, 8),   // DS
    (0b1110_1100, 8, 14, 8), // VFLAT
    (0b1110_1101, 8, 14, 8), // VSCRATCH
    (0b1110_1110, 8, 14, 8), // VGLOBAL
    (0b11_0001, 6, 14, 8),   // VBUFFER
    (0b11_0100, 6, 14, 8),   // VIMAGE
    (0b11_1001, 6, 14, 8),   // VSAMPLE
];

/// Operands that some opcodes require, or that make an instruction longer.
const USUAL_OPERANDS: [u64; 18] = [
    0,
    // Vector registers as the sources.
    0x100,
    0x100 << 32,
    0x2_0100 << 32,
    0x402_0100 << 32,
    0x1800_0100 << 32 | 1 << 14,
    0x1c02_0100 << 32 | 1 << 14,
    // No scalar address.
    0x7f << 48,
    0x7c << 48,
    // Flags and channel masks.
    1 << 16,
    1 << 14,
    0x1100,
    0x8f80,
    0x7e,
    // A literal, and DPP with eight lanes.
    0xff,
    0xff << 32,
    0xe9,
    0x2_00e9 << 32,
];

/// No scalar address; channel masks, dimensions and flags of images; the work-group's barrier.
const GFX12_OPERANDS: [u64; 7] = [0x7c, 1 << 22, 1 << 22 | 1, 3 << 22, 15 << 22 | 0x10, 0xc1, 0xffff];

/// Every opcode of every format, with many choices of operands.
fn every_opcode(family: Family) -> Vec<u64> {
    let (formats, own_operands): (&[Format], &[u64]) = match family {
        Family::Gfx9 => (&GFX9_FORMATS, &[]),
        Family::Gfx11 => (&GFX11_FORMATS, &[]),
        Family::Gfx12 => (&GFX12_FORMATS, &GFX12_OPERANDS),
    };
    let mut random = fastrand::Rng::with_seed(1);
    let mut encodings = Vec::new();
    for &(mark, mark_width, low, width) in SHARED_FORMATS.iter().chain(formats) {
        let fixed = u64::from(u32::MAX << (32 - mark_width) | ((1 << width) - 1) << low);
        for opcode in 0..1 << width {
            // LLVM refuses most bits that an opcode does not use, so few are set.
            let sparse =
                (0..24).map(|round| (0..2 + round % 4).fold(u64::MAX, |bits, _| bits & random.u64(..)));
            let first = u64::from(mark << (32 - mark_width) | opcode << low);
            let chosen = USUAL_OPERANDS.iter().chain(own_operands).copied();
            encodings.extend(chosen.chain(sparse).map(|operands| first | operands & !fixed));
        }
    }
    encodings
}

/// Opcodes in AMD's definitions of gfx11 and gfx12 that LLVM 19 does not know for both.
const NEWER_THAN_LLVM: [&str; 3] = ["v_swap_b16", "v_dual_dot2acc_f32_f16", "v_dual_dot2acc_f32_bf16"];

#[test]
fn every_opcode_has_llvms_name_and_length_and_is_supported_or_listed() {
    let target = target_under_test();
    let list = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/lacking/{}.txt", target.name));
    let lacking = std::fs::read_to_string(list).unwrap();
    // The third word of gfx12 names address registers, and LLVM refuses those that an opcode does not use.
    let length = if target.family == Family::Gfx12 { 3 } else { 2 };
    let words = |bits: &u64| [*bits as u32, (bits >> 32) as u32, 0][..length].to_vec();
    let encodings = BTreeSet::from_iter(every_opcode(target.family).iter().map(words));
    let mut supported = BTreeMap::<String, bool>::new();
    for line in llvm::disassemble_each(target, &encodings) {
        let description = agreed(target, &line);
        for name in description.name.split(" :: ") {
            *supported.entry(name.to_owned()).or_default() |= description.supported;
        }
    }
    let found =
        Vec::from_iter(supported.iter().filter(|(_, supported)| !**supported).map(|(name, _)| name.as_str()));
    println!("{}: {} opcodes, of which {} are lacking", target.name, supported.len(), found.len());
    assert_eq!(found, Vec::from_iter(lacking.lines().filter(|line| !line.starts_with('#'))));

    let ours = encodings.iter().map(|words| describe(target, words));
    let is_known = |name: &str| {
        name.split(" :: ").all(|name| supported.contains_key(name) || NEWER_THAN_LLVM.contains(&name))
    };
    let invented = ours.filter(|ours| ours.supported && !is_known(&ours.name));
    assert_eq!(BTreeSet::from_iter(invented.map(|ours| ours.name)), BTreeSet::new());
}
