//! How fast this machine's CPU turns out to be. Costs are only a guess at that.

use std::sync::Mutex;
use std::time::Duration;

use super::Cost;

/// The CPU's pieces show its speed once each thread has spent about this long on them.
const TELLING_TIME: Duration = Duration::from_millis(5);

#[derive(Default)]
pub(super) struct CpuSpeed(Mutex<Pieces>);

/// What the CPU has computed so far.
#[derive(Default)]
struct Pieces {
    count: usize,
    cost: Cost,
    /// These two leave out each thread's first piece, which fresh memory slows down.
    timed_cost: Cost,
    time: Duration,
}

impl CpuSpeed {
    pub fn record(&self, cost: Cost, busy: Duration) {
        let pieces = &mut *self.0.lock().unwrap();
        (pieces.count, pieces.cost) = (pieces.count + 1, pieces.cost + cost);
        if pieces.count > rayon::current_num_threads() {
            (pieces.timed_cost, pieces.time) = (pieces.timed_cost + cost, pieces.time + busy);
        }
    }

    /// The cost of all pieces so far.
    pub fn done(&self) -> Cost {
        self.0.lock().unwrap().cost
    }

    /// The cost that one thread gets through in `time`, once that is known.
    pub fn cost_in(&self, time: Duration) -> Option<Cost> {
        let pieces = self.0.lock().unwrap();
        let is_known = pieces.time > TELLING_TIME * rayon::current_num_threads() as u32;
        is_known.then(|| (pieces.timed_cost as f64 * time.div_duration_f64(pieces.time)) as Cost)
    }

    /// Whether all threads together need more than `time` for `cost`.
    pub fn takes_over(&self, cost: Cost, time: Duration) -> bool {
        cost / rayon::current_num_threads() as u64 > self.cost_in(time).unwrap_or(time.as_nanos() as Cost)
    }
}
