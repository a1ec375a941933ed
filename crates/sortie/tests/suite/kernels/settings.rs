//! What a kernel shows of itself, each in a process of its own.

use sortie::Result;
use sortie::prelude::*;

use crate::{is_rerun, rerun};

#[test]
fn the_log_shows_each_launch_with_its_arguments() -> Result<()> {
    if is_rerun() {
        let device = Device::best()?;
        let (mut values, table) = (device.zeros::<f32>(5)?, device.zeros::<u8>(2)?);
        for (gain, limit) in [(1.5_f32, None), (2.5, Some(3_u8))] {
            let step = kernel!(|x: &mut f32| *x += gain * f32::from(limit.unwrap_or(table[0])));
            values.iter_mut().for_each(step)?;
        }
        return device.synchronize();
    }
    for device in ["cpu", "cpu:ir"] {
        let folder = tempfile::tempdir().unwrap();
        let dump = ("SORTIE_DUMP", folder.path().to_str().unwrap());
        let (log, one_target) = (("SORTIE_LOG", "1"), ("SORTIE_CHECK_CUDA", "0"));
        let text = rerun(&[log, one_target, ("SORTIE_DEVICE", device), dump]);
        let launches = Vec::from_iter(text.lines().filter(|line| line.contains("launch for_each")));
        let expected = ["1.5, limit = None", "2.5, limit = Some(3)"];
        assert_eq!(launches.len(), expected.len(), "{text}");
        for (line, values) in launches.into_iter().zip(expected) {
            let end = format!("(source = &mut [f32; 5], gain = {values}, table = &[u8; 2]) over 5");
            assert!(line.contains(file!()) && line.ends_with(&end), "{line}");
        }
        // The second launch, with new values, compiled nothing.
        let files = std::fs::read_dir(folder.path()).unwrap().flatten();
        let programs = files.filter(|file| file.path().extension() == Some("ir".as_ref()));
        assert_eq!(programs.count(), 1);
    }
    Ok(())
}

#[test]
fn printing_is_bounded_and_a_fault_prints_nothing() -> Result<()> {
    if is_rerun() {
        let device = Device::best()?;
        device.range(0..100_000).for_each(kernel!(|i| {
            println!("item {i} is {:.1}", i as f32 / 2.0);
        }))?;
        device.synchronize()?;
        super::fault(device.range(0..1).map(kernel!(|i| 1 / i)).to_vec());
        return Ok(());
    }
    for device in crate::devices() {
        // Some OpenCL loaders cut their list of drivers short in the environment, so that a child
        // process has fewer devices. It does have each family.
        let family = device.name().trim_end_matches(char::is_numeric);
        let text = rerun(&[("SORTIE_DEVICE", family.trim_end_matches(':'))]);
        let lines = text
            .lines()
            .filter_map(|line| line.split_once("item ")?.1.split_once(" is "));
        let right = |(item, half): (&str, &str)| item.parse() == half.parse().map(|x: f32| 2.0 * x);
        assert!((1000..5000).contains(&lines.clone().count()), "{text}");
        assert!(
            lines.into_iter().all(right) && !text.contains("panicked"),
            "{text}"
        );
    }
    Ok(())
}
