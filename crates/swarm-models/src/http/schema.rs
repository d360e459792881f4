//! Fits a [`Form`] to what each provider's constrained output accepts.
//!
//! A schema is only ever loosened for the provider. The caller checks the reply against the original.

use serde_json::{Value, json};

use super::fields::items;
use crate::Form;

/// The form as a schema with an object at its root, if it can be one.
pub(super) fn object_schema(form: &Form) -> Option<Value> {
    match form {
        Form::Schema(schema) => (schema["type"] == "object").then(|| Value::clone(schema)),
        Form::Choices(_) => Some(json!({
            "type": "object",
            "properties": {"answer": bare_schema(form)},
            "required": ["answer"],
            "additionalProperties": false,
        })),
    }
}

/// The form as a schema with any root.
pub(super) fn bare_schema(form: &Form) -> Value {
    match form {
        Form::Schema(schema) => Value::clone(schema),
        Form::Choices(choices) => json!({"type": "string", "enum": choices}),
    }
}

/// The schema as OpenAI's strict mode wants it, unless that would change which replies are needed.
pub(super) fn strict(schema: &Value) -> Option<Value> {
    const UNSUPPORTED: &str = "allOf oneOf not if patternProperties dependentRequired dependentSchemas uniqueItems \
        prefixItems contains minProperties maxProperties propertyNames";
    let mut schema = schema.clone();
    let mut fits = true;
    visit(&mut schema, &mut |node| {
        fits &= UNSUPPORTED.split(' ').all(|keyword| node.get(keyword).is_none());
        fits &= node.get("$ref").is_none() || node.as_object().is_some_and(|fields| fields.len() == 1);
        fits &= node.get("format").is_none_or(is_common_format);
        fits &= ["type", "anyOf", "$ref"].iter().any(|keyword| node.get(keyword).is_some());
        fits &= !has_type(node, "array") || node["items"].is_object();
        if has_type(node, "object") {
            let required = |name: &String| items(&node["required"]).iter().any(|item| item == name);
            fits &= node["properties"].as_object().is_some_and(|properties| properties.keys().all(required));
            fits &= node.get("additionalProperties").is_none_or(|extra| extra == false);
            node["additionalProperties"] = false.into();
        }
    });
    fits.then_some(schema)
}

/// The schema with the keywords that Anthropic refuses moved into descriptions. It has no way to say
/// "any fields", so a schema that needs that is not sent.
pub(super) fn for_anthropic(mut schema: Value) -> Option<Value> {
    const KNOWN: &str = "type enum const anyOf allOf $ref $defs definitions description title properties required \
        additionalProperties items";
    let mut fits = true;
    visit(&mut schema, &mut |node| {
        if has_type(node, "object") {
            fits &= node["properties"].is_object() && !node["additionalProperties"].is_object();
            node["additionalProperties"] = false.into();
        }
        let Some(fields) = node.as_object_mut() else { return };
        if let Some(variants) = fields.shift_remove("oneOf") {
            fields.insert("anyOf".into(), variants);
        }
        if fields.contains_key("enum") || fields.contains_key("const") {
            fields.shift_remove("type");
        }
        let mut notes: Vec<String> = Vec::new();
        fields.retain(|keyword, value| {
            let accepted = match keyword.as_str() {
                "minItems" => value.as_u64() <= Some(1),
                "format" => is_common_format(value) || value == "uri",
                keyword => KNOWN.split(' ').any(|known| known == keyword),
            };
            if !accepted {
                notes.push(format!("{keyword}: {}", value.as_str().map_or_else(|| value.to_string(), Into::into)));
            }
            accepted
        });
        if !notes.is_empty() {
            let described = fields.get("description").and_then(Value::as_str).unwrap_or_default();
            let description = format!("{described}\n\n{{{}}}", notes.join(", "));
            fields.insert("description".into(), description.trim_start().into());
        }
    });
    fits.then_some(schema)
}

fn is_common_format(format: &Value) -> bool {
    "date-time time date duration email hostname ipv4 ipv6 uuid".split(' ').any(|known| format == known)
}

fn has_type(node: &Value, name: &str) -> bool {
    node["type"] == name || items(&node["type"]).iter().any(|item| item == name)
}

/// Calls `change` on the schema and on each schema within it.
fn visit(node: &mut Value, change: &mut impl FnMut(&mut Value)) {
    if !node.is_object() {
        return;
    }
    change(node);
    for (keyword, value) in node.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(|inner| visit(inner, change));
            }
            ("anyOf" | "allOf" | "oneOf" | "prefixItems", Value::Array(listed)) => {
                listed.iter_mut().for_each(|inner| visit(inner, change));
            }
            ("items", inner) => visit(inner, change),
            _ => {}
        }
    }
}
