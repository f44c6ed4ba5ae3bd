//! A code object's instructions, decoded once.

use std::sync::OnceLock;

use crate::decode::{Action, Encoding, Handler, Instruction};
use crate::fault::FaultKind;

/// Bounds what is decoded twice when a branch lands inside a block.
const MAX_BLOCK_LENGTH: usize = 256;

/// The code of one loaded code object.
pub struct Program {
    address: u64,
    code: Box<[u32]>,
    /// The block that starts at each word.
    blocks: Box<[OnceLock<Box<Block>>]>,
}

/// Instructions that execute in sequence. Only the last may branch.
pub(crate) struct Block {
    pub handlers: Vec<Handler>,
    pub addresses: Vec<u64>,
    /// How many instructions it has, with the hints and waits that need no handler.
    pub length: u64,
    /// The address after the block.
    pub end: u64,
}

impl Program {
    /// Copies `code`, the executable segment that was loaded at `address`. Decoding happens on first use.
    pub fn new(address: u64, code: &[u8]) -> Self {
        let code: Box<[u32]> = code.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
        let blocks = code.iter().map(|_| OnceLock::new()).collect();
        Self { address, code, blocks }
    }

    /// The block at `address`, if that is in the program.
    #[inline]
    pub(crate) fn block(&self, address: u64) -> Option<&Block> {
        // Rotating makes a misaligned address a huge index.
        let index = usize::try_from(address.wrapping_sub(self.address).rotate_right(2)).ok()?;
        Some(self.blocks.get(index)?.get_or_init(|| self.decode_block(index, address)))
    }

    fn decode_block(&self, index: usize, address: u64) -> Box<Block> {
        let mut block = Block { handlers: Vec::new(), addresses: Vec::new(), length: 0, end: address };
        let mut code = &self.code[index..];
        while !code.is_empty() && block.handlers.len() < MAX_BLOCK_LENGTH {
            let encoding = Encoding::new(code, block.end);
            let (words, rest) = code.split_at(encoding.words().min(code.len()));
            (code, block.end) = (rest, encoding.next());
            block.length += 1;
            let Instruction { name, action } = encoding.decode();
            let (handler, is_last) = match action.filter(|_| words.len() == encoding.words()) {
                Some(Action::Nothing) => continue,
                Some(Action::Compute(handler)) => (handler, false),
                Some(Action::Control(handler)) => (handler, true),
                None => (refusal(FaultKind::UnknownInstruction { name, encoding: words.to_vec() }), true),
            };
            block.handlers.push(handler);
            block.addresses.push(encoding.address);
            if is_last {
                break;
            }
        }
        Box::new(block)
    }
}

fn refusal(fault: FaultKind) -> Handler {
    Box::new(move |_, _| Err(fault.clone().in_wave()))
}
