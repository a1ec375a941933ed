//! A sample on OpenCL, whose compiler is too slow for the whole suite.

use sortie::Device;

use crate::judge::check;
use crate::{database, series};

/// It runs if `SORTIE_TEST_DEVICES` names such a device, as in CI, or is not set and there is one.
fn opencl() -> Option<Device> {
    let Ok(names) = std::env::var("SORTIE_TEST_DEVICES") else {
        return Device::open("opencl").ok();
    };
    let name = names.split(',').find(|name| name.starts_with("opencl"))?;
    Some(Device::open(name).unwrap())
}

#[test]
fn a_sample_runs_on_opencl() {
    let Some(device) = opencl() else { return };
    let mut db = database(&format!(
        "CREATE TABLE d(key INTEGER PRIMARY KEY, name TEXT); INSERT INTO d VALUES (1, 'one'), (2, 'Two'), (3, NULL);
         CREATE TABLE t(key INT, real REAL, any);
         {} INSERT INTO t SELECT i % 5, nullif(i % 97, 3) / 7.0, iif(i % 3, i << 52, 'x' || i % 4) FROM s",
        series(900)
    ));
    db.set_device(device);
    check(
        &db,
        &[
            "SELECT count(real), avg(real), max(key), total(any * 8) FROM t",
            "SELECT name, sum(real), min(real) FROM t JOIN d USING (key) WHERE name LIKE '%o%' GROUP BY name",
            "SELECT rowid, any, real * key FROM t WHERE real BETWEEN 2 AND 3 AND any <> 'x1'",
        ],
    );
}
