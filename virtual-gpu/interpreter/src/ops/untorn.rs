//! Copies to and from memory that other threads use. An aligned value of up to 16 bytes moves in one access, since a
//! kernel's atomic loads and stores are ordinary instructions.

/// Intel and AMD promise that a processor with AVX moves this type in one access.
#[cfg(target_arch = "x86_64")]
type Bits128 = std::arch::x86_64::__m128i;
#[cfg(not(target_arch = "x86_64"))]
type Bits128 = u128;

/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
pub unsafe fn load(shared: *const u8, own: *mut u8, size: usize) {
    #[inline(always)]
    unsafe fn whole<T>(shared: *const u8, own: *mut u8) {
        // SAFETY: both are valid for a `T`, and `shared` is aligned for it.
        unsafe { own.cast::<T>().write_unaligned(shared.cast::<T>().read_volatile()) }
    }
    // SAFETY: the caller vouches for `size` bytes, which is the size of the type in each arm.
    unsafe {
        match size {
            2 if shared.addr().is_multiple_of(2) => whole::<u16>(shared, own),
            4 if shared.addr().is_multiple_of(4) => whole::<u32>(shared, own),
            8 if shared.addr().is_multiple_of(8) => whole::<u64>(shared, own),
            16 if shared.addr().is_multiple_of(16) => whole::<Bits128>(shared, own),
            _ => shared.copy_to_nonoverlapping(own, size),
        }
    }
}

/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
pub unsafe fn store(own: *const u8, shared: *mut u8, size: usize) {
    #[inline(always)]
    unsafe fn whole<T>(own: *const u8, shared: *mut u8) {
        // SAFETY: both are valid for a `T`, and `shared` is aligned for it.
        unsafe { shared.cast::<T>().write_volatile(own.cast::<T>().read_unaligned()) }
    }
    // SAFETY: the caller vouches for `size` bytes, which is the size of the type in each arm.
    unsafe {
        match size {
            2 if shared.addr().is_multiple_of(2) => whole::<u16>(own, shared),
            4 if shared.addr().is_multiple_of(4) => whole::<u32>(own, shared),
            8 if shared.addr().is_multiple_of(8) => whole::<u64>(own, shared),
            16 if shared.addr().is_multiple_of(16) => whole::<Bits128>(own, shared),
            _ => own.copy_to_nonoverlapping(shared, size),
        }
    }
}
