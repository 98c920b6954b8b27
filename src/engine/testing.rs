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

/// As [`seeded`], for a parser. `SEQWAVE_FUZZ` multiplies the number of cases.
pub fn fuzzed(cases: u32) -> proptest::test_runner::Config {
    seeded(cases * std::env::var("SEQWAVE_FUZZ").map_or(1, |times| times.parse().unwrap()))
}

/// Changes, inserts or removes a few bytes.
pub fn mutate(bytes: &mut Vec<u8>, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..random.usize(1..4) {
        let (at, other) = (random.usize(..bytes.len()), bytes[random.usize(..bytes.len())]);
        match random.u8(..8) {
            0 => bytes.insert(at, other),
            1 if bytes.len() > 1 => _ = bytes.remove(at),
            2 => bytes.truncate(at + 1),
            3 => bytes[at] = other,
            4 => bytes[at] = random.u8(..),
            _ => bytes[at] ^= 1 << random.u8(..8),
        }
    }
}
