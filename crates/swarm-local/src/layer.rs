//! The weights of one layer of a chat model.

use swarm_models::Fault;

use crate::config::Config;
use crate::kernel::{Linear, Matrix};
use crate::weights::Weights;

pub(crate) struct Layer {
    pub attention: Half,
    pub feed: Half,
    /// Some models normalise each head of the queries and of the keys.
    pub head_norms: [Option<Vec<f32>>; 2],
}

/// What stands round attention, or round the gates.
pub(crate) struct Half {
    pub input_norm: Vec<f32>,
    /// Together they give queries, keys and values, or gates and values.
    pub inputs: Vec<Linear>,
    pub output: Linear,
    pub output_norm: Option<Vec<f32>>,
}

/// A norm's weights as they are used.
pub(crate) fn load_norm(config: &Config, weights: &Weights, name: &str, length: usize) -> Result<Vec<f32>, Fault> {
    let lacking = if config.family.norms_lack_one && !config.is_converted { 1.0 } else { 0.0 };
    Ok(weights.vector(name, length)?.into_iter().map(|weight| weight + lacking).collect())
}

impl Layer {
    pub fn load(config: &Config, weights: &Weights, number: usize) -> Result<Self, Fault> {
        let hidden = config.hidden_size;
        let inner = config.intermediate_size;
        let queries = config.num_attention_heads * config.head_size();
        let keys = config.kv_heads() * config.head_size();
        let family = config.family;

        let name = |part: &str, kind: &str| format!("model.layers.{number}.{part}.{kind}");
        let linear = |part, rows, width| {
            let matrix = weights.matrix(&name(part, "weight"), rows, width)?;
            Ok::<_, Fault>(Linear(matrix, weights.optional(&name(part, "bias"), rows)?))
        };
        let inputs = |joined, parts: &[(&'static str, usize)]| match family.has_joined_matrices {
            true => Ok(vec![linear(joined, parts.iter().map(|(_, rows)| rows).sum(), hidden)?]),
            false => parts.iter().map(|(part, rows)| linear(part, *rows, hidden)).collect::<Result<_, Fault>>(),
        };
        let norm = |part| load_norm(config, weights, &name(part, "weight"), hidden);
        let output_norm = |part| family.normalises_outputs.then(|| norm(part)).transpose();
        let head_norm = |part| {
            let name = name(part, "weight");
            weights.has(&name).then(|| load_norm(config, weights, &name, config.head_size())).transpose()
        };

        let projections = [("self_attn.q_proj", queries), ("self_attn.k_proj", keys), ("self_attn.v_proj", keys)];
        let attention = Half {
            input_norm: norm("input_layernorm")?,
            inputs: inputs("self_attn.qkv_proj", &projections)?,
            output: linear("self_attn.o_proj", hidden, queries)?,
            output_norm: output_norm("post_attention_layernorm")?,
        };
        let feed_norm =
            if family.normalises_outputs { "pre_feedforward_layernorm" } else { "post_attention_layernorm" };
        let feed = Half {
            input_norm: norm(feed_norm)?,
            inputs: inputs("mlp.gate_up_proj", &[("mlp.gate_proj", inner), ("mlp.up_proj", inner)])?,
            output: linear("mlp.down_proj", hidden, inner)?,
            output_norm: output_norm("post_feedforward_layernorm")?,
        };
        Ok(Self { attention, feed, head_norms: [head_norm("self_attn.q_norm")?, head_norm("self_attn.k_norm")?] })
    }

    pub fn matrices(&mut self) -> impl Iterator<Item = &mut Matrix> {
        let halves = [&mut self.attention, &mut self.feed].into_iter();
        halves.flat_map(|half| half.inputs.iter_mut().chain([&mut half.output])).map(|linear| &mut linear.0)
    }
}
