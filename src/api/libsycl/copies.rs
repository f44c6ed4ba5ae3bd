//! Second descriptors for SPIR-V images, which libsycl accepts for an AMD GPU.

use std::ffi::CStr;
use std::sync::Arc;

use super::descriptor::{Image, ImageList, Property, PropertySet};

/// The target of our copies: 32-bit SPIR-V, which no SYCL compiler emits and no other adapter takes. So the other
/// back ends never see an image twice.
pub const COPY_TARGET: &CStr = c"spir";

const REQUIREMENTS: &CStr = c"SYCL/device requirements";
const GLOBALS: &CStr = c"SYCL/device globals";
const IMPORTS: &CStr = c"SYCL/imported symbols";

/// Descriptors that share the originals' code and entries, with the lists that they point to.
#[derive(Default)]
pub struct Copies {
    words: Vec<usize>,
    count: u16,
    property_sets: Vec<Vec<PropertySet>>,
    properties: Vec<Vec<Property>>,
    architectures: Vec<Arc<[u8]>>,
}

// SAFETY: the pointers in it are to constant data, and to its own lists.
unsafe impl Send for Copies {}

/// The value of `compile_target` for an architecture, as libsycl names it.
pub fn compile_target(architecture: &str) -> Arc<[u8]> {
    [&(8 * architecture.len() as u64).to_le_bytes(), architecture.as_bytes()].concat().into()
}

/// The bfloat16 conversions come as an image of their own, and the translator has them built in.
pub fn is_device_library(image: &Image) -> bool {
    image.property_sets().iter().any(|set| set.name() == c"SYCL/devicelib metadata")
}

/// A device global's property holds its size, and then whether it has `device_image_scope`.
fn has_image_scope(global: &Property) -> bool {
    global.bytes().get(4..8).is_some_and(|flag| flag != [0; 4])
}

fn is_built_in(symbol: &Property) -> bool {
    symbol.name().to_bytes().starts_with(b"__devicelib_Convert")
}

fn properties<'a>(image: &'a Image, set_name: &CStr) -> impl Iterator<Item = &'a Property> {
    image.property_sets().iter().filter(move |set| set.name() == set_name).flat_map(PropertySet::properties)
}

pub fn has_scoped_globals(image: &Image) -> bool {
    properties(image, GLOBALS).any(has_image_scope)
}

/// Whether it needs other images. libsycl links only an image whose target is `spir64`, so its copy keeps that.
pub fn has_imports(image: &Image) -> bool {
    !properties(image, IMPORTS).all(is_built_in)
}

impl Copies {
    pub fn is_full(&self) -> bool {
        self.count == u16::MAX
    }

    /// libsycl drops a SPIR-V image for a HIP device, unless its `compile_target` names the device's architecture.
    pub fn add(&mut self, image: &Image, architecture: &Arc<[u8]>) {
        let mut requirements = vec![Property::byte_array(c"compile_target", architecture)];
        let mut sets = Vec::with_capacity(image.property_sets().len() + 1);
        for set in image.property_sets() {
            let (name, properties) = (set.name(), set.properties().iter().cloned());
            if name == REQUIREMENTS {
                requirements.extend(properties.filter(|property| property.name() != c"compile_target"));
            } else if name == GLOBALS {
                // libsycl refuses to copy to or from such a global, on any device, once two images list it.
                sets.push(self.keep(name, properties.filter(|global| !has_image_scope(global)).collect()));
            } else if name == IMPORTS {
                sets.push(self.keep(name, properties.filter(|symbol| !is_built_in(symbol)).collect()));
            } else {
                sets.push(set.clone());
            }
        }
        sets.push(self.keep(REQUIREMENTS, requirements));
        image.write(if has_imports(image) { c"spir64" } else { COPY_TARGET }, &sets, &mut self.words);
        self.property_sets.push(sets);
        self.architectures.push(architecture.clone());
        self.count += 1;
    }

    fn keep(&mut self, name: &CStr, properties: Vec<Property>) -> PropertySet {
        let set = PropertySet::new(name, &properties);
        self.properties.push(properties);
        set
    }

    /// Valid while no image is added.
    pub fn list(&self) -> ImageList {
        ImageList::of(&self.words, self.count)
    }
}
