//! The options that name a file of foreign kernels, and `sortie inspect`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use sortie::Device;
use sortie::foreign::{Module, Source};

#[derive(clap::Args)]
#[group(id = "source")]
pub struct Options {
    /// OpenCL C (.cl), CUDA C (.cu) or PTX (.ptx)
    file: PathBuf,
    /// Define a macro; without a value, as 1
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    define: Vec<String>,
    /// Search a folder for includes, besides the file's own
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Pass an option to the compiler, such as -cl-std=CL2.0
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    option: Vec<String>,
    /// The device, such as cuda or opencl:1 [default: the best that takes the file]
    #[arg(long)]
    device: Option<String>,
}

impl Options {
    fn source(&self) -> Result<Source> {
        let define = |source: Source, text: &String| {
            let (name, value) = text.split_once('=').unwrap_or((text, "1"));
            source.define(name, value)
        };
        let source = self.define.iter().fold(Source::file(&self.file)?, define);
        let source = self.include.iter().fold(source, Source::include);
        Ok(self.option.iter().fold(source, Source::option))
    }

    pub fn build(&self) -> Result<(Device, Module)> {
        let source = self.source()?;
        let device = match &self.device {
            Some(name) => Device::open(name)?,
            None => Device::best_for(source.language())?,
        };
        let module = device.build(&source)?;
        Ok((device, module))
    }
}

pub fn inspect(options: &Options, out: &mut dyn Write) -> Result<()> {
    let signatures = match options.device {
        Some(_) => options.build()?.1.signatures().cloned().collect(),
        None => options.source()?.signatures()?,
    };
    anyhow::ensure!(
        !signatures.is_empty(),
        "{} has no kernel",
        options.file.display()
    );
    for signature in signatures {
        writeln!(out, "{signature}")?;
        let names = signature.parameters.iter().map(|it| it.name.len());
        let width = names.max().unwrap_or(0);
        for parameter in &signature.parameters {
            let unchecked = parameter
                .unchecked()
                .map(|it| format!(" (not checked: {it})"));
            let (name, wants) = (&parameter.name, parameter.wants());
            writeln!(
                out,
                "  {name:width$}  {wants}{}",
                unchecked.unwrap_or_default()
            )?;
        }
    }
    Ok(())
}
