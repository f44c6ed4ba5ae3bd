//! Executable instructions, and the choice of the host's vector instructions.
//!
//! Loops over lanes are plain Rust that the compiler vectorises. [`vectorised`] compiles one for each
//! instruction set, which works only for code inlined into it: hence `#[inline(always)]` on hot paths.

use std::sync::LazyLock;

use super::context::Context;
use crate::fault::Outcome;
use crate::wave::Wave;

/// Executes one instruction, or one step of it.
pub type Handler = Box<dyn Fn(&mut Wave, &mut Context<'_>) -> Outcome + Send + Sync>;

/// An instruction to pass to [`vectorised`].
pub trait Execute: Send + Sync + 'static {
    fn execute(&self, wave: &mut Wave, context: &mut Context<'_>) -> Outcome;
}

pub enum Action {
    Nothing,
    Compute(Handler),
    /// Steps that execute in turn.
    Sequence(Vec<Handler>),
    /// May change the wave's `pc` or `state`, and so ends a block.
    Control(Handler),
}

impl Action {
    pub fn compute(change: impl Fn(&mut Wave) + Send + Sync + 'static) -> Self {
        Self::Compute(infallible(change))
    }

    pub fn control(change: impl Fn(&mut Wave) + Send + Sync + 'static) -> Self {
        Self::Control(infallible(change))
    }
}

fn infallible(change: impl Fn(&mut Wave) + Send + Sync + 'static) -> Handler {
    Box::new(move |wave, _| {
        change(wave);
        Ok(())
    })
}

/// Starts to bring `length` bytes into the host's cache, if they exist.
#[inline(always)]
pub fn prefetch(start: *const u8, length: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..length / 64 {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 has the instruction, and it never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(64 * line).cast()) };
    }
}

/// The best vector instructions of this host.
#[derive(Clone, Copy)]
pub enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

pub static LEVEL: LazyLock<Level> = LazyLock::new(|| {
    #[cfg(target_arch = "x86_64")]
    {
        use std::is_x86_feature_detected as has;
        if has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt") {
            let wide = has!("avx512f")
                && has!("avx512vl")
                && has!("avx512dq")
                && has!("avx512bw")
                && has!("avx512cd");
            return if wide { Level::Avx512 } else { Level::Avx2 };
        }
    }
    Level::Portable
});

/// Defines a function that returns a closure compiled for this host's [`Level`].
macro_rules! for_host_level {
    ($(#[$doc:meta])* $visibility:vis fn $name:ident[$($generics:tt)*]($argument:ident: $type:ty) -> $result:ty $body:block) => {
        $(#[$doc])*
        $visibility fn $name<$($generics)*>($argument: $type) -> $result {
            // A closure inherits the target features of the function around it.
            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
            fn avx2<$($generics)*>($argument: $type) -> $result $body

            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512vl,avx512dq,avx512bw,avx512cd")]
            fn avx512<$($generics)*>($argument: $type) -> $result $body

            match *$crate::ops::action::LEVEL {
                $crate::ops::action::Level::Portable => $body,
                // SAFETY: `LEVEL` found these features on this host.
                #[cfg(target_arch = "x86_64")]
                $crate::ops::action::Level::Avx2 => unsafe { avx2($argument) },
                // SAFETY: `LEVEL` found these features on this host.
                #[cfg(target_arch = "x86_64")]
                $crate::ops::action::Level::Avx512 => unsafe { avx512($argument) },
            }
        }
    };
}
pub(crate) use for_host_level;

for_host_level! {
    /// The handler that runs `instruction` with this host's vector instructions.
    pub fn vectorised[E: Execute](instruction: E) -> Handler {
        Box::new(move |wave, context| instruction.execute(wave, context))
    }
}
