//! What commands are called in the trace.

use std::ffi::CStr;
use std::sync::Arc;

use serde_json::{Value, json};
use ur_sys::*;

/// A command's name, and a kernel's number.
#[derive(Clone, PartialEq)]
pub struct Name {
    /// As a JSON string.
    pub quoted: Arc<str>,
    /// Tells apart kernels that have the same short name.
    pub kernel: Option<u64>,
}

impl Name {
    pub fn of_command(kind: ur_command_t) -> Self {
        Self { quoted: format!("\"{}\"", command_name(kind)).into(), kernel: None }
    }

    /// The kernel's short name, and its long ones, which are too long to be repeated for every launch.
    pub fn of_kernel(symbol: &CStr, number: u64) -> (Self, Value) {
        let symbol = symbol.to_string_lossy();
        let quoted = json!(urhip_names::short_name(&symbol)).to_string().into();
        let long = json!({"kernel": number, "full_name": urhip_names::full_name(&symbol), "symbol": symbol});
        (Self { quoted, kernel: Some(number) }, long)
    }
}

fn command_name(kind: ur_command_t) -> &'static str {
    match kind {
        UR_COMMAND_EVENTS_WAIT => "marker",
        UR_COMMAND_EVENTS_WAIT_WITH_BARRIER => "barrier",
        UR_COMMAND_MEM_BUFFER_READ | UR_COMMAND_MEM_BUFFER_READ_RECT => "buffer read",
        UR_COMMAND_MEM_BUFFER_WRITE | UR_COMMAND_MEM_BUFFER_WRITE_RECT => "buffer write",
        UR_COMMAND_MEM_BUFFER_COPY | UR_COMMAND_MEM_BUFFER_COPY_RECT => "buffer copy",
        UR_COMMAND_MEM_BUFFER_FILL => "buffer fill",
        UR_COMMAND_MEM_BUFFER_MAP => "map",
        UR_COMMAND_MEM_UNMAP => "unmap",
        UR_COMMAND_MEM_IMAGE_READ => "image read",
        UR_COMMAND_MEM_IMAGE_WRITE => "image write",
        UR_COMMAND_MEM_IMAGE_COPY => "image copy",
        UR_COMMAND_USM_MEMCPY | UR_COMMAND_USM_MEMCPY_2D => "copy",
        UR_COMMAND_USM_FILL | UR_COMMAND_USM_FILL_2D => "fill",
        UR_COMMAND_USM_PREFETCH => "prefetch",
        UR_COMMAND_USM_ADVISE => "advice",
        UR_COMMAND_DEVICE_GLOBAL_VARIABLE_READ => "global read",
        UR_COMMAND_DEVICE_GLOBAL_VARIABLE_WRITE => "global write",
        UR_COMMAND_ENQUEUE_COMMAND_BUFFER_EXP | UR_COMMAND_ENQUEUE_GRAPH_EXP => "graph",
        UR_COMMAND_TIMESTAMP_RECORDING_EXP => "timestamp",
        UR_COMMAND_ENQUEUE_NATIVE_EXP => "native command",
        UR_COMMAND_HOST_TASK_EXP => "host task",
        UR_COMMAND_ENQUEUE_USM_FREE_EXP => "free",
        UR_COMMAND_ENQUEUE_USM_DEVICE_ALLOC_EXP
        | UR_COMMAND_ENQUEUE_USM_SHARED_ALLOC_EXP
        | UR_COMMAND_ENQUEUE_USM_HOST_ALLOC_EXP => "allocation",
        _ => "command",
    }
}
