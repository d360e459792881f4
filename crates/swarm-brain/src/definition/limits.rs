//! What a run may spend, from `Limits` and `--limit`.

use std::time::Duration;

use super::keys;
use super::mistake::{Mistake, Place};
use super::reader::{duration, number};
use crate::text::{excerpt, same_name, suggest};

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
            file_size: 32 << 20,
            tool_rounds: 20,
            signals: 1_000_000,
            script_time: Duration::from_secs(5),
            script_memory: 256 << 20,
        }
    }
}

impl Limits {
    pub(super) fn set(&mut self, name: &str, text: &str, place: &Place) -> Result<(), Mistake> {
        let names = keys::LIMITS.iter().map(|key| key.name);
        let name = names.clone().find(|known| same_name(known, name)).unwrap_or(name);
        let text = text.trim();
        let wrong = |expected: &str| {
            place.mistake(format!("the limit `{name}` cannot be `{}`", excerpt(text, 40)), format!("give {expected}"))
        };
        let count = || number::<u64>(text).ok_or_else(|| wrong("a whole number, with no commas"));
        let time = || duration(text).ok_or_else(|| wrong("a time such as 90s, 30m or 2h"));
        let size = || {
            let bytes = text.parse::<bytesize::ByteSize>().ok().and_then(|size| usize::try_from(size.0).ok());
            bytes
                .filter(|&bytes| bytes > 0)
                .map(|bytes| bytes.min(usize::MAX >> 8))
                .ok_or_else(|| wrong("a size such as 64KiB or 8MiB"))
        };
        match name {
            "Calls" => self.calls = count()?,
            "TotalCalls" => self.total_calls = Some(count()?),
            "Tokens" => self.tokens = Some(count()?),
            "Cost" => {
                let amount =
                    number::<f64>(text.trim_start_matches('$')).filter(|cost| cost.is_finite() && *cost >= 0.0);
                self.cost = Some(amount.ok_or_else(|| wrong("an amount such as 5.00"))?);
            }
            "Time" => self.time = Some(time()?),
            "WaitForHosts" => self.wait_for_hosts = time()?,
            "CallTime" => self.call_time = time()?,
            "TextSize" => self.text_size = size()?,
            "FileSize" => self.file_size = size()?,
            "ToolRounds" => self.tool_rounds = count()?,
            "Signals" => self.signals = count()?,
            "ScriptTime" => self.script_time = time()?,
            "ScriptMemory" => self.script_memory = size()?,
            _ => return Err(place.mistake(format!("unknown limit `{name}`"), suggest(name, names))),
        }
        Ok(())
    }
}
