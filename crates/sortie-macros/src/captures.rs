//! Finds what a kernel captures: its free lower-case names, each by its longest path of fields.

use std::mem;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprClosure, Ident, Lit, Macro, Member, Stmt, parse_quote};

use crate::body::Matches;
use crate::names::{self, Case};
use crate::source::{bare, same_name};
use crate::wording;

/// One thing that a kernel captures.
pub struct Capture {
    root: Ident,
    fields: Vec<Member>,
    /// What the kernel's body calls it.
    pub name: Ident,
    /// Whether it is used only inside `host(..)`.
    pub host_only: bool,
}

impl Capture {
    /// The place that is captured.
    pub fn place(&self) -> TokenStream {
        let (root, fields) = (&self.root, &self.fields);
        quote!(#root #(.#fields)*)
    }
}

/// Lists a closure's captures, and rewrites it to use their names.
pub fn find(closure: &mut ExprClosure) -> Vec<Capture> {
    let mut finder = Finder::default();
    finder.visit_expr_closure_mut(closure);
    finder.captures
}

#[derive(Default)]
struct Finder {
    bound: Vec<Ident>,
    captures: Vec<Capture>,
    in_host: bool,
    /// How many uses have been rewritten.
    rewrites: usize,
}

/// A name and the fields after it, if that is all of an expression.
fn field_path(expr: &Expr) -> Option<(&Ident, Vec<Member>)> {
    match bare(expr) {
        Expr::Path(path) if path.qself.is_none() => Some((path.path.get_ident()?, Vec::new())),
        Expr::Field(field) => {
            let (root, mut fields) = field_path(&field.base)?;
            fields.push(field.member.clone());
            Some((root, fields))
        }
        _ => None,
    }
}

fn is_path(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::Path(_))
}

impl Finder {
    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let len = self.bound.len();
        visit(self);
        self.bound.truncate(len);
    }

    /// Notes a use, and gives the name to write instead, if any.
    fn capture(&mut self, root: &Ident, fields: Vec<Member>) -> Option<Ident> {
        if names::case(root) != Case::Lower || self.bound.iter().any(|b| same_name(b, root)) {
            return None;
        }
        let plain = fields.is_empty() && root != "self";
        let spelt = |fields: &[Member]| Vec::from_iter(fields.iter().map(names::member));
        let same = |c: &Capture| same_name(&c.root, root) && spelt(&c.fields) == spelt(&fields);
        let position = self.captures.iter().position(same).unwrap_or_else(|| {
            let made_up = format!("sortie_capture{}", self.captures.len());
            let made_up = Ident::new(&made_up, root.span());
            self.captures.push(Capture {
                root: root.clone(),
                fields,
                name: if plain { root.clone() } else { made_up },
                host_only: true,
            });
            self.captures.len() - 1
        });
        let capture = &mut self.captures[position];
        capture.host_only &= self.in_host;
        let mut name = capture.name.clone();
        name.set_span(root.span());
        (!plain).then_some(name)
    }

    /// Visits a macro's arguments if they are expressions, and gives them back.
    fn arguments(&mut self, call: &Macro) -> syn::Result<TokenStream> {
        let name = names::last(&call.path);
        if name == "matches" {
            let Matches {
                mut value,
                mut pattern,
                mut guard,
            } = call.parse_body()?;
            self.visit_expr_mut(&mut value);
            self.scoped(|this| {
                this.visit_pat_mut(&mut pattern);
                guard.iter_mut().for_each(|e| this.visit_expr_mut(e));
            });
            let guard = guard.iter();
            return Ok(quote!(#value, #pattern #(if #guard)*));
        }
        let parse = |input: ParseStream| {
            let mut args: Vec<(Expr, Option<proc_macro2::Punct>)> = Vec::new();
            while !input.is_empty() {
                let arg = input.parse()?;
                args.push((arg, (!input.is_empty()).then(|| input.parse()).transpose()?));
            }
            Ok(args)
        };
        let mut args = parse.parse2(call.tokens.clone())?;
        // The message must show the condition as it was written.
        let message = match &args[..] {
            [(condition, _)] if names::among(name, "assert debug_assert") => {
                Some(wording::assertion(condition))
            }
            _ => None,
        };
        let mut named = Vec::new();
        for (arg, _) in &mut args {
            match arg {
                Expr::Assign(arg) => {
                    named.push(arg.left.to_token_stream().to_string());
                    self.visit_expr_mut(&mut arg.right);
                }
                _ => self.visit_expr_mut(arg),
            }
        }
        let format = match name.to_string().trim_start_matches("debug_") {
            "assert" | "write" | "writeln" => args.get(1),
            "assert_eq" | "assert_ne" => args.get(2),
            "vec" => None,
            _ => args.first(),
        };
        if let Some(Expr::Lit(literal)) = format.map(|(format, _)| bare(format))
            && let Lit::Str(text) = &literal.lit
        {
            for mut name in wording::mentions(&text.value())
                .iter()
                .flat_map(|m| m.name())
            {
                if !named.contains(&name.to_string()) {
                    name.set_span(text.span());
                    self.capture(&name, Vec::new());
                }
            }
        }
        let (args, separators): (Vec<_>, Vec<_>) = args.into_iter().unzip();
        Ok(match message {
            Some(message) => quote!(#(#args,)* "{}", #message),
            None => quote!(#(#args #separators)*),
        })
    }
}

impl VisitMut for Finder {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let Some((root, fields)) = field_path(expr) else {
            return visit_mut::visit_expr_mut(self, expr);
        };
        if let Some(name) = self.capture(root, fields) {
            *expr = parse_quote!(#name);
            self.rewrites += 1;
        }
    }

    fn visit_pat_ident_mut(&mut self, pat: &mut syn::PatIdent) {
        self.bound.push(pat.ident.clone());
        visit_mut::visit_pat_ident_mut(self, pat);
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        self.scoped(|this| {
            for stmt in &block.stmts {
                if let Stmt::Item(syn::Item::Fn(item)) = stmt {
                    this.bound.push(item.sig.ident.clone());
                }
            }
            visit_mut::visit_block_mut(this, block);
        });
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        if let Some(init) = &mut local.init {
            self.visit_local_init_mut(init);
        }
        self.visit_pat_mut(&mut local.pat);
    }

    fn visit_expr_let_mut(&mut self, test: &mut syn::ExprLet) {
        self.visit_expr_mut(&mut test.expr);
        self.visit_pat_mut(&mut test.pat);
    }

    fn visit_expr_if_mut(&mut self, branch: &mut syn::ExprIf) {
        self.scoped(|this| {
            this.visit_expr_mut(&mut branch.cond);
            this.visit_block_mut(&mut branch.then_branch);
        });
        if let Some((_, otherwise)) = &mut branch.else_branch {
            self.visit_expr_mut(otherwise);
        }
    }

    fn visit_expr_while_mut(&mut self, repeat: &mut syn::ExprWhile) {
        self.scoped(|this| visit_mut::visit_expr_while_mut(this, repeat));
    }

    fn visit_expr_for_loop_mut(&mut self, each: &mut syn::ExprForLoop) {
        self.visit_expr_mut(&mut each.expr);
        self.scoped(|this| {
            this.visit_pat_mut(&mut each.pat);
            this.visit_block_mut(&mut each.body);
        });
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.scoped(|this| visit_mut::visit_arm_mut(this, arm));
    }

    fn visit_expr_closure_mut(&mut self, closure: &mut ExprClosure) {
        self.scoped(|this| visit_mut::visit_expr_closure_mut(this, closure));
    }

    fn visit_expr_call_mut(&mut self, call: &mut syn::ExprCall) {
        let in_host = self.in_host || names::host_closure(call).is_some();
        let outer = mem::replace(&mut self.in_host, in_host);
        if !is_path(&call.func) {
            self.visit_expr_mut(&mut call.func);
        }
        call.args.iter_mut().for_each(|e| self.visit_expr_mut(e));
        self.in_host = outer;
    }

    fn visit_expr_method_call_mut(&mut self, call: &mut syn::ExprMethodCall) {
        self.visit_expr_mut(&mut call.receiver);
        let count = call.args.len();
        for (position, arg) in call.args.iter_mut().enumerate() {
            if !is_path(arg) || names::function_argument(&call.method, position, count).is_none() {
                self.visit_expr_mut(arg);
            }
        }
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let unread = "cfg stringify concat env offset_of include_bytes include_str";
        let before = self.rewrites;
        if !names::among(names::last(&call.path), unread)
            && let Ok(tokens) = self.arguments(call)
            && self.rewrites > before
        {
            call.tokens = tokens;
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}
}
