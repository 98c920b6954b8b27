//! The options that every command shares.

use std::str::FromStr;

use crate::gpu::{Adapter, FeatureSet, Injection, adapters};

/// Where kernels run. The choice never changes a result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Device {
    /// The hardware GPUs and the CPU, or the CPU alone for a small job.
    #[default]
    Auto,
    /// The CPU alone.
    Cpu,
    /// The best adapter, even a software one. It is an error if there is none.
    Gpu,
    /// The adapters with these numbers.
    Adapters(Vec<usize>),
}

/// How much of a GPU's work the CPU does again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Verify {
    /// Every reported result, and a sample of what was rejected
    #[default]
    Hits,
    /// Everything; a mismatch also fails the run
    All,
}

/// How to set up an [`Engine`](super::Engine).
#[derive(Clone, Debug, Default)]
pub struct EngineOptions {
    /// Where kernels run.
    pub device: Device,
    /// How much is cross-checked.
    pub verify: Verify,
    /// The most memory to use on each GPU, in bytes.
    pub gpu_memory: Option<u64>,
    /// Which optional GPU features shaders may use.
    pub gpu_features: FeatureSet,
    /// A fault for tests to inject.
    #[doc(hidden)]
    pub injection: Option<Injection>,
}

impl Device {
    pub(super) fn adapters(&self) -> Result<Vec<(usize, &'static Adapter)>, String> {
        let numbered = |number: usize| adapters().get(number).map(|adapter| (number, adapter));
        match self {
            Self::Cpu => Ok(Vec::new()),
            Self::Auto => Ok(adapters().iter().enumerate().filter(|(_, a)| !a.is_software()).collect()),
            Self::Gpu => {
                Ok(vec![numbered(0).ok_or("no GPU was found; install its driver, or use --device cpu")?])
            }
            Self::Adapters(numbers) => numbers
                .iter()
                .map(|&n| numbered(n).ok_or(format!("there is no adapter {n}; `seqwave devices` lists them")))
                .collect(),
        }
    }
}

impl FromStr for Device {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "gpu" => Ok(Self::Gpu),
            list => {
                let numbers: Result<_, _> = list.split(',').map(|number| number.trim().parse()).collect();
                numbers
                    .map(Self::Adapters)
                    .map_err(|_| "expected auto, cpu, gpu, or adapter numbers such as 0,1")
            }
        }
    }
}
