//! A model whose calls go through the pool.

use parking_lot::Mutex;
use swarm_models::{HostFault, Queue};

use super::host::Host;
use crate::text::Text;

/// What a model's answers have shown of where its reasoning starts. Where the chat template opens it, nothing in a
/// stream tells it from the answer until it ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ReasoningHabit {
    Unknown,
    /// It comes apart from the answer, or with its opening mark, or not at all.
    Marked,
    Unopened,
}

pub(crate) struct PooledModel {
    pub name: Text,
    /// What the journal knows it by: all that shapes a reply, and not where the model runs.
    pub identity: String,
    /// What the first release knew it by, if that differs: it kept the keys of `Options` in their written order.
    pub former_identity: Option<String>,
    pub reasoning_habit: Mutex<ReasoningHabit>,
    pub queue: Queue,
    /// In the order of the queue's replicas.
    pub hosts: Vec<Host>,
}

impl PooledModel {
    pub fn has_an_unpriced_host(&self) -> bool {
        self.hosts.iter().any(|host| host.unpriced.is_some())
    }

    pub fn host_that_failed_last(&self, faults: &[HostFault]) -> Option<&Host> {
        let last = faults.first()?;
        self.hosts.iter().find(|host| *host.label == last.host)
    }
}

impl PooledModel {
    pub fn stayed_away(&self, faults: &[HostFault], waited: std::time::Duration) -> crate::Problem {
        let waited = humantime::format_duration(waited);
        let name = &self.name;
        let message =
            format!("no host of `{name}` came back within {waited} (`Limits.WaitForHosts`): {}", listed(faults));
        crate::Problem::new(message, "start a host again")
    }
}

pub(crate) fn listed(faults: &[HostFault]) -> String {
    faults.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}
