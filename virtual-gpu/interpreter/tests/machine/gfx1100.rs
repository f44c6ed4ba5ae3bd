//! What RDNA 3 has that CDNA lacks, with results worked out from the definitions.

use crate::wave::{RDNA3_32, RDNA3_64};

#[test]
fn a_wave_of_32_keeps_its_masks_in_single_registers() {
    let compare =
        "s_mov_b32 s9, 77; s_mov_b32 vcc_hi, 5; v_cmp_gt_u32 s8, 3, v0; v_cmp_eq_u32 vcc_lo, 99, v0";
    RDNA3_32.assert_lanes(&format!("{compare}; v_add3_u32 v1, s8, s9, 0"), |_| 7 + 77);
    RDNA3_32.assert_lanes(&format!("{compare}; s_cbranch_vccz end; v_mov_b32 v1, 1; end:"), |_| 0);
    RDNA3_32.assert_lanes(&format!("{compare}; s_and_saveexec_b32 s10, s8; v_mov_b32 v1, s10"), |lane| {
        if lane < 3 { u32::MAX } else { 0 }
    });
    let carry = "v_add_co_u32 v2, s8, -4, v0; v_add_co_ci_u32 v1, null, 10, 0, s8";
    RDNA3_32.assert_lanes(carry, |lane| 10 + u32::from(lane >= 4));
    RDNA3_32.assert_lanes("v_readlane_b32 s8, v0, 41; v_mov_b32 v1, s8", |_| 9);
}

#[test]
fn a_wave_of_64_keeps_its_masks_in_pairs_and_permutes_within_halves() {
    RDNA3_64.assert_lanes("v_cmp_gt_u32 vcc, 40, v0; v_cndmask_b32 v1, 3, v0, vcc", |lane| {
        if lane < 40 { lane } else { 3 }
    });
    RDNA3_64.assert_lanes("v_permlane64_b32 v1, v0", |lane| lane ^ 32);
    let shift = "v_lshlrev_b32 v2, 2, v0; ds_bpermute_b32 v1, v2, v0 offset:20";
    RDNA3_64.assert_lanes(shift, |lane| lane & 32 | ((lane + 5) % 32));
}

#[test]
fn a_comparison_that_writes_exec_leaves_vcc_alone() {
    let source = "s_mov_b32 vcc_lo, 123; v_cmpx_gt_u32 10, v0; v_mov_b32 v1, vcc_lo";
    RDNA3_32.assert_lanes(source, |lane| 123 * u32::from(lane < 10));
}

#[test]
fn null_reads_zero_and_discards_what_is_written() {
    RDNA3_32.assert_results(&[(
        "s_mov_b32 m0, 3; s_mov_b64 null, -1; v_add3_u32 v1, null, m0, 0x1000",
        &[],
        0x1003,
    )]);
}

#[test]
fn both_halves_of_a_dual_instruction_read_before_either_writes() {
    let [two, three] = [2.0, 3.0].map(f32::to_bits);
    RDNA3_32.assert_results(&[
        ("v_dual_mov_b32 v2, v3 :: v_dual_mov_b32 v3, v2; v_lshl_or_b32 v1, v2, 4, v3", &[1, 2], 0x21),
        ("v_dual_mov_b32 v2, 9 :: v_dual_add_nc_u32 v1, 0x100, v2", &[1], 0x101),
        (
            "v_dual_fmac_f32 v2, v3, v3 :: v_dual_fmaak_f32 v1, v2, v2, 0x40e00000",
            &[two, three],
            11f32.to_bits(),
        ),
        ("v_dual_fmamk_f32 v1, v2, 0x40e00000, v3 :: v_dual_mov_b32 v2, 0", &[two, three], 17f32.to_bits()),
    ]);
}

#[test]
fn lanes_exchange_values() {
    for wave in [RDNA3_32, RDNA3_64] {
        wave.assert_lanes("v_mov_b32_dpp v1, v0 row_xmask:5", |lane| lane ^ 5);
        wave.assert_lanes("v_mov_b32_dpp v1, v0 row_share:3", |lane| lane & !15 | 3);
        wave.assert_lanes("v_mov_b32_dpp v1, v0 dpp8:[7,6,5,4,3,2,1,0]", |lane| lane ^ 7);
        wave.assert_lanes("v_add3_u32_e64_dpp v1, v0, v0, v0 row_mirror", |lane| (lane ^ 15) + 2 * lane);
        let reversed = "s_mov_b32 s8, 0x89abcdef; s_mov_b32 s9, 0x01234567";
        wave.assert_lanes(&format!("{reversed}; v_permlane16_b32 v1, v0, s8, s9"), |lane| lane ^ 15);
        wave.assert_lanes(&format!("{reversed}; v_permlanex16_b32 v1, v0, s8, s9"), |lane| lane ^ 31);
        wave.assert_lanes("ds_swizzle_b32 v1, v0 offset:0xc020", |lane| lane & 32 | ((lane + 1) % 32));
    }
}

#[test]
fn an_inactive_lane_is_read_only_on_request() {
    let first_lane = |source: &str, value: u32| {
        let source = format!("v_mov_b32 v1, 99; s_mov_b32 exec_lo, 1; {source}");
        RDNA3_32.assert_lanes(&source, |lane| if lane == 0 { value } else { 99 });
    };
    first_lane("v_mov_b32_dpp v1, v0 row_xmask:5", 99);
    first_lane("v_mov_b32_dpp v1, v0 row_xmask:5 bound_ctrl:1", 0);
    first_lane("v_mov_b32_dpp v1, v0 row_xmask:5 fi:1", 5);
    first_lane("v_permlanex16_b32 v1, v0, 2, 0", 99);
    first_lane("v_permlanex16_b32 v1, v0, 2, 0 op_sel:[1,0]", 18);
}

#[test]
fn operands_of_16_bits_are_halves_of_registers() {
    // LLVM 19 cannot assemble these: `v_add_f16 v1.h, v2.l, v2.h` and `v_swap_b16 v1.l, v2.h`.
    RDNA3_32.assert_results(&[
        ("v_mov_b32 v1, 7; .long 0x65030502", &[0x4000_3c00], 0x4200_0007),
        ("v_mov_b32 v1, 0x10002; .long 0x7e02cd82; v_add_nc_u32 v1, v1, v2", &[0x30_0040], 0x3_0070),
        ("v_mov_b32 v1, -1; v_add_nc_u16 v1, v2, 2", &[5], 0xffff_0007),
    ]);
    // Nor these: `v_alignbit_b32 v1, v2, v3, v4.h`, and the same of `v_alignbyte_b32`.
    let words = &[0x8877_6655, 0x4433_2211, 0x2_0001];
    RDNA3_32.assert_results(&[
        (".long 0xd6162001, 0x04120702", words, 0x510c_c884),
        (".long 0xd6172001, 0x04120702", words, 0x6655_4433),
    ]);
}

#[test]
fn registers_are_indexed_by_m0() {
    RDNA3_32.assert_results(&[
        ("s_mov_b32 m0, 2; v_movrels_b32 v1, v2", &[5, 6, 7], 7),
        ("s_mov_b32 m0, 1; v_movreld_b32 v0, v2", &[5], 5),
    ]);
}

#[test]
fn new_arithmetic_follows_its_definitions() {
    RDNA3_32.assert_results(&[
        ("v_maxmin_i32 v1, v2, -3, 9", &[20], 9),
        ("v_minmax_f32 v1, v2, 2.0, 0.5", &[0], 0.5f32.to_bits()),
        ("v_dot4_i32_iu8 v1, v2, v3, 50 neg_lo:[1,0,0]", &[0x02ff, 0x03ff], -199_i32 as u32),
        ("v_dot2_f32_bf16 v1, v2, v3, 0.5", &[0x4000_3f80, 0x4080_4040], 11.5f32.to_bits()),
        ("s_denorm_mode 0; v_mul_f32 v1, 1.0, v2", &[1], 0),
        ("s_round_mode 1; v_add_f32 v1, 1.0, v2", &[0x3000_0000], 0x3f80_0001),
    ]);
}

#[test]
fn private_memory_is_reached_by_offset_and_by_flat_address() {
    let store = "s_mov_b32 s8, 8; v_mov_b32 v2, 4; scratch_store_b32 v2, v0, s8 offset:4";
    let flat =
        "s_mov_b64 s[8:9], src_private_base; v_mov_b32 v2, 16; v_mov_b32 v3, s9; flat_load_b32 v1, v[2:3]";
    for load in ["scratch_load_b32 v1, off, off offset:16", flat] {
        RDNA3_32.assert_lanes(&format!("{store}; {load}"), |lane| lane);
    }
}

#[test]
fn a_compare_and_swap_in_local_memory_takes_the_new_value_first() {
    let source =
        "v_lshlrev_b32 v4, 2, v0; ds_store_b32 v4, v2; ds_cmpstore_b32 v4, v3, v2; ds_load_b32 v1, v4";
    RDNA3_32.assert_results(&[(source, &[5, 6], 6)]);
}

#[test]
fn a_matrix_product_finds_its_elements_in_the_documented_lanes() {
    // A[i][k] is i where k is 0, and 1 where k is 15. B[k][j] is 16 where k is 0, and j where k is 15.
    let zeros = String::from_iter((8..24).map(|register| format!("v_mov_b32 v{register}, 0; ")));
    let factors = "v_and_b32 v2, 15, v0; v_cvt_f16_u16 v8, v2; v_mov_b32 v15, 0x3c000000; \
                   v_mov_b32 v16, 0x4c00; v_lshlrev_b32 v23, 16, v8";
    for (wave, last) in [(RDNA3_32, 31), (RDNA3_64, 27)] {
        // Register r of the lanes from 16 g on gets row g + 2 r in a wave of 32, and g + 4 r in one of 64.
        let element = |lane: u32| 2 + 16 * (lane / 16 + 3 * wave.1 / 16) + lane % 16;
        let product = |kind| {
            format!("{zeros}{factors}; v_wmma_{kind}_16x16x16_f16 v[24:{last}], v[8:15], v[16:23], 2.0")
        };
        wave.assert_lanes(&format!("{}; v_cvt_u32_f32 v1, v27", product("f32")), element);
        wave.assert_lanes(&format!("{}; v_cvt_u16_f16 v1, v27", product("f16")), element);
    }
    let bytes = String::from_iter((8..12).map(|register| format!("v_mov_b32 v{register}, -1; ")));
    let source = format!(
        "{bytes}v_wmma_i32_16x16x16_iu8 v[24:31], v[8:11], v[8:11], 1 neg_lo:[1,0,0]; v_mov_b32 v1, v31"
    );
    RDNA3_32.assert_lanes(&source, |_| (1 - 16 * 255) as u32);
}
