//! Kernels that compare sequences with profiles.
