//! Functions that are built at run time.

use sortie::build::{Builder, Built, Var};
use sortie::prelude::*;

use crate::{devices, on_each_device};

/// An expression over the columns of a row.
enum Expr<'a> {
    Column(&'a Buffer<i64>),
    Number(i64),
    Add(Box<Self>, Box<Self>),
    Divide(Box<Self>, Box<Self>),
}

impl<'a> Expr<'a> {
    fn build(&self, b: &mut Builder<'a>, row: Var<usize>) -> Var<i64> {
        match *self {
            Self::Column(column) => {
                let column = column.as_slice();
                b.call((row,), kernel!(|row| column[row]))
            }
            Self::Number(number) => b.call((), kernel!(|| number)),
            Self::Add(ref left, ref right) => {
                let operands = (left.build(b, row), right.build(b, row));
                b.call(operands, kernel!(|x, y| x + y))
            }
            Self::Divide(ref left, ref right) => {
                let operands = (left.build(b, row), right.build(b, row));
                b.call(operands, kernel!(|x, y| x / y))
            }
        }
    }

    fn function(&self) -> Built<'a, (usize,), i64> {
        Built::new(|b, (row,)| self.build(b, row))
    }
}

#[test]
fn each_expression_has_its_own_answer_and_faults() {
    on_each_device(|device| {
        let (x, y) = (device.upload(&[10, 20, 30])?, device.upload(&[5, 0, -3])?);
        let run = |expr: Expr| {
            let f = expr.function();
            device.range(0..3).map(kernel!(|i| f.call((i,)))).to_vec()
        };
        let (column, number) = (|c| Box::new(Expr::Column(c)), |n| Box::new(Expr::Number(n)));
        assert_eq!(run(Expr::Add(column(&x), number(1)))?, [11, 21, 31]);
        assert_eq!(run(Expr::Add(column(&y), number(2)))?, [7, 2, -1]);
        assert_eq!(run(Expr::Divide(column(&x), number(2)))?, [5, 10, 15]);
        let fault = run(Expr::Divide(column(&x), column(&y))).unwrap_err();
        let fault = fault.to_string();
        assert!(fault.starts_with("attempt to divide by zero"), "{fault}");
        assert!(fault.contains("built.rs") && fault.ends_with("item 1"));

        let f = Expr::Add(column(&x), column(&y)).function();
        let kept = device.range(0..3).filter(kernel!(|&i| f.call((i,)) > 15));
        assert_eq!(kept.to_vec()?, [1, 2]);
        assert_eq!(
            device
                .range(0..3)
                .map(kernel!(|i| f.call((i,))))
                .sum::<i64>()?,
            62
        );
        Ok(())
    });
}

/// The sum of the numbers below `end` that no divisor divides, or nothing once it passes 100.
fn sieve(divisors: &[usize]) -> Built<'static, (usize,), Option<usize>> {
    Built::new(|b, (end,)| {
        let divisors = Vec::from_iter(divisors.iter().map(|&divisor| b.constant(divisor)));
        let (divisors, zero, none) = (b.slice(&divisors), b.constant(0), b.constant(None));
        let total = b.variable(zero);
        b.block(|b, done| {
            b.for_range(zero, end, |b, n| {
                let coprime =
                    kernel!(|divisors: &[usize], n: usize| divisors.iter().all(|d| n % d != 0));
                let coprime = b.call((divisors, n), coprime);
                b.if_then(coprime, |b| {
                    _ = b.call((total, n), kernel!(|total, n| *total += n))
                });
                let large = b.call((total,), kernel!(|total| *total > 100));
                b.leave_if(large, done, none);
            });
            let total = b.get(total);
            b.call((total,), kernel!(|total| Some(total)))
        })
    })
}

#[test]
fn loops_blocks_constants_and_nesting() {
    on_each_device(|device| {
        for divisors in [&[2, 3][..], &[2, 5], &[]] {
            let inner = sieve(divisors);
            let outer = Built::new(|b, (i,): (Var<usize>,)| {
                b.call((i,), kernel!(|i| inner.call((i * 2,))))
            });
            let native = |i: usize| {
                let kept = (0..i * 2).filter(|n| divisors.iter().all(|d| n % d != 0));
                Some(kept.sum()).filter(|&total: &usize| total <= 100)
            };
            let sums = device.range(0..20).map(kernel!(|i| outer.call((i,))));
            assert_eq!(sums.to_vec()?, Vec::from_iter((0..20).map(native)));
        }
        Ok(())
    });
}

#[test]
fn a_value_out_of_its_scope_is_refused() {
    let mut foreign = None;
    let escaped = Built::new(|b, (flag,): (Var<bool>,)| {
        b.if_then(flag, |b| foreign = Some(b.constant(1_u32)));
        foreign.unwrap()
    });
    let borrowed = Built::new(|_, (_,): (Var<bool>,)| foreign.unwrap());
    for device in devices() {
        for f in [&escaped, &borrowed] {
            let launch = device.range(0..2).map(kernel!(|i| f.call((i == 0,))));
            let message = launch.to_vec().unwrap_err().to_string();
            assert!(message.contains("used outside"), "{message}");
        }
    }
}
