//! A chat model's shape, from its `config.json` or from the metadata of its GGUF file.

use std::f32::consts::TAU;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use swarm_models::Fault;

use crate::error::{AtPath, read_json, unusable};
use crate::gguf::Gguf;

const FAMILIES: [&str; 4] = ["llama", "mistral", "qwen2", "qwen3"];
/// No real model comes near it, and sums of sizes below it cannot overflow.
const LARGEST_SIZE: usize = 1 << 24;

/// The fields have their names in `config.json`.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Config {
    model_type: String,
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
    sliding_window: Option<usize>,
    #[serde(default)]
    use_sliding_window: bool,
    #[serde(default)]
    tie_word_embeddings: bool,
    #[serde(default)]
    pub eos_token_id: Value,
    /// Whether the values of a head that turn together are neighbours, and not half a head apart.
    #[serde(skip)]
    pub turns_neighbours: bool,
}

fn unsupported(what: impl std::fmt::Display) -> Fault {
    unusable(format!("the embedded engine cannot run {what}"), "serve this model with Ollama instead")
}

impl Config {
    pub fn load(folder: &Path) -> Result<Self, Fault> {
        let path = folder.join("config.json");
        Self::from_json(read_json(&path)?, &path)
    }

    pub fn of_gguf(file: &Gguf) -> Result<Self, Fault> {
        let family = file.get("general.architecture");
        let own = |key: &str| file.get(&format!("{}.{key}", family.as_str().unwrap_or_default()));
        let scaling = own("rope.scaling.type");
        let json = json!({
            "model_type": family,
            "hidden_size": own("embedding_length"),
            "intermediate_size": own("feed_forward_length"),
            "num_hidden_layers": own("block_count"),
            "num_attention_heads": own("attention.head_count"),
            "num_key_value_heads": own("attention.head_count_kv"),
            "head_dim": own("attention.key_length"),
            "vocab_size": file.rows("token_embd.weight"),
            "max_position_embeddings": own("context_length"),
            "rms_norm_eps": own("attention.layer_norm_rms_epsilon"),
            "rope_theta": own("rope.freq_base"),
            "rope_scaling": (scaling.is_string() && scaling != "none").then(|| json!({"type": scaling, "factor": own("rope.scaling.factor")})),
            "num_local_experts": own("expert_count"),
        });
        Ok(Self { turns_neighbours: family == "llama", ..Self::from_json(json, &file.path)? })
    }

    fn from_json(json: Value, path: &Path) -> Result<Self, Fault> {
        if !FAMILIES.iter().any(|family| json["model_type"] == *family) {
            return Err(unsupported(format_args!(
                "the architecture {}; it runs {}",
                json["model_type"],
                FAMILIES.join(", ")
            )));
        }
        if json["num_local_experts"].as_u64() > Some(1) {
            return Err(unsupported("a mixture of experts"));
        }
        if json.get("quantization_config").is_some_and(Value::is_object) {
            return Err(unsupported("safetensors that are already quantised"));
        }
        if let Some(other) = json["hidden_act"].as_str().filter(|name| *name != "silu") {
            return Err(unsupported(format_args!("the activation \"{other}\"")));
        }
        let config: Self = serde_json::from_value(json).reading(path)?;
        if !["default", "linear", "llama3"].contains(&config.scaling()) {
            return Err(unsupported(format_args!("the position scaling \"{}\"", config.scaling())));
        }
        if config.use_sliding_window {
            return Err(unsupported("a sliding window in only some layers"));
        }
        let sizes = [
            config.hidden_size,
            config.intermediate_size,
            config.num_hidden_layers,
            config.vocab_size,
            config.num_attention_heads,
            config.kv_heads(),
        ];
        if !sizes.iter().all(|size| (1..LARGEST_SIZE).contains(size))
            || !config.num_attention_heads.is_multiple_of(config.kv_heads())
            || !(1..LARGEST_SIZE).contains(&config.head_size())
            || !config.head_size().is_multiple_of(crate::kernel::LANES)
        {
            return Err(unsupported(format_args!("the sizes in {}", path.display())));
        }
        Ok(config)
    }

    pub fn kv_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub fn head_size(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    /// How far back a token sees, itself included.
    pub fn sight(&self) -> usize {
        self.sliding_window.filter(|window| self.model_type == "mistral" && *window > 0).unwrap_or(usize::MAX)
    }

    /// About how many weights it has.
    pub fn parameters(&self) -> f64 {
        let attention = 2.0 * (self.num_attention_heads + self.kv_heads()) as f64 * self.head_size() as f64;
        let blocks = self.num_hidden_layers as f64 * (attention + 3.0 * self.intermediate_size as f64);
        self.hidden_size as f64 * (blocks + self.vocab_size as f64 * if self.tie_word_embeddings { 1.0 } else { 2.0 })
    }

    fn rope(&self) -> &Value {
        if self.rope_parameters.is_object() { &self.rope_parameters } else { &self.rope_scaling }
    }

    fn scaling(&self) -> &str {
        self.rope()["rope_type"].as_str().or(self.rope()["type"].as_str()).unwrap_or("default")
    }

    /// The angle by which each pair of a head's values turns from one position to the next.
    pub fn frequencies(&self) -> Vec<f32> {
        let number = |key: &str| self.rope()[key].as_f64().map(|number| number as f32);
        let theta = number("rope_theta").or(self.rope_theta).unwrap_or(10_000.0);
        let size = self.head_size();
        let [factor, low, high, window] =
            ["factor", "low_freq_factor", "high_freq_factor", "original_max_position_embeddings"]
                .map(|key| number(key).unwrap_or(1.0));
        let scaled = |frequency: f32| match self.scaling() {
            "linear" => frequency / factor,
            // Slow turns are stretched, fast ones are kept, and those between are blended.
            "llama3" => {
                let kept = ((window * frequency / TAU - low) / (high - low)).clamp(0.0, 1.0);
                frequency * (kept + (1.0 - kept) / factor)
            }
            _ => frequency,
        };
        (0..size / 2).map(|pair| scaled(1.0 / theta.powf((2 * pair) as f32 / size as f32))).collect()
    }
}
