//! Reads an output of JSON Lines back.

use std::collections::HashMap;

use serde_json::Value;

use super::heading::{ID, OldColumn, PROPOSED, RULING, Role, STATUS};
use super::records::Object;
use crate::Problem;
use crate::table::ColumnKey;

/// The role of the cell in which a line that is read back has all its text.
pub(super) const WHOLE_RECORD: &str = "record";

/// Any other key in a line was added by a person.
const OWN_KEYS: [&str; 15] = [
    "row", "run", STATUS, "error", "skipped", "waiting", "results", "details", "usage", "seconds", "reviewed", "input",
    PROPOSED, RULING, ID,
];

/// The lines as those of a sheet. A key that a person has added is a column, whose cells hold JSON.
pub(super) fn read(bytes: &[u8]) -> Result<(Vec<OldColumn>, Vec<Vec<String>>), Problem> {
    let mut columns = Vec::new();
    let mut places = HashMap::<(String, Option<Role>), usize>::new();
    let mut lines = Vec::new();
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
    for object in serde_json::Deserializer::from_slice(bytes).into_iter::<Object>() {
        let object = match object {
            Ok(object) => object,
            // A batch that was killed while it wrote to a new file leaves the start of a line.
            Err(error) if error.is_eof() && !lines.is_empty() => break,
            Err(error) => return Err(Problem::new(error.to_string(), "correct that line, or delete it")),
        };
        let mut line = Vec::new();
        for (name, role, text) in cells_of(&object) {
            let place = *places.entry((name.clone(), role.clone())).or_insert_with(|| {
                columns.push(OldColumn { name, role });
                columns.len() - 1
            });
            line.resize(line.len().max(place + 1), String::new());
            line[place] = text;
        }
        lines.push(line);
    }
    lines.iter_mut().for_each(|line| line.resize(columns.len(), String::new()));
    Ok((columns, lines))
}

fn cells_of(object: &Object) -> Vec<(String, Option<Role>, String)> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let own = |name: &str, text: String| (name.to_owned(), Some(Role::own(name)), text);
    let mut cells = vec![own(WHOLE_RECORD, crate::stable::to_json(object))];
    cells.extend([STATUS, PROPOSED, RULING, ID].iter().filter_map(|name| Some(own(name, text(object.get(*name)?)))));
    if let Some(input) = object.get("input").and_then(Value::as_object) {
        let keys = ColumnKey::of_all(&input.keys().cloned().collect::<Vec<_>>());
        let inputs = input.iter().zip(keys);
        cells.extend(inputs.map(|((name, value), key)| (name.clone(), Some(Role::Input(key)), text(value))));
    }
    let added = object.iter().filter(|(name, _)| !OWN_KEYS.contains(&name.as_str()));
    cells.extend(added.map(|(name, value)| (name.clone(), None, value.to_string())));
    cells
}
