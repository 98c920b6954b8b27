//! Optimal alignment of given pairs of sequences.
