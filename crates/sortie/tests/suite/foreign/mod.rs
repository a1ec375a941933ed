//! Kernels in OpenCL C, CUDA C and PTX: their signatures, arguments, ranges and builds.

use std::fmt::Debug;
use std::fs;

use sortie::foreign::{Element, Language, Local, Module, Number, Passing, Range, Source};
use sortie::{Device, Error, Result};

use crate::hand_built::{Step, Twist, assert_fault};
use crate::on_each_device;

const KERNELS: &str = include_str!("kernels.h");
const PTX: &str = include_str!("add.ptx");

/// The test kernels, if the device takes either dialect of C.
pub fn kernels(device: &Device) -> Result<Option<Module>> {
    let build = |&language| device.build(&Source::new(language, KERNELS));
    device.info().languages.first().map(build).transpose()
}

fn with_kernels(check: impl Fn(&Device, Module) -> Result<()>) {
    on_each_device(|device| kernels(device)?.map_or(Ok(()), |module| check(device, module)));
}

#[track_caller]
fn assert_says<T: Debug>(result: Result<T>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn signatures_come_from_the_compiler() -> Result<()> {
    use Element::{Any, Numbers, Sized};
    let pointer = |writable| Passing::Pointer { writable };
    let expected = [
        ("axpy", "y", pointer(true), Numbers(Number::F32, 1)),
        ("axpy", "x", pointer(false), Numbers(Number::F32, 1)),
        ("add", "n", Passing::Value, Numbers(Number::U32, 1)),
        ("shift", "points", pointer(true), Sized(12)),
        ("shift", "by", Passing::Value, Sized(12)),
        ("widths", "a", Passing::Value, Numbers(Number::U8, 1)),
        ("widths", "b", Passing::Value, Numbers(Number::I16, 1)),
        ("widths", "d", Passing::Value, Numbers(Number::U64, 1)),
        ("widths", "v", Passing::Value, Numbers(Number::I32, 4)),
        ("widths", "optional", pointer(false), Any),
        ("widths", "hidden", pointer(true), Any),
    ];
    for language in [Language::OpenCl, Language::Cuda] {
        // NVRTC alone is enough for CUDA C, and the check of emitted code shows that it is there.
        let offline = language == Language::Cuda && std::env::var("SORTIE_CHECK_CUDA").is_ok();
        if !offline && Device::best_for(language).is_err() {
            continue;
        }
        let signatures = Source::new(language, KERNELS).signatures()?;
        assert_eq!(signatures.len(), 6);
        for (kernel, name, passing, element) in expected {
            let signature = signatures.iter().find(|it| it.name == kernel).unwrap();
            let found = signature
                .parameters
                .iter()
                .find(|it| it.name == name)
                .unwrap();
            assert_eq!(
                (found.passing, found.element),
                (passing, element),
                "{language}: {found}"
            );
        }
    }
    let signatures = Source::new(Language::Ptx, PTX).signatures()?;
    let shown = Vec::from_iter(signatures.iter().map(ToString::to_string));
    assert_eq!(shown, ["count(.u64 out, .u32 n)"]);
    Ok(())
}

#[test]
fn arguments_stay_bound_and_keep_their_buffers() {
    with_kernels(|device, module| {
        let (mut axpy, mut y) = (module.kernel("axpy")?, device.zeros::<f32>(1000)?);
        axpy.set("y", &mut y)?.set("a", 1.0_f32)?;
        // SAFETY: it is refused.
        assert_says(
            unsafe { axpy.launch(1000) },
            &["`axpy`", " x`", "got nothing"],
        );
        axpy.set("x", &device.upload(&[3.0_f32; 1000])?)?;
        let _same_size = device.upload(&[f32::NAN; 1000])?;
        for (a, items) in [(2.0_f32, 1000), (10.0, 999), (50.0, 0)] {
            // SAFETY: the items lie in both buffers.
            unsafe { axpy.set("a", a)?.launch(items)? };
        }
        assert_eq!(y.slice(997..).to_vec()?, [36.0, 36.0, 6.0]);
        Ok(())
    });
}

#[test]
fn every_kind_of_argument_arrives() {
    with_kernels(|device, module| {
        let (mut widths, mut out) = (module.kernel("widths")?, device.zeros::<u64>(6)?);
        widths.bind((
            &mut out,
            200_u8,
            -2_i16,
            -3,
            1_u64 << 40,
            [1, 2, 3, 4],
            None,
            None,
        ))?;
        // SAFETY: one item writes six elements.
        unsafe { widths.launch(1)? };
        assert_eq!(out.to_vec()?, [200, !1, !2, 1 << 40, 41, 999]);
        // SAFETY: and it reads one byte.
        unsafe {
            widths
                .set("optional", &device.upload(&[0x107_u16])?)?
                .launch(1)?
        };
        assert_eq!(out.get(5)?, Some(7));

        let mut points = device.upload(&[[1.0_f32; 3], [2.0; 3]])?;
        let (by, scale) = ([1.0_f32, 2.0, 3.0], device.upload(&[[10.0_f32; 3]])?);
        // SAFETY: there is a point for each item, and one scale.
        unsafe {
            module
                .kernel("shift")?
                .bind((&mut points, by, &scale))?
                .launch(2)?
        };
        assert_eq!(points.to_vec()?, [[11.0, 21.0, 31.0], [12.0, 22.0, 32.0]]);

        let mut all = device.upload(&Vec::from_iter(0..2048_u32))?;
        let (from, to) = all.split_at_mut(1024);
        // SAFETY: both halves have as many elements.
        unsafe {
            module
                .kernel("add")?
                .bind((to, from.as_slice(), 5_u32))?
                .launch(1024)?
        };
        assert_eq!(all.slice(1023..1026).to_vec()?, [1023, 5, 6]);
        Ok(())
    });
}

#[test]
fn an_argument_that_does_not_fit_is_named() {
    with_kernels(|device, module| {
        let (mut floats, mut ints) = (device.zeros::<f32>(3)?, device.zeros::<i32>(3)?);
        let mut axpy = module.kernel("axpy")?;
        assert_says(
            axpy.bind((&mut floats, 1.0_f32)),
            &["axpy", "3 arguments", "got 2"],
        );
        assert_says(
            axpy.set("a", 1.0_f64),
            &["float a", "of f32", "got a value of f64"],
        );
        assert_says(axpy.set("a", 1_u32), &["float a", "got a value of u32"]);
        assert_says(
            axpy.set("a", &floats),
            &["wants a value", "got a read-only buffer"],
        );
        assert_says(axpy.set("a", None), &["got `None`"]);
        assert_says(axpy.set("x", 0_u64), &["wants a buffer", "got a value"]);
        assert_says(axpy.set("x", Local(16)), &["got 16 bytes of local memory"]);
        assert_says(axpy.set("x", &ints), &["of f32", "buffer of i32"]);
        assert_says(axpy.set("x", floats.slice(..4)), &["out of bounds"]);
        assert_says(
            axpy.set("y", &floats),
            &["wants a writable", "got a read-only"],
        );
        assert_says(axpy.set("z", 1), &["no parameter `z`", "float a"]);
        let elsewhere = Device::open("cpu")?.zeros::<f32>(1)?;
        assert!(matches!(
            axpy.set("x", &elsewhere),
            Err(Error::MixedDevices { .. })
        ));

        let mut shift = module.kernel("shift")?;
        assert_says(
            shift.set("points", &mut ints),
            &["Point*", "12 bytes", "i32"],
        );
        assert_says(shift.set("by", [0.0_f32; 4]), &["Point by", "12 bytes"]);
        assert_says(module.kernel("add")?.set("n", 1_i32), &["Count n", "u32"]);
        assert_says(module.kernel("axpi"), &["axpi", "axpy", "widths"]);
        Ok(())
    });
}

#[test]
fn ranges_have_dimensions_groups_and_offsets() {
    with_kernels(|device, module| {
        let (mut place, mut out) = (module.kernel("place")?, device.zeros::<u32>(24)?);
        let (mut reverse, mut eight) = (module.kernel("reverse")?, device.zeros::<u32>(8)?);
        place.bind((&mut out, 4_u32, 3_u32))?;
        reverse.set("out", &mut eight)?;
        // SAFETY: each range that is not refused has the size of its buffer.
        unsafe {
            place.launch(Range::new([4, 3, 2]).group([2, 3, 1]))?;
            assert_says(
                place.launch(Range::new([4, 3]).group([2, 2])),
                &["do not divide"],
            );
            assert_says(place.launch(Range::new([4]).group([0])), &["lanes"]);
            assert_says(
                place.launch(Range::new([1 << 20]).group([1 << 20])),
                &["lanes"],
            );
            let moved = Range::new([8]).offset([100]);
            if reverse.parameter("room").is_ok() {
                assert_says(reverse.set("room", Local(3)), &["local memory for u32"]);
                assert_says(
                    reverse.set("room", Local(1 << 30))?.launch(8),
                    &["local memory"],
                );
                reverse.set("room", Local(16))?.launch(moved)?;
                assert_says(reverse.launch(moved.group([8])), &["demands groups"]);
                assert_eq!(eight.to_vec()?, [103, 102, 101, 100, 107, 106, 105, 104]);
            } else {
                assert_says(reverse.launch(moved), &["no global offset"]);
                reverse.launch(Range::new([8]).group([4]).shared_bytes(60_000))?;
                assert_eq!(eight.to_vec()?, [3, 2, 1, 0, 7, 6, 5, 4]);
            }
        }
        let expected = (0..24).map(|i| i / 12 * 100 + i / 4 % 3 * 10 + i % 4);
        assert_eq!(out.to_vec()?, Vec::from_iter(expected));
        Ok(())
    });
}

#[test]
fn a_spoilt_buffer_does_not_reach_a_foreign_kernel() {
    with_kernels(|device, module| {
        let spoilt = Step::new(device, Twist::Fault)?.collect(&device.upload(&[1, 0])?, 4)?;
        let (mut add, mut to) = (module.kernel("add")?, device.zeros::<u32>(2)?);
        // SAFETY: both buffers have two elements.
        assert_fault(
            unsafe { add.bind((&mut to, &spoilt, 1_u32))?.launch(2) },
            1,
            4,
        );
        assert_fault(to.to_vec(), 1, 4);
        Ok(())
    });
}

#[test]
fn a_changed_include_is_rebuilt_and_errors_name_their_line() {
    on_each_device(|device| {
        let (file, head) = match device.info().languages.first() {
            Some(Language::OpenCl) => ("one.cl", "__kernel void one(__global int* out)"),
            Some(_) => ("one.cu", "__global__ void one(int* out)"),
            None => return Ok(()),
        };
        let folder = tempfile::Builder::new()
            .prefix("with space")
            .tempdir()
            .unwrap();
        let write = |name, text: &str| fs::write(folder.path().join(name), text).unwrap();
        write(
            file,
            &format!("\u{feff}#include \"a.h\"\r\n{head} {{\r\n*out = A + B; }}"),
        );
        write("a.h", "#include \"deep.h\"\n");
        let (source, mut out) = (
            Source::file(folder.path().join(file))?,
            device.zeros::<i32>(1)?,
        );
        for (a, b) in [(1, 10), (2, 10), (2, 20), (1, 10)] {
            write("deep.h", &format!("#define A {a}\n"));
            let mut one = device
                .build(&source.clone().define("B", b))?
                .kernel("one")?;
            // SAFETY: one item writes one element.
            unsafe { one.bind((&mut out,))?.launch(1)? };
            assert_eq!(out.to_vec()?, [a + b]);
        }
        let log = device
            .build(&source.define("C", 1))
            .unwrap_err()
            .to_string();
        let named = [":3:", "(3)"].map(|line| log.contains(&format!("{file}{line}")));
        assert!(named.contains(&true), "{log}");
        Ok(())
    });
}

#[test]
fn ptx_runs_only_where_it_is_a_language() {
    on_each_device(|device| {
        let built = device.build(&Source::new(Language::Ptx, PTX));
        if !device.info().languages.contains(&Language::Ptx) {
            assert_says(built, &["PTX", device.name()]);
            return Ok(());
        }
        let (mut count, mut out) = (built?.kernel("count")?, device.zeros::<u32>(3)?);
        assert_says(count.set("n", 7_u64), &[".u32 n", "u64"]);
        // SAFETY: one group writes an element for each lane.
        unsafe { count.bind((&mut out, 7_u32))?.launch(3)? };
        assert_eq!(out.to_vec()?, [7, 8, 9]);
        let broken = Source::new(Language::Ptx, PTX.replace("mov.u32", "move"));
        assert_says(device.build(&broken), &["line 15"]);

        let text = "#include <cuda_fp16.h>\n__global__ void k(const __half* h) {}";
        let module = device.build(&Source::new(Language::Cuda, text))?;
        assert_says(module.kernel("k")?.set("h", &out), &["f16"]);
        Ok(())
    });
}
