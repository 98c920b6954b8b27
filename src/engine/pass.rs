//! Batches: the units of a job that overlap, are printed in order, and are done again after a mismatch.

use std::collections::{BTreeSet, VecDeque};
use std::panic::resume_unwind;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::dispatch::Dispatch;
use super::turns::Turn;
use super::worker::Worker;
use super::{Engine, Kernel};
use crate::error::{Error, Result};

/// One batch is scanned while those before it are finished and the next is prepared.
const BATCHES_IN_FLIGHT: usize = 4;
/// With a GPU there are more, so that neither it nor the CPU waits when the other has a slow batch.
const BATCHES_WITH_GPU: usize = 6;

/// One attempt at one batch. Its methods block, so call them from the batch's own thread and
/// never from a rayon task.
pub struct Pass<'a> {
    pub(super) engine: &'a Engine,
    /// Earlier batches get the GPUs first.
    pub(super) batch: usize,
    /// Among the batches that are being worked on.
    pub(super) turn: Turn<'a>,
    /// The workers whose results the batch rests on.
    pub(super) used: Mutex<BTreeSet<usize>>,
    pub(super) runs: AtomicU64,
}

impl Engine {
    /// Does `work` on each batch, a few at a time, and gives the results to `sink` in order. A
    /// result that rests on a GPU which has failed a check is made again, so `work` must have
    /// no other effect.
    pub(crate) fn batches<B: Send, R: Send>(
        &self,
        batches: impl IntoIterator<Item = Result<B>>,
        work: impl Fn(&Pass, &B) -> Result<R> + Sync,
        mut sink: impl FnMut(B, R) -> Result<()>,
    ) -> Result<()> {
        let attempt = |number: usize, batch: &B| {
            let pass = Pass {
                engine: self,
                batch: number,
                turn: self.unfinished.join(number),
                used: Mutex::default(),
                runs: AtomicU64::new(0),
            };
            (work(&pass, batch), pass.used_workers())
        };
        let mut batches = batches.into_iter().fuse().enumerate();
        std::thread::scope(|scope| {
            let mut in_flight = VecDeque::new();
            loop {
                let most = if self.has_gpu() { BATCHES_WITH_GPU } else { BATCHES_IN_FLIGHT };
                for (number, batch) in batches.by_ref().take(most.saturating_sub(in_flight.len())) {
                    let batch = batch?;
                    in_flight.push_back(scope.spawn(move || (number, attempt(number, &batch), batch)));
                }
                let Some(oldest) = in_flight.pop_front() else { return self.await_workers() };
                let (number, (mut result, mut used), batch) =
                    oldest.join().unwrap_or_else(|panic| resume_unwind(panic));
                while used.iter().any(|worker| worker.is_distrusted())
                    && !(self.verifies_all() && result.is_err())
                {
                    (result, used) = attempt(number, &batch);
                }
                sink(batch, result?)?;
            }
        })
    }
}

impl<'a> Pass<'a> {
    pub fn engine(&self) -> &Engine {
        self.engine
    }

    /// Runs `kernel` on all `inputs`, and returns the output of each piece in input order. Where
    /// the inputs are cut differs between runs, and must not show in a job's results.
    pub fn run<K: Kernel>(
        &self,
        kernel: &K,
        inputs: impl IntoIterator<Item = K::Input>,
    ) -> Result<Vec<K::Output>> {
        self.engine.await_workers()?;
        Dispatch::new(self, kernel, inputs, self.runs.fetch_add(1, Relaxed)).finish()
    }

    /// Takes the outcome of recomputing a result. On a mismatch, return the error from the
    /// batch, and the engine does the batch again without the GPUs that it used. This one
    /// may be called from a rayon task.
    pub fn confirm(&self, agrees: bool, mismatch: impl FnOnce() -> String) -> Result<()> {
        if agrees {
            return Ok(());
        }
        let mismatch = mismatch();
        self.used_workers().iter().for_each(|worker| worker.distrust(&mismatch));
        Err(Error::Mismatch(mismatch))
    }

    /// Whether a GPU has computed anything for this batch so far.
    pub fn used_gpu(&self) -> bool {
        !self.used.lock().unwrap().is_empty()
    }

    fn used_workers(&self) -> Vec<&'a Worker> {
        self.used.lock().unwrap().iter().map(|&worker| &self.engine.open_workers()[worker]).collect()
    }
}
