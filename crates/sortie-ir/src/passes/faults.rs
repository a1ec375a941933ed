//! Turns faults and prints into writes to the status buffer, as [`crate::status`] lays it out.

use super::compose::{Compose, alias};
use super::launch::Launch;
use crate::program::header;
use crate::status::{
    CLAIM, CURSOR, FAILED, LOG, MAX_OPERANDS, PAYLOAD_BITS, PIECES, RECORDS, SKIPPED, message_head,
};
use crate::{
    Atomic, Binary, Builder, Builtin, Error, Function, Kernel, MemoryId, Op, Stmt, Type, Unary,
    Value,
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
pub(super) fn make_explicit(kernel: &mut Kernel, launch: &Launch) -> Reports {
    let (mut words, mut can_print) = (0, false);
    kernel.walk(|stmt| match stmt {
        Stmt::Fault(_, message) => words = words.max(message.len()),
        Stmt::Print(..) => can_print = true,
        _ => {}
    });
    let mut recorder = None;
    Builder::rebuild(kernel, |builder, body, function| {
        if function.is_none() {
            recorder = (words > 0).then(|| Recorder::new(builder, launch.status, words));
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
        (Stmt::Print(_, message), _) => print(builder, launch.status, &message),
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
        record_words: 1 + PIECES * words as u32,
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
    fn new(builder: &mut Builder, status: MemoryId, words: usize) -> Self {
        let (record, item) = (builder.cell(Type::U32), builder.cell(Type::U64));
        let message: Vec<_> = (0..words).map(|_| builder.cell(Type::U64)).collect();
        builder.open();
        builder.block(|builder, end| {
            let record = builder.load_at(Type::U32, record, 0);
            let item = builder.load_at(Type::U64, item, 0);
            let item = builder.with(Binary::Min, item, u64::MAX >> PAYLOAD_BITS);
            let item = builder.with(Binary::Shl, item, PAYLOAD_BITS.into());
            let claim = builder.with(Binary::Or, item, CLAIM);
            let claim = builder.unary(Unary::Not, claim);
            // Looking first spares millions of faulting lanes a queue at one word.
            for step in [Atomic::Load, Atomic::Max] {
                let held = builder.op(Op::Atomic(step, status, record, claim));
                let beaten = builder.binary(Binary::Le, claim, held);
                builder.when(beaten, |builder| builder.push(Stmt::Break(end)));
            }
            set_failed(builder, status);
            let mut index = record;
            for &cell in &message {
                let word = builder.load_at(Type::U64, cell, 0);
                for piece in 0..PIECES {
                    let payload = builder.with(Binary::Shr, word, (piece * PAYLOAD_BITS).into());
                    let payload = builder.with(Binary::And, payload, (1 << PAYLOAD_BITS) - 1);
                    let entry = builder.binary(Binary::Or, item, payload);
                    let entry = builder.unary(Unary::Not, entry);
                    index = builder.with(Binary::Add, index, 8);
                    builder.op(Op::Atomic(Atomic::Max, status, index, entry));
                }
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

fn set_failed(builder: &mut Builder, status: MemoryId) {
    let (index, one) = (builder.constant(FAILED as u32 * 8), builder.constant(1_u32));
    builder.op(Op::Atomic(Atomic::Swap, status, index, one));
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

fn print(builder: &mut Builder, status: MemoryId, message: &[Value]) {
    let cursor = builder.constant(CURSOR as u32 * 8);
    let len = builder.constant(message.len());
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
}
