//! A brain's `Vars`, as a request may see and set them.

use super::definition::Brain;
use crate::Problem;
use crate::text::{excerpt, same_name, suggest};
use crate::world::is_secret_name;

#[doc(hidden)]
pub struct Variable {
    pub name: String,
    /// None if it is named like a credential.
    pub value: Option<String>,
    /// Whether it filled a number, a model's name or a path of `Knowledge` when the brain loaded.
    pub is_fixed: bool,
}

impl Brain {
    #[doc(hidden)]
    pub fn variables(&self) -> Vec<Variable> {
        let variable = |(name, value): (&String, &crate::text::Text)| Variable {
            name: name.clone(),
            value: (!is_secret_name(name)).then(|| value.to_string()),
            is_fixed: self.0.fixed_vars.contains(name) || self.0.world.vars_in_paths.contains(name),
        };
        self.0.vars.iter().map(variable).collect()
    }

    /// Those of a request's values that differ from the brain's own, under the names that it has for them.
    pub(crate) fn changed_vars(&self, asked: &[(String, String)]) -> Result<Vec<(String, String)>, Problem> {
        let known = self.variables();
        let mut changed = Vec::new();
        for (name, value) in asked {
            let Some(variable) = known.iter().find(|variable| same_name(&variable.name, name)) else {
                let hint = suggest(name, known.iter().map(|variable| variable.name.as_str()));
                let message = format!("the brain has no variable `{}`", excerpt(name, 60));
                return Err(Problem::wrong_choice("vars", message, if known.is_empty() { "set none" } else { &hint }));
            };
            if variable.value.as_ref() == Some(value) {
                continue;
            }
            if variable.is_fixed {
                let message = format!("`{name}` is filled in when the brain is loaded, so a request cannot set it");
                return Err(Problem::wrong_choice("vars", message, "have it set when the server is started"));
            }
            changed.push((variable.name.clone(), value.clone()));
        }
        Ok(changed)
    }
}
