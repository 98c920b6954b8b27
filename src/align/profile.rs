//! The scores of a striped query against each code, made when a target first needs them.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::cell::{Cell, Line, room};
use crate::score::Matrix;
use crate::seq::alphabet::CODES;

pub struct Profile<T> {
    /// Whether the query takes the matrix's columns.
    pub is_transposed: bool,
    lanes: usize,
    segments: usize,
    /// The score of the separators that fill the last lanes.
    lowest: i32,
    /// The query, striped.
    codes: Vec<T>,
    scores: Vec<Line>,
    /// A bit for each code whose scores are there.
    known: u32,
}

impl<T: Cell> Profile<T> {
    pub fn new(lanes: usize, segments: usize, lowest: i32) -> Self {
        Self {
            is_transposed: false,
            lanes,
            segments,
            lowest,
            codes: Vec::new(),
            scores: Vec::new(),
            known: 0,
        }
    }

    /// A column of scores for each code.
    pub fn scores(&self) -> &[T] {
        bytemuck::cast_slice(&self.scores)
    }

    /// Adds the columns for the codes in `target`.
    pub fn add(&mut self, level: Level, matrix: &Matrix, query: &[u8], target: &[u8]) {
        let missing = dispatch!(level, simd => codes_in(simd, target)) & !self.known;
        if missing == 0 {
            return;
        }
        if self.codes.is_empty() {
            self.codes.resize(self.segments * self.lanes, T::of(0));
            for (lane, rows) in query.chunks(self.segments).enumerate() {
                let cells = self.codes.chunks_exact_mut(self.lanes);
                cells.zip(rows).for_each(|(cells, &code)| cells[lane] = T::of(code.into()));
            }
        }
        self.known |= missing;
        let columns = room(&mut self.scores, (self.known.ilog2() as usize + 1) * self.codes.len());
        let columns = (0..).zip(columns.chunks_exact_mut(self.codes.len()));
        for (code, column) in columns.filter(|(code, _)| missing & 1 << code != 0) {
            let mut scores = [0; CODES];
            for (own, score) in (0..).zip(&mut scores) {
                let (query, target) = if self.is_transposed { (code, own) } else { (own, code) };
                *score = matrix.score(query, target).max(self.lowest) as i16;
            }
            dispatch!(level, simd => look_up(simd, &scores, &self.codes, column));
        }
    }
}

/// A bit for each code in `sequence`.
#[simd]
fn codes_in<S: Simd>(_simd: S, sequence: &[u8]) -> u32 {
    sequence.iter().fold(0, |codes, &code| codes | 1 << (code % CODES as u8))
}

/// Looks up the `scores` of the `codes`, a byte at a time in tables of 16.
#[simd]
fn look_up<S: Simd, T: Cell>(simd: S, scores: &[i16; CODES], codes: &[T], found: &mut [T]) {
    let (lanes, bits) = (T::Native::<S>::LEN, 8 * size_of::<T>() as u32);
    let mut tables = [T::Native::<S>::splat(simd, T::of(0)); 4];
    for (number, table) in tables.iter_mut().enumerate() {
        let mut bytes = [0; 16];
        for (byte, score) in bytes.iter_mut().zip(&scores[number % 2 * 16..]) {
            *byte = (score >> (number / 2 * 8)) as u8;
        }
        let line = [Line(bytemuck::cast([bytes; 4]))];
        *table = T::Native::<S>::from_slice(simd, &bytemuck::cast_slice(&line)[..lanes]);
    }
    for (codes, found) in codes.chunks_exact(lanes).zip(found.chunks_exact_mut(lanes)) {
        let codes = T::Native::<S>::from_slice(simd, codes);
        let low = pick::<S, T>(tables[0], tables[1], codes);
        let scores = match bits.checked_sub(16) {
            Some(spare) => {
                ((pick::<S, T>(tables[2], tables[3], codes) << (bits - 8)) >> spare) | (low & T::of(0xff))
            }
            None => low,
        };
        scores.store_slice(found);
    }
}

/// The low byte of each cell is that of its code in the `early` 16 or the `late` ones.
#[inline(always)]
fn pick<S: Simd, T: Cell>(early: T::Native<S>, late: T::Native<S>, codes: T::Native<S>) -> T::Native<S> {
    let index = (codes & T::of(15)).to_bytes();
    codes
        .simd_gt(T::of(15))
        .select(late.swizzle_dyn_within_blocks(index), early.swizzle_dyn_within_blocks(index))
}
