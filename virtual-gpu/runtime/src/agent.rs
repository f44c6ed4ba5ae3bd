//! The machine's agents and their memory pools.

use std::fmt;

use crate::settings::MAX_GPUS;

pub const COMPUTE_UNITS: u32 = 8;
pub const COPY_ENGINES: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    Cpu,
    Gpu(usize),
}

impl Agent {
    pub fn node(self) -> u32 {
        match self {
            Self::Cpu => 0,
            Self::Gpu(index) => 1 + index as u32,
        }
    }

    pub fn handle(self) -> u64 {
        u64::from(1 + self.node()) << 8
    }

    pub fn pools(self) -> impl Iterator<Item = Pool> {
        let kinds = match self {
            Self::Cpu => [PoolKind::Fine, PoolKind::Kernarg, PoolKind::Coarse],
            Self::Gpu(_) => [PoolKind::Coarse, PoolKind::Fine, PoolKind::Group],
        };
        kinds.into_iter().map(move |kind| Pool { owner: self, kind })
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("the host"),
            Self::Gpu(index) => write!(f, "GPU {index}"),
        }
    }
}

/// A set of GPUs, a bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GpuSet(pub u8);

impl GpuSet {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u8::MAX >> (8 - MAX_GPUS));

    pub fn of(agents: impl IntoIterator<Item = Agent>) -> Self {
        Self(agents.into_iter().fold(0, |bits, agent| match agent {
            Agent::Cpu => bits,
            Agent::Gpu(index) => bits | 1 << index,
        }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolKind {
    Fine,
    Kernarg,
    Coarse,
    /// Local memory, which can be asked about but not allocated.
    Group,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pool {
    pub owner: Agent,
    pub kind: PoolKind,
}

impl Pool {
    pub const HOST: Self = Self { owner: Agent::Cpu, kind: PoolKind::Fine };

    pub fn of_gpu(gpu: usize) -> Self {
        Self { owner: Agent::Gpu(gpu), kind: PoolKind::Coarse }
    }

    pub fn handle(self) -> u64 {
        self.owner.handle() + 1 + self.kind as u64
    }

    /// As `hsa_amd_memory_pool_global_flag_t`.
    pub fn global_flags(self) -> u32 {
        const KERNARG: u32 = 1;
        const FINE: u32 = 2;
        const COARSE: u32 = 4;
        match self.kind {
            PoolKind::Fine => FINE,
            PoolKind::Kernarg => FINE | KERNARG,
            PoolKind::Coarse => COARSE,
            PoolKind::Group => 0,
        }
    }
}
