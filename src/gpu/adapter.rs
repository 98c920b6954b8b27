//! The adapters of this machine, and what each can do.

use std::sync::OnceLock;

use wgpu::{Backend, DeviceType, Features, Limits};

/// Which optional features and limits shaders may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum FeatureSet {
    /// All that make this adapter faster.
    #[default]
    Best,
    /// Only what every WebGPU adapter has, with WebGPU's default limits.
    Core,
    /// Half-precision floats, without subgroups.
    F16,
    /// Subgroups, without half-precision floats.
    Subgroups,
    /// Half-precision floats and subgroups.
    All,
}

/// What shaders may count on.
#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    pub f16: bool,
    /// The least size that a subgroup may have; 0 without subgroups.
    pub min_subgroup_size: u32,
    pub workgroup_bytes: u32,
    pub workgroup_threads: u32,
    /// The largest buffer that a shader can be given.
    pub binding_bytes: u64,
    pub texture_side: u32,
    /// The most memory that all buffers may take together.
    pub memory_bytes: u64,
    /// Whether the GPU has memory of its own. Others may be a hundredth as fast, and drive the display.
    pub discrete: bool,
    /// Software adapters are slow, and lavapipe ends an invocation's loops after 65,535 rounds in all.
    pub software: bool,
}

impl Capabilities {
    /// Whether there is memory to spare, for databases that stay on the device and for more launches at once.
    pub fn is_roomy(&self) -> bool {
        self.memory_bytes >= 1 << 30
    }
}

/// A GPU, or a software stand-in for one.
#[derive(Clone, Debug)]
pub struct Adapter {
    pub(super) inner: wgpu::Adapter,
    info: wgpu::AdapterInfo,
}

/// The machine's adapters, best first. An adapter's number is its place here.
pub fn adapters() -> &'static [Adapter] {
    static ADAPTERS: OnceLock<Vec<Adapter>> = OnceLock::new();
    ADAPTERS.get_or_init(|| {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        descriptor.flags = wgpu::InstanceFlags::empty();
        let instance = wgpu::Instance::new(descriptor);
        let mut found: Vec<_> = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY))
            .into_iter()
            .map(|inner| Adapter { info: inner.get_info(), inner })
            .collect();
        found.sort_by_key(|adapter| (adapter.rank(), adapter.info.backend != Backend::Vulkan));
        // Windows shows each GPU through both Vulkan and Direct3D.
        let model = |a: &Adapter| (a.info.vendor, a.info.device);
        let vulkan: Vec<_> = found.iter().filter(|a| a.info.backend == Backend::Vulkan).map(model).collect();
        found.retain(|a| a.info.backend == Backend::Vulkan || !vulkan.contains(&model(a)));
        found
    })
}

impl Adapter {
    /// The name that the driver gives.
    pub fn name(&self) -> &str {
        &self.info.name
    }

    /// Whether the adapter runs shaders on the CPU.
    pub fn is_software(&self) -> bool {
        self.info.device_type == DeviceType::Cpu
    }

    /// The kind of adapter, its driver and its optional features, for people.
    pub fn description(&self) -> String {
        let kind = ["discrete", "integrated", "other", "software"][self.rank()];
        let capabilities = self.capabilities(FeatureSet::All, None);
        let info = &self.info;
        let mut text = format!("{kind}, {}, {} {}", info.backend, info.driver, info.driver_info);
        if capabilities.f16 {
            text += ", f16";
        }
        if capabilities.min_subgroup_size > 0 {
            text += &format!(", subgroups of {} to {}", info.subgroup_min_size, info.subgroup_max_size);
        }
        text
    }

    fn rank(&self) -> usize {
        match self.info.device_type {
            DeviceType::DiscreteGpu => 0,
            DeviceType::IntegratedGpu => 1,
            DeviceType::VirtualGpu | DeviceType::Other => 2,
            DeviceType::Cpu => 3,
        }
    }

    pub(super) fn features(&self, set: FeatureSet) -> Features {
        self.inner.features()
            & match set {
                FeatureSet::Core => Features::empty(),
                FeatureSet::F16 => Features::SHADER_F16,
                FeatureSet::Subgroups => Features::SUBGROUP,
                // Software adapters emulate f16, many times slower than 32 bits.
                FeatureSet::Best if self.is_software() => Features::SUBGROUP,
                FeatureSet::Best | FeatureSet::All => Features::SHADER_F16 | Features::SUBGROUP,
            }
    }

    pub(super) fn limits(&self, set: FeatureSet) -> Limits {
        match set {
            FeatureSet::Core => Limits::default(),
            _ => self.inner.limits(),
        }
    }

    pub(super) fn capabilities(&self, set: FeatureSet, memory_cap: Option<u64>) -> Capabilities {
        let (features, limits) = (self.features(set), self.limits(set));
        let discrete = self.info.device_type == DeviceType::DiscreteGpu;
        // WebGPU does not tell how much memory there is. If this is too much, the engine halves it.
        let memory_bytes = memory_cap.unwrap_or(if discrete { 4 << 30 } else { 1 << 30 });
        // For Metal wgpu gives a range that covers every Mac; Apple's own GPUs always run 32 lanes.
        let is_apple_gpu = self.info.backend == Backend::Metal && self.name().starts_with("Apple M");
        let subgroup_size = if is_apple_gpu { 32 } else { self.info.subgroup_min_size };
        Capabilities {
            f16: features.contains(Features::SHADER_F16),
            min_subgroup_size: if features.contains(Features::SUBGROUP) { subgroup_size } else { 0 },
            workgroup_bytes: limits.max_compute_workgroup_storage_size,
            workgroup_threads: limits
                .max_compute_invocations_per_workgroup
                .min(limits.max_compute_workgroup_size_x),
            binding_bytes: limits
                .max_storage_buffer_binding_size
                .min(limits.max_buffer_size)
                .min(memory_bytes),
            texture_side: limits.max_texture_dimension_2d,
            memory_bytes,
            discrete,
            software: self.is_software(),
        }
    }
}
