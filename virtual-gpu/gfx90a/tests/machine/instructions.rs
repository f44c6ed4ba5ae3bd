//! Instructions and modes that SYCL source does not reliably reach, with results worked out from their definitions.

use crate::kernel::{DEFAULT_FLOAT_MODES, Data, Kernel};

/// What one wave leaves in `v1`. Instructions are separated by semicolons, and `v0` holds the lane's number.
fn lanes_with(float_modes: u32, source: &str) -> [u32; 64] {
    let source = format!(
        "v_mov_b32 v1, 0; {source}; s_mov_b64 exec, -1; v_lshlrev_b32 v0, 2, v0; global_store_dword v0, v1, s[4:5]"
    );
    let data = Data::new();
    Kernel::assemble(&source.replace(';', "\n")).float_modes(float_modes).run(&data).unwrap();
    std::array::from_fn(|lane| data.word(lane))
}

#[track_caller]
fn assert_lanes(source: &str, expected: impl Fn(u32) -> u32) {
    let expected: [u32; 64] = std::array::from_fn(|lane| expected(lane as u32));
    assert_eq!(lanes_with(DEFAULT_FLOAT_MODES, source), expected, "{source}");
}

/// Puts `operands` in `v2` and on.
fn load(operands: &[u32]) -> String {
    String::from_iter(
        operands.iter().zip(2..).map(|(value, index)| format!("v_mov_b32 v{index}, {value:#x}; ")),
    )
}

#[track_caller]
fn assert_results(cases: &[(&str, &[u32], u32)]) {
    for (source, operands, expected) in cases {
        assert_lanes(&(load(operands) + source), |_| *expected);
    }
}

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
                    lanes_with(DEFAULT_FLOAT_MODES | mode << shift, &source)[0],
                    lanes_with(DEFAULT_FLOAT_MODES, &set)[0],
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
                lanes_with(modes, &(load(&[0, value][1 - word..]) + &product.replace('@', factor)))[0]
            };
            let expected = [normal * (kept & 1), denormal * (kept >> 1)];
            assert_eq!([times("2.0", denormal), times("0.5", normal)], expected, "{product} in mode {kept}");
        }
    }
}

#[test]
fn modifiers_change_sources_and_results() {
    let [half, one, three] = [0.5, 1.0, 3.0].map(f32::to_bits);
    assert_results(&[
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
    assert_results(&[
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
    assert_results(&[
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
    assert_results(&[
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
    assert_lanes("v_mov_b32_dpp v1, v0 quad_perm:[3,2,1,0]", |lane| lane ^ 3);
    assert_lanes("v_mov_b32_dpp v1, v0 row_ror:1", |lane| lane & !15 | (lane + 15) & 15);
    assert_lanes("v_add_u32_dpp v1, v0, v0 row_shr:2", |lane| if lane % 16 < 2 { 0 } else { 2 * lane - 2 });
    assert_lanes("v_add_u32_dpp v1, v0, v0 wave_shl:1 bound_ctrl:1", |lane| lane + (lane + 1) % 64);
    assert_lanes("v_mov_b32_dpp v1, v0 row_bcast:15 row_mask:0xa", |lane| [0, 15, 0, 47][lane as usize / 16]);
    assert_lanes("ds_swizzle_b32 v1, v0 offset:swizzle(SWAP,8)", |lane| lane ^ 8);
    assert_lanes("v_lshlrev_b32 v2, 2, v0; ds_bpermute_b32 v1, v2, v0 offset:20", |lane| (lane + 5) % 64);
    assert_lanes("v_lshlrev_b32 v2, 2, v0; ds_permute_b32 v1, v2, v0 offset:20", |lane| (lane + 59) % 64);
    assert_lanes("v_readlane_b32 s8, v0, 41; v_writelane_b32 v1, s8, 2", |lane| 41 * u32::from(lane == 2));
    assert_lanes("v_mbcnt_lo_u32_b32 v1, 15, 0; v_mbcnt_hi_u32_b32 v1, 1, v1", |lane| {
        lane.min(4) + u32::from(lane > 32)
    });
}

#[test]
fn only_active_lanes_are_written() {
    assert_lanes("v_cmpx_gt_u32 vcc, 10, v0; v_mov_b32 v1, 7", |lane| 7 * u32::from(lane < 10));
    assert_lanes(
        "s_mov_b64 exec, 6; v_cmp_eq_u32 vcc, v0, v0; s_mov_b64 exec, -1; v_mov_b32 v1, vcc_lo",
        |_| 6,
    );
}

#[test]
fn registers_can_be_indexed_and_parked_in_accumulators() {
    assert_results(&[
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
    assert_lanes(source, |lane| {
        let (row, column) = (lane / 16 * 4 + 3, lane % 16);
        2 + (0..4).map(|k| (row + 16 * k) * (column + 16 * k + 1)).sum::<u32>()
    });
}

#[test]
fn a_buffer_gives_zero_beyond_its_records() {
    let source = "s_mov_b64 s[8:9], s[4:5]; s_mov_b32 s10, 40; s_mov_b32 s11, 0; v_lshlrev_b32 v2, 2, v0; \
                  global_store_dword v2, v0, s[4:5]; v_mov_b32 v1, 9; buffer_load_dword v1, v2, s[8:11], 0 offen";
    assert_lanes(source, |lane| if lane < 10 { lane } else { 0 });
}

#[test]
fn a_read_past_local_memory_gives_zero() {
    let fill = "v_lshlrev_b32 v2, 2, v0; v_mov_b32 v3, 7; ds_write_b32 v2, v3 offset:768; v_mov_b32 v1, 9";
    let inside = |lanes: u32| move |lane| 7 * u32::from(lane < lanes);
    assert_lanes(&format!("{fill}; ds_read_b32 v1, v2 offset:1000"), inside(6));
    assert_lanes(&format!("{fill}; ds_read_b64 v[4:5], v2 offset:1000; v_mov_b32 v1, v4"), inside(6));
    assert_lanes(&format!("{fill}; ds_read_b64 v[4:5], v2 offset:1000; v_mov_b32 v1, v5"), inside(5));
    let flat = "s_mov_b64 s[8:9], src_shared_base; v_mov_b32 v3, s9; flat_load_dword v1, v[2:3] offset:1000";
    assert_lanes(&format!("{fill}; {flat}"), inside(6));
}
