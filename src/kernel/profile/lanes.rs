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
        let runs: [&[T]; N] = std::array::from_fn(|lane| &padded[lane * depth..][..depth]);
        vectors.extend((0..depth).map(|place| Lanes::from_fn(|lane| runs[lane][place])));
    }
    vectors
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
