//! Dot plots: of nucleotides from their exact matches, and of proteins from windowed scores.
//!
//! ```
//! use seqwave::dotplot::{ImageFormat, Options, plot};
//! use seqwave::{Database, Engine, EngineOptions, FinalStop};
//!
//! let engine = Engine::new(EngineOptions::default());
//! let proteins = Database::open("examples/data/queries.fa", FinalStop::Drop)?;
//! let mut svg = Vec::new();
//! plot(&engine, &proteins, &proteins, &Options::default())?.write(&mut svg, ImageFormat::Svg)?;
//! assert!(svg.starts_with(b"<svg"));
//! # Ok::<(), seqwave::Error>(())
//! ```

mod canvas;
mod windows;

use super::mummer::{self, Located, MAX_MIN_LENGTH};
use crate::db::Database;
use crate::engine::Engine;
use crate::error::{Error, Result};
pub use crate::format::plot::{ImageFormat, Plot};
use crate::score::Matrix;
use canvas::Canvas;

/// The residues in a window, unless the proteins are shorter.
const WINDOW: usize = 21;

/// What a dot stands for. `None` leaves a number to be chosen from the input.
#[derive(Clone, Debug)]
pub enum Options {
    /// A maximal exact match of nucleotides, on either strand.
    Matches {
        /// The fewest bases in a match.
        min_length: Option<usize>,
        /// Leave out matches that occur more than once along the x axis.
        unique: bool,
    },
    /// The middle of a pair of windows that scores well without gaps.
    Windows {
        /// The scores of the residues.
        matrix: Box<Matrix>,
        /// The residues in a window.
        window: Option<usize>,
        /// The lowest score.
        threshold: Option<u32>,
    },
}

impl Default for Options {
    /// Windows, scored with BLOSUM62.
    fn default() -> Self {
        Self::Windows {
            matrix: crate::score::Scoring::default().matrix.into(),
            window: None,
            threshold: None,
        }
    }
}

/// Plots the records of `x`, end to end, against those of `y`.
pub fn plot(engine: &Engine, x: &Database, y: &Database, options: &Options) -> Result<Plot> {
    if let Some(empty) = [x, y].iter().find(|database| database.residues() == 0) {
        return Err(Error::input(empty.file(), "there are no sequences to draw"));
    }
    let canvas = Canvas::new(x, y);
    match *options {
        Options::Matches { min_length, unique } => {
            let min_length = min_length.unwrap_or_else(|| rare_length(x.residues(), y.residues()));
            if !(1..=MAX_MIN_LENGTH).contains(&min_length) {
                return Err(Error::Options(format!("the minimum length must be from 1 to {MAX_MIN_LENGTH}")));
            }
            let mut count = 0;
            mummer::locate(
                engine,
                [x, y],
                min_length,
                unique,
                |Located { reference, query, length, is_reverse }| {
                    canvas.draw_match(reference, query, length, is_reverse);
                    count += 1;
                },
            )?;
            engine.count("matches", count);
            let caption =
                format!("{} matches of {min_length} bases or more", if unique { "Unique" } else { "Exact" });
            Ok(canvas.finish([2, 4].map(|times| times * min_length as u64), true, caption))
        }
        Options::Windows { ref matrix, window, threshold } => {
            let window = window.unwrap_or(WINDOW.min(x.longest().min(y.longest()).div_ceil(3)));
            let threshold = threshold.unwrap_or_else(|| windows::usual_threshold(matrix, window)).max(1);
            engine.timed("scoring windows", || windows::draw(&canvas, [x, y], matrix, window, threshold))?;
            let caption = format!("Windows of {window} residues that score {threshold} or more");
            Ok(canvas.finish([4, 6].map(|thirds| thirds * u64::from(threshold) / 3), false, caption))
        }
    }
}

/// The length at which random sequences of these sizes have only a few matches.
fn rare_length(x: u64, y: u64) -> usize {
    ((u128::from(x) * u128::from(y)).ilog2() as usize / 2).max(8)
}
