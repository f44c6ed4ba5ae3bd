//! Each module of `in/` translates to the file of its name in `out/`, which LLVM accepts. Damaged modules are refused.
//!
//! After a change that is meant, run with `URHIP_TEST_BLESS=1`, and read the difference in `out/`.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use urhip_spirv::{Error, Module, Options, Source, Specialization, Target};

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
    Target { processor: if wave_size == 64 { "gfx90a" } else { "gfx1100" }.into(), wave_size }
}

static INPUTS: LazyLock<Vec<(PathBuf, Vec<u8>)>> = LazyLock::new(|| {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/in")).unwrap();
    let mut paths = Vec::from_iter(folder.map(|entry| entry.unwrap().path()));
    paths.sort();
    paths.into_iter().map(|path| (path.clone(), assemble(&fs::read_to_string(path).unwrap()))).collect()
});

/// The IR of the module's kernels and variables, or their errors, once LLVM has compiled each.
fn translations(binary: &[u8], wave_size: u32, options: Options) -> String {
    let (module, target, mut all) = (read(binary).unwrap(), target(wave_size), String::new());
    let kernels =
        module.kernels().keys().map(|name| module.translate(name, &target, options).map(|kernel| kernel.ir));
    let variables =
        Some(module.translate_variables(&target).unwrap()).filter(|found| !found.symbols.is_empty());
    for outcome in kernels.chain(variables.map(|found| Ok(found.ir))) {
        if let Ok(ir) = &outcome {
            pipe("llc-19", &[&format!("-mcpu={}", target.processor), "-o", "-"], ir);
        }
        writeln!(all, "{}", outcome.unwrap_or_else(|cause| format!("; {cause}"))).unwrap();
    }
    all
}

#[test]
fn each_input_gives_its_expected_output() {
    let (plain, mut differing) = (Options::default(), Vec::new());
    let variants = [
        ("arguments", "offset", 64, Options { global_offset: true, ..plain }),
        ("control_flow", "lines", 64, Options { debug_lines: true, ..plain }),
        ("floats", "fast", 64, Options { unsafe_math: true, flush_denormals: true, ..plain }),
        ("inlined", "lines", 64, Options { debug_lines: true, ..plain }),
        ("sub_groups", "wave32", 32, plain),
    ];
    for (path, binary) in INPUTS.iter() {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let own = variants.iter().filter(|variant| variant.0 == name);
        let own =
            own.map(|(_, suffix, wave_size, options)| (format!("{name}.{suffix}"), *wave_size, *options));
        for (name, wave_size, options) in own.chain([(name.into(), 64, plain)]) {
            let (expected, actual) =
                (path.with_file_name(format!("../out/{name}.ll")), translations(binary, wave_size, options));
            if env::var_os("URHIP_TEST_BLESS").is_some() {
                fs::write(&expected, &actual).unwrap();
            }
            differing.extend((fs::read_to_string(expected).ok() != Some(actual)).then_some(name));
        }
    }
    assert!(differing.is_empty(), "these differ from tests/out: {differing:?}");
}

#[test]
fn the_other_byte_order_reads_the_same() {
    let binary = &INPUTS[0].1;
    let swapped = Vec::from_iter(binary.chunks(4).flat_map(|word| word.iter().rev().copied()));
    assert_eq!(translations(&swapped, 64, Options::default()), translations(binary, 64, Options::default()));
}

#[test]
fn a_specialisation_constant_sets_values_and_the_lengths_of_arrays() {
    let (_, binary) = INPUTS.iter().find(|(path, _)| path.ends_with("variables.spvasm")).unwrap();
    let module = link(&[binary], &[(7, 21u32.to_le_bytes().into())].into()).unwrap();
    let ir = module.translate("variables", &target(64), Options::default()).unwrap().ir;
    assert!(ir.contains("global [42 x i32] undef") && ir.contains("store i32 21,"), "{ir}");
    assert_eq!([7, 8].map(|id| module.specialization_size(id)), [Some(4), None]);
}

#[test]
fn an_import_needs_exactly_one_export() {
    let callee = "%callee = OpFunction %void None %signature\n";
    let caller = assemble(&format!(
        "{HEADER}OpDecorate %callee LinkageAttributes \"f\" Import\n{TYPES}{callee}OpFunctionEnd\n\
         %kernel = OpFunction %void None %signature\n%entry = OpLabel\n%r = OpFunctionCall %void %callee\nOpReturn\nOpFunctionEnd"
    ));
    let library = assemble(&format!(
        "OpMemoryModel Physical64 OpenCL\nOpDecorate %callee LinkageAttributes \"f\" Export\n{TYPES}{callee}\
         %entry = OpLabel\nOpUnreachable\nOpFunctionEnd"
    ));
    let none = Specialization::new();
    assert_eq!(read(&caller).unwrap().check_imports(), Err(Error::Undefined("f".into())));
    assert_eq!(link(&[&caller, &library, &library], &none).err(), Some(Error::Redefined("f".into())));
    let linked = link(&[&library, &caller], &none).unwrap();
    assert_eq!(linked.check_imports(), Ok(()));
    assert!(linked.translate("k", &target(64), Options::default()).unwrap().ir.contains("unreachable"));
}

#[test]
fn a_module_that_is_cut_short_anywhere_is_refused() {
    for (path, binary) in INPUTS.iter() {
        for length in 0..binary.len() {
            // What ends before its first entry point is a whole module with no kernel.
            let outcome = read(&binary[..length]).map(|module| module.kernels().len());
            assert!(
                matches!(outcome, Err(Error::Malformed(_)) | Ok(0)),
                "{length} bytes of {path:?}: {outcome:?}"
            );
        }
    }
}

/// Each of `depth` arrays, and each of their constants, has two of the one before.
fn nested_arrays(depth: usize) -> Vec<u8> {
    let mut text = format!("{HEADER}{TYPES}%t0 = OpTypeFloat 32\n%c0 = OpConstant %t0 1\n");
    for (inner, outer) in (0..depth).zip(1..) {
        writeln!(text, "%t{outer} = OpTypeArray %t{inner} %two\n%c{outer} = OpConstantComposite %t{outer} %c{inner} %c{inner}").unwrap();
    }
    assemble(&format!(
        "{text}%kernel = OpFunction %void None %signature\n%entry = OpLabel\n%r = OpCopyObject %t{depth} %c{depth}\nOpReturn\nOpFunctionEnd"
    ))
}

#[test]
fn a_module_past_a_limit_is_refused_with_that_limit() {
    assert_eq!(read(&nested_arrays(257)).err(), Some(Error::Limit { what: "nested types", limit: 256 }));
    let huge = read(&nested_arrays(60)).unwrap().translate("k", &target(64), Options::default());
    assert!(huge.unwrap_err().to_string().contains("past the limit of 1048576 parts of constants"));
    let mut many_ids = INPUTS[0].1.clone();
    many_ids[12..16].fill(0xff);
    assert_eq!(read(&many_ids).err(), Some(Error::Limit { what: "ids", limit: 1 << 26 }));
}

proptest! {
    #![proptest_config(Config { cases: 60_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]
    /// Small numbers are other ids, opcodes and operands, and so get furthest.
    #[test]
    fn a_damaged_module_is_translated_or_refused(
        input: Index,
        damage in prop::collection::vec((any::<Index>(), prop_oneof![4 => 0..48u16, 3 => 0..405u16, 1 => any::<u16>()], 0..8u8), 1..4),
    ) {
        let mut binary = input.get(&INPUTS).1.clone();
        for (word, value, half) in damage {
            let at = 4 * word.index(binary.len() / 4) + if half == 0 { 2 } else { 0 };
            binary[at..at + 2].copy_from_slice(&value.to_le_bytes());
        }
        if let Ok(module) = read(&binary) {
            let _ = (module.check_imports(), module.translate_variables(&target(64)));
            for name in module.kernels().keys() {
                match module.translate(name, &target(32), Options { debug_lines: true, ..Options::default() }) {
                    Ok(kernel) => prop_assert!(kernel.ir.contains("amdgpu_kernel")),
                    Err(cause) => prop_assert!(matches!(cause, Error::InKernel { .. }), "{cause}"),
                }
            }
        }
    }
}
