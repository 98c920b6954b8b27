//! The null2 model emits residues as the states of an alignment do on average, in no order.

use super::super::Model;
use crate::seq::alphabet::{CODES, code};

/// Emission odds for every code, or sums of them. Its loops become vector instructions where
/// they are inlined.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Odds([f64; CODES]);

impl Odds {
    pub const ZERO: Self = Self([0.0; CODES]);
    /// The background's.
    pub const ONE: Self = Self([1.0; CODES]);

    /// Each state's. An ambiguous letter has the mean of its residues' odds.
    pub fn of_states(model: &Model) -> Vec<Self> {
        let (alphabet, odds) = (model.profile.alphabet, model.odds());
        let row = |&column: &usize| &odds[usize::from(code(alphabet.residues()[column])) * model.states()..];
        let mut table = vec![Self::ONE; model.states()];
        for (code, columns) in
            alphabet.meanings().iter().enumerate().filter(|(_, columns)| !columns.is_empty())
        {
            let (rows, share): (Vec<_>, _) = (columns.iter().map(row).collect(), 1.0 / columns.len() as f64);
            for (state, odds) in table.iter_mut().enumerate() {
                odds.0[code] = rows.iter().map(|row| f64::from(row[state])).sum::<f64>() * share;
            }
        }
        table
    }

    #[inline(always)]
    pub fn of(&self, code: u8) -> f64 {
        self.0[usize::from(code) % CODES]
    }

    #[inline(always)]
    pub fn plus(mut self, other: Self) -> Self {
        for code in 0..CODES {
            self.0[code] += other.0[code];
        }
        self
    }

    #[inline(always)]
    pub fn minus(self, other: Self) -> Self {
        self.plus(other.times(-1.0))
    }

    #[inline(always)]
    pub fn times(mut self, factor: f64) -> Self {
        for odds in &mut self.0 {
            *odds *= factor;
        }
        self
    }
}
