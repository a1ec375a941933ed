//! Gives items to lanes, so that every kernel is one of groups.
//!
//! A heavy kernel gets an item for each lane. A light one would then have too few bytes in flight
//! to keep the memory busy, so each lane takes a batch: see [`super::batch`].

use super::Twins;
use super::batch::Batch;
use super::compose::{Compose, alias};
use super::launch::Launch;
use crate::footprint::contains;
use crate::visit::walk_mut;
use crate::{
    Atomic, Binary, Body, Builder, Builtin, Function, Kernel, MemoryId, Op, Shape, Stmt, Target,
    Type, Value,
};

/// The lanes in a group of items.
const LANES: u32 = 256;
/// The groups that a launch of heavy items is spread over, if each still gets `FEWEST_LANES` items.
const FEWEST_GROUPS: u64 = 512;
const FEWEST_LANES: u32 = 32;

/// How a launch is divided.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spread {
    pub lanes: u32,
    /// What a group takes of the launch's count, unless its lanes take an item each.
    fixed: Option<u32>,
}

impl Spread {
    /// What a group takes of a launch's count. If heavy items are few, each group leaves some of
    /// its lanes idle, so that all of the device gets work.
    pub fn per_group(self, count: u64) -> u32 {
        let even = || (count / FEWEST_GROUPS).min(LANES.into()) as u32;
        let thinned = || even().next_power_of_two().max(FEWEST_LANES).min(self.lanes);
        self.fixed.unwrap_or_else(thinned)
    }
}

/// The lanes in a group of items on a device.
pub(super) fn item_lanes(target: &Target) -> u32 {
    LANES.min(target.max_lanes)
}

/// Makes a kernel one of groups. Afterwards [`Builtin::Lane`] and [`Builtin::Group`] are all that
/// place a lane, the latter within its part of the launch, and no item gives up.
pub(super) fn spread(
    kernel: &mut Kernel,
    twins: Twins,
    launch: &Launch,
    target: &Target,
) -> Spread {
    let (lanes, fixed) = match (kernel.shape, &twins.batch) {
        (Shape::Groups { lanes }, _) => (lanes, Some(1)),
        (_, Some((_, batch))) => (item_lanes(target), Some(item_lanes(target) * batch.items)),
        _ => (item_lanes(target), None),
    };
    let mut take = |function: Function| std::mem::take(&mut kernel.functions[function.index()]);
    let mut swift = twins.swift.map(&mut take);
    let mut batch = twins.batch.map(|(function, batch)| (take(function), batch));
    let batched = batch.is_some();
    Builder::rebuild(kernel, |builder, mut body, function| {
        let is_swift = swift.take_if(|_| function.is_none()).map(|swift| {
            let is_swift = launch.is_swift(builder);
            body = vec![Stmt::If(is_swift, swift, std::mem::take(&mut body))];
            is_swift
        });
        match batch.take_if(|_| function.is_none()) {
            Some((whole, batch)) => {
                batches(builder, [whole, body], is_swift, launch, &batch, lanes)
            }
            None => body.into_iter().for_each(|stmt| builder.push(stmt)),
        }
    });
    if !batched {
        singles(kernel, launch, lanes, target);
    }
    kernel.shape = Shape::Groups { lanes };
    Spread { lanes, fixed }
}

/// Runs the body once in each lane.
fn singles(kernel: &mut Kernel, launch: &Launch, lanes: u32, target: &Target) {
    let per_group = (kernel.shape != Shape::Items).then_some(lanes);
    let item = |builder: &mut Builder| {
        let position = launch.position(builder, per_group, 1);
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
            let (item, count) = (launch.position(builder, None, 1), launch.count(builder));
            let exists = builder.binary(Binary::Lt, item, count);
            let (lane, busy) = (builder.builtin(Builtin::Lane), launch.per_group(builder));
            let is_busy = builder.binary(Binary::Lt, lane, busy);
            let runs = builder.binary(Binary::And, exists, is_busy);
            builder.when(runs, rest);
        } else {
            rest(builder);
        }
    });
}

/// Runs a whole batch at once. If it is cut short or faults, or the launch is not as swift as it
/// needs, the lane takes its items one by one.
fn batches(
    builder: &mut Builder,
    [mut whole, body]: [Body; 2],
    is_swift: Option<Value>,
    launch: &Launch,
    batch: &Batch,
    lanes: u32,
) {
    let per_lane = if batch.consecutive { batch.items } else { 1 };
    let mut first = launch.position(builder, Some(lanes * batch.items), per_lane);
    let mut step = builder.number(launch.index, batch.step(lanes));
    let count = launch.count(builder);
    let last_of = |builder: &mut Builder, first, step| {
        let way = builder.with(Binary::Mul, step, (batch.items - 1).into());
        builder.binary(Binary::Add, first, way)
    };
    builder.block(|builder, done| {
        builder.block(|builder, one_by_one| {
            let last = last_of(builder, first, step);
            let exists = builder.binary(Binary::Lt, last, count);
            let may = is_swift.map_or(exists, |also| builder.binary(Binary::And, exists, also));
            walk_mut(&mut whole, &mut |stmt| match stmt {
                Stmt::Let(_, op @ Op::Builtin(Builtin::Item)) => *op = Op::Cast(Type::U64, first),
                Stmt::Fault(..) => *stmt = Stmt::Break(one_by_one),
                _ => {}
            });
            builder.when(may, |builder| {
                whole.into_iter().for_each(|stmt| builder.push(stmt));
                builder.push(Stmt::Break(done));
            });
        });
        if let Some(is_swift) = is_swift.filter(|_| batch.consecutive) {
            // If no lane has a batch, neighbouring lanes had better take neighbouring items.
            let own = launch.position(builder, Some(lanes * batch.items), 1);
            let stride = builder.number(launch.index, lanes.into());
            first = builder.op(Op::Select(is_swift, first, own));
            step = builder.op(Op::Select(is_swift, step, stride));
        }
        let last = last_of(builder, first, step);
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
            let index = builder.binary(Binary::Add, index, step);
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
