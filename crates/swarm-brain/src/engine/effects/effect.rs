//! The one door for all that is not deterministic. An effect is first looked up in the journal, and is
//! performed and written only if it is not there.

use std::collections::HashMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::engine::signal::{At, Transmitter};
use crate::engine::state::{Break, Cause, Stepped};
use crate::journal::{Digest, Durability, Entry, EntryId, FormerDigest, Key, Lookup, Reuse, Standing};
use crate::report::Spending;
use crate::stable::to_json;
use crate::{Ballot, Problem, Question, Ruling};

/// What a signal's steps have done so far.
#[derive(Default)]
pub(crate) struct Ledger {
    /// How often each request has been made.
    occurrences: HashMap<Digest, u32>,
    /// How many brains each sample has called.
    pub nested: HashMap<u32, usize>,
    pub effects: Vec<EntryId>,
    /// The replies and verdicts since the last result.
    pub replies: Vec<EntryId>,
    /// The failed effects since the last result.
    pub faults: Vec<EntryId>,
    pub spent: Spending,
    pub notes: Vec<String>,
    pub ballots: Vec<Ballot>,
    /// Whether a question of it waits for a person.
    pub waiting: bool,
}

impl Ledger {
    /// Notes that there is a result, and gives the faults on the way to it.
    pub fn close_round(&mut self) -> Vec<EntryId> {
        self.replies.clear();
        std::mem::take(&mut self.faults)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Call,
    Command,
    Question,
    /// The random seed and the clock that a script saw.
    Moment,
    Research,
    /// The list of a server's tools.
    Tools,
    Tool,
    Publication,
    /// That a tool call or a publication is about to be made.
    Intent,
}

impl Kind {
    /// These names are stored.
    fn name(self) -> &'static str {
        match self {
            Self::Call => "call",
            Self::Command => "command",
            Self::Question => "question",
            Self::Moment => "moment",
            Self::Research => "research",
            Self::Tools => "tools",
            Self::Tool => "tool",
            Self::Publication => "publication",
            Self::Intent => "intent",
        }
    }
}

/// The right to write one effect.
pub(crate) struct Ticket {
    kind: Kind,
    pub digest: Digest,
    pub former: Option<FormerDigest>,
    /// How often this signal made the same request before.
    pub occurrence: u32,
    /// How often an earlier pass made it in vain.
    pub void: u32,
}

/// Whether an outcome is the lack of one.
pub(crate) trait Outcome: Serialize + DeserializeOwned {
    fn is_fault(&self) -> bool {
        false
    }

    fn standing(&self) -> Standing {
        if self.is_fault() { Standing::Void } else { Standing::Good }
    }
}

/// The outcome of an effect on the world. These names are stored.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Attempted<T> {
    Done(T),
    Fault { error: String, hint: Option<String> },
}

impl<T: Serialize + DeserializeOwned> Outcome for Attempted<T> {
    fn is_fault(&self) -> bool {
        matches!(self, Self::Fault { .. })
    }
}

impl<T> From<Result<T, Problem>> for Attempted<T> {
    fn from(result: Result<T, Problem>) -> Self {
        result.map_or_else(|Problem { message, hint }| Self::Fault { error: message, hint }, Self::Done)
    }
}

impl<T> From<Attempted<T>> for Stepped<T> {
    fn from(attempted: Attempted<T>) -> Self {
        match attempted {
            Attempted::Done(value) => Ok(value),
            Attempted::Fault { error, hint } => Err(Problem { message: error, hint }.into()),
        }
    }
}

impl Transmitter<'_> {
    /// Gives an effect's outcome, or the ticket to write it with. `request` must hold all that shapes it.
    pub async fn recall<T: Outcome>(
        &self,
        kind: Kind,
        at: At<'_>,
        request: &impl Serialize,
    ) -> Stepped<Result<T, Ticket>> {
        self.redeem(self.ticket(kind, at, request), Reuse::Never).await
    }

    /// Gives the outcome that the journal has for a ticket, or else the ticket back.
    pub async fn redeem<T: Outcome>(&self, mut ticket: Ticket, reuse: Reuse) -> Stepped<Result<T, Ticket>> {
        let session = self.frame.session();
        let Some(journal) = &session.run.journal else { return Ok(Err(ticket)) };
        match session.stored(journal.find(&self.key(&ticket), reuse).await)? {
            Lookup::Found(id, outcome) => {
                let outcome: T = session.stored(journal.decode(&outcome))?;
                self.enter(ticket.kind, id, outcome.is_fault());
                Ok(Ok(outcome))
            }
            Lookup::Missing(void) => {
                ticket.void = void;
                Ok(Err(ticket))
            }
        }
    }

    /// The hash is stored, so what goes into it must never change.
    pub fn ticket(&self, kind: Kind, at: At<'_>, request: &impl Serialize) -> Ticket {
        let salt = self.frame.outer.as_ref().map_or(0, |outer| outer.salt);
        let mut hasher = blake3::Hasher::new();
        hasher.update(to_json(&(kind.name(), at.sample, at.attempt, salt, request)).as_bytes());
        let occurrence = {
            let mut ledger = self.ledger.lock();
            let count = ledger.occurrences.entry(digest(&hasher)).or_default();
            std::mem::replace(count, *count + 1)
        };
        Ticket { kind, digest: digest(hasher.update(&occurrence.to_le_bytes())), former: None, occurrence, void: 0 }
    }

    /// Writes an effect, and returns once it is safe. `shown` is the request as `swarm show` gives it.
    pub async fn write<T: Outcome>(
        &self,
        ticket: Ticket,
        shown: &impl Serialize,
        outcome: Option<&T>,
        spending: Spending,
    ) -> Stepped<Option<EntryId>> {
        self.frame.row.spend(spending);
        let session = self.frame.session();
        let Some(journal) = &session.run.journal else { return Ok(None) };
        let fault = outcome.is_some_and(Outcome::is_fault);
        let standing = outcome.map_or(Standing::Good, Outcome::standing);
        let entry = Entry {
            kind: ticket.kind.name(),
            request: to_json(shown),
            outcome: outcome.map(to_json),
            standing,
            spending,
            durability: if ticket.kind == Kind::Intent { Durability::PowerLoss } else { Durability::Crash },
        };
        let id =
            session.stored(journal.write(self.key(&ticket), entry, session.budget.elapsed().as_secs_f64()).await)?;
        self.enter(ticket.kind, id, fault);
        Ok(Some(id))
    }

    /// Writes a question with the ruling that it has got, if any. Gives the ruling that now stands in the journal.
    pub async fn write_question(
        &self,
        ticket: Ticket,
        question: &Question,
        ruling: Option<Ruling>,
    ) -> Stepped<Option<Ruling>> {
        let session = self.frame.session();
        let Some(journal) = &session.run.journal else { return Ok(ruling) };
        let entry = Entry {
            kind: ticket.kind.name(),
            request: to_json(question),
            outcome: ruling.as_ref().map(to_json),
            standing: Standing::Good,
            spending: Spending::default(),
            durability: Durability::Crash,
        };
        let written = journal.write_question(self.key(&ticket), entry, session.budget.elapsed().as_secs_f64());
        let (id, outcome) = session.stored(written.await)?;
        self.enter(ticket.kind, id, false);
        outcome.map(|outcome| session.stored(journal.decode(&outcome))).transpose()
    }

    /// An effect that only reads, and so may be made again if a crash loses it.
    pub async fn read_effect<T: Serialize + DeserializeOwned>(
        &self,
        kind: Kind,
        at: At<'_>,
        request: &impl Serialize,
        read: impl Future<Output = (Result<T, Problem>, Spending)>,
    ) -> Stepped<T> {
        self.read_effect_with(self.ticket(kind, at, request), request, read).await
    }

    /// The same, under a ticket that has been made already.
    pub async fn read_effect_with<T: Serialize + DeserializeOwned>(
        &self,
        ticket: Ticket,
        request: &impl Serialize,
        read: impl Future<Output = (Result<T, Problem>, Spending)>,
    ) -> Stepped<T> {
        let attempted: Attempted<T> = match self.redeem(ticket, Reuse::Never).await? {
            Ok(attempted) => attempted,
            Err(ticket) => {
                let (result, spending) = self.frame.row.unless_halted(read).await?;
                let attempted = Attempted::from(result);
                self.write(ticket, request, Some(&attempted), spending).await?;
                // A limit or an absent host may be what stopped it, and `OnError` has no say in those.
                if attempted.is_fault() && self.frame.session().is_stopping() {
                    return Err(Break::Suspend);
                }
                attempted
            }
        };
        attempted.into()
    }

    /// The entries that led to a failure.
    pub fn blame(&self, cause: Cause) -> Vec<EntryId> {
        let mut ledger = self.ledger.lock();
        let replies = if cause == Cause::Replies { std::mem::take(&mut ledger.replies) } else { Vec::new() };
        [replies, ledger.close_round()].concat()
    }

    pub fn key(&self, ticket: &Ticket) -> Key {
        Key { row: self.frame.row.number, path: self.signal.path.clone(), digest: ticket.digest, former: ticket.former }
    }

    fn enter(&self, kind: Kind, id: EntryId, fault: bool) {
        self.ledger.lock().effects.push(id);
        if fault {
            self.ledger.lock().faults.push(id);
        } else if matches!(kind, Kind::Call | Kind::Command) {
            self.enter_replies(&[id]);
        }
    }

    pub fn enter_replies(&self, entries: &[EntryId]) {
        self.ledger.lock().replies.extend(entries);
        if let Some(outer) = &self.frame.outer {
            outer.replies.lock().extend(entries);
        }
    }
}

fn digest(hasher: &blake3::Hasher) -> Digest {
    let mut digest = Digest::default();
    hasher.finalize_xof().fill(&mut digest);
    digest
}
