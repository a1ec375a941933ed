//! The text that std's macros make: a failed condition, and the arguments of a format string.

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{Expr, Token};

/// The message of `assert!(condition)`.
pub fn assertion(condition: &Expr) -> String {
    format!("assertion failed: {}", show(condition))
}

/// An expression as rustc prints it. Its tokens alone have lost their spacing.
fn show(expr: &Expr) -> String {
    let text = |syntax: &dyn ToTokens| syntax.to_token_stream().to_string();
    let tight = |syntax: &dyn ToTokens| {
        let text = text(syntax).replace(" ::", "::").replace(":: ", "::");
        text.replace(" <", "<")
            .replace("< ", "<")
            .replace(" >", ">")
    };
    let list =
        |exprs: &Punctuated<Expr, Token![,]>| Vec::from_iter(exprs.iter().map(show)).join(", ");
    let end = |end: &Option<Box<Expr>>| end.as_deref().map(show).unwrap_or_default();
    match expr {
        Expr::Array(e) => format!("[{}]", list(&e.elems)),
        Expr::Binary(e) => format!("{} {} {}", show(&e.left), text(&e.op), show(&e.right)),
        Expr::Call(e) => format!("{}({})", show(&e.func), list(&e.args)),
        Expr::Cast(e) => format!("{} as {}", show(&e.expr), tight(&e.ty)),
        Expr::Closure(e) if !matches!(*e.body, Expr::Block(_)) => {
            let params = e.inputs.iter().map(|param| text(param).replace("& ", "&"));
            let params = Vec::from_iter(params).join(", ").replace(" :", ":");
            format!("|{params}| {}", show(&e.body))
        }
        Expr::Field(e) => format!("{}.{}", show(&e.base), text(&e.member)),
        Expr::Group(e) => show(&e.expr),
        Expr::Index(e) => format!("{}[{}]", show(&e.expr), show(&e.index)),
        Expr::Macro(e) => {
            let written = e.mac.delimiter.span().join().source_text();
            let arguments = written.unwrap_or_else(|| format!("({})", e.mac.tokens));
            format!("{}!{arguments}", tight(&e.mac.path))
        }
        Expr::MethodCall(e) => {
            let (receiver, types) = (show(&e.receiver), tight(&e.turbofish));
            format!("{receiver}.{}{types}({})", e.method, list(&e.args))
        }
        Expr::Paren(e) => format!("({})", show(&e.expr)),
        Expr::Path(e) => tight(e),
        Expr::Range(e) => format!("{}{}{}", end(&e.start), text(&e.limits), end(&e.end)),
        Expr::Reference(e) if e.mutability.is_some() => format!("&mut {}", show(&e.expr)),
        Expr::Reference(e) => format!("&{}", show(&e.expr)),
        Expr::Repeat(e) => format!("[{}; {}]", show(&e.expr), show(&e.len)),
        Expr::Try(e) => format!("{}?", show(&e.expr)),
        Expr::Tuple(e) if e.elems.len() != 1 => format!("({})", list(&e.elems)),
        Expr::Unary(e) => format!("{}{}", text(&e.op), show(&e.expr)),
        _ => text(expr),
    }
}

/// One mention of an argument in a format string.
pub struct Mention {
    /// Its name, or its position in digits.
    pub argument: String,
    /// Whether it is a width or a precision.
    pub count: bool,
}

impl Mention {
    /// The name, unless it is a position.
    pub fn name(&self) -> Option<syn::Ident> {
        syn::parse::Parser::parse_str(syn::ext::IdentExt::parse_any, &self.argument).ok()
    }
}

/// What a format string mentions. Rustc reports a malformed one.
pub fn mentions(format: &str) -> Vec<Mention> {
    let (mut found, mut positions) = (Vec::new(), 0_usize..);
    let mut add = |argument: &str, count| {
        let argument = match argument {
            "" => positions.next().unwrap_or_default().to_string(),
            written => written.into(),
        };
        found.push(Mention { argument, count });
    };
    for piece in format.replace("{{", "").split('{').skip(1) {
        let inside = piece.split('}').next().unwrap_or_default();
        let (argument, style) = inside.split_once(':').unwrap_or((inside, ""));
        if style.contains(".*") {
            add("", true);
        }
        add(argument.trim(), false);
        for before in style.rsplit('$').skip(1) {
            let mut words = before.rsplit(|c: char| !c.is_alphanumeric() && c != '_');
            match words.next().unwrap_or_default() {
                "" => {}
                "0" => add("0", true),
                // A leading zero is the flag for padding.
                word => add(word.strip_prefix('0').unwrap_or(word), true),
            }
        }
    }
    found
}
