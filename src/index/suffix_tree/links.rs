//! Adds the suffix links. A node's link lies below its parent's link, so they are found from the
//! root down, and the subtrees are independent. Each goes level by level, so that the cells that
//! come next are known and can be prefetched.

use rayon::prelude::*;

use super::*;

const LOOKAHEAD: usize = 12;

/// A node, and its link or a node above that.
type Pair = (Child, Child);

#[derive(Default)]
struct Levels {
    linked: Vec<Pair>,
    pending: Vec<Pair>,
}

impl SuffixTree {
    /// Links all nodes. The first `top` cells are the nodes above the subtrees.
    pub(super) fn link(&self, top: usize) {
        let mut levels = Levels { linked: vec![(Child::ROOT, Child::ROOT)], pending: Vec::new() };
        let mut roots = Vec::new();
        while !levels.linked.is_empty() {
            self.link_next_level(&mut levels);
            roots.extend(levels.linked.extract_if(.., |(node, _)| node.cell() >= top));
        }
        roots.into_par_iter().with_max_len(8).for_each_init(Levels::default, |levels, root| {
            levels.linked.push(root);
            while !levels.linked.is_empty() {
                self.link_next_level(levels);
            }
        });
    }

    /// Replaces the linked nodes by their children. The loops over many nodes write each pair and
    /// then decide whether to keep it, since such branches cannot be predicted.
    fn link_next_level(&self, Levels { linked, pending }: &mut Levels) {
        let is_node = |child: Child| child.0 as i32 > 0;
        let mut count = 0;
        pending.resize(linked.len() * usize::from(BASES), Pair::default());
        for &(parent, link) in linked.iter() {
            let (node, link) = (self.node(parent), self.node(link));
            let pair = |letter| match parent {
                Child::ROOT => (self.child(node, letter), Child::ROOT),
                _ => (self.child(node, letter), self.child(link, letter)),
            };
            for pair in (0..BASES).map(pair) {
                pending[count] = pair;
                count += usize::from(is_node(pair.0));
            }
            let mut letters = self.others(node).0;
            pending.resize(pending.len() + letters.count_ones() as usize, Pair::default());
            while letters != 0 {
                pending[count] = pair(letters.trailing_zeros() as u8);
                count += usize::from(is_node(pending[count].0));
                letters &= letters - 1;
            }
        }
        pending.truncate(count);
        linked.resize(count, Pair::default());

        let mut done = 0;
        while !pending.is_empty() {
            let mut left = 0;
            for i in 0..pending.len() {
                if let Some(&(child, target)) = pending.get(i + LOOKAHEAD) {
                    self.prefetch_node(child);
                    self.prefetch_node(target);
                }
                let pair @ (child, target) = pending[i];
                let (node, depth) = (self.node(child), self.node(target).depth());
                let has_arrived = depth + 1 == node.depth();
                node.0[LINK].set(target.0);
                prefetch(&self.text, if has_arrived { 0 } else { node.start() + 1 + depth });
                (linked[done], pending[left]) = (pair, pair);
                done += usize::from(has_arrived);
                left += usize::from(!has_arrived);
            }
            pending.truncate(left);
            // The label is known to be in the tree, so only the first letter of each edge is read.
            for (child, target) in pending.iter_mut() {
                let above = self.node(*target);
                *target = self.child(above, self.text[self.node(*child).start() + 1 + above.depth()]);
                self.prefetch_node(*target);
            }
        }
    }
}
