//! The steps of a tuning, in their order.

use std::sync::Arc;

use super::arena::{Arena, PILOT_ROWS, Seat, Stop};
use super::candidates::{Choices, answers_directly, embedder};
use super::design::{Change, Design};
use super::finish::ORIGINAL;
use super::kind::Kind;
use super::outcome::Tuned;
use super::rows::Rows;
use super::split::{FOLDS, Labelled};
use super::tuning::{Parted, Tuning, needs_a_language_model, require_learnable};
use super::workshop::{Workshop, as_examples, examples_file};
use crate::engine::state::Session;
use crate::{BoxFuture, Problem, Run, SetupError, Thought};

type Tell<'a> = dyn Fn(&str) + Sync + 'a;

impl Run {
    /// Finds the best brain, and writes it. `tell` hears the plan and the progress, a sentence at a time. Nothing is
    /// published, and no checkpoint asks. Without a journal, a call that candidates share is made for each.
    ///
    /// The record has the status and the usage of all of it. There is an outcome if that status is done.
    pub async fn tune(self, tuning: &Tuning, tell: impl Fn(&str) + Sync) -> (Thought, Option<Tuned>) {
        self.tune_boxed(tuning, &tell).await
    }

    fn tune_boxed<'a>(self, tuning: &'a Tuning, tell: &'a Tell<'a>) -> BoxFuture<'a, (Thought, Option<Tuned>)> {
        Box::pin(self.tune_in_session(tuning, tell))
    }

    async fn tune_in_session(mut self, tuning: &Tuning, tell: &Tell<'_>) -> (Thought, Option<Tuned>) {
        self.options.is_measured = true;
        self.options.is_tuned = true;
        let session = Session::begin(self.keep_signals().options, true).await;
        let (thought, tuned) = match session.watch(Box::pin(tune(&session, tuning, tell))).await {
            Ok(tuned) => (Thought::default(), Some(tuned)),
            Err(Stop::Suspended) => (session.not_started(), None),
            Err(Stop::Failed(problem)) => (session.failed(problem), None),
        };
        if let Some(tuned) = &tuned {
            session.write_report(tuned).await;
        }
        (session.end(thought).await, tuned)
    }
}

fn seats(rows: &[Labelled], fold: Option<usize>) -> Vec<Seat> {
    rows.iter().map(|row| Seat { row: row.number, fold }).collect()
}

fn as_problem(error: SetupError) -> Stop {
    Stop::Failed(if let SetupError::Refused(problem) = error { problem } else { error.to_string().into() })
}

async fn tune(session: &Arc<Session>, tuning: &Tuning, tell: &Tell<'_>) -> Result<Tuned, Stop> {
    let folder = tuning.loader.state().join("tunings").join(&session.id);
    let original = tuning.original.clone();
    let mut arena = Arena {
        session: session.clone(),
        workshop: Workshop::open(folder, &tuning.loader, original.belongings, original.writer)?,
        marker: Arc::new(tuning.rows.marker(session.brain(), None, None).map_err(as_problem)?),
        rows: tuning.rows.all(),
        course: Vec::new(),
        entrants: Vec::new(),
        original_name: if tuning.has_first_brain() { "the first brain" } else { "the original" },
        tell,
    };
    let outcome = hold_contest(&mut arena, tuning).await;
    if !matches!(outcome, Err(Stop::Suspended)) {
        arena.workshop.clear_away();
    }
    outcome
}

async fn hold_contest(arena: &mut Arena<'_>, tuning: &Tuning) -> Result<Tuned, Stop> {
    let spec = &tuning.spec;
    let session = arena.session.clone();
    let tell = arena.tell;
    let rows = match spec.teacher.as_ref().filter(|_| spec.expect.is_empty()) {
        Some(teacher) => labelled_by(teacher, arena, tuning).await?,
        None => tuning.rows.clone(),
    };
    let Parted { kind, scorer, marker, split, unusable, known, earlier } =
        Parted::new(&rows, spec, session.brain(), &tuning.prior).map_err(as_problem)?;
    arena.marker = Arc::new(marker);
    arena.rows = rows.all();
    arena.course = split.raced().map(|(fold, row)| Seat { row: row.number, fold: Some(fold) }).collect();
    arena.workshop.writer.scores_numbers = scorer.eq_ignore_ascii_case("number");
    for fold in (0..FOLDS).map(Some).chain([None]) {
        arena.workshop.add_data(&examples_file(fold), as_examples(split.examples(fold).chain(&earlier)))?;
    }

    if tuning.replaces_language_model {
        require_learnable(&kind)?;
    }
    tell(&format!("The answers are taken to be {}, and scored by `{scorer}`.", kind.in_words()));
    if tuning.has_first_brain() {
        let design = if spec.may_learn(&kind) { "a model that learns from the words of the tasks" } else { "one call" };
        tell(&format!("The first brain is {design}."));
    }
    let examples = split.examples(None).count();
    tell(&format!("{examples} rows are examples and race in {FOLDS} folds, and {} are held out.", split.test.len()));
    if unusable > 0 && !spec.expect.is_empty() {
        tell(&format!("Rows that have no task or no answer are left out: {unusable}."));
    }
    if split.repeated_in_test > 0 {
        tell(&format!("Rows that have the task of a held-out one are left out: {}.", split.repeated_in_test));
    }
    if known > 0 {
        tell(&format!("Rows that are among the brain's other examples are left out: {known}."));
    }
    if !earlier.is_empty() {
        tell(&format!("The table's rows join the brain's examples. Those that it lacks are kept: {}.", earlier.len()));
    }
    for name in tuning.prior.names_of_other_examples() {
        tell(&format!("`{name}` keeps its own examples. To have it use these rows, name the table as its `Examples`."));
    }

    let challenger = search(arena, tuning, &kind, &scorer, &split.folds[0]).await?;
    arena.finish(challenger, &seats(&split.test, None), tuning, (rows.columns(), &scorer)).await
}

async fn labelled_by(teacher: &str, arena: &mut Arena<'_>, tuning: &Tuning) -> Result<Rows, Stop> {
    // A row that expects nothing would not be run.
    arena.rows = tuning.rows.answered(|_| Some("unknown".into()))?.all();
    let numbers =
        arena.rows.iter().filter(|row| !arena.marker.task_in(row).trim().is_empty()).map(|row| row.number).collect();
    let answers = arena.label(teacher, numbers, |row| tuning.rows.is_held_out(row), tuning.spec.seed).await?;
    Ok(tuning.rows.answered(|row| answers.get(&row).cloned())?)
}

/// Gives the entrant that is to be tested. `never_raced` are the rows of the first fold.
async fn search(
    arena: &mut Arena<'_>,
    tuning: &Tuning,
    kind: &Kind,
    scorer: &str,
    never_raced: &[Labelled],
) -> Result<usize, Stop> {
    arena.enter(Design::default());
    // Its judge, for one, still needs a language model.
    if tuning.replaces_language_model && !arena.entrants[ORIGINAL].is_free {
        return Err(needs_a_language_model().into());
    }
    if let Some(why) = &arena.entrants[ORIGINAL].error {
        let message = format!("the brain does not load in a folder of its own: {why}");
        return Err(Problem::new(message, "move all that it needs into its folder").into());
    }
    let layer = arena.workshop.writer.answering_layer();
    let has_a_vote = layer.decide.is_some();
    let can_vote = !has_a_vote
        && layer.neurons.iter().all(|neuron| neuron.model.specialty().is_none())
        && ["exact", "number"].iter().any(|name| scorer.eq_ignore_ascii_case(name))
        && (tuning.spec.from_table_alone || layer.settings.temperature != Some(0.0));
    let samples_by_default = can_vote && layer.settings.temperature.is_none();
    let (learned, embed) = race_learned_models(arena, tuning, kind).await?;
    let finalists = race_language_models(arena, tuning, kind, embed, never_raced, learned, can_vote).await?;

    let mut contenders: Vec<usize> = learned.into_iter().chain(finalists.iter().copied()).collect();
    if let Some(&leader) = finalists.first().filter(|_| !tuning.models.is_empty()) {
        // A cascade's `Min` says what is handed on, so it cannot be a certified one too.
        let cascades_from = learned.filter(|_| tuning.spec.accuracy.is_none() && !has_a_vote);
        let may_win = learned.is_none_or(|learned| {
            arena.score(leader, arena.entrants[leader].raced) >= arena.score(learned, arena.entrants[leader].raced)
        });
        if let Some(learned) = cascades_from {
            contenders.extend(arena.try_cascades(leader, learned).await?);
        }
        if samples_by_default
            && may_win
            && let Some(steady) = arena.try_without_sampling(leader).await?
        {
            contenders.retain(|index| *index != leader);
            contenders.push(steady);
        }
        if can_vote && may_win {
            contenders.extend(arena.try_votes(leader).await?);
        }
    }
    arena.choose(&contenders).ok_or_else(|| {
        let first = arena.entrants.iter().find_map(|entrant| entrant.error.clone()).unwrap_or_default();
        let message = format!("every candidate failed on every row; the first: {first}");
        Problem::new(message, "remove that cause, or name a language model that works (`--with`)").into()
    })
}

/// Gives the best that calls no language model, and the model that embeds if that has been seen to work.
async fn race_learned_models(
    arena: &mut Arena<'_>,
    tuning: &Tuning,
    kind: &Kind,
) -> Result<(Option<usize>, Option<String>), Stop> {
    let mut field = Vec::from_iter(arena.entrants[ORIGINAL].is_free.then_some(ORIGINAL));
    if tuning.spec.no_learned {
        let model = embedder(&arena.workshop.writer);
        let nearest = Design(vec![Change::Nearest { count: 1, embed: Some(model.clone()) }]);
        let embeds = matches!(kind, Kind::Labels(_)) && arena.workshop.load(&nearest, Some(0)).is_ok();
        return Ok((arena.race_for_free(&field).await?, embeds.then_some(model)));
    }
    let mut embedding = None;
    if kind.can_be_learned() && answers_directly(&arena.workshop.writer) {
        if !tuning.has_first_brain() {
            field.push(arena.enter(Design(vec![Change::Learned(None)])));
        }
        if matches!(kind, Kind::Labels(_)) {
            let model = embedder(&arena.workshop.writer);
            let index = arena.enter(Design(vec![Change::Learned(Some(model.clone()))]));
            field.push(index);
            embedding = Some((index, model));
        }
    }
    // A judge or a script of the brain may still call a language model.
    field.retain(|index| arena.entrants[*index].is_free);
    let best = arena.race_for_free(&field).await?;
    let works =
        |(index, _): &(usize, String)| arena.entrants[*index].error.is_none() && arena.entrants[*index].raced > 0;
    Ok((best, embedding.filter(works).map(|(_, model)| model)))
}

async fn race_language_models(
    arena: &mut Arena<'_>,
    tuning: &Tuning,
    kind: &Kind,
    embed: Option<String>,
    never_raced: &[Labelled],
    learned: Option<usize>,
    can_vote: bool,
) -> Result<Vec<usize>, Stop> {
    let mut field = Vec::from_iter((!arena.entrants[ORIGINAL].is_free).then_some(ORIGINAL));
    let first_brains_model =
        tuning.models.first().filter(|_| tuning.spec.from_table_alone && !tuning.spec.may_learn(kind));
    let models = tuning.models.iter().map(|model| model.clone().filter(|_| Some(model) != first_brains_model));
    let mut models: Vec<Option<String>> = models.collect();
    let plain = |model: &Option<String>| Design(Vec::from_iter(model.clone().map(Change::Model)));
    let pilots: Vec<usize> = models.iter().map(|model| arena.enter(plain(model))).collect();
    for &index in field.iter().chain(&pilots) {
        arena.pilot(index).await?;
    }
    let works = |index: &usize| arena.entrants[*index].error.is_none();
    let mut pilots_work = pilots.iter().map(works);
    models.retain(|_| pilots_work.next() == Some(true));
    let pilots: Vec<usize> = pilots.into_iter().filter(works).collect();

    let mut worked = 0;
    let shows_its_work = *kind == Kind::Numbers || !answers_directly(&arena.workshop.writer);
    let best_pilot = pilots.iter().copied().reduce(|best, other| {
        if arena.score(other, PILOT_ROWS) > arena.score(best, PILOT_ROWS) { other } else { best }
    });
    if let Some(pilot) = best_pilot.filter(|_| shows_its_work) {
        worked = arena.collect_worked_examples(pilot, &seats(never_raced, Some(0))).await?;
    }
    let instructions = match tuning.spec.teacher.as_ref().filter(|_| !models.is_empty()) {
        Some(teacher) => arena.propose_instructions(teacher, never_raced).await?,
        None => Vec::new(),
    };
    let writer = &arena.workshop.writer;
    let designs =
        Choices { writer, kind, models: &models, tries: &tuning.spec.tries, embed, worked, instructions }.designs();
    for design in designs {
        let index = arena.enter(design);
        field.extend((!field.contains(&index)).then_some(index));
    }
    if field.is_empty() || learned.is_some() && tuning.models.is_empty() {
        return Ok(Vec::new());
    }
    // A vote gains most where a model reasons its way to the answer.
    arena.race_in_rounds(field, learned, can_vote && *kind == Kind::Numbers).await
}
