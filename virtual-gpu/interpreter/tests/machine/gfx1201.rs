//! What RDNA 4 changes, with results worked out from the definitions.

use crate::kernel::{DATA, Data, Kernel};
use crate::wave::{RDNA4_32, RDNA4_64, Wave};

const QUIET_NAN: u32 = 0x7fc0_0000;
const SIGNALLING_NAN: u32 = 0x7f80_0001;

/// The first words of the array, after a kernel with waves of 32.
fn words_after<const N: usize>(groups: u32, items: u16, source: &str) -> [u32; N] {
    let (target, data) = (urhip_interpreter::Target::named("gfx1201").unwrap(), Data::new());
    let mut kernel = Kernel::assemble_for(target, 32, &source.replace(';', "\n")).shape(groups, items);
    kernel.polls_before_cancel = 1000;
    kernel.run(&data).unwrap();
    std::array::from_fn(|index| data.word(index))
}

#[test]
fn the_ids_of_the_work_group_and_the_wave_are_in_the_trap_handlers_registers() {
    let source = "s_bfe_u32 s8, ttmp8, 0x50019; s_lshl1_add_u32 s9, ttmp9, s8; v_lshlrev_b32_e64 v1, 2, s9; \
                  v_add3_u32 v2, s9, ttmp7, 1; global_store_b32 v1, v2, s[4:5]";
    assert_eq!(words_after(3, 64, source), [1, 2, 3, 4, 5, 6, 0]);
}

#[test]
fn a_barrier_orders_what_the_waves_did_before_they_signalled() {
    // In each of two rounds, a work-item takes the value of its counterpart in the other wave.
    let round = "ds_store_b32 v1, v0; s_wait_dscnt 0; s_barrier_signal -1; s_barrier_wait -1; ds_load_b32 v0, v2; \
                 s_barrier_signal -1; v_add_nc_u32 v0, v0, v0; s_barrier_wait -1";
    let source = format!(
        "v_lshlrev_b32 v1, 2, v0; v_xor_b32 v2, 128, v1; {round}; {round}; global_store_b32 v1, v0, s[4:5]"
    );
    assert_eq!(words_after::<64>(1, 64, &source), std::array::from_fn(|item| 4 * item as u32));
}

#[test]
fn a_wave_that_has_signalled_holds_up_no_other_while_it_works_on() {
    // Before its own wait, the first wave needs the word that the second writes after the barrier.
    let source = "v_mov_b32 v1, 0; s_barrier_signal -1; s_bitcmp1_b32 ttmp8, 25; s_cbranch_scc1 second; \
                  first: global_load_b32 v2, v1, s[4:5] scope:SCOPE_DEV; v_cmp_eq_u32 vcc_lo, 0, v2; \
                  s_cbranch_vccnz first; s_barrier_wait -1; global_store_b32 v1, v2, s[4:5] offset:4; s_endpgm; \
                  second: s_barrier_wait -1; v_mov_b32 v2, 7; global_store_b32 v1, v2, s[4:5]";
    assert_eq!(words_after(1, 64, source), [7, 7]);
}

#[test]
fn every_kind_of_address_takes_a_long_signed_offset() {
    let store = "v_lshlrev_b32 v2, 2, v0; v_add_nc_u32 v3, 0x10000, v2; global_store_b32 v3, v0, s[4:5] offset:-65536; \
                 s_wait_storecnt 0; global_wb scope:SCOPE_SYS; global_inv scope:SCOPE_SE";
    let flat =
        format!("v_add_nc_u32 v2, {DATA}, v3; v_mov_b32 v3, 0; flat_load_b32 v1, v[2:3] offset:-65536");
    let buffer = "s_add_nc_u64 s[8:9], s[4:5], -8; s_mov_b32 s10, -1; s_mov_b32 s11, 0; s_mov_b32 s12, 4; \
                  buffer_load_b32 v1, v2, s[8:11], s12 offen offset:4";
    let private = "s_mov_b32 s8, 8; v_mov_b32 v2, 0x8004; scratch_store_b32 v2, v0, s8 offset:-32768; \
                   scratch_load_b32 v1, off, off offset:12";
    for load in [&flat, buffer, private] {
        RDNA4_32.assert_lanes(&format!("{store}; {load}; s_wait_loadcnt_dscnt 0"), |lane| lane);
    }
}

#[test]
fn scalar_loads_take_bytes_shorts_and_three_dwords() {
    let load = |source| {
        format!(
            "v_mov_b32 v9, 0; global_store_b96 v9, v[2:4], s[4:5]; s_mov_b32 s11, 9; {source}; s_wait_kmcnt 0; \
             v_add_nc_u32_e64 v1, s10, s11"
        )
    };
    let words = &[0x8123_f456, 0, 30];
    RDNA4_32.assert_results(&[
        (&load("s_load_u8 s10, s[4:5], 1"), words, 0xf4 + 9),
        (&load("s_load_i8 s10, s[4:5], 1"), words, -3_i32 as u32),
        (&load("s_load_u16 s10, s[4:5], 2"), words, 0x8123 + 9),
        (&load("s_load_i16 s10, s[4:5], 2"), words, 0xffff_8123 + 9),
        (&load("s_load_b96 s[8:10], s[4:5], 0"), words, 30 + 9),
    ]);
}

#[test]
fn an_atomic_returns_by_its_hint_and_may_subtract_on_condition() {
    let after = |atomic| {
        format!(
            "v_lshlrev_b32 v4, 2, v0; global_store_b32 v4, v2, s[4:5]; {atomic}; global_load_b32 v1, v4, s[4:5]"
        )
    };
    let returning = "global_atomic_add_u32 v5, v4, v3, s[4:5] th:TH_ATOMIC_RETURN scope:SCOPE_DEV; \
                     global_atomic_add_u32 v4, v5, s[4:5] scope:SCOPE_SYS";
    RDNA4_32.assert_results(&[
        (&after(returning), &[5, 3], 13),
        (&after("global_atomic_cond_sub_u32 v4, v3, s[4:5]"), &[5, 3], 2),
        (&after("global_atomic_cond_sub_u32 v4, v3, s[4:5]"), &[5, 6], 5),
        (&after("global_atomic_sub_clamp_u32 v4, v3, s[4:5]"), &[5, 6], 0),
    ]);
}

#[test]
fn minimum_passes_a_nan_on_and_min_num_ignores_it() {
    let (one, negative_zero) = (1f32.to_bits(), 1 << 31);
    RDNA4_32.assert_results(&[
        ("v_min_num_f32 v1, 1.0, v2", &[SIGNALLING_NAN], one),
        ("v_minimum_f32 v1, v2, 1.0", &[QUIET_NAN], QUIET_NAN),
        ("v_maximum_f32 v1, v2, 0", &[negative_zero], 0),
        ("v_min_num_f32 v1, 0, v2", &[negative_zero], negative_zero),
        ("v_med3_num_f32 v1, 4.0, 0.5, v2", &[one], one),
        ("v_med3_num_f32 v1, 4.0, 1.0, v2", &[QUIET_NAN], one),
        ("v_maxmin_num_f32 v1, v2, 4.0, 2.0", &[one], 2f32.to_bits()),
        ("v_minimummaximum_f32 v1, v2, 4.0, 0.5", &[one], one),
        ("v_pk_max_num_f16 v1, v2, v3", &[0x7e00_3c00, 0x4000_bc00], 0x4000_3c00),
        ("v_max_num_f64 v[2:3], -1.0, v[2:3]; v_mov_b32 v1, v3", &[1, 0x7ff0_0000], 0xbff0_0000),
    ]);
}

#[test]
fn the_scalar_unit_has_64_bits_and_borrows_transcendental_functions() {
    RDNA4_32.assert_results(&[
        ("s_mov_b64 s[8:9], 0x40000000; s_mul_u64 s[8:9], s[8:9], -8; v_mov_b32 v1, s9", &[], -2_i32 as u32),
        ("s_mov_b32 s9, 2.0; v_s_exp_f32 s8, -s9 mul:2; v_mov_b32 v1, s8", &[], 0.5f32.to_bits()),
        ("s_mov_b32 s8, -1; v_s_sqrt_f16 s8, 4.0; v_mov_b32 v1, s8", &[], 0x4000),
    ]);
}

#[test]
fn lanes_choose_their_own_sources_and_permute_across_a_wave_of_64() {
    for wave in [RDNA4_32, RDNA4_64] {
        wave.assert_lanes("v_not_b32 v2, v0; v_permlanex16_var_b32 v1, v0, v2", |lane| lane ^ 31);
        let shift = "v_lshlrev_b32 v2, 2, v0; ds_bpermute_b32 v1, v2, v0 offset:20";
        wave.assert_lanes(shift, |lane| (lane + 5) % wave.1);
    }
}

#[test]
fn floats_of_8_bits_are_those_of_the_open_compute_project() {
    let bits = f32::to_bits;
    RDNA4_32.assert_results(&[
        ("v_cvt_f32_fp8 v1, v2", &[0x7e], bits(448.0)),
        ("v_cvt_f32_fp8 v1, v2", &[0xff], QUIET_NAN),
        ("v_cvt_f32_fp8 v1, v2 byte_sel:1", &[0x8100], bits(-1.0 / 512.0)),
        ("v_cvt_f32_bf8 v1, v2 byte_sel:2", &[0xfc_0000], bits(f32::NEG_INFINITY)),
        ("v_cvt_f32_bf8 v1, v2", &[0x7b], bits(57344.0)),
        ("v_cvt_pk_f32_fp8 v[2:3], v2 op_sel:[1,0]; v_mov_b32 v1, v3", &[0x3c00_0000], bits(1.5)),
        ("v_cvt_pk_fp8_f32 v1, v2, v3", &[bits(-0.0), bits(500.0)], 0x7f80),
        ("v_cvt_pk_bf8_f32 v1, v2, v3", &[bits(1.0), bits(-1e9)], 0xfc3c),
        ("v_cvt_sr_fp8_f32 v1, v2, v3 byte_sel:1", &[bits(1.0625), u32::MAX], 0x3900),
        ("v_dot4_f32_fp8_bf8 v1, v2, v3, v4 neg_lo:[0,0,1]", &[0x4038, 0x4440, bits(1.0)], bits(9.0)),
    ]);
}

/// Sets `count` registers from `first` on to zero.
fn zeros(first: u32, count: u32) -> String {
    String::from_iter((first..first + count).map(|register| format!("v_mov_b32 v{register}, 0; ")))
}

/// The row of the result that a lane has in its fourth register, or in its second with halves.
fn fourth_row(lane: u32) -> u32 {
    3 + [0, 8, 4, 12][lane as usize / 16]
}

/// A range of registers for what takes `count` of them in a wave of 32.
fn registers(wave: Wave, first: u32, count: u32) -> String {
    format!("v[{first}:{}]", first + (count * 32 / wave.1).max(1) - 1)
}

#[test]
fn a_matrix_product_finds_its_elements_in_the_documented_lanes() {
    for wave in [RDNA4_32, RDNA4_64] {
        let (a, b, groups) = (registers(wave, 8, 4), registers(wave, 12, 4), wave.1 / 16);
        // A lane's first element of A is its number, and its first of B is 1 more than its group's.
        let factors = zeros(8, 8)
            + "v_cvt_f16_u16 v8, v0; v_lshrrev_b32 v2, 4, v0; v_add_nc_u32 v2, 1, v2; v_cvt_f16_u16 v12, v2";
        let element = |lane| 2 + (0..groups).map(|g| (16 * g + fourth_row(lane)) * (g + 1)).sum::<u32>();
        let singles = format!(
            "v_wmma_f32_16x16x16_f16 {}, {a}, {b}, 2.0; v_cvt_u32_f32 v1, v19",
            registers(wave, 16, 8)
        );
        let halves = format!(
            "v_wmma_f16_16x16x16_f16 {}, {a}, {b}, 2.0; v_lshrrev_b32 v2, 16, v17; v_cvt_u16_f16 v1, v2",
            registers(wave, 16, 4)
        );
        for product in [singles, halves] {
            wave.assert_lanes(&format!("{factors}; {product}"), element);
        }
        // Every element of A is -1, and every one of B is its column.
        let (result, a, b) = (registers(wave, 16, 8), registers(wave, 8, 2), registers(wave, 12, 2));
        let nibbles = format!(
            "v_mov_b32 v8, -1; v_mov_b32 v9, -1; v_and_b32 v2, 15, v0; v_mul_lo_u32 v12, 0x11111111, v2; v_mov_b32 v13, v12; \
             v_wmma_i32_16x16x32_iu4 {result}, {a}, {b}, 0 neg_lo:[1,0,0]; v_mov_b32 v1, v19"
        );
        wave.assert_lanes(&nibbles, |lane| (32 * (lane % 16)).wrapping_neg());
    }
}

#[test]
fn a_sparse_product_takes_the_elements_of_b_that_its_indices_name() {
    // A is all ones. In each group of four, B has 1, 2, 4 and 8. The second set of indices names 2 and 8.
    let factors = String::from_iter((0..4).map(|pair| {
        let b = 12 + 2 * pair;
        format!(
            "v_mov_b32 v{}, 0x3c003c00; v_mov_b32 v{b}, 0x40003c00; v_mov_b32 v{}, 0x48004400; ",
            8 + pair,
            b + 1
        )
    }));
    for (wave, indices) in [(RDNA4_32, 0xdddd_4444_u32), (RDNA4_64, 0x4444_dd44)] {
        let (result, a, b) = (registers(wave, 20, 8), registers(wave, 8, 4), registers(wave, 12, 8));
        let source = format!(
            "{factors}v_mov_b32 v23, 1.0; v_mov_b32 v2, {indices}; \
             v_swmmac_f32_16x16x32_f16 {result}, {a}, {b}, v2 index_key:1; v_cvt_u32_f32 v1, v23"
        );
        wave.assert_lanes(&source, |_| 1 + 8 * (2 + 8));
    }
}
