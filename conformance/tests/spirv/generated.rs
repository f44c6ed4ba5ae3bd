//! A few of the kernels that `conformance/generator` writes. `scripts/test-generated` runs many.

use std::process::Command;

use crate::support::*;

#[test]
fn generated_kernels_agree_with_the_host_at_each_level_on_each_architecture() {
    let mut runner = Command::new("python3");
    runner.arg("-B").arg(paths::root().join("conformance/generator/run.py")).args(["--count", "6"]);
    runner.arg("--urhip").arg(paths::product("urhip")).arg("--folder").arg(paths::cache().join("generated"));
    let output = runner.env_remove("LD_PRELOAD").output().unwrap();
    let [printed, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let summary = format!("{} runs, 0 failures", 12 * architectures().len());
    assert!(output.status.success() && printed.contains(&summary), "{printed}{errors}");
}
