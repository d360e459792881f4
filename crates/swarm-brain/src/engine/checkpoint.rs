//! Step 11: a person rules on a result. A question is an effect whose outcome may come in a later pass.

use serde_json::Value;

use super::effect::{Kind, Outcome};
use super::outcome::{Break, Stepped};
use super::transmitter::{At, Transmitter};
use crate::definition::Template;
use crate::report::Spending;
use crate::script::Function;
use crate::text::Text;
use crate::{Question, Ruling};

pub(crate) struct Checkpoint {
    pub message: Template,
    pub when: Option<Function>,
}

pub(super) enum Reviewed {
    Approved,
    Edited(Text),
    Retry(String),
    Waiting,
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
        let (row, session) = (&self.frame.row, self.frame.session());
        let question = Question {
            path: self.signal.path.clone(),
            layer: self.signal.layer.clone(),
            message: self.fill(&checkpoint.message, at, ""),
            result: result.into(),
            can_retry: self.layer.calls(),
        };
        let ruling =
            match self.recall(Kind::Question, at, &(&question.layer, &question.message, at.task, result)).await? {
                Ok(ruling) => Some(ruling),
                Err(ticket) => {
                    let mut ruling = None;
                    if let Some(reviewer) = &session.run.reviewer {
                        let _pause = session.budget.pause();
                        ruling = row.unless_halted(reviewer(question.clone())).await.unwrap_or_default();
                    }
                    self.write(ticket, &question, ruling.as_ref(), Spending::default()).await?;
                    ruling
                }
            };
        match ruling {
            Some(Ruling::Approve) => Ok(Reviewed::Approved),
            Some(Ruling::Edit(text)) => Ok(Reviewed::Edited(text.into())),
            Some(Ruling::Retry(feedback)) => Ok(Reviewed::Retry(feedback)),
            Some(Ruling::Reject) => Err(Break::Drop),
            None => {
                row.log.lock().waiting.push((self.task.path.clone(), question));
                Ok(Reviewed::Waiting)
            }
        }
    }
}
