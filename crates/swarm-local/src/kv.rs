//! The keys and values of the tokens that a sequence has read.
//!
//! They are kept in pages that sequences share: taking over a common prefix copies pointers, and a
//! page is copied only when one of its sharers writes to it.

use std::sync::Arc;

use crate::config::Config;
use crate::kernel::{HeadPage, LANES, PAGE};

#[derive(Clone)]
pub(crate) struct Kv {
    tokens: Vec<u32>,
    /// Each holds all layers and heads.
    pages: Vec<Arc<Vec<f32>>>,
    layers: usize,
    heads: usize,
    head_size: usize,
}

impl Kv {
    pub fn new(config: &Config) -> Self {
        Self::with_shape(config.num_hidden_layers, config.kv_heads(), config.head_size())
    }

    pub fn with_shape(layers: usize, heads: usize, head_size: usize) -> Self {
        Self { tokens: Vec::new(), pages: Vec::new(), layers, heads, head_size }
    }

    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    fn page_length(&self) -> usize {
        self.layers * self.heads * 2 * PAGE * self.head_size
    }

    pub fn bytes_a_token(&self) -> usize {
        self.page_length() / PAGE * size_of::<f32>()
    }

    /// The address and size in bytes of each page, by which shared ones can be counted once.
    pub fn footprint(&self) -> impl Iterator<Item = (usize, usize)> {
        self.pages.iter().map(|page| (Arc::as_ptr(page).addr(), size_of_val(page.as_slice())))
    }

    /// The first `length` tokens, sharing their pages with this one.
    pub fn prefix(&self, length: usize) -> Self {
        Self { tokens: self.tokens[..length].into(), pages: self.pages[..length.div_ceil(PAGE)].into(), ..*self }
    }

    /// Makes room for these tokens, whose keys and values each layer must then write.
    pub fn extend(&mut self, tokens: &[u32]) {
        self.tokens.extend(tokens);
        let length = self.page_length();
        self.pages.resize_with(self.tokens.len().div_ceil(PAGE), || Arc::new(vec![0.0; length]));
    }

    pub fn write(&mut self, layer: usize, position: usize, keys: &[f32], values: &[f32]) {
        let size = self.head_size;
        let slot = position % PAGE;
        let page = Arc::make_mut(&mut self.pages[position / PAGE]);
        let heads = page.chunks_exact_mut(2 * PAGE * size).skip(layer * self.heads);
        for ((head, keys), values) in heads.zip(keys.chunks_exact(size)).zip(values.chunks_exact(size)) {
            let (stored_keys, stored_values) = head.split_at_mut(PAGE * size);
            stored_keys[slot..].iter_mut().step_by(PAGE).zip(keys).for_each(|(stored, key)| *stored = *key);
            let stored_values = stored_values.as_chunks_mut::<LANES>().0[slot..].iter_mut().step_by(PAGE);
            stored_values.zip(values.as_chunks::<LANES>().0).for_each(|(stored, values)| *stored = *values);
        }
    }

    pub fn head(&self, layer: usize, head: usize) -> Vec<HeadPage<'_>> {
        let half = PAGE * self.head_size;
        let start = (layer * self.heads + head) * 2 * half;
        self.pages
            .iter()
            .map(|page| HeadPage { keys: &page[start..][..half], values: &page[start + half..][..half] })
            .collect()
    }
}

/// How many tokens two sequences share at their start.
pub(crate) fn common_length(a: &[u32], b: &[u32]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}
