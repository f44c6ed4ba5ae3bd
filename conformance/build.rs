//! Links the tests and the benchmark against the stock loader that `scripts/setup` installs.

fn main() {
    let libraries = concat!(env!("CARGO_MANIFEST_DIR"), "/../.deps/oneapi/lib");
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg={libraries}/libur_loader.so.0");
    println!("cargo::rustc-link-arg=-Wl,-rpath,{libraries}");
}
