//! Expressions: the dispatch, and those that build or name a value.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use sortie_tree::{Expr as Tree, Literal};
use syn::spanned::Spanned;
use syn::{Expr, Lit, RangeLimits, Type, UnOp, parse_quote_spanned};

use super::{Body, Out, out, refuse};
use crate::names;
use crate::renames;
use crate::source::{self, bare, generated, start};

/// From this length an array of literals is one constant.
const TABLE: usize = 8;

impl Body<'_> {
    pub fn expr(&mut self, expr: &Expr) -> Out {
        if let Some(literal) = literal(expr) {
            let number = matches!(literal, Literal::Int(_) | Literal::Float(..));
            if !number {
                return out(Tree::Literal(literal, None), expr.to_token_stream());
            }
            let (code, fact) = self.typed(expr.to_token_stream(), expr.span());
            return out(Tree::Literal(literal, Some(fact)), code);
        }
        // A panic in `(a + b)` points at the parenthesis.
        let from = || start(expr);
        let Out { tree, code } = match bare(expr) {
            Expr::Array(e) if e.elems.len() >= TABLE && is_literal(expr) => self.constant(e),
            Expr::Array(e) => {
                let (trees, code) = self.list(&e.elems, Self::element);
                out(Tree::Array(trees), quote!([#code]))
            }
            Expr::Assign(e) => self.assign(&e.left, &e.right),
            Expr::Binary(e) => self.binary(e, from()),
            Expr::Block(e) => self.labelled(e),
            Expr::Break(e) => self.break_out(e),
            Expr::Call(e) => self.call(e, from()),
            Expr::Cast(e) => self.cast(e),
            Expr::Closure(e) => self.closure(e),
            Expr::Const(e) => match &e.block.stmts[..] {
                // A unit variant, such as `None`, is the same built here, whatever its type holds.
                [syn::Stmt::Expr(Expr::Path(path), None)]
                    if names::case(names::last(&path.path)) == names::Case::Camel =>
                {
                    self.path(path)
                }
                _ => self.constant(e),
            },
            Expr::Continue(e) => match self.scope.target(&e.label) {
                Some(label) => out(Tree::Continue(label), e.to_token_stream()),
                None => refuse(e.span(), "there is no such loop"),
            },
            Expr::Field(e) => {
                let (Out { tree, code }, member) = (self.expr(&e.base), &e.member);
                let tree = Tree::Field(Box::new(tree), names::member(member));
                out(tree, quote!(#code.#member))
            }
            Expr::ForLoop(e) => self.for_loop(e),
            Expr::If(e) => self.branch(e),
            Expr::Index(e) => self.index(e, from()),
            Expr::Let(e) => {
                let (Out { tree, code }, word) = (self.expr(&e.expr), e.let_token);
                let (pattern, pat) = self.refutable(&e.pat);
                let tree = Tree::Let(Box::new(pattern), Box::new(tree));
                return out(tree, quote!(#word #pat = #code));
            }
            Expr::Loop(e) => self.repeat(&e.label, None, &e.body),
            Expr::Macro(e) => self.macro_call(&e.mac),
            Expr::Match(e) => self.match_arms(e),
            Expr::MethodCall(e) => self.method(e),
            Expr::Path(e) => self.path(e),
            Expr::Range(e) => self.range(e),
            Expr::Reference(e) => {
                let (Out { tree, code }, and, word) =
                    (self.expr(&e.expr), e.and_token, e.mutability);
                let tree = Tree::Borrow(Box::new(tree), word.is_some());
                out(tree, quote!(#and #word #code))
            }
            Expr::Repeat(e) => {
                let (Out { tree, code }, len) = (self.element(&e.expr), &e.len);
                let (slot, fact) = self.slot("Slot", e.bracket_token.span.open());
                let code = quote!(#slot.repeat(#code, [(); #len]));
                out(Tree::Repeat(Box::new(tree), fact), code)
            }
            Expr::Return(e) => {
                let ((tree, code), word) = (self.optional(e.expr.as_deref()), e.return_token);
                out(Tree::Return(tree), quote!(#word #code))
            }
            Expr::Struct(e) => self.structure(e),
            Expr::Try(e) => self.question(e),
            Expr::Tuple(e) => {
                let (trees, code) = self.list(&e.elems, Self::element);
                out(Tree::Tuple(trees), quote!((#code)))
            }
            Expr::Unary(e) => self.unary(e, from()),
            Expr::Unsafe(e) => {
                let outer = std::mem::replace(&mut self.is_unsafe, true);
                let Out { tree, code } = self.block(&e.block, None);
                self.is_unsafe = outer;
                out(tree, quote!(unsafe #code))
            }
            Expr::While(e) => self.repeat(&e.label, Some(&e.cond), &e.body),
            other => refuse(
                other.span(),
                "this expression cannot run on a device: move it out of the kernel, or into \
                 `host(|| ..)`",
            ),
        };
        match expr {
            Expr::Paren(_) | Expr::Group(_) => out(tree, quote_spanned!(from()=> (#code))),
            _ => out(tree, code),
        }
    }

    /// Expressions, each followed by a comma.
    pub(super) fn list<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        mut translate: impl FnMut(&mut Self, &Expr) -> Out,
    ) -> (Vec<Tree>, TokenStream) {
        let all = exprs.into_iter().map(|expr| translate(self, expr));
        all.map(|Out { tree, code }| (tree, quote!(#code,))).unzip()
    }

    pub(super) fn optional(&mut self, expr: Option<&Expr>) -> (Option<Box<Tree>>, TokenStream) {
        match expr.map(|expr| self.element(expr)) {
            Some(Out { tree, code }) => (Some(Box::new(tree)), code),
            None => (None, quote!()),
        }
    }

    /// An expression at a coercion site.
    pub(super) fn coerced(&mut self, expr: &Expr) -> Out {
        let Out { tree, code } = self.expr(expr);
        if !may_be_reference(expr) {
            return out(tree, code);
        }
        let (code, fact) = self.typed(code, start(expr));
        out(Tree::Coerce(Box::new(tree), fact), code)
    }

    /// An element or a branch, which takes the coercion of the whole: `&slice` may lose a `&`.
    pub(super) fn element(&mut self, expr: &Expr) -> Out {
        match bare(expr) {
            Expr::Reference(_) => self.coerced(expr),
            _ => self.expr(expr),
        }
    }

    /// Code that rustc can evaluate by itself.
    pub(super) fn constant(&mut self, code: &impl ToTokens) -> Out {
        let span = code.span();
        let (slot, fact) = self.slot("Known", span);
        let code = quote_spanned!(generated(span)=> (*#slot.value(|__sink| __sink.put(&(#code)))));
        out(Tree::Constant(fact), code)
    }

    fn cast(&mut self, cast: &syn::ExprCast) -> Out {
        // A literal takes its type from the cast, which a slot around it would prevent.
        if is_literal(&cast.expr) {
            return self.constant(cast);
        }
        let (Out { tree, code }, ty) = (self.expr(&cast.expr), &cast.ty);
        let (code, fact) = self.typed(quote!(#code as #ty), cast.as_token.span);
        match **ty {
            Type::Reference(_) => out(Tree::Coerce(Box::new(tree), fact), code),
            _ => out(Tree::Cast(Box::new(tree), fact), code),
        }
    }

    /// A struct or a variant, given the code that builds it.
    pub(super) fn construct(
        &mut self,
        path: &syn::Path,
        fields: Vec<(String, Tree)>,
        base: Option<Box<Tree>>,
        code: TokenStream,
    ) -> Out {
        let (slot, adt) = self.slot("Built", names::last(path).span());
        let code = quote_spanned!(slot.span()=> #slot.is(#code));
        let name = renames::variant(path);
        let tree = Tree::Construct {
            adt,
            name,
            fields,
            base,
        };
        out(tree, code)
    }

    fn structure(&mut self, literal: &syn::ExprStruct) -> Out {
        let (mut fields, mut code) = (Vec::new(), TokenStream::new());
        for field in &literal.fields {
            if let Some(cfg) = source::named(&field.attrs, "cfg").next() {
                return refuse(cfg.span(), "on a device, only statements can have `#[cfg]`");
            }
            let (Out { tree, code: value }, member) = (self.coerced(&field.expr), &field.member);
            fields.push((names::member(member), tree));
            code.extend(quote!(#member: #value,));
        }
        let (base, rest) = self.optional(literal.rest.as_deref());
        let (path, dots) = (&literal.path, literal.dot2_token);
        let code = quote!(#path { #code #dots #rest });
        self.construct(path, fields, base, code)
    }

    fn range(&mut self, range: &syn::ExprRange) -> Out {
        let (limits, span) = (range.limits, generated(range.limits.span()));
        let name = match (&range.start, limits, &range.end) {
            (Some(start), RangeLimits::Closed(_), Some(end)) => {
                let new = parse_quote_spanned!(span=> ::core::ops::RangeInclusive::new);
                return self.call_path(&new, [&**start, &**end], span);
            }
            (_, RangeLimits::Closed(_), _) => "RangeToInclusive",
            (Some(_), _, Some(_)) => "Range",
            (Some(_), _, None) => "RangeFrom",
            (None, _, Some(_)) => "RangeTo",
            (None, _, None) => "RangeFull",
        };
        let (start, from) = self.optional(range.start.as_deref());
        let (end, to) = self.optional(range.end.as_deref());
        let ends = [("start", start), ("end", end)].into_iter();
        let fields = ends.filter_map(|(name, end)| Some((name.into(), *end?)));
        let path = syn::Ident::new(name, span).into();
        self.construct(&path, fields.collect(), None, quote!(#from #limits #to))
    }

    /// `?`, as the calls and the match that it stands for.
    fn question(&mut self, question: &syn::ExprTry) -> Out {
        let span: Span = generated(question.question_token.span);
        let value = &question.expr;
        self.expr(&parse_quote_spanned! {span=>
            (match ::sortie::__private::Question::branch(#value) {
                ::core::result::Result::Ok(value) => value,
                ::core::result::Result::Err(residual) => {
                    return ::sortie::__private::FromResidual::from_residual(residual);
                }
            })
        })
    }
}

/// A literal, with any minus sign.
pub(super) fn literal(expr: &Expr) -> Option<Literal> {
    let float = |digits: &str| Some(Literal::Float(digits.parse().ok()?, digits.parse().ok()?));
    match bare(expr) {
        Expr::Unary(e) if matches!((e.op, bare(&e.expr)), (UnOp::Neg(_), Expr::Lit(_))) => {
            match literal(&e.expr)? {
                Literal::Int(n) => Some(Literal::Int(n.wrapping_neg())),
                Literal::Float(single, double) => Some(Literal::Float(-single, -double)),
                _ => None,
            }
        }
        Expr::Lit(e) => match &e.lit {
            Lit::Int(n) if n.suffix().starts_with('f') => float(n.base10_digits()),
            Lit::Int(n) => {
                let signed = || n.base10_parse().map(i128::cast_unsigned);
                n.base10_parse()
                    .or_else(|_| signed())
                    .ok()
                    .map(Literal::Int)
            }
            Lit::Float(x) => float(x.base10_digits()),
            Lit::Byte(byte) => Some(Literal::Int(byte.value().into())),
            Lit::Bool(truth) => Some(Literal::Bool(truth.value)),
            Lit::Char(letter) => Some(Literal::Char(letter.value())),
            Lit::Str(text) => Some(Literal::Str(text.value())),
            Lit::ByteStr(bytes) => Some(Literal::Bytes(bytes.value())),
            _ => None,
        },
        _ => None,
    }
}

/// Whether an expression is nothing but literals, signs and brackets.
fn is_literal(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Lit(_) => true,
        Expr::Unary(e) => !matches!(e.op, UnOp::Deref(_)) && is_literal(&e.expr),
        Expr::Array(e) => e.elems.iter().all(is_literal),
        Expr::Tuple(e) => e.elems.iter().all(is_literal),
        Expr::Block(e) => {
            matches!(&e.block.stmts[..], [syn::Stmt::Expr(only, None)] if is_literal(only))
        }
        _ => false,
    }
}

pub(super) fn may_be_reference(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Unary(e) => matches!(e.op, UnOp::Deref(_)),
        Expr::Array(_) | Expr::Assign(_) | Expr::Binary(_) | Expr::Break(_) | Expr::Cast(_) => {
            false
        }
        Expr::Closure(_) | Expr::Continue(_) | Expr::Lit(_) | Expr::Range(_) => false,
        Expr::Repeat(_) | Expr::Return(_) | Expr::Struct(_) | Expr::Tuple(_) => false,
        _ => true,
    }
}
