//! The architectures that the engine runs, each by how it differs from Llama.
//!
//! What a model's own files tell is not here: biases, norms of heads, Granite's multipliers, and all sizes.

use swarm_kernels::Activation;

#[derive(Debug)]
pub(crate) struct Family {
    /// Its `model_type` in `config.json`.
    pub name: &'static str,
    pub name_in_gguf: &'static str,
    /// Whether llama.cpp's converter reorders its queries and keys, so that the values that turn together are neighbours.
    pub gguf_turns_neighbours: bool,
    pub activation: Activation,
    pub window: Window,
    /// The last of each so many layers has no rotary embedding, unless the configuration lists them.
    pub unturned_every: Option<usize>,
    /// Whether queries, keys and values have one matrix, and gates and their values another.
    pub has_joined_matrices: bool,
    /// Whether both halves of a layer have their output normalised too.
    pub normalises_outputs: bool,
    /// Whether its safetensors hold each norm's weights less one.
    pub norms_lack_one: bool,
    /// Whether embeddings are multiplied by the root of their width.
    pub scales_embeddings: bool,
    /// Whether the embedding also gives the logits, if the configuration does not say.
    pub ties_embeddings: bool,
    /// Whether its reasoning, which its template turns on and which takes minutes on a CPU, waits for `Think`.
    pub reasons_only_if_asked: bool,
}

/// Which layers see no further back than the configuration's `sliding_window`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Window {
    Nowhere,
    /// llama.cpp runs these with none.
    Everywhere,
    /// All but the last of each so many, unless the configuration says otherwise.
    ExceptEvery(usize),
}

const LLAMA: Family = Family {
    name: "llama",
    name_in_gguf: "llama",
    gguf_turns_neighbours: true,
    activation: Activation::Silu,
    window: Window::Nowhere,
    unturned_every: None,
    has_joined_matrices: false,
    normalises_outputs: false,
    norms_lack_one: false,
    scales_embeddings: false,
    ties_embeddings: false,
    reasons_only_if_asked: false,
};

pub(crate) static FAMILIES: [Family; 8] = [
    LLAMA,
    Family { name: "mistral", window: Window::Everywhere, ..LLAMA },
    Family { name: "qwen2", name_in_gguf: "qwen2", gguf_turns_neighbours: false, ..LLAMA },
    Family { name: "qwen3", name_in_gguf: "qwen3", gguf_turns_neighbours: false, ..LLAMA },
    Family {
        name: "smollm3",
        name_in_gguf: "smollm3",
        unturned_every: Some(4),
        ties_embeddings: true,
        reasons_only_if_asked: true,
        ..LLAMA
    },
    Family { name: "granite", name_in_gguf: "granite", ..LLAMA },
    Family {
        name: "gemma3_text",
        name_in_gguf: "gemma3",
        gguf_turns_neighbours: false,
        activation: Activation::Gelu,
        window: Window::ExceptEvery(6),
        normalises_outputs: true,
        norms_lack_one: true,
        scales_embeddings: true,
        ties_embeddings: true,
        ..LLAMA
    },
    Family {
        name: "phi3",
        name_in_gguf: "phi3",
        gguf_turns_neighbours: false,
        window: Window::Everywhere,
        has_joined_matrices: true,
        ..LLAMA
    },
];
