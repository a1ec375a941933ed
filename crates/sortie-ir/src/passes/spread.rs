//! Gives items to lanes, so that every kernel is one of groups.
//!
//! A heavy kernel gets an item for each lane. A light one would then have too few bytes in flight
//! to keep the memory busy, so each lane takes a batch: see [`super::batch`].

use super::batch::Batch;
use super::compose::{Compose, alias};
use super::launch::Launch;
use crate::footprint::contains;
use crate::visit::walk_mut;
use crate::{
    Atomic, Binary, Body, Builder, Builtin, Kernel, MemoryId, Op, Shape, Stmt, Target, Type, Value,
};

/// The lanes in a group of batches.
const LIGHT_LANES: u32 = 256;
/// The lanes in any other group. It holds its registers until its slowest lane ends, so it is small.
const HEAVY_LANES: u32 = 128;

/// How a launch is divided.
pub(crate) struct Spread {
    pub lanes: u32,
    /// What a group takes of the launch's count.
    pub per_group: u32,
}

/// Makes a kernel one of groups. Afterwards [`Builtin::Lane`] and [`Builtin::Group`] are all that
/// place a lane, the latter within its part of the launch, and no item gives up.
pub(super) fn spread(kernel: &mut Kernel, launch: &Launch, target: &Target) -> Spread {
    let (spread, batch) = match kernel.shape {
        Shape::Groups { lanes } => (
            Spread {
                lanes,
                per_group: 1,
            },
            None,
        ),
        Shape::Items => {
            let batch = Batch::plan(kernel);
            let lanes = batch.as_ref().map_or(HEAVY_LANES, |_| LIGHT_LANES);
            let lanes = lanes.min(target.max_lanes);
            let per_group = lanes * batch.as_ref().map_or(1, |batch| batch.items);
            (Spread { lanes, per_group }, batch)
        }
    };
    match batch {
        Some(batch) => Builder::rebuild(kernel, |builder, body, function| {
            if function.is_none() {
                batches(builder, body, launch, &batch, spread.lanes);
            }
        }),
        None => singles(kernel, launch, spread.lanes, target),
    }
    kernel.shape = Shape::Groups {
        lanes: spread.lanes,
    };
    spread
}

/// Runs the body once in each lane.
fn singles(kernel: &mut Kernel, launch: &Launch, lanes: u32, target: &Target) {
    let item = |builder: &mut Builder| {
        let position = launch.position(builder, lanes, 1);
        builder.cast(Type::U64, position)
    };
    let blames = contains(kernel, |stmt| matches!(stmt, Stmt::Blame(_)));
    Builder::rewrite(kernel, |builder, stmt| match stmt {
        Stmt::Let(value, Op::Builtin(builtin)) => {
            let known = match builtin {
                Builtin::Item => item(builder),
                Builtin::Group => launch.group(builder),
                Builtin::Groups => launch.count(builder),
                Builtin::Subgroup => {
                    let lane = builder.builtin(Builtin::Lane);
                    builder.with(Binary::Div, lane, target.subgroup_lanes(lanes).into())
                }
                _ => return builder.push(stmt),
            };
            let known = builder.cast(builder.ty(value), known);
            alias(builder, value, known);
        }
        Stmt::GiveUp(bitmap) => {
            let item = item(builder);
            mark(builder, bitmap, item);
            builder.stop();
        }
        Stmt::Fault(..) if !blames => {
            let item = item(builder);
            builder.push(Stmt::Blame(item));
            builder.push(stmt);
        }
        _ => builder.push(stmt),
    });
    Builder::rebuild(kernel, |builder, body, function| {
        let rest = |builder: &mut Builder| body.into_iter().for_each(|stmt| builder.push(stmt));
        if function.is_none() && blames {
            let item = item(builder);
            builder.push(Stmt::Blame(item));
        }
        if function.is_none() && builder.kernel().shape == Shape::Items {
            let (item, count) = (launch.position(builder, lanes, 1), launch.count(builder));
            let exists = builder.binary(Binary::Lt, item, count);
            builder.when(exists, rest);
        } else {
            rest(builder);
        }
    });
}

/// Runs a whole batch at once. If it is cut short, or one of its items would stop, the lane starts
/// again and takes them one by one.
fn batches(builder: &mut Builder, body: Body, launch: &Launch, batch: &Batch, lanes: u32) {
    let (per_lane, step) = if batch.consecutive {
        (batch.items, 1)
    } else {
        (1, u64::from(lanes))
    };
    let first = launch.position(builder, lanes * batch.items, per_lane);
    let count = launch.count(builder);
    let indices: Vec<_> = (0..batch.items.into())
        .map(|nth: u64| builder.with(Binary::Add, first, nth * step))
        .collect();
    let last = indices[indices.len() - 1];
    builder.block(|builder, done| {
        builder.block(|builder, one_by_one| {
            let cut_short = builder.binary(Binary::Le, count, last);
            builder.when(cut_short, |builder| builder.push(Stmt::Break(one_by_one)));
            let items = indices.iter().map(|&index| builder.cast(Type::U64, index));
            let items = items.collect();
            batch.interleave(builder, &body, items, one_by_one);
            builder.push(Stmt::Break(done));
        });
        let next = builder.variable_from(first);
        builder.repeat(|builder, _| {
            let index = builder.get(next);
            let past_launch = builder.binary(Binary::Le, count, index);
            let past_batch = builder.binary(Binary::Lt, last, index);
            let past = builder.binary(Binary::Or, past_launch, past_batch);
            builder.when(past, |builder| builder.push(Stmt::Break(done)));
            let item = builder.cast(Type::U64, index);
            builder.push(Stmt::Blame(item));
            one_item(builder, body, item);
            let index = builder.with(Binary::Add, index, step);
            builder.push(Stmt::Set(next, index));
        });
    });
}

/// Runs the body for `item`, and goes on even if it gives up.
fn one_item(builder: &mut Builder, mut body: Body, item: Value) {
    builder.block(|builder, end| {
        walk_mut(&mut body, &mut |stmt| match *stmt {
            Stmt::Let(value, Op::Builtin(Builtin::Item)) => {
                *stmt = Stmt::Let(value, Op::Cast(Type::U64, item));
            }
            Stmt::GiveUp(bitmap) => {
                builder.open();
                mark(builder, bitmap, item);
                builder.push(Stmt::Break(end));
                *stmt = Stmt::Block(builder.label(), builder.close());
            }
            _ => {}
        });
        body.into_iter().for_each(|stmt| builder.push(stmt));
    });
}

/// Sets an item's bit.
fn mark(builder: &mut Builder, bitmap: MemoryId, item: Value) {
    let word = builder.with(Binary::Shr, item, 5);
    let index = builder.with(Binary::Mul, word, 4);
    let (one, amount) = (builder.constant(1_u32), builder.cast(Type::U32, item));
    let bit = builder.binary(Binary::Shl, one, amount);
    builder.op(Op::Atomic(Atomic::Or, bitmap, index, bit));
}
