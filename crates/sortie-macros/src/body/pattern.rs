//! Patterns. They stay as written in the never-run copy; only their constants need slots.

use quote::{ToTokens, quote};
use sortie_tree::{Binding, Expr as Tree, Local, Pattern, Sequence};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Pat, Path, RangeLimits};

use super::{Body, expr::literal, refuse, scope};
use crate::names::{self, Case};
use crate::source::same_name;

impl Body<'_> {
    /// Translates a pattern, and brings its names into scope.
    pub fn pattern(&mut self, pat: &Pat) -> Pattern {
        self.subpattern(pat, self.scope.bindings.len())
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
            Pat::Ident(pat) if names::case(&pat.ident) != Case::Lower && is_plain(pat) => {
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
                Pattern::Struct(names::last(&pat.path).to_string(), fields.collect())
            }
            Pat::Tuple(pat) => Pattern::Tuple(None, self.sequence(&pat.elems, first)),
            Pat::TupleStruct(pat) => {
                let name = names::last(&pat.path).to_string();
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
        let letter = name.to_string().len() == 1
            && names::qualifier(path).is_some_and(|owner| names::case(owner) != Case::Lower);
        match names::case(name) == Case::Camel || letter {
            true => Pattern::Struct(name.to_string(), Vec::new()),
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

fn is_plain(pat: &syn::PatIdent) -> bool {
    pat.by_ref.is_none() && pat.mutability.is_none() && pat.subpat.is_none()
}

fn is_rest(pat: &Pat) -> bool {
    match pat {
        Pat::Ident(pat) => pat.subpat.as_ref().is_some_and(|(_, inner)| is_rest(inner)),
        _ => matches!(pat, Pat::Rest(_)),
    }
}
