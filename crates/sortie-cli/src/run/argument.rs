//! Reads the text of an `--arg` as the type that its parameter has.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use half::f16;
use sortie::foreign::{Argument, Element, Kernel, Local, Number, Parameter, Passing};
use sortie::{Buffer, Device};

use super::array::Form;

/// A buffer that is bound to a parameter.
pub struct Bound {
    pub form: Form,
    pub buffer: Buffer<u8>,
}

/// Binds a parameter, and gives its buffer if it has one.
pub fn bind(device: &Device, kernel: &mut Kernel, name: &str, text: &str) -> Result<Option<Bound>> {
    let parameter = kernel.parameter(name)?.1.clone();
    let (form, mut buffer) = if let Some(path) = text.strip_prefix('@') {
        let (form, bytes) = Form::read(Path::new(path))?;
        if parameter.passing == Passing::Value {
            let element = form.element(parameter.element)?;
            ensure!(
                element.bytes() == Some(bytes.len()),
                "`{parameter}` wants {}, but the file holds several",
                parameter.wants()
            );
            kernel.set(name, Argument::value_of(element, &bytes))?;
            return Ok(None);
        }
        (form, device.upload(&bytes)?)
    } else if let Some(text) = text.strip_prefix("zeros:") {
        let (form, bytes) = zeros(&parameter, text)?;
        (form, device.zeros(bytes)?)
    } else {
        let argument = match text.strip_prefix("local:") {
            Some(bytes) => Local(size(bytes)?).into(),
            None if text == "null" => None.into(),
            None => value(&parameter, text)?,
        };
        kernel.set(name, argument)?;
        return Ok(None);
    };
    let element = form.element(parameter.element)?;
    kernel.set(name, Argument::buffer_of(element, &mut buffer))?;
    Ok(Some(Bound { form, buffer }))
}

/// A count, in decimal or hexadecimal.
pub fn size(text: &str) -> Result<usize> {
    let size = integer(text).and_then(|size| size.try_into().ok());
    size.with_context(|| format!("`{text}` is not a count"))
}

fn integer(text: &str) -> Option<i128> {
    let text = text.trim().to_lowercase();
    match text.split_once("0x") {
        Some((sign @ ("" | "-"), digits)) => {
            i128::from_str_radix(&[sign, digits].concat(), 16).ok()
        }
        _ => text.parse().ok(),
    }
}

/// A number type by its name in Rust, in OpenCL C or in NumPy.
fn number_named(name: &str) -> Result<Number> {
    let short = name
        .replace("uint", "u")
        .replace("int", "i")
        .replace("float", "f");
    let mut numbers = Number::ALL.into_iter();
    let found = numbers.find(|(number, in_c)| *in_c == name || number.to_string() == short);
    Ok(found
        .with_context(|| format!("`{name}` is not a type such as u8, i32 or f32"))?
        .0)
}

/// The form and the size of `COUNT[:TYPE]`.
fn zeros(parameter: &Parameter, text: &str) -> Result<(Form, usize)> {
    let (count, stated) = match text.split_once(':') {
        Some((count, name)) => (size(count)?, Some(number_named(name)?)),
        None => (size(text)?, None),
    };
    let element = match parameter.passing {
        Passing::Word => Element::Any,
        _ => parameter.element,
    };
    let number = match (stated, element) {
        (Some(number), _) | (None, Element::Numbers(number, _)) => Some(number),
        (None, Element::Integer(bytes)) => Number::from_code('i', bytes),
        (None, Element::Sized(_)) => Some(Number::U8),
        (None, _) => None,
    };
    let number = number.with_context(|| {
        format!("`{parameter}` gives no type; add one, as in zeros:{count}:f32")
    })?;
    let each = element
        .bytes()
        .map_or(1, |bytes| bytes.div_ceil(number.bytes()));
    let bytes = count.saturating_mul(each * number.bytes());
    Ok((Form::new(number, count, each), bytes))
}

fn value(parameter: &Parameter, text: &str) -> Result<Argument<'static>> {
    let kind = if text.starts_with('-') { 'i' } else { 'u' };
    let typed = match (parameter.passing, parameter.element) {
        (Passing::Value, Element::Numbers(number, lanes)) => Some((number, lanes)),
        (Passing::Value | Passing::Word, Element::Integer(bytes)) => {
            Number::from_code(kind, bytes).zip(Some(1))
        }
        (Passing::Word, _) => Number::from_code(kind, 8).zip(Some(1)),
        _ => None,
    };
    let Some((number, lanes)) = typed else {
        let how = match parameter.passing {
            Passing::Value => "@FILE.npy",
            Passing::Local => "local:BYTES",
            _ => "@FILE.npy, zeros:COUNT or null",
        };
        bail!("`{parameter}` wants {}; give it {how}", parameter.wants());
    };
    let parts = text.split(',').map(|part| {
        encode(number, part.trim()).with_context(|| format!("`{part}` is not a value of {number}"))
    });
    let parts: Vec<_> = parts.collect::<Result<_>>()?;
    // OpenCL's vectors of three take the room of four.
    let padded = (parts.len(), lanes) == (3, 4) && parameter.declared.ends_with('3');
    let element = Element::Numbers(number, if padded { 4 } else { parts.len() });
    let mut bytes = parts.concat();
    bytes.resize(element.bytes().unwrap_or(0), 0);
    Ok(Argument::value_of(element, &bytes))
}

fn encode(number: Number, text: &str) -> Option<Vec<u8>> {
    // A float that is too large must not quietly become infinite.
    let fits = |finite: bool| finite || !text.contains(|c: char| c.is_ascii_digit());
    match number.code() {
        ('f', 2) => text
            .parse::<f16>()
            .ok()
            .filter(|x| fits(x.is_finite()))
            .map(|x| x.to_le_bytes().into()),
        ('f', 4) => text
            .parse::<f32>()
            .ok()
            .filter(|x| fits(x.is_finite()))
            .map(|x| x.to_le_bytes().into()),
        ('f', _) => text
            .parse::<f64>()
            .ok()
            .filter(|x| fits(x.is_finite()))
            .map(|x| x.to_le_bytes().into()),
        (kind, bytes) => {
            let truth = text.parse::<bool>().ok().filter(|_| kind == 'b');
            let (value, values) = (truth.map(i128::from).or(integer(text))?, 1 << (8 * bytes));
            let range = match kind {
                'b' => 0..2,
                'i' => -values / 2..values / 2,
                _ => 0..values,
            };
            range
                .contains(&value)
                .then(|| value.to_le_bytes()[..bytes].into())
        }
    }
}
