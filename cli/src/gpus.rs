//! What HIP says of the GPUs that it shows.

use std::ffi::{CStr, c_char, c_int};

use anyhow::{Result, bail, ensure};

use crate::libraries::Loaded;

pub struct Gpu {
    /// With its features: `gfx90a:sramecc+:xnack-`.
    pub target: String,
    /// It shares the host's memory.
    pub is_integrated: bool,
    pub wave_size: u32,
    /// Its link to the host carries atomics.
    pub has_pcie_atomics: bool,
}

impl Gpu {
    pub fn architecture(&self) -> &str {
        self.target.split(':').next().unwrap_or_default()
    }
}

/// The error is HIP's own name for what went wrong.
pub fn count(hip: &Loaded) -> Result<c_int> {
    let mut count = 0;
    // SAFETY: this is the function's signature in every HIP.
    let status = unsafe {
        hip.function::<unsafe extern "C" fn(&mut c_int) -> c_int>("hipGetDeviceCount")?(&mut count)
    };
    check(hip, status)?;
    ensure!(count > 0, "a count of 0");
    Ok(count)
}

pub fn list(hip: &Loaded) -> Result<Vec<Gpu>> {
    /// `hipDeviceProp_tR0600`.
    #[repr(C, align(8))]
    struct Properties {
        before: [u8; 1160],
        target: [u8; 256],
        after: [u8; 56],
    }
    type GetProperties = unsafe extern "C" fn(&mut Properties, c_int) -> c_int;
    type GetAttribute = unsafe extern "C" fn(&mut c_int, c_int, c_int) -> c_int;
    const HOST_NATIVE_ATOMICS: c_int = 15;
    const INTEGRATED: c_int = 16;
    const WARP_SIZE: c_int = 87;

    let describe = |ordinal| {
        let attribute = |number| {
            let mut value = 0;
            // SAFETY: this is the function's signature in every HIP.
            let status = unsafe {
                hip.function::<GetAttribute>("hipDeviceGetAttribute")?(&mut value, number, ordinal)
            };
            check(hip, status).map(|()| value as u32)
        };
        let mut properties = Properties { before: [0; _], target: [0; _], after: [0; _] };
        // SAFETY: the struct has the size that this version of the function fills.
        check(hip, unsafe {
            hip.function::<GetProperties>("hipGetDevicePropertiesR0600")?(&mut properties, ordinal)
        })?;
        let target = CStr::from_bytes_until_nul(&properties.target)?.to_string_lossy().into_owned();
        Ok(Gpu {
            target,
            is_integrated: attribute(INTEGRATED)? != 0,
            wave_size: attribute(WARP_SIZE)?,
            has_pcie_atomics: attribute(HOST_NATIVE_ATOMICS)? != 0,
        })
    };
    (0..count(hip)?).map(describe).collect()
}

fn check(hip: &Loaded, status: c_int) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: this is the function's signature in every HIP, and an error's name is a static string.
    let name = unsafe {
        CStr::from_ptr(hip.function::<unsafe extern "C" fn(c_int) -> *const c_char>("hipGetErrorName")?(
            status,
        ))
    };
    bail!("{}", name.to_string_lossy())
}
