//! A line in which earlier batches come first.

use std::collections::BTreeMap;
use std::sync::Mutex;

/// The number of places that each batch holds.
#[derive(Default)]
pub(super) struct Turns(Mutex<BTreeMap<usize, usize>>);

/// A place in a line.
pub(super) struct Turn<'a>(&'a Turns, usize);

impl Turns {
    pub fn join(&self, batch: usize) -> Turn<'_> {
        *self.0.lock().unwrap().entry(batch).or_default() += 1;
        Turn(self, batch)
    }
}

impl Turn<'_> {
    pub fn has_come(&self) -> bool {
        self.0.0.lock().unwrap().range(..self.1).next().is_none()
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut waiting = self.0.0.lock().unwrap();
        waiting.entry(self.1).and_modify(|runs| *runs -= 1);
        waiting.retain(|_, runs| *runs > 0);
    }
}
