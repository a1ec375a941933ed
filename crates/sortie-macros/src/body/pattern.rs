//! Patterns. They stay as written in the never-run copy; only their constants need slots.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use sortie_tree::{Binding, Expr as Tree, Local, Pattern, Sequence};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident, Pat, PatIdent, Path, RangeLimits, parse_quote};

use super::{Body, expr::literal, refuse, scope};
use crate::names::{self, Case};
use crate::renames;
use crate::source::same_name;

impl Body<'_> {
    /// Translates a pattern, and brings its names into scope.
    pub fn pattern(&mut self, pat: &Pat) -> Pattern {
        self.subpattern(pat, self.scope.bindings.len())
    }

    /// The same for a pattern that can fail, with its never-run copy.
    pub fn refutable(&mut self, pat: &Pat) -> (Pattern, TokenStream) {
        self.is_refutable = true;
        let (pattern, mut copy) = (self.pattern(pat), pat.clone());
        self.is_refutable = false;
        OnlyBindings.visit_pat_mut(&mut copy);
        (pattern, copy.into_token_stream())
    }

    /// Whether a name in a pattern stands for a constant or a variant.
    fn is_value(&self, pat: &PatIdent) -> bool {
        let case = names::case(&pat.ident);
        is_plain(pat) && (case == Case::Camel || (case == Case::Capitals && self.is_refutable))
    }

    /// The local for a name. The bindings from `first` on are of this same pattern.
    pub fn bind(&mut self, name: &Ident, first: usize) -> Local {
        let mut earlier = self.scope.bindings[first..].iter();
        if let Some(binding) = earlier.find(|binding| same_name(&binding.name, name)) {
            return binding.local;
        }
        let (name, local, cfg) = (name.clone(), self.scope.fresh_local(), None);
        self.scope
            .bindings
            .push(scope::Binding { name, local, cfg });
        local
    }

    fn subpattern(&mut self, pat: &Pat, first: usize) -> Pattern {
        match pat {
            Pat::Ident(pat) if self.is_value(pat) => {
                let path = Path::from(pat.ident.clone());
                self.path_pattern(&path, &path)
            }
            Pat::Ident(pat) => {
                let binding = match (pat.by_ref, pat.mutability) {
                    (None, None) => Binding::Plain,
                    (None, Some(_)) => Binding::Mut,
                    (Some(_), None) => Binding::Ref,
                    (Some(_), Some(_)) => Binding::RefMut,
                };
                let inner = pat.subpat.as_ref().filter(|(_, inner)| !is_rest(inner));
                let inner = inner.map(|(_, inner)| Box::new(self.subpattern(inner, first)));
                Pattern::Bind(self.bind(&pat.ident, first), binding, inner)
            }
            Pat::Lit(pat) => Pattern::Constant(self.pattern_value(&Expr::Lit(pat.clone()))),
            Pat::Or(pat) => {
                let cases = pat.cases.iter().map(|case| self.subpattern(case, first));
                Pattern::Or(cases.collect())
            }
            Pat::Paren(pat) => self.subpattern(&pat.pat, first),
            Pat::Path(pat) => self.path_pattern(&pat.path, pat),
            Pat::Range(pat) => {
                let start = pat.start.as_ref().map(|end| self.pattern_value(end));
                let end = pat.end.as_ref().map(|end| self.pattern_value(end));
                Pattern::Range(start, end, matches!(pat.limits, RangeLimits::Closed(_)))
            }
            Pat::Reference(pat) => Pattern::Deref(Box::new(self.subpattern(&pat.pat, first))),
            Pat::Slice(pat) => Pattern::Slice(self.sequence(&pat.elems, first)),
            Pat::Struct(pat) => {
                let fields = pat.fields.iter().map(|field| {
                    let pattern = self.subpattern(&field.pat, first);
                    (names::member(&field.member), pattern)
                });
                Pattern::Struct(renames::variant(&pat.path), fields.collect())
            }
            Pat::Tuple(pat) => Pattern::Tuple(None, self.sequence(&pat.elems, first)),
            Pat::TupleStruct(pat) => {
                let name = renames::variant(&pat.path);
                Pattern::Tuple(Some(name), self.sequence(&pat.elems, first))
            }
            Pat::Type(pat) => self.subpattern(&pat.pat, first),
            Pat::Wild(_) | Pat::Rest(_) => Pattern::Wild,
            other => {
                let why = "a device cannot see inside this pattern: write it out";
                self.declare_slot(refuse(other.span(), why).code, other.span());
                Pattern::Wild
            }
        }
    }

    fn sequence<'p>(&mut self, pats: impl IntoIterator<Item = &'p Pat>, first: usize) -> Sequence {
        let (mut before, mut rest, mut after) = (Vec::new(), None, Vec::new());
        for pat in pats {
            let pattern = self.subpattern(pat, first);
            match rest {
                _ if is_rest(pat) => rest = Some(Box::new(pattern)),
                None => before.push(pattern),
                Some(_) => after.push(pattern),
            }
        }
        Sequence {
            before,
            rest,
            after,
        }
    }

    fn path_pattern(&mut self, path: &Path, whole: &impl ToTokens) -> Pattern {
        let name = names::last(path);
        // A constant in a pattern cannot depend on a type parameter.
        match names::case(name) == Case::Camel || self.context.is_generic(whole) {
            true => Pattern::Tuple(Some(renames::variant(path)), self.sequence([], 0)),
            false => Pattern::Constant(self.detached_constant(whole)),
        }
    }

    fn pattern_value(&mut self, value: &Expr) -> Tree {
        match literal(value) {
            Some(literal) => Tree::Literal(literal, None),
            None => self.detached_constant(value),
        }
    }

    /// A constant whose slot is filled where it is declared, since a pattern cannot hold code.
    fn detached_constant(&mut self, path: &impl ToTokens) -> Tree {
        let value = quote!(__s::Known::of(|__sink| __sink.put(&#path)));
        self.declare_slot(value, path.span());
        Tree::Constant(self.fresh_fact())
    }
}

/// Writes `name @ _`, which rustc refuses if a lower-case name is that of a constant or a variant.
struct OnlyBindings;

impl VisitMut for OnlyBindings {
    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        // The short form always binds.
        if field.colon_token.is_some() {
            self.visit_pat_mut(&mut field.pat);
        }
    }

    fn visit_pat_ident_mut(&mut self, pat: &mut PatIdent) {
        visit_mut::visit_pat_ident_mut(self, pat);
        if is_plain(pat) && names::case(&pat.ident) == Case::Lower {
            pat.subpat = Some((Default::default(), Box::new(parse_quote!(_))));
        }
    }
}

fn is_plain(pat: &PatIdent) -> bool {
    pat.by_ref.is_none() && pat.mutability.is_none() && pat.subpat.is_none()
}

fn is_rest(pat: &Pat) -> bool {
    match pat {
        Pat::Ident(pat) => pat.subpat.as_ref().is_some_and(|(_, inner)| is_rest(inner)),
        _ => matches!(pat, Pat::Rest(_)),
    }
}
