use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use libloading::Library;

use super::*;

/// Uses `getpid` through its PLT or GOT, and through initialised data.
const SOURCE: &str = "
    int getpid(void);
    int (*const table[])(void) = {getpid};
    int call(void) { return getpid(); }
    int call_through_data(void) { return (*(int (*const volatile *)(void))table)(); }";

fn build(folder: &Path, flags: &[&str]) -> PathBuf {
    let (source, library) = (folder.join("library.c"), folder.join("library.so"));
    std::fs::write(&source, SOURCE).unwrap();
    let mut command = Command::new("cc");
    command.args(["-shared", "-fPIC", "-Wl,-soname,libexample.so.1"]).args(flags);
    assert!(command.arg(source).arg("-o").arg(&library).status().unwrap().success());
    library
}

fn open(path: &Path) -> Library {
    // SAFETY: the library has no initialiser.
    unsafe { Library::new(path) }.unwrap()
}

fn find(path: &Path) -> Option<Arc<Object>> {
    objects().iter().find(|object| object.path == path).cloned()
}

#[test]
fn the_program_comes_first_and_holds_this_code() {
    let (program, owner) = (objects()[0].clone(), owner_of(find as fn(_) -> _ as usize).unwrap());
    assert!(program.is_program() && program.id == owner.id);
    assert!(is_loaded("libc.so.6") && !is_loaded("libc.so"));
}

#[test]
fn a_library_that_is_opened_again_between_two_walks_has_a_new_id() {
    let folder = tempfile::tempdir().unwrap();
    let (path, before) = (build(folder.path(), &[]), generation());
    let library = open(&path);
    let first = find(&path).unwrap();
    assert!(generation().loads > before.loads);
    assert_eq!((first.name(), &first.needed[..]), ("libexample.so.1", &["libc.so.6".to_owned()][..]));

    drop(library);
    let library = open(&path);
    assert_ne!(find(&path).unwrap().id, first.id);

    drop(library);
    assert!(find(&path).is_none() && first.imports(|_| true).is_empty() && Pinned::new(&first).is_none());
}

#[test]
fn an_import_is_rebound_however_the_library_was_linked() {
    extern "C" fn replacement() -> i32 {
        -7
    }
    for flags in [&["-Wl,-z,lazy,-z,norelro"][..], &["-Wl,-z,now,-z,relro"], &["-fno-plt", "-Wl,-z,relro"]] {
        let folder = tempfile::tempdir().unwrap();
        let path = build(folder.path(), flags);
        let library = open(&path);
        let pinned = Pinned::new(&find(&path).unwrap()).unwrap();
        drop(library);

        let imports = pinned.object.imports(|name| name == c"getpid" || name == c"call");
        assert_eq!(Vec::from_iter(imports.iter().map(|import| &*import.name)), [c"getpid"]);
        // SAFETY: all these functions have one type.
        unsafe {
            pinned.rebind(&imports[0], replacement as *const c_void).unwrap();
            for name in [c"call", c"call_through_data"] {
                let address = pinned.symbol(name).unwrap().as_ptr();
                let call = std::mem::transmute::<*mut c_void, extern "C" fn() -> i32>(address);
                assert_eq!(call(), -7, "{name:?} with {flags:?}");
            }
        }
    }
}
