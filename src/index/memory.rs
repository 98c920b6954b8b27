//! Large arrays that are read at random, or whose pages are dear to fault in.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use bytemuck::Pod;
use memmap2::{MmapMut, MmapOptions};

use crate::error::{Error, Result};

/// Linux aligns a mapping to huge pages only if its size is a multiple of theirs.
const HUGE_PAGE: usize = 2 << 20;

/// An array of zeros that takes memory only where it is used, in huge pages if there are any.
pub struct Array<T> {
    map: MmapMut,
    bytes: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Array<T> {
    pub fn zeroed(len: usize) -> Result<Self> {
        let bytes = len * size_of::<T>();
        let mapped = if bytes < HUGE_PAGE / 2 { bytes } else { bytes.next_multiple_of(HUGE_PAGE) };
        let map = MmapOptions::new().len(mapped).no_reserve_swap().map_anon();
        let map = map.map_err(|cause| Error::io("memory for an index", cause))?;
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self { map, bytes, element: PhantomData })
    }
}

impl<T: Pod> Deref for Array<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map[..self.bytes])
    }
}

impl<T: Pod> DerefMut for Array<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map[..self.bytes])
    }
}

/// A word that any thread may write. Threads write different words, and rayon's joins order
/// the writes before the reads, so nothing stronger than a plain move is needed.
#[repr(transparent)]
pub struct Word(AtomicU32);

impl Word {
    #[inline(always)]
    pub fn get(&self) -> u32 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: u32) {
        self.0.store(value, Relaxed);
    }
}

/// An [`Array`] of groups of `N` words, which threads fill together.
pub struct Shared<const N: usize>(Array<u32>);

impl<const N: usize> Shared<N> {
    pub fn zeroed(len: usize) -> Result<Self> {
        Array::zeroed(len * N).map(Self)
    }
}

impl<const N: usize> Deref for Shared<N> {
    type Target = [[Word; N]];

    #[inline(always)]
    fn deref(&self) -> &[[Word; N]] {
        let Array { map, bytes, .. } = &self.0;
        // SAFETY: the mapping is writable and aligned to a page, a `Word` is a `u32` in memory, and
        // this is the only way to reach it.
        unsafe { std::slice::from_raw_parts(map.as_ptr().cast(), bytes / size_of::<[Word; N]>()) }
    }
}

/// Asks for `items[index]` to be brought into the cache. The index may be out of range.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults, and changes no register.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}
