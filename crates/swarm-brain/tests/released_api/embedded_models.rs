//! What the feature `local` adds.

use std::fmt::Debug;

use serde::Serialize;
use swarm_brain::{Event, Home, KeptModel, Problem};

implements!(KeptModel: Debug, Clone, Eq, Serialize);

fn fields_of_kept_model(model: KeptModel) {
    let _: String = model.name;
    let _: u64 = model.bytes;
    let _: bool = model.whole;
    let _: bool = model.default;
}

fn methods_of_home() {
    let _: fn(&Home) -> Vec<KeptModel> = Home::models;
    let _: fn(&Home, &str) -> Result<u64, Problem> = Home::remove_model;
}

/// The observer may borrow, and need not be `Send`.
fn home_fetch_model(
    home: &Home,
    name: &str,
    observer: impl Fn(Event<'_>) + Sync,
) -> impl Future<Output = Result<(), Problem>> {
    Home::fetch_model(home, name, observer)
}

fn home_fetch_model_on_any_thread(
    home: &Home,
    name: &str,
    observer: impl Fn(Event<'_>) + Send + Sync,
) -> impl Future<Output = Result<(), Problem>> + Send {
    Home::fetch_model(home, name, observer)
}
