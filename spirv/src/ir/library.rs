//! The signatures of LLVM's intrinsics, and of the functions of AMD's device libraries, `ocml` and `ockl`.
//!
//! LLVM links a call to a library function whatever their types, so only this table stands between a wrong argument
//! and a wrong result. All of it holds from LLVM 17 on.

use std::collections::HashMap;
use std::sync::LazyLock;

use self::Slot::*;
use super::Instruction;
use super::types::{BOOL, F16, F32, F64, FLAT, I16, I32, I64, Space, Type};

/// The type of a parameter or a result.
enum Slot {
    Is(Type),
    Vector(Type, u32),
    /// The type that the function is overloaded on.
    T,
    /// Booleans, in the shape of `T`.
    BoolsOfT,
    /// Integers of the shape and the size of `T`.
    BitsOfT,
    /// Any integers, in the shape of `T`. The name tells their type too.
    AnyIntegers,
}

/// What `T` can be.
#[derive(Clone, Copy, PartialEq)]
enum Overload {
    None,
    /// Scalars or vectors, as are the next.
    Integers,
    Floats,
    /// A half, a float or a double.
    IeeeScalar,
}

struct Signature {
    prefix: &'static str,
    /// With spaces between them.
    names: &'static str,
    overload: Overload,
    parameters: &'static [Slot],
    result: Slot,
}

const VOID: Slot = Is(Type::Void);
const CONSTANT: Slot = Is(Space::Constant.pointer());
const PRIVATE: Slot = Is(Space::NativePrivate.pointer());
/// One of the numbers by which MFMA moves its factors between lanes.
const MODE: Slot = Is(I32);
const TEXEL: Slot = Vector(F32, 4);
const HALF_TEXEL: Slot = Vector(F16, 4);

macro_rules! signatures {
    ($($prefix:literal $names:literal $overload:ident ($($parameter:expr),*) -> $result:expr;)*) => {
        &[$(Signature {
            prefix: $prefix,
            names: $names,
            overload: Overload::$overload,
            parameters: &[$($parameter),*],
            result: $result,
        }),*]
    };
}

const SIGNATURES: &[Signature] = signatures! {
    "llvm." "ctpop bitreverse" Integers (T) -> T;
    "llvm." "abs ctlz cttz" Integers (T, Is(BOOL)) -> T;
    "llvm." "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat" Integers (T, T) -> T;
    "llvm." "is.constant" Integers (T) -> Is(BOOL);
    "llvm." "fshl fshr" Integers (T, T, T) -> T;
    "llvm." "fabs ceil floor trunc rint round arithmetic.fence" Floats (T) -> T;
    "llvm." "sqrt sin cos exp exp2 log log2 log10" Floats (T) -> T;
    "llvm." "copysign minnum maxnum" Floats (T, T) -> T;
    "llvm." "fma fmuladd" Floats (T, T, T) -> T;
    "llvm." "is.fpclass" Floats (T, Is(I32)) -> BoolsOfT;
    "llvm." "fptosi.sat fptoui.sat" Floats (T) -> AnyIntegers;
    "llvm." "assume" None (Is(BOOL)) -> VOID;
    "llvm." "trap" None () -> VOID;
    "llvm." "lifetime.start.p5 lifetime.end.p5" None (Is(I64), PRIVATE) -> VOID;

    "llvm.amdgcn." "workitem.id.x workitem.id.y workitem.id.z" None () -> Is(I32);
    "llvm.amdgcn." "workgroup.id.x workgroup.id.y workgroup.id.z" None () -> Is(I32);
    "llvm.amdgcn." "groupstaticsize" None () -> Is(I32);
    "llvm.amdgcn." "implicitarg.ptr" None () -> CONSTANT;
    "llvm.amdgcn." "s.barrier wave.barrier" None () -> VOID;
    "llvm.amdgcn." "is.shared is.private" None (Is(FLAT)) -> Is(BOOL);
    "llvm.amdgcn." "mbcnt.lo mbcnt.hi ds.bpermute" None (Is(I32), Is(I32)) -> Is(I32);
    "llvm.amdgcn." "update.dpp" Integers (T, T, Is(I32), Is(I32), Is(I32), Is(BOOL)) -> T;
    // LLVM completes the names of these, whose overloaded types differ between its versions.
    "llvm.amdgcn." "readlane" None (Is(I32), Is(I32)) -> Is(I32);
    "llvm.amdgcn.wmma." "f32.16x16x16.f16" Floats (T, T, Vector(F32, 8)) -> Vector(F32, 8);
    "llvm.amdgcn.wmma." "f32.16x16x16.bf16" Integers (T, T, Vector(F32, 8)) -> Vector(F32, 8);
    "llvm.amdgcn.wmma." "i32.16x16x16.iu8" Integers
        (Is(BOOL), T, Is(BOOL), T, Vector(I32, 8), Is(BOOL)) -> Vector(I32, 8);

    "llvm.amdgcn.mfma." "f32.16x16x16f16" None (Vector(F16, 4), Vector(F16, 4), Vector(F32, 4), MODE, MODE, MODE) -> Vector(F32, 4);
    "llvm.amdgcn.mfma." "f32.16x16x16bf16.1k" None
        (Vector(I16, 4), Vector(I16, 4), Vector(F32, 4), MODE, MODE, MODE) -> Vector(F32, 4);
    "llvm.amdgcn.mfma." "f32.16x16x4f32" None (Is(F32), Is(F32), Vector(F32, 4), MODE, MODE, MODE) -> Vector(F32, 4);
    "llvm.amdgcn.mfma." "f64.16x16x4f64" None (Is(F64), Is(F64), Vector(F64, 4), MODE, MODE, MODE) -> Vector(F64, 4);
    "llvm.amdgcn.mfma." "i32.16x16x16i8" None (Is(I32), Is(I32), Vector(I32, 4), MODE, MODE, MODE) -> Vector(I32, 4);
    "llvm.amdgcn.mfma." "i32.16x16x32.i8" None (Is(I64), Is(I64), Vector(I32, 4), MODE, MODE, MODE) -> Vector(I32, 4);
    "llvm.amdgcn." "ballot" Integers (Is(BOOL)) -> T;
    "llvm.amdgcn." "sqrt rsq" IeeeScalar (T) -> T;

    "__ocml_" "acos acosh acospi asin asinh asinpi atan atanh atanpi cos cosh cospi sin sinh sinpi tan tanh tanpi \
        cbrt sqrt rsqrt erf erfc exp exp2 exp10 expm1 log log2 log10 log1p logb lgamma tgamma" IeeeScalar (T) -> T;
    "__ocml_" "atan2 atan2pi fdim fmod hypot maxmag minmag nextafter pow powr remainder" IeeeScalar (T, T) -> T;
    "__ocml_" "len3" IeeeScalar (T, T, T) -> T;
    "__ocml_" "len4" IeeeScalar (T, T, T, T) -> T;
    "__ocml_" "ldexp pown rootn" IeeeScalar (T, Is(I32)) -> T;
    "__ocml_" "ilogb" IeeeScalar (T) -> Is(I32);
    "__ocml_" "nan" IeeeScalar (BitsOfT) -> T;
    "__ocml_" "fract frexp lgamma_r modf sincos" IeeeScalar (T, PRIVATE) -> T;
    "__ocml_" "remquo" IeeeScalar (T, T, PRIVATE) -> T;

    "__ockl_" "grid_sync" None () -> VOID;
    "__ockl_" "fprintf_stdout_begin fprintf_stderr_begin" None () -> Is(I64);
    "__ockl_" "printf_append_string_n" None (Is(I64), Is(FLAT), Is(I64), Is(I32)) -> Is(I64);
    "__ockl_" "printf_append_args" None
        (Is(I64), Is(I32), Is(I64), Is(I64), Is(I64), Is(I64), Is(I64), Is(I64), Is(I64), Is(I32)) -> Is(I64);

    "__ockl_image_" "width_1D width_1Da width_2D width_2Da width_3D height_2D height_2Da height_3D depth_3D \
        array_size_1Da array_size_2Da channel_data_type_2D channel_order_2D" None (CONSTANT) -> Is(I32);
    "__ockl_image_load_" "1D" None (CONSTANT, Is(I32)) -> TEXEL;
    "__ockl_image_load_" "1Da 2D" None (CONSTANT, Vector(I32, 2)) -> TEXEL;
    "__ockl_image_load_" "2Da 3D" None (CONSTANT, Vector(I32, 4)) -> TEXEL;
    "__ockl_image_loadh_" "1D" None (CONSTANT, Is(I32)) -> HALF_TEXEL;
    "__ockl_image_loadh_" "1Da 2D" None (CONSTANT, Vector(I32, 2)) -> HALF_TEXEL;
    "__ockl_image_loadh_" "2Da 3D" None (CONSTANT, Vector(I32, 4)) -> HALF_TEXEL;
    "__ockl_image_store_" "1D" None (CONSTANT, Is(I32), TEXEL) -> VOID;
    "__ockl_image_store_" "1Da 2D" None (CONSTANT, Vector(I32, 2), TEXEL) -> VOID;
    "__ockl_image_store_" "2Da 3D" None (CONSTANT, Vector(I32, 4), TEXEL) -> VOID;
    "__ockl_image_storeh_" "1D" None (CONSTANT, Is(I32), HALF_TEXEL) -> VOID;
    "__ockl_image_storeh_" "1Da 2D" None (CONSTANT, Vector(I32, 2), HALF_TEXEL) -> VOID;
    "__ockl_image_storeh_" "2Da 3D" None (CONSTANT, Vector(I32, 4), HALF_TEXEL) -> VOID;
    "__ockl_image_sample_" "1D" None (CONSTANT, CONSTANT, Is(F32)) -> TEXEL;
    "__ockl_image_sample_" "1Da 2D" None (CONSTANT, CONSTANT, Vector(F32, 2)) -> TEXEL;
    "__ockl_image_sample_" "2Da 3D" None (CONSTANT, CONSTANT, Vector(F32, 4)) -> TEXEL;
    "__ockl_image_sampleh_" "1D" None (CONSTANT, CONSTANT, Is(F32)) -> HALF_TEXEL;
    "__ockl_image_sampleh_" "1Da 2D" None (CONSTANT, CONSTANT, Vector(F32, 2)) -> HALF_TEXEL;
    "__ockl_image_sampleh_" "2Da 3D" None (CONSTANT, CONSTANT, Vector(F32, 4)) -> HALF_TEXEL;
};

static BY_NAME: LazyLock<HashMap<String, &Signature>> = LazyLock::new(|| {
    let named = |signature: &'static Signature| {
        signature.names.split(' ').map(move |name| (format!("{}{name}", signature.prefix), signature))
    };
    SIGNATURES.iter().flat_map(named).collect()
});

pub fn is_in_device_libraries(name: &str) -> bool {
    name.starts_with("__oc")
}

/// Whether the function asks the host for a service, which takes PCIe's atomics.
pub fn calls_host(name: &str) -> bool {
    name.starts_with("__ockl_") && name.contains("printf")
}

/// The types that the called function's full name ends in. None if the call fits no signature.
pub(super) fn overloaded_types<'a>(name: &str, call: &'a Instruction) -> Option<Vec<&'a Type>> {
    let Signature { overload, parameters, result, .. } = BY_NAME.get(name)?;
    let given = call.operands.iter().map(|argument| &argument.ty);
    let slots = Vec::from_iter(parameters.iter().zip(given).chain([(result, &call.ty)]));
    let t = slots.iter().find(|(slot, _)| matches!(slot, T)).map(|(_, ty)| *ty);
    let fits = |(slot, ty): &(&Slot, &Type)| match (slot, t) {
        (Is(wanted), _) => *ty == wanted,
        (Vector(component, width), _) => ty.is_vector() && (ty.scalar(), ty.width()) == (component, *width),
        (T, Some(t)) => *ty == t,
        (BoolsOfT, Some(t)) => **ty == t.with_scalar(BOOL),
        (BitsOfT, Some(t)) => **ty == t.as_integers(),
        (AnyIntegers, Some(t)) => **ty == t.with_scalar(Type::Int(ty.bits())),
        (_, None) => false,
    };
    let is_allowed = t.is_none_or(|t| match overload {
        Overload::None => false,
        Overload::Integers => t.is_integer(),
        Overload::Floats => t.is_float(),
        Overload::IeeeScalar => matches!(t, Type::Float(_)),
    });
    (is_allowed && parameters.len() == call.operands.len() && slots.iter().all(fits))
        .then(|| matches!(result, AnyIntegers).then_some(&call.ty).into_iter().chain(t).collect())
}
