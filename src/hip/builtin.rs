//! Our own fill and copy kernels, for what the drivers do slowly or not at all.

use std::sync::OnceLock;

use smallvec::SmallVec;

use super::{Address, Attribute, Function, Gpu, Launch, Module, Stream, Values};
use crate::error::Result;
use crate::log::{self, Level};

/// The longest pattern that the fill kernel takes.
pub const PATTERN_LIMIT: usize = 512;
const GROUP_SIZE: usize = 256;
const CHUNK: usize = 16;
/// A copy has a thread for each of so many bytes of a row, since a thread waits for each read across the bus.
const SHORT_ROW: usize = 256;

pub struct Builtins {
    _module: Module,
    fill: Function,
    copy: Function,
    /// Half of the threads that the GPU holds: enough to fill its memory bus, and all resident at once.
    threads: usize,
}

impl Gpu {
    fn built(&self) -> &'static OnceLock<Option<Builtins>> {
        static BUILT: OnceLock<Vec<OnceLock<Option<Builtins>>>> = OnceLock::new();
        let all = BUILT.get_or_init(|| (0..self.driver.gpu_count).map(|_| OnceLock::new()).collect());
        &all[self.ordinal as usize]
    }

    /// Loads the kernels if small fills and copies are to use them. Loading may wait for work that the GPU has, so it
    /// comes before any.
    pub fn load_quick_builtins(&'static self) {
        if self.facts().has_quick_builtins {
            // Without them, the driver does that work.
            let _ = self.builtins();
        }
    }

    pub(super) fn quick_builtins(&self) -> Option<&'static Builtins> {
        self.built().get()?.as_ref().filter(|_| self.facts().has_quick_builtins)
    }

    /// The kernels, or nothing where they cannot be built. The first call that has the memory compiles them.
    pub(super) fn builtins(&'static self) -> Result<Option<&'static Builtins>> {
        if let Some(known) = self.built().get() {
            return Ok(known.as_ref());
        }
        let built = match Builtins::build(self) {
            Err(cause) if cause.is_out_of_memory() => return Err(cause),
            built => built.inspect_err(|cause| {
                log::write(Level::Info, format_args!("odd fills will be slow: {cause}"))
            }),
        };
        Ok(self.built().get_or_init(|| built.ok()).as_ref())
    }
}

impl Builtins {
    fn build(gpu: &'static Gpu) -> Result<Self> {
        let _entered = gpu.enter()?;
        let module = Module::load(gpu, &gpu.vendor().backend().builtin_image(gpu)?)?;
        let threads = gpu.attribute(Attribute::Multiprocessors)?
            * gpu.attribute(Attribute::MaxThreadsPerMultiprocessor)?;
        Ok(Self {
            fill: module.function(c"urhip_fill")?,
            copy: module.function(c"urhip_copy")?,
            threads: (threads as usize / 2).max(GROUP_SIZE),
            _module: module,
        })
    }

    pub(super) fn fill(
        &self,
        stream: &Stream,
        to: Address,
        pitch: usize,
        extent: [usize; 2],
        pattern: &[u8],
    ) -> Result {
        let (launch, values) = self.filling(to, pitch, extent, pattern);
        stream.launch(&launch, &values)
    }

    pub(super) fn filling(
        &self,
        to: Address,
        pitch: usize,
        extent: [usize; 2],
        pattern: &[u8],
    ) -> (Launch, Values) {
        let ([width, rows], period) = (extent, pattern.len());
        // A row that starts within a chunk reaches into one more.
        let chunks = width.div_ceil(CHUNK) + 1;
        let step = if chunks <= self.threads { chunks } else { self.threads.next_multiple_of(period) };
        let (grid, block) = self.shape(step, rows);
        let row_step = grid[1] as usize * block[1] as usize;
        let mut padded = [0; PATTERN_LIMIT];
        padded[..period].copy_from_slice(pattern);
        launch(self.fill, grid, block, &[to, pitch, width, rows, step, row_step, period], &padded)
    }

    /// Each side is an address and a pitch.
    pub(super) fn copy(
        &self,
        stream: &Stream,
        to: [usize; 2],
        from: [usize; 2],
        extent: [usize; 2],
    ) -> Result {
        let (launch, values) = self.copying(to, from, extent);
        stream.launch(&launch, &values)
    }

    pub(super) fn copying(
        &self,
        to: [usize; 2],
        from: [usize; 2],
        [width, rows]: [usize; 2],
    ) -> (Launch, Values) {
        let across = width.div_ceil(CHUNK).max(width.min(SHORT_ROW));
        let (grid, block) = self.shape(across.min(self.threads), rows);
        let [step, row_step] = [0, 1].map(|axis| grid[axis] as usize * block[axis] as usize);
        launch(self.copy, grid, block, &[to[0], to[1], from[0], from[1], width, rows, step, row_step], &[])
    }

    /// A grid and a block with `across` threads in each row, on as many rows at once as fill the GPU.
    fn shape(&self, across: usize, rows: usize) -> ([u32; 3], [u32; 3]) {
        let wide = across.next_power_of_two().min(GROUP_SIZE);
        let tall = (GROUP_SIZE / wide).min(rows);
        let down = rows.min(self.threads.div_ceil(across));
        ([across.div_ceil(wide) as u32, down.div_ceil(tall) as u32, 1], [wide as u32, tall as u32, 1])
    }
}

/// A launch of a kernel whose parameters are some words and then a block of bytes.
fn launch(
    function: Function,
    grid: [u32; 3],
    block: [u32; 3],
    words: &[usize],
    bytes: &[u8],
) -> (Launch, Values) {
    let sizes = SmallVec::<[_; 9]>::from_iter(words.iter().map(size_of_val).chain([bytes.len()]));
    let mut values = Values::zeroed(&sizes);
    words.iter().enumerate().for_each(|(index, word)| values.set(index, &word.to_ne_bytes()));
    values.set(words.len(), bytes);
    (Launch { function, grid, block, shared_bytes: 0, cooperative: false }, values)
}
