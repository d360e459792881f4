//! What texts are embedded for. Some models are trained to be told, and search worse if they are not.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// What the vector of a text will be compared with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TextKind {
    /// A question, for which passages are looked for.
    Query,
    /// A part of a document.
    Passage,
    /// A task, which is compared with other tasks.
    Task,
}

/// Texts of one kind.
#[derive(Debug, Clone, Copy)]
pub struct Embedding<'a> {
    /// What is embedded.
    pub texts: &'a [String],
    /// What for.
    pub kind: TextKind,
}

const INSTRUCTION: &str = "Represent this sentence for searching relevant passages: ";

/// What the model of this name wants before a query, a passage and a task, as its makers document.
fn prefixes(model: &str) -> Option<[&'static str; 3]> {
    let name = model.to_lowercase();
    let words: Vec<&str> = name.split(|letter: char| !letter.is_alphanumeric()).collect();
    let has = |word: &str| words.contains(&word);
    match () {
        () if has("e5") && !has("instruct") && !has("mistral") => Some(["query: ", "passage: ", "query: "]),
        () if name.contains("nomic-embed-text") => Some(["search_query: ", "search_document: ", "classification: "]),
        () if name.contains("embeddinggemma") => {
            Some(["task: search result | query: ", "title: none | text: ", "task: classification | query: "])
        }
        () if name.contains("arctic-embed") && (has("embed2") || has("v2")) => Some(["query: ", "", ""]),
        () if name.contains("arctic-embed") || name.contains("mxbai-embed-large") => Some([INSTRUCTION, "", ""]),
        () => None,
    }
}

/// The texts as the model of this name wants them.
pub fn with_prefixes<'a>(model: &str, texts: &'a [String], kind: TextKind) -> Cow<'a, [String]> {
    let Some([query, passage, task]) = prefixes(model) else { return texts.into() };
    let prefix = match kind {
        TextKind::Query => query,
        TextKind::Passage => passage,
        TextKind::Task => task,
    };
    texts.iter().map(|text| format!("{prefix}{text}")).collect()
}

/// Whether the vectors of passages and tasks are other than those of the bare texts.
pub fn marks_stored_texts(model: &str) -> bool {
    prefixes(model).is_some_and(|[_, passage, _]| !passage.is_empty())
}
