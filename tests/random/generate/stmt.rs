//! Random statements. Every loop ends.

use crate::program::Program;
use crate::ty::{Ty, U32};

impl Program {
    pub fn stmt(&mut self, depth: u32) -> String {
        let text = match self.rng.u8(..if depth == 0 { 9 } else { 16 }) {
            0 | 1 => {
                let (ty, mutable) = (self.ty(), self.rng.bool());
                let value = self.expr(&ty, 2);
                let name = self.declare(&ty, mutable);
                format!(
                    "let {}{name}: {ty} = {value};",
                    if mutable { "mut " } else { "" }
                )
            }
            2..6 => self.assignment(),
            6 | 7 => self.through_reference(),
            8 => self.jump(),
            9 | 10 => {
                let (condition, yes) = (self.expr(&Ty::Bool, 1), self.block(depth));
                format!("if {condition} {yes} else {}", self.block(depth))
            }
            11 => self.scope(|this| {
                let ty = this.ty();
                let source = this.expr(&ty, 1);
                format!(
                    "if let {} = {source} {}",
                    this.pattern(&ty),
                    this.block(depth)
                )
            }),
            12 | 13 => self.scope(|this| {
                let (source, ty) = this.iterator();
                let head = format!("for {} in {source}", this.declare(&ty, false));
                this.repeat(&head, "", depth)
            }),
            _ => self.scope(|this| {
                let (start, more) = (
                    this.expr(&U32, 0),
                    this.purely(|this| this.expr(&Ty::Bool, 1)),
                );
                let count = this.declare(&U32, false);
                let head = format!("while {count} > 0 && ({count} < 3 || {more})");
                let repeat = this.repeat(&head, &format!("{count} -= 1;"), depth);
                format!("{{ let mut {count} = {start} % 7;\n{repeat} }}")
            }),
        };
        text + "\n"
    }

    fn block(&mut self, depth: u32) -> String {
        let count = self.rng.u8(1..3);
        let stmts = self.scope(|this| String::from_iter((0..count).map(|_| this.stmt(depth - 1))));
        format!("{{\n{stmts}}}")
    }

    fn repeat(&mut self, head: &str, step: &str, depth: u32) -> String {
        let label = format!("'{}", self.name());
        let counter = &self.variables.last().expect("a loop has a variable").name;
        let step = format!("{step} {counter}.mix(&mut hash);");
        self.loops.push(label.clone());
        let body = self.block(depth);
        self.loops.pop();
        format!("{label}: {head} {{ {step} {body} }}")
    }

    fn assignment(&mut self) -> String {
        let place = self.place(true, |_| true).expect("there are variables");
        let op = match place.ty {
            Ty::Int(_) if self.risky() => self.pick("+= -= *= /= %="),
            Ty::Int(_) => self.pick("= = ^= |= &="),
            Ty::Float(_) => self.pick("= += -= *= /="),
            _ => "=",
        };
        format!("{} {op} {};", place.name, self.expr(&place.ty, 2))
    }

    /// Writes through a reference that may point to either of two variables, or into one.
    fn through_reference(&mut self) -> String {
        let first = self.place(true, |_| true).expect("there are variables");
        let (name, ty) = (&first.name, &first.ty);
        let (condition, value) = (self.expr(&Ty::Bool, 1), self.expr(ty, 1));
        let write = match (self.rng.u8(..4), ty) {
            (0, Ty::Array(_, len)) => format!("place.swap({}, 0);", self.rng.usize(..*len)),
            (1, Ty::Array(..)) => {
                "for (to, from) in place.iter_mut().rev().zip(new) { *to = from; }".into()
            }
            (0 | 1, Ty::Option(_)) => {
                "if let (Some(to), Some(from)) = (place, new) { *to = from; }".into()
            }
            (0 | 1, Ty::Either(..)) => {
                "match (place, new) { (Either::One(a) | Either::Both { a, .. }, \
                Either::One(from)) => *a = from, (place, _) => *place = new }"
                    .into()
            }
            (2, _) => "std::mem::replace(place, new).mix(&mut hash);".into(),
            _ => "let mut set = |value| *place = value; set(new);".into(),
        };
        format!(
            "{{ let (which, new): (bool, {ty}) = ({condition}, {value}); let mut other = new;\n\
             let place = if which {{ &mut {name} }} else {{ &mut other }};\n\
             {write} other.mix(&mut hash); }}"
        )
    }

    fn jump(&mut self) -> String {
        let (condition, ty) = (self.expr(&Ty::Bool, 1), self.number());
        let jump = match self.rng.choice(self.loops.clone()) {
            _ if self.risky() => {
                format!("panic!(\"{{:?}} at {{hash:#x}}\", {})", self.expr(&ty, 0))
            }
            Some(label) => format!("{} {label}", self.pick("break continue")),
            None => format!("return hash ^ {} as u64", self.expr(&ty, 0)),
        };
        format!("if {condition} {{ {jump}; }}")
    }
}
