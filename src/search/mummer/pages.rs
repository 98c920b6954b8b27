//! Cuts a large reference into pages that overlap, and sorts their suffixes ahead of their use.

use std::collections::VecDeque;
use std::ops::Range;
use std::thread::Scope;

use memchr::memmem::Finder;
use rayon::prelude::*;

use crate::error::Result;
use crate::index::suffix_tree::{LONGEST_TEXT, Match, Sequences, SortedText};

/// So many letters are seldom in a query by chance, and never in a short read.
const USUAL_OVERLAP: usize = 1024;
/// Sorting long repeats takes one core, so later pages are sorted meanwhile.
/// Each holds 5 bytes a letter.
const MOST_SORTED_AHEAD: usize = 4;
/// Queries are searched for a border in stretches of this length, one a task.
const SEARCH_STRETCH: usize = 1 << 20;

#[derive(Clone, Debug)]
pub(super) struct Page {
    pub text: Range<usize>,
    /// Where the next page begins. From there on the two overlap.
    pub border: Option<usize>,
}

/// Equal pages of at most about `longest` letters. They overlap by at least `min_length`, so the
/// first letters of every match lie whole in the page where it begins.
pub(super) fn cut(reference: &Sequences, longest: usize, min_length: usize) -> Vec<Page> {
    let end = reference.len();
    if end - 1 <= longest {
        return vec![Page { text: 1..end, border: None }];
    }
    let overlap = USUAL_OVERLAP.min(longest / 4).max(min_length);
    let longest = longest.clamp(2 * overlap, LONGEST_TEXT);
    let step = (end - 1).div_ceil((end - 1).div_ceil(longest - overlap));
    let mut pages: Vec<_> = (1..end)
        .step_by(step)
        .map(|start| Page { text: start..start + step + overlap, border: Some(start + step) })
        .take_while(|page| page.text.end < end)
        .collect();
    pages.push(Page { text: 1 + pages.len() * step..end, border: None });
    pages
}

/// Each page with its suffixes sorted.
pub(super) fn sorted<'scope>(
    threads: &'scope Scope<'scope, '_>,
    reference: &'scope Sequences,
    pages: &'scope [Page],
) -> impl Iterator<Item = Result<(&'scope Page, SortedText)>> {
    let ahead = (rayon::current_num_threads() - 1).min(MOST_SORTED_AHEAD);
    let (mut waiting, mut sorting) = (pages.iter(), VecDeque::new());
    std::iter::from_fn(move || {
        for page in waiting.by_ref().take(ahead + 1 - sorting.len()) {
            sorting
                .push_back(threads.spawn(move || Ok((page, SortedText::new(reference, page.text.clone())?))));
        }
        Some(sorting.pop_front()?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

impl Page {
    /// The maximal matches that hold this page's whole overlap with the next, in order. Every
    /// match that lies whole in no page is one of these for some page.
    pub fn crossing_matches(&self, reference: &Sequences, queries: &Sequences) -> Vec<Match> {
        let Some(border) = self.border else { return Vec::new() };
        let finder = Finder::new(&reference.letters[border..self.text.end]);
        let overlap = finder.needle().len();
        let search = |mut from: usize| {
            let text = &queries.letters[..queries.len().min(from + SEARCH_STRETCH + overlap - 1)];
            let finder = &finder;
            // Occurrences may overlap each other.
            std::iter::from_fn(move || {
                let q = from + finder.find(&text[from..])?;
                from = q + 1;
                let before = reference.extend_left(border, queries, q);
                let length = before + reference.extend_right(border, queries, q);
                Some(Match::new(q - before, length, border - before))
            })
        };
        let mut matches: Vec<_> =
            (0..queries.len()).into_par_iter().step_by(SEARCH_STRETCH).flat_map_iter(search).collect();
        matches.par_sort_unstable_by_key(Match::order);
        matches
    }
}
