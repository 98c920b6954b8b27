//! Profile hidden Markov models, and their files.
