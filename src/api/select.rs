//! The choice among a program's images.

use std::cell::Cell;

use super::libsycl::{self, COPY_TARGET};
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
}

/// Where the image at this address came from, which this thread is about to make a program of.
pub fn origin_of(image: usize) -> Origin {
    // libsycl asks about all of a bundle's images first, and builds them afterwards.
    if LAST_CHOICE.get() == Some(Candidate::Unseen) && has_libsycl() {
        Origin::KernelBundle { library: loaded::owner_of(image).map(|object| object.segments[0].start) }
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
    let mut candidates = Vec::new();
    for (index, binary) in (0..).zip(binaries.list(count)?) {
        candidates.extend(classify(device, binary)?.map(|candidate| (candidate, index)));
    }
    let Some((candidate, index)) = candidates.into_iter().min() else {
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

/// For a kernel bundle, libsycl asks about each image alone, and takes every one that we do not refuse.
fn classify(device: &Device, binary: &ur_device_binary_t) -> Result<Option<Candidate>> {
    // SAFETY: these are the two pointers that libsycl puts in a candidate.
    let (target, image) =
        unsafe { (In::within(binary.pDeviceTargetSpec), In::<CandidateImage>::within(binary.pNext)) };
    let (target, vendor) = (target.text()?, device.gpu.vendor());
    if target == COPY_TARGET {
        return Ok(libsycl::SUMMARY.read().has_copies.then_some(Candidate::OfferedSpirv));
    }
    if target == c"spir64" {
        let takes_spirv = program::takes_spirv(device.gpu.driver);
        let summary = libsycl::SUMMARY.read();
        // Usually its copy, or the machine code that made a copy needless, is in the bundle already.
        let is_needed = !summary.has_spirv || summary.has_scoped_globals || summary.has_imports;
        return Ok((takes_spirv && is_needed).then_some(Candidate::Spirv));
    }
    if target != vendor.facts().image_target {
        return Ok(None);
    }
    let processor = device.processor()?;
    let Some(image) = image.optional() else {
        let summary = libsycl::SUMMARY.read();
        let is_replaced =
            summary.have_stand_ins.contains(&processor) && !summary.have_amd_code.contains(&processor);
        return Ok((!is_replaced).then_some(Candidate::Unseen));
    };
    let code = image.bytes.bytes(image.size).and_then(|bytes| CodeObject::read(vendor, bytes, &processor));
    Ok(Some(if code.is_ok_and(|code| code.may_run_on(&processor)) {
        Candidate::Fitting
    } else {
        Candidate::Misfit
    }))
}
