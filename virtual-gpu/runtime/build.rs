//! Gives the library the name and the symbol version that HIP was linked against.

fn main() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/versions.map");
    println!("cargo::rerun-if-changed=versions.map");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libhsa-runtime64.so.1");
    println!("cargo::rustc-link-arg-cdylib=-Wl,--version-script={script}");
    // Our threads run until the process ends, so the code must stay mapped.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
}
