//! A JSON array of events that is valid whenever the process is killed.
//!
//! The file holds the events so far, then spaces, and then the last event and the closing bracket. New events
//! replace spaces. Linux cuts a killed process's write short only between pages, so spaces also keep each event
//! within one page. A pipe can only be added to, and gets its last event and bracket at exit.

use std::fmt;
use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process;

use crate::hip::without_sigpipe;

const PAGE: usize = 4096;
/// The room for the last event and the closing bracket.
const TAIL: usize = 128;
/// The fewest and the most spaces that are added at a time.
const RESERVE: [usize; 2] = [4 * PAGE, 1024 * PAGE];

pub struct TraceFile {
    file: File,
    is_regular: bool,
    /// How many bytes of events the file has, and those that it has yet to get.
    saved: usize,
    unsaved: Vec<u8>,
    /// Where the last event is, and what it is.
    tail: Option<(usize, String)>,
}

impl TraceFile {
    /// While one process has a regular file, another adds its own number to the name.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::options().create(true).write(true).truncate(false).open(path)?;
        let is_regular = file.metadata()?.is_file();
        if is_regular && matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            file = File::create(path.with_extension(format!("{}.json", process::id())))?;
        } else if is_regular {
            file.set_len(0)?;
        }
        Ok(Self { file, is_regular, saved: 0, unsaved: b"[\n".into(), tail: None })
    }

    pub fn add(&mut self, event: fmt::Arguments) {
        let start = self.unsaved.len();
        // Writing to a vector cannot fail.
        let _ = writeln!(self.unsaved, "{event},");
        let (length, room) = (self.unsaved.len() - start, PAGE - (self.saved + start) % PAGE);
        if self.is_regular && length > room && length <= PAGE {
            self.unsaved.splice(start..start, std::iter::repeat_n(b' ', room - 1).chain(*b"\n"));
        }
    }

    /// Writes the events that have been added. `last` ends the array until the next call.
    pub fn save(&mut self, last: &str) -> io::Result<()> {
        if self.is_regular {
            let place = self.make_room(last)?;
            self.write_at(self.saved, &self.unsaved)?;
            if self.tail.as_ref().is_none_or(|(_, written)| written != last) {
                self.write_tail(place, last)?;
            }
        } else if !self.unsaved.is_empty() {
            without_sigpipe(|| self.file.write_all(&self.unsaved))?;
        }
        self.saved += self.unsaved.len();
        self.unsaved.clear();
        Ok(())
    }

    /// Ends the array for good.
    pub fn close(&mut self, last: &str) -> io::Result<()> {
        self.save(last)?;
        let end = format!("{last}\n]\n");
        if !self.is_regular {
            return without_sigpipe(|| self.file.write_all(end.as_bytes()));
        }
        self.file.set_len(self.saved as u64)?;
        self.write_at(self.saved, end.as_bytes())
    }

    /// Moves the last event away from those that are about to be written, and returns its place.
    fn make_room(&mut self, last: &str) -> io::Result<usize> {
        let (needed, old) = (self.saved + self.unsaved.len(), self.tail.as_ref().map(|(place, _)| *place));
        if let Some(place) = old.filter(|place| *place >= needed) {
            return Ok(place);
        }
        let old_length = old.map_or(0, |place| place + TAIL);
        let length = (needed + needed.clamp(RESERVE[0], RESERVE[1])).next_multiple_of(PAGE);
        self.write_at(old_length, &vec![b' '; length - old_length])?;
        // Between these two small writes the array has no end, which Perfetto and `urhip trace` allow.
        old.map_or(Ok(()), |place| self.write_at(place, &[b' '; TAIL]))?;
        self.write_tail(length - TAIL, last).map(|()| length - TAIL)
    }

    fn write_tail(&mut self, place: usize, last: &str) -> io::Result<()> {
        self.tail = Some((place, last.to_owned()));
        self.write_at(place, format!("\n{last:width$}\n]\n", width = TAIL - 4).as_bytes())
    }

    fn write_at(&self, place: usize, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, place as u64)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::{Value, from_slice};

    use super::*;

    #[test]
    fn the_file_is_valid_after_every_save_and_after_every_page_of_one() {
        let path = tempfile::NamedTempFile::new().unwrap();
        let (mut file, mut count) = (TraceFile::open(path.path()).unwrap(), 0);
        let events = |bytes: &[u8]| from_slice::<Vec<Value>>(bytes).unwrap();
        for round in 0..40 {
            let saved = file.saved;
            for index in 0..round {
                file.add(format_args!("\"{}\"", "x".repeat(index * 37 % 500)));
            }
            count += round;
            file.save(&round.to_string()).unwrap();
            let whole = fs::read(&path).unwrap();
            assert_eq!((events(&whole).len(), &events(&whole)[count]), (count + 1, &round.into()));
            for cut in (saved..file.saved).filter(|cut| *cut > 0 && cut % PAGE == 0) {
                let mut killed = whole.clone();
                killed[cut..file.saved].fill(b' ');
                assert!(events(&killed).len() <= count);
            }
        }
        file.close("true").unwrap();
        let whole = fs::read(&path).unwrap();
        assert!(whole.ends_with(b"\",\ntrue\n]\n") && events(&whole).len() == count + 1);
    }
}
