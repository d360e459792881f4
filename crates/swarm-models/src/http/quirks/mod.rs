//! Hosts that refuse a setting.
//!
//! Models' rules change monthly, so there is no table of them. When a refusal names something that can be left out or
//! put another way, `diagnosis` turns it into a [`Quirk`], the host's memory keeps that, and `body` writes each later
//! request round it. The caller's request, and so its hash in the journal, never changes.

pub(super) mod body;
pub(super) mod diagnosis;
mod setting;

use std::sync::Arc;

use parking_lot::Mutex;

use self::setting::Setting;
use super::caching::SeenPrefixes;
use crate::Think;

/// A schema may be computed for each task, so only this many refused ones are remembered.
const MOST_SCHEMAS: usize = 256;

/// Something that a host has refused.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Quirk {
    Setting(Setting),
    SettingWhileThinking(Setting),
    TopPBesideTemperature,
    TemperatureAboveOne,
    /// The name that we first give to the cap on a reply.
    CapName,
    CapAbove(u64),
    /// Any mention of reasoning.
    Thinking,
    /// One of the protocol's ways to ask for this much reasoning, by its position.
    WayToThink(Think, usize),
    AllSchemas,
    /// One schema, by its hash.
    Schema(u64),
    JsonMode,
    ChatCompletions,
    ToolsOnChatCompletions,
    ToolsWhileThinking,
    MissingReasoning,
    EmptyReasoning,
    EchoedReasoning,
    MissingSignature,
    /// Encrypted reasoning that another account has made.
    ForeignReasoning,
    Caching,
}

impl Quirk {
    /// What the user is told, unless nothing that they asked for is lost.
    pub fn warning(self) -> Option<String> {
        Some(match self {
            Self::Setting(Setting::Stop) => "refuses `Stop`, so its replies are cut here instead".into(),
            Self::Setting(Setting::Stream) => "refuses to stream, so its replies come whole".into(),
            Self::Setting(setting) => format!("refuses `{}`, so that is left out", setting.key()?),
            Self::SettingWhileThinking(setting) => {
                format!("refuses `{}` while it thinks, so that is left out", setting.key()?)
            }
            Self::TopPBesideTemperature => "refuses `TopP` beside `Temperature`, so `TopP` is left out".into(),
            Self::TemperatureAboveOne => "refuses a `Temperature` above 1, so 1 is sent".into(),
            Self::CapAbove(most) => format!("writes at most {most} tokens, so that is the cap on its replies"),
            Self::Thinking => "refuses `Think`, so that is left out".into(),
            Self::WayToThink(_, 0) => "refuses this value of `Think`, so the nearest that it takes is sent".into(),
            Self::AllSchemas | Self::Schema(_) => {
                "refuses the schema, so the form is stated in the prompt and checked here".into()
            }
            Self::ToolsWhileThinking => "refuses tools while it thinks, so thinking is turned off for them".into(),
            _ => return None,
        })
    }
}

/// What has been learnt of one model on one host. Clones share it.
#[derive(Clone, Default)]
pub struct HostMemory {
    quirks: Arc<Mutex<Vec<Quirk>>>,
    pub(super) prefixes: Arc<SeenPrefixes>,
}

impl HostMemory {
    pub(super) fn quirks(&self) -> Vec<Quirk> {
        self.quirks.lock().clone()
    }

    /// Says whether it is news. Calls that were in flight together all meet the same refusal.
    pub(super) fn learn(&self, quirk: Quirk) -> bool {
        let mut quirks = self.quirks.lock();
        if quirks.contains(&quirk) {
            return false;
        }
        let is_schema = |quirk: &Quirk| matches!(quirk, Quirk::Schema(_));
        if quirks.iter().filter(|quirk| is_schema(quirk)).count() >= MOST_SCHEMAS
            && let Some(oldest) = quirks.iter().position(is_schema)
        {
            quirks.remove(oldest);
        }
        quirks.push(quirk);
        true
    }
}
