//! The little that the macros change in the code that runs natively.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, Macro, parse_quote, parse_quote_spanned};

use crate::names::{among, last};
use crate::source::{generated, named};

/// Puts real parentheses around what `macro_rules!` passed as an `$e:expr`. Rustc ignores the
/// invisible ones in a procedural macro's output, so `2 * $e` would regroup.
pub struct Regroup;

fn is_loose(expr: &Expr) -> bool {
    use Expr::{Assign, Binary, Cast, Closure, Range, Reference, Unary};
    matches!(
        expr,
        Assign(_) | Binary(_) | Cast(_) | Closure(_) | Range(_) | Reference(_) | Unary(_)
    )
}

impl VisitMut for Regroup {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Group(group) = expr
            && is_loose(&group.expr)
        {
            let inner = &group.expr;
            *expr = parse_quote_spanned!(generated(group.group_token.span)=> (#inner));
        }
    }

    // An end of a range pattern is an expression that may have no parentheses.
    fn visit_pat_mut(&mut self, _: &mut syn::Pat) {}

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        call.tokens = regroup(call.tokens.clone());
    }
}

/// The same for the arguments of a macro. One that is a whole argument is left as it was written.
fn regroup(tokens: TokenStream) -> TokenStream {
    let tokens = Vec::from_iter(tokens);
    let is_edge = |position: usize| match tokens.get(position) {
        Some(TokenTree::Punct(punct)) => punct.as_char() == ',',
        other => other.is_none(),
    };
    let regrouped = tokens.iter().enumerate().map(|(position, token)| {
        let TokenTree::Group(group) = token else {
            return token.clone();
        };
        let alone = is_edge(position.wrapping_sub(1)) && is_edge(position + 1);
        let (mut delimiter, mut span) = (group.delimiter(), group.span());
        if delimiter == Delimiter::None
            && !alone
            && syn::parse2(group.stream()).is_ok_and(|expr| is_loose(&expr))
        {
            (delimiter, span) = (Delimiter::Parenthesis, generated(span));
        }
        let mut group = Group::new(delimiter, regroup(group.stream()));
        group.set_span(span);
        group.into()
    });
    regrouped.collect()
}

/// Sends `println!` and its kin through the bound on a launch's output.
pub struct BoundPrints;

impl VisitMut for BoundPrints {
    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let name = last(&call.path);
        if among(name, "print println eprint eprintln") {
            let (name, args) = (name.clone(), call.tokens.clone());
            call.path = parse_quote!(::sortie::__private::bounded);
            call.tokens = parse_quote!(#name, #args);
        }
    }
}

/// The `cpu` device compiles a kernel for several processors, which reaches only what is inlined.
pub fn inline(attrs: &mut Vec<Attribute>) {
    if named(attrs, "inline").next().is_none() {
        attrs.push(parse_quote!(#[inline]));
    }
}
