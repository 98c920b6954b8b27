//! The kernels. Each has a scalar reference, a SIMD version and a shader.

pub mod profile;
pub mod tree_walk;
