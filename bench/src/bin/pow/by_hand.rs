//! `cn/0` beside the same steps written with AES intrinsics, with a scratchpad for each core.

use std::arch::x86_64::*;
use std::mem::transmute;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use sortie::Buffer;
use sortie_bench::timing::{Race, race, seconds};
use sortie_bench::{Bench, Row, check};
use sortie_pow::{Function, Hasher};

use crate::blobs;

const BLOCKS: usize = 1 << 17;

pub fn rows() -> Vec<Row> {
    vec![Row::new(
        "cn/0",
        "AES intrinsics by hand",
        &[12 * rayon::current_num_threads()],
        run,
    )]
}

fn run(bench: &Bench, count: usize) -> Result<Race> {
    ensure!(
        is_x86_feature_detected!("aes"),
        "this processor has no AES instructions"
    );
    let (inputs, cores) = (blobs(count), rayon::current_num_threads());
    let (mut hasher, function) = (Hasher::on(&bench.device), Function::new("cn/0".parse()?));
    // Sortie's memory, so that both sides have large pages.
    let pads: Buffer<u128> = bench.device.zeros((cores + 1) * BLOCKS)?;
    let start = pads
        .region()
        .host_ptr()
        .expect("the device is cpu")
        .expose_provenance()
        .next_multiple_of(16 * BLOCKS);
    let (mut hashes, mut expected) = (Vec::new(), vec![[0; 32]; count]);
    let share = |core, inputs: &[[u8; 76]], hashes: &mut [[u8; 32]]| {
        let pad =
            std::ptr::with_exposed_provenance_mut::<[__m128i; BLOCKS]>(start).wrapping_add(core);
        for (input, hash) in inputs.iter().zip(hashes) {
            // SAFETY: AES was detected, and each share has its own part of the buffer.
            *hash = unsafe { cryptonight(input, &mut *pad) };
        }
    };
    let times = race(
        || {
            seconds(|| {
                hashes = hasher.hash_all(&function, &inputs)?;
                Ok(())
            })
        },
        || {
            let each = count / cores;
            let shares = inputs.par_chunks(each).zip(expected.par_chunks_mut(each));
            seconds(|| {
                let run = |(core, (inputs, hashes))| share(core, inputs, hashes);
                shares.enumerate().for_each(run);
                Ok(())
            })
        },
    )?;
    check(&hashes, &expected)?;
    Ok(times)
}

fn vector(words: &[u64]) -> __m128i {
    // SAFETY: both types are any 16 bytes.
    unsafe { transmute([words[0], words[1]]) }
}

fn words(vector: __m128i) -> [u64; 2] {
    // SAFETY: both types are any 16 bytes.
    unsafe { transmute(vector) }
}

#[target_feature(enable = "aes")]
fn round_keys(key: &[u64]) -> [__m128i; 10] {
    let mut keys = [vector(key), vector(&key[2..])].repeat(5);
    for index in 2..10 {
        let assist = _mm_aeskeygenassist_si128::<0>(keys[index - 1]);
        let word = match index % 2 {
            0 => _mm_xor_si128(
                _mm_shuffle_epi32::<0xff>(assist),
                _mm_set1_epi32(1 << (index / 2 - 1)),
            ),
            _ => _mm_shuffle_epi32::<0xaa>(assist),
        };
        let pairs = _mm_xor_si128(keys[index - 2], _mm_slli_si128::<4>(keys[index - 2]));
        keys[index] = _mm_xor_si128(_mm_xor_si128(pairs, _mm_slli_si128::<8>(pairs)), word);
    }
    std::array::from_fn(|index| keys[index])
}

#[target_feature(enable = "aes")]
fn encrypt(blocks: &mut [__m128i; 8], keys: &[__m128i; 10]) {
    for &key in keys {
        for block in &mut *blocks {
            *block = _mm_aesenc_si128(*block, key);
        }
    }
}

#[target_feature(enable = "aes")]
fn cryptonight(input: &[u8; 76], pad: &mut [__m128i; BLOCKS]) -> [u8; 32] {
    let mut bytes = [0; 200];
    bytes[..76].copy_from_slice(input);
    (bytes[76], bytes[135]) = (1, 0x80);
    let mut state: [u64; 25] = bytemuck::cast(bytes);
    keccak::f1600(&mut state);
    let text = std::array::from_fn(|index| vector(&state[8 + 2 * index..]));

    let (keys, mut blocks) = (round_keys(&state), text);
    for line in pad.as_chunks_mut().0 {
        encrypt(&mut blocks, &keys);
        *line = blocks;
    }

    let mut a = [state[0] ^ state[4], state[1] ^ state[5]];
    let mut b = vector(&[state[2] ^ state[6], state[3] ^ state[7]]);
    for _ in 0..1 << 19 {
        let first = &mut pad[a[0] as usize / 16 % BLOCKS];
        let c = _mm_aesenc_si128(*first, vector(&a));
        (*first, b) = (_mm_xor_si128(c, b), c);
        let low = _mm_cvtsi128_si64(c) as u64;
        let second = &mut pad[low as usize / 16 % BLOCKS];
        let d = words(*second);
        let product = u128::from(low) * u128::from(d[0]);
        a = [
            a[0].wrapping_add((product >> 64) as u64),
            a[1].wrapping_add(product as u64),
        ];
        *second = vector(&a);
        a = [a[0] ^ d[0], a[1] ^ d[1]];
    }

    let (keys, mut blocks) = (round_keys(&state[4..]), text);
    for line in pad.as_chunks::<8>().0 {
        for (block, &read) in blocks.iter_mut().zip(line) {
            *block = _mm_xor_si128(*block, read);
        }
        encrypt(&mut blocks, &keys);
    }
    state[8..24].copy_from_slice(blocks.map(words).as_flattened());
    keccak::f1600(&mut state);
    let bytes = bytemuck::bytes_of(&state);
    match state[0] & 3 {
        0 => <blake_hash::Blake256 as blake_hash::Digest>::digest(bytes).into(),
        1 => <groestl::Groestl256 as groestl::Digest>::digest(bytes).into(),
        2 => <jh::Jh256 as jh::Digest>::digest(bytes).into(),
        _ => <skein::Skein512<skein::consts::U32> as skein::Digest>::digest(bytes).into(),
    }
}
