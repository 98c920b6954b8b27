//! Settles the order of the suffixes that lie in long repeats.
//!
//! The first [`DEPTH`] letters of a settled suffix occur nowhere else. So an open suffix differs
//! from every other within that many letters of the next settled one, and the open suffixes keep
//! their order in an excerpt of the text that holds just those stretches.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use libsais::SuffixArrayConstruction;
use rayon::prelude::*;

use super::DEPTH;
use crate::error::{Error, Result};
use crate::index::memory::Array;

/// The excerpt is made of whole blocks of the text, and a word marks the open suffixes of each.
const BLOCK: usize = u64::BITS as usize;

/// Sorts all suffixes of `text` with libsais.
pub(super) fn sort_by_induction(text: &[u8], suffixes: &mut [u32]) -> Result<()> {
    let sort = SuffixArrayConstruction::for_text(text)
        .in_borrowed_buffer::<i32>(bytemuck::cast_slice_mut(suffixes))
        .single_threaded();
    sort.run()
        .map(drop)
        .map_err(|cause| Error::Options(format!("cannot sort the reference's suffixes: {cause}")))
}

/// Sorts the suffixes within each of the `open` ranges of ranks.
pub(super) fn settle(text: &[u8], suffixes: &mut [u32], open: &[Range<usize>]) -> Result<()> {
    if open.is_empty() {
        return Ok(());
    }
    let marks: Vec<_> = text.chunks(BLOCK).map(|_| AtomicU64::new(0)).collect();
    open.par_iter().flat_map(|ranks| suffixes[ranks.clone()].par_chunks(1 << 14)).for_each(|suffixes| {
        for &suffix in suffixes {
            marks[suffix as usize / BLOCK].fetch_or(1 << (suffix as usize % BLOCK), Relaxed);
        }
    });
    let marks: Vec<_> = marks.into_iter().map(AtomicU64::into_inner).collect();
    let is_needed =
        |&block: &usize| marks[block.saturating_sub(DEPTH / BLOCK)..=block].iter().any(|&m| m != 0);
    let blocks: Vec<_> = (0..marks.len()).into_par_iter().filter(is_needed).collect();
    if blocks.len() > marks.len() * 3 / 4 {
        return sort_by_induction(text, suffixes);
    }
    let letters = |&block: &usize| &text[block * BLOCK..text.len().min((block + 1) * BLOCK)];
    let excerpt = blocks.iter().map(letters).collect::<Vec<_>>().concat();
    log::debug!("{} of {} letters are in long repeats", excerpt.len(), text.len());

    let mut order = Array::<u32>::zeroed(excerpt.len())?;
    sort_by_induction(&excerpt, &mut order)?;
    let open_suffix = |&place: &u32| {
        let (block, offset) = (blocks[place as usize / BLOCK], place as usize % BLOCK);
        (marks[block] >> offset & 1 == 1).then_some((block * BLOCK + offset) as u32)
    };
    let sorted: Vec<_> = order.par_iter().filter_map(open_suffix).collect();
    let mut rest = &sorted[..];
    for ranks in open {
        suffixes[ranks.clone()].copy_from_slice(rest.split_off(..ranks.len()).expect("each was marked"));
    }
    Ok(())
}
