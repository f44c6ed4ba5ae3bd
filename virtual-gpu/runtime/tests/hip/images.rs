//! HIP arrays, textures and surfaces.

use urhip_interpreter::Family;

use crate::child::{passes, passes_with, target};
use crate::hip::{Module, download, upload};

const NOT_SUPPORTED: i32 = 801;
const FLOAT: u32 = 0x20;
/// Each `hipArray_Format` with the bytes of a channel.
const FORMATS: [(u32, usize); 8] = [(1, 1), (2, 2), (3, 4), (8, 1), (9, 2), (10, 4), (0x10, 2), (FLOAT, 4)];
const HOST: usize = 1;
const DEVICE: usize = 2;
const ARRAY: usize = 10;

/// A `HIP_ARRAY3D_DESCRIPTOR`. An unused dimension is zero.
#[repr(C)]
struct Shape {
    size: [usize; 3],
    format: u32,
    channels: u32,
    flags: u32,
}

fn array(size: [usize; 3], format: u32, channels: u32) -> usize {
    make!(hipArray3DCreate(std::ptr::from_ref(&Shape { size, format, channels, flags: 0 })))
}

/// One side of a `HIP_MEMCPY3D`: tightly packed memory, or an array.
fn side(kind: usize, handle: usize, origin: [usize; 3], size: [usize; 3]) -> [usize; 10] {
    let of = |wanted| if kind == wanted { handle } else { 0 };
    [origin[0], origin[1], origin[2], 0, kind, of(HOST), of(DEVICE), of(ARRAY), size[0], size[1]]
}

/// Widths and x are in bytes.
fn copy(to: (usize, usize), to_origin: [usize; 3], from: (usize, usize), size: [usize; 3]) {
    let size = size.map(|extent| extent.max(1));
    let sides = [side(from.0, from.1, [0; 3], size), side(to.0, to.1, to_origin, size)];
    let description = [sides.as_flattened(), &size].concat();
    hip!(hipDrvMemcpy3D(description.as_ptr()));
}

fn read(array: usize, size: [usize; 3]) -> Vec<u8> {
    let mut bytes = vec![0; size.iter().map(|&extent| extent.max(1)).product()];
    copy((HOST, bytes.as_mut_ptr() as usize), [0; 3], (ARRAY, array), size);
    bytes
}

fn random_bytes(count: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| random.u8(..)).collect()
}

#[test]
fn pixels_survive_every_format_and_dimension() {
    passes(|| {
        for size in [[37, 0, 0], [13, 5, 0], [6, 3, 4]] {
            for ((format, bytes), channels) in FORMATS.into_iter().flat_map(|it| [1, 2, 4].map(|n| (it, n))) {
                let extent = [size[0] * bytes * channels as usize, size[1].max(1), size[2].max(1)];
                let pixels = random_bytes(extent.iter().product());
                let [first, second] = [(); 2].map(|()| array(size, format, channels));
                let linear = make!(hipMalloc(pixels.len()));
                copy((ARRAY, first), [0; 3], (HOST, pixels.as_ptr() as usize), extent);
                copy((ARRAY, second), [0; 3], (ARRAY, first), extent);
                copy((DEVICE, linear), [0; 3], (ARRAY, second), extent);
                let case = format!("{size:?}, format {format:#x}, {channels} channels");
                assert_eq!(download::<u8>(linear, pixels.len()), pixels, "{case}");
                assert_eq!(read(second, extent), pixels, "{case}");
                [first, second].into_iter().for_each(|array| hip!(hipArrayDestroy(array)));
            }
        }
    });
}

#[test]
fn a_region_lands_at_its_origin() {
    passes(|| {
        let volume = array([4, 3, 2], 1, 1);
        copy((ARRAY, volume), [0; 3], (DEVICE, upload(&[0_u8; 24])), [4, 3, 2]);
        copy((ARRAY, volume), [1, 1, 1], (DEVICE, upload(&[1_u8, 2, 3, 4])), [2, 2, 1]);
        assert_eq!(read(volume, [4, 3, 2]), [[0; 12], [0, 0, 0, 0, 0, 1, 2, 0, 0, 3, 4, 0]].as_flattened());
    });
}

#[test]
fn pixels_move_between_peer_gpus() {
    passes_with(&[("GPUS", "2")], || {
        let (pixels, extent) = (random_bytes(32 * 4), [32, 4, 1]);
        let near = array([8, 4, 0], FLOAT, 1);
        copy((ARRAY, near), [0; 3], (HOST, pixels.as_ptr() as usize), extent);
        hip!(hipDeviceEnablePeerAccess(1, 0));
        hip!(hipSetDevice(1));
        hip!(hipDeviceEnablePeerAccess(0, 0));
        let far = array([8, 4, 0], FLOAT, 1);
        copy((ARRAY, far), [0; 3], (ARRAY, near), extent);
        assert_eq!(read(far, extent), pixels);
    });
}

#[test]
fn kernels_filter_textures_and_change_surfaces() {
    const CLAMP: u32 = 1;
    const LINEAR_FILTER: u32 = 1;
    const RESOURCE_ARRAY: usize = 0;
    const RESOURCE_LINEAR: usize = 2;
    const CHANNEL_FLOAT: usize = 2;
    passes(|| {
        let (module, results) = (Module::load(), make!(hipMalloc(16)));
        let (image, pixels) = (array([4, 2, 0], FLOAT, 1), upload(&[9_f32, 9., 9., 9., 0., 2., 6., 8.]));
        copy((ARRAY, image), [0; 3], (DEVICE, pixels), [16, 2, 1]);
        let resource = [RESOURCE_ARRAY, image, 0, 0, 0, 0, 0, 0];
        module.launch("negate_second_row", [1, 2], 0, &[make!(hipCreateSurfaceObject(resource.as_ptr()))]);

        assert_eq!(
            read(image, [16, 2, 1]),
            [9_f32, 9., 9., 9., -0., -2., 6., 8.].map(f32::to_le_bytes).as_flattened()
        );

        let mut sampling = [0_u32; 16];
        sampling[..4].copy_from_slice(&[CLAMP, CLAMP, CLAMP, LINEAR_FILTER]);
        let texture = make!(hipCreateTextureObject(resource.as_ptr(), sampling.as_ptr(), 0));
        module.launch("sample", [1, 4], 0, &[results, texture]);
        assert_eq!(download::<f32>(results, 4), [-1., 2., 7., 8.]);
        // gfx90a has no instructions for these.
        if target().family != Family::Gfx9 {
            module.launch("sample_and_gather", [1, 1], 0, &[results, texture]);
            assert_eq!(download::<f32>(results, 4), [2., -2., 6., 18.]);
        }
        hip!(hipDestroyTextureObject(texture));

        let resource = [RESOURCE_LINEAR, pixels, 32, 0, CHANNEL_FLOAT, 32, 0, 0];
        let texture = make!(hipCreateTextureObject(resource.as_ptr(), [0_u32; 16].as_ptr(), 0));
        module.launch("fetch", [1, 4], 0, &[results, texture]);
        assert_eq!(download::<f32>(results, 4), [9.; 4]);
    });
}

#[test]
fn a_gpu_without_images_says_so() {
    check_no_images(("IMAGES", "0"));
}

#[test]
fn gfx942_has_no_images() {
    check_no_images(("ARCH", "gfx942"));
}

fn check_no_images(setting: (&str, &str)) {
    const IMAGE_SUPPORT: u32 = 10014;
    passes_with(&[setting], || {
        assert_eq!(make!(hipDeviceGetAttribute(IMAGE_SUPPORT, 0)), 0);
        let (mut array, shape) = (0_usize, Shape { size: [4, 4, 0], format: FLOAT, channels: 1, flags: 0 });
        assert_eq!(status!(hipArray3DCreate(&raw mut array, &raw const shape)), NOT_SUPPORTED);
    });
}
