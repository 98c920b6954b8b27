//! Runs the walk on a GPU.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::{Pod, Zeroable};

use super::{Goal, Hit, TreeWalk};
use crate::gpu::{Fault, Session, Shader};
use crate::index::suffix_tree::letters::PADDING;

const WORKGROUP: usize = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Params {
    pub first_start: u32,
    pub last_end: u32,
    pub text_end: u32,
    pub piece: u32,
    pub overlap: u32,
    pub min_length: u32,
    pub probe_length: u32,
    pub report_repeats: u32,
    pub jump_table: u32,
    pub jump_depth: u32,
    pub width_bits: u32,
}

pub(super) fn shader(goal: Goal) -> Shader {
    let parts = [
        include_str!("../../../shaders/shared/append.wgsl"),
        include_str!("../../../shaders/tree_walk.wgsl"),
    ];
    Shader::new("tree_walk", &parts).with("SEEDS", goal == Goal::Seeds)
}

/// The whole words of a text, which leaves out some of its padding at most.
fn words(letters: &[u8]) -> &[[u8; 4]] {
    letters.as_chunks().0
}

impl TreeWalk<'_> {
    pub(super) fn walk_on(&self, session: &mut Session, pieces: &Range<usize>) -> Result<Vec<Hit>, Fault> {
        let (tree, rules) = (self.tree, self.rules);
        let texture = session.resident(tree.residence(), "tree", || tree.upload(session))?;
        let text = session.resident(tree.residence(), "text", || session.upload(words(tree.text())))?;

        // The walk also looks at the letter before a piece.
        let (first, last) = (self.span(pieces.start), self.span(pieces.end - 1));
        let offset = first.starts.start.saturating_sub(1);
        let queries = session.upload(words(&self.query[offset..last.limit + PADDING]))?;
        let params = session.upload(&[Params {
            first_start: (first.starts.start - offset) as u32,
            last_end: (last.starts.end - offset) as u32,
            text_end: (last.limit - offset) as u32,
            piece: rules.piece as u32,
            overlap: rules.overlap as u32,
            min_length: rules.min_length as u32,
            probe_length: self.probe_length as u32,
            report_repeats: (rules.goal == Goal::Longest).into(),
            jump_table: tree.jump_table() as u32,
            jump_depth: tree.jump_depth() as u32,
            width_bits: tree.texture_size()[0].ilog2(),
        }])?;

        let shader = shader(rules.goal);
        let capacity = pieces.len() * rules.hits_a_piece.load(Relaxed);
        let mut hits: Vec<Hit> = session.collect(capacity, |session, appended| {
            let workgroups = pieces.len().div_ceil(WORKGROUP) as u32;
            session.dispatch(&shader, &[&params, &texture, &text, &queries, appended], workgroups)
        })?;
        rules.hits_a_piece.store(hits.len() * 5 / 4 / pieces.len() + 1, Relaxed);

        // A counting sort by piece. An invocation appends its own hits in order, as the check makes sure.
        let starts = first.starts.start..last.starts.end;
        let mut places = vec![0u32; pieces.len() + 1];
        let piece_of = |hit: &Hit| ((hit.query - starts.start as u32) / rules.piece as u32) as usize;
        for hit in &mut hits {
            hit.query = hit.query.wrapping_add(offset as u32);
            if !starts.contains(&(hit.query as usize)) {
                return Err(Fault::Garbled("a match begins outside the queries".into()));
            }
            places[piece_of(hit) + 1] += 1;
        }
        (1..places.len()).for_each(|i| places[i] += places[i - 1]);
        let mut sorted = vec![Hit::zeroed(); hits.len()];
        for hit in hits {
            let place = &mut places[piece_of(&hit)];
            sorted[*place as usize] = hit;
            *place += 1;
        }
        Ok(sorted)
    }
}
