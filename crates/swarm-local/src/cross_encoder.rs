//! Scores a text against a query with a BERT model that reads both together.

use std::path::Path;

use serde_json::Value;
use swarm_models::Fault;

use crate::encoder::Encoder;
use crate::error::{failed, read_json, unusable};
use crate::kernel::Linear;
use crate::weights::Weights;

pub(crate) struct CrossEncoder {
    encoder: Encoder,
    pooler: Linear,
    classifier: Linear,
}

pub(crate) fn is_cross_encoder(folder: &Path) -> bool {
    let config = read_json::<Value>(&folder.join("config.json"));
    config.is_ok_and(|config| config["architectures"][0] == "BertForSequenceClassification")
}

impl CrossEncoder {
    pub fn load(folder: &Path, weights: &Weights) -> Result<Self, Fault> {
        let config: Value = read_json(&folder.join("config.json"))?;
        if config["id2label"].as_object().is_none_or(|labels| labels.len() != 1) {
            return Err(unusable("this model classifies texts, and gives no single score", "use `Rerank: local`"));
        }
        let encoder = Encoder::load(folder, weights, "bert.")?.with_first_token();
        let width = encoder.width();
        let linear = |name: &str, rows| {
            let biases = weights.vector(&format!("{name}.bias"), rows)?;
            Ok::<_, Fault>(Linear(weights.matrix(&format!("{name}.weight"), rows, width)?, Some(biases)))
        };
        Ok(Self { pooler: linear("bert.pooler.dense", width)?, classifier: linear("classifier", 1)?, encoder })
    }

    /// From 0 to 1 for each text. A pair is cut at the model's longest.
    pub fn scores(&self, query: &str, texts: &[String]) -> Result<Vec<f64>, Fault> {
        let states = self.encoder.encode(texts.iter().map(|text| (query, text.as_str()).into()))?.vectors;
        let score = |state: &Vec<f32>| {
            let pooled: Vec<f32> = self.pooler.apply(state, 1)?.into_iter().map(f32::tanh).collect();
            let logit = self.classifier.apply(&pooled, 1)?[0];
            Ok(1.0 / (1.0 + f64::from(-logit).exp()))
        };
        states.iter().map(score).collect::<candle_core::Result<_>>().map_err(failed)
    }
}
