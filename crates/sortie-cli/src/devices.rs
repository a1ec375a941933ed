//! `sortie devices`.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};
use sortie::{Device, Info};

#[derive(clap::Args)]
pub struct Options {
    /// Print an array with an object for each device
    #[arg(long)]
    json: bool,
}

pub fn list(options: &Options, out: &mut dyn Write) -> Result<()> {
    let (present, absent) = Device::survey();
    let best = Device::best().map(|device| device.name());
    let is_best = |info: &Info| best == Ok(&info.name);
    if options.json {
        let objects = present.iter().map(|info| object(info, is_best(info)));
        return Ok(writeln!(out, "{:#}", Value::from_iter(objects))?);
    }
    for info in present {
        describe(info, is_best(info), out)?;
    }
    for absent in absent {
        writeln!(out, "no {}: {}", absent.family, absent.reason)?;
    }
    if let Err(error) = best {
        writeln!(out, "SORTIE_DEVICE: {error}")?;
    }
    Ok(())
}

fn features(info: &Info) -> Vec<&'static str> {
    let all = [
        (info.f64, "f64"),
        (info.exact_f64, "exact f64"),
        (info.atomics64, "64-bit atomics"),
        (info.subgroup.is_some(), "subgroups"),
        (info.groups_may_wait, "waits between groups"),
    ];
    let present = all.into_iter().filter(|(has, _)| *has);
    present.map(|(_, name)| name).collect()
}

fn object(info: &Info, best: bool) -> Value {
    json!({
        "name": info.name,
        "model": info.model,
        "driver": info.driver,
        "kind": format!("{:?}", info.kind).to_lowercase(),
        "best": best,
        "memory": info.memory,
        "max_buffer": info.max_buffer,
        "compute_units": info.compute_units,
        "max_lanes": info.max_lanes,
        "subgroup": info.subgroup,
        "shared_bytes": info.shared_bytes,
        "features": features(info),
        "languages": Vec::from_iter(info.languages.iter().map(ToString::to_string)),
        "caveats": info.caveats,
    })
}

fn describe(info: &Info, best: bool, out: &mut dyn Write) -> Result<()> {
    let [memory, buffer] = [info.memory, info.max_buffer].map(|n| n as f64 / f64::from(1 << 30));
    let mark = if best { " (best)" } else { "" };
    let (units, lanes, shared) = (info.compute_units, info.max_lanes, info.shared_bytes >> 10);
    writeln!(out, "{}: {}{mark}", info.name, info.model)?;
    writeln!(out, "  driver    {}", info.driver)?;
    writeln!(
        out,
        "  memory    {memory:.1} GiB, up to {buffer:.1} GiB in a buffer"
    )?;
    writeln!(out, "  compute   {units} units")?;
    writeln!(
        out,
        "  groups    up to {lanes} lanes and {shared} KiB of shared memory"
    )?;
    writeln!(out, "  features  {}", features(info).join(", "))?;
    for caveat in &info.caveats {
        writeln!(out, "  caveat    {caveat}")?;
    }
    Ok(writeln!(out)?)
}
