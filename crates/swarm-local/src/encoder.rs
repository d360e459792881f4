//! Sentence embeddings from a BERT model, as sentence-transformers computes them.

use std::path::Path;

use candle_core::{Device, Tensor};
use serde::Deserialize;
use serde_json::Value;
use swarm_kernels::{Instructions, LINE, Query, add, attend, normalise};
use swarm_models::{Fault, Vectors};
use tokenizers::{EncodeInput, Encoding, Tokenizer, TruncationParams};

use crate::backend::Cache;
use crate::error::{AtPath, failed, read_json, unusable};
use crate::kernel::{Linear, Matrix, in_parallel};
use crate::kv::{self, Kv};
use crate::weights::Weights;

/// Beside the configuration and the weights. They say how long a text may be, and how its tokens are pooled.
pub(crate) const OPTIONAL_FILES: [&str; 2] = ["sentence_bert_config.json", "1_Pooling/config.json"];
/// The tokens that go through the network together, which keeps their values in the processor's cache.
const TOKENS_AT_ONCE: usize = 1024;

/// Whether a text's vector is its first token's, and not the mean of all. Older files have a flag for each way.
fn takes_first_token(pooling: &Value) -> Result<bool, Fault> {
    let named = &pooling["pooling_mode"];
    let mut ways: Vec<&str> = named.as_array().into_iter().flatten().chain([named]).filter_map(Value::as_str).collect();
    if ways.is_empty() {
        let flags = pooling.as_object().into_iter().flatten().filter(|(_, is_set)| *is_set == true);
        ways.extend(flags.filter_map(|(name, _)| name.strip_prefix("pooling_mode_")));
    }
    match ways[..] {
        ["cls" | "cls_token"] => Ok(true),
        // Vectors are normalised, so dividing by the root of the length comes to the same.
        [] | ["mean" | "mean_tokens" | "mean_sqrt_len_tokens"] => Ok(false),
        _ => Err(unusable(
            format!("the embedded engine cannot pool a text's tokens by `{}`", ways.join("` and `")),
            "serve the model with Ollama instead",
        )),
    }
}

#[derive(Deserialize)]
struct Shape {
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    vocab_size: usize,
    type_vocab_size: usize,
    max_position_embeddings: usize,
    layer_norm_eps: f32,
    hidden_act: String,
}

/// A layer norm's weights and biases.
struct Norm(Vec<f32>, Vec<f32>);

struct Block {
    projections: [Linear; 3],
    attention_output: Linear,
    attention_norm: Norm,
    up: Linear,
    down: Linear,
    feed_norm: Norm,
}

pub(crate) struct Encoder {
    shape: Shape,
    tokenizer: Tokenizer,
    /// Of words, of positions and of segments.
    embeddings: [Matrix; 3],
    norm: Norm,
    blocks: Vec<Block>,
    /// Whether a text's vector is that of its first token, and not the mean of all.
    takes_first: bool,
}

pub(crate) fn is_encoder(folder: &Path) -> bool {
    read_json::<Value>(&folder.join("config.json")).is_ok_and(|config| config["model_type"] == "bert")
}

impl Encoder {
    /// The names of its weights start with `prefix`.
    pub fn load(folder: &Path, weights: &Weights, prefix: &str) -> Result<Self, Fault> {
        let shape: Shape = read_json(&folder.join("config.json"))?;
        let hidden = shape.hidden_size;
        let inner = shape.intermediate_size;
        if shape.hidden_act != "gelu" || hidden == 0 || !hidden.is_multiple_of(shape.num_attention_heads * LINE) {
            return Err(unusable(
                "the embedded engine cannot run this kind of BERT model",
                "serve it with Ollama instead",
            ));
        }
        let [length, pooling] = OPTIONAL_FILES.map(|file| read_json::<Value>(&folder.join(file)).unwrap_or_default());
        let most = length["max_seq_length"].as_u64().map_or(usize::MAX, |most| most as usize);
        let truncation = TruncationParams { max_length: most.min(shape.max_position_embeddings), ..Default::default() };
        let path = folder.join("tokenizer.json");
        let mut tokenizer = Tokenizer::from_file(&path).reading(&path)?;
        tokenizer.with_padding(None).with_truncation(Some(truncation)).reading(&path)?;

        let vector = |name: &str, part: &str, length| weights.vector(&format!("{prefix}{name}.{part}"), length);
        let matrix = |name: &str, rows, width| weights.matrix(&format!("{prefix}{name}.weight"), rows, width);
        let norm = |name: &str| Ok::<_, Fault>(Norm(vector(name, "weight", hidden)?, vector(name, "bias", hidden)?));
        let block = |layer| {
            let name = |part: &str| format!("encoder.layer.{layer}.{part}");
            let linear = |part, rows, width| {
                Ok::<_, Fault>(Linear(matrix(&name(part), rows, width)?, Some(vector(&name(part), "bias", rows)?)))
            };
            let square = |part| linear(part, hidden, hidden);
            Ok(Block {
                projections: [
                    square("attention.self.query")?,
                    square("attention.self.key")?,
                    square("attention.self.value")?,
                ],
                attention_output: square("attention.output.dense")?,
                attention_norm: norm(&name("attention.output.LayerNorm"))?,
                up: linear("intermediate.dense", inner, hidden)?,
                down: linear("output.dense", hidden, inner)?,
                feed_norm: norm(&name("output.LayerNorm"))?,
            })
        };
        Ok(Self {
            embeddings: [
                matrix("embeddings.word_embeddings", shape.vocab_size, hidden)?,
                matrix("embeddings.position_embeddings", shape.max_position_embeddings, hidden)?,
                matrix("embeddings.token_type_embeddings", shape.type_vocab_size, hidden)?,
            ],
            norm: norm("embeddings.LayerNorm")?,
            blocks: (0..shape.num_hidden_layers).map(block).collect::<Result<_, Fault>>()?,
            takes_first: takes_first_token(&pooling)?,
            tokenizer,
            shape,
        })
    }

    pub fn with_first_token(self) -> Self {
        Self { takes_first: true, ..self }
    }

    pub fn width(&self) -> usize {
        self.shape.hidden_size
    }

    /// A vector of no fixed length for each text, or each pair of texts. One is cut at the model's longest.
    pub fn encode<'a>(&self, inputs: impl Iterator<Item = EncodeInput<'a>>) -> Result<Vectors, Fault> {
        let mut embedded = Vectors::default();
        let mut group = Vec::<Encoding>::new();
        let mut inputs = inputs.peekable();
        while let Some(input) = inputs.next() {
            group.push(self.tokenizer.encode_fast(input, true).map_err(failed)?);
            let tokens: usize = group.iter().map(Encoding::len).sum();
            if tokens >= TOKENS_AT_ONCE || inputs.peek().is_none() {
                embedded.vectors.extend(self.forward(&std::mem::take(&mut group)).map_err(failed)?);
                embedded.tokens += tokens as u64;
            }
        }
        Ok(embedded)
    }

    /// The texts lie end to end, with no padding.
    fn forward(&self, encodings: &[Encoding]) -> candle_core::Result<Vec<Vec<f32>>> {
        let texts: &Vec<Vec<u32>> = &encodings.iter().map(|encoding| encoding.get_ids().into()).collect();
        let halves: Vec<u32> = encodings.iter().flat_map(Encoding::get_type_ids).copied().collect();
        let tokens = texts.concat();
        let hidden = self.shape.hidden_size;
        let positions: Vec<u32> = texts.iter().flat_map(|text| 0..text.len() as u32).collect();
        let count = tokens.len();
        let [words, places, segments] = &self.embeddings;
        let mut state = words.rows(&tokens)?;
        add(&mut state, &places.rows(&positions)?, 1.0);
        self.add_and_normalise(&mut state, &segments.rows(&halves)?, &self.norm);
        for block in &self.blocks {
            let [queries, keys, values] =
                block.projections.each_ref().map(|projection| projection.apply(&state, count));
            let attended = self.attend(texts, &queries?, &keys?, &values?);
            self.add_and_normalise(&mut state, &block.attention_output.apply(&attended, count)?, &block.attention_norm);
            let inner = block.up.apply(&state, count)?;
            let inner = Tensor::new(inner, &Device::Cpu)?.gelu_erf()?.to_vec1()?;
            self.add_and_normalise(&mut state, &block.down.apply(&inner, count)?, &block.feed_norm);
        }
        let mut rows = state.chunks_exact(hidden);
        let pool = |text: &Vec<u32>| {
            let mut sum = vec![0.0; hidden];
            let own = rows.by_ref().take(text.len()).enumerate();
            own.filter(|(position, _)| *position == 0 || !self.takes_first)
                .for_each(|(_, row)| add(&mut sum, row, 1.0));
            sum
        };
        Ok(texts.iter().map(pool).collect())
    }

    /// Each token sees its whole text.
    fn attend(&self, texts: &[Vec<u32>], queries: &[f32], keys: &[f32], values: &[f32]) -> Vec<f32> {
        let hidden = self.shape.hidden_size;
        let heads = self.shape.num_attention_heads;
        let mut rows = keys.chunks_exact(hidden).zip(values.chunks_exact(hidden));
        let cache = |text: &Vec<u32>| {
            let mut kv = Kv::new(kv::Shape { layers: 1, heads, head_size: hidden / heads, is_halved: false });
            kv.extend(text);
            rows.by_ref()
                .take(text.len())
                .enumerate()
                .for_each(|(position, (keys, values))| kv.write(0, position, keys, values));
            kv
        };
        let caches: Vec<_> = texts.iter().map(cache).collect();
        let mut output = vec![0.0; queries.len()];
        let pages: Vec<Vec<_>> = caches.iter().map(|kv| (0..heads).map(|head| kv.head(0, head)).collect()).collect();
        let mut jobs = Vec::new();
        let scale = 1.0 / ((hidden / heads) as f32).sqrt();
        let mut rows = queries.chunks_exact(hidden / heads).zip(output.chunks_exact_mut(hidden / heads));
        for (kv, pages) in caches.iter().zip(&pages) {
            let first = jobs.len();
            let length = kv.tokens().len();
            jobs.resize_with(first + heads, Vec::new);
            for (index, (values, result)) in rows.by_ref().take(length * heads).enumerate() {
                let head = index % heads;
                jobs[first + head].push(Query { values, pages: &pages[head], sees: 0..length, result });
            }
        }
        in_parallel(jobs.into_iter(), |mut queries| attend(Instructions::chosen(), &mut queries, scale));
        output
    }

    fn add_and_normalise(&self, state: &mut [f32], change: &[f32], Norm(weights, biases): &Norm) {
        add(state, change, 1.0);
        for row in state.chunks_exact_mut(weights.len()) {
            let mean = row.iter().sum::<f32>() / row.len() as f32;
            row.iter_mut().for_each(|value| *value -= mean);
            normalise(row, weights, self.shape.layer_norm_eps);
            add(row, biases, 1.0);
        }
    }
}
