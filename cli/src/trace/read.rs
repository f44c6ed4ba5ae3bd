//! Reads a timeline one event at a time.

use std::fmt;
use std::io::{BufRead, BufReader, Read};

use anyhow::{Result, bail};
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

pub const NOT_A_TIMELINE: &str = "it is not a timeline that `urhip run --trace` wrote";

/// The members that a summary needs. Times are in microseconds.
#[derive(Deserialize)]
#[serde(expecting = "an event")]
pub struct Event {
    pub ph: String,
    #[serde(default)]
    pub cat: String,
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub tid: u64,
    pub ts: Option<f64>,
    pub dur: Option<f64>,
    #[serde(default)]
    pub args: Arguments,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Arguments {
    pub name: String,
    pub commands_left_out: Option<u64>,
    pub exited: Option<bool>,
    pub kernel: Option<u64>,
    pub full_name: Option<String>,
    pub kernels: Vec<BatchedKernel>,
    pub bytes: u64,
    pub direction: Option<String>,
    /// The names of the GPUs, with commas between them.
    pub labels: String,
    pub outcome: String,
}

#[derive(Deserialize)]
pub struct BatchedKernel {
    pub name: String,
    pub launches: u32,
}

/// Gives each event to `add`, and tells whether the array had its end. One whose writer was killed may not.
pub fn events(source: impl Read, add: impl FnMut(Event)) -> Result<bool> {
    let mut source = BufReader::with_capacity(1 << 16, source);
    match source.fill_buf()? {
        [] => bail!("it is empty, as a timeline stays if its program never reaches the GPU"),
        [0x1f, 0x8b, ..] => bail!("it is compressed; try `zcat FILE | urhip trace -`"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => bail!("it has been saved as UTF-16, and a timeline is UTF-8"),
        [0xef, 0xbb, 0xbf, ..] => source.consume(3),
        _ => {}
    }
    let mut json = serde_json::Deserializer::from_reader(source);
    match json.deserialize_seq(Each(add)).and_then(|()| json.end()) {
        Ok(()) => Ok(true),
        Err(error) if error.is_eof() => Ok(false),
        Err(error) if error.is_io() => Err(error.into()),
        Err(error) => bail!("{NOT_A_TIMELINE}, or it is damaged: {error}"),
    }
}

struct Each<Add>(Add);

impl<'de, Add: FnMut(Event)> Visitor<'de> for Each<Add> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an array of events")
    }

    fn visit_seq<Events: SeqAccess<'de>>(mut self, mut events: Events) -> Result<(), Events::Error> {
        while let Some(event) = events.next_element()? {
            self.0(event);
        }
        Ok(())
    }
}
