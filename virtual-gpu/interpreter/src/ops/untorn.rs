//! Copies to and from memory that other threads use. An aligned value of up to 16 bytes moves in one access, since a
//! kernel's atomic loads and stores are ordinary instructions.

use crate::fault::Access;

/// Intel and AMD promise that a processor with AVX moves this type in one access.
#[cfg(target_arch = "x86_64")]
type Bits128 = std::arch::x86_64::__m128i;
#[cfg(not(target_arch = "x86_64"))]
type Bits128 = u128;

/// `access` is what it does to the memory that other threads use: a read has that in `from`, and a write in `to`.
///
/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
pub unsafe fn copy(access: Access, from: *const u8, to: *mut u8, size: usize) {
    #[inline(always)]
    unsafe fn whole<T>(access: Access, from: *const u8, to: *mut u8) {
        let (from, to) = (from.cast::<T>(), to.cast::<T>());
        // SAFETY: both are valid for a `T`, and the shared one is aligned for it.
        unsafe {
            if access == Access::Read {
                to.write_unaligned(from.read_volatile());
            } else {
                to.write_volatile(from.read_unaligned());
            }
        }
    }
    let shared = if access == Access::Read { from.addr() } else { to.addr() };
    // SAFETY: the caller vouches for `size` bytes, which is the size of the type in each arm.
    unsafe {
        match size {
            2 if shared.is_multiple_of(2) => whole::<u16>(access, from, to),
            4 if shared.is_multiple_of(4) => whole::<u32>(access, from, to),
            8 if shared.is_multiple_of(8) => whole::<u64>(access, from, to),
            16 if shared.is_multiple_of(16) => whole::<Bits128>(access, from, to),
            _ => from.copy_to_nonoverlapping(to, size),
        }
    }
}
