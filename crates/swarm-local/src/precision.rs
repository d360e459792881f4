//! How many bits a model's weights are kept at.

use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{DType, Device, Tensor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// What `quantize` says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    /// 32-bit floats, which are several times slower and larger.
    Full,
    /// As good as the original, within a percent or two of its perplexity.
    EightBits,
    /// Smaller and faster, and less exact.
    FourBits,
}

impl<'de> Deserialize<'de> for Precision {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Bool(false) => Ok(Self::Full),
            Value::Bool(true) => Ok(Self::EightBits),
            Value::String(name) if name.eq_ignore_ascii_case("q8") => Ok(Self::EightBits),
            Value::String(name) if name.eq_ignore_ascii_case("q4") => Ok(Self::FourBits),
            other => Err(serde::de::Error::custom(format!("`quantize` is q8, q4, true or false, and not {other}"))),
        }
    }
}

impl Precision {
    /// The name of a model's quantised copy.
    pub(crate) fn file(self) -> Option<&'static str> {
        match self {
            Self::Full => None,
            Self::EightBits => Some("q8_0.gguf"),
            Self::FourBits => Some("q4.gguf"),
        }
    }

    /// The format for a tensor of this name, by `transformers` or by llama.cpp, and this shape.
    pub(crate) fn kind_for(self, name: &str, shape: &[usize]) -> GgmlDType {
        // Errors in these go straight into the choice of a token.
        let is_for_tokens = ["model.embed_tokens.", "lm_head.", "token_embd.", "output."];
        let preferred: &[GgmlDType] = match self {
            Self::Full => &[],
            Self::EightBits => &[GgmlDType::Q8_0],
            Self::FourBits if is_for_tokens.iter().any(|start| name.starts_with(start)) => {
                &[GgmlDType::Q6K, GgmlDType::Q8_0]
            }
            Self::FourBits => &[GgmlDType::Q4K, GgmlDType::Q4_0],
        };
        let fits = |kind: &&GgmlDType| matches!(shape, [_, width] if width.is_multiple_of(kind.block_size()));
        preferred.iter().find(fits).copied().unwrap_or(GgmlDType::F32)
    }

    /// About what a weight takes.
    pub(crate) fn bytes_a_weight(self) -> f64 {
        match self {
            Self::Full => 4.0,
            Self::EightBits => 34.0 / 32.0,
            Self::FourBits => 20.0 / 32.0,
        }
    }
}

/// Whole rows of floats, as a file would have them in another format.
pub(crate) fn quantise_rows(floats: &[u8], from: DType, to: GgmlDType) -> candle_core::Result<Vec<u8>> {
    let tensor = Tensor::from_raw_buffer(floats, from, &[floats.len() / from.size_in_bytes().max(1)], &Device::Cpu)?;
    Ok(QTensor::quantize(&tensor, to)?.data()?.into_owned())
}
