//! Effects that must not happen twice: mail, webhooks and tool calls.
//!
//! Each writes its intent to disk before it acts. An intent with no outcome means that a crash or a fault left
//! it unknown whether the action took place, and only a person can say whether to risk it again.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::door::Door;
use super::effect::{Attempted, Kind, Occasion, Outcome, Recalled, Ticket};
use crate::engine::state::{Break, Stepped};
use crate::journal::{Digest, EntryId, Replay};
use crate::report::Spending;
use crate::world::ActionError;
use crate::{Problem, Ruling};

/// An intent's outcome: for an append, where in its file it is to start.
impl Outcome for u64 {}

pub(crate) struct Action<'a, R> {
    pub kind: Kind,
    /// All that shapes it. It is stored, so it holds no credential.
    pub request: &'a R,
    /// Such as "the mail to a@example.com".
    pub name: &'a str,
    /// What a person is shown of it.
    pub content: &'a str,
}

impl Door<'_> {
    /// Acts, unless an earlier pass has. None if the action is in doubt and a person has chosen to go on without it.
    pub async fn act_once<T: Serialize + DeserializeOwned>(
        &self,
        action: Action<'_, impl Serialize>,
        occasion: Occasion,
        act: impl Future<Output = Result<T, ActionError>>,
    ) -> Stepped<Option<T>> {
        let ticket = match self.recall::<Attempted<Option<T>>>(action.kind, occasion, action.request).await? {
            Recalled::Found(attempted) => return attempted.into(),
            Recalled::Missing(ticket) => ticket,
        };
        let Some(intent) = self.clear_doubt(&action, occasion, ticket.digest).await? else {
            self.write(ticket, action.request, &Attempted::Done(None::<T>), Spending::default()).await?;
            return Ok(None);
        };

        // Few at a time, so that a crash leaves few in doubt.
        let _turn = self.row.unless_halted(self.session().actions.acquire()).await?;
        let intent = self.write_intent(intent, 0, action.name).await?;
        // Another task's failure lets it finish. Only the user's interrupt leaves it in doubt.
        let acted = self.session().options.interrupt.0.run_until_cancelled(act).await.ok_or(Break::Suspend)?;
        let attempted = Attempted::from(match acted {
            Ok(done) => Ok(Some(done)),
            Err(ActionError::NotDone(problem)) => {
                self.retire_intent(intent).await?;
                Err(problem)
            }
            Err(ActionError::InDoubt(problem)) => {
                Err(Problem { message: format!("{problem} (it may have gone through)"), ..problem })
            }
        });
        self.write(ticket, action.request, &attempted, Spending::default()).await?;
        self.retire_intent(intent.filter(|_| !attempted.is_fault())).await?;
        attempted.into()
    }

    /// Asks a person about each earlier intent. Gives the ticket for a new one, unless they want no other try.
    async fn clear_doubt(
        &self,
        action: &Action<'_, impl Serialize>,
        occasion: Occasion,
        digest: Digest,
    ) -> Stepped<Option<Ticket>> {
        let mut round = 0;
        loop {
            if let Recalled::Missing(intent) = self.recall::<u64>(Kind::Intent, occasion, &(digest, round)).await? {
                return Ok(Some(intent));
            }
            round += 1;
            let message = format!(
                "It is not known whether {} went through. Approve to do it again, or reject to go on without.",
                action.name
            );
            let question = self.question(message, action.content);
            if self.ask_person(&question, Default::default(), occasion, &(digest, round)).await? != Ruling::Approve {
                return Ok(None);
            }
        }
    }

    pub async fn write_intent(&self, ticket: Ticket, start: u64, name: &str) -> Stepped<Option<EntryId>> {
        self.write(ticket, &json!({"intent": name}), &start, Spending::default()).await
    }

    /// Voids an intent whose outcome is known. After an edit another signal may claim that outcome, and this
    /// one must then act, with no doubt.
    pub async fn retire_intent(&self, intent: Option<EntryId>) -> Stepped<()> {
        self.session().mark(intent.into_iter().collect(), Replay::RetryOnResume).await
    }
}
