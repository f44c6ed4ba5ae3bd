fn main() {
    // The adapter leaves handlers and threads behind, and HIP does not survive being unloaded.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
