//! Indexes that are built for one job.

pub mod suffix_tree;
pub mod word_table;
