//! The labels that Word gives to numbered paragraphs, such as `Article II` or `1.2(b)`.

use std::collections::{HashMap, HashSet};

use roxmltree::Node;

use super::nodes::{child, value_of};
use crate::archive::attribute;
use crate::prose::numerals::{Counters, numeral};

const LEVELS: usize = 9;
/// Styles that are based on each other in a circle must end somewhere.
const DEEPEST_STYLE: usize = 20;

#[derive(Default)]
pub(super) struct Numbering<'a> {
    styles: HashMap<&'a str, Node<'a, 'a>>,
    lists: HashMap<&'a str, Node<'a, 'a>>,
    patterns: HashMap<&'a str, Node<'a, 'a>>,
    /// By pattern, since the lists of one pattern count on together.
    counters: HashMap<&'a str, Counters>,
    /// The lists and levels that have had an item.
    begun: HashSet<(&'a str, usize)>,
}

fn at_level<'a>(parent: Node<'a, 'a>, name: &str, depth: usize) -> Option<Node<'a, 'a>> {
    let is_wanted = |node: &Node<'_, '_>| attribute(*node, "ilvl").and_then(|level| level.parse().ok()) == Some(depth);
    parent.children().filter(|node| node.tag_name().name() == name).find(is_wanted)
}

fn number_in(parent: Node<'_, '_>, name: &str) -> Option<usize> {
    value_of(parent, name)?.parse().ok()
}

impl<'a> Numbering<'a> {
    /// From the roots of `styles.xml` and `numbering.xml`.
    pub fn new(styles: Node<'a, 'a>, numbering: Node<'a, 'a>) -> Self {
        let by_id = |root: Node<'a, 'a>, name: &str, id: &str| {
            let named = root.children().filter(|node| node.tag_name().name() == name);
            named.filter_map(|node| Some((attribute(node, id)?, node))).collect()
        };
        Self {
            styles: by_id(styles, "style", "styleId"),
            lists: by_id(numbering, "num", "numId"),
            patterns: by_id(numbering, "abstractNum", "abstractNumId"),
            ..Self::default()
        }
    }

    /// A paragraph's own value for `numId` or `ilvl`, or else its style's.
    fn setting(&self, properties: Node<'a, 'a>, name: &str) -> Option<&'a str> {
        let style = |name: Option<&str>| self.styles.get(name?).copied();
        let styles =
            std::iter::successors(style(value_of(properties, "pStyle")), |own| style(value_of(*own, "basedOn")));
        let inherited = styles.take(DEEPEST_STYLE).filter_map(|style| child(style, "pPr"));
        [properties].into_iter().chain(inherited).find_map(|properties| value_of(child(properties, "numPr")?, name))
    }

    /// Counts the paragraph that has these properties. None if it has no number.
    pub fn next_label(&mut self, properties: Node<'a, 'a>) -> Option<String> {
        let id = self.setting(properties, "numId")?;
        let depth = self.setting(properties, "ilvl").and_then(|level| level.parse().ok()).unwrap_or(0).min(LEVELS - 1);
        let list = *self.lists.get(id)?;
        let mut pattern_id = value_of(list, "abstractNumId")?;
        // A list style only points to the list that has its levels.
        if let Some(style) = value_of(*self.patterns.get(pattern_id)?, "numStyleLink") {
            let linked = self.setting(child(*self.styles.get(style)?, "pPr")?, "numId")?;
            pattern_id = value_of(*self.lists.get(linked)?, "abstractNumId")?;
        }
        let pattern = *self.patterns.get(pattern_id)?;
        let changed = |depth| at_level(list, "lvlOverride", depth);
        let level = |depth| {
            changed(depth).and_then(|changed| child(changed, "lvl")).or_else(|| at_level(pattern, "lvl", depth))
        };
        let start = |depth| level(depth).and_then(|level| number_in(level, "start")).unwrap_or(0);

        let counters = self.counters.entry(pattern_id).or_default();
        for outer in 0..depth {
            if counters.at(outer).is_none() {
                counters.set(outer, start(outer));
            }
        }
        let restart = changed(depth).and_then(|changed| number_in(changed, "startOverride"));
        match restart.filter(|_| self.begun.insert((id, depth))) {
            Some(number) => counters.set(depth, number),
            None => counters.advance(depth, start(depth)),
        }

        let own = level(depth).filter(|own| value_of(*own, "numFmt") != Some("bullet"))?;
        let is_all_digits = child(own, "isLgl").is_some();
        let fill = |label: String, depth: usize| {
            let format = level(depth).and_then(|level| value_of(level, "numFmt")).filter(|_| !is_all_digits);
            label.replace(&format!("%{}", depth + 1), &numeral(counters.at(depth).unwrap_or(0), style_of(format)))
        };
        Some((0..=depth).fold(value_of(own, "lvlText")?.chars().take(100).collect(), fill))
    }
}

fn style_of(format: Option<&str>) -> &'static str {
    match format {
        Some("lowerLetter") => "a",
        Some("upperLetter") => "A",
        Some("lowerRoman") => "i",
        Some("upperRoman") => "I",
        Some("decimalZero") => "01",
        _ => "1",
    }
}
