//! What the steps of one signal see, and what they note for its record.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use swarm_models::Picture;

use super::material::Material;
use super::recogniser::Recogniser;
use crate::Ballot;
use crate::brain::{Definition, Layer, ResolvedModel, Slot, Template};
use crate::engine::effects::Occasion;
use crate::engine::state::{Draft, Frame, Memory, Session, Stepped, Task};
use crate::report::{Problem, Spending};
use crate::text::{Text, size};
use crate::world::Guard;

/// Where a signal stands. Its samples share it.
pub(crate) struct Scene<'a> {
    pub frame: &'a Arc<Frame>,
    pub layer: &'a Layer,
    /// As it entered the layer.
    pub task: &'a Task,
    pub path: Text,
    pub memory: Memory,
    pub material: Material,
    pub remarks: Mutex<Remarks>,
}

#[derive(Default)]
pub(crate) struct Remarks {
    pub notes: Vec<String>,
    pub ballots: Vec<Ballot>,
    pub failed_tries: Vec<crate::FailedTry>,
    /// The labels that a learned model found likeliest, in order.
    pub likeliest: Vec<String>,
    /// That of the result which a script had before it when it finished the branch.
    pub certainty_at_finish: Option<crate::Certainty>,
    /// Replayed calls count too.
    pub spent: Spending,
    /// How many brains each sample has called.
    pub inner_calls: HashMap<u32, usize>,
}

/// What one step is given.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    pub scene: &'a Scene<'a>,
    /// As the earlier steps have left it.
    pub task: &'a str,
    pub occasion: Occasion,
    /// The result so far.
    pub draft: Option<&'a Draft>,
}

impl<'a> Scene<'a> {
    pub fn input<'b>(&'b self, task: &'b str) -> Input<'b> {
        Input { scene: self, task, occasion: Occasion::default(), draft: None }
    }

    pub fn session(&self) -> &'a Session {
        self.frame.session()
    }

    pub fn brain(&self) -> &'a Definition {
        &self.frame.brain.0
    }

    pub fn guard(&self) -> Guard {
        self.session().guard(&self.frame.brain)
    }

    pub fn recogniser(&self) -> Option<Recogniser> {
        Recogniser::of(&self.frame.row.session, &self.frame.brain)
    }

    /// A judge, or a model that merges, is known to see only if it is one of the layer's own.
    pub fn pictures_for(&self, model: &Arc<ResolvedModel>) -> Vec<Picture> {
        let mut neurons = self.layer.neurons.iter().chain(&self.layer.escalate);
        let sees = self.layer.shows_pictures(self.frame.are_pictures_read)
            && neurons.any(|neuron| Arc::ptr_eq(&neuron.model, model));
        if sees { self.frame.pictures.clone() } else { Vec::new() }
    }

    pub fn note(&self, note: String) {
        self.remarks.lock().notes.push(note);
    }

    pub fn warn(&self, message: &str) {
        self.note(message.into());
        self.session().warn(&format!("layer `{}`: {message}", self.layer.name));
    }

    /// Gives the text back, unless it is past `Limits.TextSize`.
    pub fn within_size(&self, text: Text, what: &str) -> Stepped<Text> {
        self.check_size(text.len(), what).map(|()| text)
    }

    pub fn check_size(&self, bytes: usize, what: &str) -> Stepped<()> {
        let most = self.session().limits().text_size;
        if bytes <= most {
            return Ok(());
        }
        let message = format!("{what} would be {}, and `Limits.TextSize` is {}", size(bytes), size(most));
        Err(Problem::past_limit("TextSize", message)
            .with_hint("split the text, or raise `Limits.TextSize` in the brain")
            .into())
    }
}

impl<'a> Input<'a> {
    pub fn with_draft(self, draft: &'a Draft) -> Self {
        Self { draft: Some(draft), ..self }
    }

    pub fn in_sample(self, sample: u32) -> Self {
        Self { occasion: Occasion { sample, attempt: 0 }, ..self }
    }

    /// The text of the result so far.
    pub fn result(self) -> &'a str {
        self.draft.map_or("", |draft| &draft.text)
    }

    /// Fills a template in one pass, so that no inserted text is expanded.
    pub fn fill(self, template: &Template) -> String {
        template.fill(|slot, out| out.push_str(self.value(slot)))
    }

    /// Only the step that chooses among samples knows `%%CANDIDATES%%`.
    pub fn value(self, slot: &Slot) -> &'a str {
        let scene = self.scene;
        match slot {
            Slot::Task => self.task,
            Slot::Input => &scene.frame.input,
            Slot::Result => self.result(),
            Slot::Run => &scene.session().id,
            Slot::Path => &scene.path,
            Slot::Previous => &scene.memory.previous,
            Slot::Candidates => "",
            Slot::Research => &scene.material.text,
            Slot::Var(name) => scene.frame.vars.get(name).map_or("", |value| value),
            Slot::Layer(index) => {
                scene.task.trail.handed().find(|(layer, _)| layer == index).map_or("", |(_, text)| text)
            }
        }
    }
}
