//! Every kind of memory, on one GPU and on several.

use std::sync::atomic::Ordering::SeqCst;

use crate::child::{faults, passes, passes_with, this_test};
use crate::faults::STORE_AT;
use crate::hip::{COPY_DEFAULT, Module, download, stream, upload, words};

const OUT_OF_MEMORY: i32 = 2;
const MIB: usize = 1 << 20;
const LOCATION_DEVICE: u32 = 1;
const READ_ONLY: u32 = 1;
const READ_WRITE: u32 = 3;

/// Pinned physical memory on device 0, which can be exported as a file descriptor.
pub fn physical(size: usize) -> usize {
    let properties: [u32; 8] = [1, 1, LOCATION_DEVICE, 0, 0, 0, 0, 0];
    make!(hipMemCreate(size, properties.as_ptr(), 0))
}

fn map(address: usize, size: usize, physical: usize, access: u32) {
    hip!(hipMemMap(address, size, 0, physical, 0));
    hip!(hipMemSetAccess(address, size, [LOCATION_DEVICE, 0, access].as_ptr(), 1));
}

#[test]
fn device_memory_runs_out_and_comes_back() {
    passes_with(&[("MEMORY_MB", "64")], || {
        let free = || {
            let mut total = 0_usize;
            let free = make!(hipMemGetInfo(&raw mut total));
            assert_eq!(total, 64 * MIB);
            free
        };
        let (before, first, mut second) = (free(), make!(hipMalloc(40 * MIB)), 0_usize);
        assert_eq!(before - free(), 40 * MIB);
        assert_eq!(status!(hipMalloc(&raw mut second, 40 * MIB)), OUT_OF_MEMORY);
        hip!(hipFree(first));
        // Enough to go round the address range.
        (0..1000).for_each(|_| hip!(hipFree(make!(hipMalloc(40 * MIB)))));
    });
}

/// A leak checker reads all that is readable, and would make the system allocate it.
#[test]
fn unused_memory_is_not_readable() {
    passes(|| {
        let readable = || -> usize {
            let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
            let ours = maps.lines().filter(|line| line.contains("memfd:urhip") && line.contains(" rw-s "));
            let address = |text| usize::from_str_radix(text, 16).unwrap();
            let ranges = ours.map(|line| line.split(' ').next().unwrap().split_once('-').unwrap());
            ranges.map(|(start, end)| address(end) - address(start)).sum()
        };
        let large = make!(hipMalloc(1000 * MIB));
        assert!(readable() >= 1000 * MIB);
        hip!(hipFree(large));
        assert!(readable() < 100 * MIB);
    });
}

#[test]
fn fresh_device_memory_is_not_zero_under_a_seed() {
    passes_with(&[("SEED", "0")], || {
        let (count, memory) = (1 << 18, make!(hipMalloc(2 << 20)));
        assert!(download::<f64>(memory, count).iter().all(|value| value.is_nan()));
        assert!(download::<f32>(memory, 2 * count).iter().all(|value| value.is_nan()));
    });
}

#[test]
fn kernels_reach_pinned_registered_managed_and_stream_ordered_memory() {
    passes(|| {
        let (module, stream) = (Module::load(), stream());
        let registered = vec![0_u32; 100].leak().as_mut_ptr();
        hip!(hipHostRegister(registered, 400, 0));
        let shared = [make!(hipHostMalloc(400, 0)), make!(hipMallocManaged(400, 1)), registered as usize];
        for memory in shared {
            words(memory, 100)[99].store(6, SeqCst);
            let pooled = make!(hipMallocAsync(400, stream));
            module.launch("copy", [1, 100], stream, &[pooled, memory]);
            module.launch("multiply_add", [1, 100], stream, &[pooled, 7, 0]);
            module.launch("copy", [1, 100], stream, &[memory, pooled]);
            hip!(hipFreeAsync(pooled, stream));
            hip!(hipStreamSynchronize(stream));
            assert_eq!(words(memory, 100)[99].load(SeqCst), 42);
        }
        hip!(hipHostUnregister(registered));
    });
}

#[test]
fn pitched_copies_move_only_their_rectangle() {
    passes(|| {
        let (device, pinned) = (upload(&Vec::from_iter(0..64_u32)), make!(hipHostMalloc(64, 0)));
        words(pinned, 16).iter().for_each(|word| word.store(99, SeqCst));
        hip!(hipMemcpy2D(pinned, 16, device + 4, 32, 8, 3, COPY_DEFAULT));
        let copied = Vec::from_iter(words(pinned, 13).iter().map(|word| word.load(SeqCst)));
        assert_eq!(copied, [1, 2, 99, 99, 9, 10, 99, 99, 17, 18, 99, 99, 99]);
    });
}

#[test]
fn managed_memory_remembers_advice_and_prefetches_by_page() {
    const SET_READ_MOSTLY: u32 = 1;
    const SET_PREFERRED_LOCATION: u32 = 3;
    const READ_MOSTLY: u32 = 1;
    const PREFERRED_LOCATION: u32 = 2;
    const LAST_PREFETCH_LOCATION: u32 = 4;
    const NOWHERE: i32 = -2;
    passes_with(&[("GPUS", "2")], || {
        let managed = make!(hipMallocManaged(8192, 1));
        let attribute =
            |attribute: u32, size: usize| make!(hipMemRangeGetAttribute(4, attribute, managed, size)) as i32;
        hip!(hipMemAdvise(managed, 4096, SET_READ_MOSTLY, 0));
        hip!(hipMemAdvise(managed, 8192, SET_PREFERRED_LOCATION, 1));
        assert_eq!([attribute(READ_MOSTLY, 4096), attribute(READ_MOSTLY, 8192)], [1, 0]);
        assert_eq!(attribute(PREFERRED_LOCATION, 8192), 1);
        assert_eq!(attribute(LAST_PREFETCH_LOCATION, 8192), NOWHERE);
        hip!(hipMemPrefetchAsync(managed, 8192, 0, 0));
        hip!(hipDeviceSynchronize());
        assert_eq!(attribute(LAST_PREFETCH_LOCATION, 8192), 0);
    });
}

#[test]
fn gpus_copy_to_each_other_always_and_share_memory_with_peer_access() {
    passes_with(&[("GPUS", "3")], || {
        let values = Vec::from_iter(0..MIB as u32 / 4);
        let near = upload(&values);
        hip!(hipSetDevice(2));
        let (far, small) = (make!(hipMalloc(MIB)), make!(hipMalloc(16)));
        hip!(hipMemcpyPeer(far, 2, near, 0, MIB));
        hip!(hipMemcpy(small, near + 4, 16, COPY_DEFAULT));
        assert_eq!(download::<u32>(far, values.len()), values);
        assert_eq!(download::<u32>(small, 4), [1, 2, 3, 4]);

        hip!(hipSetDevice(0));
        let untouched = upload(&[8_u32]);
        hip!(hipSetDevice(2));
        assert_eq!(make!(hipDeviceCanAccessPeer(2, 0)), 1);
        hip!(hipDeviceEnablePeerAccess(0, 0));
        Module::load().launch("copy", [1, 1], 0, &[small, untouched]);
        assert_eq!(download::<u32>(small, 1), [8]);
    });
}

#[test]
fn physical_memory_keeps_its_contents_wherever_it_is_mapped() {
    const FILE_DESCRIPTOR: u32 = 1;
    passes(|| {
        let (module, halves) = (Module::load(), [physical(MIB), physical(MIB)]);
        let [both, again] = [(); 2].map(|()| make!(hipMemAddressReserve(2 * MIB, 0, 0, 0)));
        map(both, MIB, halves[0], READ_WRITE);
        map(both + MIB, MIB, halves[1], READ_WRITE);
        // One wave, across the seam.
        module.launch("multiply_add", [1, 64], 0, &[both + MIB - 128, 0, 5]);
        hip!(hipDeviceSynchronize());
        hip!(hipMemUnmap(both + MIB, MIB));

        let descriptor = make!(hipMemExportToShareableHandle(halves[1], FILE_DESCRIPTOR, 0));
        let imported = make!(hipMemImportFromShareableHandle(&raw const descriptor, FILE_DESCRIPTOR));
        hip!(hipMemRelease(halves[1]));
        map(again, MIB, imported, READ_WRITE);
        assert_eq!(download::<u32>(again, 32), [5; 32]);
        hip!(hipMemUnmap(both, MIB));
        hip!(hipMemAddressFree(both, 2 * MIB));
    });
}

#[test]
fn one_access_may_span_two_mappings_that_lie_end_to_end() {
    passes(|| {
        let (module, both) = (Module::load(), make!(hipMemAddressReserve(2 * MIB, 0, 0, 0)));
        map(both, MIB, physical(MIB), READ_WRITE);
        map(both + MIB, MIB, physical(MIB), READ_WRITE);
        let (spanning, result) = (both + MIB - 2, upload(&[0_u32]));
        module.launch("copy", [1, 1], 0, &[spanning, upload(&[0x1234_5678_u32])]);
        module.launch("copy", [1, 1], 0, &[result, spanning]);
        assert_eq!(download::<u32>(result, 1), [0x1234_5678]);
        assert_eq!(download::<u16>(both + MIB, 1), [0x1234]);

        module.launch("multiply_add", [1, 2], 0, &[both + MIB - 4, 0, 5]);
        module.launch("add_pair", [1, 1], 0, &[result, both + MIB - 4]);
        assert_eq!(download::<u32>(result, 1), [10]);
    });
}

#[test]
fn a_read_only_mapping_refuses_writes() {
    faults(&[], &["invalid write", "virtual memory mapping", "may only read"], || {
        let (module, address) = (Module::load(), make!(hipMemAddressReserve(MIB, 0, 0, 0)));
        map(address, MIB, physical(MIB), READ_ONLY);
        module.launch("copy", [1, 1], 0, &[upload(&[0_u32]), address]);
        module.launch(STORE_AT, [1, 1], 0, &[address, 0]);
        hip!(hipDeviceSynchronize());
    });
}

#[test]
fn another_process_opens_an_allocation_through_its_handle() {
    const HANDLE: &str = "URHIP_TEST_HANDLE";
    const LAZY_PEER_ACCESS: u32 = 1;
    #[repr(C)]
    struct Handle([u64; 8]);
    passes(|| {
        if let Ok(text) = std::env::var(HANDLE) {
            type Open = unsafe extern "C" fn(&mut usize, Handle, u32) -> i32;
            let (handle, mut cells) = (Handle(serde_json::from_str(&text).unwrap()), 0);
            // SAFETY: this is the function's signature.
            let status = unsafe {
                crate::hip::HIP.get::<Open>("hipIpcOpenMemHandle").unwrap()(
                    &mut cells,
                    handle,
                    LAZY_PEER_ACCESS,
                )
            };
            assert_eq!(status, 0);
            Module::load().launch("multiply_add", [1, 2], 0, &[cells, 10, 0]);
            hip!(hipDeviceSynchronize());
            return hip!(hipIpcCloseMemHandle(cells));
        }
        let (cells, mut handle) = (upload(&[1_u32, 2]), [0_u64; 8]);
        hip!(hipIpcGetMemHandle(&raw mut handle, cells));
        assert!(this_test().env(HANDLE, format!("{handle:?}")).status().unwrap().success());
        assert_eq!(download::<u32>(cells, 2), [10, 20]);
    });
}
