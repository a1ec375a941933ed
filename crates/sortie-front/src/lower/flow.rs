//! Branches, blocks and loops, and the merging of values where their paths meet.

use sortie_ir::{Body, Stmt, Value};
use sortie_tree::{self as tree, Block, Expr, FactId, Pattern};

use super::cell::{Kind, Pass};
use super::{CellId, Flow, Lowering, Stop, Val};

/// The most times that a loop is lowered before its cells keep their shapes.
const MAX_PASSES: usize = 256;

/// The end of a block or loop, which code inside can jump to with a value.
pub(super) struct Exit {
    label: sortie_ir::Label,
    result: CellId,
    /// The references that must lead the value's type.
    depth: Option<u32>,
    used: bool,
}

#[derive(Clone, Copy)]
pub(super) struct ExitId(usize);

impl Lowering {
    /// Lowers a nested body. It gives nothing if its end is never reached.
    pub(super) fn body<T>(
        &mut self,
        lower: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<(Body, Option<T>)> {
        self.ir.open();
        let result = lower(self);
        let body = self.ir.close();
        match result {
            Ok(value) => Ok((body, Some(value))),
            Err(Stop::Dead) => Ok((body, None)),
            Err(refusal) => Err(refusal),
        }
    }

    /// Lowers code that runs only if a condition holds.
    pub(super) fn when(
        &mut self,
        condition: Value,
        lower: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        match self.known(condition) {
            Some(0) => {}
            Some(_) => lower(self)?,
            None => {
                let (body, _) = self.body(lower)?;
                self.ir.push(Stmt::If(condition, body, Vec::new()));
            }
        }
        Ok(())
    }

    /// Lowers `if condition { arm(true) } else { arm(false) }`.
    pub(super) fn branch(
        &mut self,
        condition: Value,
        mut arm: impl FnMut(&mut Self, bool) -> Flow<Val>,
    ) -> Flow<Val> {
        if let Some(known) = self.known(condition) {
            return arm(self, known != 0);
        }
        let (result, zero) = (self.local_cell(Kind::Still), self.zero());
        let mut side = |this: &mut Self, taken| {
            this.body(|this| arm(this, taken).and_then(|val| this.write_cell(result, zero, &val)))
        };
        let ((yes, a), (no, b)) = (side(self, true)?, side(self, false)?);
        self.ir.push(Stmt::If(condition, yes, no));
        match a.or(b) {
            Some(()) => self.read_cell(result, zero),
            None => self.leave(Stmt::Unreachable),
        }
    }

    fn open_exit(&mut self, depth: Option<u32>) -> ExitId {
        let exit = Exit {
            label: self.ir.label(),
            result: self.local_cell(Kind::Still),
            depth,
            used: false,
        };
        self.exits.push(exit);
        ExitId(self.exits.len() - 1)
    }

    /// Lowers code that may jump to its own end. If it never does, no block is made, and its value
    /// keeps what is known about it.
    pub(super) fn with_exit(
        &mut self,
        depth: Option<u32>,
        lower: impl FnOnce(&mut Self, ExitId) -> Flow<Val>,
    ) -> Flow<Val> {
        let id = self.open_exit(depth);
        let lowered = self.body(|this| {
            let val = lower(this, id)?;
            if this.is_used(id) {
                this.jump(id, val)
            } else {
                this.coerce(val, depth)
            }
        });
        let exit = self.exits.pop().expect("the exit is open");
        let (mut body, val) = lowered?;
        if !exit.used {
            body.into_iter().for_each(|stmt| self.ir.push(stmt));
            return val.ok_or(Stop::Dead);
        }
        body.pop_if(|last| *last == Stmt::Break(exit.label));
        self.ir.push(Stmt::Block(exit.label, body));
        let zero = self.zero();
        self.read_cell(exit.result, zero)
    }

    pub(super) fn is_used(&self, exit: ExitId) -> bool {
        self.exits[exit.0].used
    }

    pub(super) fn jump<T>(&mut self, exit: ExitId, val: Val) -> Flow<T> {
        let Exit {
            label,
            result,
            depth,
            ..
        } = self.exits[exit.0];
        let (val, zero) = (self.coerce(val, depth)?, self.zero());
        self.write_cell(result, zero, &val)?;
        self.exits[exit.0].used = true;
        self.leave(Stmt::Break(label))
    }

    /// Lowers `break` or `return`.
    pub(super) fn jump_with(&mut self, exit: ExitId, val: Option<&'static Expr>) -> Flow<Val> {
        let depth = self.exits[exit.0].depth;
        let val = val.map_or(Ok(Val::unit()), |val| self.value_as(val, depth))?;
        self.jump(exit, val)
    }

    pub(super) fn next_turn(&mut self, exit: ExitId) -> Flow<Val> {
        self.leave(Stmt::Continue(self.exits[exit.0].label))
    }

    /// Jumps to `fail` unless a condition holds. With no `fail`, it is known to.
    pub(super) fn require(&mut self, condition: Value, fail: Option<ExitId>) -> Flow<()> {
        match (fail, self.known(condition)) {
            (None, Some(0)) => self.leave(Stmt::Unreachable),
            (None, _) => Ok(()),
            (Some(fail), _) => {
                let failed = self.not(condition);
                self.when(failed, |this| this.jump(fail, Val::unit()))
            }
        }
    }

    /// Lowers one of several alternatives, which may fail. It gives a value only if it cannot;
    /// else it jumps to `done` with its value, and the next alternative follows.
    pub(super) fn alternative(
        &mut self,
        done: ExitId,
        lower: impl FnOnce(&mut Self, ExitId) -> Flow<Val>,
    ) -> Flow<Option<Val>> {
        let mut sure = None;
        self.with_exit(None, |this, fail| {
            let val = lower(this, fail)?;
            if this.is_used(fail) {
                return this.jump(done, val);
            }
            sure = Some(val);
            Ok(Val::unit())
        })?;
        Ok(sure)
    }

    /// Lowers a condition, which may bind names, jumping to `fail` unless it holds.
    pub(super) fn test(&mut self, condition: &'static Expr, fail: ExitId) -> Flow<()> {
        match condition {
            Expr::And(a, b) => self.test(a, fail).and_then(|()| self.test(b, fail)),
            Expr::Let(pattern, source) => self.match_expr(pattern, source, Some(fail)),
            _ => (self.condition(condition)).and_then(|holds| self.require(holds, Some(fail))),
        }
    }

    pub(super) fn lower_if(
        &mut self,
        condition: &'static Expr,
        yes: &'static Expr,
        no: Option<&'static Expr>,
        depth: Option<u32>,
    ) -> Flow<Val> {
        let arm = |this: &mut Self, taken: bool| match if taken { Some(yes) } else { no } {
            Some(arm) => this.value_as(arm, depth),
            None => Ok(Val::unit()),
        };
        if !binds(condition) {
            let condition = self.condition(condition)?;
            return self.branch(condition, arm);
        }
        self.with_exit(depth, |this, done| {
            let sure = this.alternative(done, |this, fail| {
                this.test(condition, fail)?;
                arm(this, true)
            })?;
            sure.map_or_else(|| arm(this, false), Ok)
        })
    }

    pub(super) fn block(&mut self, block: &'static Block, depth: Option<u32>) -> Flow<Val> {
        let lower = |this: &mut Self| {
            block.stmts.iter().try_for_each(|stmt| this.stmt(stmt))?;
            let tail = block.tail.as_deref();
            tail.map_or(Ok(Val::unit()), |tail| this.value_as(tail, depth))
        };
        match block.label {
            None => lower(self),
            Some(label) => self.with_exit(depth, |this, exit| {
                this.frame().labels.insert(label.0, exit);
                lower(this)
            }),
        }
    }

    fn stmt(&mut self, stmt: &'static tree::Stmt) -> Flow<()> {
        match stmt {
            tree::Stmt::Expr(expr) => self.value(expr).map(drop),
            tree::Stmt::Configured(choice, stmt) => match self.choice(*choice)? {
                0 => Ok(()),
                _ => self.stmt(stmt),
            },
            tree::Stmt::Let(pattern, None, _) => self.declare(pattern),
            tree::Stmt::Let(pattern, Some(source), None) => self.match_expr(pattern, source, None),
            tree::Stmt::Let(pattern, Some(source), Some(otherwise)) => {
                let bound = self.with_exit(None, |this, done| {
                    let sure = this.alternative(done, |this, fail| {
                        this.match_expr(pattern, source, Some(fail))?;
                        this.pack(pattern)
                    })?;
                    sure.map_or_else(|| this.value(otherwise), Ok)
                })?;
                self.unpack(pattern, bound)
            }
        }
    }

    /// Lowers a loop, again and again until no cell has grown after the loop read it.
    pub(super) fn lower_loop(
        &mut self,
        label: tree::Label,
        depth: Option<u32>,
        mut turn: impl FnMut(&mut Self, ExitId) -> Flow<Val>,
    ) -> Flow<Val> {
        let id = self.open_exit(depth);
        self.frame().labels.insert(label.0, id);
        self.clock += 1;
        let (start, given_up) = (self.clock, self.effects.given_up);
        for _ in 0..MAX_PASSES {
            self.passes.push(Pass {
                label: self.exits.last().expect("the exit is open").label,
                start,
                stale: false,
            });
            let (body, _) = self.body(|this| turn(this, id))?;
            if self.passes.pop().is_some_and(|pass| pass.stale) {
                continue;
            }
            let exit = self.exits.pop().expect("the exit is open");
            self.ir.push(Stmt::Loop(exit.label, body));
            if self.effects.given_up != given_up {
                self.review_slow_path()?;
            }
            let zero = self.zero();
            return match exit.used {
                true => self.read_cell(exit.result, zero),
                false => self.leave(Stmt::Unreachable),
            };
        }
        self.refuse("a reference in this loop can point to ever more places")
    }

    pub(super) fn lower_for(
        &mut self,
        label: tree::Label,
        pattern: &'static Pattern,
        source: Val,
        [into_iter, next]: [FactId; 2],
        body: &'static Expr,
    ) -> Flow<Val> {
        let (into_iter, next) = (self.callee(into_iter)?, self.callee(next)?);
        let location = self.location;
        let iterator = self.call(into_iter, vec![source])?;
        let iterator = self.variable(&iterator)?;
        self.lower_loop(label, None, |this, exit| {
            const SOME: usize = 1;
            this.location = location;
            let iterator = this.borrow(iterator.clone(), true)?;
            let item = match this.call(next, vec![iterator])? {
                Val::Enum(_, tag, variants) => variants[SOME].as_ref().map(|f| (tag, f[0].clone())),
                _ => return this.confused("an `Option`"),
            };
            let Some((tag, item)) = item else {
                return this.jump(exit, Val::unit());
            };
            let more = this.is(tag, SOME);
            this.require(more, Some(exit))?;
            this.match_value(pattern, item, None)?;
            this.value(body)
        })
    }
}

/// Whether a condition has a `let`.
fn binds(condition: &Expr) -> bool {
    match condition {
        Expr::Let(..) => true,
        Expr::And(a, b) => binds(a) || binds(b),
        _ => false,
    }
}
