//! Places in the source: where a panic points, where an error lands, and which names are one.

use proc_macro2::{Span, TokenStream};
use syn::spanned::Spanned;
use syn::{Attribute, Expr, Ident};

use sortie_tree::At;

/// The line and column at which a span starts, or zeros if it is in a macro's definition.
pub fn at(span: Span) -> At {
    if is_expanded(span) {
        return At::default();
    }
    let span = span.unwrap();
    At {
        line: span.line() as u32,
        column: span.column() as u32,
    }
}

/// The text of the Rust file that a token is from.
pub fn file(span: Span) -> Option<String> {
    let path = span.unwrap().local_file()?;
    (path.extension()? == "rs").then(|| std::fs::read_to_string(path).ok())?
}

/// Whether a macro wrote a token. Stable Rust shows that only through `Debug`.
fn is_expanded(span: Span) -> bool {
    let shown = format!("{span:?}");
    shown.starts_with('#') && !shown.starts_with("#0 ")
}

/// The span of an expression's first token. `Spanned` would print the whole of a long chain.
pub fn start(expr: &Expr) -> Span {
    match expr {
        Expr::Binary(e) => start(&e.left),
        Expr::Call(e) => start(&e.func),
        Expr::Cast(e) => start(&e.expr),
        Expr::Field(e) => start(&e.base),
        Expr::Index(e) => start(&e.expr),
        Expr::MethodCall(e) => start(&e.receiver),
        Expr::Paren(e) => e.paren_token.span.open(),
        Expr::Try(e) => start(&e.expr),
        _ => expr.span(),
    }
}

/// A span for generated code: errors land on `span`, but lints and the user's names pass it by.
pub fn generated(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

/// A name that no user's code can mention.
pub fn hidden(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Whether two names have one spelling and come from one macro expansion. Stable Rust shows a
/// span's hygiene only through `Debug`.
pub fn same_name(a: &Ident, b: &Ident) -> bool {
    let shown = |span: Span| format!("{span:?}");
    a == b && shown(a.span()) == shown(a.span().resolved_at(b.span()))
}

/// An expression without its parentheses, visible or not.
pub fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(e) => bare(&e.expr),
        Expr::Group(e) => bare(&e.expr),
        _ => expr,
    }
}

/// A compile error.
pub fn error(span: Span, message: &str) -> TokenStream {
    syn::Error::new(span, message).to_compile_error()
}

/// The attributes of this name.
pub fn named<'a>(attrs: &'a [Attribute], name: &'a str) -> impl Iterator<Item = &'a Attribute> {
    attrs.iter().filter(move |attr| attr.path().is_ident(name))
}

/// Whether an attribute of this name lists this word, as `#[inline(never)]` does.
pub fn lists(attrs: &[Attribute], name: &str, word: &str) -> bool {
    let lists = named(attrs, name).filter_map(|attr| attr.meta.require_list().ok());
    let mut tokens = lists.flat_map(|list| list.tokens.clone());
    tokens.any(|token| token.to_string() == word)
}

/// Silences the lints that generated code would raise, or raise a second time.
pub fn allow_lints() -> TokenStream {
    quote::quote! {
        #[allow(
            warnings, unused, nonstandard_style, unreachable_code, unused_qualifications,
            clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
}
