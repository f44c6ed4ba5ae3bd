//! Holds the source to the layers that `docs/maintainers/architecture.md` describes.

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

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Each Rust file under a folder of `src/`, by its path from there, with its text.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let entries =
        fs::read_dir(root().join(folder)).unwrap().map(|entry| folder.join(entry.unwrap().file_name()));
    let read = |path: PathBuf| match path.extension() {
        None => sources(&path),
        Some(ending) if ending == "rs" => {
            vec![(path.clone(), fs::read_to_string(root().join(path)).unwrap())]
        }
        Some(_) => Vec::new(),
    };
    entries.flat_map(read).collect()
}

/// The file's module, and the paths into this crate that it names, all from the crate's root.
fn imports(file: &Path, text: &str) -> (Vec<String>, Vec<Vec<String>>) {
    let name = file.with_extension("");
    let module = Vec::from_iter(
        name.iter().map(|part| part.to_string_lossy().into_owned()).filter(|part| part != "mod"),
    );
    let mut paths = Paths::default();
    paths.visit_file(&syn::parse_file(text).unwrap());
    let resolve = |path: &Vec<String>| match path.iter().take_while(|part| *part == "super").count() {
        0 => (path.first()? == "crate").then(|| path[1..].to_vec()),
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
    for (file, text) in sources(&PathBuf::from_iter(parent)) {
        let (module, named) = imports(&file, &text);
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
    let list = fs::read_to_string(root().join("core/mod.rs")).unwrap();
    let names = list
        .lines()
        .filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'));
    assert_layered(&["core"], &Vec::from_iter(names));
}

#[test]
fn only_the_vendors_own_files_tell_them_apart() {
    for (file, text) in sources(Path::new("")) {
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
