//! The BLAS and LAPACK routines that are served. Each is served alone, as a strided batch and as a grouped batch, in
//! every type in which oneMKL has it.

use crate::routine::Access::*;
use crate::routine::Flag::*;
use crate::routine::Kind::*;
use crate::routine::Size::*;
use crate::routine::{
    Access, Array, Call, Extra, Family, Flag, Kind, Parameter, Routine, Scalar, Size, Workspace,
};

pub static ROUTINES: [&Routine; 22] = [
    &GEMM, &GEMV, &SYRK, &SCAL, &AXPY, &COPY, &DOT, &DOTC, &TRSM, &GETRF, &GETRS, &GETRI, &GESV, &POTRF,
    &POTRS, &POTRI, &GEQRF, &ORGQR, &ORMQR, &GELS, &SYEVD, &GESVD,
];

const TRANS: Parameter = Parameter::Flag(Trans);
const SIDE: Parameter = Parameter::Flag(Side);
const UPLO: Parameter = Parameter::Flag(Uplo);
const SIZE_M: Parameter = Parameter::Size(M);
const SIZE_N: Parameter = Parameter::Size(N);
const SIZE_K: Parameter = Parameter::Size(K);
const NRHS: Parameter = Parameter::Size(Nrhs);
const ALPHA: Parameter = Parameter::Scalar(Scalar::Alpha);
const BETA: Parameter = Parameter::Scalar(Scalar::Beta);
/// The right-hand sides of a square system, which become its solutions.
const SOLUTIONS: Parameter = array("b", Matrix, Update, |call| shape(call, N, Nrhs));
const X: Parameter = array("x", Vector, Read, n_long);
const DOT_PRODUCT: &[Parameter] =
    &[SIZE_N, X, array("y", Vector, Read, n_long), array("result", List, Write, |_| [1, 1])];

const fn array(name: &'static str, kind: Kind, access: Access, shape: fn(&Call) -> [i64; 2]) -> Parameter {
    Parameter::Array(Array { name, kind, access, shape })
}

const fn blas(
    names: &'static [&'static str],
    parameters: &'static [Parameter],
    transpose: fn(&mut Call),
) -> Routine {
    Routine { names, parameters, family: Family::Blas { transpose }, objection: |_| None }
}

const CAN_FAIL: bool = true;
const CANNOT_FAIL: bool = false;

const fn lapack(
    names: &'static [&'static str],
    can_fail: bool,
    workspaces: &'static [Workspace],
    parameters: &'static [Parameter],
) -> Routine {
    Routine {
        names,
        parameters,
        family: Family::Lapack { can_fail, workspaces, rocsolver: &[] },
        objection: |_| None,
    }
}

fn shape(call: &Call, rows: Size, columns: Size) -> [i64; 2] {
    [call.size(rows), call.size(columns)]
}

/// The shape of a matrix that has these rows and columns once `trans` has been applied to it.
fn stored(call: &Call, trans: Flag, rows: Size, columns: Size) -> [i64; 2] {
    if call.flag(trans) == b'N' { shape(call, rows, columns) } else { shape(call, columns, rows) }
}

fn m_by_n(call: &Call) -> [i64; 2] {
    shape(call, M, N)
}

fn square(call: &Call) -> [i64; 2] {
    shape(call, N, N)
}

fn n_long(call: &Call) -> [i64; 2] {
    [call.size(N), 1]
}

fn k_long(call: &Call) -> [i64; 2] {
    [call.size(K), 1]
}

fn diagonal(call: &Call) -> [i64; 2] {
    [call.size(M).min(call.size(N)), 1]
}

/// The order of a matrix that multiplies an m by n one from `side`.
fn order_on_side(call: &Call) -> i64 {
    call.size(if call.flag(Side) == b'L' { M } else { N })
}

/// The length of gemv's y or x. It leaves y alone if the matrix is empty.
fn gemv_length(call: &Call, axis: usize) -> [i64; 2] {
    let shape = stored(call, Trans, M, N);
    [if shape.contains(&0) { 0 } else { shape[axis] }, 1]
}

/// How many singular vectors gesvd stores apart from `a`, of `all` that there are.
fn singular_vectors(call: &Call, job: Flag, all: Size) -> i64 {
    match call.flag(job) {
        b'A' => call.size(all),
        b'S' => diagonal(call)[0],
        _ => 0,
    }
}

fn flip(call: &mut Call, flag: Flag, [one, other]: [u8; 2]) {
    call.flags[flag as usize] = if call.flag(flag) == one { other } else { one };
}

fn swap_m_and_n(call: &mut Call) {
    call.sizes.swap(M as usize, N as usize);
}

fn needs_conjugate(call: &Call) -> Option<(&'static str, &'static str)> {
    (call.types.output.is_complex() && call.flag(Trans) == b'T')
        .then_some(("trans", "must be nontrans or conjtrans"))
}

pub static GEMM: Routine = blas(
    &["gemm"],
    &[
        TRANS,
        Parameter::Flag(TransB),
        SIZE_M,
        SIZE_N,
        SIZE_K,
        ALPHA,
        array("a", Matrix, Read, |call| stored(call, Trans, M, K)),
        array("b", Matrix, Read, |call| stored(call, TransB, K, N)),
        BETA,
        array("c", Matrix, Accumulate, m_by_n),
    ],
    |call| {
        swap_m_and_n(call);
        call.flags.swap(Trans as usize, TransB as usize);
        call.arrays.swap(0, 1);
    },
);

static GEMV: Routine = blas(
    &["gemv"],
    &[
        TRANS,
        SIZE_M,
        SIZE_N,
        ALPHA,
        array("a", Matrix, Read, m_by_n),
        array("x", Vector, Read, |call| gemv_length(call, 1)),
        BETA,
        array("y", Vector, Accumulate, |call| gemv_length(call, 0)),
    ],
    |call| {
        if call.flag(Trans) != b'C' {
            swap_m_and_n(call);
            return flip(call, Trans, *b"NT");
        }
        // No flag conjugates without transposing. But y and x as matrices of one row give y = x A^H.
        let [m, n] = m_by_n(call);
        (call.routine, call.sizes) = (&GEMM, [1, n, m, 0]);
        (call.flags[Trans as usize], call.flags[TransB as usize]) = (b'N', b'C');
        call.arrays.swap(0, 1);
    },
);

static SYRK: Routine = Routine {
    objection: |call| (call.flag(Trans) == b'C').then_some(("trans", "must be nontrans or trans")),
    ..blas(
        &["syrk"],
        &[
            UPLO,
            TRANS,
            SIZE_N,
            SIZE_K,
            ALPHA,
            array("a", Matrix, Read, |call| stored(call, Trans, N, K)),
            BETA,
            array("c", Triangle, Accumulate, square),
        ],
        |call| {
            flip(call, Uplo, *b"UL");
            flip(call, Trans, *b"NT");
        },
    )
};

pub static SCAL: Routine = blas(&["scal"], &[SIZE_N, ALPHA, array("x", Vector, Update, n_long)], |_| {});

static AXPY: Routine = blas(&["axpy"], &[SIZE_N, ALPHA, X, array("y", Vector, Update, n_long)], |_| {});

static COPY: Routine = blas(&["copy"], &[SIZE_N, X, array("y", Vector, Write, n_long)], |_| {});

pub static DOT: Routine = blas(&["dot", "dotu"], DOT_PRODUCT, |_| {});

pub static DOTC: Routine = blas(&["dotc"], DOT_PRODUCT, |_| {});

static TRSM: Routine = blas(
    &["trsm"],
    &[
        SIDE,
        UPLO,
        TRANS,
        Parameter::Flag(Diag),
        SIZE_M,
        SIZE_N,
        ALPHA,
        array("a", Triangle, Read, |call| [order_on_side(call); 2]),
        array("b", Matrix, Update, m_by_n),
    ],
    |call| {
        swap_m_and_n(call);
        flip(call, Side, *b"LR");
        flip(call, Uplo, *b"UL");
    },
);

static GETRF: Routine = lapack(
    &["getrf"],
    CAN_FAIL,
    &[],
    &[SIZE_M, SIZE_N, array("a", Matrix, Update, m_by_n), array("ipiv", Pivots, Write, diagonal)],
);

static GETRS: Routine = lapack(
    &["getrs"],
    CANNOT_FAIL,
    &[],
    &[TRANS, SIZE_N, NRHS, array("a", Matrix, Read, square), array("ipiv", Pivots, Read, n_long), SOLUTIONS],
);

static GETRI: Routine = lapack(
    &["getri"],
    CAN_FAIL,
    &[Workspace::Elements],
    &[SIZE_N, array("a", Matrix, Update, square), array("ipiv", Pivots, Read, n_long)],
);

pub static GESV: Routine = lapack(
    &["gesv"],
    CAN_FAIL,
    &[],
    &[SIZE_N, NRHS, array("a", Matrix, Update, square), array("ipiv", Pivots, Write, n_long), SOLUTIONS],
);

pub static POTRF: Routine =
    lapack(&["potrf"], CAN_FAIL, &[], &[UPLO, SIZE_N, array("a", Triangle, Update, square)]);

static POTRS: Routine = lapack(
    &["potrs"],
    CANNOT_FAIL,
    &[],
    &[UPLO, SIZE_N, NRHS, array("a", Triangle, Read, square), SOLUTIONS],
);

static POTRI: Routine =
    lapack(&["potri"], CAN_FAIL, &[], &[UPLO, SIZE_N, array("a", Triangle, Update, square)]);

static GEQRF: Routine = lapack(
    &["geqrf"],
    CANNOT_FAIL,
    &[Workspace::Elements],
    &[SIZE_M, SIZE_N, array("a", Matrix, Update, m_by_n), array("tau", List, Write, diagonal)],
);

static ORGQR: Routine = Routine {
    objection: |call| match () {
        () if call.size(N) > call.size(M) => Some(("n", "must be at most m")),
        () if call.size(K) > call.size(N) => Some(("k", "must be at most n")),
        () => None,
    },
    ..lapack(
        &["orgqr", "ungqr"],
        CANNOT_FAIL,
        &[Workspace::Elements],
        &[SIZE_M, SIZE_N, SIZE_K, array("a", Matrix, Update, m_by_n), array("tau", List, Read, k_long)],
    )
};

static ORMQR: Routine = Routine {
    objection: |call| {
        let has_too_many = call.size(K) > order_on_side(call);
        needs_conjugate(call).or(has_too_many.then_some(("k", "must be at most the order of Q")))
    },
    ..lapack(
        &["ormqr", "unmqr"],
        CANNOT_FAIL,
        &[Workspace::Elements],
        &[
            SIDE,
            TRANS,
            SIZE_M,
            SIZE_N,
            SIZE_K,
            array("a", Matrix, Read, |call| [order_on_side(call), call.size(K)]),
            array("tau", List, Read, k_long),
            array("c", Matrix, Update, m_by_n),
        ],
    )
};

static GELS: Routine = Routine {
    objection: needs_conjugate,
    ..lapack(
        &["gels"],
        CAN_FAIL,
        &[Workspace::Elements],
        &[
            TRANS,
            SIZE_M,
            SIZE_N,
            NRHS,
            array("a", Matrix, Update, m_by_n),
            array("b", Matrix, Update, |call| [call.size(M).max(call.size(N)), call.size(Nrhs)]),
        ],
    )
};

static SYEVD: Routine = Routine {
    names: &["syevd", "heevd"],
    parameters: &[
        Parameter::Flag(Jobz),
        UPLO,
        SIZE_N,
        array("a", Triangle, Update, square),
        array("w", Reals, Write, n_long),
    ],
    family: Family::Lapack {
        can_fail: true,
        workspaces: &[Workspace::Elements, Workspace::Reals, Workspace::Integers],
        rocsolver: &[Extra::OffDiagonal],
    },
    objection: |_| None,
};

/// rocSOLVER's choice of the faster algorithm, which takes more workspace.
const OUT_OF_PLACE: Extra = Extra::Constant(201);

static GESVD: Routine = Routine {
    names: &["gesvd"],
    parameters: &[
        Parameter::Flag(JobU),
        Parameter::Flag(JobVt),
        SIZE_M,
        SIZE_N,
        array("a", Matrix, Update, m_by_n),
        array("s", Reals, Write, diagonal),
        array("u", Matrix, Write, |call| [call.size(M), singular_vectors(call, JobU, M)]),
        array("vt", Matrix, Write, |call| [singular_vectors(call, JobVt, N), call.size(N)]),
    ],
    family: Family::Lapack {
        can_fail: true,
        workspaces: &[Workspace::Elements, Workspace::SvdReals],
        rocsolver: &[Extra::OffDiagonal, OUT_OF_PLACE],
    },
    objection: |call| {
        ([JobU, JobVt].map(|job| call.flag(job)) == *b"OO")
            .then_some(("jobvt", "cannot overwrite a as jobu does"))
    },
};
