//! Greedy bin packing: each bin takes the largest items that still fit.

use std::collections::BTreeMap;

/// The items that have no bin yet, by size.
pub struct Pool<T>(BTreeMap<usize, Vec<T>>);

impl<T> FromIterator<(usize, T)> for Pool<T> {
    fn from_iter<I: IntoIterator<Item = (usize, T)>>(items: I) -> Self {
        let mut pool = Self(BTreeMap::new());
        items.into_iter().for_each(|(size, item)| pool.put(size, item));
        pool
    }
}

impl<T> Pool<T> {
    pub fn put(&mut self, size: usize, item: T) {
        self.0.entry(size).or_default().push(item);
    }

    pub fn largest(&self) -> Option<usize> {
        self.0.last_key_value().map(|(&size, _)| size)
    }

    pub fn total(&self) -> usize {
        self.0.iter().map(|(size, items)| size * items.len()).sum()
    }

    /// Takes out the items of one bin, with their sizes.
    pub fn fill(&mut self, mut room: usize) -> impl Iterator<Item = (usize, T)> {
        std::iter::from_fn(move || {
            let (&size, items) = self.0.range_mut(..=room).next_back()?;
            let item = items.pop()?;
            if items.is_empty() {
                self.0.remove(&size);
            }
            room -= size;
            Some((size, item))
        })
    }
}
