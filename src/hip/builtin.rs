//! Our own fill and copy kernels, for what the drivers do slowly or not at all.

use super::{Address, Attribute, Function, Gpu, Launch, Module, Stream, Values};
use crate::error::Result;
use crate::log::{self, Level};

/// The longest pattern that the fill kernel takes.
pub const PATTERN_LIMIT: usize = 512;
const GROUP_SIZE: usize = 256;
const CHUNK: usize = 16;

pub struct Builtins {
    _module: Module,
    fill: Function,
    copy: Function,
    /// Half of the threads that the GPU holds: enough to fill its memory bus, and all resident at once.
    threads: usize,
}

impl Gpu {
    /// The kernels, or nothing where they cannot be built. The first call that has the memory compiles them.
    pub(super) fn builtins(&'static self) -> Result<Option<&'static Builtins>> {
        if let Some(known) = self.builtins.get() {
            return Ok(known.as_ref());
        }
        let built = match Builtins::build(self) {
            Err(cause) if cause.is_out_of_memory() => return Err(cause),
            built => built.inspect_err(|cause| {
                log::write(Level::Info, format_args!("odd fills will be slow: {cause}"))
            }),
        };
        Ok(self.builtins.get_or_init(|| built.ok()).as_ref())
    }
}

impl Builtins {
    fn build(gpu: &'static Gpu) -> Result<Self> {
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
        let ([width, rows], period) = (extent, pattern.len());
        // A row that starts within a chunk reaches into one more.
        let chunks = width.div_ceil(CHUNK) + 1;
        let step = if chunks <= self.threads { chunks } else { self.threads.next_multiple_of(period) };
        let (grid, block) = self.shape(step, rows);
        let row_step = grid[1] as usize * block[1] as usize;
        let mut padded = [0; PATTERN_LIMIT];
        padded[..period].copy_from_slice(pattern);
        launch(stream, self.fill, grid, block, &[to, pitch, width, rows, step, row_step, period], &padded)
    }

    /// Each side is an address and a pitch.
    pub(super) fn copy(
        &self,
        stream: &Stream,
        to: [usize; 2],
        from: [usize; 2],
        [width, rows]: [usize; 2],
    ) -> Result {
        let (grid, block) = self.shape(width.div_ceil(CHUNK).min(self.threads), rows);
        let [step, row_step] = [0, 1].map(|axis| grid[axis] as usize * block[axis] as usize);
        launch(
            stream,
            self.copy,
            grid,
            block,
            &[to[0], to[1], from[0], from[1], width, rows, step, row_step],
            &[],
        )
    }

    /// A grid and a block with `across` threads in each row, on as many rows at once as fill the GPU.
    fn shape(&self, across: usize, rows: usize) -> ([u32; 3], [u32; 3]) {
        let wide = across.next_power_of_two().min(GROUP_SIZE);
        let tall = (GROUP_SIZE / wide).min(rows);
        let down = rows.min(self.threads.div_ceil(across));
        ([across.div_ceil(wide) as u32, down.div_ceil(tall) as u32, 1], [wide as u32, tall as u32, 1])
    }
}

/// Launches a kernel whose parameters are some words and then a block of bytes.
fn launch(
    stream: &Stream,
    function: Function,
    grid: [u32; 3],
    block: [u32; 3],
    words: &[usize],
    bytes: &[u8],
) -> Result {
    let mut values = Values::zeroed(&[&vec![size_of::<usize>(); words.len()][..], &[bytes.len()]].concat());
    words.iter().enumerate().for_each(|(index, word)| values.set(index, &word.to_ne_bytes()));
    values.set(words.len(), bytes);
    stream.launch(&Launch { function, grid, block, shared_bytes: 0, cooperative: false }, &values)
}
