//! From machine code to instructions.
//!
//! A target's table says what each opcode is. Its family's decoder says where the opcode and the operands lie.

mod fields;
mod gfx11;
mod gfx12;
mod gfx9;
mod table;

use std::sync::OnceLock;

use self::fields::Fields;
use self::table::{Opcode, Table};
use crate::instruction::Instruction;
use crate::target::{Family, TARGETS, Target};

/// Decodes the instruction at the start of `code`, taking missing words as zero.
pub fn decode(target: &'static Target, code: &[u32]) -> Instruction {
    let (fields, table) = (Fields::new(target, code), table_of(target));
    let (format, number) = match target.family {
        Family::Gfx9 => gfx9::opcode(fields),
        Family::Gfx11 => gfx11::opcode(fields),
        Family::Gfx12 => gfx12::opcode(fields),
    };
    let Some(opcode) = table.get(format, number) else {
        let name = format!("(no {} opcode of {})", format!("{format:?}").to_uppercase(), target.name);
        return Instruction { name, words: 1 + usize::from(fields.flag(31) && fields.flag(30)), ..unknown() };
    };
    let Opcode { name, operation, .. } = opcode;
    let mut instruction = Instruction { name: name.to_owned(), operation, ..unknown() };
    match target.family {
        Family::Gfx9 => (instruction.words, instruction.operands) = gfx9::operands(fields, opcode),
        _ if format == table::Format::Vopd => gfx11::dual(fields, opcode, table, &mut instruction),
        Family::Gfx11 => (instruction.words, instruction.operands) = gfx11::operands(fields, opcode),
        Family::Gfx12 => gfx12::complete(fields, opcode, &mut instruction),
    }
    instruction
}

fn unknown() -> Instruction {
    Instruction { name: String::new(), words: 1, operation: "", operands: None }
}

fn table_of(target: &Target) -> &'static Table {
    static TABLES: [OnceLock<Table>; TARGETS.len()] = [const { OnceLock::new() }; TARGETS.len()];
    let index = TARGETS.iter().position(|known| known.name == target.name).expect("every target is listed");
    TABLES[index].get_or_init(|| Table::parse(target.opcodes))
}
