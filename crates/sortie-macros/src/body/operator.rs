//! Operators, indexing and assignment.

use proc_macro2::Span;
use quote::{quote, quote_spanned};
use sortie_tree::{BinaryOp, Expr as Tree, FactId, UnaryOp};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Ident, Pat, Stmt, UnOp, parse_quote};

use super::{Body, Out, out, refuse};
use crate::source::{at, bare, generated};

impl Body<'_> {
    fn operator(&mut self, name: &str, span: Span) -> (Ident, FactId) {
        let name = Ident::new(name, generated(span));
        let value = quote_spanned!(name.span()=> __s::Operation::<__s::operator::#name, _, _>::NEW);
        (self.declare_slot(value, span), self.fresh_fact())
    }

    pub(super) fn unary(&mut self, unary: &syn::ExprUnary, from: Span) -> Out {
        let (Out { tree, code }, sign) = (self.expr(&unary.expr), unary.op);
        let op = match sign {
            UnOp::Neg(_) => UnaryOp::Neg,
            UnOp::Not(_) => UnaryOp::Not,
            _ => return out(Tree::Deref(Box::new(tree)), quote!(#sign #code)),
        };
        let (slot, fact) = self.operator(&format!("{op:?}"), sign.span());
        let code = quote_spanned!(slot.span()=> #sign *#slot.operand(&#code));
        out(Tree::Unary(op, Box::new(tree), fact, at(from)), code)
    }

    pub(super) fn binary(&mut self, binary: &syn::ExprBinary, from: Span) -> Out {
        let (left, right) = (self.expr(&binary.left), self.expr(&binary.right));
        let (a, b, sign) = (left.code, right.code, binary.op);
        let (left, right) = (Box::new(left.tree), Box::new(right.tree));
        macro_rules! classify {
            ($($op:ident $assign:ident),*; $($comparison:ident)*) => {
                match sign {
                    BinOp::And(_) => return out(Tree::And(left, right), quote!(#a #sign #b)),
                    BinOp::Or(_) => return out(Tree::Or(left, right), quote!(#a #sign #b)),
                    $(BinOp::$op(_) => (BinaryOp::$op, false),)*
                    $(BinOp::$assign(_) => (BinaryOp::$op, true),)*
                    $(BinOp::$comparison(_) => (BinaryOp::$comparison, false),)*
                    _ => return refuse(sign.span(), "this operator cannot run on a device"),
                }
            };
        }
        let (op, assigns) = classify!(Add AddAssign, Sub SubAssign, Mul MulAssign, Div DivAssign,
            Rem RemAssign, BitAnd BitAndAssign, BitOr BitOrAssign, BitXor BitXorAssign,
            Shl ShlAssign, Shr ShrAssign; Eq Ne Lt Le Gt Ge);
        let name = format!("{op:?}{}", if assigns { "Assign" } else { "" });
        let (slot, fact) = self.operator(&name, sign.span());
        let span = slot.span();
        let a = match assigns || op.compares() {
            true => quote_spanned!(span=> (*#slot.left_place(&(#a)))),
            false => quote_spanned!(span=> #slot.left(#a)),
        };
        let b = match op.compares() {
            true => quote_spanned!(span=> (*#slot.right_place(&(#b)))),
            false => quote_spanned!(span=> #slot.right(#b)),
        };
        let tree = if assigns {
            Tree::AssignOp
        } else {
            Tree::Binary
        };
        out(tree(op, left, right, fact, at(from)), quote!(#a #sign #b))
    }

    pub(super) fn index(&mut self, index: &syn::ExprIndex, from: Span) -> Out {
        let (base, position) = (self.expr(&index.expr), self.expr(&index.index));
        let bracket = index.bracket_token.span.open();
        let (slot, fact) = self.operator("Index", bracket);
        let (a, i) = (base.code, position.code);
        let code = quote_spanned!(slot.span()=> (*#slot.left_place(&#a))[#slot.right(#i)]);
        // A built-in index panics at the start, but a call of `Index` at the bracket.
        let calls = matches!(bare(&index.index), Expr::Range(_));
        let at = at(if calls { bracket } else { from });
        let tree = Tree::Index(Box::new(base.tree), Box::new(position.tree), fact, at);
        out(tree, code)
    }

    pub(super) fn assign(&mut self, place: &Expr, value: &Expr) -> Out {
        if !destructures(place) {
            let (place, value) = (self.expr(place), self.coerced(value));
            let (a, b) = (place.code, value.code);
            let tree = Tree::Assign(Box::new(place.tree), Box::new(value.tree));
            return out(tree, quote!(#a = #b));
        }
        let mut assignments = Vec::new();
        let pattern = self.destructure(place, &mut assignments);
        self.expr(&parse_quote!(({ let #pattern = #value; #(#assignments)* })))
    }

    /// The left of a destructuring assignment as a pattern, with a fresh name for each place.
    fn destructure(&mut self, left: &Expr, assignments: &mut Vec<Stmt>) -> Pat {
        let mut parts = |parts: Vec<&Expr>| {
            Vec::from_iter(parts.iter().map(|part| self.destructure(part, assignments)))
        };
        match bare(left) {
            Expr::Infer(_) => parse_quote!(_),
            Expr::Range(_) => parse_quote!(..),
            Expr::Tuple(e) => {
                let parts = parts(e.elems.iter().collect());
                parse_quote!((#(#parts,)*))
            }
            Expr::Array(e) => {
                let parts = parts(e.elems.iter().collect());
                parse_quote!([#(#parts),*])
            }
            Expr::Call(e) => {
                let (path, parts) = (&e.func, parts(e.args.iter().collect()));
                parse_quote!(#path(#(#parts),*))
            }
            Expr::Struct(e) => {
                let parts = parts(e.fields.iter().map(|field| &field.expr).collect());
                let (path, members) = (&e.path, e.fields.iter().map(|field| &field.member));
                parse_quote!(#path { #(#members: #parts,)* .. })
            }
            _ => {
                let name = self.fresh_name(left.span());
                assignments.push(parse_quote!(#left = #name;));
                parse_quote!(#name)
            }
        }
    }
}

fn destructures(left: &Expr) -> bool {
    use Expr::{Array, Call, Infer, Struct, Tuple};
    matches!(
        bare(left),
        Array(_) | Call(_) | Infer(_) | Struct(_) | Tuple(_)
    )
}
