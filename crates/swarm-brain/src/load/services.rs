//! A machine's models without any brain, for a worker to offer.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::entry::{Entry, EntrySource};
use super::files::Files;
use super::{Loader, Roster, brain};
use crate::LoadError;
use crate::brain::Backend;
use crate::models::PooledModel;
use crate::report::{Mistakes, Place};

impl Loader {
    /// One for each name in the models file, or else in the user's own with the embedded model.
    pub(crate) fn models_to_offer(&self) -> Result<Vec<(String, Arc<PooledModel>)>, LoadError> {
        let mistakes = Mistakes::default();
        let place = Place::whole("--models");
        let source = crate::BrainSource::at(self.home.config());
        let mut entries = brain::entries(self, &Files::new(&source.path, &source, &mistakes)).pop().unwrap_or_default();
        let embedded = Entry::of_name("local", &place, &self.default_local_model)
            .filter(|_| cfg!(feature = "local") && self.models_file.is_none());
        if let Some(embedded) = embedded.filter(|own| !entries.iter().any(|entry| entry.answers_to(&own.model))) {
            entries.push(Entry { aliases: vec!["local".into()], ..embedded });
        }
        entries.retain(|entry| !matches!(entry.source, Some(EntrySource::Brain(_) | EntrySource::Temporal(_))));
        // The caller's pool is the one that tries again.
        entries.iter_mut().for_each(|entry| entry.retries = Some(0));
        let names: BTreeMap<_, _> =
            entries.iter().flat_map(Entry::names).map(|name| (name.to_lowercase(), name.to_owned())).collect();
        let roster = Roster::new(self, vec![entries], brain::nested);
        let service = |name: String| match &roster.find(&name, &place, &mistakes)?.backend {
            Backend::Pool(pooled) => Some((name, pooled.clone())),
            Backend::Brain(_) | Backend::Learned(_) => None,
        };
        let services = names.into_values().filter_map(service).collect();
        mistakes.or(Some(services))
    }
}
