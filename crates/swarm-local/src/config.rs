//! A chat model's shape, from its `config.json` or from the metadata of its GGUF file.

use std::ops::Deref;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use swarm_kernels::{Activation, LINE};
use swarm_models::Fault;

use crate::error::{AtPath, read_json, unusable};
use crate::family::{FAMILIES, Family, Window};
use crate::gguf::Gguf;

/// No real model comes near it, and sums of sizes below it cannot overflow.
const LARGEST_SIZE: usize = 1 << 24;
/// The largest Gemma 3 scales its attention in another way, which its GGUF file does not say.
const LAYERS_OF_THE_LARGEST_GEMMA: u64 = 62;

#[derive(Debug, Clone)]
pub(crate) struct Config {
    pub family: &'static Family,
    /// Whether llama.cpp's converter has been at its weights.
    pub is_converted: bool,
    written: Written,
}

/// The fields have their names in `config.json`.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Written {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    pub vocab_size: usize,
    pub rms_norm_eps: f32,
    tie_word_embeddings: Option<bool>,
    #[serde(default)]
    pub eos_token_id: Value,

    pub max_position_embeddings: usize,
    original_max_position_embeddings: Option<usize>,
    rope_theta: Option<f32>,
    rope_local_base_freq: Option<f32>,
    partial_rotary_factor: Option<f32>,
    #[serde(default)]
    rope_scaling: Value,
    #[serde(default)]
    rope_parameters: Value,
    /// One for each layer that has a rotary embedding, and zero for the others.
    no_rope_layers: Option<Vec<u8>>,
    no_rope_layer_interval: Option<usize>,

    sliding_window: Option<usize>,
    sliding_window_pattern: Option<usize>,
    layer_types: Option<Vec<String>>,

    query_pre_attn_scalar: Option<f32>,
    attention_multiplier: Option<f32>,
    embedding_multiplier: Option<f32>,
    pub residual_multiplier: Option<f32>,
    /// What the logits are divided by.
    pub logits_scaling: Option<f32>,
}

impl Deref for Config {
    type Target = Written;

    fn deref(&self) -> &Written {
        &self.written
    }
}

fn unsupported(what: impl std::fmt::Display) -> Fault {
    unusable(format!("the embedded engine cannot run {what}"), "serve this model with Ollama instead")
}

fn find_family(name: &Value, name_of: fn(&Family) -> &'static str) -> Result<&'static Family, Fault> {
    FAMILIES.iter().find(|family| name == name_of(family)).ok_or_else(|| {
        let mut known: Vec<_> = FAMILIES.iter().map(name_of).collect();
        known.dedup();
        unsupported(format_args!("the architecture {name}; it runs {}", known.join(", ")))
    })
}

/// Refuses what would otherwise be passed over in silence.
fn check_features(json: &Value, family: &Family) -> Result<(), Fault> {
    if json["num_local_experts"].as_u64() > Some(1) {
        return Err(unsupported("a mixture of experts"));
    }
    if json["quantization_config"].is_object() {
        return Err(unsupported("safetensors that are already quantised"));
    }
    let own_activation = match family.activation {
        Activation::Silu => "silu",
        Activation::Gelu => "gelu_pytorch_tanh",
    };
    let activation = json["hidden_activation"].as_str().or(json["hidden_act"].as_str());
    if let Some(other) = activation.filter(|name| *name != own_activation) {
        return Err(unsupported(format_args!("the activation \"{other}\"")));
    }
    if ["attn_logit_softcapping", "final_logit_softcapping"].iter().any(|key| json[key].as_f64() > Some(0.0)) {
        return Err(unsupported("logits with a soft cap"));
    }
    if json["use_sliding_window"] == true {
        return Err(unsupported("this architecture with a sliding window"));
    }
    Ok(())
}

impl Config {
    pub fn load(folder: &Path) -> Result<Self, Fault> {
        let path = folder.join("config.json");
        let json: Value = read_json(&path)?;
        let family = find_family(&json["model_type"], |family| family.name)?;
        Self::from_json(json, family, &path)
    }

    pub fn of_gguf(file: &Gguf) -> Result<Self, Fault> {
        let family = find_family(&file.get("general.architecture"), |family| family.name_in_gguf)?;
        let own = |key: &str| file.get(&format!("{}.{key}", family.name_in_gguf));
        let unless_zero = |key: &str| own(key).as_f64().filter(|number| *number != 0.0);
        let ratio = |above: &str, below: &str| Some(unless_zero(above)? / unless_zero(below)?);
        if !own("vision.block_count").is_null() || own("rope.scaling.finetuned") == false && family.name == "granite" {
            return Err(unsupported("this variant of its architecture"));
        }
        let scaling = match own("rope.scaling.type") {
            _ if file.tensor("rope_factors_short.weight").is_some() => {
                json!({"type": "longrope", "attention_factor": own("rope.scaling.attn_factor").as_f64().unwrap_or(1.0)})
            }
            Value::String(kind) if kind != "none" => json!({"type": kind, "factor": own("rope.scaling.factor")}),
            _ => Value::Null,
        };
        let head_size = unless_zero("attention.key_length").or(ratio("embedding_length", "attention.head_count"));
        let has_windows = matches!(family.window, Window::ExceptEvery(_));
        let is_the_largest_gemma = has_windows && own("block_count") == LAYERS_OF_THE_LARGEST_GEMMA;
        let json = json!({
            "hidden_size": own("embedding_length"),
            "intermediate_size": own("feed_forward_length"),
            "num_hidden_layers": own("block_count"),
            "num_attention_heads": own("attention.head_count"),
            "num_key_value_heads": own("attention.head_count_kv"),
            "head_dim": own("attention.key_length"),
            "vocab_size": file.rows("token_embd.weight"),
            "rms_norm_eps": own("attention.layer_norm_rms_epsilon"),
            "max_position_embeddings": own("context_length"),
            "original_max_position_embeddings": own("rope.scaling.original_context_length"),
            "rope_theta": own("rope.freq_base"),
            "rope_local_base_freq": own("rope.freq_base_swa"),
            "partial_rotary_factor": unless_zero("rope.dimension_count").zip(head_size).map(|(turned, all)| turned / all),
            "rope_scaling": scaling,
            "sliding_window": has_windows.then(|| own("attention.sliding_window")),
            "sliding_window_pattern": own("attention.sliding_window_pattern"),
            "query_pre_attn_scalar": ratio("embedding_length", "attention.head_count").filter(|_| is_the_largest_gemma),
            "attention_multiplier": unless_zero("attention.scale"),
            "embedding_multiplier": unless_zero("embedding_scale"),
            "residual_multiplier": unless_zero("residual_scale"),
            "logits_scaling": unless_zero("logit_scale"),
            "num_local_experts": own("expert_count"),
            "final_logit_softcapping": own("final_logit_softcapping"),
        });
        Ok(Self { is_converted: true, ..Self::from_json(json, family, &file.path)? })
    }

    fn from_json(json: Value, family: &'static Family, path: &Path) -> Result<Self, Fault> {
        check_features(&json, family)?;
        let config = Self { family, is_converted: false, written: serde_json::from_value(json).reading(path)? };
        for rope in [config.rope(false), config.rope(true)] {
            if !["default", "linear", "llama3", "longrope"].contains(&rope.scaling()) {
                return Err(unsupported(format_args!("the position scaling \"{}\"", rope.scaling())));
            }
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
            || !config.head_size().is_multiple_of(LINE)
            || !(2..=config.head_size()).contains(&config.turned_size())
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

    /// How many of a head's values the rotary embedding turns.
    pub fn turned_size(&self) -> usize {
        let share = self.rope(false).number("partial_rotary_factor").or(self.partial_rotary_factor);
        (self.head_size() as f32 * share.unwrap_or(1.0) + 0.001) as usize
    }

    /// The longest text in tokens. Past its first length, a model with `longrope` would need all its keys turned anew.
    pub fn window(&self) -> usize {
        let rope = self.rope(false);
        let in_rope = rope.number("original_max_position_embeddings").map(|length| length as usize);
        let first = self.original_max_position_embeddings.or(in_rope).filter(|_| rope.scaling() == "longrope");
        first.unwrap_or(self.max_position_embeddings)
    }

    /// How far back a token sees in this layer, itself included, if there is a limit.
    pub fn sight(&self, layer: usize) -> Option<usize> {
        let has_window = match (self.family.window, self.layer_types.as_ref().and_then(|kinds| kinds.get(layer))) {
            (Window::Nowhere, _) => false,
            (Window::Everywhere, _) => true,
            (Window::ExceptEvery(_), Some(kind)) => kind == "sliding_attention",
            (Window::ExceptEvery(usual), None) => {
                !(layer + 1).is_multiple_of(self.sliding_window_pattern.unwrap_or(usual))
            }
        };
        self.sliding_window.filter(|window| has_window && *window > 0)
    }

    pub fn is_turned(&self, layer: usize) -> bool {
        let Some(usual) = self.family.unturned_every else { return true };
        let listed = self.no_rope_layers.as_ref().and_then(|layers| layers.get(layer));
        listed.map_or(!(layer + 1).is_multiple_of(self.no_rope_layer_interval.unwrap_or(usual)), |turns| *turns != 0)
    }

    /// Where only some layers have a window, those have a rotary embedding of their own.
    pub fn rope(&self, has_window: bool) -> Rope<'_> {
        let is_local = has_window && matches!(self.family.window, Window::ExceptEvery(_));
        let of_its_kind = &self.rope_parameters[if is_local { "sliding_attention" } else { "full_attention" }];
        if is_local {
            return Rope { settings: of_its_kind, theta: self.rope_local_base_freq };
        }
        let settings = [of_its_kind, &self.rope_parameters].into_iter().find(|settings| settings.is_object());
        Rope { settings: settings.unwrap_or(&self.rope_scaling), theta: self.rope_theta }
    }

    pub fn attention_scale(&self) -> f32 {
        let divisor = self.query_pre_attn_scalar.unwrap_or(self.head_size() as f32);
        self.attention_multiplier.unwrap_or(1.0 / divisor.sqrt())
    }

    pub fn embedding_scale(&self) -> f32 {
        let of_family = if self.family.scales_embeddings { (self.hidden_size as f32).sqrt() } else { 1.0 };
        self.embedding_multiplier.unwrap_or(of_family)
    }

    /// About how many weights it has.
    pub fn parameters(&self) -> f64 {
        let attention = 2.0 * (self.num_attention_heads + self.kv_heads()) as f64 * self.head_size() as f64;
        let blocks = self.num_hidden_layers as f64 * (attention + 3.0 * self.intermediate_size as f64);
        let is_tied = self.tie_word_embeddings.unwrap_or(self.family.ties_embeddings);
        self.hidden_size as f64 * (blocks + self.vocab_size as f64 * if is_tied { 1.0 } else { 2.0 })
    }
}

/// The settings of a rotary embedding.
#[derive(Clone, Copy)]
pub(crate) struct Rope<'a> {
    pub settings: &'a Value,
    theta: Option<f32>,
}

impl<'a> Rope<'a> {
    pub fn scaling(self) -> &'a str {
        self.settings["rope_type"].as_str().or(self.settings["type"].as_str()).unwrap_or("default")
    }

    pub fn number(self, key: &str) -> Option<f32> {
        self.settings[key].as_f64().map(|number| number as f32)
    }

    pub fn theta(self) -> f32 {
        self.number("rope_theta").or(self.theta).unwrap_or(10_000.0)
    }
}
