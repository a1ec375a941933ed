//! Declares memories, and prints accesses to them.
//!
//! A WGSL array has one type of element, where a memory is bytes. So each binding, and each shared
//! memory, gets the element that suits all that is done to it, and other accesses are made of those.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::expression::words;
use super::printer::Printer;
use super::{Block, Features, Layout};
use crate::footprint::{Footprints, contains};
use crate::visit::walk;
use crate::{Atomic, Binary, Memory, MemoryId, Op, Program, Stmt, Type, Value};

/// An array that is indexed in bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Array {
    Block,
    Binding(u32),
    Shared(MemoryId),
}

impl Array {
    fn name(self) -> String {
        match self {
            Self::Block => "block.quad".into(),
            Self::Binding(binding) => format!("b{binding}"),
            Self::Shared(memory) => format!("m{}", memory.index()),
        }
    }
}

/// What an array is made of: an atomic integer, or so many words.
#[derive(Clone, Copy)]
struct Element {
    bytes: u32,
    atomic: bool,
}

impl Element {
    fn name(self) -> String {
        match (self.atomic, self.bytes) {
            (true, bytes) => format!("atomic<u{}>", 8 * bytes),
            (false, 4) => "u32".into(),
            (false, bytes) => format!("vec{}<u32>", bytes / 4),
        }
    }
}

/// The sizes of the accesses to an array, each a bit of its own.
#[derive(Default)]
struct Sizes {
    loads: u32,
    stores: u32,
    atomics: u32,
}

impl Sizes {
    fn element(&self, component_stores: bool) -> Element {
        // Bytes that share a word may belong to different lanes.
        let atomic = self.atomics != 0 || self.stores & 3 != 0;
        let widest = 1 << (self.loads | self.stores | 4).ilog2();
        let bytes = match atomic {
            true => 1 << (self.atomics | 4).ilog2(),
            false if component_stores => widest,
            false => 1 << (self.stores | widest).trailing_zeros(),
        };
        Element { bytes, atomic }
    }
}

/// Where the memories that are indexed in bytes lie.
pub(super) struct Arrays {
    /// For a buffer, also its number.
    homes: FxHashMap<MemoryId, (Array, Option<usize>)>,
    elements: BTreeMap<Array, Element>,
    /// The buffers from which a lane may read what another has written.
    pub passing: Vec<MemoryId>,
    block: Block,
}

impl Arrays {
    pub fn new(
        program: &Program,
        features: Features,
        layout: &Layout,
        footprints: &Footprints,
    ) -> Self {
        let kernel = &program.kernel;
        let mut homes = FxHashMap::default();
        for (number, memory) in program.buffers().enumerate() {
            homes.insert(
                memory,
                (Array::Binding(layout.bindings[number]), Some(number)),
            );
        }
        for memory in footprints.of(&kernel.body).touched {
            match kernel.memory(memory) {
                Memory::Arguments { .. } => homes.insert(memory, (Array::Block, None)),
                Memory::Shared { .. } => homes.insert(memory, (Array::Shared(memory), None)),
                _ => None,
            };
        }
        let mut sizes = BTreeMap::<Array, Sizes>::new();
        sizes.entry(Array::Block).or_default().loads = 16;
        let (mut read, mut written) = (FxHashSet::default(), FxHashSet::default());
        let called = footprints
            .called
            .iter()
            .map(|function| &kernel.functions[function.index()]);
        for body in called.chain([&kernel.body]) {
            walk(body, &mut |stmt| {
                let (Stmt::Let(value, _) | Stmt::Store(_, _, value)) = *stmt else {
                    return;
                };
                let Some(memory) = stmt.memory().filter(|memory| homes.contains_key(memory)) else {
                    return;
                };
                let sizes = sizes.entry(homes[&memory].0).or_default();
                let (sizes, reads, writes) = match stmt {
                    Stmt::Store(..) => (&mut sizes.stores, false, true),
                    Stmt::Let(_, Op::Atomic(..)) => (&mut sizes.atomics, true, true),
                    _ => (&mut sizes.loads, true, false),
                };
                *sizes |= kernel.ty(value).bytes();
                read.extend(reads.then_some(memory));
                written.extend(writes.then_some(memory));
            });
        }
        let passing = read
            .intersection(&written)
            .filter(|&&memory| memory != program.status);
        let mut passing = Vec::from_iter(passing.copied());
        // A subgroup's barrier orders no plain access on Vulkan.
        if program.lanes > 1 && contains(kernel, |stmt| *stmt == Stmt::SubgroupBarrier) {
            for memory in &passing {
                sizes.entry(homes[memory].0).or_default().atomics |= 4;
            }
        }
        passing.retain(|memory| homes[memory].1.is_some());
        let element = |(array, sizes): (Array, Sizes)| {
            let in_buffer = matches!(array, Array::Binding(_));
            (array, sizes.element(features.component_stores && in_buffer))
        };
        Self {
            homes,
            block: layout.block,
            elements: sizes.into_iter().map(element).collect(),
            passing,
        }
    }

    /// The word at a byte of the block.
    pub fn block_word(&self, at: usize) -> String {
        (self.place(Array::Block, Default::default(), Some(at as u32))).word(0, 4)
    }

    fn place(&self, array: Array, (base, offset): (String, u32), known: Option<u32>) -> Place {
        Place {
            array: array.name(),
            element: self.elements[&array],
            base,
            offset,
            known,
            in_fields: array == Array::Block && self.block == Block::Immediate,
        }
    }
}

/// A byte of an array.
struct Place {
    array: String,
    element: Element,
    /// A `u32` that is cheap to repeat, and a constant to add to it. Neighbouring places then share
    /// most of their arithmetic, which a driver does not see for itself.
    base: String,
    offset: u32,
    known: Option<u32>,
    /// Whether the elements are fields, since immediate data holds no array.
    in_fields: bool,
}

impl Place {
    /// The index of the stretch of `bytes` that holds the place's `word`th word.
    fn index(&self, word: u32, bytes: u32) -> String {
        let byte = format!("({} + {}u)", self.base, self.offset);
        match (self.known, 4 * word / bytes) {
            (Some(byte), _) => format!("{}u", (byte + 4 * word) / bytes),
            (None, 0) => format!("({byte} >> {}u)", bytes.ilog2()),
            (None, more) => format!("(({byte} >> {}u) + {more}u)", bytes.ilog2()),
        }
    }

    /// The element that holds the place's `word`th word.
    fn element(&self, word: u32) -> String {
        let index = self.index(word, self.element.bytes);
        match self.in_fields {
            true => format!("{}{}", self.array, index.trim_end_matches('u')),
            false => format!("{}[{index}]", self.array),
        }
    }

    /// The `word`th word of an access of `bytes`, in an array that is not atomic.
    fn word(&self, word: u32, bytes: u32) -> String {
        let (element, last) = (self.element(word), self.element.bytes / 4 - 1);
        match self.known {
            _ if last == 0 => element,
            Some(byte) => format!("{element}[{}]", (byte / 4 + word) & last),
            None if bytes >= self.element.bytes => format!("{element}[{}]", word & last),
            None => format!("{element}[{} & {last}u]", self.index(word, 4)),
        }
    }

    /// The bits before the place in its stretch of `bytes`.
    fn shift(&self, bytes: u32) -> String {
        let (base, last) = (&self.base, bytes - 1);
        format!("((({base} + {}u) & {last}u) << 3u)", self.offset & last)
    }

    /// The value of `bytes` at the place in an element or a word, `whole`, of `size` bytes.
    fn extract(&self, whole: &str, size: u32, bytes: u32) -> String {
        let mask = u32::MAX >> (32 - 8 * bytes);
        format!("(u32({whole} >> {}) & {mask}u)", self.shift(size))
    }

    /// A word moved to the place in an atomic element.
    fn moved(&self, word: &str) -> String {
        let bytes = self.element.bytes;
        format!("(u{}({word}) << {})", 8 * bytes, self.shift(bytes))
    }
}

impl Printer<'_> {
    pub(super) fn declare_memories(&mut self, layout: &Layout) {
        for (array, element) in self.arrays.elements.clone() {
            let (name, ty) = (array.name(), element.name());
            self.line(match array {
                Array::Block => {
                    let space = match layout.block {
                        Block::Immediate => "var<immediate>",
                        Block::Uniform => "@group(1) @binding(0) var<uniform>",
                        Block::Storage => "@group(1) @binding(0) var<storage>",
                    };
                    let len = self.program.block_bytes() / 16;
                    let fields = match layout.block {
                        Block::Immediate => {
                            String::from_iter((0..len).map(|nth| format!("quad{nth}: {ty}, ")))
                        }
                        _ => format!("quad: array<{ty}, {len}> "),
                    };
                    format!("struct Block {{ {fields}}}\n{space} block: Block;")
                }
                Array::Binding(binding) => {
                    let access = if layout.writable[binding as usize] {
                        "read_write"
                    } else {
                        "read"
                    };
                    format!(
                        "@group(0) @binding({binding}) var<storage, {access}> {name}: array<{ty}>;"
                    )
                }
                Array::Shared(memory) => {
                    let Memory::Shared { bytes } = *self.kernel.memory(memory) else {
                        continue;
                    };
                    let len = bytes.max(1).next_multiple_of(16) / element.bytes;
                    format!("var<workgroup> {name}: array<{ty}, {len}>;")
                }
            });
        }
        for memory in self.footprints.of(&self.kernel.body).touched {
            if let Memory::Private { ty, len } = *self.kernel.memory(memory) {
                let ty = match len {
                    0 | 1 => self.holder(ty).into(),
                    _ => format!("array<{}, {len}>", self.holder(ty)),
                };
                self.line(format!("var<private> m{}: {ty};", memory.index()));
            }
        }
    }

    /// An element of a memory, if that is private.
    fn private(&mut self, memory: MemoryId, index: Value) -> Option<String> {
        let Memory::Private { len, .. } = *self.kernel.memory(memory) else {
            return None;
        };
        let name = format!("m{}", memory.index());
        Some(match self.kernel.constant(index) {
            _ if len <= 1 => name,
            // WGSL refuses a constant index out of bounds, even where it is never reached.
            Some(index) => format!("{name}[{}]", index.bits().min(u128::from(len) - 1)),
            None => format!("{name}[{}]", self.value(index)),
        })
    }

    fn place(&mut self, memory: MemoryId, index: Value) -> Place {
        let (array, buffer) = self.arrays.homes[&memory];
        let byte = (self.value(index), 0);
        match (
            buffer,
            self.kernel.memory(memory),
            self.kernel.constant(index),
        ) {
            (Some(number), ..) => {
                let start = (self.arrays).block_word(self.program.offsets_at() + 4 * number);
                let start = self.bind(format!("start{number}"), &start);
                let (terms, offset) = self.sums.of(self.kernel, index);
                let terms = terms.iter().map(|term| format!(" + v{}", term.index()));
                let base = format!("({start}{})", String::from_iter(terms));
                self.arrays.place(array, (base, offset), None)
            }
            (_, &Memory::Arguments { bytes } | &Memory::Shared { bytes }, Some(index)) => {
                let index = Some(index.bits() as u32).filter(|&index| index < bytes);
                self.arrays.place(array, byte, index.or(Some(0)))
            }
            _ => self.arrays.place(array, byte, None),
        }
    }

    /// What a load gives, after the lines that it needs.
    pub(super) fn load(
        &mut self,
        result: Value,
        ty: Type,
        memory: MemoryId,
        index: Value,
    ) -> String {
        if let Some(element) = self.private(memory, index) {
            return element;
        }
        let place = self.place(memory, index);
        let (size, atomic, bytes) = (place.element.bytes, place.element.atomic, ty.bytes());
        if !atomic && bytes < size.max(8) {
            return self.join(ty, |word| match bytes {
                ..4 => place.extract(&place.word(0, bytes), 4, bytes),
                _ => place.word(word, bytes),
            });
        }
        let whole = |nth| format!("whole{}_{nth}", result.index());
        for nth in 0..bytes.div_ceil(size) {
            let element = place.element(nth * size / 4);
            let read = if atomic {
                format!("atomicLoad(&{element})")
            } else {
                element
            };
            self.line(format!("let {} = {read};", whole(nth)));
        }
        self.join(ty, |word| {
            match (whole(4 * word / size), word % (size / 4)) {
                (whole, _) if bytes < size => place.extract(&whole, size, bytes),
                (whole, word) if atomic || size == 4 => {
                    self.word(Type::unsigned_of(size), &whole, word)
                }
                (whole, word) => format!("{whole}[{word}]"),
            }
        })
    }

    pub(super) fn store(&mut self, memory: MemoryId, index: Value, value: Value) {
        let (ty, x) = (self.kernel.ty(value), self.value(value));
        if let Some(element) = self.private(memory, index) {
            return self.line(format!("{element} = {x};"));
        }
        let place = self.place(memory, index);
        let (size, atomic, bytes) = (place.element.bytes, place.element.atomic, ty.bytes());
        let word = |word| self.word(ty, &x, word);
        let whole = |first| match (place.element(first), size) {
            (element, _) if atomic => {
                let bits = self.join(Type::unsigned_of(size), |nth| word(first + nth));
                format!("atomicStore(&{element}, {bits});")
            }
            (element, 4) => format!("{element} = {};", word(first)),
            (element, _) => {
                let words = Vec::from_iter((first..first + size / 4).map(word));
                format!(
                    "{element} = {}({});",
                    place.element.name(),
                    words.join(", ")
                )
            }
        };
        let part = |nth| format!("{} = {};", place.word(nth, bytes), word(nth));
        let lines = match (bytes >= size, atomic) {
            (true, _) => Vec::from_iter((0..words(ty)).step_by(size as usize / 4).map(whole)),
            (false, false) => Vec::from_iter((0..words(ty)).map(part)),
            (false, true) => {
                let mask = place.moved(&format!("{}u", u32::MAX >> (32 - 8 * bytes)));
                let (element, bits) = (place.element(0), place.moved(&word(0)));
                vec![
                    format!("atomicAnd(&{element}, {bits} | ~{mask});"),
                    format!("atomicOr(&{element}, {bits});"),
                ]
            }
        };
        self.line(lines.join(" "));
    }

    /// What an atomic gives, after the lines that do it.
    pub(super) fn atomic(
        &mut self,
        result: Value,
        op: Atomic,
        (memory, index): (MemoryId, Value),
        operand: Value,
    ) -> String {
        let (ty, x) = (self.kernel.ty(operand), self.value(operand));
        if op == Atomic::Load {
            return self.load(result, ty, memory, index);
        }
        let place = self.place(memory, index);
        let (element, unsigned) = (place.element(0), ty.unsigned());
        let (size, old) = (place.element.bytes, format!("old{}", result.index()));
        let direct = match op {
            _ if ty.bytes() < size => None,
            Atomic::Swap => Some("Exchange".into()),
            Atomic::Min | Atomic::Max if ty.is_signed() => None,
            Atomic::CompareExchange(_) => None,
            _ => (!ty.is_float()).then(|| format!("{op:?}")),
        };
        if let Some(name) = direct {
            let bits = self.bitcast(ty, unsigned, &x);
            self.line(format!("let {old} = atomic{name}(&{element}, {bits});"));
            return self.bitcast(unsigned, ty, &old);
        }
        let is_part = ty.bytes() < size;
        let held = if is_part {
            place.extract(&old, size, 4)
        } else {
            old.clone()
        };
        let held = self.bitcast(unsigned, ty, &held);
        let mut first = format!("atomicLoad(&{element})");
        let new = match op {
            Atomic::Load | Atomic::Swap => x,
            Atomic::CompareExchange(expected) => {
                let expected = self.value(expected);
                if !is_part {
                    first.clone_from(&expected);
                }
                format!("select({held}, {x}, {held} == {expected})")
            }
            Atomic::Add => self.binary(Binary::Add, ty, [&held, &x], None),
            Atomic::Min => self.binary(Binary::Min, ty, [&held, &x], None),
            Atomic::Max => self.binary(Binary::Max, ty, [&held, &x], None),
            Atomic::And => self.binary(Binary::And, ty, [&held, &x], None),
            Atomic::Or => self.binary(Binary::Or, ty, [&held, &x], None),
            Atomic::Xor => self.binary(Binary::Xor, ty, [&held, &x], None),
        };
        let mut new = self.bitcast(ty, unsigned, &new);
        if is_part {
            new = format!(
                "({old} & ~{}) | {}",
                place.moved("0xffffffffu"),
                place.moved(&new)
            );
        }
        let guessed = matches!(op, Atomic::CompareExchange(_)) && !is_part;
        let needless = if guessed {
            format!("{old} != {first}")
        } else {
            format!("next == {old}")
        };
        self.line(format!("var {old} = {first};"));
        self.line(format!(
            "loop {{ let next = {new}; if {needless} {{ break; }}"
        ));
        self.line(format!(
            "  let tried = atomicCompareExchangeWeak(&{element}, {old}, next);"
        ));
        self.line(format!(
            "  {old} = tried.old_value; if tried.exchanged {{ break; }} }}"
        ));
        held
    }
}
