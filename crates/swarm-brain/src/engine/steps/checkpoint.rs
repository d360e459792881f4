//! Step 11: a person rules on a result. A question is an effect whose outcome may come in a later pass.

use serde::Serialize;
use serde_json::Value;

use crate::brain::Checkpoint;
use crate::engine::effects::{Kind, Outcome};
use crate::engine::signal::{At, Transmitter};
use crate::engine::state::{Break, Stepped};
use crate::journal::question_id;
use crate::text::Text;
use crate::{Question, Ruling};

pub(crate) enum Reviewed {
    Approved,
    Edited(Text),
    Retry(String),
}

impl Outcome for Ruling {}

impl Transmitter<'_> {
    pub async fn review(&self, checkpoint: &Checkpoint, at: At<'_>) -> Stepped<Reviewed> {
        let result = at.draft.map_or("", |draft| &draft.text);
        if let Some(when) = &checkpoint.when
            && self.apply(when, result.into(), at).await? != Value::Bool(true)
        {
            return Ok(Reviewed::Approved);
        }
        let question = self.question(self.fill(&checkpoint.message, at, ""), result, self.layer.calls());
        match self.ask_person(&question, at, &(&question.layer, &question.message, at.task, result)).await? {
            Ruling::Approve => Ok(Reviewed::Approved),
            Ruling::Edit(text) => Ok(Reviewed::Edited(text.into())),
            Ruling::Retry(feedback) => Ok(Reviewed::Retry(feedback)),
            Ruling::Reject => Err(Break::Drop),
        }
    }

    pub fn question(&self, message: String, result: &str, can_retry: bool) -> Question {
        let (path, layer) = (self.signal.path.clone(), self.signal.layer.clone());
        Question { id: String::new(), path, layer, message, result: result.into(), can_retry, can_edit: true }
    }

    /// Puts a question to a person, and suspends the branch if there is no ruling yet.
    pub async fn ask_person(&self, question: &Question, at: At<'_>, request: &impl Serialize) -> Stepped<Ruling> {
        let (row, session) = (&self.frame.row, self.frame.session());
        let ticket = match self.recall(Kind::Question, at, request).await? {
            Ok(ruling) => return Ok(ruling),
            Err(ticket) => ticket,
        };
        let question = Question { id: question_id(&self.signal.path, &ticket.digest), ..question.clone() };
        let mut ruling = None;
        if let Some(reviewer) = &session.run.reviewer {
            let _pause = session.budget.pause();
            ruling = row.unless_halted(reviewer(question.clone())).await.unwrap_or_default();
        }
        self.write_question(ticket, &question, ruling).await?.ok_or_else(|| {
            row.log.lock().waiting.push((self.task.path.clone(), question));
            self.ledger.lock().waiting = true;
            Break::Suspend
        })
    }
}
