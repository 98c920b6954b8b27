//! Spreads a batch's long last stage over all cores without holding up the other batches.

use std::sync::mpsc::channel;
use std::sync::{Mutex, PoisonError};

use crate::engine::{Cost, runs};

/// About how long a task takes, and so how long other work waits for a core.
const TASK_COST: Cost = 500_000;

/// Maps `items` in order.
///
/// rayon's threads finish a parallel iterator before they look at work from outside. The filters
/// of the next batches would wait for that, and the GPU with them. So tasks go to the pool one by
/// one, as it takes them. Batches take turns here, which keeps them from all ending together.
pub fn map<T: Send, R: Send>(
    items: &mut [T],
    cost: impl Fn(&T) -> Cost,
    work: impl Fn(&mut T) -> R + Sync,
) -> Vec<R> {
    static TURN: Mutex<()> = Mutex::new(());
    let costs: Vec<_> = items.iter().map(cost).collect();
    let mut rest = items;
    let task = |run: std::ops::Range<usize>| {
        (
            costs[run.clone()].iter().sum::<Cost>(),
            rest.split_off_mut(..run.len()).expect("the runs cover the items"),
            Vec::new(),
        )
    };
    let mut tasks: Vec<_> =
        runs(0..costs.len(), std::iter::repeat(TASK_COST), |item| costs[item]).map(task).collect();
    let mut queue: Vec<_> = tasks.iter_mut().collect();
    // The few very long tasks start first. The rest keep their order, and share what is in the cache.
    queue.sort_by_key(|(cost, _, _)| std::cmp::Reverse(cost / (16 * TASK_COST)));
    rayon::in_place_scope(|pool| {
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let (started, starts) = channel();
        for (number, (_, items, results)) in queue.into_iter().enumerate() {
            if number >= 2 * rayon::current_num_threads() {
                _ = starts.recv();
            }
            let (started, work) = (started.clone(), &work);
            pool.spawn(move |_| {
                _ = started.send(());
                results.extend(items.iter_mut().map(work));
            });
        }
    });
    tasks.into_iter().flat_map(|(_, _, results)| results).collect()
}
