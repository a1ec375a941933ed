//! Finds the names that `use .. as` may have given to variants.
//!
//! Lowering finds a variant by its name, and no type shows that `Right` stands for `Turn::Left`. So
//! the text of the file is searched, and lowering refuses the name if the enum has the other too.

use std::cell::RefCell;
use std::collections::HashMap;

use syn::Path;

use crate::names::{self, Case};
use crate::source;

thread_local! {
    /// The old and the new name of each renaming in a file.
    static FILES: RefCell<HashMap<String, Vec<(String, String)>>> = RefCell::default();
}

/// The name of a struct or a variant for the tree: `Right`, or `Right Left` if it may be `Left`.
pub fn variant(path: &Path) -> String {
    let name = names::last(path);
    let is_imported = names::qualifier(path).is_none_or(|owner| names::case(owner) == Case::Lower);
    if !is_imported {
        return name.to_string();
    }
    FILES.with_borrow_mut(|files| {
        let read = || renamings(&source::file(name.span()).unwrap_or_default());
        let known = files.entry(name.span().unwrap().file());
        let renamings =
            (known.or_insert_with(read).iter()).filter(|(old, new)| name == new && old != new);
        renamings.fold(name.to_string(), |all, (old, _)| all + " " + old)
    })
}

/// The words on both sides of each `as`.
fn renamings(text: &str) -> Vec<(String, String)> {
    let code = text.lines().filter_map(|line| line.split("//").next());
    let words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    let casts = words.array_windows().filter(|[_, word, _]| *word == "as");
    casts
        .map(|&[old, _, new]| (old.into(), new.into()))
        .collect()
}
