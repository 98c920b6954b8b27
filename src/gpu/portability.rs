//! Checks for tests: a shader must translate for every platform, and agree with its Rust twins.

use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities as Allowed, ValidationFlags, Validator};

use super::{Capabilities, Shader};

/// Each combination of f16 and subgroups, with the smallest and with a large workgroup memory. The
/// subgroups are those of Metal on other GPUs than Apple's, of Intel, of Arm, of most, and of AMD.
pub fn all_capabilities() -> impl Iterator<Item = Capabilities> {
    let common = [0, 32].into_iter().flat_map(|size| (0..4).map(move |bits| (size, bits)));
    common.chain([(4, 1), (8, 3), (16, 0), (64, 3)]).map(|(min_subgroup_size, bits)| Capabilities {
        f16: bits & 1 != 0,
        min_subgroup_size,
        workgroup_bytes: if bits & 2 != 0 { 48 << 10 } else { 16 << 10 },
        workgroup_threads: if bits & 2 != 0 { 1024 } else { 256 },
        binding_bytes: 128 << 20,
        texture_side: 8192,
        memory_bytes: 1 << 30,
        discrete: true,
        software: false,
    })
}

fn parse(shader: &Shader) -> naga::Module {
    let source = shader.wgsl();
    naga::front::wgsl::parse_str(&source).unwrap_or_else(|e| panic!("{}", e.emit_to_string(&source)))
}

/// Validates `shader` within `capabilities`, and translates it to SPIR-V, MSL and HLSL.
pub fn assert_portable(shader: &Shader, capabilities: &Capabilities) {
    let module = parse(shader);
    let mut allowed = Allowed::default();
    allowed.set(Allowed::SHADER_FLOAT16, capabilities.f16);
    allowed.set(Allowed::SUBGROUP, capabilities.min_subgroup_size > 0);
    let info = Validator::new(ValidationFlags::all(), allowed).validate(&module);
    let info = info.unwrap_or_else(|e| panic!("{}", e.emit_to_string(&shader.wgsl())));

    let shared = module.global_variables.iter().filter(|(_, v)| v.space == naga::AddressSpace::WorkGroup);
    let bytes: u32 = shared.map(|(_, v)| module.types[v.ty].inner.size(module.to_ctx())).sum();
    assert!(bytes <= capabilities.workgroup_bytes, "{} needs {bytes} bytes of workgroup memory", shader.name);

    let threads: u32 = module.entry_points[0].workgroup_size.iter().product();
    assert!(threads <= capabilities.workgroup_threads, "{} has workgroups of {threads}", shader.name);

    spv::write_vec(&module, &info, &spv::Options { lang_version: (1, 3), ..Default::default() }, None)
        .unwrap();
    let options = msl::Options { lang_version: (2, 3), ..Default::default() };
    msl::write_string(&module, &info, &options, &Default::default()).unwrap();
    let options = hlsl::Options { shader_model: hlsl::ShaderModel::V6_2, ..Default::default() };
    hlsl::Writer::new(&mut String::new(), &options, &Default::default()).write(&module, &info, None).unwrap();
}

/// The size of a WGSL struct, and the name and offset of each member.
pub fn layout(shader: &Shader, name: &str) -> (usize, Vec<(String, usize)>) {
    let module = parse(shader);
    let found = module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some(name));
    let Some(naga::TypeInner::Struct { members, span }) = found.map(|(_, ty)| &ty.inner) else {
        panic!("{} has no struct {name}", shader.name)
    };
    let members = members.iter().map(|m| (m.name.clone().unwrap(), m.offset as usize));
    (*span as usize, members.collect())
}

/// `assert_same_layout!(&shader, Params { a, b })` compares a Rust struct with its WGSL namesake.
macro_rules! assert_same_layout {
    ($shader:expr, $name:ident { $($field:ident),* $(,)? }) => {
        assert_eq!(
            $crate::gpu::portability::layout($shader, stringify!($name)),
            (size_of::<$name>(), vec![$((stringify!($field).to_owned(), std::mem::offset_of!($name, $field))),*]),
        )
    };
}
pub(crate) use assert_same_layout;
