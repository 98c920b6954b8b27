//! One piece of work on a device: upload, dispatch, read back.

use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use bytemuck::{Pod, cast_slice};
use wgpu::BufferUsages as Usage;

use super::fault::Symptom;
use super::memory::Resource;
use super::{Buffer, Capabilities, Fault, Gpu, Residence, Shader};

/// Dispatches are sized to take a fraction of a second, so one that takes this long has hung.
const PATIENCE: Duration = Duration::from_secs(60);
/// An append buffer is `struct { count: atomic<u32>, capacity: u32, items: array<T> }`.
const APPEND_HEADER_BYTES: usize = 8;
/// Words that are made on the way go in blocks that stay in a core's cache.
const BLOCK_WORDS: usize = 64 << 10;
/// The threads that make and send one buffer.
const SENDERS: usize = 4;

/// Records dispatches, and runs them when a result is read. Several sessions share a device,
/// each on its own thread, so that one's transfers overlap with another's compute.
pub struct Session<'a> {
    pub(super) gpu: &'a Gpu,
    encoder: Option<wgpu::CommandEncoder>,
    symptom: Option<Symptom>,
    busy: Duration,
}

impl<'a> Session<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        Self { gpu, encoder: None, symptom: None, busy: Duration::ZERO }
    }

    pub fn capabilities(&self) -> Capabilities {
        self.gpu.capabilities()
    }

    /// How long the device has worked for this session.
    pub fn busy(&self) -> Duration {
        self.busy
    }

    /// A storage or uniform buffer of zeros.
    pub fn zeroed(&self, bytes: usize) -> Result<Buffer, Fault> {
        self.allocate(bytes, Usage::STORAGE | Usage::UNIFORM | Usage::COPY_SRC | Usage::COPY_DST)
    }

    /// A storage or uniform buffer that holds `values`, whose size is a multiple of 4 bytes.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer, Fault> {
        let buffer = self.zeroed(size_of_val(values))?;
        self.write(&buffer, 0, cast_slice(values))?;
        Ok(buffer)
    }

    /// A buffer whose words are made on the way, and never all held on the host. `append` makes
    /// each part, and `starts` says where each begins and where the last ends.
    pub fn upload_parts(
        &self,
        starts: &[usize],
        append: impl Fn(usize, &mut Vec<u32>) + Sync,
    ) -> Result<Buffer, Fault> {
        let (parts, words) = (starts.len() - 1, starts[starts.len() - 1]);
        let buffer = self.zeroed(4 * words)?;
        let send = |parts: Range<usize>| {
            let mut block = Vec::new();
            for part in parts.clone() {
                append(part, &mut block);
                if block.len() >= BLOCK_WORDS || part + 1 == parts.end {
                    self.write(&buffer, 4 * (starts[part + 1] - block.len()), cast_slice(&block))?;
                    block.clear();
                }
            }
            Ok(())
        };
        // Not on the pool, whose other work would keep the GPU waiting.
        let senders = words.div_ceil(8 * BLOCK_WORDS).clamp(1, SENDERS.min(rayon::current_num_threads()));
        let border =
            |sender: usize| starts[..parts].partition_point(|&start| start < words * sender / senders);
        self.gpu.senders.fetch_add(senders, Relaxed);
        let sent = std::thread::scope(|scope| {
            let threads: Vec<_> =
                (0..senders).map(|i| scope.spawn(move || send(border(i)..border(i + 1)))).collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
        });
        self.gpu.senders.fetch_sub(senders, Relaxed);
        sent.map(|()| buffer)
    }

    /// The buffer that `owner` calls `name`. `create` makes it unless it is on the device already,
    /// and must not ask for another buffer of the same owner.
    pub fn resident(
        &self,
        owner: &Residence,
        name: &'static str,
        create: impl FnOnce() -> Result<Buffer, Fault>,
    ) -> Result<Buffer, Fault> {
        let _uploading = owner.uploading.lock().unwrap();
        if let Some(buffer) = self.gpu.memory.find(owner, name) {
            return Ok(buffer);
        }
        let buffer = create()?;
        self.gpu.memory.keep(owner, name, &buffer);
        Ok(buffer)
    }

    /// A buffer of at least `bytes` that all sessions share. It holds anything at first, and keeps
    /// what is written only until this session's next read.
    pub fn scratch(&self, bytes: usize) -> Result<Buffer, Fault> {
        let mut scratch = self.gpu.memory.scratch.lock().unwrap();
        let large_enough = scratch.take().filter(|buffer| buffer.bytes() >= bytes as u64);
        let buffer = large_enough.map_or_else(|| self.zeroed(bytes), Ok)?;
        Ok(scratch.insert(buffer).clone())
    }

    /// Records a run of `shader`, with `bindings` in the order of their numbers. The shader must
    /// use them all (`_ = &name;` counts).
    pub fn dispatch(&mut self, shader: &Shader, bindings: &[&Buffer], workgroups: u32) -> Result<(), Fault> {
        self.dispatch_times(shader, bindings, workgroups, 1)
    }

    /// Records the same dispatch several times. Each run sees what the one before it wrote.
    pub fn dispatch_times(
        &mut self,
        shader: &Shader,
        bindings: &[&Buffer],
        workgroups: u32,
        times: usize,
    ) -> Result<(), Fault> {
        let gpu = self.gpu;
        if workgroups > gpu.device.limits().max_compute_workgroups_per_dimension {
            return Err(Fault::TooLarge);
        }
        let pipeline = gpu.pipeline(shader)?;
        self.symptom = self.symptom.or(gpu.symptom(shader.name));
        match self.symptom {
            Some(Symptom::OutOfMemory) => return Err(Fault::OutOfMemory),
            Some(Symptom::LostDevice) => gpu.device.destroy(),
            _ => {}
        }
        let entries: Vec<_> = (0..)
            .zip(bindings)
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.binding() })
            .collect();
        gpu.guarded(&format!("could not run {}", shader.name), || {
            let layout = &pipeline.get_bind_group_layout(0);
            let descriptor = wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
            let group = gpu.device.create_bind_group(&descriptor);
            let mut pass = self.encoder().begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            (0..times).for_each(|_| pass.dispatch_workgroups(workgroups, 1, 1));
        })
    }

    /// Runs what is recorded, and returns the first `count` values of `buffer`.
    pub fn read<T: Pod>(&mut self, buffer: &Buffer, count: usize) -> Result<Vec<T>, Fault> {
        self.read_range(buffer, 0..count)
    }

    /// As [`Session::read`], for any range of values.
    pub fn read_range<T: Pod>(&mut self, buffer: &Buffer, range: Range<usize>) -> Result<Vec<T>, Fault> {
        let (offset, bytes) = (range.start * size_of::<T>(), range.len() * size_of::<T>());
        let mut values =
            self.download(buffer, offset, bytes, |all| bytemuck::pod_collect_to_vec(&all[..bytes]))?;
        self.symptom.inspect(|symptom| symptom.damage(&mut values, true));
        Ok(values)
    }

    /// Collects results whose number is not known beforehand, in no fixed order. `record` must
    /// dispatch a shader that appends to the buffer it is given (`shaders/shared/append.wgsl`).
    /// If more than `capacity` results come, it is called again with room for all.
    pub fn collect<T: Pod>(
        &mut self,
        mut capacity: usize,
        mut record: impl FnMut(&mut Self, &Buffer) -> Result<(), Fault>,
    ) -> Result<Vec<T>, Fault> {
        const { assert!(align_of::<T>() == 4) };
        for _ in 0..2 {
            let bytes = APPEND_HEADER_BYTES + capacity.max(1) * size_of::<T>();
            let buffer = self.zeroed(bytes)?;
            self.write(&buffer, 0, cast_slice(&[0, capacity as u32]))?;
            record(self, &buffer)?;
            let (count, items) = self.download(&buffer, 0, bytes, |all| {
                let count = bytemuck::pod_read_unaligned::<u32>(&all[..4]) as usize;
                let items =
                    (count <= capacity).then(|| &all[APPEND_HEADER_BYTES..][..count * size_of::<T>()]);
                (count, items.map(bytemuck::pod_collect_to_vec))
            })?;
            if let Some(mut items) = items {
                self.symptom.inspect(|symptom| symptom.damage(&mut items, false));
                return Ok(items);
            }
            capacity = count;
        }
        Err(Fault::Garbled("two runs of one dispatch gave different numbers of results".into()))
    }

    pub(super) fn allocate(&self, bytes: usize, usage: Usage) -> Result<Buffer, Fault> {
        // A binding may not be empty, and must hold at least one element of its array.
        let size = bytes.max(256).next_multiple_of(16) as u64;
        if size > self.capabilities().binding_bytes {
            return Err(Fault::TooLarge);
        }
        let lease = self.gpu.memory.lease(size)?;
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        let buffer =
            self.gpu.guarded("could not make a buffer", || self.gpu.device.create_buffer(&descriptor))?;
        Ok(Buffer::new(Resource::Buffer(buffer), lease))
    }

    fn write(&self, buffer: &Buffer, offset: usize, bytes: &[u8]) -> Result<(), Fault> {
        self.gpu
            .guarded("could not upload", || self.gpu.queue.write_buffer(buffer.raw(), offset as u64, bytes))
    }

    fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self.encoder.get_or_insert_with(|| self.gpu.device.create_command_encoder(&Default::default()))
    }

    fn download<R>(
        &mut self,
        buffer: &Buffer,
        offset: usize,
        bytes: usize,
        take: impl FnOnce(&[u8]) -> R,
    ) -> Result<R, Fault> {
        let gpu = self.gpu;
        let staging = self.allocate(bytes, Usage::MAP_READ | Usage::COPY_DST)?;
        let mapped = Arc::new(OnceLock::new());
        gpu.guarded("could not run a shader", || {
            self.encoder().copy_buffer_to_buffer(
                buffer.raw(),
                offset as u64,
                staging.raw(),
                0,
                bytes.next_multiple_of(4) as u64,
            );
            gpu.queue.submit(self.encoder.take().map(wgpu::CommandEncoder::finish));
            let mapped = mapped.clone();
            staging.raw().map_async(wgpu::MapMode::Read, .., move |result| _ = mapped.set(result));
        })?;
        let submitted = Instant::now();
        self.wait(|| mapped.get().is_some())?;
        self.busy += gpu.busy_since(submitted);
        let unreadable = |cause: &dyn std::fmt::Display| Fault::failed("could not return its results", cause);
        mapped.wait().as_ref().map_err(|e| unreadable(e))?;
        let view = staging.raw().get_mapped_range(..).map_err(|e| unreadable(&e))?;
        Ok(take(&view))
    }

    /// Polls, since a blocking wait holds a lock that other sessions need to submit their work.
    pub(super) fn wait(&self, is_done: impl Fn() -> bool) -> Result<(), Fault> {
        let gpu = self.gpu;
        let submitted = Instant::now();
        let hangs = self.symptom == Some(Symptom::Hang);
        let patience = if hangs { Duration::from_millis(200) } else { PATIENCE };
        loop {
            let polled = gpu.guarded("failed", || gpu.device.poll(wgpu::PollType::Poll))?;
            polled.map_err(|e| Fault::failed("failed", e))?;
            if is_done() && !hangs {
                return Ok(());
            }
            let waited = submitted.elapsed();
            if waited > patience {
                return Err(gpu.lost.get_or_init(|| Fault::Failed("stopped answering".into())).clone());
            }
            std::thread::sleep((waited / 16).clamp(Duration::from_micros(50), Duration::from_millis(1)));
        }
    }
}
