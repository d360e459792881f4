//! Where each value of a YAML text stands in it.

use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};
use serde_json::Value as Json;

use crate::text::same_name;

/// One value.
pub(super) struct Spot {
    /// In bytes, without the white space and the comments after it.
    pub range: Range<usize>,
    pub shape: Shape,
    /// Whether it is written in brackets or braces.
    pub is_flow: bool,
}

pub(super) enum Shape {
    /// Nothing is written for it.
    Missing,
    Scalar(String),
    Alias,
    List(Vec<Spot>),
    Map(Vec<(Spot, Spot)>),
}

/// One step on the way to a value.
#[derive(Debug, Clone)]
pub(super) enum Step {
    Key(String),
    /// One value stands for a list of one.
    Index(usize),
}

impl From<&str> for Step {
    fn from(key: &str) -> Self {
        Self::Key(key.into())
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
    /// The byte at which each line starts.
    lines: Vec<usize>,
}

impl Spot {
    /// The text has been loaded as a brain, so it is not nested without end.
    pub fn of(text: &str) -> Option<Self> {
        let lines = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let mut reader = Reader { parser: Parser::new_from_str(text), text, lines };
        while !matches!(reader.next()?.0, Event::DocumentStart(_)) {}
        reader.spot()?.ok()
    }

    pub fn entry(&self, name: &str) -> Option<&(Self, Self)> {
        let Shape::Map(entries) = &self.shape else { return None };
        entries.iter().find(|(key, _)| matches!(&key.shape, Shape::Scalar(own) if own == name || same_name(own, name)))
    }

    pub fn items(&self) -> &[Self] {
        match &self.shape {
            Shape::List(items) => items,
            Shape::Missing => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn at(&self, path: &[Step]) -> Option<&Self> {
        path.iter().try_fold(self, |spot, step| match step {
            Step::Key(name) => spot.entry(name).map(|(_, value)| value),
            Step::Index(index) => spot.items().get(*index),
        })
    }

    /// Each scalar is a text. None if it holds an alias.
    pub fn json(&self) -> Option<Json> {
        let name = |key: &Self| if let Shape::Scalar(name) = &key.shape { Some(name.clone()) } else { None };
        match &self.shape {
            Shape::Missing => Some(Json::Null),
            Shape::Scalar(text) => Some(text.as_str().into()),
            Shape::Alias => None,
            Shape::List(items) => items.iter().map(Self::json).collect(),
            Shape::Map(entries) => entries.iter().map(|(key, value)| Some((name(key)?, value.json()?))).collect(),
        }
    }
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<(Event<'a>, Range<usize>)> {
        let (event, span) = self.parser.next_event()?.ok()?;
        let [start, end] = [span.start, span.end].map(|marker| {
            let line = self.lines.get(marker.line().saturating_sub(1)).copied().unwrap_or(self.text.len());
            self.text[line..].char_indices().nth(marker.col()).map_or(self.text.len(), |(at, _)| line + at)
        });
        Some((event, start..end.max(start)))
    }

    /// The next value, or else the place at which its list or map ends.
    fn spot(&mut self) -> Option<Result<Spot, usize>> {
        let (event, range) = self.next()?;
        let plain = |shape, range| Some(Ok(Spot { range, shape, is_flow: false }));
        match event {
            Event::Scalar(text, ScalarStyle::Plain, ..)
                if text.is_empty() || !self.text[range.clone()].starts_with(text.chars().next()?) =>
            {
                plain(Shape::Missing, 0..0)
            }
            Event::Scalar(text, style, ..) => {
                let range = self.range_of_scalar(range, style, &text)?;
                plain(Shape::Scalar(text.into()), range)
            }
            Event::Alias(_) => plain(Shape::Alias, range),
            Event::SequenceStart(..) => self.collection(range.start, Shape::List),
            Event::MappingStart(..) => self.collection(range.start, |spots| {
                let mut spots = spots.into_iter();
                Shape::Map(std::iter::from_fn(|| spots.next().zip(spots.next())).collect())
            }),
            _ => Some(Err(range.start)),
        }
    }

    fn collection(&mut self, start: usize, shape: fn(Vec<Spot>) -> Shape) -> Option<Result<Spot, usize>> {
        let mut spots = Vec::new();
        let closed_at = loop {
            match self.spot()? {
                Ok(spot) => spots.push(spot),
                Err(place) => break place,
            }
        };
        let is_flow = self.text[start..].starts_with(['{', '[']);
        let last_end = spots.iter().map(|spot| spot.range.end).max().unwrap_or(start);
        let end = if is_flow { closed_at + self.text[closed_at..].find(['}', ']'])? + 1 } else { last_end };
        Some(Ok(Spot { range: start..end, shape: shape(spots), is_flow }))
    }

    fn range_of_scalar(&self, range: Range<usize>, style: ScalarStyle, value: &str) -> Option<Range<usize>> {
        let mut letters = self.text[range.start..].char_indices().skip(1).peekable();
        let length = match style {
            ScalarStyle::SingleQuoted => loop {
                let (at, letter) = letters.next()?;
                if letter == '\'' && letters.next_if(|(_, next)| *next == '\'').is_none() {
                    break at + 1;
                }
            },
            ScalarStyle::DoubleQuoted => loop {
                match letters.next()? {
                    (_, '\\') => drop(letters.next()),
                    (at, '"') => break at + 1,
                    _ => {}
                }
            },
            _ => {
                let length = self.text[range.clone()].trim_end().len();
                // A block that is marked with `+` keeps the empty lines at its end.
                let kept_lines = value.len() - value.trim_end_matches('\n').len();
                let after = &self.text[range.start + length..];
                let last_break = after.match_indices('\n').nth(kept_lines.saturating_sub(1)).filter(|_| kept_lines > 1);
                length + last_break.map_or(0, |(at, _)| after[..at].trim_end_matches('\r').len())
            }
        };
        Some(range.start..range.start + length)
    }
}
