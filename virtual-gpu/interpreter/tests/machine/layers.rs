//! The crate's modules have an order, and each uses only those before it.

use std::path::Path;

/// From the bottom up. Modules on one line do not use each other.
const LAYERS: [&[&str]; 8] = [
    &["clock", "fault", "lanes", "memory", "real", "target", "wave_sync"],
    &["pieces"],
    &["observer", "wave"],
    &["image"],
    &["instruction"],
    &["decode", "ops"],
    &["program"],
    &["schedule"],
];

fn code_of(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| code_of(&entry.unwrap().path())).collect(),
        Err(_) => std::fs::read_to_string(path.with_extension("rs")).unwrap_or_default(),
    }
}

#[test]
fn each_module_uses_only_lower_ones() {
    for (height, layer) in LAYERS.iter().enumerate() {
        for module in *layer {
            let code = code_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module));
            assert!(!code.is_empty(), "{module}");
            for path in code.split("use crate::").skip(1) {
                let used = path.split([':', ';']).next().unwrap();
                assert!(used == *module || LAYERS[..height].concat().contains(&used), "{module} uses {used}");
            }
        }
    }
}
