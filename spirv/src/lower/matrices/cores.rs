//! The matrix instructions of each family of GPUs: MFMA on CDNA, and WMMA on RDNA. Those for tiles of 16 by 16 serve
//! every shape.

use crate::ir::types::{F16, F32, F64, I8, I16, Type};
use crate::lower::Unit;

pub const TILE: u32 = 16;

pub struct Cores {
    /// What the processors' names begin with.
    prefixes: &'static [&'static str],
    pub wave_size: u32,
    /// A lane's lowest four bits give its column of a result. Each further bit stands for one of these in the row.
    pub rows_of_lanes: &'static [u32],
    /// How many lanes share a row of A or a column of B.
    pub runs: u32,
    instructions: &'static [MatrixInstruction],
}

pub struct MatrixInstruction {
    /// Of the intrinsic, after `llvm.amdgcn.`.
    pub name: &'static str,
    /// A 16-bit integer stands for a bfloat16.
    factor: Type,
    /// How many elements of each factor it takes from a lane.
    pub run: u32,
    /// What a lane's lowest four bits stand for in its row of A.
    pub rows_of_a: [u32; 4],
}

const fn instruction(name: &'static str, factor: Type, run: u32) -> MatrixInstruction {
    MatrixInstruction { name, factor, run, rows_of_a: [1, 2, 4, 8] }
}

const HALVES: MatrixInstruction = instruction("mfma.f32.16x16x16f16", F16, 4);
const BFLOATS: MatrixInstruction = instruction("mfma.f32.16x16x16bf16.1k", I16, 4);
const FLOATS: MatrixInstruction = instruction("mfma.f32.16x16x4f32", F32, 1);
const BYTES: MatrixInstruction = instruction("mfma.i32.16x16x16i8", I8, 4);
/// Its result has the rows in another order than the others', which this order of A's undoes.
const DOUBLES: MatrixInstruction =
    MatrixInstruction { name: "mfma.f64.16x16x4f64", factor: F64, run: 1, rows_of_a: [4, 8, 1, 2] };
const MORE_BYTES: MatrixInstruction = instruction("mfma.i32.16x16x32.i8", I8, 8);

const CDNA: Cores =
    Cores { prefixes: &[], wave_size: 64, rows_of_lanes: &[4, 8], runs: 4, instructions: &[] };

const fn wmma(run: u32) -> [MatrixInstruction; 3] {
    [
        instruction("wmma.f32.16x16x16.f16", F16, run),
        instruction("wmma.f32.16x16x16.bf16", I16, run),
        instruction("wmma.i32.16x16x16.iu8", I8, run),
    ]
}

const CORES: &[Cores] = &[
    Cores { prefixes: &["gfx908"], instructions: &[HALVES, FLOATS, BYTES], ..CDNA },
    Cores { prefixes: &["gfx90a"], instructions: &[HALVES, BFLOATS, FLOATS, DOUBLES, BYTES], ..CDNA },
    Cores {
        prefixes: &["gfx94", "gfx950"],
        instructions: &[HALVES, BFLOATS, FLOATS, DOUBLES, MORE_BYTES],
        ..CDNA
    },
    // Both halves of the wave must hold the whole of each factor.
    Cores {
        prefixes: &["gfx110", "gfx115"],
        wave_size: 32,
        rows_of_lanes: &[1],
        runs: 1,
        instructions: &wmma(16),
    },
    Cores { prefixes: &["gfx120"], wave_size: 32, rows_of_lanes: &[8], runs: 2, instructions: &wmma(8) },
];

impl Cores {
    pub fn instruction(&self, factor: &Type) -> Option<&MatrixInstruction> {
        let factor = if *factor == Type::BFloat { &I16 } else { factor };
        self.instructions.iter().find(|instruction| instruction.factor == *factor)
    }
}

impl MatrixInstruction {
    pub fn is_mfma(&self) -> bool {
        self.name.starts_with("mfma")
    }
}

impl Unit<'_> {
    /// The instructions work on a whole wave, so a smaller sub-group has none.
    pub(super) fn cores(&self) -> Option<&'static Cores> {
        let sizes = [self.target.wave_size, self.sub_group_size];
        CORES.iter().find(|cores| self.target.is_one_of(cores.prefixes) && sizes == [cores.wave_size; 2])
    }
}
