//! Functions in LLVM IR that translated kernels call, and the declarations of those that others define.
//!
//! The `.ll` files hold one definition to a paragraph. A paragraph is a template if parts of its name begin with `$`:
//! `@urhip.scan.$OP.$S` serves `urhip.scan.add.i32`. Wherever `$S` stands for a type's suffix, such as `f32`, `$T`
//! stands for the type. `$WAVE` and `$SIZE` are the sizes of a wave and a sub-group.

use std::collections::BTreeMap;
use std::sync::LazyLock;

const FILES: [&str; 4] = [
    include_str!("basics.ll"),
    include_str!("lanes.ll"),
    include_str!("groups.ll"),
    include_str!("printing.ll"),
];

/// Each paragraph without its comments, after the parts of its name.
static PARAGRAPHS: LazyLock<Vec<(Vec<&str>, &str)>> = LazyLock::new(|| {
    let paragraphs = FILES.iter().flat_map(|file| file.split("\n\n")).map(|mut text| {
        while text.starts_with(';') {
            text = text.split_once('\n').map_or("", |(_, rest)| rest);
        }
        text.trim_end()
    });
    paragraphs.filter_map(|text| Some((symbols(text).next()?.split('.').collect(), text))).collect()
});

pub struct Runtime {
    wave_size: String,
    sub_group_size: String,
    /// By name.
    used: BTreeMap<String, String>,
}

impl Runtime {
    pub fn new(wave_size: u32, sub_group_size: u32) -> Self {
        Self {
            wave_size: wave_size.to_string(),
            sub_group_size: sub_group_size.to_string(),
            used: BTreeMap::new(),
        }
    }

    /// Adds the paragraph of this name with all that it refers to. If there is none, adds `declaration`.
    pub fn require(&mut self, name: &str, declaration: impl FnOnce() -> String) {
        if self.used.contains_key(name) {
            return;
        }
        let Some(text) = self.instantiate(name) else {
            self.used.insert(name.into(), declaration());
            return;
        };
        self.used.insert(name.into(), text.clone());
        for symbol in symbols(&text) {
            // A type that has no paragraph leaves its symbol undefined, and LLVM names it.
            self.require(symbol, String::new as fn() -> String);
        }
    }

    /// The first paragraph that fits the name.
    fn instantiate(&self, name: &str) -> Option<String> {
        let parts = Vec::from_iter(name.split('.'));
        let fits = |pattern: &[&str]| {
            pattern.len() == parts.len()
                && pattern.iter().zip(&parts).all(|(own, part)| own == part || own.starts_with('$'))
        };
        let (pattern, template) = PARAGRAPHS.iter().find(|(pattern, _)| fits(pattern))?;
        let mut text = template.replace("$WAVE", &self.wave_size).replace("$SIZE", &self.sub_group_size);
        for (parameter, part) in pattern.iter().zip(parts).filter(|(own, _)| own.starts_with('$')) {
            text = text.replace(parameter, part);
            if *parameter == "$S" {
                text = text.replace("$T", &type_of_suffix(part));
            }
        }
        Some(text + "\n")
    }

    pub fn calls_device_libraries(&self) -> bool {
        self.used.keys().any(|name| name.starts_with("__oc"))
    }

    pub fn text(&self) -> impl Iterator<Item = &str> {
        self.used.values().map(String::as_str)
    }
}

/// The names that follow an `@`.
fn symbols(text: &str) -> impl Iterator<Item = &str> {
    let is_outside = |letter: char| !letter.is_ascii_alphanumeric() && !"._$".contains(letter);
    text.split('@').skip(1).filter_map(move |rest| rest.split(is_outside).next())
}

fn type_of_suffix(suffix: &str) -> String {
    if let Some(vector) = suffix.strip_prefix('v') {
        let (width, component) = vector.split_at(vector.find(char::is_alphabetic).unwrap_or(0));
        return format!("<{width} x {}>", type_of_suffix(component));
    }
    match suffix {
        "f16" => "half",
        "bf16" => "bfloat",
        "f32" => "float",
        "f64" => "double",
        integer => integer,
    }
    .into()
}
