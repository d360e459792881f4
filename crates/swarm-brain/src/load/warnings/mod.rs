//! What is valid in a brain and surely not meant. A warning never stops a brain from loading.

pub(super) mod placeholders;
pub(super) mod schema;

use super::Roster;
use super::files::Files;
use crate::report::Place;
use crate::script::Scripts;
use crate::text::nearest;
use crate::world::Guard;
use crate::{Brain, Mistake};

impl Brain {
    /// What `swarm check` warns of in this brain and those inside it, in the order of their files and lines. It blocks,
    /// since it looks at the files of `Knowledge`.
    pub fn warnings(&self) -> Vec<Mistake> {
        let mut warnings = Vec::new();
        let family = self.family();
        for brain in &family {
            warnings.extend_from_slice(&brain.0.warnings);
            warnings.extend(of_undefined_globals(&brain.0.scripts));
            warnings.extend(of_knowledge(brain));
        }
        warnings.extend(self.0.notices.iter().map(|notice| Place::whole("--models").mistake(notice, MODELS_HINT)));
        Mistake::arrange(warnings, &family.iter().map(|brain| &brain.0.texts).collect::<Vec<_>>())
    }
}

const MODELS_HINT: &str = "add an entry to that file, or leave the flag out";

/// Without this, the first that the user would hear of it is a download of gigabytes.
pub(super) fn of_empty_models_file(roster: &Roster) -> Option<String> {
    let file = roster.loader.models_file.as_ref().filter(|_| roster.sources.iter().all(Vec::is_empty))?;
    let uses_embedded = roster.targets().iter().any(|target| &*target.name == "local");
    uses_embedded.then(|| {
        format!("{} has no entries, so the embedded model answers, and is downloaded if it is not here", file.display())
    })
}

/// Loads the brains that scripts name in `swarm.ask`, so that what they do is listed and checked with the rest.
pub(super) fn load_asked_brains(scripts: &Scripts, roster: &Roster, files: &Files<'_>) -> Vec<Brain> {
    let mut brains = Vec::new();
    for ask in scripts.asks() {
        let place = Place::line_of(ask.file, ask.line);
        match ask.model {
            None => files.warn(
                &place,
                "`swarm.ask` gets its model only at run time; if that is a brain, what it touches is not listed here",
                "write the name out, as in `swarm.ask(\"big\", prompt)`, and choose the model with `--model big=NEW`",
            ),
            Some(name) if roster.names_a_brain(&name) => match roster.resolve_without_mistakes(&name, &place) {
                Ok(target) => brains.extend(target.brain().cloned()),
                Err(mistake) => files.warn(&place, format!("`{name}` cannot be asked: {mistake}"), mistake.hint()),
            },
            Some(_) => {}
        }
    }
    brains
}

fn of_undefined_globals(scripts: &Scripts) -> Vec<Mistake> {
    let (undefined, known) = scripts.undefined_globals();
    let warning = |used: crate::script::Use| {
        let hint = match nearest(&used.name, known.iter().map(String::as_str)) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => "define it; the sandbox has no `io`, `package` or `module`".into(),
        };
        Place::line_of(used.file, used.line).mistake(format!("nothing defines `{}`, so it is nil", used.name), hint)
    };
    undefined.into_iter().map(warning).collect()
}

fn of_knowledge(brain: &Brain) -> Vec<Mistake> {
    let guard = Guard {
        allow: brain.0.world.allow.clone(),
        private: brain.0.private.clone().into(),
        given: None,
        largest: brain.0.limits.file_size,
        encoding: brain.0.world.encoding,
        parsers: tokio::sync::Semaphore::new(1).into(),
    };
    let mut warnings = Vec::new();
    for body in &brain.0.world.knowledge {
        for problem in body.missing_sources(&guard) {
            let message = format!("the knowledge `{}`: {problem}", body.name);
            warnings.push(body.declared_at.mistake(message, problem.hint().unwrap_or_default()));
        }
    }
    warnings
}
