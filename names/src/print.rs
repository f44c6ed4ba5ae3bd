//! Writes a kernel's name with as much detail as fits.

use crate::MAX_LENGTH;
use crate::libraries::{Kernel, is_from_library};
use crate::tree::{Name, Part};

/// The most levels of template arguments that are shown.
const MAX_LEVELS: usize = 3;
/// The most types that name one kernel.
const MAX_TYPES: usize = 2;

pub fn fitted(kernel: &Kernel) -> String {
    let mut versions = (0..=MAX_LEVELS).rev().map(|levels| describe(kernel, levels));
    versions.find(|text| text.chars().count() <= MAX_LENGTH).unwrap_or_else(|| cut(&describe(kernel, 0)))
}

/// Leaves out the middle of a text that is too long.
pub fn cut(text: &str) -> String {
    let letters = Vec::from_iter(text.chars());
    if letters.len() <= MAX_LENGTH {
        return text.to_owned();
    }
    let kept = (MAX_LENGTH - "...".len()) / 2;
    String::from_iter(letters[..kept].iter().chain(&['.'; 3]).chain(&letters[letters.len() - kept..]))
}

fn describe(kernel: &Kernel, levels: usize) -> String {
    let mut types = Vec::new();
    for text in kernel.types.iter().map(|name| scoped(name, levels)) {
        if types.len() < MAX_TYPES && !types.contains(&text) {
            types.push(text);
        }
    }
    match (&kernel.algorithm, types.join(", ")) {
        (None, types) => types,
        (Some(algorithm), types) if types.is_empty() => algorithm.clone(),
        (Some(algorithm), types) => format!("{types} ({algorithm})"),
    }
}

/// A user's name keeps its scopes. A library's loses its namespaces.
fn scoped(name: &Name, levels: usize) -> String {
    if is_from_library(name) {
        let class = name.0.iter().position(|part| !part.template_arguments.is_empty());
        // The arguments of a library's templates are mostly defaults that the user never wrote.
        let parts = name.0[class.unwrap_or(name.0.len() - 1)..].iter();
        return Vec::from_iter(parts.map(|each| part(each, levels.min(1)))).join("::");
    }
    let mut parts = Vec::<&Part>::new();
    for (index, each) in name.0.iter().enumerate() {
        let outer = parts.last().filter(|outer| outer.lambda_number.is_some());
        let is_lambdas_body = outer.is_some() && each.word == "operator()";
        // A command group holds one kernel, so it stands for that kernel's lambda.
        let is_groups_kernel = outer.is_some_and(|outer| is_command_group(outer))
            && each.lambda_number == Some("1")
            && index + 1 == name.0.len();
        if !is_lambdas_body && !is_groups_kernel {
            parts.push(each);
        }
    }
    Vec::from_iter(parts.into_iter().map(|each| part(each, levels))).join("::")
}

fn is_command_group(lambda: &Part) -> bool {
    matches!(lambda.parameters.as_deref(), Some([only]) if only.last().word == "handler&")
}

fn part(part: &Part, levels: usize) -> String {
    let list =
        |names: &[Name], levels| Vec::from_iter(names.iter().map(|name| scoped(name, levels))).join(", ");
    // The compiler puts this before the name of a function that is a kernel.
    let word = part.word.trim_start_matches("__sycl_kernel_");
    // The demangler numbers a generic lambda's parameters, as in `auto:2&`.
    let word = match word.strip_prefix("auto:") {
        Some(rest) => format!("auto{}", rest.trim_start_matches(|letter: char| letter.is_ascii_digit())),
        None => word.to_owned(),
    };
    let arguments = match (&part.template_arguments[..], levels) {
        ([], _) => String::new(),
        (_, 0) => "<...>".to_owned(),
        (arguments, _) => format!("<{}>", list(arguments, levels - 1)),
    };
    match (part.lambda_number, &part.parameters) {
        // Lambdas are numbered among those with the same parameters, so the number means nothing without them.
        (Some(number), Some(parameters)) => {
            let parameters = if levels == 0 { "...".to_owned() } else { list(parameters, levels) };
            let number = if number == "1" { String::new() } else { format!("#{number}") };
            format!("lambda({parameters}){number}")
        }
        (_, Some(_)) => word + &arguments,
        (_, None) => word + &arguments + part.suffix,
    }
}
