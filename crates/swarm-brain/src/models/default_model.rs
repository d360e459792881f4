//! Which model `local` stands for.

const DEFAULT: &str = "ibm-granite/granite-3.3-2b-instruct";
/// That of the first release, whose runs do not say which they had.
const FIRST_DEFAULT: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

fn chosen_by_user() -> Option<String> {
    std::env::var("SWARM_LOCAL_MODEL").ok().filter(|name| !name.is_empty())
}

pub(crate) fn default_local_model() -> String {
    chosen_by_user().unwrap_or_else(|| DEFAULT.into())
}

/// What `local` stood for in the first release.
pub(crate) fn first_local_model() -> String {
    chosen_by_user().unwrap_or_else(|| FIRST_DEFAULT.into())
}

/// What a user who has the first release's default is told before `model` is downloaded in its place.
#[cfg(feature = "local")]
pub(crate) fn news_of_the_default(model: &str, store: &swarm_local::Store) -> Option<String> {
    let is_kept = |name: &str| store.list().iter().any(|kept| kept.whole && kept.name == name);
    let is_news = model == DEFAULT && chosen_by_user().is_none() && is_kept(FIRST_DEFAULT) && !is_kept(DEFAULT);
    is_news.then(|| {
        format!(
            "the default model is now {DEFAULT}, which is about to be downloaded; \
             to go on with the one that you have, stop this and set SWARM_LOCAL_MODEL={FIRST_DEFAULT}"
        )
    })
}
