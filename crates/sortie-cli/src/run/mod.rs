//! `sortie run`.

mod argument;
mod array;
mod order;

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sortie::Device;
use sortie::foreign::{Kernel, Passing, Range};

use crate::source;
use argument::Bound;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    source: source::Options,
    /// The kernel's name
    kernel: String,
    /// The items along each axis, in CUDA as in OpenCL
    #[arg(long, required = true, value_name = "N[,N,N]", value_parser = sizes)]
    global: Sizes,
    /// The size of a group, which must divide --global [default: the device's choice]
    #[arg(long, value_name = "N[,N,N]", value_parser = sizes)]
    local: Option<Sizes>,
    /// The index of the first item, in OpenCL C
    #[arg(long, value_name = "N[,N,N]", value_parser = sizes)]
    offset: Option<Sizes>,
    /// The size of CUDA's `extern __shared__` array
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    shared: u32,
    /// An argument: a number, a vector such as 1,2,3,4, @FILE.npy, zeros:COUNT[:TYPE],
    /// local:BYTES or null
    #[arg(long = "arg", value_name = "NAME=VALUE", value_parser = pair)]
    arguments: Vec<(String, String)>,
    /// Save a buffer after the launch
    #[arg(long = "out", value_name = "NAME=FILE.npy", value_parser = pair)]
    outputs: Vec<(String, String)>,
    /// Time this many launches, each on the same inputs
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
}

/// An alias, so that clap takes it for one value.
type Sizes = Vec<usize>;

fn sizes(text: &str) -> Result<Sizes> {
    let sizes: Sizes = text.split(',').map(argument::size).collect::<Result<_>>()?;
    ensure!(sizes.len() <= 3, "a range has at most three dimensions");
    Ok(sizes)
}

fn pair(text: &str) -> Result<(String, String)> {
    let (name, value) = text
        .split_once('=')
        .context("it must be a parameter's name, `=` and a value")?;
    Ok((name.into(), value.into()))
}

impl Options {
    fn range<const N: usize>(&self) -> Result<Range<N>> {
        let axes = |sizes: &Sizes, option| {
            <[usize; N]>::try_from(&sizes[..])
                .ok()
                .with_context(|| format!("{option} must have as many dimensions as --global"))
        };
        let mut range = Range::new(axes(&self.global, "--global")?).shared_bytes(self.shared);
        if let Some(local) = &self.local {
            range = range.group(axes(local, "--local")?);
        }
        if let Some(offset) = &self.offset {
            range = range.offset(axes(offset, "--offset")?);
        }
        Ok(range)
    }

    /// The time of each launch, the shortest first.
    fn launch<const N: usize>(
        &self,
        device: &Device,
        kernel: &Kernel,
        buffers: &mut HashMap<&str, Bound>,
    ) -> Result<Vec<Duration>> {
        let (range, mut changing) = (self.range::<N>()?, Vec::new());
        for (name, Bound { buffer, .. }) in buffers {
            let passing = kernel.parameter(name)?.1.passing;
            if self.repeat > 1
                && matches!(passing, Passing::Pointer { writable: true } | Passing::Word)
            {
                changing.push((buffer.try_clone()?, buffer));
            }
        }
        let mut times = Vec::new();
        for _ in 0..self.repeat {
            changing
                .iter_mut()
                .try_for_each(|(first, buffer)| buffer.copy_from(&*first))?;
            // SAFETY: whoever runs a kernel vouches for its body, as for any program.
            times.push(device.time(|| unsafe { kernel.launch(range) })?);
        }
        times.sort();
        Ok(times)
    }
}

pub fn run(options: &Options, out: &mut dyn Write) -> Result<()> {
    let (device, module) = options.source.build()?;
    let (mut kernel, mut buffers) = (module.kernel(&options.kernel)?, HashMap::new());
    for (index, (name, text)) in options.arguments.iter().enumerate() {
        let fresh = options.arguments[..index]
            .iter()
            .all(|(earlier, _)| earlier != name);
        ensure!(fresh, "--arg {name} is given twice");
        let bound = argument::bind(&device, &mut kernel, name, text);
        let bound = bound.with_context(|| format!("--arg {name}={text}"))?;
        buffers.extend(bound.map(|bound| (&**name, bound)));
    }
    for (index, (name, path)) in options.outputs.iter().enumerate() {
        ensure!(
            buffers.contains_key(&**name),
            "--out {name}: no --arg gives it a buffer"
        );
        let fresh = options.outputs[..index]
            .iter()
            .all(|(_, earlier)| earlier != path);
        ensure!(fresh, "--out {name}: {path} is written twice");
        let (ends_well, folder) = (
            !path.ends_with('/') && !path.is_empty(),
            Path::new(path).is_dir(),
        );
        ensure!(
            ends_well && !folder,
            "--out {name}: `{path}` is not the name of a file"
        );
    }
    let times = match options.global.len() {
        1 => options.launch::<1>(&device, &kernel, &mut buffers),
        2 => options.launch::<2>(&device, &kernel, &mut buffers),
        _ => options.launch::<3>(&device, &kernel, &mut buffers),
    }?;

    // No file takes its name until all have been written.
    let written = options.outputs.iter().map(|(name, path)| {
        let Bound { form, buffer } = &buffers[&**name];
        let file = form.write_beside(Path::new(path), &buffer.to_vec()?);
        Ok((file.with_context(|| format!("cannot write {path}"))?, path))
    });
    for (file, path) in written.collect::<Result<Vec<_>>>()? {
        file.persist(path)
            .with_context(|| format!("cannot write {path}"))?;
    }
    let [least, median] = [0, times.len() / 2].map(|index| times[index].as_secs_f64() * 1e3);
    write!(out, "{} on {device}: {median:.3} ms", options.kernel)?;
    if times.len() > 1 {
        write!(
            out,
            " (the median of {}; the least was {least:.3} ms)",
            times.len()
        )?;
    }
    Ok(writeln!(out)?)
}
