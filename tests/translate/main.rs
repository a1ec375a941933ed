//! Has naga translate the WGSL that `SORTIE_DUMP` wrote, as wgpu would on a Mac and on Windows:
//! `cargo run -p sortie-translate --example translate FOLDER`. A language is spared only the kernels
//! that use what its devices lack.

use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, front::wgsl};

fn validate(module: &Module, capabilities: Capabilities) -> Result<ModuleInfo> {
    Ok(Validator::new(ValidationFlags::all(), capabilities).validate(module)?)
}

fn to_hlsl(module: &Module, info: &ModuleInfo) -> Result<()> {
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_6,
        immediates_target: Some(hlsl::BindTarget::default()),
        ..Default::default()
    };
    let pipeline = hlsl::PipelineOptions::default();
    let written =
        hlsl::Writer::new(String::new(), &options, &pipeline).write(module, info, None)?;
    Ok(written
        .entry_point_names
        .into_iter()
        .try_for_each(|name| name.map(drop))?)
}

fn to_msl(module: &Module, info: &ModuleInfo) -> Result<()> {
    let options = msl::Options {
        lang_version: (2, 4),
        ..Default::default()
    };
    let (_, written) = msl::write_string(module, info, &options, &Default::default())?;
    Ok(written
        .entry_point_names
        .into_iter()
        .try_for_each(|name| name.map(drop))?)
}

/// Gives whether the kernel is one for DirectX, and for Metal.
fn translate(source: &str) -> Result<[bool; 2]> {
    let mut words = source.split(|c: char| !c.is_alphanumeric() && c != '_');
    if words.any(|word| word == "f64") {
        return Ok([false; 2]);
    }
    let for_directx = !source.contains("subgroupBarrier");
    let for_metal = !source.contains("atomic<u64>") && !source.contains("atomic<i64>");
    let mut capabilities = Capabilities::all();
    if for_directx {
        capabilities &= hlsl::supported_capabilities();
    }
    if for_metal {
        capabilities &= msl::supported_capabilities();
    }
    let module = wgsl::parse_str(source).map_err(|error| anyhow!(error.emit_to_string(source)))?;
    let info = validate(&module, capabilities)?;
    if for_directx {
        to_hlsl(&module, &info).context("HLSL")?;
    }
    if for_metal {
        to_msl(&module, &info).context("MSL")?;
    }
    Ok([for_directx, for_metal])
}

fn main() -> Result<()> {
    let folder = env::args_os().nth(1).context("usage: translate FOLDER")?;
    let (mut in_hlsl, mut in_msl) = (0, 0);
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|it| it == "wgsl") {
            let translated = translate(&fs::read_to_string(&path)?);
            let [hlsl, msl] = translated.with_context(|| path.display().to_string())?;
            in_hlsl += usize::from(hlsl);
            in_msl += usize::from(msl);
        }
    }
    ensure!(in_hlsl.min(in_msl) > 0, "the folder has no kernels");
    println!("translated {in_hlsl} kernels to HLSL, and {in_msl} to MSL");
    Ok(())
}
