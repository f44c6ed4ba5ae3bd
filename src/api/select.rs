//! The choice among a program's images.

use std::cell::Cell;

use super::libsycl::COPY_TARGET;
use super::prelude::*;
use crate::core::program::{self, Origin};
use crate::hip::CodeObject;
use crate::loaded::{self, has_libsycl};

/// From 2025.3, what a candidate binary's `pNext` may point to.
#[repr(C)]
struct CandidateImage<'call> {
    bytes: In<'call, u8>,
    size: usize,
}

/// The kinds of image that can serve, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Candidate {
    /// Machine code for this very processor.
    Fitting,
    /// Our copy of a SPIR-V image. None is made where the binary has code that fits.
    OfferedSpirv,
    /// Machine code that libsycl does not show.
    Unseen,
    Spirv,
    /// Building it will tell the user which processor it was made for.
    Misfit,
}

thread_local! {
    static LAST_CHOICE: Cell<Option<Candidate>> = const { Cell::new(None) };
    /// libsycl has chosen an image for a launch, and has yet to create the kernel.
    static IS_PREPARING_LAUNCH: Cell<bool> = const { Cell::new(false) };
}

/// Whether a program that this thread builds now is a kernel bundle's. For a launch libsycl builds a whole image too,
/// though it needs only one of the kernels.
pub fn is_building_bundle() -> bool {
    has_libsycl() && !IS_PREPARING_LAUNCH.get()
}

pub fn note_kernel_created() {
    IS_PREPARING_LAUNCH.set(false);
}

/// Where the image at this address came from, which this thread is about to make a program of.
pub fn origin_of(image: usize) -> Origin {
    // libsycl asks about all of a bundle's images first, and builds them afterwards.
    if LAST_CHOICE.get() == Some(Candidate::Unseen) && has_libsycl() {
        Origin::KernelBundle { library: loaded::owner_of(image).map(|object| object.id) }
    } else {
        Origin::Chosen
    }
}

pub fn select_binary(
    device: Handle<Device>,
    binaries: In<ur_device_binary_t>,
    count: u32,
    selected: Out<u32>,
) -> Result {
    let (device, _, selected) = (device.get()?, binaries.get()?, selected.required()?);
    ensure!(count > 0, UR_RESULT_ERROR_INVALID_SIZE, "there are no binaries to choose from");
    // libsycl's only sign that it asks for a kernel bundle is the value that it gives the answer beforehand.
    let is_for_bundle = count == 1 && has_libsycl() && *selected.incoming().get()? == u32::MAX;
    IS_PREPARING_LAUNCH.set(!is_for_bundle);
    let mut candidates = Vec::new();
    for (index, binary) in (0..).zip(binaries.list(count)?) {
        candidates.extend(classify(device, binary, is_for_bundle)?.map(|candidate| (candidate, index)));
    }
    let Some((candidate, index)) = candidates.into_iter().min() else {
        if is_for_bundle {
            // That only leaves this image out of the bundle.
            return Err(crate::error::Error::bare(UR_RESULT_ERROR_INVALID_BINARY));
        }
        return Err(error!(
            UR_RESULT_ERROR_INVALID_BINARY,
            "no image was built for a {}",
            device.processor()?
        ));
    };
    if !matches!(candidate, Candidate::OfferedSpirv | Candidate::Spirv) {
        LAST_CHOICE.set(Some(candidate));
    }
    selected.set(index)
}

/// For a kernel bundle, libsycl asks about each image alone, shows only its target, and takes every one that we do not
/// refuse. So the answer depends on no library: [`super::libsycl`] has given each image the target that says it all.
fn classify(device: &Device, binary: &ur_device_binary_t, is_for_bundle: bool) -> Result<Option<Candidate>> {
    // SAFETY: these are the two pointers that libsycl puts in a candidate.
    let (target, image) =
        unsafe { (In::within(binary.pDeviceTargetSpec), In::<CandidateImage>::within(binary.pNext)) };
    let (target, vendor) = (target.text()?, device.gpu.vendor());
    let takes_spirv = || program::takes_spirv(device.gpu.driver);
    if target == COPY_TARGET {
        return Ok((has_libsycl() && takes_spirv()).then_some(Candidate::OfferedSpirv));
    }
    if target == c"spir64" {
        // Its copy, or the machine code that made a copy needless, is in the bundle already.
        return Ok((!is_for_bundle && takes_spirv()).then_some(Candidate::Spirv));
    }
    let fits = |image: &CandidateImage| -> Result<bool> {
        let processor = device.processor()?;
        let code =
            image.bytes.bytes(image.size).and_then(|bytes| CodeObject::read(vendor, bytes, &processor));
        Ok(code.is_ok_and(|code| code.may_run_on(&processor)))
    };
    let is_machine_code = target == vendor.facts().image_target;
    let is_kept_out_of_bundles = target == c"<unknown>" && has_libsycl();
    Ok(match image.optional() {
        Some(image) if (is_machine_code || is_kept_out_of_bundles) && fits(image)? => {
            Some(Candidate::Fitting)
        }
        Some(_) => is_machine_code.then_some(Candidate::Misfit),
        None => is_machine_code.then_some(Candidate::Unseen),
    })
}
