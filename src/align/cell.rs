//! The integers in a vector's lanes, and buffers for them.

use bytemuck::{Pod, Zeroable};
use fearless_simd::SimdIntElement;

/// The integer in a lane.
pub trait Cell: SimdIntElement + Pod + Into<i32> {
    const MIN: i32;
    const MAX: i32;

    fn of(value: i32) -> Self;
}

macro_rules! cells {
    ($($type:ty)*) => {$(
        impl Cell for $type {
            const MIN: i32 = <$type>::MIN as i32;
            const MAX: i32 = <$type>::MAX as i32;

            fn of(value: i32) -> Self {
                value as Self
            }
        }
    )*};
}
cells!(u8 i16 i32);

/// Aligns buffers so that no vector straddles two cache lines.
#[repr(C, align(64))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Line(pub [u8; 64]);

/// Makes `lines` hold at least `count` cells, and returns those.
pub fn room<T: Cell>(lines: &mut Vec<Line>, count: usize) -> &mut [T] {
    let needed = (count * size_of::<T>()).div_ceil(size_of::<Line>());
    lines.resize(needed.max(lines.len()), Line::zeroed());
    &mut bytemuck::cast_slice_mut(lines)[..count]
}
