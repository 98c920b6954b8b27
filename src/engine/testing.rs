//! The back ends that kernels' tests run on.

use std::sync::LazyLock;

use fearless_simd::Level;

use crate::gpu::{FeatureSet, Gpu, adapters};

/// Every SIMD level of this machine.
pub fn levels() -> Vec<Level> {
    let best = Level::new();
    let mut levels = vec![Level::baseline(), best];
    #[cfg(target_arch = "x86_64")]
    {
        levels.extend(best.as_sse4_2().map(Level::Sse4_2));
        levels.extend(best.as_avx2().map(Level::Avx2));
    }
    levels
}

/// The best adapter, opened with and without f16 and subgroups. Without an adapter the list is
/// empty, unless `SEQWAVE_TEST_ALL` forbids skipping.
pub fn gpus() -> &'static [Gpu] {
    static GPUS: LazyLock<Vec<Gpu>> = LazyLock::new(|| {
        let Some(adapter) = adapters().first() else {
            assert!(std::env::var_os("SEQWAVE_TEST_ALL").is_none(), "no GPU adapter");
            eprintln!("skipped: no GPU adapter");
            return Vec::new();
        };
        let sets = [FeatureSet::Core, FeatureSet::F16, FeatureSet::Subgroups, FeatureSet::All];
        sets.map(|set| Gpu::open(adapter, set, None, None).unwrap()).into()
    });
    &GPUS
}

/// A quick property test that draws the same cases in every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Default::default()
    }
}
