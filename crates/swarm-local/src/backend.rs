//! What the batcher needs of whatever computes a model. One on another kind of processor would implement this too.

use swarm_models::Fault;

pub(crate) trait Backend: Send + 'static {
    type Cache: Cache;

    /// How many logits a token has.
    fn vocabulary(&self) -> usize;

    fn new_cache(&self) -> Self::Cache;

    /// How many tokens there is memory for in all caches together.
    fn room(&self) -> usize;

    /// Whether a token's logits have the same bits whichever tokens share its step.
    fn is_exact(&self) -> bool;

    /// Reads each piece's tokens into its cache, and gives the wanted logits, one row after another.
    fn step(&self, pieces: &mut [Piece<'_, Self::Cache>]) -> Result<Vec<f32>, Fault>;

    /// Speeds up all later steps, at the price of several.
    fn settle(&mut self) {}
}

/// What a backend remembers of the tokens that one sequence has read. Copies share their memory.
pub(crate) trait Cache: Clone + Send {
    fn tokens(&self) -> &[u32];

    /// Forgets all but the first tokens.
    fn truncate(&mut self, length: usize);

    /// A number and the size in bytes of each part of its memory, by which shared ones can be counted once.
    fn footprint(&self) -> impl Iterator<Item = (usize, usize)>;
}

/// One sequence's share of a step.
pub(crate) struct Piece<'a, C> {
    pub cache: &'a mut C,
    /// At least one token, to follow those in the cache.
    pub tokens: &'a [u32],
    /// For how many of the last tokens logits are wanted.
    pub outputs: usize,
}

/// How many tokens two sequences share at their start.
pub(crate) fn common_length(one: &[u32], other: &[u32]) -> usize {
    one.iter().zip(other).take_while(|(one, other)| one == other).count()
}
