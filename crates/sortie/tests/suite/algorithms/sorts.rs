//! Sorts, merges and `top_k`.

use std::cmp::Reverse;
use std::fmt::Debug;

use sortie::Result;
use sortie::algorithm::Key;
use sortie::prelude::*;

use super::{Spread, agree, cases, is_thorough, on_quick_devices, random};
use crate::on_each_device;

/// A strand, one launch, a bucket on the CPU and on a GPU, tiles that are compared in pairs, and a
/// tile that is split.
const BOUNDARIES: [usize; 6] = [9, 576, 2048, 4608, 8192, 16_384];

#[test]
fn words_are_sorted() {
    on_each_device(|device| {
        for case @ (spread, len) in cases(device, &BOUNDARIES, 20_000) {
            let mut expected = spread.words(len);
            let mut keys = device.upload(&expected)?;
            keys.sort()?;
            expected.sort_unstable();
            agree(&keys, &expected, case)?;
        }
        Ok(())
    });
}

#[test]
fn values_follow_their_keys_in_order() {
    on_quick_devices(|device| {
        for case @ (spread, len) in cases(device, &[4608, 8192], 17_000) {
            let (words, mut order) = (spread.words(len), Vec::from_iter(0..len as u32));
            let (mut keys, mut values) = (device.upload(&words)?, device.upload(&order)?);
            keys.sort_with(&mut values)?;
            order.sort_by_key(|&index| words[index as usize]);
            agree(&values, &order, case)?;
            agree(
                &keys,
                &Vec::from_iter(order.iter().map(|&index| words[index as usize])),
                case,
            )?;
        }
        Ok(())
    });
}

fn sorts_like_std<K: Key + Ord + Debug>(
    device: &Device,
    spreads: &[Spread],
    key: fn(u64) -> K,
) -> Result<()> {
    let lens: &[usize] = if is_thorough(device) {
        &[100, 11_000, 200_000]
    } else {
        &[11_000]
    };
    for (&spread, &len) in spreads
        .iter()
        .flat_map(|spread| lens.iter().map(move |len| (spread, len)))
    {
        let mut expected = Vec::from_iter(spread.values(len).into_iter().map(key));
        let mut keys = device.upload(&expected)?;
        keys.sort()?;
        expected.sort_unstable();
        agree(&keys, &expected, (std::any::type_name::<K>(), spread, len))?;
    }
    Ok(())
}

#[test]
fn keys_of_every_width_are_sorted() {
    on_quick_devices(|device| {
        let few = [Spread::Uniform, Spread::Skewed];
        sorts_like_std(device, &Spread::ALL, |bits| bits as i64)?;
        sorts_like_std(device, &few, |bits| bits as u8)?;
        sorts_like_std(device, &few, |bits| {
            let letter = char::from(b'a' + (bits >> 8) as u8 % 3);
            (
                (bits % 3 > 0).then_some(bits % 2 == 0),
                letter,
                (bits as i128 % 5) << 70,
                bits as i16,
            )
        })
    });
}

#[test]
fn floats_are_sorted_in_total_order_and_a_slice_leaves_the_rest() {
    on_quick_devices(|device| {
        let special = [
            0.0,
            -0.0,
            f32::INFINITY,
            f32::NEG_INFINITY,
            f32::NAN,
            -f32::NAN,
        ];
        let any = Spread::Uniform
            .words(12_000)
            .into_iter()
            .map(f32::from_bits);
        let mut expected = Vec::from_iter([9.0].into_iter().chain(special).chain(any));
        let mut floats = device.upload(&expected)?;
        floats.slice_mut(1..12_000).sort()?;
        expected[1..12_000].sort_by(f32::total_cmp);
        let bits = |floats: Vec<f32>| Vec::from_iter(floats.into_iter().map(f32::to_bits));
        assert!(bits(floats.to_vec()?) == bits(expected));
        Ok(())
    });
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Order {
    shop: u8,
    price: u64,
    index: u32,
}

fn orders(spread: Spread, len: usize) -> Vec<Order> {
    let order = |(price, index): (u64, u32)| Order {
        shop: (price % 3) as u8,
        price,
        index,
    };
    spread.values(len).into_iter().zip(0..).map(order).collect()
}

#[test]
fn a_sort_by_key_is_stable() {
    on_quick_devices(|device| {
        for case @ (spread, len) in cases(device, &[1152], 5000) {
            let (mut expected, unit) = (orders(spread, len), 4);
            let mut found = device.upload(&expected)?;
            found.sort_by_key(kernel!(|order| (order.shop, Reverse(order.price / unit))))?;
            expected.sort_by_key(|order| (order.shop, Reverse(order.price / unit)));
            agree(&found, &expected, case)?;
        }
        Ok(())
    });
}

#[test]
fn a_sort_by_comparison_is_stable() {
    on_quick_devices(|device| {
        for case @ (spread, len) in cases(device, &[1152, 2304], 6000) {
            let mut expected = orders(spread, len);
            let mut found = device.upload(&expected)?;
            found.sort_by(kernel!(|a, b| a
                .shop
                .cmp(&b.shop)
                .then(b.price.cmp(&a.price))))?;
            expected.sort_by(|a, b| a.shop.cmp(&b.shop).then(b.price.cmp(&a.price)));
            agree(&found, &expected, case)?;
        }
        Ok(())
    });
}

#[test]
fn large_elements_are_sorted_through_their_indices() {
    on_quick_devices(|device| {
        let row = |index: usize| {
            std::array::from_fn::<u32, 20, _>(|k| random(index * 20 + k) as u32 % 50)
        };
        let mut expected = Vec::from_iter((0..700).map(row));
        let mut rows = device.upload(&expected)?;
        rows.sort_by_key(kernel!(|row| row[3]))?;
        expected.sort_by_key(|row| row[3]);
        agree(&rows, &expected, "by key")?;
        rows.sort_by(kernel!(|a, b| b[7].cmp(&a[7])))?;
        expected.sort_by_key(|row| Reverse(row[7]));
        agree(&rows, &expected, "by comparison")?;
        device
            .upload(&Vec::from_iter(expected.iter().map(|row| row[0])))?
            .sort_with(&mut rows)?;
        expected.sort_by_key(|row| row[0]);
        agree(&rows, &expected, "as values")
    });
}

#[test]
fn merges_put_the_left_side_first() {
    on_quick_devices(|device| {
        for case @ (spread, len) in cases(device, &[2304, 4608], 7000) {
            let mut pairs = Vec::from_iter(spread.words(len).into_iter().zip(0_u32..));
            let middle = random(len) as usize % (len + 1);
            pairs[..middle].sort_unstable();
            pairs[middle..].sort_unstable();
            let both = device.upload(&pairs)?;
            let (left, right) = both.as_slice().split_at(middle);
            pairs.sort_unstable();
            agree(
                &left.merge_by(right, kernel!(|a, b| a.0.cmp(&b.0)))?,
                &pairs,
                case,
            )?;
            agree(&right.merge(left)?, &pairs, case)?;
        }
        Ok(())
    });
}

#[test]
fn the_top_elements_are_the_start_of_a_stable_sort() {
    on_quick_devices(|device| {
        let cases = Spread::ALL.map(|spread| (spread, 10_000, 100));
        let edges = [(0, 3), (5, 9), (9000, 0), (9000, 8000)]
            .map(|(len, count)| (Spread::Uniform, len, count));
        for case @ (spread, len, count) in cases.into_iter().chain(edges) {
            let mut pairs = Vec::from_iter(spread.words(len).into_iter().zip(0_u32..));
            let top = device
                .upload(&pairs)?
                .top_k_by_key(count, kernel!(|pair| pair.0))?;
            pairs.sort_by_key(|pair| Reverse(pair.0));
            agree(&top, &pairs[..count.min(len)], case)?;
        }
        assert_eq!(
            device.upload(&[3, -1, 4, 1_i32])?.top_k(2)?.to_vec()?,
            [4, 3]
        );
        Ok(())
    });
}
