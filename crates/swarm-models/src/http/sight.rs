//! Finds out that a model cannot see, so that it never answers about a picture that it was not shown.

use serde_json::{Value, json};

use super::HttpModel;
use super::fields::items;
use crate::fault::HINT_FOR_A_BLIND_MODEL;
use crate::{Fault, FaultKind};

/// Ollama's description of a model holds its licence and the names of all its tensors.
const LARGEST_DESCRIPTION: usize = 8 << 20;

impl HttpModel {
    /// Other hosts refuse a picture that their model cannot take. Ollama passes over it for some models, so it is asked.
    pub(super) async fn require_sight(&self) -> Result<(), Fault> {
        if self.may_see.get().is_some() {
            return Ok(());
        }
        let mut url = self.endpoint.route(Some("api"), &["show"]);
        url.set_path(&url.path().replace("/v1/api/show", "/api/show"));
        let description = match self.send(&url, &json!({"model": self.endpoint.model})).await {
            Ok(response) => self.whole_body(response, LARGEST_DESCRIPTION).await?,
            // A proxy may pass on nothing but chats.
            Err(fault) if matches!(fault.kind, FaultKind::Unusable | FaultKind::Rejected) => Vec::new(),
            Err(fault) => return Err(fault),
        };
        let description: Value = serde_json::from_slice(&description).unwrap_or_default();
        let capabilities = items(&description["capabilities"]);
        if !capabilities.is_empty() && capabilities.iter().all(|capability| capability != "vision") {
            let reason = format!("`{}` cannot see pictures", self.endpoint.model);
            return Err(Fault::new(FaultKind::Rejected, reason).hint(HINT_FOR_A_BLIND_MODEL));
        }
        self.may_see.get_or_init(|| ());
        Ok(())
    }
}
