//! A vector clock: how far along each other stream a point is known to be ordered after.

/// Forgetting a stream costs at worst a needless wait, so the clock has a fixed size and never allocates.
const STREAMS: usize = 8;

/// A place on a stream. Neither number is ever reused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub stream: u64,
    pub sequence: u64,
}

/// The most recently advanced streams come first.
#[derive(Clone, Copy, Default)]
pub struct Clock([Position; STREAMS]);

impl Clock {
    pub fn covers(&self, position: Position) -> bool {
        self.0.iter().any(|known| known.stream == position.stream && known.sequence >= position.sequence)
    }

    fn advance(&mut self, position: Position) {
        let index = self.0.iter().position(|known| known.stream == position.stream).unwrap_or(STREAMS - 1);
        if self.0[index].stream != position.stream || self.0[index].sequence < position.sequence {
            self.0[..=index].rotate_right(1);
            self.0[0] = position;
        }
    }

    /// Takes in a wait on `position`, which is itself ordered after all of `earlier`.
    pub fn follow(&mut self, position: Position, earlier: &Self) {
        for known in earlier.0.iter().rev().filter(|known| known.sequence > 0) {
            self.advance(*known);
        }
        self.advance(position);
    }
}
