//! Groups the domains of sampled alignments into envelopes, by single linkage.

use crate::hmm::Span;

/// The alignments that are sampled from a region.
pub const SAMPLES: usize = 200;
/// Linked segments share this much of the shorter one, and so do envelopes that are one domain.
const LEAST_OVERLAP: f32 = 0.8;
/// Linked segments begin or end within this many diagonals.
const NEAR_DIAGONALS: isize = 4;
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
    fn diagonals(&self) -> [isize; 2] {
        let Self { residues, states, .. } = self;
        [residues.from as isize - states.from as isize, residues.to as isize - states.to as isize]
    }

    fn overlaps(&self, other: &Self) -> bool {
        // HMMER counts one state too few.
        overlaps_enough(self.residues.overlap(other.residues), self.residues, other.residues)
            && overlaps_enough(self.states.overlap(other.states) - 1, self.states, other.states)
    }
}

struct Cluster {
    span: Span,
    /// The alignments in which it occurs.
    support: usize,
    /// Its earliest segment, which orders clusters that begin together.
    first: (usize, usize),
}

/// The envelopes, in the order in which they begin.
pub fn envelopes(mut segments: Vec<Segment>) -> Vec<Span> {
    // A segment of under five states is linked to nothing, not even to its copies.
    segments.retain(|segment| segment.overlaps(segment));
    let joined = |span: Span| (span.from as u64) << 32 | span.to as u64;
    segments.sort_unstable_by_key(|segment| {
        u128::from(joined(segment.residues)) << 64 | u128::from(joined(segment.states))
    });
    let mut clusters: Vec<_> = link(&segments).iter().filter_map(|members| summarise(members)).collect();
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

/// The connected components of sorted segments.
fn link(segments: &[Segment]) -> Vec<Vec<Segment>> {
    // Most segments are sampled many times over.
    let copies: Vec<_> = segments.chunk_by(|a, b| (a.residues, a.states) == (b.residues, b.states)).collect();
    // Only segments on nearby diagonals can be linked, so each is looked for among its neighbours.
    let mut leaders: Vec<_> = (0..copies.len()).collect();
    for side in [0, 1] {
        let mut order: Vec<_> =
            copies.iter().enumerate().map(|(at, copies)| (copies[0].diagonals()[side], at)).collect();
        order.sort_unstable();
        for (rank, &(diagonal, a)) in order.iter().enumerate() {
            let mut own = leader(&mut leaders, a);
            for &(_, b) in order[rank + 1..].iter().take_while(|other| other.0 - diagonal <= NEAR_DIAGONALS) {
                if leaders[b] != own && leader(&mut leaders, b) != own && copies[a][0].overlaps(&copies[b][0])
                {
                    let other = leader(&mut leaders, b);
                    leaders[own.max(other)] = own.min(other);
                    own = own.min(other);
                }
            }
        }
    }
    let mut components = vec![Vec::new(); copies.len()];
    for (at, copies) in copies.into_iter().enumerate() {
        components[leader(&mut leaders, at)].extend_from_slice(copies);
    }
    components
}

/// The segment that stands for all that are linked to `at` so far.
fn leader(leaders: &mut [usize], mut at: usize) -> usize {
    while leaders[at] != at {
        leaders[at] = leaders[leaders[at]];
        at = leaders[at];
    }
    at
}

fn summarise(members: &[Segment]) -> Option<Cluster> {
    if (members.len() as f32 / SAMPLES as f32) < LEAST_SUPPORT {
        return None;
    }
    let mut occurs = [false; SAMPLES];
    members.iter().for_each(|member| occurs[member.sample] = true);
    let support = occurs.iter().filter(|&&occurs| occurs).count();
    if (support as f32 / SAMPLES as f32) < LEAST_SUPPORT {
        return None;
    }
    let least = (support as f32 * LEAST_END_SUPPORT).ceil() as usize;
    let span = |of: fn(&Segment) -> Span| {
        let from = furthest_end(members.iter().map(|member| of(member).from), least, true)?;
        let to = furthest_end(members.iter().map(|member| of(member).to), least, false)?;
        (from <= to).then_some(Span { from, to })
    };
    span(|segment| segment.states)?;
    let first = members.iter().map(|member| (member.sample, member.residues.from)).min()?;
    Some(Cluster { span: span(|segment| segment.residues)?, support, first })
}

/// The outermost of `ends` that occurs `least` times, or else the first of the commonest.
fn furthest_end(ends: impl Iterator<Item = usize> + Clone, least: usize, is_start: bool) -> Option<usize> {
    let first = ends.clone().min()?;
    let mut counts = vec![0; ends.clone().max()? - first + 1];
    ends.for_each(|end| counts[end - first] += 1);
    let mut common = (0..counts.len()).filter(|&at| counts[at] >= least);
    let furthest = if is_start { common.next() } else { common.next_back() };
    Some(first + furthest.or_else(|| (0..counts.len()).rev().max_by_key(|&at| counts[at]))?)
}
