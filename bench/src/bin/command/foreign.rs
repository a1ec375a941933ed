//! `sortie inspect` and `sortie run`.

use std::fs::{self, File};
use std::io::{BufReader, BufWriter};

use anyhow::{Context, Result, ensure};
use npyz::{DType, NpyFile, Order, WriteOptions, WriterBuilder};
use sortie_bench::inputs::{fraction, table};

use crate::Job;
use crate::shell::{Run, Shell};

const COLUMNS: usize = 1000;

pub const JOBS: &[Job] = &[
    Job {
        name: "inspect: kernels",
        small: 1,
        usual: 10,
        foreign: true,
        run: inspect,
    },
    Job {
        name: "run: floats",
        small: COLUMNS,
        usual: 3_001_000,
        foreign: true,
        run: |shell, len| run(shell, len, "<f4", Order::C),
    },
    Job {
        name: "run: big-endian floats in Fortran's order",
        small: COLUMNS,
        usual: 3_001_000,
        foreign: true,
        run: |shell, len| run(shell, len, ">f4", Order::Fortran),
    },
];

/// Writes a file of kernels, of which `scale2` doubles, and gives its name.
fn source(shell: &Shell, kernels: usize) -> Result<String> {
    let language = shell
        .language()
        .context("the device takes no foreign kernels")?;
    let (kernel, global, index) = match language {
        "cu" => ("__global__", "", "blockIdx.x * blockDim.x + threadIdx.x"),
        _ => ("__kernel", "__global", "get_global_id(0)"),
    };
    let text = (2..kernels + 2)
        .map(|n| format!("{kernel} void scale{n}({global} float* x) {{ x[{index}] *= {n}; }}\n"));
    let name = format!("kernels.{language}");
    fs::write(shell.folder.join(&name), String::from_iter(text))?;
    Ok(name)
}

fn inspect(shell: &Shell, kernels: usize) -> Result<Run> {
    let run = shell.run(&format!("inspect {}", source(shell, kernels)?))?;
    ensure!(
        run.output.matches("scale").count() == kernels,
        "kernels are missing"
    );
    Ok(run)
}

fn run(shell: &Shell, len: usize, dtype: &str, order: Order) -> Result<Run> {
    let rows = len / COLUMNS;
    let file = BufWriter::new(File::create(shell.folder.join("in.npy"))?);
    let options = WriteOptions::new()
        .dtype(DType::Plain(dtype.parse()?))
        .order(order);
    let mut writer = options
        .shape(&[rows as u64, COLUMNS as u64])
        .writer(file)
        .begin_nd()?;
    writer.extend(table(len, |i| match order {
        Order::C => fraction(i),
        Order::Fortran => fraction(i % rows * COLUMNS + i / rows),
    }))?;
    writer.finish()?;

    let file = source(shell, 1)?;
    let run = shell.run(&format!(
        "run {file} scale2 --global {len} --arg x=@in.npy --out x=out.npy"
    ))?;
    let saved = NpyFile::new(BufReader::new(File::open(shell.folder.join("out.npy"))?))?;
    sortie_bench::check(&saved.into_vec()?, &table(len, |i| 2.0 * fraction(i)))?;
    Ok(run)
}
