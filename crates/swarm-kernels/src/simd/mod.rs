//! Chooses among a processor's instructions, and runs a kernel with them.

#[cfg(target_arch = "aarch64")]
mod arm;
mod operations;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::LazyLock;

#[cfg(target_arch = "aarch64")]
use self::arm::Set;
pub(crate) use self::operations::{Kernel, QUADS, Simd};
pub(crate) use self::portable::Portable;
#[cfg(not(any(target_arch = "aarch64", target_arch = "x86_64")))]
use self::portable::Set;
#[cfg(target_arch = "x86_64")]
use self::x86::Set;

/// A set of vector instructions that this processor has.
#[derive(Clone, Copy)]
pub struct Instructions(Option<Set>);

impl Instructions {
    /// All that it has, with the fastest last.
    pub fn available() -> Vec<Self> {
        [None].into_iter().chain(Set::available().into_iter().map(Some)).map(Self).collect()
    }

    /// The fastest, or the one that `SWARM_LOCAL_SIMD` names if the processor has it.
    pub fn chosen() -> Self {
        static CHOSEN: LazyLock<Instructions> = LazyLock::new(|| {
            let wanted = std::env::var("SWARM_LOCAL_SIMD").unwrap_or_default();
            let available = Instructions::available();
            let named = available.iter().find(|set| set.name().eq_ignore_ascii_case(&wanted));
            named.or(available.last()).copied().unwrap_or(Instructions(None))
        });
        *CHOSEN
    }

    /// As `SWARM_LOCAL_SIMD` takes it.
    pub fn name(self) -> &'static str {
        self.0.map_or("portable", Set::name)
    }

    pub(crate) fn run(self, kernel: impl Kernel) {
        match self.0 {
            Some(set) => set.run(kernel),
            None => kernel.run(Portable),
        }
    }

    /// Runs plain loops, compiled for these instructions. `work` must be marked `#[inline(always)]`.
    pub(crate) fn vectorised(self, work: impl FnOnce()) {
        struct Plain<F>(F);
        impl<F: FnOnce()> Kernel for Plain<F> {
            #[inline(always)]
            fn run<S: Simd>(self, _: S) {
                self.0();
            }
        }
        self.run(Plain(work));
    }
}
