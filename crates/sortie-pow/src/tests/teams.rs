//! A team of lanes against one that is alone, on small machines.

use std::num::NonZeroUsize;

use super::{cpu, quick_devices};
use crate::Settings;
use crate::batch::{Batch, Engine as _};
use crate::digest::Digest;
use crate::randomx::key::Key;
use crate::randomx::{Engine, VARIANTS, Variant};

const HASHES: usize = 15;

fn hashes(
    key: &Key,
    variant: &Variant,
    (lanes, slices, steps): (usize, usize, Option<usize>),
) -> crate::Result<Vec<Digest>> {
    let device = key.cache.device();
    let (lanes, slices) = (NonZeroUsize::new(lanes), NonZeroUsize::new(slices));
    let settings = Settings {
        lanes,
        slices,
        batch: NonZeroUsize::new(HASHES),
        ..Settings::default()
    };
    let mut engine = Engine::new(device, variant, key, HASHES, &settings)?;
    engine.steps = steps.unwrap_or(engine.steps);
    let batch = Batch::new(device, 0..HASHES as u64, &|number, bytes| {
        bytes.extend(number.to_le_bytes());
        1
    })?;
    let outcomes = engine.run(&batch, &mut |_| Ok(()))?;
    Ok(outcomes.iter().map(|outcome| outcome.digest).collect())
}

#[test]
fn teams_and_slices_change_nothing() -> crate::Result<()> {
    let derivation = VARIANTS[3].derivation;
    let alone = Key::new(&cpu(), derivation, b"teams")?;
    for device in quick_devices().filter(|device| !device.runs_native()) {
        let key = Key::new(&device, derivation, b"teams")?;
        // With room for so few steps, about half of the programs have to be interpreted.
        for (mut variant, slices, steps) in [(VARIANTS[0], 1, Some(78)), (VARIANTS[1], 3, None)] {
            (variant.rules.l2_bits, variant.rules.l3_bits) = (14, 15);
            (variant.programs, variant.iterations) = (2, 7);
            let expected = hashes(&alone, &variant, (1, 1, None))?;
            assert_eq!(hashes(&alone, &variant, (1, 5, None))?, expected);
            assert_eq!(hashes(&alone, &variant, (1, 0, None))?, expected);
            assert_eq!(
                hashes(&key, &variant, (32, slices, steps))?,
                expected,
                "{}",
                variant.name
            );
        }
    }
    Ok(())
}
