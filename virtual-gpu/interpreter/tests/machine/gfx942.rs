//! What CDNA 3 adds to CDNA 2, with results worked out from the definitions.

use crate::wave::CDNA3;

#[test]
fn addresses_are_computed_in_64_bits() {
    let source = "v_mov_b64 v[6:7], v[2:3]; v_lshl_add_u64 v[2:3], v[6:7], 2, v[4:5]; v_mov_b32 v1, v3";
    CDNA3.assert_results(&[(source, &[0x6000_0000, 1, 0x8000_0000, 16], 4 + 16 + 2)]);
}

#[test]
fn only_the_first_scope_bit_makes_an_atomic_return() {
    let add = "v_lshlrev_b32 v3, 2, v0; global_store_dword v3, v2, s[4:5] sc0 sc1; global_atomic_add";
    CDNA3.assert_results(&[
        (&format!("{add} v1, v3, v2, s[4:5] sc0"), &[5], 5),
        (
            &format!("{add} v3, v2, s[4:5] sc1; buffer_inv sc1; global_load_dword v1, v3, s[4:5] sc1 nt"),
            &[5],
            10,
        ),
    ]);
}

#[test]
fn packed_atomics_add_each_component() {
    let global = "v_lshlrev_b32 v4, 2, v0; global_store_dword v4, v2, s[4:5]; \
                  global_atomic_pk_add_bf16 v4, v3, s[4:5]; global_load_dword v1, v4, s[4:5]";
    let local = "v_lshlrev_b32 v4, 2, v0; ds_write_b32 v4, v2; ds_pk_add_f16 v4, v3; ds_read_b32 v1, v4";
    // 1 and 2, plus 3 and 4.
    CDNA3.assert_results(&[
        (global, &[0x4000_3f80, 0x4080_4040], 0x40c0_4080),
        (local, &[0x4000_3c00, 0x4400_4200], 0x4600_4400),
    ]);
}

#[test]
fn private_memory_takes_a_scalar_and_a_vector_offset() {
    let source = "s_mov_b32 s8, 8; v_mov_b32 v2, 4; scratch_store_dword v2, v0, s8 offset:4; \
                  scratch_load_dword v1, off, off offset:16";
    CDNA3.assert_lanes(source, |lane| lane);
}

#[test]
fn a_load_can_go_straight_to_local_memory() {
    let source = "v_lshlrev_b32 v2, 2, v0; global_store_dword v2, v0, s[4:5]; s_mov_b32 m0, 64; \
                  v_xor_b32 v3, 4, v2; global_load_lds_dword v3, s[4:5]; ds_read_b32 v1, v2 offset:64";
    CDNA3.assert_lanes(source, |lane| lane ^ 1);
}

#[test]
fn floats_of_8_bits_convert_both_ways() {
    let bits = f32::to_bits;
    CDNA3.assert_results(&[
        ("v_cvt_f32_fp8 v1, v2", &[0x7f], bits(240.0)),
        ("v_cvt_f32_fp8_sdwa v1, v2 src0_sel:BYTE_1", &[0x8100], bits(-1.0 / 1024.0)),
        ("v_cvt_f32_bf8 v1, v2", &[0x7f], bits(57344.0)),
        ("v_cvt_pk_f32_fp8 v[2:3], v2; v_mov_b32 v1, v3", &[0x4400], bits(1.5)),
        // A tie goes to the even neighbour, and an overflow gives NaN.
        ("v_cvt_pk_fp8_f32 v1, v2, v3 op_sel:[0,0,1]", &[bits(1.0625), bits(300.0)], 0x8040_0000),
        ("v_cvt_sr_fp8_f32 v1, v2, v3 op_sel:[0,0,1,0]", &[bits(1.0625), u32::MAX], 0x4100),
        ("v_cvt_sr_fp8_f32 v1, v2, v3", &[bits(1.0625), 0], 0x40),
    ]);
}

#[test]
fn matrix_products_find_their_elements_in_the_documented_lanes() {
    // A lane of group g holds eight bytes of its row of A, from k = 8 g. The last is the lane's number.
    let bytes = "v_mov_b32 v2, 0; v_lshlrev_b32 v3, 24, v0; v_mfma_i32_16x16x32_i8 v[4:7], v[2:3], v[2:3], 2; \
                 v_mov_b32 v1, v7";
    CDNA3.assert_lanes(bytes, |lane| {
        2 + (0..4).map(|g| (lane / 16 * 4 + 3 + 16 * g) * (lane % 16 + 16 * g)).sum::<u32>()
    });
    // Every element of A is 1, and every one of B is 2.
    let floats = "v_mfma_f32_16x16x32_fp8_bf8 v[6:9], v[2:3], v[4:5], 0; v_mov_b32 v1, v9";
    let negated = "v_mfma_f64_4x4x4_4b_f64 v[6:7], v[2:3], v[4:5], 0 neg:[1,0,0]; v_mov_b32 v1, v7";
    CDNA3.assert_results(&[
        (floats, &[0x4040_4040, 0x4040_4040, 0x4444_4444, 0x4444_4444], 64f32.to_bits()),
        (negated, &[0, 0x3ff0_0000, 0, 0x4000_0000], 0xc020_0000),
    ]);
}

#[test]
fn a_sparse_product_takes_the_elements_of_b_that_its_indices_name() {
    // A is all ones. In each group of four, B has 1, 2, 4 and 8, of which the indices name the second and the last.
    let operands =
        [0x3c00_3c00, 0x3c00_3c00, 0x4000_3c00, 0x4800_4400, 0x4000_3c00, 0x4800_4400, 0xdd, 0, 0, 0, 0, 0];
    let source = "v_smfmac_f32_16x16x32_f16 v[10:13], v[2:3], v[4:7], v8; v_mov_b32 v1, v13";
    CDNA3.assert_results(&[(source, &operands, 80f32.to_bits())]);
}
