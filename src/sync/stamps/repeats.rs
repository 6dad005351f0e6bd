//! A pass walks once for each stamp, and most changed rows pass several of those filters.

use std::collections::HashSet;

/// Rows remembered in one pass. Past this, memory would grow with the table.
const MOST_REMEMBERED: usize = 200_000;

/// Tells whether an earlier walk of the pass has brought a row as it is now.
#[derive(Default)]
pub struct Repeats {
    earlier: HashSet<u128>,
    current: Vec<u128>,
    has_forgotten: bool,
}

impl Repeats {
    /// What another run emitted of a resumed pass is not remembered.
    pub fn new(is_resumed: bool) -> Self {
        Self {
            has_forgotten: is_resumed,
            ..Self::default()
        }
    }

    /// Whether the row with this content is a repeat. `stamps_say_so` decides only where memory fails.
    pub fn is_repeat(&mut self, content: u128, stamps_say_so: impl FnOnce() -> bool) -> bool {
        if self.earlier.contains(&content) || (self.has_forgotten && stamps_say_so()) {
            return true;
        }
        if self.earlier.len() + self.current.len() < MOST_REMEMBERED {
            self.current.push(content);
        } else {
            self.has_forgotten = true;
        }
        false
    }

    /// Within one walk, identical rows are several rows; so they count only once it has ended.
    pub fn end_walk(&mut self) {
        self.earlier.extend(std::mem::take(&mut self.current));
    }
}
