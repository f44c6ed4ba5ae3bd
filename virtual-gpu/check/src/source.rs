//! Source lines, from the debug information in an ELF file.

use std::fmt;
use std::sync::Arc;

use gimli::{Dwarf, EndianArcSlice, LittleEndian};
use object::{Object, ObjectSection};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// The headers of SYCL, HIP, C++ and urhip, whose lines tell a reader less than the line that uses them.
const STANDARD_HEADERS: [&str; 6] =
    ["/include/sycl/", "/include/CL/", "/include/c++/", "/include/hip/", "/lib/clang/", "/icpx_amd.hpp"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SourceLine {
    pub file: String,
    /// Zero for code that the compiler has merged from several lines.
    pub line: u32,
}

impl SourceLine {
    pub(crate) fn is_in_standard_header(&self) -> bool {
        STANDARD_HEADERS.iter().any(|folder| self.file.contains(folder))
    }

    /// Whether it is in one of the standard headers in which atomic operations end.
    pub(crate) fn is_atomic(&self) -> bool {
        let file = self.file.rsplit('/').next().unwrap_or_default();
        self.is_in_standard_header() && (file.contains("atomic") || file == "spirv.hpp")
    }
}

impl fmt::Display for SourceLine {
    /// A file under the current folder is named from there.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, here) = (std::path::Path::new(&self.file), std::env::current_dir().unwrap_or_default());
        write!(f, "{}:{}", path.strip_prefix(here).unwrap_or(path).display(), self.line)
    }
}

pub struct DebugInfo(Mutex<addr2line::Context<EndianArcSlice<LittleEndian>>>);

impl DebugInfo {
    /// `None` if `elf` is malformed. A compressed section counts as missing.
    pub fn read(elf: &[u8]) -> Option<Self> {
        let file = object::File::parse(elf).ok()?;
        let section = |id: gimli::SectionId| {
            let bytes = file.section_by_name(id.name()).and_then(|section| section.uncompressed_data().ok());
            Ok::<_, ()>(EndianArcSlice::new(Arc::from(bytes.unwrap_or_default()), LittleEndian))
        };
        addr2line::Context::from_dwarf(Dwarf::load(section).ok()?).ok().map(Mutex::new).map(Self)
    }

    /// The line of the instruction at `address`, and then of each inlined call around it.
    pub fn lines(&self, address: u64) -> Vec<SourceLine> {
        let context = self.0.lock();
        let Ok(mut frames) = context.find_frames(address).skip_all_loads() else { return Vec::new() };
        let locations = std::iter::from_fn(|| frames.next().ok()?).filter_map(|frame| frame.location);
        locations
            .filter_map(|it| Some(SourceLine { file: it.file?.to_owned(), line: it.line.unwrap_or(0) }))
            .collect()
    }
}

/// Where an instruction is in the source.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The innermost line of the program's own, or else that of a standard header.
    pub source: Option<SourceLine>,
    /// The program's own lines whose calls were inlined around it, innermost first.
    pub callers: Vec<SourceLine>,
}

impl Place {
    /// Whether the program's author wrote it.
    pub(crate) fn is_own(&self) -> bool {
        self.source.as_ref().is_some_and(|line| !line.is_in_standard_header())
    }

    /// `lines` are as [`DebugInfo::lines`] gives them.
    pub(crate) fn among(mut lines: Vec<SourceLine>) -> Self {
        lines.retain(|line| line.line != 0);
        let mut own = Vec::from_iter(lines.iter().filter(|line| !line.is_in_standard_header()).cloned());
        own.dedup();
        let mut own = own.into_iter();
        Self { source: own.next().or_else(|| lines.into_iter().next()), callers: own.collect() }
    }
}
