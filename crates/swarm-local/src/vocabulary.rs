//! Builds a chat model's tokenizer. A GGUF file holds the tokens, but only names the rules.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};
use swarm_models::Fault;
use tokenizers::Tokenizer;

use crate::error::{AtPath, unusable};
use crate::gguf::Gguf;

const UNKNOWN: i64 = 2;
const CONTROL: i64 = 3;
const USER_DEFINED: i64 = 4;

const WORDS: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+";
const CASED_WORDS: &str = r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*";
const CONTRACTION: &str = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
const SPACE: &str = r"\s*[\r\n]+|\s+(?!\S)|\s+";

pub(crate) fn of_folder(folder: &Path) -> Result<Tokenizer, Fault> {
    let path = folder.join("tokenizer.json");
    let mut text = std::fs::read_to_string(&path).reading(&path)?;
    // The library knows only version 1.0. Whatever else it does not know in a later one, it still refuses.
    let start = &text[..text.floor_char_boundary(100)];
    if let Some(at) = start.find("\"2.0\"").filter(|at| start[..*at].contains("\"version\"")) {
        text.replace_range(at..at + 2, "\"1");
    }
    let mut tokenizer = Tokenizer::from_bytes(text).reading(&path)?;
    tokenizer.with_padding(None).with_truncation(None).reading(&path)?;
    Ok(tokenizer)
}

pub(crate) fn of_gguf(file: &Gguf) -> Result<Tokenizer, Fault> {
    let list = |key: &str| {
        if let Value::Array(items) = file.get(&format!("tokenizer.ggml.{key}")) { items } else { Vec::new() }
    };
    let tokens = list("tokens");
    let tokens: Vec<_> = tokens.iter().map(|token| token.as_str().unwrap_or_default()).collect();
    let ids: HashMap<_, _> = tokens.iter().copied().zip(0..).collect();
    let model = file.get("tokenizer.ggml.model");
    let rules = file.get("tokenizer.ggml.pre");
    let mut json = match model.as_str() {
        Some("llama") => {
            Some(sentence_piece(&tokens, &ids, &list("scores"), file.get("tokenizer.ggml.add_space_prefix") != false))
        }
        Some("gpt2") => byte_level(rules.as_str().unwrap_or("default"), list("merges")),
        _ => None,
    }
    .ok_or_else(|| {
        unusable(
            format!("the embedded engine does not know the tokenizer {model} with the rules {rules}"),
            "use the model's safetensors instead",
        )
    })?;

    let added = |(id, (token, kind)): (usize, (&&str, Value))| {
        let kind = kind.as_i64().filter(|kind| [UNKNOWN, CONTROL, USER_DEFINED].contains(kind))?;
        Some(
            json!({"id": id, "content": token, "special": kind != USER_DEFINED, "normalized": false, "single_word": false, "lstrip": false, "rstrip": false}),
        )
    };
    json["added_tokens"] = tokens.iter().zip(list("token_type")).enumerate().filter_map(added).collect();
    json["model"]["vocab"] = json!(ids);
    Tokenizer::from_bytes(json.to_string()).reading(&file.path)
}

fn byte_level(rules: &str, merges: Vec<Value>) -> Option<Value> {
    let bytes = |splits: bool| json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": splits});
    let split = |pattern: String| json!([{"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false}, bytes(false)]);
    let (steps, whole_words) = match rules {
        "llama-bpe" | "llama3" | "llama-v3" | "smaug-bpe" => {
            (split(format!(r"{WORDS}|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{SPACE}")), true)
        }
        "qwen2" | "deepseek-r1-qwen" => {
            (split(format!(r"{WORDS}|\p{{N}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{SPACE}")), false)
        }
        "tekken" => (split(format!(r"{CASED_WORDS}|\p{{N}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{SPACE}")), true),
        "gpt-4o" => {
            let words = format!("(?:{CASED_WORDS}){CONTRACTION}?");
            (split(format!(r"{words}|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{SPACE}")), false)
        }
        "smollm" | "refact" => (json!([{"type": "Digits", "individual_digits": true}, bytes(true)]), false),
        "default" | "gpt-2" => (json!([bytes(true)]), false),
        _ => return None,
    };
    Some(json!({
        "normalizer": (rules == "qwen2").then(|| json!({"type": "NFC"})),
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "decoder": bytes(true),
        "model": {"type": "BPE", "merges": merges, "ignore_merges": whole_words},
    }))
}

/// SentencePiece joins whichever two pieces make the token with the best score, and so do these merges.
fn sentence_piece(tokens: &[&str], ids: &HashMap<&str, usize>, scores: &[Value], space_first: bool) -> Value {
    let mut ranked: Vec<_> = tokens.iter().zip(scores.iter().map(|score| score.as_f64().unwrap_or_default())).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let cuts = ranked.iter().flat_map(|(token, _)| token.char_indices().skip(1).map(|(at, _)| token.split_at(at)));
    let merges: Vec<_> = cuts.filter(|(left, right)| ids.contains_key(left) && ids.contains_key(right)).collect();
    let replace = |old, new| json!({"type": "Replace", "pattern": {"String": old}, "content": new});
    json!({
        "normalizer": {"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": if space_first { "▁" } else { "" }}, replace(" ", "▁")]},
        "decoder": {
            "type": "Sequence",
            "decoders": [replace("▁", " "), {"type": "ByteFallback"}, {"type": "Fuse"}, {"type": "Strip", "content": " ", "start": usize::from(space_first), "stop": 0}],
        },
        "model": {"type": "BPE", "merges": merges, "byte_fallback": true},
    })
}
