//! Finds placeholders that are written as other programs want them, and so would be sent as they stand.

use crate::text::same_name;

/// The longer of two that start alike comes first.
const FOREIGN_MARKS: [(&str, &str); 4] = [("{{", "}}"), ("${", "}"), ("{", "}"), ("%", "%")];
/// What other programs' prompts call the task.
const OTHER_NAMES_FOR_THE_TASK: [&str; 6] = ["text", "question", "query", "prompt", "content", "message"];
const LONGEST_NAME: usize = 40;

pub(crate) struct Foreign<'a> {
    /// The number of lines before it.
    pub line: usize,
    pub written: &'a str,
    /// The name that it should have.
    pub meant: &'a str,
}

/// `names` are those that the template could use.
pub(in crate::load) fn find<'a>(source: &'a str, names: &[&'a str]) -> Vec<Foreign<'a>> {
    let mut found = Vec::new();
    for (line, text) in source.lines().enumerate() {
        let mut rest = text;
        while let Some(start) = rest.find(['{', '$', '%']) {
            rest = &rest[start..];
            let foreign = FOREIGN_MARKS.iter().find_map(|marks| at_start(rest, *marks, names));
            found.extend(foreign.map(|(written, meant)| Foreign { line, written, meant }));
            rest = match foreign {
                Some((written, _)) => &rest[written.len()..],
                None if rest.starts_with("%%") => rest.trim_start_matches('%'),
                None => &rest[1..],
            };
        }
    }
    found
}

fn at_start<'a>(text: &'a str, (open, close): (&str, &str), names: &[&'a str]) -> Option<(&'a str, &'a str)> {
    let inside = text.strip_prefix(open)?;
    let (name, _) = inside[..inside.floor_char_boundary(LONGEST_NAME)].split_once(close)?;
    let written = &text[..open.len() + name.len() + close.len()];
    // Go's templates put a dot before the name.
    let name = if open == "{{" { name.trim().trim_start_matches('.') } else { name };
    let is_a_word = !name.contains(' ') && !text[written.len()..].starts_with('%');
    let known = names.iter().copied().find(|known| is_a_word && same_name(known, name));
    let is_the_task = open != "%" && OTHER_NAMES_FOR_THE_TASK.iter().any(|other| same_name(other, name));
    Some((written, known.or(is_the_task.then_some("TASK"))?))
}
