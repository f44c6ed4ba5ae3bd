//! The code that a program's imports are bound to: one short stub for each, which all lead to one Rust function.
//!
//! That function sees the call's registers and stack as an array of words, so no routine needs a wrapper of its own.
//! It either serves the call, or has the stub jump to oneMKL's function with everything as it was.

use std::arch::naked_asm;
use std::ffi::c_void;

pub const COUNT: usize = 4096;
/// A `lea` and a `jmp`.
const STUB_BYTES: usize = 12;

// Where the words of a call are, by the System V ABI.
const INTEGER_REGISTERS: std::ops::Range<usize> = 0..6;
const FLOAT_REGISTERS: std::ops::Range<usize> = 6..14;
const RESULT: usize = 14;
const STACK: usize = 16;

pub fn address(index: usize) -> *const c_void {
    (stubs as *const c_void).wrapping_byte_add(index * STUB_BYTES)
}

#[unsafe(naked)]
unsafe extern "C-unwind" fn stubs() {
    naked_asm!(
        ".cfi_startproc",
        ".rept {count}",
        "lea r11, [rip]",
        // A jump that the assembler cannot shorten.
        ".byte 0xe9",
        ".long 2f - . - 4",
        ".endr",
        "2:",
        "sub rsp, 120",
        ".cfi_adjust_cfa_offset 120",
        "mov [rsp], rdi; mov [rsp + 8], rsi; mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx; mov [rsp + 32], r8; mov [rsp + 40], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7; movq qword ptr [rsp + 48 + 8 * \\n], xmm\\n; .endr",
        "mov [rsp + 112], rax",
        "mov rdi, rsp; mov rsi, r11",
        "call {enter}",
        "mov r11, rax",
        "mov rdi, [rsp]; mov rsi, [rsp + 8]; mov rdx, [rsp + 16]",
        "mov rcx, [rsp + 24]; mov r8, [rsp + 32]; mov r9, [rsp + 40]",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7; movq xmm\\n, qword ptr [rsp + 48 + 8 * \\n]; .endr",
        "mov rax, [rsp + 112]",
        "add rsp, 120",
        ".cfi_adjust_cfa_offset -120",
        "test r11, r11; jz 3f; jmp r11",
        "3:",
        "ret",
        ".cfi_endproc",
        count = const COUNT,
        enter = sym enter,
    )
}

/// Returns the function to jump to, or 0.
unsafe extern "C-unwind" fn enter(words: *mut usize, inside_stub: usize) -> usize {
    let index = (inside_stub - address(0).addr()) / STUB_BYTES;
    // SAFETY: the stub has laid out the words of a call of the import that it stands for.
    match unsafe { super::dispatch(index, Frame(words)) } {
        Reply::Forward(function) => function,
        Reply::Return(result) => {
            // SAFETY: the stub loads the result from this word.
            unsafe { words.add(RESULT).write(result) };
            0
        }
    }
}

pub enum Reply {
    /// With the address of oneMKL's function.
    Forward(usize),
    Return(usize),
}

/// The arguments of a call in progress.
#[derive(Clone, Copy)]
pub struct Frame(*mut usize);

impl Frame {
    /// The first six integers and pointers are at 0 to 5, and [`Places`] tells of the rest.
    ///
    /// # Safety
    /// The call must have an argument there.
    pub unsafe fn word(self, place: usize) -> usize {
        // SAFETY: the caller vouches for the place.
        unsafe { self.0.add(place).read() }
    }
}

/// Hands out the places of a function's arguments, from the first on.
pub struct Places {
    integers: std::ops::Range<usize>,
    floats: std::ops::Range<usize>,
    stack: std::ops::RangeFrom<usize>,
}

impl Places {
    pub fn new() -> Self {
        Self { integers: INTEGER_REGISTERS, floats: FLOAT_REGISTERS, stack: STACK.. }
    }

    /// The places of an argument's words, given whether each holds floats. One of over two words is on the stack.
    pub fn next(&mut self, are_floats: &[bool]) -> [usize; 3] {
        let floats = are_floats.iter().filter(|is_float| **is_float).count();
        let fits = are_floats.len() <= 2
            && floats <= self.floats.len()
            && are_floats.len() - floats <= self.integers.len();
        let mut places = [0; 3];
        for (place, is_float) in places.iter_mut().zip(are_floats) {
            let registers = if *is_float { &mut self.floats } else { &mut self.integers };
            *place = if fits { registers.next() } else { self.stack.next() }.unwrap_or_default();
        }
        places
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_structure_is_wholly_in_registers_or_wholly_on_the_stack() {
        let mut places = Places::new();
        (0..5).for_each(|register| assert_eq!(places.next(&[false])[0], register));
        assert_eq!(places.next(&[false, false])[..2], [16, 17]);
        assert_eq!(places.next(&[true, true, false]), [18, 19, 20]);
        assert_eq!(places.next(&[true, false])[..2], [6, 5]);
        assert_eq!(places.next(&[true, false])[..2], [21, 22]);
        assert_eq!(places.next(&[true])[0], 7);
    }
}
