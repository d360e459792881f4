//! Embeddings, in each provider's own form.

use serde_json::{Value, json};

use super::fields::{items, merge, remove_nulled};
use super::{Api, HttpModel, gemini, openai, refusal};
use crate::{Fault, FaultKind, TextKind, Vectors, with_prefixes};

/// Far more than a hundred of the longest vectors take.
const LARGEST_BODY: usize = 64 << 20;

impl HttpModel {
    pub(super) async fn vectors(&self, texts: &[String], kind: TextKind) -> Result<Vectors, Fault> {
        let endpoint = &self.endpoint;
        let model = &self.endpoint.model;
        let texts = with_prefixes(model, texts, kind);
        let (url, mut body) = match endpoint.api {
            Api::OpenAi | Api::Mistral => {
                (openai::route(endpoint, &["embeddings"]), json!({"model": model, "input": texts}))
            }
            Api::Ollama => (endpoint.route(Some("api"), &["embed"]), json!({"model": model, "input": texts})),
            Api::Gemini => {
                let model = format!("models/{}", model.trim_start_matches("models/"));
                let request = |text| {
                    let content = json!({"parts": [{"text": text}]});
                    let mut request = json!({"model": model, "content": content, "taskType": task_type(kind)});
                    let options = Value::Object(endpoint.options.clone());
                    merge(&mut request, options.clone());
                    remove_nulled(&mut request, &options);
                    request
                };
                (
                    gemini::route(endpoint, "batchEmbedContents"),
                    json!({"requests": Value::from_iter(texts.iter().map(request))}),
                )
            }
            Api::Anthropic => {
                return Err(Fault::new(FaultKind::Rejected, "Anthropic makes no embeddings").hint("use `Embed: local`"));
            }
        };
        if endpoint.api != Api::Gemini {
            let options = Value::Object(endpoint.options.clone());
            merge(&mut body, options.clone());
            remove_nulled(&mut body, &options);
        }

        let bytes = self.whole_body(self.send(&url, &body).await?, LARGEST_BODY).await?;
        let Ok(answer) = serde_json::from_slice::<Value>(&bytes) else {
            return Err(refusal::of_unclosed(endpoint, String::from_utf8_lossy(&bytes).into()));
        };
        if refusal::is_error(&answer) {
            return Err(refusal::of_event(endpoint, &answer));
        }
        let mut listed: Vec<_> = items(answer.get("data").unwrap_or(&answer["embeddings"])).iter().collect();
        listed.sort_by_key(|item| item["index"].as_u64());
        let vector = |item: &Value| {
            let numbers = items(item.get("embedding").or(item.get("values")).unwrap_or(item));
            numbers.iter().map(|number| Some(number.as_f64()? as f32)).collect::<Option<_>>().unwrap_or_default()
        };
        let tokens = answer["usage"]["prompt_tokens"].as_u64().or(answer["prompt_eval_count"].as_u64());
        Ok(Vectors { vectors: listed.into_iter().map(vector).collect(), tokens: tokens.unwrap_or(0) })
    }
}

/// Gemini's word for it.
fn task_type(kind: TextKind) -> &'static str {
    match kind {
        TextKind::Query => "RETRIEVAL_QUERY",
        TextKind::Passage => "RETRIEVAL_DOCUMENT",
        TextKind::Task => "SEMANTIC_SIMILARITY",
    }
}
