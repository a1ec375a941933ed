//! Markdown tables.

pub fn line(first: &str, rest: impl IntoIterator<Item = String>) {
    println!("| {first} | {} |", Vec::from_iter(rest).join(" | "));
}

pub fn heading(first: &str, rest: impl IntoIterator<Item = impl ToString>) {
    let names = Vec::from_iter(rest.into_iter().map(|name| name.to_string()));
    println!();
    line(first, names.clone());
    line("---", names.iter().map(|_| "---".into()));
}

pub fn milliseconds(time: f64) -> String {
    format!("{:.1$}", time * 1e3, if time < 0.01 { 3 } else { 1 })
}
