//! One Luau VM, which runs one call at a time within the limits.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use mlua::chunk::{ChunkMode, Compiler};
use mlua::{Error, Function, IntoLuaMulti, Lua, LuaString, MultiValue, Table, Thread, Value, VmState};
use parking_lot::Mutex;

use super::chunk::{self, Code};
use super::{Gives, Moment, builtin, json};
use crate::text::{excerpt, size};

/// What a VM needs for itself, beyond the script's limit.
const OWN_MEMORY: usize = 1 << 20;
/// A VM that holds more garbage than this is thrown away, so that the next call has all its memory.
const MOST_GARBAGE: usize = 2 << 20;
const MOST_LOG_LINES: usize = 1000;
const LONGEST_LOG_LINE: usize = 10_000;

/// Without line numbers, so that an error in the prelude is reported at the script's line.
static PRELUDE: LazyLock<mlua::Result<Vec<u8>>> =
    LazyLock::new(|| Compiler::new().set_debug_level(0).compile(include_str!("prelude.lua")));

/// Why a script must not go on. No `pcall` outlasts it: the VM raises it again at every step.
#[derive(Clone)]
pub(super) enum Stop {
    Dropped,
    Finished(String),
    OutOfTime,
    Cancelled,
}

/// What the call in progress shares with the VM's callbacks.
#[derive(Default)]
pub(super) struct Watch {
    pub stop: Option<Stop>,
    /// The running time of the call's finished steps, and when the present one began on its thread's own clock.
    spent: Duration,
    step_began: Duration,
    /// The time cannot be up before this. The wall clock is much cheaper to read than the thread's.
    next_look: Option<Instant>,
    pub moment: Moment,
    pub moment_used: bool,
    pub log: Vec<String>,
    logged: usize,
}

impl Watch {
    fn running_time(&self) -> Duration {
        self.spent + thread_time().saturating_sub(self.step_began)
    }

    /// Only time on a processor counts, so a busy machine or a stopped process fails no script.
    fn look_at_the_clock(&mut self, limit: Duration) {
        if self.next_look.is_some_and(|time| Instant::now() > time) {
            match limit.checked_sub(self.running_time()) {
                Some(left) => self.next_look = Some(Instant::now() + left),
                None => drop(self.stop.get_or_insert(Stop::OutOfTime)),
            }
        }
    }
}

fn thread_time() -> Duration {
    ThreadTime::now().as_duration()
}

pub(super) struct Vm {
    pub lua: Lua,
    pub watch: Arc<Mutex<Watch>>,
    pub code: Arc<Code>,
    call: Function,
    definitions: Function,
    /// The first value of a yield that is meant for the engine.
    pub need: Value,
    /// The names that every script finds defined.
    pub sandbox_globals: Vec<String>,
}

impl Vm {
    pub fn new(code: Arc<Code>) -> mlua::Result<Self> {
        let lua = Lua::new();
        let watch = Arc::new(Mutex::new(Watch::default()));
        let prelude = lua.load(PRELUDE.as_deref().map_err(Clone::clone)?).set_mode(ChunkMode::Binary).set_name("=");
        let (call, definitions, need, sandbox_globals) = prelude.call(natives(&lua, &code, &watch)?)?;
        lua.set_memory_limit(code.memory + OWN_MEMORY)?;
        let watched = watch.clone();
        let time_limit = code.time;
        lua.set_interrupt(move |_| {
            let mut watch = watched.lock();
            watch.look_at_the_clock(time_limit);
            if watch.stop.is_some() { Err(Error::runtime("the script was stopped")) } else { Ok(VmState::Continue) }
        });
        Ok(Self { lua, watch, code, call, definitions, need, sandbox_globals })
    }

    pub fn is_worth_keeping(&self) -> bool {
        self.lua.used_memory() < MOST_GARBAGE.min(OWN_MEMORY + self.code.memory / 8)
    }

    /// A coroutine that takes a function's name and arguments.
    pub fn begin(&self, moment: Moment) -> mlua::Result<Thread> {
        *self.watch.lock() = Watch { moment, ..Watch::default() };
        self.lua.create_thread(self.call.clone())
    }

    /// Runs a coroutine for what is left of the call's time.
    pub fn resume(&self, thread: &Thread, arguments: impl IntoLuaMulti) -> mlua::Result<MultiValue> {
        {
            let mut watch = self.watch.lock();
            watch.step_began = thread_time();
            watch.next_look = Some(Instant::now() + self.code.time.saturating_sub(watch.spent));
        }
        let values = thread.resume(arguments);
        let mut watch = self.watch.lock();
        watch.spent = watch.running_time();
        values
    }

    /// The global functions once `module` is loaded, and whether each takes a second argument.
    pub fn definitions(&self, module: &str) -> Result<BTreeMap<String, bool>, String> {
        *self.watch.lock() = Watch::default();
        let thread = self.lua.create_thread(self.definitions.clone()).map_err(|error| self.explain(&error))?;
        let values = self.resume(&thread, module).map_err(|error| self.explain(&error))?;
        let functions = values.front().and_then(Value::as_table).filter(|_| thread.is_finished());
        let functions = functions.ok_or("only code inside a function can wait for a model or a file")?;
        let described = |(name, function): (String, Function)| {
            let info = function.info();
            (name, info.num_params > 1 || info.is_vararg)
        };
        Ok(functions.pairs().flatten().map(described).collect())
    }

    /// An error in one line, which starts with its place in the script if that is known.
    pub fn explain(&self, error: &Error) -> String {
        let mut cause = error;
        let mut traceback = "";
        while let Error::CallbackError { cause: inner, traceback: own } = cause {
            cause = inner;
            traceback = own;
        }
        let text = if let Error::RuntimeError(message) = cause { message.clone() } else { cause.to_string() };
        let (message, traceback) = text.split_once("\nstack traceback:").unwrap_or((&text, traceback));
        let message = match (&self.watch.lock().stop, cause) {
            (Some(Stop::OutOfTime), _) => format!("it ran past `Limits.ScriptTime` ({:?})", self.code.time),
            (_, Error::MemoryError(_)) => format!("it ran past `Limits.ScriptMemory` ({})", size(self.code.memory)),
            _ => excerpt(message, 500),
        };
        let files = || self.code.block.iter().chain(self.code.modules.values()).map(|chunk| &*chunk.source.file);
        let place_in = |line: &str| {
            let (file, rest) =
                files().find_map(|file| Some((file, line.trim().strip_prefix(file)?.strip_prefix(':')?)))?;
            Some(format!("{file}:{}", rest.split(':').next()?))
        };
        match traceback.lines().find_map(place_in).filter(|_| place_in(&message).is_none()) {
            Some(place) => format!("{place}: {message}"),
            None => message,
        }
    }
}

fn load(lua: &Lua, bytecode: &[u8], name: &str, env: Table) -> mlua::Result<Function> {
    lua.load(bytecode).set_mode(ChunkMode::Binary).set_name(format!("={name}")).set_environment(env).into_function()
}

/// The Rust functions that the prelude builds on.
fn natives(lua: &Lua, code: &Arc<Code>, watch: &Arc<Mutex<Watch>>) -> mlua::Result<Table> {
    let native = lua.create_table()?;
    let memory = code.memory;
    let code = code.clone();
    let chunk = move |lua: &Lua, (name, env): (Option<String>, Table)| {
        let Some(chunk) = name.map_or(code.block.as_ref(), |name| code.modules.get(&name)) else { return Ok(None) };
        let bytecode = chunk.bytecode().map_err(|why| {
            Error::runtime(format!("{}:{}: {}", chunk.source.file, why.at.map_or(0, |at| at.1), why.message))
        })?;
        load(lua, bytecode, &chunk.source.file, env).map(Some)
    };
    native.set("chunk", lua.create_function(chunk)?)?;

    // Only source is compiled: bytecode from a script would not be checked.
    let compile = |lua: &Lua, (code, name, env): (String, String, Table)| {
        let function = chunk::compile(&code).and_then(|bytecode| load(lua, &bytecode, &name, env));
        Ok((function.clone().ok(), function.err().map(|error| error.to_string())))
    };
    native.set("compile", lua.create_function(compile)?)?;

    let own_strings = |lua: &Lua, library: Table| {
        lua.set_type_metatable::<LuaString>(Some(lua.create_table_from([("__index", library)])?));
        Ok(())
    };
    native.set("own_strings", lua.create_function(own_strings)?)?;

    let watched = watch.clone();
    let moment = move |_: &Lua, ()| {
        let mut watch = watched.lock();
        watch.moment_used = true;
        Ok((watch.moment.seed, watch.moment.time))
    };
    native.set("moment", lua.create_function(moment)?)?;

    let watched = watch.clone();
    let log = move |_: &Lua, line: LuaString| {
        let mut watch = watched.lock();
        watch.logged += 1;
        if watch.logged <= MOST_LOG_LINES {
            let bytes = line.as_bytes();
            watch.log.push(String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST_LOG_LINE)]).into());
        } else if watch.logged == MOST_LOG_LINES + 1 {
            watch.log.push(format!("(only {MOST_LOG_LINES} lines of one call are logged)"));
        }
        Ok(())
    };
    native.set("log", lua.create_function(log)?)?;

    let watched = watch.clone();
    let stop = move |_: &Lua, result: Option<LuaString>| {
        watched
            .lock()
            .stop
            .get_or_insert(result.map_or(Stop::Dropped, |result| Stop::Finished(result.to_string_lossy())));
        Err::<(), _>(Error::runtime("the branch has ended"))
    };
    native.set("stop", lua.create_function(stop)?)?;

    let encode = move |_: &Lua, value: Value| match json::from_lua(&value, memory) {
        Ok(json) => Ok(json.to_string()),
        Err(what) => Err(Error::runtime(format!("swarm.json.encode was given {what}"))),
    };
    native.set("encode", lua.create_function(encode)?)?;

    let decode = |lua: &Lua, text: LuaString| match serde_json::from_str(&text.to_string_lossy()) {
        Ok(json) => json::to_lua(lua, &json),
        Err(error) => Err(Error::runtime(format!("swarm.json.decode: the text is not JSON: {error}"))),
    };
    native.set("decode", lua.create_function(decode)?)?;

    let builtins = lua.create_table()?;
    for builtin in builtin::ALL {
        let run = move |lua: &Lua, (text, args): (LuaString, Value)| {
            let args = json::from_lua(&args, memory).map_err(Error::runtime)?;
            let args = if args.is_number() { serde_json::json!({"Size": args}) } else { args };
            json::to_lua(lua, &builtin.run(&text.to_string_lossy(), &args, Gives::Key).map_err(Error::runtime)?)
        };
        builtins.set(builtin.name, lua.create_function(run)?)?;
    }
    native.set("builtins", builtins)?;
    Ok(native)
}
