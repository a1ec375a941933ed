//! The types in a random program.

use std::fmt::{self, Display, Formatter};

use fastrand::Rng;

#[derive(Clone, PartialEq)]
pub enum Ty {
    Int(Int),
    Float(u32),
    Bool,
    Option(Box<Ty>),
    Tuple(Box<Ty>, Box<Ty>),
    Array(Box<Ty>, usize),
    Pair(Box<Ty>, Box<Ty>),
    Either(Box<Ty>, Box<Ty>),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Int {
    pub signed: bool,
    /// The width, or 0 for a pointer's.
    width: u32,
}

pub const USIZE: Ty = Ty::Int(Int {
    signed: false,
    width: 0,
});
pub const U32: Ty = Ty::Int(Int {
    signed: false,
    width: 32,
});

impl Int {
    pub fn bits(self) -> u32 {
        if self.width == 0 { 64 } else { self.width }
    }
}

impl Ty {
    pub fn int(rng: &mut Rng) -> Self {
        Self::Int(Int {
            signed: rng.bool(),
            width: [8, 8, 16, 16, 32, 32, 32, 64, 64, 0, 0, 128][rng.usize(..12)],
        })
    }

    pub fn number(rng: &mut Rng) -> Self {
        match rng.u8(..8) {
            0 => Self::Float(32),
            1 => Self::Float(64),
            _ => Self::int(rng),
        }
    }

    pub fn any(rng: &mut Rng, depth: u32) -> Self {
        let inner = |rng: &mut Rng| Box::new(Self::any(rng, depth - 1));
        match rng.u8(..if depth == 0 { 7 } else { 13 }) {
            0..6 => Self::number(rng),
            6 => Self::Bool,
            7 => Self::Option(inner(rng)),
            8 => Self::Tuple(inner(rng), inner(rng)),
            9 => Self::Pair(inner(rng), inner(rng)),
            10 => Self::Either(inner(rng), inner(rng)),
            _ if depth == 1 && rng.u8(..6) == 0 => Self::Array(inner(rng), 131),
            _ => Self::Array(inner(rng), rng.usize(1..6)),
        }
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Int(Int { signed, width }) => {
                let sign = if *signed { 'i' } else { 'u' };
                match width {
                    0 => write!(f, "{sign}size"),
                    _ => write!(f, "{sign}{width}"),
                }
            }
            Self::Float(width) => write!(f, "f{width}"),
            Self::Bool => write!(f, "bool"),
            Self::Option(a) => write!(f, "Option<{a}>"),
            Self::Tuple(a, b) => write!(f, "({a}, {b})"),
            Self::Array(a, len) => write!(f, "[{a}; {len}]"),
            Self::Pair(a, b) => write!(f, "Pair<{a}, {b}>"),
            Self::Either(a, b) => write!(f, "Either<{a}, {b}>"),
        }
    }
}
