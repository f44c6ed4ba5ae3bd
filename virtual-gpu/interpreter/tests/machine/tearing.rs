//! Loads and stores that serve as atomics. rocPRIM's scans use them up to 128 bits.

use crate::kernel::{Data, Kernel};

/// The word that counts torn values. It lies past the 64 values of 16 bytes.
const TORN: usize = 256;

/// Two kernels at once store values whose dwords are equal, and count those that they load whose dwords are not.
fn torn_values(dwords: u32, lanes: &str) -> u32 {
    let (stored, loaded) = (3 + dwords, 7 + dwords);
    let source = format!(
        "s_mov_b64 exec, {lanes}
         v_mul_u32_u24 v1, {size}, v0
         v_mov_b32 v2, 0
         v_mov_b32 v3, 1
         s_mov_b32 s8, 30000
         again: v_mov_b32 v4, s8
         v_mov_b32 v5, s8
         v_mov_b32 v6, s8
         v_mov_b32 v7, s8
         global_store_dwordx{dwords} v1, v[4:{stored}], s[4:5]
         global_load_dwordx{dwords} v[8:{loaded}], v1, s[4:5] glc
         v_cmp_ne_u32 vcc, v8, v{loaded}
         s_cbranch_vccz whole
         global_atomic_add v2, v3, s[4:5] offset:{torn}
         whole: s_sub_u32 s8, s8, 1
         s_cbranch_scc0 again",
        size = 4 * dwords,
        torn = 4 * TORN
    );
    let (data, kernel) = (Data::new(), Kernel::assemble(&source));
    std::thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(|| kernel.run(&data).unwrap())));
    data.word(TORN)
}

#[test]
fn an_aligned_value_is_loaded_and_stored_whole() {
    for dwords in [2, 4] {
        // A full wave stores one block, and any other stores lane by lane.
        for lanes in ["-1", "-2"] {
            assert_eq!(torn_values(dwords, lanes), 0, "{dwords} dwords, with the mask {lanes}");
        }
    }
}
