//! Reads other crates' generated bindings from their source, and lays their types out as C does.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;

use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Field, FnArg, GenericArgument, Item, Lit, Meta, PathArguments, Signature, Type};

/// cudarc keeps all versions in one file.
const CUDA_FEATURE: &str = "cuda-12090";

use super::parameter::Sizes;

#[derive(Default)]
pub struct Bindings {
    pub name: String,
    pub constants: HashMap<String, i64>,
    functions: HashMap<String, Vec<Type>>,
    types: HashMap<String, Item>,
}

#[derive(Default)]
pub struct Layout {
    pub size: usize,
    align: usize,
    pub offsets: HashMap<String, usize>,
}

pub fn source_of(package: &str) -> PathBuf {
    let cargo = Command::new(env!("CARGO"))
        .args(["metadata", "--format-version=1", "--locked"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    assert!(cargo.status.success(), "{}", String::from_utf8_lossy(&cargo.stderr));
    let metadata: serde_json::Value = serde_json::from_slice(&cargo.stdout).unwrap();
    let found = metadata["packages"].as_array().unwrap().iter().find(|found| found["name"] == package);
    PathBuf::from(found.unwrap()["manifest_path"].as_str().unwrap()).with_file_name("src")
}

fn integer(expression: &Expr) -> Option<i64> {
    match expression {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => number.base10_parse().ok(),
        Expr::Unary(negated) => integer(&negated.expr).map(|number| -number),
        _ => None,
    }
}

fn is_for_other_versions(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| match &attribute.meta {
        Meta::List(list) if list.path.is_ident("cfg") => {
            let condition = list.tokens.to_string();
            condition.contains("cuda-") && !condition.contains(CUDA_FEATURE)
        }
        _ => false,
    })
}

impl Visit<'_> for Bindings {
    fn visit_item(&mut self, item: &Item) {
        let (name, attributes) = match item {
            Item::Struct(item) => (&item.ident, &item.attrs),
            Item::Union(item) => (&item.ident, &item.attrs),
            Item::Enum(item) => (&item.ident, &item.attrs),
            Item::Type(item) => (&item.ident, &item.attrs),
            _ => return visit::visit_item(self, item),
        };
        if !is_for_other_versions(attributes) {
            self.types.insert(name.to_string(), item.clone());
            visit::visit_item(self, item);
        }
    }

    /// `pub use self::X_enum as X`.
    fn visit_use_rename(&mut self, syn::UseRename { ident, rename, .. }: &syn::UseRename) {
        self.types.insert(rename.to_string(), syn::parse_quote!(type #rename = #ident;));
    }

    /// An enumerator's name begins with its type's.
    fn visit_item_const(&mut self, item: &syn::ItemConst) {
        let name = item.ident.to_string();
        let own = last_name(&item.ty).and_then(|kind| name.strip_prefix(&format!("{kind}_")));
        self.constants.extend(integer(&item.expr).map(|value| (own.unwrap_or(&name).into(), value)));
    }

    fn visit_variant(&mut self, variant: &syn::Variant) {
        let value = variant.discriminant.as_ref().and_then(|(_, value)| integer(value));
        self.constants.extend(value.map(|value| (variant.ident.to_string(), value)));
    }

    fn visit_signature(&mut self, signature: &Signature) {
        let types = signature.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(typed) => Some((*typed.ty).clone()),
            FnArg::Receiver(_) => None,
        });
        self.functions.insert(signature.ident.to_string(), types.collect());
    }
}

fn last_name(kind: &Type) -> Option<String> {
    let Type::Path(path) = kind else { return None };
    Some(path.path.segments.last()?.ident.to_string())
}

impl Bindings {
    pub fn read(path: PathBuf) -> Self {
        let mut bindings = Self { name: path.display().to_string(), ..Self::default() };
        bindings.visit_file(&syn::parse_file(&std::fs::read_to_string(path).unwrap()).unwrap());
        bindings
    }

    pub fn parameters(&self, function: &str) -> Option<Vec<Sizes>> {
        let describe = |kind: &Type| match kind {
            Type::Ptr(pointer) => (8, Some(self.layout_of(&pointer.elem).size)),
            _ => (self.layout_of(kind).size, None),
        };
        Some(self.functions.get(function)?.iter().map(describe).collect())
    }

    pub fn layout(&self, name: &str) -> Option<Layout> {
        let scalar = |size| Layout { size, align: size.max(1), ..Layout::default() };
        Some(match name {
            "c_void" => scalar(0),
            "c_char" | "c_uchar" | "u8" | "bool" => scalar(1),
            "c_short" | "c_ushort" | "u16" => scalar(2),
            "c_int" | "c_uint" | "i32" | "u32" | "f32" => scalar(4),
            "c_long" | "c_ulong" | "c_ulonglong" | "u64" | "usize" | "Option" => scalar(8),
            _ => match self.types.get(name)? {
                Item::Struct(item) => self.composite(item.fields.iter(), false),
                Item::Union(item) => self.composite(item.fields.named.iter(), true),
                Item::Type(item) => self.layout_of(&item.ty),
                _ => scalar(4),
            },
        })
    }

    fn layout_of(&self, kind: &Type) -> Layout {
        match kind {
            Type::Array(array) => {
                let element = self.layout_of(&array.elem);
                Layout { size: element.size * integer(&array.len).unwrap() as usize, ..element }
            }
            Type::Path(path) if path.path.segments[0].ident == "__BindgenBitfieldUnit" => {
                let PathArguments::AngleBracketed(storage) = &path.path.segments[0].arguments else {
                    panic!()
                };
                let GenericArgument::Type(storage) = &storage.args[0] else { panic!() };
                self.layout_of(storage)
            }
            _ => {
                let name = last_name(kind).unwrap_or("usize".into());
                self.layout(&name).unwrap_or_else(|| panic!("{} has no type {name}", self.name))
            }
        }
    }

    fn composite<'a>(&self, fields: impl Iterator<Item = &'a Field>, overlaid: bool) -> Layout {
        let mut whole = Layout { align: 1, ..Layout::default() };
        for field in fields {
            let part = self.layout_of(&field.ty);
            let offset = if overlaid { 0 } else { whole.size.next_multiple_of(part.align) };
            whole.offsets.extend(field.ident.as_ref().map(|name| (name.to_string(), offset)));
            (whole.size, whole.align) = (whole.size.max(offset + part.size), whole.align.max(part.align));
        }
        Layout { size: whole.size.next_multiple_of(whole.align), ..whole }
    }
}
