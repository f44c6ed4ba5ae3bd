//! A program or a library as the dynamic linker would lay it out at its own addresses. Nothing of it is run.

use std::collections::HashMap;
use std::ffi::CStr;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use object::RelocationTarget;
use object::read::elf::ElfFile64;
use object::{
    Architecture, LittleEndian, Object, ObjectKind, ObjectSegment, ObjectSymbol, ObjectSymbolTable,
};

const NOT_SYCL: &str = "it is no SYCL program or library";

pub struct Memory<'file> {
    /// Each with its address.
    segments: Vec<(u64, &'file [u8])>,
    /// By their addresses, the words that the dynamic linker would fill in.
    relocated: HashMap<u64, u64>,
    /// It calls libsycl to register device images.
    pub registers_images: bool,
}

impl<'file> Memory<'file> {
    pub fn of(bytes: &'file [u8]) -> Result<Self> {
        match bytes {
            [] => bail!("it is empty"),
            [b'#', b'!', ..] => bail!("it is a script; name the SYCL program or the libraries that it uses"),
            _ if bytes.starts_with(b"!<arch>") => {
                bail!("it is a static library; name the program that links it")
            }
            _ => ensure!(bytes.starts_with(b"\x7fELF"), "{NOT_SYCL}: it is not an ELF file"),
        }
        ensure!(bytes.get(4) != Some(&1), "{NOT_SYCL}: it is for 32 bits");
        let file = ElfFile64::<LittleEndian>::parse(bytes).context("it is damaged or cut short")?;
        ensure!(file.architecture() == Architecture::X86_64, "{NOT_SYCL}: it is not for x86-64");
        ensure!(
            file.kind() != ObjectKind::Relocatable,
            "it is an object file; name the program that links it"
        );
        let segments = file.segments().map(|segment| Ok((segment.address(), segment.data()?)));
        let segments = segments.collect::<object::Result<_>>().context("it is damaged or cut short")?;

        let symbols = file.dynamic_symbol_table();
        let relocate = |(address, relocation): (u64, object::Relocation)| {
            let base = match relocation.target() {
                RelocationTarget::Symbol(index) => symbols.as_ref()?.symbol_by_index(index).ok()?.address(),
                _ => 0,
            };
            // A packed relocation leaves its value in the file.
            (!relocation.has_implicit_addend())
                .then(|| (address, base.wrapping_add_signed(relocation.addend())))
        };
        Ok(Self {
            segments,
            relocated: file.dynamic_relocations().into_iter().flatten().filter_map(relocate).collect(),
            registers_images: file.dynamic_symbols().any(|symbol| symbol.name() == Ok("__sycl_register_lib")),
        })
    }

    /// The address of each aligned word that the file holds with a value for which `fits` holds.
    pub fn find_words(&self, fits: impl Fn(u64) -> bool) -> Vec<u64> {
        let mut found = Vec::new();
        for (start, bytes) in &self.segments {
            let skipped = start.wrapping_neg() % 8;
            let (words, _) = bytes.get(skipped as usize..).unwrap_or_default().as_chunks();
            let places = words.iter().zip(0..).filter(|(word, _)| fits(u64::from_le_bytes(**word)));
            found.extend(places.map(|(_, index): (_, u64)| start.wrapping_add(skipped + 8 * index)));
        }
        found
    }

    /// From the address to the end of its segment.
    fn rest(&self, address: u64) -> Option<&'file [u8]> {
        let within = |(start, bytes): &(u64, &'file [u8])| {
            bytes.get(usize::try_from(address.checked_sub(*start)?).ok()?..)
        };
        self.segments.iter().filter_map(within).find(|rest| !rest.is_empty())
    }

    pub fn bytes(&self, range: Range<u64>) -> Option<&'file [u8]> {
        self.rest(range.start)?.get(..usize::try_from(range.end.checked_sub(range.start)?).ok()?)
    }

    pub fn words<const N: usize>(&self, address: u64) -> Option<[u64; N]> {
        let (stored, _) = self.bytes(address..address.checked_add(8 * N as u64)?)?.as_chunks();
        let word = |index: usize| self.relocated.get(&(address + 8 * index as u64)).copied();
        Some(std::array::from_fn(|index| word(index).unwrap_or(u64::from_le_bytes(stored[index]))))
    }

    /// A C string. A null pointer is an empty one.
    pub fn text(&self, address: u64) -> Option<&'file str> {
        if address == 0 {
            Some("")
        } else {
            CStr::from_bytes_until_nul(self.rest(address)?).ok()?.to_str().ok()
        }
    }

    /// The structs of `N` words that lie between two addresses.
    pub fn list<const N: usize>(&self, start: u64, end: u64) -> Option<Vec<[u64; N]>> {
        (start <= end).then_some(())?;
        (start..end).step_by(8 * N).map(|address| self.words(address)).collect()
    }
}
