//! The timeline that `SORTIE_PROFILE` asks for, in the JSON trace format that Perfetto opens.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::settings::SETTINGS;

struct Trace {
    file: File,
    origin: Instant,
    /// The name of each row so far.
    rows: Vec<String>,
}

/// The file always ends in this, so it is whole however the process ends.
const END: &str = "\n]}\n";

static TRACE: LazyLock<Option<Mutex<Trace>>> = LazyLock::new(|| {
    let path = SETTINGS.profile.as_ref()?;
    let first = r#"{"ph":"M","pid":1,"name":"process_name","args":{"name":"Sortie"}}"#;
    let file = File::create(path)
        .and_then(|mut file| write!(file, "{{\"traceEvents\":[\n{first}{END}").map(|()| file));
    let tell = |error| eprintln!("sortie: cannot write to {}: {error}", path.display());
    Some(Mutex::new(Trace {
        file: file.map_err(tell).ok()?,
        origin: Instant::now(),
        rows: Vec::new(),
    }))
});

thread_local! {
    /// The kernel whose launch this thread announced last.
    static ANNOUNCED: Cell<Option<String>> = const { Cell::new(None) };
}

/// Names the native code that this thread runs next.
pub(crate) fn announce(kernel: &str) {
    ANNOUNCED.set(Some(kernel.into()));
}

/// Runs native code, as a span if it was announced.
#[inline]
pub(crate) fn native<R>(run: impl FnOnce() -> R) -> R {
    match enabled().then(|| ANNOUNCED.take()).flatten() {
        Some(kernel) => on_host("launch", &kernel, run),
        None => run(),
    }
}

#[inline]
pub(crate) fn enabled() -> bool {
    TRACE.is_some()
}

fn quoted(text: &str) -> String {
    let plain = text.replace(char::is_control, " ");
    format!("\"{}\"", plain.replace('\\', "\\\\").replace('"', "\\\""))
}

impl Trace {
    fn append(&mut self, event: &str) -> io::Result<()> {
        self.file.seek(SeekFrom::End(-(END.len() as i64)))?;
        self.file
            .write_all(format!(",\n{{\"pid\":1,{event}}}{END}").as_bytes())
    }

    fn row(&mut self, name: &str) -> io::Result<usize> {
        if let Some(index) = self.rows.iter().position(|row| row == name) {
            return Ok(index + 1);
        }
        self.rows.push(name.into());
        let (row, name) = (self.rows.len(), quoted(name));
        let event =
            format!(r#""tid":{row},"ph":"M","name":"thread_name","args":{{"name":{name}}}"#);
        self.append(&event).map(|()| row)
    }
}

/// Adds a span to a row. `kind` is `launch`, `copy` or `compile`.
pub(crate) fn span(row: &str, kind: &str, name: &str, start: Instant, length: Duration) {
    let Some(mut trace) = TRACE.as_ref().map(Mutex::lock) else {
        return;
    };
    let [start, length] = [start.saturating_duration_since(trace.origin), length]
        .map(|time| time.as_secs_f64() * 1e6);
    // A full disk cuts the timeline short, which is no reason to stop the work.
    let _ = trace.row(row).and_then(|row| {
        let name = quoted(name);
        trace.append(&format!(
            r#""tid":{row},"ph":"X","cat":"{kind}","name":{name},"ts":{start:.3},"dur":{length:.3}"#
        ))
    });
}

/// Does work on this thread, as a span on the thread's row.
pub(crate) fn on_host<R>(kind: &str, name: &str, work: impl FnOnce() -> R) -> R {
    if !enabled() {
        return work();
    }
    let (start, result) = (Instant::now(), work());
    let row = format!("host, {:?}", std::thread::current().id());
    span(&row, kind, name, start, start.elapsed());
    result
}
