//! Image objects and bindless images against a model on the host.

use fastrand::Rng;

use super::copies::copy_box;
use super::support::*;

pub const CORNER: [usize; 3] = [0; 3];
pub const PACKED: [usize; 2] = [0; 2];

const NO_IMAGES: Verdict = Verdict::Skipped("the GPU has no images");

pub enum Storage<'a> {
    Object(Image),
    Bindless(BindlessImage<'a>),
}

/// An image of either sort, with the pixels that it should hold.
pub struct Modelled<'a> {
    gpu: &'a Gpu,
    pub storage: Storage<'a>,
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
    pub fn new(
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

    pub fn copy_random_part(&mut self, queue: &Queue, source: &Self, random: &mut Rng) {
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

    pub fn check(&mut self, queue: &Queue, random: &mut Rng) {
        self.transfer(queue, false, Part { origin: CORNER, extent: self.shape.size }, random);
    }
}

/// Every format in 1D, 2D and 3D, with its bytes a pixel.
pub fn shapes(random: &mut Rng) -> Vec<(ImageShape, usize)> {
    let formats = ORDERS.into_iter().flat_map(|order| CHANNELS.map(|channel| (order, channel)));
    let shape = |(((order, count), (channel, bytes)), dimensions)| {
        let size =
            [0, 1, 2].map(|axis| if axis < dimensions { random.usize(1..=[37, 9, 4][axis]) } else { 1 });
        (ImageShape { order, channel, dimensions, size }, count * bytes)
    };
    formats.flat_map(|format| [1, 2, 3].map(|dimensions| (format, dimensions))).map(shape).collect()
}

fn assert_images_match_the_model(gpu: &Gpu, bindless: bool) -> Verdict {
    if !gpu.has_images() {
        return NO_IMAGES;
    }
    let random = &mut Rng::with_seed(4);
    let queue = gpu.queue(OUT_OF_ORDER);
    for shape in shapes(random) {
        let [mut image, other] = [(); 2].map(|()| Modelled::new(gpu, &queue, bindless, shape, random));
        for write in [true, false] {
            image.transfer(&queue, write, image.random_part(None, random), random);
            image.copy_random_part(&queue, &other, random);
        }
        image.check(&queue, random);
    }
    Verdict::Passed
}

pub fn regions_of_image_objects_of_every_format_match_the_model(gpu: &Gpu) -> Verdict {
    assert_images_match_the_model(gpu, false)
}

pub fn regions_of_bindless_images_of_every_format_match_the_model(gpu: &Gpu) -> Verdict {
    assert_images_match_the_model(gpu, true)
}

pub fn a_kernel_reads_and_writes_pixels_of_bytes_and_of_floats(gpu: &Gpu) -> Verdict {
    const SIDES: [usize; 2] = [24, 16];
    if !gpu.has_images() || gpu.is_nvidia() {
        return Verdict::Skipped("the GPU has no images for SPIR-V kernels");
    }
    let (queue, random, [width, height]) = (gpu.queue(IN_ORDER), &mut Rng::with_seed(15), SIDES);
    for channel in [UR_IMAGE_CHANNEL_TYPE_UNORM_INT8, UR_IMAGE_CHANNEL_TYPE_FLOAT] {
        let shapes = [(width, height), (height, width)]
            .map(|(x, y)| ImageShape { channel, ..ImageShape::rgba8(x, y) });
        let [source, target] = shapes.map(|shape| gpu.try_image(shape).unwrap());
        let (kernel, pixel) =
            (gpu.spirv_kernel("transpose", &[&target, &source]), pixel_bytes(shapes[0].format()));
        // The second pass finds the first one's pixels in the texture cache.
        for pass in 0..2 {
            // Any four of these bytes are a normal float.
            let bytes = Vec::from_iter((0..width * height * pixel).map(|_| random.u8(1..127)));
            let host = gpu.upload(Kind::Pinned, &bytes);
            queue.write_image((&source, CORNER), (host.at(0), PACKED), shapes[0].size, false).submit();
            queue.launch(&kernel, Range::new(&SIDES, &[8, 8])).submit();
            queue.read_image((host.at(0), PACKED), (&target, CORNER), shapes[1].size, true).submit();
            let starts = (0..width).flat_map(|x| (0..height).map(move |y| (y * width + x) * pixel));
            let expected = Vec::from_iter(starts.flat_map(|start| &bytes[start..][..pixel]).copied());
            assert_bytes(&gpu.download(&host), &expected, (channel, pass));
        }
    }
    Verdict::Passed
}
