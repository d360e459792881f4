//! Compiles a file of Lua, with the one rewrite that scripts for Lua 5.1 need.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use mlua::chunk::Compiler;

pub(super) struct Chunk {
    pub source: LuaSource,
    bytecode: OnceLock<Result<Vec<u8>, Unusable>>,
}

impl Chunk {
    pub fn new(source: LuaSource) -> Self {
        Self { source, bytecode: OnceLock::new() }
    }

    pub fn bytecode(&self) -> Result<&[u8], Unusable> {
        let compiled = self.bytecode.get_or_init(|| compile(&self.source.code).map_err(|error| self.explain(&error)));
        compiled.as_deref().map_err(Clone::clone)
    }

    /// Whether the code names this module in a `require`.
    pub fn requires(&self, module: &str) -> bool {
        self.source
            .code
            .lines()
            .filter_map(|line| line.split("--").next()?.split_once("require"))
            .any(|(_, rest)| rest.split(['"', '\'']).nth(1).is_some_and(|named| named.replace('.', "/") == module))
    }

    fn explain(&self, error: &mlua::Error) -> Unusable {
        let text = match error {
            mlua::Error::SyntaxError { message, .. } => message.clone(),
            other => other.to_string(),
        };
        let numbered =
            text.trim_start_matches(':').split_once(": ").and_then(|(n, rest)| Some((n.parse().ok()?, rest)));
        let (line, message): (usize, _) = numbered.unwrap_or((0, &text));
        let written = self.source.code.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        let hint = if has_word(written, "goto") || written.trim_start().starts_with("::") {
            "there is no `goto`; in a loop, write `continue`"
        } else {
            "correct the Lua code"
        };
        Unusable {
            at: Some((self.source.file.clone(), line)),
            message: message.into(),
            hint: hint.into(),
            ..Unusable::default()
        }
    }
}

pub(super) fn compile(code: &str) -> mlua::Result<Vec<u8>> {
    // A first line such as `#!/usr/bin/lua` is for the shell.
    let code = if code.starts_with('#') { &code[code.find('\n').unwrap_or(code.len())..] } else { code };
    Compiler::new().compile(with_implicit_arg(code).as_bytes())
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn has_word(code: &str, word: &str) -> bool {
    code.split(|c| !is_in_name(c)).any(|other| other == word)
}

/// In Lua 5.1 a function that takes `...` also gets those values as the table `arg`.
fn with_implicit_arg(code: &str) -> Cow<'_, str> {
    if !has_word(code, "arg") {
        return code.into();
    }
    let mut rewritten = String::new();
    for piece in code.split_inclusive("function") {
        let header = piece.split_once(')').filter(|(header, _)| {
            header.split_once('(').is_some_and(|(name, parameters)| {
                name.trim().chars().all(|c| is_in_name(c) || ".:".contains(c))
                    && parameters.trim_end().ends_with("...")
                    && !has_word(parameters, "arg")
            })
        });
        let after_keyword = rewritten.strip_suffix("function").is_some_and(|before| !before.ends_with(is_in_name));
        match header.filter(|_| after_keyword && !piece.starts_with(is_in_name)) {
            Some((header, body)) => rewritten.extend([header, ") local arg = table.pack(...);", body]),
            None => rewritten.push_str(piece),
        }
    }
    rewritten.into()
}

/// Lua code and the file that holds it.
pub(crate) struct LuaSource {
    pub file: Arc<str>,
    pub code: String,
}

/// Why a function cannot be called.
#[derive(Debug, Clone, Default)]
pub(crate) struct Unusable {
    /// Whether the file that is named after the function does not define it.
    pub is_missing_from_its_file: bool,
    /// The file and line, if the fault is in Lua code rather than where the function is named.
    pub at: Option<(Arc<str>, usize)>,
    pub message: String,
    pub hint: String,
}

/// All of a brain's code, and its limits.
pub(super) struct Code {
    pub block: Option<Chunk>,
    pub modules: BTreeMap<String, Chunk>,
    pub time: Duration,
    pub memory: usize,
}
