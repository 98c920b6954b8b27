//! Vectors in memory. They are 512 bits wide on every CPU, so that float sums have one order.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i8x64, i16x32};

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Lanes<T, const N: usize>(pub [T; N]);

pub type Bytes = Lanes<i8, 64>;
pub type Words = Lanes<i16, 32>;
pub type Floats = Lanes<f32, 16>;

// SAFETY: 16 floats fill the 64 bytes, so there is no padding.
unsafe impl Zeroable for Floats {}
unsafe impl Pod for Floats {}

impl<T: Copy, const N: usize> Lanes<T, N> {
    pub fn from_fn(value: impl FnMut(usize) -> T) -> Self {
        Self(std::array::from_fn(value))
    }
}

/// Lays out rows of `states` values so that each of `N` lanes owns a run of consecutive states.
pub fn stripe<T: Copy, const N: usize>(rows: &[T], states: usize, padding: T) -> Vec<Lanes<T, N>> {
    let depth = states.div_ceil(N);
    let (mut padded, mut vectors) =
        (vec![padding; N * depth], Vec::with_capacity(rows.len() / states * depth));
    for row in rows.chunks(states) {
        padded[..states].copy_from_slice(row);
        push_striped(&padded, &mut vectors);
    }
    vectors
}

/// The same for one row that fills its vectors.
pub fn push_striped<T: Copy, const N: usize>(row: &[T], vectors: &mut Vec<Lanes<T, N>>) {
    let depth = row.len() / N;
    let runs: [&[T]; N] = std::array::from_fn(|lane| &row[lane * depth..][..depth]);
    vectors.extend((0..depth).map(|place| Lanes::from_fn(|lane| runs[lane][place])));
}

/// A row of vectors that is on the stack if it is short, since aligned allocations are slow.
pub struct Scratch<T>([T; 32], Vec<T>);

impl<T: Copy> Scratch<T> {
    #[inline(always)]
    pub fn new(value: T) -> Self {
        Self([value; 32], Vec::new())
    }

    #[inline(always)]
    pub fn of_length(&mut self, length: usize) -> &mut [T] {
        if length <= self.0.len() {
            return &mut self.0[..length];
        }
        self.1.resize(length, self.0[0]);
        &mut self.1
    }
}

macro_rules! load_and_store {
    ($($lanes:ty => $vector:ident),*) => {$(
        impl $lanes {
            #[inline(always)]
            pub fn load<S: Simd>(&self, simd: S) -> $vector<S> {
                $vector::load_array_ref(simd, &self.0)
            }

            #[inline(always)]
            pub fn store<S: Simd>(&mut self, vector: $vector<S>) {
                vector.store_array(&mut self.0);
            }
        }
    )*};
}
load_and_store!(Bytes => i8x64, Words => i16x32, Floats => f32x16);

/// Runs `work` with subnormal floats read and written as zero, as HMMER does. Unlikely paths
/// pass through that range all the time, and x86 CPUs take a hundred times as long there.
pub fn without_subnormals<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            float_control::set(self.0);
        }
    }
    // The compiler takes the default mode for granted, so it must not move arithmetic across.
    #[inline(never)]
    fn apart<T>(work: impl FnOnce() -> T) -> T {
        std::hint::black_box(std::hint::black_box(work)())
    }
    let restore = Restore(float_control::get());
    float_control::set(restore.0 | float_control::FLUSH);
    apart(work)
}

#[cfg(target_arch = "x86_64")]
mod float_control {
    /// MXCSR's flush-to-zero and denormals-are-zero bits.
    pub const FLUSH: usize = 0x8040;

    pub fn get() -> usize {
        let mut bits = 0_u32;
        // SAFETY: this writes four bytes to `bits`.
        unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack)) };
        bits as usize
    }

    pub fn set(bits: usize) {
        // SAFETY: `bits` came from `get`, and differs at most in how subnormals are treated.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &(bits as u32), options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod float_control {
    /// FPCR's flush-to-zero bit.
    pub const FLUSH: usize = 1 << 24;

    pub fn get() -> usize {
        let bits;
        // SAFETY: this only reads a register.
        unsafe { std::arch::asm!("mrs {}, fpcr", out(reg) bits, options(nostack)) };
        bits
    }

    pub fn set(bits: usize) {
        // SAFETY: `bits` came from `get`, and differs at most in how subnormals are treated.
        unsafe { std::arch::asm!("msr fpcr, {}", in(reg) bits, options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod float_control {
    pub const FLUSH: usize = 0;

    pub fn get() -> usize {
        0
    }

    pub fn set(_: usize) {}
}
