//! Builds the tree from the sorted suffixes: its top from the root down, then the subtrees from
//! their leaves up, on all cores.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::lcp::Lcp;
use super::letters::{BASES, REFERENCE_END, common_prefix, pack};
use super::tiles::TILE_CELLS;
use super::*;
use crate::error::Result;
use crate::index::memory::{Shared, prefetch};

/// A node with more than this share of the suffixes belongs to the top.
const SUBTREES: usize = 2048;
/// The top ends here, since a run of one letter is a chain of large nodes.
const TOP_LEVELS: usize = 12;
/// How many suffixes ahead the text is prefetched.
const LOOKAHEAD: usize = 24;
/// The most cells that the children by other letters take.
const OTHERS_CELLS: usize = 4;
/// A slot for each code.
type Children = [u32; REFERENCE_END as usize + 1];

/// A node of the top, or a subtree below it.
struct Part {
    /// The suffixes below it, by rank.
    ranks: Range<usize>,
    /// The length of the label above it.
    parent_depth: usize,
}

struct TopNode {
    part: Part,
    level: usize,
    depth: usize,
    /// Each child's letter, and its place among the top's nodes or among the subtrees.
    nodes: Vec<(u8, usize)>,
    subtrees: Vec<(u8, usize)>,
}

impl SuffixTree {
    /// Builds a tree that is only asked for matches of at least `min_length` letters.
    pub fn build(sorted: SortedText, min_length: usize, with_leaves: bool) -> Result<Self> {
        let SortedText { text, suffixes, count, origin } = sorted;
        let (top, subtrees) = split_top(&text, &suffixes[..count]);
        // The table has at most one word for each suffix.
        let jump_depth = (count.max(4).ilog(4) as usize).min(min_length);
        let jump_table = top.len();
        let first_free =
            (jump_table + (1usize << (2 * jump_depth)).div_ceil(CELL_WORDS)).next_multiple_of(TILE_CELLS);
        // Each thread fills a block of its own, large enough that two seldom wait for one huge page.
        let threads = rayon::current_num_threads();
        let block = (count / threads / 32).next_power_of_two().clamp(TILE_CELLS, 1 << 16);
        // A node takes at most two cells for each child after its first, and a block may end early.
        let capacity = first_free + (2 * count + OTHERS_CELLS) * 8 / 7 + (threads + 2) * block;
        let cells = Shared::zeroed(capacity)?;
        let residence = Residence::default();
        let mut tree = Self { text, origin, cells, len: 0, jump_table, jump_depth, leaves: None, residence };

        let ranks = with_leaves.then(|| Shared::zeroed(capacity)).transpose()?;
        let builder = Builder {
            tree: &tree,
            suffixes: &suffixes[..count],
            lcp: Lcp::new(&tree.text, &suffixes[..count])?,
            ranks: ranks.as_deref(),
            block,
            first_free: AtomicUsize::new(first_free),
        };
        let roots = builder.build_subtrees(&subtrees);
        builder.write_top(&top, &roots);
        tree.len = builder.first_free.into_inner();
        tree.link(top.len());
        tree.leaves = ranks.map(|ranks| Leaves::new(&tree.text, suffixes, count, ranks)).transpose()?;
        Ok(tree)
    }
}

/// The top's nodes, breadth-first, and the subtrees below them.
fn split_top(text: &[u8], suffixes: &[u32]) -> (Vec<TopNode>, Vec<Part>) {
    let node = |part, level, depth| TopNode { part, level, depth, nodes: Vec::new(), subtrees: Vec::new() };
    let mut top = vec![node(Part { ranks: 0..suffixes.len(), parent_depth: 0 }, 0, 0)];
    let mut subtrees = Vec::new();
    let mut next = 0;
    while let Some(&TopNode { part: Part { ranks: Range { mut start, end }, .. }, level, depth, .. }) =
        top.get(next)
    {
        let letter_of = |suffix: &u32| text[*suffix as usize + depth];
        while let Some(letter) = suffixes[start..end].first().map(letter_of).filter(|&l| l != REFERENCE_END) {
            let size = suffixes[start..end].partition_point(|suffix| letter_of(suffix) == letter);
            let part = Part { ranks: start..start + size, parent_depth: depth };
            if size > (suffixes.len() / SUBTREES).max(16) && level < TOP_LEVELS {
                let [first, last] = [start, start + size - 1].map(|rank| suffixes[rank] as usize);
                let child = top.len();
                top[next].nodes.push((letter, child));
                top.push(node(part, level + 1, common_prefix(text, first, text, last, usize::MAX)));
            } else {
                top[next].subtrees.push((letter, subtrees.len()));
                subtrees.push(part);
            }
            start += size;
        }
        next += 1;
    }
    (top, subtrees)
}

struct Builder<'a> {
    tree: &'a SuffixTree,
    suffixes: &'a [u32],
    lcp: Lcp<'a>,
    /// For each node, the first and the end of the ranks below it.
    ranks: Option<&'a [[Word; 2]]>,
    block: usize,
    first_free: AtomicUsize,
}

/// A node that may still get children.
#[derive(Clone, Copy)]
struct Open {
    depth: u32,
    first_rank: u32,
    bases: [u32; BASES as usize],
    /// Where its other children begin in `Workspace::others`.
    first_other: u32,
    letter_before: u8,
}

/// What a thread keeps from one subtree to the next.
#[derive(Default)]
struct Workspace {
    free: Range<usize>,
    open: Vec<Open>,
    others: Vec<(u8, Child)>,
    depths: Vec<u32>,
}

impl Builder<'_> {
    /// The root of each subtree.
    fn build_subtrees(&self, subtrees: &[Part]) -> Vec<Child> {
        // The largest go first: one that holds a run of N may take as long as all the rest.
        let mut order: Vec<_> = (0..subtrees.len()).collect();
        let usual = self.suffixes.len() / SUBTREES;
        order.sort_by_key(|&i| {
            (std::cmp::Reverse(subtrees[i].ranks.len().max(usual)), subtrees[i].ranks.start)
        });
        let next = AtomicUsize::new(0);
        let work = |_| {
            let mut workspace = Workspace::default();
            let taken = std::iter::from_fn(|| order.get(next.fetch_add(1, Relaxed)));
            taken.map(|&i| (i, self.build_subtree(&subtrees[i], &mut workspace))).collect::<Vec<_>>()
        };
        let mut roots: Vec<_> =
            (0..rayon::current_num_threads()).into_par_iter().flat_map_iter(work).collect();
        roots.sort_unstable_by_key(|&(i, _)| i);
        roots.into_iter().map(|(_, root)| root).collect()
    }

    /// Goes through the suffixes in order. Where the LCP falls, the nodes below it are complete.
    fn build_subtree(&self, part: &Part, workspace: &mut Workspace) -> Child {
        let text = self.tree.text();
        let suffixes = &self.suffixes[part.ranks.clone()];
        // After the last suffix the LCP falls to the parent's depth, which completes every node.
        let mut depths = std::mem::take(&mut workspace.depths);
        depths.clear();
        depths.extend(suffixes.windows(2).enumerate().map(|(i, pair)| {
            if let Some(&ahead) = suffixes.get(i + LOOKAHEAD) {
                prefetch(text, ahead as usize - 1);
                prefetch(text, ahead as usize + 23);
            }
            self.lcp.between(pair[0] as usize, pair[1] as usize) as u32
        }));
        depths.push(part.parent_depth as u32);

        let open = |depth, first_rank, letter_before, first_other: usize| Open {
            depth,
            first_rank,
            bases: [0; BASES as usize],
            first_other: first_other as u32,
            letter_before,
        };
        let mut node = open(part.parent_depth as u32, 0, MIXED, 0);
        let mut child = Child::NONE;
        for ((rank, &suffix), &depth) in part.ranks.clone().zip(suffixes).zip(&depths) {
            // Each child that is attached here ends with this suffix, so its label is a prefix of it.
            let suffix = suffix as usize;
            let (mut child_depth, mut first_rank) = (u32::MAX, rank as u32);
            let mut letter_before = text[suffix - 1].min(MIXED);
            child = Child::leaf(suffix);
            loop {
                if node.depth < depth {
                    workspace.open.push(node);
                    node = open(depth, first_rank, letter_before, workspace.others.len());
                }
                self.note_jump(node.depth as usize, child, child_depth as usize, suffix);
                match text[suffix + node.depth as usize] {
                    letter @ ..BASES => node.bases[usize::from(letter)] = child.0,
                    REFERENCE_END => {}
                    letter => workspace.others.push((letter, child)),
                }
                node.letter_before = if node.letter_before == letter_before { letter_before } else { MIXED };
                if node.depth == depth {
                    break;
                }
                child = Child(self.allocate(1, &mut workspace.free) as u32);
                self.write_node(child, &node, suffix, rank + 1, workspace);
                (child_depth, first_rank, letter_before) = (node.depth, node.first_rank, node.letter_before);
                node = workspace.open.pop().expect("the parent is never complete");
            }
        }
        workspace.others.clear();
        workspace.depths = depths;
        child
    }

    fn write_top(&self, top: &[TopNode], roots: &[Child]) {
        let mut workspace = Workspace::default();
        for (cell, node) in top.iter().enumerate() {
            let mut children: Children = [0; _];
            node.nodes.iter().for_each(|&(letter, cell)| children[usize::from(letter)] = cell as u32);
            node.subtrees.iter().for_each(|&(letter, i)| children[usize::from(letter)] = roots[i].0);
            let others = (0..).zip(children.map(Child)).skip(BASES.into());
            workspace.others.extend(others.filter(|&(_, child)| child != Child::NONE));
            let open = Open {
                depth: node.depth as u32,
                first_rank: node.part.ranks.start as u32,
                bases: *children.first_chunk().expect("there is a slot for each base"),
                first_other: 0,
                letter_before: MIXED,
            };
            let start = self.suffixes.get(node.part.ranks.start).map_or(0, |&suffix| suffix as usize);
            self.note_jump(node.part.parent_depth, Child(cell as u32), node.depth, start);
            self.write_node(Child(cell as u32), &open, start, node.part.ranks.end, &mut workspace);
        }
    }

    /// Enters `child` in the jump table if its edge crosses the table's depth.
    #[inline(always)]
    fn note_jump(&self, parent_depth: usize, child: Child, depth: usize, start: usize) {
        let tree = self.tree;
        if (parent_depth < tree.jump_depth) & (tree.jump_depth <= depth)
            && let Some(word) = pack(tree.text(), start, tree.jump_depth)
        {
            tree.jump_slot(word).set(child.0);
        }
    }

    #[inline(always)]
    fn write_node(&self, node: Child, open: &Open, start: usize, end_rank: usize, workspace: &mut Workspace) {
        let cell = &self.tree.cells[node.cell()];
        cell.iter().zip(open.bases).for_each(|(slot, child)| slot.set(child));
        cell[DEPTH].set(open.depth | u32::from(open.letter_before) << DEPTH_BITS);
        cell[START].set(start as u32);
        if workspace.others.len() > open.first_other as usize {
            cell[OTHERS].set(self.write_others(open.first_other as usize, workspace) as u32);
        }
        if let Some(ranks) = self.ranks {
            ranks[node.cell()][0].set(open.first_rank);
            ranks[node.cell()][1].set(end_rank as u32);
        }
    }

    /// Moves the other children from `first` on into cells, and returns the first cell.
    fn write_others(&self, first: usize, workspace: &mut Workspace) -> usize {
        let others = workspace.others.drain(first..);
        let cell = self.allocate((1 + others.len()).div_ceil(CELL_WORDS), &mut workspace.free);
        let (mask, slots) = self.tree.cells[cell..].as_flattened().split_first().expect("a cell has words");
        for (slot, (letter, child)) in slots.iter().zip(others) {
            mask.set(mask.get() | 1 << letter);
            slot.set(child.0);
        }
        cell
    }

    #[inline(always)]
    fn allocate(&self, cells: usize, free: &mut Range<usize>) -> usize {
        if free.len() < cells {
            let start = self.first_free.fetch_add(self.block, Relaxed);
            *free = start..start + self.block;
        }
        free.start += cells;
        free.start - cells
    }
}
