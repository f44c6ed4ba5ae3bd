//! The adapter and its platform.

use std::ffi::CString;
use std::sync::Arc;

use super::prelude::*;
use super::{call, tables};
use crate::core::platform::{Adapter, Platform};
use crate::core::program;
use crate::error::Error;
use crate::log::{self, Level};
use crate::settings;

/// Answers a call that lists objects: their number, and as many as there is room for.
pub fn give_list<T>(
    all: impl ExactSizeIterator<Item = T>,
    room: u32,
    list: Out<T>,
    count: Out<u32>,
) -> Result {
    ensure!(
        room > 0 || list.is_null(),
        UR_RESULT_ERROR_INVALID_SIZE,
        "a list is asked for, with no room in it"
    );
    count.offer(all.len() as u32);
    list.offer_list(all.take(room as usize));
    Ok(())
}

pub fn get(room: u32, adapters: Out<RawHandle<Adapter>>, count: Out<u32>) -> Result {
    // A loader that failed one of our getters must not go on to call us.
    let offered = !tables::is_declined();
    get_unless_declined(offered, room, adapters, count)
}

/// A loader that begins with the "Global" table crashes on an adapter that offers nothing.
pub fn get_2025_2(room: u32, adapters: Out<RawHandle<Adapter>>, count: Out<u32>) -> Result {
    get_unless_declined(true, room, adapters, count)
}

fn get_unless_declined(
    offered: bool,
    room: u32,
    adapters: Out<RawHandle<Adapter>>,
    count: Out<u32>,
) -> Result {
    settings::get();
    let wanted = !adapters.is_null();
    let handle = |_| if wanted { RawHandle::retained(Adapter::get().clone()) } else { RawHandle::NULL };
    give_list((0..usize::from(offered)).map(handle), room, adapters, count)
}

pub fn backend() -> ur_backend_t {
    Adapter::get().vendor.facts().backend
}

pub fn get_info(
    adapter: Handle<Adapter>,
    name: ur_adapter_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (_, info) = (adapter.get()?, Info::new(room, value, size)?);
    match name {
        UR_ADAPTER_INFO_BACKEND => info.give(backend()),
        UR_ADAPTER_INFO_REFERENCE_COUNT => info.give(adapter.reference_count()?),
        UR_ADAPTER_INFO_VERSION => info.give(1u32),
        _ => info.unknown(name),
    }
}

pub fn get_last_error(adapter: Handle<Adapter>, message: Out<*const c_char>, native: Out<i32>) -> Result {
    let (_, message, native) = (adapter.get()?, message.required()?, native.required()?);
    let (text, number) = call::last_error();
    message.set(text)?;
    native.set(number)?;
    // libsycl takes this call's result for that of the call that failed. It would name the error "success", and in
    // 2025.2 it would go on as if nothing had failed.
    if crate::loaded::has_libsycl() { Err(Error::bare(UR_RESULT_ERROR_ADAPTER_SPECIFIC)) } else { Ok(()) }
}

fn level(level: ur_logger_level_t) -> Result<Level> {
    let unknown = || error!(UR_RESULT_ERROR_INVALID_ENUMERATION, "there is no log level {level}");
    Level::ALL.get(level as usize).copied().ok_or_else(unknown)
}

pub fn set_logger(
    adapter: Handle<Adapter>,
    callback: ur_logger_callback_t,
    data: UserData,
    lowest: ur_logger_level_t,
) -> Result {
    adapter.get()?;
    let callback =
        callback.ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_NULL_POINTER, "the logger is null"))?;
    log::set_callback_level(level(lowest)?);
    log::set_callback(Arc::new(move |level, line| {
        let line = CString::new(line.replace('\0', "")).unwrap_or_default();
        // SAFETY: this is the call that the application asked for.
        unsafe { callback(level as ur_logger_level_t, line.as_ptr(), data.pointer()) }
    }));
    Ok(())
}

pub fn set_logger_level(adapter: Handle<Adapter>, lowest: ur_logger_level_t) -> Result {
    adapter.get()?;
    level(lowest).map(log::set_callback_level)
}

/// With no GPU there is no platform, and the last error says why.
pub fn get_platforms(
    adapter: Handle<Adapter>,
    room: u32,
    platforms: Out<RawHandle<Platform>>,
    count: Out<u32>,
) -> Result {
    adapter.get()?;
    ensure!(
        !platforms.is_null() || !count.is_null(),
        UR_RESULT_ERROR_INVALID_VALUE,
        "neither platforms nor a count is asked for"
    );
    let platform =
        if tables::is_declined() { None } else { Platform::get().inspect_err(call::set_last_error).ok() };
    give_list(
        platform.filter(|platform| !platform.devices.is_empty()).map(RawHandle::of).into_iter(),
        room,
        platforms,
        count,
    )
}

pub fn get_platforms_2025_2(
    adapters: In<Handle<Adapter>>,
    _: u32,
    room: u32,
    platforms: Out<RawHandle<Platform>>,
    count: Out<u32>,
) -> Result {
    get_platforms(*adapters.get()?, room, platforms, count)
}

pub fn get_platform_info(
    platform: Handle<Platform>,
    name: ur_platform_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (driver, info) = (platform.get()?.driver, Info::new(room, value, size)?);
    let (facts, (major, minor)) = (driver.vendor.facts(), driver.version);
    match name {
        UR_PLATFORM_INFO_NAME => info.text(facts.platform),
        UR_PLATFORM_INFO_VENDOR_NAME => info.text(facts.company),
        UR_PLATFORM_INFO_VERSION => {
            info.text(format!("{} {major}.{minor} (urhip {})", facts.runtime, env!("CARGO_PKG_VERSION")))
        }
        UR_PLATFORM_INFO_EXTENSIONS => info.text(""),
        UR_PLATFORM_INFO_PROFILE => info.text("FULL_PROFILE"),
        UR_PLATFORM_INFO_BACKEND => info.give(backend()),
        UR_PLATFORM_INFO_ADAPTER => info.give(RawHandle::of(Adapter::get())),
        _ => info.unknown(name),
    }
}

pub fn get_api_version(platform: Handle<Platform>, version: Out<ur_api_version_t>) -> Result {
    platform.get()?;
    version.set(UR_API_VERSION_CURRENT)
}

/// The optimisation levels are the back end's too, where it compiles SPIR-V.
pub fn get_backend_option(
    platform: Handle<Platform>,
    frontend: In<c_char>,
    backend: Out<*const c_char>,
) -> Result {
    let (platform, option, backend) = (platform.get()?, frontend.text()?, backend.required()?);
    let known =
        [c"", c"-O0", c"-O1", c"-O2", c"-O3", c"-foffload-fp32-prec-div", c"-foffload-fp32-prec-sqrt"]
            .into_iter()
            .find(|known| *known == option);
    let known =
        known.ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_VALUE, "{option:?} is no front-end option"))?;
    backend.set(if program::takes_spirv(platform.driver) { known } else { c"" }.as_ptr())
}
