//! Turns faults and prints into writes to the status buffer, as [`crate::status`] lays it out.

use super::compose::{Compose, alias};
use super::launch::Launch;
use crate::program::header;
use crate::status::{
    CLAIM, CURSOR, FAILED, LOG, MAX_OPERANDS, PAYLOAD_BITS, PIECES, RECORDS, SKIPPED, TICKETED,
    message_head,
};
use crate::{
    Atomic, Binary, Builder, Builtin, Error, Function, Kernel, Label, MemoryId, Op, Stmt, Type,
    Unary, Value,
};

/// Makes the operands of each fault and print the words of its message, but for their width: the
/// head comes first, and an operand of 128 bits becomes two.
pub(crate) fn compose_messages(kernel: &mut Kernel) -> Result<(), Error> {
    let mut most = 0;
    Builder::rewrite(kernel, |builder, mut stmt| {
        if let Stmt::Fault(site, operands) | Stmt::Print(site, operands) = &mut stmt {
            most = most.max(operands.len());
            let wide = operands.iter().map(|&value| builder.ty(value).bits() > 64);
            let head = message_head(*site, wide);
            let mut words = vec![builder.constant(head)];
            for &value in operands.iter() {
                if builder.ty(value).bits() > 64 {
                    let high = builder.with(Binary::Shr, value, 64);
                    words.extend([value, high].map(|half| builder.cast(Type::U64, half)));
                } else {
                    words.push(value);
                }
            }
            *operands = words;
        }
        builder.push(stmt);
    });
    if most > MAX_OPERANDS {
        return Err(Error::Refused(format!(
            "a message has {most} values, and may have {MAX_OPERANDS} at most"
        )));
    }
    Ok(())
}

/// What a kernel needs of the status buffer.
pub(crate) struct Reports {
    /// The function that records a fault, if there can be one. It is seldom called.
    pub recorder: Option<Function>,
    pub record_words: u32,
    pub can_print: bool,
}

/// Leaves no print, blame or [`Builtin::Abandoned`], and only faults that have no operands: each
/// ends its lane and does nothing more.
pub(super) fn make_explicit(kernel: &mut Kernel, launch: &Launch, atomics64: bool) -> Reports {
    let (mut words, mut can_print) = (0, false);
    kernel.walk(|stmt| match stmt {
        Stmt::Fault(_, message) => words = words.max(message.len()),
        Stmt::Print(..) => can_print = true,
        _ => {}
    });
    let mut recorder = None;
    Builder::rebuild(kernel, |builder, body, function| {
        if function.is_none() {
            recorder = (words > 0).then(|| Recorder::new(builder, launch.status, words, atomics64));
            skip_after_failure(builder, launch);
        }
        body.into_iter().for_each(|stmt| builder.push(stmt));
    });
    Builder::rewrite(kernel, |builder, stmt| match (stmt, &recorder) {
        (Stmt::Fault(_, message), Some(recorder)) if !message.is_empty() => {
            recorder.call(builder, launch, &message);
            builder.stop();
        }
        (Stmt::Blame(item), Some(recorder)) => builder.store_at(recorder.item, 0, item),
        (Stmt::Blame(_), None) => {}
        (Stmt::Print(_, message), _) => print(builder, launch.status, &message, atomics64),
        (Stmt::Let(value, Op::Builtin(Builtin::Abandoned)), _) => {
            let known = if recorder.is_some() {
                let record = launch.record(builder);
                let claim = builder.atomic_load(Type::U32, launch.status, record);
                builder.with(Binary::Ne, claim, 0)
            } else {
                builder.constant(false)
            };
            alias(builder, value, known);
        }
        (stmt, _) => builder.push(stmt),
    });
    Reports {
        recorder: recorder.as_ref().map(|recorder| recorder.function),
        record_words: match atomics64 {
            true => 1 + PIECES * words as u32,
            false => 2 + PIECES * (1 + words as u32),
        },
        can_print,
    }
}

/// The function that writes a record, and the cells that hold its arguments.
struct Recorder {
    function: Function,
    record: MemoryId,
    item: MemoryId,
    message: Vec<MemoryId>,
}

impl Recorder {
    fn new(builder: &mut Builder, status: MemoryId, words: usize, atomics64: bool) -> Self {
        let (record, item) = (builder.cell(Type::U32), builder.cell(Type::U64));
        let message: Vec<_> = (0..words).map(|_| builder.cell(Type::U64)).collect();
        builder.open();
        builder.block(|builder, end| {
            let record = builder.load_at(Type::U32, record, 0);
            let item = builder.load_at(Type::U64, item, 0);
            let message = message
                .iter()
                .map(|&cell| builder.load_at(Type::U64, cell, 0));
            let message = Vec::from_iter(message);
            let writer = Writer {
                status,
                record,
                end,
            };
            match atomics64 {
                true => writer.with_items(builder, item, &message),
                false => writer.with_tickets(builder, item, &message),
            }
        });
        let body = builder.close();
        Self {
            function: builder.function(body),
            record,
            item,
            message,
        }
    }

    fn call(&self, builder: &mut Builder, launch: &Launch, message: &[Value]) {
        let record = launch.record(builder);
        builder.store_at(self.record, 0, record);
        for (&cell, &value) in self.message.iter().zip(message) {
            let word = builder.bits(Type::U64, value);
            builder.store_at(cell, 0, word);
        }
        builder.push(Stmt::Call(self.function));
    }
}

/// Writes the record at a byte of the status buffer, or jumps to `end` if a lower item has.
struct Writer {
    status: MemoryId,
    record: Value,
    end: Label,
}

impl Writer {
    fn atomic(&self, builder: &mut Builder, op: Atomic, offset: u64, operand: Value) -> Value {
        let index = builder.with(Binary::Add, self.record, offset);
        builder.op(Op::Atomic(op, self.status, index, operand))
    }

    fn leave_if(&self, builder: &mut Builder, condition: Value) {
        builder.when(condition, |builder| builder.push(Stmt::Break(self.end)));
    }

    fn claim(&self, builder: &mut Builder, offset: u64, claim: Value) {
        // Looking first spares millions of faulting lanes a queue at one word.
        for step in [Atomic::Load, Atomic::Max] {
            let held = self.atomic(builder, step, offset, claim);
            let beaten = builder.binary(Binary::Le, claim, held);
            self.leave_if(builder, beaten);
        }
        let (index, one) = (builder.constant(FAILED as u32 * 8), builder.constant(1_u32));
        builder.op(Op::Atomic(Atomic::Swap, self.status, index, one));
    }

    /// Raises the entries from `offset` on, each to what `entry` makes of the next `bits` of `words`.
    fn spell(
        &self,
        builder: &mut Builder,
        (mut offset, bits): (u64, u32),
        words: &[Value],
        entry: impl Fn(&mut Builder, Value) -> Value,
    ) {
        for &word in words {
            for shift in (0..64).step_by(bits as usize) {
                let payload = builder.with(Binary::Shr, word, shift);
                let payload = builder.with(Binary::And, payload, (1 << bits) - 1);
                let entry = entry(builder, payload);
                self.atomic(builder, Atomic::Max, offset, entry);
                offset += u64::from(builder.ty(entry).bytes());
            }
        }
    }

    fn with_items(&self, builder: &mut Builder, item: Value, message: &[Value]) {
        let item = builder.with(Binary::Min, item, u64::MAX >> PAYLOAD_BITS);
        let item = builder.with(Binary::Shl, item, PAYLOAD_BITS.into());
        let entry = |builder: &mut Builder, payload| {
            let entry = builder.binary(Binary::Or, item, payload);
            builder.unary(Unary::Not, entry)
        };
        let claim = builder.constant(CLAIM);
        let claim = entry(builder, claim);
        self.claim(builder, 0, claim);
        self.spell(builder, (8, PAYLOAD_BITS), message, entry);
    }

    fn with_tickets(&self, builder: &mut Builder, item: Value, message: &[Value]) {
        // Items from 2^31 on share a rank with their neighbours, so that all fit in a word.
        let coarse = builder.with(Binary::Shr, item, 16);
        let coarse = builder.with(Binary::Add, coarse, 1 << 31);
        let rank = builder.binary(Binary::Min, item, coarse);
        let rank = builder.with(Binary::Min, rank, u64::from(u32::MAX - 1));
        let rank = builder.cast(Type::U32, rank);
        let claim = builder.unary(Unary::Not, rank);
        self.claim(builder, 8, claim);
        let (one, mark) = (builder.constant(1_u32), builder.constant(TICKETED as u32));
        self.atomic(builder, Atomic::Swap, 0, mark);
        let ticket = self.atomic(builder, Atomic::Add, 12, one);
        // This branch also keeps the second look at the claim behind the drawing of the ticket.
        let none_left = builder.with(Binary::Eq, ticket, u32::MAX.into());
        self.leave_if(builder, none_left);
        let held = self.atomic(builder, Atomic::Max, 8, claim);
        let beaten = builder.binary(Binary::Ne, held, claim);
        self.leave_if(builder, beaten);
        let ticket = builder.with(Binary::Shl, ticket, 8);
        let words = [&[item], message].concat();
        self.spell(builder, (16, 8), &words, |builder, byte| {
            let byte = builder.cast(Type::U32, byte);
            builder.binary(Binary::Or, ticket, byte)
        });
    }
}

/// Stops every lane if a launch that this one depends on has failed. Where it depends on none that
/// could, no memory is read.
fn skip_after_failure(builder: &mut Builder, launch: &Launch) {
    if launch.buffers == 0 {
        return;
    }
    let first = builder.load_at(Type::U32, launch.block, header::AFTER);
    let depends = builder.with(Binary::Ne, first, 0);
    builder.when(depends, |builder| {
        let mut claims = builder.constant(0_u32);
        for slot in 0..launch.buffers {
            // An empty slot looks again at the first's record, so that the loads need no branches.
            let word = builder.load_at(Type::U32, launch.block, header::AFTER + 4 * slot);
            let used = builder.with(Binary::Ne, word, 0);
            let word = builder.op(Op::Select(used, word, first));
            let index = builder.with(Binary::Mul, word, 8);
            let claim = builder.op(Op::Load(Type::U32, launch.status, index));
            claims = builder.binary(Binary::Or, claims, claim);
        }
        let failed = builder.with(Binary::Ne, claims, 0);
        builder.when(failed, |builder| {
            let (record, skipped) = (launch.record(builder), builder.constant(SKIPPED));
            builder.push(Stmt::Store(launch.status, record, skipped));
            builder.stop();
        });
    });
}

fn print(builder: &mut Builder, status: MemoryId, message: &[Value], atomics64: bool) {
    let ty = if atomics64 { Type::U64 } else { Type::U32 };
    let cursor = builder.constant(CURSOR as u32 * 8);
    let len = builder.number(ty, message.len() as u64);
    // A short cursor must stop before it wraps.
    let asked = builder.atomic_load(ty, status, cursor);
    let is_open = builder.with(Binary::Le, asked, (RECORDS - LOG) as u64);
    builder.when(is_open, |builder| {
        let start = builder.op(Op::Atomic(Atomic::Add, status, cursor, len));
        let fits = builder.with(Binary::Le, start, (RECORDS - LOG - message.len()) as u64);
        builder.when(fits, |builder| {
            for (word, &value) in (LOG as u64..).zip(message) {
                let word = builder.with(Binary::Add, start, word);
                let index = builder.with(Binary::Mul, word, 8);
                let bits = builder.bits(Type::U64, value);
                builder.push(Stmt::Store(status, index, bits));
            }
        });
    });
}
