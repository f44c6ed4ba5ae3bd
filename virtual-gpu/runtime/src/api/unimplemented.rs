//! What a newer HIP may ask for, and the virtual GPU lacks. Each request fails, and is named on standard error the
//! first time.
//!
//! The functions here are the rest of HSA's, up to those in the headers of ROCm 10. They exist so that a newer HIP
//! loads. None reads its arguments.

use std::collections::BTreeSet;
use std::sync::Once;

use parking_lot::Mutex;

use crate::status::Status;
use crate::warning::warn;

/// The answer of `function` to an attribute that it does not know.
pub fn unknown_attribute(function: &'static str, attribute: impl Into<u64>) -> Status {
    static WARNED: Mutex<BTreeSet<(&str, u64)>> = Mutex::new(BTreeSet::new());
    let attribute = attribute.into();
    if WARNED.lock().insert((function, attribute)) {
        warn(&format!("attribute {attribute:#x} of {function} is not implemented, and returns an error"));
    }
    Status::INVALID_ARGUMENT
}

macro_rules! failing {
    ($result:ty = $failure:expr; $($name:ident)+) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> $result {
            static WARNED: Once = Once::new();
            WARNED.call_once(|| warn(concat!(stringify!($name), " is not implemented, and returns an error")));
            $failure
        }
    )+};
}

// These return the index of a signal, or this if the wait fails.
failing! {
    u32 = u32::MAX;
    hsa_amd_signal_wait_all hsa_amd_signal_wait_any
}

failing! {
    Status = Status::ERROR;
    hsa_agent_get_exception_policies hsa_agent_iterate_caches hsa_agent_iterate_regions
    hsa_agent_major_extension_supported hsa_amd_agent_preload hsa_amd_agent_set_async_scratch_limit
    hsa_amd_ais_file_read hsa_amd_ais_file_write hsa_amd_async_function hsa_amd_coherency_get_type
    hsa_amd_counted_queue_acquire hsa_amd_counted_queue_release hsa_amd_deregister_deallocation_callback
    hsa_amd_external_semaphore_handle_close hsa_amd_external_semaphore_handle_open hsa_amd_image_create_v2
    hsa_amd_image_get_info_max_dim hsa_amd_interop_map_buffer hsa_amd_interop_map_buffer_with_size
    hsa_amd_interop_unmap_buffer hsa_amd_ipc_signal_attach hsa_amd_ipc_signal_create
    hsa_amd_memory_async_batch_copy hsa_amd_memory_fill
    hsa_amd_memory_lock hsa_amd_memory_migrate hsa_amd_memory_pool_can_migrate
    hsa_amd_pointer_info_set_userdata hsa_amd_portable_close_dmabuf hsa_amd_portable_export_dmabuf
    hsa_amd_portable_export_dmabuf_v2 hsa_amd_profiling_convert_tick_to_system_domain hsa_amd_queue_create
    hsa_amd_queue_cu_get_mask hsa_amd_queue_get_info hsa_amd_queue_intercept_create
    hsa_amd_queue_intercept_register hsa_amd_queue_signal_external_semaphore
    hsa_amd_queue_wait_external_semaphore hsa_amd_register_deallocation_callback
    hsa_amd_runtime_queue_create_register hsa_amd_sdma_queue_create hsa_amd_sdma_queue_destroy
    hsa_amd_sdma_queue_get_info hsa_amd_sdma_queue_ring_doorbell hsa_amd_signal_create_v2
    hsa_amd_signal_get_event_id hsa_amd_spm_acquire hsa_amd_spm_release hsa_amd_spm_set_dest_buffer
    hsa_amd_svm_discard_and_prefetch_batch_async hsa_amd_svm_discard_batch_async
    hsa_amd_vmem_export_fabric_handle
    hsa_amd_vmem_get_alloc_properties_from_handle hsa_amd_vmem_import_fabric_handle
    hsa_amd_vmem_retain_alloc_handle hsa_cache_get_info hsa_code_object_deserialize hsa_code_object_destroy
    hsa_code_object_get_info hsa_code_object_get_symbol hsa_code_object_get_symbol_from_name
    hsa_code_object_iterate_symbols hsa_code_object_reader_create_from_file hsa_code_object_serialize
    hsa_code_symbol_get_info hsa_executable_create hsa_executable_get_info hsa_executable_get_symbol
    hsa_executable_global_variable_define hsa_executable_iterate_agent_symbols
    hsa_executable_iterate_program_symbols hsa_executable_load_code_object
    hsa_executable_load_program_code_object hsa_executable_readonly_variable_define hsa_executable_validate
    hsa_executable_validate_alt hsa_ext_image_clear hsa_ext_image_copy hsa_ext_image_create_v2
    hsa_ext_image_data_get_info_v2 hsa_ext_image_data_get_info_with_layout hsa_ext_image_destroy_v2
    hsa_ext_image_get_capability hsa_ext_image_get_capability_with_layout
    hsa_ext_image_mipmap_array_get_level hsa_ext_program_add_module hsa_ext_program_create
    hsa_ext_program_destroy hsa_ext_program_finalize hsa_ext_program_get_info
    hsa_ext_program_iterate_modules hsa_extension_get_name hsa_isa_compatible
    hsa_isa_from_name hsa_isa_get_exception_policies hsa_isa_get_info hsa_isa_get_round_method
    hsa_isa_iterate_wavefronts hsa_memory_allocate hsa_memory_assign_agent hsa_memory_free
    hsa_queue_inactivate hsa_region_get_info hsa_signal_group_create hsa_signal_group_destroy
    hsa_signal_group_wait_any_relaxed hsa_signal_group_wait_any_scacquire hsa_soft_queue_create
    hsa_system_get_extension_table hsa_system_major_extension_supported hsa_ven_amd_pcs_create
    hsa_ven_amd_pcs_create_from_id hsa_ven_amd_pcs_destroy hsa_ven_amd_pcs_flush
    hsa_ven_amd_pcs_iterate_configuration hsa_ven_amd_pcs_start hsa_ven_amd_pcs_stop hsa_wavefront_get_info
}
