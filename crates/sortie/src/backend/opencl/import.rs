//! Builds OpenCL C that was written elsewhere, and asks the driver for its signatures.
//!
//! A driver names each parameter's type only for a program built from source, and never gives its
//! size. So typedefs and structs are measured by a probe, and what was learnt is cached as text.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Write;
use std::fs::File;
use std::path::Path;

use cl3::kernel::*;
use cl3::program::{CL_PROGRAM_KERNEL_NAMES, CL_PROGRAM_NUM_KERNELS, get_program_info};

use super::program::{Built, Kernel};
use super::{OpenCl, failed};
use crate::backend::{Backend, Call, Download, Entry, Imported, Place, Value};
use crate::cache::CACHE;
use crate::foreign::{Element, Limits, Number, Parameter, Passing, Range, Signature, Source};
use crate::{Error, Result};

/// What a driver says about a parameter.
struct Declared {
    name: String,
    ty: String,
    space: u32,
    constant: bool,
}

/// The size of a type, and its place in [`plain_types`] counted from 1. Zero means unknown.
type Measure = [usize; 2];

/// The scalars and vectors that can be a parameter, by name.
fn plain_types() -> impl Iterator<Item = (String, Element)> {
    let numbers = Number::ALL.into_iter().skip(1);
    numbers.flat_map(|(number, name)| {
        let widths = [("", 1), ("2", 2), ("3", 4), ("4", 4), ("8", 8), ("16", 16)];
        widths.map(|(suffix, lanes)| (format!("{name}{suffix}"), Element::Numbers(number, lanes)))
    })
}

impl Declared {
    /// The type of the value, or of what it points to.
    fn target(&self) -> &str {
        self.ty.strip_suffix('*').unwrap_or(&self.ty).trim()
    }

    fn is_object(&self) -> bool {
        let by_value = self.space == CL_KERNEL_ARG_ADDRESS_PRIVATE;
        (!by_value && !self.ty.ends_with('*')) || ["sampler_t", "queue_t"].contains(&&*self.ty)
    }

    fn plain(&self) -> Option<Measure> {
        let index = plain_types().position(|(name, _)| name == self.target());
        let unmeasurable = self.is_object() || self.target() == "void";
        index
            .map(|index| [0, index + 1])
            .or(unmeasurable.then_some([0, 0]))
    }

    fn parameter(self, [bytes, plain]: Measure) -> Parameter {
        let writable = !self.constant;
        let (space, passing) = match self.space {
            _ if self.is_object() => ("", Passing::Object),
            CL_KERNEL_ARG_ADDRESS_GLOBAL if writable => {
                ("__global ", Passing::Pointer { writable })
            }
            CL_KERNEL_ARG_ADDRESS_GLOBAL => ("__global const ", Passing::Pointer { writable }),
            CL_KERNEL_ARG_ADDRESS_CONSTANT => ("__constant ", Passing::Constant),
            CL_KERNEL_ARG_ADDRESS_LOCAL => ("__local ", Passing::Local),
            _ => ("", Passing::Value),
        };
        let plain = plain
            .checked_sub(1)
            .and_then(|index| plain_types().nth(index));
        Parameter {
            name: self.name,
            declared: format!("{space}{}", self.ty),
            passing,
            element: match (plain, bytes) {
                (Some((_, element)), _) => element,
                (None, 0) => Element::Any,
                (None, bytes) => Element::Sized(bytes),
            },
        }
    }
}

fn declarations(kernel: &Kernel) -> Result<Vec<Declared>> {
    let kernel = *kernel.0.lock() as _;
    let count = get_kernel_info(kernel, CL_KERNEL_NUM_ARGS).map_err(failed("clGetKernelInfo"))?;
    let declaration = |index| {
        let ask =
            |what| get_kernel_arg_info(kernel, index, what).map_err(failed("clGetKernelArgInfo"));
        let qualifiers = ask(CL_KERNEL_ARG_TYPE_QUALIFIER)?.to_ulong();
        Ok(Declared {
            name: ask(CL_KERNEL_ARG_NAME)?.into(),
            ty: ask(CL_KERNEL_ARG_TYPE_NAME)?.into(),
            space: ask(CL_KERNEL_ARG_ADDRESS_QUALIFIER)?.to_uint(),
            constant: qualifiers & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0,
        })
    };
    (0..count.to_uint()).map(declaration).collect()
}

/// Reads what [`Job::survey`] wrote.
fn parse(survey: &str) -> Option<Vec<Signature>> {
    let parameter = |row: &str| {
        let [name, ty, space, constant, bytes, plain] = Vec::from_iter(row.split('|'))[..] else {
            return None;
        };
        let declared = Declared {
            name: name.into(),
            ty: ty.into(),
            space: space.parse().ok()?,
            constant: constant.parse().ok()?,
        };
        Some(declared.parameter([bytes.parse().ok()?, plain.parse().ok()?]))
    };
    let signature = |line: &str| {
        let mut rows = line.split(';');
        let name = rows.next()?;
        Some(Signature {
            name: name.into(),
            symbol: name.into(),
            parameters: rows.map(parameter).collect::<Option<_>>()?,
        })
    };
    survey.lines().map(signature).collect()
}

struct Job<'a> {
    device: &'a OpenCl,
    name: &'a str,
    text: &'a str,
    options: &'a str,
}

impl Job<'_> {
    /// A line for each kernel, with its name and a row for each parameter.
    fn survey(&self, built: &Built) -> Result<String> {
        let ask = |what| get_program_info(built.0, what).map_err(failed("clGetProgramInfo"));
        // Some drivers leave the list of names unwritten if it is empty.
        if ask(CL_PROGRAM_NUM_KERNELS)?.to_size() == 0 {
            return Ok(String::new());
        }
        let names = String::from(ask(CL_PROGRAM_KERNEL_NAMES)?);
        let names = names.split(';').filter(|name| !name.is_empty());
        let kernels = names.map(|name| Ok((name, declarations(&built.kernel(name)?)?)));
        let kernels: Vec<_> = kernels.collect::<Result<_>>()?;

        let all = kernels.iter().flat_map(|(_, parameters)| parameters);
        let mut types = Vec::from_iter(all.filter(|it| it.plain().is_none()).map(Declared::target));
        types.sort_unstable();
        types.dedup();
        let measures = HashMap::<_, _>::from_iter(types.iter().copied().zip(self.measure(&types)?));

        let mut survey = String::new();
        for (kernel, parameters) in &kernels {
            survey += kernel;
            for it in parameters {
                let [bytes, plain] = it.plain().unwrap_or_else(|| measures[it.target()]);
                let Declared {
                    name,
                    ty,
                    space,
                    constant,
                } = it;
                _ = write!(survey, ";{name}|{ty}|{space}|{constant}|{bytes}|{plain}");
            }
            survey.push('\n');
        }
        Ok(survey)
    }

    /// A type that is never defined fails the probe of all, so each is then tried alone.
    fn measure(&self, types: &[&str]) -> Result<Vec<Measure>> {
        if types.is_empty() {
            return Ok(Vec::new());
        }
        match self.probe(types) {
            Err(Error::Build { .. }) if types.len() == 1 => Ok(vec![[0, 0]]),
            Err(Error::Build { .. }) => {
                types.iter().map(|ty| Ok(self.measure(&[ty])?[0])).collect()
            }
            other => other,
        }
    }

    fn probe_source(&self, types: &[&str]) -> String {
        let mut text = format!("{}\n#define SORTIE_PLAIN(T) 0\n", self.text);
        text += "#ifdef __clang__\n#undef SORTIE_PLAIN\n#define SORTIE_PLAIN(T) 0";
        for ((name, element), place) in plain_types().zip(1..) {
            // Naming a type that the device lacks would fail the build.
            let usable = match element {
                Element::Numbers(Number::F16, lanes) => lanes == 1,
                Element::Numbers(Number::F64, _) => self.device.target.f64,
                _ => true,
            };
            if usable {
                _ = write!(text, " + {place} * __builtin_types_compatible_p(T, {name})");
            }
        }
        text += "\n#endif\n__kernel void sortie_probe(__global uint* sortie_out) {\n";
        for ty in types {
            _ = writeln!(
                text,
                "*sortie_out++ = sizeof({ty}); *sortie_out++ = SORTIE_PLAIN({ty});"
            );
        }
        text + "}\n"
    }

    fn probe(&self, types: &[&str]) -> Result<Vec<Measure>> {
        let (device, text) = (self.device, self.probe_source(types));
        let built = Built::from_source(device, self.name, &text, self.options)?;
        let entry: Entry = Box::new(built.kernel("sortie_probe")?);
        let mut measures = vec![[0_u32; 2]; types.len()];
        let bytes = size_of_val(&measures[..]);
        let place = Place::start(device.claim(bytes).map_err(failed("clCreateBuffer"))?);
        let call = Call {
            entry: &entry,
            values: &[Value::Memory {
                place,
                bytes,
                exact: false,
            }],
            extent: Range::new([1]).0,
        };
        let (from, to) = (place, measures.as_mut_ptr().cast());
        // SAFETY: the probe writes two words for each type, and the buffer is not used again.
        unsafe {
            let ran = super::stream::run_once(device, &call, Download::new(from, to, bytes));
            device.free(place.base, bytes);
            ran?;
        }
        Ok(measures
            .into_iter()
            .map(|it| it.map(|n| n as usize))
            .collect())
    }

    fn kernels(&self, built: &Built, survey: &str) -> Result<Vec<Imported>> {
        let signatures = parse(survey).ok_or_else(|| self.unreadable())?;
        let import = |signature: Signature| {
            let kernel = built.kernel(&signature.name)?;
            let (raw, device) = (*kernel.0.lock() as _, self.device);
            let ask = |what| {
                let answer = get_kernel_work_group_info(raw, device.device as _, what);
                answer.map_err(failed("clGetKernelWorkGroupInfo"))
            };
            let group = ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?.to_vec_size();
            let own = ask(CL_KERNEL_LOCAL_MEM_SIZE)?.to_ulong() as usize;
            let limits = Limits {
                // Some drivers give a lower figure for a kernel than they will launch.
                max_lanes: device.target.max_lanes as usize,
                group: group.try_into().ok().filter(|group| *group != [0; 3]),
                offsets: true,
                shared_bytes: (device.target.shared_bytes as usize).saturating_sub(own),
            };
            Ok(Imported {
                signature,
                entry: Box::new(kernel),
                limits,
                slice_align: device.slice_align,
            })
        };
        signatures.into_iter().map(import).collect()
    }

    fn unreadable(&self) -> Error {
        Error::Build {
            name: self.name.into(),
            log: "the parameters of its kernels cannot be read".into(),
        }
    }
}

/// An include folder by a name that a driver's options can hold.
struct Folder<'a> {
    path: Cow<'a, str>,
    name: String,
    _open: Option<File>,
}

impl<'a> Folder<'a> {
    fn new(folder: &'a Path) -> Self {
        let path = folder.to_string_lossy();
        let awkward = path.contains([' ', '"', '\'']);
        // Some drivers split options at every space, quoted or not. Linux has another name for it.
        let open = (awkward && cfg!(target_os = "linux"))
            .then(|| File::open(folder).ok())
            .flatten();
        let name = match &open {
            #[cfg(unix)]
            Some(open) => format!(
                "/proc/{}/fd/{}",
                std::process::id(),
                std::os::fd::AsRawFd::as_raw_fd(open)
            ),
            _ if awkward => format!("\"{path}\""),
            _ => path.to_string(),
        };
        Self {
            path,
            name,
            _open: open,
        }
    }

    /// Puts its own path back into a compiler's log.
    fn rename(&self, log: String) -> String {
        log.replace(&format!("{}/", self.name), &format!("{}/", self.path))
    }
}

/// NVIDIA's compiler ignores `#line`, so its log is put in terms of the user's file here.
fn reline(log: &str, name: &str, heading: usize) -> String {
    let mend = |line: &str| {
        let (number, rest) = line.strip_prefix("<kernel>:")?.split_once(':')?;
        let number = number.parse::<usize>().ok()?.checked_sub(heading)?;
        Some(format!("{name}:{number}:{rest}"))
    };
    let lines = log
        .lines()
        .map(|line| mend(line).unwrap_or_else(|| line.into()));
    Vec::from_iter(lines).join("\n")
}

pub(super) fn import(device: &OpenCl, source: &Source) -> Result<Vec<Imported>> {
    let prepared = source.prepare()?;
    let mut options = String::from("-cl-kernel-arg-info");
    options.extend(source.options.iter().flat_map(|option| [" ", option]));
    let setting = format!("{} {options} {:?}", device.identity, source.includes);
    let folders = Vec::from_iter(source.includes.iter().map(|folder| Folder::new(folder)));
    options.extend(folders.iter().flat_map(|folder| [" -I ", &folder.name]));
    let (name, text, options) = (&*source.name, &*prepared.text, &*options);
    let job = Job {
        device,
        name,
        text,
        options,
    };

    let key = [&setting, text].map(str::as_bytes);
    let load = |entry: &[u8]| {
        let end = entry.iter().position(|&byte| byte == 0);
        let (survey, binary) = entry.split_at(end.ok_or_else(|| job.unreadable())?);
        let built = Built::from_binary(device, name, &binary[1..], options)?;
        job.kernels(&built, &String::from_utf8_lossy(survey))
    };
    CACHE.get(name, prepared.repeatable.then_some(&key), load, || {
        let built = Built::from_source(device, name, text, options).map_err(|mut error| {
            if let Error::Build { log, .. } = &mut error {
                let relined = reline(log, name, prepared.heading);
                *log = folders
                    .iter()
                    .fold(relined, |log, folder| folder.rename(log));
            }
            error
        })?;
        let survey = job.survey(&built)?;
        let entry = [survey.as_bytes(), &[0], &built.binary()?].concat();
        Ok((job.kernels(&built, &survey)?, entry))
    })
}
