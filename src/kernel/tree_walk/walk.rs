//! The walk on the CPU. `shaders/tree_walk.wgsl` is its twin.
//!
//! Every start before `q` is settled. A match from `q` on is only of interest if it reaches
//! `needed`: it must be long enough, and (unless seeds are sought) end after every earlier one.
//! So one probe, the last few letters before `needed`, settles all starts up to its own:
//!
//! - If the probe is not in the reference, none of them has a match.
//! - If it occurs once, their only match lies on that diagonal, and the texts tell its extent.
//! - If it occurs more often, a probe twice as long is tried. The starts that no probe settles are
//!   taken one by one, each from the suffix link of the one before.
//!
//! A step mostly waits for memory. So each walk is a future, which asks for its next cache line
//! and then lets the other walks of its thread run.

use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::{Goal, Hit, TreeWalk};
use crate::index::memory::prefetch;
use crate::index::suffix_tree::Child;
use crate::index::suffix_tree::letters::{QUERY_END, common_prefix, common_suffix, pack};

/// Walks in flight on one thread: about as many as a core has cache misses outstanding.
const FLIGHTS: usize = 32;

/// The hardware does not follow that many streams, so the query is prefetched this far ahead.
const QUERY_LOOKAHEAD: usize = 128;

/// The starts that one walk settles, and where it stops looking.
pub(super) struct Span {
    pub starts: Range<usize>,
    pub limit: usize,
}

/// Where a descent ended.
struct Locus {
    /// The letters that matched. It may be 0 where they are too few for the jump table.
    length: usize,
    /// The node or leaf at or below the end of the match.
    below: Child,
    /// A node on the path of the match less its first letter.
    link: Child,
}

/// Lets the other walks run.
fn pause() -> impl Future<Output = ()> {
    let mut paused = false;
    std::future::poll_fn(
        move |_| if std::mem::replace(&mut paused, true) { Poll::Ready(()) } else { Poll::Pending },
    )
}

impl TreeWalk<'_> {
    /// The hits of `count` spans, in their order.
    pub(super) fn walk_all(&self, count: usize, span: impl Fn(usize) -> Span) -> Vec<Hit> {
        let mut hits: [Vec<Hit>; FLIGHTS] = Default::default();
        let span = &span;
        let mut flights: Vec<Pin<Box<_>>> = (0..)
            .zip(&mut hits)
            .map(|(flight, hits)| {
                Box::pin(async move {
                    for number in count * flight / FLIGHTS..count * (flight + 1) / FLIGHTS {
                        self.walk(span(number), hits).await;
                    }
                })
            })
            .collect();
        let mut context = Context::from_waker(Waker::noop());
        while !flights.is_empty() {
            flights.retain_mut(|flight| flight.as_mut().poll(&mut context).is_pending());
        }
        drop(flights);
        hits.concat()
    }

    #[inline(always)]
    async fn walk(&self, Span { starts: Range { start: mut q, end }, limit }: Span, hits: &mut Vec<Hit>) {
        let (text, query, min_length) = (self.text, self.query, self.rules.min_length);
        let seeks_seeds = self.rules.goal == Goal::Seeds;
        // The end of the last match, and the end of the starts that a repeated probe left open.
        let (mut reach, mut repeated_until) = (0, 0);
        let mut probe_length = self.probe_length;
        let (mut link, mut known) = (Child::ROOT, 0);
        while q < end {
            let needed = (q + min_length).max(reach + 1);
            if needed > limit {
                break;
            }
            prefetch(query, needed + QUERY_LOOKAHEAD);
            let follows_links = probe_length == self.probe_length && q < repeated_until;
            let probe =
                if follows_links { q } else { needed.saturating_sub(probe_length).min(end - 1).max(q) };
            let is_exact = probe == q;
            if !is_exact {
                (link, known) = (Child::ROOT, 0);
            }
            let wanted = if is_exact && !seeks_seeds { limit - q } else { needed - probe };
            let Locus { mut length, mut below, link: next_link } =
                self.descend(probe, link, known, wanted).await;

            let mut start = q;
            if is_exact {
                (link, known) = (next_link, length.saturating_sub(1));
            } else if length < wanted {
                length = 0;
            } else if let Some(r) = below.position() {
                let before = common_suffix(text, r, query, probe, probe - q);
                (start, below, length) = (probe - before, Child::leaf(r - before), before + wanted);
                let most = if seeks_seeds { min_length.saturating_sub(length) } else { limit - needed };
                length += common_prefix(text, r + wanted, query, needed, most);
            } else {
                (repeated_until, probe_length) = (repeated_until.max(probe + 1), 2 * wanted);
                continue;
            }

            if length >= min_length && start + length > reach {
                reach = if seeks_seeds { 0 } else { start + length };
                let is_wanted = below.position().is_some() || self.rules.goal != Goal::Unique;
                if reach == limit && query[limit] != QUERY_END {
                    hits.push(Hit::unfinished(start));
                } else if is_wanted && self.letter_before(below) != query[start - 1] {
                    hits.push(Hit { query: start as u32, below, length: length as u32 });
                }
            }
            (q, probe_length) = (probe + 1, self.probe_length);
        }
    }

    /// Matches up to `wanted` letters from `q` on. The first `known` of them are in the reference,
    /// and their path goes through `node`.
    #[inline(always)]
    async fn descend(&self, q: usize, node: Child, known: usize, wanted: usize) -> Locus {
        const ABSENT: Locus = Locus { length: 0, below: Child::NONE, link: Child::ROOT };
        let (tree, text, query) = (self.tree, self.text, self.query);
        let mut locus = Locus { length: known, below: node, link: Child::ROOT };
        if node == Child::ROOT {
            if let Some(word) = pack(query, q, tree.jump_depth()) {
                tree.prefetch_jump(word);
                pause().await;
                (locus.below, locus.length) = (tree.jump(word), known.max(tree.jump_depth()));
                if locus.below == Child::NONE {
                    return ABSENT;
                }
            } else if query[q..][..tree.jump_depth()].contains(&QUERY_END) {
                return ABSENT;
            }
        }
        loop {
            if let Some(start) = locus.below.position() {
                prefetch(text, start + locus.length);
                prefetch(text, start + locus.length + size_of::<u64>());
                pause().await;
                locus.length +=
                    common_prefix(text, start + locus.length, query, q + locus.length, wanted - locus.length);
                return locus;
            }
            tree.prefetch_node(locus.below);
            pause().await;
            let node = tree.node(locus.below);
            let depth = node.depth();
            if locus.length < depth {
                prefetch(text, node.start() + locus.length);
                pause().await;
                let most = depth.min(wanted) - locus.length;
                locus.length +=
                    common_prefix(text, node.start() + locus.length, query, q + locus.length, most);
                if locus.length < depth {
                    return locus;
                }
            }
            // Near the root, the jump table leads further than a link.
            locus.link = if depth > tree.jump_depth() { node.link() } else { Child::ROOT };
            let child = if depth < wanted { tree.child(node, query[q + depth]) } else { Child::NONE };
            if child == Child::NONE {
                return locus;
            }
            (locus.below, locus.length) = (child, locus.length.max(depth + 1));
        }
    }

    fn letter_before(&self, child: Child) -> u8 {
        child.position().map_or_else(|| self.tree.node(child).letter_before(), |start| self.text[start - 1])
    }
}
