//! The macros of std's that a device knows, as what they stand for.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use sortie_tree::{self as tree, Expr as Tree};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Ident, Lit, Macro, Pat, Token, parse_quote, parse_quote_spanned};

use super::{Body, Out, out, refuse};
use crate::source::{at, bare, generated};
use crate::{names, wording};

/// The arguments of `matches!`.
pub struct Matches {
    pub value: Expr,
    pub pattern: Pat,
    pub guard: Option<Expr>,
}

impl Parse for Matches {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let value = input.parse()?;
        input.parse::<Token![,]>()?;
        let pattern = Pat::parse_multi_with_leading_vert(input)?;
        let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse());
        let guard = guard.transpose()?;
        input.parse::<Option<Token![,]>>()?;
        Ok(Self {
            value,
            pattern,
            guard,
        })
    }
}

impl Body<'_> {
    pub(super) fn macro_call(&mut self, call: &Macro) -> Out {
        let known = self.known_macro(call);
        let Out { tree, code } = known.unwrap_or_else(|e| refuse(e.span(), &e.to_string()));
        out(tree, quote!((#code)))
    }

    fn known_macro(&mut self, call: &Macro) -> syn::Result<Out> {
        let (name, span) = (names::last(&call.path).to_string(), call.path.span());
        let args = || {
            let args = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
            args.map(Vec::from_iter)
        };
        let mut stop = |text: &str| {
            let args = args()?;
            let template = format!("{text}{}", if args.is_empty() { "" } else { ": {}" });
            Ok(self.panic(&template, &args, &[], span))
        };
        match name.as_str() {
            "panic" if call.tokens.is_empty() => stop("explicit panic"),
            "unreachable" => stop("internal error: entered unreachable code"),
            "unimplemented" => stop("not implemented"),
            "todo" => stop("not yet implemented"),
            "panic" => Ok(self.panic("{}", &args()?, &[], span)),
            "assert" => self.assert(&args()?, span),
            "assert_eq" => self.assert_sides(quote!(==), &args()?, span),
            "assert_ne" => self.assert_sides(quote!(!=), &args()?, span),
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                let (plain, tokens) = (Ident::new(&name["debug_".len()..], span), &call.tokens);
                Ok(
                    self.expr(
                        &parse_quote!(if ::core::cfg!(debug_assertions) { #plain!(#tokens) }),
                    ),
                )
            }
            "matches" => {
                let Matches {
                    value,
                    pattern,
                    guard,
                } = call.parse_body()?;
                let guard = guard.iter();
                Ok(self.expr(&parse_quote!(match (#value) {
                    #pattern #(if #guard)* => true,
                    _ => false,
                })))
            }
            "print" | "eprint" | "println" | "eprintln" => {
                let args = args()?;
                let text = if args.is_empty() { "" } else { "{}" };
                let newline = if name.ends_with("ln") { "\n" } else { "" };
                let (format, code) = self.format(&format!("{text}{newline}"), &args, &[], span);
                Ok(out(Tree::Print(format), quote!({ #code })))
            }
            "cfg" | "line" | "column" | "file" | "stringify" | "concat" | "env" | "offset_of"
            | "include_bytes" | "include_str" => Ok(self.constant(call)),
            "vec" | "format" => Err(syn::Error::new(
                span,
                format!(
                    "`{name}!` allocates, and a device has no heap: use an array or a buffer, or \
                     move this into `host(|| ..)`"
                ),
            )),
            _ => Err(syn::Error::new(
                span,
                format!(
                    "a device cannot see inside `{name}!`: write out what it stands for, or let \
                     the macro make a whole `#[device]` function"
                ),
            )),
        }
    }

    fn assert(&mut self, args: &[Expr], span: Span) -> syn::Result<Out> {
        let [condition, message @ ..] = args else {
            return Err(syn::Error::new(span, "expected a condition"));
        };
        let holds = self.expr(condition);
        let failure = match message {
            [] => {
                let text = wording::assertion(condition);
                self.panic("{}", &[parse_quote!("{}"), parse_quote!(#text)], &[], span)
            }
            _ => self.panic("{}", message, &[], span),
        };
        Ok(unless(holds, failure))
    }

    /// `assert_eq!` or `assert_ne!`.
    fn assert_sides(&mut self, op: TokenStream, args: &[Expr], span: Span) -> syn::Result<Out> {
        let [left, right, message @ ..] = args else {
            return Err(syn::Error::new(span, "expected two values"));
        };
        let (a, b) = (self.fresh_name(span), self.fresh_name(span));
        let sides = self.expr(&parse_quote!((&(#left), &(#right))));
        let colon = if message.is_empty() { "" } else { ": {}" };
        let template =
            format!("assertion `left {op} right` failed{colon}\n  left: {{:?}}\n right: {{:?}}");
        let (pattern, check) = self.scoped(|this| {
            let pattern = this.pattern(&parse_quote!((#a, #b)));
            let holds = this.expr(&parse_quote_spanned!(a.span()=> *#a #op *#b));
            let shown = [parse_quote!(*#a), parse_quote!(*#b)];
            let failure = this.panic(&template, message, &shown, span);
            (pattern, unless(holds, failure))
        });
        let arm = tree::Arm {
            pattern,
            guard: None,
            body: check.tree,
        };
        let (sides_code, check) = (sides.code, check.code);
        Ok(out(
            Tree::Match(Box::new(sides.tree), vec![arm]),
            quote!(match #sides_code { (#a, #b) => #check }),
        ))
    }

    fn panic(&mut self, template: &str, message: &[Expr], more: &[Expr], span: Span) -> Out {
        let (format, code) = self.format(template, message, more, span);
        out(Tree::Panic(format, at(span)), quote!({ #code loop {} }))
    }

    /// Formats the user's `message`, if any, and then `more`, into `template`.
    fn format(
        &mut self,
        template: &str,
        message: &[Expr],
        more: &[Expr],
        span: Span,
    ) -> (tree::Format, TokenStream) {
        let (mut args, mut code) = (Vec::new(), TokenStream::new());
        let operands = Ident::new("__operands", generated(span));
        let mut operand = |this: &mut Self, value: &Expr, count: bool| {
            // The host has the whole of a literal already.
            if matches!(bare(value), Expr::Lit(_)) {
                return value.to_token_stream();
            }
            let Out { tree, code: value } = this.expr(value);
            let ((slot, fact), position) = (this.slot("Slot", span), args.len());
            code.extend(quote!(#slot.at(&(#value));));
            args.push((tree, fact));
            let count = count.then(|| quote!(.count()));
            quote!(#operands[#position] #count)
        };
        let mut parts = Vec::new();
        if let [text, written @ ..] = message {
            let arguments = arguments(text, written).into_iter();
            let arguments = arguments.map(|(name, value, count)| {
                let (name, value) = (name.into_iter(), operand(self, &value, count));
                quote!(#(#name =)* #value)
            });
            let arguments = Vec::from_iter(arguments);
            parts.push(quote!(::core::format_args!(#text #(, #arguments)*)));
        }
        parts.extend(more.iter().map(|value| operand(self, value, false)));
        let (slot, format) = self.slot("Wording", span);
        code.extend(quote_spanned! {generated(span)=>
            #slot.is(|#operands| ::std::format!(#template #(, #parts)*));
        });
        (tree::Format { format, args }, code)
    }
}

/// A format's arguments, with those that its text captures: a name, a value, and whether it is a
/// width or a precision.
fn arguments(text: &Expr, written: &[Expr]) -> Vec<(Option<Ident>, Expr, bool)> {
    let mut all = Vec::from_iter(written.iter().map(|arg| match arg {
        Expr::Assign(named) => {
            let name = syn::parse2(named.left.to_token_stream()).ok();
            (name, (*named.right).clone(), false)
        }
        _ => (None, arg.clone(), false),
    }));
    let Expr::Lit(syn::ExprLit {
        lit: Lit::Str(text),
        ..
    }) = bare(text)
    else {
        return all;
    };
    for mention in wording::mentions(&text.value()) {
        let position = match mention.name() {
            None => mention.argument.parse().ok(),
            Some(mut name) => {
                let known = all.iter().position(|arg| arg.0.as_ref() == Some(&name));
                if known.is_none() {
                    name.set_span(text.span());
                    all.push((Some(name.clone()), parse_quote!(#name), false));
                }
                known.or(Some(all.len() - 1))
            }
        };
        if let Some(argument) = position.and_then(|position: usize| all.get_mut(position)) {
            argument.2 |= mention.count;
        }
    }
    all
}

fn unless(condition: Out, failure: Out) -> Out {
    let (holds, fail) = (condition.code, failure.code);
    let (nothing, failure) = (Box::new(Tree::Tuple(Vec::new())), Box::new(failure.tree));
    out(
        Tree::If(Box::new(condition.tree), nothing, Some(failure)),
        quote!(if (#holds) {} else { #fail }),
    )
}
