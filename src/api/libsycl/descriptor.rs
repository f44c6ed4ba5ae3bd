//! The descriptors by which a SYCL binary registers its device images.

use std::ffi::{CStr, c_char};
use std::ops::Range;
use std::{mem, slice};

use crate::loaded::{Libsycl, Object};

const LIST_VERSION: u16 = 1;
const SYCL_KIND: u8 = 4;
const COMPRESSED: u8 = 4;
const BYTE_ARRAY: u32 = 2;

/// A list of `T`, from its start to its end.
#[repr(C)]
pub struct List<T>(*const T, *const T);

impl<T> List<T> {
    pub fn of(items: &[T]) -> Self {
        let Range { start, end } = items.as_ptr_range();
        Self(start, end)
    }

    fn bytes(&self) -> usize {
        self.1.addr().wrapping_sub(self.0.addr())
    }

    fn is_within(&self, object: &Object) -> bool {
        self.bytes() == 0 || self.0.is_aligned() && object.holds(self.0.addr(), self.bytes())
    }

    fn items(&self) -> &[T] {
        if self.bytes() == 0 {
            return &[];
        }
        // SAFETY: a list is reached only through an `Image`, whose maker vouches for it.
        unsafe { slice::from_raw_parts(self.0, self.bytes() / size_of::<T>()) }
    }
}

impl<T> Clone for List<T> {
    fn clone(&self) -> Self {
        Self(self.0, self.1)
    }
}

/// What `__sycl_register_lib` takes.
#[repr(C)]
pub struct ImageList {
    version: u16,
    count: u16,
    images: usize,
    host_entries: [usize; 2],
}

/// An image's descriptor, as version 3 has it. Version 2 has two unused words before the code.
#[repr(C)]
#[derive(Clone)]
pub struct Image {
    version: u16,
    kind: u8,
    format: u8,
    _padding: u32,
    target: *const c_char,
    options: [usize; 2],
    code: List<u8>,
    entries: List<usize>,
    property_sets: List<PropertySet>,
}

const HEAD_WORDS: usize = 4;
const IMAGE_WORDS: usize = size_of::<Image>() / 8;

#[repr(C)]
#[derive(Clone)]
pub struct PropertySet {
    name: *const c_char,
    properties: List<Property>,
}

#[repr(C)]
#[derive(Clone)]
pub struct Property {
    name: *const c_char,
    value: *const u8,
    kind: u32,
    size: u64,
}

/// The version of the descriptors that a libsycl reads.
pub fn version_for(libsycl: Libsycl) -> u16 {
    match libsycl {
        Libsycl::V8 => 2,
        Libsycl::V9 => 3,
    }
}

fn unused_words(version: u16) -> Option<usize> {
    match version {
        2 => Some(2),
        3 => Some(0),
        _ => None,
    }
}

impl ImageList {
    /// `words` has `count` descriptors, from [`Image::write`].
    pub fn of(words: &[usize], count: u16) -> Self {
        Self { version: LIST_VERSION, count, images: words.as_ptr().addr(), host_entries: [0; 2] }
    }

    /// The addresses of the lists in an object. They have no symbols, so this goes by their shape.
    ///
    /// # Safety
    /// The object must be loaded and relocated.
    pub unsafe fn find_all(object: &Object) -> Vec<usize> {
        let last = |segment: &Range<usize>| segment.end.saturating_sub(size_of::<Self>() - 1);
        let places = object
            .data()
            .iter()
            .flat_map(|segment| (segment.start.next_multiple_of(8)..last(segment)).step_by(8));
        let is_list = |address: &usize| {
            // SAFETY: the place is within a readable segment, which other threads may be writing to.
            if unsafe { (*address as *const u16).read_volatile() } != LIST_VERSION {
                return false;
            }
            // SAFETY: as above, and any bits make a list.
            let list = unsafe { (*address as *const Self).read_volatile() };
            let is_plausible = list.count > 0 && list.host_entries == [0; 2] && list.images.is_multiple_of(8);
            // SAFETY: only the object's own memory is read, and an image's pointers are checked before any is followed.
            is_plausible
                && unsafe { list.images(|start, bytes| object.holds(start, bytes)) }
                    .is_some_and(|images| images.iter().all(|image| image.is_within(object)))
        };
        places.filter(is_list).collect()
    }

    /// None if the list or its images have a version that we do not know.
    ///
    /// # Safety
    /// The list must be one that libsycl takes, and its library must stay loaded while the images are used.
    /// `is_readable` may spare the caller the first condition for the descriptors themselves.
    pub unsafe fn images(&self, is_readable: impl Fn(usize, usize) -> bool) -> Option<Vec<Image>> {
        (self.version == LIST_VERSION && self.count > 0 && is_readable(self.images, 2)).then_some(())?;
        // SAFETY: the first descriptor begins with its version.
        let unused = unused_words(unsafe { *(self.images as *const u16) })?;
        let length = (IMAGE_WORDS + unused) * usize::from(self.count);
        is_readable(self.images, 8 * length).then_some(())?;
        // SAFETY: the list has so many descriptors.
        let words = unsafe { slice::from_raw_parts(self.images as *const usize, length) };
        let read = |words: &[usize]| {
            let words =
                std::array::from_fn(|index| words[if index < HEAD_WORDS { index } else { index + unused }]);
            // SAFETY: any bits make a descriptor.
            unsafe { mem::transmute::<[usize; IMAGE_WORDS], Image>(words) }
        };
        Some(words.chunks(IMAGE_WORDS + unused).map(read).collect())
    }
}

impl Image {
    fn is_within(&self, object: &Object) -> bool {
        self.kind == SYCL_KIND
            && object.holds(self.target.addr(), 1)
            && self.code.bytes() > 0
            && self.code.is_within(object)
            && self.entries.is_within(object)
            && self.property_sets.is_within(object)
    }

    pub fn version(&self) -> u16 {
        self.version
    }

    pub fn target(&self) -> &CStr {
        // SAFETY: an image's target is a C string.
        unsafe { CStr::from_ptr(self.target) }
    }

    pub fn address(&self) -> usize {
        self.code.0.addr()
    }

    /// None if only libsycl can read it.
    pub fn code(&self) -> Option<&[u8]> {
        (self.format != COMPRESSED).then(|| self.code.items())
    }

    pub fn kernel_names(&self) -> impl Iterator<Item = &CStr> {
        // LLVM's older entry has four words, and the name second. Its newer one has seven, the name fourth, and a
        // version of 1 in the second, where no address can be 1 in its low half and 0 or a small kind above that.
        let words = self.entries.items();
        let is_newer = words.get(1).is_some_and(|second| *second as u16 == 1 && second >> 16 < 32);
        let (stride, place) = if is_newer { (7, 3) } else { (4, 1) };
        // SAFETY: an entry's name is a C string.
        words.chunks_exact(stride).map(move |entry| unsafe { CStr::from_ptr(entry[place] as *const c_char) })
    }

    pub fn property_sets(&self) -> &[PropertySet] {
        self.property_sets.items()
    }

    /// Appends the descriptor in its own version's layout, with another target and other properties.
    pub fn write(&self, target: &'static CStr, property_sets: &[PropertySet], words: &mut Vec<usize>) {
        let changed =
            Self { target: target.as_ptr(), property_sets: List::of(property_sets), ..self.clone() };
        // SAFETY: a descriptor has no padding that is not a field.
        let own = unsafe { mem::transmute::<Self, [usize; IMAGE_WORDS]>(changed) };
        let unused = std::iter::repeat_n(&0, unused_words(self.version).unwrap_or(0));
        words.extend(own[..HEAD_WORDS].iter().chain(unused).chain(&own[HEAD_WORDS..]));
    }
}

impl PropertySet {
    pub fn new(name: &CStr, properties: &[Property]) -> Self {
        Self { name: name.as_ptr(), properties: List::of(properties) }
    }

    pub fn name(&self) -> &CStr {
        // SAFETY: a set's name is a C string.
        unsafe { CStr::from_ptr(self.name) }
    }

    pub fn properties(&self) -> &[Property] {
        self.properties.items()
    }
}

impl Property {
    /// The value is a length in bits, in 8 bytes, and then the bytes.
    pub fn byte_array(name: &'static CStr, value: &[u8]) -> Self {
        Self { name: name.as_ptr(), value: value.as_ptr(), kind: BYTE_ARRAY, size: value.len() as u64 }
    }

    pub fn name(&self) -> &CStr {
        // SAFETY: a property's name is a C string.
        unsafe { CStr::from_ptr(self.name) }
    }

    /// A byte array's bytes, after its length.
    pub fn bytes(&self) -> &[u8] {
        if self.kind != BYTE_ARRAY || self.size < 8 {
            return &[];
        }
        // SAFETY: a byte array has its size.
        unsafe { &slice::from_raw_parts(self.value, self.size as usize)[8..] }
    }
}
