//! Filters, partitions, runs, histograms and hash tables.

use std::collections::HashMap;
use std::iter::repeat;

use sortie::algorithm::HashTable;
use sortie::prelude::*;

use super::{Spread, agree, cases, on_quick_devices};
use crate::on_each_device;

#[test]
fn filters_and_partitions_keep_order() {
    on_each_device(|device| {
        for case @ (spread, len) in cases(device, &[16, 512, 8192], 20_000) {
            let words = spread.words(len);
            let (odd, even): (Vec<u32>, Vec<u32>) = words.iter().partition(|&word| word % 2 == 1);
            let (found, is_odd) = (device.upload(&words)?, kernel!(|word: &u32| word % 2 == 1));
            agree(&found.iter().copied().filter(is_odd).collect()?, &odd, case)?;
            let sides = found.iter().copied().partition(is_odd)?;
            agree(&sides.0, &odd, case)?;
            agree(&sides.1, &even, case)?;
        }
        Ok(())
    });
}

#[test]
fn runs_are_counted_and_dropped() {
    on_quick_devices(|device| {
        for case @ (spread, len) in cases(device, &[1024], 9000) {
            let mut words = spread.words(len);
            let mut found = device.upload(&words)?;
            let (keys, lengths) = found.run_lengths()?;
            agree(
                &lengths,
                &Vec::from_iter(words.chunk_by(u32::eq).map(<[u32]>::len)),
                case,
            )?;
            words.dedup();
            agree(&keys, &words, case)?;
            found.dedup()?;
            agree(&found, &words, case)?;
            found.dedup_by_key(kernel!(|word| word / 4))?;
            words.dedup_by_key(|word| *word / 4);
            agree(&found, &words, case)?;
        }
        Ok(())
    });
}

#[test]
fn flat_map_yields_in_order() {
    on_quick_devices(|device| {
        for case @ (spread, len) in cases(device, &[2048], 3000) {
            // Some runs are long, and some of those are neighbours.
            let run = |(index, word): (usize, u32)| match index % 500 {
                0 | 40 | 41 => (word, 200 + word % 300),
                _ => (word, word % 4),
            };
            let runs = Vec::from_iter(spread.words(len).into_iter().enumerate().map(run));
            let expand = kernel!(|(word, len): (u32, u32)| (0..len).zip(std::iter::repeat(word)));
            let found = device.upload(&runs)?.iter().copied().flat_map(expand)?;
            let expand = |(word, len)| (0..len).zip(repeat(word));
            let expected = Vec::from_iter(runs.into_iter().flat_map(expand));
            agree(&found, &expected, case)?;
        }
        agree(
            &device.range(0..2).flat_map(kernel!(|n| [n, n + 5]))?,
            &[0, 5, 1, 6],
            "arrays",
        )
    });
}

#[test]
fn histograms_of_every_size_count_each_item() {
    on_each_device(|device| {
        let sizes = [1, 256, 1025, 40_000].into_iter().cycle();
        for (case @ (spread, len), bins) in cases(device, &[8192], 20_000).into_iter().zip(sizes) {
            let (words, mut expected) = (spread.words(len), vec![0; bins]);
            words
                .iter()
                .filter(|&&word| word != 0)
                .for_each(|&word| expected[word as usize % bins] += 1);
            let found = device.upload(&words)?;
            let named = found
                .iter()
                .filter_map(kernel!(|&word| (word != 0).then_some(word as usize % bins)));
            agree(&named.histogram(bins)?, &expected, (case, bins))?;
        }
        Ok(())
    });
}

#[test]
fn hash_tables_number_groups_as_they_appear() {
    on_each_device(|device| {
        // The last case outgrows the first table.
        for case @ (spread, len) in cases(device, &[64], 3000)
            .into_iter()
            .chain([(Spread::Uniform, 66_000)])
        {
            let (values, mut groups, mut first_rows) =
                (spread.values(len), HashMap::new(), Vec::new());
            let mut id_of = |(row, &key): (usize, &u64)| {
                *groups.entry(key).or_insert_with(|| {
                    first_rows.push(row as u32);
                    first_rows.len() as u32 - 1
                })
            };
            let ids = Vec::from_iter(values.iter().enumerate().map(&mut id_of));
            let keys = device.upload(&values)?;
            let table = HashTable::new(&keys)?;
            agree(table.ids(), &ids, case)?;
            agree(table.first_rows(), &first_rows, case)?;
            agree(
                table.keys(),
                &Vec::from_iter(first_rows.iter().map(|&row| values[row as usize])),
                case,
            )?;
            let found = keys
                .iter()
                .map(kernel!(|&key| table.get(key & !1)))
                .collect()?;
            let expected = values
                .iter()
                .map(|key| groups.get(&(key & !1)).map(|&id| id as usize));
            agree(&found, &Vec::from_iter(expected), case)?;
        }
        Ok(())
    });
}

#[test]
fn joins_give_every_matching_pair() {
    on_quick_devices(|device| {
        for spread in Spread::ALL {
            let pairs = |words: Vec<u32>| {
                Vec::from_iter(words.into_iter().map(|word| (u64::from(word), word as u8)))
            };
            let rows = pairs(spread.words(400));
            let probes = [&rows[100..110], &pairs(spread.words(20))].concat();
            let found = HashTable::new(&device.upload(&rows)?)?.join(&device.upload(&probes)?)?;
            let all = (0..30).flat_map(|probe| (0..400).map(move |row| (probe, row)));
            let expected: (Vec<u32>, Vec<u32>) = all
                .filter(|&(probe, row)| probes[probe as usize] == rows[row as usize])
                .unzip();
            agree(&found.0, &expected.0, spread)?;
            agree(&found.1, &expected.1, spread)?;
        }
        Ok(())
    });
}
