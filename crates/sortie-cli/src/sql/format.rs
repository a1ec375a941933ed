//! Prints rows.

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

/// Prints the rows of one statement after another.
pub struct Printer<'c> {
    format: Format,
    db: &'c Connection,
    /// Turns a real into text, since SQLite's digits differ between its versions.
    cast: Option<Statement<'c>>,
    line: Vec<u8>,
}

impl<'c> Printer<'c> {
    pub fn new(format: Format, db: &'c Connection) -> Self {
        Self {
            format,
            db,
            cast: None,
            line: Vec::new(),
        }
    }

    /// Prints nothing at all if there are no rows.
    pub fn print(&mut self, mut rows: Rows, out: &mut impl Write) -> Result<()> {
        match self.format {
            Format::Table => {
                let mut out = TabWriter::new(out);
                let written = self.table(&mut rows, &mut out);
                out.flush()?;
                written
            }
            Format::Csv => self.csv(&mut rows, out),
            Format::Json => json(&mut rows, out),
        }
    }

    fn table(&mut self, rows: &mut Rows, out: &mut impl Write) -> Result<()> {
        let (names, mut count) = (rows.column_names().to_vec(), 0);
        while let Some(row) = rows.next()? {
            if count == 0 {
                self.write_line(names.iter().map(|name| name.as_str().into()), out)?;
                let header = String::from_utf8_lossy(&self.line);
                let rules = header.replace(|c| c != '\t' && c != '\n', "-");
                out.write_all(rules.as_bytes())?;
            }
            self.write_line(row.values(), out)?;
            count += 1;
            if count % ALIGNED_ROWS == 0 {
                out.flush()?;
            }
        }
        Ok(())
    }

    fn csv(&mut self, rows: &mut Rows, out: &mut impl Write) -> Result<()> {
        let mut header = Some(rows.column_names().to_vec());
        while let Some(row) = rows.next()? {
            if let Some(names) = header.take() {
                self.write_line(names.iter().map(|name| name.as_str().into()), out)?;
            }
            self.write_line(row.values(), out)?;
        }
        Ok(())
    }

    /// Writes a line of a table or of CSV.
    fn write_line<'v>(
        &mut self,
        values: impl Iterator<Item = ValueRef<'v>>,
        out: &mut impl Write,
    ) -> Result<()> {
        let is_csv = matches!(self.format, Format::Csv);
        self.line.clear();
        for (index, value) in values.enumerate() {
            let line = &mut self.line;
            line.extend((index > 0).then_some(if is_csv { b',' } else { b'\t' }));
            match value {
                ValueRef::Null => {}
                ValueRef::Integer(integer) => {
                    line.extend_from_slice(itoa::Buffer::new().format(integer).as_bytes());
                }
                ValueRef::Real(real) => self.add_real(real)?,
                ValueRef::Text(bytes) | ValueRef::Blob(bytes) if is_csv => add_field(bytes, line),
                ValueRef::Text(text) => add_shown(text, line)?,
                ValueRef::Blob(bytes) => write!(line, "x'{}'", hex::encode(bytes))?,
            }
        }
        self.line.push(b'\n');
        Ok(out.write_all(&self.line)?)
    }

    fn add_real(&mut self, real: f64) -> Result<()> {
        let cast = match &mut self.cast {
            Some(cast) => cast,
            none => none.insert(self.db.prepare("SELECT CAST(? AS TEXT)")?),
        };
        Ok(cast.query_row([real], |row| {
            self.line.extend_from_slice(row.get_ref(0)?.as_bytes()?);
            Ok(())
        })?)
    }
}

/// Control characters would break the columns, or command the terminal.
fn add_shown(text: &[u8], line: &mut Vec<u8>) -> Result<()> {
    if text.iter().all(|byte| (b' '..=b'~').contains(byte)) {
        line.extend_from_slice(text);
        return Ok(());
    }
    for c in String::from_utf8_lossy(text).chars() {
        match c.is_control() {
            true => write!(line, "{}", c.escape_default())?,
            false => line.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    Ok(())
}

/// The `csv` crate cannot tell NULL from empty text.
fn add_field(field: &[u8], line: &mut Vec<u8>) {
    let is_padded = field.first().is_none_or(|&byte| byte == b' ') || field.ends_with(b" ");
    if !is_padded && !field.iter().any(|byte| b",\"\r\n".contains(byte)) {
        return line.extend_from_slice(field);
    }
    for part in field.split(|&byte| byte == b'"') {
        line.push(b'"');
        line.extend_from_slice(part);
        line.push(b'"');
    }
}

fn json(rows: &mut Rows, out: &mut impl Write) -> Result<()> {
    let key = |(index, name): (usize, &String)| {
        let start = if index == 0 { '{' } else { ',' };
        serde_json::to_string(name).map(|name| format!("{start}{name}:"))
    };
    let keys = rows.column_names().iter().enumerate().map(key);
    let (keys, mut opening) = (keys.collect::<Result<Vec<_>, _>>()?, "[");
    let ended = loop {
        let row = match rows.next() {
            Ok(Some(row)) => row,
            ended => break ended.map(drop),
        };
        out.write_all(std::mem::replace(&mut opening, ",\n").as_bytes())?;
        for (key, value) in keys.iter().zip(row.values()) {
            out.write_all(key.as_bytes())?;
            json_value(value, out)?;
        }
        out.write_all(b"}")?;
    };
    if opening != "[" {
        writeln!(out, "]")?;
    }
    Ok(ended?)
}

fn json_value(value: ValueRef, out: &mut impl Write) -> std::io::Result<()> {
    Ok(match value {
        ValueRef::Null => return out.write_all(b"null"),
        ValueRef::Real(real) if real.is_infinite() => {
            return write!(out, "{:?}e+999", real.signum() * 9.0);
        }
        ValueRef::Integer(integer) => serde_json::to_writer(out, &integer),
        ValueRef::Real(real) => serde_json::to_writer(out, &real),
        ValueRef::Text(text) => serde_json::to_writer(out, &String::from_utf8_lossy(text)),
        ValueRef::Blob(bytes) => {
            let text = String::from_iter(bytes.iter().map(|&byte| char::from(byte)));
            serde_json::to_writer(out, &text)
        }
    }?)
}
