//! No page is forgotten, and no link between pages leads nowhere.

use std::fs;
use std::path::{Path, PathBuf};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each page in a folder, with its text.
fn pages(folder: &str) -> Vec<(PathBuf, String)> {
    let entries = fs::read_dir(root().join(folder)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let pages = paths.filter(|path| path.extension() == Some("md".as_ref()));
    Vec::from_iter(pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())))
}

/// The name by which a link reaches a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase();
    let dropped = |c: char| !c.is_alphanumeric() && !"-_ ".contains(c);
    words.replace(dropped, "").replace(' ', "-")
}

#[test]
fn every_page_is_listed_and_its_code_is_run() {
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    for (path, text) in pages("docs") {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let listed = readme.contains(&format!("(docs/{name}.md)"));
        assert!(listed, "README.md does not link to {name}.md");
        let tested = crate::TESTED.contains(&name) || !text.contains("```rust");
        assert!(tested, "add {name} to `pages!` in tests/manual/src/lib.rs");
    }
}

#[test]
fn every_link_leads_somewhere() {
    for (page, text) in [pages("."), pages("docs"), pages("bench")].concat() {
        let prose = String::from_iter(text.split('`').step_by(2));
        let links = prose.split("](").skip(1);
        let links = links.filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.clone(),
                _ => page.with_file_name(file),
            };
            let has_heading = |text: String| {
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                headings.any(|line| anchor(line) == heading)
            };
            let found = match heading {
                "" => target.exists(),
                _ => fs::read_to_string(target).is_ok_and(has_heading),
            };
            assert!(found, "{} links to {link}", page.display());
        }
    }
}
