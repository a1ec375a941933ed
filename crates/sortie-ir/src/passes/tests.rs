//! What the passes refuse, and what they print. Kernels are run by the `sortie` crate's tests.

use std::path::Path;

use super::Twins;
use super::compose::Compose;
use crate::footprint::contains;
use crate::{
    Atomic, Binary, Builder, Builtin, Dialect, Error, Kernel, Memory, MemoryId, Op, Program, Shape,
    Site, Stmt, Target, Type, Value, emit,
};

const CUDA: Target = Target {
    dialect: Dialect::Cuda,
    shared_bytes: 1 << 16,
    parameter_bytes: 4096,
    ..Target::INTERPRETER
};

const OPENCL: Target = Target {
    dialect: Dialect::OpenCl,
    subgroup: None,
    ..CUDA
};

const GROUPS: Shape = Shape::Groups { lanes: 64 };

/// A kernel over one buffer.
fn kernel(shape: Shape, fill: impl FnOnce(&mut Builder, MemoryId)) -> Kernel {
    let mut builder = Builder::new("example", shape);
    let buffer = builder.memory(Memory::Buffer {
        writable: true,
        align: 16,
    });
    fill(&mut builder, buffer);
    let mut kernel = builder.finish();
    kernel.narrow = true;
    kernel
}

/// Compares a source with its file, or replaces the file if `SORTIE_BLESS` is set. The optimiser is
/// left out, so that only these passes and the printer can change it.
fn assert_snapshot(file: &str, mut kernel: Kernel, target: &Target) {
    super::compose_messages(&mut kernel).unwrap();
    let source =
        emit::definitions(&Program::from_improved(kernel, Twins::default(), target).unwrap());
    let entry = &source[source.find("KERNEL").unwrap()..];
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("src/passes/snapshots")
        .join(file);
    if std::env::var_os("SORTIE_BLESS").is_some() {
        std::fs::write(&path, entry).unwrap();
    }
    let stored = std::fs::read_to_string(&path).unwrap();
    assert!(entry.lines().eq(stored.lines()), "{file} is now\n{entry}");
}

fn square(ty: Type) -> Kernel {
    kernel(Shape::Items, |builder, buffer| {
        let item = builder.builtin(Builtin::Item);
        let index = builder.with(Binary::Mul, item, ty.bytes().into());
        let x = builder.op(Op::Load(ty, buffer, index));
        let square = builder.binary(Binary::Mul, x, x);
        builder.push(Stmt::Store(buffer, index, square));
    })
}

/// Each lane takes its neighbour's word, after a check if `checks`.
fn swap(checks: bool) -> Kernel {
    kernel(GROUPS, |builder, buffer| {
        let lane = builder.builtin(Builtin::Lane);
        let index = builder.with(Binary::Mul, lane, 4);
        let x = builder.op(Op::Load(Type::U32, buffer, index));
        if checks {
            let zero = builder.with(Binary::Eq, x, 0);
            builder.when(zero, |builder| builder.push(Stmt::Fault(Site(7), vec![x])));
        }
        let neighbour = builder.with(Binary::Xor, lane, 1);
        let theirs = builder.op(Op::Shuffle(x, neighbour));
        builder.push(Stmt::Barrier);
        builder.push(Stmt::Store(buffer, index, theirs));
    })
}

#[test]
fn sources_match_their_snapshots() {
    assert_snapshot("square.cu", square(Type::F64), &CUDA);
    assert_snapshot("checked_swap.cu", swap(true), &CUDA);
    assert_snapshot("swap.cl", swap(false), &OPENCL);
}

#[test]
fn a_map_moves_sixteen_bytes_at_a_time() {
    for ty in [Type::U8, Type::I16, Type::F32, Type::F64] {
        let source = Program::new(square(ty), &CUDA).unwrap().source();
        assert_eq!(source.matches("AT(GLOBAL, u128").count(), 2, "{source}");
    }
}

#[test]
fn only_a_kernel_that_can_fault_calls_the_roll() {
    for checks in [false, true] {
        let program = Program::new(swap(checks), &CUDA).unwrap();
        let calls_roll = |stmt: &Stmt| {
            matches!(
                stmt,
                Stmt::Let(_, Op::Ballot(_) | Op::Builtin(Builtin::Deserted))
            )
        };
        assert_eq!(
            (contains(&program.kernel, calls_roll), program.can_fault),
            (checks, checks)
        );
    }
}

type Condition = fn(&mut Builder, MemoryId, Value) -> Value;

/// Whether a barrier, and a subgroup's barrier, may follow a return on a condition of the lane.
fn accepts(condition: Condition) -> [bool; 2] {
    [Stmt::Barrier, Stmt::SubgroupBarrier].map(|meeting| {
        let kernel = kernel(GROUPS, |builder, buffer| {
            builder.block(|builder, end| {
                let lane = builder.builtin(Builtin::Lane);
                let returns = condition(builder, buffer, lane);
                builder.when(returns, |builder| builder.push(Stmt::Break(end)));
                builder.push(meeting);
            });
        });
        match Program::new(kernel, &CUDA) {
            Ok(_) => true,
            Err(Error::Refused(why)) if why.contains("could hang") => false,
            Err(other) => panic!("{other}"),
        }
    })
}

#[test]
fn lanes_must_agree_on_reaching_a_barrier() {
    let in_group: [Condition; 2] = [
        |builder, buffer, _| builder.load_at(Type::Bool, buffer, 0),
        |builder, _, _| builder.builtin(Builtin::Abandoned),
    ];
    let in_subgroup: [Condition; 3] = [
        |builder, _, lane| builder.with(Binary::Lt, lane, 32),
        |builder, buffer, lane| {
            let subgroup = builder.with(Binary::Div, lane, 32);
            builder.op(Op::Load(Type::Bool, buffer, subgroup))
        },
        |builder, buffer, lane| {
            let own = builder.op(Op::Load(Type::Bool, buffer, lane));
            let ballot = builder.op(Op::Ballot(own));
            builder.with(Binary::Eq, ballot, 0)
        },
    ];
    let in_neither: [Condition; 4] = [
        |builder, _, lane| builder.with(Binary::Lt, lane, 33),
        |builder, buffer, lane| builder.op(Op::Load(Type::Bool, buffer, lane)),
        |builder, buffer, _| {
            let one = builder.constant(4_u32);
            let ticket = builder.op(Op::Atomic(Atomic::Add, buffer, one, one));
            builder.with(Binary::Eq, ticket, 0)
        },
        |builder, buffer, lane| {
            let zero = builder.constant(0_u32);
            let turns = builder.variable_from(zero);
            builder.repeat(|builder, exit| {
                let turn = builder.get(turns);
                let done = builder.binary(Binary::Eq, turn, lane);
                builder.when(done, |builder| builder.push(Stmt::Break(exit)));
                let next = builder.with(Binary::Add, turn, 1);
                builder.push(Stmt::Set(turns, next));
            });
            let turns = builder.get(turns);
            builder.op(Op::Load(Type::Bool, buffer, turns))
        },
    ];
    assert_eq!(in_group.map(accepts), [[true, true]; 2]);
    assert_eq!(in_subgroup.map(accepts), [[false, true]; 3]);
    assert_eq!(in_neither.map(accepts), [[false, false]; 4]);
}

#[test]
fn a_fault_with_two_causes_and_two_messages_does_not_part_the_lanes() {
    let kernel = kernel(GROUPS, |builder, buffer| {
        builder.repeat(|builder, _| {
            let lane = builder.builtin(Builtin::Lane);
            let test = |builder: &mut Builder, offset| {
                let index = builder.with(Binary::Add, lane, offset);
                builder.op(Op::Load(Type::Bool, buffer, index))
            };
            builder.block(|builder, passed| {
                builder.block(|builder, failed| {
                    for offset in [0, 64] {
                        let fails = test(builder, offset);
                        builder.when(fails, |builder| builder.push(Stmt::Break(failed)));
                    }
                    builder.push(Stmt::Break(passed));
                });
                let is_first = test(builder, 128);
                builder.when(is_first, |builder| {
                    builder.push(Stmt::Fault(Site(1), vec![]))
                });
                builder.push(Stmt::Fault(Site(2), vec![]));
            });
            builder.push(Stmt::Barrier);
        });
    });
    let program = Program::new(kernel, &CUDA).unwrap();
    assert!(program.source().contains("count_lanes() != 64"));
}

#[test]
fn what_a_device_lacks_is_named() {
    let tile = kernel(GROUPS, |builder, buffer| {
        let shared = builder.memory(Memory::Shared { bytes: 1 << 17 });
        let stale = builder.load_at(Type::U32, shared, 0);
        builder.store_at(buffer, 0, stale);
    });
    let counter = kernel(GROUPS, |builder, buffer| {
        let (index, one) = (builder.constant(0_u64), builder.constant(1_u64));
        builder.op(Op::Atomic(Atomic::Add, buffer, index, one));
    });
    let poor = Target {
        f64: false,
        atomics64: false,
        ..OPENCL
    };
    let small = Target {
        max_lanes: 32,
        ..OPENCL
    };
    let cases = [
        (square(Type::F64), &poor, "`f64`"),
        (counter, &poor, "64-bit atomics"),
        (swap(false), &small, "64 lanes"),
        (tile, &CUDA, "131072 bytes of shared memory"),
    ];
    for (kernel, target, what) in cases {
        let error = Program::new(kernel, target).unwrap_err();
        assert!(
            matches!(&error, Error::Lacks(lack) if lack.contains(what)),
            "{error}"
        );
    }
    assert!(Program::new(square(Type::F32), &poor).is_ok());
}

#[test]
fn lanes_that_part_may_still_store_one_value() {
    for (other, agree) in [(1_u32, true), (2, false)] {
        let mut kernel = kernel(GROUPS, |builder, _| {
            let (rounds, lane) = (builder.variable(Type::U32), builder.builtin(Builtin::Lane));
            let first = builder.with(Binary::Eq, lane, 0);
            let [yes, no] = [1, other].map(|n| vec![Stmt::Set(rounds, builder.constant(n))]);
            builder.push(Stmt::If(first, yes, no));
            let rounds = builder.op(Op::Get(rounds));
            let once = builder.with(Binary::Eq, rounds, 1);
            builder.when(once, |builder| builder.push(Stmt::Barrier));
        });
        assert_eq!(
            super::uniformity::enforce(&mut kernel, 64, 32).is_ok(),
            agree
        );
    }
}
