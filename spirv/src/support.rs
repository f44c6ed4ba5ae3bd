//! The one table of what is supported. An instruction that is not in it fails the kernels that use it.

use spirv::Op;

use crate::error::{Error, unsupported};

/// Each has a file of its name in `lower/`, and a module of its name in `tests/in/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Arithmetic,
    Atomics,
    Composite,
    ControlFlow,
    Convert,
    Groups,
    Images,
    Matrices,
    Memory,
    /// The extended instructions, of which all of `OpenCL.std` is supported.
    OpenCl,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// Its first operands are the type and the id of its result.
    Value(Family),
    /// It has no result.
    Effect(Family),
    /// A hint that AMD's GPUs have no use for.
    Ignored,
}

macro_rules! table {
    ($($support:expr => $($op:ident)+;)+) => {
        /// How an instruction within a function is lowered, or why it is not.
        pub fn of(op: Op) -> Result<Support, Error> {
            use {Family::*, Support::*};
            match op {
                $($(Op::$op)|+ => Ok($support),)+
                _ => Err(refusal(op as u32)),
            }
        }
    };
}

table! {
    Value(Arithmetic) =>
        IAdd ISub IMul UDiv SDiv UMod SRem SMod SNegate IAddCarry ISubBorrow UMulExtended SMulExtended
        FAdd FSub FMul FDiv FRem FMod FNegate FmaKHR VectorTimesScalar Dot ArithmeticFenceEXT
        ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic BitwiseAnd BitwiseOr BitwiseXor Not
        BitCount BitReverse BitFieldInsert BitFieldSExtract BitFieldUExtract
        LogicalAnd LogicalOr LogicalNot LogicalEqual LogicalNotEqual Any All Select ExpectKHR
        IEqual INotEqual UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual
        ULessThan SLessThan ULessThanEqual SLessThanEqual
        FOrdEqual FUnordEqual FOrdNotEqual FUnordNotEqual FOrdLessThan FUnordLessThan FOrdGreaterThan FUnordGreaterThan
        FOrdLessThanEqual FUnordLessThanEqual FOrdGreaterThanEqual FUnordGreaterThanEqual LessOrGreater Ordered Unordered
        IsNan IsInf IsFinite IsNormal SignBitSet;
    Value(Atomics) =>
        AtomicLoad AtomicExchange AtomicCompareExchange AtomicCompareExchangeWeak AtomicFlagTestAndSet
        AtomicIAdd AtomicISub AtomicIIncrement AtomicIDecrement AtomicSMin AtomicUMin AtomicSMax AtomicUMax
        AtomicAnd AtomicOr AtomicXor AtomicFAddEXT AtomicFMinEXT AtomicFMaxEXT;
    Effect(Atomics) => AtomicStore AtomicFlagClear MemoryBarrier ControlBarrier ControlBarrierWaitINTEL;
    Value(Composite) =>
        Undef CopyObject CopyLogical CompositeConstruct CompositeExtract CompositeInsert
        VectorExtractDynamic VectorInsertDynamic VectorShuffle;
    Value(ControlFlow) => Phi FunctionCall;
    Effect(ControlFlow) => Branch BranchConditional Switch Return ReturnValue Unreachable LoopMerge AssumeTrueKHR Line;
    Value(Convert) =>
        ConvertFToU ConvertFToS ConvertUToF ConvertSToF UConvert SConvert FConvert SatConvertSToU SatConvertUToS
        ConvertFToBF16INTEL ConvertBF16ToFINTEL
        Bitcast ConvertPtrToU ConvertUToPtr PtrCastToGeneric GenericCastToPtr GenericCastToPtrExplicit;
    Value(Groups) =>
        GroupAll GroupAny GroupBroadcast GroupAsyncCopy
        GroupIAdd GroupFAdd GroupIMulKHR GroupFMulKHR GroupSMin GroupUMin GroupFMin GroupSMax GroupUMax GroupFMax
        GroupBitwiseAndKHR GroupBitwiseOrKHR GroupBitwiseXorKHR GroupLogicalAndKHR GroupLogicalOrKHR GroupLogicalXorKHR
        GroupNonUniformElect GroupNonUniformAll GroupNonUniformAny GroupNonUniformAllEqual
        GroupNonUniformBroadcast GroupNonUniformBroadcastFirst
        GroupNonUniformBallot GroupNonUniformInverseBallot GroupNonUniformBallotBitExtract
        GroupNonUniformBallotBitCount GroupNonUniformBallotFindLSB GroupNonUniformBallotFindMSB
        GroupNonUniformShuffle GroupNonUniformShuffleXor GroupNonUniformShuffleUp GroupNonUniformShuffleDown
        GroupNonUniformRotateKHR GroupNonUniformIAdd GroupNonUniformFAdd GroupNonUniformIMul GroupNonUniformFMul
        GroupNonUniformSMin GroupNonUniformUMin GroupNonUniformFMin GroupNonUniformSMax GroupNonUniformUMax
        GroupNonUniformFMax GroupNonUniformBitwiseAnd GroupNonUniformBitwiseOr GroupNonUniformBitwiseXor
        GroupNonUniformLogicalAnd GroupNonUniformLogicalOr GroupNonUniformLogicalXor
        SubgroupShuffleINTEL SubgroupShuffleXorINTEL SubgroupShuffleUpINTEL SubgroupShuffleDownINTEL
        SubgroupBlockReadINTEL;
    Effect(Groups) => GroupWaitEvents SubgroupBlockWriteINTEL;
    Value(Images) =>
        Image SampledImage ImageRead ImageFetch ImageSampleExplicitLod
        ImageQuerySize ImageQuerySizeLod ImageQueryFormat ImageQueryOrder
        ConvertHandleToImageINTEL ConvertHandleToSampledImageINTEL;
    Effect(Images) => ImageWrite;
    Value(Matrices) => CooperativeMatrixLoadKHR CooperativeMatrixMulAddKHR CooperativeMatrixLengthKHR RoundFToTF32INTEL;
    Effect(Matrices) => CooperativeMatrixStoreKHR;
    Value(Memory) =>
        Variable UntypedVariableKHR VariableLengthArrayINTEL SaveMemoryINTEL Load PtrEqual PtrNotEqual PtrDiff
        AccessChain InBoundsAccessChain PtrAccessChain InBoundsPtrAccessChain UntypedAccessChainKHR
        UntypedInBoundsAccessChainKHR UntypedPtrAccessChainKHR UntypedInBoundsPtrAccessChainKHR;
    Effect(Memory) => Store CopyMemory CopyMemorySized LifetimeStart LifetimeStop;
    Value(OpenCl) => ExtInst ExtInstWithForwardRefsKHR;
    // A stack that is never restored is merely larger. A split barrier does all its work when it waits.
    Ignored =>
        Nop NoLine SelectionMerge LoopControlINTEL FunctionEnd UntypedPrefetchKHR SubgroupBlockPrefetchINTEL
        RestoreMemoryINTEL ControlBarrierArriveINTEL;
}

/// Whether it is supported, and begins with a type and an id.
pub fn has_result(op: Op) -> bool {
    matches!(of(op), Ok(Support::Value(_)))
}

/// Names an instruction that has no translation, and the extension behind it where users know that better.
pub fn refusal(opcode: u32) -> Error {
    let name = Op::from_u32(opcode).map_or_else(|| format!("opcode {opcode}"), |op| format!("Op{op:?}"));
    // Intel's matrix instructions, which the published grammar lacks.
    let is_matrix = matches!(opcode, 6119..=6123 | 6128..=6130 | 6184 | 6193..=6195 | 6239 | 6240 | 6410);
    let feature = match &name {
        name if is_matrix || name.contains("Matrix") => "Intel's matrix extension",
        name if name.contains("Block") => "Intel's block extension",
        name if name.contains("FunctionPointer") => "a function pointer",
        name if name.starts_with("OpAsm") => "inline assembly",
        _ => return unsupported!("the instruction {name}"),
    };
    unsupported!("{feature} ({name})")
}

pub fn esimd() -> Error {
    unsupported!("Intel's explicit SIMD extension (ESIMD)")
}
