//! The part of a database that is worth giving to another tool.

use rayon::prelude::*;

use super::{Comparison, Options, search_one_way};
use crate::db::Database;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::index::word_table::{Neighbourhoods, WORD, WORDS, word};
use crate::score::Matrix;

/// The words in a block of the likelihood rule.
const BLOCK: usize = 256;
/// The queries that one look-up serves.
const LANES: usize = 32;

/// For each target, whether a search with `options` and composition-based statistics may report
/// it for some query: whether its plain score comes near enough to `options.evalue`.
///
/// ```
/// use seqwave::sequences::{Options, prefilter};
/// use seqwave::{Database, Engine, EngineOptions, FinalStop};
///
/// let queries = Database::open("examples/data/queries.fa", FinalStop::Keep)?;
/// let targets = Database::open("examples/data/proteins.fa", FinalStop::Keep)?;
/// let mut options = Options::default();
/// options.evalue = 1e-10;
/// let kept = prefilter(&Engine::new(EngineOptions::default()), &queries, &targets, &options)?;
/// assert!(kept.contains(&true) && kept.contains(&false));
/// # Ok::<(), seqwave::Error>(())
/// ```
pub fn prefilter(
    engine: &Engine,
    queries: &Database,
    targets: &Database,
    options: &Options,
) -> Result<Vec<bool>> {
    if options.comparison != Comparison::Protein || !options.has_statistics() {
        return Err(Error::Options("the prefilter needs proteins, and a scoring that has E-values".into()));
    }
    let options = Options { alignments: false, stops_at_shortlist: true, ..options.clone() };
    let mut kept = vec![false; targets.len()];
    search_one_way(engine, queries, targets, &options, |results| {
        results.iter().flat_map(|result| &result.hits).for_each(|hit| kept[hit.target] = true);
        Ok(())
    })?;
    Ok(kept)
}

/// For each target, whether in one of its blocks of 256 words at least `percent` resemble some word
/// of one query (Retamosa et al.). The share mostly follows the query's length.
pub fn prefilter_by_likelihood(
    queries: &Database,
    targets: &Database,
    matrix: &Matrix,
    percent: f64,
) -> Vec<bool> {
    let neighbourhoods = Neighbourhoods::new(matrix, matrix.usual_words().0);
    let mut kept = vec![false; targets.len()];
    for first in (0..queries.len()).step_by(LANES) {
        let mut hits = vec![[0_u8; LANES]; WORDS];
        for (lane, query) in (first..queries.len()).take(LANES).enumerate() {
            for codes in queries.sequence(query).windows(WORD) {
                neighbourhoods.visit([codes[0], codes[1], codes[2]], |word| hits[word][lane] = 1);
            }
        }
        let is_likely = |block: &[u8]| {
            let mut counts = [0_u16; LANES];
            for codes in block.windows(WORD) {
                let hits = &hits[word([codes[0], codes[1], codes[2]])];
                counts.iter_mut().zip(hits).for_each(|(count, &hit)| *count += u16::from(hit));
            }
            100.0 * f64::from(counts.into_iter().fold(0, u16::max))
                >= percent * (block.len() + 1 - WORD) as f64
        };
        kept.par_iter_mut().enumerate().filter(|(_, kept)| !**kept).for_each(|(target, kept)| {
            let sequence = targets.sequence(target);
            let (words, size) =
                (sequence.len().saturating_sub(WORD - 1), sequence.len().min(BLOCK + WORD - 1));
            // The last block is moved back until it is full, since a few words would pass by luck.
            *kept = (0..words)
                .step_by(BLOCK)
                .any(|start| is_likely(&sequence[start.min(sequence.len() - size)..][..size]));
        });
    }
    kept
}
