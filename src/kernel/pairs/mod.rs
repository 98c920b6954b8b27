//! Kernels that align given pairs.
