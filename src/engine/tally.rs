//! Counts work and time for `-v`.

use std::sync::Mutex;
use std::time::Duration;

#[derive(Default)]
struct Row {
    name: String,
    time: Duration,
    cells: u64,
    count: Option<u64>,
}

/// Rows in the order in which they first came up.
#[derive(Default)]
pub(super) struct Tally(Mutex<Vec<Row>>);

impl Tally {
    fn update(&self, name: &str, change: impl FnOnce(&mut Row)) {
        let mut rows = self.0.lock().unwrap();
        let index = rows.iter().position(|row| row.name == name).unwrap_or_else(|| {
            rows.push(Row { name: name.to_owned(), ..Row::default() });
            rows.len() - 1
        });
        change(&mut rows[index]);
    }

    pub(super) fn add_time(&self, stage: &str, time: Duration) {
        self.add_work(stage, 0, time);
    }

    pub(super) fn add_work(&self, kernel: &str, cells: u64, time: Duration) {
        self.update(kernel, |row| (row.cells, row.time) = (row.cells + cells, row.time + time));
    }

    pub(super) fn add_count(&self, what: &str, count: u64) {
        self.update(what, |row| *row.count.get_or_insert(0) += count);
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let line = |Row { name, time, cells, count }: &Row| {
            let (seconds, giga) = (time.as_secs_f64(), *cells as f64 / 1e9);
            match (count, cells) {
                (Some(count), _) => format!("{name}: {count}"),
                (None, 0) => format!("{name}: {seconds:.3} s"),
                _ => format!("{name}: {seconds:.3} s, {giga:.3} G cells, {:.1} GCUPS", giga / seconds),
            }
        };
        self.0.lock().unwrap().iter().map(line).collect()
    }
}
