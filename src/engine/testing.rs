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

/// Damages a file in a few places, more often near its ends, where the headers are.
pub fn mutate(bytes: &mut Vec<u8>, seed: u64) {
    const EXTREMES: [u32; 7] = [0, 1, 0xffff, 0x7f80_0000, 0x7fff_ffff, 1 << 31, u32::MAX];
    const WORDS: [&str; 8] = ["0", "-1", "*", "128", "1e-45", "3e38", "nan", "18446744073709551616"];
    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..random.choice([1, 1, 2, 3, 8]).unwrap() {
        let reach = random.choice([64, 1024, usize::MAX, usize::MAX]).unwrap();
        let depth = random.usize(..bytes.len().min(reach));
        let at = if random.bool() { depth } else { bytes.len() - 1 - depth };
        let from = random.usize(..bytes.len());
        let mut piece = |start: usize| start..bytes.len().min(start + random.usize(1..40));
        let (here, there, word) = (piece(at), piece(from), at / 4 * 4..bytes.len().min(at / 4 * 4 + 4));
        let extreme = random.choice(EXTREMES).unwrap();
        match random.u8(..16) {
            0 => bytes.insert(at, bytes[from]),
            1 if bytes.len() > 1 => _ = bytes.remove(at),
            2 => bytes.truncate(at + 1),
            3 => _ = bytes.splice(here, bytes[there].to_vec()),
            4 => _ = bytes.splice(word, extreme.to_le_bytes()),
            5 => _ = bytes.splice(word, extreme.to_be_bytes()),
            6 | 7 => {
                let start = bytes[..at].iter().rposition(u8::is_ascii_whitespace).map_or(0, |at| at + 1);
                let length = bytes[start..].iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
                bytes.splice(start..start + length, random.choice(WORDS).unwrap().bytes());
            }
            8 | 9 => bytes[at] = bytes[from],
            10 | 11 => bytes[at] = random.u8(..),
            _ => bytes[at] ^= 1 << random.u8(..8),
        }
    }
}
