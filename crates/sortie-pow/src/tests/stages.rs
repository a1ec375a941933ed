//! Each stage by itself.

use sortie::ops::{Directed, Rounding};
use sortie::prelude::*;

use super::{Row, cpu, devices, is_long, quick_devices, vectors};
use crate::batch::{Batch, meets};
use crate::cryptonight::{execute, program as cn_program, walk::root};
use crate::digest::{absorbed, blake256, bytes_of, groestl256, jh256, skein256};
use crate::randomx::generator::{Aes, Line};
use crate::randomx::key::Key;
use crate::randomx::program::{MODE, REGISTERS, reciprocal};
use crate::randomx::{Engine, VARIANTS, blake2b_bytes, superscalar};
use crate::{Settings, commitment};

#[test]
fn digests() -> crate::Result<()> {
    let of_one_byte = [
        (
            "blake-256",
            "e104256a2bc501f459d03fac96b9014f593e22d30f4de525fa680c3aa189eb4f",
        ),
        (
            "groestl-256",
            "15e2671f0eaf66c0de3093ab7b1e39dc68f945d7002fc5dfd52d60527e7228d1",
        ),
        (
            "jh-256",
            "7b1191f13a2667830142541bfc5918543d2a434c7692e70c3e5e9bbdddb7f581",
        ),
        (
            "skein-512-256",
            "a018268ed814e0ad0f2d0304e8fe3f4118fcefc07454d07123cc2c3e40e06a4f",
        ),
        (
            "keccak-256",
            "eead6dbfc7340a56caedc044696a168870549a6a7f6f56961e84a54bd9970b8a",
        ),
    ];
    for device in quick_devices() {
        for (kind, (file, hash)) in of_one_byte.into_iter().enumerate() {
            let rows = vectors(&format!("input,hash\ncc,{hash}"), file);
            let Batch { bytes, jobs, .. } =
                Batch::new(&device, 0..rows.len() as u64, &|row, bytes| {
                    bytes.extend(rows[row as usize].bytes("input"));
                    1
                })?;
            let kind = sortie::kernel::Fixed(kind as u16);
            let digests = jobs.iter().map(kernel!(|job| match kind {
                0 => blake256(job.input(bytes)),
                1 => groestl256(job.input(bytes)),
                2 => jh256(job.input(bytes)),
                3 => skein256(job.input(bytes)),
                _ => *absorbed(job.input(bytes)).first_chunk().unwrap(),
            }));
            for (row, digest) in rows.iter().zip(digests.to_vec()?) {
                assert_eq!(row.words("hash"), digest, "{file} of {}", row.text("input"));
            }
        }
    }
    Ok(())
}

#[test]
fn roots_and_reciprocals() -> crate::Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let exact = |x: u64| ((((1 << 64) + x as u128) * 4).isqrt() - (1 << 33)) as u64;
    let mut cases = vec![(u64::MAX, exact(u64::MAX))];
    let rows = vectors("input_u64,root_u32", "cryptonight-sqrt");
    cases.extend(
        rows.iter()
            .map(|row| (row.number("input_u64"), row.number("root_u32"))),
    );
    for _ in 0..2000 {
        // The root changes where the input makes a square.
        let edge = ((random.u128(1..exact(u64::MAX).into()) + (1 << 33)).pow(2) / 4) as u64;
        cases.extend([edge - 1, edge, edge + 1].map(|x| (x, exact(x))));
    }
    let rows = vectors(
        "divisor_u32,reciprocal_u64\n3,aaaaaaaaaaaaaaaa\nffffffff,8000000080000000",
        "randomx-reciprocal",
    );
    let divisors = Vec::from_iter(rows.iter().map(|row| row.number("divisor_u32") as u32));
    let (inputs, roots): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    for device in quick_devices() {
        assert_eq!(
            device.iter(&inputs).map(kernel!(|&x| root(x))).to_vec()?,
            roots
        );
        let reciprocals = device
            .iter(&divisors)
            .map(kernel!(|&d| reciprocal(d)))
            .to_vec()?;
        assert_eq!(
            reciprocals,
            Vec::from_iter(rows.iter().map(|row| row.number("reciprocal_u64")))
        );
    }
    Ok(())
}

#[test]
fn difficulty_is_exact() {
    // A third of 2^256 - 1, and 2^128 + 1, whose product with 2^128 - 1 is that too.
    let third = [u64::MAX / 3; 4];
    assert!(meets(third, [3, 0]) && !meets([third[0] + 1, third[1], third[2], third[3]], [3, 0]));
    assert!(meets([1, 0, 1, 0], [u64::MAX; 2]) && !meets([2, 0, 1, 0], [u64::MAX; 2]));
    assert!(meets([u64::MAX; 4], [1, 0]) && !meets([0, 0, 0, 1], [0, 1]));
    assert!(!meets([0, 0, 0, 1 << 63], [0, 2]));
}

#[test]
fn programs_of_heights() {
    for row in vectors(
        "height,length,program\n1806260,63,0400070000000000030100000000010207ddfcced3",
        "cryptonight-cnr-programs",
    ) {
        let program = cn_program::generate(row.number("height"));
        let encoded = program.iter().flat_map(|one| {
            [
                &[one.op as u8, one.dst, one.src],
                &one.constant.to_le_bytes()[..],
            ]
            .concat()
        });
        assert_eq!(program.len() as u64, row.number("length"));
        assert!(
            Vec::from_iter(encoded).starts_with(&row.bytes("program")),
            "{}",
            row.text("height")
        );
    }
}

#[test]
fn interpreted_programs_agree_with_compiled_ones() -> crate::Result<()> {
    let heights = [1_806_260, 0, 77];
    let inputs = [1_u32, 2, 3].map(|seed| {
        std::array::from_fn(|index| (9 * seed + index as u32).wrapping_mul(0x9e37_79b9))
    });
    let mut expected = Vec::new();
    for (height, input) in heights.into_iter().zip(inputs) {
        let (input, program) = (cpu().upload(&[input])?, execute::build(height));
        let run = kernel!(|&registers| program.call((registers,)));
        expected.extend(input.iter().map(run).to_vec()?);
    }
    for device in quick_devices() {
        let tape = device.upload(&execute::interleave(&heights))?;
        let run = kernel!(|(index, &registers)| execute::interpret(tape, index, registers));
        let inputs = device.upload(&inputs)?;
        assert_eq!(inputs.iter().enumerate().map(run).to_vec()?, expected);
    }
    Ok(())
}

#[test]
fn superscalar_programs() {
    let sample = "key,index,address_register,fingerprint
        74657374206b657920303030,0,4,d3a4a6623738756f77e6104469102f082eff2a3e60be7ad696285ef7dfc72a61
        74657374206b657920303030,9,4,14ab53d61880471f66e80183968d97effd5492b406876060e595fcf9682f9295";
    for row in vectors(sample, "randomx-superscalar") {
        let program = superscalar::programs(&row.bytes("key"), 170)
            .nth(row.number("index") as usize)
            .unwrap();
        let encoded = program.instructions.iter().flat_map(|one| {
            let src = one.src.unwrap_or(one.dst);
            [
                [one.op as u8, one.dst as u8, src as u8, one.modifier],
                one.imm.to_le_bytes(),
            ]
            .concat()
        });
        assert_eq!(
            row.bytes("fingerprint"),
            blake2b_bytes::<32>(&Vec::from_iter(encoded)),
            "{}",
            row.text("index")
        );
        assert_eq!(
            program.address_register as u64,
            row.number("address_register")
        );
    }
}

#[test]
fn aes_constructions() -> crate::Result<()> {
    let sample = "function,input,output
        AesGenerator1R,6c19536eb2de31b6c0065f7f116e86f960d8af0c57210a6584c3237b9d064dc70000000000000000000000000000000000000000000000000000000000000000,fa89397dd6ca422513aeadba3f124b5540324c4ad4b6db434394307a17c833aba330406d942cc6cd1d2b92a617b1726c56e28c091f52d9d2eb2f527537f2752a";
    let keys = VARIANTS[0].rules.keys;
    for device in quick_devices() {
        for row in vectors(sample, "randomx-aes") {
            let names = ["AesGenerator1R", "AesGenerator4R", "AesHash1R"];
            let kind = names
                .iter()
                .position(|name| *name == row.text("function"))
                .unwrap();
            let (input, expected) = (device.upload(&row.words("input"))?, row.words("output"));
            let mut output = device.zeros::<u64>(expected.len())?;
            let words = output.as_scattered();
            device.groups(1).lanes(1).for_each(kernel!(|group| {
                // SAFETY: there is one lane.
                let (aes, out) = (Aes::new(&group, 1), unsafe {
                    words.part_unchecked_mut(0, words.len())
                });
                let mut state: Line = *input.first_chunk().unwrap();
                if kind == 0 {
                    aes.fill(state, out);
                    return;
                }
                for line in out.chunks_exact_mut(8) {
                    state = if kind == 1 {
                        aes.next(state, &keys)
                    } else {
                        aes.hash(input)
                    };
                    line.copy_from_slice(&state);
                }
            }))?;
            assert_eq!(output.to_vec()?, expected, "{}", names[kind]);
        }
    }
    Ok(())
}

#[test]
fn float_instructions() -> crate::Result<()> {
    let sample = "op,mode,dst,operand,result
        add,1,763522c4b330cec115f04ecc972cfd3f,e1597a0584f6b840fbc8606aa8262a40,b932e048a730cec1fda6ea633bcc2d40";
    for device in quick_devices() {
        for row in vectors(sample, "randomx-float") {
            let op = ["add", "mul", "div", "sqrt"]
                .iter()
                .position(|op| *op == row.text("op"))
                .unwrap();
            let mode = Rounding::from_bits(row.number("mode") as u32);
            let pairs = Vec::from_iter(
                row.words("dst")
                    .into_iter()
                    .zip([row.words("operand"), vec![0; 2]].concat()),
            );
            let results = device.iter(&pairs).map(kernel!(|&(a, b)| {
                let (a, b) = (f64::from_bits(a), f64::from_bits(b));
                [
                    a.add_rounded(b, mode),
                    a.mul_rounded(b, mode),
                    a.div_rounded(b, mode),
                    a.sqrt_rounded(mode),
                ][op]
                    .to_bits()
            }));
            assert_eq!(results.to_vec()?, row.words("result"), "{:?}", row.0);
        }
    }
    Ok(())
}

/// Checks each program's seed and results, for the rows of one hash.
fn trace(key: &Key, rows: &[Row]) -> crate::Result<()> {
    let device = key.cache.device();
    let variant = VARIANTS
        .iter()
        .find(|variant| variant.name == rows[0].text("algo"))
        .unwrap();
    let mut engine = Engine::new(device, variant, key, 1, &Settings::default())?;
    let count = engine.start(&Batch::new(device, 0..1, &|_, bytes| {
        bytes.extend(rows[0].bytes("input"));
        1
    })?)?;
    for row in rows {
        engine.run_program(count, row.number("program") == 0, &mut |_| Ok(()))?;
        let machine = engine.machines.get(0)?.unwrap();
        assert_eq!(row.words("generator_state"), machine.seed);
        assert_eq!(
            row.words("register_file"),
            machine.file[..REGISTERS],
            "{}",
            row.text("program")
        );
        assert_eq!(row.number("rounding_mode_after"), machine.file[MODE]);
    }
    Ok(())
}

#[test]
fn cache_items_and_traces() -> crate::Result<()> {
    let words = vectors(
        "key,word_index,value_u64
        74657374206b657920303030,0,191e0e1d23c02186",
        "randomx-cache",
    );
    let sample = "key,item,bytes
        74657374206b657920303030,0,db22e25aa8880568f416ff903dc1c991a8b4791436580c2cb778ed6c8ca3f726554337312b554ddbd112d287fed97dffb96e1fd48e0e983671f2d82ae058f87f";
    let items = vectors(sample, "randomx-dataset");
    let traces = vectors("algo", "randomx-trace");
    for device in if is_long() {
        devices().collect()
    } else {
        vec![cpu()]
    } {
        let key = Key::new(&device, VARIANTS[0].derivation, b"test key 000")?;
        assert!(
            [&words, &items, &traces]
                .into_iter()
                .flatten()
                .all(|row| row.bytes("key") == b"test key 000")
        );
        for row in &words {
            let index = row.number("word_index") as usize;
            assert_eq!(
                key.cache.get(index / 8)?.unwrap()[index % 8],
                row.number("value_u64")
            );
        }
        let mut pair = device.zeros(2)?;
        for row in &items {
            key.compute(row.number("item") as usize, pair.as_mut_slice())?;
            assert_eq!(row.bytes("bytes"), bytes_of::<64>(&pair.to_vec()?[0]));
        }
        traces.chunks(8).try_for_each(|rows| trace(&key, rows))?;
    }
    Ok(())
}

#[test]
fn commitments() {
    let sample = "input,hash,commitment
        5468697320697320612074657374,22ec6b861b3eb23686b2efbad69513c967ecfce80983df66c9c5b4fbfb4cdb6f,133be717399046b03ae82ce8ddd9d1ee4d3ea7fca03a50dec09b6848cbb98e18";
    for row in vectors(sample, "randomx-commitment") {
        let hash = row.bytes("hash").try_into().unwrap();
        assert_eq!(
            row.bytes("commitment"),
            commitment(&row.bytes("input"), &hash)
        );
    }
}
