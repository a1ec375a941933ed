//! Resolves a `FROM` clause, and the names of its columns.

use sqlite3_parser::ast::{self, As, JoinConstraint, JoinOperator, JoinType, SelectTable};

use super::bind::{Binder, Output, Scope};
use super::operand::{Collate, Operand};
use super::syntax::{self, name};
use super::{Comparison, Expr, Origin, Select, Source};
use crate::Result;
use crate::error::decline;
use crate::sqlite::Relation;
use crate::value::{Affinity, Collation};

/// A source as expressions see it.
pub(super) struct Named {
    name: Option<String>,
    schema: Option<String>,
    columns: Vec<Output>,
    /// The columns that `USING` has merged with those of an earlier source.
    merged: Vec<usize>,
    rowid: Option<Operand>,
}

/// Each `ON` that is still to be bound, with the position of the source that it belongs to.
type Conditions<'t> = Vec<(Option<usize>, &'t ast::Expr<'t>)>;

impl Output {
    fn usable(&self) -> Result<Operand> {
        match self.is_erratic {
            true => decline("the arms of a compound subquery have different affinities"),
            false => Ok(self.operand.clone()),
        }
    }
}

impl Named {
    fn position(&self, column: &str) -> Option<usize> {
        self.columns
            .iter()
            .position(|known| known.name.as_deref() == Some(column))
    }
}

impl Scope {
    /// Adds the columns of `*` or `table.*`.
    pub fn expand(&self, table: Option<String>, to: &mut Vec<Output>) -> Result<()> {
        for source in self
            .sources
            .iter()
            .filter(|source| table.is_none() || source.name == table)
        {
            for (index, column) in source.columns.iter().enumerate() {
                if table.is_some() || !source.merged.contains(&index) {
                    column.usable()?;
                    to.push(Output {
                        is_alias: true,
                        ..column.clone()
                    });
                }
            }
        }
        Ok(())
    }

    fn find(
        &self,
        schema: Option<&str>,
        table: Option<&str>,
        column: &str,
    ) -> Result<Option<Operand>> {
        let fits = |wanted: Option<&str>, has: &Option<String>| {
            wanted.is_none() || wanted == has.as_deref()
        };
        let sources = self.sources.iter();
        let sources =
            sources.filter(|source| fits(table, &source.name) && fits(schema, &source.schema));
        let mut found = sources.clone().filter_map(|source| {
            let position = source.position(column)?;
            (table.is_some() || !source.merged.contains(&position))
                .then(|| &source.columns[position])
        });
        match (found.next(), found.next()) {
            (Some(one), None) => return one.usable().map(Some),
            (Some(_), Some(_)) => return decline(format!("{column} names several columns")),
            _ => {}
        }
        if ["rowid", "_rowid_", "oid"].contains(&column) {
            return match Vec::from_iter(sources)[..] {
                [] => Ok(None),
                [
                    Named {
                        rowid: Some(rowid), ..
                    },
                ] => Ok(Some(rowid.clone())),
                _ => decline(format!("it is not clear whose {column} is meant")),
            };
        }
        let mut aliases = self.aliases.iter().filter(|_| table.is_none());
        let alias = aliases.find(|alias| alias.name.as_deref() == Some(column));
        Ok(alias.map(|alias| alias.operand.clone().aliased()))
    }
}

impl<'t> Binder<'_, 't> {
    /// The column that a name stands for, in the innermost select that has one.
    pub fn column(&self, path: &[&str]) -> Result<Option<Operand>> {
        let mut names = path.iter().rev().map(|token| name(token));
        let (column, table, schema) =
            (names.next().unwrap_or_default(), names.next(), names.next());
        for scope in self.scopes.iter().rev() {
            if let Some(found) = scope.find(schema.as_deref(), table.as_deref(), &column)? {
                return Ok(Some(found));
            }
            // SQLite names such a column by the text of its expression.
            let is_plain = column
                .chars()
                .all(|c| c.is_alphabetic() || c == '_' || c.is_numeric());
            let is_plain = is_plain && !column.starts_with(char::is_numeric) && column != "null";
            let mut columns = scope.sources.iter().flat_map(|source| &source.columns);
            if !is_plain && columns.any(|column| column.name.is_none()) {
                return decline(format!("{column} may name an expression"));
            }
        }
        Ok(None)
    }

    pub fn from(
        &mut self,
        from: &'t ast::FromClause<'t>,
        select: &mut Select,
        conditions: &mut Conditions<'t>,
    ) -> Result<()> {
        let is_leftmost = select.sources.is_empty();
        let first = from.select.map(|table| (JoinOperator::Comma, table, None));
        let joins = from.joins.iter().flatten();
        let joins = joins.map(|join| (join.operator, &join.table, join.constraint.as_ref()));
        for (operator, table, constraint) in first.into_iter().chain(joins) {
            let kind = match operator {
                JoinOperator::TypedJoin(Some(kind)) => kind,
                _ => JoinType::INNER,
            };
            let merges = kind.contains(JoinType::NATURAL)
                || matches!(constraint, Some(JoinConstraint::Using(_)));
            let is_outer = kind.contains(JoinType::LEFT);
            if kind.contains(JoinType::RIGHT) {
                return decline("it has a right or full join");
            }
            let mut position = None;
            match table {
                SelectTable::Sub(inner, None) if !merges && !is_outer => {
                    self.deeper(1, |this| this.from(inner, select, conditions))?;
                }
                _ if merges && !is_leftmost => return decline("it has USING in a nested join"),
                _ => {
                    let (id, origin, mut named) = self.source(table)?;
                    let equal = if merges {
                        self.merge(&mut named, constraint)?
                    } else {
                        Vec::new()
                    };
                    let (outer, inner) = if is_outer {
                        (Some(equal), vec![])
                    } else {
                        (None, equal)
                    };
                    position = Some(select.sources.len());
                    select.filters.extend(inner);
                    select.sources.push(Source { id, origin, outer });
                    self.scope().sources.push(named);
                }
            }
            if let Some(JoinConstraint::On(condition)) = constraint {
                conditions.push((position, condition));
            }
        }
        Ok(())
    }

    /// The conditions of a natural join or of `USING`.
    fn merge(&mut self, right: &mut Named, using: Option<&JoinConstraint>) -> Result<Vec<Expr>> {
        let names: Vec<String> = match using {
            Some(JoinConstraint::Using(names)) => names.iter().map(|n| name(n.0)).collect(),
            _ => right
                .columns
                .iter()
                .filter_map(|column| column.name.clone())
                .collect(),
        };
        if right.columns.iter().any(|column| column.name.is_none()) {
            return decline("a source that is joined by names has a column without one");
        }
        let mut conditions = Vec::new();
        for column in names {
            let mut earlier = self.scope().sources.iter();
            let left = earlier.find_map(|source| Some(&source.columns[source.position(&column)?]));
            if let (Some(left), Some(position)) = (left, right.position(&column)) {
                let other = right.columns[position].usable()?;
                conditions.push(left.usable()?.compare(Comparison::Equal, false, &other));
                right.merged.push(position);
            }
        }
        Ok(conditions)
    }

    fn source(&mut self, table: &'t SelectTable<'t>) -> Result<(usize, Origin, Named)> {
        let id = self.new_id();
        let (alias, mut named, origin) = match table {
            SelectTable::Table(path, alias, _) => {
                let (named, origin) = self.relation(id, path)?;
                (alias, named, origin)
            }
            SelectTable::Select(tree, alias) => {
                let (origin, outputs) = self.derived(tree)?;
                (alias, renamed(id, None, outputs, &[]), origin)
            }
            SelectTable::TableCall(..) => return decline("it reads a table-valued function"),
            SelectTable::Sub(..) => {
                return decline("it has a nested join that cannot be flattened");
            }
        };
        if let Some(As::As(alias) | As::Elided(alias)) = alias {
            named.name = Some(name(alias.0));
        }
        if let (Origin::Table(table), Some(name)) = (&origin, &named.name) {
            self.names.push((name.clone(), table.clone()));
        }
        Ok((id, origin, named))
    }

    /// A table, a view or a table of `WITH`, with all its columns.
    pub fn whole(&mut self, path: &ast::QualifiedName) -> Result<(Select, Vec<Output>)> {
        let (id, source) = (self.new_id(), self.new_id());
        self.scopes.push(Scope::default());
        let (named, origin) = self.relation(source, path)?;
        self.scopes.pop();
        let select = Select {
            id,
            sources: vec![Source {
                id: source,
                origin,
                outer: None,
            }],
            outputs: named
                .columns
                .iter()
                .map(|column| column.operand.key())
                .collect(),
            ..Select::default()
        };
        Ok((select, named.columns))
    }

    fn relation(&mut self, id: usize, path: &ast::QualifiedName) -> Result<(Named, Origin)> {
        let (table, schema) = (
            name(path.name.0),
            path.db_name.as_ref().map(|db| name(db.0)),
        );
        let defined = (0..self.withs.len()).rev().find_map(|level| {
            let mut tables = self.withs[level].iter().filter(|_| schema.is_none());
            Some((level, tables.find(|cte| name(cte.tbl_name.0) == table)?))
        });
        if let Some((level, cte)) = defined {
            if self.open.iter().any(|open| std::ptr::eq(*open, cte)) {
                return decline("it is recursive");
            }
            let hidden = self.withs.split_off(level + 1);
            self.open.push(cte);
            let (origin, outputs) = self.derived(cte.select)?;
            self.open.pop();
            self.withs.extend(hidden);
            let names = cte.columns.unwrap_or_default().iter();
            let names = Vec::from_iter(names.map(|column| name(column.col_name.0)));
            return Ok((renamed(id, Some(table), outputs, &names), origin));
        }
        match self
            .catalog
            .relation(schema.or(self.home.clone()).as_deref(), &table)?
        {
            Relation::View { schema, sql, names } => {
                let tree = syntax::parse(self.bump, &sql)?;
                let home = (schema != "temp").then(|| schema.clone());
                let home = std::mem::replace(&mut self.home, home);
                let outside = (
                    std::mem::take(&mut self.scopes),
                    std::mem::take(&mut self.withs),
                );
                let (origin, outputs) = self.derived(tree)?;
                ((self.scopes, self.withs), self.home) = (outside, home);
                let mut named = renamed(id, Some(table), outputs, &names);
                named.schema = Some(schema.to_ascii_lowercase());
                Ok((named, origin))
            }
            Relation::Table(stored) => {
                let column = |index: usize, affinity, collation| Operand {
                    expr: Expr::column(id, index),
                    affinity: Some(affinity),
                    collation,
                    collate: Collate::No,
                };
                let rowid = column(
                    stored.alias.unwrap_or(stored.columns.len()),
                    Affinity::Integer,
                    None,
                );
                let columns = stored
                    .columns
                    .iter()
                    .enumerate()
                    .map(|(index, stored_column)| Output {
                        name: Some(stored_column.name.to_ascii_lowercase()),
                        is_alias: false,
                        operand: match stored.alias == Some(index) {
                            true => rowid.clone(),
                            false => {
                                column(index, stored_column.affinity, Some(stored_column.collation))
                            }
                        },
                        is_erratic: false,
                    });
                let named = Named {
                    name: Some(table),
                    schema: Some(stored.schema.to_ascii_lowercase()),
                    columns: columns.collect(),
                    merged: Vec::new(),
                    rowid: stored.rowid.map(|_| rowid),
                };
                Ok((named, Origin::Table(stored)))
            }
        }
    }
}

/// The outputs of a select as the columns of a source.
fn renamed(id: usize, name: Option<String>, mut columns: Vec<Output>, names: &[String]) -> Named {
    let mut taken = Vec::new();
    for (index, column) in columns.iter_mut().enumerate() {
        let name = names.get(index).cloned().or(column.name.take());
        let name = match name.as_deref() {
            Some("true" | "false") => Some(format!("column{}", index + 1)),
            _ => name,
        };
        column.name = name.filter(|name| !taken.contains(name));
        taken.extend(column.name.clone());
        column.operand.expr = Expr::column(id, index);
        column.operand.collation.get_or_insert(Collation::Binary);
        column.operand.collate = Collate::No;
    }
    Named {
        name,
        schema: None,
        columns,
        merged: Vec::new(),
        rowid: None,
    }
}
