//! Hands a result to the host's program as an Arrow stream.
//!
//! SQL must not be able to name an address. So `sortie_arrow` leaves the batches with the calling
//! thread, and the program takes them from there with a C function.

use std::cell::UnsafeCell;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator};
use rusqlite::functions::Context;
use rusqlite::types::{ToSqlOutput, ValueRef};
use sortie_sql::Statement;

use crate::host::{Host, failure};

thread_local! {
    static WAITING: UnsafeCell<FFI_ArrowArrayStream> = FFI_ArrowArrayStream::empty().into();
}

/// Sets every parameter. As in Python's `execute`, names may be left over and positions may not.
fn bind(statement: &mut Statement, call: &Context) -> sortie_sql::Result<()> {
    let (pairs, wanted) = ((2..call.len()).step_by(2), statement.parameter_count());
    let is_position = |pair| call.get_raw(pair).as_i64().is_ok();
    if pairs.clone().all(is_position) && pairs.len() != wanted {
        return Err(rusqlite::Error::InvalidParameterCount(pairs.len(), wanted).into());
    }
    for index in 1..=wanted {
        let name = statement.parameter_name(index);
        let name = name.unwrap_or_else(|| format!("?{index}"));
        let keys = [ValueRef::Integer(index as i64), name[1..].into()];
        let pair = pairs
            .clone()
            .find(|&pair| keys.contains(&call.get_raw(pair)));
        let pair = pair.ok_or_else(|| failure(format!("no value was given for {name}")))?;
        statement.bind(index, ToSqlOutput::Borrowed(call.get_raw(pair + 1)))?;
    }
    Ok(())
}

/// `sortie_arrow(sql, offload, name, value, ..)`, where a name may be a position instead. Gives the
/// number of rows.
pub fn run(host: &Host, call: &Context) -> rusqlite::Result<i64> {
    if call.len() < 2 || call.len() % 2 == 1 {
        return Err(failure(
            "sortie_arrow takes a query, an offload, and pairs of a name and a value",
        ));
    }
    let batches = host.nest(|| {
        let sql = call.get::<String>(0)?;
        let mut statement = host.prepare(&sql, &call.get::<String>(1)?)?;
        bind(&mut statement, call)?;
        let rows = host.run(&mut statement)?;
        let (was_on_device, batches) = (rows.placement().is_device(), rows.into_arrow());
        // SAFETY: it is the host's, which is in an `Arc`.
        unsafe { host.keep(&sql, statement, was_on_device) };
        batches
    });
    crate::anchor::hold(host);
    let batches = batches?;
    let rows = batches.iter().map(RecordBatch::num_rows).sum::<usize>();
    let schema = batches[0].schema();
    let reader = RecordBatchIterator::new(batches.into_iter().map(Ok), schema);
    let stream = FFI_ArrowArrayStream::new(Box::new(reader));
    // SAFETY: only this thread uses it, and no reference to it lasts.
    WAITING.with(|waiting| drop(unsafe { waiting.get().replace(stream) }));
    Ok(rows as i64)
}

/// The address of an `ArrowArrayStream` with the result of this thread's last `sortie_arrow`. The
/// caller may move it out.
#[unsafe(no_mangle)]
pub extern "C" fn sortie_arrow_stream() -> usize {
    WAITING.with(|waiting| waiting.get().expose_provenance())
}
