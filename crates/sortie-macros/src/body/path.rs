//! Paths: variables, constants, unit variants and functions as values, and the paths of shadows.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use sortie_tree::Expr as Tree;
use syn::{Expr, ExprPath, Ident, Path, PathArguments, parse_quote};

use super::{Body, Out, out};
use crate::bounds;
use crate::names::{self, Case, MIRRORED};
use crate::source::{self, generated};

impl Body<'_> {
    pub(super) fn path(&mut self, path: &ExprPath) -> Out {
        let name = names::last(&path.path);
        if let Some(variable) = single(path).and_then(|name| self.variable(name)) {
            return variable;
        }
        match names::case(name) {
            Case::Camel if names::among(name, "Some Ok Err") => self.constructor(path, 1),
            Case::Camel => self.construct(&path.path, Vec::new(), None, path.to_token_stream()),
            Case::Capitals if self.is_generic(path) => self.call_path(path, [], name.span()),
            Case::Capitals => self.constant(path),
            Case::Lower => {
                let (slot, fact) = self.slot(link_kind(path), name.span());
                let shadow = self.shadow_path(path);
                let code = quote_spanned!(slot.span()=> #slot.value(#shadow, #path));
                out(Tree::Function(fact), code)
            }
        }
    }

    /// A tuple struct or variant as a function.
    pub(super) fn constructor(&mut self, path: &ExprPath, arity: usize) -> Out {
        let span = names::last(&path.path).span();
        let names = Vec::from_iter((0..arity).map(|_| self.fresh_name(span)));
        let closure: Expr = parse_quote!((|#(#names),*| #path(#(#names),*)));
        self.expr(&closure)
    }

    /// Whether a constant's type may depend on a type parameter, so that nothing shows it to be
    /// one that a device can hold. Its shadow is called instead.
    fn is_generic(&self, path: &ExprPath) -> bool {
        let owner = names::qualifier(&path.path);
        let associated = path.qself.is_some() || owner.is_some_and(|owner| owner != "LayoutOf");
        associated && self.context.is_generic(path)
    }

    /// The name of the type that a path's last segment belongs to, if it has a plain one.
    fn owner(&self, path: &ExprPath) -> Option<Ident> {
        let owner = match &path.qself {
            Some(qself) if qself.position == 0 => names::plain(&qself.ty),
            Some(_) => None,
            None => names::qualifier(&path.path).cloned(),
        }?;
        match owner == "Self" {
            true => self.context.self_name.clone(),
            false => Some(owner),
        }
    }

    /// The shadow of the function or constant at a path.
    pub(super) fn shadow_path(&self, path: &ExprPath) -> TokenStream {
        if is_free(path) {
            return free_shadow(&path.path);
        }
        let mut segments = Vec::from_iter(path.path.segments.iter().cloned());
        let mut last = segments.pop().expect("a path has a segment");
        let name = last.ident.clone();
        last.ident = match self.owner(path) {
            Some(owner) if names::has_contested(&owner, &name) => names::own_shadow(&name),
            _ => names::shadow(&name),
        };
        let colons = path.path.leading_colon;
        let owner = match segments.last() {
            Some(owner) if names::is_std(&path.path, segments.len(), MIRRORED) => {
                // Most of an iterator's methods are outside its mirror.
                let outside = owner.ident.to_string().ends_with("Iterator")
                    && !names::among(&name, names::ITERATION);
                (!outside).then(|| bounds::mirror(owner).into_token_stream())
            }
            Some(_) => Some(quote!(#colons #(#segments)::*)),
            None => None,
        };
        match (path.qself.as_ref().map(|qself| &qself.ty), owner) {
            (Some(ty), Some(owner)) => quote!(<#ty as #owner>::#last),
            (Some(ty), None) => quote!(<#ty>::#last),
            (None, Some(owner)) => quote!(#owner::#last),
            (None, None) => quote!(<_>::#last),
        }
    }
}

/// The name that is the whole of a path.
pub(super) fn single(path: &ExprPath) -> Option<&Ident> {
    path.path.get_ident().filter(|_| path.qself.is_none())
}

/// Whether a path names a function of a module, and not of a type or a trait.
pub(super) fn is_free(path: &ExprPath) -> bool {
    let is_module = |owner: &Ident| {
        let in_std = path.path.segments.len() > 2 && owner == "char";
        names::case(owner) == Case::Lower && (!names::is_primitive(owner) || in_std)
    };
    path.qself.is_none() && names::qualifier(&path.path).is_none_or(is_module)
}

fn link_kind(path: &ExprPath) -> &'static str {
    if is_free(path) { "Free" } else { "Associated" }
}

/// A free function's shadow is in a type of the function's name. The inner `use` hides the outer
/// one only if there is such a type.
fn free_shadow(path: &Path) -> TokenStream {
    let mut path = path.clone();
    let last = path.segments.last_mut().expect("a path has a segment");
    let arguments = std::mem::replace(&mut last.arguments, PathArguments::None);
    let (name, span) = (last.ident.clone(), generated(last.ident.span()));
    // Rustc finds the import of such a name ambiguous.
    if path.get_ident().is_some_and(names::is_crate) {
        return quote_spanned!(span=> #name::device #arguments);
    }
    let fallback = match names::std_module(&path) {
        Some(module) => {
            let module = source::hidden(module);
            quote_spanned!(span=> free::#module::#name)
        }
        None => quote_spanned!(span=> Unmarked),
    };
    quote_spanned! {span=> {
        use ::sortie::__private::#fallback as __callee;
        {
            use #path as __callee;
            __callee::device #arguments
        }
    }}
}
