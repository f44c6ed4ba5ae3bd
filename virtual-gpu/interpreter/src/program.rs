//! A code object's instructions, decoded once.

use std::sync::OnceLock;

use crate::decode::decode;
use crate::fault::FaultKind;
use crate::ops::{self, Action, Handler};
use crate::target::Target;

/// Bounds what is decoded twice when a branch lands inside a block.
const MAX_BLOCK_LENGTH: usize = 256;

/// The code of one loaded code object.
pub struct Program {
    pub(crate) target: &'static Target,
    address: u64,
    code: Box<[u32]>,
    /// The block that starts at each word.
    blocks: Box<[OnceLock<Box<Block>>]>,
}

/// Instructions that execute in sequence. Only the last may branch.
pub(crate) struct Block {
    pub handlers: Vec<Handler>,
    /// The address of the instruction that each handler belongs to.
    pub addresses: Vec<u64>,
    /// How many instructions it has, with the hints and waits that need no handler.
    pub length: u64,
    /// For each handler: how many instructions the block has up to and with its own, and how many are vector ones.
    pub counts: Vec<[u32; 2]>,
    /// The address after the block.
    pub end: u64,
}

impl Program {
    /// Copies `code`, the executable segment that was loaded at `address`. Decoding happens on first use.
    pub fn new(target: &'static Target, address: u64, code: &[u8]) -> Self {
        let code: Box<[u32]> = code.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
        let blocks = code.iter().map(|_| OnceLock::new()).collect();
        Self { target, address, code, blocks }
    }

    /// The block at `address`, if that is in the program.
    #[inline]
    pub(crate) fn block(&self, address: u64) -> Option<&Block> {
        // Rotating makes a misaligned address a huge index.
        let index = usize::try_from(address.wrapping_sub(self.address).rotate_right(2)).ok()?;
        Some(self.blocks.get(index)?.get_or_init(|| self.decode_block(index, address)))
    }

    /// The names of the instructions that lie at `address` and after it.
    pub fn names_from(&self, address: u64) -> impl Iterator<Item = String> {
        let mut code = self.code.get((address.wrapping_sub(self.address) / 4) as usize..).unwrap_or_default();
        std::iter::from_fn(move || {
            let instruction = decode(self.target, Some(code).filter(|code| !code.is_empty())?);
            code = code.get(instruction.words..).unwrap_or_default();
            Some(instruction.name)
        })
    }

    fn decode_block(&self, index: usize, address: u64) -> Box<Block> {
        let mut block = Block {
            handlers: Vec::new(),
            addresses: Vec::new(),
            length: 0,
            counts: Vec::new(),
            end: address,
        };
        let (mut code, mut vector_instructions) = (&self.code[index..], 0);
        while !code.is_empty() && block.handlers.len() < MAX_BLOCK_LENGTH {
            let (instruction, address) = (decode(self.target, code), block.end);
            let (words, rest) = code.split_at(instruction.words.min(code.len()));
            (code, block.end) = (rest, address.wrapping_add(4 * instruction.words as u64));
            block.length += 1;
            vector_instructions += u32::from(!instruction.name.starts_with("s_"));
            let action = ops::action(self.target, &instruction, block.end)
                .filter(|_| words.len() == instruction.words);
            let (handlers, is_last) = match action {
                Some(Action::Nothing) => continue,
                Some(Action::Compute(handler)) => (vec![handler], false),
                Some(Action::Sequence(handlers)) => (handlers, false),
                Some(Action::Control(handler)) => (vec![handler], true),
                None => {
                    let fault =
                        FaultKind::UnknownInstruction { name: instruction.name, encoding: words.to_vec() };
                    (
                        vec![
                            Box::new(move |_: &mut _, _: &mut ops::Context<'_>| Err(fault.clone().in_wave()))
                                as Handler,
                        ],
                        true,
                    )
                }
            };
            block.handlers.extend(handlers);
            block.addresses.resize(block.handlers.len(), address);
            block.counts.resize(block.handlers.len(), [block.length as u32, vector_instructions]);
            if is_last {
                break;
            }
        }
        Box::new(block)
    }
}

/// What [`describe`] finds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    /// LLVM's mnemonic, without a suffix for the encoding. It is in brackets if the target has no such opcode.
    /// A dual-issue instruction has two, with ` :: ` between them.
    pub name: String,
    /// The instruction's length in 32-bit words.
    pub words: usize,
    /// Whether the interpreter can execute it.
    pub supported: bool,
}

/// Describes the instruction at the start of `code`.
pub fn describe(target: &'static Target, code: &[u32]) -> Description {
    let instruction = decode(target, code);
    let supported = ops::action(target, &instruction, 0).is_some();
    Description { name: instruction.name, words: instruction.words, supported }
}
