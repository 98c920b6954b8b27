//! The filters' P-values as scores.

use crate::kernel::profile::Model;
use crate::kernel::profile::bias::GREATEST_DROP;

/// The bits over the null model that a profile's filters ask for.
pub struct Needs {
    pub msv: f32,
    /// An MSV score that meets Viterbi's P-value stands in for Viterbi.
    pub msv_for_viterbi: f32,
    pub viterbi: f32,
    pub forward: f32,
    /// With these scores a pair will nearly always pass Forward, and a filter would be wasted on it.
    pub msv_for_forward: f32,
    pub viterbi_for_forward: f32,
}

impl Needs {
    pub fn new(model: &Model, [first, second, third]: [f64; 3]) -> Self {
        let tails = model.profile.calibration;
        let strong = third.min(1e-4);
        Self {
            msv: tails.msv.gumbel_bits(first),
            msv_for_viterbi: tails.msv.gumbel_bits(second),
            viterbi: tails.viterbi.gumbel_bits(second),
            forward: tails.forward.exponential_bits(third),
            msv_for_forward: tails.msv.gumbel_bits(strong),
            viterbi_for_forward: tails.viterbi.gumbel_bits(strong),
        }
    }

    /// The least MSV score over the plain null model that makes a difference.
    pub fn msv_that_matters(&self) -> f32 {
        if self.msv.is_finite() {
            self.msv
        } else {
            self.msv_for_viterbi - GREATEST_DROP * std::f32::consts::LOG2_E
        }
    }
}
