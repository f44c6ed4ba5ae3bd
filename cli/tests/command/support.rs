//! A folder outside the checkout to work in, with nothing of this process's environment.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use tempfile::TempDir;
use urhip_conformance::{compile, paths};

pub const ADAPTER: &str = "libur_adapter_hip.so.0";

pub struct Sandbox {
    folder: TempDir,
    urhip: PathBuf,
}

impl Sandbox {
    /// With the product installed in it.
    pub fn new() -> Self {
        Self::installed_at("urhip")
    }

    pub fn installed_at(prefix: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        set_mode(folder.path(), 0o777);
        let urhip = folder.path().join(prefix).join("bin/urhip");
        let sandbox = Self { folder, urhip };
        for (built, place) in [
            ("urhip", "bin/urhip"),
            ("libur_adapter_hip.so", "lib/libur_adapter_hip.so.0"),
            ("liburhip_preload.so", "lib/urhip/liburhip_preload.so"),
            ("liburhip_virtual_gpu.so", "lib/urhip/liburhip_virtual_gpu.so"),
        ] {
            // A file that this process had open for writing could be "busy" in a child that another test forked.
            let mut install = Command::new("install");
            install.arg("-D").arg(paths::product(built)).arg(sandbox.path(prefix).join(place)).succeeds();
        }
        let mut copy = Command::new("cp");
        copy.arg("-R").arg(paths::root().join("include")).arg(sandbox.path(prefix)).succeeds();
        sandbox
    }

    /// Makes a folder of links to the device libraries, but for one.
    pub fn device_libraries(&self, folder: &str, left_out: &str) -> PathBuf {
        let folder = self.make_folder(folder);
        for entry in
            fs::read_dir(paths::installed("device-libs/lib/amdgcn/bitcode")).unwrap().map(Result::unwrap)
        {
            if entry.file_name() != left_out {
                symlink(entry.path(), folder.join(entry.file_name())).unwrap();
            }
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn make_folder(&self, name: &str) -> PathBuf {
        fs::create_dir_all(self.path(name)).unwrap();
        self.path(name)
    }

    pub fn write(&self, name: &str, content: &str) -> PathBuf {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    /// Makes `NAME/lib/` of links to the libraries of an installed prefix, but for some.
    pub fn mirror(&self, name: &str, prefix: &Path, left_out: &[&str]) -> PathBuf {
        let libraries = self.make_folder(&format!("{name}/lib"));
        for entry in fs::read_dir(prefix.join("lib")).unwrap().map(Result::unwrap) {
            if !left_out.iter().any(|start| entry.file_name().to_string_lossy().starts_with(start)) {
                symlink(entry.path(), libraries.join(entry.file_name())).unwrap();
            }
        }
        self.path(name)
    }

    /// Compiles C into a shared library.
    pub fn library(&self, name: &str, source: &str, flags: &[&str]) -> PathBuf {
        let source = self.write(&format!("{name}.c"), source);
        let mut cc = Command::new("cc");
        cc.current_dir(self.path(""))
            .args(["-shared", "-fPIC", "-o", name])
            .arg(source)
            .args(flags)
            .succeeds();
        self.path(name)
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear().env("PATH", "/usr/bin:/bin");
        command.env("HOME", self.path("")).env("ROCM_PATH", paths::rocm());
        command.env("URHIP_VIRTUAL_ARCH", compile::architecture());
        command
    }

    pub fn urhip(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&self.urhip);
        command.args(arguments);
        command
    }
}

pub fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// The demo, compiled to SPIR-V as `scripts/demo` compiles it.
pub fn wave() -> PathBuf {
    compile::sycl(&paths::root().join("examples/wave/one_gpu.cpp"), &["--targets=spirv"])
}

#[derive(Debug)]
pub struct Ended {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

pub trait Checked {
    fn ends(&mut self) -> Ended;

    /// File modes mean nothing to root.
    fn unprivileged(&mut self) -> &mut Self;

    /// Gives the standard output.
    #[track_caller]
    fn succeeds(&mut self) -> String {
        let ended = self.ends();
        assert!(ended.status.success(), "{}\n{}\n{}", ended.status, ended.stdout, ended.stderr);
        ended.stdout
    }

    #[track_caller]
    fn fails_with(&mut self, status: i32, message: &str) {
        let ended = self.ends();
        assert!(ended.status.code() == Some(status) && ended.stderr.contains(message), "{ended:?}");
    }
}

impl Checked for Command {
    fn ends(&mut self) -> Ended {
        let output = self.output().unwrap_or_else(|error| panic!("{self:?}: {error}"));
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        Ended { status: output.status, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    fn unprivileged(&mut self) -> &mut Self {
        const NOBODY: u32 = 65534;
        // SAFETY: `geteuid` has no preconditions.
        if unsafe { libc::geteuid() } == 0 { self.uid(NOBODY).gid(NOBODY) } else { self }
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
