//! Asks Anthropic to cache the start that requests share. The other providers do so unasked.
//!
//! Writing to its cache costs more than plain input, so a mark goes only where reuse is likely: after a long system
//! message, and at the furthest point up to which the request equals one that has been answered before.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::fields::items;

/// In bytes. Most models cache nothing shorter than a thousand tokens.
const SHORTEST_PREFIX: usize = 4096;
/// Within a long message, the least distance between two line ends at which a prefix may end.
const STRIDE: usize = 1024;
const MOST_REMEMBERED: usize = 1 << 15;

/// The hashes of the prefixes of answered requests.
#[derive(Default)]
pub(super) struct SeenPrefixes(Mutex<HashSet<u64>>);

/// A point at which a request may be cut in two.
pub(super) struct Boundary {
    hash: u64,
    message: usize,
    /// The offset in that message's text. None is its end.
    offset: Option<usize>,
}

impl SeenPrefixes {
    /// Marks a body, and gives its boundaries for [`remember`](Self::remember).
    pub fn mark(&self, body: &mut Value) -> Vec<Boundary> {
        let boundaries = boundaries(body);
        let seen = self.0.lock();
        let furthest = boundaries.iter().rfind(|boundary| seen.contains(&boundary.hash));
        drop(seen);
        if let Some(boundary) = furthest {
            mark_at(&mut body["messages"][boundary.message]["content"], boundary.offset);
        }
        if body["system"].as_str().is_some_and(|system| system.len() >= SHORTEST_PREFIX) {
            mark_at(&mut body["system"], None);
        }
        boundaries
    }

    pub fn remember(&self, boundaries: &[Boundary]) {
        let mut seen = self.0.lock();
        if seen.len() > MOST_REMEMBERED {
            seen.clear();
        }
        seen.extend(boundaries.iter().map(|boundary| boundary.hash));
    }
}

fn boundaries(body: &Value) -> Vec<Boundary> {
    let mut hasher = DefaultHasher::new();
    let mut length = 0;
    let mut add = |text: &str| {
        text.hash(&mut hasher);
        length += text.len();
        (length >= SHORTEST_PREFIX).then(|| hasher.finish())
    };
    add(&format!("{}{}", body["tools"], body["system"]));
    // A tool loop's later rounds would split a message elsewhere, and that voids the signatures of its thinking.
    let has_tools = body.get("tools").is_some();
    let mut boundaries = Vec::new();
    for (message, turn) in items(&body["messages"]).iter().enumerate() {
        let blocks = turn["content"].is_array().then(|| turn["content"].to_string());
        let text = blocks.as_deref().or(turn["content"].as_str()).unwrap_or_default();
        let mut start = 0;
        let may_split = !has_tools && blocks.is_none() && turn["role"] == "user";
        // A block of nothing but white space is refused.
        let splittable = if may_split { text.trim_end() } else { "" };
        let first_word = text.len() - text.trim_start().len();
        for (line_end, _) in splittable.match_indices('\n') {
            if line_end >= start + STRIDE && line_end > first_word {
                let offset = Some(line_end + 1);
                boundaries.extend(add(&text[start..=line_end]).map(|hash| Boundary { hash, message, offset }));
                start = line_end + 1;
            }
        }
        // The model's own turns go back as they came.
        let end = add(&text[start..]).filter(|_| turn["role"] == "user" || blocks.is_none());
        boundaries.extend(end.map(|hash| Boundary { hash, message, offset: None }));
    }
    boundaries
}

fn mark_at(content: &mut Value, offset: Option<usize>) {
    let marked = json!({"type": "ephemeral"});
    if let Some(text) = content.as_str() {
        let (shared, rest) = text.split_at(offset.unwrap_or(text.len()));
        let shared = json!({"type": "text", "text": shared, "cache_control": marked});
        let rest = (!rest.is_empty()).then(|| json!({"type": "text", "text": rest}));
        *content = [shared].into_iter().chain(rest).collect();
    } else if let Some(last) = content.as_array_mut().and_then(|blocks| blocks.last_mut()?.as_object_mut()) {
        last.insert("cache_control".into(), marked);
    }
}
