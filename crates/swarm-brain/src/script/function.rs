//! A function that a layer names.

use std::sync::Arc;

use serde_json::Value;

use super::builtin::Builtin;
use super::value::Gives;

/// A function as a layer names it.
pub(crate) struct Function {
    pub name: Arc<str>,
    pub args: Value,
    pub gives: Gives,
    pub body: Body,
}

pub(crate) enum Body {
    Builtin(Builtin),
    /// A built-in function that reads files.
    Need,
    /// Defined by the file of its name in `lua/`, or else by the `Lua:` block.
    Lua {
        file: Arc<str>,
        takes_signal: bool,
    },
}

impl Function {
    /// Whether it has a parameter for the signal, which is costly to describe.
    pub fn takes_signal(&self) -> bool {
        matches!(self.body, Body::Lua { takes_signal: true, .. })
    }

    pub fn reads_files(&self) -> bool {
        matches!(self.body, Body::Need)
    }

    /// Whether it may read the clock or draw random numbers.
    pub fn is_lua(&self) -> bool {
        matches!(self.body, Body::Lua { .. })
    }
}
