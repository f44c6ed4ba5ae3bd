//! Holds the source to the layers that `docs/maintainers/architecture.md` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};

/// Every path that a file names, in `use` items and elsewhere.
#[derive(Default)]
struct Paths(Vec<Vec<String>>);

impl Paths {
    fn add_tree(&mut self, prefix: &[String], tree: &syn::UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            syn::UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            syn::UseTree::Group(group) => group.items.iter().for_each(|tree| self.add_tree(prefix, tree)),
            syn::UseTree::Name(name) => self.0.push(with(&name.ident)),
            syn::UseTree::Rename(name) => self.0.push(with(&name.ident)),
            syn::UseTree::Glob(_) => self.0.push(prefix.into()),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    /// `pub(super)` uses nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }
}

/// The folders of two crates' sources.
const ADAPTER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
const VIRTUAL_GPU: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/virtual-gpu/runtime/src");

/// Each Rust file under a folder of `root`, by its path from there, with its text.
fn sources(root: &str, folder: &Path) -> Vec<(PathBuf, String)> {
    let entries = fs::read_dir(Path::new(root).join(folder))
        .unwrap()
        .map(|entry| folder.join(entry.unwrap().file_name()));
    let read = |path: PathBuf| match path.extension() {
        None => sources(root, &path),
        Some(ending) if ending == "rs" => {
            vec![(path.clone(), fs::read_to_string(Path::new(root).join(path)).unwrap())]
        }
        Some(_) => Vec::new(),
    };
    entries.flat_map(read).collect()
}

/// The file's module, and the paths into this crate that it names, all from the crate's root.
fn imports(file: &Path, syntax: &syn::File, children: &BTreeSet<String>) -> (Vec<String>, Vec<Vec<String>>) {
    let name = file.with_extension("");
    let module = Vec::from_iter(
        name.iter().map(|part| part.to_string_lossy().into_owned()).filter(|part| part != "mod"),
    );
    let mut paths = Paths::default();
    paths.visit_file(syntax);
    let resolve = |path: &Vec<String>| match path.iter().take_while(|part| *part == "super").count() {
        0 if path.first()? == "self" => Some([&module[..], &path[1..]].concat()),
        0 if path.len() > 1 && children.contains(&path[0]) => Some([&module[..], path].concat()),
        0 => (path[0] == "crate").then(|| path[1..].to_vec()),
        up => Some([&module[..module.len().saturating_sub(up)], &path[up..]].concat()),
    };
    let named = paths.0.iter().filter_map(resolve).collect();
    (module, named)
}

/// Checks that the modules in `parent` use only those before them in `order`.
fn assert_layered(parent: &[&str], order: &[&str]) {
    let layer = |path: &[String]| {
        let name = path
            .get(parent.len())
            .filter(|_| path.iter().zip(parent).all(|(part, expected)| part == expected))?;
        order.iter().position(|layer| layer == name)
    };
    let mut downward = 0;
    for (file, text) in sources(ADAPTER, &PathBuf::from_iter(parent)) {
        let (module, named) = imports(&file, &syn::parse_file(&text).unwrap(), &BTreeSet::new());
        let Some(own) = layer(&module) else { continue };
        for used in named.iter().filter_map(|path| layer(path)) {
            assert!(used <= own, "{} uses `{}`, which is a higher layer", file.display(), order[used]);
            downward += usize::from(used < own);
        }
    }
    assert!(downward > order.len(), "the imports were not found");
}

#[test]
fn a_call_goes_one_way_from_api_through_core_to_hip() {
    assert_layered(&[], &["loaded", "hip", "core", "api"]);
}

#[test]
fn each_module_of_core_uses_only_those_that_are_listed_before_it() {
    let list = fs::read_to_string(Path::new(ADAPTER).join("core/mod.rs")).unwrap();
    let names = list
        .lines()
        .filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'));
    assert_layered(&["core"], &Vec::from_iter(names));
}

/// For each module, the names that it passes on from elsewhere, with their paths from the crate's root.
type Exports = BTreeMap<Vec<String>, Vec<Vec<String>>>;

/// The module that defines what a path names.
fn definer(exports: &Exports, path: &[String]) -> Vec<String> {
    let length = (0..=path.len()).rfind(|length| exports.contains_key(&path[..*length])).unwrap_or(0);
    let (module, name) = (&path[..length], path.get(length));
    let passed_on = exports
        .get(module)
        .and_then(|all| all.iter().find(|export| export.last() == name && *export != path));
    passed_on.map_or_else(|| module.to_vec(), |export| definer(exports, export))
}

#[test]
fn no_file_uses_one_that_uses_it() {
    assert_no_circles(ADAPTER);
}

#[test]
fn no_file_of_the_virtual_gpus_runtime_uses_one_that_uses_it() {
    assert_no_circles(VIRTUAL_GPU);
}

fn assert_no_circles(root: &str) {
    let is_test = |file: &Path| {
        file.iter().any(|part| part == "tests" || part == "tests.rs") || file.starts_with("hip/declarations")
    };
    let (mut exports, mut named) = (Exports::new(), Vec::new());
    for (file, text) in
        sources(root, Path::new("")).into_iter().filter(|(file, _)| !is_test(file) && file != "lib.rs")
    {
        let mut syntax = syn::parse_file(&text).unwrap();
        syntax.items.retain(|item| !matches!(item, syn::Item::Mod(inner) if inner.ident == "tests"));
        let children = syntax.items.iter().filter_map(|item| {
            if let syn::Item::Mod(child) = item { Some(child.ident.to_string()) } else { None }
        });
        let children = BTreeSet::from_iter(children);
        let paths = |items: Vec<syn::Item>| imports(&file, &syn::File { items, ..syntax.clone() }, &children);
        let is_export = |item: &syn::Item| matches!(item, syn::Item::Use(item) if !matches!(item.vis, syn::Visibility::Inherited));
        let (passed_on, own) = syntax.items.iter().cloned().partition(is_export);
        let (module, passed_on) = paths(passed_on);
        exports.insert(module, passed_on);
        named.push(paths(own));
    }
    let uses = BTreeMap::from_iter(named.iter().map(|(module, paths)| {
        (
            module,
            BTreeSet::from_iter(
                paths.iter().map(|path| definer(&exports, path)).filter(|used| used != module),
            ),
        )
    }));
    assert!(uses.values().map(BTreeSet::len).sum::<usize>() > 2 * uses.len(), "the imports were not found");
    let reaches_itself = |start: &Vec<String>| {
        let (mut seen, mut open) = (BTreeSet::new(), Vec::from_iter(&uses[start]));
        while let Some(module) = open.pop() {
            open.extend(uses.get(module).filter(|_| seen.insert(module)).into_iter().flatten());
        }
        seen.contains(start)
    };
    let in_circles =
        Vec::from_iter(uses.keys().filter(|module| reaches_itself(module)).map(|module| module.join("::")));
    assert!(in_circles.is_empty(), "these use one another: {in_circles:#?}");
}

#[test]
fn only_the_vendors_own_files_tell_them_apart() {
    for (file, text) in sources(ADAPTER, Path::new("")) {
        let is_exempt =
            ["hip/vendor", "hip/declarations", "layers.rs"].iter().any(|place| file.starts_with(place));
        let code = text.split("#[cfg(test)]\nmod tests").next().unwrap();
        assert!(
            is_exempt || !code.contains("Vendor::Amd") && !code.contains("Vendor::Nvidia"),
            "{}",
            file.display()
        );
    }
}
