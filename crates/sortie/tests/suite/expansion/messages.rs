//! Std's macros fail on every device with the words, line and column that they have natively.

use sortie::prelude::*;

use crate::{devices, is_rerun, rerun};

#[device]
#[derive(Debug, PartialEq)]
struct Cell {
    row: u32,
    mark: Option<bool>,
}

#[device]
#[derive(Debug)]
#[allow(dead_code)]
enum Typo<T> {
    Missing(char),
    Swapped(u32, T),
}

macro_rules! divide {
    ($name:ident) => {
        #[device]
        fn $name(n: u32) -> u32 {
            assert!(n != 20);
            100 / (n - 21)
        }
    };
}
divide!(from_a_macro);

#[device]
#[track_caller]
fn blames_its_caller(n: u32) {
    assert!(n == 0, "the caller gave {n}");
}

const CASES: u32 = 23;

#[device]
#[allow(clippy::nonminimal_bool, clippy::unnecessary_literal_unwrap)]
fn fail(n: u32) {
    let (xs, x, width) = ([n, 2, 3], n as f32 / 3.0, n as usize);
    match n {
        0 => panic!(),
        1 => panic!("plain {{braces}}"),
        2 => panic!("{n:#06x} {0:>width$.2} {named:?} {0:e}", x, named = n == 2),
        3 => unreachable!(),
        4 => unreachable!("state {}", n),
        5 => todo!(),
        6 => unimplemented!("{CASES} {}", "text"),
        7 => assert!(!(xs[0] as i64 > -1) && xs[1..].iter().all(|&x| x < 3)),
        8 => assert!(matches!(n, 0 | 1), "{x:.*} at {}", 1, n + 1),
        9 => assert_eq!(xs, [1, 2, 3]),
        10 => assert_ne!(n % 2, 0, "n is {n}"),
        11 => assert_eq!(
            Cell {
                row: n,
                mark: Some(true)
            },
            Cell { row: 0, mark: None }
        ),
        12 => assert!(matches!(xs, [0, ..] | [_, 7, _])),
        13 => _ = xs[width],
        14 => _ = &xs[1..width],
        15 => _ = 1 + (n / (n - 15)),
        16 => _ = Err::<u8, _>((n, x)).expect("a pair"),
        17 => blames_its_caller(n),
        18 => assert!(u8::try_from(n).is_err() || size_of::<[u8; 2]>() == 3),
        19 => {
            debug_assert!(x < 0.0);
            panic!("debug assertions are off");
        }
        22 => panic!(
            "{:?}",
            (n, ['a', 'b'], Err::<u32, _>(Typo::Swapped(n, 'é')))
        ),
        _ => _ = from_a_macro(n),
    }
}

#[test]
fn each_kind_of_panic() {
    let faults = |device: &Device| {
        let fault = |n: u32| {
            let launch = device.range(0..1).for_each(kernel!(|_| fail(n)));
            launch
                .and_then(|()| device.synchronize())
                .unwrap_err()
                .to_string()
        };
        Vec::from_iter((0..CASES).map(fault))
    };
    let native = faults(&Device::open("cpu").unwrap());
    assert!(native[2].contains("0x0002 0.67 true"), "{}", native[2]);
    for device in devices() {
        for (got, expected) in faults(&device).iter().zip(&native) {
            assert_eq!(got, expected, "on {device}");
        }
    }
}

#[test]
fn prints_are_bounded() {
    if !is_rerun() {
        let text = rerun(&[]);
        let count = |wanted: &str| text.matches(wanted).count();
        assert_eq!(count("item 2 has  0.5\n"), devices().len());
        assert!(
            (1000..100_000).contains(&count("flood")),
            "{}",
            count("flood")
        );
        return;
    }
    for device in devices() {
        let few = kernel!(|i| println!("item {i} has {:4}", i as f32 / 4.0));
        device.range(0..3).for_each(few).unwrap();
        device
            .range(0..100_000)
            .for_each(kernel!(|_| println!("flood")))
            .unwrap();
        device.synchronize().unwrap();
    }
}
