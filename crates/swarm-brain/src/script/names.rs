//! What can be told of Lua code from its words alone: the names that it uses and nothing defines, and whom it asks.
//!
//! Scopes are not followed. A name counts as defined if its file binds it anywhere, so no sound code is warned of.

use std::collections::HashSet;

const KEYWORDS: &str = "and break continue do else elseif end export false for function if in local nil not or repeat \
    return then true until while";
/// Luau's types, and the parameters that a function has without naming them.
const IMPLIED: &str = "any boolean buffer never number thread unknown self arg";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Keyword(&'a str),
    /// What stands between the quotes.
    Text(&'a str),
    Number,
    Sign(&'a str),
}

use Token::{Keyword, Name, Number, Sign, Text};

pub(super) struct Words<'a> {
    tokens: Vec<Token<'a>>,
    /// Each token's line, from 1.
    lines: Vec<usize>,
}

impl<'a> Words<'a> {
    pub fn of(code: &'a str) -> Self {
        let mut words = Self { tokens: Vec::new(), lines: Vec::new() };
        let mut rest = if code.starts_with('#') { &code[code.find('\n').unwrap_or(code.len())..] } else { code };
        let mut line = 1;
        while !rest.is_empty() {
            let (token, length) = next_token(rest);
            words.tokens.extend(token);
            words.lines.extend(token.map(|_| line));
            line += rest[..length].matches('\n').count();
            rest = &rest[length..];
        }
        words
    }

    /// Whether it may make globals in ways that cannot be seen here.
    pub fn changes_its_globals(&self) -> bool {
        self.tokens.iter().any(|token| matches!(token, Name("_G" | "setfenv" | "getfenv" | "loadstring" | "load")))
    }

    /// The names that it declares, assigns to or takes as parameters.
    pub fn bound(&self) -> HashSet<&'a str> {
        let mut bound = HashSet::new();
        for (at, token) in self.tokens.iter().enumerate() {
            let after = self.tokens[at + 1..].iter();
            match token {
                Keyword("local" | "for") => bound.extend(name_list(after)),
                Keyword("function") => {
                    let header = after.take_while(|token| !matches!(token, Sign(")") | Keyword(_)));
                    bound.extend(header.filter_map(|token| if let Name(name) = token { Some(*name) } else { None }));
                }
                Sign("=") => bound.extend(name_list(self.tokens[..at].iter().rev())),
                // A name with a type, as opposed to a method's call.
                Name(name) => match &self.tokens[at + 1..] {
                    [Sign(":"), Name(_), Sign("(" | "{") | Text(_), ..] => {}
                    [Sign(":" | ">"), ..] if self.is_a_declaration(at) => drop(bound.insert(*name)),
                    _ => {}
                },
                _ => {}
            }
        }
        bound
    }

    fn is_a_declaration(&self, at: usize) -> bool {
        self.tokens[at + 1] == Sign(":") || self.tokens[..at].last() == Some(&Sign("<"))
    }

    /// Each name that is read as a variable, with its line.
    pub fn used(&self) -> impl Iterator<Item = (&'a str, usize)> {
        self.tokens.iter().enumerate().filter_map(|(at, token)| match (self.tokens[..at].last(), token) {
            (Some(Sign("." | ":" | "::" | "->" | "|")), _) => None,
            (_, Name(name)) if !IMPLIED.split(' ').any(|implied| implied == *name) => Some((*name, self.lines[at])),
            _ => None,
        })
    }

    /// The line of each `swarm.ask`, with its model if that is written out.
    pub fn asks(&self) -> impl Iterator<Item = (Option<&'a str>, usize)> {
        (0..self.tokens.len()).filter_map(|at| {
            let model = match &self.tokens[at..] {
                [Name("swarm"), Sign("."), Name("ask"), Sign("(" | ","), Text(model), Sign(","), ..] => Some(*model),
                [Sign("."), Name("ask"), ..] if at < 1 || self.tokens[at - 1] != Name("swarm") => None,
                [Name("swarm"), Sign("."), Name("ask"), ..] | [Name("swarm"), Sign("["), ..] => None,
                _ => return None,
            };
            Some((model.filter(|model| !model.contains(['\\', '{'])), self.lines[at]))
        })
    }
}

/// The names of `a, b, c`, read from either end.
fn name_list<'t, 'a: 't>(tokens: impl Iterator<Item = &'t Token<'a>>) -> impl Iterator<Item = &'a str> {
    let fits = |(position, token): (usize, &Token<'a>)| match (position % 2, token) {
        (0, Name(name)) => Some(Some(*name)),
        (1, Sign(",")) => Some(None),
        _ => None,
    };
    tokens.enumerate().map_while(fits).flatten()
}

/// The token that some code starts with, and its length. White space and comments are none.
fn next_token(code: &str) -> (Option<Token<'_>>, usize) {
    let length_while = |fits: fn(char) -> bool| code.len() - code.trim_start_matches(fits).len();
    let first = code.chars().next().unwrap_or(' ');
    if let Some(comment) = code.strip_prefix("--") {
        let length = long_brackets(comment).map(|(_, length)| length).or(comment.find('\n'));
        return (None, 2 + length.unwrap_or(comment.len()));
    }
    if let Some((text, length)) = long_brackets(code) {
        return (Some(Text(text)), length);
    }
    match first {
        _ if first.is_whitespace() => (None, length_while(char::is_whitespace)),
        '"' | '\'' | '`' => {
            let mut is_escaped = false;
            let closes = |letter| {
                let was_escaped = std::mem::take(&mut is_escaped);
                is_escaped = letter == '\\' && !was_escaped;
                letter == first && !was_escaped
            };
            let end = code[1..].find(closes).map_or(code.len(), |end| end + 1);
            (Some(Text(&code[1..end])), code.len().min(end + 1))
        }
        '0'..='9' => (Some(Number), length_while(|letter| letter.is_ascii_alphanumeric() || "._".contains(letter))),
        'a'..='z' | 'A'..='Z' | '_' => {
            let word = &code[..length_while(|letter| letter.is_ascii_alphanumeric() || letter == '_')];
            let is_keyword = KEYWORDS.split_whitespace().any(|keyword| keyword == word);
            (Some(if is_keyword { Keyword(word) } else { Name(word) }), word.len())
        }
        _ => {
            let long =
                ["...", "..", "==", "~=", "<=", ">=", "::", "->"].into_iter().find(|sign| code.starts_with(sign));
            let sign = long.unwrap_or(&code[..first.len_utf8()]);
            (Some(Sign(sign)), sign.len())
        }
    }
}

/// What stands in the `[[...]]` or `[=[...]=]` that some code starts with, and the length of it all.
fn long_brackets(code: &str) -> Option<(&str, usize)> {
    let after_first = code.strip_prefix('[')?;
    let inside = after_first.trim_start_matches('=').strip_prefix('[')?;
    let closing = format!("]{}]", "=".repeat(after_first.len() - inside.len() - 1));
    Some(match inside.split_once(&closing) {
        Some((text, after)) => (text, code.len() - after.len()),
        None => (inside, code.len()),
    })
}
