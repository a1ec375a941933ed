//! Shapes of kernel that random ones do not have.

use crate::footprint::contains;
use crate::passes::compose::Compose;
use crate::{
    Binary, Builder, Kernel, Label, Memory, Op, Shape, Site, Stmt, Type, Value, Variable, optimise,
};

/// An optimised loop. Each turn is given a new unknown value.
fn looped(turn: impl FnOnce(&mut Builder, Label, Value)) -> Kernel {
    let mut builder = Builder::new("example", Shape::Items);
    let buffer = builder.memory(Memory::Buffer {
        writable: true,
        align: 4,
    });
    builder.repeat(|builder, label| {
        let zero = builder.constant(0_u32);
        let unknown = builder.atomic_load(Type::U32, buffer, zero);
        turn(builder, label, unknown);
    });
    let mut kernel = builder.finish();
    optimise(&mut kernel);
    kernel
}

fn when_above(builder: &mut Builder, value: Value, bound: u64, then: impl FnOnce(&mut Builder)) {
    let bound = builder.number(Type::U32, bound);
    let above = builder.binary(Binary::Lt, bound, value);
    builder.when(above, then);
}

fn print(builder: &mut Builder, variable: Variable) {
    let value = builder.get(variable);
    builder.push(Stmt::Print(Site(0), vec![value]));
}

fn has_variables(kernel: &Kernel) -> bool {
    contains(kernel, |stmt| matches!(stmt, Stmt::Let(_, Op::Get(_))))
}

#[test]
fn a_variable_that_is_first_set_on_the_way_out_still_goes_round_the_loop() {
    let kernel = looped(|builder, label, unknown| {
        let field = builder.variable(Type::U32);
        when_above(builder, unknown, 9, |builder| {
            builder.push(Stmt::Set(field, unknown));
            builder.push(Stmt::Break(label));
        });
        when_above(builder, unknown, 5, |builder| print(builder, field));
        builder.push(Stmt::Set(field, unknown));
    });
    assert!(has_variables(&kernel), "{kernel}");
}

#[test]
fn a_variable_of_one_turn_does_not() {
    let kernel = looped(|builder, label, unknown| {
        let field = builder.variable_in(Type::U32, label);
        when_above(builder, unknown, 5, |builder| {
            builder.push(Stmt::Set(field, unknown));
        });
        when_above(builder, unknown, 9, |builder| print(builder, field));
    });
    assert!(!has_variables(&kernel), "{kernel}");
}
