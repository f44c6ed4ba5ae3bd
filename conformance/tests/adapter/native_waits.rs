//! HIP's own waits for the whole GPU cover every launch that SYCL has accepted.

mod on_virtual_gpu {
    use std::path::PathBuf;
    use std::process::Command;

    use crate::prelude::*;

    /// `how` is the way in which the program reaches HIP: see `main.c`.
    fn program(how: &str) -> PathBuf {
        let (folder, rocm) = (paths::root().join("conformance/sycl/native_waits"), paths::rocm().join("lib"));
        let steps = compile::sycl(&folder.join("steps.cpp"), &["-O1", "-shared", "-fPIC"]);
        let hip = ["libamdhip64.so.6", "libamdhip64.so.7"]
            .map(|name| rocm.join(name))
            .into_iter()
            .find(|file| file.exists())
            .unwrap();
        let source = folder.join("main.c");
        compile::cached("native-waits", (std::fs::read(&source).unwrap(), how, &steps, &hip), |output| {
            let mut cc = Command::new("cc");
            cc.arg(&source).arg(&steps).args(["-Wl,--allow-shlib-undefined", "-o"]).arg(output);
            match how {
                "links" => cc.arg("-DLINKS").arg(&hip).arg(format!("-Wl,-rpath,{}", rocm.display())),
                "opens" => cc.arg(format!("-DOPENS={hip:?}")).arg("-ldl"),
                _ => &mut cc,
            };
            compile::succeed(&mut cc);
        })
    }

    fn log(how: &str, setting: &str, arguments: &[&str]) -> String {
        let run = Run::new().env("URHIP_BATCH", setting).env("UR_LOG_HIP", "level:debug");
        run.program(program(how), arguments).succeeded().stderr
    }

    fn was_pending(log: &str) -> bool {
        log.contains("launches as one graph") || log.contains("pending launches singly")
    }

    #[test]
    fn nothing_is_left_pending_in_a_program_that_can_call_hip_and_the_log_says_why() {
        for (how, reason) in [("links", "the program links libamdhip64"), ("opens", "the program calls dl")] {
            for wait in ["synchronize", "free", "host-free"] {
                let log = log(how, "", &[wait]);
                assert!(!was_pending(&log) && log.contains(&format!("batching is off: {reason}")), "{log}");
            }
        }
    }

    #[test]
    fn a_program_that_cannot_is_batched_by_default() {
        let log = log("neither", "", &["sycl"]);
        assert!(was_pending(&log), "{log}");
    }

    #[test]
    fn a_program_that_asks_for_batching_gets_it_and_a_flush_shows_hip_every_launch() {
        assert!(was_pending(&log("opens", "1", &["synchronize", "flush"])));
    }
}
