//! From the hits in each page to the matches that are reported. All lists of matches are in
//! [`Match::order`].

use std::cmp::Reverse;

use rayon::prelude::*;

use super::pages::Page;
use crate::index::memory::prefetch;
use crate::index::suffix_tree::{Match, Sequences, SuffixTree};
use crate::kernel::tree_walk::Hit;

/// The reference position of a match that has several.
const REPEATED: u64 = u64::MAX;
/// Seeds are expanded in tasks of about this many matches, and so many tasks at a time.
const TASK_MATCHES: usize = 4096;
const WAVE_TASKS: usize = 128;
/// How many matches ahead the reference is prefetched.
const LOOKAHEAD: usize = 12;

/// The match of a hit that is no seed.
pub(super) fn of_hit(tree: &SuffixTree, hit: &Hit) -> Match {
    let reference = hit.below.position().map_or(REPEATED, |position| (tree.origin() + position) as u64);
    Match { query: hit.query, length: hit.length, reference }
}

pub(super) fn merge(
    a: impl Iterator<Item = Match>,
    b: impl Iterator<Item = Match>,
) -> impl Iterator<Item = Match> {
    let (mut a, mut b) = (a.peekable(), b.peekable());
    std::iter::from_fn(move || match (a.peek(), b.peek()) {
        (Some(ours), Some(theirs)) if ours.order() <= theirs.order() => a.next(),
        (_, Some(_)) => b.next(),
        (_, None) => a.next(),
    })
}

/// Keeps the matches whose stretch of the query no other match contains. If a stretch was found
/// at two places of the reference, it becomes one repeated match.
pub(super) fn longest(matches: impl Iterator<Item = Match>) -> impl Iterator<Item = Match> {
    let (mut matches, mut reach) = (matches.peekable(), 0);
    std::iter::from_fn(move || {
        let mut found = matches.find(|found| found.query + found.length > reach)?;
        reach = found.query + found.length;
        while let Some(same) =
            matches.next_if(|next| (next.query, next.length) == (found.query, found.length))
        {
            if same.reference != found.reference {
                found.reference = REPEATED;
            }
        }
        Some(found)
    })
}

pub(super) fn is_unique(found: &Match) -> bool {
    found.reference != REPEATED
}

/// Of matches that are unique in the reference, keeps those that are unique in their strand of
/// the query too, and orders each strand's by reference position.
pub(super) fn unique_in_query(queries: &Sequences, mut matches: Vec<Match>) -> Vec<Match> {
    let (mut strands, mut rest) = (Vec::new(), &mut matches[..]);
    for &end in &queries.starts[1..] {
        let count = rest.iter().take_while(|found| (found.query as usize) < end).count();
        strands.extend(rest.split_off_mut(..count).filter(|strand| !strand.is_empty()));
    }
    // A stretch of the reference occurs twice in the query if a second match covers it.
    strands.into_par_iter().for_each(|strand| {
        strand.par_sort_unstable_by_key(|found| (found.reference, Reverse(found.length)));
        // Starting past the first letter loses a match of that letter alone, as mummer does.
        let mut reach = 2;
        for same in strand.chunk_by_mut(|a, b| (a.reference, a.length) == (b.reference, b.length)) {
            let end = same[0].reference + u64::from(same[0].length);
            if end <= reach || same.len() > 1 {
                same.iter_mut().for_each(|found| found.reference = REPEATED);
            }
            reach = reach.max(end);
        }
    });
    matches.retain(is_unique);
    matches
}

/// Turns the seeds of one page into all maximal matches that begin in it.
pub(super) struct Expansion<'a> {
    pub reference: &'a Sequences,
    pub page: &'a Page,
    pub tree: &'a SuffixTree,
    pub queries: &'a Sequences,
}

impl Expansion<'_> {
    /// The matches, made a wave at a time: one seed in a repeat may stand for millions.
    pub fn matches(self, seeds: &[Hit]) -> impl Iterator<Item = Match> {
        let counts: Vec<_> = seeds.par_iter().map(|seed| self.occurrences(seed).count() as u32).collect();
        let mut done = 0;
        let waves = std::iter::from_fn(move || {
            let (mut tasks, mut room) = (Vec::new(), (WAVE_TASKS * TASK_MATCHES) as isize);
            while done < seeds.len() && room > 0 {
                let (first, mut matches) = (done, 0);
                while done < seeds.len() && matches < TASK_MATCHES {
                    matches += counts[done] as usize;
                    done += 1;
                }
                tasks.push(&seeds[first..done]);
                room -= matches as isize;
            }
            (!tasks.is_empty())
                .then(|| tasks.into_par_iter().map(|seeds| self.expand(seeds)).collect::<Vec<_>>())
        });
        waves.flatten().flatten()
    }

    /// The positions in the page where a seed occurs and cannot be extended to the left.
    fn occurrences(&self, seed: &Hit) -> impl Iterator<Item = usize> {
        let leaves = self.tree.leaves().expect("a tree for seeds lists its leaves");
        let letter = self.queries.letters[seed.query as usize - 1];
        let leaf = seed.below.position();
        leaf.is_none().then(|| leaves.not_after(seed.below, letter)).into_iter().flatten().chain(leaf)
    }

    fn expand(&self, seeds: &[Hit]) -> Vec<Match> {
        let Self { reference, page, tree, queries } = *self;
        let mut matches = Vec::with_capacity(TASK_MATCHES);
        for seed in seeds {
            let q = seed.query as usize;
            // The tree does not know the letter before its page, and the overlap is the next page's.
            let begins_here = |&r: &usize| {
                page.border.is_none_or(|border| r < border)
                    && (r > page.text.start || reference.letters[r - 1] != queries.letters[q - 1])
            };
            let starts = self.occurrences(seed).map(|position| tree.origin() + position).filter(begins_here);
            matches.extend(starts.map(|r| Match::new(q, seed.length as usize, r)));
        }
        let ends = |found: &Match| {
            (found.reference as usize + found.length as usize, (found.query + found.length) as usize)
        };
        for i in 0..matches.len() {
            matches.get(i + LOOKAHEAD).inspect(|ahead| prefetch(&reference.letters, ends(ahead).0));
            let (r, q) = ends(&matches[i]);
            matches[i].length += reference.extend_right(r, queries, q) as u32;
        }
        matches
            .chunk_by_mut(|a, b| a.query == b.query)
            .for_each(|tied| tied.sort_unstable_by_key(Match::order));
        matches
    }
}
