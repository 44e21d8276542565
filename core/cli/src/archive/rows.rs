//! A row as one line of JSON, with its columns in the table's order.

use std::io::Write;

use anyhow::{Context as _, Result, bail, ensure};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use baton_store::archive::{Datum, Table};
use serde::{Deserialize, Serialize, Serializer as _};
use serde_json::{Map, Value};

use super::writer::Writer;

/// The table whose bytes are people's attachments, and so become files.
const ATTACHMENTS: &str = "files";
const NAME_CHARS: usize = 60;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Bytes {
    Text(String),
    Base64(String),
    /// A path in the archive.
    File(String),
}

pub fn path(table: &str) -> String {
    format!("tables/{table}.jsonl")
}

pub fn write(to: &mut impl Write, writer: &mut Writer, table: &Table, row: Vec<Datum>) -> Result<()> {
    let attachment = (table.name == ATTACHMENTS).then(|| attachment(table, &row));
    let mut values = Vec::new();
    for datum in row {
        values.push(match (datum, &attachment) {
            (Datum::Null, _) => Value::Null,
            (Datum::Int(number), _) => number.into(),
            (Datum::Text(text), _) => text.into(),
            (Datum::Bytes(bytes), Some(path)) => {
                writer.add(path, bytes.as_slice(), false)?;
                serde_json::to_value(Bytes::File(path.clone()))?
            }
            (Datum::Bytes(bytes), None) => serde_json::to_value(match String::from_utf8(bytes) {
                Ok(text) => Bytes::Text(text),
                Err(binary) => Bytes::Base64(STANDARD.encode(binary.as_bytes())),
            })?,
        });
    }
    let names = table.columns.iter().map(|column| &column.name);
    serde_json::Serializer::new(&mut *to).collect_map(names.zip(values))?;
    Ok(writeln!(to)?)
}

/// `file` gives the content of a path in the archive.
pub fn read(line: &str, table: &Table, file: impl Fn(&str) -> Result<Vec<u8>>) -> Result<Vec<Datum>> {
    let mut values: Map<String, Value> = serde_json::from_str(line)?;
    let mut row = Vec::new();
    for column in &table.columns {
        row.push(
            match values.remove(&column.name).with_context(|| format!("`{}` is missing", column.name))? {
                Value::Null => Datum::Null,
                Value::Number(number) => Datum::Int(number.as_i64().context("a number is not whole")?),
                Value::String(text) => Datum::Text(text),
                bytes @ Value::Object(_) => Datum::Bytes(match serde_json::from_value(bytes)? {
                    Bytes::Text(text) => text.into_bytes(),
                    Bytes::Base64(text) => STANDARD.decode(text)?,
                    Bytes::File(path) => file(&path)?,
                }),
                _ => bail!("`{}` has a value of the wrong kind", column.name),
            },
        );
    }
    ensure!(values.is_empty(), "the table has no column {:?}", values.keys().collect::<Vec<_>>());
    Ok(row)
}

/// What a row has in `column`, as text.
pub fn text(table: &Table, row: &[Datum], column: &str) -> String {
    match table.columns.iter().zip(row).find(|(known, _)| known.name == column) {
        Some((_, Datum::Text(text))) => text.clone(),
        Some((_, Datum::Int(number))) => number.to_string(),
        _ => String::new(),
    }
}

/// Its id keeps it apart, so the name need only be recognisable.
fn attachment(table: &Table, row: &[Datum]) -> String {
    let name = text(table, row, "name");
    let end = name.chars().skip(name.chars().count().saturating_sub(NAME_CHARS));
    let plain: String =
        end.map(|c| if c.is_ascii_alphanumeric() || c == '.' || c == '-' { c } else { '_' }).collect();
    format!("files/{}-{plain}", text(table, row, "id"))
}
