//! Sorts each query's hits, and applies the thresholds.

use std::ops::Range;

use rayon::prelude::*;

use super::pipeline::Found;
use super::{Queries, Search, Threshold};
use crate::hmm::{Hit, Passed, QueryResult, Ranking, Subject};

impl<'a> Search<'a> {
    pub(super) fn rank(&self, queries: Range<usize>, found: Found<'a>) -> Vec<QueryResult<'a>> {
        let mut lists = vec![Vec::new(); queries.len()];
        for (query, hit) in found.hits {
            lists[query - queries.start].push(hit);
        }
        let queries = queries.into_par_iter().zip(lists).zip(found.passed);
        queries.map(|((number, hits), passed)| self.result(number, hits, passed)).collect()
    }

    /// `hits` are in the order of the targets' file.
    fn result(&self, number: usize, hits: Vec<Hit<'a>>, passed: Passed) -> QueryResult<'a> {
        let Self { profiles, sequences, options } = *self;
        let (query, targets) = match options.queries {
            Queries::Profiles => (Subject::profile(&profiles.as_slice()[number]), sequences.len()),
            Queries::Sequences => (
                Subject::sequence(sequences.title(number), sequences.length(number)),
                profiles.as_slice().len(),
            ),
        };
        let target = |hit: &Hit<'a>| match options.queries {
            Queries::Profiles => Subject::sequence(hit.title, hit.sequence.len()),
            Queries::Sequences => Subject::profile(hit.profile),
        };
        let search_space = options.search_space.unwrap_or(targets as f64);
        let meets = |hit: &Hit, level: usize| {
            options.thresholds(hit.profile)[level].sequence.is_met(hit.bits, hit.p_value * search_space)
        };
        let (hits, near_misses): (Vec<_>, Vec<_>) = hits.into_iter().partition(|hit| meets(hit, 0));
        let domain_search_space = options.domain_search_space.unwrap_or(hits.len() as f64);

        let mut hits: Vec<_> = hits.into_iter().map(|hit| (target(&hit), hit)).collect();
        for (_, hit) in &mut hits {
            hit.included = meets(hit, 1);
            let [report, include] = options.thresholds(hit.profile);
            for domain in &mut hit.domains {
                let evalue = domain.p_value * domain_search_space;
                domain.reported = report.domain.is_met(domain.bits, evalue);
                domain.included = hit.included && include.domain.is_met(domain.bits, evalue);
            }
            hide_twins(hit);
        }
        let is_by_evalue =
            options.cutoff.is_none() && matches!(options.include.sequence, Threshold::Evalue(_));
        let ranking = if is_by_evalue { Ranking::ByEvalue } else { Ranking::ByBits };
        hits.sort_by_key(|(target, hit)| ranking.key(hit.bits, hit.ln_p, target.name, &hit.domains[0]));
        let near_misses = near_misses.iter().map(target).collect();
        QueryResult { number, query, hits, search_space, domain_search_space, passed, ranking, near_misses }
    }
}

/// Envelopes that overlap can give the same alignment. Only the better one is shown.
fn hide_twins(hit: &mut Hit) {
    let domains = &mut hit.domains;
    for first in (0..domains.len()).filter(|_| hit.estimates.overlaps > 0) {
        for second in first + 1..domains.len() {
            if domains[second].envelope.from > domains[first].envelope.to {
                break;
            }
            if domains[first].alignment.residues == domains[second].alignment.residues {
                let worse = if domains[first].bits >= domains[second].bits { second } else { first };
                (domains[worse].reported, domains[worse].included) = (false, false);
            }
        }
    }
}
