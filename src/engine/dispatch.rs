//! Shares one run of a kernel between the GPUs and the CPU.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use super::turns::Turn;
use super::worker::Worker;
use super::{Cost, Device, Engine, Kernel, Pass, Sample};
use crate::error::{Error, Result};
use crate::gpu::{Fault, Session};

/// CPU pieces are short, so that checks and earlier batches never wait long for a thread.
const CPU_PIECE_TIME: Duration = Duration::from_millis(15);
/// The first pieces are shorter still, to show the CPU's speed soon.
const FIRST_CPU_PIECE: Cost = 2_000_000;
const LEAST_PIECE: Cost = 500_000;
/// Under `auto`, a run that all cores finish in this time is not worth a dispatch.
const ROUND_TRIP: Duration = Duration::from_millis(12);

struct Piece<I> {
    /// Pieces in the order of their places are in input order.
    place: Vec<u32>,
    input: I,
}

enum Event<K: Kernel> {
    ComputedOnCpu(Piece<K::Input>, K::Output),
    ComputedOnGpu(usize, Piece<K::Input>, Result<K::Output, Fault>),
    Checked(usize, Piece<K::Input>, Result<K::Output, String>),
}

type Report<K> = std::thread::Result<Event<K>>;

/// Wraps `work` to send its event, or its panic, to the dispatching thread.
fn reporting<K: Kernel>(events: Sender<Report<K>>, work: impl FnOnce() -> Event<K>) -> impl FnOnce() {
    move || _ = events.send(catch_unwind(AssertUnwindSafe(work)))
}

pub(super) struct Dispatch<'a, K: Kernel> {
    pass: &'a Pass<'a>,
    engine: &'a Engine,
    kernel: &'a K,
    seed: u64,
    total: Cost,
    /// GPUs take from the front and the CPU from the back.
    queue: VecDeque<Piece<K::Input>>,
    cpu_only: VecDeque<Piece<K::Input>>,
    turn: Option<Turn<'a>>,
    /// Lowered when a piece does not fit on a GPU.
    largest_gpu_piece: Cost,
    on_cpu: usize,
    on_gpu: usize,
    in_check: usize,
    events: Sender<Report<K>>,
    inbox: Receiver<Report<K>>,
    outputs: Vec<(Vec<u32>, K::Output)>,
}

impl<'a, K: Kernel> Dispatch<'a, K> {
    pub fn new(
        pass: &'a Pass<'a>,
        kernel: &'a K,
        inputs: impl IntoIterator<Item = K::Input>,
        run: u64,
    ) -> Self {
        let engine = pass.engine;
        let queue: VecDeque<_> =
            (0..).zip(inputs).map(|(i, input)| Piece { place: vec![i, 0], input }).collect();
        let total = queue.iter().map(|piece| kernel.cost(&piece.input)).sum();
        let wastes = |worker: &Worker| kernel.wastes_gpu(&worker.gpu.capabilities());
        let suits_gpus = engine.options.device != Device::Auto
            || engine.cpu_speed.takes_over(total, ROUND_TRIP) && !engine.open_workers().iter().any(wastes);
        if suits_gpus {
            engine.prepare(engine.seen.fetch_add(total, Relaxed) + total);
        }
        let (queue, cpu_only) = queue.into_iter().partition(|_| suits_gpus);
        let (events, inbox) = channel();
        Self {
            pass,
            engine,
            kernel,
            seed: (pass.batch as u64) << 40 | run << 20,
            total,
            queue,
            cpu_only,
            turn: None,
            largest_gpu_piece: Cost::MAX,
            on_cpu: 0,
            on_gpu: 0,
            in_check: 0,
            events,
            inbox,
            outputs: Vec::new(),
        }
    }

    pub fn finish(mut self) -> Result<Vec<K::Output>> {
        std::thread::scope(|threads| {
            rayon::in_place_scope(|tasks| {
                while self.queue.len() + self.cpu_only.len() + self.on_cpu + self.on_gpu + self.in_check > 0 {
                    let cpu_helps = self.feed_gpus(threads);
                    self.feed_cpu(cpu_helps, tasks);
                    // Devices open, shaders compile and slots come free without an event here.
                    if let Ok(event) = self.inbox.recv_timeout(Duration::from_millis(1)) {
                        self.handle(event.unwrap_or_else(|panic| resume_unwind(panic)), tasks)?;
                    }
                }
                Ok(())
            })
        })?;
        self.outputs.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(self.outputs.into_iter().map(|(_, output)| output).collect())
    }

    /// Cuts about `budget` off `piece`, and returns that and the rest, last part first. A kernel
    /// may need several cuts, since it halves only one side of a rectangle at a time.
    fn cut(&self, mut piece: Piece<K::Input>, budget: Cost) -> (Piece<K::Input>, Vec<Piece<K::Input>>) {
        let mut rests = Vec::new();
        loop {
            let (input, rest) = self.kernel.split(piece.input, budget.max(1));
            let mut place = piece.place;
            piece = Piece { place: [&place[..], &[0]].concat(), input };
            let Some(input) = rest else { return (piece, rests) };
            *place.last_mut().expect("a place is never empty") += 1;
            rests.push(Piece { place, input });
            if self.kernel.cost(&piece.input) / 2 <= budget {
                return (piece, rests);
            }
        }
    }

    /// Fills the GPUs' free slots, and says whether the CPU should take from the queue too.
    fn feed_gpus<'s>(&mut self, threads: &'s std::thread::Scope<'s, '_>) -> bool
    where
        'a: 's,
    {
        let (engine, kernel) = (self.engine, self.kernel);
        let is_opening = engine.is_opening();
        let (mut usable, mut ready, mut gpu_cores) = (false, false, 0);
        for (number, worker) in engine.open_workers().iter().enumerate().filter(|(_, w)| w.is_usable()) {
            usable = true;
            if !self.front_is_ready_for(worker) {
                continue;
            }
            ready = true;
            gpu_cores += worker.worth_in_cores(kernel.name());
            let turn = self.turn.get_or_insert_with(|| engine.waiting_for_gpus.join(self.pass.batch));
            // Work that waits to be checked holds memory, so it holds the GPUs back too.
            let may_start = turn.has_come() && self.in_check <= 2 * rayon::current_num_threads();
            let Some(slot) = may_start.then(|| worker.slot(kernel.name(), K::LEADS)).flatten() else {
                continue;
            };
            let front = self.queue.pop_front().expect("the front is ready");
            let (piece, rest) = self.cut(front, worker.budget(kernel.name()).min(self.largest_gpu_piece));
            rest.into_iter().for_each(|rest| self.queue.push_front(rest));
            self.on_gpu += 1;
            threads.spawn(reporting(self.events.clone(), move || {
                let mut session = Session::new(&worker.gpu);
                let output = kernel.gpu(&mut session, &piece.input);
                if output.is_ok() {
                    worker.record_speed(kernel.name(), kernel.cost(&piece.input), session.busy());
                    let row = format!("{} on {}", kernel.name(), worker.label);
                    engine.tally.add_work(&row, kernel.cells(&piece.input), session.busy());
                }
                drop(slot);
                Event::ComputedOnGpu(number, piece, output)
            }));
        }
        if !ready || self.queue.is_empty() {
            self.turn = None;
        }
        match engine.options.device {
            Device::Auto if K::INDIVISIBLE => !usable && !is_opening,
            // Pieces in the pool would hold up each step of an earlier batch's last stages.
            Device::Auto if (usable || is_opening) && !self.pass.turn.has_come() => false,
            Device::Auto => gpu_cores < K::HELP_RATIO * rayon::current_num_threads() as u64,
            _ => !usable,
        }
    }

    /// Whether the queue's first piece can start on `worker`. Pieces that no GPU takes move aside.
    fn front_is_ready_for(&mut self, worker: &Worker) -> bool {
        while let Some(front) = self.queue.front() {
            match self.kernel.shaders(&worker.gpu.capabilities(), &front.input) {
                // Every shader is asked, so that all of them start to compile.
                Some(shaders) => {
                    return shaders.iter().filter(|shader| !worker.gpu.is_ready(shader)).count() == 0;
                }
                None => self.cpu_only.extend(self.queue.pop_front()),
            }
        }
        false
    }

    fn feed_cpu(&mut self, helps: bool, tasks: &rayon::Scope<'a>) {
        let (engine, kernel) = (self.engine, self.kernel);
        let threads = rayon::current_num_threads();
        let most = engine.cpu_speed.cost_in(CPU_PIECE_TIME).unwrap_or(FIRST_CPU_PIECE);
        let budget = (self.total / (4 * threads as u64)).min(most).max(LEAST_PIECE);
        let reserved = engine.threads_for_gpus();
        // One piece more than threads keeps them busy while this thread wakes up.
        while self.on_cpu + reserved <= threads {
            let shared = self.cpu_only.is_empty();
            let Some(whole) = self.cpu_only.pop_back().or_else(|| helps.then(|| self.queue.pop_back())?)
            else {
                return;
            };
            let (piece, rest) = self.cut(whole, budget);
            if shared { &mut self.queue } else { &mut self.cpu_only }.extend(rest);
            self.on_cpu += 1;
            let compute = reporting(self.events.clone(), move || {
                let start = Instant::now();
                let output = kernel.cpu(engine.level, &piece.input);
                let row = format!("{} on one CPU thread", kernel.name());
                engine.tally.add_work(&row, kernel.cells(&piece.input), start.elapsed());
                engine.record_cpu_speed(kernel.cost(&piece.input), start.elapsed());
                Event::ComputedOnCpu(piece, output)
            });
            tasks.spawn(|_| compute());
        }
    }

    fn handle(&mut self, event: Event<K>, tasks: &rayon::Scope<'a>) -> Result<()> {
        match event {
            Event::ComputedOnCpu(piece, output) => {
                self.on_cpu -= 1;
                self.accept(piece, output);
            }
            Event::ComputedOnGpu(worker, piece, result) => {
                self.on_gpu -= 1;
                match result {
                    Ok(output) => self.check(worker, piece, output, tasks),
                    Err(Fault::Garbled(mismatch)) => return Err(self.reject(worker, &mismatch)),
                    Err(Fault::TooLarge) => self.retry_smaller(piece),
                    Err(fault) => {
                        self.engine.open_workers()[worker].recover(&fault);
                        self.queue.push_front(piece);
                    }
                }
            }
            Event::Checked(worker, piece, result) => {
                self.in_check -= 1;
                let output = result.map_err(|mismatch| self.reject(worker, &mismatch))?;
                self.pass.used.lock().unwrap().insert(worker);
                self.accept(piece, output);
            }
        }
        Ok(())
    }

    fn check(&mut self, worker: usize, piece: Piece<K::Input>, output: K::Output, tasks: &rayon::Scope<'a>) {
        let (engine, kernel) = (self.engine, self.kernel);
        self.seed += 1;
        self.in_check += 1;
        let mut sample = Sample::new(engine.verifies_all(), self.seed);
        let check = reporting(self.events.clone(), move || {
            let verdict = engine
                .timed("sampled checks", || kernel.check(engine.level, &piece.input, &output, &mut sample));
            engine.tally.add_count(&format!("{} results checked", kernel.name()), sample.picked);
            Event::Checked(worker, piece, verdict.map(|()| output))
        });
        tasks.spawn(|_| check());
    }

    fn accept(&mut self, piece: Piece<K::Input>, output: K::Output) {
        if K::LEADS {
            self.engine.finished.fetch_add(self.kernel.cost(&piece.input), Relaxed);
        }
        self.outputs.push((piece.place, output));
    }

    fn reject(&self, worker: usize, mismatch: &str) -> Error {
        let mismatch = format!("{}: {mismatch}", self.kernel.name());
        self.pass.used.lock().unwrap().insert(worker);
        self.engine.open_workers()[worker].distrust(&mismatch);
        Error::Mismatch(mismatch)
    }

    /// Halves a piece that did not fit. If that has not helped by the time pieces are tiny, the
    /// cause is not their size, and the CPU takes them.
    fn retry_smaller(&mut self, piece: Piece<K::Input>) {
        let cost = self.kernel.cost(&piece.input);
        if cost < LEAST_PIECE {
            self.largest_gpu_piece = Cost::MAX;
            self.cpu_only.extend([piece].into_iter().chain(self.queue.pop_front()));
            return;
        }
        let (first, rest) = self.cut(piece, cost / 2);
        if rest.is_empty() {
            self.cpu_only.push_back(first);
        } else {
            self.largest_gpu_piece = self.largest_gpu_piece.min(cost / 2);
            rest.into_iter().chain([first]).for_each(|piece| self.queue.push_front(piece));
        }
    }
}
