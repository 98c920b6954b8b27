//! Groups the domains of sampled alignments into envelopes, by single linkage.

use std::iter::successors;

use crate::hmm::Span;

/// The alignments that are sampled from a region.
pub const SAMPLES: usize = 200;
/// Linked segments share this much of the shorter one, and so do envelopes that are one domain.
const LEAST_OVERLAP: f32 = 0.8;
/// Linked segments begin or end within this many diagonals.
const NEAR_DIAGONALS: i64 = 4;
/// An envelope occurs in this share of the alignments.
const LEAST_SUPPORT: f32 = 0.25;
/// It reaches to the furthest end that this share of its segments have.
const LEAST_END_SUPPORT: f32 = 0.02;

/// One domain of one sampled alignment.
#[derive(Clone, Copy)]
pub struct Segment {
    pub residues: Span,
    pub states: Span,
    pub sample: usize,
}

fn overlaps_enough(overlap: isize, a: Span, b: Span) -> bool {
    overlap as f32 / a.len().min(b.len()) as f32 >= LEAST_OVERLAP
}

impl Segment {
    /// Where it begins and where it ends.
    fn diagonals(&self) -> [i64; 2] {
        let Self { residues, states, .. } = self;
        [residues.from as i64 - states.from as i64, residues.to as i64 - states.to as i64]
    }

    fn overlaps(&self, other: &Self) -> bool {
        // HMMER counts one state too few.
        overlaps_enough(self.residues.overlap(other.residues), self.residues, other.residues)
            && overlaps_enough(self.states.overlap(other.states) - 1, self.states, other.states)
    }
}

/// A segment as it was first sampled, and how often it was.
struct Kind {
    segment: Segment,
    copies: usize,
    /// The kind before it that has the same middle.
    previous: Option<usize>,
}

struct Cluster {
    span: Span,
    /// The alignments in which it occurs.
    support: usize,
    /// Its earliest segment, which orders clusters that begin together.
    first: (usize, usize),
}

/// The envelopes, in the order in which they begin. `segments` are in the order of their samples,
/// and lie within `length` residues.
pub fn envelopes(segments: &[Segment], length: usize) -> Vec<Span> {
    let (kinds, sampled) = distinct(segments, length);
    let mut leaders = link(&kinds);
    // The number of alignments in which each component occurs, and the last of them.
    let mut supports = vec![(0, usize::MAX); kinds.len()];
    for (kind, sample) in sampled {
        let (support, last) = &mut supports[leader(&mut leaders, kind)];
        (*support, *last) = (*support + usize::from(*last != sample), sample);
    }
    let mut members: Vec<_> =
        (0..kinds.len()).map(|kind| (leader(&mut leaders, kind), &kinds[kind])).collect();
    members.retain(|&(leader, _)| supports[leader].0 as f32 / SAMPLES as f32 >= LEAST_SUPPORT);
    members.sort_unstable_by_key(|&(leader, _)| leader);
    let summarise = |members: &[(usize, &Kind)]| {
        summarise(members.iter().map(|member| member.1), supports[members[0].0].0)
    };
    let mut clusters: Vec<_> = members.chunk_by(|a, b| a.0 == b.0).filter_map(summarise).collect();
    clusters.sort_by_key(|cluster| (cluster.span.from, cluster.first));

    // Of two envelopes that are much the same, the better supported one stays.
    let mut stays = vec![true; clusters.len()];
    for (i, a) in clusters.iter().enumerate() {
        let later = clusters.iter().enumerate().skip(i + 1);
        for (j, b) in later.take_while(|(_, b)| a.span.overlap(b.span) > 0) {
            if overlaps_enough(a.span.overlap(b.span), a.span, b.span) {
                stays[if a.support > b.support { j } else { i }] = false;
            }
        }
    }
    clusters.iter().zip(stays).filter(|&(_, stays)| stays).map(|(cluster, _)| cluster.span).collect()
}

/// Most segments are sampled many times over. Returns their kinds, and each segment's kind and sample.
fn distinct(segments: &[Segment], length: usize) -> (Vec<Kind>, Vec<(usize, usize)>) {
    let (mut kinds, mut sampled) =
        (Vec::<Kind>::with_capacity(segments.len()), Vec::with_capacity(segments.len()));
    let mut latest_by_middle = vec![None::<usize>; 2 * length + 1];
    // A segment of under five states is linked to nothing, not even to its copies.
    for &segment in segments.iter().filter(|segment| segment.overlaps(segment)) {
        let latest = &mut latest_by_middle[segment.residues.from + segment.residues.to];
        let is_same = |other: &Segment| (other.residues, other.states) == (segment.residues, segment.states);
        let known =
            successors(*latest, |&kind| kinds[kind].previous).find(|&kind| is_same(&kinds[kind].segment));
        let kind = known.unwrap_or_else(|| {
            kinds.push(Kind { segment, copies: 0, previous: latest.replace(kinds.len()) });
            kinds.len() - 1
        });
        kinds[kind].copies += 1;
        sampled.push((kind, segment.sample));
    }
    (kinds, sampled)
}

/// The connected components, as a forest for [`leader`].
fn link(kinds: &[Kind]) -> Vec<usize> {
    let mut leaders: Vec<_> = (0..kinds.len()).collect();
    for side in [0, 1] {
        // Only segments on nearby diagonals can be linked, so each is looked for among its neighbours.
        let key =
            |(kind, Kind { segment, .. }): (usize, &Kind)| (segment.diagonals()[side] << 32) + kind as i64;
        let mut order: Vec<_> = kinds.iter().enumerate().map(key).collect();
        order.sort_unstable();
        // For each rank, how far back the ranks are known to be of the same component.
        let mut linked_from = Vec::with_capacity(order.len());
        for (rank, &key) in order.iter().enumerate() {
            let (a, mut back, mut from) = (key as u32 as usize, rank, rank);
            let mut own = leader(&mut leaders, a);
            while back > 0 && (key >> 32) - (order[back - 1] >> 32) <= NEAR_DIAGONALS {
                let b = order[back - 1] as u32 as usize;
                let other = leader(&mut leaders, b);
                if other == own || kinds[a].segment.overlaps(&kinds[b].segment) {
                    leaders[own.max(other)] = own.min(other);
                    own = own.min(other);
                    from = if from == back { linked_from[back - 1] } else { from };
                    back = linked_from[back - 1];
                } else {
                    back -= 1;
                }
            }
            linked_from.push(from);
        }
    }
    leaders
}

/// The segment that stands for all that are linked to `at` so far.
fn leader(leaders: &mut [usize], mut at: usize) -> usize {
    while leaders[at] != at {
        leaders[at] = leaders[leaders[at]];
        at = leaders[at];
    }
    at
}

fn summarise<'a>(members: impl Iterator<Item = &'a Kind> + Clone, support: usize) -> Option<Cluster> {
    let least = (support as f32 * LEAST_END_SUPPORT).ceil() as usize;
    let span = |of: fn(&Segment) -> Span| {
        let from =
            furthest_end(members.clone().map(|kind| (of(&kind.segment).from, kind.copies)), least, true)?;
        let to = furthest_end(members.clone().map(|kind| (of(&kind.segment).to, kind.copies)), least, false)?;
        (from <= to).then_some(Span { from, to })
    };
    span(|segment| segment.states)?;
    let first = members.clone().map(|kind| (kind.segment.sample, kind.segment.residues.from)).min()?;
    Some(Cluster { span: span(|segment| segment.residues)?, support, first })
}

/// The outermost end that occurs `least` times, or else the first of the commonest. Each of `ends`
/// comes with its count.
fn furthest_end(
    ends: impl Iterator<Item = (usize, usize)> + Clone,
    least: usize,
    is_start: bool,
) -> Option<usize> {
    let (first, last) =
        ends.clone().fold((usize::MAX, 0), |(first, last), (end, _)| (end.min(first), end.max(last)));
    let mut counts = vec![0; last - first + 1];
    ends.for_each(|(end, count)| counts[end - first] += count);
    let mut common = (0..counts.len()).filter(|&at| counts[at] >= least);
    let furthest = if is_start { common.next() } else { common.next_back() };
    Some(first + furthest.or_else(|| (0..counts.len()).rev().max_by_key(|&at| counts[at]))?)
}
