//! The flags that every command takes, and the engine that they start.

use std::num::NonZeroUsize;
use std::time::Instant;

use super::progress::with_progress;
use crate::engine::{Device, Engine, EngineOptions, Verify};
use crate::error::{Error, Result};
use crate::gpu::{FeatureSet, Injection};

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Engine")]
pub struct EngineArgs {
    /// auto, cpu, gpu, or adapter numbers such as 0,1
    #[arg(long, env = "SEQWAVE_DEVICE", default_value = "auto")]
    device: Device,
    /// What the CPU computes again
    #[arg(long, env = "SEQWAVE_VERIFY", value_enum, default_value_t)]
    verify: Verify,
    /// CPU threads [default: every core the process may use]
    #[arg(long, env = "SEQWAVE_THREADS", value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// The most memory to use on each GPU, such as 2G
    #[arg(long, env = "SEQWAVE_GPU_MEMORY", value_name = "SIZE", value_parser = parse_bytes)]
    gpu_memory: Option<u64>,
    #[arg(long, env = "SEQWAVE_GPU_FEATURES", value_enum, default_value_t, hide = true)]
    gpu_features: FeatureSet,
    #[arg(long, env = "SEQWAVE_INJECT_FAULT", hide = true)]
    inject_fault: Option<Injection>,
    /// Print the devices, the time of each stage and the results checked
    #[arg(short, long)]
    verbose: bool,
}

fn parse_bytes(text: &str) -> Result<u64, parse_size::Error> {
    parse_size::Config::new().with_binary().parse_size(text)
}

impl EngineArgs {
    pub fn options(&self) -> EngineOptions {
        EngineOptions {
            device: self.device.clone(),
            verify: self.verify,
            gpu_memory: self.gpu_memory,
            gpu_features: self.gpu_features,
            injection: self.inject_fault.clone(),
        }
    }

    /// Starts the threads and the engine, and runs `job` with a progress bar.
    pub fn run(&self, job: impl FnOnce(&Engine) -> Result<()>) -> Result<()> {
        self.run_with(Engine::progress, job)
    }

    /// The same for a job that has its own measure of the `share` that is done.
    pub fn run_with(
        &self,
        share: impl Fn(&Engine) -> f64 + Send,
        job: impl FnOnce(&Engine) -> Result<()>,
    ) -> Result<()> {
        let start = Instant::now();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, NonZeroUsize::get));
        pool.build_global().map_err(|e| Error::Options(format!("cannot start threads: {e}")))?;
        // Closing a device takes longer than ending the process does.
        let engine = &*Box::leak(Box::new(Engine::new(self.options())));
        with_progress(move || share(engine), || job(engine))?;
        if self.verbose {
            engine.report().iter().for_each(|line| log::info!("{line}"));
            log::info!("total: {:.3} s", start.elapsed().as_secs_f64());
        }
        Ok(())
    }
}
