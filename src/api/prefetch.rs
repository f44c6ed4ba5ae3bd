//! Launch prefetch, our extension: `include/ur/hip_prefetch.h` is generated from this file.
//!
//! Stock SYCL has no way to pass a launch anything of ours, so the regions are set for the thread's next launch.

#![allow(non_camel_case_types)]

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};

use super::argument::{In, Out};
use super::call::guard;

use crate::core::device::Device;
use crate::core::platform::Platform;
use crate::error::{Result, ensure, error};
use crate::hip::{Attribute, Prefetch, PrefetchRegion};

/// The data is kept in the cache as any other is.
pub const URHIP_PREFETCH_TEMPORAL_REGULAR: u32 = 0;
/// The data will be used again, and is kept in preference to other data.
pub const URHIP_PREFETCH_TEMPORAL_HIGH: u32 = 1;

/// Rows of memory to pull into the GPU's cache as a kernel starts.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct urhip_prefetch_region_t {
    /// Not null, and a multiple of the cache line of 128 bytes.
    pub address: *const c_void,
    /// Bytes in a row: a multiple of 256, from 256 to 512 KiB.
    pub width: usize,
    /// Rows: from 1 to 65536.
    pub height: usize,
    /// Bytes from one row to the next: a multiple of 256, at least the width, and below 4 GiB.
    pub stride: usize,
}

const CACHE_LINE: usize = 128;
const UNIT: usize = 256;
const MAX_WIDTH: usize = 512 << 10;
const MAX_HEIGHT: usize = 1 << 16;
const MAX_STRIDE: usize = ((1 << 24) - 1) * UNIT;

/// Until a thread has set regions, one load tells a launch that it has none.
static IS_USED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static NEXT: Cell<Option<Prefetch>> = const { Cell::new(None) };
}

/// Writes how many regions a launch on a GPU can prefetch, which is 0 if it cannot.
///
/// `device` is the GPU's native handle, from `urDeviceGetNativeHandle` or `sycl::get_native`. Returns a `ur_result_t`.
///
/// # Safety
/// `count` is null or can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn urhipDeviceGetMaxPrefetchRegions(device: i32, count: *mut u32) -> u32 {
    guard("urhipDeviceGetMaxPrefetchRegions", || {
        let unknown = || error!(UR_RESULT_ERROR_INVALID_DEVICE, "there is no GPU {device}");
        let device = Platform::device(device as usize).ok_or_else(unknown)?;
        // SAFETY: the caller vouches for it.
        unsafe { Out::within(count) }.set(max_regions(device)?)
    })
}

/// Sets the regions that the calling thread's next kernel launch prefetches. They are copied.
///
/// That launch checks them against its device. It fails with `UR_RESULT_ERROR_UNSUPPORTED_FEATURE` if the device has no
/// prefetch or the launch is cooperative, or else with `UR_RESULT_ERROR_INVALID_VALUE` if they break a limit, and then
/// queues nothing. Returns a `ur_result_t`.
///
/// # Safety
/// `regions` is null, or points to `count` regions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn urhipSetNextLaunchPrefetch(
    count: u32,
    regions: *const urhip_prefetch_region_t,
    temporal: u32,
) -> u32 {
    guard("urhipSetNextLaunchPrefetch", || {
        let mut prefetch = Prefetch { count, temporal, ..Prefetch::default() };
        // SAFETY: the caller vouches for it.
        let given = unsafe { In::<urhip_prefetch_region_t>::within(regions) }
            .list(count.min(prefetch.regions.len() as u32));
        for (region, given) in prefetch.regions.iter_mut().zip(given.unwrap_or_default()) {
            *region = PrefetchRegion {
                address: given.address as usize,
                stride: given.stride,
                width: given.width,
                height: given.height,
            };
        }
        NEXT.set(Some(prefetch));
        IS_USED.store(true, Ordering::Relaxed);
        Ok(())
    })
}

fn max_regions(device: &Device) -> Result<u32> {
    Ok(device.gpu.attribute(Attribute::MaxPrefetchRegions)?.min(Prefetch::default().regions.len() as u32))
}

/// Whether any thread has ever set regions for a launch.
#[inline(always)]
pub fn has_been_used() -> bool {
    IS_USED.load(Ordering::Relaxed)
}

/// The regions that were set for this launch, checked.
pub fn take_for(device: &Device, cooperative: bool) -> Result<Option<Box<Prefetch>>> {
    let Ok(Some(prefetch)) = NEXT.try_with(Cell::take) else { return Ok(None) };
    let (Prefetch { count, temporal, regions }, most) = (prefetch, max_regions(device)?);
    ensure!(most > 0, UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "the GPU cannot prefetch at launch");
    // HIP would drop the prefetch without a word.
    ensure!(!cooperative, UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "a cooperative launch cannot prefetch");
    ensure!(
        (1..=most).contains(&count),
        UR_RESULT_ERROR_INVALID_VALUE,
        "a launch prefetches 1 to {most} regions, not {count}"
    );
    let known = matches!(temporal, URHIP_PREFETCH_TEMPORAL_REGULAR | URHIP_PREFETCH_TEMPORAL_HIGH);
    ensure!(known, UR_RESULT_ERROR_INVALID_VALUE, "there is no temporal hint {temporal}");
    for &PrefetchRegion { address, stride, width, height } in &regions[..count as usize] {
        for (holds, rule) in [
            (
                address != 0 && address.is_multiple_of(CACHE_LINE),
                "its address is a multiple of 128, and not null",
            ),
            (
                width.is_multiple_of(UNIT) && (UNIT..=MAX_WIDTH).contains(&width),
                "its width is a multiple of 256, up to 512 KiB",
            ),
            (
                stride.is_multiple_of(UNIT) && (width..=MAX_STRIDE).contains(&stride),
                "its stride is a multiple of 256, from the width to below 4 GiB",
            ),
            ((1..=MAX_HEIGHT).contains(&height), "its height is from 1 to 65536"),
        ] {
            ensure!(
                holds,
                UR_RESULT_ERROR_INVALID_VALUE,
                "cannot prefetch {height} rows of {width} bytes, {stride} apart, at {address:#x}: {rule}"
            );
        }
    }
    // HIP needs a multiple of 256. A prefetch is only a hint, and no allocation starts between two such multiples.
    let regions = regions.map(|region| PrefetchRegion { address: region.address / UNIT * UNIT, ..region });
    Ok(Some(Box::new(Prefetch { regions, ..prefetch })))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    /// Set `URHIP_WRITE_HEADER` to bring the file up to date.
    #[test]
    fn the_header_is_what_cbindgen_makes_of_this_file() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
        let bindings =
            cbindgen::Builder::new().with_config(config).with_src(root.join(file!())).generate().unwrap();
        let (header, mut generated) = (root.join("include/ur/hip_prefetch.h"), Vec::new());
        if std::env::var_os("URHIP_WRITE_HEADER").is_some() {
            bindings.write_to_file(&header);
        }
        bindings.write(&mut generated);
        assert_eq!(std::fs::read_to_string(header).unwrap(), String::from_utf8(generated).unwrap());
    }
}
