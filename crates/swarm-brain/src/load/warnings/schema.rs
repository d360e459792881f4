//! Finds what a JSON Schema says in vain. The standard has a validator pass over any keyword that it does not know.

use serde_json::{Map, Value};

use crate::text::{nearest, suggest};

/// Keywords whose value is a schema or a list of them.
const WITH_SCHEMAS: &str = "items prefixItems additionalItems contains additionalProperties propertyNames \
    unevaluatedItems unevaluatedProperties allOf anyOf oneOf not if then else contentSchema";
/// Keywords whose value maps names to schemas.
const WITH_NAMED_SCHEMAS: &str = "properties patternProperties dependentSchemas $defs definitions";
const OTHER_RULES: &str = "type enum const multipleOf maximum exclusiveMaximum minimum exclusiveMinimum maxLength \
    minLength pattern maxItems minItems uniqueItems maxContains minContains maxProperties minProperties required \
    dependentRequired dependencies format $ref $dynamicRef $recursiveRef";
const REMARKS: &str = "title description default deprecated readOnly writeOnly examples example contentEncoding \
    contentMediaType discriminator propertyOrdering id";
const FORMATS: &str = "date-time date time duration email idn-email hostname idn-hostname ipv4 ipv6 uri uri-reference \
    iri iri-reference uuid uri-template json-pointer relative-json-pointer regex";

fn words(list: &'static str) -> impl Iterator<Item = &'static str> + Clone {
    list.split_whitespace()
}

fn rules() -> impl Iterator<Item = &'static str> + Clone {
    words(WITH_SCHEMAS).chain(words(WITH_NAMED_SCHEMAS)).chain(words(OTHER_RULES))
}

/// Each warning's message and hint.
pub(in crate::load) fn warnings(schema: &Value) -> Vec<(String, String)> {
    let keywords = schema.as_object().into_iter().flat_map(Map::keys);
    if !keywords.clone().any(|keyword| rules().any(|rule| rule == keyword)) {
        let field = keywords.clone().next().map_or("name", String::as_str);
        let hint = format!(
            "fields go under `properties`, as in `{{type: object, properties: {{{field}: {{type: string}}}}, required: [{field}]}}`"
        );
        return vec![("this `Schema` has no rule, so any JSON fits it".into(), hint)];
    }
    let mut found = Vec::new();
    visit(schema, "", &mut found);
    found
}

/// `path` is a JSON pointer.
fn visit(schema: &Value, path: &str, found: &mut Vec<(String, String)>) {
    let at = if path.is_empty() { String::new() } else { format!(" at {path}") };
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let is_among = |list| words(list).any(|known| known == keyword);
        let below = format!("{path}/{keyword}");
        if is_among(WITH_NAMED_SCHEMAS) {
            for (name, inner) in value.as_object().into_iter().flatten() {
                visit(inner, &format!("{below}/{name}"), found);
            }
        } else if is_among(WITH_SCHEMAS) {
            let listed = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            listed.iter().for_each(|inner| visit(inner, &below, found));
        } else if !is_among(OTHER_RULES)
            && !is_among(REMARKS)
            && !keyword.starts_with('$')
            && !keyword.starts_with("x-")
        {
            let hint = match nearest(keyword, rules().chain(words(REMARKS))) {
                _ if keyword == "nullable" => "write `type: [string, \"null\"]`".into(),
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => "if it is a field, put it under `properties`".into(),
            };
            found.push((format!("`{keyword}`{at} is no keyword of JSON Schema, so nothing checks it"), hint));
        }
    }
    let format = schema["format"].as_str().filter(|_| schema["type"] == "string");
    if let Some(format) = format.filter(|format| words(FORMATS).all(|known| known != *format)) {
        found.push((
            format!("the format `{format}`{at} is not known, so nothing checks it"),
            suggest(format, words(FORMATS)),
        ));
    }
    let Some(properties) = schema["properties"].as_object().filter(|properties| !properties.is_empty()) else { return };
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    for name in required.filter(|name| !properties.contains_key(*name)) {
        let message = format!("`required`{at} names `{name}`, which is not under `properties`");
        found.push((message, suggest(name, properties.keys().map(String::as_str))));
    }
}
