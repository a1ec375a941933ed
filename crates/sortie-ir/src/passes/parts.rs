//! Cuts long bodies into functions, since naga's time grows with the square of a function's length.
//! The driver inlines them again.

use rustc_hash::{FxHashMap, FxHashSet};

use super::compose::Compose;
use crate::visit::{walk, walk_mut};
use crate::{Binary, Body, Builder, Kernel, Op, Stmt, Type, Value};

/// A kernel is left as it is unless some body has more statements than this.
const WHOLE: usize = 4000;
/// The least statements in a part.
const PART: usize = 500;

pub(super) fn cut(kernel: &mut Kernel) {
    if kernel.bodies().any(|body| size(body) > WHOLE) {
        cut_into(kernel, PART);
    }
}

/// Cuts every body into parts of at least so many statements.
pub(crate) fn cut_into(kernel: &mut Kernel, least: usize) {
    let first_part = kernel.functions.len();
    Builder::rebuild(kernel, |builder, body, _| {
        push_in_parts(builder, body, least)
    });
    connect(kernel, first_part);
}

fn size(body: &[Stmt]) -> usize {
    let mut size = 0;
    walk(body, &mut |_| size += 1);
    size
}

/// Pushes a body with calls in place of its long runs, the innermost first.
fn push_in_parts(builder: &mut Builder, body: Body, least: usize) {
    let (mut run, mut length) = (Vec::new(), 0);
    for mut stmt in body {
        for nested in stmt.bodies_mut() {
            builder.open();
            push_in_parts(builder, std::mem::take(nested), least);
            *nested = builder.close();
        }
        length += size(std::slice::from_ref(&stmt));
        let ends_part = length >= least && !stmt.leaves();
        run.push(stmt);
        if ends_part {
            push_call(builder, std::mem::take(&mut run));
            length = 0;
        }
    }
    run.into_iter().for_each(|stmt| builder.push(stmt));
}

/// Makes a function of a run, and calls it. It hands back a number for each jump out of it.
fn push_call(builder: &mut Builder, mut run: Body) {
    let (end, exit, start) = (
        builder.label(),
        builder.cell(Type::U32),
        builder.constant(0_u32),
    );
    let (mut inside, mut jumps) = (FxHashSet::from_iter([end]), Vec::new());
    let mut redirect = |body: &mut Body, inside: &FxHashSet<_>| {
        let escapes = |stmt: &mut Stmt| match stmt {
            Stmt::Break(label) | Stmt::Continue(label) => !inside.contains(label),
            _ => false,
        };
        if let Some(jump) = body.pop_if(escapes) {
            let known = jumps.iter().position(|other| *other == jump);
            let number = known.unwrap_or(jumps.len()) as u32 + 1;
            jumps.extend(known.is_none().then_some(jump));
            let number = builder.constant(number);
            body.extend([Stmt::Store(exit, start, number), Stmt::Break(end)]);
        }
    };
    walk_mut(&mut run, &mut |stmt| {
        if let Stmt::Block(label, _) | Stmt::Loop(label, _) = *stmt {
            inside.insert(label);
        }
        stmt.bodies_mut().for_each(|body| redirect(body, &inside));
    });
    if !jumps.is_empty() {
        run = vec![Stmt::Store(exit, start, start), Stmt::Block(end, run)];
    }
    let function = builder.function(run);
    builder.push(Stmt::Call(function));
    for (jump, number) in jumps.into_iter().zip(1..) {
        let taken = builder.load_at(Type::U32, exit, 0);
        let taken = builder.with(Binary::Eq, taken, number);
        builder.when(taken, |builder| builder.push(jump));
    }
}

/// Moves to private memories each value that is used outside its function, and the variables of the
/// parts, which may have to outlast a call.
fn connect(kernel: &mut Kernel, first_part: usize) {
    let (mut passed, mut lasting) = (FxHashSet::default(), FxHashSet::default());
    for body in kernel.bodies() {
        let mut own = FxHashSet::default();
        walk(body, &mut |stmt| {
            let is_foreign = |value| !own.contains(&value) && kernel.constant(value).is_none();
            stmt.for_each_operand(|value| passed.extend(is_foreign(value).then_some(value)));
            if let Stmt::Let(value, _) = *stmt {
                own.insert(value);
            }
        });
    }
    for part in &kernel.functions[first_part..] {
        walk(part, &mut |stmt| {
            if let Stmt::Set(variable, _) | Stmt::Let(_, Op::Get(variable)) = *stmt {
                lasting.insert(variable);
            }
        });
    }
    let (mut values, mut variables) = (FxHashMap::default(), FxHashMap::default());
    let mut home = |builder: &mut Builder, value: Value| {
        let ty = builder.ty(value);
        *values.entry(value).or_insert_with(|| builder.cell(ty))
    };
    Builder::rewrite(kernel, |builder, mut stmt| {
        stmt.map_operands(|value| match passed.contains(&value) {
            true => {
                let cell = home(builder, value);
                builder.load_at(builder.ty(value), cell, 0)
            }
            false => value,
        });
        if let Stmt::Set(variable, value) | Stmt::Let(value, Op::Get(variable)) = stmt
            && lasting.contains(&variable)
        {
            let (ty, start) = (builder.ty(value), builder.constant(0_u32));
            let cell = *variables
                .entry(variable)
                .or_insert_with(|| builder.cell(ty));
            stmt = match stmt {
                Stmt::Set(..) => Stmt::Store(cell, start, value),
                _ => Stmt::Let(value, Op::Load(ty, cell, start)),
            };
        }
        let defined = match stmt {
            Stmt::Let(value, _) => Some(value),
            _ => None,
        };
        builder.push(stmt);
        if let Some(value) = defined.filter(|value| passed.contains(value)) {
            let cell = home(builder, value);
            builder.store_at(cell, 0, value);
        }
    });
}
