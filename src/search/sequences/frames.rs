//! The strands or reading frames that stand for a record in a search, and the way back from them.

use super::Comparison;
use crate::db::Database;
use crate::error::Result;
use crate::hit::{Alignment, GAP, Span};
use crate::seq::alphabet::{code, letter};
use crate::seq::translation::{GeneticCode, complement, reverse_complement};

#[derive(Clone, Copy, PartialEq)]
pub enum Frames {
    Protein,
    Forward,
    BothStrands,
    Translated,
}

impl Frames {
    /// Those of the queries, and of the targets.
    pub fn of(comparison: Comparison) -> (Self, Self) {
        match comparison {
            Comparison::Protein => (Self::Protein, Self::Protein),
            Comparison::Nucleotide => (Self::BothStrands, Self::Forward),
            Comparison::TranslatedQueries => (Self::Translated, Self::Protein),
            Comparison::TranslatedTargets => (Self::Protein, Self::Translated),
        }
    }

    fn numbers(self) -> &'static [i8] {
        match self {
            Self::Protein => &[0],
            Self::Forward => &[1],
            Self::BothStrands => &[1, -1],
            Self::Translated => &[1, 2, 3, -1, -2, -3],
        }
    }

    pub fn count(self) -> usize {
        self.numbers().len()
    }

    /// The record's residues for each one that is compared.
    pub fn codon(self) -> usize {
        if self == Self::Translated { 3 } else { 1 }
    }

    /// The frames of each record in turn, or `None` if they are the records themselves.
    pub fn database(self, records: &Database, genetic_code: &GeneticCode) -> Result<Option<Database>> {
        let derive = |codes: &[u8], index: usize| match self.numbers()[index] {
            frame if self == Self::Translated => genetic_code.translate(codes, frame),
            ..0 => reverse_complement(codes),
            _ => codes.to_vec(),
        };
        (self.count() > 1).then(|| records.derive(self.count(), derive)).transpose()
    }

    /// Moves a span in frame number `index` to its record.
    pub fn restore(self, span: &mut Span, index: usize, records: &Database) {
        span.frame = self.numbers()[index % self.count()];
        let offset = usize::from(span.frame.unsigned_abs().max(1)) - 1;
        let [start, end] = [span.range.start, span.range.end].map(|at| at * self.codon() + offset);
        let length = records.length(index / self.count());
        span.range = if span.frame < 0 { length - end..length - start } else { start..end };
    }
}

/// Shows an alignment of nucleotides as blastn does: the query forward, and RNA as DNA.
pub fn turn_query_forward(alignment: &mut Alignment) {
    let is_reverse = alignment.query.frame < 0;
    for span in [&mut alignment.query, &mut alignment.target] {
        for base in span.row.iter_mut().filter(|base| **base != GAP) {
            if is_reverse {
                *base = letter(complement(code(*base)));
            } else if *base == b'U' {
                *base = b'T';
            }
        }
        if is_reverse {
            span.row.reverse();
            span.frame = -span.frame;
        }
    }
}
