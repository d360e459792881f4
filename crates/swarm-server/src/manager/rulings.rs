//! Takes rulings, and takes them back.
//!
//! A ruling is stored before it is acknowledged. If a pass is under way, another follows it and takes the ruling up.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use swarm_brain::{History, PastRun, Question, Ruling, workbench};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;

use super::reopening::can_go_on_here;
use super::state::RunManager;
use crate::fault::{Fault, WHAT_IS_WAITING, excerpt};

/// How long an undo or a download waits for a pass that is acting on rulings.
const PATIENCE: Duration = Duration::from_secs(20);
const GLANCE: Duration = Duration::from_millis(50);

/// A ruling on the question with this path or id.
pub(crate) struct Given {
    pub place: String,
    pub ruling: Ruling,
    /// The fingerprint of the question that the person saw.
    pub seen: Option<String>,
}

pub(crate) fn fingerprint(question: &Question) -> String {
    blake3::hash(&serde_json::to_vec(question).unwrap_or_default()).to_hex()[..16].into()
}

impl RunManager {
    /// Takes all of them, or none.
    pub async fn rule(self: Arc<Self>, run: PastRun, given: Vec<Given>) -> Result<(), Fault> {
        self.require_spec_and_brain(&run).await?;
        let _alone = self.reopening.lock().await;
        let place = self.place_unless_live(&run.id)?;
        let id = run.id.clone();
        let store = move |history: &History| {
            let chosen = |given: Given| Ok((choose(history.questions_at(&id, &given.place)?, &given)?, given.ruling));
            let rulings = given.into_iter().map(chosen).collect::<Result<Vec<_>, Fault>>()?;
            history.rule(&id, &rulings).map_err(Fault::from)
        };
        self.writer.with(store).await?;
        self.act_on_rulings(&run.id, place);
        Ok(())
    }

    /// Opens the question with this id again.
    pub async fn undo(self: Arc<Self>, run: PastRun, question: String) -> Result<(), Fault> {
        let (spec, served) = self.require_spec_and_brain(&run).await?;
        let id = run.id.clone();
        let wanted = question.clone();
        let asked = self.reader.with(move |history| history.questions_at(&id, &wanted)).await?;
        let path = asked.into_iter().find(|(asked, ruling)| asked.id == question && ruling.is_some());
        let missing = || Fault::not_found("there is no such ruling to undo", WHAT_IS_WAITING);
        let path = path.ok_or_else(missing)?.0.path;
        let manager = self.clone();
        let brain = self.with_files(move || manager.catalog.brain_that_teaches(&served, &spec)).await?;

        let began = Instant::now();
        let _alone = loop {
            let alone = self.reopening.lock().await;
            if self.live(&run.id).is_none_or(|live| live.left_waiting.lock().contains(&path)) {
                break alone;
            }
            drop(alone);
            if began.elapsed() > PATIENCE {
                return Err(Fault::conflict(
                    "the run may be acting on that ruling right now",
                    "stop the run, and undo it then",
                ));
            }
            tokio::time::sleep(GLANCE).await;
        };
        let place = self.place_unless_live(&run.id)?;
        let id = run.id.clone();
        let is_ours_to_take = place.is_some();
        let undo = move |history: &History| {
            // Another process could be acting on it.
            let _owner = is_ours_to_take.then(|| history.resume(&run)).transpose()?;
            workbench::undo(history, &run.id, &question, &brain)
        };
        self.writer.with(undo).await?;
        self.act_on_rulings(&id, place);
        Ok(())
    }

    /// After a crash, acts on the rulings that no pass has come to.
    pub async fn take_up_stored_rulings(self: &Arc<Self>) -> Result<(), Fault> {
        for id in self.reader.with(History::runs_with_due_rows).await? {
            self.take_up(&self.find(&id).await?).await?;
        }
        Ok(())
    }

    /// Returns once each ruling on a batch is in its rows.
    pub async fn settle(self: &Arc<Self>, run: &PastRun) -> Result<(), Fault> {
        let began = Instant::now();
        let mut has_tried = false;
        loop {
            let is_live = self.live(&run.id).is_some();
            self.writer.history.flush().await?;
            if !self.reader.with(History::runs_with_due_rows).await?.contains(&run.id) {
                return Ok(());
            }
            if began.elapsed() > PATIENCE || !is_live && has_tried {
                let message = "some rulings are stored, and not yet in the rows";
                return Err(Fault::conflict(message, "let the batch end, or stop or resume it, and try again"));
            }
            if !is_live {
                has_tried = true;
                self.take_up(run).await?;
            }
            tokio::time::sleep(GLANCE).await;
        }
    }

    /// No one has asked for this pass, so it is made only where it cannot go on with a batch that has been stopped.
    async fn take_up(self: &Arc<Self>, run: &PastRun) -> Result<(), Fault> {
        let Some((spec, served)) = self.spec_and_brain(run).await? else { return Ok(()) };
        let touches_only_ruled_rows = spec.batch.is_some() && can_go_on_here(&spec, &served) && !served.brain.acts();
        if touches_only_ruled_rows || run.status == "waiting" {
            let _alone = self.reopening.lock().await;
            self.act_on_rulings(&run.id, self.place_unless_live(&run.id)?);
        }
        Ok(())
    }

    fn place_unless_live(&self, id: &str) -> Result<Option<OwnedSemaphorePermit>, Fault> {
        self.live(id).is_none().then(|| self.place()).transpose()
    }

    fn act_on_rulings(self: &Arc<Self>, id: &str, place: Option<OwnedSemaphorePermit>) {
        match place {
            Some(place) => drop(self.launch(id, None, self.new_live(), place)),
            None => self.live(id).iter().for_each(|live| live.has_new_ruling.store(true, Ordering::Release)),
        }
    }
}

fn choose(asked: Vec<(Question, Option<Ruling>)>, given: &Given) -> Result<Question, Fault> {
    let place = excerpt(&given.place, 40);
    let (mut open, ruled): (Vec<_>, Vec<_>) = asked.into_iter().partition(|(_, ruling)| ruling.is_none());
    if open.is_empty() {
        let message = match ruled.last().and_then(|(_, ruling)| ruling.as_ref()) {
            Some(Ruling::Approve) => "someone has already approved this".into(),
            Some(Ruling::Reject) => "someone has already rejected this".into(),
            Some(Ruling::Edit(text)) => format!("someone has already changed this to `{}`", excerpt(text, 100)),
            Some(_) => "someone has already ruled on this".into(),
            None => format!("nothing is waiting at `{place}`"),
        };
        return Err(Fault::not_found(message, WHAT_IS_WAITING));
    }
    open.retain(|(question, _)| given.seen.as_ref().is_none_or(|seen| *seen == fingerprint(question)));
    match open.pop() {
        None => Err(Fault::conflict("the checkpoint has changed since you saw it", WHAT_IS_WAITING)),
        Some((only, _)) if open.is_empty() => Ok(only),
        Some(_) => Err(Fault::conflict(
            format!("{} questions wait at `{place}`", open.len() + 1),
            "give the `id` of one in place of the path",
        )),
    }
}
