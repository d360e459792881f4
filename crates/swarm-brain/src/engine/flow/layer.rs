//! A layer: what it is made of, and how it takes a task in and hands its result on.

use std::sync::Arc;

use crate::brain::{Layer, OnError, Publication};
use crate::engine::signal::Transmitter;
use crate::engine::state::{
    Baton, Batons, Break, Draft, Failure, Frame, Mark, Memory, Order, Source, Stepped, Task, Trail, Yield,
};
use crate::journal::Standing;
use crate::signal_path::{Path, Segment};
use crate::text::Text;
use crate::{Fate, Skipped};

/// The part that a layer plays for a task.
pub(crate) enum Part {
    Alone,
    /// One of a `Parallel` group.
    Member,
    /// It makes one task of these.
    Reducer(Vec<Text>),
    /// It makes one text of these, for a later round of the same `Reduce`.
    Batch(Vec<Text>),
}

/// What a layer hands on.
pub(super) enum Considered {
    One(Task),
    Many(Children),
    /// Nothing that later layers will see.
    Ended(Yield),
}

/// The tasks split from one result, each made only when its turn comes.
pub(super) struct Children {
    texts: std::iter::Enumerate<std::vec::IntoIter<Text>>,
    layer: usize,
    parent: Path,
    turn: usize,
    source: Source,
    trail: Trail,
    batons: Batons,
}

impl Iterator for Children {
    type Item = Task;

    fn next(&mut self) -> Option<Task> {
        let (index, text) = self.texts.next()?;
        Some(Task {
            path: self.parent.child(Segment::Task, index),
            turn: self.turn + index,
            source: self.source.clone(),
            trail: self.trail.then(Mark::Handed(self.layer, text.clone())),
            batons: self.batons.share(self.texts.len() == 0),
            finished: false,
            text,
        })
    }
}

impl Layer {
    pub fn calls(&self) -> bool {
        !self.neurons.is_empty()
    }

    /// Whether its result is its task, as in a layer that only checks or publishes.
    pub fn keeps_its_task(&self) -> bool {
        let changes =
            self.change_task.len() + self.research.len() + self.change_result.len() + self.result_to_tasks.len();
        changes == 0 && !self.calls() && self.task.is_none() && self.reduce.is_none()
    }

    /// The ways in which its tasks wait for those before them.
    pub(super) fn orders(&self) -> impl Iterator<Item = (usize, Order)> {
        let appends = self.publish.iter().any(Publication::appends);
        self.in_order
            .then_some((self.index, Order::Whole))
            .into_iter()
            .chain(appends.then_some((self.index, Order::Appends)))
    }

    /// Makes one signal of a task.
    pub(super) async fn consider(&self, frame: &Arc<Frame>, mut task: Task, part: Part) -> Considered {
        let (mut baton, append_baton) =
            (task.batons.take(self.index, Order::Whole), task.batons.take(self.index, Order::Appends));
        let memory = match &mut baton {
            Some(baton) => baton.receive().await,
            None => Some(Memory::default()),
        };
        let (Some(memory), Ok(())) = (memory, frame.row.admit_signal()) else {
            return Considered::Ended(Yield::suspended());
        };

        let mut transmitter = Transmitter::new(frame, self, &task, memory);
        transmitter.append_baton = append_baton;
        // Boxed, since a branch that waits for its children need not keep room for all the steps.
        let handed = Box::pin(self.steps_for(&mut transmitter, &part)).await;
        let append_baton = transmitter.append_baton.take();
        let (memory, recorded) = transmitter.end(handed.as_ref().err()).await;
        let handed = recorded.and(handed);
        if let Ok(_) | Err(Break::Drop | Break::Finish(_)) = &handed {
            if let Some(baton) = baton {
                baton.pass(memory);
            }
            append_baton.into_iter().for_each(Baton::forward);
        }
        task.source.signal = Some(task.path.clone());
        match handed {
            Ok((draft, texts)) if !texts.is_empty() => self.hand_on(frame, task, draft, texts),
            Ok(_) | Err(Break::Drop) => {
                task.batons.forward();
                Considered::Ended(Yield::default())
            }
            Err(Break::Finish(text)) => {
                std::mem::take(&mut task.batons).forward();
                Considered::Ended(Yield::of(vec![Task { text, finished: true, ..task }]))
            }
            Err(Break::Fail(failure)) => Considered::Ended(Yield { failure: Some(failure), ..Yield::default() }),
            Err(Break::Suspend) => Considered::Ended(Yield::suspended()),
        }
    }

    /// All the steps, under `OnError`. Gives the result, and the tasks split from it.
    async fn steps_for(&self, transmitter: &mut Transmitter<'_>, part: &Part) -> Stepped<(Draft, Vec<Text>)> {
        let failure = match transmitter.transmit(part).await {
            Err(Break::Fail(failure)) => failure,
            other => return other,
        };
        let kept = self.recover(transmitter, failure, self.on_error == OnError::Keep).await?;
        match transmitter.conclude(part, kept).await {
            Err(Break::Fail(failure)) => self.recover(transmitter, failure, false).await.and(Err(Break::Drop)),
            other => other,
        }
    }

    /// Applies `OnError`, and gives the attempt to go on with.
    async fn recover(
        &self,
        transmitter: &mut Transmitter<'_>,
        mut failure: Box<Failure>,
        keep: bool,
    ) -> Stepped<Draft> {
        let frame = transmitter.frame;
        let session = frame.session();
        failure.entries.append(&mut transmitter.blame(failure.cause));
        transmitter.signal.error = Some(failure.problem.message.clone());
        if self.on_error == OnError::Fail {
            transmitter.signal.fate = Fate::Failed;
            failure.last = None;
            if frame.outer.is_some() {
                failure.problem.message = format!("layer `{}`: {}", self.name, failure.problem.message);
                return Err(Break::Fail(failure));
            }
            failure.problem.message =
                format!("layer `{}`, task {}: {}", self.name, transmitter.signal.path, failure.problem.message);
            // A batch goes past a failed row.
            session
                .mark(
                    std::mem::take(&mut failure.entries),
                    if session.batch { Standing::Stood } else { Standing::Void },
                )
                .await?;
            if !session.batch {
                frame.row.halt.cancel();
            }
            return Err(Break::Fail(failure));
        }
        session.mark(failure.entries, Standing::Stood).await?;
        let last = failure.last.filter(|_| keep);
        transmitter.signal.fate = if last.is_some() { Fate::Kept } else { Fate::Skipped };
        let (path, layer) = (transmitter.signal.path.clone(), self.name.to_string());
        let skipped = Skipped { path, layer, error: failure.problem.message, kept: last.is_some() };
        let mut log = frame.row.log.lock();
        // A kept attempt that fails a later step is skipped after all.
        if let Some(earlier) = (self.on_error == OnError::Keep && !keep)
            .then(|| log.skipped.iter().rposition(|(_, other)| other.path == skipped.path))
            .flatten()
        {
            log.skipped.swap_remove(earlier);
        }
        log.skipped.push((transmitter.task.path.clone(), skipped));
        last.ok_or(Break::Drop)
    }

    fn hand_on(&self, frame: &Frame, task: Task, draft: Draft, texts: Vec<Text>) -> Considered {
        let Task { path, turn, mut source, mut trail, batons, .. } = task;
        if draft.model.is_some() {
            source = Source { model: draft.model, agreement: draft.agreement, cut: draft.cut, ..source };
        }
        if let Some(exchange) = draft.exchange.filter(|_| frame.lineage) {
            trail = trail.then(Mark::Exchange(exchange.into()));
        }
        let only = texts.len() == 1;
        let mut children = Children {
            texts: texts.into_iter().enumerate(),
            layer: self.index,
            parent: path,
            turn,
            source,
            trail,
            batons,
        };
        match only.then(|| children.next()).flatten() {
            Some(task) => Considered::One(task),
            None => Considered::Many(children),
        }
    }
}
