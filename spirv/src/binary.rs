//! SPIR-V's binary form: a header, and then instructions of 32-bit words.

use std::fmt;
use std::ops::Range;

use spirv::{MAGIC_NUMBER, Op};

use crate::error::{Error, Result, malformed};

/// The largest SPIR-V binary that is read.
pub const MAX_MODULE_BYTES: usize = 1 << 30;
const MAX_IDS: u32 = 1 << 26;
const HEADER_WORDS: usize = 5;

/// A result's number. Each binary of a linked module has a range of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(u32);

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Some instructions of one binary, as a place in the module's words.
#[derive(Clone, Debug)]
pub struct Span {
    pub words: Range<usize>,
    /// What is added to the binary's ids, and the bound that they stay below.
    base: u32,
    bound: u32,
}

/// Whether the bytes begin with SPIR-V's magic number, in either byte order.
pub fn is_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

/// Checks a binary's header, appends its words, and returns where its instructions are.
pub fn append(words: &mut Vec<u32>, bytes: &[u8], previous: Option<&Span>) -> Result<Span> {
    if bytes.len() > MAX_MODULE_BYTES {
        return Err(Error::Limit { what: "bytes", limit: MAX_MODULE_BYTES });
    }
    if !is_spirv(bytes) {
        return Err(malformed!("it does not begin with the magic number"));
    }
    let (chunks @ [_, version, _, bound, _, ..], []) = bytes.as_chunks() else {
        return Err(malformed!("it is cut short, at {} bytes", bytes.len()));
    };
    let little_endian = chunks[0] == MAGIC_NUMBER.to_le_bytes();
    let decode = if little_endian { u32::from_le_bytes } else { u32::from_be_bytes };
    let [_, major, minor, _] = decode(*version).to_be_bytes();
    if major != 1 {
        return Err(malformed!("its version is {major}.{minor}, and only version 1 is known"));
    }
    let (base, bound) = (previous.map_or(0, |span| span.base + span.bound), decode(*bound));
    if bound > MAX_IDS - base {
        return Err(Error::Limit { what: "ids", limit: MAX_IDS as usize });
    }
    let start = words.len();
    words.extend(chunks[HEADER_WORDS..].iter().copied().map(decode));
    Ok(Span { words: start..words.len(), base, bound })
}

impl Span {
    pub fn instructions<'a>(
        &self,
        words: &'a [u32],
    ) -> impl Iterator<Item = Result<Instruction<'a>>> + use<'a> {
        let Self { words: Range { start: mut at, end }, base, bound } = self.clone();
        std::iter::from_fn(move || {
            let (&first, rest) = words[at..end].split_first()?;
            let (start, length) = (at, first as usize >> 16);
            let Some(operands) = length.checked_sub(1).and_then(|count| rest.get(..count)) else {
                at = end;
                return Some(Err(malformed!("the instruction at word {start} is cut short")));
            };
            at += length;
            Some(Ok(Instruction { opcode: first & 0xffff, operands, start, end: at, base, bound }))
        })
    }
}

/// An opcode, and the operands that have not been read yet.
#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    pub opcode: u32,
    operands: &'a [u32],
    start: usize,
    end: usize,
    base: u32,
    bound: u32,
}

impl Instruction<'_> {
    /// None for an opcode that the published grammar lacks.
    pub fn op(&self) -> Option<Op> {
        Op::from_u32(self.opcode)
    }

    /// From this instruction to the end of `last`.
    pub fn through(&self, last: &Self) -> Span {
        Span { words: self.start..last.end, base: self.base, bound: self.bound }
    }

    pub fn is_empty(&self) -> bool {
        self.operands.is_empty()
    }

    pub fn word(&mut self) -> Result<u32> {
        let word = self.operands.split_off_first().copied();
        word.ok_or_else(|| malformed!("the instruction at word {} lacks an operand", self.start))
    }

    /// An optional mask of flags.
    pub fn mask(&mut self) -> u32 {
        self.operands.split_off_first().copied().unwrap_or(0)
    }

    /// A number of so many bits, low word first.
    pub fn number(&mut self, bits: u32) -> Result<u64> {
        let low = u64::from(self.word()?);
        Ok(if bits > 32 { low | u64::from(self.word()?) << 32 } else { low })
    }

    pub fn id(&mut self) -> Result<Id> {
        match self.word()? {
            id if (1..self.bound).contains(&id) => Ok(Id(self.base + id)),
            id => Err(malformed!("the id {id} at word {} is out of bounds", self.start)),
        }
    }

    /// All the remaining operands, as ids.
    pub fn ids(&mut self) -> Result<Vec<Id>> {
        (0..self.operands.len()).map(|_| self.id()).collect()
    }

    /// All the remaining operands, as literals.
    pub fn words(&mut self) -> Vec<u32> {
        std::mem::take(&mut self.operands).to_vec()
    }

    pub fn string(&mut self) -> Result<String> {
        let mut bytes = Vec::new();
        while bytes.last() != Some(&0) {
            bytes.extend(self.word()?.to_le_bytes());
        }
        Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned())
    }
}
