//! What stops a dispatch, and whom it blames.

use urhip_interpreter::{Access, Fault, FaultKind};

use crate::kernel::{CODE, DATA, DATA_WORDS, Data, Kernel, LOCAL_BYTES, PRIVATE_BYTES};

fn fault_of(source: &str) -> Fault {
    let data = Data::new();
    let fault = Kernel::assemble(source).run(&data).unwrap_err();
    assert!(data.guards_are_intact());
    fault
}

#[test]
fn the_first_lane_past_the_end_is_blamed_with_its_instruction() {
    let fault = fault_of("v_lshlrev_b32 v1, 2, v0\nglobal_store_dword v1, v0, s[4:5] offset:4000");
    let kind =
        FaultKind::BadAddress { address: DATA + 4 * DATA_WORDS as u64, size: 4, access: Access::Write };
    assert_eq!(fault, Fault { kind, pc: CODE + 4, group: [0; 3], item: [24, 0, 0] });
}

#[test]
fn an_inactive_lane_may_hold_any_address() {
    let data = Data::new();
    let source = "v_lshlrev_b32 v1, 11, v0\ns_mov_b64 exec, 3\nglobal_store_dword v1, v0, s[4:5]";
    Kernel::assemble(source).run(&data).unwrap();
    assert_eq!(data.word(512), 1);
}

#[test]
fn local_and_private_memory_have_bounds() {
    let (size, access) = (4, Access::Write);
    assert_eq!(
        fault_of("v_lshlrev_b32 v1, 5, v0\nds_write_b32 v1, v1").kind,
        FaultKind::BadLocalAddress { offset: LOCAL_BYTES, size, access, limit: LOCAL_BYTES }
    );
    assert_eq!(
        fault_of("buffer_store_dword v1, off, s[0:3], 0 offset:64").kind,
        FaultKind::BadPrivateAddress { offset: PRIVATE_BYTES, size, access, limit: PRIVATE_BYTES }
    );
}

#[test]
fn an_atomic_must_be_aligned() {
    let fault = fault_of("v_mov_b32 v1, 2\nglobal_atomic_add v1, v0, s[4:5]");
    assert_eq!(fault.kind, FaultKind::MisalignedAtomic { address: DATA + 2, size: 4 });
}

#[test]
fn a_jump_out_of_the_code_is_blamed_on_the_jump() {
    let fault = fault_of("s_nop 0\ns_setpc_b64 s[4:5]");
    assert_eq!((fault.kind, fault.pc), (FaultKind::BadJump { target: DATA }, CODE + 4));
}

#[test]
fn an_instruction_that_is_lacking_is_named() {
    assert!(
        fault_of("ds_append v1")
            .to_string()
            .starts_with("unknown instruction ds_append, encoded as d97c0000")
    );
}

#[test]
fn an_endless_kernel_can_be_cancelled() {
    let mut kernel = Kernel::assemble("again: s_branch again");
    kernel.polls_before_cancel = 3;
    assert_eq!(kernel.run(&Data::new()).unwrap_err().kind, FaultKind::Cancelled);
}
