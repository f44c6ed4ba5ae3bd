//! What is worth knowing though programs run: how to compile ahead of time, where shared memory lives, and whether
//! atomics reach it.

use super::report::Failure;
use crate::gpus::Gpu;
use crate::product::Product;
use crate::{device_libraries, flags, oneapi};

/// What was found, or what is lacking.
pub type Advice = Result<String, Failure>;

pub fn ahead_of_time(architectures: &[&str], product: &Product) -> Advice {
    if let Some(cause) = oneapi::icpx_without_amd() {
        return Err(Failure::new(cause, flags::COMPILER_CURE));
    }
    let search = device_libraries::find(architectures, product);
    let passed_over = passed_over(&search.passed_over);
    match search.found {
        Some(folder) => Ok(format!("device libraries in {}{passed_over}", folder.display())),
        None => Err(Failure::new(
            format!("found no device libraries for icpx{passed_over}"),
            device_libraries::CURE,
        )),
    }
}

/// Further lines of a check's detail.
pub fn passed_over(reasons: &[impl ToString]) -> String {
    reasons.iter().map(|reason| format!("\npassed over: {}", reason.to_string())).collect()
}

/// Pages migrate only if the GPU retries an access that faulted, which AMD calls XNACK.
pub fn shared_memory(gpus: &[Gpu], is_virtual: bool) -> Advice {
    let Some(gpu) = gpus.iter().find(|gpu| !gpu.is_integrated && !gpu.target.contains(":xnack+")) else {
        return Ok("shared allocations migrate to the GPU, or it has the host's memory".into());
    };
    let cause = format!("shared allocations stay on the host, where they are slow for {}", gpu.target);
    let cure = if is_virtual {
        "none is needed on the virtual GPU; on an Instinct GPU, set HSA_XNACK=1"
    } else if gpu.target.contains(":xnack-") {
        "set HSA_XNACK=1, on a kernel with HMM, or use malloc_device"
    } else {
        "use malloc_device: this GPU cannot migrate pages"
    };
    Err(Failure::new(cause, cure))
}

/// Without them HIP also has no calls from a kernel to the host, which printing needs.
pub fn pcie_atomics(gpus: &[Gpu], is_virtual: bool) -> Advice {
    let Some(gpu) = gpus.iter().find(|gpu| !gpu.has_pcie_atomics) else {
        return Ok("atomics reach host and shared memory, and kernels can print".into());
    };
    let cause = format!(
        "the link to {} carries no atomics, so atomics and reductions on host and shared memory may be wrong\n\
         SPIR-V kernels print nothing, and HIP refuses kernels built ahead of time that print or assert",
        gpu.architecture()
    );
    let cure = if is_virtual {
        "unset URHIP_VIRTUAL_PCIE_ATOMICS"
    } else {
        "keep atomics in malloc_device memory; or use a slot that is wired to the processor, not to the chipset \
         or Thunderbolt, and in a virtual machine enable PCIe atomics for the GPU"
    };
    Err(Failure::new(cause, cure))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_memory_migrates_with_xnack_and_need_not_on_an_integrated_gpu() {
        let cure = |target: &str, is_integrated| {
            let gpu = Gpu { target: target.into(), is_integrated, wave_size: 64, has_pcie_atomics: true };
            shared_memory(&[gpu], false).err().map(|failure| failure.cure)
        };
        assert_eq!(cure("gfx90a:sramecc+:xnack+", false), None);
        assert_eq!(cure("gfx942:sramecc+:xnack-", true), None);
        assert!(cure("gfx90a:sramecc+:xnack-", false).unwrap().starts_with("set HSA_XNACK=1"));
        assert!(cure("gfx1100", false).unwrap().contains("cannot migrate"));
    }
}
