//! A brain's Lua functions and the built-in ones. Nothing here knows of layers.
//!
//! A call is a [`Call`] that its caller steps. Whenever the script needs the world, the step ends with a
//! [`Need`], and the script waits as a coroutine, on no thread, until the caller has the answer.

mod builtin;
mod call;
mod chunk;
mod function;
mod json;
mod names;
mod needs;
mod value;
mod vm;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Semaphore;

use self::builtin::Builtin;
pub(crate) use self::call::{Call, Step};
use self::chunk::{Chunk, Code};
pub(crate) use self::chunk::{LuaSource, Unusable};
use self::function::Body;
pub(crate) use self::function::Function;
use self::names::Words;
pub(crate) use self::needs::{Moment, Need};
pub(crate) use self::value::Gives;
use self::vm::Vm;
use crate::text::nearest;

/// A global's name where a script reads it.
pub(crate) struct Use {
    pub file: Arc<str>,
    pub line: usize,
    pub name: String,
}

/// One `swarm.ask` in a script.
pub(crate) struct Ask {
    pub file: Arc<str>,
    pub line: usize,
    /// None if it is not written out.
    pub model: Option<String>,
}

pub(crate) struct Scripts {
    code: Arc<Code>,
    idle: Mutex<Vec<Vm>>,
    /// No more scripts run at once than there are cores, so the time of each is its own.
    cores: Semaphore,
    most_idle: usize,
}

impl Scripts {
    pub fn new(block: Option<LuaSource>, modules: BTreeMap<String, LuaSource>, time: Duration, memory: usize) -> Self {
        let modules = modules.into_iter().map(|(name, source)| (name, Chunk::new(source))).collect();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            code: Arc::new(Code { block: block.map(Chunk::new), modules, time, memory }),
            idle: Mutex::default(),
            cores: Semaphore::new(cores),
            most_idle: cores,
        }
    }

    /// Whether any of the code holds this text, in any letter case.
    pub fn mentions(&self, text: &str) -> bool {
        self.chunks().any(|chunk| chunk.source.code.to_lowercase().contains(&text.to_lowercase()))
    }

    fn chunks(&self) -> impl Iterator<Item = &Chunk> {
        self.code.block.iter().chain(self.code.modules.values())
    }

    /// Finds a function, and checks all that can be checked without calling it.
    pub fn function(&self, name: &str, args: Value, gives: Gives) -> Result<Function, Unusable> {
        let own_file = self.code.modules.get(name);
        let mut defined = BTreeMap::new();
        if let Some(chunk) = own_file.or(self.code.block.as_ref()) {
            let required = self.code.modules.iter().filter(|(name, _)| self.chunks().any(|other| other.requires(name)));
            for chunk in self.code.block.iter().chain(own_file).chain(required.map(|(_, chunk)| chunk)) {
                chunk.bytecode()?;
            }
            defined = self.definitions(name).map_err(|message| Unusable {
                at: Some((chunk.source.file.clone(), 0)),
                message,
                hint: "code outside functions runs before each call; keep it to definitions".into(),
                ..Unusable::default()
            })?;
        }
        let body = match (defined.get(name), own_file) {
            (Some(&takes_signal), _) => {
                let file = own_file.or(self.code.block.as_ref()).map(|chunk| chunk.source.file.clone());
                Body::Lua { file: file.unwrap_or_default(), takes_signal }
            }
            (None, Some(chunk)) => {
                return Err(Unusable {
                    is_missing_from_its_file: true,
                    at: Some((chunk.source.file.clone(), 0)),
                    message: format!("this file does not define the global function `{name}`"),
                    hint: format!("write `function {name}(text) ... end`, with no `local` before it"),
                });
            }
            (None, None) if let Some((_, own)) = Need::BUILT_IN.iter().find(|(known, _)| *known == name) => {
                let suits = gives == *own
                    || [(Gives::List, Gives::Table), (Gives::Text, Gives::Pieces)].contains(&(*own, gives));
                if !suits || args.as_object().is_some_and(|args| !args.is_empty()) {
                    let message = format!(
                        "`{name}` takes no arguments and gives {}, and here a function must give {}",
                        own.description(),
                        gives.description()
                    );
                    let hint = "name `files` under `ResultToTasksFns`, and `read` under `ChangeTaskFns`".into();
                    return Err(Unusable { message, hint, ..Unusable::default() });
                }
                Body::Need
            }
            (None, None) => {
                let Some(builtin) = Builtin::named(name) else { return Err(self.unknown(name, &defined)) };
                builtin.check(&args, gives).map_err(|(message, hint)| Unusable {
                    message,
                    hint,
                    ..Unusable::default()
                })?;
                Body::Builtin(builtin)
            }
        };
        Ok(Function { name: name.into(), args, gives, body })
    }

    pub fn asks(&self) -> Vec<Ask> {
        let mut asks = Vec::new();
        for LuaSource { file, code } in
            self.chunks().map(|chunk| &chunk.source).filter(|source| source.code.contains("ask"))
        {
            let ask =
                |(model, line): (Option<&str>, usize)| Ask { file: file.clone(), line, model: model.map(String::from) };
            asks.extend(Words::of(code).asks().map(ask));
        }
        asks
    }

    /// The first use in each file of each name that nothing defines, and all the names that are defined.
    pub fn undefined_globals(&self) -> (Vec<Use>, BTreeSet<String>) {
        let files: Vec<_> = self.chunks().map(|chunk| (&chunk.source.file, Words::of(&chunk.source.code))).collect();
        if files.is_empty() || files.iter().any(|(_, words)| words.changes_its_globals()) {
            return Default::default();
        }
        let Ok(vm) = self.vm() else { return Default::default() };
        let mut known: BTreeSet<String> = vm.sandbox_globals.iter().cloned().collect();
        known.extend(files.iter().flat_map(|(_, words)| words.bound()).map(String::from));
        let mut undefined = Vec::new();
        for (file, words) in &files {
            let mut seen = BTreeSet::new();
            let first_uses = words.used().filter(|(name, _)| !known.contains(*name) && seen.insert(*name));
            undefined.extend(first_uses.map(|(name, line)| Use { file: Arc::clone(file), line, name: name.into() }));
        }
        (undefined, known)
    }

    /// Whether any script has this word.
    pub fn has_word(&self, wanted: &str) -> bool {
        let words = |chunk: &Chunk| {
            chunk
                .source
                .code
                .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                .any(|word| word == wanted)
        };
        self.chunks().any(words)
    }

    fn definitions(&self, module: &str) -> Result<BTreeMap<String, bool>, String> {
        let vm = self.vm()?;
        let defined = vm.definitions(module)?;
        self.put_back(vm);
        Ok(defined)
    }

    fn unknown(&self, name: &str, defined: &BTreeMap<String, bool>) -> Unusable {
        let own = self.code.modules.keys().chain(defined.keys()).map(String::as_str);
        let hint = match nearest(name, own.chain(Builtin::names()).chain(Need::BUILT_IN.map(|(name, _)| name))) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!("define it in lua/{name}.lua, or under `Lua:` in brain.yaml"),
        };
        Unusable { message: format!("unknown function `{name}`"), hint, ..Unusable::default() }
    }

    fn vm(&self) -> Result<Vm, String> {
        let idle = self.idle.lock().pop();
        idle.map_or_else(|| Vm::new(self.code.clone()).map_err(|error| format!("Lua cannot start: {error}")), Ok)
    }

    fn put_back(&self, vm: Vm) {
        let mut idle = self.idle.lock();
        if idle.len() < self.most_idle && vm.is_worth_keeping() {
            idle.push(vm);
        }
    }
}
