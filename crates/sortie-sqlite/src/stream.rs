//! Hands a result to the host's program as an Arrow stream.
//!
//! SQL must not be able to name an address. So `sortie_arrow` leaves the batches with the calling
//! thread, and the program takes them from there with a C function.

use std::cell::Cell;
use std::ffi::c_void;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator};
use rusqlite::functions::Context;
use rusqlite::types::{ToSqlOutput, ValueRef};

use crate::{Host, failure};

thread_local! {
    static WAITING: Cell<Vec<RecordBatch>> = const { Cell::new(Vec::new()) };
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
        let mut statement = host.prepare(&call.get::<String>(0)?, &call.get::<String>(1)?)?;
        let (given, wanted) = (call.len() / 2 - 1, statement.parameter_count());
        if given != wanted {
            return Err(rusqlite::Error::InvalidParameterCount(given, wanted).into());
        }
        for pair in (2..call.len()).step_by(2) {
            let is_named = |index: &usize| {
                let name = statement.parameter_name(*index);
                name.is_some_and(|name| call.get_raw(pair) == ValueRef::from(&name[1..]))
            };
            let position = call
                .get_raw(pair)
                .as_i64()
                .ok()
                .and_then(|position| position.try_into().ok());
            let index = position.or((1..=wanted).find(is_named));
            let index = index.ok_or_else(|| failure("the query has no parameter of that name"))?;
            statement.bind(index, ToSqlOutput::Borrowed(call.get_raw(pair + 1)))?;
        }
        host.run(&mut statement)?.into_arrow()
    });
    crate::anchor::hold(host);
    let batches = batches?;
    let rows = batches.iter().map(RecordBatch::num_rows).sum::<usize>();
    WAITING.set(batches);
    Ok(rows as i64)
}

/// Moves the result of this thread's last `sortie_arrow` into an `ArrowArrayStream`, and says
/// whether there was one.
///
/// # Safety
///
/// `stream` must point to room for such a structure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sortie_take_arrow(stream: *mut c_void) -> bool {
    let batches = WAITING.take();
    let Some(schema) = batches.first().map(RecordBatch::schema) else {
        return false;
    };
    let reader = RecordBatchIterator::new(batches.into_iter().map(Ok), schema);
    // SAFETY: the caller's promise is the same.
    unsafe {
        stream
            .cast::<FFI_ArrowArrayStream>()
            .write(FFI_ArrowArrayStream::new(Box::new(reader)))
    };
    true
}
