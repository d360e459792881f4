//! JSON Schemas for a brain's files, with which an editor completes and checks keys.

use serde_json::{Map, Value, json};

use super::keys::{self, Key, Shape};

/// The JSON Schemas of `brain.yaml`, a layer file and `models.yaml`, named `brain`, `layer` and `models`.
pub fn json_schemas() -> [(&'static str, Value); 3] {
    const ENTRY: Shape = Shape::Map(keys::MODEL);
    let files =
        [("brain", Shape::Map(keys::BRAIN)), ("layer", Shape::Map(keys::LAYER)), ("models", Shape::List(&ENTRY))];
    files.map(|(name, shape)| {
        let mut schema = of_shape(&shape);
        schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
        (name, schema)
    })
}

/// Any key may be left empty, and any value may come from a variable.
fn of_shape(shape: &Shape) -> Value {
    match shape {
        Shape::Text => json!({"type": ["string", "number", "boolean", "null"]}),
        Shape::Number => json!({"type": ["number", "string", "null"], "pattern": r"^[-\d._]+$|\$\{|%%"}),
        Shape::Boolean => {
            json!({"type": ["boolean", "string", "null"], "pattern": any_spelling(&["yes", "no", "on", "off"])})
        }
        Shape::Open => json!({"type": ["object", "null"]}),
        Shape::Word(words) => {
            json!({"anyOf": [{"enum": words}, {"type": ["string", "null"], "pattern": any_spelling(words) + r"|\$\{"}]})
        }
        Shape::List(item) => json!({"anyOf": [{"type": "array", "items": of_shape(item)}, of_shape(item)]}),
        Shape::Either(shapes) => json!({"anyOf": shapes.iter().map(of_shape).collect::<Vec<_>>()}),
        Shape::Map(keys) => of_keys(keys),
        Shape::Named(keys) => json!({"type": ["object", "null"], "additionalProperties": of_keys(keys)}),
        Shape::Alias(_) => json!({}),
    }
}

fn of_keys(keys: &[Key]) -> Value {
    let property = |key: &Key| {
        let mut schema = of_shape(&key.shape);
        schema["description"] = key.help.into();
        (key.name.to_owned(), schema)
    };
    let properties: Map<_, _> = keys.iter().filter(|key| !matches!(key.shape, Shape::Alias(_))).map(property).collect();
    let names: Vec<_> = keys.iter().map(|key| key.name).collect();
    json!({
        "type": ["object", "null"],
        "properties": properties,
        "patternProperties": {any_spelling(&names): {}},
        "additionalProperties": false,
    })
}

/// A pattern for these words in any letter case, with `_` or `-` anywhere.
fn any_spelling(words: &[&str]) -> String {
    let letter = |c: char| format!("[{}{}][-_]?", c.to_ascii_uppercase(), c.to_ascii_lowercase());
    let words: Vec<String> = words.iter().map(|word| word.chars().map(letter).collect()).collect();
    format!("^({})$", words.join("|"))
}
