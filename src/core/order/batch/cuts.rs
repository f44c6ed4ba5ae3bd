//! Learns whether a program lets go of its events soon enough for launches to be held across them.
//!
//! Most programs keep only their latest event. One that keeps an event for longer spoils the graph that would have
//! spanned it. Runs are then cut at its events instead, so that the launches between them can still be batched.

/// At most so many runs are cut before launches are held across a point again.
const MOST: u32 = 1 << 14;

#[derive(Default)]
pub struct Cuts {
    left: u32,
    /// How many the last miss asked for.
    backoff: u32,
}

impl Cuts {
    /// Whether the run is to end at the point that the program holds now.
    #[inline(always)]
    pub fn take(&mut self) -> bool {
        self.left.checked_sub(1).map(|left| self.left = left).is_some()
    }

    /// A point between held launches needed its record.
    pub fn note_miss(&mut self) {
        self.left = self.backoff;
        self.backoff = (2 * self.backoff).clamp(1, MOST);
    }

    /// The points between held launches were all released in time.
    pub fn note_hit(&mut self) {
        self.backoff = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_miss(cuts: &mut Cuts) -> usize {
        cuts.note_miss();
        std::iter::repeat_with(|| cuts.take()).take_while(|is_cut| *is_cut).count()
    }

    #[test]
    fn misses_in_a_row_cut_ever_more_runs_and_a_lone_one_cuts_none() {
        let cuts = &mut Cuts::default();
        assert_eq!([(); 5].map(|()| after_miss(cuts)), [0, 1, 2, 4, 8]);
        assert_eq!((0..40).map(|_| after_miss(cuts)).max(), Some(MOST as usize));
        cuts.note_hit();
        assert_eq!(after_miss(cuts), 0);
    }
}
