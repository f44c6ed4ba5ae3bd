//! Second descriptors for SPIR-V images, which libsycl accepts for an AMD GPU.
//!
//! libsycl resolves the imports only of an image whose target is `spir64`, which a copy's is not. But it links any
//! images that name one set of virtual functions. So a copy that imports names a set of its own instead, and each image
//! that it needs gets a further copy that names that set.

use std::any::Any;
use std::ffi::CStr;
use std::slice;

use super::choice::Contents;
use super::descriptor::{Image, ImageList, Property, PropertySet};
use crate::loaded::Libsycl;

/// The target of our copies: 32-bit SPIR-V, which no SYCL compiler emits and no other adapter takes. So the other
/// back ends never see an image twice.
pub const COPY_TARGET: &CStr = c"spir";
/// libsycl never chooses an image with this target, but links it.
const NO_TARGET: &CStr = c"<unknown>";

const REQUIREMENTS: &CStr = c"SYCL/device requirements";
const GLOBALS: &CStr = c"SYCL/device globals";
const IMPORTS: &CStr = c"SYCL/imported symbols";
const EXPORTS: &CStr = c"SYCL/exported symbols";
const VIRTUAL_FUNCTIONS: &CStr = c"SYCL/virtual functions";
const COMPILE_TARGET: &CStr = c"compile_target";

/// Descriptors that share the originals' code and entries.
pub struct Copies {
    libsycl: Libsycl,
    words: Vec<usize>,
    count: usize,
    /// The lists that the descriptors point to.
    storage: Vec<Box<dyn Any>>,
}

// SAFETY: the pointers in it are to constant data, and to its own lists.
unsafe impl Send for Copies {}

/// The bfloat16 conversions come as an image of their own, and the translator has them built in.
pub fn is_device_library(image: &Image) -> bool {
    image.property_sets().iter().any(|set| set.name() == c"SYCL/devicelib metadata")
}

/// A device global's property holds its size, and then whether it has `device_image_scope`.
fn has_image_scope(global: &Property) -> bool {
    global.bytes().get(4..8).is_some_and(|flag| flag != [0; 4])
}

pub fn contents<'a>(image: &Image<'a>, runs_on: Option<Vec<&'a str>>) -> Contents<'a> {
    let names = |set_name| image.properties(set_name).iter().map(Property::name);
    let exports = Vec::from_iter(names(EXPORTS));
    let globals = image.properties(GLOBALS).iter();
    Contents {
        runs_on,
        kernels: image.entry_names().filter(|name| !exports.contains(name)).collect(),
        scoped_globals: globals.filter(|global| has_image_scope(global)).map(Property::name).collect(),
        imports: names(IMPORTS).filter(|name| !name.to_bytes().starts_with(b"__devicelib_Convert")).collect(),
        exports,
    }
}

impl Copies {
    pub fn new(libsycl: Libsycl) -> Self {
        Self { libsycl, words: Vec::new(), count: 0, storage: Vec::new() }
    }

    /// libsycl drops a SPIR-V image for a HIP device, unless its `compile_target` names the device's architecture.
    /// `link_set` names the set of the images that it needs, if it has imports.
    pub fn add(&mut self, image: Image<'static>, architecture: &str, link_set: Option<&str>) {
        let target = self.text_property(COMPILE_TARGET, architecture.as_bytes());
        let mut changed = vec![
            (REQUIREMENTS, [without(&image, REQUIREMENTS, is_left_out), vec![target]].concat()),
            // libsycl copies to such a global through the first image that lists it. That must be the original,
            // which the other back ends can build.
            (GLOBALS, without(&image, GLOBALS, has_image_scope)),
            (IMPORTS, Vec::new()),
        ];
        changed.extend(link_set.map(|name| self.membership(&image, c"uses-virtual-functions-set", name)));
        self.push(image, COPY_TARGET, changed);
    }

    /// A copy that serves only to be linked with the image that names the same set.
    pub fn add_dependency(&mut self, image: Image<'static>, link_set: &str) {
        let changed = vec![
            (REQUIREMENTS, without(&image, REQUIREMENTS, is_left_out)),
            (GLOBALS, without(&image, GLOBALS, has_image_scope)),
            (IMPORTS, Vec::new()),
            (EXPORTS, Vec::new()),
            self.membership(&image, c"virtual-functions-set", link_set),
        ];
        self.push(image, NO_TARGET, changed);
    }

    /// A list counts its images in 16 bits.
    pub fn lists(&self) -> impl Iterator<Item = ImageList<'_>> {
        let stride = (self.words.len() / self.count.max(1)).max(1);
        let lists = self.words.chunks(stride * usize::from(u16::MAX));
        lists.map(move |words| ImageList::of(words, (words.len() / stride) as u16))
    }

    fn membership(&mut self, image: &Image<'static>, role: &'static CStr, link_set: &str) -> ChangedSet {
        let member = self.text_property(role, &[link_set.as_bytes(), b"\0"].concat());
        (VIRTUAL_FUNCTIONS, [image.properties(VIRTUAL_FUNCTIONS), &[member]].concat())
    }

    fn text_property(&mut self, name: &'static CStr, text: &[u8]) -> Property<'static> {
        let value = [&(8 * text.len() as u64).to_le_bytes(), text].concat();
        // SAFETY: the property goes only into this list's descriptors.
        Property::byte_array(name, unsafe { self.keep(value) })
    }

    fn push(&mut self, image: Image<'static>, target: &'static CStr, changed: Vec<ChangedSet>) {
        let is_kept = |set: &&PropertySet| changed.iter().all(|(name, _)| *name != set.name());
        let mut sets = Vec::from_iter(image.property_sets().iter().filter(is_kept).copied());
        // SAFETY: the lists are reached only through the descriptor, which `lists` lends for no longer than `self`.
        let sets = unsafe {
            let changed = changed.into_iter().filter(|(_, properties)| !properties.is_empty());
            sets.extend(changed.map(|(name, properties)| PropertySet::new(name, self.keep(properties))));
            self.keep(sets)
        };
        self.words.extend(image.with(target, sets).words(self.libsycl));
        self.count += 1;
    }

    /// # Safety
    /// The result must not be used once `self` has been dropped.
    unsafe fn keep<T: 'static>(&mut self, items: Vec<T>) -> &'static [T] {
        let (start, length) = (items.as_ptr(), items.len());
        self.storage.push(Box::new(items));
        // SAFETY: moving a vector leaves its items where they are.
        unsafe { slice::from_raw_parts(start, length) }
    }
}

/// A set of properties that a copy has in place of the original's.
type ChangedSet = (&'static CStr, Vec<Property<'static>>);

/// libsycl would hold a kernel's matrices against its own list of shapes for the GPU, and the translator takes more.
fn is_left_out(requirement: &Property) -> bool {
    [COMPILE_TARGET, c"joint_matrix", c"joint_matrix_mad"].contains(&requirement.name())
}

fn without<'a>(image: &Image<'a>, set_name: &CStr, is_dropped: fn(&Property) -> bool) -> Vec<Property<'a>> {
    image.properties(set_name).iter().filter(|property| !is_dropped(property)).copied().collect()
}
