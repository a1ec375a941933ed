//! Prints what lanes do together: atomics, shuffles and ballots.

use super::Printer;
use super::expression::{bitcast, holder, name};
use crate::{Atomic, Dialect, Memory, MemoryId, Type, Value};

impl Printer<'_> {
    /// The mask of a subgroup's lanes.
    pub(super) fn members(&self) -> String {
        format!("{:#x}u", u64::MAX >> (64 - self.subgroup))
    }

    pub(super) fn shuffle(&self, own: Value, lane: Value) -> String {
        let (ty, members) = (self.kernel.ty(own), self.members());
        let bits = bitcast(ty, ty.unsigned(), self.value(own));
        let lane = match self.subgroup {
            // The instruction itself takes the lane modulo 32.
            32 => self.value(lane),
            lanes => format!("{} & {}u", self.value(lane), lanes - 1),
        };
        let word = |bits: &str| format!("shuffle_word({members}, (u32){bits}, {lane})");
        let bits = match ty.bits() {
            64 => return self.halves(ty, word(&bits), word(&format!("({bits} >> 32)"))),
            _ => word(&bits),
        };
        bitcast(ty.unsigned(), ty, bits)
    }

    fn halves(&self, ty: Type, low: String, high: String) -> String {
        bitcast(Type::U64, ty, format!("(u64){high} << 32 | {low}"))
    }

    /// Prints an atomic, which defines `result`.
    pub(super) fn atomic(
        &mut self,
        result: Value,
        op: Atomic,
        (memory, index): (MemoryId, Value),
        operand: Value,
    ) {
        let ty = self.kernel.ty(result);
        // The type that the instruction works on: its bits, unless their meaning matters.
        let worked = match op {
            Atomic::Add if ty.is_float() => ty,
            Atomic::Min | Atomic::Max => ty,
            _ => ty.unsigned(),
        };
        let place = Place {
            address: format!("(m{} + {})", memory.index(), self.value(index)),
            space: self.space(memory),
            global: matches!(self.kernel.memory(memory), Memory::Buffer { .. }),
            ty: worked,
        };
        let convert = |value| {
            format!(
                "({}){}",
                name(worked),
                bitcast(ty, worked, self.value(value))
            )
        };
        let (old, operand) = (format!("a{}", result.index()), convert(operand));
        let cuda = self.dialect == Dialect::Cuda;
        let function = |function: &str, operands: &str| {
            format!("{old} = {};", place.call(self.dialect, function, operands))
        };
        let step = match op {
            Atomic::Load if cuda && place.global => place.ptx_load(&old),
            Atomic::Load => format!("{old} = *{};", place.volatile()),
            Atomic::Swap if !self.used[result.index()] => {
                return self.line(match cuda && place.global {
                    true => place.ptx_store(&operand),
                    false => format!("*{} = {operand};", place.volatile()),
                });
            }
            Atomic::Add if ty.is_float() && !cuda => match self.dialect {
                Dialect::OpenClPtx if place.global => place.ptx_float_add(&old, &operand),
                dialect => place.float_add_by_exchange(dialect, &old, &operand),
            },
            Atomic::Swap => function(if cuda { "Exch" } else { "xchg" }, &operand),
            Atomic::CompareExchange(expected) => {
                let operands = format!("{}, {operand}", convert(expected));
                function(if cuda { "CAS" } else { "cmpxchg" }, &operands)
            }
            _ => function(&format!("{op:?}"), &operand),
        };
        let declared = self.declare(name(worked), old.clone());
        self.line(format!("{declared} = 0; {step}"));
        if self.used[result.index()] {
            let result = self.declare(holder(ty), self.value(result));
            self.line(format!("{result} = {};", bitcast(worked, ty, old)));
        }
    }
}

/// The scalar that an atomic works on.
#[derive(Clone)]
struct Place {
    address: String,
    space: &'static str,
    global: bool,
    ty: Type,
}

impl Place {
    fn volatile(&self) -> String {
        format!(
            "(volatile {} {}*){}",
            self.space,
            name(self.ty),
            self.address
        )
    }

    fn call(&self, dialect: Dialect, function: &str, operands: &str) -> String {
        if dialect == Dialect::Cuda {
            return format!(
                "atomic{function}(({}*){}, {operands})",
                name(self.ty),
                self.address
            );
        }
        let family = if self.ty.bits() == 64 {
            "atom"
        } else {
            "atomic"
        };
        format!(
            "{family}_{}({}, {operands})",
            function.to_lowercase(),
            self.volatile()
        )
    }

    /// The letter by which inline PTX asks for a register of the type.
    fn constraint(&self) -> char {
        match self.ty {
            Type::F32 => 'f',
            Type::F64 => 'd',
            ty if ty.bits() == 64 => 'l',
            _ => 'r',
        }
    }

    fn ptx_load(&self, old: &str) -> String {
        let (ty, register, address) = (name(self.ty), self.constraint(), &self.address);
        format!(
            r#"asm volatile("ld." RELAXED ".{ty} %0, [%1];" : "={register}"({old}) : "l"{address} : "memory");"#
        )
    }

    fn ptx_store(&self, operand: &str) -> String {
        let (ty, register, address) = (name(self.ty), self.constraint(), &self.address);
        format!(
            r#"asm volatile("st." RELAXED ".{ty} [%0], %1;" :: "l"{address}, "{register}"({operand}) : "memory");"#
        )
    }

    fn ptx_float_add(&self, old: &str, operand: &str) -> String {
        let (ty, register, address) = (name(self.ty), self.constraint(), &self.address);
        format!(
            r#"asm volatile("atom.global.add.{ty} %0, [%1], %2;" : "={register}"({old}) : "l"((u64){address}), "{register}"({operand}) : "memory");"#
        )
    }

    fn float_add_by_exchange(&self, dialect: Dialect, old: &str, operand: &str) -> String {
        let bits = Self {
            ty: self.ty.unsigned(),
            ..self.clone()
        };
        let (word, first) = (name(bits.ty), bits.volatile());
        let float = bitcast(bits.ty, self.ty, "seen".into());
        let sum = bitcast(self.ty, bits.ty, format!("{old} + {operand}"));
        let exchange = bits.call(dialect, "cmpxchg", &format!("seen, {sum}"));
        format!(
            "for ({word} seen = *{first}, was;; seen = was) {{ {old} = {float}; was = {exchange}; if (was == seen) break; }}"
        )
    }
}
