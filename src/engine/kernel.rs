//! What a kernel tells the engine.

use std::ops::Range;

use fearless_simd::Level;

use crate::gpu::{Capabilities, Fault, Session, Shader};

/// The size of some work: about how many nanoseconds one fast CPU core needs for it.
pub type Cost = u64;

/// A computation that gives the same results on the CPU and on a GPU. It knows nothing of devices,
/// retries or threads: the engine cuts its inputs into pieces and decides where each runs.
pub trait Kernel: Sync {
    type Input: Send + Sync;
    type Output: Send;

    /// Whether the job announced this kernel's cost, so that its pieces count as progress.
    const LEADS: bool = false;

    /// Whether an input cannot be cut, and [`Kernel::cpu`] spreads it over all cores by itself.
    /// Then it waits for a GPU that is being opened, since the CPU could not hand it over.
    const INDIVISIBLE: bool = false;

    /// The CPU stands back for GPUs this many times as fast as all its cores. A job that has much
    /// for the CPU to do after this kernel sets it lower.
    const HELP_RATIO: u64 = 20;

    fn name(&self) -> &'static str;

    fn cost(&self, input: &Self::Input) -> Cost;

    /// The matrix cells (or other units of work) in `input`, for rates in the report.
    fn cells(&self, input: &Self::Input) -> u64;

    /// Cuts off a first piece that costs about `budget`, and returns it and the rest. An input
    /// that cannot be cut comes back whole.
    fn split(&self, input: Self::Input, budget: Cost) -> (Self::Input, Option<Self::Input>);

    /// Computes a piece on this thread.
    fn cpu(&self, level: Level, input: &Self::Input) -> Self::Output;

    /// The shaders that [`Kernel::gpu`] needs for `input`, or `None` to leave it to the CPU.
    fn shaders(&self, capabilities: &Capabilities, input: &Self::Input) -> Option<Vec<Shader>>;

    /// Whether a GPU would be mostly idle. Under `auto` the CPU then does the work.
    fn wastes_gpu(&self, _: &Capabilities) -> bool {
        false
    }

    /// Computes a piece on a GPU. What the device returns may be garbage: an index that is out
    /// of range is [`Fault::Garbled`], never a panic.
    fn gpu(&self, session: &mut Session, input: &Self::Input) -> Result<Self::Output, Fault>;

    /// Recomputes the parts of a GPU's `output` that `sample` picks, rejects above all, and
    /// describes the first difference. Results that go on to be reported are all recomputed,
    /// either here or by the job through [`Pass::confirm`](super::Pass::confirm).
    fn check(
        &self,
        level: Level,
        input: &Self::Input,
        output: &Self::Output,
        sample: &mut Sample,
    ) -> Result<(), String>;
}

/// Picks what to recompute, the same way in every run.
pub struct Sample {
    all: bool,
    random: fastrand::Rng,
    pub(super) picked: u64,
}

impl Sample {
    pub(super) fn new(all: bool, seed: u64) -> Self {
        Self { all, random: fastrand::Rng::with_seed(seed), picked: 0 }
    }

    #[cfg(test)]
    pub fn everything() -> Self {
        Self::new(true, 0)
    }

    /// Whether everything must be recomputed. The kernel may then do so its own way.
    pub fn is_all(&self) -> bool {
        self.all
    }

    /// Rising numbers below `population`: `wanted` of them, one from each equal stretch, or
    /// every one under `--verify all`.
    pub fn pick(&mut self, population: usize, wanted: usize) -> Vec<usize> {
        let count = if self.all { population } else { wanted.min(population) };
        self.picked += count as u64;
        let border = |i: usize| (i as u128 * population as u128 / count as u128) as usize;
        (0..count).map(|i| self.random.usize(border(i)..border(i + 1))).collect()
    }

    /// Counts results that were recomputed without being picked.
    pub fn add_checked(&mut self, count: usize) {
        self.picked += count as u64;
    }
}

/// [`Kernel::split`] for a range of items, each with its own cost.
pub fn split_range(
    items: Range<usize>,
    budget: Cost,
    cost: impl Fn(usize) -> Cost,
) -> (Range<usize>, Option<Range<usize>>) {
    let mut spent = 0;
    let last = items.clone().find(|&item| {
        spent += cost(item);
        spent >= budget
    });
    match last.map(|last| last + 1).filter(|&cut| cut < items.end) {
        Some(cut) => (items.start..cut, Some(cut..items.end)),
        None => (items, None),
    }
}

/// Cuts `items` into runs that each cost about the next of `budgets`.
pub fn runs(
    items: Range<usize>,
    budgets: impl Iterator<Item = Cost>,
    cost: impl Fn(usize) -> Cost,
) -> impl Iterator<Item = Range<usize>> {
    let mut rest = Some(items).filter(|items| !items.is_empty());
    budgets.map_while(move |budget| {
        let run;
        (run, rest) = split_range(rest.take()?, budget, &cost);
        Some(run)
    })
}
