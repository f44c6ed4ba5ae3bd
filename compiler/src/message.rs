//! What a program, the compiler's process and its worker send each other. A message is a list of byte strings.
//!
//! `UnixStream` writes with `MSG_NOSIGNAL`, so a reader that has gone is an error and not a `SIGPIPE`.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::cache::Cache;
use crate::comgr::Job;

pub struct Request {
    pub job: Job,
    pub input: Vec<u8>,
    pub key: String,
    pub cache: Option<Cache>,
    /// Where temporary files may go.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Compiled,
    /// Another process put it into the cache.
    Found,
    Failed,
    /// The machine lacked something.
    CutShort,
    TimedOut,
    Signal(i32),
}

pub struct Answer {
    pub ending: Ending,
    /// The code, or else the log.
    pub bytes: Vec<u8>,
}

impl Request {
    pub fn send(&self, socket: &UnixStream) -> io::Result<()> {
        let (root, bound) = self.cache.as_ref().map_or((Path::new(""), 0), Cache::place_and_bound);
        let folder = self.folder.as_deref().unwrap_or(Path::new(""));
        let [root, folder] = [root, folder].map(|path| path.as_os_str().as_bytes());
        let Job { isa, options, wants_assembly } = &self.job;
        let (options, product) = (options.join("\n"), [u8::from(*wants_assembly)]);
        let [isa, options, key] = [isa, &options, &self.key].map(String::as_bytes);
        send(socket, [isa, options, &product, &self.input, key, root, &bound.to_le_bytes(), folder])
    }

    pub fn receive(socket: &UnixStream) -> io::Result<Self> {
        let [isa, options, product, input, key, root, bound, folder] = receive(socket)?;
        let [isa, options, key] = [isa, options, key].map(|text| String::from_utf8_lossy(&text).into_owned());
        let path = |bytes: Vec<u8>| (!bytes.is_empty()).then(|| PathBuf::from(OsString::from_vec(bytes)));
        let bound = bound.try_into().map_or(0, u64::from_le_bytes);
        let job =
            Job { isa, options: options.lines().map(String::from).collect(), wants_assembly: product == [1] };
        let cache = path(root).and_then(|root| Cache::open(root, bound).ok());
        Ok(Self { job, input, key, cache, folder: path(folder) })
    }
}

impl Answer {
    pub fn send(&self, socket: &UnixStream) -> io::Result<()> {
        let ending = match self.ending {
            Ending::Compiled => [0, 0],
            Ending::Found => [1, 0],
            Ending::Failed => [2, 0],
            Ending::CutShort => [3, 0],
            Ending::TimedOut => [4, 0],
            Ending::Signal(signal) => [5, signal as u8],
        };
        send(socket, [&ending, &self.bytes])
    }

    pub fn receive(socket: &UnixStream) -> io::Result<Self> {
        let [ending, bytes] = receive(socket)?;
        let ending = match ending[..] {
            [0, _] => Ending::Compiled,
            [1, _] => Ending::Found,
            [2, _] => Ending::Failed,
            [3, _] => Ending::CutShort,
            [4, _] => Ending::TimedOut,
            [5, signal] => Ending::Signal(signal.into()),
            _ => return Err(ErrorKind::InvalidData.into()),
        };
        Ok(Self { ending, bytes })
    }
}

/// The lengths come first, and then the parts.
fn send<const N: usize>(mut socket: &UnixStream, parts: [&[u8]; N]) -> io::Result<()> {
    let lengths = parts.map(|part| (part.len() as u64).to_le_bytes());
    socket.write_all(&[lengths.as_flattened(), &parts.concat()].concat())
}

fn receive<const N: usize>(mut socket: &UnixStream) -> io::Result<[Vec<u8>; N]> {
    let (mut lengths, mut parts) = ([[0; 8]; N], [const { Vec::new() }; N]);
    socket.read_exact(lengths.as_flattened_mut())?;
    for (part, length) in parts.iter_mut().zip(lengths.map(u64::from_le_bytes)) {
        if socket.take(length).read_to_end(part)? as u64 != length {
            return Err(ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(parts)
}

/// The first of the sockets that has a message or has been closed, if one does within the time.
pub fn first_ready(sockets: &[BorrowedFd], time: Duration) -> io::Result<Option<usize>> {
    let watch =
        |socket: &BorrowedFd| libc::pollfd { fd: socket.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    let mut watched = Vec::from_iter(sockets.iter().map(watch));
    let milliseconds = time.as_millis().try_into().unwrap_or(i32::MAX);
    // SAFETY: the call writes only within the list.
    match unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as libc::nfds_t, milliseconds) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(watched.iter().position(|socket| socket.revents != 0)),
    }
}
