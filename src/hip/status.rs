//! Turns the driver's status numbers into UR's errors.

use ur_sys::*;

pub const INVALID_VALUE: i32 = 1;
pub const NOT_FOUND: i32 = 500;
pub const NOT_READY: i32 = 600;
pub const PEER_ACCESS_ALREADY_ENABLED: i32 = 704;
pub const PEER_ACCESS_NOT_ENABLED: i32 = 705;

/// The cause and the cure of the errors that users meet.
pub fn explanation(status: i32) -> Option<&'static str> {
    Some(match status {
        2 => "there is not enough free memory; free some, or ask for less",
        100 => "the driver shows no GPU; check the variables that hide GPUs, such as ROCR_VISIBLE_DEVICES",
        209 => "the program has no code that this GPU can load; build it for this GPU, or with plain -fsycl",
        700 => "a kernel used a bad address; run the program with `urhip run --virtual` to see where",
        701 => "the kernel needs too many registers for its work-group; use a smaller work-group",
        720 => "the work-groups cannot all run at once; launch no more than the kernel's max_num_work_groups",
        _ => return None,
    })
}

/// The numbers below agree between HIP and CUDA, or exist in only one of them.
pub fn ur_code(status: i32) -> ur_result_t {
    match status {
        INVALID_VALUE | 12 | 17 | 712 | 713 => UR_RESULT_ERROR_INVALID_VALUE,
        2 => UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
        3 | 4 => UR_RESULT_ERROR_UNINITIALIZED,
        9 => UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
        100 => UR_RESULT_ERROR_DEVICE_NOT_FOUND,
        101 => UR_RESULT_ERROR_INVALID_DEVICE,
        200 | 209 | 218 | 222 => UR_RESULT_ERROR_INVALID_BINARY,
        701 | 720 => UR_RESULT_ERROR_OUT_OF_RESOURCES,
        214 | 700 | 702 | 710 | 714..=719 => UR_RESULT_ERROR_DEVICE_LOST,
        217 | 801 => UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        // libsycl puts the adapter's message into its exception for this code alone.
        _ => UR_RESULT_ERROR_ADAPTER_SPECIFIC,
    }
}
