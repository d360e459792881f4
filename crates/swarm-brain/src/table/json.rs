//! Reads JSON and JSON Lines, one row at a time. A row is an object, or a text that is its task.

use std::collections::HashSet;
use std::fmt;
use std::io::BufReader;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::columns::DEFAULT_COLUMN;
use super::meter::Meter;
use super::snapshot::Snapshot;
use crate::Problem;

/// Every row gets a cell for each, so files whose keys are data would grow with the square of their size.
const MOST_COLUMNS: usize = 1000;

type Object = Map<String, Value>;

/// All the rows' keys, in the order in which they appear.
pub(super) fn columns(file: &Snapshot) -> Result<Vec<String>, Problem> {
    let mut columns = Vec::new();
    let mut seen = HashSet::new();
    objects(file, &mut |object| {
        columns.extend(
            object.into_iter().map(|(key, _)| key).filter(|key| !seen.contains(key) && seen.insert(key.clone())),
        );
        columns.len() <= MOST_COLUMNS
    })?;
    if columns.len() > MOST_COLUMNS {
        return Err(Problem::new(
            format!("the rows have more than {MOST_COLUMNS} different keys"),
            "give a list of objects with the same keys",
        ));
    }
    Ok(columns)
}

pub(super) fn rows(
    file: &Snapshot,
    columns: &[String],
    visit: &mut dyn FnMut(Vec<String>) -> bool,
) -> Result<(), Problem> {
    objects(file, &mut |mut object| {
        let cell = |column| match object.get_mut(column).map(Value::take) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => text,
            Some(other) => other.to_string(),
        };
        visit(columns.iter().map(cell).collect())
    })
}

fn objects(file: &Snapshot, visit: &mut dyn FnMut(Object) -> bool) -> Result<(), Problem> {
    let meter = Meter::default();
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(meter.on(file.text())));
    let mut rows = Rows { visit, meter: &meter, wanted: true };
    while json.end().is_err() {
        match json.deserialize_any(&mut rows) {
            Err(_) if !rows.wanted => break,
            Err(error) => {
                return Err(Problem::new(
                    error.to_string(),
                    "give a JSON list of objects or texts, or one on each line, in UTF-8",
                ));
            }
            Ok(()) => {}
        }
    }
    Ok(())
}

/// Takes one value at the top of the file: a row, or a list of them.
struct Rows<'a> {
    visit: &'a mut dyn FnMut(Object) -> bool,
    meter: &'a Meter,
    wanted: bool,
}

impl Rows<'_> {
    fn take<E: Error>(&mut self, row: Value) -> Result<(), E> {
        self.meter.row_ended();
        self.wanted = (self.visit)(match row {
            Value::Object(object) => object,
            Value::Null => Object::new(),
            task => Object::from_iter([(DEFAULT_COLUMN.into(), task)]),
        });
        if self.wanted { Ok(()) } else { Err(E::custom("no more rows are wanted")) }
    }
}

impl<'de> Visitor<'de> for &mut Rows<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object, a text or a list")
    }

    fn visit_str<E: Error>(self, task: &str) -> Result<(), E> {
        self.take(task.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        self.take(Value::deserialize(MapAccessDeserializer::new(map))?)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while let Some(row) = list.next_element()? {
            self.take(row)?;
        }
        Ok(())
    }
}
