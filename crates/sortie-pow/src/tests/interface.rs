//! Searches, verdicts, settings and errors.

use std::num::NonZeroUsize;
use std::ops::{ControlFlow, Range};

use super::cpu;
use crate::algorithm::Family;
use crate::{Algorithm, Claim, Error, Function, Hash, Hasher, Mode, Verdict};

fn named(name: &str) -> Function {
    Function::new(name.parse().unwrap())
}

fn search(
    hasher: &mut Hasher,
    difficulty: u128,
    nonces: Range<u64>,
) -> crate::Result<Vec<(u32, Hash)>> {
    let mut found = Vec::new();
    hasher.search(
        &named("cn/upx2"),
        &[7; 43],
        difficulty,
        nonces,
        |nonce, hash| {
            found.push((nonce, hash));
            ControlFlow::Continue(())
        },
    )?;
    Ok(found)
}

#[test]
fn a_search_loses_no_nonce_in_any_batches() -> crate::Result<()> {
    let (mut hasher, nonces) = (Hasher::on(&cpu()), (1_u64 << 32) - 41..1 << 32);
    let blobs = Vec::from_iter(
        nonces
            .clone()
            .map(|nonce| [&[7; 39], &nonce.to_le_bytes()[..4]].concat()),
    );
    let hashes = hasher.hash_all(&named("cn/upx2"), &blobs)?;
    let all = Vec::from_iter(nonces.clone().map(|nonce| nonce as u32).zip(hashes));
    let quarter = Vec::from_iter(all.iter().copied().filter(|(_, hash)| hash[31] < 64));
    assert!(!quarter.is_empty() && quarter.len() < all.len());
    for (batch, slices) in [(0, 0), (1, 0), (7, 3), (5, 1)] {
        (hasher.settings.batch, hasher.settings.slices) =
            (NonZeroUsize::new(batch), NonZeroUsize::new(slices));
        assert_eq!(search(&mut hasher, 1, nonces.clone())?, all);
        assert_eq!(search(&mut hasher, 4, nonces.clone())?, quarter);
    }
    assert_eq!(search(&mut hasher, 1, 5..5)?, []);
    Ok(())
}

#[test]
fn each_claim_has_its_own_verdict() -> crate::Result<()> {
    let mut hasher = Hasher::on(&cpu());
    let hash = hasher.hash(&named("cn/upx2"), b"")?;
    let claim = |name, hash, difficulty| Claim {
        function: named(name),
        input: Vec::new(),
        hash,
        difficulty,
    };
    let verdicts = hasher.verify(&[
        claim("cn/upx2", [0; 32], None),
        claim("rx/0", hash, None),
        claim("cn/upx2", hash, Some(u128::MAX)),
        claim("cn/upx2", hash, Some(0)),
        claim("cn/upx2", hash, Some(1)),
    ])?;
    let malformed =
        [Error::MissingKey("rx/0".parse()?), Error::ZeroDifficulty].map(Verdict::Malformed);
    let [keyless, zero] = malformed;
    assert_eq!(
        verdicts,
        [
            Verdict::WrongHash(hash),
            keyless,
            Verdict::TooWeak,
            zero,
            Verdict::Valid
        ]
    );
    Ok(())
}

#[test]
fn a_watcher_sees_progress_and_can_stop() {
    let (mut hasher, (sender, seen)) = (Hasher::on(&cpu()), std::sync::mpsc::channel());
    (hasher.settings.batch, hasher.settings.slices) = (NonZeroUsize::new(2), NonZeroUsize::new(2));
    hasher.watch(move |progress| {
        sender.send(progress.done).unwrap();
        if progress.done < 6 {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    });
    assert_eq!(search(&mut hasher, 1, 0..1 << 32), Err(Error::Stopped));
    let seen = Vec::from_iter(seen.try_iter());
    assert!(seen.is_sorted() && seen.ends_with(&[6]), "{seen:?}");
}

#[test]
fn errors_say_what_is_wrong() {
    let device = cpu();
    let mut hasher = Hasher::on(&device);
    let says = |error: Option<Error>, text: &str| {
        let message = error.unwrap().to_string();
        assert!(message.contains(text), "{message}");
    };
    says(
        "rx/9".parse::<Algorithm>().err(),
        "the algorithms are cn/0, cn/1",
    );
    says(
        hasher.hash(&named("cn/1"), &[0; 42]).err(),
        "at least 43 bytes, and this one has 42",
    );
    says(
        hasher.hash(&named("cn/r"), b"").err(),
        "cn/r needs a height",
    );
    says(
        search(&mut hasher, 1, 0..(1 << 32) + 1).err(),
        "end by 4294967296",
    );
    let yada = named("rx/yada").key(b"");
    says(
        hasher
            .search(&yada, &[0; 76], 1, 0..1, |_, _| ControlFlow::Break(()))
            .err(),
        "offset 147",
    );
    device.set_memory_limit(1 << 20);
    says(
        hasher.hash(&named("cn/0"), b"").err(),
        "a scratchpad needs 2 MiB, but cpu has room for 1 MiB",
    );
    says(hasher.hash(&yada, b"").err(), "the cache needs 256 MiB");
    device.set_memory_limit(300 << 20);
    hasher.settings.mode = Some(Mode::Fast);
    says(
        hasher.hash(&named("rx/arq").key(b""), b"").err(),
        "the dataset needs 2080 MiB",
    );
}

#[test]
fn every_opcode_has_an_instruction() {
    for algorithm in Algorithm::all() {
        assert_eq!(algorithm.name().parse(), Ok(algorithm));
        if let Family::RandomX(variant) = algorithm.family() {
            assert_eq!(variant.opcodes().len(), 256, "{algorithm}");
        }
    }
}
