//! Tries the best language model without sampling, in votes and in cascades. The dearest form of each is paid for. The
//! others ask for a part of the same calls, so the journal replays those through the engine's own `Decide` and `Escalate`.

use super::arena::{Arena, Stop};
use super::design::{Change, Design};
use crate::brain::Backend;

/// Of what is left before each, it may take this much.
const SHARE_OF_A_REFINEMENT: f64 = 0.5;
/// On fewer rows no gain could be told.
const FEWEST_ROWS: usize = 16;
/// `Samples` and `Lead`. Among five, a lead of three cannot be made up, so the first is as good as a whole vote.
const VOTES: [(usize, usize); 3] = [(5, 3), (5, 2), (3, 2)];
/// What the first takes on average.
const CALLS_OF_A_VOTE: f64 = 4.0;
/// The shares of the rows that a cascade hands on.
const HANDED_ON: [f64; 3] = [0.3, 0.15, 0.05];

impl Arena<'_> {
    /// Gives that form of the leader unless it is worse by more than the noise, since its results can be repeated.
    pub async fn try_without_sampling(&mut self, leader: usize) -> Result<Option<usize>, Stop> {
        let design = self.entrants[leader].design.and(Change::NoSampling);
        let tried = self.try_forms("Temperature 0", leader, 1.0, vec![design]).await?;
        Ok(tried.into_iter().find(|&steady| self.keeps_up_with(steady, leader)))
    }

    pub async fn try_votes(&mut self, leader: usize) -> Result<Vec<usize>, Stop> {
        let design = self.entrants[leader].design.clone();
        let votes = VOTES.map(|(samples, lead)| design.and(Change::Vote { samples, lead }));
        self.try_forms("votes", leader, CALLS_OF_A_VOTE, votes.into()).await
    }

    /// `learned` has been run on all the rows that `leader` has.
    pub async fn try_cascades(&mut self, leader: usize, learned: usize) -> Result<Vec<usize>, Stop> {
        let design = self.entrants[leader].design.clone();
        let own_models = self.workshop.writer.answering_layer().models();
        let own_model =
            own_models.filter(|model| !matches!(model.backend, Backend::Learned(_))).map(|model| &*model.name).next();
        let Some(to) = design.model().or(own_model).map(String::from) else { return Ok(Vec::new()) };
        let embed = self.entrants[learned].design.0.iter().find_map(|change| match change {
            Change::Learned(embed) => embed.clone(),
            _ => None,
        });
        let mut confidences: Vec<f64> =
            self.entrants[learned].trials.values().filter_map(|trial| trial.confidence).collect();
        confidences.sort_by(f64::total_cmp);
        let mut leasts: Vec<f64> = HANDED_ON
            .iter()
            .filter_map(|share| confidences.get((confidences.len() as f64 * share) as usize).copied())
            .collect();
        leasts.dedup();
        let cascade = |least| design.and(Change::Cascade { embed: embed.clone(), least, to: to.clone() });
        self.try_forms("cascades", leader, HANDED_ON[0], leasts.into_iter().map(cascade).collect()).await
    }

    /// The first of the `forms` costs so many `times` as much as the leader.
    async fn try_forms(
        &mut self,
        what: &str,
        leader: usize,
        times: f64,
        forms: Vec<Design>,
    ) -> Result<Vec<usize>, Stop> {
        let affordable = self.means(what).await?.rows(SHARE_OF_A_REFINEMENT, self.entrants[leader].price() * times);
        let rows = affordable.min(self.entrants[leader].raced);
        if rows < FEWEST_ROWS {
            (self.tell)(&format!("The budget has no room to try {what}."));
            return Ok(Vec::new());
        }
        (self.tell)(&format!("Trying {what} on {rows} rows."));
        let mut tried = Vec::new();
        for form in forms {
            let index = self.enter(form);
            self.race(index, rows).await?;
            if self.entrants[index].error.is_some() {
                break;
            }
            self.tell_score(index);
            tried.push(index);
        }
        Ok(tried)
    }
}
