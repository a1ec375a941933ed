//! Finding devices, and the settings that act on a whole process.

use sortie::{Buffer, Device, Error, Kind, Result};

use crate::hand_built::{Step, Twist};
use crate::{devices, is_rerun, rerun};

#[test]
fn every_device_opens_by_its_name() -> Result<()> {
    fn shareable<T: Send + Sync>() {}
    shareable::<(Device, Buffer<u8>, Error)>();
    for device in devices() {
        assert!(Device::open(device.name())?.same_device(&device));
        assert!(device.info().memory > 0 && device.info().compute_units > 0);
        assert_eq!(device.runs_native(), device.name() == "cpu");
    }
    Ok(())
}

#[test]
fn an_unknown_name_lists_the_real_ones() {
    for name in ["", "gpu", "cpu:7", "cuda:99", "opencl:x", "opencl:"] {
        let message = Device::open(name).unwrap_err().to_string();
        assert!(message.contains(&format!("`{name}`")), "{message}");
        let listed = |device: &Device| message.contains(device.name());
        assert!(Device::all().iter().all(listed), "{message}");
    }
}

#[test]
fn the_best_device_is_a_gpu_or_cpu_unless_one_is_named() {
    if is_rerun() {
        let device = Device::best().unwrap();
        assert!(device.info().kind != Kind::Cpu || device.name().starts_with("cpu"));
        return println!("best is {device}");
    }
    assert!(!rerun(&[("SORTIE_DEVICE", "")]).contains("best is cpu:ir"));
    assert!(rerun(&[("SORTIE_DEVICE", "cpu:ir")]).contains("best is cpu:ir"));
}

#[test]
fn a_second_start_compiles_nothing() -> Result<()> {
    if is_rerun() {
        for device in devices() {
            let xs = Step::new(&device, Twist::None)?.collect(&device.upload(&[1])?, 2)?;
            assert_eq!(xs.to_vec()?, [3]);
        }
        return Ok(());
    }
    let (cache, dump) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let variables = [
        ("SORTIE_CACHE", cache.path().to_str().unwrap()),
        ("SORTIE_DUMP", dump.path().to_str().unwrap()),
        ("SORTIE_LOG", "1"),
    ];
    let has_driver = |device: &&Device| !device.name().starts_with("cpu");
    let drivers = devices().iter().filter(has_driver).count();
    assert!(rerun(&variables).matches("sortie: compiled").count() >= drivers);
    let second = rerun(&variables);
    assert!(!second.contains("sortie: compiled"), "{second}");
    assert!(dump.path().read_dir().unwrap().count() > 2 * drivers);
    Ok(())
}

#[test]
fn prints_come_out_at_a_wait() -> Result<()> {
    if is_rerun() {
        for device in devices() {
            let print = Step::new(&device, Twist::Print)?;
            for n in [11, 22] {
                print.collect(&device.upload(&[n])?, 0)?;
            }
            device.synchronize()?;
            println!("waited");
            device.synchronize()?;
        }
        return Ok(());
    }
    let lines = "print 2 with [11]\nprint 2 with [22]\nwaited\n";
    let output = rerun(&[]);
    assert!(output.contains(&lines.repeat(devices().len())), "{output}");
    Ok(())
}
