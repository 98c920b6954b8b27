//! The cross-check of a GPU's scan.

use fearless_simd::Level;
use rayon::prelude::*;

use super::targets::{Part, WITNESS};
use super::{Input, Output, Scan};
use crate::align::Aligner;
use crate::engine::{Kernel, Sample};
use crate::kernel::wavefront::slices::place;
use crate::kernel::wavefront::{Item, WARM_UP, scalar, simd};

/// The pairs of each kind to recompute: kept ones, and any at all, which are mostly rejected.
const SAMPLE: usize = 8;
/// The scalar sweep is slow, so a larger pair's bound is only held to be at least its score.
const SCALAR_CELLS: usize = 300_000;

pub fn check<'a>(
    scan: &Scan<'a>,
    level: Level,
    input: &Input<'a>,
    output: &Output,
    sample: &mut Sample,
) -> Result<(), String> {
    let part @ Part { packing, slices, .. } = &input.part;
    let key = |item: &Item| (item.query, item.place);
    let mut items = output.items.clone();
    items.sort_unstable();
    let find = |items: &[Item], pair| items.binary_search_by_key(&pair, key).ok().map(|i| items[i].score);
    if items.windows(2).any(|two| key(&two[0]) == key(&two[1])) {
        return Err("a pair was reported twice".into());
    }

    // Few rejects should have been kept, so sampling them alone would seldom catch a loss.
    // Witnesses must all come back.
    let witnesses = packing.witnesses(slices.clone());
    let returned = items.iter().filter(|item| witnesses.binary_search(&item.place).is_ok()).count();
    let missing = witnesses.len() * input.queries.len() - returned;
    if missing > 0 {
        return Err(format!("{missing} results are missing"));
    }

    let suspects: Vec<(u32, u32)> = if sample.is_all() {
        // The 8-bit sweep settles most pairs. It may be too high, so the rest get the scalar one.
        let mut ours = scan.cpu(level, input).items;
        ours.sort_unstable();
        sample.add_checked(input.queries.len() * part.targets().len());
        let settled = |item: &Item| item.score < simd::LIMIT && find(&ours, key(item)) == Some(item.score);
        let unreported = ours.iter().map(key).filter(|&pair| find(&items, pair).is_none());
        items.iter().filter(|item| !settled(item)).map(key).chain(unreported).collect()
    } else {
        let kept = sample.pick(items.len(), SAMPLE).into_iter().map(|i| key(&items[i]));
        let any = sample.pick(input.queries.len() * slices.len(), SAMPLE).into_iter().map(|i| {
            let slice = slices.start + i % slices.len();
            let ordinal = i % packing.slices.targets(slice..slice + 1).len();
            ((input.queries.start + i / slices.len()) as u32, place(slice, ordinal))
        });
        kept.chain(any).collect()
    };
    suspects.into_par_iter().try_for_each(|(query, place)| {
        let target = part.at(place).expect("places were checked on arrival");
        let class = if witnesses.binary_search(&place).is_ok() { WITNESS } else { part.class(target) };
        let (rows, stretch) = (&scan.queries[query as usize], part.stretch(target));
        let cutoff = scan.cutoffs[query as usize][class].min(output.limit);
        let is_small = sample.is_all() || rows.rows.len() * stretch.codes.len() <= SCALAR_CELLS;
        let highest = if is_small { scalar::score(&scan.model, rows, stretch) } else { i32::MAX };
        // A value past the limit is cut down. In a warm-up it is not reported, and may lower those that are.
        let is_warmed = stretch.is_hot || rows.warm_rows > 0;
        let least = if is_small && !(is_warmed && scalar::peak(&scan.model, rows, stretch) >= output.limit) {
            highest
        } else {
            let counted = &stretch.codes[if stretch.is_hot { WARM_UP } else { 0 }..];
            Aligner::new(level, scan.scoring, &rows.rows[rows.warm_rows..]).score(counted)
        };
        let least = least.min(output.limit);
        match find(&items, (query, place)).map(|found| found.min(output.limit)) {
            None if least >= cutoff => Err(format!("a pair that reaches {least} was dropped")),
            Some(found) if !(least.max(cutoff)..=highest).contains(&found) => {
                Err(format!("a bound of {found} where the CPU has {}", found.clamp(least, highest)))
            }
            _ => Ok(()),
        }
    })
}
