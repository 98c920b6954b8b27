//! Runs kernels on the CPU and the GPUs, checks the GPUs' work, and recovers from their faults.
//! This is the only module that knows which back end runs.

mod dispatch;
mod kernel;
mod options;
mod paced;
mod pass;
mod speed;
mod tally;
#[cfg(test)]
pub mod testing;
mod turns;
mod worker;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use fearless_simd::Level;

pub use kernel::{Cost, Kernel, Sample, runs, split_range};
pub use options::{Device, EngineOptions, Verify};
pub use pass::Pass;

use crate::error::{Error, Result};
use crate::gpu::{Adapter, Capabilities, Shader};
use speed::CpuSpeed;
use tally::Tally;
use turns::Turns;
use worker::Worker;

/// Under `auto`, a job that the CPU finishes sooner than this does not repay opening a GPU.
const OPENING_TIME: Duration = Duration::from_millis(300);

type Shaders = fn(&Capabilities) -> Vec<Shader>;

/// The CPU and GPUs that jobs run on. One engine can serve many jobs, and keeps databases and
/// compiled shaders on the device between them. CPU work runs on rayon's global pool.
pub struct Engine {
    options: EngineOptions,
    level: Level,
    /// Set by a background thread, once the devices are open.
    workers: Arc<OnceLock<Result<Vec<Worker>, String>>>,
    opening: AtomicBool,
    /// Shaders to compile once they are.
    wanted_shaders: Arc<Mutex<Option<Shaders>>>,
    unfinished: Turns,
    waiting_for_gpus: Turns,
    waiting_for_cpu: Turns,
    tally: Tally,
    expected: AtomicU64,
    finished: AtomicU64,
    /// The cost of all runs so far that suit a GPU. It stands in for the size of a job that did not say.
    seen: AtomicU64,
    cpu_speed: CpuSpeed,
}

impl Engine {
    /// Starts to open any GPU that `options` asks for, in the background.
    pub fn new(options: EngineOptions) -> Self {
        let engine = Self {
            options,
            level: Level::new(),
            workers: Arc::default(),
            opening: AtomicBool::new(false),
            wanted_shaders: Arc::default(),
            unfinished: Turns::default(),
            waiting_for_gpus: Turns::default(),
            waiting_for_cpu: Turns::default(),
            tally: Tally::default(),
            expected: AtomicU64::new(0),
            finished: AtomicU64::new(0),
            seen: AtomicU64::new(0),
            cpu_speed: CpuSpeed::default(),
        };
        engine.prepare(0);
        engine
    }

    /// The share of the announced work that is done, from 0 to 1.
    pub fn progress(&self) -> f64 {
        (self.finished.load(Relaxed) as f64 / self.expected.load(Relaxed).max(1) as f64).min(1.0)
    }

    /// The devices, and the work and time of each kernel and stage so far, one line each.
    pub fn report(&self) -> Vec<String> {
        let mut lines = vec![format!("CPU: {} threads", rayon::current_num_threads())];
        lines.extend(self.open_workers().iter().map(|worker| worker.label.clone()));
        lines.extend(self.tally.lines());
        lines
    }

    /// The SIMD level for CPU work outside kernels.
    pub(crate) fn level(&self) -> Level {
        self.level
    }

    pub(crate) fn instruction_set(&self) -> String {
        format!("{:?}", self.level).chars().take_while(|&c| c != '(').collect()
    }

    /// The names of the kernels that the GPUs have run, or `None` if any has had a fault.
    pub(crate) fn kernels_run_on_gpus(&self) -> Option<Vec<&'static str>> {
        let workers = self.open_workers();
        let is_sound = !workers.is_empty() && workers.iter().all(Worker::is_faultless);
        is_sound.then(|| workers.iter().flat_map(Worker::kernels).collect())
    }

    pub(crate) fn verifies_all(&self) -> bool {
        self.options.verify == Verify::All
    }

    /// Announces the cost of a job's [leading](Kernel::LEADS) kernels.
    pub(crate) fn expect(&self, cost: Cost) {
        self.prepare(self.expected.fetch_add(cost, Relaxed).saturating_add(cost));
    }

    /// Counts announced work as done, for a kernel whose one piece takes long.
    pub(crate) fn advance(&self, cost: Cost) {
        self.finished.fetch_add(cost, Relaxed);
    }

    /// Starts to open the GPUs if a job of this cost should use them. A rough guess from the
    /// sizes of the files lets that overlap with reading them.
    pub(crate) fn prepare(&self, cost: Cost) {
        let wanted = match self.options.device {
            Device::Cpu => false,
            Device::Auto => self.cpu_speed.takes_over(cost, OPENING_TIME),
            Device::Gpu | Device::Adapters(_) => true,
        };
        if wanted && !self.opening.swap(true, Relaxed) {
            let (workers, options) = (self.workers.clone(), self.options.clone());
            let shaders = self.wanted_shaders.clone();
            std::thread::spawn(move || {
                let opened = workers.get_or_init(|| Worker::open_all(&options));
                compile(opened.as_deref().unwrap_or_default(), &shaders);
            });
        }
    }

    /// A job that proves slower than its cost says may repay a GPU after all.
    fn record_cpu_speed(&self, cost: Cost, busy: Duration) {
        self.cpu_speed.record(cost, busy);
        let all = self.expected.load(Relaxed).max(self.seen.load(Relaxed));
        self.prepare(all.saturating_sub(self.cpu_speed.done()));
    }

    /// Starts to compile shaders that a job will need, as soon as any GPU is open.
    pub(crate) fn compile_ahead(&self, shaders: Shaders) {
        *self.wanted_shaders.lock().unwrap() = Some(shaders);
        if self.workers.get().is_some() {
            compile(self.open_workers(), &self.wanted_shaders);
        }
    }

    /// The size of the parts, at most `wanted`, into which a job should cut data of which a GPU
    /// holds `room`. Waits for GPUs that are being opened. Every part is another pass over the
    /// work, so under `auto` a GPU that needs more than twice as many is not catered for.
    pub(crate) fn part_size(&self, wanted: usize, room: impl Fn(&Capabilities) -> usize) -> usize {
        if self.opening.load(Relaxed) {
            self.workers.wait();
        }
        let least = if self.options.device == Device::Auto { wanted / 2 } else { 0 };
        let rooms = self.open_workers().iter().map(|worker| room(&worker.gpu.capabilities()));
        rooms.filter(|&room| room >= least).fold(wanted, usize::min)
    }

    /// Times a stage of a job for the report.
    pub(crate) fn timed<T>(&self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let start = std::time::Instant::now();
        let value = work();
        self.tally.add_time(stage, start.elapsed());
        value
    }

    /// Adds to a counter in the report.
    pub(crate) fn count(&self, what: &'static str, count: usize) {
        self.tally.add_count(what, count as u64);
    }

    /// The adapters that a large job will use, with their numbers.
    pub(crate) fn chosen_adapters(&self) -> Result<Vec<(usize, &'static Adapter)>> {
        self.options.device.adapters().map_err(Error::Options)
    }

    fn is_opening(&self) -> bool {
        self.opening.load(Relaxed) && self.workers.get().is_none()
    }

    /// Whether a GPU is at hand, or may soon be.
    fn has_gpu(&self) -> bool {
        self.is_opening() || self.open_workers().iter().any(Worker::is_usable)
    }

    /// The threads that kernels should leave free. One that opens or feeds a GPU gets more done
    /// than one that computes.
    fn threads_for_gpus(&self) -> usize {
        let senders: usize = self.open_workers().iter().map(|worker| worker.gpu.senders()).sum();
        senders.max(if self.has_gpu() { rayon::current_num_threads() / 8 } else { 0 })
    }

    fn open_workers(&self) -> &[Worker] {
        self.workers.get().and_then(|workers| workers.as_deref().ok()).unwrap_or_default()
    }

    /// Waits for GPUs that were asked for by name. Under `auto` the CPU starts without them.
    fn await_workers(&self) -> Result<()> {
        if let Device::Gpu | Device::Adapters(_) = self.options.device {
            self.workers.wait().as_ref().map_err(|problem| Error::Options(problem.clone()))?;
        }
        Ok(())
    }
}

/// A software adapter would compile on the cores that do the work, and is left out.
fn compile(workers: &[Worker], wanted: &Mutex<Option<Shaders>>) {
    if let Some(shaders) = wanted.lock().unwrap().take() {
        for Worker { gpu, .. } in workers.iter().filter(|worker| !worker.gpu.capabilities().software) {
            shaders(&gpu.capabilities()).iter().for_each(|shader| _ = gpu.is_ready(shader));
        }
    }
}
