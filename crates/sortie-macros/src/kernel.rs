//! `kernel!`: a closure's captures, its native code and its shadow.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use sortie_tree::{self as tree, Binding, Pattern};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Pair;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprClosure, Ident, Pat, Token, parse_quote};

use crate::body::{Body, Header};
use crate::captures::{self, Capture};
use crate::item::{Context, Mode, Unsupported};
use crate::native::{BoundPrints, Regroup};
use crate::source::{self, bare, generated, hidden};

/// The closure that `kernel!` is given.
pub struct Input(pub ExprClosure);

impl Parse for Input {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let expr: Expr = input.parse()?;
        input.parse::<Option<Token![,]>>()?;
        match bare(&expr) {
            Expr::Closure(closure) => Ok(Self(closure.clone())),
            other => Err(syn::Error::new(
                other.span(),
                "`kernel!` takes a closure, as in `kernel!(|x| f(x))`",
            )),
        }
    }
}

/// Parts as `(a, (b, ()))`, a form that needs no impl for each length.
fn list(parts: impl DoubleEndedIterator<Item = TokenStream>) -> TokenStream {
    parts.rfold(quote!(()), |rest, part| quote!((#part, #rest)))
}

pub fn expand(mut closure: ExprClosure) -> TokenStream {
    Regroup.visit_expr_closure_mut(&mut closure);
    let captures = captures::find(&mut closure);
    let names = list(captures.iter().map(|Capture { name, .. }| quote!(#name)));
    let (pats, types): (Vec<Pat>, Vec<_>) = (closure.inputs.iter())
        .map(|input| match input {
            Pat::Type(typed) => ((*typed.pat).clone(), (*typed.ty).clone()),
            _ => (input.clone(), parse_quote!(_)),
        })
        .unzip();
    let params: Pat = Pat::Tuple(syn::PatTuple {
        attrs: Vec::new(),
        paren_token: Default::default(),
        elems: pats
            .into_iter()
            .map(|pat| Pair::Punctuated(pat, Default::default()))
            .collect(),
    });
    let shadow = shadow(&closure, &captures, &names, &params);
    let written = captures
        .iter()
        .map(|c| c.place().to_string().replace(' ', ""));
    let values = list(captures.iter().map(|capture| {
        let method = match capture.host_only {
            true => "sortie_host_capture",
            false => "sortie_capture",
        };
        let (place, span) = (capture.place(), generated(capture.name.span()));
        let method = Ident::new(method, span);
        quote_spanned!(span=> (&#place).#method())
    }));
    let values = match captures.is_empty() {
        true => values,
        false => quote!({
            #[allow(unused_imports, clippy::wildcard_imports)]
            use ::sortie::__private::captures::*;
            #values
        }),
    };
    BoundPrints.visit_expr_mut(&mut closure.body);
    let (output, body) = (&closure.output, &closure.body);
    quote! {
        ::sortie::__private::kernel(
            ::core::marker::PhantomData,
            &[#(#written),*],
            #values,
            |#names| {
                #[inline(always)]
                move |#params: (#(#types,)*)| #output #body
            },
            #shadow,
        )
    }
}

/// A closure from slots to the tree, whose function takes a reference to the list of captures, and
/// the tuple of parameters.
fn shadow(
    closure: &ExprClosure,
    captures: &[Capture],
    names: &TokenStream,
    params: &Pat,
) -> TokenStream {
    let context = Context::new(Mode::User);
    let mut body = Body::new(&context, false);
    let facts = [(); 3].map(|()| body.fresh_fact());
    let list = body.capture(captures.iter().map(|c| c.name.clone()).collect());
    let list = Pattern::Bind(list, Binding::Plain, None);
    let pattern = body.pattern(params);
    let translated = body.expr(&closure.body);
    let code = tree::Code {
        params: vec![(list, facts[0]), (pattern, facts[1])],
        result: Some(facts[2]),
        body: translated.tree,
    };
    let header = Header {
        name: "kernel".into(),
        span: closure.or1_token.span,
        attrs: &[],
    };
    let [views, list, items, result] = ["__views", "__list", "__items", "__result"].map(hidden);
    let bind = quote!(let #names = #views.get(); let #params = #items.get(););
    let given = [list.clone(), items.clone(), result.clone()];
    let value = translated.code;
    let tree = body.finish(header, code, &given, bind, quote!((#value)));
    let mut errors = Unsupported::default();
    errors.visit_expr_closure(closure);
    let (errors, allow) = (errors.0, source::allow_lints());
    quote! {
        |#views, #items, #result| {
            #errors
            let #list = #views.borrowed();
            #allow
            #tree
        }
    }
}
