//! Values keep their meaning on the way to a buffer or an argument, and back.

use sortie::prelude::*;

use crate::on_each_device;

/// Rustc reorders these fields.
#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Padded {
    small: u8,
    large: u128,
    middle: u16,
    flag: bool,
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Event {
    Idle,
    Key(char),
    Moved {
        by: [i16; 3],
        source: Option<Padded>,
    },
}

#[device]
fn next(event: Event, spare: Padded) -> Event {
    match event {
        Event::Idle => Event::Key('é'),
        Event::Key(key) => Event::Moved {
            by: [key as i16, -1, spare.middle as i16],
            source: spare.flag.then_some(spare),
        },
        Event::Moved { source: None, .. } => Event::Idle,
        Event::Moved {
            mut by,
            source: Some(source),
        } => {
            by[usize::from(source.small) % 3] += (source.large >> 120) as i16;
            Event::Moved { by, source: None }
        }
    }
}

#[test]
fn enums_and_reordered_structs() {
    let spare = Padded {
        small: 200,
        large: 0x7b << 120 | 5,
        middle: 999,
        flag: true,
    };
    let events = std::iter::successors(Some(Event::Idle), |&event| Some(next(event, spare)));
    let events = Vec::from_iter(events.take(10));
    on_each_device(|device| {
        let mut buffer = device.upload(&events[..9])?;
        (buffer.iter_mut()).for_each(kernel!(|event| *event = next(*event, spare)))?;
        assert_eq!(buffer.to_vec()?, events[1..]);
        Ok(())
    });
}

static LARGE: [u64; 20_000] = {
    let (mut table, mut i) = ([0; 20_000], 0);
    while i < table.len() {
        table[i] = (i as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        i += 1;
    }
    table
};

same!(a_table_larger_than_constant_memory, |n| -> u64 {
    LARGE[n as usize * 317] ^ LARGE[19_999]
});
