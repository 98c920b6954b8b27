//! Indexes that are built for one job.

pub mod memory;
pub mod suffix_tree;
pub mod word_table;
