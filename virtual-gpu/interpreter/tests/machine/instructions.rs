//! Instructions and modes that SYCL source does not reliably reach, with results worked out from their definitions.

use crate::kernel::DEFAULT_FLOAT_MODES;
use crate::wave::{CDNA2, CDNA3, RDNA3_32, load};

#[test]
fn each_precision_rounds_as_the_descriptor_or_the_mode_register_says() {
    // One plus three quarters of its last place, and the negative of that.
    let sums = [
        (0, 0x3f80_0000, [0x3f80_0000, 0x33c0_0000].as_slice(), "v_add_f32 v1, @v2, @v3"),
        (2, 0x3c00, &[0x3c00, 0x1200], "v_add_f16 v1, @v2, @v3"),
        (2, 0, &[0, 0x3ff0_0000, 0, 0x3ca8_0000], "v_add_f64 v[2:3], @v[2:3], @v[4:5]; v_mov_b32 v1, v2"),
    ];
    // To nearest, upwards, downwards and towards zero.
    for (mode, last_bits) in (0..).zip([[1, 1], [1, 0], [0, 1], [0, 0]]) {
        for (shift, one, operands, sum) in sums {
            for (sign, last_bit) in ["", "-"].into_iter().zip(last_bits) {
                let source = load(operands) + &sum.replace('@', sign);
                let set = format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE, {shift}, 2), {mode}; {source}");
                let results = [
                    CDNA2.lanes_with(DEFAULT_FLOAT_MODES | mode << shift, &source)[0],
                    CDNA2.lanes_with(DEFAULT_FLOAT_MODES, &set)[0],
                ];
                assert_eq!(results.map(|bits| bits & 0x7fff), [one & 0x7fff | last_bit; 2], "{set}");
            }
        }
    }
}

#[test]
fn each_precision_flushes_denormal_inputs_and_outputs_as_the_descriptor_says() {
    // Twice half the smallest normal number, and half of that number.
    let precisions = [
        (4, "v_mul_f32 v1, @, v2", [0x40_0000, 0x80_0000], 0),
        (6, "v_mul_f16 v1, @, v2", [0x200, 0x400], 0),
        (6, "v_mul_f64 v[2:3], @, v[2:3]; v_mov_b32 v1, v3", [0x8_0000, 0x10_0000], 1),
    ];
    for (shift, product, [denormal, normal], word) in precisions {
        for kept in 0..4 {
            let modes = DEFAULT_FLOAT_MODES & !(3 << shift) | kept << shift;
            let times = |factor, value| {
                CDNA2.lanes_with(modes, &(load(&[0, value][1 - word..]) + &product.replace('@', factor)))[0]
            };
            let expected = [normal * (kept & 1), denormal * (kept >> 1)];
            assert_eq!([times("2.0", denormal), times("0.5", normal)], expected, "{product} in mode {kept}");
        }
    }
}

#[test]
fn modifiers_change_sources_and_results() {
    let [half, one, three] = [0.5, 1.0, 3.0].map(f32::to_bits);
    CDNA2.assert_results(&[
        ("v_add_f32 v1, -|v2|, v3", &[half, one], half),
        ("v_add_f32 v1, v2, v3 mul:2", &[half, one], three),
        ("v_add_f32 v1, v2, v3 clamp", &[half, one], one),
        ("v_max_f32 v1, v2, v2 clamp", &[f32::NAN.to_bits()], 0),
        ("v_add_u32 v1, v2, v3 clamp", &[u32::MAX - 1, 5], u32::MAX),
        ("v_sub_i16 v1, v2, v3 clamp", &[0x8001, 5], 0x8000),
        ("v_mov_b32 v1, v2; v_mad_u16 v1, v3, v3, 1 op_sel:[1,0,0,1]", &[0xaaaa_bbbb, 0x3_0005], 0x10_bbbb),
    ]);
}

#[test]
fn sub_dword_addressing_selects_extends_and_preserves() {
    CDNA2.assert_results(&[
        ("v_add_u32_sdwa v1, sext(v2), v3 src0_sel:BYTE_2 src1_sel:WORD_1", &[0xfe_0000, 0x7_0000], 5),
        ("v_mov_b32_sdwa v1, v2 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", &[0x180], 0xffff_8000),
        ("v_mov_b32_sdwa v1, v2 dst_sel:WORD_1 dst_unused:UNUSED_PAD", &[0x1_2345], 0x2345_0000),
        (
            "v_mov_b32 v1, -1; v_mov_b32_sdwa v1, v2 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE",
            &[7],
            0xff07_ffff,
        ),
    ]);
}

#[test]
fn packed_mixed_and_dot_instructions_pair_their_components() {
    // The halves 1 and 2, and 3 and 4.
    let halves: &[u32] = &[0x4000_3c00, 0x4400_4200, 0.5f32.to_bits()];
    CDNA2.assert_results(&[
        ("v_pk_mul_f16 v1, v2, v3", halves, 0x4800_4200),
        ("v_pk_add_f16 v1, v2, v3 op_sel:[1,0] op_sel_hi:[0,1] neg_hi:[0,1]", halves, 0xc200_4500),
        ("v_pk_sub_u16 v1, v2, v3 clamp", &[0x9_0001, 0x2_0003], 0x7_0000),
        ("v_fma_mix_f32 v1, v2, v3, v4 op_sel:[1,0,0] op_sel_hi:[1,1,0]", halves, 6.5f32.to_bits()),
        ("v_dot2_f32_f16 v1, v2, v3, v4", halves, 11.5f32.to_bits()),
        ("v_dot4_i32_i8 v1, v2, v3, 50", &[0x0102_03ff, 0x0405_0607], 50 + 4 + 10 + 18 - 7),
        (
            "v_pk_mov_b32 v[2:3], v[2:3], v[4:5] op_sel:[1,0]; v_lshl_or_b32 v1, v2, 4, v3",
            &[1, 2, 3, 4],
            0x23,
        ),
    ]);
}

#[test]
fn bit_and_byte_instructions_follow_their_definitions() {
    CDNA2.assert_results(&[
        ("v_perm_b32 v1, v2, v3, v4", &[0x8877_6655, 0x4433_2211, 0x0b0c_0500], 0xff00_6611),
        ("v_alignbyte_b32 v1, v2, v3, 1", &[0x8877_6655, 0x4433_2211], 0x5544_3322),
        ("v_bfe_i32 v1, v2, 4, 8", &[0xf80], -8_i32 as u32),
        ("v_sad_u8 v1, v2, v3, 1", &[0x0a00_0003, 0x0100_0005], 12),
        ("v_ffbh_i32 v1, v2", &[0xfff0_0000], 12),
        ("v_med3_i32 v1, v2, -3, 9", &[-7_i32 as u32], -3_i32 as u32),
        ("v_cvt_pkrtz_f16_f32 v1, v2, v3", &[1.999_99f32.to_bits(), 1e9f32.to_bits()], 0x7bff_3fff),
        ("s_brev_b32 s8, 6; v_mov_b32 v1, s8", &[], 0x6000_0000),
        ("s_mov_b64 s[8:9], 0xf0; s_bcnt1_i32_b64 s8, s[8:9]; v_mov_b32 v1, s8", &[], 4),
    ]);
}

#[test]
fn lanes_exchange_values() {
    CDNA2.assert_lanes("v_mov_b32_dpp v1, v0 quad_perm:[3,2,1,0]", |lane| lane ^ 3);
    CDNA2.assert_lanes("v_mov_b32_dpp v1, v0 row_ror:1", |lane| lane & !15 | (lane + 15) & 15);
    CDNA2.assert_lanes(
        "v_add_u32_dpp v1, v0, v0 row_shr:2",
        |lane| if lane % 16 < 2 { 0 } else { 2 * lane - 2 },
    );
    CDNA2.assert_lanes("v_add_u32_dpp v1, v0, v0 wave_shl:1 bound_ctrl:1", |lane| lane + (lane + 1) % 64);
    CDNA2.assert_lanes("v_mov_b32_dpp v1, v0 row_bcast:15 row_mask:0xa", |lane| {
        [0, 15, 0, 47][lane as usize / 16]
    });
    CDNA2.assert_lanes("ds_swizzle_b32 v1, v0 offset:swizzle(SWAP,8)", |lane| lane ^ 8);
    CDNA2.assert_lanes("v_lshlrev_b32 v2, 2, v0; ds_bpermute_b32 v1, v2, v0 offset:20", |lane| {
        (lane + 5) % 64
    });
    CDNA2.assert_lanes("v_lshlrev_b32 v2, 2, v0; ds_permute_b32 v1, v2, v0 offset:20", |lane| {
        (lane + 59) % 64
    });
    CDNA2.assert_lanes("v_readlane_b32 s8, v0, 41; v_writelane_b32 v1, s8, 2", |lane| {
        41 * u32::from(lane == 2)
    });
    CDNA2.assert_lanes("v_mbcnt_lo_u32_b32 v1, 15, 0; v_mbcnt_hi_u32_b32 v1, 1, v1", |lane| {
        lane.min(4) + u32::from(lane > 32)
    });
}

#[test]
fn only_active_lanes_are_written() {
    CDNA2.assert_lanes("v_cmpx_gt_u32 vcc, 10, v0; v_mov_b32 v1, 7", |lane| 7 * u32::from(lane < 10));
    CDNA2.assert_lanes(
        "s_mov_b64 exec, 6; v_cmp_eq_u32 vcc, v0, v0; s_mov_b64 exec, -1; v_mov_b32 v1, vcc_lo",
        |_| 6,
    );
}

#[test]
fn registers_can_be_indexed_and_parked_in_accumulators() {
    CDNA2.assert_results(&[
        ("s_set_gpr_idx_on 2, gpr_idx(SRC0); v_mov_b32 v1, v2; s_set_gpr_idx_off", &[5, 6, 7], 7),
        ("s_set_gpr_idx_on 1, gpr_idx(DST); v_mov_b32 v0, v2; s_set_gpr_idx_off", &[5], 5),
        ("v_accvgpr_write_b32 a9, v2; v_accvgpr_mov_b32 a1, a9; v_accvgpr_read_b32 v1, a1", &[5], 5),
    ]);
}

#[test]
fn a_matrix_product_finds_its_elements_in_the_documented_lanes() {
    // A[i][k] and B[k][j] are in lanes i + 16 k and j + 16 k. Register r of lane j + 16 g gets D[4 g + r][j].
    let source = "v_cvt_f32_u32 v2, v0; v_add_f32 v3, 1.0, v2; v_mfma_f32_16x16x4f32 v[4:7], v2, v3, 2.0; \
                  v_cvt_u32_f32 v1, v7";
    CDNA2.assert_lanes(source, |lane| {
        let (row, column) = (lane / 16 * 4 + 3, lane % 16);
        2 + (0..4).map(|k| (row + 16 * k) * (column + 16 * k + 1)).sum::<u32>()
    });
}

#[test]
fn a_buffer_gives_zero_beyond_its_records() {
    let source = "s_mov_b64 s[8:9], s[4:5]; s_mov_b32 s10, 40; s_mov_b32 s11, 0; v_lshlrev_b32 v2, 2, v0; \
                  global_store_dword v2, v0, s[4:5]; v_mov_b32 v1, 9; buffer_load_dword v1, v2, s[8:11], 0 offen";
    CDNA2.assert_lanes(source, |lane| if lane < 10 { lane } else { 0 });
}

#[test]
fn a_read_past_local_memory_gives_zero() {
    let fill = "v_lshlrev_b32 v2, 2, v0; v_mov_b32 v3, 7; ds_write_b32 v2, v3 offset:768; v_mov_b32 v1, 9";
    let inside = |lanes: u32| move |lane| 7 * u32::from(lane < lanes);
    CDNA2.assert_lanes(&format!("{fill}; ds_read_b32 v1, v2 offset:1000"), inside(6));
    CDNA2.assert_lanes(&format!("{fill}; ds_read_b64 v[4:5], v2 offset:1000; v_mov_b32 v1, v4"), inside(6));
    CDNA2.assert_lanes(&format!("{fill}; ds_read_b64 v[4:5], v2 offset:1000; v_mov_b32 v1, v5"), inside(5));
    let flat = "s_mov_b64 s[8:9], src_shared_base; v_mov_b32 v3, s9; flat_load_dword v1, v[2:3] offset:1000";
    CDNA2.assert_lanes(&format!("{fill}; {flat}"), inside(6));
}

#[test]
fn a_buffer_checks_the_range_of_each_dword() {
    let source = "s_mov_b64 s[8:9], s[4:5]; s_mov_b32 s10, 40; s_mov_b32 s11, 0; v_lshlrev_b32 v2, 2, v0; \
                  global_store_dword v2, v0, s[4:5]; buffer_load_dwordx4 v[2:5], v2, s[8:11], 0 offen; v_mov_b32 v1, v3";
    CDNA2.assert_lanes(source, |lane| if lane < 9 { lane + 1 } else { 0 });
}

#[test]
fn local_memory_gives_each_lane_its_own_dwords_whatever_the_pattern_of_addresses() {
    // Dword n holds n.
    let fill =
        "v_lshlrev_b32 v2, 3, v0; v_lshlrev_b32 v4, 1, v0; v_add_u32 v5, 1, v4; ds_write_b64 v2, v[4:5]";
    for (mask, exec) in [(63, -1), (48, -1), (7, -1), (21, -1), (63, 0x7f7f_00f1_i64)] {
        let source = format!(
            "{fill}; v_and_b32 v2, {mask}, v0; v_lshlrev_b32 v2, 2, v2; s_mov_b64 exec, {exec}; \
             ds_read2_b32 v[2:3], v2 offset0:1 offset1:40; v_lshl_or_b32 v1, v3, 8, v2"
        );
        let both = |lane: u32| ((lane & mask) + 40) << 8 | ((lane & mask) + 1);
        CDNA2.assert_lanes(&source, |lane| if exec >> lane & 1 != 0 { both(lane) } else { 0 });
    }
}

#[test]
fn a_load_of_half_a_register_clears_the_other_half_only_under_ecc() {
    let stores = "v_mov_b32 v3, 0; global_store_dword v3, v2, s[4:5]; ds_write_b32 v3, v2";
    let empty_buffer = "s_mov_b64 s[8:9], s[4:5]; s_mov_b64 s[10:11], 0";
    let start = format!("{}{stores}; {empty_buffer}", load(&[0xabcd_ef80]));
    for (instruction, cleared, kept) in [
        ("global_load_short_d16 v1, v3, s[4:5]", 0xef80, 0x1234_ef80),
        ("global_load_short_d16_hi v1, v3, s[4:5]", 0xef80_0000, 0xef80_5678),
        ("global_load_sbyte_d16 v1, v3, s[4:5]", 0xff80, 0x1234_ff80),
        ("ds_read_u16_d16 v1, v3", 0xef80, 0x1234_ef80),
        ("ds_read_u8_d16_hi v1, v3", 0x80_0000, 0x80_5678),
        ("buffer_load_short_d16 v1, off, s[8:11], 0", 0, 0x1234_0000),
        ("buffer_load_short_d16_hi v1, off, s[8:11], 0", 0, 0x5678),
    ] {
        let source = format!("{start}; v_mov_b32 v1, 0x12345678; {instruction}");
        CDNA2.assert_lanes(&source, |_| cleared);
        CDNA3.assert_lanes(&source, |_| cleared);
        RDNA3_32.assert_lanes(&source, |_| kept);
    }
}
