//! Reads what the compiler made, before the driver does: the driver takes no length and trusts every offset.

use std::collections::BTreeMap;

use object::LittleEndian;
use object::elf::{EM_AMDGPU, ET_REL, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use rmpv::Value;

use super::Vendor;
use crate::error::{Error, Result, ensure, error};

const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_BUNDLE: &[u8] = b"CCOB";
const ELF: &[u8] = b"\x7fELF";
pub(super) const FAT_BINARY: &[u8] = &0xBA55_ED50_u32.to_le_bytes();
const AMDGPU_METADATA_NOTE: u32 = 32;
const METADATA_DEPTH: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct CodeObject {
    /// The AMD processors that it was built for, such as `gfx90a`. Empty where only the driver can tell.
    pub processors: Vec<String>,
    /// Empty where only the driver can tell.
    pub kernels: BTreeMap<String, KernelInfo>,
    /// It is an object file, which the driver cannot load.
    pub needs_linking: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct KernelInfo {
    pub parameter_sizes: Vec<u32>,
    pub wave_size: Option<u32>,
    pub required_group_size: Option<[usize; 3]>,
    /// If the compiler could not bound its stack: the bytes of it that are known.
    pub dynamic_stack_bytes: Option<u32>,
    /// It has too few vector registers, and keeps some values elsewhere.
    pub spills: bool,
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    error!(UR_RESULT_ERROR_INVALID_BINARY, "the program's image is malformed: {cause}")
}

impl CodeObject {
    /// Checks an image, and describes the kernels that it has for `processor`.
    pub fn read(vendor: Vendor, image: &[u8], processor: &str) -> Result<Self> {
        vendor.backend().read_image(image, processor)
    }

    pub(super) fn read_amdgcn(image: &[u8], processor: &str) -> Result<Self> {
        let mut code = Self::default();
        match image {
            _ if image.starts_with(BUNDLE) => {
                for (target, entry) in
                    bundle_entries(image).ok_or_else(|| malformed("the bundle is cut short"))?
                {
                    let Some(built_for) = processor_of(target) else { continue };
                    // Where no entry suits, the first one names the kernels.
                    let names_kernels = Self::suits(built_for, processor) || code.processors.is_empty();
                    if names_kernels && !built_for.contains("spirv") {
                        code.read_amd_elf(entry)?;
                    }
                    code.processors.push(built_for.into());
                }
                code.processors.dedup();
            }
            _ if image.starts_with(COMPRESSED_BUNDLE) => {
                // From version 2 the header gives the whole length: 32 bits of it, and from version 3, 64.
                let length = match number::<2>(image, 4) {
                    Some(1) => Some(0),
                    Some(2) => number::<4>(image, 8),
                    _ => number::<8>(image, 8),
                };
                length
                    .filter(|length| *length <= image.len())
                    .ok_or_else(|| malformed("the bundle is cut short"))?;
            }
            _ => code.processors = Vec::from_iter(code.read_amd_elf(image)?),
        }
        Ok(code)
    }

    /// Only the driver can tell what these images hold.
    pub(super) fn read_nvptx(image: &[u8]) -> Result<Self> {
        match image {
            _ if image.starts_with(ELF) => drop(whole_elf(image)?),
            _ if image.starts_with(FAT_BINARY) => {
                let length =
                    number::<2>(image, 6).zip(number::<8>(image, 8)).and_then(|(a, b)| a.checked_add(b));
                length.filter(|length| *length <= image.len()).ok_or_else(|| malformed("it is cut short"))?;
            }
            _ => {
                let is_ptx = image.windows(8).any(|word| word == b".version");
                ensure!(
                    is_ptx,
                    UR_RESULT_ERROR_INVALID_BINARY,
                    "the image is not PTX, a cubin or a fat binary"
                );
            }
        }
        Ok(Self::default())
    }

    /// HIP alone knows which processors a generic target such as `gfx11-generic` covers.
    fn suits(built_for: &str, processor: &str) -> bool {
        built_for == processor || !built_for.starts_with("gfx") || built_for.ends_with("generic")
    }

    pub fn may_run_on(&self, processor: &str) -> bool {
        self.processors.is_empty()
            || self.processors.iter().any(|built_for| Self::suits(built_for, processor))
    }

    /// Adds the kernels of every metadata note, since a linked object keeps one for each of its parts, and
    /// returns the processor that they name.
    fn read_amd_elf(&mut self, image: &[u8]) -> Result<Option<String>> {
        let header = whole_elf(image)?;
        ensure!(
            header.e_machine(LittleEndian) == EM_AMDGPU,
            UR_RESULT_ERROR_INVALID_BINARY,
            "the image is not AMD GPU code"
        );
        self.needs_linking = header.e_type(LittleEndian) == ET_REL;
        let mut processor = None;
        for segment in header.program_headers(LittleEndian, image).map_err(malformed)? {
            for note in segment.notes(LittleEndian, image).map_err(malformed)?.into_iter().flatten() {
                let note = note.map_err(malformed)?;
                if note.name() != b"AMDGPU" || note.n_type(LittleEndian).0 != AMDGPU_METADATA_NOTE {
                    continue;
                }
                let metadata = rmpv::decode::read_value_with_max_depth(&mut note.desc(), METADATA_DEPTH)
                    .map_err(malformed)?;
                let target = metadata["amdhsa.target"].as_str().and_then(processor_of);
                processor = processor.or(target.map(String::from));
                self.kernels.extend(list(&metadata["amdhsa.kernels"]).iter().filter_map(kernel));
            }
        }
        Ok(processor)
    }
}

/// The processor in a target's name: `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-` in a bundle, or as LLVM 24 writes one,
/// `amdgpu12.01-amd-amdhsa-unknown-gfx1201`.
fn processor_of(target: &str) -> Option<&str> {
    let (_, rest) = target.split_once("amdhsa-")?;
    Some(bare_processor(rest.trim_start_matches("unknown").trim_start_matches('-')))
}

/// A processor's name without its feature suffixes.
pub fn bare_processor(name: &str) -> &str {
    name.split(':').next().unwrap_or(name)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn kernel(metadata: &Value) -> Option<(String, KernelInfo)> {
    let integer = |value: &Value| u32::try_from(value.as_u64()?).ok();
    let hidden =
        |argument: &Value| argument[".value_kind"].as_str().is_some_and(|kind| kind.starts_with("hidden_"));
    let parameters = list(&metadata[".args"]).iter().filter(|argument| !hidden(argument));
    let parameter_sizes = parameters.map(|argument| integer(&argument[".size"])).collect::<Option<_>>()?;
    let required =
        list(&metadata[".reqd_workgroup_size"]).iter().filter_map(|size| Some(integer(size)? as usize));
    let required_group_size = required.collect::<Vec<_>>().try_into().ok();
    let is_dynamic = metadata[".uses_dynamic_stack"].as_bool() == Some(true);
    let dynamic_stack_bytes = integer(&metadata[".private_segment_fixed_size"]).filter(|_| is_dynamic);
    let info = KernelInfo {
        parameter_sizes,
        required_group_size,
        dynamic_stack_bytes,
        spills: integer(&metadata[".vgpr_spill_count"]).is_some_and(|count| count > 0),
        wave_size: integer(&metadata[".wavefront_size"]),
    };
    Some((metadata[".name"].as_str()?.into(), info))
}

/// The header of an ELF file, all of whose segments and sections lie within `image`.
fn whole_elf(image: &[u8]) -> Result<&FileHeader64<LittleEndian>> {
    let header = FileHeader64::parse(image).map_err(malformed)?;
    for segment in header.program_headers(LittleEndian, image).map_err(malformed)? {
        segment.data(LittleEndian, image).map_err(|()| malformed("a segment lies outside it"))?;
    }
    for section in header.section_headers(LittleEndian, image).map_err(malformed)? {
        section.data(LittleEndian, image).map_err(malformed)?;
    }
    Ok(header)
}

/// The little-endian number of `WIDTH` bytes at `offset`.
pub(super) fn number<const WIDTH: usize>(bytes: &[u8], offset: usize) -> Option<usize> {
    let digits = bytes.get(offset..)?.first_chunk::<WIDTH>()?;
    Some(digits.iter().rfold(0, |value, byte| value << 8 | usize::from(*byte)))
}

/// A bundle has a count, and then for each entry its offset, its size, and its target's length and text.
fn bundle_entries(image: &[u8]) -> Option<Vec<(&str, &[u8])>> {
    let mut at = BUNDLE.len() + 8;
    let mut entries = Vec::new();
    for _ in 0..number::<8>(image, BUNDLE.len())? {
        let [offset, size, length] = [0, 8, 16].map(|field| number::<8>(image, at + field));
        let target = str::from_utf8(image.get(at + 24..)?.get(..length?)?).ok()?;
        entries.push((target, image.get(offset?..)?.get(..size?)?));
        at += 24 + target.len();
    }
    Some(entries)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::*;

    fn words<const N: usize>(words: [usize; N]) -> Vec<u8> {
        words.map(usize::to_le_bytes).concat()
    }

    /// An ELF file with one kernel of two parameters, and no code.
    fn elf(processor: &str) -> Vec<u8> {
        elf_for(&format!("amdgcn-amd-amdhsa--{processor}:xnack-"))
    }

    fn elf_for(target: &str) -> Vec<u8> {
        let map = |pairs: Vec<(&str, Value)>| {
            Value::Map(pairs.into_iter().map(|(key, value)| (key.into(), value)).collect())
        };
        let argument =
            |size: u32, kind: &str| map(vec![(".size", size.into()), (".value_kind", kind.into())]);
        let arguments =
            vec![argument(8, "global_buffer"), argument(4, "by_value"), argument(4, "hidden_block_count_x")];
        let kernel =
            map(vec![(".name", "k".into()), (".args", arguments.into()), (".wavefront_size", 32.into())]);
        let mut metadata = Vec::new();
        let root = map(vec![("amdhsa.target", target.into()), ("amdhsa.kernels", vec![kernel].into())]);
        rmpv::encode::write_value(&mut metadata, &root).unwrap();
        let head = [7, metadata.len() as u32, AMDGPU_METADATA_NOTE].map(u32::to_le_bytes).concat();
        let note = [&head[..], b"AMDGPU\0\0", &metadata].concat();
        // Type, machine and version; no entry; one segment after the header; no sections.
        let header = words([0, 3 | 224 << 16 | 1 << 32, 0, 64, 0, 64 << 32 | 56 << 48, 1]);
        [b"\x7fELF\x02\x01\x01\x40", &header[..], &words([4, 120, 0, 0, note.len(), note.len(), 4]), &note]
            .concat()
    }

    fn bundle(processor: &str) -> Vec<u8> {
        let (target, code) = (format!("hipv4-amdgcn-amd-amdhsa--{processor}"), elf(processor));
        let start = BUNDLE.len() + 32 + target.len();
        [BUNDLE, &words([1, start, code.len(), target.len()]), target.as_bytes(), &code].concat()
    }

    #[test]
    fn an_image_tells_its_processor_its_wave_size_and_its_kernels_own_parameters() {
        for image in [elf("gfx1100"), bundle("gfx1100")] {
            let code = CodeObject::read(Vendor::Amd, &image, "gfx1100").unwrap();
            let expected =
                KernelInfo { parameter_sizes: vec![8, 4], wave_size: Some(32), ..KernelInfo::default() };
            assert_eq!((&code.processors[..], &code.kernels["k"]), (&["gfx1100".to_owned()][..], &expected));
            assert!(!code.may_run_on("gfx90a"));
        }
    }

    #[test]
    fn targets_are_read_as_llvm_24_names_them() {
        for (target, processor, runs_on_gfx1100) in [
            ("amdgpu12.01-amd-amdhsa-unknown-gfx1201", "gfx1201", false),
            ("amdgpu9.0a-amd-amdhsa-unknown-gfx90a:xnack-", "gfx90a", false),
            ("amdgpu11-amd-amdhsa-unknown-gfx11-generic", "gfx11-generic", true),
        ] {
            let code = CodeObject::read(Vendor::Amd, &elf_for(target), "gfx1100").unwrap();
            assert_eq!(code.processors, [processor]);
            assert_eq!(code.may_run_on("gfx1100"), runs_on_gfx1100, "{target}");
        }
    }

    #[test]
    fn an_image_that_is_cut_short_anywhere_is_refused() {
        for image in [elf("gfx90a"), bundle("gfx90a")] {
            for length in 0..image.len() {
                let code =
                    CodeObject::read(Vendor::Amd, &image[..length], "gfx90a").map_err(|cause| cause.code());
                assert_eq!(code.err(), Some(ur_sys::UR_RESULT_ERROR_INVALID_BINARY), "{length} bytes");
            }
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(50_000))]
        #[test]
        fn a_damaged_image_is_read_or_refused(
            start in prop::sample::select(vec![elf("gfx90a"), bundle("gfx90a"), [COMPRESSED_BUNDLE, &[2; 32]].concat(), [FAT_BINARY, &[0; 32]].concat()]),
            damage in prop::collection::vec((any::<Index>(), prop_oneof![any::<u8>(), Just(0xff), 0xdb..=0xdfu8]), 1..6),
            vendor in prop_oneof![3 => Just(Vendor::Amd), 1 => Just(Vendor::Nvidia)],
        ) {
            let mut image = start;
            damage.into_iter().for_each(|(at, byte)| *at.get_mut(&mut image) = byte);
            if let Err(cause) = CodeObject::read(vendor, &image, "gfx90a") {
                prop_assert_eq!(cause.code(), ur_sys::UR_RESULT_ERROR_INVALID_BINARY);
            }
        }
    }
}
