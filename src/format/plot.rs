//! Draws dot plots.
