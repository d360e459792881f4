//! A question to a person: an effect whose outcome may come in a later pass.

use std::time::SystemTime;

use serde::Serialize;

use super::door::Door;
use super::effect::{Kind, Occasion, Outcome, Recalled, Ticket};
use crate::engine::state::{Break, Stepped};
use crate::journal::{AskedQuestion, Durability, Entry, Matter, Replay, question_id};
use crate::report::Spending;
use crate::stable::to_json;
use crate::{Question, Ruling};

impl Outcome for Ruling {}

impl Door<'_> {
    /// One that takes a yes or a no. `result` is what the person rules on.
    pub fn question(&self, message: String, result: &str) -> Question {
        Question {
            id: String::new(),
            path: self.path.to_string(),
            layer: self.layer.into(),
            message,
            result: result.into(),
            can_retry: false,
            can_edit: false,
            choices: Vec::new(),
            schema: None,
            teaches: false,
            confidence: None,
        }
    }

    /// Puts a question to a person, and suspends the branch if there is no ruling yet.
    pub async fn ask_person(
        &self,
        question: &Question,
        matter: Matter,
        occasion: Occasion,
        request: &impl Serialize,
    ) -> Stepped<Ruling> {
        let ticket = match self.recall(Kind::Question, occasion, request).await? {
            Recalled::Found(ruling) => return Ok(ruling),
            Recalled::Missing(ticket) => ticket,
        };
        let question = Question { id: question_id(&self.path, &ticket.digest), ..question.clone() };
        let mut ruling = None;
        if let Some(reviewer) = &self.session().options.reviewer {
            let _pause = self.session().budget.pause();
            ruling = self.row.unless_halted(reviewer(question.clone())).await.unwrap_or_default();
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().ok().map(|time| time.as_secs());
        let asked = AskedQuestion { question, matter: Matter { asked: now, ..matter } };
        self.write_question(ticket, &asked, ruling).await?.ok_or_else(|| {
            self.row.log.lock().waiting.push(asked.question);
            self.ledger.lock().is_waiting = true;
            Break::Suspend
        })
    }

    /// Writes a question with the ruling that it has got, if any. Gives the ruling that now stands in the journal.
    async fn write_question(
        &self,
        ticket: Ticket,
        question: &AskedQuestion,
        ruling: Option<Ruling>,
    ) -> Stepped<Option<Ruling>> {
        let session = self.session();
        let Some(journal) = &session.options.journal else { return Ok(ruling) };
        let entry = Entry {
            kind: ticket.kind.name(),
            request: to_json(question),
            outcome: ruling.as_ref().map(to_json),
            replay: Replay::Success,
            spending: Spending::default(),
            durability: Durability::Crash,
        };
        let elapsed = session.budget.elapsed().as_secs_f64();
        let (id, outcome) = session.stored(journal.write_question(self.key(&ticket), entry, elapsed).await)?;
        self.enter(ticket.kind, id, false);
        outcome.map(|outcome| session.stored(journal.decode(&outcome))).transpose()
    }
}
