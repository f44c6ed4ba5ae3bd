//! Reads the device images out of a SYCL binary's file. `src/api/libsycl/descriptor.rs` describes the same structs,
//! for a binary that is loaded.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use ruzstd::decoding::StreamingDecoder;

use super::memory::Memory;

const LIST_VERSION: u16 = 1;
const SYCL_KIND: u8 = 4;
const ZSTD: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];

pub struct Image {
    /// Such as `spir64`.
    pub target: String,
    pub code: Vec<u8>,
    compile_options: String,
    link_options: String,
    /// By the name of each set, its properties' names and numbers.
    properties: HashMap<String, Vec<(String, u64)>>,
}

pub fn read(path: &Path) -> Result<Vec<Image>> {
    // A pipe or a device might never end.
    ensure!(fs::metadata(path)?.is_file(), "it is not a regular file");
    let bytes = fs::read(path)?;
    let memory = Memory::of(&bytes)?;
    ensure!(
        memory.registers_images,
        "it holds no SYCL kernels; if they are in libraries that it loads, name those"
    );
    // The lists have no symbols, so this goes by their shape: a version and a count, the images' address, and two nulls.
    let mut images = Vec::new();
    for address in memory.find_words(|word| word as u16 == LIST_VERSION && word >> 16 != 0 && word >> 32 == 0)
    {
        let Some([head, first, 0, 0]) = memory.words(address) else { continue };
        let Some([version @ (2 | 3), 0, SYCL_KIND, _, 0, 0, 0, 0]) =
            memory.words(first).map(|[head]| head.to_le_bytes())
        else {
            continue;
        };
        // Version 2 has two unused words before the code.
        let unused = if version == 2 { 16 } else { 0 };
        for place in (0..head >> 16).map(|index| first.wrapping_add(index * (80 + unused))) {
            let image =
                Image::at(&memory, place, unused).context("it is damaged: a device image lies outside it")?;
            images.push(image.decompressed().context("it is damaged: a device image does not decompress")?);
        }
    }
    ensure!(
        !images.is_empty(),
        "it is damaged, or from an unknown compiler: its device images cannot be found"
    );
    Ok(images)
}

impl Image {
    fn at(memory: &Memory, address: u64, unused: u64) -> Option<Self> {
        let text = |address| memory.text(address).map(String::from);
        let [_, target, compile_options, link_options] = memory.words(address)?;
        let [code, code_end, _, _, sets, sets_end] = memory.words(address.checked_add(32 + unused)?)?;
        // A number stands where a byte array has its size.
        let property = |[name, _, _, number]: [u64; 4]| Some((text(name)?, number));
        let set = |[name, start, end]: [u64; 3]| {
            Some((text(name)?, memory.list(start, end)?.into_iter().map(property).collect::<Option<_>>()?))
        };
        Some(Self {
            target: text(target)?,
            code: memory.bytes(code..code_end)?.into(),
            compile_options: text(compile_options)?,
            link_options: text(link_options)?,
            properties: memory.list(sets, sets_end)?.into_iter().map(set).collect::<Option<_>>()?,
        })
    }

    fn decompressed(self) -> Result<Self> {
        if !self.code.starts_with(ZSTD) {
            return Ok(self);
        }
        // The translator refuses what is longer.
        let (mut code, limit) = (Vec::new(), urhip_spirv::MAX_MODULE_BYTES as u64 + 4);
        StreamingDecoder::new(&self.code[..])?.take(limit).read_to_end(&mut code)?;
        Ok(Self { code, ..self })
    }

    fn names(&self, set: &str) -> impl Iterator<Item = &str> {
        self.properties.get(set).into_iter().flatten().map(|(name, _)| &**name)
    }

    /// The bfloat16 conversions come as an image of their own, and the translator has them built in.
    pub fn is_spirv(&self) -> bool {
        self.target == "spir64" && !self.properties.contains_key("SYCL/devicelib metadata")
    }

    pub fn is_amd_code(&self) -> bool {
        self.target == "amdgcn"
    }

    pub fn has_device_globals(&self) -> bool {
        self.names("SYCL/device globals").next().is_some()
    }

    pub fn imports(&self) -> impl Iterator<Item = &str> {
        self.names("SYCL/imported symbols")
    }

    pub fn exports(&self) -> impl Iterator<Item = &str> {
        self.names("SYCL/exported symbols")
    }

    /// Those that libsycl would build it with in this environment.
    pub fn build_options(&self) -> String {
        let mut numbers = self.properties.get("SYCL/misc properties").into_iter().flatten();
        let level =
            numbers.find(|(name, _)| name == "optLevel").map(|(_, level)| format!("-O{}", *level as u32));
        let variable = |name: &str| env::var(format!("SYCL_PROGRAM_{name}_OPTIONS"));
        [
            variable("COMPILE")
                .unwrap_or_else(|_| format!("{} {}", self.compile_options, level.unwrap_or_default())),
            variable("APPEND_COMPILE").unwrap_or_default(),
            variable("LINK").unwrap_or_else(|_| self.link_options.clone()),
            variable("APPEND_LINK").unwrap_or_default(),
        ]
        .join(" ")
    }
}
