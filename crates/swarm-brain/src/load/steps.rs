//! Reads the steps of a layer that have keys of their own.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::files::Files;
use super::keys;
use super::reader::{Fields, Item, boolean};
use super::scope::Scope;
use crate::brain::{
    By, Check, Checkpoint, Command, Decide, FormKind, FormRule, Panel, Qa, Quote, Reduce, Repeat, ResolvedModel, Slot,
};
use crate::script::Gives;

const QA_PROMPT: &str = "The task:\n%%TASK%%\n\nThe answer:\n%%RESULT%%\n\nIs the answer correct and complete?";
const JUDGE_PROMPT: &str = "The task:\n%%TASK%%\n\n%%CANDIDATES%%\n\nWhich candidate does the task best?";
const MERGE_PROMPT: &str = "The task:\n%%TASK%%\n\n%%CANDIDATES%%\n\n\
    Write one answer to the task that keeps what is right in the candidates. Do not mention them.";

/// The details of a key that may also be a plain value.
fn details<'a>(item: Item<'a>, keys: &'static [keys::Key]) -> Fields<'a> {
    if item.is_map() { item.fields(keys) } else { Fields::default() }
}

pub(super) fn reduce(item: Item<'_>, scope: &Scope<'_>) -> Reduce {
    if !item.is_map() {
        item.parse(boolean, "true, or a map with `Per`, `Fn` or `Batch`");
    }
    let fields = details(item, keys::REDUCE);
    Reduce {
        per: fields.text("Per"),
        join: fields.get("Fn").and_then(|item| scope.function(item, Gives::Joined)),
        batch: fields.number("Batch", 2..=1_000_000),
    }
}

pub(super) fn form(fields: &Fields<'_>, scope: &Scope<'_>) -> Option<FormRule> {
    let (item, kind) = match (fields.get("Schema"), fields.get("Choices")) {
        (Some(_), Some(choices)) => {
            return choices.refuse("a layer cannot have both `Schema` and `Choices`", "keep one");
        }
        (Some(schema), None) => (schema, FormKind::Schema),
        (None, choices) => (choices?, FormKind::Choices),
    };
    let inline = |item: Item<'_>| if kind == FormKind::Schema { item.json() } else { item.texts().into() };
    let value = if item.has_key("File") || item.has_key("Fn") {
        let source = item.fields(keys::SOURCE);
        match (source.get("File"), source.get("Fn")) {
            (None, Some(function)) => return Some(FormRule::Computed(kind, scope.function(function, Gives::Table)?)),
            (Some(file), None) => {
                let path = scope.files.folder.join(file.text()?);
                let structured = path
                    .extension()
                    .is_some_and(|own| ["json", "yaml", "yml"].iter().any(|e| own.eq_ignore_ascii_case(e)));
                if kind == FormKind::Choices && !structured {
                    Value::from_iter(
                        scope.files.text(&path, Some(file.place))?.lines().filter(|line| !line.trim().is_empty()),
                    )
                } else {
                    inline(Item::root(&scope.files.yaml(&path, Some(file.place))?, item.name, item.mistakes))
                }
            }
            _ => return item.refuse(format!("`{}` needs either `File` or `Fn`", item.name), "give one of the two"),
        }
    } else {
        inline(item)
    };
    if kind == FormKind::Schema {
        for (message, hint) in super::warnings::schema::warnings(&value) {
            scope.files.warn(item.place, message, hint);
        }
    }
    match Check::new(kind, value) {
        Ok(check) => Some(FormRule::Fixed(Arc::new(check))),
        Err(why) => item.refuse(format!("`{}` is not valid: {why}", item.name), kind.hint()),
    }
}

pub(super) fn quote(item: Item<'_>, form: Option<&FormRule>, fields: &Fields<'_>) -> Option<Quote> {
    let quote = if item.written().and_then(boolean).is_some() { Quote::All } else { Quote::Fields(item.texts()) };
    if fields.get("Schema").is_none() {
        return item.refuse("`Quote` holds the fields of a `Schema` to the text, and there is none", "add a `Schema`");
    }
    if let Some(FormRule::Fixed(check)) = form
        && let Check::Schema(schema, _) = &**check
        && let Err((message, hint)) = quote.fields_in(schema)
    {
        return item.refuse(message, hint);
    }
    Some(quote)
}

/// The least confidence that is sure.
pub(super) fn confidence(item: Item<'_>) -> f64 {
    if !item.is_map() {
        item.parse(boolean, "true, or a map such as `{Min: 0.9}`");
    }
    details(item, keys::CONFIDENCE).number("Min", 0.0..=1.0).unwrap_or(0.0)
}

pub(super) fn command_words(item: Item<'_>, files: &Files<'_>) -> Option<Vec<String>> {
    let words = item.texts();
    let hint = "write it like [python3, script.py]";
    match &words[..] {
        [] => item.refuse("`Command` is empty", hint),
        [only] if only.contains(' ') && !files.folder.join(only).exists() => {
            item.refuse("`Command` runs with no shell, so it takes a list of words", hint)
        }
        _ => Some(words),
    }
}

pub(super) fn qa(item: Item<'_>, models: &[Arc<ResolvedModel>], scope: &mut Scope<'_>) -> Qa {
    let fields = item.fields(keys::QA);
    let timeout = fields.get("Timeout").and_then(|timeout| match fields.get("Command") {
        Some(_) => timeout.duration(),
        None => timeout.refuse("`Timeout` is the time limit of `Command`, and there is none", "remove it"),
    });
    let command = fields.get("Command").and_then(|item| {
        let words = command_words(item, scope.files)?;
        // A verdict is stale once the script that gave it has been edited.
        let mut version = blake3::Hasher::new();
        for script in scope.files.scripts_in(&words).iter().filter_map(|path| std::fs::File::open(path).ok()) {
            item.mistakes.keep(
                version.update_reader(script).map_err(|error| item.place.mistake(error.to_string(), "check the file")),
            );
        }
        Some(Command {
            words,
            version: version.finalize().to_string(),
            timeout: timeout.unwrap_or(Duration::from_secs(60)),
        })
    });
    let judge = fields.get("Judge").map(|judge| {
        let fields = details(judge, keys::JUDGE);
        let prompt = if judge.is_map() {
            fields.get("Prompt")
        } else {
            Some(judge).filter(|j| j.written().and_then(boolean) != Some(true))
        };
        Panel {
            prompt: prompt
                .and_then(|prompt| scope.template(prompt, Some(Slot::Result)))
                .unwrap_or_else(|| scope.default_template(QA_PROMPT, Slot::Result))
                .with("\n\n", Slot::Result),
            models: scope.panel_models(&fields, models, judge),
        }
    });
    Qa { functions: scope.functions(&fields, "Fns", Gives::Verdict), command, judge }
}

pub(super) fn decide(item: Item<'_>, models: &[Arc<ResolvedModel>], scope: &mut Scope<'_>) -> Option<Decide> {
    let fields = item.fields(keys::DECIDE);
    let ways = ["vote", "fields", "similar", "score", "judge", "merge"].map(|way| (way, way));
    let way = fields.get("By").map_or(Some("vote"), |by| by.choice(&ways))?;
    let own: &[&str] = match way {
        "vote" => &["KeyFn", "Lead"],
        "score" => &["ScoreFn"],
        "judge" | "merge" => &["Prompt", "NeuronModels"],
        _ => &[],
    };
    for field in fields.all().filter(|field| !own.contains(&field.name) && !["Samples", "By"].contains(&field.name)) {
        field.complain(format!("`{}` has no effect with `By: {way}`", field.name), "remove it, or change `By`");
    }
    let samples = match fields.get("Samples") {
        Some(samples) => samples.number(1..=1000),
        None => item.refuse("`Decide` has no `Samples`", "say how many to take, as in `Samples: 5`"),
    };
    let mut panel = |default| Panel {
        prompt: fields
            .get("Prompt")
            .and_then(|prompt| scope.template(prompt, Some(Slot::Candidates)))
            .unwrap_or_else(|| scope.default_template(default, Slot::Candidates))
            .with("\n\n", Slot::Candidates),
        models: scope.panel_models(&fields, models, item),
    };
    let by = match way {
        "judge" => By::Judge(panel(JUDGE_PROMPT)),
        "merge" => By::Merge(panel(MERGE_PROMPT)),
        "fields" => By::Fields,
        "similar" => By::Similar,
        "score" => By::Score(match fields.get("ScoreFn") {
            Some(function) => scope.function(function, Gives::Number),
            None => item.refuse("`By: score` has no `ScoreFn`", "name a function that gives each sample a number"),
        }?),
        _ => {
            let lead = fields.get("Lead").and_then(|item| match (item.number(1..=1000)?, samples?) {
                (lead, samples) if lead <= samples => Some(lead),
                (lead, samples) => item
                    .refuse(format!("a `Lead` of {lead} cannot be reached in {samples} `Samples`"), "raise `Samples`"),
            });
            By::Vote { key: fields.get("KeyFn").and_then(|item| scope.function(item, Gives::Key)), lead }
        }
    };
    Some(Decide { samples: samples?, by })
}

pub(super) fn repeat(item: Item<'_>, scope: &Scope<'_>) -> Repeat {
    let fields = item.fields(keys::REPEAT);
    let until = fields.get("UntilFn").and_then(|item| scope.function(item, Gives::Boolean));
    Repeat { until, max: fields.number("Max", 1..=1_000_000).unwrap_or(5) }
}

fn taught_knowledge(item: Item<'_>, scope: &Scope<'_>) -> Option<Arc<crate::world::Knowledge>> {
    let name = item.text()?;
    let body = scope.examples(name.trim(), &format!("Teach: {name}"), item)?;
    if body.taught_file().is_none() {
        return item.refuse(
            format!("the `Examples` of `{name}` are several files, and `Teach` writes beside one"),
            "name one table",
        );
    }
    Some(body.clone())
}

pub(super) fn checkpoint(item: Item<'_>, scope: &mut Scope<'_>) -> Checkpoint {
    let fields = details(item, keys::CHECKPOINT);
    let message = if item.is_map() {
        fields.get("Message")
    } else {
        Some(item).filter(|item| item.written().and_then(boolean).is_none())
    };
    let message = message.and_then(|message| scope.template(message, Some(Slot::Result)));
    Checkpoint {
        message: message.unwrap_or_else(|| scope.default_template("Go on with this result?", Slot::Result)),
        when: fields.get("WhenFn").and_then(|item| scope.function(item, Gives::Boolean)),
        teach: fields.get("Teach").and_then(|item| taught_knowledge(item, scope)),
        only_unsure: fields.get("Unsure").and_then(Item::boolean) == Some(true),
    }
}
