//! Stores each long text once, by its content.
//!
//! A column of JSON holds either the JSON itself, or `@` and the id of a row in `contents`. Such a row has bytes of any
//! kind, or lists other rows. The schema's triggers count the columns that refer to a row, and this file the lists.

mod pieces;

use std::borrow::Cow;

use rusqlite::types::Type;
use rusqlite::{Connection, Error, OptionalExtension, Row, params};

use self::pieces::{Body, Tree};
use crate::stable::to_json;

/// A shorter text stays in its column, where it takes less space than its pieces would.
pub(super) const LONG_TEXT: usize = 1024;

/// No JSON starts with it.
const REFERENCE: char = '@';

/// What to put in a column for this JSON. That must be done in the same transaction.
pub(super) fn store<'a>(db: &Connection, json: &'a str) -> rusqlite::Result<Cow<'a, str>> {
    if json.len() < LONG_TEXT { Ok(json.into()) } else { store_apart(db, json).map(Into::into) }
}

/// The same, however short it is.
pub(super) fn store_apart(db: &Connection, json: &str) -> rusqlite::Result<String> {
    Ok(format!("{REFERENCE}{}", store_tree(db, &Tree::of_json(json))?))
}

fn store_tree(db: &Connection, tree: &Tree<'_>) -> rusqlite::Result<i64> {
    let known = db.prepare_cached("SELECT id FROM contents WHERE hash = ?")?.query_row([tree.hash], |row| row.get(0));
    if let Some(id) = known.optional()? {
        return Ok(id);
    }
    let insert = "INSERT INTO contents (hash, bytes, children) VALUES (?, ?, ?)";
    match &tree.body {
        Body::Bytes(bytes) => db.prepare_cached(insert)?.insert(params![tree.hash, bytes, None::<String>]),
        Body::List(children) => {
            let ids: Vec<i64> = children.iter().map(|child| store_tree(db, child)).collect::<Result<_, _>>()?;
            count_uses(db, &ids, 1)?;
            db.prepare_cached(insert)?.insert(params![tree.hash, None::<&[u8]>, to_json(&ids)])
        }
    }
}

fn count_uses(db: &Connection, ids: &[i64], change: i64) -> rusqlite::Result<()> {
    let mut update = db.prepare_cached("UPDATE contents SET uses = uses + ? WHERE id = ?")?;
    ids.iter().try_for_each(|id| update.execute([change, *id]).map(drop))
}

/// The JSON that a column stands for. It takes the row, since no other process can delete the text while that is
/// being read.
pub(super) fn read(db: &Connection, row: &Row<'_>, column: usize) -> rusqlite::Result<Option<String>> {
    let Some(stored) = row.get_ref(column)?.as_str_or_null()? else { return Ok(None) };
    let Some(id) = stored.strip_prefix(REFERENCE) else { return Ok(Some(stored.into())) };
    let mut bytes = Vec::new();
    append(db, id.parse().map_err(damaged)?, 0, &mut bytes)?;
    String::from_utf8(bytes).map(Some).map_err(damaged)
}

/// The same for a column that is never null.
pub(super) fn read_text(db: &Connection, row: &Row<'_>, column: usize) -> rusqlite::Result<String> {
    read(db, row, column).map(Option::unwrap_or_default)
}

/// The value of a column's JSON. Null in the column is null in JSON.
pub(super) fn read_json<T: serde::de::DeserializeOwned>(
    db: &Connection,
    row: &Row<'_>,
    column: usize,
) -> rusqlite::Result<T> {
    read_and_weigh(db, row, column, &mut 0)
}

/// The same, and adds the length of the JSON to `bytes`.
pub(super) fn read_and_weigh<T: serde::de::DeserializeOwned>(
    db: &Connection,
    row: &Row<'_>,
    column: usize,
    bytes: &mut usize,
) -> rusqlite::Result<T> {
    let json = read(db, row, column)?.unwrap_or_else(|| "null".into());
    *bytes += json.len();
    serde_json::from_str(&json).map_err(damaged)
}

/// Far more than any text has. Only a damaged list could hold itself.
const DEEPEST_LIST: usize = 32;

fn append(db: &Connection, id: i64, depth: usize, text: &mut Vec<u8>) -> rusqlite::Result<()> {
    if depth > DEEPEST_LIST {
        return Err(damaged("a stored text holds itself"));
    }
    let children = db.prepare_cached("SELECT bytes, children FROM contents WHERE id = ?")?.query_row([id], |row| {
        text.extend_from_slice(row.get_ref(0)?.as_blob_or_null()?.unwrap_or_default());
        children_in(row, 1)
    });
    let children = children.optional()?.ok_or_else(|| damaged("a piece of a stored text is missing"))?;
    children.into_iter().try_for_each(|child| append(db, child, depth + 1, text))
}

fn children_in(row: &Row<'_>, column: usize) -> rusqlite::Result<Vec<i64>> {
    row.get_ref(column)?.as_str_or_null()?.map_or(Ok(Vec::new()), |json| serde_json::from_str(json).map_err(damaged))
}

fn damaged(why: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::FromSqlConversionFailure(0, Type::Text, why.into())
}

/// Deletes rows that nothing refers to, until about `most` rows have been changed. Gives the number that are gone.
pub(super) fn delete_unused(db: &Connection, most: usize) -> rusqlite::Result<usize> {
    // The latest go first. They are at the file's end, where no other page has to move into their place.
    let mut delete = db.prepare_cached(
        "DELETE FROM contents WHERE id = (SELECT max(id) FROM contents INDEXED BY unused_contents WHERE uses = 0)
         RETURNING children",
    )?;
    let mut deleted = 0;
    let mut changed = 0;
    while changed < most
        && let Some(children) = delete.query_row([], |row| children_in(row, 0)).optional()?
    {
        count_uses(db, &children, -1)?;
        deleted += 1;
        changed += 1 + children.len();
    }
    Ok(deleted)
}
