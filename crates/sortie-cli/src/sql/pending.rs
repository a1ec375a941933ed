//! Finds where statements end, in time that grows only with their length.
//!
//! SQLite reads all of a text to say whether it is complete. So it is asked only at a semicolon that
//! is in no string, name or comment.

use sortie_sql::rusqlite::ffi;

/// What starts a string, a name or a comment, and what ends it.
const QUOTES: [(&str, &str); 6] = [
    ("'", "'"),
    ("\"", "\""),
    ("`", "`"),
    ("[", "]"),
    ("--", "\n"),
    ("/*", "*/"),
];

/// Whether some text holds only whole statements, if any, and comments.
pub fn is_complete(sql: &str) -> bool {
    let sql = std::ffi::CString::new(format!(";{sql}"));
    // SAFETY: it is a C string.
    sql.is_ok_and(|sql| unsafe { ffi::sqlite3_complete(sql.as_ptr()) } != 0)
}

/// Goes through a text that may grow by whole lines.
#[derive(Default)]
struct Scanner {
    at: usize,
    /// What ends the quote or comment that is open.
    closer: Option<&'static str>,
}

impl Scanner {
    /// The position after the next bare semicolon.
    fn semicolon(&mut self, text: &str) -> Option<usize> {
        loop {
            let rest = &text[self.at..];
            let found = match self.closer {
                Some(closer) => rest.find(closer),
                None => rest.bytes().position(|byte| b";'\"`[-/".contains(&byte)),
            };
            self.at += found.unwrap_or(rest.len());
            let rest = &rest[found?..];
            if let Some(closer) = self.closer.take() {
                self.at += closer.len();
                continue;
            }
            let quote = QUOTES.iter().find(|quote| rest.starts_with(quote.0));
            self.at += quote.map_or(1, |quote| quote.0.len());
            self.closer = quote.map(|quote| quote.1);
            if rest.starts_with(';') {
                return Some(self.at);
            }
        }
    }
}

/// The length of the first statement of a script, whether SQLite accepts it or not.
pub fn first_len(sql: &str) -> usize {
    let mut scanner = Scanner::default();
    let mut ends = std::iter::from_fn(|| scanner.semicolon(sql));
    let end = ends.find(|&end| is_complete(&sql[..end]));
    end.unwrap_or(sql.len())
}

/// Lines that have not been run yet.
#[derive(Default)]
pub struct Pending {
    pub text: String,
    scanner: Scanner,
    /// Whether SQLite has been asked since the start, and since the last bare semicolon.
    is_asked: bool,
}

impl Pending {
    /// Adds a line, and says whether all the text is now complete.
    pub fn add(&mut self, line: &str) -> bool {
        self.text.extend([line, "\n"]);
        while self.scanner.semicolon(&self.text).is_some() {
            self.is_asked = false;
        }
        self.scanner.closer.is_none()
            && !std::mem::replace(&mut self.is_asked, true)
            && is_complete(&self.text)
    }
}
