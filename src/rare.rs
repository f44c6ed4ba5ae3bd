//! Hints that lay the launch path out straight. A driver call leaves the processor's branch predictor cold, so each
//! jump that is taken costs more than a nanosecond.

#[cold]
#[inline(always)]
fn rare() {}

#[inline(always)]
pub fn rarely(condition: bool) -> bool {
    if condition {
        rare();
        true
    } else {
        false
    }
}

#[inline(always)]
pub fn usually<T>(option: Option<T>) -> Option<T> {
    let Some(value) = option else {
        rare();
        return None;
    };
    Some(value)
}

/// Runs `rare` in a function of its own, and on copies of what it uses. The caller's values can then stay in registers.
#[cold]
#[inline(never)]
pub fn out_of_line<T>(rare: impl FnOnce() -> T) -> T {
    rare()
}
