//! A database as the scan reads it: each chunk packed into slices.

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use crate::db::{Chunk, Database};
use crate::gpu::Residence;
use crate::kernel::wavefront::Stretch;
use crate::kernel::wavefront::slices::{CLASSES, Slices, TARGET_CUTTING, place, words_of};

/// Work is cut at multiples of this many slices, which fill the widest vector.
pub const SHEET: usize = 64;
/// The class of targets whose every score is reported, to show that the device drops none.
pub(super) const WITNESS: usize = 0;
/// Packings past this many bytes are made again for each batch of queries.
const CACHE_BYTES: usize = 256 << 20;

/// Targets of about the same length share a cut-off. There are two classes for each power of 2.
fn class_of(length: usize) -> usize {
    (length as u64).pow(2).ilog2() as usize + 1
}

/// A piece of a record of a chunk.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub record: u32,
    pub piece: u32,
}

pub(super) struct Packing {
    pub slices: Slices<Target>,
    /// The residues that a slice holds on average.
    slice_residues: f64,
    pub residence: Residence,
}

impl Packing {
    fn new(chunk: &Chunk) -> Self {
        let targets = (0..chunk.len()).flat_map(|record| {
            let sequence = chunk.sequence(record);
            (0..TARGET_CUTTING.pieces(sequence.len())).map(move |piece| {
                let target = Target { record: record as u32, piece: piece as u32 };
                (words_of(TARGET_CUTTING.piece(sequence, piece)), target)
            })
        });
        let slices = Slices::pack(targets, SHEET);
        let residues: usize = (0..chunk.len()).map(|record| chunk.length(record)).sum();
        let slice_residues = residues as f64 / slices.len().max(1) as f64;
        Self { slices, slice_residues, residence: Residence::default() }
    }

    /// The places of the witnesses in some slices, rising. A sheet has one, which moves about to try
    /// every lane. In a chunk of few sheets it has more, or a device could drop half of its results unseen.
    pub fn witnesses(&self, slices: Range<usize>) -> Vec<u32> {
        let all = self.slices.len();
        let stride = SHEET.min(1 << all.div_ceil(SHEET).ilog2());
        let has_one = |&slice: &usize| {
            let sheet = slice / SHEET;
            slice < all && slice % stride == sheet * 37 % stride.min(all - sheet * SHEET)
        };
        let witness =
            |slice: usize| place(slice, slice / stride % self.slices.targets(slice..slice + 1).len());
        slices.filter(has_one).map(witness).collect()
    }
}

/// Some slices of one chunk.
#[derive(Clone)]
pub struct Part<'a> {
    pub(super) chunk: &'a Chunk,
    pub(super) packing: Arc<Packing>,
    pub(super) slices: Range<usize>,
}

impl<'a> Part<'a> {
    pub(super) fn targets(&self) -> &[Target] {
        self.packing.slices.targets(self.slices.clone())
    }

    /// The number of targets, counting each piece of a long one.
    pub fn len(&self) -> usize {
        self.targets().len()
    }

    /// About how many residues the part has.
    pub(super) fn residues(&self) -> f64 {
        self.slices.len() as f64 * self.packing.slice_residues
    }

    /// The share of its sheets that holds residues.
    pub(super) fn fill(&self) -> f64 {
        self.residues() / (self.slices.len().next_multiple_of(SHEET) * 4 * self.packing.slices.steps()) as f64
    }

    pub(super) fn at(&self, place: u32) -> Option<Target> {
        self.packing.slices.at(place, &self.slices)
    }

    pub(super) fn stretch(&self, target: Target) -> Stretch<'a> {
        TARGET_CUTTING.piece(self.chunk.sequence(target.record as usize), target.piece as usize)
    }

    pub(super) fn class(&self, target: Target) -> usize {
        class_of(self.chunk.length(target.record as usize))
    }

    /// Appends the words of any `width` slices of the chunk.
    pub(super) fn gather(&self, first: usize, width: usize, out: &mut Vec<u32>) {
        let witnesses = self.packing.witnesses(first..first + width);
        self.packing.slices.gather(first..first + width, out, |target, place| {
            (
                self.stretch(target),
                if witnesses.binary_search(&place).is_ok() { WITNESS } else { self.class(target) },
            )
        });
    }
}

pub struct Targets<'a> {
    pub database: &'a Database,
    /// The shortest and longest length in each class that is present.
    pub(super) classes: Vec<(usize, RangeInclusive<usize>)>,
    packings: Vec<OnceLock<Option<Arc<Packing>>>>,
    cached_bytes: AtomicUsize,
}

impl<'a> Targets<'a> {
    pub fn new(database: &'a Database) -> Self {
        const NONE: [(usize, usize); CLASSES] = [(usize::MAX, 0); CLASSES];
        let widen = |(shortest, longest): (usize, usize), (low, high): (usize, usize)| {
            (shortest.min(low), longest.max(high))
        };
        let of_chunks = database.chunks().par_iter().map(|chunk| {
            let mut extremes = NONE;
            for length in (0..chunk.len()).map(|record| chunk.length(record)).filter(|&length| length > 0) {
                let class = &mut extremes[class_of(length)];
                *class = widen(*class, (length, length));
            }
            extremes
        });
        let extremes =
            of_chunks.reduce(|| NONE, |a, b| std::array::from_fn(|class| widen(a[class], b[class])));
        let ranges = extremes.into_iter().map(|(shortest, longest)| shortest..=longest);
        Self {
            database,
            classes: ranges.enumerate().filter(|(_, lengths)| !lengths.is_empty()).collect(),
            packings: database.chunks().iter().map(|_| OnceLock::new()).collect(),
            cached_bytes: AtomicUsize::new(0),
        }
    }

    /// The whole of a chunk.
    fn part(&self, number: usize) -> Part<'a> {
        let chunk = &self.database.chunks()[number];
        let pack = || Arc::new(Packing::new(chunk));
        let cached = self.packings[number].get_or_init(|| {
            let packing = (self.cached_bytes.load(Relaxed) < CACHE_BYTES).then(pack)?;
            self.cached_bytes.fetch_add(packing.slices.bytes(), Relaxed);
            Some(packing)
        });
        let packing = cached.clone().unwrap_or_else(pack);
        Part { chunk, slices: 0..packing.slices.len(), packing }
    }

    pub fn cursor(&self) -> Cursor<'_, 'a> {
        Cursor { targets: self, chunk: 0, slice: 0 }
    }
}

/// Walks through a database in rounds, between which a search can raise its cut-offs.
pub struct Cursor<'t, 'a> {
    targets: &'t Targets<'a>,
    chunk: usize,
    slice: usize,
}

impl<'a> Cursor<'_, 'a> {
    pub fn is_done(&self) -> bool {
        self.chunk == self.targets.packings.len()
    }

    /// The next `count` whole chunks, for a cursor that takes nothing else.
    pub fn take_chunks(&mut self, count: usize) -> Vec<Part<'a>> {
        let chunks = self.chunk..self.targets.packings.len().min(self.chunk + count);
        self.chunk = chunks.end;
        chunks
            .into_par_iter()
            .map(|chunk| self.targets.part(chunk))
            .filter(|part| !part.slices.is_empty())
            .collect()
    }

    /// The next `residues` or so of the database.
    pub fn take(&mut self, residues: usize) -> Vec<Part<'a>> {
        let mut spent = 0;
        let chunks = self.targets.database.chunks()[self.chunk..].iter().take_while(|chunk| {
            spent += chunk.codes().len();
            spent - chunk.codes().len() <= residues
        });
        let chunks = self.chunk..self.chunk + chunks.count();
        let wholes: Vec<_> = chunks.into_par_iter().map(|chunk| self.targets.part(chunk)).collect();
        let (mut parts, mut left) = (Vec::new(), residues);
        for Part { chunk, packing, .. } in wholes {
            let slice_residues = 4 * packing.slices.steps();
            let wanted = left.div_ceil(slice_residues).max(1).next_multiple_of(SHEET);
            // A small rest would leave most of a GPU idle.
            let is_finished = self.slice + wanted + residues / 2 / slice_residues >= packing.slices.len();
            let slices = self.slice..if is_finished { packing.slices.len() } else { self.slice + wanted };
            left = left.saturating_sub(slices.len() * slice_residues);
            (self.chunk, self.slice) =
                if is_finished { (self.chunk + 1, 0) } else { (self.chunk, slices.end) };
            parts.extend((!slices.is_empty()).then_some(Part { chunk, packing, slices }));
            if !is_finished || left == 0 {
                break;
            }
        }
        parts
    }
}
