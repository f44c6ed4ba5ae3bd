//! What the user is told: in SYCL's exceptions, in the log, and about a mistyped setting.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Mutex;

use crate::prelude::*;

fn make_a_mistake() {
    assert_refused(
        Gpu::open().try_queue(UR_QUEUE_FLAG_PRIORITY_LOW | UR_QUEUE_FLAG_PRIORITY_HIGH),
        UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
    );
}

#[test]
fn an_error_is_logged_only_when_asked_and_where_asked() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a log.txt");
    let stderr = |setting: &str| Run::new().env("UR_LOG_HIP", setting).isolated(make_a_mistake).stderr;
    assert_eq!(stderr(""), "");
    let line = stderr("level:error");
    assert!(
        line.starts_with("<HIP>[ERROR]: ") && line.contains("both of low and of high priority"),
        "{line}"
    );
    assert_eq!(stderr(&format!("level:error;output:file,{}", file.display())), "");
    assert_eq!(std::fs::read_to_string(file).unwrap(), line);
}

#[test]
fn the_logger_callback_gets_errors_until_it_is_made_quiet() {
    static LINES: Mutex<Vec<(ur_logger_level_t, String)>> = Mutex::new(Vec::new());
    unsafe extern "C" fn keep(level: ur_logger_level_t, line: *const c_char, _: *mut c_void) {
        // SAFETY: the adapter passes a C string.
        LINES.lock().unwrap().push((level, unsafe { CStr::from_ptr(line) }.to_string_lossy().into_owned()));
    }
    let outcome = Run::new().isolated(|| {
        ur!(urAdapterSetLoggerCallback(adapter(), Some(keep), null_mut(), UR_LOGGER_LEVEL_ERROR)).unwrap();
        make_a_mistake();
        ur!(urAdapterSetLoggerCallbackLevel(adapter(), UR_LOGGER_LEVEL_QUIET)).unwrap();
        make_a_mistake();
        let lines = LINES.lock().unwrap();
        assert!(
            matches!(&lines[..], [(UR_LOGGER_LEVEL_ERROR, line)] if line.contains("priority")),
            "{lines:?}"
        );
    });
    assert_eq!(outcome.stderr, "");
}

#[test]
fn a_mistyped_setting_is_reported_once_and_the_program_goes_on() {
    let stderr = Run::new().env("URHIP_CASHE_MB", "8").isolated(make_a_mistake).stderr;
    assert_eq!(stderr, "urhip: ignoring URHIP_CASHE_MB=\"8\": did you mean URHIP_CACHE_MB?\n");
}

mod on_virtual_gpu {
    use super::*;

    fn built_with(arguments: &[&str]) -> std::path::PathBuf {
        compile::sycl(&paths::root().join("conformance/sycl/errors.cpp"), arguments)
    }

    #[test]
    fn a_program_for_another_architecture_is_told_both_names_and_the_flag() {
        for arguments in [&[][..], &["bundle"]] {
            let words = Run::new()
                .architecture("gfx90a")
                .program(built_with(&["--targets=gfx1100"]), arguments)
                .succeeded()
                .stdout;
            assert!(
                words.contains("built for gfx1100") && words.contains("--offload-arch=gfx90a"),
                "{words}"
            );
        }
    }

    #[test]
    fn a_program_for_several_architectures_runs_the_right_image_also_from_a_kernel_bundle() {
        let program = built_with(&["--targets=gfx1100,gfx90a,gfx942"]);
        let run = Run::new().architecture("gfx90a");
        assert_eq!(run.clone().program(&program, &[]).succeeded().stdout, "ran\n");
        // With SPIR-V off the library is left as it is, so the bundle has the images that do not fit too.
        for run in [run.clone(), run.env("URHIP_SPIRV", "0")] {
            assert_eq!(run.program(&program, &["bundle"]).succeeded().stdout, "ran\n");
        }
    }

    #[test]
    fn hips_own_error_name_reaches_the_sycl_exception() {
        const ILLEGAL_STATE: i32 = 401;
        let library = built_with(&["-O1", "-shared", "-fPIC"]);
        Run::new().spied().isolated(|| {
            spy::fail("Launch", ILLEGAL_STATE);
            // SAFETY: this is the function's type, and it gives a C string.
            let words = unsafe {
                CStr::from_ptr(native::function_of::<extern "C" fn(bool) -> *const c_char>(
                    &library, c"launch",
                )(false))
            };
            assert!(words.to_string_lossy().contains("hipErrorIllegalState"), "{words:?}");
        });
    }
}
