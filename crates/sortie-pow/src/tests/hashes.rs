//! Whole hashes, against published ones.

use std::ops::ControlFlow;

use super::{Row, devices, is_long, is_slow, parse, vectors};
use crate::{Claim, Function, Hasher, Verdict};

/// From Monero's tests.
const CRYPTONIGHT: &str = "algo,height,input,hash
cn/0,,6465206f6d6e69627573206475626974616e64756d,2f8e3df40bd11f9ac90c743ca8e32bb391da4fb98612aa3b6cdc639ee00b31f5
cn/1,,00000000000000000000000000000000000000000000000000000000000000000000000000000000000000,b5a7f63abb94d07d1a6445c36c07c7e8327fe61b1647e391b4c7edae5de57a3d
cn/2,,5468697320697320612074657374205468697320697320612074657374205468697320697320612074657374,353fdc068fd47b03c04b9431e005e00b68c2168a3cc7335c8b9b308156591a4f
cn/r,1806260,5468697320697320612074657374205468697320697320612074657374205468697320697320612074657374,f759588ad57e758467295443a9bd71490abff8e9dad1b95b6bf2f5d0d78387bc";

/// From the tests of RandomX's reference.
const RANDOMX: &str = "algo,key,input,hash
rx/0,74657374206b657920303030,5468697320697320612074657374,639183aae1bf4c9a35884cb46b09cad9175f04efd7684e7262a0ac1c2f0b4e3f
rx/2,74657374206b657920303030,5468697320697320612074657374,22ec6b861b3eb23686b2efbad69513c967ecfce80983df66c9c5b4fbfb4cdb6f";

fn claim(row: &Row) -> Claim {
    Claim {
        function: row.function(),
        input: row.bytes("input"),
        hash: row.bytes("hash").try_into().unwrap(),
        difficulty: row.text("difficulty").parse().ok(),
    }
}

fn check(sample: &str, files: &[&str]) -> crate::Result<()> {
    let mut rows = parse(sample, b',');
    rows.extend(
        files
            .iter()
            .filter(|_| is_long())
            .flat_map(|file| vectors("algo", file)),
    );
    rows.sort_by_key(|row| (row.bytes("key"), row.text("algo").to_owned()));
    let claims = Vec::from_iter(rows.iter().map(claim));
    for device in devices() {
        let claims = if is_slow(&device) && !is_long() {
            &claims[..1]
        } else {
            &claims
        };
        // One hash leaves a GPU idle and its driver busy, so each core takes some functions.
        let functions = Vec::from_iter(claims.chunk_by(|a, b| a.function == b.function));
        let cores = super::cpu().info().compute_units as usize;
        std::thread::scope(|scope| {
            for share in functions.chunks(functions.len().div_ceil(cores)) {
                let (claims, mut hasher) =
                    (share.concat(), Hasher::on(&device.new_queue().unwrap()));
                scope.spawn(move || {
                    for (claim, verdict) in claims.iter().zip(hasher.verify(&claims).unwrap()) {
                        assert_eq!(verdict, Verdict::Valid, "{claim:?}");
                    }
                });
            }
        });
    }
    Ok(())
}

#[test]
fn cryptonight() -> crate::Result<()> {
    check(CRYPTONIGHT, &["cryptonight-monero", "cryptonight-family"])
}

/// Elsewhere than on `cpu`, which compiles each program, they are interpreted in two batches.
#[test]
fn claims_at_many_heights_share_batches() -> crate::Result<()> {
    let (mut hasher, mut claims) = (Hasher::on(&super::cpu()), Vec::new());
    for (input, height) in (0..).zip([7, 1_806_260, 2, 0, u64::MAX, 5, 7, 90, 3]) {
        let function = Function::new("cn/r".parse()?).height(height);
        claims.push(Claim {
            hash: hasher.hash(&function, &[input])?,
            function,
            input: vec![input],
            difficulty: None,
        });
    }
    let mut expected = vec![Verdict::Valid; claims.len()];
    expected[5] = Verdict::WrongHash(std::mem::take(&mut claims[5].hash));
    for device in devices().filter(|device| is_long() || !is_slow(device)) {
        let mut hasher = Hasher::on(&device);
        hasher.settings.batch = (!device.runs_native()).then_some(5.try_into().unwrap());
        assert_eq!(hasher.verify(&claims)?, expected);
    }
    Ok(())
}

#[test]
fn randomx() -> crate::Result<()> {
    check(RANDOMX, &["randomx-hashes", "monero-blocks"])
}

/// The first row of each member of the family, and with `SORTIE_LONG` the sums of ranges of nonces.
#[test]
fn family_and_ranges() -> crate::Result<()> {
    let sample = "algo,input,hash
        cn/upx2,0305a0dbd6bf05cf16e503f3a66f78007cbf34144332ecbfc22ed95c8700383b309ace1923a0964b00000008ba939a62724c0d7581fce5761e9d8a0e6a1c3f924fdd8493d1115649c05eb601,aabbb8ed14a835fa22cfb1b5dea872b0a1d6cbd846f4391c0f01f3875e3a3761
        cn-heavy/tube,0305a0dbd6bf05cf16e503f3a66f78007cbf34144332ecbfc22ed95c8700383b309ace1923a0964b00000008ba939a62724c0d7581fce5761e9d8a0e6a1c3f924fdd8493d1115649c05eb601,fe53352076eae689fa3b4fda614634cfc312ee0c387df2b8b74da2a159741235
        cn/ccx,0305a0dbd6bf05cf16e503f3a66f78007cbf34144332ecbfc22ed95c8700383b309ace1923a0964b00000008ba939a62724c0d7581fce5761e9d8a0e6a1c3f924fdd8493d1115649c05eb601,b3a16786d2c985ecadc45f910527c7a196f0e1e97c8709381d7d419335f81672";
    let mut rows = vectors(sample, "cryptonight-family");
    rows.dedup_by(|a, b| a.text("algo") == b.text("algo"));
    let verdicts = Hasher::on(&super::cpu()).verify(&Vec::from_iter(rows.iter().map(claim)))?;
    assert_eq!(verdicts, vec![Verdict::Valid; rows.len()]);

    for device in devices().filter(|_| is_long()) {
        let mut hasher = Hasher::on(&device);
        for row in vectors("algo", "randomx-nonce-range") {
            let (first, mut sum) = (row.number("first_nonce"), [0; 32]);
            hasher.search(
                &row.function(),
                &row.bytes("blob"),
                1,
                first..first + row.number("count"),
                |_, hash| {
                    sum = std::array::from_fn(|index| sum[index] ^ hash[index]);
                    ControlFlow::Continue(())
                },
            )?;
            assert_eq!(row.bytes("xor_of_hashes"), sum);
        }
    }
    Ok(())
}
