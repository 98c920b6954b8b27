//! The float mode that HMMER runs in.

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
