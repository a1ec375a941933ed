//! How `SORTIE_LOG` shows a launch's arguments.

use sortie_front::{Field, Layout};
use sortie_ir::{Scalar, Type};

use crate::launch::Access;

/// The most elements of an array that are shown.
const ELEMENTS: usize = 8;

pub(super) fn buffer(access: Access, element: &str, len: usize) -> String {
    let kind = if access == Access::Read { "" } else { "mut " };
    format!("&{kind}[{element}; {len}]")
}

/// An encoded value, as `Debug` would show it.
pub(super) fn value(layout: &Layout, bytes: &[u8]) -> String {
    match layout {
        &Layout::Scalar(ty) => {
            let scalar = scalar(ty, bytes);
            match ty {
                Type::Bool => (scalar.bits() != 0).to_string(),
                Type::F32 => format!("{:?}", f32::from_bits(scalar.bits() as u32)),
                Type::F64 => format!("{:?}", f64::from_bits(scalar.bits() as u64)),
                _ if ty.is_signed() => scalar.signed().to_string(),
                _ => scalar.bits().to_string(),
            }
        }
        Layout::Array {
            element,
            stride,
            len,
        } => {
            let shown = (0..ELEMENTS.min(*len)).map(|i| value(element, &bytes[i * stride..]));
            let rest = (*len > ELEMENTS).then(|| "..".into());
            format!("[{}]", Vec::from_iter(shown.chain(rest)).join(", "))
        }
        Layout::Struct(None, parts) => fields("", &[], parts, bytes),
        Layout::Struct(Some(adt), parts) => fields(adt.name, adt.fields, parts, bytes),
        Layout::Enum(adt, tag, variants) => {
            let index = scalar(*tag, bytes).bits() as usize;
            let variant = &adt.variants[index];
            fields(variant.name, variant.fields, &variants[index], bytes)
        }
    }
}

fn scalar(ty: Type, bytes: &[u8]) -> Scalar {
    let mut wide = [0; 16];
    let size = ty.bytes() as usize;
    wide[..size].copy_from_slice(&bytes[..size]);
    Scalar::new(ty, u128::from_le_bytes(wide))
}

fn fields(name: &str, names: &[&str], parts: &[Field], bytes: &[u8]) -> String {
    let values = parts.iter().map(|f| value(&f.layout, &bytes[f.offset..]));
    match names.first() {
        None if !name.is_empty() => name.into(),
        None | Some(&"0") => format!("{name}({})", Vec::from_iter(values).join(", ")),
        Some(_) => {
            let pairs = names.iter().zip(values).map(|(n, v)| format!("{n}: {v}"));
            format!("{name} {{ {} }}", Vec::from_iter(pairs).join(", "))
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Data, device};

    #[device]
    #[derive(Clone, Copy, Debug)]
    struct Probe {
        gain: f32,
        taps: [i16; 2],
        limit: (Option<u8>, Option<bool>),
    }

    #[test]
    fn a_value_is_shown_as_debug_shows_it() {
        let probe = Probe {
            gain: 2.0,
            taps: [-3, 4],
            limit: (None, Some(true)),
        };
        let mut bytes = [0; Probe::SIZE];
        probe.encode(&mut bytes);
        assert_eq!(super::value(&Probe::layout(), &bytes), format!("{probe:?}"));
    }
}
