//! Which model `local` stands for.

const DEFAULT_LOCAL_MODEL: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

pub(crate) fn default_local_model() -> String {
    std::env::var("SWARM_LOCAL_MODEL")
        .ok()
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| DEFAULT_LOCAL_MODEL.into())
}
