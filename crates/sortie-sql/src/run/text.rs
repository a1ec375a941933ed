//! Brings codes into one dictionary, and into the order of a collation.

use std::sync::Arc;

use super::Run;
use super::term::Term;
use crate::Result;
use crate::error::decline;
use crate::kernel::{Array, Node, Texts};
use crate::load::{Dictionary, Strings};
use crate::store::Key;
use crate::value::{Collation, Value};

/// From this size on, a dictionary is searched on the device.
const LARGE: usize = 1 << 12;

/// The order of a dictionary's strings. Those that a collation takes as equal share a rank.
pub(super) struct Ranking {
    dictionary: Arc<Dictionary>,
    collation: Collation,
    /// The rank of each code and a code of each rank, unless they are the same.
    lists: Option<(Array, Vec<u32>)>,
}

impl Ranking {
    pub fn len(&self) -> usize {
        self.lists
            .as_ref()
            .map_or(self.dictionary.len(), |lists| lists.1.len())
    }

    pub fn rank(&self, code: &Node) -> Node {
        match &self.lists {
            Some((ranks, _)) => Node::read_index(ranks, code, self.len()),
            None => code.clone(),
        }
    }

    /// The rank of a value, if it is one of the strings.
    pub fn find(&self, value: &Value) -> Option<usize> {
        let (kind, bytes) = match value {
            Value::Text(text) => (Strings::TEXT, text),
            Value::Blob(blob) => (Strings::BLOB, blob),
            _ => return None,
        };
        let (start, end) = self.bounds(&[&[kind], &bytes[..]].concat());
        (start < end).then_some(start)
    }

    /// The first rank that is not below a string, and the first that is above it.
    pub fn bounds(&self, string: &[u8]) -> (usize, usize) {
        let order = |rank: usize| {
            let code = self
                .lists
                .as_ref()
                .map_or(rank, |lists| lists.1[rank] as usize);
            Strings::compare(self.dictionary.strings.get(code), string, self.collation)
        };
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if order(middle).is_lt() {
                (middle + 1, high)
            } else {
                (low, middle)
            };
        }
        (
            low,
            low + usize::from(low < self.len() && order(low).is_eq()),
        )
    }
}

impl Run<'_> {
    pub(super) fn constant(&mut self, value: Value) -> Term {
        let always = Node::flag(true);
        let (kind, bytes) = match &value {
            Value::Null => return Term::null(),
            Value::Text(text) => (Strings::TEXT, text),
            Value::Blob(blob) => (Strings::BLOB, blob),
            &Value::Integer(integer) => {
                return Term {
                    constant: Some(value),
                    ..Term::number(Node::integer(integer))
                };
            }
            &Value::Real(bits) => {
                return Term {
                    constant: Some(value),
                    ..Term::real(&always, Node::real(f64::from_bits(bits)))
                };
            }
        };
        // Kept, so that what is made from its dictionary is found again.
        let key = Key::Constant(value.clone());
        let dictionary = self.store.get(&key).unwrap_or_else(|| {
            let mut strings = Strings::default();
            strings.push(kind, bytes);
            self.store
                .keep(key, bytes.len(), Dictionary::new(strings, true))
        });
        Term {
            constant: Some(value),
            ..Term::bytes(&always, Node::fixed(0), Some(dictionary))
        }
    }

    /// Gives some terms one dictionary, if any has one.
    pub(super) fn unify(&mut self, terms: &mut [Term]) -> Result<Option<Arc<Dictionary>>> {
        let mut parts = Vec::<Arc<Dictionary>>::new();
        for dictionary in terms
            .iter()
            .filter(|term| term.may_be_bytes())
            .flat_map(|term| &term.dictionary)
        {
            if parts.iter().all(|part| part.id != dictionary.id) {
                parts.push(dictionary.clone());
            }
        }
        if parts.len() < 2 {
            return Ok(parts.pop());
        }
        if parts.iter().map(|part| part.len()).sum::<usize>() > u32::MAX as usize {
            return decline("it has too many strings");
        }
        let key = Key::Union(parts.iter().map(|part| part.id).collect());
        let union = self.store.get(&key).unwrap_or_else(|| {
            let strings = Strings::concat(&Vec::from_iter(parts.iter().map(|part| &part.strings)));
            let union = Dictionary::new(strings, false);
            self.store.keep(key, union.strings.size(), union)
        });
        for term in terms.iter_mut().filter(|term| term.may_be_bytes()) {
            let own = term.dictionary.replace(union.clone()).map(|own| own.id);
            let before = parts.iter().take_while(|part| Some(part.id) != own);
            term.code = term.code.offset(before.map(|part| part.len() as i64).sum());
            term.constant = None;
        }
        Ok(Some(union))
    }

    /// A ranking that takes no sorting.
    pub(super) fn ready_ranking(
        &mut self,
        dictionary: &Arc<Dictionary>,
        collation: Collation,
    ) -> Option<Arc<Ranking>> {
        if dictionary.sorted && collation == Collation::Binary {
            let dictionary = dictionary.clone();
            return Some(Arc::new(Ranking {
                dictionary,
                collation,
                lists: None,
            }));
        }
        self.store.get(&Key::Ranking(dictionary.id, collation))
    }

    pub(super) fn ranking(
        &mut self,
        dictionary: &Arc<Dictionary>,
        collation: Collation,
    ) -> Result<Arc<Ranking>> {
        if collation == Collation::Custom {
            return decline("it uses a collation that is not SQLite's own");
        }
        if let Some(ready) = self.ready_ranking(dictionary, collation) {
            return Ok(ready);
        }
        let strings = &dictionary.strings;
        let (mut ranks, mut codes) = (vec![0_u32; strings.len()], Vec::new());
        for (code, is_new) in strings.order(collation) {
            codes.extend(is_new.then_some(code));
            ranks[code as usize] = codes.len() as u32 - 1;
        }
        let ranking = Ranking {
            dictionary: dictionary.clone(),
            collation,
            lists: Some((self.device.upload(&ranks)?.into(), codes)),
        };
        Ok(self.store.keep(
            Key::Ranking(dictionary.id, collation),
            8 * ranks.len(),
            ranking,
        ))
    }

    /// A dictionary's strings on the device, if it is large and they fit.
    pub(super) fn texts(&mut self, dictionary: &Dictionary) -> Result<Option<Arc<Texts>>> {
        let key = Key::Texts(dictionary.id);
        let known = self.store.get(&key);
        if known.is_some()
            || dictionary.len() < LARGE
            || dictionary.strings.size() > self.store.room()
        {
            return Ok(known);
        }
        self.store.make_room(dictionary.strings.size());
        let texts = Texts::new(&self.device, &dictionary.strings)?;
        Ok(Some(self.store.keep(key, dictionary.strings.size(), texts)))
    }
}
