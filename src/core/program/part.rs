//! What a SPIR-V program is linked from.

use std::sync::Arc;

use urhip_spirv::Specialization;

/// One SPIR-V binary, with all that has been said about it.
#[derive(Clone, PartialEq)]
pub struct Part {
    pub spirv: Arc<[u8]>,
    pub constants: Specialization,
    /// Those that it was compiled with.
    pub options: String,
}
