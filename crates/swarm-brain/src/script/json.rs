//! Between Lua values and JSON.
//!
//! A script's tables may be nested without end or share parts, so they are read within a depth and a size.

use mlua::{IntoLua, Lua, Table, Value as LuaValue};
use serde_json::{Map, Value};

const DEEPEST: usize = 100;
/// What each value counts for, beside its text.
const VALUE_SIZE: usize = 32;
/// Set in the metatable of a decoded `{}`, so that it is not encoded as `[]`.
const OBJECT_MARK: &str = "__object";

pub(super) fn to_lua(lua: &Lua, value: &Value) -> mlua::Result<LuaValue> {
    match value {
        Value::Null => Ok(LuaValue::Nil),
        Value::Bool(truth) => truth.into_lua(lua),
        Value::Number(number) => number.as_f64().into_lua(lua),
        Value::String(text) => text.as_str().into_lua(lua),
        Value::Array(items) => {
            let table = lua.create_table_with_capacity(items.len(), 0)?;
            for (index, item) in items.iter().enumerate() {
                table.raw_seti(index + 1, to_lua(lua, item)?)?;
            }
            table.into_lua(lua)
        }
        Value::Object(fields) => {
            let table = lua.create_table_with_capacity(0, fields.len())?;
            for (name, field) in fields {
                table.raw_set(name.as_str(), to_lua(lua, field)?)?;
            }
            if table.is_empty() {
                table.set_metatable(Some(lua.create_table_from([(OBJECT_MARK, true)])?))?;
            }
            table.into_lua(lua)
        }
    }
}

/// The JSON of a value, or a description of the part that has none. Keys are sorted.
pub(super) fn from_lua(value: &LuaValue, mut size_limit: usize) -> Result<Value, String> {
    read(value, 0, &mut size_limit)
}

fn spend(room: &mut usize, size: usize) -> Result<(), String> {
    *room = room.checked_sub(size).ok_or("more data than `Limits.ScriptMemory` allows")?;
    Ok(())
}

fn read(value: &LuaValue, depth: usize, room: &mut usize) -> Result<Value, String> {
    spend(room, VALUE_SIZE)?;
    Ok(match value {
        LuaValue::Nil => Value::Null,
        LuaValue::Boolean(truth) => (*truth).into(),
        LuaValue::Integer(number) => (*number).into(),
        LuaValue::Number(number) if number.is_finite() => (*number).into(),
        LuaValue::String(text) => {
            spend(room, text.as_bytes().len())?;
            text.to_string_lossy().into()
        }
        LuaValue::Table(_) if depth == DEEPEST => {
            return Err(format!("a table that holds itself or is nested more than {DEEPEST} deep"));
        }
        LuaValue::Table(table) => read_table(table, depth, room)?,
        other => return Err(format!("{}, which is not data", describe(other))),
    })
}

fn read_table(table: &Table, depth: usize, room: &mut usize) -> Result<Value, String> {
    let mut numbered = Vec::new();
    let mut named = Map::new();
    for pair in table.pairs::<LuaValue, LuaValue>() {
        let (key, item) = pair.map_err(|error| error.to_string())?;
        let item = read(&item, depth + 1, room)?;
        match (key.as_usize().filter(|&position| position > 0), read(&key, depth + 1, room)?) {
            (Some(position), _) => numbered.push((position, item)),
            (None, Value::String(name)) => drop(named.insert(name, item)),
            (None, key) => drop(named.insert(key.to_string(), item)),
        }
    }
    numbered.sort_by_key(|(position, _)| *position);
    let length = numbered.last().map_or(0, |(position, _)| *position);
    let marked = || table.metatable().is_some_and(|meta| meta.raw_get(OBJECT_MARK).unwrap_or(false));
    // A few holes are nulls in a list; many mean that the numbers are keys.
    if named.is_empty() && length <= 2 * numbered.len() + 8 && (length > 0 || !marked()) {
        let mut items = vec![Value::Null; length];
        numbered.into_iter().for_each(|(position, item)| items[position - 1] = item);
        return Ok(items.into());
    }
    named.extend(numbered.into_iter().map(|(position, item)| (position.to_string(), item)));
    named.sort_keys();
    Ok(named.into())
}

pub(super) fn describe(value: &LuaValue) -> String {
    match value {
        LuaValue::Nil => "nil".into(),
        LuaValue::Number(number) if number.is_nan() => "NaN".into(),
        LuaValue::Integer(_) => "a number".into(),
        other => format!("a {}", other.type_name()),
    }
}
