//! The adapter and its one platform, which is found on first use and lives as long as the process.

use std::sync::LazyLock;

use super::allocator::Allocator;
use super::device::{Device, DeviceRef};
use super::object::{Object, Shared};
use super::{observation, trace};
use crate::error::{Error, Result, error};
use crate::hip::{Driver, Vendor};
use crate::log::{self, Level};
use crate::settings;

pub struct Adapter {
    pub vendor: Vendor,
}

pub struct Platform {
    pub driver: &'static Driver,
    pub devices: Vec<Shared<Device>>,
}

impl Adapter {
    pub fn get() -> &'static Shared<Self> {
        static ADAPTER: LazyLock<Shared<Adapter>> =
            LazyLock::new(|| Object::shared(Adapter { vendor: Vendor::of_this_library() }));
        &ADAPTER
    }
}

/// A machine without our GPU is no error, but the user is told if `urhip run` expected one.
fn say_no_gpu(cause: &Error) {
    let is_absent = cause.code() == ur_sys::UR_RESULT_ERROR_DEVICE_NOT_FOUND;
    log::write(
        if is_absent { Level::Info } else { Level::Error },
        format_args!("no GPU is offered: {cause}"),
    );
    let company = Adapter::get().vendor.facts().company;
    if let Some(maker) = settings::get().expected_gpu.as_ref().filter(|maker| company.starts_with(*maker)) {
        // The further lines list what was tried, as the log and the doctor do.
        let cause = cause.to_string();
        let cause = cause.lines().next().unwrap_or_default();
        settings::complain(&format!("found no {maker} GPU, so the program may run on the CPU: {cause}"));
    }
}

impl Platform {
    /// The platform, or why there is none.
    pub fn get() -> Result<&'static Shared<Self>> {
        static PLATFORM: LazyLock<Result<Shared<Platform>>> = LazyLock::new(|| {
            let driver = Driver::open(Adapter::get().vendor).inspect_err(say_no_gpu)?;
            let devices: Vec<_> =
                Allocator::for_each_gpu(driver).into_iter().map(Device::new).map(Object::shared).collect();
            if devices.is_empty() {
                say_no_gpu(&error!(UR_RESULT_ERROR_DEVICE_NOT_FOUND, "the driver shows none"));
            }
            let (path, (major, minor), count) = (driver.path.display(), driver.version, devices.len());
            log::write(
                Level::Info,
                format_args!("opened {path}, version {major}.{minor}, with {count} GPUs"),
            );
            trace::start(devices.iter().map(|device| device.gpu.name().unwrap_or_default()));
            observation::start();
            Ok(Object::shared(Platform { driver, devices }))
        });
        PLATFORM.as_ref().map_err(Error::clone)
    }

    /// The first answer that one of the devices in use has, and that device.
    #[inline]
    pub fn find_on_devices<T>(mut look_up: impl FnMut(&Device) -> Option<T>) -> Option<(DeviceRef, T)> {
        let mut in_use = Self::get().ok()?.devices.iter().filter(|device| device.gpu.is_in_use());
        in_use.find_map(|device| Some((device, look_up(device)?)))
    }

    /// The device that the driver numbers so.
    pub fn device(ordinal: usize) -> Option<DeviceRef> {
        Self::get().ok()?.devices.get(ordinal)
    }
}
