//! How much memory a model may take.

use swarm_models::Fault;
use sysinfo::System;

use crate::error::unusable;

/// In bytes. None on a system that does not tell.
pub(crate) fn available() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    Some(system.available_memory().min(container)).filter(|_| system.total_memory() > 0)
}

/// Refuses weights that would make the machine swap, or get the process killed.
pub(crate) fn admit(model: &str, bytes: f64) -> Result<(), Fault> {
    let gibibytes = |bytes: f64| bytes / f64::from(1 << 30);
    match available().map(|free| free as f64) {
        Some(free) if bytes > free => Err(unusable(
            format!(
                "`{model}` needs about {:.1} GiB of memory, and {:.1} GiB are free",
                gibibytes(bytes),
                gibibytes(free)
            ),
            "close other programs, or use a smaller model, such as local/HuggingFaceTB/SmolLM2-360M-Instruct",
        )),
        _ => Ok(()),
    }
}
