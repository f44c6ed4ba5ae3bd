//! Executes a vector instruction: prepares its sources, runs its operation, and adjusts the result.
//!
//! Modifiers change only the first and last of these, so each operation's loop is compiled once.

use super::operation::{Kernel, Operation, Outputs, SourceRows, op};
use super::rounding::round_as_directed;
use crate::fault::Outcome;
use crate::instruction::{BitField, Dpp, Operand, UnusedBits};
use crate::lanes::{HALF_LANES, Row, active_halves, half_from_fn, join, lanes_of, mask_where, merge_half};
use crate::ops::action::{Action, Execute, Handler, vectorised};
use crate::ops::context::Context;
use crate::ops::operand::{Kind, Scalar};
use crate::real::Half;
use crate::wave::{ACCUMULATORS, DELAYED_RESULT, EXEC, M0, Mode, NULL, RESULT, TEMPORARIES, Wave};

#[inline(always)]
fn extract(field: BitField, value: u32, signed: bool) -> u32 {
    let spare = 32 - field.width;
    let extended = ((value << (spare - field.low)) as i32 >> spare) as u32;
    extended & if signed { u32::MAX } else { u32::MAX >> spare }
}

/// How a temporary row is made from another row.
#[derive(Clone, Copy)]
pub enum Step {
    Extract {
        field: BitField,
        signed: bool,
    },
    /// Absolute value and negation.
    Sign {
        clear: u32,
        flip: u32,
    },
    /// From half to single precision.
    Widen,
    /// For each half of the result, whether it is the high half of the source.
    Halves([bool; 2]),
    /// From the lanes that the instruction's [`Dpp`] names.
    Dpp,
}

/// The rows that an operation reads, and how to prepare those that are not plain registers.
#[derive(Clone, Default)]
pub struct Sources {
    /// Temporary rows that get the same value in every lane.
    splats: Vec<(u16, Scalar)>,
    /// Each with the row that it writes, and the row that it reads.
    steps: Vec<(u16, u16, Step)>,
    rows: SourceRows,
    mask: Option<Scalar>,
    /// The vector registers among all these.
    registers: Vec<u16>,
}

/// The low or high word of a source, on its way to the operation.
pub struct Word<'a> {
    sources: &'a mut Sources,
    position: (usize, usize),
}

fn temporary((source, word): (usize, usize)) -> u16 {
    TEMPORARIES + (2 * source + word) as u16
}

impl Sources {
    /// Starts a word of a source from `operand`.
    pub fn start(&mut self, position: (usize, usize), operand: Operand, kind: Kind) -> Option<Word<'_>> {
        let (source, word) = position;
        self.rows[source][word] = if let Operand::Vector(register) = operand {
            self.registers.push(register + word as u16);
            register + word as u16
        } else {
            let scalar = Scalar::new(operand, kind)?;
            self.splats.push((temporary(position), if word == 0 { scalar } else { scalar.high() }));
            temporary(position)
        };
        Some(Word { sources: self, position })
    }

    /// Sets the source that has a bit for each lane.
    pub fn set_mask(&mut self, operand: Operand) -> Option<()> {
        self.mask = Some(Scalar::new(operand, Kind::Mask)?);
        Some(())
    }

    #[inline(always)]
    fn take_steps(&self, wave: &mut Wave, dpp: Option<&Dpp>) {
        for &(to, from, step) in &self.steps {
            match step {
                Step::Extract { field, signed } => map(wave, to, from, |bits| extract(field, bits, signed)),
                Step::Sign { clear, flip } => map(wave, to, from, |bits| bits & !clear ^ flip),
                Step::Widen => map(wave, to, from, |bits| (Half::from_bits(bits as u16).0 as f32).to_bits()),
                Step::Halves(high) => {
                    let [lower, upper] = high.map(BitField::half);
                    map(wave, to, from, |bits| {
                        extract(lower, bits, false) | extract(upper, bits, false) << 16
                    });
                }
                Step::Dpp => dpp.iter().for_each(|dpp| *wave.row_mut(to) = gather(dpp, wave, from)),
            }
        }
    }

    /// Moves the vector registers of each source by its offset.
    fn shift(&mut self, offset: impl Fn(usize) -> u16) {
        let shift = |row: &mut u16, source| *row += if *row < ACCUMULATORS { offset(source) } else { 0 };
        for (source, rows) in self.rows.iter_mut().enumerate() {
            rows.iter_mut().for_each(|row| shift(row, source));
        }
        for (to, from, _) in &mut self.steps {
            shift(from, usize::from(*to - TEMPORARIES) / 2);
        }
    }
}

#[inline(always)]
fn splat(wave: &mut Wave, splats: &[(u16, Scalar)]) {
    for &(target, scalar) in splats {
        let (values, is_wave32) = ([scalar.read(wave); HALF_LANES], wave.is_wave32);
        let row = wave.row_mut(target);
        *row.half_mut(0) = values;
        if !is_wave32 {
            *row.half_mut(1) = values;
        }
    }
}

#[inline(always)]
fn map(wave: &mut Wave, to: u16, from: u16, f: impl Fn(u32) -> u32) {
    for (half, _) in active_halves(wave.exec()) {
        let source = wave.row(from).half(half);
        *wave.row_mut(to).half_mut(half) = half_from_fn(|lane| f(source[lane]));
    }
}

/// The lane that `lane` reads, if it can be read.
fn dpp_source(dpp: &Dpp, lane: usize, exec: u64) -> Option<usize> {
    dpp.sources[lane].map(usize::from).filter(|source| dpp.reads_inactive || exec >> source & 1 != 0)
}

#[inline(never)]
pub fn gather(dpp: &Dpp, wave: &Wave, from: u16) -> Row {
    let (mut gathered, row, exec) = (Row::splat(0), wave.row(from), wave.exec());
    for lane in lanes_of(exec) {
        gathered[lane] = dpp_source(dpp, lane, exec).map_or(0, |source| row[source]);
    }
    gathered
}

#[inline(never)]
pub fn written_lanes(dpp: &Dpp, exec: u64) -> u64 {
    let fed =
        if dpp.reads_zero { u64::MAX } else { mask_where(|lane| dpp_source(dpp, lane, exec).is_some()) };
    exec & dpp.enabled & fed
}

impl Word<'_> {
    pub fn then(self, step: Step) -> Self {
        let (source, word) = self.position;
        let from = std::mem::replace(&mut self.sources.rows[source][word], temporary(self.position));
        self.sources.steps.push((temporary(self.position), from, step));
        self
    }

    pub fn extract(self, field: Option<BitField>, signed: bool) -> Self {
        match field {
            Some(field) => self.then(Step::Extract { field, signed }),
            None => self,
        }
    }

    /// Clears, then flips, these sign bits.
    pub fn sign(self, clear: u32, flip: u32) -> Self {
        if clear | flip == 0 { self } else { self.then(Step::Sign { clear, flip }) }
    }
}

/// The output modifiers of a floating-point result.
#[derive(Clone, Copy)]
struct Modifiers {
    factor: f32,
    clamp: bool,
}

#[derive(Clone)]
pub struct Pipeline {
    operation: Operation,
    sources: Sources,
    destination: u16,
    modifiers: Option<Modifiers>,
    pub field: Option<(BitField, UnusedBits)>,
    /// The scalar register that takes the operation's mask.
    pub mask_destination: u8,
    /// Whether EXEC takes the mask too.
    pub writes_exec: bool,
    pub dpp: Option<Box<Dpp>>,
}

impl Pipeline {
    pub fn new(operation: Operation, sources: Sources, destination: u16) -> Self {
        let (modifiers, field, dpp) = (None, None, None);
        Self {
            operation,
            sources,
            destination,
            modifiers,
            field,
            mask_destination: NULL,
            writes_exec: false,
            dpp,
        }
    }

    /// Sets the output modifiers. An integer operation has chosen its own way to clamp.
    pub fn modify(&mut self, clamp: bool, factor: Option<f32>) {
        let applies = (clamp || factor.is_some()) && self.operation.result.is_some_and(Kind::is_float);
        self.modifiers = applies.then(|| Modifiers { factor: factor.unwrap_or(1.0), clamp });
    }

    pub fn handler(self) -> Handler {
        if self.adjusts_result() || self.dpp.is_some() || !self.sources.steps.is_empty() {
            vectorised(self)
        } else if self.sources.mask.is_some() || self.operation.flag.is_some() {
            vectorised(Unmodified(self))
        } else {
            let (kernel, rows, destination) = (self.operation.kernel, self.sources.rows, self.destination);
            let splats = self.sources.splats.as_slice().into();
            vectorised(Maskless { kernel, rows, destination, splats, whole: Box::new(self) })
        }
    }

    /// Computes one value from scalar sources, whatever EXEC says. A result goes to the scalar register
    /// `destination`, and a comparison sets SCC.
    pub fn once_for_wave(mut self, destination: u8) -> Option<Handler> {
        if !self.sources.registers.is_empty() || self.dpp.is_some() {
            return None;
        }
        (self.destination, self.mask_destination) = (DELAYED_RESULT, NULL);
        // EXEC may be a source, so the sources are read before it changes.
        let (splats, compares) = (std::mem::take(&mut self.sources.splats), self.operation.result.is_none());
        let in_first_lane = self.handler();
        Some(Box::new(move |wave, context| {
            for &(row, scalar) in &splats {
                wave.row_mut(row)[0] = scalar.read(wave);
            }
            let exec = wave.pair(EXEC);
            wave.set_pair(EXEC, 1);
            let outcome = in_first_lane(wave, context);
            wave.set_pair(EXEC, exec);
            match compares {
                true => wave.scc = wave.scalar(NULL) != 0,
                false => wave.set_scalar(destination, wave.row(DELAYED_RESULT)[0]),
            }
            outcome
        }))
    }

    /// Two operations with results of one register each, which read their sources before either writes.
    pub fn together(mut first: Self, second: Self) -> Action {
        let reads_result_of =
            |reader: &Self, writer: &Self| reader.sources.registers.contains(&writer.destination);
        let steps = if !reads_result_of(&second, &first) {
            vec![first, second]
        } else if !reads_result_of(&first, &second) {
            vec![second, first]
        } else {
            let sources = Sources { rows: [[DELAYED_RESULT; 2]; 4], ..Sources::default() };
            let mut write = Self::new(op(|value: u32| value), sources, first.destination);
            (first.destination, write.field) = (DELAYED_RESULT, first.field.take());
            vec![first, second, write]
        };
        Action::Sequence(steps.into_iter().map(Self::handler).collect())
    }

    #[inline(always)]
    fn adjusts_result(&self) -> bool {
        self.modifiers.is_some() || self.field.is_some()
    }

    /// Runs the instruction in the modes that kernels seldom enter.
    #[cold]
    fn run_in_special_mode(&self, wave: &mut Wave) {
        let mut indexed = self.clone();
        if wave.mode.has(Mode::INDEXED_REGISTERS) {
            let m0 = wave.scalar(M0);
            let offset = |operand: usize| if m0 >> (12 + operand) & 1 != 0 { m0 as u16 & 0xff } else { 0 };
            indexed.sources.shift(offset);
            indexed.destination += if indexed.destination < ACCUMULATORS { offset(3) } else { 0 };
        }
        indexed.run::<true>(wave);
    }

    #[inline(always)]
    fn run<const SPECIAL: bool>(&self, wave: &mut Wave) {
        let lanes = self.dpp.as_ref().map_or(wave.exec(), |dpp| written_lanes(dpp, wave.exec()));
        splat(wave, &self.sources.splats);
        self.sources.take_steps(wave, self.dpp.as_deref());
        let output = if self.adjusts_result() { RESULT } else { self.destination };
        match self.operation.exact {
            Some(exact) if SPECIAL && wave.mode.has(Mode::ROUNDING) => {
                round_as_directed(&self.operation, exact, wave, &self.sources.rows, output, lanes);
            }
            _ => self.operate(wave, output, lanes),
        }
        if let Some(kind) = self.operation.result.filter(|_| self.adjusts_result()) {
            self.adjust_result(wave, kind, lanes);
        }
    }

    #[inline(always)]
    fn operate(&self, wave: &mut Wave, destination: u16, lanes: u64) {
        let mask = self.sources.mask.map_or(0, |mask| mask.read_mask(wave));
        let wanted_flags = self.operation.flag.unwrap_or(0);
        let flags = (self.operation.kernel)(
            wave,
            &self.sources.rows,
            Outputs { destination, wanted_flags },
            lanes,
            mask,
        );
        if self.operation.flag.is_some() {
            wave.set_mask(self.mask_destination, flags);
            if self.writes_exec {
                wave.set_mask(EXEC, flags);
            }
        }
    }

    /// Moves the result from its temporary rows to the destination.
    #[inline(always)]
    fn adjust_result(&self, wave: &mut Wave, kind: Kind, lanes: u64) {
        for (half, active) in active_halves(lanes) {
            let [mut low, mut high] = [*wave.row(RESULT).half(half), *wave.row(RESULT + 1).half(half)];
            if let Some(modifiers) = self.modifiers {
                modifiers.apply(kind, &mut low, &mut high, wave.mode);
            }
            let target = wave.row_mut(self.destination).half_mut(half);
            if let Some((field, unused)) = self.field.filter(|_| !kind.is_wide()) {
                let inside = u32::MAX >> (32 - field.width) << field.low;
                let kept = if unused == UnusedBits::Preserve { !inside } else { 0 };
                low = half_from_fn(|lane| {
                    let value =
                        extract(BitField { low: 0, ..field }, low[lane], unused == UnusedBits::SignExtend);
                    value << field.low | target[lane] & kept
                });
            }
            merge_half(target, &low, active);
            if kind.is_wide() {
                merge_half(wave.row_mut(self.destination + 1).half_mut(half), &high, active);
            }
        }
    }
}

const SPECIAL_MODES: u32 = Mode::ROUNDING | Mode::INDEXED_REGISTERS;

impl Execute for Pipeline {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, _: &mut Context<'_>) -> Outcome {
        if wave.mode.has(SPECIAL_MODES) {
            self.run_in_special_mode(wave);
        } else {
            self.run::<false>(wave);
        }
        Ok(())
    }
}

/// The operation reads registers or scalars as they are, and writes the destination itself.
struct Unmodified(Pipeline);

impl Execute for Unmodified {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, _: &mut Context<'_>) -> Outcome {
        let Self(pipeline) = self;
        if wave.mode.has(SPECIAL_MODES) {
            pipeline.run_in_special_mode(wave);
        } else {
            splat(wave, &pipeline.sources.splats);
            pipeline.operate(wave, pipeline.destination, wave.exec());
        }
        Ok(())
    }
}

/// The usual case: as [`Unmodified`], and no mask is a source or a result. It fits in a cache line.
struct Maskless {
    kernel: Kernel,
    rows: SourceRows,
    destination: u16,
    splats: Box<[(u16, Scalar)]>,
    whole: Box<Pipeline>,
}

impl Execute for Maskless {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, _: &mut Context<'_>) -> Outcome {
        if wave.mode.has(SPECIAL_MODES) {
            self.whole.run_in_special_mode(wave);
        } else {
            splat(wave, &self.splats);
            let outputs = Outputs { destination: self.destination, wanted_flags: 0 };
            (self.kernel)(wave, &self.rows, outputs, wave.exec(), 0);
        }
        Ok(())
    }
}

impl Modifiers {
    #[inline(always)]
    fn apply(self, kind: Kind, low: &mut [u32; 32], high: &mut [u32; 32], mode: Mode) {
        let modify = |value: f64| {
            let scaled = value * f64::from(self.factor);
            let bounded =
                if scaled.is_nan() & mode.has(Mode::DX10_CLAMP) { 0.0 } else { scaled.clamp(0.0, 1.0) };
            if self.clamp { bounded } else { scaled }
        };
        match kind {
            Kind::Half => {
                for bits in low {
                    *bits = Half(modify(Half::from_bits(*bits as u16).0)).to_bits().into();
                }
            }
            Kind::Single => {
                for bits in low {
                    *bits = (modify(f32::from_bits(*bits).into()) as f32).to_bits();
                }
            }
            _ => {
                for (low, high) in low.iter_mut().zip(high) {
                    let bits = modify(f64::from_bits(join(*low, *high))).to_bits();
                    (*low, *high) = (bits as u32, (bits >> 32) as u32);
                }
            }
        }
    }
}
