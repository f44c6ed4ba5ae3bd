//! Executes a vector ALU instruction: prepares its sources, runs its operation, and merges the result.
//!
//! Encodings differ only in the first and last of these, so each opcode's loop is compiled once.

use super::dpp::Dpp;
use super::operation::{FLAG_ROW, Operation, Results, Slots};
use super::real::Half;
use super::rounding::round_as_directed;
use crate::WAVE_SIZE;
use crate::access::Context;
use crate::decode::{Action, Execute, Outcome};
use crate::operand::{Kind, Scalar};
use crate::simd::{Row, join, vectorised};
use crate::wave::{ACCUMULATORS, EXEC, M0, Mode, TEMPORARIES, Wave};

/// Some bits of a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Field {
    pub low: u8,
    pub width: u8,
}

impl Field {
    pub fn half(high: bool) -> Self {
        Self { low: if high { 16 } else { 0 }, width: 16 }
    }

    #[inline(always)]
    fn extract(self, value: u32, signed: bool) -> u32 {
        let spare = 32 - self.width;
        let extended = ((value << (spare - self.low)) as i32 >> spare) as u32;
        extended & if signed { u32::MAX } else { u32::MAX >> spare }
    }
}

/// How a temporary row is filled.
#[derive(Clone, Copy)]
pub enum Step {
    Splat(Scalar),
    Expand(Scalar),
    Extract {
        from: u16,
        field: Field,
        signed: bool,
    },
    /// Absolute value and negation.
    Sign {
        from: u16,
        clear: u32,
        flip: u32,
    },
    /// From half to single precision.
    Widen {
        from: u16,
    },
    /// For each half of the result, whether it is the high half of the source.
    Halves {
        from: u16,
        high: [bool; 2],
    },
    Move {
        from: u16,
        dpp: Dpp,
    },
}

/// A source word on its way to the operation.
pub struct Word<'a> {
    sources: &'a mut Sources,
    position: (usize, usize),
}

/// The rows that an operation reads, and how to prepare those that are not plain registers.
#[derive(Clone, Default)]
pub struct Sources {
    steps: Vec<(u16, Step)>,
    slots: Slots,
}

impl Sources {
    /// Starts word `word` of source `source` from a vector register.
    pub fn vector(&mut self, source: usize, word: usize, register: u16) -> Word<'_> {
        self.slots[source][word] = register;
        Word { sources: self, position: (source, word) }
    }

    /// Starts word `word` of source `source` from a step that reads no row.
    pub fn scalar(&mut self, source: usize, word: usize, step: Step) -> Word<'_> {
        self.vector(source, word, 0).then(|_| step)
    }

    #[inline(always)]
    fn prepare(&self, wave: &mut Wave) {
        for &(target, step) in &self.steps {
            match step {
                Step::Splat(scalar) => *wave.row_mut(target) = Row::splat(scalar.read(wave)),
                Step::Expand(mask) => *wave.row_mut(target) = Row::from_mask(mask.read_pair(wave)),
                Step::Extract { from, field, signed } => {
                    let row = wave.row(from);
                    *wave.row_mut(target) = Row::from_fn(|lane| field.extract(row[lane], signed));
                }
                Step::Sign { from, clear, flip } => {
                    let row = wave.row(from);
                    *wave.row_mut(target) = Row::from_fn(|lane| row[lane] & !clear ^ flip);
                }
                Step::Widen { from } => {
                    let row = wave.row(from);
                    *wave.row_mut(target) =
                        Row::from_fn(|lane| (Half::from_bits(row[lane] as u16).0 as f32).to_bits());
                }
                Step::Halves { from, high } => {
                    let (row, [lower, upper]) = (wave.row(from), high.map(Field::half));
                    *wave.row_mut(target) = Row::from_fn(|lane| {
                        lower.extract(row[lane], false) | upper.extract(row[lane], false) << 16
                    });
                }
                Step::Move { from, dpp } => *wave.row_mut(target) = dpp.gather(wave.row(from), wave.exec()),
            }
        }
    }

    /// Moves the vector registers of each source by its offset.
    fn shift(&mut self, offset: impl Fn(usize) -> u16) {
        let shift = |row: &mut u16, source| *row += if *row < ACCUMULATORS { offset(source) } else { 0 };
        for (source, slot) in self.slots.iter_mut().enumerate() {
            slot.iter_mut().for_each(|row| shift(row, source));
        }
        for (target, step) in &mut self.steps {
            if let Step::Extract { from, .. }
            | Step::Sign { from, .. }
            | Step::Widen { from }
            | Step::Halves { from, .. }
            | Step::Move { from, .. } = step
            {
                shift(from, usize::from(*target - TEMPORARIES) / 2);
            }
        }
    }
}

impl Word<'_> {
    /// Adds the step that `step` makes from the word's present row.
    pub fn then(self, step: impl FnOnce(u16) -> Step) -> Self {
        let (source, word) = self.position;
        let temporary = TEMPORARIES + (2 * source + word) as u16;
        let from = std::mem::replace(&mut self.sources.slots[source][word], temporary);
        self.sources.steps.push((temporary, step(from)));
        self
    }

    pub fn extract(self, field: Option<Field>, signed: bool) -> Self {
        match field {
            Some(field) => self.then(|from| Step::Extract { from, field, signed }),
            None => self,
        }
    }

    /// Clears, then flips, these sign bits.
    pub fn sign(self, clear: u32, flip: u32) -> Self {
        if clear | flip == 0 { self } else { self.then(|from| Step::Sign { from, clear, flip }) }
    }
}

/// What becomes of a register's other bits when an instruction writes a field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Zero,
    SignExtend,
    Preserve,
}

/// The output modifiers of a floating-point result.
#[derive(Clone, Copy)]
pub struct Modifiers {
    pub factor: f32,
    pub clamp: bool,
}

#[derive(Clone)]
pub struct Pipeline {
    pub operation: Operation,
    pub sources: Sources,
    /// For a packed instruction, the sources of the second component.
    pub upper: Option<Box<Sources>>,
    pub modifiers: Option<Modifiers>,
    pub destination: u16,
    pub field: Option<(Field, Rest)>,
    /// The scalar registers that take the operation's mask, and whether EXEC does too.
    pub mask_destination: (u8, bool),
    pub dpp: Option<Dpp>,
}

impl Pipeline {
    pub fn new(operation: Operation, sources: Sources, destination: u16) -> Self {
        let mask_destination = (crate::wave::VCC, false);
        Self {
            operation,
            sources,
            upper: None,
            modifiers: None,
            destination,
            field: None,
            mask_destination,
            dpp: None,
        }
    }

    /// Sets the output modifiers from their fields. An integer operation has chosen its own way to clamp.
    pub fn modify(&mut self, clamp: bool, factor: u32) {
        let applies = (clamp || factor != 0) && self.operation.result.is_some_and(Kind::is_float);
        self.modifiers = applies.then(|| Modifiers { factor: [1.0, 2.0, 4.0, 0.5][factor as usize], clamp });
    }

    pub fn action(self) -> Action {
        let is_plain =
            self.upper.is_none() && self.modifiers.is_none() && self.field.is_none() && self.dpp.is_none();
        Action::Compute(if is_plain { vectorised(Plain(self)) } else { vectorised(self) })
    }

    /// Runs the instruction in the modes that kernels seldom enter.
    #[cold]
    fn run_in_special_mode(&self, wave: &mut Wave, context: &mut Context<'_>) {
        let mut indexed = self.clone();
        if wave.mode.has(Mode::INDEXED_REGISTERS) {
            let m0 = wave.scalar(M0);
            let offset = |operand: usize| if m0 >> (12 + operand) & 1 != 0 { m0 as u16 & 0xff } else { 0 };
            indexed.sources.shift(offset);
            indexed.upper.iter_mut().for_each(|upper| upper.shift(offset));
            indexed.destination += if indexed.destination < ACCUMULATORS { offset(3) } else { 0 };
        }
        indexed.run::<true>(wave, context);
    }

    #[inline(always)]
    fn run<const SPECIAL: bool>(&self, wave: &mut Wave, context: &mut Context<'_>) {
        let mut lanes = wave.exec();
        if let Some(dpp) = self.dpp {
            lanes = dpp.written_lanes(lanes);
        }
        // The second component goes first, as the first one's results overlap its own.
        let components = [self.upper.as_deref(), Some(&self.sources)];
        for (sources, start) in components.into_iter().zip([1, 0]) {
            let (Some(sources), Some(results)) = (sources, context.results[start..].first_chunk_mut()) else {
                continue;
            };
            sources.prepare(wave);
            match self.operation.exact {
                Some(exact) if SPECIAL && wave.mode.has(Mode::ROUNDING) => {
                    round_as_directed(&self.operation, exact, &wave.rows, &sources.slots, results, wave.mode);
                }
                _ => (self.operation.kernel)(&wave.rows, &sources.slots, results, wave.mode),
            }
            if let (Some(modifiers), Some(kind)) = (self.modifiers, self.operation.result) {
                modifiers.apply(kind, results, wave.mode);
            }
        }

        let [low, high, ..] = &mut context.results;
        let is_narrow = self.operation.result.is_some_and(Kind::is_narrow);
        if self.upper.is_some() && is_narrow {
            for lane in 0..WAVE_SIZE {
                low[lane] |= high[lane] << 16;
            }
        }
        if let Some((field, rest)) = self.field {
            let old = wave.row(self.destination);
            let inside = u32::MAX >> (32 - field.width) << field.low;
            let kept = if rest == Rest::Preserve { !inside } else { 0 };
            for lane in 0..WAVE_SIZE {
                let value = Field { low: 0, ..field }.extract(low[lane], rest == Rest::SignExtend);
                low[lane] = value << field.low | old[lane] & kept;
            }
        }
        self.commit(wave, context, lanes, self.upper.is_some() && !is_narrow);
    }

    #[inline(always)]
    fn commit(&self, wave: &mut Wave, context: &Context<'_>, lanes: u64, is_pair: bool) {
        if let Some(kind) = self.operation.result {
            wave.row_mut(self.destination).merge(&context.results[0], lanes);
            if is_pair || kind.is_wide() {
                wave.row_mut(self.destination + 1).merge(&context.results[1], lanes);
            }
        }
        if let Some(bits) = self.operation.flag {
            let mask = context.results[FLAG_ROW].to_mask(bits) & lanes;
            let (register, also_exec) = self.mask_destination;
            wave.set_pair(register, mask);
            if also_exec {
                wave.set_pair(EXEC, mask);
            }
        }
    }
}

const SPECIAL_MODES: u32 = Mode::ROUNDING | Mode::INDEXED_REGISTERS;

impl Execute for Pipeline {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, context: &mut Context<'_>) -> Outcome {
        if wave.mode.has(SPECIAL_MODES) {
            self.run_in_special_mode(wave, context);
        } else {
            self.run::<false>(wave, context);
        }
        Ok(())
    }
}

/// The usual case, with nothing to do between the operation and the merge.
struct Plain(Pipeline);

impl Execute for Plain {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, context: &mut Context<'_>) -> Outcome {
        let Self(pipeline) = self;
        if wave.mode.has(SPECIAL_MODES) {
            pipeline.run_in_special_mode(wave, context);
        } else if let Some(results) = context.results.first_chunk_mut() {
            pipeline.sources.prepare(wave);
            (pipeline.operation.kernel)(&wave.rows, &pipeline.sources.slots, results, wave.mode);
            pipeline.commit(wave, context, wave.exec(), false);
        }
        Ok(())
    }
}

impl Modifiers {
    #[inline(always)]
    fn apply(self, kind: Kind, [low, high, _]: &mut Results, mode: Mode) {
        let modify = |value: f64| {
            let scaled = value * f64::from(self.factor);
            let bounded =
                if scaled.is_nan() & mode.has(Mode::DX10_CLAMP) { 0.0 } else { scaled.clamp(0.0, 1.0) };
            if self.clamp { bounded } else { scaled }
        };
        match kind {
            Kind::Half => {
                for bits in low.iter_mut() {
                    *bits = Half(modify(Half::from_bits(*bits as u16).0)).to_bits().into();
                }
            }
            Kind::Single => {
                for bits in low.iter_mut() {
                    *bits = (modify(f32::from_bits(*bits).into()) as f32).to_bits();
                }
            }
            _ => {
                for lane in 0..WAVE_SIZE {
                    let bits = modify(f64::from_bits(join(low[lane], high[lane]))).to_bits();
                    (low[lane], high[lane]) = (bits as u32, (bits >> 32) as u32);
                }
            }
        }
    }
}
