//! Tests the winner once against the original, and writes the one that stands.

use std::cmp::Ordering;

use serde_json::Value;

use super::arena::{Arena, Seat, Stop};
use super::certify::{Rated, certify, fewest_rows};
use super::design::{Change, Design};
use super::outcome::{Candidate, HeldOut, Sure, Tuned};
use super::race::compare_costs;
use super::spec::TuningSpec;
use super::tuning::Tuning;
use super::workshop::{HEADING, TEST_ROWS};
use crate::Problem;
use crate::eval::Trial;

/// The original is the first to enter.
pub(super) const ORIGINAL: usize = 0;
const FEWEST_TEST_ROWS: usize = 8;
const LEVEL: f64 = 0.05;

fn percent(score: f64) -> String {
    format!("{:.1}%", 100.0 * score)
}

fn p_in_words(p: f64) -> String {
    if p < 0.0001 { "p < 0.0001".into() } else { format!("p = {p:.4}") }
}

fn rated<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> Vec<Rated> {
    trials.into_iter().filter_map(|trial| Some((trial.confidence?, trial.is_right))).collect()
}

impl Arena<'_> {
    /// `columns` are those of the rows, and `scorer` the one in use.
    pub async fn finish(
        &mut self,
        challenger: usize,
        test: &[Seat],
        tuning: &Tuning,
        (columns, scorer): (&[String], &str),
    ) -> Result<Tuned, Stop> {
        let spec = &tuning.spec;
        let candidates = (0..self.entrants.len()).filter_map(|index| self.as_candidate(index)).collect();
        let mut pair = vec![ORIGINAL, challenger];
        pair.dedup();
        let price = pair.iter().map(|index| self.entrants[*index].price()).sum();
        let affordable = self.means("test").await?.rows(1.0, price);
        let test = &test[..affordable.max(FEWEST_TEST_ROWS).min(test.len())];
        (self.tell)(&format!("Testing `{}` on {} held-out rows.", self.name_of(challenger), test.len()));
        for index in pair {
            // An original that failed in the race is tested all the same.
            self.entrants[index].error = None;
            self.run(index, test, |_, _| {}).await?;
        }

        let (winner, held_out, mut verdict) = self.judge(challenger, test, tuning.has_first_brain());
        let mut design = self.entrants[winner].design.clone();
        let name = self.name_of(winner);
        let mut sure = None;
        if let Some(accuracy) = spec.accuracy {
            let certified = self.certified(winner, test, accuracy);
            verdict += &certified.as_ref().map_or_else(
                |why| format!(" No threshold is certified, since {why}."),
                |sure| {
                    format!(
                        " From a confidence of {}, {} of those rows were sure, and {} of these right.",
                        sure.min,
                        percent(sure.share),
                        percent(sure.accuracy)
                    )
                },
            );
            sure = certified.ok();
            design = sure.iter().fold(design, |design, sure| design.and(Change::Sure { least: sure.min, accuracy }));
        }
        if spec.review {
            let brain = self.workshop.load(&design, None).map_err(Problem::from)?;
            let has_a_threshold = brain.0.layers.iter().any(|layer| layer.least_confidence > Some(0.0));
            if sure.is_none() && !has_a_threshold {
                verdict += " So every result that is not certain will wait for a person.";
                design = design.and(Change::SureOnlyIfCertain);
            }
            design = design.and(Change::Review);
        }
        self.write(&design, test, spec, columns, &held_out)?;
        let metric = self.marker.metric_name(&self.entrants[winner].trials_on(test));
        Ok(Tuned {
            brain: spec.output.clone(),
            winner: name,
            scorer: scorer.into(),
            metric,
            test: held_out,
            candidates,
            sure,
            verdict,
        })
    }

    /// None for one that the budget had no room for.
    fn as_candidate(&self, index: usize) -> Option<Candidate> {
        let entrant = &self.entrants[index];
        let trials = entrant.trials_on(&self.course[..entrant.raced]);
        (entrant.raced > 0 || entrant.error.is_some()).then(|| Candidate {
            name: self.name_of(index),
            rows: trials.len(),
            score: self.marker.score(&trials),
            interval: self.marker.interval(&trials),
            per_row: Trial::mean_effort(trials.into_iter()),
            error: entrant.error.clone(),
        })
    }

    /// A user's own brain gives way only to one that is shown to be better, or that is cheaper and no worse. Ours gives
    /// way unless the other is shown to be worse.
    fn judge(&self, challenger: usize, test: &[Seat], is_ours: bool) -> (usize, HeldOut, String) {
        let [old, new] = [ORIGINAL, challenger].map(|index| self.entrants[index].trials_on(test));
        let [before, after] = [&old, &new].map(|trials| self.marker.score(trials));
        let p = self.marker.p(&old, &new);
        let rows = test.len();
        let original = self.original_name;
        let kept = HeldOut { rows, before, after: before, p: 1.0 };
        if challenger == ORIGINAL {
            let verdict = format!(
                "Nothing was clearly better than {original}, which is kept. It scores {} on {rows} held-out rows.",
                percent(before)
            );
            return (ORIGINAL, kept, verdict);
        }
        let name = &self.entrants[challenger].design;
        let figures = format!(
            "{} on {rows} held-out rows, and {original} {} ({})",
            percent(after),
            percent(before),
            p_in_words(p)
        );
        let [old_effort, new_effort] = [&old, &new].map(|trials| Trial::mean_effort(trials.iter().copied()));
        let is_cheaper = compare_costs(new_effort, old_effort) == Ordering::Less;
        let verdict = match p < LEVEL {
            true if after > before => format!("`{name}` is better. It scores {figures}."),
            false if is_cheaper && after >= before - Trial::noise(&old, &new) => {
                format!(
                    "`{name}` is cheaper, and its score cannot be told from that of {original}. It scores {figures}."
                )
            }
            false if is_ours => format!("`{name}` won the race, but no gain is shown. It scores {figures}."),
            _ => {
                let verdict = format!(
                    "Nothing was shown to be better, so {original} is kept. `{name}` won the race, and scores {figures}."
                );
                return (ORIGINAL, kept, verdict);
            }
        };
        (challenger, HeldOut { rows, before, after, p }, verdict)
    }

    /// Or else why there is none, and what would be enough.
    fn certified(&self, winner: usize, test: &[Seat], accuracy: f64) -> Result<Sure, String> {
        let entrant = &self.entrants[winner];
        let brain = self.workshop.load(&entrant.design, None)?;
        let rating = brain.0.layers.iter().filter(|layer| layer.least_confidence.is_some());
        if rating.clone().count() > 1 || rating.clone().any(|layer| !layer.escalate.is_empty()) {
            return Err("`Min` would also change this brain's results, or holds for only one of its layers".into());
        }
        let held_out = rated(entrant.trials_on(test));
        if held_out.is_empty() {
            return Err("its model gives no confidence".into());
        }
        let raced = rated(entrant.trials_on(&self.course[..entrant.raced]));
        certify(&held_out, test.len(), &raced, accuracy).ok_or_else(|| {
            let fewest = fewest_rows(accuracy);
            let lower = (50..100).rev().map(|points| f64::from(points) / 100.0).filter(|lower| *lower < accuracy);
            let lower = lower.into_iter().find(|lower| certify(&held_out, test.len(), &raced, *lower).is_some());
            let within_reach = lower.map(|lower| format!(", and these {} rows would do for {lower}", test.len())).unwrap_or_default();
            format!("too few of the surest results are right; it takes at least {fewest} of them with none wrong{within_reach}")
        })
    }

    fn write(
        &self,
        design: &Design,
        test: &[Seat],
        spec: &TuningSpec,
        columns: &[String],
        held_out: &HeldOut,
    ) -> Result<(), Stop> {
        let mut numbers: Vec<u32> = test.iter().map(|seat| seat.row).collect();
        numbers.sort_unstable();
        let line = |number: &u32| {
            let cells = columns.iter().cloned().zip(self.rows[*number as usize - 1].cells.iter().cloned());
            format!("{}\n", cells.collect::<Value>())
        };
        let heading = format!(
            "{HEADING} It scored {} on the {} rows of {TEST_ROWS}, which it has never seen.",
            percent(held_out.after),
            held_out.rows
        );
        Ok(self.workshop.write_out(design, &spec.output, &heading, &numbers.iter().map(line).collect::<String>())?)
    }
}
