//! What a process prints, kept in a file in memory. Unlike a pipe, that needs no reader meanwhile.

use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::FromRawFd;
use std::os::unix::fs::FileExt;

/// Of a longer log, only the start is read.
const MAX_BYTES: usize = 16 << 10;

pub struct Log(pub File);

impl Log {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the name is a C string, and the descriptor is new.
        unsafe {
            match libc::memfd_create(c"urhip-compiler".as_ptr(), libc::MFD_CLOEXEC) {
                -1 => Err(io::Error::last_os_error()),
                descriptor => Ok(Self(File::from_raw_fd(descriptor))),
            }
        }
    }

    pub fn read(&self) -> Vec<u8> {
        let mut bytes = vec![0; MAX_BYTES];
        let length = self.0.read_at(&mut bytes, 0).unwrap_or(0);
        bytes[..length].trim_ascii_end().into()
    }

    pub fn clear(&self) -> io::Result<()> {
        self.0.set_len(0).and_then(|()| (&self.0).rewind())
    }
}
