//! Effects that must not happen twice: mail, webhooks and tool calls.
//!
//! Each writes its intent to disk before it acts. An intent with no outcome means that a crash or a fault left
//! it unknown whether the action took place, and only a person can say whether to risk it again.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::effect::{Attempted, Kind, Outcome, Ticket};
use crate::engine::signal::{At, Transmitter};
use crate::engine::state::{Break, Stepped};
use crate::journal::{EntryId, Standing};
use crate::report::Spending;
use crate::world::Mishap;
use crate::{Problem, Question, Ruling};

/// An intent's outcome: for an append, where in its file it is to start.
impl Outcome for u64 {}

pub(crate) struct Deed<'a, R> {
    pub kind: Kind,
    /// All that shapes it. It is stored, so it holds no credential.
    pub request: &'a R,
    /// Such as "the mail to a@example.com".
    pub name: &'a str,
    /// What a person is shown of it.
    pub content: &'a str,
}

impl Transmitter<'_> {
    /// Does the deed unless an earlier pass has. None if it is in doubt and a person has let it be.
    pub async fn once<T: Serialize + DeserializeOwned>(
        &self,
        deed: Deed<'_, impl Serialize>,
        at: At<'_>,
        act: impl Future<Output = Result<T, Mishap>>,
    ) -> Stepped<Option<T>> {
        let ticket = match self.recall::<Attempted<Option<T>>>(deed.kind, at, deed.request).await? {
            Ok(attempted) => return attempted.into(),
            Err(ticket) => ticket,
        };
        let mut round = 0;
        let intent = loop {
            match self.recall::<u64>(Kind::Intent, at, &(ticket.digest, round)).await? {
                Ok(_) => round += 1,
                Err(intent) => break intent,
            }
            let message = format!(
                "It is not known whether {} went through. Approve to do it again, or reject to go on without.",
                deed.name
            );
            let question = Question { can_edit: false, ..self.question(message, deed.content, false) };
            if self.ask_person(&question, at, &(ticket.digest, round)).await? != Ruling::Approve {
                self.write(ticket, deed.request, Some(&Attempted::Done(None::<T>)), Spending::default()).await?;
                return Ok(None);
            }
        };

        let (row, session) = (&self.frame.row, self.frame.session());
        // Few at a time, so that a crash leaves few in doubt.
        let _turn = row.unless_halted(session.deeds.acquire()).await?;
        let intent = self.intend(intent, 0, deed.name).await?;
        // Another task's failure lets it finish. Only the user's interrupt leaves it in doubt.
        let acted = session.run.interrupt.0.run_until_cancelled(act).await.ok_or(Break::Suspend)?;
        let attempted = Attempted::from(match acted {
            Ok(done) => Ok(Some(done)),
            Err(Mishap::Undone(problem)) => {
                self.retire(intent).await?;
                Err(problem)
            }
            Err(Mishap::Unknown(Problem { message, hint })) => {
                Err(Problem { message: format!("{message} (it may have gone through)"), hint })
            }
        });
        self.write(ticket, deed.request, Some(&attempted), Spending::default()).await?;
        self.retire(intent.filter(|_| !attempted.is_fault())).await.and(attempted.into())
    }

    /// Voids an intent whose outcome is known. After an edit another signal may claim that outcome, and this
    /// one must then act, with no doubt.
    pub async fn retire(&self, intent: Option<EntryId>) -> Stepped<()> {
        self.frame.session().mark(intent.into_iter().collect(), Standing::Void).await
    }

    pub async fn intend(&self, ticket: Ticket, start: u64, name: &str) -> Stepped<Option<EntryId>> {
        self.write(ticket, &json!({"intent": name}), Some(&start), Spending::default()).await
    }
}
