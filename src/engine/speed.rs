//! How fast this machine's CPU turns out to be. Costs are only a guess at that.

use std::sync::Mutex;
use std::time::Duration;

use super::Cost;

/// The CPU's pieces show its speed once each thread has spent about this long on them.
const TELLING_TIME: Duration = Duration::from_millis(5);

/// The cost of the CPU's pieces so far, and the time that they took.
#[derive(Default)]
pub(super) struct CpuSpeed(Mutex<(Cost, Duration)>);

impl CpuSpeed {
    pub fn record(&self, cost: Cost, busy: Duration) {
        let (costs, time) = &mut *self.0.lock().unwrap();
        (*costs, *time) = (*costs + cost, *time + busy);
    }

    /// The cost of all pieces so far.
    pub fn done(&self) -> Cost {
        self.0.lock().unwrap().0
    }

    /// The cost that one thread gets through in `time`, once that is known.
    pub fn cost_in(&self, time: Duration) -> Option<Cost> {
        let (costs, spent) = *self.0.lock().unwrap();
        let is_known = spent > TELLING_TIME * rayon::current_num_threads() as u32;
        is_known.then(|| (costs as f64 * time.div_duration_f64(spent)) as Cost)
    }

    /// Whether all threads together need more than `time` for `cost`.
    pub fn takes_over(&self, cost: Cost, time: Duration) -> bool {
        cost / rayon::current_num_threads() as u64 > self.cost_in(time).unwrap_or(time.as_nanos() as Cost)
    }
}
