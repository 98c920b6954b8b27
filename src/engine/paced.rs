//! Spreads a batch's long last stage over all cores without holding up the other batches.

use std::sync::mpsc::channel;
use std::time::Duration;

use super::{Cost, Pass, runs};

/// About how long a task takes, and so how long other work waits for a core.
const TASK_COST: Cost = 500_000;

impl Pass<'_> {
    /// Maps `items` in order.
    ///
    /// rayon's threads finish a parallel iterator before they look at work from outside. The short steps
    /// of the next batches would wait for that, and the GPU with them. So tasks go to the pool one by
    /// one, as it takes them. Earlier batches go first, which keeps them from all ending together.
    /// For the same reason `work` should not be parallel itself, unless the items are too few.
    pub fn paced<T: Send, R: Send>(
        &self,
        items: &mut [T],
        cost: impl Fn(&T) -> Cost,
        work: impl Fn(&mut T) -> R + Sync,
    ) -> Vec<R> {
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
            let turn = self.engine.waiting_for_cpu.join(self.batch);
            let (started, starts) = channel();
            for (number, (_, items, results)) in queue.into_iter().enumerate() {
                if number >= 2 * rayon::current_num_threads() {
                    _ = starts.recv();
                }
                while !turn.has_come() {
                    std::thread::sleep(Duration::from_micros(200));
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
}

#[cfg(test)]
mod tests {
    use crate::engine::{Device, Engine, EngineOptions};

    /// Costs that vary make the tasks start in another order than that of their items.
    fn squares(batches: u64, fails_at: u64) -> Vec<u64> {
        let engine = Engine::new(EngineOptions { device: Device::Cpu, ..Default::default() });
        let square = |&mut number: &mut u64| {
            assert_ne!(number, fails_at);
            number * number
        };
        let mut all = Vec::new();
        let work = |pass: &super::Pass, batch: &u64| {
            let mut numbers: Vec<_> = (500 * batch..500 * (batch + 1)).collect();
            Ok(pass.paced(&mut numbers, |number| 1 << (number % 27), square))
        };
        engine
            .batches((0..batches).map(Ok), work, |_, squares| {
                all.extend(squares);
                Ok(())
            })
            .unwrap();
        all
    }

    #[test]
    fn results_keep_their_order() {
        assert!(squares(9, u64::MAX).into_iter().eq((0..4500).map(|number| number * number)));
    }

    #[test]
    #[should_panic(expected = "700")]
    fn a_panic_ends_the_job() {
        squares(9, 700);
    }
}
