//! Whole SYCL programs, built for SPIR-V as plain `icpx -fsycl` builds them.

use std::fs;
use std::path::PathBuf;

use crate::support::*;

fn source(name: &str) -> PathBuf {
    paths::root().join(format!("conformance/sycl/{name}.cpp"))
}

pub fn program(name: &str, level: &str) -> PathBuf {
    let own = ["-fp-model=precise", "-fsycl-device-code-split=off"];
    let own = if name == "spirv/features" { &own[..] } else { &[] };
    compile::sycl(&source(name), &[&["--targets=spirv", level, "-ldl"], own].concat())
}

fn assert_every_scenario_passes(name: &str, level: &str) {
    assert_every_scenario_passes_in(Run::new(), name, level);
}

fn assert_every_scenario_passes_in(run: Run, name: &str, level: &str) {
    let outcome = run.program(program(name, level), &[]).succeeded();
    let scenarios = fs::read_to_string(source(name)).unwrap().matches("SCENARIO(").count();
    assert_eq!(
        (outcome.stdout.matches("passed ").count(), &*outcome.stderr),
        (scenarios, ""),
        "{}",
        outcome.stdout
    );
}

macro_rules! at_each_level {
    ($($module:ident: $level:literal),*) => {$(
        mod $module {
            use super::*;

            #[test]
            fn the_core_scenarios_pass() {
                assert_every_scenario_passes("core", $level);
            }

            #[test]
            fn the_scenarios_of_extensions_pass() {
                assert_every_scenario_passes("extensions", $level);
            }

            #[test]
            fn the_scenarios_of_device_features_pass() {
                assert_every_scenario_passes("spirv/features", $level);
            }

            #[test]
            fn the_scenarios_of_results_that_are_easily_wrong_pass() {
                assert_every_scenario_passes("spirv/results", $level);
            }

            #[test]
            fn printf_formats_every_kind_of_argument() {
                let printed = Run::new().program(program("spirv/features", $level), &["printf"]).succeeded().stdout;
                let direct = "plain, 100%\n-1 4000000000 -1099511627776 0.25 1.0e+100 x    ab|  7|end\n-2 200\n";
                assert_eq!(printed, format!("{direct}{}", if $level == "-O0" { "" } else { "forwarded 5 too\n" }));
            }
        }
    )*};
}

at_each_level!(unoptimised: "-O0", optimised: "-O2");

#[test]
fn the_scenarios_of_matrices_pass_on_each_kind_of_matrix_core() {
    for architecture in architectures() {
        assert_every_scenario_passes_in(Run::new().architecture(&architecture), "spirv/matrices", "-O2");
    }
}

fn run_from_source(run: Run) -> Outcome {
    run.env("HIP_DEVICE_LIB_PATH", paths::installed("device-libs/lib/amdgcn/bitcode"))
        .program(program("spirv/from_source", "-O1"), &[])
}

#[test]
fn source_that_libsycl_compiles_at_run_time_is_linked_and_runs() {
    let run = Run::new().env("SYCL_JIT_AMDGCN_PTX_TARGET_CPU", compile::architecture());
    assert_eq!(run_from_source(run).succeeded().stdout, "4\n");
}

#[test]
fn source_that_libsycl_compiles_for_another_gpu_is_refused_with_the_setting_to_use() {
    let outcome = run_from_source(Run::new().architecture("gfx1100"));
    assert!(!outcome.status.success());
    for words in ["built for gfx90a, but the GPU is a gfx1100", "set SYCL_JIT_AMDGCN_PTX_TARGET_CPU=gfx1100"]
    {
        assert!(outcome.stderr.contains(words), "{}", outcome.stderr);
    }
}
