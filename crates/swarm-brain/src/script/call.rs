//! One call of a function, from its start to its value.

use std::sync::Arc;

use mlua::{MultiValue, Thread};
use parking_lot::Mutex;
use serde_json::Value;

use super::function::Body;
use super::needs::{Moment, Need};
use super::vm::{Stop, Vm, Watch};
use super::{Function, Gives, Scripts, json};

/// A built-in function on a shorter text than this takes less time than a change of thread.
const SHORT_TEXT: usize = 4096;

/// Where a call has got to.
pub(crate) enum Step {
    Gave(Value),
    Needs(Need),
    Dropped,
    Finished(String),
    Failed(String),
}

/// What to run a coroutine with.
enum Input {
    Start(Arc<str>, Vec<Value>),
    Answer(Result<Value, String>),
}

pub(crate) struct Call<'a> {
    scripts: &'a Scripts,
    function: &'a Function,
    running: Option<(Vm, Thread)>,
    watch: Option<Arc<Mutex<Watch>>>,
    /// What the script has printed and the caller has not yet taken.
    pub log: Vec<String>,
    /// Whether the script has looked at its [`Moment`].
    pub moment_used: bool,
}

impl<'a> Call<'a> {
    pub fn new(scripts: &'a Scripts, function: &'a Function) -> Self {
        Self { scripts, function, running: None, watch: None, log: Vec::new(), moment_used: false }
    }

    /// `arguments` are the text or the list, and then the signal if the function takes it.
    pub async fn start(&mut self, mut arguments: Vec<Value>, moment: Moment) -> Step {
        if let (Body::Need, Some(need)) =
            (&self.function.body, arguments[0].as_str().and_then(|text| Need::of(&self.function.name, text.into())))
        {
            return Step::Needs(need);
        }
        let Body::Builtin(builtin) = self.function.body else {
            // The core comes first, or every call that waits for one would hold a VM of its own.
            let _core = self.scripts.cores.acquire().await;
            match self.scripts.vm().and_then(|vm| Ok((vm.begin(moment).map_err(|error| vm.explain(&error))?, vm))) {
                Ok((thread, vm)) => (self.watch, self.running) = (Some(vm.watch.clone()), Some((vm, thread))),
                Err(why) => return self.failure(&why),
            }
            return self.run(Input::Start(self.function.name.clone(), arguments)).await;
        };
        let text = arguments.swap_remove(0);
        let args = self.function.args.clone();
        let gives = self.function.gives;
        let short = text.as_str().is_none_or(|text| text.len() < SHORT_TEXT);
        let run = move || builtin.run(text.as_str().unwrap_or_default(), &args, gives);
        let value = if short {
            run()
        } else {
            let _core = self.scripts.cores.acquire().await;
            off_thread(run).await.flatten()
        };
        value.map_or_else(|why| self.failure(&why), Step::Gave)
    }

    /// Goes on with the answer to the script's [`Need`], or raises an error in it.
    pub async fn answer(&mut self, answer: Result<Value, String>) -> Step {
        if matches!(self.function.body, Body::Need) {
            return answer.map_or_else(|why| self.failure(&why), Step::Gave);
        }
        let _core = self.scripts.cores.acquire().await;
        self.run(Input::Answer(answer)).await
    }

    async fn run(&mut self, input: Input) -> Step {
        let Some((vm, thread)) = self.running.take() else { return self.failure("it has already ended") };
        let gives = self.function.gives;
        let stepped = off_thread(move || (step(&vm, &thread, input, gives), vm, thread)).await;
        let (step, vm, thread) = match stepped {
            Ok(stepped) => stepped,
            Err(why) => return self.failure(&why),
        };
        self.log.append(&mut vm.watch.lock().log);
        self.moment_used = vm.watch.lock().moment_used;
        if matches!(step, Step::Needs(_)) {
            self.running = Some((vm, thread));
        } else {
            self.watch = None;
            drop(thread);
            self.scripts.put_back(vm);
        }
        if let Step::Failed(why) = &step { self.failure(why) } else { step }
    }

    fn failure(&self, why: &str) -> Step {
        let name = &self.function.name;
        Step::Failed(match &self.function.body {
            Body::Lua { file, .. } if !why.starts_with(&**file) => format!("function `{name}` in {file}: {why}"),
            _ => format!("function `{name}`: {why}"),
        })
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        if let Some(watch) = &self.watch {
            watch.lock().stop = Some(Stop::Cancelled);
        }
    }
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, String> {
    tokio::task::spawn_blocking(work).await.map_err(|error| error.to_string())
}

fn step(vm: &Vm, thread: &Thread, input: Input, gives: Gives) -> Step {
    let arguments = match input {
        Input::Start(name, arguments) => [vec![Value::from(&*name)], arguments].concat(),
        Input::Answer(answer) => vec![answer.is_ok().into(), answer.unwrap_or_else(Value::from)],
    };
    let arguments: mlua::Result<MultiValue> = arguments.iter().map(|value| json::to_lua(&vm.lua, value)).collect();
    let values = arguments.and_then(|arguments| vm.resume(thread, arguments));
    let stop = vm.watch.lock().stop.clone();
    match (stop, values) {
        (Some(Stop::Dropped), _) => Step::Dropped,
        (Some(Stop::Finished(result)), _) => Step::Finished(result),
        (_, Err(error)) => Step::Failed(vm.explain(&error)),
        (Some(_), Ok(_)) => Step::Failed(vm.explain(&mlua::Error::runtime("it was stopped"))),
        (None, Ok(values)) if thread.is_resumable() => {
            need(vm, &values).map_or_else(|| Step::Failed("it yielded outside a coroutine".into()), Step::Needs)
        }
        (None, Ok(values)) => gives.take(&values, vm.code.memory).map_or_else(
            |what| Step::Failed(format!("it must return {}, but returned {what}", gives.description())),
            Step::Gave,
        ),
    }
}

fn need(vm: &Vm, values: &MultiValue) -> Option<Need> {
    values.front().filter(|mark| **mark == vm.need)?;
    let mut texts = values.iter().skip(1).map_while(|value| Some(value.as_string()?.to_string_lossy()));
    match texts.next()?.as_str() {
        "ask" => Some(Need::Ask { model: texts.next()?, prompt: texts.next()? }),
        kind => Need::of(kind, texts.next()?),
    }
}
