//! The state of one wave.

use crate::lanes::{Row, join};

/// Scalar registers with a special use, by their indices in [`Wave::scalars`].
pub const VCC: u8 = 106;
/// The first of the trap handler's.
pub const TTMP: u8 = 108;
pub const M0: u8 = 124;
pub const EXEC: u8 = 126;
/// Takes the results that an instruction discards.
pub const NULL: u8 = 192;
/// Any index may start a range of sixteen.
const SCALARS: usize = 256 + 16;

/// The row of the first accumulation register.
pub const ACCUMULATORS: u16 = 256;
/// The first of the rows that hold an instruction's prepared operands. The gap before it takes the
/// excess of a register range that starts near the last register.
pub const TEMPORARIES: u16 = 512 + 32;
/// Two rows for a result on its way to the destination.
pub const RESULT: u16 = TEMPORARIES + 8;
/// A row for a result that must wait until another operation has read its sources.
pub const DELAYED_RESULT: u16 = RESULT + 2;
const ROWS: usize = DELAYED_RESULT as usize + 2;

/// Vector registers, then accumulation registers, then temporaries.
pub type Rows = [Row; ROWS];

/// Why a wave is not executing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    AtBarrier,
    /// Holds the ticket from [`WaveSync`](crate::WaveSync).
    AtGlobalBarrier(u64),
    Ended,
}

/// How far a wave has come with its work-group's barrier. It signals its arrival, and may work on before it waits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Barrier {
    Unsignalled,
    /// By the instruction at `pc`, with these lanes active.
    Signalled {
        pc: u64,
        lanes: u64,
    },
    /// All waves have signalled, so this one's next wait ends at once.
    Complete,
}

/// The `MODE` register.
#[derive(Clone, Copy, Default)]
pub struct Mode(pub u32);

impl Mode {
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    pub const INDEXED_REGISTERS: u32 = 1 << 27;
    /// Both rounding fields. Zero rounds to nearest even.
    pub const ROUNDING: u32 = 0xf;

    #[inline(always)]
    pub fn has(self, bits: u32) -> bool {
        self.0 & bits != 0
    }

    /// 0 is nearest even, 1 up, 2 down and 3 towards zero. Half and double precision share their fields.
    pub fn rounding(self, single: bool) -> u32 {
        self.0 >> if single { 0 } else { 2 } & 3
    }

    #[inline(always)]
    pub fn keeps_input_denormals(self, single: bool) -> bool {
        self.has(if single { 1 << 4 } else { 1 << 6 })
    }

    #[inline(always)]
    pub fn keeps_output_denormals(self, single: bool) -> bool {
        self.has(if single { 1 << 5 } else { 1 << 7 })
    }
}

/// Recognises a wave that waits: it reads the same few addresses again and again, and changes nothing.
#[derive(Default)]
pub struct Polling {
    recent: [u64; 8],
    /// Reads of a recent address since the last sign of work.
    pub repeats: u32,
    /// Whether the wave has looked at anything that another work-group or the host could change.
    pub polled: bool,
}

impl Polling {
    pub fn read(&mut self, address: u64) {
        self.polled = true;
        if self.recent.contains(&address) {
            self.repeats += 1;
        } else {
            self.recent.rotate_right(1);
            self.recent[0] = address;
            self.repeats = 0;
        }
    }

    #[inline(always)]
    pub fn made_progress(&mut self) {
        self.repeats = 0;
    }
}

pub struct Wave {
    pub rows: Box<Rows>,
    /// With `VCC`, `M0` and `EXEC`.
    pub scalars: [u32; SCALARS],
    pub is_wave32: bool,
    pub scc: bool,
    /// While a block executes, the address after its last instruction.
    pub pc: u64,
    /// The address of the call that entered the current function, until that function calls or returns.
    pub call: Option<u64>,
    pub mode: Mode,
    pub state: State,
    pub barrier: Barrier,
    /// Private memory: a row for each dword. It grows on first use.
    pub private: Vec<Row>,
    /// The wave's position in its work-group.
    pub index: u32,
    pub polling: Polling,
}

impl Wave {
    pub fn new() -> Box<Self> {
        let Ok(rows) = vec![Row::splat(0); ROWS].try_into() else { unreachable!("the length is ROWS") };
        Box::new(Self {
            rows,
            scalars: [0; SCALARS],
            is_wave32: false,
            scc: false,
            pc: 0,
            call: None,
            mode: Mode::default(),
            state: State::Ended,
            barrier: Barrier::Unsignalled,
            private: Vec::new(),
            index: 0,
            polling: Polling::default(),
        })
    }

    #[inline(always)]
    pub fn row(&self, register: u16) -> &Row {
        &self.rows[usize::from(register)]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, register: u16) -> &mut Row {
        &mut self.rows[usize::from(register)]
    }

    #[inline(always)]
    pub fn scalar(&self, register: u8) -> u32 {
        self.scalars[usize::from(register)]
    }

    #[inline(always)]
    pub fn set_scalar(&mut self, register: u8, value: u32) {
        self.scalars[usize::from(register)] = value;
    }

    #[inline(always)]
    pub fn pair(&self, register: u8) -> u64 {
        let first = usize::from(register);
        join(self.scalars[first], self.scalars[first + 1])
    }

    #[inline(always)]
    pub fn set_pair(&mut self, register: u8, value: u64) {
        let first = usize::from(register);
        self.scalars[first..first + 2].copy_from_slice(&[value as u32, (value >> 32) as u32]);
    }

    /// A resource descriptor.
    #[inline(always)]
    pub fn descriptor<const N: usize>(&self, register: u8) -> [u32; N] {
        std::array::from_fn(|word| self.scalars[usize::from(register) + word])
    }

    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.mask(EXEC)
    }

    /// How many lanes the wave has.
    #[inline(always)]
    pub fn size(&self) -> usize {
        if self.is_wave32 { 32 } else { 64 }
    }

    /// A bit for each lane. In a wave of 32 that is one register, and otherwise a pair.
    #[inline(always)]
    pub fn mask(&self, register: u8) -> u64 {
        if self.size() == 64 { self.pair(register) } else { self.scalar(register).into() }
    }

    #[inline(always)]
    pub fn set_mask(&mut self, register: u8, mask: u64) {
        if self.size() == 64 { self.set_pair(register, mask) } else { self.set_scalar(register, mask as u32) }
    }

    /// The lowest active lane, or lane 0 if none is active.
    #[inline(always)]
    pub fn first_active_lane(&self) -> usize {
        self.exec().trailing_zeros() as usize % 64
    }
}
