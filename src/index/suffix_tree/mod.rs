//! A suffix tree with suffix links, in a form that the CPU and a GPU's textures share.
//!
//! The tree is an array of cells, each two texels:
//!
//! 1. The nodes near the root, breadth-first. The root is cell 0.
//! 2. The jump table: for each word of `jump_depth` bases, the child at or below its end.
//! 3. The subtrees, each node after its children, so that a small subtree lies in one tile.
//!
//! A node's first texel holds its children by A, C, G and T, and its second the fields below.
//! `shaders/tree_walk.wgsl` reads the same layout.

mod build;
mod lcp;
mod leaves;
pub mod letters;
mod links;
mod sequences;
mod sort;
mod tiles;

pub use lcp::SortedText;
pub use leaves::Leaves;
pub use sequences::{Match, Sequences};

use crate::gpu::Residence;
use crate::index::memory::{Array, Shared, Word, prefetch};
use letters::BASES;

const CELL_WORDS: usize = 8;
/// The length of the node's label, and above it the letter that precedes all of its occurrences.
const DEPTH: usize = 4;
/// Where the label occurs in the text.
const START: usize = 5;
/// The node whose label lacks the first letter of this one's.
const LINK: usize = 6;
/// 0, or the cell where the children by other letters begin: a mask of letters, then a child each.
const OTHERS: usize = 7;

const DEPTH_BITS: u32 = 27;
/// The longest text that one tree holds.
pub const LONGEST_TEXT: usize = (1 << DEPTH_BITS) - 1;
/// Stands for the letter before a node's occurrences if they differ in it. No query has this code.
const MIXED: u8 = 30;

/// Where an edge leads: to a node's cell, or to a leaf, which is a position in the text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Child(u32);

impl Child {
    pub const ROOT: Self = Self(0);
    /// No edge leads to the root, so its number also marks an empty slot.
    pub const NONE: Self = Self::ROOT;
    const LEAF: u32 = 1 << 31;

    pub fn leaf(position: usize) -> Self {
        Self(position as u32 | Self::LEAF)
    }

    /// The position of a leaf.
    #[inline(always)]
    pub fn position(self) -> Option<usize> {
        (self.0 & Self::LEAF != 0).then_some((self.0 & !Self::LEAF) as usize)
    }

    fn cell(self) -> usize {
        self.0 as usize
    }
}

/// A branching node.
#[derive(Clone, Copy)]
pub struct Node<'a>(&'a [Word; CELL_WORDS]);

impl Node<'_> {
    #[inline(always)]
    pub fn depth(self) -> usize {
        self.0[DEPTH].get() as usize & LONGEST_TEXT
    }

    /// The letter before every occurrence of the label, or a code that no query has.
    pub fn letter_before(self) -> u8 {
        (self.0[DEPTH].get() >> DEPTH_BITS) as u8
    }

    #[inline(always)]
    pub fn start(self) -> usize {
        self.0[START].get() as usize
    }

    #[inline(always)]
    pub fn link(self) -> Child {
        Child(self.0[LINK].get())
    }
}

/// The suffix tree of one page of a reference.
pub struct SuffixTree {
    text: Array<u8>,
    origin: usize,
    cells: Shared<CELL_WORDS>,
    /// How many cells are in use.
    len: usize,
    /// The first cell of the jump table.
    jump_table: usize,
    jump_depth: usize,
    leaves: Option<Leaves>,
    residence: Residence,
}

impl SuffixTree {
    /// The page's letters, between end codes.
    #[inline(always)]
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The place of the text's first code in the reference.
    pub fn origin(&self) -> usize {
        self.origin
    }

    /// The leaves below each node, if the build was asked for them.
    pub fn leaves(&self) -> Option<&Leaves> {
        self.leaves.as_ref()
    }

    pub fn residence(&self) -> &Residence {
        &self.residence
    }

    #[inline(always)]
    pub fn node(&self, node: Child) -> Node<'_> {
        Node(&self.cells[node.cell()])
    }

    #[inline(always)]
    pub fn prefetch_node(&self, node: Child) {
        prefetch(&self.cells, node.cell());
    }

    /// The child whose edge begins with `letter`, which is not the reference's end code.
    #[inline(always)]
    pub fn child(&self, node: Node, letter: u8) -> Child {
        if letter < BASES {
            return Child(node.0[usize::from(letter)].get());
        }
        let (mask, children) = self.others(node);
        match mask >> letter & 1 {
            0 => Child::NONE,
            _ => Child(children[(mask & ((1 << letter) - 1)).count_ones() as usize].get()),
        }
    }

    /// The mask of the letters other than bases that `node` has children for, and those children.
    fn others(&self, node: Node) -> (u32, &[Word]) {
        match node.0[OTHERS].get() as usize {
            0 => (0, &[]),
            cell => {
                let words = self.cells[cell..].as_flattened();
                (words[0].get(), &words[1..][..words[0].get().count_ones() as usize])
            }
        }
    }

    /// The length of the jump table's words.
    #[inline(always)]
    pub fn jump_depth(&self) -> usize {
        self.jump_depth
    }

    /// The first cell of the jump table.
    pub fn jump_table(&self) -> usize {
        self.jump_table
    }

    /// The child at or below the end of a word that [`letters::pack`] made.
    #[inline(always)]
    pub fn jump(&self, word: usize) -> Child {
        Child(self.jump_slot(word).get())
    }

    #[inline(always)]
    pub fn prefetch_jump(&self, word: usize) {
        prefetch(&self.cells, self.jump_table + word / CELL_WORDS);
    }

    #[inline(always)]
    fn jump_slot(&self, word: usize) -> &Word {
        &self.cells[self.jump_table + word / CELL_WORDS][word % CELL_WORDS]
    }
}
