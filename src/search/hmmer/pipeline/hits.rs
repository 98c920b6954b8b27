//! What follows the filters, all on the CPU: Forward, the domains, and whether a hit is kept.

use std::cmp::Reverse;

use super::{Pipeline, Survivor, scores};
use crate::db::Chunk;
use crate::error::{Error, Result};
use crate::hmm::Hit;
use crate::kernel::profile::Pair;
use crate::kernel::profile::domains::{self, Decoded, Parse, TooLarge};
use crate::kernel::profile::plan7::{Algorithm, Msv, Viterbi};

/// A pair's hit, if it has one, with its query's number.
type Outcome<'a> = Result<Option<(usize, Hit<'a>)>>;

impl<'a> Pipeline<'a, '_> {
    /// The hits of the pairs that are still open, each with its query's number.
    pub(super) fn hits(&self, chunk: &'a Chunk, pairs: &mut [Survivor]) -> Result<Vec<(usize, Hit<'a>)>> {
        let mut open: Vec<_> = pairs.iter_mut().filter(|survivor| survivor.is_open).collect();
        self.pass.engine().count("pairs through Forward on the CPU", open.len());
        let length = |survivor: &Survivor| chunk.length(survivor.pair.record as usize);
        // Sequences of similar length go through a profile in twos.
        open.sort_unstable_by_key(|survivor| (survivor.pair.model, Reverse(length(survivor))));
        let (mut groups, mut rest) = (Vec::new(), &mut open[..]);
        while !rest.is_empty() {
            let is_couple = matches!(rest, [a, b, ..] if a.pair.model == b.pair.model && domains::go_together(length(a), length(b)));
            groups.extend(rest.split_off_mut(..1 + usize::from(is_couple)));
        }
        let cost = |group: &&mut [&mut Survivor]| {
            group.len() as u64 * domains::cost(&self.models[group[0].pair.model as usize], length(group[0]))
        };
        let hits = self.pass.paced(&mut groups, cost, |group| match group {
            [a, b] => self.hits_of(chunk, [a, b]),
            _ => self.hits_of(chunk, [group[0]]),
        });
        let mut hits: Vec<_> = hits.into_iter().flatten().collect();
        hits.sort_unstable_by_key(|&(pair, _)| pair);
        hits.into_iter().filter_map(|(_, hit)| hit.transpose()).collect()
    }

    /// Runs Forward in earnest on pairs of one profile, and everything after it.
    fn hits_of<const N: usize>(
        &self,
        chunk: &'a Chunk,
        survivors: [&mut Survivor; N],
    ) -> Vec<(Pair, Outcome<'a>)> {
        let (model, needs, _) = self.parts(chunk, survivors[0].pair);
        let sequences = survivors.each_ref().map(|survivor| chunk.sequence(survivor.pair.record as usize));
        let mut kept = Vec::with_capacity(N);
        for ((survivor, parse), sequence) in
            survivors.into_iter().zip(Parse::new(self.level, model, sequences)).zip(sequences)
        {
            if survivor.null.is_exceeded(parse.nats, needs.forward, model, sequence) {
                survivor.passed = 4;
                kept.extend(self.may_be_kept(chunk, survivor.pair, parse.nats).then_some((*survivor, parse)));
            }
        }
        let decoded = match &kept[..] {
            [(_, a), (_, b)] => Parse::decode([a, b]).into(),
            _ => kept.iter().flat_map(|(_, parse)| Parse::decode([parse])).collect::<Vec<_>>(),
        };
        let hit = |((survivor, parse), rows): (&(Survivor, Parse), Vec<_>)| {
            (survivor.pair, self.hit(chunk, survivor, parse, &rows))
        };
        kept.iter().zip(decoded).map(hit).collect()
    }

    fn hit(&self, chunk: &'a Chunk, survivor: &Survivor, parse: &Parse, rows: &[Decoded]) -> Outcome<'a> {
        let (pair, options) = (survivor.pair, self.search.options);
        let (model, _, sequence) = self.parts(chunk, pair);
        let (record, title) = (chunk.first() + pair.record as usize, chunk.title(pair.record as usize));
        let describe = || format!("{} on record {}", model.profile.name().escape_ascii(), record + 1);
        if self.pass.used_gpu() {
            let agrees = survivor.msv.is_none_or(|nats| nats == Msv::score(self.level, model, sequence))
                && survivor.viterbi.is_none_or(|nats| nats == Viterbi::score(self.level, model, sequence));
            self.pass.confirm(agrees, || format!("the filter scores of {}", describe()))?;
        }
        let domains = parse.domains(rows, options.seed).map_err(|TooLarge| {
            let problem =
                format!("{}: aligning it needs more memory than there is, or than 8 GiB", describe());
            Error::input(self.search.sequences.file(), problem)
        })?;
        let hit = scores::hit(model.profile, (record, title, sequence), parse.nats, domains, options.null2);
        Ok(hit.filter(|hit| self.is_kept(chunk, pair, hit.bits)).map(|hit| (self.roles(chunk, pair).0, hit)))
    }

    /// Whether a pair with this Forward score could end up being kept.
    pub(super) fn may_be_kept(&self, chunk: &Chunk, pair: Pair, forward: f32) -> bool {
        self.is_kept(chunk, pair, scores::most_bits(forward, chunk.length(pair.record as usize)))
    }

    /// HMMER keeps a hit that meets the threshold for the number of targets that it has read so far.
    fn is_kept(&self, chunk: &Chunk, pair: Pair, bits: f32) -> bool {
        let (options, profile) = (self.search.options, self.models[pair.model as usize].profile);
        let search_space = options.search_space.unwrap_or((self.roles(chunk, pair).1 + 1) as f64);
        let evalue = profile.calibration.forward.exponential_p(bits) * search_space;
        options.thresholds(profile)[0].sequence.is_met(bits, evalue)
    }
}
