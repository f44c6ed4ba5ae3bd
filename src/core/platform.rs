//! The adapter and its one platform, which is found on first use and lives as long as the process.

use std::sync::LazyLock;

use super::device::{Device, DeviceRef};
use super::object::{Object, Shared};
use super::trace;
use crate::error::{Error, Result};
use crate::hip::{Driver, Vendor};
use crate::log::{self, Level};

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

impl Platform {
    /// The platform, or why there is none.
    pub fn get() -> Result<&'static Shared<Self>> {
        static PLATFORM: LazyLock<Result<Shared<Platform>>> = LazyLock::new(|| {
            let driver = Driver::open(Adapter::get().vendor)
                .inspect_err(|cause| log::write(Level::Error, format_args!("no GPU is offered: {cause}")))?;
            let devices: Vec<_> = driver.gpus().map(|gpu| Object::shared(Device::new(gpu))).collect();
            let (path, (major, minor), count) = (driver.path.display(), driver.version, devices.len());
            log::write(
                Level::Info,
                format_args!("opened {path}, version {major}.{minor}, with {count} GPUs"),
            );
            trace::start();
            Ok(Object::shared(Platform { driver, devices }))
        });
        PLATFORM.as_ref().map_err(Error::clone)
    }

    /// The device that the driver numbers so.
    pub fn device(ordinal: usize) -> Option<DeviceRef> {
        Self::get().ok()?.devices.get(ordinal)
    }
}
