//! Allocation, fills and copies.

use urhip_conformance::sys::*;
use urhip_conformance::*;

use crate::timing::{Bench, bandwidth, microseconds};

/// Compares a command with the driver's call for the same bytes.
fn compare(bench: &Bench, name: &str, bytes: usize, queue: &Queue, command: Command, directly: impl Fn()) {
    let adapter = || {
        bandwidth(bytes, || {
            command.submit();
            queue.finish();
        })
    };
    let driver = || {
        bandwidth(bytes, || {
            directly();
            bench.finish();
        })
    };
    bench.case_with_runs(11, name, "GB/s", &adapter, Some(&driver));
}

pub fn allocation(bench: &Bench) {
    let each = |step: &dyn Fn()| microseconds(10, || (0..10).for_each(|_| step()));
    for (name, size) in [("alloc+free-64K", 64 << 10), ("alloc+free-64M", 64 << 20)] {
        let adapter = || each(&|| drop(bench.gpu.allocate(Kind::Device, size)));
        let directly = || each(&|| bench.driver.free.with(&[bench.driver.allocate.make(&[size])]));
        bench.case_with_runs(11, name, "us", &adapter, Some(&directly));
    }
}

/// Each pattern is set beside the driver's 32-bit memset, the fastest fill that it has.
pub fn fills(bench: &Bench) {
    let size = if bench.small { 384 << 10 } else { 384 << 20 };
    let (queue, memory) = (bench.gpu.queue(IN_ORDER), bench.gpu.allocate(Kind::Device, size));
    for width in [4, 12, 16, 128] {
        let pattern: Vec<u8> = (1..=width).collect();
        let memset = || bench.driver.fill_words.with(&[memory.at(0).0, 0x0403_0201, size / 4, bench.stream]);
        compare(
            bench,
            &format!("fill-{width}B"),
            size,
            &queue,
            queue.fill(memory.at(0), &pattern, size),
            memset,
        );
    }
}

/// One side of the drivers' 2D copy: x, y, the sort of memory, its address in each sort, and a pitch.
type Side = [usize; 7];

fn host_side(start: Address, pitch: usize) -> Side {
    [0, 0, 1, start.0, 0, 0, pitch]
}

fn device_side(start: Address, pitch: usize) -> Side {
    [0, 0, 2, 0, start.0, 0, pitch]
}

fn array_side(bench: &Bench, array: usize) -> Side {
    [0, 0, if bench.driver.is_nvidia { 3 } else { 10 }, 0, 0, array, 0]
}

fn copy_directly(bench: &Bench, to: Side, from: Side, extent: [usize; 2]) {
    let mut description = [&from[..], &to, &extent].concat();
    bench.driver.copy_2d.with(&[description.as_mut_ptr() as usize, bench.stream]);
}

/// The rows and the pitch of the memory that is copied.
fn area(bench: &Bench) -> (usize, usize) {
    if bench.small { (128, 1024) } else { (4096, 16_384) }
}

pub fn copies(bench: &Bench) {
    let ((rows, pitch), driver, queue) = (area(bench), &bench.driver, bench.gpu.queue(IN_ORDER));
    let size = rows * pitch;
    let memory = [Kind::Pinned, Kind::Device, Kind::Device].map(|kind| bench.gpu.allocate(kind, size));
    let [host, device, other] = memory.each_ref().map(|memory| memory.at(0));
    for (name, call, to, from, size) in [
        ("copy-device", driver.copy, other, device, size),
        ("copy-pinned-upload", driver.upload, device, host, size),
        ("copy-pinned-download", driver.download, host, device, size),
        ("copy-pinned-upload-64K", driver.upload, device, host, 64 << 10),
    ] {
        compare(bench, name, size, &queue, queue.copy(to, from, size), || {
            call.with(&[to.0, from.0, size, bench.stream])
        });
    }
    let extent = [pitch - 256, rows];
    let side = |start| if start == host { host_side(start, pitch) } else { device_side(start, pitch) };
    for (name, to, from) in [
        ("pitched-device", other, device),
        ("pitched-upload", device, host),
        ("pitched-download", host, device),
    ] {
        let command = queue.copy_2d((to, pitch), (from, pitch), extent);
        compare(bench, name, extent[0] * rows, &queue, command, || {
            copy_directly(bench, side(to), side(from), extent)
        });
    }
}

pub fn images(bench: &Bench) {
    const UNSIGNED_BYTES: usize = 1;
    const CHANNELS: usize = 4;
    let ((rows, pitch), queue) = (area(bench), bench.gpu.queue(IN_ORDER));
    let (shape, pinned) =
        (ImageShape::rgba8(pitch / CHANNELS, rows), bench.gpu.allocate(Kind::Pinned, rows * pitch));
    let images = [(); 2].map(|()| bench.gpu.try_bindless_image(shape).unwrap());
    // Width, height and depth, then the format and the channels as two halves of a word, then flags.
    let description = [shape.size[0], rows, 0, UNSIGNED_BYTES | CHANNELS << 32, 0];
    let [first, second] = images.each_ref().map(|image| {
        (
            image.at([0; 3]),
            array_side(bench, bench.driver.create_array.make(&[description.as_ptr() as usize])),
        )
    });
    let host = (ImageSide::linear(pinned.at(0), shape, pitch, [0; 3]), host_side(pinned.at(0), pitch));
    for (name, to, from, direction) in [
        ("image-upload", first, host, UR_EXP_IMAGE_COPY_FLAG_HOST_TO_DEVICE),
        ("image-download", host, first, UR_EXP_IMAGE_COPY_FLAG_DEVICE_TO_HOST),
        ("image-to-image", second, first, UR_EXP_IMAGE_COPY_FLAG_DEVICE_TO_DEVICE),
    ] {
        let command = queue.copy_bindless(to.0, from.0, shape.size, direction);
        compare(bench, name, rows * pitch, &queue, command, || {
            copy_directly(bench, to.1, from.1, [pitch, rows])
        });
    }
}
