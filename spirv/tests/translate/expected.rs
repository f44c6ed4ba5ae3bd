//! Each module of `in/` translates to the files of its name in `out/`, which LLVM compiles.
//!
//! After a change that is meant, run with `URHIP_TEST_BLESS=1`, and read the difference in `out/`. `URHIP_TEST_CLANG`
//! names a clang that must compile the outputs too.

use std::collections::{BTreeMap, BTreeSet};
use std::env;

use urhip_spirv::{AtomicMemory, Options, PointerArgument};

use crate::*;

/// Every input has its plain form, for a gfx90a. Some have others too.
fn forms(input: &str) -> Vec<(&'static str, Target, Options)> {
    let (plain, gfx90a) = (Options::default(), target(64));
    let atomics = |atomic_memory| Options { atomic_memory, ..plain };
    let others = match input {
        "arguments" => vec![(".offset", gfx90a, Options { global_offset: true, ..plain })],
        "built_ins" => vec![(".sub_groups_of_32", Target { sub_group_size: 32, ..gfx90a }, plain)],
        "control_flow" | "inlined" => vec![(".lines", gfx90a, Options { debug_lines: true, ..plain })],
        "division" => {
            vec![(".exact", gfx90a, Options { exact_division: true, exact_square_root: true, ..plain })]
        }
        "matrices" => vec![
            (".gfx1100", target(32), plain),
            (".gfx1201", Target::new("gfx1201", 32), plain),
            (".gfx906", Target::new("gfx906", 64), plain),
        ],
        "opencl" => vec![(".fast", gfx90a, Options { unsafe_math: true, flush_denormals: true, ..plain })],
        "pcie" => vec![
            (".arguments_on_device", gfx90a, atomics(AtomicMemory::ArgumentsOnDevice)),
            (".all_on_device", Target { llvm: 20, ..target(32) }, atomics(AtomicMemory::AllOnDevice)),
            (".gfx942", Target::new("gfx942", 64), plain),
        ],
        "printing" => vec![(".without_host_calls", Target { has_host_calls: false, ..gfx90a }, plain)],
        "sub_groups" => vec![(".wave32", target(32), plain)],
        _ => Vec::new(),
    };
    [("", target(64), plain)].into_iter().chain(others).collect()
}

fn compile(ir: &str, target: &Target) {
    let processor = format!("-mcpu={}", target.processor);
    pipe("llc-19", &[&processor, "-o", "-"], ir);
    if let Ok(clang) = env::var("URHIP_TEST_CLANG") {
        let arguments =
            ["-target", "amdgcn-amd-amdhsa", &processor, "-nogpulib", "-O2", "-S", "-xir", "-", "-o", "-"];
        pipe(&clang, &arguments, ir);
    }
}

/// The text of each file. A module has one kernel that translates, and any others are refused.
fn outputs() -> BTreeMap<String, String> {
    let mut files = BTreeMap::<String, String>::new();
    for (name, binary) in INPUTS.iter() {
        let module = read(binary).unwrap();
        for (form, target, options) in forms(name) {
            for kernel in module.kernels().keys() {
                let translation = match module.translate(kernel, &target, options) {
                    Ok(translation) => translation,
                    Err(cause) => {
                        *files.entry(format!("{name}{form}.refused.txt")).or_default() +=
                            &format!("{cause}\n");
                        continue;
                    }
                };
                let variables = (!translation.variables.is_empty())
                    .then(|| module.translate_variables(&target).unwrap().ir);
                for (part, ir) in
                    [("", translation.ir)].into_iter().chain(variables.map(|ir| (".variables", ir)))
                {
                    compile(&ir, &target);
                    assert_eq!(files.insert(format!("{name}{form}{part}.ll"), ir), None);
                }
            }
        }
    }
    files
}

#[test]
fn each_input_gives_its_expected_output() {
    let (folder, outputs) = (folder("tests/out"), outputs());
    if env::var_os("URHIP_TEST_BLESS").is_some() {
        fs::remove_dir_all(&folder).and_then(|()| fs::create_dir(&folder)).unwrap();
        outputs.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
    }
    let present =
        fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut differing = BTreeSet::from_iter(present.chain(outputs.keys().cloned()));
    differing.retain(|name| fs::read_to_string(folder.join(name)).ok().as_ref() != outputs.get(name));
    assert!(differing.is_empty(), "these differ from tests/out: {differing:?}");
}

#[test]
fn even_unoptimised_a_kernel_asks_hip_for_no_more_than_it_needs() {
    for name in ["built_ins", "memory", "printing", "recursion"] {
        let ir = read(input(name)).unwrap().translate(name, &target(64), Options::default()).unwrap().ir;
        let code = String::from_utf8(pipe("llc-19", &["-mcpu=gfx90a", "-O0", "-o", "-"], &ir)).unwrap();
        assert!(code.contains(".amdhsa_user_sgpr_dispatch_ptr 0") && !code.contains("hidden_heap"), "{name}");
        assert_eq!(code.contains("hidden_hostcall_buffer"), name == "printing", "{name}");
        // Here the device libraries are not linked in, so LLVM must fear the worst of a call to them.
        assert_eq!(
            code.contains(".uses_dynamic_stack: true"),
            ["printing", "recursion"].contains(&name),
            "{name}"
        );
    }
}

fn atomic_arguments(binary: &[u8], kernel: &str, target: &Target) -> Vec<(usize, usize)> {
    let found = read(binary).unwrap().translate(kernel, target, Options::default()).unwrap().atomic_arguments;
    found.into_iter().map(|PointerArgument { index, offset }| (index, offset)).collect()
}

#[test]
fn a_translation_names_the_arguments_that_its_slow_atomics_reach() {
    assert_eq!(atomic_arguments(input("pcie"), "pcie", &target(64)), [(0, 0), (1, 8)]);
    assert_eq!(atomic_arguments(input("pcie"), "pcie", &Target::new("gfx942", 64)), []);
}

#[test]
fn an_atomic_whose_pointer_may_come_from_elsewhere_names_no_argument() {
    let source = fs::read_to_string(folder("tests/in/pcie.spvasm")).unwrap();
    let with = |before: &str, line: &str| {
        let changed = source.replacen(before, &format!("{line}\n{before}"), 1);
        assert_ne!(changed, source);
        atomic_arguments(&assemble(&changed), "pcie", &target(64))
    };
    // The structure is changed, or its address gets out.
    assert_eq!(with("%total =", "%other = OpLoad %float_pointer %table\nOpStore %member %other"), [(0, 0)]);
    assert_eq!(with("%total =", "OpStore %table %settings"), [(0, 0)]);
    // One of two pointers is read from memory.
    let either = source.replace("%both =", "%bool = OpTypeBool\n%both =").replace(
        "%next = OpInBoundsPtrAccessChain %pointer %cell %one",
        "%read = OpLoad %pointer %table\n%is_set = OpIsNan %bool %x\n%next = OpSelect %pointer %is_set %cell %read",
    );
    assert_eq!(atomic_arguments(&assemble(&either), "pcie", &target(64)), [(1, 8)]);
}
