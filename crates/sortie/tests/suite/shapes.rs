//! Kernels of shapes that some drivers cannot take as they are.

use sortie::Error;
use sortie::ir::{Binary, Builder, Builtin, Memory, Op, Shape, Stmt, Type};
use sortie::launch::Access;
use sortie::prelude::*;

use crate::on_each_device;

#[test]
fn a_long_loop_runs_to_its_end_or_is_a_fault() {
    #[device]
    fn stirred(turns: u32) -> u32 {
        (0..turns).fold(1, |x: u32, turn| x.rotate_left(5) ^ x.wrapping_add(turn))
    }

    on_each_device(|device| {
        let run = |turns: &[u32]| {
            let turns = device.upload(turns)?;
            turns.iter().map(kernel!(|&turns| stirred(turns))).to_vec()
        };
        // The oldest Mesa that is known not to cut loops short is 25.
        let is_old = (20..25).any(|major| device.info().driver.contains(&format!("Mesa {major}.")));
        match run(&[3, 200_000, 0]) {
            Err(Error::Fault(fault)) if is_old => assert!(fault.message.contains("loop short")),
            got => assert_eq!(got?, [3, 200_000, 0].map(stirred)),
        }
        assert_eq!(run(&[50_000])?, [stirred(50_000)]);
        Ok(())
    });
}

#[test]
fn branches_nest_hundreds_deep() {
    const DEPTH: u32 = 200;
    on_each_device(|device| {
        // Each item counts the branches that it enters, and leaves them all at once from the last.
        let mut builder = Builder::new("nested", Shape::Items);
        let (writable, align) = (true, 16);
        let counts = builder.memory(Memory::Buffer { writable, align });
        let (item, four) = (
            builder.op(Op::Builtin(Builtin::Item)),
            builder.constant(4_u64),
        );
        let (index, end) = (builder.binary(Binary::Mul, item, four), builder.label());
        let limit = builder.op(Op::Load(Type::U32, counts, index));
        builder.open();
        let enter = |depth: u32| {
            let (depth, count) = (builder.constant(depth), builder.constant(3 * depth));
            let enters = builder.binary(Binary::Le, depth, limit);
            builder.open();
            builder.push(Stmt::Store(counts, index, count));
            enters
        };
        let conditions = Vec::from_iter((1..=DEPTH).map(enter));
        builder.push(Stmt::Break(end));
        for condition in conditions.into_iter().rev() {
            let body = builder.close();
            builder.push(Stmt::If(condition, body, Vec::new()));
            let (count, one) = (
                builder.op(Op::Load(Type::U32, counts, index)),
                builder.constant(1_u32),
            );
            let count = builder.binary(Binary::Add, count, one);
            builder.push(Stmt::Store(counts, index, count));
        }
        let body = builder.close();
        builder.push(Stmt::Block(end, body));
        let compiled = device.compile(builder.finish(), ())?;

        let counts = device.upload(&Vec::from_iter(0..=DEPTH))?;
        let bindings = [counts.region().bind(Access::Write)];
        // SAFETY: each item has an element of its own.
        unsafe { device.launch(&compiled, counts.len() as u64, &bindings, &[])? };
        let expected = (0..DEPTH).map(|limit| 4 * limit + 1).chain([3 * DEPTH]);
        assert_eq!(counts.to_vec()?, Vec::from_iter(expected));
        Ok(())
    });
}

#[test]
fn lanes_that_store_neighbouring_bytes_lose_none() {
    on_each_device(|device| {
        let mut bytes = device.upload(&[0xff_u8; 4099])?;
        let slots = bytes.as_scattered();
        device.range(0..4096).for_each(kernel!(|i| {
            let place = i * 5 % 4096;
            // SAFETY: no two items have one place.
            unsafe { slots.set(place + 1, (place % 251) as u8) }
        }))?;
        let stored = (0..4096).map(|place| (place % 251) as u8);
        assert_eq!(
            bytes.to_vec()?,
            Vec::from_iter([0xff].into_iter().chain(stored).chain([0xff; 2]))
        );
        Ok(())
    });
}

#[test]
fn a_fence_runs_or_is_named() {
    on_each_device(|device| {
        let fenced = device.groups(1).for_each(kernel!(|group| group.fence()));
        match device.name().starts_with("wgpu") {
            true => crate::kernels::assert_says(fenced, "lacks fences"),
            false => fenced?,
        }
        Ok(())
    });
}
