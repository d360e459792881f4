//! The served brains.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use swarm_brain::workbench;
use utoipa::ToSchema;

use super::shapes::{Error, Shape};
use crate::catalog::Served;
use crate::http::shared::Shared;

#[derive(Serialize, ToSchema)]
pub(super) struct Brains {
    brains: Vec<Brain>,
}

#[derive(Serialize, ToSchema)]
struct Brain {
    /// Its name as a model.
    name: String,
    /// The name that its runs are listed under.
    title: String,
    description: String,
    #[serde(flatten)]
    plan: Shape,
    vars: Vec<Variable>,
    /// Whether it publishes or calls tools.
    acts: bool,
    /// The bytes that an uploaded file may have.
    largest_file: usize,
    /// The mistakes in its files as they are now. The last good version is served meanwhile.
    error: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Variable {
    name: String,
    /// Null if it is named like a credential.
    value: Option<String>,
    /// Whether it is filled in when the brain is loaded, so that no request can set it.
    fixed: bool,
}

impl From<Served> for Brain {
    fn from(Served { name, brain, mistakes, .. }: Served) -> Self {
        let variable = |workbench::Variable { name, value, is_fixed }| Variable { name, value, fixed: is_fixed };
        Self {
            name: name.to_string(),
            title: brain.name().into(),
            description: brain.description().into(),
            plan: brain.plan().into(),
            vars: brain.variables().into_iter().map(variable).collect(),
            acts: brain.acts(),
            largest_file: brain.largest_file(),
            error: mistakes.as_deref().map(Into::into),
        }
    }
}

/// The served brains.
#[utoipa::path(get, path = "/swarm/brains", responses(
    (status = 200, description = "In the order of the command line", body = Brains),
    (status = "4XX", description = "Refused", body = Error),
))]
pub(super) async fn list_brains(State(manager): Shared) -> Json<Brains> {
    Json(Brains { brains: manager.catalog.all().map(Into::into).collect() })
}
