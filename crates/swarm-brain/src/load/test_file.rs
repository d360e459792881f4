//! Reads a file in a brain's `tests/`.

use std::path::Path;

use swarm_models::Reply;

use super::keys;
use super::reader::{Fields, Item};
use super::yaml::{self, Value};
use crate::engine::state::{Script, ScriptedReply, Turns};
use crate::report::{Mistakes, Place};
use crate::text::{same_name, suggest};
use crate::{Brain, LoadError, Ruling};

pub(crate) const LARGEST_TEST: usize = 16 << 20;

pub(crate) struct TestFile {
    pub task: String,
    pub vars: Vec<(String, String)>,
    pub expected: Vec<String>,
    script: Script,
    /// Each name that stands for a layer.
    layers: Vec<(String, Place)>,
}

impl TestFile {
    pub fn parse(text: &str, path: &Path) -> Result<Self, LoadError> {
        let mistakes = Mistakes::default();
        mistakes.texts.lock().add(path.display().to_string().into(), text);
        let root = mistakes.keep(yaml::parse(text, &Place::whole(path.display())));
        let test = root.and_then(|root| read(Item::root(&root, "the test", &mistakes)));
        mistakes.or(test)
    }

    /// What stands in for the models of this brain, by the names that it gives its layers.
    pub fn script_for(self, brain: &Brain) -> Result<Script, LoadError> {
        let family = brain.family();
        let known = family.iter().flat_map(|brain| &brain.0.layers).map(|layer| &*layer.name);
        let mistakes = Mistakes::default();
        let mut script = self.script;
        for (name, place) in self.layers {
            let exact = known.clone().find(|known| **known == name);
            let Some(layer) = exact.or_else(|| known.clone().find(|known| same_name(known, &name))) else {
                mistakes.add(place.mistake(format!("the brain has no layer `{name}`"), suggest(&name, known.clone())));
                continue;
            };
            let replies = script.replies.remove(&name);
            script.replies.extend(replies.map(|replies| (layer.into(), replies)));
            let rulings = script.rulings.remove(&name);
            script.rulings.extend(rulings.map(|rulings| (layer.into(), rulings)));
        }
        mistakes.or(Some(script))
    }
}

fn read(whole: Item<'_>) -> Option<TestFile> {
    let fields = whole.fields(keys::TEST);
    let texts = |key: &str| pairs(&fields, key).into_iter().filter_map(|item| Some((item.name.into(), item.text()?)));
    let script = Script {
        is_by_place: false,
        replies: pairs(&fields, "Replies").into_iter().filter_map(|item| turns(item, reply)).collect(),
        rulings: pairs(&fields, "Rulings").into_iter().filter_map(|item| turns(item, ruling)).collect(),
        pages: texts("Pages").collect(),
    };
    let by_layer = pairs(&fields, "Replies").into_iter().chain(pairs(&fields, "Rulings"));
    let required = |key: &str, hint: &str| fields.get(key).or_else(|| whole.refuse(format!("it has no `{key}`"), hint));
    let task = required("Task", "write the task that the brain is given");
    let expected = required("Expect", "list the results that it must give, or write [] for none");
    Some(TestFile {
        vars: texts("Vars").collect(),
        script,
        layers: by_layer.map(|item| (item.name.into(), item.place.clone())).collect(),
        expected: expected?.list().into_iter().filter_map(text_or_json).collect(),
        task: task?.text()?,
    })
}

fn pairs<'a>(fields: &Fields<'a>, key: &str) -> Vec<Item<'a>> {
    fields.get(key).map(Item::pairs).unwrap_or_default()
}

fn turns<T>(item: Item<'_>, one: fn(Item<'_>) -> Option<T>) -> Option<(String, Turns<T>)> {
    let turns = match *item.node.value {
        Value::List(_) => Turns::InTurn(item.list().into_iter().filter_map(one).collect()),
        _ => Turns::Always(one(item)?),
    };
    Some((item.name.into(), turns))
}

/// A map or a list stands for its JSON.
fn text_or_json(item: Item<'_>) -> Option<String> {
    match *item.node.value {
        Value::Map(_) | Value::List(_) => Some(item.json().to_string()),
        _ => item.text(),
    }
}

fn reply(item: Item<'_>) -> Option<ScriptedReply> {
    // A result may well have a field `reply`, so this one key is taken only in its own spelling.
    let is_rated = item.is_map() && item.pairs().iter().any(|pair| pair.name == "Reply");
    if !is_rated {
        return Some(ScriptedReply { reply: Reply::new(text_or_json(item)?), confidence: Some(1.0) });
    }
    let fields = item.fields(keys::RATED_REPLY);
    let text = fields.get("Reply").map_or(Some(String::new()), text_or_json)?;
    Some(ScriptedReply { reply: Reply::new(text), confidence: fields.number("Confidence", 0.0..=1.0).or(Some(1.0)) })
}

fn ruling(item: Item<'_>) -> Option<Ruling> {
    if !item.is_map() {
        return Some(if item.choice(&[("approve", true), ("reject", false)])? {
            Ruling::Approve
        } else {
            Ruling::Reject
        });
    }
    let kind = item.fields(keys::RULING).kind(item, &[("Edit", &[]), ("Retry", &[])])?;
    Some(if kind.name == "Edit" { Ruling::Edit(text_or_json(kind)?) } else { Ruling::Retry(kind.text()?) })
}
