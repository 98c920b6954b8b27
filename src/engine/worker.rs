//! A GPU as the engine sees it: how fast it is, how busy, and whether it can be trusted.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{Cost, EngineOptions};
use crate::gpu::{Capabilities, Fault, Gpu};

/// Pieces in flight on one GPU: one computes while the other is sent or read back. More would
/// only make the later stages of earlier batches wait longer.
const SLOTS: usize = 2;
/// Pieces that compute for less than this take longer to send, and get twice the slots.
const BRIEF_PIECE: Duration = Duration::from_millis(20);
/// The time that a piece should take.
const PIECE_TIME: Duration = Duration::from_millis(150);
/// Pieces shrink only past this, since a piece with one long chain of steps is slow at any size.
const PIECE_TIME_LIMIT: Duration = Duration::from_millis(450);
/// A GPU that has less memory than this left is given up.
const LEAST_MEMORY: u64 = 64 << 20;

pub(super) struct Worker {
    pub label: String,
    pub gpu: Arc<Gpu>,
    in_flight: AtomicUsize,
    /// For each kernel, the cost that takes about `PIECE_TIME`.
    budgets: Mutex<BTreeMap<&'static str, Cost>>,
    last_was_brief: AtomicBool,
    retired: AtomicBool,
    distrusted: AtomicBool,
    warned: AtomicBool,
}

/// The right to have one piece in flight.
pub(super) struct Slot<'a>(&'a Worker);

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.0.in_flight.fetch_sub(1, SeqCst);
    }
}

impl Worker {
    /// Opens the chosen adapters. One that fails to open is left out.
    pub fn open_all(options: &EngineOptions) -> Result<Vec<Self>, String> {
        let start = std::time::Instant::now();
        let mut workers = Vec::new();
        for (number, adapter) in options.device.adapters()? {
            let label = format!("GPU {number} ({})", adapter.name());
            match Gpu::open(adapter, options.gpu_features, options.gpu_memory, options.injection.clone()) {
                Ok(gpu) => workers.push(Self {
                    label,
                    gpu: Arc::new(gpu),
                    in_flight: AtomicUsize::new(0),
                    budgets: Mutex::default(),
                    last_was_brief: AtomicBool::new(false),
                    retired: AtomicBool::new(false),
                    distrusted: AtomicBool::new(false),
                    warned: AtomicBool::new(false),
                }),
                Err(fault) => log::warn!("{label} {fault}; going on without it"),
            }
        }
        log::debug!("opened {} GPUs in {:.0?}", workers.len(), start.elapsed());
        Ok(workers)
    }

    pub fn is_usable(&self) -> bool {
        !self.retired.load(SeqCst)
    }

    pub fn is_faultless(&self) -> bool {
        self.is_usable() && !self.warned.load(SeqCst)
    }

    /// The kernels that have finished a piece here.
    pub fn kernels(&self) -> Vec<&'static str> {
        self.budgets.lock().unwrap().keys().copied().collect()
    }

    pub fn is_distrusted(&self) -> bool {
        self.distrusted.load(SeqCst)
    }

    /// A kernel's first piece is small and runs alone, to show how large the next may be.
    /// A later stage gets more slots, to be prepared while the leading kernel keeps the GPU busy.
    pub fn slot(&self, kernel: &'static str, leads: bool) -> Option<Slot<'_>> {
        let is_known = self.budgets.lock().unwrap().contains_key(kernel);
        let is_brief = self.last_was_brief.load(SeqCst) && self.gpu.capabilities().is_roomy();
        let slots = if is_known { SLOTS } else { 1 } + if !leads || is_known && is_brief { SLOTS } else { 0 };
        let slot = Slot(self);
        (self.in_flight.fetch_add(1, SeqCst) < slots).then_some(slot)
    }

    pub fn budget(&self, kernel: &'static str) -> Cost {
        // A first piece must end before a watchdog does, and an integrated GPU may be slower than a CPU core.
        let first = match self.gpu.capabilities() {
            Capabilities { software: true, .. } => 1_000_000,
            Capabilities { discrete: false, .. } => 40_000_000,
            _ => 400_000_000,
        };
        let budgets = self.budgets.lock().unwrap();
        // Costs are CPU time, so what another kernel has shown holds roughly for this one.
        let guess = budgets.values().min().map_or(first, |least| first.max(least / 2));
        budgets.get(kernel).copied().unwrap_or(guess)
    }

    /// How many CPU cores the GPU is worth on `kernel`, as far as is known.
    pub fn worth_in_cores(&self, kernel: &'static str) -> u64 {
        self.budgets.lock().unwrap().get(kernel).map_or(0, |budget| budget / PIECE_TIME.as_nanos() as u64)
    }

    pub fn record_speed(&self, kernel: &'static str, cost: Cost, busy: Duration) {
        self.last_was_brief.store(busy < BRIEF_PIECE, SeqCst);
        // Growth is limited, since pieces that end together make one of them look instant.
        let fitting = (cost as f64 * PIECE_TIME.div_duration_f64(busy).min(16.0)) as Cost;
        let budget = self.budget(kernel);
        let was_slow = busy > PIECE_TIME.mul_f64(1.5) && cost > budget / 2 || busy > PIECE_TIME_LIMIT;
        let budget = if was_slow { fitting.clamp(budget / 4, budget) } else { fitting.max(budget) };
        self.budgets.lock().unwrap().insert(kernel, budget);
    }

    /// Makes the device less likely to fail that way again, or gives it up.
    pub fn recover(&self, fault: &Fault) {
        if let Fault::OutOfMemory = fault {
            self.gpu.shrink();
            self.retired.fetch_or(self.gpu.capabilities().memory_bytes < LEAST_MEMORY, SeqCst);
            if !self.warned.swap(true, SeqCst) {
                log::warn!("{} {fault}; doing that work again in smaller pieces or on the CPU", self.label);
            }
        } else if !self.retired.swap(true, SeqCst) {
            log::warn!("{} {fault}; doing its work again without it", self.label);
        }
    }

    /// Gives the device up, and marks all of its unprinted work to be done again.
    pub fn distrust(&self, mismatch: &str) {
        self.retired.store(true, SeqCst);
        if !self.distrusted.swap(true, SeqCst) {
            log::warn!("{} gave a wrong result ({mismatch}); doing its work again without it", self.label);
        }
    }
}
