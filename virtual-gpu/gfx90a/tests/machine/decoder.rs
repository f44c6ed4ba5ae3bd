//! The decoder beside LLVM's disassembler.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use urhip_gfx90a::{Description, describe};

use crate::llvm::{self, Line};

/// The instructions of gfx90a that stop a kernel with a report. `docs/virtual-gpu.md` sums them up.
const LACKING: &str = "
    buffer_load_format_d16_hi_x buffer_store_format_d16_hi_x buffer_store_lds_dword
    ds_append ds_condxchg32_rtn_b64 ds_consume ds_gws_sema_br ds_gws_sema_p ds_gws_sema_release_all ds_gws_sema_v
    image_load_mip_pck image_load_mip_pck_sgn image_load_pck image_load_pck_sgn image_store_mip_pck image_store_pck
    s_cbranch_g_fork s_cbranch_i_fork s_cbranch_join s_rfe_b64 s_rfe_restore_b64
    s_scratch_load_dword s_scratch_load_dwordx2 s_scratch_load_dwordx4
    s_scratch_store_dword s_scratch_store_dwordx2 s_scratch_store_dwordx4
    s_sendmsghalt s_sethalt s_setkill s_setvskip
    v_mqsad_u32_u8 v_screen_partition_4se_b32";

/// What the decoder makes of an instruction, once it has given it LLVM's name and length.
#[track_caller]
fn agreed(line: &Line) -> Description {
    let description = describe(&line.words);
    assert_eq!(
        (description.name.as_str(), description.words),
        (line.mnemonic(), line.words.len()),
        "{line:x?}"
    );
    description
}

/// Compiles every function of a library, called or not, with icpx's own code generator.
fn assert_all_supported(library: &str, at_least: usize) {
    let deps = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.deps");
    let mut llc = Command::new(deps.join("oneapi/bin/compiler/llc"));
    llc.args(["-O1", "-mcpu=gfx90a", "-filetype=obj", "-o", "-"]).arg(deps.join(library));
    let lines = llvm::disassemble(&llvm::filter(&mut llc, &[]));
    assert!(lines.len() >= at_least, "only {} instructions", lines.len());
    println!("{library}: {} instructions", lines.len());
    for line in &lines {
        assert!(agreed(line).supported, "{line:x?}");
    }
}

#[test]
fn all_of_rocms_math_library_is_supported() {
    assert_all_supported("device-libs/lib/amdgcn/bitcode/ocml.bc", 30_000);
}

#[test]
fn all_of_rocms_kernel_library_is_supported() {
    assert_all_supported("device-libs/lib/amdgcn/bitcode/ockl.bc", 10_000);
}

#[test]
fn all_of_oneapis_device_libraries_are_supported() {
    assert_all_supported("oneapi/lib/clc/remangled-l64-signed_char.libspirv-amdgcn-amd-amdhsa.bc", 100_000);
    assert_all_supported("oneapi/lib/devicelib-amdgcn-amd-amdhsa.bc", 100);
}

/// For each format: the bits that mark it and how many they are, then the opcode's lowest bit and width.
const FORMATS: [(u32, u32, u32, u32); 15] = [
    (0b10, 2, 23, 7),          // SOP2, and so SOPK
    (0b1_0111_1101, 9, 8, 8),  // SOP1
    (0b1_0111_1110, 9, 16, 7), // SOPC
    (0b1_0111_1111, 9, 16, 7), // SOPP
    (0b11_0000, 6, 18, 8),     // SMEM
    (0b0, 1, 25, 6),           // VOP2
    (0b011_1111, 7, 9, 8),     // VOP1
    (0b011_1110, 7, 17, 8),    // VOPC
    (0b11_0100, 6, 16, 10),    // VOP3, and so VOP3P
    (0b11_0110, 6, 17, 8),     // DS
    (0b11_0111, 6, 14, 11),    // FLAT, with its segment and two flags
    (0b11_1000, 6, 18, 7),     // MUBUF
    (0b11_1010, 6, 15, 4),     // MTBUF
    (0b11_1100, 6, 18, 7),     // MIMG
    (0b11, 2, 26, 4),          // Whatever is reserved
];

/// Every opcode of every format, with many choices of operands.
fn every_opcode() -> Vec<u64> {
    // No operands; vector registers as the sources; a global address; the flags that some opcodes require.
    const USUAL: [u64; 9] = [
        0,
        0x100,
        0x100 << 32,
        0x2_0100 << 32,
        0x402_0100 << 32,
        0x7f << 48,
        1 << 16,
        0x1100,
        0x1800_0100 << 32 | 1 << 14,
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut encodings = Vec::new();
    for (mark, mark_width, low, width) in FORMATS {
        let fixed = u64::from(u32::MAX << (32 - mark_width) | ((1 << width) - 1) << low);
        for opcode in 0..1 << width {
            // LLVM refuses most bits that an opcode does not use, so few are set.
            let sparse =
                (0..24).map(|round| (0..2 + round % 4).fold(u64::MAX, |bits, _| bits & random.u64(..)));
            let first = u64::from(mark << (32 - mark_width) | opcode << low);
            encodings.extend(USUAL.into_iter().chain(sparse).map(|operands| first | operands & !fixed));
        }
    }
    encodings
}

#[test]
fn every_opcode_that_llvm_knows_has_its_name_and_length_and_is_supported_or_listed() {
    // Whatever the disassembler makes of the second word, it is back in step after the `s_nop`.
    const STRIDE: usize = 12;
    let encodings = every_opcode();
    let source = String::from_iter(encodings.iter().map(|bits| format!(".quad {bits:#x}\ns_nop 0\n")));
    let mut supported = BTreeMap::new();
    for line in llvm::disassemble(&llvm::object(&source)) {
        if line.address % STRIDE == 0 && line.mnemonic() != ".long" {
            let description = agreed(&line);
            *supported.entry(description.name).or_default() |= description.supported;
        }
    }
    println!("{} opcodes", supported.len());
    let lacking = supported.iter().filter(|(_, supported): &(_, &bool)| !**supported);
    assert_eq!(Vec::from_iter(lacking.map(|(name, _)| name)), Vec::from_iter(LACKING.split_whitespace()));

    let ours = encodings.iter().map(|bits| describe(&[*bits as u32, (bits >> 32) as u32]));
    let invented = ours.filter(|ours| ours.supported && !supported.contains_key(&ours.name));
    assert_eq!(BTreeSet::from_iter(invented.map(|ours| ours.name)), BTreeSet::new());
}
