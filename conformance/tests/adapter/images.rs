//! Images: layers, odd pitches, order and refusals. `selftest/src/cases/` has every format against a model.

use fastrand::Rng;
use urhip_conformance::cases::images::{CORNER, Modelled, PACKED, Storage, shapes};

use crate::bad_ranges::assert_all_refused;
use crate::prelude::*;

#[test]
fn each_layer_of_a_layered_image_is_its_own() {
    let gpu = Gpu::open();
    let (queue, shape) = (gpu.queue(IN_ORDER), ImageShape::rgba8(8, 1));
    // UR counts the layers of a 1D image as rows, and those of a 2D one as slices.
    for (type_, height, axis) in [(UR_MEM_TYPE_IMAGE1D_ARRAY, 0, 1), (UR_MEM_TYPE_IMAGE2D_ARRAY, 1, 2)] {
        let description = ur_image_desc_t { type_, height, arraySize: 4, ..shape.description() };
        let [image, other] = [(); 2].map(|()| {
            Image(
                make!(urMemImageCreate(gpu.context.0, 1, &shape.format(), &description, null_mut())).unwrap(),
            )
        });
        let along = |mut point: [usize; 3], layers| {
            point[axis] = layers;
            point
        };
        let (pixels, result) = (noise(128), gpu.cells(16));
        let source = gpu.upload(Kind::Device, &pixels);
        queue.write_image((&image, CORNER), (source.at(0), PACKED), along(shape.size, 4), false).submit();
        queue
            .copy_image((&other, along(CORNER, 1)), (&image, along(CORNER, 2)), along(shape.size, 2))
            .submit();
        queue
            .read_image((result.at(0), PACKED), (&other, along(CORNER, 1)), along(shape.size, 2), true)
            .submit();
        assert_bytes(&gpu.download(&result), &pixels[64..], type_);
    }
}

#[test]
fn rows_that_are_not_whole_pixels_apart_are_copied_rightly_or_refused() {
    let gpu = Gpu::open();
    let shape = ImageShape { channel: UR_IMAGE_CHANNEL_TYPE_FLOAT, ..ImageShape::rgba8(2, 3) };
    let (queue, image, bytes, result) =
        (gpu.queue(IN_ORDER), gpu.try_image(shape).unwrap(), noise(256), gpu.cells(24));
    for kind in Kind::ALL {
        for (offset, pitch) in [(0, 40), (4, 36), (1, 32), (0, 33)] {
            let source = gpu.upload(kind, &bytes);
            let written = queue
                .write_image((&image, CORNER), (source.at(offset), [pitch, 0]), shape.size, true)
                .try_submit();
            if written.is_err() && (offset | pitch) % 4 != 0 {
                assert_refused(written, UR_RESULT_ERROR_INVALID_VALUE);
                continue;
            }
            written.unwrap();
            queue.read_image((result.at(0), PACKED), (&image, CORNER), shape.size, true).submit();
            let expected = [0, 1, 2].map(|row| &bytes[offset + row * pitch..][..32]).concat();
            assert_bytes(&gpu.download(&result), &expected, (kind, offset, pitch));
        }
    }
}

#[test]
fn the_event_of_a_bindless_copy_behind_held_work_covers_every_pixel() {
    let gpu = Gpu::open();
    let (queue, shape, pixels) = (gpu.queue(IN_ORDER), ImageShape::rgba8(16, 16), noise(1024));
    let image = gpu.try_bindless_image(shape).unwrap();
    let (source, target) = (gpu.upload(Kind::Pinned, &pixels), gpu.cells(256));
    let [from, to] = [&source, &target].map(|memory| ImageSide::linear(memory.at(0), shape, 64, CORNER));
    queue
        .copy_bindless(image.at(CORNER), from, shape.size, UR_EXP_IMAGE_COPY_FLAG_HOST_TO_DEVICE)
        .event()
        .wait();
    let gate = gpu.gate();
    queue.run(&gate.hold()).submit();
    let read =
        queue.copy_bindless(to, image.at(CORNER), shape.size, UR_EXP_IMAGE_COPY_FLAG_DEVICE_TO_HOST).event();
    assert!(stays(|| !read.is_complete()));
    gate.open();
    read.wait();
    assert_bytes(&gpu.download(&target), &pixels, "the pixels");
}

#[test]
fn a_blocking_image_write_has_finished_when_it_returns() {
    let gpu = Gpu::open();
    let (queue, shape) = (gpu.queue(IN_ORDER), ImageShape::rgba8(1, 1));
    let (image, cell, gate) = (gpu.try_image(shape).unwrap(), gpu.cells(1), gpu.gate());
    queue.run(&gate.write(cell.cell(0), 42)).submit();
    gate.open_during(|| {
        queue.write_image((&image, CORNER), (cell.at(0), PACKED), shape.size, true).submit();
        assert!(gate.is_open());
    });
    cell.set(0, 0);
    queue.read_image((cell.at(0), PACKED), (&image, CORNER), shape.size, true).submit();
    assert_eq!(cell.get(0), 42);
}

#[test]
fn empty_and_outlying_regions_are_refused_and_change_nothing() {
    let (gpu, random) = (Gpu::open(), &mut Rng::with_seed(5));
    let (queue, shape, host) = (gpu.queue(IN_ORDER), ImageShape::rgba8(8, 8), gpu.cells(1024));
    let mut modelled = Modelled::new(&gpu, &queue, false, (shape, 4), random);
    let Storage::Object(image) = &modelled.storage else { panic!("an image object was asked for") };
    let other = gpu.try_image(ImageShape::rgba8(32, 32)).unwrap();
    for (origin, extent) in [
        (CORNER, [0, 8, 1]),
        (CORNER, [8, 0, 1]),
        (CORNER, [8, 8, 0]),
        (CORNER, [9, 1, 1]),
        (CORNER, [1, 1, 2]),
        ([4, 4, 0], [4, 5, 1]),
        ([usize::MAX, 0, 0], [2, 1, 1]),
    ] {
        assert_all_refused(
            UR_RESULT_ERROR_INVALID_SIZE,
            [
                queue.write_image((image, origin), (host.at(0), PACKED), extent, false),
                queue.read_image((host.at(0), PACKED), (image, origin), extent, false),
                queue.copy_image((image, origin), (&other, CORNER), extent),
                queue.copy_image((&other, CORNER), (image, origin), extent),
            ],
        );
    }
    let narrow = queue.write_image((image, CORNER), (host.at(0), [31, 0]), shape.size, false);
    assert_all_refused(UR_RESULT_ERROR_INVALID_SIZE, [narrow]);
    modelled.check(&queue, random);
    assert_eq!(gpu.download_words(&host), [0; 1024]);
}

#[test]
fn an_image_that_the_device_cannot_hold_is_refused() {
    let gpu = Gpu::open();
    let widest: usize = gpu.info(UR_DEVICE_INFO_IMAGE2D_MAX_WIDTH);
    assert_refused(gpu.try_image(ImageShape::rgba8(widest + 1, 1)), UR_RESULT_ERROR_INVALID_IMAGE_SIZE);
    let packed = ImageShape {
        channel: UR_IMAGE_CHANNEL_TYPE_UNORM_SHORT_565,
        order: UR_IMAGE_CHANNEL_ORDER_RGB,
        ..ImageShape::rgba8(4, 4)
    };
    assert_refused(gpu.try_image(packed), UR_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT);
}

mod on_virtual_gpu {
    use super::*;

    #[test]
    fn images_are_copied_between_two_gpus_with_peer_access_on_and_off() {
        let (first, random) = (Gpu::open(), &mut Rng::with_seed(6));
        let second = first.sibling(1);
        let (here, there) = (first.queue(IN_ORDER), second.queue(IN_ORDER));
        let shapes: Vec<_> = shapes(random).into_iter().step_by(17).collect();
        let copy_both_ways = |random: &mut Rng| {
            for (shape, bindless) in shapes.iter().flat_map(|&shape| [(shape, false), (shape, true)]) {
                let mut near = Modelled::new(&first, &here, bindless, shape, random);
                let mut far = Modelled::new(&second, &there, bindless, shape, random);
                near.copy_random_part(&here, &far, random);
                far.copy_random_part(&here, &near, random);
                near.check(&here, random);
                far.check(&there, random);
            }
        };
        copy_both_ways(random);
        ur!(urUsmP2PEnablePeerAccessExp(first.device, second.device)).unwrap();
        copy_both_ways(random);
        ur!(urUsmP2PDisablePeerAccessExp(first.device, second.device)).unwrap();
    }

    /// MI300 answers HIP's query so.
    #[test]
    fn a_device_without_images_says_so_and_refuses_them() {
        const IMAGE_SUPPORT: u32 = 10014;
        Run::new().spied().isolated(|| {
            spy::intercept(|call| spy::answer_attribute(call, IMAGE_SUPPORT, 0));
            let (gpu, shape) = (Gpu::open(), ImageShape::rgba8(4, 4));
            assert!(!gpu.supports(UR_DEVICE_INFO_IMAGE_SUPPORT));
            assert!(!gpu.supports(UR_DEVICE_INFO_BINDLESS_IMAGES_SUPPORT_EXP));
            assert_refused(gpu.try_image(shape), UR_RESULT_ERROR_UNSUPPORTED_FEATURE);
            assert_refused(gpu.try_bindless_image(shape), UR_RESULT_ERROR_UNSUPPORTED_FEATURE);
        });
    }
}
