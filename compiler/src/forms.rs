//! What the launches of a SPIR-V program may need, for compiling that ahead of them.

use urhip_spirv::{AtomicMemory, Module, Options, Target, Translation};

/// One way to compile a kernel.
pub struct Form {
    pub options: Options,
    pub translation: Translation,
}

/// The kernel with these options, and then its form for launches on device memory if it has one.
pub fn forms(
    module: &Module,
    name: &str,
    target: &Target,
    options: Options,
) -> urhip_spirv::Result<Vec<Form>> {
    let form =
        |options| module.translate(name, target, options).map(|translation| Form { options, translation });
    let mut forms = vec![form(options)?];
    if !forms[0].translation.atomic_arguments.is_empty() {
        forms.push(form(Options { atomic_memory: AtomicMemory::ArgumentsOnDevice, ..options })?);
    }
    Ok(forms)
}

/// The sanitizer, such as `address`, that the module was built for. Only Intel's devices can run it.
pub fn device_sanitizer(spirv: &[u8]) -> Option<&'static str> {
    let marks = [
        ("address", "__AsanKernelMetadata\0"),
        ("memory", "__MsanKernelMetadata\0"),
        ("thread", "__TsanKernelMetadata\0"),
    ];
    let is_marked = |(_, variable): &(&str, &str)| memchr::memmem::find(spirv, variable.as_bytes()).is_some();
    marks.into_iter().find(is_marked).map(|(sanitizer, _)| sanitizer)
}
