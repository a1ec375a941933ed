//! Prints rows.

use std::borrow::Cow;
use std::io::Write;

use anyhow::Result;
use clap::ValueEnum;
use sortie_sql::Rows;
use sortie_sql::rusqlite::types::ValueRef;
use sortie_sql::rusqlite::{Connection, Statement};
use tabwriter::TabWriter;

/// A table is aligned this many rows at a time, so that a long one needs little memory.
const ALIGNED_ROWS: usize = 10_000;

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// Aligned columns
    Table,
    /// With a header; NULL is an empty field, and empty text is ""
    Csv,
    /// An array of objects, as `sqlite3 -json` prints it
    Json,
}

/// Gives values as SQLite would turn them into text.
struct Texts<'c>(Statement<'c>);

impl Texts<'_> {
    fn of<'v>(&mut self, value: ValueRef<'v>) -> Result<Cow<'v, [u8]>> {
        Ok(match value {
            ValueRef::Null => Cow::default(),
            ValueRef::Integer(integer) => integer.to_string().into_bytes().into(),
            ValueRef::Real(real) => self
                .0
                .query_row([real], |row| row.get::<_, String>(0))?
                .into_bytes()
                .into(),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => bytes.into(),
        })
    }
}

impl Format {
    /// Prints nothing at all if there are no rows.
    pub fn write(self, rows: Rows, db: &Connection, out: &mut dyn Write) -> Result<()> {
        let texts = || db.prepare("SELECT CAST(? AS TEXT)").map(Texts);
        match self {
            _ if rows.column_names().is_empty() => json(rows, out),
            Self::Table => table(rows, texts()?, out),
            Self::Csv => csv(rows, texts()?, out),
            Self::Json => json(rows, out),
        }
    }
}

/// Control characters would break the columns, or command the terminal.
fn shown(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c.is_control() {
            true => shown.extend(c.escape_default()),
            false => shown.push(c),
        }
    }
    shown
}

fn table(mut rows: Rows, mut texts: Texts, out: &mut dyn Write) -> Result<()> {
    let names = Vec::from_iter(rows.column_names().iter().map(|name| shown(name)));
    let (mut out, mut count) = (TabWriter::new(out), 0);
    let written = (|| {
        while let Some(row) = rows.next()? {
            if count == 0 {
                let rules =
                    Vec::from_iter(names.iter().map(|name| "-".repeat(name.chars().count())));
                writeln!(out, "{}\n{}", names.join("\t"), rules.join("\t"))?;
            }
            let cells = row.values().map(|value| match value {
                ValueRef::Blob(bytes) => Ok(format!("x'{}'", hex::encode(bytes))),
                _ => Ok(shown(&String::from_utf8_lossy(&texts.of(value)?))),
            });
            writeln!(out, "{}", cells.collect::<Result<Vec<_>>>()?.join("\t"))?;
            count += 1;
            if count % ALIGNED_ROWS == 0 {
                out.flush()?;
            }
        }
        Ok(())
    })();
    out.flush()?;
    written
}

/// Writes a line. The `csv` crate cannot tell NULL from empty text.
fn record<'v>(
    fields: impl Iterator<Item = Result<Option<Cow<'v, [u8]>>>>,
    out: &mut dyn Write,
) -> Result<()> {
    for (index, field) in fields.enumerate() {
        out.write_all(if index > 0 { b"," } else { b"" })?;
        let Some(field) = field? else { continue };
        let is_padded = field.first().is_none_or(|&byte| byte == b' ') || field.ends_with(b" ");
        match is_padded || field.iter().any(|byte| b",\"\r\n".contains(byte)) {
            true => {
                let parts = Vec::from_iter(field.split(|&byte| byte == b'"'));
                out.write_all(&[b"\"", &parts.join(&b"\"\""[..])[..], b"\""].concat())?;
            }
            false => out.write_all(&field)?,
        }
    }
    Ok(writeln!(out)?)
}

fn csv(mut rows: Rows, mut texts: Texts, out: &mut dyn Write) -> Result<()> {
    let mut header = Some(rows.column_names().to_vec());
    while let Some(row) = rows.next()? {
        if let Some(names) = header.take() {
            record(
                names.iter().map(|name| Ok(Some(name.as_bytes().into()))),
                out,
            )?;
        }
        record(
            row.values().map(|value| {
                (value != ValueRef::Null)
                    .then(|| texts.of(value))
                    .transpose()
            }),
            out,
        )?;
    }
    Ok(())
}

fn json(mut rows: Rows, out: &mut dyn Write) -> Result<()> {
    let names = rows.column_names().iter().map(serde_json::to_string);
    let (names, mut opening) = (names.collect::<Result<Vec<_>, _>>()?, "[");
    let ended = loop {
        let row = match rows.next() {
            Ok(Some(row)) => row,
            ended => break ended.map(drop),
        };
        write!(out, "{}{{", std::mem::replace(&mut opening, ",\n"))?;
        for (index, (name, value)) in names.iter().zip(row.values()).enumerate() {
            let text = match value {
                ValueRef::Null => "null".into(),
                ValueRef::Integer(integer) => integer.to_string(),
                ValueRef::Real(real) if real.is_infinite() => {
                    format!("{:?}e+999", real.signum() * 9.0)
                }
                ValueRef::Real(real) => serde_json::to_string(&real)?,
                ValueRef::Text(text) => serde_json::to_string(&String::from_utf8_lossy(text))?,
                ValueRef::Blob(bytes) => serde_json::to_string(&String::from_iter(
                    bytes.iter().map(|&byte| char::from(byte)),
                ))?,
            };
            write!(out, "{}{name}:{text}", if index > 0 { "," } else { "" })?;
        }
        write!(out, "}}")?;
    };
    if opening != "[" {
        writeln!(out, "]")?;
    }
    Ok(ended?)
}
