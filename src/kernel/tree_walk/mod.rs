//! Walks queries through a suffix tree, to find where matches begin.
//!
//! The joined queries are cut into equal pieces, whatever their records, so one genome and many
//! reads are the same work. A piece settles the matches that begin in it, and looks only a little
//! past its end. Where a match goes further, the CPU finishes the piece.

mod gpu;
#[cfg(test)]
pub mod scalar;
#[cfg(test)]
mod tests;
mod walk;

use std::ops::Range;
use std::sync::atomic::AtomicUsize;

use fearless_simd::Level;
use rayon::prelude::*;

use crate::engine::{Cost, Kernel, Pass, Sample};
use crate::error::Result;
use crate::gpu::{Capabilities, Fault, Session, Shader};
use crate::index::suffix_tree::{Child, Sequences, SuffixTree};
use walk::Span;

/// The cost of one query letter.
pub const LETTER_COST: Cost = 12;
/// A longer minimum length makes one step of an invocation too long.
const LONGEST_MIN_LENGTH_ON_GPU: usize = 500;
/// Keeps a dispatch within WebGPU's 65,535 workgroups and its smallest binding.
const MOST_PIECES: usize = 1 << 17;
/// The share of a GPU's pieces that the CPU walks again, and the fewest.
const SAMPLE: (usize, usize) = (512, 32);

/// Which hits a walk reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// Maximal matches that occur once in the tree.
    Unique,
    /// Also the repeated matches that no longer match contains. They tell that a match in
    /// another page is not unique.
    Longest,
    /// The first `min_length` letters of all maximal matches.
    Seeds,
}

/// What all walks of a job share.
pub struct Rules {
    pub goal: Goal,
    pub min_length: usize,
    /// The starts in a piece.
    pub piece: usize,
    /// How far a piece looks past its end. It is at least `min_length`.
    pub overlap: usize,
    /// The room to give a piece in the append buffer, from the last dispatch.
    hits_a_piece: AtomicUsize,
}

impl Rules {
    pub fn new(goal: Goal, min_length: usize) -> Self {
        let (piece, overlap) = (min_length.max(256), min_length + 256);
        Self { goal, min_length, piece, overlap, hits_a_piece: AtomicUsize::new(8) }
    }
}

/// The start of a match, and the node or leaf that has its occurrences.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Hit {
    pub query: u32,
    pub below: Child,
    pub length: u32,
}

impl Hit {
    /// Says that a piece is not settled from `query` on.
    fn unfinished(query: usize) -> Self {
        Self { query: query as u32, below: Child::NONE, length: 0 }
    }

    fn is_unfinished(&self) -> bool {
        *self == Self::unfinished(self.query as usize)
    }
}

/// The walk of one batch of queries through one tree.
pub struct TreeWalk<'a> {
    tree: &'a SuffixTree,
    text: &'a [u8],
    query: &'a [u8],
    query_length: usize,
    rules: &'a Rules,
    probe_length: usize,
}

impl<'a> TreeWalk<'a> {
    pub fn new(tree: &'a SuffixTree, queries: &'a Sequences, rules: &'a Rules) -> Self {
        // A probe should seldom occur by chance. Beyond that, a short one settles more starts,
        // and a long one is less often a repeat.
        let rare = ((2 * tree.text().len()).ilog(4) as usize + 2).min(rules.min_length);
        let probe_length = rare + (rules.min_length - rare) / 4;
        Self {
            tree,
            text: tree.text(),
            query: &queries.letters,
            query_length: queries.len(),
            rules,
            probe_length,
        }
    }

    /// All hits, by query position.
    pub fn hits(&self, pass: &Pass) -> Result<Vec<Hit>> {
        let hits = pass.run(self, [self.pieces()])?.concat();
        Ok(pass.engine().timed("finishing long matches", || self.finish(hits)))
    }

    fn pieces(&self) -> Range<usize> {
        0..self.query_length.div_ceil(self.rules.piece)
    }

    fn span(&self, piece: usize) -> Span {
        let end = ((piece + 1) * self.rules.piece).min(self.query_length);
        Span {
            starts: piece * self.rules.piece..end,
            limit: (end + self.rules.overlap).min(self.query_length),
        }
    }

    /// The starts from `query` to the end of its piece.
    fn rest_of_piece(&self, query: u32) -> Span {
        let span = self.span(query as usize / self.rules.piece);
        Span { starts: query as usize..span.starts.end, ..span }
    }

    /// Walks the unfinished parts with no limit. Neighbouring parts are joined, so that a long
    /// match is followed once, not once for each piece that it covers.
    fn finish(&self, mut hits: Vec<Hit>) -> Vec<Hit> {
        let mut parts: Vec<Range<usize>> = Vec::new();
        for hit in hits.extract_if(.., |hit| hit.is_unfinished()) {
            let rest = self.rest_of_piece(hit.query).starts;
            match parts.last_mut() {
                Some(last) if last.end == rest.start => last.end = rest.end,
                _ => parts.push(rest),
            }
        }
        if !parts.is_empty() {
            hits.par_extend(parts.par_chunks(256).flat_map_iter(|parts| {
                self.walk_all(parts.len(), |i| Span { starts: parts[i].clone(), limit: self.query_length })
            }));
            hits.sort_by_key(|hit| hit.query);
        }
        hits
    }

    /// Whether `hits` are right. Each is found again from the root, which shows that it is equal,
    /// maximal, and unique or not.
    fn confirms(&self, hits: &[Hit]) -> bool {
        let found = self.walk_all(hits.len(), |i| {
            let Span { starts: Range { start, .. }, limit } = self.rest_of_piece(hits[i].query);
            Span { starts: start..start + 1, limit }
        });
        // A GPU may leave any part of a piece to the CPU.
        let mut found = found.iter().peekable();
        hits.iter()
            .all(|hit| found.next_if(|ours| ours.query == hit.query) == Some(hit) || hit.is_unfinished())
    }
}

impl Kernel for TreeWalk<'_> {
    /// Pieces, by number.
    type Input = Range<usize>;
    type Output = Vec<Hit>;

    const LEADS: bool = true;

    fn name(&self) -> &'static str {
        "tree walk"
    }

    fn cost(&self, pieces: &Range<usize>) -> Cost {
        self.cells(pieces) * LETTER_COST
    }

    fn cells(&self, pieces: &Range<usize>) -> u64 {
        (pieces.len() * self.rules.piece) as u64
    }

    fn split(&self, pieces: Range<usize>, budget: Cost) -> (Range<usize>, Option<Range<usize>>) {
        let cut = pieces.start + ((budget / self.cost(&(0..1))) as usize).clamp(1, MOST_PIECES);
        (pieces.start..cut.min(pieces.end), (cut < pieces.end).then_some(cut..pieces.end))
    }

    fn cpu(&self, _: Level, pieces: &Range<usize>) -> Vec<Hit> {
        self.walk_all(pieces.len(), |i| self.span(pieces.start + i))
    }

    fn shaders(&self, capabilities: &Capabilities, _: &Range<usize>) -> Option<Vec<Shader>> {
        let suits = self.rules.min_length <= LONGEST_MIN_LENGTH_ON_GPU && self.tree.fits(capabilities);
        suits.then(|| vec![gpu::shader(self.rules.goal)])
    }

    fn gpu(&self, session: &mut Session, pieces: &Range<usize>) -> Result<Vec<Hit>, Fault> {
        self.walk_on(session, pieces)
    }

    fn check(
        &self,
        _: Level,
        pieces: &Range<usize>,
        hits: &Vec<Hit>,
        sample: &mut Sample,
    ) -> Result<(), String> {
        let follows = |a: &Hit, b: &Hit| match a.is_unfinished() {
            true => self.rest_of_piece(a.query).starts.end <= b.query as usize,
            false => a.query < b.query,
        };
        if !hits.is_sorted_by(follows) {
            return Err("matches are out of order".into());
        }
        sample.add_checked(hits.len());
        if !hits.par_chunks(4096).all(|hits| self.confirms(hits)) {
            return Err("a match is not in the reference as reported".into());
        }

        let picked = sample.pick(pieces.len(), (pieces.len() / SAMPLE.0).max(SAMPLE.1));
        let from = |start: usize| hits.partition_point(|hit| (hit.query as usize) < start);
        let settled = |piece: usize| {
            let Span { starts: Range { start, end }, limit } = self.span(pieces.start + piece);
            let (hits, end) = match &hits[from(start)..from(end)] {
                [settled @ .., last] if last.is_unfinished() => (settled, last.query as usize),
                all => (all, end),
            };
            (Span { starts: start..end, limit }, hits)
        };
        let is_complete = |picked: &[usize]| {
            let theirs = picked.iter().flat_map(|&piece| settled(piece).1);
            self.walk_all(picked.len(), |i| settled(picked[i]).0).iter().eq(theirs)
        };
        picked.par_chunks(256).all(is_complete).then_some(()).ok_or_else(|| "a match is missing".into())
    }
}
