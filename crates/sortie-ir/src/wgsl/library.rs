//! Adds to a module the functions that it calls, from the WGSL files beside this one.
//!
//! A paragraph there is one function. One whose name ends in `_F` serves both float types: `F` is
//! the type, `U` the unsigned integer of its size, and other names in capitals are constants.

use std::collections::BTreeSet;
use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, LOG10_E};

use super::Features;

const FILES: [&str; 4] = [
    include_str!("integer.wgsl"),
    include_str!("float.wgsl"),
    include_str!("subnormal.wgsl"),
    include_str!("math.wgsl"),
];

/// Numbers as sums of three parts, each of which is what the ones before it leave.
const PRECISE: [(&str, [f64; 3]); 5] = [
    (
        "HALF_PI",
        [FRAC_PI_2, 6.123233995736766e-17, -1.4973849048591698e-33],
    ),
    (
        "LN_2",
        [LN_2, 2.3190468138462996e-17, 5.707708438416212e-34],
    ),
    (
        "LOG2_E",
        [LOG2_E, 2.0355273740931033e-17, -1.0614659956117258e-33],
    ),
    (
        "LOG10_E",
        [LOG10_E, 1.098319650216765e-17, 3.717181233110959e-34],
    ),
    (
        "TWO_THIRDS",
        [2.0 / 3.0, 3.700743415417188e-17, 2.0543252740130515e-33],
    ),
];

fn is_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// A whole module.
pub(super) fn link(mut text: String, features: Features) -> String {
    let (mut seen, mut scanned) = (BTreeSet::new(), 0);
    while scanned < text.len() {
        let calls = text[scanned..]
            .split('(')
            .filter_map(|before| before.rsplit(|c| !is_name(c)).next());
        let new = calls.filter(|&name| name.contains('_') && !seen.contains(name));
        let new = BTreeSet::from_iter(new.map(str::to_owned));
        scanned = text.len();
        text.extend(new.iter().filter_map(|name| function(name, features)));
        seen.extend(new);
    }
    let has_f64 = text.split(|c| !is_name(c)).any(|word| {
        word == "f64"
            || word
                .strip_suffix("lf")
                .is_some_and(|rest| rest.ends_with(|c: char| c.is_ascii_digit()))
    });
    let enable = if has_f64 { "enable wgpu_f64;\n\n" } else { "" };
    enable.to_owned() + &text
}

fn function(name: &str, features: Features) -> Option<String> {
    let find = |name: &str| {
        let mut paragraphs = FILES.iter().flat_map(|file| file.split("\n\n"));
        let head = format!("fn {name}(");
        paragraphs.find_map(|paragraph| Some(&paragraph[paragraph.find(&head)?..]))
    };
    if let Some(text) = find(name) {
        return Some(format!("\n{}\n", text.trim_end()));
    }
    let (stem, bits) = name.rsplit_once("_f")?;
    let float = Float {
        bits: bits.parse().ok()?,
        fused: features.fused,
        mends: features.mends_subnormals,
    };
    let series = series(stem, float.bits);
    let mut rest = series
        .as_deref()
        .or_else(|| find(&format!("{stem}_F")))?
        .trim_end();
    let mut text = String::from("\n");
    while !rest.is_empty() {
        let (word, after) = rest.split_at(rest.find(|c| !is_name(c)).unwrap_or(rest.len()).max(1));
        text += float.expand(word).as_deref().unwrap_or(word);
        rest = after;
    }
    Some(text + "\n")
}

/// The float type that a function is made for.
struct Float {
    bits: u32,
    fused: bool,
    mends: bool,
}

impl Float {
    fn expand(&self, word: &str) -> Option<String> {
        let bits = self.bits;
        let (fraction, bias) = if bits == 32 {
            (23, 127_u64)
        } else {
            (52, 1023)
        };
        let unsigned = |number: u64| format!("{number:#x}{}", if bits == 32 { "u" } else { "lu" });
        let power = |exponent: i32| format!("f{bits}({:e})", 2_f64.powi(exponent));
        Some(match word {
            "F" => format!("f{bits}"),
            "U" => format!("u{bits}"),
            "BITS" => format!("{bits}u"),
            "FRACTION" => format!("{fraction}u"),
            "BIAS" => bias.to_string(),
            "FUSED" => self.fused.to_string(),
            // NVIDIA changes a sign that it can see by an addition, which flushes a subnormal.
            "SIGN" if self.mends => format!("({} >> zero)", unsigned(1 << (bits - 1))),
            "SIGN" => unsigned(1 << (bits - 1)),
            "LEAST_NORMAL" => unsigned(1 << fraction),
            "ONE" => unsigned(bias << fraction),
            "INFINITY" => unsigned((2 * bias + 1) << fraction),
            "NAN" => unsigned((4 * bias + 3) << (fraction - 1)),
            "SMALL" => power(-(bias as i32) / 3),
            "LARGE" => power(bias as i32 / 3),
            "ROOT_EPSILON" => power(-(fraction / 2 + 2)),
            _ => match word.strip_suffix("_F") {
                Some(stem) => format!("{stem}_f{bits}"),
                None => format!("f{bits}({:e})", self.precise(word)?),
            },
        })
    }

    /// A part of one of [`PRECISE`], in this type.
    fn precise(&self, word: &str) -> Option<f64> {
        let mut numbers = PRECISE.iter();
        let (part, mut left) =
            numbers.find_map(|(name, parts)| Some((word.strip_prefix(name)?, *parts)))?;
        let mut taken = 0.0;
        for _ in 0..=["", "_LOW", "_LOWEST"]
            .iter()
            .position(|name| *name == part)?
        {
            left[0] -= taken;
            if left[0] == 0.0 {
                left = [left[1], left[2], 0.0];
            }
            taken = if self.bits == 32 {
                f64::from((left[0] + left[1]) as f32)
            } else {
                left[0]
            };
        }
        Some(taken)
    }
}

/// A function that sums the tail of a Taylor series, as far as a float of `bits` can tell.
fn series(name: &str, bits: u32) -> Option<String> {
    fn inverse_factorial(n: i32) -> f64 {
        (1..=n).map(f64::from).product::<f64>().recip()
    }
    let (terms, size): ([i32; 2], fn(i32) -> f64) = match name {
        "exp_series" => ([7, 12], |n| inverse_factorial(n + 2)),
        "sin_series" => ([4, 8], |n| inverse_factorial(2 * n + 3)),
        "cos_series" => ([5, 8], |n| inverse_factorial(2 * n + 2)),
        "ln_series" => ([5, 11], |n| 2.0 / f64::from(2 * n + 5)),
        "atan_series" => ([9, 21], |n| 1.0 / f64::from(2 * n + 3)),
        _ => return None,
    };
    let mut sizes = (0..terms[bits as usize / 64]).rev().map(size);
    let last = format!("F({:e})", sizes.next()?);
    let sum = sizes.fold(last, |sum, size| format!("fma({sum}, x, F({size:e}))"));
    Some(format!("fn {name}_F(x: F) -> F {{\n  return {sum};\n}}"))
}
