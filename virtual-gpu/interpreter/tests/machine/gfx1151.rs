//! The scalar floats of RDNA 3.5, with results worked out from the definitions.

use crate::wave::RDNA3_5;

/// Each case has instructions, what `s8` to `s10` hold before them, and what `s10` holds afterwards.
#[track_caller]
fn assert_scalars(cases: &[(&str, [u32; 3], u32)]) {
    for (source, [a, b, c], expected) in cases {
        let before = format!("s_mov_b32 s8, {a:#x}; s_mov_b32 s9, {b:#x}; s_mov_b32 s10, {c:#x}");
        RDNA3_5.assert_lanes(&format!("{before}; {source}; v_mov_b32 v1, s10"), |_| *expected);
    }
}

#[test]
fn scalar_floats_take_their_operands_in_order() {
    let (operands, bits) = ([2.0, 3.0, 5.0].map(f32::to_bits), f32::to_bits);
    assert_scalars(&[
        ("s_sub_f32 s10, s8, s9", operands, bits(-1.0)),
        ("s_fmac_f32 s10, s8, s9", operands, bits(11.0)),
        ("s_fmaak_f32 s10, s8, s9, 0x40e00000", operands, bits(13.0)),
        ("s_fmamk_f32 s10, s8, 0x40e00000, s9", operands, bits(17.0)),
        ("s_cvt_i32_f32 s10, -4.0", operands, -4_i32 as u32),
        ("s_cvt_pk_rtz_f16_f32 s10, s8, s9", operands, 0x4200_4000),
    ]);
}

#[test]
fn a_scalar_half_ignores_and_clears_the_rest_of_its_register() {
    let operands = [0x4400_3c00, 0xffff_4000, u32::MAX];
    assert_scalars(&[
        ("s_add_f16 s10, s8, s9", operands, 0x4200),
        ("s_mul_f16 s10, s9, 0.5", operands, 0x3c00),
        ("s_cvt_hi_f32_f16 s10, s8", operands, 4f32.to_bits()),
    ]);
}

#[test]
fn only_a_comparison_of_scalar_floats_changes_scc() {
    let select = |source| format!("s_cmp_eq_u32 0, 0; {source}; s_cselect_b32 s10, 7, 9");
    let operands = [f32::NAN.to_bits(), 0, 0];
    assert_scalars(&[
        (&select("s_cmp_lt_f32 s8, 1.0"), operands, 9),
        (&select("s_cmp_nge_f32 s8, 1.0"), operands, 7),
        (&select("s_cmp_gt_f16 s9, 1.0"), operands, 9),
        (&select("s_mul_f32 s10, s9, s9"), operands, 7),
    ]);
}

#[test]
fn scalar_floats_obey_the_modes_and_ignore_exec() {
    assert_scalars(&[
        ("s_denorm_mode 0; s_mul_f32 s10, 1.0, s8", [1, 0, 5], 0),
        ("s_round_mode 1; s_add_f32 s10, 1.0, s8", [0x3000_0000, 0, 0], 0x3f80_0001),
        ("s_mov_b32 exec_lo, 0; s_floor_f32 s10, -0.5; s_mov_b32 exec_lo, -1", [0; 3], (-1f32).to_bits()),
        ("s_cvt_f32_i32 s10, exec_lo", [0; 3], (-1f32).to_bits()),
    ]);
}
