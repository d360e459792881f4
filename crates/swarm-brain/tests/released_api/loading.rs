//! Homes, loaders, brains and their mistakes.

use std::error::Error;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use swarm_brain::{Brain, Home, Host, LoadError, Loader, Mistake, Model, Problem, Thought, Touch};

implements!(Home: Debug, Clone);
implements!(Loader: Clone);
implements!(Brain: Debug, Clone);
implements!(Host: Clone);
implements!(Touch: Debug, Clone, Eq);
implements!(Mistake: Error, Clone, Ord);
implements!(LoadError: Error, Clone, From<Mistake>);

fn methods_of_home() {
    let _: fn() -> Home = Home::from_env;
    let _: fn(&Home) -> &Path = Home::state;
}

fn home_at(folder: impl AsRef<Path>) -> Home {
    Home::at(folder)
}

fn methods_of_loader() {
    let _: fn(Home) -> Loader = Loader::new;
    let _: fn(Loader, Option<&str>, &str) -> Loader = Loader::replace_model;
    let _: fn(Loader, &str, &str) -> Loader = Loader::var;
    let _: fn(Loader, &str, &str) -> Loader = Loader::limit;
    let _: fn(Loader, &str) -> Loader = Loader::allow_read;
    let _: fn(Loader, &str) -> Loader = Loader::allow_write;
    let _: fn(Loader, &str) -> Loader = Loader::allow_net;
    let _: fn(Loader, &str, Arc<dyn Model>) -> Loader = Loader::model;
}

fn loader_models_file(loader: Loader, path: impl Into<PathBuf>) -> Loader {
    Loader::models_file(loader, path)
}

fn loader_load(loader: &Loader, path: impl AsRef<Path>) -> Result<Brain, LoadError> {
    Loader::load(loader, path)
}

fn methods_of_mistakes() {
    let _: fn(&LoadError) -> &[Mistake] = LoadError::mistakes;
    let _: fn(&Mistake) -> &str = Mistake::hint;
}

fn methods_of_brain() {
    let _: fn(&Brain) -> &str = Brain::name;
    let _: fn(&Brain) -> &str = Brain::description;
    let _: fn(&Brain) -> Vec<Host> = Brain::hosts;
    let _: fn(&Brain) -> Vec<Touch> = Brain::touches;
}

fn brain_load(path: impl AsRef<Path>) -> Result<Brain, LoadError> {
    Brain::load(path)
}

fn brain_think(brain: &Brain, task: &str) -> impl Future<Output = Thought> + Send {
    Brain::think(brain, task)
}

fn brain_read_file(brain: &Brain, path: impl AsRef<Path>) -> Result<String, Problem> {
    Brain::read_file(brain, path)
}

fn methods_of_host() {
    let _: fn(&Host) -> &str = Host::label;
    let _: fn(&Host) -> &str = Host::address;
    let _: fn(&Host) -> &str = Host::model;
    let _: fn(&Host) -> usize = Host::slots;
}

fn host_probe(host: &Host) -> impl Future<Output = Result<Duration, Problem>> + Send {
    Host::probe(host)
}

fn fields_of_touch(touch: Touch) {
    let _: &'static str = touch.kind;
    let _: String = touch.target;
}
