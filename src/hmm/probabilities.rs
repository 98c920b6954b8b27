//! A profile's probabilities. Those of a binary file stay where they are: a small job looks at most
//! profiles only once, which takes less time than a copy in fresh memory does.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use memmap2::Mmap;

#[derive(Clone)]
pub enum Probabilities {
    Held(Vec<f32>),
    /// These bytes of a file, at any alignment.
    Mapped(Arc<Mmap>, Range<usize>),
}

impl Probabilities {
    #[inline]
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Held(values) => bytemuck::cast_slice(values),
            Self::Mapped(file, bytes) => &file[bytes.clone()],
        }
    }

    /// Each number's bytes.
    #[inline]
    pub fn words(&self) -> &[[u8; 4]] {
        self.bytes().as_chunks().0
    }

    /// Copied, unless they are aligned.
    pub fn values(&self) -> Cow<'_, [f32]> {
        let copy = |_| bytemuck::pod_collect_to_vec(self.bytes()).into();
        bytemuck::try_cast_slice(self.bytes()).map_or_else(copy, Cow::Borrowed)
    }

    /// Gives back the file's pages from these up to `last`.
    pub fn release_through(&self, last: &Self) {
        if let (Self::Mapped(file, first), Self::Mapped(_, last)) = (self, last) {
            release(file, first.start..last.end);
        }
    }
}

impl PartialEq for Probabilities {
    fn eq(&self, other: &Self) -> bool {
        self.bytes() == other.bytes()
    }
}

impl std::fmt::Debug for Probabilities {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.values().fmt(out)
    }
}

/// Keeps pages that have been read from counting as the process's memory.
#[cfg_attr(not(unix), expect(unused_variables))]
pub fn release(file: &Mmap, bytes: Range<usize>) {
    // SAFETY: the map is read-only, so a page that is read again comes back the same.
    #[cfg(unix)]
    let _ =
        unsafe { file.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, bytes.start, bytes.len()) };
}
