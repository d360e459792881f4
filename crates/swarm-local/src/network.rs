//! The forward pass of a Llama, Mistral or Qwen transformer, over a batch of sequences at any positions.

use swarm_models::Fault;

use crate::config::Config;
use crate::kernel::{self, Linear, Matrix, Queries};
use crate::kv::Kv;
use crate::weights::Weights;

/// The tokens whose queries make one job of attention.
const TOKENS_PER_JOB: usize = 16;

pub(crate) struct Network {
    pub config: Config,
    embedding: Matrix,
    blocks: Vec<Block>,
    norm: Vec<f32>,
    /// None when the model uses its embedding for this too.
    output: Option<Matrix>,
    frequencies: Vec<f32>,
}

struct Block {
    attention_norm: Vec<f32>,
    query: Linear,
    key: Linear,
    value: Linear,
    /// Qwen 3 normalises each head of the queries and of the keys.
    head_norms: [Option<Vec<f32>>; 2],
    attention_output: Linear,
    feed_norm: Vec<f32>,
    gate: Linear,
    up: Linear,
    down: Linear,
}

/// One sequence's share of a step.
pub(crate) struct Piece<'a> {
    pub kv: &'a mut Kv,
    /// At least one token, to follow those in `kv`.
    pub tokens: &'a [u32],
    /// For how many of the last tokens logits are wanted.
    pub outputs: usize,
}

impl Network {
    pub fn load(config: Config, weights: &Weights) -> Result<Self, Fault> {
        let hidden = config.hidden_size;
        let inner = config.intermediate_size;
        let vocabulary = config.vocab_size;
        let queries = config.num_attention_heads * config.head_size();
        let keys = config.kv_heads() * config.head_size();
        let block = |layer: usize| {
            let name = |part: &str, kind: &str| format!("model.layers.{layer}.{part}.{kind}");
            let linear = |part, rows, width| {
                Ok::<_, Fault>(Linear(
                    weights.matrix(&name(part, "weight"), rows, width)?,
                    weights.optional(&name(part, "bias"), rows)?,
                ))
            };
            let head_norm = |part| weights.optional(&name(part, "weight"), config.head_size());
            Ok(Block {
                attention_norm: weights.vector(&name("input_layernorm", "weight"), hidden)?,
                query: linear("self_attn.q_proj", queries, hidden)?,
                key: linear("self_attn.k_proj", keys, hidden)?,
                value: linear("self_attn.v_proj", keys, hidden)?,
                head_norms: [head_norm("self_attn.q_norm")?, head_norm("self_attn.k_norm")?],
                attention_output: linear("self_attn.o_proj", hidden, queries)?,
                feed_norm: weights.vector(&name("post_attention_layernorm", "weight"), hidden)?,
                gate: linear("mlp.gate_proj", inner, hidden)?,
                up: linear("mlp.up_proj", inner, hidden)?,
                down: linear("mlp.down_proj", hidden, inner)?,
            })
        };
        // On threads of their own, since candle's pool cannot be entered from within itself.
        let layers: Vec<_> = (0..config.num_hidden_layers).collect();
        let share = layers.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from));
        let blocks = std::thread::scope(|scope| {
            let load = |layers: &[usize]| layers.iter().copied().map(block).collect::<Result<Vec<_>, Fault>>();
            let threads: Vec<_> = layers.chunks(share).map(|layers| scope.spawn(move || load(layers))).collect();
            let joined = threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            joined.collect::<Result<Vec<_>, _>>()
        })?;
        let mut frequencies = config.frequencies();
        // A GGUF file holds Llama 3's scaling as a divisor for each frequency.
        let divisors = weights.optional("rope_freqs.weight", frequencies.len())?.unwrap_or_default();
        frequencies.iter_mut().zip(divisors).for_each(|(frequency, divisor)| *frequency /= divisor);
        let output = weights.has("lm_head.weight").then(|| weights.matrix("lm_head.weight", vocabulary, hidden));
        Ok(Self {
            embedding: weights.matrix("model.embed_tokens.weight", vocabulary, hidden)?,
            blocks: blocks.into_iter().flatten().collect(),
            norm: weights.vector("model.norm.weight", hidden)?,
            output: output.transpose()?,
            frequencies,
            config,
        })
    }

    /// Speeds up all later steps, at the price of about ten.
    pub fn settle(&mut self) {
        let linears = self.blocks.iter_mut().flat_map(|block| {
            [
                &mut block.query,
                &mut block.key,
                &mut block.value,
                &mut block.attention_output,
                &mut block.gate,
                &mut block.up,
                &mut block.down,
            ]
        });
        kernel::in_parallel(
            linears.map(|linear| &mut linear.0).chain([self.output.as_mut().unwrap_or(&mut self.embedding)]),
            Matrix::settle,
        );
    }

    /// Reads each piece's tokens into its cache, and gives the wanted logits, one row after another.
    pub fn step(&self, pieces: &mut [Piece<'_>]) -> candle_core::Result<Vec<f32>> {
        let tokens: Vec<u32> = pieces.iter().flat_map(|piece| piece.tokens).copied().collect();
        // The piece and the position of each token.
        let mut places = Vec::new();
        let mut wanted = Vec::new();
        for (index, piece) in pieces.iter_mut().enumerate() {
            let start = piece.kv.tokens().len();
            places.extend((start..start + piece.tokens.len()).map(|position| (index, position)));
            wanted.extend(places.len() - piece.outputs..places.len());
            piece.kv.extend(piece.tokens);
        }
        let turn =
            |&(_, position): &(usize, usize)| self.frequencies.iter().map(move |f| (position as f32 * f).sin_cos());
        let turns: Vec<_> = places.iter().flat_map(turn).collect();

        let count = tokens.len();
        let mut state = self.embedding.rows(&tokens)?;
        for (layer, block) in self.blocks.iter().enumerate() {
            let input = self.normalised(&state, &block.attention_norm);
            let mut queries = block.query.apply(&input, count)?;
            let mut keys = block.key.apply(&input, count)?;
            let values = block.value.apply(&input, count)?;
            for (heads, norm) in [&mut queries, &mut keys].into_iter().zip(&block.head_norms) {
                norm.iter().for_each(|norm| kernel::normalise(heads, norm, self.config.rms_norm_eps));
                self.rotate(heads, &turns);
            }
            let width = keys.len() / count;
            for ((&(piece, position), keys), values) in places.iter().zip(keys.chunks(width)).zip(values.chunks(width))
            {
                pieces[piece].kv.write(layer, position, keys, values);
            }
            let attended = self.attend(layer, pieces, &places, &queries);
            kernel::add(&mut state, &block.attention_output.apply(&attended, count)?);

            let input = self.normalised(&state, &block.feed_norm);
            let mut gates = block.gate.apply(&input, count)?;
            kernel::gate(&mut gates, &block.up.apply(&input, count)?);
            kernel::add(&mut state, &block.down.apply(&gates, count)?);
        }

        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let hidden = self.config.hidden_size;
        let last: Vec<f32> = wanted.iter().flat_map(|row| &state[row * hidden..][..hidden]).copied().collect();
        self.output.as_ref().unwrap_or(&self.embedding).apply(&self.normalised(&last, &self.norm), wanted.len())
    }

    fn normalised(&self, state: &[f32], weights: &[f32]) -> Vec<f32> {
        let mut values = state.to_vec();
        kernel::normalise(&mut values, weights, self.config.rms_norm_eps);
        values
    }

    /// Rotary position embedding: turns each pair of a head's values by its token's angle.
    fn rotate(&self, heads: &mut [f32], turns: &[(f32, f32)]) {
        let turn = |first: &mut f32, second: &mut f32, (sin, cos): &(f32, f32)| {
            (*first, *second) = (*first * cos - *second * sin, *second * cos + *first * sin);
        };
        let pairs = self.frequencies.len();
        let width = heads.len() / (turns.len() / pairs);
        for (token, turns) in heads.chunks_exact_mut(width).zip(turns.chunks_exact(pairs)) {
            for head in token.chunks_exact_mut(2 * pairs) {
                if self.config.turns_neighbours {
                    head.as_chunks_mut()
                        .0
                        .iter_mut()
                        .zip(turns)
                        .for_each(|([first, second], by)| turn(first, second, by));
                } else {
                    let (firsts, seconds) = head.split_at_mut(pairs);
                    firsts.iter_mut().zip(seconds).zip(turns).for_each(|((first, second), by)| turn(first, second, by));
                }
            }
        }
    }

    fn attend(&self, layer: usize, pieces: &[Piece<'_>], places: &[(usize, usize)], queries: &[f32]) -> Vec<f32> {
        let size = self.config.head_size();
        let heads = self.config.num_attention_heads;
        let kv_heads = self.config.kv_heads();
        let mut output = vec![0.0; queries.len()];
        let sight = self.config.sight();
        let mut rows = queries.chunks_exact(size).zip(output.chunks_exact_mut(size));
        // Jobs are ordered by head, so that pages which sequences share are still in the processor's cache.
        let mut jobs: Vec<Vec<Queries<'_>>> = (0..kv_heads).map(|_| Vec::new()).collect();
        for tokens in places.chunk_by(|a, b| a.0 == b.0).flat_map(|piece| piece.chunks(TOKENS_PER_JOB)) {
            let kv = &pieces[tokens[0].0].kv;
            let mut batch: Vec<_> =
                (0..kv_heads).map(|head| Queries { rows: Vec::new(), pages: kv.head(layer, head) }).collect();
            for &(_, position) in tokens {
                for (head, (query, result)) in rows.by_ref().take(heads).enumerate() {
                    batch[head / (heads / kv_heads)].rows.push((
                        query,
                        (position + 1).saturating_sub(sight)..position + 1,
                        result,
                    ));
                }
            }
            jobs.iter_mut().zip(batch).for_each(|(jobs, job)| jobs.push(job));
        }
        kernel::in_parallel(jobs.into_iter().flatten(), kernel::attend);
        output
    }
}
