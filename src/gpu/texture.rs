//! 2D textures, which hold more than a binding may and are cached by neighbourhood.

use std::sync::{Arc, OnceLock};

use wgpu::{BufferUsages, TextureUsages};

use super::memory::Resource;
use super::{Buffer, Fault, Session};

/// One element of a `texture_2d<u32>`.
pub type Texel = [u32; 4];

/// A texture goes up in bands of about this size.
const BAND_BYTES: usize = 8 << 20;
/// One band is filled while the one before it is copied. Reusing mapped buffers is several times
/// as fast as letting the queue make new ones.
const STAGES: usize = 2;

impl Session<'_> {
    /// A texture whose width is a multiple of 16. `fill` is given the number of a row, and writes
    /// that row and some after it. Each such band begins at a multiple of `band_step` rows.
    pub fn texture(
        &self,
        [width, height]: [usize; 2],
        band_step: usize,
        fill: impl Fn(usize, &mut [Texel]),
    ) -> Result<Buffer, Fault> {
        let gpu = self.gpu;
        if width.max(height) > self.capabilities().texture_side as usize {
            return Err(Fault::TooLarge);
        }
        let row_bytes = width * size_of::<Texel>();
        let lease = gpu.memory.lease((row_bytes * height) as u64)?;
        let extent =
            |rows: usize| wgpu::Extent3d { width: width as u32, height: rows as u32, ..Default::default() };
        let (texture, view) = gpu.guarded("could not make a texture", || {
            let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
                label: None,
                size: extent(height),
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format: wgpu::TextureFormat::Rgba32Uint,
                usage: TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST,
                view_formats: &[],
                texture_binding_view_dimension: None,
            });
            let view = texture.create_view(&Default::default());
            (texture, view)
        })?;

        let band_bytes = BAND_BYTES.min(self.capabilities().memory_bytes as usize / 16);
        let band_rows = band_bytes.div_ceil(row_bytes).next_multiple_of(band_step).min(height);
        let stage = || self.allocate(band_rows * row_bytes, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC);
        let stages = (0..STAGES).map(|_| stage()).collect::<Result<Vec<_>, _>>()?;
        let mut band = vec![Texel::default(); band_rows * width];
        for (row, stage) in (0..height).step_by(band_rows).zip(stages.iter().cycle()) {
            let rows = band_rows.min(height - row);
            fill(row, &mut band[..rows * width]);
            self.write_mapped(stage.raw(), bytemuck::cast_slice(&band[..rows * width]))?;
            gpu.guarded("could not upload", || {
                let layout = wgpu::TexelCopyBufferLayout {
                    bytes_per_row: Some(row_bytes as u32),
                    ..Default::default()
                };
                let origin = wgpu::Origin3d { x: 0, y: row as u32, z: 0 };
                let mut encoder = gpu.device.create_command_encoder(&Default::default());
                encoder.copy_buffer_to_texture(
                    wgpu::TexelCopyBufferInfo { buffer: stage.raw(), layout },
                    wgpu::TexelCopyTextureInfo { origin, ..texture.as_image_copy() },
                    extent(rows),
                );
                gpu.queue.submit([encoder.finish()]);
            })?;
        }
        Ok(Buffer::new(Resource::Texture(view), lease))
    }

    /// Waits until the device has finished with `stage`, and writes `bytes` to its start.
    fn write_mapped(&self, stage: &wgpu::Buffer, bytes: &[u8]) -> Result<(), Fault> {
        let failed = |cause: &dyn std::fmt::Display| Fault::failed("could not upload", cause);
        let mapped = Arc::new(OnceLock::new());
        self.gpu.guarded("could not upload", || {
            let mapped = mapped.clone();
            stage.map_async(wgpu::MapMode::Write, .., move |result| _ = mapped.set(result));
        })?;
        self.wait(|| mapped.get().is_some())?;
        mapped.wait().as_ref().map_err(|e| failed(e))?;
        stage.get_mapped_range_mut(..bytes.len() as u64).map_err(|e| failed(&e))?.copy_from_slice(bytes);
        self.gpu.guarded("could not upload", || stage.unmap())
    }
}
