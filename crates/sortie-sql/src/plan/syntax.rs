//! Parses SQL that SQLite has already accepted.

use std::fmt::Write;
use std::ops::Range;

use rustc_hash::FxHashMap;
use sqlite3_parser::ast::{Cmd, Expr, Select, Stmt};
use sqlite3_parser::dialect::TokenType;
use sqlite3_parser::lexer::Scanner;
use sqlite3_parser::lexer::sql::{Parser, Tokenizer};
use sqlite3_parser::{Bump, FallibleIterator};

use crate::Result;
use crate::error::decline;

/// A longer query is not parsed.
const MOST_TOKENS: usize = 120_000;

/// The kind and the place of each token, up to the first that is not valid.
pub(crate) fn tokens(sql: &str) -> impl Iterator<Item = (TokenType, Range<usize>)> {
    let mut scanner = Scanner::new(Tokenizer::new());
    std::iter::from_fn(move || {
        let (start, token, end) = scanner.scan(sql.as_bytes()).ok()?;
        Some((token?.1, start..end))
    })
}

/// A statement that does not write from its first word on, if it is a `SELECT`.
pub(crate) fn query(sql: &str) -> Option<&str> {
    use TokenType::{TK_SELECT, TK_SEMI, TK_VALUES, TK_WITH};
    match tokens(sql).find(|token| token.0 != TK_SEMI)? {
        (TK_SELECT | TK_VALUES | TK_WITH, first) => sql.get(first.start..),
        _ => None,
    }
}

/// The same text with each parameter as `?N`, since a tree does not tell their order.
pub(super) fn number_parameters(sql: &str) -> Result<String> {
    let mut numbered = String::new();
    let (mut copied, mut highest, mut names) = (0, 0, FxHashMap::default());
    for (index, (token, Range { start, end })) in tokens(sql).enumerate() {
        if index == MOST_TOKENS {
            return decline("it is too large");
        }
        if token != TokenType::TK_VARIABLE {
            continue;
        }
        let name = &sql[start..end];
        let known = match name.strip_prefix('?') {
            Some(digits) => digits.parse().ok(),
            None => names.get(name).copied(),
        };
        let number: usize = known.unwrap_or(highest + 1);
        highest = highest.max(number);
        names.extend((!name.starts_with('?')).then_some((name, number)));
        let _ = write!(numbered, "{}?{number} ", &sql[copied..start]);
        copied = end;
    }
    Ok(numbered + &sql[copied..])
}

/// The select of a query or of a `CREATE VIEW`.
pub(super) fn parse<'t>(bump: &'t Bump, sql: &str) -> Result<&'t Select<'t>> {
    match Parser::new(bump, bump.alloc_str(sql).as_bytes()).next() {
        Ok(Some(Cmd::Stmt(Stmt::Select(select) | Stmt::CreateView { select, .. }))) => Ok(select),
        _ => decline("its syntax is not supported"),
    }
}

/// A string or an identifier without its quotes.
pub(super) fn unquoted(token: &str) -> String {
    match token.as_bytes() {
        [b'[', .., b']'] => token[1..token.len() - 1].into(),
        [b'"' | b'\'' | b'`', .., _] => {
            let quote = &token[..1];
            token[1..token.len() - 1].replace(&quote.repeat(2), quote)
        }
        _ => token.into(),
    }
}

/// An identifier in the form in which names are compared.
pub(super) fn name(token: &str) -> String {
    unquoted(token).to_ascii_lowercase()
}

/// An expression without the parentheses around it.
pub(super) fn bare<'e, 't>(mut expr: &'e Expr<'t>) -> &'e Expr<'t> {
    while let Expr::Parenthesized(list) = expr
        && let [inner] = &list[..]
    {
        expr = inner;
    }
    expr
}

/// An expression without its `COLLATE`s, and the name in the outermost.
pub(super) fn uncollated<'e, 't>(expr: &'e Expr<'t>) -> (&'e Expr<'t>, Option<String>) {
    let (mut expr, mut collation) = (bare(expr), None);
    while let Expr::Collate(inner, named) = expr {
        collation.get_or_insert_with(|| name(named));
        expr = bare(inner);
    }
    (expr, collation)
}

/// Whether some text holds only spaces, comments and semicolons.
pub(crate) fn is_blank(sql: &str) -> bool {
    let mut scanner = Scanner::new(Tokenizer::new());
    loop {
        match scanner.scan(sql.as_bytes()) {
            Ok((_, Some((_, TokenType::TK_SEMI)), _)) => {}
            Ok((_, None, _)) => return true,
            _ => return false,
        }
    }
}
