//! One model on one host, and a fault of it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::{Fault, Model};

/// One model on one host.
#[derive(Clone)]
pub struct Replica {
    /// The host's label in messages.
    pub host: String,
    /// The model's name.
    pub name: String,
    /// What answers.
    pub model: Arc<dyn Model>,
    /// Replicas with the same key here are one: they share their health, and the longest of their `spacing`.
    pub identity: String,
    /// Replicas with the same key here share the largest of their `slots`, and take turns by `name`.
    pub machine: String,
    /// Replicas with the same key here all wait when one of them is throttled.
    pub account: String,
    /// Calls in flight.
    pub slots: usize,
    /// Replicas with a higher priority fill first.
    pub priority: i64,
    /// The least time between the starts of two requests.
    pub spacing: Duration,
    /// Further tries after a passing fault.
    pub retries: u32,
}

impl Replica {
    /// A replica with a machine and an account of its own, the model's slots and four retries.
    pub fn new(host: &str, name: &str, model: Arc<dyn Model>) -> Self {
        let own = format!("{host}\n{name}");
        Self {
            host: host.into(),
            name: name.into(),
            slots: model.slots().max(1),
            model,
            identity: own.clone(),
            machine: own.clone(),
            account: own,
            priority: 0,
            spacing: Duration::ZERO,
            retries: 4,
        }
    }
}

/// A fault with the label of the host that had it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HostFault {
    /// The host's label.
    pub host: String,
    /// What went wrong.
    pub fault: Fault,
}

impl fmt::Display for HostFault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "host `{}`: {}", self.host, self.fault)
    }
}
