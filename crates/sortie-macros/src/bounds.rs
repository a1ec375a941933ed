//! Adds to each bound on one of std's traits a bound on its mirror.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{
    GenericArgument, Generics, Item, Path, PathArguments, PathSegment, Token, TypeParamBound,
    WherePredicate, parse_quote, parse_quote_spanned,
};

use crate::names::{self, MIRRORED};
use crate::source::generated;

/// The mirror of the trait that a segment names, with the same arguments.
pub fn mirror(segment: &PathSegment) -> Path {
    let mut segment = segment.clone();
    if let PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
        let all = std::mem::take(&mut arguments.args).into_iter();
        arguments.args = all
            .filter(|argument| matches!(argument, GenericArgument::Type(_)))
            .collect();
    }
    parse_quote_spanned!(generated(segment.ident.span())=> ::sortie::__private::mirror::#segment)
}

/// The mirror that a bound on this trait needs.
fn needed(path: &Path) -> Option<Path> {
    let segment = path.segments.last()?;
    if names::is_std(path, path.segments.len(), "Eq") {
        return Some(mirror(&parse_quote!(PartialEq)));
    }
    // Every `Clone` type has that mirror.
    let needed = names::is_std(path, path.segments.len(), MIRRORED) && segment.ident != "Clone";
    needed.then(|| mirror(segment))
}

pub fn add_mirrors(bounds: &mut Punctuated<TypeParamBound, Token![+]>) {
    let mirrors = bounds.iter().filter_map(|bound| {
        let TypeParamBound::Trait(bound) = bound else {
            return None;
        };
        let (path, lifetimes) = (needed(&bound.path)?, &bound.lifetimes);
        Some(parse_quote!(#lifetimes #path))
    });
    let mirrors: Vec<TypeParamBound> = mirrors.collect();
    bounds.extend(mirrors);
}

/// Adds mirrors to the bounds in whatever it visits, but not inside bodies.
pub struct AddMirrors;

macro_rules! bounded {
    ($($visit:ident: $node:ident),*) => {$(
        fn $visit(&mut self, node: &mut syn::$node) {
            visit_mut::$visit(self, node);
            add_mirrors(&mut node.bounds);
        }
    )*};
}

impl VisitMut for AddMirrors {
    bounded!(
        visit_type_param_mut: TypeParam,
        visit_predicate_type_mut: PredicateType,
        visit_type_impl_trait_mut: TypeImplTrait,
        visit_constraint_mut: Constraint,
        visit_trait_item_type_mut: TraitItemType
    );

    fn visit_block_mut(&mut self, _: &mut syn::Block) {}
}

/// The bounds of these generics that gain a mirror, with it, as a `where` clause has them.
pub fn mirrored_predicates(generics: &Generics) -> Vec<WherePredicate> {
    let inline = generics.type_params().map(|param| {
        let (name, bounds) = (&param.ident, param.bounds.iter());
        let bounds = bounds.filter(|bound| !bound.to_token_stream().to_string().starts_with('?'));
        parse_quote!(#name: #(#bounds)+*)
    });
    let clause = generics.where_clause.iter();
    let all = inline.chain(clause.flat_map(|clause| clause.predicates.clone()));
    let gained = all.filter_map(|mut predicate: WherePredicate| {
        AddMirrors.visit_where_predicate_mut(&mut predicate);
        names::mentions(&predicate, &|name| name == "mirror").then_some(predicate)
    });
    gained.collect()
}

/// `#[device(bounds)]`.
pub fn expand(mut item: Item) -> TokenStream {
    AddMirrors.visit_item_mut(&mut item);
    quote!(#[allow(clippy::implied_bounds_in_impls)] #item)
}
