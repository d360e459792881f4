//! The kinds of work that a pool hands to its models.

use crate::fault::{HINT_FOR_A_BLIND_MODEL, too_long};
use crate::{BoxFuture, Embedding, Fault, FaultKind, Listener, Model, Ranking, Reply, Request, Vectors};

/// A conversation to continue, or texts to embed or to rank.
pub trait Work: Sync {
    /// What comes of it.
    type Output;

    /// Makes one try.
    fn perform<'a>(
        &'a self,
        model: &'a dyn Model,
        listener: &'a Listener<'a>,
    ) -> BoxFuture<'a, Result<Self::Output, Fault>>;

    /// The tokens that were read and written for it, from which a host's speed is learnt.
    fn tokens(output: &Self::Output) -> (u64, u64);
}

/// Makes one try outside any pool, and another for each setting that the host refuses and can do without.
pub async fn perform_alone<W: Work + ?Sized>(
    work: &W,
    model: &dyn Model,
    listener: &Listener<'_>,
) -> Result<W::Output, Fault> {
    loop {
        match work.perform(model, listener).await {
            Err(fault) if fault.is_worked_round => {}
            performed => return performed,
        }
    }
}

impl Work for Request {
    type Output = Reply;

    fn perform<'a>(&'a self, model: &'a dyn Model, listener: &'a Listener<'a>) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(async {
            if self.has_pictures() && !model.takes_pictures() {
                return Err(
                    Fault::new(FaultKind::Rejected, "this model cannot see pictures").hint(HINT_FOR_A_BLIND_MODEL)
                );
            }
            let reply = model.call(self, listener).await?;
            if reply.text.len() > listener.text_limit { Err(too_long(listener.text_limit)) } else { Ok(reply) }
        })
    }

    fn tokens(reply: &Reply) -> (u64, u64) {
        (reply.prompt_tokens, reply.completion_tokens)
    }
}

impl Work for Ranking<'_> {
    type Output = Vec<f64>;

    fn perform<'a>(&'a self, model: &'a dyn Model, _: &'a Listener<'a>) -> BoxFuture<'a, Result<Vec<f64>, Fault>> {
        model.rerank(self.query, self.texts)
    }

    fn tokens(_: &Vec<f64>) -> (u64, u64) {
        (0, 0)
    }
}

impl Work for Embedding<'_> {
    type Output = Vectors;

    fn perform<'a>(&'a self, model: &'a dyn Model, _: &'a Listener<'a>) -> BoxFuture<'a, Result<Vectors, Fault>> {
        Box::pin(async {
            let embedded = model.embed_as(self.texts, self.kind).await?;
            let length = embedded.vectors.first().map_or(0, Vec::len);
            let is_sound = |vector: &Vec<f32>| vector.len() == length && vector.iter().all(|value| value.is_finite());
            if length == 0 || embedded.vectors.len() != self.texts.len() || !embedded.vectors.iter().all(is_sound) {
                return Err(Fault::new(FaultKind::Rejected, "the reply does not hold one vector for each text")
                    .hint("check that `Embed` names an embedding model"));
            }
            Ok(embedded)
        })
    }

    fn tokens(embedded: &Vectors) -> (u64, u64) {
        (embedded.tokens, 0)
    }
}
