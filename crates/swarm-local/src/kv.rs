//! The keys and values of the tokens that a sequence has read.
//!
//! They are kept in pages that sequences share: taking over a common prefix copies pointers, and a
//! page is copied only when one of its sharers writes to it.

use std::sync::Arc;

use bytemuck::Pod;
use half::f16;
use half::slice::HalfFloatSliceExt;
use swarm_kernels::{HeadPage, LINE, Pages};

use crate::backend::Cache;

/// What each token has in a cache.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub layers: usize,
    pub heads: usize,
    pub head_size: usize,
    /// Whether the numbers have 16 bits, and not 32.
    pub is_halved: bool,
}

impl Shape {
    pub fn bytes_a_token(self) -> usize {
        self.layers * self.heads * 2 * self.head_size * if self.is_halved { 2 } else { 4 }
    }
}

#[derive(Clone)]
pub(crate) struct Kv {
    tokens: Vec<u32>,
    /// Each holds all layers and heads of [`LINE`] positions. Its words are only memory for either kind of number.
    pages: Vec<Arc<Vec<u32>>>,
    shape: Shape,
}

impl Cache for Kv {
    fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    fn truncate(&mut self, length: usize) {
        self.tokens.truncate(length);
        self.pages.truncate(length.div_ceil(LINE));
    }

    fn footprint(&self) -> impl Iterator<Item = (usize, usize)> {
        self.pages.iter().map(|page| (Arc::as_ptr(page).addr(), size_of_val(page.as_slice())))
    }
}

impl Kv {
    pub fn new(shape: Shape) -> Self {
        Self { tokens: Vec::new(), pages: Vec::new(), shape }
    }

    /// Makes room for these tokens, whose keys and values each layer must then write.
    pub fn extend(&mut self, tokens: &[u32]) {
        self.tokens.extend(tokens);
        let words = LINE * self.shape.bytes_a_token() / size_of::<u32>();
        self.pages.resize_with(self.tokens.len().div_ceil(LINE), || Arc::new(vec![0; words]));
    }

    pub fn write(&mut self, layer: usize, position: usize, keys: &[f32], values: &[f32]) {
        if self.shape.is_halved {
            self.write_as(layer, position, &halved(keys), &halved(values));
        } else {
            self.write_as(layer, position, keys, values);
        }
    }

    fn write_as<T: Pod>(&mut self, layer: usize, position: usize, keys: &[T], values: &[T]) {
        let size = self.shape.head_size;
        let slot = position % LINE;
        let page = bytemuck::cast_slice_mut(Arc::<Vec<u32>>::make_mut(&mut self.pages[position / LINE]));
        let heads = page.as_chunks_mut::<LINE>().0.chunks_exact_mut(2 * size).skip(layer * self.shape.heads);
        for ((head, keys), values) in heads.zip(keys.chunks_exact(size)).zip(values.chunks_exact(size)) {
            let (stored_keys, stored_values) = head.split_at_mut(size);
            stored_keys.iter_mut().zip(keys).for_each(|(line, key)| line[slot] = *key);
            let lines = stored_values[slot..].iter_mut().step_by(LINE);
            lines.zip(values.as_chunks().0).for_each(|(line, values)| *line = *values);
        }
    }

    pub fn head(&self, layer: usize, head: usize) -> Pages<'_> {
        let number = layer * self.shape.heads + head;
        if self.shape.is_halved { Pages::Half(self.head_as(number)) } else { Pages::Full(self.head_as(number)) }
    }

    fn head_as<T: Pod>(&self, number: usize) -> Vec<HeadPage<'_, T>> {
        let size = self.shape.head_size;
        let pages = self.pages.iter().map(|page| &bytemuck::cast_slice(page).as_chunks().0[number * 2 * size..]);
        pages.map(|lines| HeadPage { keys: &lines[..size], values: &lines[size..2 * size] }).collect()
    }
}

/// A number that is too large becomes the largest, since attention takes none that is infinite.
fn halved(numbers: &[f32]) -> Vec<f16> {
    let largest = f16::MAX.to_f32();
    let clamped: Vec<_> = numbers.iter().map(|number| number.clamp(-largest, largest)).collect();
    let mut halves = vec![f16::ZERO; numbers.len()];
    halves.convert_from_f32_slice(&clamped);
    halves
}
