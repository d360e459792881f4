//! Runs designs on rows, and keeps their marks.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::budget::{Means, Price};
use super::design::Design;
use super::workshop::Workshop;
use crate::engine::state::Session;
use crate::eval::{Effort, Marker, Trial};
use crate::{Brain, Host, Problem, Status, TableRow, Thought};

/// What tells a design's price, and whether it works at all.
pub(super) const PILOT_ROWS: usize = 4;

/// Why a tuning does not come to its end.
pub(super) enum Stop {
    /// The session knows why.
    Suspended,
    Failed(Problem),
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Failed(problem)
    }
}

/// A row, and the fold that it is in. A row of the test is in none.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub row: u32,
    pub fold: Option<usize>,
}

/// A design, and how it has done so far.
pub(super) struct Entrant {
    pub design: Design,
    /// By the rows' numbers.
    pub trials: BTreeMap<u32, Trial>,
    /// How many of the race's rows it has been run on.
    pub raced: usize,
    pub error: Option<String>,
    /// Whether it calls no language model. That is known once it has been loaded.
    pub is_free: bool,
    /// How many of its calls have been under way at once.
    calls_at_once: usize,
}

pub(super) struct Arena<'a> {
    pub session: Arc<Session>,
    pub workshop: Workshop,
    pub marker: Arc<Marker>,
    pub rows: Vec<TableRow>,
    /// The rows of the race. Each round takes more from its start.
    pub course: Vec<Seat>,
    pub entrants: Vec<Entrant>,
    pub original_name: &'static str,
    pub tell: &'a (dyn Fn(&str) + Sync),
}

pub(super) fn calls_no_language_model(brain: &Brain) -> bool {
    brain.hosts().iter().all(|host| host.embeds || host.reranks)
}

fn slots_of(brain: &Brain) -> usize {
    let hosts = brain.hosts();
    let is_free = calls_no_language_model(brain);
    hosts.iter().filter(|host| is_free || !host.embeds && !host.reranks).map(Host::slots).sum::<usize>().max(1)
}

impl Entrant {
    pub fn effort(&self) -> Effort {
        Trial::mean_effort(self.trials.values())
    }

    /// That of one row.
    pub fn price(&self) -> Price {
        let effort = self.effort();
        Price([effort.seconds / self.calls_at_once.max(1) as f64, effort.calls, effort.tokens, effort.cost])
    }

    pub fn trials_on(&self, seats: &[Seat]) -> Vec<&Trial> {
        seats.iter().filter_map(|seat| self.trials.get(&seat.row)).collect()
    }
}

impl Arena<'_> {
    /// Gives its index. One that cannot be loaded has an error.
    pub fn enter(&mut self, design: Design) -> usize {
        if let Some(known) = self.entrants.iter().position(|entrant| entrant.design == design) {
            return known;
        }
        let loaded = self.workshop.load(&design, Some(0));
        let is_free = loaded.as_ref().is_ok_and(calls_no_language_model);
        self.entrants.push(Entrant {
            design,
            trials: BTreeMap::new(),
            raced: 0,
            error: loaded.err(),
            is_free,
            calls_at_once: 0,
        });
        self.entrants.len() - 1
    }

    pub fn name_of(&self, index: usize) -> String {
        let design = &self.entrants[index].design;
        if design.0.is_empty() { self.original_name.into() } else { design.to_string() }
    }

    pub async fn means(&self, step: &str) -> Result<Means, Stop> {
        Means::before(step, &self.session).await.ok_or(Stop::Suspended)
    }

    /// Runs the first rows of the race, to learn what a row takes. A model that answers none is out, since it is no
    /// better with examples. One whose replies are refused may well be.
    pub async fn pilot(&mut self, index: usize) -> Result<(), Stop> {
        let seats = self.course[..PILOT_ROWS.min(self.course.len())].to_vec();
        self.run(index, &seats, |_, _| {}).await?;
        if self.entrants[index].effort().calls == 0.0 {
            self.race(index, PILOT_ROWS).await?;
        }
        Ok(())
    }

    /// Brings an entrant to so many rows of the race. One that fails on all of them is out.
    pub async fn race(&mut self, index: usize, rows: usize) -> Result<(), Stop> {
        let seats = self.course[..rows.min(self.course.len())].to_vec();
        self.run(index, &seats, |_, _| {}).await?;
        let name = self.name_of(index);
        let entrant = &mut self.entrants[index];
        entrant.raced = entrant.raced.max(seats.len());
        let errors: Option<Vec<&String>> =
            entrant.trials_on(&seats).into_iter().map(|trial| trial.error.as_ref()).collect();
        if let Some(first) =
            errors.and_then(|errors| errors.first().copied().cloned()).filter(|_| entrant.error.is_none())
        {
            (self.tell)(&format!("`{name}` is out, since it failed on each of {} rows: {first}", seats.len()));
            entrant.error = Some(first);
        }
        Ok(())
    }

    /// Runs the rows that the entrant has not had. `look` sees each one's record, in their order.
    pub async fn run(
        &mut self,
        index: usize,
        seats: &[Seat],
        mut look: impl FnMut(&Trial, &Thought),
    ) -> Result<(), Stop> {
        let entrant = &mut self.entrants[index];
        let seats: Vec<Seat> = seats.iter().filter(|seat| !entrant.trials.contains_key(&seat.row)).copied().collect();
        for seats in
            seats.chunk_by(|one, next| one.fold == next.fold).filter(|_| entrant.error.is_none()).collect::<Vec<_>>()
        {
            let brain = self.workshop.load(&entrant.design, seats[0].fold).map_err(Problem::from)?;
            entrant.calls_at_once = entrant.calls_at_once.max(slots_of(&brain).min(seats.len()));
            let rows = seats.iter().map(|seat| self.rows[seat.row as usize - 1].clone()).collect();
            let record = |row: u32, trial: Trial, thought: &Thought| {
                look(&trial, thought);
                entrant.trials.insert(row, trial);
            };
            run_rows(&self.session, &self.marker, &brain, rows, record).await?;
        }
        Ok(())
    }

    pub fn score(&self, index: usize, rows: usize) -> f64 {
        self.marker.score(&self.entrants[index].trials_on(&self.course[..rows]))
    }

    /// The trials of two entrants on the rows of the race that both have had.
    pub fn side_by_side(&self, pair: [usize; 2]) -> [Vec<&Trial>; 2] {
        let rows = pair.map(|index| self.entrants[index].raced).into_iter().min().unwrap_or(0);
        pair.map(|index| self.entrants[index].trials_on(&self.course[..rows]))
    }
}

/// Runs rows side by side, and gives `record` each in their order.
pub(super) async fn run_rows(
    session: &Arc<Session>,
    marker: &Arc<Marker>,
    brain: &Brain,
    rows: Vec<TableRow>,
    mut record: impl FnMut(u32, Trial, &Thought),
) -> Result<(), Stop> {
    let start = |row: TableRow| {
        let session = session.clone();
        let marker = marker.clone();
        let brain = brain.clone();
        tokio_util::task::AbortOnDropHandle::new(tokio::spawn(async move {
            (row.number, marker.try_row(&session, &row, brain).await)
        }))
    };
    let mut ended = stream::iter(rows).map(start).buffered(Session::branches(brain));
    let mut stop = None;
    // The calls in flight are paid for, so they are heard out whatever has happened.
    while let Some(joined) = ended.next().await {
        match joined {
            Ok((row, (trial, thought))) if matches!(thought.status, Status::Done | Status::Failed) => {
                record(row, trial, &thought)
            }
            Ok((_, (_, thought))) => stop = stop.or(Some(thought.error)),
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            Err(_) => stop = stop.or(Some(None)),
        }
    }
    // They are known by the addresses of this brain's `Knowledge`, which the next brain's may get.
    session.refreshes.lock().clear();
    if let Some(Some(problem)) = stop.clone() {
        session.suspend(problem);
    }
    if stop.is_some() || session.is_stopping() { Err(Stop::Suspended) } else { Ok(()) }
}
