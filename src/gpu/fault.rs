//! What can go wrong on a device, and the seam through which tests make it go wrong.

use std::str::FromStr;

use clap::ValueEnum;

/// Why a device did not finish a piece of work.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    /// The piece needs more than a binding or the memory cap allows. Nothing is wrong with the device.
    #[error("the work does not fit")]
    TooLarge,
    #[error("ran out of memory")]
    OutOfMemory,
    /// What came back cannot be a result of the shader.
    #[error("{0}")]
    Garbled(String),
    /// The device cannot be used any more.
    #[error("{0}")]
    Failed(String),
}

impl Fault {
    /// The fault of a call to the driver, on one line.
    pub(super) fn failed(what: &str, cause: impl ToString) -> Self {
        let cause = cause.to_string();
        let cause: Vec<_> = cause.split_whitespace().take(60).collect();
        Self::Failed(format!("{what} ({})", cause.join(" ")))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(super) enum Symptom {
    /// The last word of every result is too high.
    WrongValue,
    /// Every second result is missing.
    DroppedResult,
    ZeroBuffer,
    LostDevice,
    OutOfMemory,
    BadShader,
    Hang,
}

/// A fault to inject, written `SYMPTOM` or `SYMPTOM:SHADER`.
#[derive(Clone, Debug)]
pub struct Injection {
    symptom: Symptom,
    shader: Option<String>,
}

impl Injection {
    pub(super) fn symptom_for(&self, shader: &str) -> Option<Symptom> {
        self.shader.as_ref().is_none_or(|name| name == shader).then_some(self.symptom)
    }
}

impl FromStr for Injection {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (symptom, shader) = text.split_once(':').map_or((text, None), |(a, b)| (a, Some(b)));
        Ok(Self { symptom: Symptom::from_str(symptom, true)?, shader: shader.map(str::to_owned) })
    }
}

impl Symptom {
    /// Damages results that were read back. In a `dense` array a missing result is a zero.
    pub(super) fn damage<T: bytemuck::Pod>(self, results: &mut Vec<T>, dense: bool) {
        match self {
            Self::WrongValue => results.iter_mut().for_each(|result| {
                let last_word = &mut bytemuck::bytes_of_mut(result)[size_of::<T>().saturating_sub(4)..];
                last_word[0] = last_word[0].wrapping_add(3);
            }),
            Self::DroppedResult if dense => results.iter_mut().step_by(2).for_each(|r| *r = T::zeroed()),
            Self::DroppedResult => *results = results.iter().skip(1).step_by(2).copied().collect(),
            Self::ZeroBuffer if dense => results.fill(T::zeroed()),
            Self::ZeroBuffer => results.clear(),
            _ => {}
        }
    }
}
