//! The bit scores of a sequence and its domains, rounded at the same places as HMMER's.

use std::f64::consts::LOG2_E;

use crate::hmm::statistics::{LengthScores, bits};
use crate::hmm::{Domain, Hit, Profile};
use crate::kernel::profile::domains::{Domains, Envelope};

/// The prior odds of the null2 model against the plain one.
const NULL2_ODDS: f64 = 1.0 / 256.0;

/// The nats to take off for a null2 score. HMMER reads this sum of two odds from a table with
/// steps of a thousandth.
fn correction(null2: f32) -> f32 {
    let nats = (libm::log(NULL2_ODDS) + f64::from(null2)) as f32;
    let step = f64::from((nats.abs() * 1000.0) as i32);
    nats.max(0.0) + if nats.abs() < 15.7 { libm::log(1.0 + libm::exp(-step / 1000.0)) as f32 } else { 0.0 }
}

/// The most bits that a sequence with this Forward score can end up with.
///
/// The sum over envelopes can be more than the Forward score. They are scored with cheaper flanks,
/// which gains each under one nat, and they may overlap. But an envelope, with the residues that
/// it takes from the flanks, then adds at most `forward + 4` nats. Where that is not positive, the
/// sum is no more than its best term.
pub fn most_bits(forward: f32, length: usize) -> f32 {
    if forward <= -4.0 { bits(forward + 1.0, LengthScores::of(length).null) } else { f32::INFINITY }
}

/// `None` if no domain was found.
pub fn hit<'a>(
    profile: &'a Profile,
    (record, title, sequence): (usize, &'a [u8], &'a [u8]),
    forward: f32,
    found: Domains,
    uses_null2: bool,
) -> Option<Hit<'a>> {
    let (length, tail) = (sequence.len(), profile.calibration.forward);
    let null = LengthScores::of(length).null;
    let correction = |null2| if uses_null2 { correction(null2) } else { 0.0 };
    let stay = libm::log((length as f32 / (length + 3) as f32).into());
    let with_flanks =
        |nats: f32, covered: usize| (f64::from(nats) + (length as f64 - covered as f64) * stay) as f32;

    // A sequence scores as a whole, or as the sum of the domains that are worth having.
    let (mut nats, mut bias) = (forward, correction(found.null2));
    let worthy = found.envelopes.iter().filter(|e| e.nats - if uses_null2 { e.null2 } else { 0.0 } > 0.0);
    let covered = worthy.clone().map(|envelope| envelope.span.len()).sum();
    let sum = with_flanks(worthy.clone().map(|envelope| envelope.nats).sum(), covered);
    let sum_bias = correction(worthy.map(|envelope| envelope.null2).sum());
    if covered > 0 && bits(sum, null + sum_bias) > bits(nats, null + bias) {
        (nats, bias) = (sum, sum_bias);
    }

    let domain = |Envelope { span, nats, null2, alignment }| {
        let bias = correction(null2);
        let bits = bits(with_flanks(nats, span.len()), null + bias);
        let (ln_p, p_value) = (tail.exponential_ln_p(bits), tail.exponential_p(bits));
        Domain {
            envelope: span,
            alignment,
            bits,
            bias: f64::from(bias) * LOG2_E,
            p_value,
            reported: false,
            included: false,
            ln_p,
        }
    };
    let domains: Vec<_> = found.envelopes.into_iter().map(domain).collect();
    let corrected = bits(nats, null + bias);
    (!domains.is_empty()).then(|| Hit {
        profile,
        record,
        bits: corrected,
        bias: bits(nats, null) - corrected,
        p_value: tail.exponential_p(corrected),
        estimates: found.estimates,
        domains,
        included: false,
        ln_p: tail.exponential_ln_p(corrected),
        title,
        sequence,
    })
}
