//! The word filter: hitting and reduction.
