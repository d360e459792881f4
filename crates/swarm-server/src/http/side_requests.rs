//! Tells the requests that a chat client makes for itself, such as for a conversation's title, from its user's.
//!
//! Nothing in the protocols marks them, so they are known by how the clients' own prompts begin.

/// Open WebUI starts its prompts for a title, tags, follow-ups and the like in this way.
const OPEN_WEBUI_TASK: &str = "### Task:";
/// Its prompt for a user's question about documents starts alike, but has this.
const OPEN_WEBUI_DOCUMENTS: &str = "<context>";

const OPENINGS: [&str; 9] = [
    // Open WebUI: an emoji, its memory, and the choice of its own tools.
    "Your task is to reflect the speaker's likely facial expression",
    "Review the completed conversation turn and decide whether long-term memory",
    "Available Tools: [",
    // The titles of Continue, LibreChat, LobeChat, Jan, Cherry Studio and Zed.
    "Given the following... please reply with a title for the chat",
    "Provide a concise, 5-word-or-less title for the conversation",
    "You are a professional conversation summarizer. Generate a concise title",
    "Summarize in a 10-word Title. Give the title only",
    "Summarize the conversation into a title in",
    "Generate a concise 3-7 word title for this conversation",
];

/// `system` is the first system message, and `task` the user's last.
pub(super) fn is_side_request(system: &str, task: &str) -> bool {
    let has_a_known_opening = |text: &str| OPENINGS.iter().any(|opening| text.trim_start().starts_with(opening));
    let is_open_webuis = task.trim_start().starts_with(OPEN_WEBUI_TASK) && !task.contains(OPEN_WEBUI_DOCUMENTS);
    is_open_webuis || has_a_known_opening(task) || has_a_known_opening(system)
}
