//! A tuning that has been checked as far as that can be done with no call.

use super::arena::calls_no_language_model;
use super::candidates::answers_directly;
use super::edits::Groundwork;
use super::kind::{Kind, MOST_LABELS};
use super::knowledge::PriorKnowledge;
use super::original::Original;
use super::rows::Rows;
use super::spec::TuningSpec;
use super::split::{FEWEST_ROWS, Labelled, Split, Wanted};
use crate::brain::Backend;
use crate::eval::Marker;
use crate::text::{same_name, suggest};
use crate::{Brain, BrainSource, Loader, Problem, SetupError};

/// Labelled rows, a brain to begin with, and what may be tried. [`Run::tune`](crate::Run::tune) runs it.
#[derive(Clone)]
pub struct Tuning {
    pub(super) spec: TuningSpec,
    /// It has the user's hosts and limits. Their `Vars` and replaced models are written into the brain instead.
    pub(super) loader: Loader,
    pub(super) rows: Rows,
    pub(super) original: Original,
    pub(super) prior: PriorKnowledge,
    /// The language models that may be tried. None stands for those that the original names.
    pub(super) models: Vec<Option<String>>,
    /// Whether a learned model has taken the place of the brain's language model, since none is allowed.
    pub(super) replaces_language_model: bool,
}

/// The rows once they all have their answers.
pub(super) struct Parted {
    pub kind: Kind,
    pub scorer: String,
    pub marker: Marker,
    pub split: Split,
    /// How many have no task or no answer.
    pub unusable: usize,
    /// How many are among the original's other examples.
    pub known: usize,
    /// Examples that the original had, and the table has not.
    pub earlier: Vec<Labelled>,
}

impl Tuning {
    /// `source` is that of the user's `brain`. Without one, that only holds the limits.
    pub(crate) fn prepare(
        spec: &TuningSpec,
        brain: &Brain,
        source: Option<&BrainSource>,
        loader: &Loader,
    ) -> Result<Self, SetupError> {
        check_choices(spec, brain)?;
        let rows = Rows::read(spec, brain)?;
        check_columns_of_vars(spec, &rows, brain)?;
        let prior = PriorKnowledge::of(brain, spec)?;
        let models = allowed_models(spec, brain, loader)?;
        spec.teacher.iter().try_for_each(|teacher| model_name(brain, Some(teacher), "--teacher").map(drop))?;
        let parted = (!spec.expect.is_empty()).then(|| Parted::new(&rows, spec, brain, &prior)).transpose()?;
        if parted.is_none() && rows.all().len() < FEWEST_ROWS {
            let message = format!("there are {} rows, too few to part", rows.all().len());
            return Err(Problem::new(message, format!("give at least {FEWEST_ROWS}")).into());
        }

        let own_loader = loader.without_changes_to_the_brain();
        let mut original = match (source, &parted) {
            (None, Some(Parted { kind, .. })) => {
                let model = models.first().and_then(Option::as_deref);
                if model.is_none() {
                    require_learnable(kind)?;
                }
                Original::of_table(kind, spec, model, &own_loader)?
            }
            (None, None) => {
                let message = "a teacher has to be told what to do, and there is no brain that says it";
                return Err(Problem::wrong_choice("teacher", message, "name a brain before the table").into());
            }
            (Some(source), _) => Original::of_brain(brain, source, spec, loader)?,
        };
        let writer = &mut original.writer;
        let replaces_language_model = source.is_some() && spec.allows_no_model() && !calls_no_language_model(brain);
        if replaces_language_model {
            parted.iter().try_for_each(|parted| require_learnable(&parted.kind))?;
            if !answers_directly(writer) {
                return Err(needs_a_language_model().into());
            }
            writer.groundwork.push(Groundwork::Learned);
        }
        let is_rated = writer.answering_layer().least_confidence.is_some()
            || writer.groundwork.iter().any(|groundwork| matches!(groundwork, Groundwork::Learned));
        if spec.accuracy.is_some() && (!is_rated || spec.from_table_alone) {
            writer.groundwork.push(Groundwork::Confidence);
        }
        Ok(Self { spec: spec.clone(), loader: own_loader, rows, original, prior, models, replaces_language_model })
    }

    /// Whether the brain that the others have to beat is of our making, and not the user's as it was.
    pub(super) fn has_first_brain(&self) -> bool {
        self.spec.from_table_alone || self.replaces_language_model
    }

    pub(crate) fn fingerprint(&self) -> &str {
        &self.rows.fingerprint
    }
}

impl Parted {
    pub fn new(rows: &Rows, spec: &TuningSpec, brain: &Brain, prior: &PriorKnowledge) -> Result<Self, SetupError> {
        let labelled = rows.labelled(&rows.marker(brain, None, None)?);
        let unusable = rows.all().len() - labelled.len();
        let earlier = prior.earlier_examples_beside(labelled.iter());
        let (mut test, mut own): (Vec<_>, Vec<_>) = labelled.into_iter().partition(|row| rows.is_held_out(row.number));
        let known = prior.leave_out_known(&mut own)? + prior.leave_out_known(&mut test)?;
        let kind = Kind::of(&own.iter().map(|row| &*row.answer).collect::<Vec<_>>());
        let has_labels = matches!(kind, Kind::Labels(_));
        let wanted = Wanted { seed: spec.seed, has_labels, certifies: spec.accuracy.is_some() };
        let split = Split::new(own, rows.has_given_test.then_some(test), &wanted)?;
        let scorer = spec.scorer.clone().unwrap_or_else(|| kind.scorer().into());
        let marker = rows.marker(brain, Some(&scorer), spec.metric.as_deref())?;
        Ok(Self { kind, scorer, marker, split, unusable, known, earlier })
    }
}

pub(super) fn require_learnable(kind: &Kind) -> Result<(), Problem> {
    if kind.can_be_learned() {
        return Ok(());
    }
    let message = format!(
        "the answers are {}, which only a language model can give; to be learned as labels, they must be at most \
         {MOST_LABELS} short texts that stand twice on average",
        kind.in_words()
    );
    Err(Problem::wrong_choice("with", message, "allow one"))
}

pub(super) fn needs_a_language_model() -> Problem {
    let message = "no language model is allowed, and a learned one cannot do all that this brain asks of its own";
    Problem::wrong_choice("with", message, "allow one, or tune from the table alone")
}

/// A column fills the variable of its name, for each of its rows.
fn check_columns_of_vars(spec: &TuningSpec, rows: &Rows, brain: &Brain) -> Result<(), Problem> {
    let fills =
        |column: &&String| !rows.expect.contains(column) && brain.0.vars.keys().any(|name| same_name(name, column));
    for column in rows.columns().iter().filter(fills) {
        if spec.tries.iter().any(|(name, _)| same_name(name, column)) {
            let message = format!("the table's column `{column}` would take the place of each value that is tried");
            return Err(Problem::wrong_choice("try", message, "rename that column"));
        }
        if rows.missing_in_test.contains(column) {
            let message = format!("the held-out rows have no column `{column}`, which fills one of the brain's `Vars`");
            return Err(Problem::wrong_choice("test", message, "give them the same columns"));
        }
    }
    Ok(())
}

fn check_choices(spec: &TuningSpec, brain: &Brain) -> Result<(), Problem> {
    if spec.expect.is_empty() && spec.teacher.is_none() {
        return Err(Problem::wrong_choice("expect", "no answers are given", "name their column, or a teacher"));
    }
    if spec.accuracy.is_some_and(|accuracy| !(accuracy > 0.0 && accuracy < 1.0)) {
        let message = "no number of rows can certify that all results are right, or none";
        return Err(Problem::wrong_choice("accuracy", message, "give a share such as 0.95"));
    }
    if spec.review && spec.accuracy.is_none() {
        let message = "nothing says which results are sure enough to pass unseen";
        return Err(Problem::wrong_choice("review", message, "give an accuracy too, such as 0.9"));
    }
    let vars = || brain.0.vars.keys().map(String::as_str);
    if let Some((name, _)) = spec.tries.iter().find(|(name, _)| !vars().any(|known| same_name(known, name))) {
        let hint =
            if vars().count() == 0 { "declare it under the brain's `Vars`".into() } else { suggest(name, vars()) };
        return Err(Problem::wrong_choice("try", format!("the brain has no variable `{name}`"), hint));
    }
    let is_resumed = !spec.fingerprint.is_empty();
    let is_taken = spec.output.is_file() || spec.output.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    if spec.output.as_os_str().is_empty() || is_taken && !is_resumed {
        let message = format!("{} is there already, and is not an empty folder", spec.output.display());
        return Err(Problem::wrong_choice("output", message, "give a new folder"));
    }
    Ok(())
}

/// The name under which the brain's models have this one, or their default.
fn model_name(brain: &Brain, model: Option<&String>, purpose: &str) -> Result<String, SetupError> {
    let layer = serde_json::json!({"Prompt": "%%TASK%%", "NeuronModels": Vec::from_iter(model)});
    let asking = brain.one_layer("call", layer, purpose)?;
    Ok(asking.0.layers[0].neurons[0].model.name.to_string())
}

fn allowed_models(spec: &TuningSpec, brain: &Brain, loader: &Loader) -> Result<Vec<Option<String>>, SetupError> {
    if spec.allows_no_model() {
        let refusal =
            Problem::wrong_choice("with", "`none` allows no model, and others are named too", "give one or the other");
        if spec.no_learned {
            let message = "`none` leaves only learned models, and those are left out too";
            return Err(Problem::wrong_choice("with", message, "allow one of the two").into());
        }
        return if spec.with.len() == 1 { Ok(Vec::new()) } else { Err(refusal.into()) };
    }
    let Some(layer) = brain.0.layers.iter().rfind(|layer| layer.calls()) else {
        let mut names = spec.with.clone();
        if names.is_empty() {
            names.push(loader.replacement_for_all().map_or_else(|| model_name(brain, None, "the default model"), Ok)?);
        }
        return names.into_iter().map(|name| model_name(brain, Some(&name), "--with").map(|_| Some(name))).collect();
    };
    let is_a_language_model =
        |model: &&std::sync::Arc<crate::brain::ResolvedModel>| !matches!(model.backend, Backend::Learned(_));
    let own: Vec<_> = layer.models().filter(is_a_language_model).map(|model| model.name.to_string()).collect();
    let answers_first = |name: &String| layer.neurons.len() == 1 && *layer.neurons[0].model.name == **name;
    let mut models = Vec::new();
    if spec.with.is_empty() && layer.neurons.iter().all(|neuron| is_a_language_model(&&neuron.model)) {
        models.push(None);
    }
    for name in if spec.with.is_empty() { &own } else { &spec.with } {
        let model = (!answers_first(&model_name(brain, Some(name), "--with")?)).then(|| name.clone());
        if !models.contains(&model) {
            models.push(model);
        }
    }
    Ok(models)
}
