//! Waves and kernels that wait for each other.

use urhip_interpreter::WAVES_PER_COMPUTE_UNIT;

use crate::kernel::{COMPUTE_UNITS, Data, Kernel};

/// Each wave counts itself in the first word, waits until that is `waves`, and counts itself in the second.
fn meeting(waves: u32) -> Kernel {
    Kernel::assemble(&format!(
        "s_mov_b64 exec, 1
         v_mov_b32 v1, 0
         v_mov_b32 v2, 1
         global_atomic_add v1, v2, s[4:5]
         wait: global_load_dword v3, v1, s[4:5] glc
         v_cmp_ne_u32 vcc, {waves}, v3
         s_cbranch_vccnz wait
         global_atomic_add v1, v2, s[4:5] offset:4"
    ))
}

#[test]
fn as_many_work_groups_as_are_advertised_can_wait_for_each_other() {
    let waves = COMPUTE_UNITS * WAVES_PER_COMPUTE_UNIT;
    for waves_per_group in [1, 4, 16] {
        let data = Data::new();
        let items = (waves_per_group * 64) as u16;
        meeting(waves).shape(waves / waves_per_group, items).run(&data).unwrap();
        assert_eq!(data.word(1), waves);
    }
}

#[test]
fn more_kernels_than_cores_can_wait_for_each_other() {
    const GROUPS: u32 = 8;
    let kernels = std::thread::available_parallelism().unwrap().get() as u32 + 2;
    let (data, kernel) = (Data::new(), meeting(kernels * GROUPS).shape(GROUPS, 64));
    std::thread::scope(|scope| (0..kernels).for_each(|_| _ = scope.spawn(|| kernel.run(&data).unwrap())));
    assert_eq!(data.word(1), kernels * GROUPS);
}

#[test]
fn in_a_grid_of_any_size_a_work_group_can_wait_for_the_one_before() {
    const GROUPS: u32 = 5000;
    let data = Data::new();
    let source = "v_mov_b32 v1, 0
                  wait: global_load_dword v2, v1, s[4:5] glc
                  v_cmp_ne_u32 vcc, s6, v2
                  s_cbranch_vccnz wait
                  v_add_u32 v2, 1, v2
                  global_store_dword v1, v2, s[4:5]";
    Kernel::assemble(source).shape(GROUPS, 1).run(&data).unwrap();
    assert_eq!(data.word(0), GROUPS);
}

#[test]
fn a_wave_can_wait_in_local_memory_for_a_later_one() {
    let data = Data::new();
    let source = "v_mov_b32 v1, 0
                  ds_write_b32 v1, v1
                  s_barrier
                  v_mov_b32 v2, 1
                  ds_add_u32 v1, v2
                  wait: ds_read_b32 v3, v1
                  v_cmp_ne_u32 vcc, 256, v3
                  s_cbranch_vccnz wait
                  global_atomic_add v1, v2, s[4:5]";
    Kernel::assemble(source).shape(1, 256).run(&data).unwrap();
    assert_eq!(data.word(0), 256);
}

#[test]
fn every_instruction_of_every_wave_is_counted() {
    let source = "s_mov_b32 s8, 10
                  again: s_nop 0
                  s_sub_u32 s8, s8, 1
                  s_cbranch_scc0 again";
    let kernel = Kernel::assemble(source).shape(300, 128);
    kernel.run(&Data::new()).unwrap();
    assert_eq!(kernel.instructions.into_inner(), 300 * 2 * (1 + 11 * 3 + 1));
}
