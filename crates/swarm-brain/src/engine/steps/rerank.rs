//! `Rerank`: has a cross-encoder put what a search has found in a better order.

use swarm_models::{CallError, Caller, Notice, Progress, Rank, Ranking};

use crate::engine::state::Session;
use crate::models::{PooledModel, listed};
use crate::report::rounded;
use crate::world::Piece;
use crate::{Event, Problem, ProblemKind};

/// How many pieces are looked at to find the `top` best.
pub(super) fn candidates_for(top: usize) -> usize {
    (4 * top).clamp(20, 100).max(top)
}

/// Gives each piece the model's score, and puts the best first.
pub(super) async fn rerank(
    session: &Session,
    model: &PooledModel,
    query: &str,
    pieces: &mut [Piece],
) -> Result<(), Problem> {
    let texts: Vec<String> = pieces.iter().map(|piece| piece.text.clone()).collect();
    let ranking = Ranking { query, texts: &texts };
    let rank = Rank { caller: session.caller, ..Rank::default() };
    let scores = match model.queue.call(session.call(&ranking, rank, &Reranker(session))).await {
        Ok(answer) => answer.reply,
        Err(CallError::Withdrawn) => return Err("the run has stopped".to_owned().into()),
        Err(CallError::Failed(faults) | CallError::HostsAway(faults)) => {
            let message = format!("`{}` gave no scores: {}", model.name, listed(&faults));
            let hint = faults.iter().find_map(|failed| failed.fault.hint.clone());
            return Err(Problem { kind: ProblemKind::NoReply, message, hint });
        }
    };
    pieces.iter_mut().zip(scores).for_each(|(piece, score)| piece.score = Some(score));
    pieces.sort_by(|one, other| other.score.unwrap_or(0.0).total_cmp(&one.score.unwrap_or(0.0)));
    pieces.iter_mut().for_each(|piece| piece.score = piece.score.map(rounded));
    Ok(())
}

struct Reranker<'a>(&'a Session);

impl Caller for Reranker<'_> {
    fn may_start(&self) -> bool {
        true
    }

    fn notice(&self, notice: Notice<'_>) {
        if let Notice::Progress(Progress::Loading { what, done, total }) = notice {
            self.0.tell(Event::Loading { what, done, total });
        }
    }
}
