//! The descriptors by which a SYCL binary registers its device images. `'a` is the life of all that one points to.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::ops::Range;
use std::{io, mem, ptr, slice};

use crate::loaded::{Libsycl, Object, Pinned};

const LIST_VERSION: u16 = 1;
const SYCL_KIND: u8 = 4;
const COMPRESSED: u8 = 4;
const BYTE_ARRAY: u32 = 2;

/// A C string.
#[repr(transparent)]
#[derive(Clone, Copy)]
struct Text<'a>(*const c_char, PhantomData<&'a CStr>);

/// A list of `T`, from its start to its end.
#[repr(C)]
#[derive(Clone, Copy)]
struct List<'a, T>(*const T, *const T, PhantomData<&'a [T]>);

/// What `__sycl_register_lib` takes.
#[repr(C)]
pub struct ImageList<'a> {
    version: u16,
    count: u16,
    images: *const usize,
    host_entries: [usize; 2],
    life: PhantomData<&'a [usize]>,
}

/// An image's descriptor, as version 3 has it. Version 2 has two unused words before the code.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Image<'a> {
    version: u16,
    kind: u8,
    format: u8,
    _padding: u32,
    target: Text<'a>,
    options: [usize; 2],
    code: List<'a, u8>,
    entries: List<'a, *const c_char>,
    property_sets: List<'a, PropertySet<'a>>,
}

// SAFETY: all that it points to is constant.
unsafe impl Send for Image<'_> {}

/// An image, and where its library has the descriptor.
pub struct Original<'a> {
    pub image: Image<'a>,
    address: usize,
}

const HEAD_WORDS: usize = 4;
const IMAGE_WORDS: usize = size_of::<Image>() / 8;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct PropertySet<'a> {
    name: Text<'a>,
    properties: List<'a, Property<'a>>,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Property<'a> {
    name: Text<'a>,
    value: *const u8,
    kind: u32,
    size: u64,
}

/// The version of the descriptors that a libsycl reads.
fn version_for(libsycl: Libsycl) -> u16 {
    match libsycl {
        Libsycl::V8 => 2,
        Libsycl::V9 => 3,
    }
}

fn unused_words(version: u16) -> usize {
    if version == 2 { 2 } else { 0 }
}

/// A library's images, in the order of its data, which is the order in which it registers them. Their
/// lists have no symbols, so this goes by their shape.
///
/// # Safety
/// The library must stay loaded for `'a`.
pub unsafe fn find_all<'a>(library: &Pinned) -> Vec<Original<'a>> {
    let object = &*library.object;
    let places = object.data().iter().flat_map(|segment| {
        (segment.start.next_multiple_of(8)..segment.end.saturating_sub(size_of::<ImageList>() - 1)).step_by(8)
    });
    let read = |address: usize| {
        // SAFETY: the place is within a readable segment, which other threads may be writing to.
        (unsafe { ptr::with_exposed_provenance::<u16>(address).read_volatile() } == LIST_VERSION)
            .then_some(())?;
        // SAFETY: as above, and any bits make a list.
        unsafe { ptr::with_exposed_provenance::<ImageList>(address).read_volatile().images(object) }
    };
    places.filter_map(read).flatten().collect()
}

impl<'a> Text<'a> {
    fn of(text: &'a CStr) -> Self {
        Self(text.as_ptr(), PhantomData)
    }

    fn get(self) -> &'a CStr {
        // SAFETY: a descriptor's names are C strings.
        unsafe { CStr::from_ptr(self.0) }
    }
}

impl<'a, T> List<'a, T> {
    fn of(items: &'a [T]) -> Self {
        let Range { start, end } = items.as_ptr_range();
        Self(start, end, PhantomData)
    }

    fn bytes(&self) -> usize {
        self.1.addr().wrapping_sub(self.0.addr())
    }

    fn is_within(&self, object: &Object) -> bool {
        self.bytes() == 0 || self.0.is_aligned() && object.holds(self.0.addr(), self.bytes())
    }

    fn items(&self) -> &'a [T] {
        if self.bytes() == 0 {
            return &[];
        }
        // SAFETY: a list was made of a slice, or belongs to an image that `find_all` found.
        unsafe { slice::from_raw_parts(self.0, self.bytes() / size_of::<T>()) }
    }
}

impl<'a> ImageList<'a> {
    /// `words` has `count` descriptors, from [`Image::words`].
    pub fn of(words: &'a [usize], count: u16) -> Self {
        Self { version: LIST_VERSION, count, images: words.as_ptr(), host_entries: [0; 2], life: PhantomData }
    }

    /// None unless this is a list of images of a version that we know, which all lie within the object.
    ///
    /// # Safety
    /// The object must stay loaded for `'a`.
    unsafe fn images(&self, object: &Object) -> Option<Vec<Original<'a>>> {
        let count = usize::from(self.count);
        let is_plausible = count > 0 && self.host_entries == [0; 2] && self.images.is_aligned();
        (is_plausible && object.holds(self.images.addr(), 2)).then_some(())?;
        // SAFETY: these two bytes are within the object.
        let version = unsafe { self.images.cast::<u16>().read_volatile() };
        let (unused, stride) = (unused_words(version), IMAGE_WORDS + unused_words(version));
        (matches!(version, 2 | 3) && object.holds(self.images.addr(), 8 * stride * count)).then_some(())?;
        let read = |first: *const usize| {
            let place = |index| first.wrapping_add(if index < HEAD_WORDS { index } else { index + unused });
            // SAFETY: the words are within the object. Any bits make a descriptor, whose pointers are checked below.
            let image = unsafe {
                let words = std::array::from_fn(|index| place(index).read_volatile());
                mem::transmute::<[usize; IMAGE_WORDS], Image>(words)
            };
            (image.version == version && image.is_within(object))
                .then_some(Original { image, address: first.addr() })
        };
        (0..count).map(|index| read(self.images.wrapping_add(index * stride))).collect()
    }
}

impl Original<'_> {
    /// Changes the library's own descriptor, which libsycl reads each time that it chooses an image.
    pub fn set_target(&self, library: &Pinned, target: &'static CStr) -> io::Result<()> {
        // SAFETY: the word is the address of a C string.
        unsafe {
            library.store(self.address + mem::offset_of!(Image, target), target.as_ptr().expose_provenance())
        }
    }

    /// Makes the code of the library's own descriptor end where it starts.
    pub fn remove_code(&self, library: &Pinned) -> io::Result<()> {
        let code = self.address + mem::offset_of!(Image, code) + 8 * unused_words(self.image.version);
        // SAFETY: the word is the end of a list of bytes.
        unsafe { library.store(code + 8, self.image.code.0.expose_provenance()) }
    }
}

impl<'a> Image<'a> {
    fn is_within(&self, object: &Object) -> bool {
        self.kind == SYCL_KIND
            && object.holds(self.target.0.addr(), 1)
            && self.code.bytes() > 0
            && self.code.is_within(object)
            && self.entries.is_within(object)
            && self.property_sets.is_within(object)
    }

    pub fn target(&self) -> &'a CStr {
        self.target.get()
    }

    /// None if only libsycl can read it.
    pub fn code(&self) -> Option<&'a [u8]> {
        (self.format != COMPRESSED).then(|| self.code.items())
    }

    /// Its kernels, and the functions that it exports.
    pub fn entry_names(&self) -> impl Iterator<Item = &'a CStr> + use<'a> {
        // LLVM's older entry has four words, and the name second. Its newer one has seven, the name fourth, and a
        // version of 1 in the second, where no address can be 1 in its low half and 0 or a small kind above that.
        let words = self.entries.items();
        let is_newer =
            words.get(1).is_some_and(|second| second.addr() as u16 == 1 && second.addr() >> 16 < 32);
        let (stride, place) = if is_newer { (7, 3) } else { (4, 1) };
        words.chunks_exact(stride).map(move |entry| Text(entry[place], PhantomData).get())
    }

    pub fn property_sets(&self) -> &'a [PropertySet<'a>] {
        self.property_sets.items()
    }

    pub fn properties(&self, set_name: &CStr) -> &'a [Property<'a>] {
        let set = self.property_sets().iter().find(|set| set.name() == set_name);
        set.map_or(&[], |set| set.properties.items())
    }

    /// The same code and entries, with another target and other properties.
    pub fn with(self, target: &'a CStr, property_sets: &'a [PropertySet<'a>]) -> Self {
        Self { target: Text::of(target), property_sets: List::of(property_sets), ..self }
    }

    /// The descriptor as that libsycl reads it.
    pub fn words(mut self, libsycl: Libsycl) -> Vec<usize> {
        self.version = version_for(libsycl);
        // SAFETY: a descriptor has no padding that is not a field.
        let own = unsafe { mem::transmute::<Self, [*const u8; IMAGE_WORDS]>(self) };
        let own = own.map(|word| word.expose_provenance());
        [&own[..HEAD_WORDS], &[0; 2][..unused_words(self.version)], &own[HEAD_WORDS..]].concat()
    }
}

impl<'a> PropertySet<'a> {
    pub fn new(name: &'a CStr, properties: &'a [Property<'a>]) -> Self {
        Self { name: Text::of(name), properties: List::of(properties) }
    }

    pub fn name(&self) -> &'a CStr {
        self.name.get()
    }
}

impl<'a> Property<'a> {
    /// The value is a length in bits, in 8 bytes, and then the bytes.
    pub fn byte_array(name: &'a CStr, value: &'a [u8]) -> Self {
        Self { name: Text::of(name), value: value.as_ptr(), kind: BYTE_ARRAY, size: value.len() as u64 }
    }

    pub fn name(&self) -> &'a CStr {
        self.name.get()
    }

    /// A byte array's bytes, after its length.
    pub fn bytes(&self) -> &'a [u8] {
        if self.kind != BYTE_ARRAY || self.size < 8 {
            return &[];
        }
        // SAFETY: a byte array has its size.
        unsafe { &slice::from_raw_parts(self.value, self.size as usize)[8..] }
    }
}
