//! Finds the global variables that an image for NVIDIA defines but never uses. Only its PTX tells.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::io::Read;

use super::code_object::{FAT_BINARY, number};

const PTX_ENTRY: usize = 1;
const LZ4: usize = 0x2000;
const ZSTD: usize = 0x8000;
/// LZ4 expands no further, so a larger claim is damage.
const MAX_LZ4_RATIO: usize = 255;

/// Empty for an image that has no PTX.
pub fn unused_globals(image: &[u8]) -> HashSet<String> {
    let Some(ptx) = ptx_of(image) else { return HashSet::new() };
    let ptx = String::from_utf8_lossy(&ptx);
    // The sections at the end hold debugging information, which names every variable.
    let lines = ptx.lines().take_while(|line| !line.trim_start().starts_with(".section"));
    let (mut mentions, mut defined) = (HashMap::<&str, usize>::new(), Vec::new());
    for line in lines.map(|line| line.split("//").next().unwrap_or_default()) {
        let words = line.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_$%.".contains(letter));
        let is_name =
            |word: &&str| word.starts_with(|first: char| first.is_ascii_alphabetic() || "_$".contains(first));
        if line.starts_with('.')
            && words.clone().any(|word| word == ".global" || word == ".const")
            && !line.contains(".param")
        {
            defined.extend(words.clone().find(is_name));
        }
        words.filter(is_name).for_each(|name| *mentions.entry(name).or_default() += 1);
    }
    defined.into_iter().filter(|name| mentions[name] == 1).map(String::from).collect()
}

/// A fat binary is a list of entries, each a header and then PTX or a cubin.
fn ptx_of(image: &[u8]) -> Option<Cow<'_, [u8]>> {
    if !image.starts_with(FAT_BINARY) {
        return [&b"//"[..], b".version"]
            .iter()
            .any(|start| image.starts_with(start))
            .then_some(image.into());
    }
    let mut rest = image.get(number::<2>(image, 6)?..)?;
    loop {
        let (header, body) = rest.split_at_checked(number::<4>(rest, 4).filter(|bytes| *bytes > 0)?)?;
        let contents;
        (contents, rest) = body.split_at_checked(number::<8>(header, 8)?)?;
        if number::<2>(header, 0)? != PTX_ENTRY {
            continue;
        }
        let (packed, flags, length) =
            (contents.get(..number::<4>(header, 16)?)?, number::<8>(header, 40)?, number::<8>(header, 56)?);
        return if flags & LZ4 != 0 {
            lz4_flex::block::decompress(packed, length.min(packed.len() * MAX_LZ4_RATIO)).ok().map(Cow::Owned)
        } else if flags & ZSTD != 0 {
            let (decoder, mut text) = (ruzstd::decoding::StreamingDecoder::new(packed).ok()?, Vec::new());
            decoder.take(length as u64).read_to_end(&mut text).ok().map(|_| text.into())
        } else {
            Some(contents.into())
        };
    }
}

#[cfg(test)]
mod tests {
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;

    const PTX: &[u8] = b"//
.version 8.7
.visible .global .align 4 .b8 used[4];
.visible .global .align 4 .b8 add[4] = {1, 0, 0, 0};
.const .align 4 .b8 used_not[4]; // used_not
.weak .entry kernel()
{
\tld.global.u32 %r1, [used+0];
\tadd.s32 %r2, %r1, 1;
}
\t.section .debug_info
\t{
.b64 add
\t}
";

    fn entry(kind: u16, flags: usize, contents: &[u8]) -> Vec<u8> {
        let words = [usize::from(kind) | 64 << 32, contents.len(), contents.len(), 0, 0, flags, 0, PTX.len()];
        [words.map(usize::to_le_bytes).as_flattened(), contents].concat()
    }

    fn fat_binaries() -> [Vec<u8>; 3] {
        let zstd = compress_to_vec(PTX, CompressionLevel::Fastest);
        [(0, PTX.to_vec()), (LZ4, lz4_flex::block::compress(PTX)), (ZSTD, zstd)].map(|(flags, ptx)| {
            [FAT_BINARY, &[1, 0, 16, 0], &[0; 8], &entry(2, 0, b"a cubin"), &entry(1, flags, &ptx)].concat()
        })
    }

    #[test]
    fn a_global_that_no_code_names_is_unused_however_the_ptx_is_packed() {
        for image in fat_binaries().iter().map(Vec::as_slice).chain([PTX]) {
            assert_eq!(unused_globals(image), HashSet::from(["add".into(), "used_not".into()]));
        }
    }

    #[test]
    fn an_image_that_is_cut_short_has_no_unused_globals() {
        for image in fat_binaries() {
            assert!((0..image.len()).all(|length| unused_globals(&image[..length]).is_empty()));
        }
    }
}
