//! Adapters, devices, shaders and buffers. No other module imports wgpu.

mod adapter;
mod device;
mod fault;
mod memory;
#[cfg(test)]
pub mod portability;
mod session;
mod shader;
mod texture;

pub use adapter::{Adapter, Capabilities, FeatureSet, adapters};
pub use device::Gpu;
pub use fault::{Fault, Injection};
pub use memory::{Buffer, Residence};
pub use session::Session;
pub use shader::Shader;
pub use texture::Texel;
