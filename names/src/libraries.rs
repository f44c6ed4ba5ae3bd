//! Finds the user's own types inside the templates of libsycl, Kokkos and oneDPL.

use crate::tree::{Name, Part};

const LIBRARY_NAMESPACES: [&str; 5] = ["sycl", "Kokkos", "oneapi", "std", "__gnu_cxx"];
const BUILT_IN_TYPES: &str = "auto bool char char8_t char16_t char32_t const decltype double false float half int long \
    short signed true unsigned void volatile wchar_t _Float16 __int128";

pub struct Kernel<'a> {
    /// Its name, functor or lambda, and then any other types of the user's that set it apart.
    pub types: Vec<&'a Name<'a>>,
    /// What a library does with them.
    pub algorithm: Option<String>,
}

pub fn is_from_library(name: &Name) -> bool {
    name.0.len() > 1 && LIBRARY_NAMESPACES.contains(&name.first().word)
}

pub fn kernel<'a>(name: &'a Name<'a>) -> Kernel<'a> {
    let as_it_is = || Kernel { types: vec![name], algorithm: None };
    if !is_from_library(name) {
        return as_it_is();
    }
    // Before this part there are only namespaces.
    let class = name.0.iter().find(|part| !part.template_arguments.is_empty() || part.parameters.is_some());
    let class = class.unwrap_or(name.last());
    match (name.first().word, class.word, &class.template_arguments[..]) {
        // libsycl's variants of a kernel for a range that it has rounded up.
        ("sycl", "RoundedRangeKernel" | "RoundedRangeKernelWithKH" | "__pf_kernel_wrapper", [.., inner]) => {
            kernel(inner)
        }
        // oneDPL makes a name unique by appending the characters of another.
        ("oneapi", "__composite", [inner, ..]) => kernel(inner),
        ("sycl", ..)
            if name.0.iter().any(|part| part.word.to_lowercase().starts_with("redu"))
                || class.word.contains("Reduction") =>
        {
            // The kernel comes after the reductions, whose operations and values may be the user's too.
            let mut types = Vec::new();
            add_users_types(name, &|name| !name.last().word.starts_with("reduction_impl"), &mut types);
            Kernel { types, algorithm: Some("SYCL reduction".into()) }
        }
        ("Kokkos", word, _) if word.contains("Parallel") => kokkos(class).unwrap_or_else(as_it_is),
        (namespace, word, _) => {
            let library = match namespace {
                "sycl" => "SYCL",
                "oneapi" if name.0[1].word == "dpl" => "oneDPL",
                "oneapi" => "oneAPI",
                other => other,
            };
            let word =
                word.trim_start_matches('_').trim_end_matches("_submitter").trim_end_matches("_kernel");
            let mut types = Vec::new();
            add_users_types(name, &|_| true, &mut types);
            Kernel { types, algorithm: Some(format!("{library} {word}")) }
        }
    }
}

/// Kokkos's templates take the functor and then the policy, which may name a tag that selects one of its operators.
fn kokkos<'a>(class: &'a Part<'a>) -> Option<Kernel<'a>> {
    let patterns = [("ParallelFor", "for"), ("ParallelReduce", "reduce"), ("ParallelScan", "scan")];
    let (_, pattern) = patterns.into_iter().find(|(word, _)| class.word.contains(word))?;
    let mut functor = class.template_arguments.first()?;
    while matches!(functor.last().word, "SYCLFunctionWrapper" | "CombinedFunctorReducer") {
        functor = functor.last().template_arguments.first()?;
    }
    let mut types = vec![functor];
    for policy in class.template_arguments.iter().filter(|argument| argument.last().word.ends_with("Policy"))
    {
        types.extend(policy.template_arguments().filter(|argument| is_users(argument)));
    }
    Some(Kernel { types, algorithm: Some(format!("Kokkos parallel_{pattern}")) })
}

/// Searches the template arguments of a library's type, and of those of its types within that `enters` accepts.
fn add_users_types<'a>(name: &'a Name<'a>, enters: &dyn Fn(&Name) -> bool, types: &mut Vec<&'a Name<'a>>) {
    for argument in name.template_arguments() {
        if is_users(argument) {
            types.push(argument);
        } else if enters(argument) {
            add_users_types(argument, enters, types);
        }
    }
}

fn is_users(name: &Name) -> bool {
    let mut words = name.first().word.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let word = words.next().unwrap_or_default();
    !is_from_library(name)
        && word.starts_with(|letter: char| !letter.is_ascii_digit())
        && !BUILT_IN_TYPES.split_whitespace().any(|built_in| built_in == word)
}
