//! What a run may spend, from `Limits` and `--limit`.

use super::keys;
use super::reader::{duration, number};
use crate::Mistake;
use crate::brain::Limits;
use crate::report::Place;
use crate::text::{excerpt, same_name, suggest};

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
