//! Dot plots.
