//! Reads kernels' signatures from PTX, which declares only a size and a kind for each parameter.

use crate::foreign::{Element, Number, Parameter, Passing, Signature};

/// The kernels in order, or `None` if one of them cannot be read.
pub(super) fn signatures(ptx: &str) -> Option<Vec<Signature>> {
    without_comments(ptx)
        .split(".entry")
        .skip(1)
        .map(signature)
        .collect()
}

fn without_comments(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((before, after)) = text.split_once('/') {
        plain += before;
        let end = match after.as_bytes().first() {
            Some(b'/') => "\n",
            Some(b'*') => "*/",
            _ => "",
        };
        text = after.split_once(end).map_or("", |(_, rest)| rest);
        plain.push(' ');
    }
    plain + text
}

fn signature(entry: &str) -> Option<Signature> {
    let (head, _) = entry.split_once('{')?;
    let (name, rest) = head.split_once('(').unwrap_or((head, ")"));
    let name = name.split_whitespace().next()?;
    let declarations = rest
        .split_once(')')?
        .0
        .split(',')
        .filter(|it| !it.trim().is_empty());
    Some(Signature {
        name: name.into(),
        symbol: name.into(),
        parameters: declarations.map(parameter).collect::<Option<_>>()?,
    })
}

/// Reads `.param .u64 .ptr x` or `.param .align 8 .b8 x[16]`.
fn parameter(declaration: &str) -> Option<Parameter> {
    let (declaration, len) = match declaration.split_once('[') {
        Some((before, len)) => (
            before,
            Some(len.split_once(']')?.0.trim().parse::<usize>().ok()?),
        ),
        None => (declaration, None),
    };
    let (attributes, name) = declaration.trim().rsplit_once(char::is_whitespace)?;
    let words = || attributes.split(['.', ' ', '\t', '\n']);
    let (ty, kind, bits) = words().find_map(|word| {
        let (kind, bits) = word.split_at_checked(1)?;
        Some((
            word,
            "bsuf".contains(kind).then_some(kind)?,
            bits.parse::<usize>().ok()?,
        ))
    })?;
    let bytes = bits / 8;
    let element = match (kind, len) {
        (_, Some(len)) => Element::Sized(bytes.checked_mul(len)?),
        ("f", _) => Element::Numbers(Number::from_code('f', bytes)?, 1),
        ("b", _) => Element::Sized(bytes),
        _ => Element::Integer(bytes),
    };
    let word = bits == 64 && kind != "f" && len.is_none();
    Some(Parameter {
        name: name.into(),
        declared: len.map_or(format!(".{ty}"), |len| format!(".{ty}[{len}]")),
        passing: if word { Passing::Word } else { Passing::Value },
        element,
    })
}
