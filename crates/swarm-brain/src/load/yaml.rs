//! Parses YAML into a tree that keeps each value's line and spelling.
//!
//! A deserialiser would stop at the first mistake, drop repeated keys, and turn `1.10` or `no` into
//! something that is no longer the text that the author wrote.

use std::collections::HashMap;
use std::rc::Rc;

use saphyr_parser::{Event, Parser, ScalarStyle, Span, StrInput};

use crate::Mistake;
use crate::report::Place;
use crate::text::same_name;

const DEEPEST: usize = 64;
/// Counted with aliases written out, so that a small file cannot stand for a huge one.
const LARGEST: usize = 16 << 20;

#[derive(Clone)]
pub(super) struct Node {
    pub place: Place,
    pub value: Rc<Value>,
}

pub(super) enum Value {
    Null,
    Scalar { text: String, style: ScalarStyle },
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

pub(super) fn parse(source: &str, file: &Place) -> Result<Node, Mistake> {
    let mut tree =
        Tree { parser: Parser::new_from_str(source), source, file, anchors: HashMap::new(), size: 0, reach: 0 };
    let mut root: Option<Node> = None;
    loop {
        match tree.next()? {
            (Event::StreamEnd, _) => return Ok(root.unwrap_or(Node { place: file.at(1), value: Rc::new(Value::Null) })),
            (Event::DocumentStart(_), _) => match (tree.node(0)?, &root) {
                (Some(node), _) if matches!(*node.value, Value::Null) => {}
                (Some(node), Some(_)) => {
                    return Err(node.place.mistake("a second YAML document starts here", "remove the `---` above it"));
                }
                (node, _) => root = node.or(root),
            },
            _ => {}
        }
    }
}

struct Tree<'a> {
    parser: Parser<'a, StrInput<'a>>,
    source: &'a str,
    file: &'a Place,
    /// Each anchored node, with its size and its height.
    anchors: HashMap<usize, (Node, usize, usize)>,
    size: usize,
    /// The greatest depth within the node that is being read.
    reach: usize,
}

impl<'a> Tree<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Mistake> {
        match self.parser.next_event() {
            Some(Ok(next)) => Ok(next),
            None => Ok((Event::StreamEnd, Span::default())),
            Some(Err(error)) => {
                let number = error.marker().line().clamp(1, self.source.lines().count().max(1));
                let line = self.source.lines().nth(number - 1).unwrap_or_default();
                let hint = if line.trim_start_matches(' ').starts_with('\t') {
                    "indent with spaces, not tabs"
                } else if line.contains("%%") || line.matches(": ").count() > 1 {
                    "put text that starts with `%` or holds `: ` in quotes, or on the lines below a `|`"
                } else {
                    "check the indentation, quotes and brackets on this line and the one before"
                };
                let column = error.marker().col();
                let place = self.file.at(number);
                let place = if number == error.marker().line() { place.columns(column, column + 1) } else { place };
                Err(place.mistake(format!("this is not valid YAML: {}", error.info()), hint))
            }
        }
    }

    /// The next node, or nothing at the end of a list or map.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, Mistake> {
        let (event, Span { start, end, .. }) = self.next()?;
        let is_word = matches!(event, Event::Scalar(..)) && start.line() == end.line();
        let place = self.file.at(start.line()).columns(start.col(), if is_word { end.col() } else { usize::MAX });
        let size_before = self.size;
        let outer_reach = std::mem::replace(&mut self.reach, depth);
        self.grow(16, depth, &place)?;
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, _) => {
                self.grow(text.len(), depth, &place)?;
                let null = style == ScalarStyle::Plain && matches!(&*text, "" | "~" | "null" | "Null" | "NULL");
                (Rc::new(if null { Value::Null } else { Value::Scalar { text: text.into(), style } }), anchor)
            }
            Event::SequenceStart(anchor, _) => (Rc::new(Value::List(self.children(depth)?)), anchor),
            Event::MappingStart(anchor, _) => (Rc::new(Value::Map(pairs(&self.children(depth)?))), anchor),
            Event::Alias(anchor) => {
                let known = self.anchors.get(&anchor).cloned();
                let (node, size, height) =
                    known.ok_or_else(|| place.mistake("this alias holds itself", "remove it"))?;
                self.grow(size, depth + height, &place)?;
                (node.value, 0)
            }
            _ => {
                self.reach = outer_reach;
                return Ok(None);
            }
        };
        let node = Node { place, value };
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), self.size - size_before, self.reach - depth));
        }
        self.reach = self.reach.max(outer_reach);
        Ok(Some(node))
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Node>, Mistake> {
        std::iter::from_fn(|| self.node(depth + 1).transpose()).collect()
    }

    fn grow(&mut self, size: usize, depth: usize, place: &Place) -> Result<(), Mistake> {
        self.size += size;
        self.reach = self.reach.max(depth);
        if self.size > LARGEST || depth > DEEPEST {
            let hint = format!("keep it, with its aliases written out, within 16 MiB and {DEEPEST} levels");
            return Err(place.mistake("the YAML is too large or too deeply nested", hint));
        }
        Ok(())
    }
}

/// Pairs keys with values, and takes in the maps that a `<<` key names.
fn pairs(children: &[Node]) -> Vec<(Node, Node)> {
    let all = children.as_chunks::<2>().0.iter().map(|[key, value]| (key.clone(), value.clone()));
    let (merges, mut own): (Vec<_>, Vec<_>) = all.partition(|(key, _)| key.scalar() == Some("<<"));
    for (key, merge) in &merges {
        for map in merge.as_list() {
            let Value::Map(inherited) = &*map.value else {
                own.push((key.clone(), map.clone()));
                continue;
            };
            let set: std::collections::HashSet<_> =
                own.iter().filter_map(|(key, _)| key.scalar().map(String::from)).collect();
            own.extend(inherited.iter().filter(|(key, _)| key.scalar().is_none_or(|key| !set.contains(key))).cloned());
        }
    }
    own
}

impl Node {
    pub fn scalar(&self) -> Option<&str> {
        match &*self.value {
            Value::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    /// The value of a map's key, in any spelling.
    pub fn get(&self, name: &str) -> Option<&Node> {
        let Value::Map(pairs) = &*self.value else { return None };
        pairs.iter().find(|(key, _)| key.is_named(name)).map(|(_, value)| value)
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.scalar().is_some_and(|own| same_name(own, name))
    }

    /// One value stands for a list of one.
    pub fn as_list(&self) -> &[Node] {
        match &*self.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }
}
