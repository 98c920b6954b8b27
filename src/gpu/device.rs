//! An open device, and the pipelines compiled for it.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::fault::Symptom;
use super::memory::Memory;
use super::{Adapter, Capabilities, Fault, FeatureSet, Injection, Shader};

type PipelineKey = (&'static str, Vec<(&'static str, u32)>);
type Compiled = Arc<OnceLock<Result<wgpu::ComputePipeline, Fault>>>;

pub struct Gpu {
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    pub(super) memory: Memory,
    /// Set when the driver reports an error outside any call of ours.
    pub(super) lost: Arc<OnceLock<Fault>>,
    pub(super) senders: AtomicUsize,
    capabilities: Capabilities,
    pipelines: Mutex<HashMap<PipelineKey, Compiled>>,
    injection: Option<Injection>,
    last_finish: Mutex<Instant>,
}

impl Gpu {
    pub fn open(
        adapter: &Adapter,
        features: FeatureSet,
        memory_cap: Option<u64>,
        injection: Option<Injection>,
    ) -> Result<Self, Fault> {
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features(features),
            required_limits: adapter.limits(features),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.inner.request_device(&descriptor))
            .map_err(|e| Fault::failed("could not be opened", e))?;
        let lost = Arc::new(OnceLock::new());
        let (on_loss, on_error) = (lost.clone(), lost.clone());
        device.set_device_lost_callback(move |reason, message| {
            on_loss.get_or_init(|| Fault::failed("was lost", format!("{reason:?} {message}")));
        });
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| Fault::failed("failed", error));
        }));
        let capabilities = adapter.capabilities(features, memory_cap);
        Ok(Self {
            device,
            queue,
            memory: Memory::new(capabilities.memory_bytes),
            lost,
            senders: AtomicUsize::new(0),
            capabilities,
            pipelines: Mutex::default(),
            injection,
            last_finish: Mutex::new(Instant::now()),
        })
    }

    pub fn capabilities(&self) -> Capabilities {
        Capabilities { memory_bytes: self.memory.cap(), ..self.capabilities }
    }

    /// The threads that are busy with [`Session::upload_parts`](super::Session::upload_parts).
    pub fn senders(&self) -> usize {
        self.senders.load(Relaxed)
    }

    /// Makes do with half the memory from now on.
    pub fn shrink(&self) {
        self.memory.shrink();
    }

    /// Whether using `shader` would not wait for the compiler. If it would, compiling goes on in
    /// the background, and a job that the CPU finishes first does not wait for it.
    pub fn is_ready(self: &Arc<Self>, shader: &Shader) -> bool {
        let (compiled, is_new) = self.entry(shader);
        if is_new {
            let (gpu, shader) = (self.clone(), shader.clone());
            std::thread::spawn(move || gpu.pipeline(&shader));
        }
        compiled.get().is_some()
    }

    pub(super) fn pipeline(&self, shader: &Shader) -> Result<wgpu::ComputePipeline, Fault> {
        self.entry(shader).0.get_or_init(|| self.compile(shader)).clone()
    }

    fn entry(&self, shader: &Shader) -> (Compiled, bool) {
        let mut pipelines = self.pipelines.lock().unwrap();
        let key = (shader.name, shader.constants.clone());
        let is_new = !pipelines.contains_key(&key);
        (pipelines.entry(key).or_default().clone(), is_new)
    }

    fn compile(&self, shader: &Shader) -> Result<wgpu::ComputePipeline, Fault> {
        let start = Instant::now();
        let mut source = shader.wgsl();
        if self.symptom(shader.name) == Some(Symptom::BadShader) {
            source += "not WGSL";
        }
        let pipeline = self.guarded(&format!("could not compile {}", shader.name), || {
            let descriptor = wgpu::ShaderModuleDescriptor {
                label: Some(shader.name),
                source: wgpu::ShaderSource::Wgsl(source.into()),
            };
            // SAFETY: the shaders are ours. Their loops end, and they index by tables that the
            // host builds from validated chunks. The checks would cost 7 to 9% of their speed.
            let module = unsafe {
                self.device.create_shader_module_trusted(descriptor, wgpu::ShaderRuntimeChecks::unchecked())
            };
            self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(shader.name),
                layout: None,
                module: &module,
                entry_point: Some("main"),
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: None,
            })
        });
        log::debug!("compiled {} {:?} in {:.0?}", shader.name, shader.constants, start.elapsed());
        pipeline
    }

    /// Makes calls to wgpu, and returns the first error that they raise on this thread. wgpu panics
    /// at some of a driver's errors, and naga at what it cannot translate for a platform.
    pub(super) fn guarded<T>(&self, what: &str, calls: impl FnOnce() -> T) -> Result<T, Fault> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let scopes = [Validation, Internal, OutOfMemory].map(|filter| self.device.push_error_scope(filter));
        let value = catch_unwind(AssertUnwindSafe(calls));
        let errors: Vec<_> = scopes.into_iter().rev().filter_map(|s| pollster::block_on(s.pop())).collect();
        match (self.lost.get(), errors.first()) {
            (Some(fault), _) => Err(fault.clone()),
            (_, Some(wgpu::Error::OutOfMemory { .. })) => Err(Fault::OutOfMemory),
            (_, Some(error)) => Err(Fault::failed(what, error)),
            (None, None) => value.map_err(|_| Fault::failed(what, "wgpu panicked")),
        }
    }

    /// The time that the device spent on work which was submitted at `submitted` and has just
    /// finished. The queue runs in order, so waiting behind earlier work is left out.
    pub(super) fn busy_since(&self, submitted: Instant) -> Duration {
        let mut last = self.last_finish.lock().unwrap();
        let start = submitted.max(*last);
        *last = Instant::now();
        *last - start
    }

    pub(super) fn symptom(&self, shader: &str) -> Option<Symptom> {
        self.injection.as_ref()?.symptom_for(shader)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::{Session, adapters};

    #[test]
    fn a_panic_in_wgpu_and_too_many_workgroups_are_faults() {
        let Some(adapter) = adapters().first() else { return };
        let gpu = Gpu::open(adapter, FeatureSet::Core, None, None).unwrap();
        assert!(matches!(gpu.guarded("failed", || panic!("injected")), Err(Fault::Failed(_))));
        let shader = Shader::new("empty", &["@compute @workgroup_size(1) fn main() {}"]);
        assert!(matches!(Session::new(&gpu).dispatch(&shader, &[], 65_536), Err(Fault::TooLarge)));
    }
}
