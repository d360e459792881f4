//! A brain's `Vars`, and the numbers and models' names that they fill when it loads.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;

use crate::report::{Mistakes, Place};
use crate::template::{Slot, Template};
use crate::text::{Text, same_name, suggest};

pub(super) struct Vars {
    pub values: BTreeMap<String, Text>,
    /// The names that [`Vars::fill`] has used. A batch's row cannot give them other values.
    pub fixed: Mutex<BTreeSet<String>>,
}

impl Vars {
    /// The declared values, with those `given` in their place. Only the outermost brain must know each given name.
    pub fn new(
        mut values: BTreeMap<String, Text>,
        given: &[(String, String)],
        outermost: bool,
        mistakes: &Mistakes,
    ) -> Self {
        for (name, value) in given {
            let exact = values.get_key_value(name).map(|(name, _)| name);
            match exact.or_else(|| values.keys().find(|known| same_name(known, name))).cloned() {
                Some(known) => drop(values.insert(known, value.as_str().into())),
                None if outermost => {
                    let hint = hint_for(name, &values);
                    mistakes.add(Place::whole("--var").mistake(format!("the brain has no variable `{name}`"), hint));
                }
                None => {}
            }
        }
        Self { values, fixed: Mutex::default() }
    }

    /// The error is the next step, if the text has any other placeholder.
    pub fn fill(&self, text: &str) -> Result<String, String> {
        let names: Vec<_> = self.values.keys().map(|name| (name.clone(), Ok(Slot::Var(name.clone())))).collect();
        let (template, unknown) = Template::parse(text, &names);
        if !unknown.is_empty() {
            return Err(hint_for(text.trim_matches('%'), &self.values));
        }
        Ok(template.fill(|slot, filled| {
            if let Slot::Var(name) = slot {
                self.fixed.lock().insert(name.clone());
                filled.push_str(&self.values[name]);
            }
        }))
    }
}

fn hint_for(unknown: &str, values: &BTreeMap<String, Text>) -> String {
    match values.is_empty() {
        true => "declare it under `Vars:` in brain.yaml".into(),
        false => suggest(unknown, values.keys().map(String::as_str)),
    }
}
