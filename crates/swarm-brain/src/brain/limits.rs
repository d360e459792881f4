//! What a run may spend.

use std::time::Duration;

#[derive(Debug, Clone)]
pub(crate) struct Limits {
    pub calls: u64,
    pub total_calls: Option<u64>,
    pub tokens: Option<u64>,
    pub cost: Option<f64>,
    pub time: Option<Duration>,
    pub wait_for_hosts: Duration,
    pub call_time: Duration,
    pub text_size: usize,
    pub file_size: usize,
    pub tool_rounds: u64,
    pub signals: u64,
    pub script_time: Duration,
    pub script_memory: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            calls: 10_000,
            total_calls: None,
            tokens: None,
            cost: None,
            time: None,
            wait_for_hosts: Duration::from_secs(10 * 60),
            call_time: Duration::from_secs(30 * 60),
            text_size: 8 << 20,
            file_size: crate::text::DEFAULT_FILE_SIZE,
            tool_rounds: 20,
            signals: 1_000_000,
            script_time: Duration::from_secs(5),
            script_memory: 256 << 20,
        }
    }
}
