//! Has SQLite work out a function once for each distinct argument, and looks the results up.

use std::sync::Arc;

use rayon::prelude::*;
use rusqlite::types::ValueRef;

use super::Run;
use super::ordinal::Ordinal;
use super::term::Term;
use crate::error::decline;
use crate::kernel::{Node, Rows};
use crate::load::{Column, Piece, PieceBuilder, pack};
use crate::sqlite::Oracle;
use crate::store::{Domain, Key};
use crate::value::{Class, Value};
use crate::{Layout, Result};

/// The calls that a thread makes at once, and those between two checks for an interrupt.
const SHARE: usize = 1 << 12;
const ROUND: usize = 1 << 20;
/// The most bytes that the results of one function may take on the host, and those of one share.
const MOST_BYTES: usize = 16 << 30;
const MOST_SHARE_BYTES: usize = 256 << 20;
/// The most integers in a range that is worked out whole.
const MOST_INTEGERS: u64 = 1 << 20;

/// Whether a date function may read the clock or the time zone when it is given this.
fn is_timely(value: ValueRef) -> bool {
    let words = ["now", "subsec", "subsecond", "localtime", "utc"];
    let starts = |text: &[u8], word: &str| {
        text.get(..word.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
    };
    value
        .as_bytes()
        .is_ok_and(|text| words.iter().any(|word| starts(text, word)))
}

impl Run<'_> {
    /// The value of an SQL expression whose parameters are some terms.
    pub(super) fn call(&mut self, rows: &Rows, sql: &str, args: &[Term]) -> Result<Term> {
        let constants = Vec::from_iter(args.iter().map(|arg| arg.constant.clone()));
        let varying = Vec::from_iter(args.iter().filter(|arg| arg.constant.is_none()));
        let (term, domain, index, len) = match varying[..] {
            [] => {
                let value = self
                    .oracle
                    .evaluate(sql, constants.iter().flatten().map(Value::as_ref))?
                    .into();
                return Ok(self.constant(value));
            }
            [term]
                if term.class() == Some(Class::Bytes)
                    && let Some(dictionary) = &term.dictionary =>
            {
                (
                    term,
                    Domain::Strings(dictionary.id),
                    term.code.clone(),
                    dictionary.len(),
                )
            }
            [term]
                if term.class() == Some(Class::Integer)
                    && term.integer.range.1.abs_diff(term.integer.range.0) < MOST_INTEGERS =>
            {
                let (least, greatest) = term.integer.range;
                let index = term.integer.minus(&Node::integer(least));
                (
                    term,
                    Domain::Integers(least, greatest),
                    index,
                    greatest.abs_diff(least) as usize + 1,
                )
            }
            _ => return self.call_by_rows(rows, sql, args),
        };
        let nullable = !term.known.is_always();
        let key = Key::Mapped(sql.into(), constants.clone(), domain.clone(), nullable);
        let column = match self.store.get::<Column>(&key) {
            Some(column) => column,
            None if len > 4 * rows.len.max(64) => return self.call_by_rows(rows, sql, args),
            None => {
                let dictionary = term.dictionary.as_deref();
                let (domain, constants) = (&domain, &constants);
                let argument = move |index: usize, position: usize| match (
                    &constants[position],
                    domain,
                    dictionary,
                ) {
                    (Some(constant), ..) => constant.as_ref(),
                    (_, Domain::Integers(least, _), _) if index < len => {
                        ValueRef::Integer(least + index as i64)
                    }
                    (_, _, Some(dictionary)) if index < len => dictionary.value(index),
                    _ => ValueRef::Null,
                };
                let column =
                    self.results_of(sql, len + usize::from(nullable), args.len(), &argument)?;
                let is_date = ["date", "time", "julianday", "unixepoch"]
                    .iter()
                    .any(|name| sql.contains(name));
                let mut all = (0..len).flat_map(|index| {
                    (0..args.len()).map(move |position| argument(index, position))
                });
                match is_date && (all.any(is_timely) || sql.contains("strftime") && args.len() == 1)
                {
                    true => Arc::new(column),
                    false => self.store.keep(key, column.size(), column),
                }
            }
        };
        Ok(Term::read(
            &column,
            &term.known.choose(&index, &Node::count(len)),
            false,
        ))
    }

    /// The same, for just the arguments that some rows have.
    pub(super) fn call_by_rows(&mut self, rows: &Rows, sql: &str, args: &[Term]) -> Result<Term> {
        // Equal codes are equal strings, which is all that is needed here.
        let parts = args
            .iter()
            .filter(|arg| arg.constant.is_none())
            .flat_map(|arg| {
                let word = arg.known.mask(&arg.word());
                let span = word.range.1.abs_diff(word.range.0);
                let word = Ordinal::new(word.minus(&Node::integer(word.range.0)), span);
                [
                    Ordinal::new(
                        arg.tag(),
                        if arg.classes().only().is_some() { 0 } else { 3 },
                    ),
                    word,
                ]
            });
        let distinct = self.distinct(rows, &Vec::from_iter(parts))?;
        let values = self.download(distinct.len, &distinct.take(args))?;
        let column = self.results_of(sql, distinct.len, args.len(), &|row, position| {
            values.get(row, position)
        })?;
        Ok(Term::read(&column, &distinct.position, false))
    }

    /// A column with the value of an expression for each of `len` lists of arguments.
    fn results_of<'v>(
        &mut self,
        sql: &str,
        len: usize,
        count: usize,
        argument: &(dyn Fn(usize, usize) -> ValueRef<'v> + Sync),
    ) -> Result<Column> {
        let share = |oracle: &mut Oracle, start: usize| -> Result<Piece> {
            let mut builder = PieceBuilder::default();
            let rows = start..len.min(start + SHARE);
            oracle.evaluate_all((sql, count), rows, argument, |value| {
                builder.push(value);
                match builder.string_bytes() > MOST_SHARE_BYTES {
                    true => decline("the results of a function are too large"),
                    false => Ok(()),
                }
            })?;
            Ok(builder.take())
        };
        let mut pieces = vec![share(self.oracle, 0)?];
        for start in (SHARE..len).step_by(ROUND) {
            self.session.check_interrupt()?;
            let starts = Vec::from_iter((start..len.min(start + ROUND)).step_by(SHARE));
            let made: Result<Vec<Piece>> = match Oracle::allows_threads() {
                true => starts
                    .par_iter()
                    .map(|&start| share(&mut Oracle::default(), start))
                    .collect(),
                false => starts
                    .iter()
                    .map(|&start| share(self.oracle, start))
                    .collect(),
            };
            pieces.extend(made?);
            if pieces
                .iter()
                .map(|piece| piece.strings.bytes.len())
                .sum::<usize>()
                > MOST_BYTES
            {
                return decline("the results of a function are too large");
            }
        }
        self.upload(pieces)
    }

    pub(super) fn upload(&self, pieces: Vec<Piece>) -> Result<Column> {
        Ok(pack(&self.device, &[pieces], Layout::Shards)?.remove(0))
    }

    /// A term with its text and blobs replaced by an expression of them.
    pub(super) fn convert_bytes(&mut self, rows: &Rows, term: &Term, sql: &str) -> Result<Term> {
        if !term.may_be_bytes() {
            return Ok(term.clone());
        }
        if term.constant.is_some() {
            return self.call(rows, sql, std::slice::from_ref(term));
        }
        let converted = self.call(rows, sql, &[term.only_bytes()])?;
        Ok(match term.class() {
            Some(_) => converted.only_if(&term.known),
            None => Term::choose(&term.is_bytes, &converted, &term.without_bytes()),
        })
    }
}
