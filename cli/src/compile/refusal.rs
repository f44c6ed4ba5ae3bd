//! Why a kernel cannot run, in SYCL's terms, and what to do about it.

use serde::Serialize;
use urhip_spirv::Error;

#[derive(Clone, Serialize)]
pub struct Refusal {
    /// None if the fault is not in what the kernel uses.
    pub feature: Option<String>,
    pub cause: String,
    pub cure: String,
}

/// Words of the translator's message, the feature that leads to it, and the cure.
const FEATURES: [[&str; 3]; 11] = [
    ["function \"intel_", "a built-in function of Intel's GPUs", "use SYCL's group functions and algorithms"],
    [
        "ESIMD",
        "sycl::ext::intel::esimd",
        "write the kernel in plain SYCL, with sub-groups in place of simd vectors",
    ],
    [
        "matrix",
        "joint_matrix",
        "use matrices of a sub-group, with up to 64 rows and a power of two up to 64 of columns, and no _checked function",
    ],
    [
        "block extension",
        "Intel's 2D block loads and stores",
        "use plain loads and stores, or group_load and group_store",
    ],
    [
        "function pointer",
        "a function pointer or a virtual function",
        "call the function directly, and choose it with a template argument or a switch",
    ],
    [
        "inline assembly",
        "inline assembly",
        "write it in SYCL, and keep the assembly to a kernel for Intel's devices",
    ],
    ["cube map", "a cube map", "use an array of six 2D images"],
    [
        "partition of a sub-group",
        "a non-uniform group",
        "use the whole sub-group, and give the work-items that take no part the operation's identity",
    ],
    ["sub-group", "reqd_sub_group_size", "require 8, 16 or 32, which every AMD GPU has, or no size"],
    ["work-group size", "reqd_work_group_size", "require at most 1,024 work-items"],
    [
        "variable length",
        "a private array whose length is known only at run time",
        "give it a constant length",
    ],
];
const OTHERWISE: &str = "give AMD GPUs a kernel that does without it";
const OUR_FAULT: &str = "build the file again; if that does not help, try another -O level, or compile ahead of time with `urhip flags`";

impl Refusal {
    fn new(feature: Option<&str>, cause: impl ToString, cure: &str) -> Self {
        Self {
            feature: feature.map(String::from),
            cause: urhip_names::with_short_names(&cause.to_string()),
            cure: cure.into(),
        }
    }

    pub fn of_translator(error: &Error) -> Self {
        match error {
            Error::InKernel { cause, .. } => Self::of_translator(cause),
            Error::Unsupported(what) => {
                let known =
                    FEATURES.iter().find(|[words, ..]| what.to_lowercase().contains(&words.to_lowercase()));
                known.map_or_else(
                    || Self::new(Some(what), error, OTHERWISE),
                    |[_, feature, cure]| Self::new(Some(feature), error, cure),
                )
            }
            Error::Undefined(_) => Self::new(
                Some("a SYCL_EXTERNAL function"),
                error,
                "also name the library that defines it, built with -fsycl-allow-device-image-dependencies",
            ),
            _ => Self::new(None, error, OUR_FAULT),
        }
    }

    pub fn of_compiler(error: &urhip_compiler::Error) -> Self {
        use urhip_compiler::Error::{Crashed, Failed};
        let cure = match error {
            Crashed { .. } | Failed { .. } => "try another -O level, or another ROCm's comgr in URHIP_COMGR",
            _ => "mend that, and run this command again",
        };
        Self::new(None, error.to_string().trim_end(), cure)
    }

    pub fn of_sanitizer(sanitizer: &str) -> Self {
        Self::new(
            Some(&format!("-fsanitize={sanitizer}")),
            "for device code, that works only on Intel's devices",
            &format!(
                "build with -Xarch_host -fsanitize={sanitizer}, and check kernels with `urhip run --virtual --check`"
            ),
        )
    }
}
