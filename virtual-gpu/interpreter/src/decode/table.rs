//! The tables of opcodes in `tables/`.
//!
//! A heading in square brackets names a format. Each line below it has an opcode's number and LLVM's mnemonic.
//! Then come the operation, if `ops` knows it by another name, and a plus sign with a [`Form`], if the operands are
//! not the format's usual ones. A dash in place of the mnemonic removes an opcode of an earlier table.
//!
//! A scalar opcode may name a vector operation, which is then done once for the wave.
//!
//! The opcodes of VOP1, VOP2 and VOPC also exist in VOP3, where they are not listed again.

use std::collections::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vopd,
    Ds,
    Flat,
    Global,
    Scratch,
    Mubuf,
    Mtbuf,
    Mimg,
    Vinterp,
    Ldsdir,
    Exp,
    Reserved,
}

impl Format {
    fn named(name: &str) -> Option<Self> {
        use Format::*;
        let all = [
            Sop1, Sop2, Sopc, Sopk, Sopp, Smem, Vop1, Vop2, Vopc, Vop3, Vop3p, Vopd, Ds, Flat, Global,
            Scratch, Mubuf, Mtbuf, Mimg, Vinterp, Ldsdir, Exp,
        ];
        all.into_iter().find(|format| format!("{format:?}").eq_ignore_ascii_case(name))
    }
}

/// How an opcode's operands differ from those of its format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Usual,
    /// The destination is also the third source.
    Accumulate,
    /// A literal follows, which is the second source.
    LiteralFactor,
    /// A literal follows, which is the third source.
    LiteralAddend,
    /// There is a second result, in scalar registers.
    Carry,
    /// The destination is a scalar register.
    ToScalar,
    FromAccumulator,
    ToAccumulator,
    BetweenAccumulators,
    /// The immediate is the only source.
    Immediate,
    /// A literal follows, which is the only source.
    Literal,
    /// The source field is unused, or is no operand.
    NoSource,
    /// The base is a buffer descriptor.
    Buffer,
    /// A compare-and-swap has the value to compare with before the new one.
    CompareFirst,
    /// A load goes to local memory.
    ToLocal,
    /// The source is the high half of its register.
    HighHalf,
    /// The source is the byte of its register that `op_sel` names.
    SelectedByte,
    /// The sources and the destination are scalar.
    Uniform,
}

impl Form {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "" => Self::Usual,
            "accumulate" => Self::Accumulate,
            "literal-factor" => Self::LiteralFactor,
            "literal-addend" => Self::LiteralAddend,
            "carry" => Self::Carry,
            "to-scalar" => Self::ToScalar,
            "from-accumulator" => Self::FromAccumulator,
            "to-accumulator" => Self::ToAccumulator,
            "between-accumulators" => Self::BetweenAccumulators,
            "immediate" => Self::Immediate,
            "literal" => Self::Literal,
            "no-source" => Self::NoSource,
            "buffer" => Self::Buffer,
            "compare-first" => Self::CompareFirst,
            "to-local" => Self::ToLocal,
            "high-half" => Self::HighHalf,
            "selected-byte" => Self::SelectedByte,
            "uniform" => Self::Uniform,
            _ => return None,
        })
    }

    pub fn has_literal(self) -> bool {
        matches!(self, Self::LiteralFactor | Self::LiteralAddend | Self::Literal)
    }
}

#[derive(Clone, Copy)]
pub struct Opcode {
    pub format: Format,
    pub number: u32,
    pub name: &'static str,
    pub operation: &'static str,
    pub form: Form,
}

pub struct Table(HashMap<(Format, u32), Opcode>);

impl Table {
    pub fn parse(files: &[&'static str]) -> Self {
        let (mut opcodes, mut format) = (HashMap::new(), Format::Reserved);
        let lines = files.iter().flat_map(|file| file.lines());
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if line.starts_with('[') {
                format = Format::named(line.trim_matches(['[', ']'])).expect("a format's name");
                continue;
            }
            let (columns, form) = line.split_once(" +").unwrap_or((line, ""));
            let (number, names) = columns.split_once(' ').expect("a number and a mnemonic");
            let (name, operation) = names.split_once(' ').unwrap_or((names, names));
            let number = number.parse().expect("an opcode's number");
            let form = Form::named(form).expect("a form's name");
            match name {
                "-" => opcodes.remove(&(format, number)),
                _ => opcodes.insert((format, number), Opcode { format, number, name, operation, form }),
            };
        }
        Self(opcodes)
    }

    pub fn get(&self, format: Format, number: u32) -> Option<Opcode> {
        self.0.get(&(format, number)).copied()
    }
}
