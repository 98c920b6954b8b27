//! Room for matrices. Each thread keeps a small one, and all threads share a budget for large ones.

use std::cell::RefCell;
use std::sync::{Condvar, Mutex};

use super::super::lanes::Floats;
use crate::index::memory::Array;

// All sizes count vectors of 64 bytes.
/// An [`Array`] of this size has no huge pages.
const SMALL: usize = (1000 << 10) / 64;
const PER_THREAD: usize = (16 << 20) / 64;
const SHARED: usize = (768 << 20) / 64;
/// A matrix past the shared budget runs alone, and one past this is refused.
const LARGEST: u64 = (8 << 30) / 64;

/// A stretch of a sequence is too long to be aligned to its profile.
#[derive(Debug)]
pub struct TooLarge;

struct Pool {
    idle: Vec<Array<Floats>>,
    lent: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { idle: Vec::new(), lent: 0 });
static RETURNED: Condvar = Condvar::new();

struct Loan(Option<Array<Floats>>, usize);

impl Loan {
    fn new(size: usize) -> Self {
        let is_full = |pool: &mut Pool| pool.lent > 0 && pool.lent + size > SHARED;
        let mut pool = RETURNED.wait_while(POOL.lock().unwrap(), is_full).unwrap();
        // Fresh pages cost as much as filling them does, so a buffer is used again if it fits well.
        let fitting = pool.idle.iter().position(|idle| (size..2 * size).contains(&idle.len()));
        let buffer = fitting.map(|at| pool.idle.swap_remove(at));
        if buffer.is_none() {
            // A new one replaces an idle one, so there are never more than were in use at once.
            pool.idle.pop();
        }
        let size = buffer.as_ref().map_or(size, |buffer| buffer.len());
        pool.lent += size;
        while pool.lent + pool.idle.iter().map(|idle| idle.len()).sum::<usize>() > SHARED
            && pool.idle.pop().is_some()
        {}
        Self(buffer, size)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let mut pool = POOL.lock().unwrap();
        pool.lent -= self.1;
        pool.idle.extend(self.0.take().filter(|buffer| buffer.len() <= SHARED));
        RETURNED.notify_all();
    }
}

/// Lends `work` vectors that hold anything. It must not ask for more before it returns.
pub fn with_matrix<T>(size: usize, work: impl FnOnce(&mut [Floats]) -> T) -> Result<T, TooLarge> {
    thread_local!(static OWN: RefCell<Option<Array<Floats>>> = const { RefCell::new(None) });
    let lend = |buffer: &mut Option<Array<Floats>>, room: usize| {
        let kept = buffer.take().filter(|buffer| buffer.len() >= size);
        let buffer = buffer.insert(kept.map_or_else(|| Array::zeroed(room).map_err(|_| TooLarge), Ok)?);
        Ok(work(&mut buffer[..size]))
    };
    match size {
        _ if size as u64 > LARGEST => Err(TooLarge),
        // Pages that are reserved but not yet needed cost nothing.
        0..=PER_THREAD => {
            OWN.with_borrow_mut(|own| lend(own, if size <= SMALL { SMALL } else { PER_THREAD }))
        }
        _ => lend(&mut Loan::new(size).0, size),
    }
}
