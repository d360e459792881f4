//! The forward pass of a chat model on the CPU, over a batch of sequences at any positions.

use swarm_kernels::{Instructions, MOST_TOGETHER, Query, add, attend, normalise};
use swarm_models::Fault;

use crate::backend::{Backend, Cache, Piece};
use crate::config::Config;
use crate::error::failed;
use crate::kernel::{Matrix, apply_all, in_parallel, on_own_threads};
use crate::kv::{Kv, Shape};
use crate::layer::{Half, Layer, load_norm};
use crate::memory;
use crate::rotation::{Rotation, Turns};
use crate::weights::Weights;

/// The tokens whose queries make one job of attention.
const TOKENS_PER_JOB: usize = 24;

pub(crate) struct Network {
    pub config: Config,
    embedding: Matrix,
    layers: Vec<Layer>,
    norm: Vec<f32>,
    /// None when the model uses its embedding for this too.
    output: Option<Matrix>,
    /// That of the layers that see everything, and that of the layers with a window.
    rotations: [Rotation; 2],
    /// Whether all its products are those of our own kernels.
    is_packed: bool,
}

/// Where a token of a step belongs.
struct Place {
    piece: usize,
    position: usize,
    /// For each of the network's rotations.
    turns: [Turns; 2],
}

impl Network {
    pub fn load(config: Config, weights: &Weights) -> Result<Self, Fault> {
        let (vocabulary, hidden) = (config.vocab_size, config.hidden_size);
        let mut layers = on_own_threads(0..config.num_hidden_layers, |number| Layer::load(&config, weights, number))?;
        let embedding = weights.matrix("model.embed_tokens.weight", vocabulary, hidden)?;
        let output = weights.has("lm_head.weight").then(|| weights.matrix("lm_head.weight", vocabulary, hidden));
        let output = output.transpose()?;
        let is_packed = layers.iter_mut().flat_map(Layer::matrices).all(|matrix| matrix.packed().is_some())
            && output.as_ref().unwrap_or(&embedding).packed().is_some();
        Ok(Self {
            embedding,
            layers,
            norm: load_norm(&config, weights, "model.norm.weight", hidden)?,
            output,
            rotations: [Rotation::load(&config, false, weights)?, Rotation::load(&config, true, weights)?],
            is_packed,
            config,
        })
    }

    /// Beside quantised weights, what 16 bits lose is too little to measure.
    fn shape_of_cache(&self) -> Shape {
        let (heads, head_size) = (self.config.kv_heads(), self.config.head_size());
        Shape { layers: self.layers.len(), heads, head_size, is_halved: self.is_packed }
    }

    fn forward(&self, pieces: &mut [Piece<'_, Kv>]) -> candle_core::Result<Vec<f32>> {
        let tokens: Vec<u32> = pieces.iter().flat_map(|piece| piece.tokens).copied().collect();
        let mut places = Vec::new();
        let mut wanted = Vec::new();
        for (index, piece) in pieces.iter_mut().enumerate() {
            for position in (piece.cache.tokens().len()..).take(piece.tokens.len()) {
                let turns = self.rotations.each_ref().map(|rotation| rotation.turns_at(position));
                places.push(Place { piece: index, position, turns });
            }
            wanted.extend(places.len() - piece.outputs..places.len());
            piece.cache.extend(piece.tokens);
        }

        let mut state = self.embedding.rows(&tokens)?;
        scale(&mut state, self.config.embedding_scale());
        for (number, layer) in self.layers.iter().enumerate() {
            let mut projected = self.project(&layer.attention, &state)?;
            self.fill_caches(number, pieces, &places, &mut projected);
            self.add_output(&layer.attention, &self.attend(number, pieces, &places, &projected), &mut state)?;
            let gated = self.gate(&self.project(&layer.feed, &state)?);
            self.add_output(&layer.feed, &gated, &mut state)?;
        }

        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let hidden = self.config.hidden_size;
        let mut last: Vec<f32> = wanted.iter().flat_map(|row| &state[row * hidden..][..hidden]).copied().collect();
        normalise(&mut last, &self.norm, self.config.rms_norm_eps);
        scale(&mut last, 1.0 / self.config.logits_scaling.unwrap_or(1.0));
        self.output.as_ref().unwrap_or(&self.embedding).apply(&last, wanted.len())
    }

    fn project(&self, half: &Half, state: &[f32]) -> candle_core::Result<Vec<f32>> {
        let mut input = state.to_vec();
        normalise(&mut input, &half.input_norm, self.config.rms_norm_eps);
        apply_all(&half.inputs, &input, state.len() / self.config.hidden_size)
    }

    fn add_output(&self, half: &Half, inner: &[f32], state: &mut [f32]) -> candle_core::Result<()> {
        let mut output = half.output.apply(inner, state.len() / self.config.hidden_size)?;
        if let Some(norm) = &half.output_norm {
            normalise(&mut output, norm, self.config.rms_norm_eps);
        }
        add(state, &output, self.config.residual_multiplier.unwrap_or(1.0));
        Ok(())
    }

    /// `projected` has each token's gates, and then their values.
    fn gate(&self, projected: &[f32]) -> Vec<f32> {
        let inner = self.config.intermediate_size;
        let mut gated = vec![0.0; projected.len() / 2];
        in_parallel(projected.chunks_exact(2 * inner).zip(gated.chunks_exact_mut(inner)), |(token, gated)| {
            self.config.family.activation.gate(&token[..inner], &token[inner..], gated);
        });
        gated
    }

    /// `projected` has each token's queries, keys and values. The first two are made ready for attention.
    fn fill_caches(&self, layer: usize, pieces: &mut [Piece<'_, Kv>], places: &[Place], projected: &mut [f32]) {
        let config = &self.config;
        let rotation = config.is_turned(layer).then(|| usize::from(config.sight(layer).is_some()));
        for (place, token) in places.iter().zip(projected.chunks_exact_mut(projected.len() / places.len())) {
            let (queries, rest) = token.split_at_mut(config.num_attention_heads * config.head_size());
            let (keys, values) = rest.split_at_mut(rest.len() / 2);
            for (heads, norm) in [queries, &mut *keys].into_iter().zip(&self.layers[layer].head_norms) {
                if let Some(norm) = norm {
                    normalise(heads, norm, config.rms_norm_eps);
                }
                if let Some(rotation) = rotation {
                    self.rotations[rotation].apply(heads, &place.turns[rotation]);
                }
            }
            pieces[place.piece].cache.write(layer, place.position, keys, values);
        }
    }

    fn attend(&self, layer: usize, pieces: &[Piece<'_, Kv>], places: &[Place], projected: &[f32]) -> Vec<f32> {
        let size = self.config.head_size();
        let heads = self.config.num_attention_heads;
        let kv_heads = self.config.kv_heads();
        let sight = self.config.sight(layer).unwrap_or(usize::MAX);
        let scale = self.config.attention_scale();

        let caches = pieces.iter().map(|piece| &*piece.cache);
        let pages: Vec<Vec<_>> =
            caches.map(|cache| (0..kv_heads).map(|head| cache.head(layer, head)).collect()).collect();
        let mut output = vec![0.0; places.len() * heads * size];
        let mut tokens = projected.chunks_exact(projected.len() / places.len()).zip(output.chunks_mut(heads * size));
        // Jobs are ordered by head, so that pages which sequences share are still in the processor's cache.
        let mut jobs: Vec<Vec<Vec<Query<'_>>>> = (0..kv_heads).map(|_| Vec::new()).collect();
        let of_each_piece = places.chunk_by(|one, other| one.piece == other.piece);
        for neighbours in of_each_piece.flat_map(|places| places.chunks(TOKENS_PER_JOB)) {
            let mut own: Vec<_> = (0..kv_heads).map(|_| Vec::new()).collect();
            for (place, (queries, results)) in neighbours.iter().zip(&mut tokens) {
                let sees = (place.position + 1).saturating_sub(sight)..place.position + 1;
                for (head, (values, result)) in queries.chunks(size).zip(results.chunks_mut(size)).enumerate() {
                    let kv_head = head / (heads / kv_heads);
                    own[kv_head].push(Query {
                        values,
                        pages: &pages[place.piece][kv_head],
                        sees: sees.clone(),
                        result,
                    });
                }
            }
            for (jobs, queries) in jobs.iter_mut().zip(own) {
                // Sequences that write a token each are joined, so that the start which they share is loaded once.
                match jobs.last_mut().filter(|last| last.len() + queries.len() <= MOST_TOGETHER) {
                    Some(last) => last.extend(queries),
                    None => jobs.push(queries),
                }
            }
        }
        in_parallel(jobs.into_iter().flatten(), |mut queries| attend(Instructions::chosen(), &mut queries, scale));
        output
    }
}

fn scale(values: &mut [f32], factor: f32) {
    values.iter_mut().for_each(|value| *value *= factor);
}

impl Backend for Network {
    type Cache = Kv;

    fn vocabulary(&self) -> usize {
        self.config.vocab_size
    }

    fn new_cache(&self) -> Kv {
        Kv::new(self.shape_of_cache())
    }

    fn room(&self) -> usize {
        memory::available().map_or(usize::MAX, |free| (free / 4 * 3) as usize / self.shape_of_cache().bytes_a_token())
    }

    fn is_exact(&self) -> bool {
        self.is_packed
    }

    fn step(&self, pieces: &mut [Piece<'_, Kv>]) -> Result<Vec<f32>, Fault> {
        self.forward(pieces).map_err(failed)
    }

    fn settle(&mut self) {
        let for_logits = self.output.as_mut().unwrap_or(&mut self.embedding);
        in_parallel(self.layers.iter_mut().flat_map(Layer::matrices).chain([for_logits]), Matrix::settle);
    }
}
