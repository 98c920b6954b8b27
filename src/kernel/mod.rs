//! The kernels. Each has a scalar reference, a SIMD version and a shader.

pub mod pairs;
pub mod profile;
pub mod scan;
pub mod smith_waterman;
pub mod tree_walk;
pub mod wavefront;
pub mod words;
