//! The algorithms by name, and the functions that a key or a height makes of them.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result, cryptonight, randomx};

/// One of the CryptoNight or RandomX algorithms. It is parsed from, and shown as, its name.
///
/// ```
/// let algorithm: sortie_pow::Algorithm = "rx/0".parse()?;
/// assert!(algorithm.takes_key());
/// # Ok::<(), sortie_pow::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Algorithm(usize);

/// An algorithm's parameters.
#[derive(Clone, Copy)]
pub(crate) enum Family {
    CryptoNight(&'static cryptonight::Variant),
    RandomX(&'static randomx::Variant),
}

impl Algorithm {
    /// Every algorithm.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..cryptonight::VARIANTS.len() + randomx::VARIANTS.len()).map(Self)
    }

    pub(crate) fn names() -> String {
        Vec::from_iter(Self::all().map(Self::name)).join(", ")
    }

    pub(crate) fn family(self) -> Family {
        match self.0.checked_sub(cryptonight::VARIANTS.len()) {
            None => Family::CryptoNight(&cryptonight::VARIANTS[self.0]),
            Some(index) => Family::RandomX(&randomx::VARIANTS[index]),
        }
    }

    /// Its name, such as `cn/r`.
    pub fn name(self) -> &'static str {
        match self.family() {
            Family::CryptoNight(variant) => variant.name,
            Family::RandomX(variant) => variant.name,
        }
    }

    /// Whether it needs a key, as RandomX does.
    pub fn takes_key(self) -> bool {
        matches!(self.family(), Family::RandomX(_))
    }

    /// Whether it needs a block's height, as `cn/r` does.
    pub fn takes_height(self) -> bool {
        matches!(self.family(), Family::CryptoNight(variant) if variant.takes_height())
    }

    /// Where the four bytes of the nonce start in a blob.
    pub fn nonce_offset(self) -> usize {
        match self.family() {
            Family::CryptoNight(_) => 39,
            Family::RandomX(variant) => variant.nonce_offset,
        }
    }
}

impl FromStr for Algorithm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let same = |known: &str| name.eq_ignore_ascii_case(known);
        let named = |one: &Self| same(one.name()) || (same("cn/msr") && one.name() == "cn/fast");
        Self::all()
            .find(named)
            .ok_or_else(|| Error::UnknownAlgorithm(name.into()))
    }
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// An algorithm, with its key or height if it takes one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub(crate) algorithm: Algorithm,
    pub(crate) key: Option<Vec<u8>>,
    pub(crate) height: Option<u64>,
}

impl Function {
    /// A function with no key or height yet.
    pub fn new(algorithm: Algorithm) -> Self {
        Self {
            algorithm,
            key: None,
            height: None,
        }
    }

    /// Sets the key. An algorithm that takes none ignores it.
    #[must_use]
    pub fn key(self, key: &[u8]) -> Self {
        Self {
            key: self.algorithm.takes_key().then(|| key.into()),
            ..self
        }
    }

    /// Sets the height. An algorithm that takes none ignores it.
    #[must_use]
    pub fn height(self, height: u64) -> Self {
        Self {
            height: self.algorithm.takes_height().then_some(height),
            ..self
        }
    }

    /// Whether it has all that it needs to hash this input.
    pub fn check(&self, input: &[u8]) -> Result<()> {
        let (algorithm, len) = (self.algorithm, input.len());
        match algorithm.family() {
            _ if algorithm.takes_key() && self.key.is_none() => Err(Error::MissingKey(algorithm)),
            _ if algorithm.takes_height() && self.height.is_none() => {
                Err(Error::MissingHeight(algorithm))
            }
            Family::CryptoNight(variant) if len < variant.least_input() => Err(Error::ShortInput {
                algorithm,
                least: variant.least_input(),
                len,
            }),
            _ => Ok(()),
        }
    }
}
