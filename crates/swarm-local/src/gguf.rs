//! A GGUF file: its metadata, its tensors' places, and llama.cpp's names for them.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use candle_core::quantized::GgmlDType;
use candle_core::quantized::gguf_file::{Content, TensorInfo, Value};
use serde_json::Value as Json;
use swarm_models::Fault;

use crate::error::{AtPath, unusable};

/// The parts of a tensor's name in `transformers`, and in llama.cpp.
const NAMES: [(&str, &str); 19] = [
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("lm_head", "output"),
    ("model.layers", "blk"),
    ("input_layernorm", "attn_norm"),
    ("post_attention_layernorm", "post_attention_norm"),
    ("pre_feedforward_layernorm", "ffn_norm"),
    ("post_feedforward_layernorm", "post_ffw_norm"),
    ("self_attn.qkv_proj", "attn_qkv"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("self_attn.q_norm", "attn_q_norm"),
    ("self_attn.k_norm", "attn_k_norm"),
    ("mlp.gate_up_proj", "ffn_up"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

pub(crate) struct Gguf {
    pub path: PathBuf,
    content: Content,
}

pub(crate) fn in_several_parts() -> Fault {
    unusable(
        "the embedded engine cannot run a GGUF file that is split into parts",
        "join them with `llama-gguf-split --merge`, or take a model in one file",
    )
}

impl Gguf {
    /// Reads no further than the tensors' places. The inner error says why the file, so far, has no whole header.
    pub fn header(path: &Path) -> Result<candle_core::Result<Self>, Fault> {
        let content = match Content::read(&mut BufReader::new(File::open(path).reading(path)?)) {
            Err(error) if error.to_string().contains("unknown dtype for tensor") => {
                return Err(unusable(
                    "the embedded engine cannot run the format of these weights, which is one such as IQ4_XS or MXFP4",
                    "take the model's Q4_K_M, Q5_K_M, Q6_K, Q8_0 or Q4_0 file, or serve this one with Ollama",
                ));
            }
            Err(error) => return Ok(Err(error)),
            Ok(content) => content,
        };
        let file = Self { path: path.into(), content };
        if file.get("split.count").as_u64() > Some(1) { Err(in_several_parts()) } else { Ok(Ok(file)) }
    }

    pub fn open(path: &Path) -> Result<Self, Fault> {
        let Self { content, .. } = Self::header(path)?.reading(path)?;
        let length = path.metadata().reading(path)?.len();
        let end =
            |tensor: &TensorInfo| content.tensor_data_offset.checked_add(tensor.offset)?.checked_add(bytes(tensor)?);
        if !content.tensor_infos.values().all(|tensor| end(tensor).is_some_and(|end| end <= length)) {
            return Err("it ends before its last tensor does").reading(path);
        }
        Ok(Self { path: path.into(), content })
    }

    /// Null if the file has no such key.
    pub fn get(&self, key: &str) -> Json {
        self.content.metadata.get(key).map_or(Json::Null, to_json)
    }

    /// By its name in `transformers`, which our own quantised copies keep, or by llama.cpp's for it.
    pub fn tensor(&self, name: &str) -> Option<&TensorInfo> {
        let tensors = &self.content.tensor_infos;
        tensors.get(name).or_else(|| {
            let theirs = NAMES.iter().fold(name.to_owned(), |name, (old, new)| name.replace(old, new));
            // Where only one norm stands between the two halves of a layer, llama.cpp names it after the second.
            tensors.get(&theirs).or_else(|| tensors.get(&theirs.replace("post_attention_norm", "ffn_norm")))
        })
    }

    pub fn tensors(&self) -> impl Iterator<Item = (&String, &TensorInfo)> {
        self.content.tensor_infos.iter()
    }

    pub fn rows(&self, name: &str) -> Option<usize> {
        self.tensor(name)?.shape.dims().first().copied()
    }

    /// A tensor's bytes, which the system reads in once for all processes.
    #[expect(unsafe_code, reason = "mapping a file has no safe form")]
    pub fn map(&self, tensor: &TensorInfo) -> io::Result<memmap2::Mmap> {
        let mut options = memmap2::MmapOptions::new();
        options
            .offset(self.content.tensor_data_offset + tensor.offset)
            .len(bytes(tensor).unwrap_or(0) as usize)
            .populate();
        // SAFETY: only the store's own copies are mapped, and it never changes a file that has its final name.
        unsafe { options.map(&File::open(&self.path)?) }
    }

    /// A tensor's bytes. Each reader is independent, so that several threads can load at once.
    pub fn reader(&self, tensor: &TensorInfo) -> io::Result<impl Read + use<>> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.content.tensor_data_offset + tensor.offset))?;
        Ok(file.take(bytes(tensor).unwrap_or(0)))
    }
}

fn bytes(tensor: &TensorInfo) -> Option<u64> {
    bytes_of(tensor.ggml_dtype, tensor.shape.dims())
}

pub(crate) fn bytes_of(kind: GgmlDType, shape: &[usize]) -> Option<u64> {
    let count = shape.iter().try_fold(1usize, |count, size| count.checked_mul(*size))?;
    (count / kind.block_size())
        .checked_mul(kind.type_size())
        .map(|bytes| bytes as u64)
        .filter(|_| count.is_multiple_of(kind.block_size()))
}

fn to_json(value: &Value) -> Json {
    match value {
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_json).collect(),
        Value::Bool(truth) => (*truth).into(),
        Value::F32(number) => (*number).into(),
        Value::F64(number) => (*number).into(),
        Value::I32(number) => (*number).into(),
        Value::I64(number) => (*number).into(),
        other => other.to_u64().ok().into(),
    }
}
