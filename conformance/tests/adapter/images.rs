//! Image objects and bindless images against a model on the host.

use fastrand::Rng;

use crate::bad_ranges::assert_all_refused;
use crate::copies::copy_box;
use crate::prelude::*;

const ORDERS: [(ur_image_channel_order_t, usize); 3] =
    [(UR_IMAGE_CHANNEL_ORDER_R, 1), (UR_IMAGE_CHANNEL_ORDER_RG, 2), (UR_IMAGE_CHANNEL_ORDER_RGBA, 4)];
const CHANNELS: [(ur_image_channel_type_t, usize); 12] = [
    (UR_IMAGE_CHANNEL_TYPE_SNORM_INT8, 1),
    (UR_IMAGE_CHANNEL_TYPE_UNORM_INT8, 1),
    (UR_IMAGE_CHANNEL_TYPE_SIGNED_INT8, 1),
    (UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8, 1),
    (UR_IMAGE_CHANNEL_TYPE_SNORM_INT16, 2),
    (UR_IMAGE_CHANNEL_TYPE_UNORM_INT16, 2),
    (UR_IMAGE_CHANNEL_TYPE_SIGNED_INT16, 2),
    (UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT16, 2),
    (UR_IMAGE_CHANNEL_TYPE_HALF_FLOAT, 2),
    (UR_IMAGE_CHANNEL_TYPE_SIGNED_INT32, 4),
    (UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32, 4),
    (UR_IMAGE_CHANNEL_TYPE_FLOAT, 4),
];
const CORNER: [usize; 3] = [0; 3];
const PACKED: [usize; 2] = [0; 2];

enum Storage<'a> {
    Object(Image),
    Bindless(BindlessImage<'a>),
}

/// An image of either sort, with the pixels that it should hold.
struct Modelled<'a> {
    gpu: &'a Gpu,
    storage: Storage<'a>,
    shape: ImageShape,
    pixel: usize,
    model: Vec<u8>,
}

/// A box of pixels in an image.
#[derive(Clone, Copy, Debug)]
struct Part {
    origin: [usize; 3],
    extent: [usize; 3],
}

impl<'a> Modelled<'a> {
    fn new(
        gpu: &'a Gpu,
        queue: &Queue,
        bindless: bool,
        (shape, pixel): (ImageShape, usize),
        random: &mut Rng,
    ) -> Self {
        let storage = if bindless {
            Storage::Bindless(
                gpu.try_bindless_image(shape).unwrap_or_else(|error| panic!("{error:?}: {shape:?}")),
            )
        } else {
            Storage::Object(gpu.try_image(shape).unwrap_or_else(|error| panic!("{error:?}: {shape:?}")))
        };
        let mut image =
            Self { gpu, storage, shape, pixel, model: vec![0; pixel * shape.size.iter().product::<usize>()] };
        image.transfer(queue, true, Part { origin: CORNER, extent: shape.size }, random);
        image
    }

    fn random_part(&self, extent: Option<[usize; 3]>, random: &mut Rng) -> Part {
        let extent = extent.unwrap_or_else(|| self.shape.size.map(|size| random.usize(1..=size)));
        Part { origin: [0, 1, 2].map(|axis| random.usize(..=self.shape.size[axis] - extent[axis])), extent }
    }

    fn layout(&self, [x, y, z]: [usize; 3]) -> Layout {
        let row = self.shape.size[0] * self.pixel;
        Layout { origin: [x * self.pixel, y, z], row, slice: row * self.shape.size[1] }
    }

    fn in_bytes(&self, [width, height, depth]: [usize; 3]) -> [usize; 3] {
        [width * self.pixel, height, depth]
    }

    /// Writes or reads a part by way of pitched linear memory of any kind, and checks that memory.
    fn transfer(
        &mut self,
        queue: &Queue,
        write: bool,
        part @ Part { origin, extent }: Part,
        random: &mut Rng,
    ) {
        // Only bindless copies take an origin in the linear memory.
        let bindless = matches!(self.storage, Storage::Bindless(_));
        let margin = |axis| if bindless && axis < self.shape.dimensions { random.usize(..3) } else { 0 };
        let corner = [0, 1, 2].map(margin);
        let padded = |axis: usize| {
            corner[axis] + extent[axis] + usize::from(axis < 2.min(self.shape.dimensions)) * random.usize(..4)
        };
        let outer = ImageShape { size: [0, 1, 2].map(padded), ..self.shape };
        let row = outer.size[0] * self.pixel;
        let linear = Layout {
            origin: [corner[0] * self.pixel, corner[1], corner[2]],
            row,
            slice: row * outer.size[1],
        };
        let (kind, blocking) = (random.choice(Kind::ALL).unwrap(), !bindless && random.bool());
        let mut expected = random_bytes(random, linear.slice * outer.size[2] + 64);
        let memory = self.gpu.upload(kind, &expected);
        let pitched = (memory.at(0), [row, if self.shape.dimensions == 3 { linear.slice } else { 0 }]);
        let side = ImageSide::linear(memory.at(0), outer, row, corner);
        let direction =
            |host| if kind == Kind::Device { UR_EXP_IMAGE_COPY_FLAG_DEVICE_TO_DEVICE } else { host };
        let command = match (&self.storage, write) {
            (Storage::Object(image), true) => queue.write_image((image, origin), pitched, extent, blocking),
            (Storage::Object(image), false) => queue.read_image(pitched, (image, origin), extent, blocking),
            (Storage::Bindless(image), true) => queue.copy_bindless(
                image.at(origin),
                side,
                extent,
                direction(UR_EXP_IMAGE_COPY_FLAG_HOST_TO_DEVICE),
            ),
            (Storage::Bindless(image), false) => queue.copy_bindless(
                side,
                image.at(origin),
                extent,
                direction(UR_EXP_IMAGE_COPY_FLAG_DEVICE_TO_HOST),
            ),
        };
        let case = (self.shape, bindless, write, part, kind, linear);
        let done =
            if blocking { command.try_submit() } else { command.try_event().map(|event| event.wait()) };
        done.unwrap_or_else(|error| panic!("{error:?} ({}): {case:?}", last_error()));
        let (inner, bytes) = (self.layout(origin), self.in_bytes(extent));
        drop(command);
        if write {
            copy_box((&mut self.model, inner), (&expected, linear), bytes);
        } else {
            copy_box((&mut expected, linear), (&self.model, inner), bytes);
        }
        assert_bytes(&self.gpu.download(&memory), &expected, case);
    }

    fn copy_random_part(&mut self, queue: &Queue, source: &Self, random: &mut Rng) {
        let to = self.random_part(None, random);
        let from = source.random_part(Some(to.extent), random);
        match (&self.storage, &source.storage) {
            (Storage::Object(a), Storage::Object(b)) => {
                queue.copy_image((a, to.origin), (b, from.origin), to.extent)
            }
            (Storage::Bindless(a), Storage::Bindless(b)) => queue.copy_bindless(
                a.at(to.origin),
                b.at(from.origin),
                to.extent,
                UR_EXP_IMAGE_COPY_FLAG_DEVICE_TO_DEVICE,
            ),
            _ => panic!("the images are of different sorts"),
        }
        .event()
        .wait();
        let (target, bytes) = (self.layout(to.origin), self.in_bytes(to.extent));
        copy_box((&mut self.model, target), (&source.model, source.layout(from.origin)), bytes);
    }

    fn check(&mut self, queue: &Queue, random: &mut Rng) {
        self.transfer(queue, false, Part { origin: CORNER, extent: self.shape.size }, random);
    }
}

/// Every format in 1D, 2D and 3D, with its bytes a pixel.
fn shapes(random: &mut Rng) -> Vec<(ImageShape, usize)> {
    let formats = ORDERS.into_iter().flat_map(|order| CHANNELS.map(|channel| (order, channel)));
    let shape = |(((order, count), (channel, bytes)), dimensions)| {
        let size =
            [0, 1, 2].map(|axis| if axis < dimensions { random.usize(1..=[37, 9, 4][axis]) } else { 1 });
        (ImageShape { order, channel, dimensions, size }, count * bytes)
    };
    formats.flat_map(|format| [1, 2, 3].map(|dimensions| (format, dimensions))).map(shape).collect()
}

fn assert_images_match_the_model(bindless: bool) {
    let (gpu, random) = (Gpu::open(), &mut Rng::with_seed(4));
    let queue = gpu.queue(OUT_OF_ORDER);
    for shape in shapes(random) {
        let [mut image, other] = [(); 2].map(|()| Modelled::new(&gpu, &queue, bindless, shape, random));
        for write in [true, false] {
            image.transfer(&queue, write, image.random_part(None, random), random);
            image.copy_random_part(&queue, &other, random);
        }
        image.check(&queue, random);
    }
}

#[test]
fn regions_of_image_objects_of_every_format_match_the_model() {
    assert_images_match_the_model(false);
}

#[test]
fn regions_of_bindless_images_of_every_format_match_the_model() {
    assert_images_match_the_model(true);
}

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
