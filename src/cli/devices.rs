//! `seqwave devices`

use std::io::Write;

use super::engine::EngineArgs;
use crate::engine::{Device, Engine, EngineOptions, Verify};
use crate::error::{Error, Result};
use crate::gpu::adapters;
use crate::search::self_test;

/// List the GPUs, and say which will be used
#[derive(clap::Args)]
#[command(after_help = "Examples:
  seqwave devices
  seqwave devices --test --device 0")]
pub struct Args {
    /// Run every kernel on each adapter, and compare all results with the CPU's
    #[arg(long)]
    test: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let say = |line: String| writeln!(std::io::stdout(), "{line}").map_err(Error::Output);
        self.engine.run(|engine| {
            let chosen: Vec<_> = engine.chosen_adapters()?.into_iter().map(|(number, _)| number).collect();
            say(format!("cpu: {} threads, {}", rayon::current_num_threads(), engine.instruction_set()))?;
            for (number, adapter) in adapters().iter().enumerate() {
                let usage = if chosen.contains(&number) { "used" } else { "not used" };
                say(format!("{number}: {} ({}): {usage}", adapter.name(), adapter.description()))?;
            }
            if chosen.is_empty() {
                say("Jobs will run on the CPU.".into())?;
            }
            let options = self.engine.options();
            let tested =
                if options.device == Device::Auto { (0..adapters().len()).collect() } else { chosen };
            for number in tested.into_iter().filter(|_| self.test) {
                let device = Device::Adapters(vec![number]);
                let engine = Engine::new(EngineOptions { device, verify: Verify::All, ..options.clone() });
                self_test(&engine)?;
                let kernels = engine
                    .kernels_run_on_gpus()
                    .ok_or(Error::Options(format!("adapter {number} failed the test")))?;
                say(format!("{number}: agrees with the CPU on {}", kernels.join(", ")))?;
            }
            Ok(())
        })
    }
}
