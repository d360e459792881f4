//! The names of an output's columns, and what each holds.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::table::ColumnKey;

pub(crate) const RESULT: &str = "result";
pub(super) const STATUS: &str = "status";
pub(super) const USUAL: [&str; 5] = [RESULT, STATUS, "error", "model", "agreement"];
pub(super) const OF_CONFIDENCE: [&str; 2] = ["confidence", "unsure"];
pub(crate) const PROPOSED: &str = "proposed";
pub(crate) const RULING: &str = "ruling";
pub(crate) const ID: &str = "swarm_id";

// It is stored, so a variant's name and fields never change.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    Input(ColumnKey),
    /// One of ours, by its usual name.
    Own(String),
    /// A field of the results that are JSON objects.
    Field(String),
}

/// A column that we write.
// It is stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Heading {
    pub name: String,
    pub role: Role,
}

/// A column of an output that has been read back.
pub(super) struct OldColumn {
    pub name: String,
    /// None if a person has added it.
    pub role: Option<Role>,
}

impl Role {
    pub fn own(name: &str) -> Self {
        Self::Own(name.into())
    }

    /// Whether what a person writes there stays.
    pub fn takes_edits(&self) -> bool {
        match self {
            Self::Input(_) => false,
            Self::Own(name) => [RESULT, PROPOSED, RULING].contains(&name.as_str()),
            Self::Field(_) => true,
        }
    }
}

/// Hands out names that no other column has.
#[derive(Default)]
pub(super) struct Names(HashSet<String>);

impl Names {
    pub fn beside<'a>(taken: impl IntoIterator<Item = &'a String>) -> Self {
        Self(taken.into_iter().map(|name| name.to_lowercase()).collect())
    }

    pub fn free(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while !self.0.insert(name.to_lowercase()) {
            name.insert_str(0, "swarm_");
        }
        name
    }
}

/// The input's columns, which keep their names, and then these.
pub(super) fn headings(input: &[String], added: impl IntoIterator<Item = Role>) -> Vec<Heading> {
    let mut names = Names::beside(input);
    let of_input = input.iter().zip(ColumnKey::of_all(input));
    let of_input = of_input.map(|(name, key)| Heading { name: name.clone(), role: Role::Input(key) });
    let named = |role: Role| match &role {
        Role::Own(name) | Role::Field(name) => Some(Heading { name: names.free(name), role }),
        Role::Input(_) => None,
    };
    of_input.chain(added.into_iter().filter_map(named)).collect()
}
