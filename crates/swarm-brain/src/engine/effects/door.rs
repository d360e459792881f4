//! An effect is first looked up in the journal, and is performed and written only if it is not there.

use std::collections::HashMap;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::effect::{Attempted, Kind, Occasion, Outcome, Recalled, Ticket};
use crate::Problem;
use crate::engine::state::{Break, Cause, Outer, Row, Session, Stepped};
use crate::journal::{Digest, Durability, Entry, EntryId, Key, Lookup, Replay, Reuse};
use crate::report::Spending;
use crate::stable::to_json;
use crate::text::Text;

/// The way to the journal from one place in a run.
pub(crate) struct Door<'a> {
    pub(super) row: &'a Row,
    pub(super) path: Text,
    /// The layer that a question is said to come from.
    pub(super) layer: &'a str,
    outer: Option<&'a Outer>,
    pub(super) ledger: Mutex<Ledger>,
}

/// What has passed through one door.
#[derive(Default)]
pub(crate) struct Ledger {
    /// How often each request has been made.
    occurrences: HashMap<Digest, u32>,
    pub effects: Vec<EntryId>,
    /// The replies and verdicts since the last result.
    replies: Vec<EntryId>,
    /// The failed effects since the last result.
    pub faults: Vec<EntryId>,
    /// Whether a question waits for a person.
    pub is_waiting: bool,
}

impl<'a> Door<'a> {
    /// `outer` is there for a signal of a brain inside another.
    pub fn of_signal(row: &'a Row, path: Text, layer: &'a str, outer: Option<&'a Outer>) -> Self {
        Self { row, path, layer, outer, ledger: Mutex::default() }
    }

    /// For effects that belong to no signal.
    pub fn of_row(row: &'a Row, path: &str) -> Self {
        Self::of_signal(row, path.into(), "", None)
    }

    pub fn session(&self) -> &'a Session {
        &self.row.session
    }

    /// Tells the calls of a brain inside another from those of its other samples and attempts.
    pub fn salt(&self) -> u64 {
        self.outer.map_or(0, |outer| outer.salt)
    }

    /// `request` must hold all that shapes the outcome. The hash is stored, so what goes into it must never change.
    pub fn ticket(&self, kind: Kind, occasion: Occasion, request: &impl Serialize) -> Ticket {
        let mut hasher = blake3::Hasher::new();
        hasher.update(to_json(&(kind.name(), occasion.sample, occasion.attempt, self.salt(), request)).as_bytes());
        let occurrence = {
            let mut ledger = self.ledger.lock();
            let count = ledger.occurrences.entry(digest(&hasher)).or_default();
            std::mem::replace(count, *count + 1)
        };
        hasher.update(&occurrence.to_le_bytes());
        Ticket { digest: digest(&hasher), occurrence, ..Ticket::by_place(kind) }
    }

    /// Looks for the outcome of a request in this run.
    pub async fn recall<T: Outcome>(
        &self,
        kind: Kind,
        occasion: Occasion,
        request: &impl Serialize,
    ) -> Stepped<Recalled<T>> {
        self.redeem(self.ticket(kind, occasion, request), Reuse::Never).await
    }

    /// The same for a ticket that has been made already. `reuse` says whether an earlier run's outcome will do.
    pub async fn redeem<T: Outcome>(&self, mut ticket: Ticket, reuse: Reuse) -> Stepped<Recalled<T>> {
        let session = self.session();
        let Some(journal) = &session.options.journal else { return Ok(Recalled::Missing(ticket)) };
        match session.stored(journal.find(&self.key(&ticket), reuse).await)? {
            Lookup::Found(id, outcome) => {
                let outcome: T = session.stored(journal.decode(&outcome))?;
                self.log(&ticket, outcome.is_fault(), "an effect is replayed");
                self.enter(ticket.kind, id, outcome.is_fault());
                Ok(Recalled::Found(outcome))
            }
            Lookup::Missing(failed_tries) => {
                ticket.failed_tries = failed_tries;
                Ok(Recalled::Missing(ticket))
            }
        }
    }

    /// Requests and outcomes stay out of the log.
    fn log(&self, ticket: &Ticket, failed: bool, what: &str) {
        tracing::debug!(target: "swarm::effects", run = self.session().id, path = self.key(ticket).path, kind = ticket.kind.name(), failed, "{what}");
    }

    /// Writes an effect, and returns once it is safe. `shown` is the request as a person sees it in the history.
    pub async fn write<T: Outcome>(
        &self,
        ticket: Ticket,
        shown: &impl Serialize,
        outcome: &T,
        spending: Spending,
    ) -> Stepped<Option<EntryId>> {
        self.row.spend(spending);
        self.log(&ticket, outcome.is_fault(), "an effect has ended");
        let session = self.session();
        let Some(journal) = &session.options.journal else { return Ok(None) };
        let entry = Entry {
            kind: ticket.kind.name(),
            request: to_json(shown),
            outcome: Some(to_json(outcome)),
            replay: outcome.replay(),
            spending,
            durability: if ticket.kind == Kind::Intent { Durability::PowerLoss } else { Durability::Crash },
        };
        let elapsed = session.budget.elapsed().as_secs_f64();
        let id = session.stored(journal.write(self.key(&ticket), entry, elapsed).await)?;
        self.enter(ticket.kind, id, outcome.is_fault());
        Ok(Some(id))
    }

    /// An effect that only reads, and so may be made again if a crash loses it.
    pub async fn read_effect<T: Serialize + DeserializeOwned>(
        &self,
        ticket: Ticket,
        request: &impl Serialize,
        read: impl Future<Output = Result<T, Problem>>,
    ) -> Stepped<T> {
        let ticket = match self.redeem::<Attempted<T>>(ticket, Reuse::Never).await? {
            Recalled::Found(attempted) => return attempted.into(),
            Recalled::Missing(ticket) => ticket,
        };
        let attempted = Attempted::from(self.row.unless_halted(read).await?);
        self.write(ticket, request, &attempted, Spending::default()).await?;
        // A limit or an absent host may be what stopped it, and `OnError` has no say in those.
        if attempted.is_fault() && self.session().is_stopping() {
            return Err(Break::Suspend);
        }
        attempted.into()
    }

    /// Notes that there is a result. What follows rests on the faults on the way to it, so they are replayed.
    pub async fn keep_faults(&self) -> Stepped<()> {
        let faults = self.take_entries_to_blame(Cause::Brain);
        self.session().mark(faults, Replay::FailureKept).await
    }

    /// The entries since the last result that led to a failure with this cause.
    pub fn take_entries_to_blame(&self, cause: Cause) -> Vec<EntryId> {
        let mut ledger = self.ledger.lock();
        let mut entries = std::mem::take(&mut ledger.replies);
        if cause != Cause::Replies {
            entries.clear();
        }
        entries.append(&mut ledger.faults);
        entries
    }

    /// Takes on the replies that an inner brain was given, which may yet be refused here.
    pub fn enter_replies(&self, entries: &[EntryId]) {
        self.ledger.lock().replies.extend(entries);
        if let Some(outer) = self.outer {
            outer.replies.lock().extend(entries);
        }
    }

    /// Takes on the entries that made an inner brain fail.
    pub fn enter_faults(&self, entries: Vec<EntryId>) {
        self.ledger.lock().faults.extend(entries);
    }

    pub fn last_entry(&self) -> Option<EntryId> {
        self.ledger.lock().effects.last().copied()
    }

    pub fn close(self) -> Ledger {
        self.ledger.into_inner()
    }

    pub(super) fn key(&self, ticket: &Ticket) -> Key {
        Key { row: self.row.number, path: self.path.to_string(), digest: ticket.digest, former: ticket.former }
    }

    pub(super) fn enter(&self, kind: Kind, id: EntryId, is_fault: bool) {
        self.ledger.lock().effects.push(id);
        if is_fault {
            self.enter_faults(vec![id]);
        } else if matches!(kind, Kind::Call | Kind::Command) {
            self.enter_replies(&[id]);
        }
    }
}

fn digest(hasher: &blake3::Hasher) -> Digest {
    let mut digest = Digest::default();
    hasher.finalize_xof().fill(&mut digest);
    digest
}
