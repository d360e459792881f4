//! Checks JSON against a JSON Schema.
//!
//! The library behind it is generic, so the crate that calls it has to compile it. This one does so without
//! optimising it, and has no generic function of its own.

use serde_json::Value;

/// A JSON Schema that is ready to check values.
pub struct Validator(jsonschema::Validator);

/// One way in which a value does not fit its schema.
pub struct Misfit {
    /// A JSON Pointer to the part that does not fit. It is empty for the whole value.
    pub path: String,
    /// What is wrong with that part.
    pub reason: String,
}

impl Validator {
    /// # Errors
    /// If it is no schema, with the reason.
    pub fn new(schema: &Value) -> Result<Self, String> {
        // By the standard a `format` is only a remark, but whoever writes `format: date` wants a date.
        let options = jsonschema::options().should_validate_formats(true);
        options.build(schema).map(Self).map_err(|error| error.to_string())
    }

    /// The first ways in which the value does not fit, and none if it fits.
    pub fn misfits(&self, value: &Value, most: usize) -> Vec<Misfit> {
        let errors = self.0.iter_errors(value).take(most);
        errors.map(|error| Misfit { path: error.instance_path().as_str().into(), reason: error.to_string() }).collect()
    }
}
