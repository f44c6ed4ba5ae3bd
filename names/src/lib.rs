//! The names of kernels, for people.
//!
//! A SYCL kernel's symbol is the mangled name of a type: the name that its author gave it, or else its functor or
//! lambda. Libraries wrap that type in templates of their own, up to thousands of characters.

#![forbid(unsafe_code)]

mod libraries;
mod print;
mod tree;

use std::fmt;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// The longest short name, in characters.
pub const MAX_LENGTH: usize = 100;
/// How deep the demangler may recurse. Kokkos's names exceed its default.
const MAX_RECURSION: u32 = 256;
/// Substitutions let a short symbol stand for text of any length. One that passes this many bytes stays mangled.
const MAX_DEMANGLED: usize = 1 << 18;

/// What the kernel's author wrote, such as `wave::Step` or `solve::lambda(int) (Kokkos parallel_for)`.
///
/// The variants that a library makes of one kernel share a name. A symbol that is not mangled is returned as it is.
pub fn short_name(mangled: &str) -> String {
    demangle(mangled).map_or_else(|| mangled.to_owned(), |full| shorten(&full))
}

/// A message, with a short name in place of each kernel's symbol.
pub fn with_short_names(message: &str) -> String {
    let is_in_symbol = |letter: char| letter.is_ascii_alphanumeric() || "_$".contains(letter);
    let shorten = |piece: &str| {
        let word = piece.trim_end_matches(|letter| !is_in_symbol(letter));
        // Any other symbol is a function's or a variable's, which its reader may have to search for.
        let is_kernel = word.starts_with("_ZTS") || word.starts_with("_Z") && word.contains("__sycl_kernel_");
        if is_kernel { short_name(word) + &piece[word.len()..] } else { piece.to_owned() }
    };
    message.split_inclusive(|letter| !is_in_symbol(letter)).map(shorten).collect()
}

/// As [`short_name`], from a name that is already demangled.
pub fn shorten(full: &str) -> String {
    tree::parse(full).map_or_else(|| print::cut(full), |name| print::fitted(&libraries::kernel(&name)))
}

/// The whole demangled name. A symbol that is not mangled is returned as it is.
pub fn full_name(mangled: &str) -> String {
    demangle(mangled).unwrap_or_else(|| mangled.to_owned())
}

fn demangle(symbol: &str) -> Option<String> {
    let demangled = |symbol: &str| {
        let parsed =
            Symbol::new_with_options(symbol, &ParseOptions::default().recursion_limit(MAX_RECURSION));
        let (options, mut text) =
            (DemangleOptions::new().no_return_type().recursion_limit(MAX_RECURSION), BoundedText::default());
        parsed.ok()?.structured_demangle(&mut text, &options).ok()?;
        Some(text.0.trim_start_matches("typeinfo name for ").to_owned())
    };
    // The demangler would also read a plain name, such as `f`, as a type.
    let symbol = symbol.starts_with("_Z").then_some(symbol)?;
    // The SYCL compiler appends this to the variant of a kernel that takes a global offset.
    demangled(symbol).or_else(|| demangled(symbol.strip_suffix("_with_offset")?))
}

#[derive(Default)]
struct BoundedText(String);

impl fmt::Write for BoundedText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_DEMANGLED { Err(fmt::Error) } else { Ok(()) }
    }
}
