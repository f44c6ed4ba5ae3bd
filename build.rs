fn main() {
    // The adapter leaves handlers and threads behind, and HIP does not survive being unloaded.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // The adapter is also the program that runs the compiler.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--entry=urhip_compiler_entry");
    println!("cargo::rerun-if-changed=build.rs");
}
