//! A model's shape, as its `config.json` gives it.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use swarm_models::Fault;

use crate::error::{AtPath, read_json, unusable};

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Config {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    pub vocab_size: usize,
    pub max_position_embeddings: usize,
    pub rms_norm_eps: f32,
    rope_theta: Option<f32>,
    #[serde(default)]
    rope_scaling: Value,
    #[serde(default)]
    rope_parameters: Value,
    #[serde(default)]
    pub eos_token_id: Value,
}

impl Config {
    pub fn load(folder: &Path) -> Result<Self, Fault> {
        let path = folder.join("config.json");
        let json: Value = read_json(&path)?;
        let unsupported = |what: String| {
            unusable(format!("the embedded engine cannot run {what}"), "serve this model with Ollama instead")
        };
        if json["model_type"] != "llama" {
            return Err(unsupported(format!("the architecture {}; it runs \"llama\"", json["model_type"])));
        }
        let config: Self = serde_json::from_value(json).reading(&path)?;
        let rope = config.rope();
        if let Some(kind) = rope.get("rope_type").or(rope.get("type")).filter(|kind| *kind != "default") {
            return Err(unsupported(format!("the position scaling {kind}")));
        }
        let sizes = [config.hidden_size, config.intermediate_size, config.num_attention_heads, config.kv_heads()];
        if sizes.contains(&0)
            || !config.num_attention_heads.is_multiple_of(config.kv_heads())
            || config.head_size() == 0
            || !config.head_size().is_multiple_of(crate::kernel::LANES)
        {
            return Err(unsupported(format!("the sizes in {}", path.display())));
        }
        Ok(config)
    }

    pub fn kv_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub fn head_size(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    fn rope(&self) -> &Value {
        if self.rope_parameters.is_object() { &self.rope_parameters } else { &self.rope_scaling }
    }

    /// The angle by which each pair of a head's values turns from one position to the next.
    pub fn frequencies(&self) -> Vec<f32> {
        let theta =
            self.rope()["rope_theta"].as_f64().map(|theta| theta as f32).or(self.rope_theta).unwrap_or(10_000.0);
        let size = self.head_size();
        (0..size / 2).map(|pair| 1.0 / theta.powf((2 * pair) as f32 / size as f32)).collect()
    }
}
