//! What a demangled name says of a function. Matching that, and not the mangled name, hides how releases differ.

use crate::element::Element;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Base {
    Queue,
    Events,
    Long,
    /// One of oneMKL's enumerations of one byte.
    Flag,
    ComputeMode,
    Number(Element),
    /// `value_or_pointer`
    NumberOrPointer(Element),
    Other,
}

/// A parameter's type, without `const` and `&`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    pub base: Base,
    pub pointers: usize,
}

#[derive(Debug)]
pub struct Declaration {
    /// After `oneapi::mkl::` and without template arguments, such as `blas`, `row_major` and `gemm`.
    pub path: Vec<String>,
    /// All that comes before the parameters, with template arguments.
    pub name: String,
    pub parameters: Vec<Type>,
}

fn element(name: &str) -> Option<Element> {
    Some(match name.trim() {
        "signed char" => Element::Int8,
        "int" => Element::Int32,
        "sycl::_V1::detail::half_impl::half" => Element::Half,
        "sycl::_V1::ext::oneapi::bfloat16" => Element::Bfloat16,
        "float" => Element::Float,
        "double" => Element::Double,
        "std::complex<float>" => Element::ComplexFloat,
        "std::complex<double>" => Element::ComplexDouble,
        _ => return None,
    })
}

impl Type {
    fn parse(text: &str) -> Self {
        let bare = text.replace(" const", "").replace('&', "");
        let name = bare.trim().trim_end_matches('*');
        let own = name.strip_prefix("oneapi::mkl::");
        let wrapped =
            own.and_then(|name| element(name.strip_prefix("value_or_pointer<")?.strip_suffix('>')?));
        let base = match (name, own) {
            ("sycl::_V1::queue", _) => Base::Queue,
            ("long", _) => Base::Long,
            _ if name.starts_with("std::vector<sycl::_V1::event,") => Base::Events,
            (_, Some("transpose" | "uplo" | "side" | "diag" | "job" | "jobsvd")) => Base::Flag,
            (_, Some("blas::compute_mode")) => Base::ComputeMode,
            _ => {
                wrapped.map(Base::NumberOrPointer).or(element(name).map(Base::Number)).unwrap_or(Base::Other)
            }
        };
        Self { base, pointers: bare.trim().len() - name.len() }
    }
}

/// Each character, with how many brackets are around it. A bracket counts as inside itself.
fn nested(text: &str) -> impl Iterator<Item = (char, usize)> {
    text.chars().scan(0_usize, |depth, character| {
        *depth += usize::from("<(".contains(character));
        let here = *depth;
        *depth = depth.saturating_sub(usize::from(">)".contains(character)));
        Some((character, here))
    })
}

impl Declaration {
    pub fn parse(text: &str) -> Option<Self> {
        let (name, list) = text.split_at_checked(nested(text).position(|found| found == ('(', 1))?)?;
        let plain =
            String::from_iter(nested(name).filter(|(_, depth)| *depth == 0).map(|(character, _)| character));
        // A template's name has its return type before it.
        let plain = plain.rsplit(' ').next()?;
        let list = list.trim_end_matches(" const").strip_prefix('(')?.strip_suffix(')')?;
        let lines =
            String::from_iter(nested(list).map(|found| if found == (',', 0) { '\n' } else { found.0 }));
        Some(Self {
            path: plain.strip_prefix("oneapi::mkl::")?.split("::").map(String::from).collect(),
            name: name.into(),
            parameters: lines.lines().map(Type::parse).collect(),
        })
    }

    pub fn function(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// Whether it returns a `sycl::event`, through a pointer that comes before its arguments. Those functions take
    /// their dependencies last.
    pub fn returns_event(&self) -> bool {
        self.parameters.last().is_some_and(|last| last.base == Base::Events)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_releases_spellings_of_a_template_are_the_same_function() {
        for last in ["(void*)0", "void*"] {
            let name = format!("long oneapi::mkl::lapack::getrf_scratchpad_size<float, {last}>");
            let declaration =
                Declaration::parse(&format!("{name}(sycl::_V1::queue&, long, long, long)")).unwrap();
            assert_eq!(declaration.path, ["lapack", "getrf_scratchpad_size"]);
            let bases = Vec::from_iter(declaration.parameters.iter().map(|parameter| parameter.base));
            assert_eq!(bases, [Base::Queue, Base::Long, Base::Long, Base::Long]);
        }
    }
}
